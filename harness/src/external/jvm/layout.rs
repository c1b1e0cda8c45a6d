//! The sizes of objects on a 64-bit HotSpot JVM, from the settings that the JVM itself reports.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex};

use super::{FLAGS, JAVA};
use crate::record::metric::{LIVE_BYTES, PEAK_BYTES};
use crate::record::{Expect, Model};
use crate::variant::Setup;

/// From this release on, an array's elements start right after its length.
const PACKED_ARRAYS_FROM: u64 = 23;

const COLLECTORS: [&str; 5] = ["G1", "Parallel", "Serial", "Z", "Shenandoah"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub reference: u64,
    header: u64,
    alignment: u64,
    packs_arrays: bool,
    /// Bytes for each Latin-1 character of a string.
    character: u64,
    /// `Integer.valueOf` shares the boxes up to this one.
    pub cached_integers: u64,
    pub collector: Option<&'static str>,
}

impl Layout {
    /// From the output of `java -XX:+PrintFlagsFinal --version`.
    fn parse(output: &str) -> Option<Self> {
        let words = |line| Vec::from_iter(str::split_whitespace(line));
        let lines: Vec<Vec<&str>> = output.lines().map(words).collect();
        let flag = |name: &str| {
            lines.iter().find_map(|line| match line[..] {
                [_, found, "=", value, ..] if found == name => Some(value),
                _ => None,
            })
        };
        let (is_on, number) =
            (|name| flag(name) == Some("true"), |name| flag(name)?.parse::<u64>().ok());
        let release = lines.iter().find_map(|line| match line[..] {
            ["openjdk" | "java", version, ..] => {
                version.split(['.', '-']).next()?.parse::<u64>().ok()
            }
            _ => None,
        })?;
        let class = if flag("UseCompressedClassPointers") == Some("false") { 8 } else { 4 };
        Some(Self {
            reference: if is_on("UseCompressedOops") { 4 } else { 8 },
            header: if is_on("UseCompactObjectHeaders") { 8 } else { 8 + class },
            alignment: number("ObjectAlignmentInBytes").filter(|&bytes| bytes > 0)?,
            packs_arrays: release >= PACKED_ARRAYS_FROM,
            character: if is_on("CompactStrings") { 1 } else { 2 },
            // 128 is the flag's default, under which the library keeps its own limit.
            cached_integers: number("AutoBoxCacheMax").filter(|&most| most > 128).unwrap_or(127),
            collector: COLLECTORS
                .into_iter()
                .find(|name| flag(&format!("Use{name}GC")) == Some("true")),
        })
    }

    /// Asks the JVM of `setup`, once for each command line.
    pub fn of(setup: &Setup) -> Option<Self> {
        type Line = (PathBuf, PathBuf, Vec<String>);
        static ASKED: LazyLock<Mutex<HashMap<Line, Option<Layout>>>> =
            LazyLock::new(Mutex::default);
        let java = crate::external::program(setup, &setup.param(&JAVA)).ok()?;
        let ask = |(java, dir, flags): &Line| {
            let mut command = Command::new(java);
            // An empty heap has the same layout, and takes no time to touch.
            command.args(flags).args(["-XX:-AlwaysPreTouch", "-XX:+PrintFlagsFinal", "--version"]);
            let output = command.current_dir(dir.join(".")).stdin(Stdio::null()).output().ok()?;
            Self::parse(&String::from_utf8_lossy(&output.stdout))
        };
        *ASKED
            .lock()
            .ok()?
            .entry((java, setup.dir.clone(), setup.param(&FLAGS)))
            .or_insert_with_key(ask)
    }

    pub fn object(self, references: u64, other_bytes: u64) -> u64 {
        (self.header + references * self.reference + other_bytes).next_multiple_of(self.alignment)
    }

    /// An array of `length` elements, each of `width` bytes.
    pub fn array(self, length: u64, width: u64) -> u64 {
        let start = (self.header + 4).next_multiple_of(if self.packs_arrays { width } else { 8 });
        (start + length * width).next_multiple_of(self.alignment)
    }

    /// A `String` of Latin-1 characters, and its array.
    pub fn string(self, length: u64) -> u64 {
        self.object(1, 6) + self.array(length * self.character, 1)
    }

    /// The heap at which 4-byte references, which count in units of the alignment, run out.
    pub fn compressed_below(self) -> u64 {
        self.alignment << 32
    }
}

/// All that is known of any class: where its references would widen.
pub fn ceiling(setup: &Setup) -> Model {
    let Some(layout) = Layout::of(setup).filter(|layout| layout.reference == 4) else {
        return Model::default();
    };
    let (bytes, remedy) = (layout.compressed_below(), "flags = [\"-XX:-UseCompressedOops\"]");
    Model::default().ceiling(
        bytes,
        format!("Compressed pointers end at a {} GiB heap. Measure with {remedy}.", bytes >> 30),
    )
}

/// The model of a structure whose live and peak bytes are `bytes` of a layout and of the low, the
/// likely or the high end of its band.
pub fn model(setup: &Setup, bytes: impl Fn(Layout, usize) -> [f64; 2]) -> Model {
    let mut model = Model::default();
    let Some(mut layout) = Layout::of(setup) else {
        return model.note("The JVM did not report its layout, so there is no model of its bytes.");
    };
    let (wide, limit) = (Layout { reference: 8, ..layout }, layout.compressed_below());
    let (heaps, gib) = (bytes(layout, 1)[1] / limit as f64, limit >> 30);
    if bytes(layout, 1) != bytes(wide, 1) && heaps >= 1.0 {
        // What was measured with narrow references says too little, so only the model projects it.
        let narrow = limit.min(bytes(layout, 0)[0] as u64);
        layout = wide;
        model = model.ceiling(narrow, "Its references are wider there than they were measured.");
        model = model.note(format!(
            "It needs a heap of {gib} GiB or more, where compressed pointers end, so its bytes are \
             for 8-byte references."
        ));
    } else if bytes(layout, 1) != bytes(wide, 1) && heaps > 0.5 {
        let rise = 100.0 * (bytes(wide, 1)[0] / bytes(layout, 1)[0] - 1.0);
        model = model.note(format!(
            "Its bytes are for a heap below {gib} GiB. From there, 8-byte references add {rise:.0}%."
        ));
    }
    let [low, likely, high] = [0, 1, 2].map(|end| bytes(layout, end));
    let band = |i: usize| Expect::between(low[i], likely[i], high[i]);
    model.with(&LIVE_BYTES, band(0)).with(&PEAK_BYTES, band(1))
}
