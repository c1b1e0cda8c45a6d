//! The `[keys]` table.

use super::shape;
use super::table::{Checked, Problem, Section, choose};
use crate::base::value::Values;
use crate::keys::{FileKeys, KeySource, MAX_KEY_BYTES};
use crate::variant::{Family, Field, FileUse, Kind, Param};

const MAX_LENGTH: u64 = MAX_KEY_BYTES as u64;
const UNIVERSE: Field =
    Param::count("universe", 1, u64::MAX, "Ids are below this").or("4294967296").field;

const fn setting(name: &'static str, kind: Kind, about: &'static str) -> Field {
    Param::<()>::new(name, kind, about).field
}

const FILE: &[Field] = &[
    Param::path("path", "The file, relative to the spec").required().field,
    setting(
        "format",
        Kind::Choice(&["arc", "oracle-general"]),
        "A published layout of cache traces; lines or a table of text if left out",
    ),
    setting(
        "column",
        Kind::Column,
        "The column or the JSON field that holds the keys; one key a line if left out",
    ),
    setting("size_column", Kind::Column, "For caches: the column of each object's bytes"),
    setting("count_column", Kind::Column, "The column of how often the row's key came"),
    setting(
        "header",
        Kind::Flag,
        "With a column's number: whether the first row is a header, where its values do not show it",
    ),
    setting("whole_lines", Kind::Flag, "Take each line as a key, whatever it looks like"),
    setting(
        "type",
        Kind::Choice(&["text", "integer", "hex"]),
        "Whether the keys are ids, which keep their values; text if left out",
    ),
    setting(
        "universe",
        Kind::Count(1, u64::MAX),
        "Ids are below this; one more than the file's largest if left out",
    ),
];

/// Each source's name, what it gives, and its settings.
pub const SOURCES: [(&str, &str, &[Field]); 8] = [
    ("u64", "Distinct random 64-bit integers", &[]),
    ("sha256-hex", "Distinct strings of 64 hex digits, like SHA-256 digests", &[]),
    (
        "text",
        "Distinct ASCII strings of one length",
        &[Param::count("length", 1, MAX_LENGTH, "Bytes in a key").or("32").field],
    ),
    ("ids", "Distinct random integers below a limit", &[UNIVERSE]),
    ("sequential", "The ids from 0 up, in order", &[UNIVERSE]),
    (
        "clustered",
        "Runs of consecutive ids, at random places",
        &[UNIVERSE, Param::count("cluster", 1, u64::MAX, "Ids in a run").or("1000").field],
    ),
    (
        "zipf",
        "A stream with repeats, in which the key of rank i has weight 1/i^exponent",
        &[
            Param::count("distinct", 1, 1 << 40, "Keys that the stream draws from")
                .or("1000000")
                .field,
            Param::number("exponent", 0.0, 10.0, "Skew; 0 is uniform").or("1.0").field,
            Param::count("length", 8, MAX_LENGTH, "Bytes in a key; integers if left out").field,
        ],
    ),
    ("file", "Real keys, from a plain or compressed file", FILE),
];

/// Checks a `[keys]` table.
pub fn source(table: &Section, family: &Family) -> Checked<(Values, KeySource)> {
    let all = SOURCES.map(|source| source.0);
    let name = match table.get("source") {
        Some(node) => match all[choose(node, "key source", &all)?] {
            name if family.sources.contains(&name) => name,
            name => {
                let message = format!("the {} family cannot use `{name}` keys", family.name);
                let help = format!("choose from {}", family.sources.join(", "));
                return Err(Problem::new(node.span(), message).help(help));
            }
        },
        None => family.sources[0],
    };
    let fields = SOURCES.iter().find(|source| source.0 == name).map_or(&[][..], |source| source.2);
    for (typed, span, _) in &table.entries {
        let has =
            |fields: &[crate::variant::Field]| fields.iter().any(|field| field.name == *typed);
        if let Some((owner, ..)) =
            SOURCES.iter().find(|source| has(source.2)).filter(|_| !has(fields))
        {
            let message = format!("`{typed}` is not a setting of `{name}` keys");
            return Err(Problem::new(span.clone(), message)
                .help(format!("did you mean source = \"{owner}\"?")));
        }
    }
    table.allow("field", &shape::keys(name, family))?;
    let mut values = table.values(fields)?;
    values.insert("source".into(), name.into());
    let source = serde_json::from_value(values.clone().into_iter().collect());
    let source = source.map_err(|cause| Problem::new(table.span.clone(), cause.to_string()))?;
    if let KeySource::File(file) = &source {
        check_file(table, file, family)?;
    }
    Ok((values, source))
}

/// Refuses a setting that would be ignored.
fn check_file(table: &Section, file: &FileKeys, family: &Family) -> Checked<()> {
    let of_text = ["column", "size_column", "count_column", "header", "whole_lines", "type"];
    let rules: [(&[&str], bool, &str); 4] = [
        (&of_text, file.format.is_some(), "`format` says where everything is"),
        (&["size_column", "count_column"], file.whole_lines, "`whole_lines` leaves no columns"),
        (&["size_column"], family.file_use != FileUse::Whole, "only caches use an object's size"),
        (&["universe"], !file.has_ids(), "the keys are text unless type = \"integer\""),
    ];
    for (names, _, why) in rules.into_iter().filter(|rule| rule.1) {
        if let Some((name, node)) = names.iter().find_map(|name| Some((name, table.get(name)?))) {
            return Err(Problem::new(node.span(), format!("`{name}` has no use here: {why}")));
        }
    }
    Ok(())
}
