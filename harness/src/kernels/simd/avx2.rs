//! Steps in AVX2 that can be inlined into any caller.
//!
//! A function that is compiled for AVX2 cannot be inlined into one that is not, and the call costs
//! half as much again as the step. Assembly has no such rule.
#![allow(unsafe_code)]

use super::plain::SALTS;
use super::{Avx2, Isa};

/// AVX2 compares only signed words, which have the order of unsigned ones with this bit flipped.
const SIGN: u64 = 1 << 63;
/// The salts of a split block, and then a one for each of its words.
const SPLIT: [[u32; 8]; 2] = [SALTS, [1; 8]];

/// Runs AVX2 instructions, with all vector registers as scratch.
macro_rules! avx2 {
    ($($line:literal),+; $($operands:tt)+) => {
        std::arch::asm!(
            $($line,)+ ".if {clears}", "vzeroupper", ".endif", clears = const CLEARS as u8,
            out("ymm0") _, out("ymm1") _, out("ymm2") _, out("ymm3") _,
            out("ymm4") _, out("ymm5") _, out("ymm6") _, out("ymm7") _,
            out("ymm8") _, out("ymm9") _, out("ymm10") _, out("ymm11") _,
            out("ymm12") _, out("ymm13") _, out("ymm14") _, out("ymm15") _,
            $($operands)+
        )
    };
}

/// `CLEARS` is for a caller that is not compiled for AVX2, whose SSE code would be slowed by the
/// upper halves of the vector registers.
#[derive(Clone, Copy)]
pub struct Steps<const CLEARS: bool>(pub Avx2);

impl<const CLEARS: bool> Isa for Steps<CLEARS> {
    #[inline(always)]
    fn split_insert(self, block: &mut [u32; 8], hash: u32) {
        // SAFETY: `self` proves AVX2. It reads `SPLIT`, and reads and writes `block`.
        unsafe {
            avx2!(
                "vmovd xmm0, {hash:e}",
                "vpbroadcastd ymm0, xmm0",
                "vpmulld ymm0, ymm0, [{split}]",
                "vpsrld ymm0, ymm0, 27",
                "vmovdqu ymm1, [{split} + 32]",
                "vpsllvd ymm0, ymm1, ymm0",
                "vpor ymm0, ymm0, [{block}]",
                "vmovdqu [{block}], ymm0";
                hash = in(reg) hash, split = in(reg) &SPLIT, block = in(reg) block,
                options(nostack, preserves_flags)
            );
        }
    }

    #[inline(always)]
    fn split_contains(self, block: &[u32; 8], hash: u32) -> bool {
        let set: u32;
        // SAFETY: `self` proves AVX2. It reads `SPLIT` and `block`.
        unsafe {
            avx2!(
                "vmovd xmm0, {hash:e}",
                "vpbroadcastd ymm0, xmm0",
                "vpmulld ymm0, ymm0, [{split}]",
                "vpsrld ymm0, ymm0, 27",
                "vmovdqu ymm1, [{block}]",
                "vpsrlvd ymm0, ymm1, ymm0",
                "vpslld ymm0, ymm0, 31",
                "vmovmskps {set:e}, ymm0";
                hash = in(reg) hash, split = in(reg) &SPLIT, block = in(reg) block,
                set = lateout(reg) set, options(nostack, preserves_flags, readonly)
            );
        }
        set == 0xff
    }

    #[inline(always)]
    fn has_word(self, line: &[u64; 8], word: u64) -> bool {
        let same: u32;
        // SAFETY: `self` proves AVX2. It reads `line`.
        unsafe {
            avx2!(
                "vmovq xmm0, {word}",
                "vpbroadcastq ymm0, xmm0",
                "vpcmpeqq ymm1, ymm0, [{line}]",
                "vpcmpeqq ymm0, ymm0, [{line} + 32]",
                "vpor ymm0, ymm0, ymm1",
                "vpmovmskb {same:e}, ymm0";
                word = in(reg) word, line = in(reg) line, same = lateout(reg) same,
                options(nostack, preserves_flags, readonly)
            );
        }
        same != 0
    }

    #[inline(always)]
    fn add_word(self, line: &mut [u64; 8], word: u64) -> bool {
        let same: u32;
        // SAFETY: `self` proves AVX2. It reads `SIGN`, and reads and writes `line`.
        unsafe {
            avx2!(
                "vmovq xmm0, {word}",
                "vpbroadcastq ymm0, xmm0",
                "vmovdqu ymm1, [{line}]",
                "vmovdqu ymm2, [{line} + 32]",
                "vpcmpeqq ymm3, ymm0, ymm1",
                "vpcmpeqq ymm4, ymm0, ymm2",
                "vpor ymm3, ymm3, ymm4",
                "vpmovmskb {same:e}, ymm3",
                "test {same:e}, {same:e}",
                "jnz 2f",
                // Which slots are above the word.
                "vpbroadcastq ymm7, qword ptr [{sign}]",
                "vpxor ymm8, ymm0, ymm7",
                "vpxor ymm3, ymm1, ymm7",
                "vpxor ymm4, ymm2, ymm7",
                "vpcmpgtq ymm3, ymm3, ymm8",
                "vpcmpgtq ymm4, ymm4, ymm8",
                // The lesser of each slot and the word, moved on by one slot.
                "vblendvpd ymm5, ymm1, ymm0, ymm3",
                "vblendvpd ymm6, ymm2, ymm0, ymm4",
                "vinserti128 ymm7, ymm0, xmm5, 1",
                "vperm2i128 ymm8, ymm5, ymm6, 0x21",
                "vpalignr ymm5, ymm5, ymm7, 8",
                "vpalignr ymm6, ymm6, ymm8, 8",
                // Those above stay.
                "vblendvpd ymm5, ymm5, ymm1, ymm3",
                "vblendvpd ymm6, ymm6, ymm2, ymm4",
                "vmovdqu [{line}], ymm5",
                "vmovdqu [{line} + 32], ymm6",
                "2:";
                word = in(reg) word, sign = in(reg) &SIGN, line = in(reg) line,
                same = out(reg) same, options(nostack)
            );
        }
        same == 0
    }
}
