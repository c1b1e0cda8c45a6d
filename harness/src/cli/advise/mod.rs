//! `heapfit advise`

mod show;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::{Exit, init, print, tell};
use crate::analysis::{Analysis, Verdict};
use crate::base::error::refuse;
use crate::base::units::{Bytes, Count, Rate};
use crate::external::runtime::Runtime;
use crate::keys::{KeySource, MAX_KEY_BYTES};
use crate::models::risk;
use crate::record::Status;
use crate::report::answer::Answer;
use crate::report::{Entry, Table};
use crate::run::{self, CellFilter, Limits, Selection};
use crate::spec::advice::{Advice, Need};
use crate::spec::{self, MAX_N};
use crate::variant::Registry;

/// The key length with which a structure that does not depend on it is solved and verified.
const TYPICAL_KEY_BYTES: u64 = 64;

/// Rank the sets and filters that meet a need, from their models
#[derive(Args)]
#[command(after_help = "Examples:
  heapfit advise --keys 500M --fp 1e-8 --memory 8GiB
  heapfit advise --keys 500M --risk 1% --runs 3650
  heapfit advise --keys 56B --universe 62^6 --verify
  heapfit advise --keys 5M --key-bytes 36 --runtime jvm")]
pub struct Advise {
    /// How many keys, such as 500M
    #[arg(long, value_name = "N")]
    keys: Count,
    /// The highest false-positive rate, such as 1e-6 or 1% [default: an exact set]
    #[arg(long, value_name = "P", value_parser = parse_chance, conflicts_with = "risk")]
    fp: Option<f64>,
    /// The highest chance of any false positive in --runs runs, each of which checks all older keys
    #[arg(long, value_name = "P", value_parser = parse_chance, requires = "runs")]
    risk: Option<f64>,
    /// How many runs --risk covers
    #[arg(long, value_name = "R", requires = "risk")]
    runs: Option<Count>,
    /// Keys are integers below this, such as 2^32 or 2^64
    #[arg(long, value_name = "U", value_parser = parse_universe, conflicts_with = "key_bytes")]
    universe: Option<KeySource>,
    /// Bytes in a key; eight or fewer are taken as an integer. Required where it decides the answer
    #[arg(long, value_name = "BYTES", alias = "key-size")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MAX_KEY_BYTES as u64))]
    key_bytes: Option<u64>,
    /// The most RSS that it may add, such as 8GiB
    #[arg(long, value_name = "SIZE")]
    memory: Option<Bytes>,
    /// All the keys are at hand before the first lookup, so a structure that is built once will do
    #[arg(long, alias = "static")]
    known_in_advance: bool,
    /// Keys are also removed, and --keys is how many are held at once
    #[arg(long, conflicts_with = "known_in_advance")]
    deletes: bool,
    /// Where the keys are to be held
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    runtime: Runtime,
    #[arg(long, value_enum, default_value_t = Format::Table, ignore_case = true)]
    format: Format,
    /// Measure the three leaders at small scale, against their models
    #[arg(long)]
    verify: bool,
    /// Save that experiment as a spec
    #[arg(long, value_name = "FILE")]
    write_spec: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    Csv,
}

fn parse_chance(text: &str) -> Result<f64, String> {
    let Rate(chance) = text.parse()?;
    if chance > 0.0 && chance < 1.0 {
        Ok(chance)
    } else {
        Err("it must be above 0 and below 1".into())
    }
}

fn parse_universe(text: &str) -> Result<KeySource, String> {
    if text == "2^64" || text.parse() == Ok(1u128 << 64) {
        return Ok(KeySource::U64);
    }
    text.parse().map(|Count(universe)| KeySource::Ids { universe })
}

