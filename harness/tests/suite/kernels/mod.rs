//! The tuned kernels and the filters.

mod batches;
mod filters;
#[cfg(target_os = "linux")]
mod huge_pages;
mod loading;
mod models;
#[cfg(feature = "peers")]
mod peers;
mod probes;
mod sets;

use heapfit::internals::subseed;
use heapfit::kernels::{Filter, Simd};

fn hashes(seed: u64, count: usize) -> Vec<u64> {
    (0..count as u64).map(|i| subseed(seed, i)).collect()
}

fn widen(hash: u64) -> u128 {
    u128::from(subseed(hash, 0)) << 64 | u128::from(hash)
}

/// Every instruction set, in batches of `batch` and key by key, must end in the bytes of plain
/// code taking one key at a time, and must answer `probes` as `expected`.
#[track_caller]
fn assert_all_paths_agree<F: Filter + Clone>(
    empty: &F,
    members: &[F::Hash],
    batch: usize,
    probes: &[F::Hash],
    expected: &[bool],
) -> F {
    let with = |simd: Simd| {
        let mut filter = empty.clone();
        filter.set_simd(simd);
        filter
    };
    let mut plain = with(Simd::PLAIN);
    members.iter().for_each(|&hash| plain.insert(hash));
    for simd in Simd::available() {
        let (mut single, mut batched, name) = (with(simd), with(simd), simd.name());
        members.iter().for_each(|&hash| single.insert(hash));
        members.chunks(batch).for_each(|chunk| batched.insert_all(chunk));
        assert!(single.as_bytes() == plain.as_bytes(), "single inserts differ with {name}");
        assert!(batched.as_bytes() == plain.as_bytes(), "batched inserts differ with {name}");

        // Starting from the wrong answers shows any that is not written.
        let mut found: Vec<bool> = expected.iter().map(|answer| !answer).collect();
        for (probes, found) in probes.chunks(batch).zip(found.chunks_mut(batch)) {
            batched.contains_all(probes, found);
        }
        assert!(found == expected, "batched lookups differ with {name}");
        let answers = probes.iter().map(|&hash| single.contains(hash));
        assert!(answers.eq(expected.iter().copied()), "single lookups differ with {name}");
    }
    plain
}
