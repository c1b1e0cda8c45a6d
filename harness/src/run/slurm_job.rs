//! A submitted job, as Slurm's own commands and output show it.

use std::process::{Command, Stdio};

use anyhow::{Result, bail};

use crate::base::error::Blame;
use crate::base::escape;

/// What slurmstepd writes to a job's output as it ends the job, and what that means.
const ENDINGS: [(&[&str], &str); 4] = [
    (&["DUE TO TIME LIMIT"], "it reached Slurm's time limit, which --sbatch=--time=TIME raises"),
    (
        &["oom-kill event", "oom_kill event", "Exceeded job memory limit", "exceeded memory limit"],
        "Slurm killed it for using more memory than it asked for, which --memory raises",
    ),
    (&["DUE TO PREEMPTION"], "Slurm preempted it"),
    (&["DUE TO NODE FAILURE"], "its node failed"),
];

fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .bad_input(format!("cannot run `{program}`, which comes with Slurm"))?;
    if !output.status.success() {
        bail!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

pub struct Job {
    pub id: String,
    cluster: Option<String>,
}

impl Job {
    pub fn submit(sbatch: &mut Command) -> Result<Self> {
        let said = output(sbatch)?;
        // A site's wrapper may print a notice first.
        let mut parts = said.lines().last().unwrap_or_default().split(';').map(String::from);
        Ok(Self { id: parts.next().unwrap_or_default(), cluster: parts.next() })
    }

    /// `program` for the job's cluster, without the user's defaults, which would filter the job out.
    fn command(&self, program: &str) -> Command {
        let (mut command, prefix) = (Command::new(program), program.to_uppercase() + "_");
        let names = std::env::vars_os().map(|(name, _)| name);
        for name in names.filter(|name| name.to_string_lossy().starts_with(&prefix)) {
            command.env_remove(name);
        }
        command.args(self.cluster.iter().map(|cluster| format!("--clusters={cluster}")));
        command
    }

    /// The state of each of its tasks that is still in the queue.
    pub fn states(&self) -> Result<Vec<String>> {
        // Asking by id is an error once the job is forgotten, which a silent controller also gives.
        let options = ["--noheader", "--array", "--all", "--me", "--format=%F %T"];
        let queue = output(self.command("squeue").args(options))?;
        let state = |line: &str| Some(line.strip_prefix(&self.id)?.strip_prefix(' ')?.to_string());
        Ok(queue.lines().filter_map(state).collect())
    }

    pub fn cancel(&self) -> Result<()> {
        output(self.command("scancel").arg(&self.id)).map(drop)
    }
}

/// Why a task whose output is `log` did not finish. One that was requeued has several endings.
pub fn ending(log: &str) -> String {
    let named =
        |line: &str| ENDINGS.iter().find(|known| known.0.iter().any(|mark| line.contains(mark)));
    let last = log.lines().last().unwrap_or("it left no log, so its node may not see this folder");
    log.lines().rev().find_map(named).map_or_else(|| escape::one_line(last), |known| known.1.into())
}
