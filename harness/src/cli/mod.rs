//! The command line. Each verb has a file of its own.

mod advise;
mod cargo;
mod check;
mod conform;
mod estimate;
mod history;
mod init;
mod judge;
mod list;
mod merge;
mod ready;
mod report;
mod run;
mod starters;
mod unlisted;
mod workflows;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::base::error::{BadInput, refuse};
use crate::base::secret;
use crate::keys::file::window;
use crate::meter;
use crate::run::cell;
use crate::variant::Registry;
use cargo::Purpose;

const RESULTS: &str = "results/latest";

/// How a verb ends, when it ends without an error.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Fine = 0,
    Failed = 1,
    BadInput = 2,
    GateFailed = 3,
    Inconclusive = 4,
}

/// Measure a data structure small, check it against its model, and project it to production size.
#[derive(Parser)]
#[command(
    name = "heapfit",
    version,
    after_help = "Start with:
  heapfit init && heapfit run

Exit codes: 0 fine; 1 a cell or the tool failed; 2 bad usage, spec or input; 3 the gate failed;
4 an estimate is inconclusive."
)]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    Run(run::Run),
    Report(report::Report),
    Check(check::Check),
    History(history::HistoryVerb),
    Advise(advise::Advise),
    Estimate(estimate::Estimate),
    Merge(merge::Merge),
    List(list::List),
    Init(init::Init),
    Conform(conform::Conform),
    /// Print a JSON Schema for specs, which editors use to check and complete them
    #[command(after_help = "Example:\n  heapfit schema > experiments/schema.json")]
    Schema,
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(heapfit completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
struct Results {
    /// The folder of records
    #[arg(long, value_name = "DIR", default_value = RESULTS)]
    results: PathBuf,
}

/// Prints to stdout. A reader that has had enough, such as `head`, is not an error.
fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(cause.into()),
        _ => Ok(()),
    }
}

/// Prints a line to stderr, if anyone is there.
fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Reads the command line, or exits. A mistyped option of `run` is a refused run like any other.
fn parse(args: &[OsString]) -> Cli {
    Cli::try_parse_from(args).unwrap_or_else(|error| {
        let words: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
        let measures = words.get(1).is_some_and(|verb| verb == "run")
            && words.iter().all(|word| word != "--dry-run");
        if error.use_stderr() && measures {
            let mut pieces = words.iter().flat_map(|word| word.splitn(2, '='));
            let named = pieces.find(|&piece| piece == "--results").and_then(|_| pieces.next());
            run::mark_refused(named.unwrap_or(RESULTS).as_ref());
        }
        error.exit()
    })
}

/// An error and its causes, without secrets.
fn shown(error: &anyhow::Error) -> String {
    secret::format_for_terminal(&format!("{error:#}"))
}

fn dispatch(registry: &Registry) -> Result<Exit> {
    if !meter::is_installed() {
        refuse!(
            "this program does not use heapfit's allocator, so every structure would measure as \
             zero bytes. Add this beside `main`, in place of any other allocator:\n\n    \
             #[global_allocator]\n    static METER: heapfit::Meter = heapfit::Meter;"
        );
    }
    let mut args = Vec::from_iter(std::env::args_os());
    // Cargo puts its flag last. Past `--`, any other belongs to the user's command.
    let own = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
    let is_cargos = |place: usize| {
        place < own || place + 1 == args.len() && std::env::var_os("CARGO").is_some()
    };
    let bench = Vec::from_iter(
        (0..args.len()).filter(|&place| args[place] == cargo::BENCH && is_cargos(place)),
    );
    bench.iter().rev().for_each(|&place| drop(args.remove(place)));
    if args.get(1).is_some_and(|verb| verb == cell::VERB) {
        return cell::serve(registry).map(|()| Exit::Fine);
    } else if let [_, verb, path] = &args[..]
        && verb == window::VERB
    {
        window::serve(path.as_ref());
        return Ok(Exit::Fine);
    }
    let command = Cli::command();
    let verbs = Vec::from_iter(command.get_subcommands().map(|verb| verb.get_name()));
    let mut filter = None;
    match cargo::purpose(&args[1..], !bench.is_empty(), &verbs) {
        Purpose::Verb => {}
        Purpose::Nothing => return Ok(Exit::Fine),
        Purpose::Measure(wanted) => {
            args.splice(1.., ["run".into()]);
            filter = wanted;
        }
    }
    match parse(&args).verb {
        Verb::Run(verb) => verb.run(registry, filter.as_deref()).inspect_err(|error| {
            if error.is::<BadInput>() {
                verb.mark_refused()
            }
        }),
        Verb::Report(verb) => verb.run(),
        Verb::Check(verb) => verb.run(registry),
        Verb::History(verb) => verb.run(),
        Verb::Advise(verb) => verb.run(registry),
        Verb::Estimate(verb) => verb.run(registry),
        Verb::Merge(verb) => verb.run(),
        Verb::List(verb) => verb.run(registry),
        Verb::Conform(verb) => verb.run(),
        Verb::Init(verb) => verb.run(registry),
        Verb::Schema => {
            print(&format!("{:#}\n", crate::spec::schema(registry))).map(|()| Exit::Fine)
        }
        Verb::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "heapfit", &mut script);
            print(&String::from_utf8(script)?).map(|()| Exit::Fine)
        }
    }
}

/// The whole command line, over the variants of `registry`. Return its result from `main`.
///
/// Each cell runs this program again, so `main` should do nothing slow before the call.
pub fn main(registry: Registry) -> ExitCode {
    let exit = dispatch(&registry).unwrap_or_else(|error| {
        tell(&format!("error: {}", shown(&error)));
        if error.is::<BadInput>() { Exit::BadInput } else { Exit::Failed }
    });
    ExitCode::from(exit as u8)
}
