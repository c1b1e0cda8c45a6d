//! `heapfit merge`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{Exit, Results, print};
use crate::record::{runs, store};
use crate::run::{ResultsDirectory, describe_run};

/// Join the shards of one run
#[derive(Args)]
#[command(
    after_help = "Example:\n  heapfit merge results/shard-* --results results/latest && heapfit report"
)]
pub struct Merge {
    /// The results folder of each shard
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    results: Results,
}

impl Merge {
    pub fn run(self) -> Result<Exit> {
        let (experiments, results) =
            (runs::merge(&self.shards, &describe_run()?)?, self.results.results);
        let _lock = ResultsDirectory::lock(&results)?;
        store::write_all(&results, &experiments)?;
        runs::clear_refused(&results)?;
        let cells: usize = experiments.iter().map(|experiment| experiment.records.len()).sum();
        print(&format!(
            "Joined {cells} cells in {}; `heapfit report` renders them\n",
            results.display()
        ))?;
        Ok(Exit::Fine)
    }
}
