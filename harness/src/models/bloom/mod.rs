//! The classic Bloom filter: `k` independent probes into `m` bits. Its relatives are beside it.

pub mod blocked;
pub mod fuse;

use std::f64::consts::LN_2;

use super::Occupancy;

/// The bits that the textbook asks for, to hold `n` keys at rate `p`.
pub fn bits_for(n: u64, p: f64) -> u64 {
    (-(n as f64) * p.ln() / (LN_2 * LN_2)).ceil() as u64
}

/// The bits that reach rate `p` when the number of probes is fixed at `k`.
pub fn bits_for_hashes(n: u64, p: f64, k: u32) -> u64 {
    let k = f64::from(k);
    (-k * n as f64 / (-p.powf(1.0 / k)).ln_1p()).ceil() as u64
}

/// The number of probes that makes the rate lowest.
pub fn best_hashes(n: u64, m: u64) -> u32 {
    (m as f64 / n as f64 * LN_2).round().max(1.0) as u32
}

/// The false-positive rate averaged over filters, and its relative spread among them.
pub fn rate(n: u64, m: u64, k: u32) -> (f64, f64) {
    let (probes, throws) = (f64::from(k), f64::from(k) * n as f64);
    if m < 8 * u64::from(k).pow(2) && throws < 40.0 * m as f64 && throws <= 1e5 {
        let mut law = SetBits::new(m);
        law.throw(throws as u64);
        let p = law.moment(k);
        return (
            p,
            if p > 1e-150 { (law.moment(2 * k) / (p * p) - 1.0).max(0.0).sqrt() } else { 0.0 },
        );
    }
    let Occupancy { fill, cv, .. } = Occupancy::new(m as f64, throws);
    (fill.powf(probes) * (1.0 + probes * (probes - 1.0) * cv * cv / 2.0), probes * cv)
}

/// The exact law of how many of `m` bits are set, as probes land one by one.
pub struct SetBits {
    m: f64,
    /// The least count that is still likely enough to matter.
    first: usize,
    chances: Vec<f64>,
}

impl SetBits {
    /// No bit is set yet.
    pub fn new(m: u64) -> Self {
        Self { m: m as f64, first: 0, chances: vec![1.0] }
    }

    /// Lands `throws` more probes.
    pub fn throw(&mut self, throws: u64) {
        const NEGLIGIBLE: f64 = 1e-60;
        for _ in 0..throws {
            let mut raised = 0.0;
            for (set, chance) in (self.first..).zip(&mut self.chances) {
                let stays = *chance * (set as f64 / self.m);
                (*chance, raised) = (stays + raised, *chance - stays);
            }
            if raised > NEGLIGIBLE {
                self.chances.push(raised);
            }
            if self.chances[0] < NEGLIGIBLE {
                self.chances.remove(0);
                self.first += 1;
            }
        }
    }

    /// The mean of (share of bits set)^`power`, which is the chance that so many probes all hit.
    pub fn moment(&self, power: u32) -> f64 {
        let term = |(set, chance): (usize, &f64)| chance * (set as f64 / self.m).powi(power as i32);
        (self.first..).zip(&self.chances).map(term).sum()
    }
}
