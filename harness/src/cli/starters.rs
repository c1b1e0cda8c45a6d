//! A working subject and its spec, for each language that has one.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Language {
    Java,
    Python,
    Go,
    Node,
}

/// The name of a file under adapters, and its text.
macro_rules! subject {
    ($folder:literal, $file:literal) => {
        ($file, include_str!(concat!("../../adapters/", $folder, "/", $file)))
    };
}

impl Language {
    /// The subject's file name and text.
    pub fn subject(self) -> (&'static str, &'static str) {
        match self {
            Self::Java => subject!("java", "MySet.java"),
            Self::Python => subject!("python", "subject.py"),
            Self::Go => subject!("go", "subject.go"),
            Self::Node => subject!("node", "subject.mjs"),
        }
    }

    /// The spec's file name and text.
    pub fn spec(self) -> (String, String) {
        let file = self.subject().0;
        let command =
            |words: &[&str]| ("command", format!("run = {:?}", [words, &[file]].concat()));
        let (variant, start) = match self {
            Self::Java => ("jvm", format!("class = {file:?}")),
            Self::Python => command(&["python3"]),
            Self::Go => command(&["go", "run"]),
            Self::Node => command(&["node", "--expose-gc"]),
        };
        let name = format!("{self:?}");
        let text = include_str!("starter-language.txt")
            .replace("SUBJECT", file)
            .replace("LANGUAGE", &name)
            .replace("USE", &format!("use = {variant:?}"))
            .replace("START", &start);
        (format!("{}.toml", name.to_lowercase()), text)
    }
}
