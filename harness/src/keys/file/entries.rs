//! What a key file holds, whatever its format.

use anyhow::Result;

use super::published::{Blocks, Records};
use super::{FileKeys, Format, KeyFile, KeyType, number};
use crate::keys::Key;

/// The uses of one key that one row or record stands for.
pub struct Entry<'a> {
    pub key: Key<'a>,
    /// The object's bytes, or 1 where the file has none.
    pub size: u64,
    pub count: u64,
}

enum Origin {
    Table(KeyFile, KeyType),
    Blocks(Blocks),
    Records(Records),
}

/// A file's entries in order, but for those with a size or a count of zero.
pub struct Entries {
    origin: Origin,
    universe: Option<u64>,
    id: u64,
}

impl Entries {
    pub fn open(keys: &FileKeys) -> Result<Self> {
        let origin = match keys.format {
            None => Origin::Table(KeyFile::open(keys)?, keys.key_type.unwrap_or(KeyType::Text)),
            Some(Format::Arc) => Origin::Blocks(Blocks::open(keys)?),
            Some(Format::OracleGeneral) => Origin::Records(Records::open(keys)?),
        };
        Ok(Self { origin, universe: keys.universe, id: 0 })
    }

    #[cold]
    fn refuse<T>(&self, cause: String) -> Result<T> {
        match &self.origin {
            Origin::Table(file, _) | Origin::Blocks(Blocks { lines: file, .. }) => {
                file.refuse(cause)
            }
            Origin::Records(records) => records.refuse(cause),
        }
    }

    /// The next entry. Call it no more once it has given `None`.
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<Entry<'_>>> {
        let (size, count) = loop {
            let amounts = match &mut self.origin {
                Origin::Table(file, _) => file.next_row()?,
                Origin::Blocks(blocks) => blocks.next()?.map(|block| {
                    self.id = block;
                    (Blocks::BYTES, 1)
                }),
                Origin::Records(records) => records.next()?.map(|(id, size)| {
                    self.id = id;
                    (size, 1)
                }),
            };
            match amounts {
                None => return Ok(None),
                Some((0, _) | (_, 0)) => {}
                Some(amounts) => break amounts,
            }
        };
        if let Origin::Table(file, kind) = &self.origin {
            if *kind == KeyType::Text {
                return Ok(Some(Entry { key: Key::Text(file.key()?), size, count }));
            }
            let Some(id) = number::id(file.key_bytes(), *kind) else {
                return self.refuse(number::not_an_id(file.key()?));
            };
            self.id = id;
        }
        if let Some(universe) = self.universe.filter(|&universe| self.id >= universe) {
            let id = self.id;
            return self.refuse(format!(
                "the id {id} is not below the universe of {universe}: raise `universe`, or leave it out"
            ));
        }
        Ok(Some(Entry { key: Key::Int(&self.id), size, count }))
    }
}