/// Runs a spec in a temporary folder, and says how each variant fared.
fn verify(text: &str, runtime: Runtime, registry: &Registry) -> Result<(String, bool)> {
    let specs = [spec::from_text(Path::new("advice.toml"), text, registry)?];
    let (selection, folder) =
        (Selection::new(&specs, &CellFilter::default())?, tempfile::tempdir()?);
    super::ready::prepare(&specs, &selection)?;
    let experiments = run::run(
        &specs,
        &selection,
        Limits::for_machine()?,
        super::judge::range,
        folder.path(),
        run::Recovery::Disabled,
    )?;
    let mut table = Table::new(["Verified", "Failed cells", "Agree", "Disagree", "Too few events"]);
    let mut sound = true;
    let analysis = Analysis::new(&experiments[0]);
    for findings in &analysis.variants {
        let failed = findings.records.iter().filter(|record| record.status != Status::Ok).count();
        let count = |verdict: Verdict| {
            findings.rows.iter().filter(|row| row.verdict == Some(verdict)).count()
        };
        let counts =
            [failed, count(Verdict::Agree), count(Verdict::Disagree), count(Verdict::TooFewEvents)];
        sound &= failed == 0;
        table.push(
            [findings.variant.label.clone().into()]
                .into_iter()
                .chain(counts.map(|count| Entry::count(count as u64))),
        );
    }
    // Only there do the measurements say more than the models did.
    let answer = (runtime != Runtime::Rust).then(|| Answer::new(&analysis).headline + "\n");
    Ok((table.terminal() + &answer.unwrap_or_default(), sound))
}

impl Advise {
    fn need(&self) -> Result<Need> {
        let keys =
            self.universe.clone().unwrap_or(match self.key_bytes.unwrap_or(TYPICAL_KEY_BYTES) {
                bytes @ ..8 => KeySource::Ids { universe: 1 << (8 * bytes) },
                8 => KeySource::U64,
                length => KeySource::Text { length },
            });
        let (n, most) = (self.keys.0, keys.space().min(MAX_N));
        if !(1..=most).contains(&n) {
            refuse!(
                "--keys must be from 1 to {most}, which is as many as there can be in this universe"
            );
        }
        let rate = match self.risk.zip(self.runs.map(|runs| runs.0)) {
            Some((_, ..2)) => {
                refuse!("--runs must be 2 or more, since the first run has no older keys to check")
            }
            Some((risk, runs)) => risk::rate_for(risk, n, runs),
            None => self.fp.unwrap_or(0.0),
        };
        Ok(Need {
            n,
            keys,
            has_key_length: self.key_bytes.is_some() || self.universe.is_some(),
            rate,
            memory: self.memory,
            is_known_in_advance: self.known_in_advance,
            has_deletes: self.deletes,
            runtime: self.runtime,
        })
    }

    pub fn run(self, registry: &Registry) -> Result<Exit> {
        let need = self.need()?;
        if let Some(missing) = need.runtime.missing() {
            refuse!("{missing}");
        }
        let (solutions, goal) = (Advice::new(&need, registry)?, need.goal());
        let advice = show::Ranked::new(&need, &goal, &solutions);
        // Only the table goes to stdout when a program reads it.
        let aside = |text: &str| {
            if self.format == Format::Csv {
                tell(text.trim_end());
                Ok(())
            } else {
                print(text)
            }
        };
        if self.format == Format::Csv {
            print(&show::csv(&need, &advice)?)?;
            advice
                .rejected
                .iter()
                .for_each(|(variant, why)| tell(&format!("rejected {variant}: {why}")));
        } else {
            print(&show::text(&need, &advice))?;
        }
        if advice.qualified.is_empty() && (self.verify || self.write_spec.is_some()) {
            refuse!("no variant meets this need, so there is nothing to measure");
        }
        let text = show::spec(&need, &advice);
        if let Some(path) = &self.write_spec {
            init::write_new(path, &text)?;
            aside(&format!("\nWrote {}\n", path.display()))?;
        }
        if !self.verify {
            return Ok(Exit::Fine);
        }
        let (table, sound) = verify(&text, need.runtime, registry)?;
        aside(&format!("\n{table}"))?;
        Ok(if sound { Exit::Fine } else { Exit::Failed })
    }
}
