//! Any program that speaks the protocol.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::process::Process;
use super::protocol::Session;
use super::remote::{PROTOCOLS, Protocol};
use crate::record::Model;
use crate::variant::{Code, Invalid, Kind, Lack, Param, Setup, Variant, require};

pub const RUN: Param<Vec<String>> = Param::<Option<_>>::new(
    "run",
    Kind::Words,
    "The program and its arguments, run without a shell in the spec's folder",
)
.required();
pub const TIMEOUT: Param<f64> =
    Param::number("timeout", 0.01, 1e7, "Seconds that any one reply may take").or("120");

/// Starts `program` in the spec's folder, as `prepare` sets it up.
pub fn start(
    setup: &Setup,
    program: &str,
    prepare: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<Process> {
    let mut command = Command::new(super::program(setup, program)?);
    command.current_dir(&setup.dir).env("HEAPFIT_SCRATCH", std::path::absolute(&setup.scratch)?);
    Process::start(prepare(&mut command), Duration::from_secs_f64(setup.param(&TIMEOUT)), false)
}

fn session(setup: &Setup) -> Result<Session> {
    let run = setup.param(&RUN);
    let mut process = start(setup, &run[0], |command| command.args(&run[1..]))?;
    process.echo = true;
    Session::greet(process)
}

/// The endings of the files that a script may import.
const SOURCES: &[&str] = &[
    "py", "js", "mjs", "cjs", "ts", "go", "rb", "pl", "pm", "php", "lua", "sh", "java", "kt",
    "jar", "c", "cc", "cpp", "h", "rs", "cs", "jl", "r", "R", "awk", "wasm",
];

/// The program, its script, and the source beside them and the spec. Other files that it is given
/// may be its output.
pub fn code(setup: &Setup) -> Vec<Code> {
    let mut code = vec![Code::Directory(setup.dir.clone(), SOURCES)];
    for (place, word) in setup.param(&RUN).iter().enumerate() {
        let path = setup.dir.join(word);
        let is_source = word.rsplit_once('.').is_some_and(|(_, ending)| SOURCES.contains(&ending));
        if path.is_dir() && !word.is_empty() {
            code.push(Code::Directory(path, SOURCES));
        } else if is_source {
            code.extend(path.parent().map(|dir| Code::Directory(dir.into(), SOURCES)));
            code.push(Code::File(path));
        } else if path.is_file() && (place == 0 || path.extension().is_none()) {
            code.push(Code::File(path));
        } else if place == 0 {
            // A program that the user installed, as with `cargo install`. The system's own differ by host.
            let installed = which::which(word)
                .ok()
                .filter(|path| !path.starts_with("/usr/bin") && !path.starts_with("/bin"));
            code.extend(installed.map(Code::File));
        }
    }
    code
}

pub fn names_a_program(setup: &Setup) -> Result<(), Invalid> {
    let message = "`run` must name a program, as in [\"python3\", \"subject.py\"]";
    require(setup.param(&RUN).first().is_some_and(|name| !name.is_empty()), "run", message)
}

pub fn lacks(setup: &Setup) -> Option<Lack> {
    super::missing(
        &super::program(setup, setup.param(&RUN).first()?).ok()?,
        "install it, or change `run`",
    )
    .map(Lack::Missing)
}

pub fn variants() -> Vec<Variant> {
    let variant = |family: &Protocol| {
        family
            .may_be_exact(family.variant("command", session), |_| Model::default())
            .about("Your own program, in any language, through the protocol of docs/external.md")
            .needs("the program that `run` names")
            .param(&RUN)
            .param(&TIMEOUT)
            .code(code)
            .lacks(lacks)
            .check(names_a_program)
    };
    PROTOCOLS.map(variant).into()
}
