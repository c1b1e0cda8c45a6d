//! `heapfit report`

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::{Exit, Results, check, print, tell};
use crate::analysis::Analysis;
use crate::record::{Experiment, runs, store};
use crate::report::{self, Comparison};

/// Render stored records again
#[derive(Args)]
#[command(
    after_help = "Example:\n  heapfit report --results results/baseline --reports /tmp/reports"
)]
pub struct Report {
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    reports: Reports,
}

#[derive(Args)]
pub struct Reports {
    /// The folder of reports
    #[arg(long, value_name = "DIR", default_value = "reports/latest")]
    pub reports: PathBuf,
    /// The baseline for the diff in summary.md [default: `baseline` beside the results, if it is there]
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
}

impl Reports {
    fn compare(&self, all: &[Analysis], results: &Path) -> Option<Comparison> {
        let beside =
            Some(check::baseline_beside(results)).filter(|dir| dir.is_dir() && dir != results);
        let dir = self.baseline.clone().or(beside)?;
        let compare = || {
            let run = runs::current(results, all.iter().map(|analysis| analysis.experiment))?;
            runs::require_unsharded(results, run)?;
            let latest: Vec<Analysis> =
                all.iter().filter(|a| a.experiment.header.run.id == run.id).cloned().collect();
            check::compare(&latest, &dir, results)
        };
        Some(compare().map_err(|cause| format!("{cause:#}")))
    }

    /// Renders `experiments`, and prints the answers of those that `shown` picks.
    pub fn render(
        &self,
        experiments: &[Experiment],
        results: &Path,
        shown: impl Fn(&Experiment) -> bool,
    ) -> Result<()> {
        let all: Vec<Analysis> = experiments.iter().map(Analysis::new).collect();
        report::write_all(&all, self.compare(&all, results).as_ref(), &self.reports)?;
        let answers: String = all
            .iter()
            .filter(|analysis| shown(analysis.experiment))
            .map(report::terminal)
            .collect();

        let (records, index) = (results.display(), self.reports.join("index.html"));
        print(&format!(
            "{answers}Records: {records}\nReports: {} (open {})\n",
            self.reports.display(),
            index.display()
        ))
    }
}

impl Report {
    pub fn run(self) -> Result<Exit> {
        let experiments = store::read_all(&self.results.results)?;
        if let Err(cause) = runs::current(&self.results.results, experiments.iter()) {
            tell(&format!("warning: these are the reports of an earlier run, since {cause:#}"));
        }
        report::claim(&self.reports.reports, experiments.iter().map(|e| &e.header.plan))?;
        self.reports.render(&experiments, &self.results.results, |_| false)?;
        Ok(Exit::Fine)
    }
}
