//! The steps in AVX2 and AVX-512. Only `detect` makes a value of either type, so holding one
//! proves that the CPU has its instructions. No intrinsic here touches memory through a pointer.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;

use bytemuck::cast;

use super::avx2::Steps;
use super::plain::{GROUP, Group, Isa, SALTS, SPOTS};

/// The lanes that hold the low halves of four 128-bit words.
const LOW_HALVES: u8 = 0b0101_0101;
const SPOT_SHIFTS: [u64; 8] = [0, 9, 18, 27, 36, 45, 54, 63];

/// Defines a proof of `$feature`s, with `detect` and a `call` that is compiled for them.
macro_rules! proof {
    ($name:ident: $($feature:tt),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(());

        impl $name {
            pub fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&*).then_some(Self(()))
            }

            $(#[target_feature(enable = $feature)])*
            #[inline]
            fn call<T>(self, work: impl FnOnce(Self) -> T) -> T {
                work(self)
            }
        }
    };
}
proof!(Avx2: "avx2", "bmi1", "bmi2", "popcnt");
proof!(Avx512: "avx2", "bmi1", "bmi2", "popcnt", "avx512f", "avx512dq", "avx512vl", "avx512bw", "avx512ifma");

impl Avx2 {
    #[inline(always)]
    fn steps(self) -> Steps<false> {
        Steps(self)
    }

    /// A split block's steps are so short that a batch is a sixth slower through their assembly,
    /// which must load its constants for each key.
    #[inline(always)]
    fn split_mask(self, hash: u32) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let salted = _mm256_mullo_epi32(_mm256_set1_epi32(hash as i32), cast(SALTS));
            _mm256_sllv_epi32(_mm256_set1_epi32(1), _mm256_srli_epi32::<27>(salted))
        }
    }
}

impl Isa for Avx2 {
    #[inline(always)]
    fn run<T>(self, work: impl FnOnce(Self) -> T) -> T {
        // SAFETY: `self` proves the features that `call` is compiled for.
        unsafe { self.call(work) }
    }

    #[inline(always)]
    fn split_insert(self, block: &mut [u32; 8], hash: u32) {
        // SAFETY: `self` proves AVX2.
        *block = cast(unsafe { _mm256_or_si256(cast(*block), self.split_mask(hash)) });
    }

    #[inline(always)]
    fn split_contains(self, block: &[u32; 8], hash: u32) -> bool {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_testc_si256(cast(*block), self.split_mask(hash)) != 0 }
    }

    #[inline(always)]
    fn has_spots(self, line: &[u64; 8], spots: u64, count: u32) -> bool {
        let [low, high]: [__m256i; 2] = cast(*line);
        // SAFETY: `self` proves AVX2.
        unsafe {
            // One place to each 32-bit lane. Its top bit picks a half of the line, the next three
            // pick a lane there, and the last five a bit.
            let spots = _mm256_set1_epi64x(spots as i64);
            let pairs = _mm256_srlv_epi64(spots, _mm256_setr_epi64x(0, 18, 36, 54));
            let places = _mm256_blend_epi32::<0b1010_1010>(pairs, _mm256_slli_epi64::<23>(pairs));
            let lanes = _mm256_srli_epi32::<5>(places);
            let words = _mm256_blendv_ps(
                cast(_mm256_permutevar8x32_epi32(low, lanes)),
                cast(_mm256_permutevar8x32_epi32(high, lanes)),
                cast(_mm256_slli_epi32::<23>(places)),
            );
            let to_top = _mm256_andnot_si256(places, _mm256_set1_epi32(31));
            let set = _mm256_movemask_ps(cast(_mm256_sllv_epi32(cast(words), to_top)));
            !set & ((1 << count) - 1) == 0
        }
    }

    #[inline(always)]
    fn has_word(self, line: &[u64; 8], word: u64) -> bool {
        self.steps().has_word(line, word)
    }

    #[inline(always)]
    fn add_word(self, line: &mut [u64; 8], word: u64) -> bool {
        self.steps().add_word(line, word)
    }
}

#[inline(always)]
fn wide(words: [u64; 8]) -> __m512i {
    // SAFETY: both are 64 bytes, and every pattern of bits is valid in both.
    unsafe { transmute(words) }
}

#[inline(always)]
fn narrow(vector: __m512i) -> [u64; 8] {
    // SAFETY: both are 64 bytes, and every pattern of bits is valid in both.
    unsafe { transmute(vector) }
}

#[inline(always)]
fn splat(word: u64) -> __m512i {
    wide([word; 8])
}

impl Avx512 {
    #[inline(always)]
    pub(super) fn avx2(self) -> Avx2 {
        Avx2(())
    }

    #[inline(always)]
    fn splat_double(self, word: u128) -> __m512i {
        // SAFETY: `self` proves AVX-512 F.
        unsafe { _mm512_broadcast_i32x4(cast(word)) }
    }
}

impl Isa for Avx512 {
    const TAKES_GROUPS: bool = true;

    #[inline(always)]
    fn run<T>(self, work: impl FnOnce(Self) -> T) -> T {
        // SAFETY: `self` proves the features that `call` is compiled for.
        unsafe { self.call(work) }
    }

    #[inline(always)]
    fn scale(self, words: &Group, limit: u64) -> Group {
        // SAFETY: `self` proves AVX-512 F and IFMA.
        narrow(unsafe {
            _mm512_madd52hi_epu64(splat(0), _mm512_srli_epi64::<12>(wide(*words)), splat(limit))
        })
    }

