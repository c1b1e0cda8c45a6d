//! The `program` family: any command, run in isolation on a sample of its input or at a small n.

mod arguments;
mod input;
mod monitor;
mod sample;

use std::fs::{self, File, FileTimes};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};

pub use input::Input;

use super::command::{self, RUN};
use crate::base::secret;
use crate::meter::plain;
use crate::os::{self, sandbox};
use crate::record::metric::FOOTPRINT_BYTES;
use crate::record::program::ProgramRun;
use crate::record::{Outcome, Reading};
use crate::variant::{Family, FileUse, Invalid, Kind, Param, Setup, Variant, require};
use arguments::{Arguments, INPUT_PLACEHOLDER, SIZE_PLACEHOLDER};
use monitor::Execution;

pub const INPUT: Param<Option<PathBuf>> = Param::path(
    "input",
    "The file whose lines the program reads, on standard input or where `run` has {input}",
);
pub const ALLOW_NETWORK: Param<Option<bool>> = Param::new(
    "allow_network",
    Kind::Flag,
    "Lets the program reach the network and running servers, on which it then has real effects",
);
pub const NO_ISOLATION: Param<Option<bool>> = Param::new(
    "no_isolation",
    Kind::Flag,
    "Runs the program directly, so that it overwrites its real output files and has the network",
);

/// Without an input file, each unit of `{n}` counts as this many bytes read, in the test for streaming.
const BYTES_PER_UNIT_OF_N: u64 = 2;
/// The file, in the cell's directory, that lists the paths which earlier runs wrote to.
const OUTPUT_PATHS_FILE: &str = "output-paths.json";
/// How programs report `EROFS`, and `EOVERFLOW` for a file that an overlay cannot copy up.
const DENIED_WRITE_MESSAGES: [&str; 3] =
    ["read-only file system", "erofs", "value too large for defined data type"];

static FAMILY: Family = Family {
    name: Family::PROGRAM,
    sizes: "lines of the input, or values of {n}",
    item: "item",
    sources: &["u64"],
    file_use: FileUse::Items,
    workload: &[INPUT.field, ALLOW_NETWORK.field, NO_ISOLATION.field],
    metrics: &[FOOTPRINT_BYTES.headline()],
    knobs: &[],
    check: |_| Ok(()),
    derive: |_, model| model,
    bound: None,
    work: |setup, _| setup.target.unwrap_or(setup.n),
};

fn is_isolated(setup: &Setup) -> bool {
    setup.workload(&NO_ISOLATION) != Some(true)
}

fn check_setup(setup: &Setup) -> Result<(), Invalid> {
    command::names_a_program(setup)?;
    let (arguments, has_input) = (Arguments::parse(setup), setup.workload(&INPUT).is_some());
    let message = "the command has {input}, but no input is given";
    require(has_input || !arguments.has_placeholder(INPUT_PLACEHOLDER), "run", message)?;
    let message =
        "nothing would tell the command its size: give an input, or put {n} in the command";
    require(has_input || arguments.has_placeholder(SIZE_PLACEHOLDER), "run", message)?;
    let program = &arguments.words[0];
    let has_shell_syntax =
        program.contains([' ', '|', '<', '>', ';']) && command::lacks(setup).is_some();
    let message = format!(
        "`{program}` is not a program, and no shell is used: to run it in a shell, write sh -c {}",
        crate::base::escape::shell(&arguments.words.join(" "))
    );
    require(!has_shell_syntax, "run", message)?;
    let message = "this system allows neither user namespaces nor Landlock, so the command could \
        overwrite your files with the results of samples. If that is acceptable, add --no-isolation \
        (in a spec, `no_isolation = true` in `[workload]`)";
    require(!is_isolated(setup) || sandbox::is_available(), "run", message)
}

/// A sample of the input, as the command's standard input.
struct StdinSample(File);

impl StdinSample {
    fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        file.set_times(FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH))?;
        Ok(Self(file))
    }

    fn has_advanced(&self) -> io::Result<bool> {
        Ok((&self.0).stream_position()? > 0)
    }

    /// Reading through `/dev/stdin` or `mmap` changes the access time, but not the file offset.
    fn was_read(&self) -> io::Result<bool> {
        Ok(self.has_advanced()? || self.0.metadata()?.accessed()? > SystemTime::UNIX_EPOCH)
    }
}

