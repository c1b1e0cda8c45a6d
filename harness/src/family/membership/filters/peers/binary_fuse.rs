//! The crate `xorf`'s binary fuse filters, which are built once from all the keys.

use anyhow::{Result, anyhow};
use xorf::{BinaryFuse8, BinaryFuse16, BinaryFuse32, Filter};

use super::super::sizing::sized_by_rate;
use super::{Peer, Seeded};
use crate::family::bytes;
use crate::models::bloom::fuse;
use crate::record::Model;
use crate::variant::Variant;

enum Fuse {
    Gathering { hashes: Vec<u64>, bits: u32 },
    Of8(BinaryFuse8),
    Of16(BinaryFuse16),
    Of32(BinaryFuse32),
}

impl Peer for Fuse {
    #[inline]
    fn add(&mut self, hash: u64) {
        let Self::Gathering { hashes, .. } = self else { panic!("a fuse filter is static") };
        hashes.push(hash);
    }

    #[inline]
    fn has(&self, hash: u64) -> bool {
        match self {
            Self::Gathering { hashes, .. } => hashes.contains(&hash),
            Self::Of8(filter) => filter.contains(&hash),
            Self::Of16(filter) => filter.contains(&hash),
            Self::Of32(filter) => filter.contains(&hash),
        }
    }

    fn seal(&mut self) -> Result<()> {
        let built = match &*self {
            Self::Gathering { hashes, bits: 8 } => hashes.try_into().map(Self::Of8),
            Self::Gathering { hashes, bits: 16 } => hashes.try_into().map(Self::Of16),
            Self::Gathering { hashes, .. } => hashes.try_into().map(Self::Of32),
            _ => return Ok(()),
        };
        *self = built.map_err(|why| anyhow!(why))?;
        Ok(())
    }
}

/// The narrowest fingerprint that reaches the rate.
fn bits(n: u64, fp: f64) -> Result<u32, String> {
    let (segments, length) = fuse::segments(n);
    if segments.saturating_mul(length) > u32::MAX.into() {
        return Err(format!("{n} keys need more than the 2^32 fingerprints that it can index"));
    }
    [8, 16, 32].into_iter().find(|&bits| fuse::rate(n, bits, 64.0) <= fp).ok_or_else(|| {
        let best = fuse::rate(n, 32, 64.0);
        format!(
            "its widest fingerprint, of 32 bits, errs at {best:.2e}: raise `fp`, or use `bloom`"
        )
    })
}

fn model(n: u64, bits: u32) -> Model {
    let (segments, length) = fuse::segments(n);
    let (slots, width) = (segments * length, u64::from(bits / 8));
    let filter = (slots * width, width as usize);
    // Small filters leave room to try again with segments of half the length.
    let starts = if (5..1_000_000).contains(&n) { 2 * segments - 2 } else { segments - 2 };
    let by_key = [(8 * n, 8), (n, 1), (8 * (n + 1), 8)];
    let by_slot = [filter, (4 * slots, 4), (slots, 1), (8 * slots, 8)];
    let starts = [(8 * starts.next_power_of_two().max(2), 8)];
    let building = [&by_key[..], &by_slot, &starts].map(bytes::held).iter().sum();
    bytes::blocks(&[filter]).peak(building).fp_rate(fuse::rate(n, bits, 64.0), 0.0)
}

pub fn variant() -> Variant {
    sized_by_rate(
        "binary-fuse",
        bits,
        |setup, &bits| {
            Seeded(
                Fuse::Gathering { hashes: Vec::with_capacity(setup.n as usize), bits },
                setup.seed,
            )
        },
        model,
    )
    .built_once()
    .about("The crate xorf: a static filter with fingerprints of 8, 16 or 32 bits")
}
