//! One bit for every number below a limit.

use super::bytes;
use crate::record::Model;

pub struct Bits(Vec<u64>);

impl Bits {
    pub fn new(bits: u64) -> Self {
        Self(vec![0; bits.div_ceil(64) as usize])
    }

    pub fn model(bits: u64) -> Model {
        bytes::blocks(&[(bits.div_ceil(64) * 8, 8)])
    }

    #[inline]
    pub fn get(&self, bit: u64) -> bool {
        self.0[(bit / 64) as usize] >> (bit % 64) & 1 == 1
    }

    #[inline]
    pub fn set(&mut self, bit: u64) {
        self.0[(bit / 64) as usize] |= 1 << (bit % 64);
    }

    pub fn clear(&mut self, bit: u64) {
        self.0[(bit / 64) as usize] &= !(1 << (bit % 64));
    }
}
