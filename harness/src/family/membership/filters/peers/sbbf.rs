//! The crate `sbbf-rs-safe`: Parquet's split-block Bloom filter.

use sbbf_rs_safe::Filter;

use super::super::sizing::{CAPACITY, reachable, sized_by_rate};
use super::{Seeded, peer};
use crate::family::bytes;
use crate::models::bloom::blocked::Index;
use crate::variant::Variant;

peer!(Filter);

fn blocks(n: u64, fp: f64) -> Result<u64, String> {
    Index::Narrow.split_blocks_for(n, fp).ok_or(()).or_else(|()| {
        reachable(Index::Wide.split_blocks_for(n, fp))?;
        Err("this needs more than the 2^32 blocks (128 GiB) that it can index: \
             raise `fp`, or use `split-block-bloom`"
            .into())
    })
}

pub fn variant() -> Variant {
    sized_by_rate(
        "sbbf",
        blocks,
        // It takes only whole bits for a key, so it is asked for one block's worth for each block.
        |setup, &blocks| Seeded(Filter::new(256, blocks as usize), setup.seed),
        |n, blocks| {
            let (p, cv) = Index::Narrow.split_rate(n, blocks);
            bytes::blocks(&[((32 * blocks).next_multiple_of(64), 64)]).fp_rate(p, cv)
        },
    )
    .param(&CAPACITY)
    .about("The crate sbbf-rs-safe: Parquet's split-block Bloom filter")
}
