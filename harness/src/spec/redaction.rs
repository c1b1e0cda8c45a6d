//! Keeps a command's arguments out of records and reports.
//!
//! Any argument can be a password, so only those that evidently are not secret are stored.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use serde_json::Value;

use super::variants::Origin;
use crate::record::Candidate;

/// The parameter that holds a command.
const COMMAND_PARAMETER: &str = "run";
const REDACTED: &str = "***";
/// Shorter values, such as a thread count, are stored.
const MIN_SECRET_LENGTH: usize = 4;

fn is_public_value(value: &str, directory: &Path) -> bool {
    value.len() < MIN_SECRET_LENGTH || value == "{input}" || directory.join(value).exists()
}

/// Returns `argument` as it may be stored: an option keeps its name, and loses its value.
fn redact_argument(argument: &str, directory: &Path) -> String {
    let name_length = match argument.as_bytes() {
        [b'-', b'-', name @ ..] => {
            let length = 2 + name
                .iter()
                .take_while(|byte| byte.is_ascii_lowercase() || **byte == b'-')
                .count();
            match argument.as_bytes().get(length) {
                None => length,
                Some(b'=') => length + 1,
                Some(_) => 2,
            }
        }
        [b'-', letter, ..] if letter.is_ascii_alphabetic() => 2,
        _ => 0,
    };
    let (name, value) = argument.split_at(name_length);
    if is_public_value(value, directory) { argument.into() } else { format!("{name}{REDACTED}") }
}

/// Redacts the commands of `candidates`, and returns the spec's `text` with the same redactions.
pub fn redact_commands(text: &str, candidates: &mut [Candidate], origins: &[Rc<Origin>]) -> String {
    let mut replacements = BTreeMap::new();
    for (candidate, origin) in candidates.iter_mut().zip(origins) {
        let nodes = origin.params.get(COMMAND_PARAMETER).and_then(|node| node.get_ref().as_array());
        let words = candidate.params.get_mut(COMMAND_PARAMETER).and_then(Value::as_array_mut);
        // A word from the environment is a table here, and only its variable's name is stored.
        for (node, word) in nodes.into_iter().flatten().zip(words.into_iter().flatten()).skip(1) {
            let Some(argument) = node.get_ref().as_str() else { continue };
            let redacted = redact_argument(argument, origin.params.dir);
            if redacted != argument {
                replacements.insert(
                    node.span().start,
                    (node.span().end, Value::from(&*redacted).to_string()),
                );
                *word = redacted.into();
            }
        }
    }
    let mut text = text.to_string();
    for (start, (end, replacement)) in replacements.into_iter().rev() {
        text.replace_range(start..end, &replacement);
    }
    text
}
