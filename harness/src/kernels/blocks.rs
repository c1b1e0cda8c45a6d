//! Batches for filters in which a hash picks one block.

use super::prefetch::{AHEAD, is_near, prefetch};
use super::simd::{GROUP, Group, Isa, scale};

/// The block that `hash` picks.
#[inline(always)]
#[allow(unsafe_code)]
pub fn pick<T>(blocks: &[T], hash: u64) -> usize {
    // The compiler can take this out of a loop, as it cannot a check of each index.
    assert!(!blocks.is_empty());
    let at = scale(hash, blocks.len() as u64) as usize;
    // SAFETY: `scale` stays below any limit but zero.
    unsafe { std::hint::assert_unchecked(at < blocks.len()) };
    at
}

/// Calls `visit` with each group's number, its hashes and the blocks that they pick. A group is
/// picked in one step, fetched in the next, and visited [`AHEAD`] keys later.
#[inline(always)]
fn each_group<T>(
    isa: impl Isa,
    table: *const [T],
    groups: &[Group],
    mut visit: impl FnMut(usize, &Group, &Group),
) {
    const LAG: usize = AHEAD / GROUP + 1;
    const RING: usize = (LAG + 1).next_power_of_two();
    let mut picks = [[0; GROUP]; RING];
    for step in 0..groups.len() + LAG {
        if let Some(group) = groups.get(step) {
            picks[step % RING] = isa.scale(group, table.len() as u64);
        }
        for &at in &picks[step.wrapping_sub(1) % RING] {
            prefetch(table.cast::<T>().wrapping_add(at as usize));
        }
        if let Some(due) = step.checked_sub(LAG) {
            visit(due, &groups[due], &picks[due % RING]);
        }
    }
}

/// The hashes that are worth taking in groups, and the rest.
#[inline(always)]
fn grouped<'a, I: Isa, T>(blocks: &[T], hashes: &'a [u64]) -> (&'a [Group], &'a [u64]) {
    if I::TAKES_GROUPS || !is_near(blocks) { hashes.as_chunks() } else { (&[], hashes) }
}

/// Applies `change` to the block that each hash picks.
#[inline(always)]
pub fn update<I: Isa, T>(isa: I, blocks: &mut [T], hashes: &[u64], change: impl Fn(&mut T, u64)) {
    let (groups, rest) = grouped::<I, T>(blocks, hashes);
    each_group(
        isa,
        blocks,
        groups,
        #[inline(always)]
        |_, hashes, picks| {
            for i in 0..GROUP {
                change(&mut blocks[picks[i] as usize], hashes[i]);
            }
        },
    );
    for &hash in rest {
        change(&mut blocks[pick(blocks, hash)], hash);
    }
}

/// Tests the block that each hash picks, with `test` for a group and `test_one` for the rest.
#[inline(always)]
pub fn query<I: Isa, T>(
    isa: I,
    blocks: &[T],
    hashes: &[u64],
    found: &mut [bool],
    test: impl Fn([&T; GROUP], &Group) -> [bool; GROUP],
    test_one: impl Fn(&T, u64) -> bool,
) {
    assert_eq!(hashes.len(), found.len(), "each key needs one answer");
    let (groups, rest) = grouped::<I, T>(blocks, hashes);
    let (found, found_rest) = found.split_at_mut(groups.len() * GROUP);
    let found = found.as_chunks_mut().0;
    each_group(
        isa,
        blocks,
        groups,
        #[inline(always)]
        |group, hashes, picks| {
            let mut picked = [&blocks[0]; GROUP];
            for i in 0..GROUP {
                picked[i] = &blocks[picks[i] as usize];
            }
            found[group] = test(picked, hashes);
        },
    );
    for (&hash, found) in rest.iter().zip(found_rest) {
        *found = test_one(&blocks[pick(blocks, hash)], hash);
    }
}
