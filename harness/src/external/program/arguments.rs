//! Interprets the words of a program's command line.

use std::fs;
use std::path::{Path, PathBuf};

use super::INPUT;
use crate::external::command::RUN;
use crate::variant::Setup;

/// The placeholders for the path of the sample and for the size.
pub const INPUT_PLACEHOLDER: &str = "{input}";
pub const SIZE_PLACEHOLDER: &str = "{n}";

pub struct Arguments {
    /// The command's words, with `{input}` in place of each that names the input.
    pub words: Vec<String>,
    /// A word that was replaced so. Otherwise every run would read the whole input.
    pub replaced_word: Option<String>,
}

/// Returns the value of an option such as `--file=data.csv`, or else the whole word.
fn get_option_value(word: &str) -> &str {
    word.split_once('=').filter(|_| word.starts_with('-')).map_or(word, |(_, value)| value)
}

impl Arguments {
    pub fn parse(setup: &Setup) -> Self {
        let input_path = setup.workload(&INPUT).and_then(|path| fs::canonicalize(path).ok());
        let (mut words, mut replaced_word) = (setup.param(&RUN), None);
        // With an explicit placeholder, another mention of the input may be an output.
        if input_path.is_some() && !words.iter().any(|word| word.contains(INPUT_PLACEHOLDER)) {
            for word in &mut words {
                let value = get_option_value(word);
                if fs::canonicalize(setup.dir.join(value)).ok() == input_path {
                    let replacement =
                        format!("{}{INPUT_PLACEHOLDER}", &word[..word.len() - value.len()]);
                    replaced_word = Some(std::mem::replace(word, replacement));
                }
            }
        }
        Self { words, replaced_word }
    }

    pub fn has_placeholder(&self, placeholder: &str) -> bool {
        self.words.iter().any(|word| word.contains(placeholder))
    }

    pub fn substitute_placeholders(&self, n: u64, sample_path: &Path) -> Vec<String> {
        let (size, path) = (n.to_string(), sample_path.to_string_lossy());
        self.words
            .iter()
            .map(|word| word.replace(SIZE_PLACEHOLDER, &size).replace(INPUT_PLACEHOLDER, &path))
            .collect()
    }

    /// Returns the paths outside `working_directory` that the arguments name, in a shell script too.
    pub fn list_external_paths(&self, working_directory: &Path) -> Vec<PathBuf> {
        let words = self.words.iter().skip(1).map(|word| get_option_value(word));
        let tokens =
            words.flat_map(|word| word.split([' ', '>', '=', '"', '\'', ';']).chain([word]));
        let paths = tokens
            .filter(|token| token.starts_with('/') || token.starts_with("../"))
            .map(|token| working_directory.join(token));
        let canonical = paths
            .filter_map(|path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)));
        canonical.filter(|path| !path.starts_with(working_directory)).collect()
    }
}
