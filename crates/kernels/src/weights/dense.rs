//! Rows in double precision that are read and changed whole after every example, outside the passes.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8};

use super::Weights;
use crate::block::{DEPTH, InputSegment};
use crate::line::Octet;
use crate::simd::dispatch;
use crate::vectors::{add_scaled, scale};

impl Weights {
    /// The weights of a flushed `row`, and the inputs of the current block.
    #[inline(always)]
    pub fn with_inputs(&mut self, row: usize) -> (&mut [[Octet; 2]], &[InputSegment]) {
        (self.matrices.double_mut(self.rows[row].location), &self.old.blocks()[DEPTH - 1].segments)
    }

    /// Takes the field of a flushed `row` on the input in `slot`.
    pub fn take_field(&mut self, row: usize, slot: usize) {
        let level = self.level;
        let (weights, inputs) = self.with_inputs(row);
        self.rows[row].fields[slot] = dispatch!(level, simd => {
            let mut sums = [f64x8::splat(simd, 0.0); 2];
            for ([first, second], inputs) in weights.iter().zip(inputs) {
                let (low, high) = f32x16::load_array_ref(simd, &inputs.0[slot]).widen();
                sums = [sums[0] + low * f64x8::load_array(simd, first.0), sums[1] + high * f64x8::load_array(simd, second.0)];
            }
            (sums[0] + sums[1]).reduce_sum()
        });
    }

    /// Adds `factor` times the input in `slot` of the current block to `sum`.
    pub fn add_input(&self, sum: &mut [[Octet; 2]], factor: f64, slot: usize) {
        dispatch!(self.level, simd => for (sums, inputs) in sum.iter_mut().zip(&self.old.blocks()[DEPTH - 1].segments) {
            let (low, high) = f32x16::load_array_ref(simd, &inputs.0[slot]).widen();
            for (sum, input) in sums.iter_mut().zip([low, high]) {
                sum.0 = *(f64x8::load_array(simd, sum.0) + input * factor);
            }
        });
    }

    /// Makes the row `to` `keep` times itself, plus `share` times the flushed row `from`.
    pub fn blend(&mut self, to: usize, (keep, share): (f64, f64), from: usize) {
        let [target, source] =
            self.matrices.doubles_mut([to, from].map(|row| self.rows[row].location));
        dispatch!(self.level, _simd => scale(target.as_flattened_mut(), keep));
        add_scaled(self.level, target.as_flattened_mut(), share, source.as_flattened());
    }
}
