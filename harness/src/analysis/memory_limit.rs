//! Computes the memory limit to set. A process's limit rests on a footprint, never on counted bytes alone.

use super::heap::HeapLimit;
use super::{Findings, Row};
use crate::base::number;
use crate::base::units::Bytes;
use crate::record::metric::{
    CHURN_PEAK_BYTES, FOOTPRINT_BYTES, LIVE_BYTES, PEAK_BYTES, REQUESTED_BYTES, STEADY_BYTES,
};
use crate::record::{Plan, Status};

pub const MIB: f64 = (1 << 20) as f64;
/// The kernel's stacks and other objects for a program's processes, which are not sampled.
pub const KERNEL_BYTES: f64 = 3.0 * MIB;
/// What an empty server and a client's batch count against the server's cap.
const SERVER_BASELINE_BYTES: f64 = 4.0 * MIB;
/// A server's resident code and stacks, which its cap does not count.
const SERVER_CODE_BYTES: f64 = 16.0 * MIB;
/// While a fork writes a snapshot, writes can make the server copy every page.
const SNAPSHOT_FACTOR: f64 = 2.0;

/// Rounds `bytes` up to two significant digits of a binary unit.
pub fn round_up_limit(bytes: f64) -> f64 {
    let (_, unit) = number::byte_unit(bytes);
    let step = 10f64.powf((bytes / unit).max(1.0).log10().floor() - 1.0).min(10.0);
    (bytes / unit / step).ceil() * step * unit
}

/// Rounds `bytes` up by at most 2.5% or 1 MiB, so that noise in a rerun cannot move it far.
fn round_up_finely(bytes: f64) -> f64 {
    let (_, unit) = number::byte_unit(bytes);
    let magnitude = 10f64.powf((bytes / unit).log10().floor()) * unit;
    let step = match bytes / magnitude {
        ..2.0 => 0.02,
        ..5.0 => 0.05,
        _ => 0.1,
    };
    let step_bytes = if bytes < 100.0 * MIB { MIB } else { step * magnitude };
    (bytes / step_bytes).ceil() * step_bytes
}

/// Returns `limit_bytes`, or the `available` memory if that is lower and covers `needed_bytes`.
fn cap_at_available(limit_bytes: f64, needed_bytes: f64, available: Option<Bytes>) -> f64 {
    let available = available.map(|memory| memory.0 as f64).filter(|&bytes| bytes >= needed_bytes);
    available.map_or(limit_bytes, |bytes| bytes.min(limit_bytes))
}

/// Returns the limit for a whole program whose peak is at most `high_bytes`.
pub fn recommend_program_limit(high_bytes: f64, available: Option<Bytes>) -> f64 {
    let needed_bytes = high_bytes + KERNEL_BYTES;
    cap_at_available(round_up_finely(needed_bytes), needed_bytes, available)
}

/// Returns the limit for a structure whose footprint is at most `high_bytes`.
pub fn recommend_structure_limit(high_bytes: f64, available: Option<Bytes>) -> f64 {
    cap_at_available(round_up_limit(high_bytes), high_bytes, available)
}

/// Returns the setting of a server's cap, for the most bytes that it counts.
pub fn recommend_server_cap(counted: &Row) -> f64 {
    (round_up_limit(counted.ends().1 + SERVER_BASELINE_BYTES) / MIB).ceil() * MIB
}

/// What must be set for one variant, with the values that it rests on.
pub enum MemoryLimit<'a> {
    /// A structure in heapfit's own process, which is measured apart from that process.
    Structure {
        footprint: Row<'a>,
        counted: Option<Row<'a>>,
    },
    /// A subject that speaks the protocol.
    Process(Row<'a>),
    Program(Row<'a>),
    /// A server rejects or evicts by the bytes that it counts, whether or not they are resident.
    Server {
        cap: &'a str,
        counted: Row<'a>,
        footprint: Option<Row<'a>>,
    },
    Heap(HeapLimit),
}

/// Returns the limit of a variant at size `n`, unless it failed at a smaller size.
pub fn recommend_memory_limit<'a>(
    plan: &Plan,
    findings: &Findings<'a>,
    n: u64,
) -> Option<MemoryLimit<'a>> {
    if findings.records.iter().any(|record| record.status == Status::Failed) {
        return None;
    }
    if let Some(heap) = HeapLimit::at(plan, findings, n) {
        return Some(MemoryLimit::Heap(heap));
    }
    let get_row = |name: &str| {
        let row = findings.best(n, name)?;
        (row.estimate.is_some() && !findings.is_doubtful(row)).then_some(*row)
    };
    let counts = [CHURN_PEAK_BYTES, STEADY_BYTES, LIVE_BYTES, PEAK_BYTES];
    let counted = counts.iter().filter_map(|metric| get_row(&metric.name));
    let counted = counted.max_by(|a, b| a.ends().1.total_cmp(&b.ends().1));
    let footprint = get_row(&FOOTPRINT_BYTES.name);
    let is_in_process =
        findings.records.iter().any(|record| record.outcome.get(&REQUESTED_BYTES).is_some());
    Some(match findings.variant.cap.as_deref().zip(counted) {
        Some((cap, counted)) => MemoryLimit::Server { cap, counted, footprint },
        None if plan.is_of_programs() => MemoryLimit::Program(footprint?),
        None if is_in_process => MemoryLimit::Structure { footprint: footprint?, counted },
        None => MemoryLimit::Process(footprint?),
    })
}

impl MemoryLimit<'_> {
    /// Returns the most that a server takes if it never forks.
    pub fn get_bytes_without_persistence(&self) -> Option<f64> {
        let Self::Server { counted, footprint, .. } = self else { return None };
        let uncounted_bytes = footprint.as_ref()?.ends().1 - counted.ends().1;
        Some(recommend_server_cap(counted) + uncounted_bytes.max(SERVER_CODE_BYTES))
    }

    /// Returns the limit to give a container.
    pub fn get_container_bytes(&self) -> Option<f64> {
        match self {
            Self::Structure { footprint, .. } | Self::Process(footprint) => {
                Some(recommend_structure_limit(footprint.ends().1, None))
            }
            Self::Program(footprint) => Some(recommend_program_limit(footprint.ends().1, None)),
            Self::Server { .. } => {
                Some(round_up_limit(SNAPSHOT_FACTOR * self.get_bytes_without_persistence()?))
            }
            Self::Heap(heap) => {
                heap.widened.is_none().then(|| round_up_limit(heap.container as f64))
            }
        }
    }
}
