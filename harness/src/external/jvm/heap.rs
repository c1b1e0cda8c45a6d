//! The JVM's side of finding the smallest heap that holds a subject.

use super::FLAGS;
use super::layout::Layout;
use crate::record::heap::HeapTrials;
use crate::variant::Setup;

/// The options that would keep a JVM from starting in a small heap.
const LEAST_HEAP: [&str; 3] = ["-Xms", "-XX:InitialHeapSize", "-XX:MinHeapSize"];
/// The options that move the border between the generations.
const GENERATIONS: [&str; 5] =
    ["-Xmn", "-XX:NewSize", "-XX:MaxNewSize", "-XX:NewRatio", "-XX:G1HeapRegionSize"];

/// What trials on the JVM of `setup` have in common, if it can be asked.
pub fn untried(setup: &Setup) -> Option<HeapTrials> {
    let layout = Layout::of(setup)?;
    let is_tuned = |flag: &String| GENERATIONS.iter().any(|name| flag.starts_with(name));
    Some(HeapTrials {
        collector: layout.collector?.into(),
        is_usual: ["G1", "Parallel", "Serial"].contains(&layout.collector?)
            && !setup.param(&FLAGS).iter().any(is_tuned),
        widens_at: (layout.reference == 4).then(|| layout.compressed_below()),
        trials: Vec::new(),
    })
}

/// `setup` in a heap of `bytes`.
pub fn within(setup: &Setup, bytes: u64) -> Setup {
    let mut flags = setup.param(&FLAGS);
    flags.retain(|flag| !LEAST_HEAP.iter().any(|name| flag.starts_with(name)));
    // A small heap would turn them back on.
    let is_wide = Layout::of(setup).is_some_and(|layout| layout.reference == 8);
    flags.extend(is_wide.then(|| "-XX:-UseCompressedOops".into()));
    // A heap is meant to run out here, which must not set off what the spec has for that.
    flags.retain(|flag| !flag.contains("OnOutOfMemoryError"));
    flags.push(format!("-Xmx{bytes}"));
    let mut setup = setup.clone();
    setup.params.insert(FLAGS.field.name.into(), flags.into());
    setup
}
