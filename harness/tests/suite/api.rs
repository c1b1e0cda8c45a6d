//! Every name that the README and docs/ show, used as they show it.

use heapfit::kernels::{BlockedBloom, Bloom, Filter, SplitBlockBloom, U64Set, U128Set};
use heapfit::models::bloom::{best_hashes, bits_for, blocked};
use heapfit::{
    Cache, Counter, Issuer, Key, Keys, Model, Param, Registry, Result, Router, Set, Setup, Variant,
};
use heapfit::{cache, codes, membership, meter::rounded, ring, top_k};

#[derive(Default)]
struct Mine(Vec<u64>);

impl Set for Mine {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.0.push(key.int() ^ (key.text().len() + key.bytes().len()) as u64);
        Ok(())
    }
    fn contains(&self, _: Key) -> Result<bool> {
        Ok(true)
    }
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
    fn insert_all(&mut self, _: Keys) -> Result<()> {
        Ok(())
    }
    fn count_contained(&self, keys: Keys) -> Result<u64> {
        Ok(keys.len() as u64)
    }
    fn as_sync(&self) -> Option<&(dyn Set + Sync)> {
        Some(self)
    }
}

impl Issuer for Mine {
    fn find(&mut self, desk: &mut codes::Desk) -> Result<u64> {
        desk.draw()
    }
    fn take(&mut self, _: u64) -> Result<()> {
        Ok(())
    }
}

impl Counter for Mine {
    fn add(&mut self, _: Key) -> Result<()> {
        Ok(())
    }
    fn top(&mut self, _: usize) -> Result<top_k::Top> {
        Ok(Vec::new())
    }
}

impl Router for Mine {
    fn set_nodes(&mut self, _: &[String]) -> Result<()> {
        Ok(())
    }
    fn owner(&self, _: Key) -> Result<usize> {
        Ok(0)
    }
}

impl Cache for Mine {
    fn request(&mut self, _: Key) -> Result<bool> {
        Ok(false)
    }
    fn holds(&self, _: Key) -> Result<bool> {
        Ok(false)
    }
}

#[test]
fn a_variant_of_each_family_can_be_registered() {
    const SLOTS: Param<u64> =
        Param::count("slots_per_key", 2, 16, "Table slots for each key").or("2");
    let build = |setup: &Setup| Ok(Mine(vec![setup.seed; usize::from(setup.scratch.exists())]));
    let set = membership::variant("mine", build).about("Ours").param(&SLOTS).repeatable().model(
        |setup| {
            let bytes = rounded(8 * setup.n * setup.param(&SLOTS), 8);
            Model::default().live(bytes).peak(bytes).fp_rate(0.0, 0.0)
        },
    );
    let variants: [Variant; 5] = [
        set,
        codes::variant("mine", build),
        top_k::variant("mine", build),
        ring::variant("mine", build),
        cache::variant("mine", build),
    ];
    let registry = variants.into_iter().fold(Registry::builtin(), Registry::with);
    for family in ["membership", "codes", "top-k", "ring", "cache"] {
        assert!(registry.get(family, "mine").is_some());
    }
}

fn holds_what_it_is_given<F: Filter>(mut filter: F, hash: impl Fn(Key) -> F::Hash) {
    let (hashes, mut found) = (["ant", "bee", "cat"].map(|name| hash(Key::Text(name))), [false; 3]);
    filter.insert(hashes[0]);
    filter.insert_all(&hashes[1..2]);
    filter.contains_all(&hashes, &mut found);
    assert!(found == [true, true, false] && filter.contains(hashes[0]));
}

#[test]
fn each_kernel_can_be_sized_and_used() {
    let (bits, (blocks, hashes)) = (bits_for(1000, 1e-3), blocked::shape_for(1000, 1e-3).unwrap());
    holds_what_it_is_given(
        SplitBlockBloom::new(blocked::split_blocks_for(1000, 1e-3).unwrap()),
        |key| key.hash64(7),
    );
    holds_what_it_is_given(BlockedBloom::new(blocks, hashes), |key| key.hash64(7));
    holds_what_it_is_given(Bloom::new(bits, best_hashes(1000, bits)), |key| key.hash128(7));
    holds_what_it_is_given(U64Set::with_capacity(9), |key| key.hash64(7));
    holds_what_it_is_given(U128Set::with_capacity(9), |key| key.hash128(7));
}
