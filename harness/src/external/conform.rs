//! Checks that a program speaks the protocol, on the keys that are easiest to get wrong.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::jvm;
use super::measure::{Host, Items};
use super::process::Process;
use super::protocol::Session;
use super::remote::{PROTOCOLS, Protocol, Remote, alone};
use crate::family::life::CannotRemove;
use crate::family::{cache::Cache, membership::Set, ring::Router, top_k::Counter};
use crate::keys::{Batch, Generator, Key, KeySource, Keys, MAX_KEY_BYTES};
use crate::variant::Setup;

/// Enough keys that a batch of them does not fit in a pipe.
const KEYS: u64 = 10_000;

/// The names of the families that a subject can be of.
pub fn families() -> [&'static str; 5] {
    PROTOCOLS.map(|family| family.0.name)
}

/// Awkward keys, and then ordinary ones.
fn keys(source: &KeySource) -> Result<Batch> {
    let (mut batch, longest) = (Batch::default(), "x".repeat(MAX_KEY_BYTES));
    if source.is_text() {
        let texts = ["a", "a b", "a\nb", "a\r", "\0a", "naïve", "鍵🔑", "ok 0", &longest];
        texts.into_iter().for_each(|text| batch.push(Key::Text(text)));
    } else {
        [0, 10, 1 << 63, u64::MAX].iter().for_each(|int| batch.push(Key::Int(int)));
    }
    let ordinary = batch.keys().len() as u64..KEYS;
    let mut more = Batch::default();
    Generator::new(source, KEYS, 1)?.fill(&mut more, ordinary).iter().for_each(|k| batch.push(k));
    Ok(batch)
}

fn set(mut set: Remote, keys: Keys) -> Result<()> {
    let half = keys.chunks(keys.len() / 2).next().context("there are keys")?;
    set.insert_all(half)?;
    set.finish()?;
    let (members, all) = (set.count_contained(half)?, set.count_contained(keys)?);
    ensure!(members == KEYS / 2, "it has {members} of the {} keys that were added", KEYS / 2);
    ensure!(
        (members..KEYS).contains(&all),
        "it has {all} of {KEYS} keys, of which half were added"
    );
    Ok(())
}

fn counter(mut counter: Remote, keys: Keys) -> Result<()> {
    let heavy: Vec<Key> = keys.iter().take(9).collect();
    let mut stream = Batch::default();
    (0..1000).for_each(|_| heavy[..8].iter().for_each(|&key| stream.push(key)));
    counter.add_all(stream.keys())?;
    counter.add(heavy[8])?;
    let mut top: Vec<Box<[u8]>> = counter.top(8)?.into_iter().map(|entry| entry.0).collect();
    let mut expected: Vec<&[u8]> = heavy[..8].iter().map(|key| key.bytes()).collect();
    top.sort();
    expected.sort();
    ensure!(top.iter().map(|key| &**key).eq(expected), "its top 8 are not the 8 keys that repeat");
    Ok(())
}

fn router(mut router: Remote, keys: Keys) -> Result<()> {
    router.set_nodes(&["a", "b", "c"].map(String::from))?;
    let [mut first, mut again] = [Vec::new(), Vec::new()];
    router.add_owners(keys, &mut first)?;
    router.add_owners(keys, &mut again)?;
    ensure!(first.iter().all(|&owner| owner < 3), "an owner is not one of the nodes 0, 1 and 2");
    ensure!(first == again, "the same keys get other owners the second time");
    Ok(())
}

fn cache(mut cache: Remote, keys: Keys) -> Result<()> {
    ensure!(cache.count_held(keys)? == 0, "it has keys before any was requested");
    let mut hits = 0;
    for key in keys.iter().take(20) {
        ensure!(!cache.request(key)?, "the first request for a key was a hit");
        hits += alone(key, |key| cache.count_hits(key))?;
    }
    ensure!(hits > 0, "no key was a hit right after it was loaded");
    ensure!(cache.count_hits(keys)? <= 20, "keys that were never requested were hits");
    Ok(())
}

fn structure(mut structure: Remote, _: Keys) -> Result<()> {
    structure.add_items(0..KEYS)?;
    match structure.remove_items(0..KEYS) {
        Err(cause) if cause.is::<CannotRemove>() => Ok(()),
        removed => removed,
    }
}

/// The command for a program or, once it is compiled, for a Java source file.
pub fn command(program: &str) -> Result<Command> {
    jvm::command(program).unwrap_or_else(|| Ok(Command::new(program)))
}

fn run_checks(session: &Session, family: &Protocol, passed: &mut dyn FnMut(String)) -> Result<()> {
    passed(format!("it greets. {}", session.describe()));
    let check = match family.0.name {
        "membership" => set,
        "top-k" => counter,
        "ring" => router,
        "structure" => structure,
        _ => cache,
    };
    // Integers come twice, which shows whether `new` starts afresh.
    let text = (family.0.name != "structure").then_some(KeySource::Text { length: 20 });
    for source in [Some(KeySource::U64), text, Some(KeySource::U64)].into_iter().flatten() {
        let kind = if source.is_text() { "text" } else { "u64" };
        let (keys, setup) = (keys(&source)?, Setup::new(KEYS / 2, source));
        check(Remote::new(session, family, &setup)?, keys.keys())
            .with_context(|| format!("with {kind} keys"))?;
        passed(format!("it answers rightly on {kind} keys"));
    }
    passed(match session.retained(true)? {
        Some(weight) => format!("it reports bytes from {}", weight.method),
        None => "it says that its bytes are unknown".into(),
    });
    let mut process = session.process.borrow_mut();
    let reply = process.exchange("an unknown request", b"no-such-request\n", 1 << 16)?;
    ensure!(reply.starts_with("error "), "an unknown request must get `error MESSAGE`");
    passed("it refuses an unknown request".into());
    ensure!(process.close()?, "it must exit at the end of its input");
    passed("it exits at the end of its input".into());
    Ok(())
}

/// Runs the checks on `command`, as a subject of `family`, and tells of each that it passes.
pub fn check(
    mut command: Command,
    family: &str,
    patience: Duration,
    passed: &mut dyn FnMut(String),
) -> Result<()> {
    let family =
        PROTOCOLS.iter().find(|protocol| protocol.0.name == family).context("no such family")?;
    let scratch = tempfile::tempdir()?;
    let process = Process::start(command.env("HEAPFIT_SCRATCH", scratch.path()), patience, true)?;
    run_checks(&Session::greet(process)?, family, passed)
}