/// One attempt at a run, which starts from an empty scratch directory.
struct Attempt {
    execution: Execution,
    stdin: Option<StdinSample>,
    input_bytes: u64,
}

fn run_attempt(setup: &Setup, arguments: &Arguments, output_paths: &[PathBuf]) -> Result<Attempt> {
    sandbox::remove_scratch_directory(&setup.scratch)
        .and_then(|()| fs::create_dir(&setup.scratch))?;
    let (mut sample_path, mut stdin, mut input_bytes) = (PathBuf::new(), None, 0);
    if let Some((input_path, input)) = setup.workload(&INPUT).zip(Input::told(&setup.workload)) {
        sample_path = setup.scratch.join(sample::get_sample_name(&input_path));
        sample::write_sample(&input_path, &input, setup.n, &sample_path, get_cell_directory(setup))
            .with_context(|| {
                format!(
                    "cannot write a sample of the input to {}; set TMPDIR to change that directory",
                    sample_path.display()
                )
            })?;
        input_bytes = sample_path.metadata()?.len();
        let is_on_stdin =
            arguments.replaced_word.is_some() || !arguments.has_placeholder(INPUT_PLACEHOLDER);
        stdin = is_on_stdin.then(|| StdinSample::open(&sample_path)).transpose()?;
    }
    let (words, working_directory) =
        (arguments.substitute_placeholders(setup.n, &sample_path), setup.dir.canonicalize()?);
    let program = if words[0].contains('/') {
        working_directory.join(&words[0]).to_string_lossy().into()
    } else {
        words[0].clone()
    };
    let create_command = |translate_word: &dyn Fn(&str) -> String| {
        let mut command = Command::new(translate_word(&program));
        command
            .args(words[1..].iter().map(|word| translate_word(word)))
            .current_dir(&working_directory);
        command
            .env("PWD", &working_directory)
            .env_remove(&*plain::VARIABLE.to_string_lossy())
            .stdout(Stdio::null());
        command.stdin(
            stdin
                .as_ref()
                .map_or(Ok(Stdio::null()), |sample| sample.0.try_clone().map(Stdio::from))?,
        );
        os::start_by_fork(&mut command);
        Ok(command)
    };
    let options = sandbox::SandboxOptions {
        working_directory: &working_directory,
        scratch_directory: &setup.scratch,
        output_paths: &[output_paths, &arguments.list_external_paths(&working_directory)].concat(),
        allow_network: setup.workload(&ALLOW_NETWORK) == Some(true),
    };
    let memory_limit_bytes = setup.memory_limit_bytes.unwrap_or(u64::MAX);
    let execution = monitor::execute_command(
        &create_command,
        is_isolated(setup).then_some(&options),
        input_bytes,
        memory_limit_bytes,
    )
    .with_context(|| format!("cannot start `{}`", words[0]))?;
    Ok(Attempt { execution, stdin, input_bytes })
}

/// Returns the directory that lasts for all runs of the cell.
fn get_cell_directory(setup: &Setup) -> &Path {
    setup.scratch.parent().unwrap_or(&setup.scratch)
}

/// Repeats the run for as long as it writes to files of the working directory that were not copied.
fn run_with_output_copies(setup: &Setup, arguments: &Arguments) -> Result<Attempt> {
    let list_path = get_cell_directory(setup).join(OUTPUT_PATHS_FILE);
    let mut output_paths: Vec<PathBuf> =
        fs::read(&list_path).map_or(Ok(Vec::new()), |json| serde_json::from_slice(&json))?;
    loop {
        let attempt = run_attempt(setup, arguments, &output_paths)?;
        let new_paths = attempt
            .execution
            .access_log
            .paths_to_copy
            .iter()
            .filter(|path| !output_paths.contains(path));
        let new_paths = Vec::from_iter(new_paths.cloned());
        if new_paths.is_empty() {
            return Ok(attempt);
        }
        output_paths.extend(new_paths);
        fs::write(&list_path, serde_json::to_vec(&output_paths)?)?;
    }
}

