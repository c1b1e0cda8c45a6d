//! Drives the real programs in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Row {
    pub variant: String,
    pub n: u64,
    pub metric: String,
    pub source: String,
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub expected: Option<f64>,
    pub verdict: String,
    pub status: String,
}

impl Row {
    /// Returns `low`, `value` and `high`, all of which it must have.
    #[track_caller]
    pub fn get_interval(&self) -> [f64; 3] {
        [self.low, self.value, self.high]
            .map(|bound| bound.unwrap_or_else(|| panic!("no interval in {self:?}")))
    }
}

pub struct Rows(pub Vec<Row>);

impl Rows {
    #[track_caller]
    pub fn find(&self, variant: &str, n: u64, metric: &str, source: &str) -> &Row {
        let wanted =
            |r: &&Row| (&*r.variant, r.n, &*r.metric, &*r.source) == (variant, n, metric, source);
        self.0
            .iter()
            .find(wanted)
            .unwrap_or_else(|| panic!("no {source} {metric} for {variant} at {n}"))
    }

    #[track_caller]
    pub fn measured(&self, variant: &str, n: u64, metric: &str) -> f64 {
        self.find(variant, n, metric, "measured").value.unwrap()
    }

    #[track_caller]
    pub fn model(&self, variant: &str, n: u64, metric: &str) -> f64 {
        self.find(variant, n, metric, "model").value.unwrap()
    }

    #[track_caller]
    pub fn assert_none_disagree(&self) {
        let wrong: Vec<_> = self.0.iter().filter(|row| row.verdict == "disagree").collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
        assert!(self.0.iter().any(|row| row.verdict == "agree"));
    }
}

/// What a command printed.
pub struct Said {
    pub out: String,
    pub err: String,
}

pub struct Sandbox {
    dir: tempfile::TempDir,
    program: PathBuf,
    variables: Vec<(&'static str, &'static str)>,
}

impl Sandbox {
    /// With the `heapfit` binary.
    pub fn new() -> Self {
        Self {
            dir: tempfile::tempdir().unwrap(),
            program: env!("CARGO_BIN_EXE_heapfit").into(),
            variables: Vec::new(),
        }
    }

    /// With an example's binary. Plain `cargo test` builds them; with `--test`, add `--examples`.
    pub fn example(name: &str) -> Self {
        let sandbox = Self::new();
        Self { program: sandbox.program.with_file_name("examples").join(name), ..sandbox }
    }

    /// With the subjects of tests/zoo too.
    pub fn zoo() -> Self {
        Self::example("zoo")
    }

    /// With an environment variable for every command.
    pub fn with(mut self, name: &'static str, value: &'static str) -> Self {
        self.variables.push((name, value));
        self
    }

    /// Fails if any record or report holds `text`.
    pub fn assert_never_stored(&self, text: &str) {
        let mut left = vec![self.path("results"), self.path("reports")];
        while let Some(path) = left.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => left.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => assert!(!fs::read_to_string(&path).unwrap().contains(text), "{path:?}"),
            }
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The program, with arguments split at spaces.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(&self.program);
        command
            .current_dir(self.dir.path())
            .args(args.split_whitespace())
            .envs(self.variables.clone());
        command
    }

    /// Runs the program, which must exit with `code`.
    #[track_caller]
    pub fn exits(&self, code: i32, args: &str) -> Said {
        let output = self.command(args).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{args}\n{out}\n{err}");
        Said { out, err }
    }

    /// Runs `spec` as t.toml, and reads its results.csv.
    #[track_caller]
    pub fn run(&self, spec: &str) -> Rows {
        self.write("t.toml", spec);
        self.exits(0, "run t.toml");
        self.rows("reports/latest/t/results.csv")
    }

    /// The message with which `spec` is refused.
    #[track_caller]
    pub fn refusal(&self, spec: &str) -> String {
        self.write("t.toml", spec);
        self.exits(2, "run t.toml").err
    }

    pub fn rows(&self, name: &str) -> Rows {
        Rows(
            csv::Reader::from_path(self.path(name))
                .unwrap()
                .deserialize()
                .map(Result::unwrap)
                .collect(),
        )
    }
}

/// A file of the checkout.
pub fn checkout(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name)
}

/// A quick membership spec: `top` lines, then variants as the insides of inline tables.
pub fn membership(top: &str, variants: &[&str]) -> String {
    let variants: Vec<String> = variants.iter().map(|variant| format!("{{ {variant} }}")).collect();
    let probes = if top.contains("workload") { "" } else { "workload.max_probes = 10000\n" };
    format!("family = 'membership'\n{probes}{top}\nvariant = [{}]\n", variants.join(",\n"))
}

/// The same, of the structure family.
pub fn structures(top: &str, variants: &[&str]) -> String {
    membership(&format!("workload = {{}}\n{top}"), variants).replacen("membership", "structure", 1)
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not {expected}");
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// Property tests that are quick, and the same on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
