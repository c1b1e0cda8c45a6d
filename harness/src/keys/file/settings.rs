//! What a spec says of a key file, and what a first reading of it shows.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::keys::Lengths;
use crate::keys::packed::Packed;

/// A column of a key file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Column {
    /// Its place, from 1.
    Number(usize),
    /// Its name in the header, or a field of JSON Lines.
    Name(String),
}

impl Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Name(name) => write!(f, "`{name}`"),
        }
    }
}

/// What a text file's keys are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum KeyType {
    /// Any text.
    Text,
    /// Ids in decimal, or in hex after `0x`.
    Integer,
    /// Ids in hex, with or without `0x`.
    Hex,
}

/// A published layout of cache traces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// Lines of block ranges, as in the traces of the ARC paper.
    Arc,
    /// libCacheSim's binary records.
    OracleGeneral,
}

/// A key file, and where the keys are in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FileKeys {
    /// The file.
    pub path: PathBuf,
    /// Its layout, or `None` for lines and tables of text.
    pub format: Option<Format>,
    /// The keys' column, or `None` for one key a line.
    pub column: Option<Column>,
    /// The column of each object's bytes.
    pub size_column: Option<Column>,
    /// The column of how often each row's key came.
    pub count_column: Option<Column>,
    /// Whether the first row is a header, or `None` to tell by its values.
    pub header: Option<bool>,
    /// Whether each line is a key, whatever it looks like.
    pub whole_lines: bool,
    /// What the keys are, or `None` for text.
    #[serde(rename = "type")]
    pub key_type: Option<KeyType>,
    /// The limit that the spec says ids are below.
    pub universe: Option<u64>,
    /// The largest id, where that was looked for.
    pub largest: Option<u64>,
    /// The lengths of the distinct keys in use.
    pub lengths: Lengths,
    /// Whether those keys are all text that spells whole numbers.
    pub are_numbers: bool,
    /// This run's parsed copy of a trace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) packed: Option<Packed>,
}

impl FileKeys {
    /// Whether its keys are integers.
    pub fn has_ids(&self) -> bool {
        self.format.is_some() || self.key_type.is_some_and(|kind| kind != KeyType::Text)
    }

    /// Whether it gives each object's bytes.
    pub fn has_sizes(&self) -> bool {
        self.format.is_some() || self.size_column.is_some()
    }

    pub(super) fn name(&self) -> String {
        format!("key file {}", self.path.display())
    }
}