/// Returns an error if the command failed, or reported that the isolation kept it from writing.
fn check_exit(setup: &Setup, execution: &Execution) -> Result<()> {
    let Some(exit_status) = execution.exit_status else { return Ok(()) };
    let (stderr, log) = (execution.stderr.to_lowercase(), &execution.access_log);
    let reports_denial =
        is_isolated(setup) && DENIED_WRITE_MESSAGES.iter().any(|message| stderr.contains(message));
    if exit_status.success() && !reports_denial {
        return Ok(());
    }
    let mut message = format!("the command ended with {exit_status}.");
    let denied_path =
        log.denied_paths.iter().rfind(|path| !path.to_string_lossy().contains("__pycache__"));
    if reports_denial || denied_path.is_some() {
        message += &format!(
            " Isolation denied a write{} outside the working and temporary directories: write there instead, \
             or add --no-isolation (in a spec, `no_isolation = true`) to let the command change real files.",
            denied_path.map(|path| format!(" to {}", path.display())).unwrap_or_default()
        );
    }
    if let Some(address) =
        log.external_addresses.last().filter(|_| setup.workload(&ALLOW_NETWORK) != Some(true))
    {
        message += &format!(
            " It tried to reach {address}, and isolation blocks the network and running servers: \
             add --allow-network (in a spec, `allow_network = true`) to allow that."
        );
    }
    bail!("{message}{}", secret::quote_stderr(&execution.stderr))
}

fn run_program(setup: &Setup) -> Result<Outcome> {
    let arguments = Arguments::parse(setup);
    let Attempt { execution, stdin, input_bytes } = run_with_output_copies(setup, &arguments)?;
    check_exit(setup, &execution)?;
    match (stdin.filter(|_| execution.exit_status.is_some()), &arguments.replaced_word) {
        (Some(stdin), Some(word)) => ensure!(
            !stdin.has_advanced()?,
            "the argument `{word}` is ambiguous: it names the input, but the command reads its standard \
             input. If that argument is the output, give it another name. If it is the input, write {{input}}"
        ),
        (Some(stdin), None) => ensure!(
            stdin.was_read()?,
            "the command ended without reading its standard input: if it takes a file, put {{input}} where its name goes"
        ),
        (None, _) => {}
    }
    let (sampler, mut addresses) = (execution.sampler, execution.access_log.external_addresses);
    let server_address = addresses.pop().map(|address| secret::mask(&address));
    let is_allowed = setup.workload(&ALLOW_NETWORK) == Some(true);
    let program_run = ProgramRun {
        code_bytes: sampler.get_code_bytes().min(sampler.get_peak_bytes()),
        late_bytes: execution.late_bytes,
        input_bytes: if input_bytes > 0 { input_bytes } else { BYTES_PER_UNIT_OF_N * setup.n },
        runtime: sampler.get_runtime().map(String::from),
        blocked_address: server_address.clone().filter(|_| !is_allowed),
        server_address: server_address.filter(|_| is_allowed),
    };
    let mut outcome = Outcome::default();
    outcome.notes.extend(program_run.runtime.iter().map(|runtime| {
        format!("{runtime} collects garbage, so its footprint differs from run to run, and its range is wider.")
    }));
    outcome.notes.extend(program_run.blocked_address.iter().map(|address| {
        format!("It tried to reach {address}, which isolation blocks. Any work that depends on that was not measured.")
    }));
    outcome.set(&FOOTPRINT_BYTES, Reading::Exact(sampler.get_peak_bytes() as f64));
    Ok(Outcome { program_run: Some(program_run), ..outcome })
}

pub fn variant() -> Variant {
    Variant::new(&FAMILY, "command", |setup, _| run_program(setup))
        .about("Any program as it is. In `run`, {input} stands for a sample of the input, and {n} for the size")
        .needs("the program that `run` names")
        .param(&RUN)
        .code(command::code)
        .lacks(command::lacks)
        .check(check_setup)
}
