//! `heapfit estimate`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use super::{Exit, judge, print, run::parse_duration, tell};
use crate::base::error::refuse;
use crate::base::units::{Bytes, Count};
use crate::report::estimate;
use crate::run::{self, Limits};
use crate::spec::command::Command;
use crate::variant::Registry;

// clap prints `{n}` as a line break, so the help texts split it with an escape that resets the style.
/// Say how much memory any program will need, from isolated runs on samples of its input
#[derive(Args)]
#[command(after_help = "Examples:
  heapfit estimate --input events.csv -- python3 dedupe.py
  heapfit estimate --input events.csv --memory 8GiB -- ./load {input}
  heapfit estimate --target 500M -- ./simulate --rows {\x1b[0mn}
  heapfit estimate --input events.csv -- sh -c 'cut -d, -f2 | sort -u'

The command is run several times. What it writes is discarded, and it has no network.
Exit code 4 means that the result is inconclusive, and that there is no limit to set.")]
pub struct Estimate {
    /// The whole input, which may be compressed. Samples go to standard input, or to a file at {input}
    #[arg(long, value_name = "FILE", required_unless_present = "target")]
    input: Option<PathBuf>,
    #[arg(long, value_name = "N")]
    #[arg(
        help = "The size to estimate for: {\x1b[0mn}, or a number of lines [default: all of the input]"
    )]
    target: Option<Count>,
    /// The largest size to run [default: as large as the evidence needs]
    #[arg(long, value_name = "N")]
    max_n: Option<Count>,
    /// The time for all runs together. If it ends before there is evidence, the result is inconclusive
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "5m")]
    time_budget: Duration,
    /// The memory that you have, such as 8GiB: no run may take more, and the largest n that fits is given
    #[arg(long, value_name = "SIZE")]
    memory: Option<Bytes>,
    /// The time after which one run counts as a failure [default: none]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Let the command reach the network and running servers, on which it then has real effects
    #[arg(long)]
    allow_network: bool,
    /// Run the command directly, so that it overwrites its real output files and has the network
    #[arg(long)]
    no_isolation: bool,
    #[arg(long, value_enum, default_value_t = Format::Text, ignore_case = true)]
    format: Format,

    /// The program and its arguments, run without a shell
    #[arg(required = true, last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Estimate {
    pub fn run(self, registry: &Registry) -> Result<Exit> {
        if !cfg!(target_os = "linux") {
            refuse!("a program's memory can be measured only on Linux");
        }
        let command = Command {
            words: self.command,
            input: self.input,
            target: self.target,
            effort: self.max_n,
            memory: self.memory,
            allow_network: self.allow_network,
            no_isolation: self.no_isolation,
        };
        let spec = command.spec(registry)?;
        tell(match self.no_isolation {
            true => {
                "The command will be run several times without isolation, so its writes are real."
            }
            false => {
                "The command will be run several times in isolation. What it writes is discarded."
            }
        });
        let machine = Limits::for_machine()?;
        let limits = Limits {
            timeout: self.timeout.unwrap_or(Duration::MAX),
            memory: self.memory.map_or(machine.memory, |memory| memory.min(machine.memory)),
            time_budget: Some(self.time_budget),
            ..machine
        };
        let (plan, record) = run::run_unstored(spec, limits, judge::range)?;
        if let Some(reason) = &record.outcome.failure {
            bail!("{reason}");
        }
        let estimate = estimate::Estimate::new(&plan, &record, self.memory);
        print(&if self.format == Format::Json {
            estimate.format_json()
        } else {
            estimate.format_text()
        })?;
        Ok(if estimate.is_conclusive() { Exit::Fine } else { Exit::Inconclusive })
    }
}
