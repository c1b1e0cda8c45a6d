//! Counts a stream under the meter, then again for the time, and marks the answer.

use anyhow::{Result, ensure};

use super::truth::Truth;
use super::{
    BURST, Counter, DISK_BYTES, Files, KEYS, MAJOR_FAULTS, MAX_ERROR, ORDER, PASSES, RECALL,
    STORE_KEYS, TOP_COUNT, Top, k,
};
use crate::base::secret;
use crate::family::Stopwatch;
use crate::family::timing::{self, Calls, INSERT};
use crate::keys::{KeySource, Stream};
use crate::meter::Watch;

use crate::record::{Expect, Model, Outcome, Reading, TopKey};
use crate::variant::Setup;

const MOST_PASSES: u64 = 64;
const SHOWN_KEYS: usize = 10;
const SHOWN_CHARS: usize = 120;

/// The cell's stream, from its start.
pub fn stream(setup: &Setup) -> Result<Stream> {
    let stream = Stream::new(&setup.keys, setup.seed)?;
    let is_bursty = setup.workload(&ORDER) == "bursty";
    Ok(if is_bursty { stream.in_bursts(setup.n, setup.workload(&BURST)) } else { stream })
}

/// Calls `pass`, which is told its number from 1, until it wants no other. Gives that last number.
fn repeat(mut pass: impl FnMut(u64) -> Result<bool>) -> Result<u64> {
    let mut passes = 1;
    while pass(passes)? {
        ensure!(passes < MOST_PASSES, "it asks for more than {MOST_PASSES} passes");
        passes += 1;
    }
    Ok(passes)
}

fn weigh<S: Counter>(setup: &Setup, build: &dyn Fn(&Setup) -> Result<S>) -> Result<Outcome> {
    let mut watch = Watch::start(setup.n, setup.detailed)?;
    let mut counter = watch.create(|| build(setup))?;
    let passes = repeat(|pass| {
        stream(setup)?.feed(setup.n, &mut |keys| match pass {
            1 => watch.each(keys.iter(), |key| counter.add(key)),
            _ => watch.count(|| counter.add_all(keys)),
        })?;
        watch.count(|| counter.needs_another_pass())
    })?;
    watch.count(|| counter.top(k(setup) as usize).map(drop))?;
    let [mapped, most_mapped] = counter.files().mapped;
    let mut memory = watch.finish(counter)?;
    if most_mapped > 0 {
        // Its own figures are exact, where the pages that happen to be resident are not.
        (memory.outside_live, memory.outside_peak) = (0, 0);
        memory.live += mapped;
        memory.requested += mapped;
        memory.peak += most_mapped;
    }
    let empty = |n: u64| crate::meter::weigh(|| build(&Setup { n, ..setup.clone() })).ok();
    let is_laid_out_for_n = setup.detailed && empty(setup.n) != empty(setup.n.div_ceil(2));
    // The timeline shows only the heap, in the first pass, at this n. It would then mislead a fit.
    Ok(if most_mapped > 0 || passes > 1 || is_laid_out_for_n {
        memory.totals()
    } else {
        memory.into()
    })
}

/// The faults of this thread that waited for the disk, where the system tells.
fn major_faults() -> Option<u64> {
    let stat = std::fs::read_to_string("/proc/thread-self/stat").ok()?;
    stat.rsplit_once(')')?.1.split_whitespace().nth(9)?.parse().ok()
}

fn note_paging(outcome: &mut Outcome, faults: Option<u64>) {
    let paging = match faults {
        None => "Whether it had to page is not known on this system.",
        Some(0) => {
            "It never had to page, so its time is not what a table larger than memory takes."
        }
        Some(_) => "It had to page: major_faults in timings.csv says how often.",
    };
    outcome.notes.push(format!("Its mapped files count as memory and as disk. {paging}"));
    if let Some(faults) = faults {
        outcome.set(&MAJOR_FAULTS, Reading::Timing(faults as f64));
    }
}