    #[inline(always)]
    fn split_insert(self, block: &mut [u32; 8], hash: u32) {
        self.avx2().split_insert(block, hash);
    }

    #[inline(always)]
    fn split_contains(self, block: &[u32; 8], hash: u32) -> bool {
        self.avx2().split_contains(block, hash)
    }

    #[inline(always)]
    fn split_contains_each(self, blocks: [&[u32; 8]; GROUP], hashes: &Group) -> [bool; GROUP] {
        // SAFETY: `self` proves AVX-512 F, BW and VL, and each byte of the answer is 0 or 1.
        unsafe {
            // Two keys to a vector, paired so that folding leaves the answers in order.
            let mut lacking = [splat(0); 4];
            for (lacking, key) in lacking.iter_mut().zip([0, 1, 4, 5]) {
                let low_halves = wide(cast([[2 * key as u32; 8], [2 * key as u32 + 4; 8]]));
                let hashes = _mm512_permutexvar_epi32(low_halves, wide(*hashes));
                let salted = _mm512_mullo_epi32(hashes, wide(cast([SALTS; 2])));
                let mask = _mm512_sllv_epi32(_mm512_set1_epi32(1), _mm512_srli_epi32::<27>(salted));
                let words = _mm512_castsi256_si512(cast(*blocks[key]));
                let words = _mm512_inserti64x4::<1>(words, cast(*blocks[key + 2]));
                *lacking = _mm512_andnot_si512(words, mask);
            }
            let [a, b, c, d] = lacking;
            let ab = _mm512_or_si512(_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b));
            let cd = _mm512_or_si512(_mm512_unpacklo_epi64(c, d), _mm512_unpackhi_epi64(c, d));
            let even = _mm512_shuffle_i64x2::<0b10_00_10_00>(ab, cd);
            let all = _mm512_or_si512(even, _mm512_shuffle_i64x2::<0b11_01_11_01>(ab, cd));
            let found = _mm_maskz_set1_epi8(_mm512_testn_epi64_mask(all, all).into(), 1);
            transmute::<i64, [bool; GROUP]>(_mm_cvtsi128_si64(found))
        }
    }

    #[inline(always)]
    fn set_spots(self, line: &mut [u64; 8], spots: u64, count: u32) {
        // SAFETY: `self` proves AVX-512 F.
        unsafe {
            // A shift by 64 or more gives zero, so a place sets a bit in its own word alone, and
            // one that is not asked for is put past the line.
            let places = _mm512_srlv_epi64(splat(spots), wide(SPOT_SHIFTS));
            let places = _mm512_mask_and_epi64(splat(512), (1u8 << count) - 1, places, splat(511));
            let mut mask = splat(0);
            for i in 0..SPOTS {
                let place = _mm512_permutexvar_epi64(splat(i.into()), places);
                let offsets = _mm512_sub_epi64(place, wide([0, 64, 128, 192, 256, 320, 384, 448]));
                mask = _mm512_or_si512(mask, _mm512_sllv_epi64(splat(1), offsets));
            }
            *line = narrow(_mm512_or_si512(wide(*line), mask));
        }
    }

    #[inline(always)]
    fn has_spots(self, line: &[u64; 8], spots: u64, count: u32) -> bool {
        // SAFETY: `self` proves AVX-512 F.
        unsafe {
            let places = _mm512_srlv_epi64(splat(spots), wide(SPOT_SHIFTS));
            let words = _mm512_permutexvar_epi64(_mm512_srli_epi64::<6>(places), wide(*line));
            let asked = (1u8 << count) - 1;
            _mm512_mask_testn_epi64_mask(asked, _mm512_rorv_epi64(words, places), splat(1)) == 0
        }
    }

    #[inline(always)]
    fn has_word(self, line: &[u64; 8], word: u64) -> bool {
        // SAFETY: `self` proves AVX-512 F.
        unsafe { _mm512_cmpeq_epi64_mask(wide(*line), splat(word)) != 0 }
    }

    #[inline(always)]
    fn merge_word(self, line: &mut [u64; 8], word: u64) {
        let (slots, word) = (wide(*line), splat(word));
        // SAFETY: `self` proves AVX-512 F.
        unsafe {
            // Each slot takes the middle one of itself, the word and the slot before it.
            let before = _mm512_alignr_epi64::<7>(slots, word);
            *line = narrow(_mm512_max_epu64(slots, _mm512_min_epu64(word, before)));
        }
    }

    #[inline(always)]
    fn has_double(self, line: &[u128; 4], word: u128) -> bool {
        // SAFETY: `self` proves AVX-512 F.
        let same = unsafe { _mm512_cmpeq_epi64_mask(wide(cast(*line)), self.splat_double(word)) };
        same & same >> 1 & LOW_HALVES != 0
    }

    #[inline(always)]
    fn merge_double(self, line: &mut [u128; 4], word: u128) {
        let (slots, word) = (wide(cast(*line)), self.splat_double(word));
        // SAFETY: `self` proves AVX-512 F.
        unsafe {
            let (above, same) =
                (_mm512_cmpgt_epu64_mask(slots, word), _mm512_cmpeq_epi64_mask(slots, word));
            // The high halves decide, unless they are the same. Both halves of a larger slot stay.
            let stay = ((above >> 1 | same >> 1 & above) & LOW_HALVES) * 3;
            let moved =
                _mm512_mask_mov_epi64(_mm512_alignr_epi64::<6>(slots, word), stay << 2, word);
            *line = cast(narrow(_mm512_mask_mov_epi64(moved, stay, slots)));
        }
    }
}
