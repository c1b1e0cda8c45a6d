//! Random short codes, drawn until one is free.

use super::bisect;

/// The mean draws for the next code, with `taken` of `space` gone and a share `p` of the rest refused.
pub fn attempts(taken: u64, space: u64, p: f64) -> f64 {
    space as f64 / ((space - taken) as f64 * (1.0 - p))
}

/// A Bloom filter that gates every code. Its false positives stay blocked for good, so they pile
/// up among the free codes.
#[derive(Clone, Copy, Debug)]
pub struct GatingFilter {
    /// How many codes there are.
    pub space: u64,
    /// The filter's bits.
    pub bits: u64,
    /// Its probes for a code.
    pub hashes: u32,
}

impl GatingFilter {
    /// The share of bits that `drawn` distinct codes set.
    fn fill(&self, drawn: f64) -> f64 {
        -(-f64::from(self.hashes) * drawn / self.bits as f64).exp_m1()
    }

    /// How many of `drawn` distinct codes were refused though free.
    fn lost(&self, drawn: f64) -> f64 {
        let (fill, k) = (self.fill(drawn), self.hashes as i32);
        let term = |i: i32| fill.powi(i) / f64::from(i);
        let scale = self.bits as f64 / f64::from(k);
        if fill > 0.99 {
            // The series is slow here, and its sum from 1 is known.
            return drawn - scale * (1..=k).map(term).sum::<f64>();
        }
        scale * (k + 1..).map(term).take_while(|&t| t > 1e-18 * term(k + 1)).sum::<f64>()
    }

    /// The codes that it will never issue, however long it runs.
    pub fn never_issued(&self) -> f64 {
        self.lost(self.space as f64)
    }

    /// The mean draws for the next code and the free codes that it blocks, once `issued` are out.
    /// `None` where it cannot issue more than that.
    pub fn after(&self, issued: u64) -> Option<(f64, f64)> {
        let (issued, space) = (issued as f64, self.space as f64);
        if issued + 1.0 > space - self.never_issued() {
            return None;
        }
        let drawn = bisect(issued, space, |drawn| drawn - self.lost(drawn) >= issued);
        let p = self.fill(drawn).powi(self.hashes as i32);
        Some((space / ((space - drawn) * (1.0 - p)), self.lost(drawn) + (space - drawn) * p))
    }
}
