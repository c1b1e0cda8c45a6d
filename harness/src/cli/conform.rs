//! `heapfit conform`

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::PossibleValuesParser;

use super::{Exit, tell};
use crate::base::secret;
use crate::external::conform;

/// Check that a program speaks the protocol for subjects in other languages
#[derive(Args)]
#[command(
    after_help = "Examples:\n  heapfit conform -- python3 subject.py\n  heapfit conform MySet.java"
)]
pub struct Conform {
    /// The family that it is a subject of
    #[arg(long, default_value = "membership", value_parser = PossibleValuesParser::new(conform::families()))]
    family: String,
    /// How long any one reply may take
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// The program and its arguments, or a .java file and its options
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    run: Vec<String>,
}

impl Conform {
    pub fn run(self) -> Result<Exit> {
        secret::learn(&self.run.join(" "));
        let mut command = conform::command(&self.run[0])?;
        command.args(&self.run[1..]);
        conform::check(command, &self.family, self.timeout, &mut |check| {
            tell(&format!("ok: {}", secret::mask(&check)))
        })?;
        Ok(Exit::Fine)
    }
}
