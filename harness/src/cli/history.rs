//! `heapfit history`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{Exit, print};
use crate::history::History;
use crate::report;

/// Show trends, steps and creep over many stored runs
#[derive(Args)]
#[command(after_help = "Example:\n  heapfit history results/history")]
pub struct HistoryVerb {
    /// A folder with one folder of records for each run
    dir: PathBuf,
    /// Show every row, and not just the first 40 of each table
    #[arg(long)]
    all: bool,
    /// Also write history.md and history.html here, with plots
    #[arg(long, value_name = "DIR")]
    reports: Option<PathBuf>,
}

impl HistoryVerb {
    pub fn run(self) -> Result<Exit> {
        let history = History::read(&self.dir)?;
        if let Some(dir) = &self.reports {
            report::write_folder(
                dir,
                &report::history::document(&history, self.all, true).files("history"),
            )?;
        }
        print(&report::history::document(&history, self.all, false).markdown())?;
        Ok(Exit::Fine)
    }
}
