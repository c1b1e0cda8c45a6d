//! Being a bench target: what cargo and test runners mean by the arguments that they pass.

use std::ffi::OsString;

use crate::base::invocation::get_cargo_target;

/// What `cargo bench` adds to the user's arguments.
pub const BENCH: &str = "--bench";

/// What a bench target was started for.
#[derive(Debug, PartialEq)]
pub enum Purpose {
    /// The arguments are heapfit's.
    Verb,
    /// `cargo bench`, with or without a filter.
    Measure(Option<String>),
    /// `cargo test`, nextest, or options that are meant for the crate's other benchmarks.
    Nothing,
}

/// `args` are without the program's name and [`BENCH`].
pub fn purpose(args: &[OsString], is_bench: bool, verbs: &[&str]) -> Purpose {
    let first = args.first().map(|arg| arg.to_string_lossy());
    // A mistyped verb must be refused, or a gate would pass by not running.
    let is_verb = |word: &str| {
        ["-h", "--help", "-V", "--version", "help"].contains(&word)
            || verbs
                .iter()
                .any(|verb| strsim::damerau_levenshtein(verb, word) <= usize::from(verb.len() > 4))
    };
    match first.as_deref() {
        _ if !is_bench && get_cargo_target().is_some() && std::env::var_os("CARGO").is_some() => {
            Purpose::Nothing
        }
        None if is_bench => Purpose::Measure(None),
        Some(word) if is_verb(word) || !is_bench && get_cargo_target().is_none() => Purpose::Verb,
        None if get_cargo_target().is_none() => Purpose::Verb,
        Some(word) if is_bench && !word.starts_with('-') => Purpose::Measure(Some(word.into())),
        _ => Purpose::Nothing,
    }
}
