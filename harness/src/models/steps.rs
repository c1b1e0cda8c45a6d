//! Finds where bytes jump: among samples that were taken, or by taking more.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::median;

/// Two neighbouring samples of (n, bytes).
pub type Stretch = [(f64, f64); 2];

/// The usual cost of an item among `stretches`, and those whose rise it does not explain, with
/// what is left over. `is_step` is given a stretch, its usual rise, and that excess.
pub fn among(
    stretches: &[Stretch],
    is_step: impl Fn(&Stretch, f64, f64) -> bool,
) -> (f64, Vec<(Stretch, f64)>) {
    let each = median(stretches.iter().map(|[a, b]| (b.1 - a.1) / (b.0 - a.0))).unwrap_or(0.0);
    let steps = stretches.iter().filter_map(|stretch @ [a, b]| {
        let usual = each * (b.0 - a.0);
        Some((*stretch, b.1 - a.1 - usual)).filter(|step| is_step(stretch, usual, step.1))
    });
    (each, steps.collect())
}

/// Returns the sizes target/2^k from `target` down to 1. A doubling table has the same load factor
/// at each of them.
pub fn list_doubling_sizes(target: u64) -> impl Iterator<Item = u64> {
    // Rounded up, so that each is past a table's last free slot just if the target is.
    (0..=target.max(1).ilog2()).map(move |times| target.div_ceil(1 << times))
}

/// The sizes at which a build of `end` items is weighed for a fit: `each` for every one of its last
/// `doublings`, evenly spaced on a logarithmic scale that passes through the halvings of `anchor`.
pub fn grid(end: u64, anchor: u64, each: u32, doublings: u32) -> BTreeSet<u64> {
    let top = (f64::from(each) * (end as f64 / anchor as f64).log2()).floor();
    let size = |i: u32| anchor as f64 * ((top - f64::from(i)) / f64::from(each)).exp2();
    let sizes = (0..=each * doublings).map(|i| size(i).ceil() as u64);
    sizes.chain([end]).filter(|n| (1..=end).contains(n)).collect()
}

/// Halves whose rises differ by less than this share of the bytes are steady growth.
const EVEN_HALVES: u64 = 50;

/// Samples `bytes` at sizes that rise by one part in `parts`, and on both sides of each jump.
pub fn trace<E>(
    sizes: RangeInclusive<u64>,
    parts: u64,
    bytes: impl FnMut(u64) -> Result<u64, E>,
) -> Result<Vec<(u64, u64)>, E> {
    trace_within(sizes, parts, u64::MAX, bytes)
}

/// The same, with each jump placed only to one part in `fine` of its n.
pub fn trace_within<E>(
    sizes: RangeInclusive<u64>,
    parts: u64,
    fine: u64,
    mut bytes: impl FnMut(u64) -> Result<u64, E>,
) -> Result<Vec<(u64, u64)>, E> {
    let mut weigh = |n: u64| bytes(n).map(|bytes| (n, bytes));
    let mut points = vec![weigh(*sizes.start())?];
    while let Some(&left) = points.last().filter(|point| point.0 < *sizes.end()) {
        let right = weigh((left.0 + left.0.div_ceil(parts)).min(*sizes.end()))?;
        let (mut low, mut high) = (left, right);
        let mut is_jump = high.1 != low.1;
        // Follow the steeper half, for as long as there is one.
        while is_jump && high.0 - low.0 > (low.0 / fine).max(1) {
            let middle = weigh(low.0.midpoint(high.0))?;
            let (first, second) = (middle.1.abs_diff(low.1), high.1.abs_diff(middle.1));
            is_jump = first.abs_diff(second) > right.1 / EVEN_HALVES;
            *(if first > second { &mut high } else { &mut low }) = middle;
        }
        if is_jump {
            points.extend([low, high]);
        }
        points.push(right);
        points.dedup();
    }
    Ok(points)
}
