//! Keys: where they come from, and how subjects see them.

pub(crate) mod batch;
mod distinct;
pub(crate) mod file;
mod firsts;
mod gaps;
pub(crate) mod generate;
mod packed;
pub(crate) mod permutation;
mod source;
pub(crate) mod stream;

pub(crate) use batch::Batch;
pub use batch::{Key, Keys};
pub(crate) use distinct::Distinct;
pub use file::{Column, FileKeys, Format, KeyType};
pub(crate) use file::{Entries, MAX_KEY_BYTES};
pub(crate) use firsts::Firsts;
pub(crate) use generate::Generator;
pub(crate) use permutation::Permutation;
pub use source::{KeySource, Lengths};
pub(crate) use stream::{Random, Stream, random};
