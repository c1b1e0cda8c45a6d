//! A kernel's bytes behind a header, which says what they are and shows any damage.

use std::io::{self, Write};

use bytemuck::{bytes_of, pod_read_unaligned};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{BadBytes, Filter};

const MAGIC: &[u8; 8] = b"heapfit\0";
/// It must rise whenever a kernel puts a key in another place.
const LAYOUT: u32 = 1;
const NAME_BYTES: usize = 16;
/// The magic, layout, name, size and detail. The checksum follows them.
const HEADER_BYTES: usize = MAGIC.len() + 4 + NAME_BYTES + 8 + 4;

/// What a kernel's `from_bytes` needs beside the bytes.
pub struct Shape {
    pub size: u64,
    pub detail: u32,
}

/// The part of [`Saved`] that other crates cannot name or implement.
pub trait Shaped: Filter + Sized {
    const NAME: &str;

    fn shape(&self) -> Shape;
    fn from_shape(bytes: &[u8], shape: Shape) -> Result<Self, BadBytes>;
}

/// Keeps a kernel in a file, or sends it to another machine of the same byte order.
///
/// ```
/// use heapfit::kernels::{Bloom, Filter, Saved, U64Set};
///
/// let (mut set, mut file) = (U64Set::default(), Vec::new());
/// set.insert(7);
/// set.save(&mut file)?;
/// assert!(U64Set::load(&file)?.contains(7));
/// assert!(Bloom::load(&file).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Saved: Shaped {
    /// Writes 48 bytes with its type, its parameters and a checksum, and then its
    /// [`as_bytes`](Filter::as_bytes).
    ///
    /// # Errors
    /// Those of `to`, which it flushes.
    fn save(&self, mut to: impl Write) -> io::Result<()> {
        let Shape { size, detail } = self.shape();
        let name = format!("{:NAME_BYTES$}", Self::NAME);
        let header =
            [MAGIC, bytes_of(&LAYOUT), name.as_bytes(), bytes_of(&size), bytes_of(&detail)]
                .concat();
        to.write_all(&header)?;
        to.write_all(&checksum(&header, self.as_bytes()))?;
        to.write_all(self.as_bytes())?;
        to.flush()
    }

    /// A copy of the kernel that [`save`](Self::save) wrote. The bytes need no alignment.
    ///
    /// # Errors
    /// If they are damaged, cut short, of another type, or from a machine or a version of heapfit
    /// that lays them out in another way.
    fn load(saved: &[u8]) -> Result<Self, BadBytes> {
        BadBytes::unless(
            saved.starts_with(MAGIC),
            "`save` did not write these bytes: those of `as_bytes` go to `from_bytes`",
        )?;
        BadBytes::unless(saved.len() >= HEADER_BYTES + 8, "the bytes end within their header")?;
        let (header, rest) = saved.split_at(HEADER_BYTES);
        let (sum, bytes) = rest.split_at(8);
        let (layout, rest) = header[MAGIC.len()..].split_at(4);
        let (name, rest) = rest.split_at(NAME_BYTES);
        let (size, detail) = rest.split_at(8);
        BadBytes::unless(
            layout == bytes_of(&LAYOUT),
            "the bytes are from another version of heapfit or another byte order: \
            build the structure again from its keys",
        )?;
        BadBytes::unless(
            sum == checksum(header, bytes),
            "the checksum does not match: the bytes were damaged, cut short or added to",
        )?;
        let name = name.trim_ascii_end();
        BadBytes::unless(
            name == Self::NAME.as_bytes(),
            format_args!("the bytes are of a `{}`, not a `{}`", name.escape_ascii(), Self::NAME),
        )?;
        let shape = Shape { size: pod_read_unaligned(size), detail: pod_read_unaligned(detail) };
        Self::from_shape(bytes, shape)
    }
}

impl<T: Shaped> Saved for T {}

fn checksum(header: &[u8], bytes: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(bytes, xxh3_64(header)).to_ne_bytes()
}
