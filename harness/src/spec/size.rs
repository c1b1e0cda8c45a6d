//! Reads a size: a count of items or, for a cache, a capacity in bytes.

use super::fields::{MAX_N, N};
use super::table::{Checked, Node, Problem, Section};
use super::value;
use crate::variant::{Family, Field, FileUse, Kind};

/// How one spec's sizes are written.
#[derive(Clone, Copy)]
pub struct Scale {
    is_capacity: bool,
    pub in_bytes: bool,
}

fn lowercase(node: Node) -> String {
    node.get_ref().as_str().unwrap_or_default().trim().to_lowercase()
}

/// Whether it ends in a unit such as kB or MiB. A lone B also means billion.
fn has_unit(node: Node) -> bool {
    lowercase(node).strip_suffix('b').is_some_and(|rest| rest.ends_with(char::is_alphabetic))
}

impl Scale {
    /// The scale that the first of `sizes` sets.
    pub fn of(root: &Section, family: &Family) -> Self {
        let first = root.get("sizes").and_then(|node| match node.get_ref().as_array() {
            Some(sizes) => sizes.first(),
            None => Some(node),
        });
        let is_capacity = family.file_use == FileUse::Whole;
        Self { is_capacity, in_bytes: is_capacity && first.is_some_and(has_unit) }
    }

    /// For a size that must be one of those that were read already.
    pub fn known(in_bytes: bool) -> Self {
        Self { is_capacity: in_bytes, in_bytes }
    }

    /// The size that `node` gives for the field `name`.
    pub fn read(self, node: Node, name: &'static str) -> Checked<u64> {
        let refuse =
            |message: String, help: &str| Err(Problem::new(node.span(), message).help(help));
        // `1B` is left to a target in entries, where it is a likely count.
        let is_ambiguous = lowercase(node).strip_suffix('b').is_some_and(|number| {
            name == "sizes" || self.in_bytes || !matches!(number.parse(), Ok(..100.0))
        });
        if self.is_capacity && is_ambiguous && !has_unit(node) {
            return refuse(
                format!("in `{name}`, B could mean billion or bytes"),
                "write entries as 1000, \"10M\" or 2e9, and bytes as \"1 kB\" or \"256 MiB\"",
            );
        } else if self.is_capacity && has_unit(node) != self.in_bytes {
            return refuse(
                "some sizes are in bytes and some in entries".into(),
                "give each a unit, as in \"256 MiB\", or give none",
            );
        }
        let kind = if self.in_bytes { Kind::Bytes } else { N.field.kind };
        match value::read(node, &Field { name, kind, ..N.field }, ".".as_ref())?.as_u64() {
            Some(n @ 1..=MAX_N) => Ok(n),
            _ => refuse(format!("`{name}` is out of range"), "give from 1 byte to 1 PB"),
        }
    }
}
