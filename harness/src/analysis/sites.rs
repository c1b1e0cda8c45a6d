//! Where a variant's bytes are, as measured and at the target.

use std::collections::BTreeMap;

use super::projection::{BLOCK_SLACK, PAGE_SLACK};
use super::{Findings, Source};
use crate::fit::{Projection, Totals};
use crate::models::steps;
use crate::record::metric::LIVE_BYTES;
use crate::record::site::{Frame, Sites};
use crate::record::{Reading, Record};

/// Sites are projected only where they add up to the whole within this share, beyond its band.
const AGREEMENT: f64 = 0.02;
/// The site of bytes that `mmap` or a C library took.
const OUTSIDE: &str = "(outside the allocator)";

/// The bytes and the blocks of each stack of frames, at one size.
#[derive(Clone, Debug)]
pub struct Heap {
    pub n: u64,
    pub source: Source,
    pub stacks: Vec<(Vec<Frame>, [f64; 2])>,
}

impl Heap {
    pub fn measured(record: &Record) -> Option<Self> {
        let stack = |(stack, rows): (Vec<Frame>, BTreeMap<u64, [u64; 4]>)| {
            rows.get(&record.n)
                .filter(|row| row[0] > 0)
                .map(|row| (stack, [row[0] as f64, row[1] as f64]))
        };
        let stacks = Sites::of(&record.outcome.series).0.into_iter().filter_map(stack).collect();
        let mut heap = Some(Self { n: record.n, source: Source::Measured, stacks })
            .filter(|heap| !heap.stacks.is_empty())?;
        if let Some(Reading::Approximate { value, .. }) = record.outcome.get(&LIVE_BYTES) {
            heap.stacks.push((vec![Frame::named(OUTSIDE)], [(value - heap.total()).max(0.0), 0.0]));
        }
        Some(heap)
    }

    /// Each site by its own line through the halvings of the target `n`. Its callers keep their shares.
    pub fn projected(findings: &Findings, n: u64) -> Option<Self> {
        let whole = findings.row(n, &LIVE_BYTES.name, Source::Fit)?;
        let cell =
            findings.records.iter().rfind(|record| record.n < n && !record.further.is_empty())?;
        let all = Sites::of(&cell.outcome.series);
        let is_traced = |size: &u64| all.0.values().any(|rows| rows.contains_key(size));
        let mut halvings = Vec::from_iter(steps::list_doubling_sizes(n).filter(is_traced));
        halvings.reverse();
        let (leaves, top) = (all.without_callers(), *halvings.last()?);
        let line = |rows: &BTreeMap<u64, [u64; 4]>, column: usize, noise: f64| {
            let points = halvings
                .iter()
                .map(|n| (*n as f64, rows.get(n).map_or(0, |row| row[column]) as f64));
            Totals { points: &Vec::from_iter(points), noise }.by_halvings(n as f64)
        };
        let mut lines = BTreeMap::<&Frame, (f64, [Projection; 2])>::new();
        for (leaf, rows) in &leaves.0 {
            let measured = rows.get(&top).map_or(0.0, |row| row[0] as f64);
            lines.insert(
                &leaf[0],
                (measured, [line(rows, 0, PAGE_SLACK)?, line(rows, 1, BLOCK_SLACK)?]),
            );
        }
        let (total, sum) =
            (whole.value()?, lines.values().map(|line| line.1[0].value).sum::<f64>());
        // One site that grows in some other way holds what the others leave of the whole.
        let mut unsure = lines
            .values_mut()
            .map(|line| &mut line.1[0])
            .filter(|line| line.value * line.width() > AGREEMENT * total);
        let rest = match (unsure.next(), unsure.next()) {
            (Some(only), None) if only.value + total > sum => {
                only.value += total - sum;
                0.0
            }
            (None, _) => total - sum,
            _ => return None,
        };
        let share = |(stack, rows): (&Vec<Frame>, &BTreeMap<u64, [u64; 4]>)| {
            let (measured, figures) = lines[&stack[0]];
            let share = rows.get(&top).filter(|row| row[0] > 0)?[0] as f64 / measured;
            Some((stack.clone(), figures.map(|figure| (figure.value * share).round())))
        };
        let mut stacks = Vec::from_iter(all.0.iter().filter_map(share));
        let is_outside = findings.records.iter().any(|record| {
            matches!(record.outcome.get(&LIVE_BYTES), Some(Reading::Approximate { .. }))
        });
        if is_outside && rest > 0.0 {
            stacks.push((vec![Frame::named(OUTSIDE)], [rest.round(), 0.0]));
        } else if stacks.is_empty() || rest.abs() > AGREEMENT * total + whole.ends().1 - total {
            return None;
        }
        Some(Self { n, source: Source::Fit, stacks })
    }

    pub fn total(&self) -> f64 {
        self.stacks.iter().map(|stack| stack.1[0]).sum()
    }

    /// The bytes and the blocks of each site, the largest first.
    pub fn sites(&self) -> Vec<(&Frame, [f64; 2])> {
        let mut sites = BTreeMap::<&Frame, [f64; 2]>::new();
        for (stack, [bytes, blocks]) in &self.stacks {
            let site = sites.entry(&stack[0]).or_default();
            *site = [site[0] + bytes, site[1] + blocks];
        }
        let mut sites = Vec::from_iter(sites);
        sites.sort_by(|a, b| b.1[0].total_cmp(&a.1[0]));
        sites
    }
}

/// A variant's heap at each size, and last at the `target`.
pub fn heaps(findings: &Findings, target: Option<u64>) -> Vec<Heap> {
    let measured = findings.records.iter().filter_map(|record| Heap::measured(record));
    measured.chain(target.and_then(|n| Heap::projected(findings, n))).collect()
}
