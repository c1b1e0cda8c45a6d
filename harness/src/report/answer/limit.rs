//! Words the memory limits to set.

use super::Answer;
use crate::analysis::heap::HeapLimit;
use crate::analysis::memory_limit::{
    MIB, MemoryLimit, recommend_memory_limit, recommend_server_cap, round_up_limit,
};
use crate::analysis::{Analysis, Findings, Row};
use crate::base::number::{self, list};
use crate::record::Plan;
use crate::report::column::{named, phrase};

/// The most variants that the first line gives one kind of limit for.
const NAMED: usize = 4;
/// Nobody sets a limit for a structure below this.
const WORTH_A_LIMIT: f64 = 10.0 * MIB;
/// A heap that may be this many times the smallest is worth narrowing.
const WIDE: f64 = 1.3;

/// Formats a limit, as in "2.7 GiB".
pub fn format_limit(limit: f64) -> String {
    let (name, unit) = number::byte_unit(limit);
    format!("{} {name}", number::short(limit / unit))
}

impl MemoryLimit<'_> {
    fn is_worth_setting(&self) -> bool {
        match self {
            Self::Structure { footprint: row, .. }
            | Self::Process(row)
            | Self::Server { counted: row, .. } => row.ends().1 >= WORTH_A_LIMIT,
            Self::Program(_) => true,
            Self::Heap(heap) => heap.widened.is_none(),
        }
    }

    /// Whether a reader would find it lower than the bytes beside it.
    fn is_below_its_count(&self) -> bool {
        let Self::Structure { counted: Some(counted), .. } = self else { return false };
        self.get_container_bytes() < counted.value()
    }

    /// The words before and after the settings, which limits of one kind share.
    fn frame(&self) -> [&'static str; 2] {
        const PROGRAM: &str = ", on top of the rest of the program";
        match self {
            Self::Structure { .. } => ["a limit of ", PROGRAM],
            Self::Process(_) | Self::Program(_) => ["a limit of ", ""],
            Self::Server { .. } => ["", ", on top of the server's other keys"],
            Self::Heap(_) => ["", PROGRAM],
        }
    }

    fn setting(&self) -> String {
        let resident = self.get_container_bytes().map(format_limit);
        let inner = match self {
            Self::Structure { .. } | Self::Process(_) | Self::Program(_) => {
                return resident.unwrap_or_default();
            }
            Self::Server { cap, counted, .. } => {
                format!("{cap} {}mb", recommend_server_cap(counted) / MIB)
            }
            // The collector is named, since a JVM in a small container would pick another.
            Self::Heap(heap) => format!("-Xmx{}m -XX:+Use{}GC", heap.bytes >> 20, heap.collector),
        };
        let persistence = self.get_bytes_without_persistence().map(|bytes| {
            format!(
                " with snapshots or AOF ({} with both off)",
                format_limit(round_up_limit(bytes))
            )
        });
        inner
            + &resident.map(|size| format!(" in a container of {size}")).unwrap_or_default()
            + &persistence.unwrap_or_default()
    }

    /// What it rests on.
    fn basis(&self, plan: &Plan, findings: &Findings, n: u64) -> String {
        let (label, allocator) = (&findings.variant.label, findings.variant.allocator().name());
        let of_process = |row: &Row| {
            format!(
                "The footprint of {label} is {}: the RSS of its whole process, at its peak.",
                phrase(row)
            )
        };
        match self {
            Self::Structure { footprint, .. } => format!(
                "The footprint of {label} is {}: the RSS that it adds on the {allocator} allocator, at its peak.",
                phrase(footprint)
            ),
            Self::Process(footprint) | Self::Program(footprint) => of_process(footprint),
            Self::Server { cap, counted, footprint } => {
                let rss = footprint
                    .map(|row| format!(" {} A snapshot's fork can double that.", of_process(&row)));
                format!(
                    "The server holds {cap} against its {}.{}",
                    named(counted),
                    rss.unwrap_or_default()
                )
            }
            Self::Heap(heap) => {
                let is_wide = heap.from < n && heap.bytes as f64 > WIDE * heap.least as f64;
                format!(
                    "By trials at {}, {label} needs a heap of more than {}.{}",
                    plan.items(heap.from),
                    number::bytes(heap.least as f64),
                    if is_wide { " A larger size would narrow this." } else { "" }
                )
            }
        }
    }
}

/// Adds the limits for size `n` of what `answer` recommends or, if that is nothing, of every variant.
pub fn add(answer: &mut Answer, analysis: &Analysis, n: u64) {
    let (plan, recommended) = (analysis.plan(), &answer.recommended);
    let is_meant = |v: &&Findings| recommended.is_empty() || recommended.contains(&v.variant.label);
    let meant = analysis.variants.iter().filter(is_meant);
    let mut limits =
        Vec::from_iter(meant.filter_map(|v| Some((v, recommend_memory_limit(plan, v, n)?))));
    for (findings, limit) in &limits {
        if let MemoryLimit::Heap(HeapLimit { widened: Some(heap), .. }) = limit {
            answer.headline += &format!(
                " {} may need a heap of {} GiB or more, where references widen and it takes \
                 more: measure it with flags = [\"-XX:-UseCompressedOops\"].",
                findings.variant.label,
                heap >> 30
            );
        }
    }
    limits.retain(|(_, limit)| limit.is_worth_setting());
    limits.sort_by_key(|(_, limit)| limit.frame());
    let get_entry = |(findings, limit): &(&Findings, MemoryLimit)| {
        Some((findings.variant.label.clone(), limit.get_container_bytes()?.ceil() as u64))
    };
    answer.limit_bytes = limits.iter().filter_map(get_entry).collect();
    let is_alone = recommended.len() == 1 || analysis.variants.len() == 1;
    for kind in limits.chunk_by(|a, b| a.1.frame() == b.1.frame()) {
        let setting = |(findings, limit): &(&Findings, MemoryLimit)| match is_alone {
            true => limit.setting(),
            false => format!("{} for {}", limit.setting(), findings.variant.label),
        };
        let joint = if recommended.is_empty() { "and" } else { "or" };
        let ([before, after], settings) =
            (kind[0].1.frame(), list(kind.iter().map(setting), joint, NAMED));
        answer.headline += &format!(" Set {before}{settings}{after}.");
    }
    if limits.iter().any(|(_, limit)| limit.is_below_its_count()) {
        answer.headline += " Not all the bytes that are counted are resident.";
    }
    let bases = limits.iter().map(|(findings, limit)| limit.basis(plan, findings, n));
    answer.details.extend(bases.take(if plan.is_of_programs() { 0 } else { NAMED }));
}
