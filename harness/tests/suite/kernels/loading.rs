//! Kernels that are loaded from bytes, and the bytes that are refused.

use std::fmt::Debug;

use heapfit::kernels::{
    BadBytes, BlockedBloom, Bloom, Filter, Saved, SplitBlockBloom, U64Set, U128Set,
};
use proptest::prelude::*;

use super::{hashes, widen};
use crate::common::assert_says;

fn saved(kernel: &impl Saved) -> Vec<u8> {
    let mut file = Vec::new();
    kernel.save(&mut file).unwrap();
    file
}

fn filled<F: Filter>(mut kernel: F, keys: &[F::Hash]) -> F {
    kernel.insert_all(keys);
    kernel
}

#[track_caller]
fn refused<F: Debug>(loaded: Result<F, BadBytes>, reason: &str) {
    assert_says(&loaded.unwrap_err().to_string(), &[reason]);
}

/// Half of `keys` are added. A copy, loaded in either way from `offset` bytes into a block, must
/// answer as the original does, and take the rest as it does.
fn check<F: Saved + Clone>(
    empty: F,
    keys: &[F::Hash],
    offset: usize,
    from_bytes: impl Fn(&[u8], &F) -> Result<F, BadBytes>,
) {
    let (first, rest) = keys.split_at(keys.len() / 2);
    let original = filled(empty, first);
    let moved = |bytes: &[u8]| [&vec![0; offset], bytes].concat();
    let copies = [
        from_bytes(&moved(original.as_bytes())[offset..], &original).unwrap(),
        F::load(&moved(&saved(&original))[offset..]).unwrap(),
    ];
    for copy in copies {
        assert!(keys.iter().all(|&key| copy.contains(key) == original.contains(key)));
        assert!(saved(&filled(copy, rest)) == saved(&filled(original.clone(), rest)));
    }
}

proptest! {
    #![proptest_config(crate::common::seeded(60))]

    #[test]
    fn filters_load_again(seed: u64, count in 0usize..400, size in 1u64..300, k in 1u32..12, offset in 0usize..64) {
        let keys = hashes(seed, count);
        let wide: Vec<u128> = keys.iter().copied().map(widen).collect();
        check(Bloom::new(size, k), &wide, offset, |bytes, _| Bloom::from_bytes(bytes, size, k));
        check(BlockedBloom::new(size, k), &keys, offset, |bytes, _| BlockedBloom::from_bytes(bytes, size, k));
        check(SplitBlockBloom::new(size), &keys, offset, |bytes, _| SplitBlockBloom::from_bytes(bytes, size));
    }

    /// A narrow range brings zeros.
    #[test]
    fn sets_load_again(seed: u64, count in 0usize..400, width in 1u32..12, offset in 0usize..64) {
        let words: Vec<u64> = hashes(seed, count).iter().map(|hash| hash >> (64 - width)).collect();
        let wide: Vec<u128> = words.iter().map(|&word| u128::from(word) << 60).collect();
        check(U64Set::default(), &words, offset, |bytes, set| U64Set::from_bytes(bytes, set.contains(0)));
        check(U128Set::default(), &wide, offset, |bytes, set| U128Set::from_bytes(bytes, set.contains(0)));
    }
}

#[test]
fn a_set_loads_when_it_is_empty_and_when_it_is_full() {
    for len in [0, 1, 14, 15, 896] {
        let set = filled(U64Set::default(), &Vec::from_iter(0..len));
        let copy = U64Set::load(&saved(&set)).unwrap();
        assert_eq!((copy.len(), copy.contains(0)), (len, len > 0));
        assert!(copy.as_bytes() == set.as_bytes());
    }
}

#[test]
fn bytes_that_do_not_fit_the_parameters_are_refused() {
    refused(SplitBlockBloom::from_bytes(&[0; 64], 3), "has 96 bytes, not 64");
    refused(SplitBlockBloom::from_bytes(&[0; 33], 1), "has 32 bytes, not 33");
    refused(SplitBlockBloom::from_bytes(&[0; 32], (1 << 59) + 1), "not 32");
    refused(SplitBlockBloom::from_bytes(&[], 0), "at least one block");
    refused(BlockedBloom::from_bytes(&[0; 32], 1, 7), "has 64 bytes, not 32");
    refused(BlockedBloom::from_bytes(&[0; 64], 1, 0), "one probe");
    refused(Bloom::from_bytes(&[0; 8], 65, 7), "has 16 bytes, not 8");
    refused(Bloom::from_bytes(&[], 0, 7), "at least one bit");
    refused(Bloom::from_bytes(&[0; 8], u64::MAX, 7), "2^48 bits");
    refused(Bloom::from_bytes(&[0xff; 8], 63, 7), "beyond the first 63");
}

#[test]
fn bytes_that_no_set_has_are_refused() {
    let set = filled(U64Set::with_capacity(112), &hashes(1, 112));
    let bytes = set.as_bytes();
    for len in [1, 8, 64, 384, 1023] {
        refused(U64Set::from_bytes(&bytes[..len], false), &format!("no `U64Set` has {len} bytes"));
    }
    // A search in a table with no empty slot might never end.
    refused(U64Set::from_bytes(&[0xff; 1024], false), "more words");
    refused(U64Set::from_bytes(bytes, true), "more words");
    refused(U64Set::from_bytes(&[], true), "more words");
    let swapped = [&bytes[512..], &bytes[..512]].concat();
    refused(U64Set::from_bytes(&swapped, false), "not where a `U64Set` puts them");
}

#[test]
fn any_damage_to_a_saved_kernel_is_refused() {
    let file = saved(&filled(BlockedBloom::new(2, 7), &hashes(1, 50)));
    assert_eq!(file.len(), 48 + 128);
    for bit in 0..8 * file.len() {
        let mut damaged = file.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        let reason = match bit / 8 {
            0..8 => "`save` did not write",
            8..12 => "another version",
            _ => "checksum",
        };
        refused(BlockedBloom::load(&damaged), reason);
    }
    assert!((0..file.len()).all(|len| BlockedBloom::load(&file[..len]).is_err()));
    refused(BlockedBloom::load(&[&file[..], &[0]].concat()), "added to");
    refused(BlockedBloom::load(&file[48..]), "go to `from_bytes`");
    refused(SplitBlockBloom::load(&file), "of a `BlockedBloom`, not a `SplitBlockBloom`");
}

#[test]
fn a_full_disk_is_an_error() {
    assert!(SplitBlockBloom::new(4).save(&mut [0; 100][..]).is_err());
}
