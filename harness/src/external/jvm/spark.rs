//! Top-k as a Spark job, through the adapter in harness/adapters/spark.

use std::path::PathBuf;

use anyhow::Result;

use super::Launch;
use crate::external::measure;
use crate::external::remote::{Remote, TOP_K};
use crate::family::top_k;
use crate::record::{Model, Outcome};
use crate::variant::{Param, Setup, Variant};

const MASTER: Param<String> = Param::text("master", "Spark's master URL").or("'local[*]'");
const FOLDER: Param<Option<PathBuf>> =
    Param::path("folder", "Where to put the job's input, which all the executors must see");

/// Spark reaches into these parts of the JDK.
const LAUNCH: Launch = Launch {
    class: super::adapter::SPARK,
    flags: &[
        "--add-opens=java.base/java.lang.invoke=ALL-UNNAMED",
        "--add-opens=java.base/java.nio=ALL-UNNAMED",
        "--add-opens=java.base/java.util=ALL-UNNAMED",
        "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
    ],
};

fn run(setup: &Setup, model: &Model) -> Result<Outcome> {
    let input = tempfile::tempdir_in(setup.param(&FOLDER).unwrap_or(setup.scratch.clone()))?;
    let (master, folder) = (setup.param(&MASTER), std::path::absolute(input.path())?);
    let session = LAUNCH.start(setup, |java| {
        if master.starts_with("local") {
            // A local job has no reason to listen on the network.
            java.env("SPARK_LOCAL_IP", "127.0.0.1");
        }
        java.arg(format!("master={master}")).arg(format!("folder={}", folder.display()))
    })?;
    let mut outcome = Outcome::default();
    outcome.notes.push(
        "Its time covers writing the input and running the job. Its memory is the executors', so \
         there are no live bytes, and the RSS is the driver's."
            .into(),
    );
    let outcome = top_k::workload::exercise(
        setup,
        model,
        &|setup| Remote::new(&session, &TOP_K, setup),
        outcome,
    )?;
    Ok(measure::signed(&session, outcome))
}

pub fn variant() -> Variant {
    super::declared(
        Variant::new(&top_k::FAMILY, "spark", run).param(&MASTER).param(&FOLDER),
        LAUNCH.class,
    )
    .about("A Spark job: map each item to a one, combine in each partition, and reduce")
    .model(|_| Model::default().exact_top())
}