/// The first keys of an answer, as a report may show them.
fn leading(top: &Top, is_text: bool) -> Vec<TopKey> {
    let mut top = Vec::from_iter(top);
    top.sort_unstable_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
    let shown = |key: &[u8]| match key.try_into() {
        Ok(id) if !is_text => u64::from_ne_bytes(id).to_string(),
        _ => secret::mask(&String::from_utf8_lossy(key)).chars().take(SHOWN_CHARS).collect(),
    };
    top.iter()
        .take(SHOWN_KEYS)
        .map(|(key, count)| TopKey { key: shown(key), count: *count })
        .collect()
}

/// What a counter did with the stream.
struct Answer {
    top: Top,
    files: Files,
    passes: u64,
    faults: Option<u64>,
}

/// Times a fresh counter over all its passes and its answer.
fn answer(
    setup: &Setup,
    mut counter: impl Counter,
    calls: Calls,
    watch: &mut Stopwatch,
) -> Result<Answer> {
    let mut faults = Some(0);
    let passes = repeat(|pass| {
        let mut stream = stream(setup)?;
        let before = major_faults();
        stream.feed(setup.n, &mut |keys| {
            watch.time(if pass == 1 { keys.len() as u64 } else { 0 }, || match calls {
                Calls::Batch => counter.add_all(keys),
                Calls::Single => keys.iter().try_for_each(|key| counter.add(key)),
            })
        })?;
        faults = faults.and_then(|sum| Some(sum + major_faults()? - before?));
        watch.time(0, || counter.needs_another_pass())
    })?;
    let top = watch.time(0, || counter.top(k(setup) as usize))?;
    Ok(Answer { top, files: counter.files(), passes, faults })
}

/// Times fresh counters, and marks the first one's answer.
pub fn exercise<S: Counter>(
    setup: &Setup,
    model: &Model,
    build: &dyn Fn(&Setup) -> Result<S>,
    mut outcome: Outcome,
) -> Result<Outcome> {
    let mut first = None;
    timing::rounds(setup, [&INSERT], &mut outcome, &mut |_, calls, [insert]| {
        first.get_or_insert(answer(setup, build(setup)?, calls, insert)?);
        Ok(())
    })?;
    timing::slowest_insert(setup, &mut outcome, &mut |pauses| {
        let mut counter = build(setup)?;
        stream(setup)?.feed(setup.n, &mut |keys| pauses.each(keys.iter(), |key| counter.add(key)))
    })?;
    let Answer { top, files, passes, faults } = first.expect("there is always a first round");
    if files.mapped[1] > 0 {
        note_paging(&mut outcome, faults);
    }

    let mut truth = Truth::default();
    Stream::new(&setup.keys, setup.seed)?.feed(setup.n, &mut |keys| {
        truth.add(keys);
        Ok(())
    })?;
    let marks = truth.mark(&top, k(setup))?;
    if matches!(setup.keys, KeySource::File(_)) && setup.workload(&STORE_KEYS) == Some(true) {
        outcome.top_keys = leading(&top, setup.keys.is_text());
    }
    let recall = Reading::Rate { events: marks.right, trials: marks.wanted, dispersion: 1.0 };
    // An exact counter is refuted by one missing key. For the others, each key is a matter of luck.
    let is_exact = match model.get(&RECALL) {
        Some(expect) => matches!(expect, Expect::Exact(_)),
        None => marks.right == marks.wanted,
    };
    outcome.set(&RECALL, if is_exact { Reading::Exact(recall.value()) } else { recall });
    for (metric, count) in [
        (KEYS, Some(truth.distinct())),
        (TOP_COUNT, top.iter().map(|entry| entry.1).max()),
        (MAX_ERROR, Some(marks.max_error)),
        (DISK_BYTES, files.bytes),
        (PASSES, Some(passes + files.passes)),
    ] {
        if let Some(count) = count {
            outcome.set(&metric, Reading::Exact(count as f64));
        }
    }
    Ok(outcome)
}

pub(super) fn measure<S: Counter>(
    setup: &Setup,
    model: &Model,
    build: &dyn Fn(&Setup) -> Result<S>,
) -> Result<Outcome> {
    let outcome = weigh(setup, build)?;
    exercise(setup, model, build, outcome)
}
