//! The loops over N: products of a block of inputs with weights and with itself, and the update.
//!
//! Every sum keeps eight partial sums, one for each index modulo eight, and adds them in a fixed
//! order at the end. A CPU with narrower vectors makes several passes, and gets the same bits.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};
use orderpar_math::lanes::Real;

use crate::random::Chunk;

/// The inputs in a block. A [`Chunk`] holds eight components of each, one input after another.
pub(super) const SLOTS: usize = 4;

/// Eight components of a weight vector, or eight partial sums.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[repr(align(64))]
pub(super) struct Octet(pub [f64; 8]);

/// Partial sums for each input of a block.
pub(super) type Sums = [Octet; SLOTS];

/// J ← `keep` J + Σ `along` ξ over the inputs of a block.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Update {
    pub keep: f64,
    pub along: [f64; SLOTS],
}

impl Update {
    pub const NONE: Self = Self { keep: 1.0, along: [0.0; SLOTS] };
}

/// The components from `offset` on of each input.
#[inline(always)]
fn inputs<R: Real>(token: R::Token, chunk: &Chunk, offset: usize) -> [R; SLOTS] {
    [
        Real::widen(token, &chunk.0[offset..]),
        Real::widen(token, &chunk.0[8 + offset..]),
        Real::widen(token, &chunk.0[16 + offset..]),
        Real::widen(token, &chunk.0[24 + offset..]),
    ]
}

/// Adds the product of each row with each input to its sums.
#[inline(always)]
pub(super) fn add_fields<R: Real, const ROWS: usize>(
    token: R::Token,
    block: &[Chunk],
    rows: [&[Octet]; ROWS],
    sums: [&mut Sums; ROWS],
) {
    assert!(rows.iter().all(|row| row.len() == block.len()));
    for part in 0..8 / R::LANES {
        let offset = part * R::LANES;
        let mut totals = [[R::splat(token, 0.0); SLOTS]; ROWS];
        for row in 0..ROWS {
            for slot in 0..SLOTS {
                totals[row][slot] = Real::load(token, &sums[row][slot].0[offset..]);
            }
        }
        for (index, chunk) in block.iter().enumerate() {
            let inputs = inputs::<R>(token, chunk, offset);
            for row in 0..ROWS {
                let weights = R::load(token, &rows[row][index].0[offset..]);
                for slot in 0..SLOTS {
                    totals[row][slot] = weights.mul_add(inputs[slot], totals[row][slot]);
                }
            }
        }
        for row in 0..ROWS {
            for slot in 0..SLOTS {
                totals[row][slot].store(&mut sums[row][slot].0[offset..]);
            }
        }
    }
}

/// Adds ξ_s·ξ_t to `sums[s][t]`, for each t after s and, with `NORMS`, for t = s.
#[inline(always)]
pub(super) fn add_products<R: Real, const NORMS: bool>(
    token: R::Token,
    block: &[Chunk],
    sums: &mut [Sums; SLOTS],
) {
    for part in 0..8 / R::LANES {
        let offset = part * R::LANES;
        let mut totals = [[R::splat(token, 0.0); SLOTS]; SLOTS];
        for s in 0..SLOTS {
            for t in s + usize::from(!NORMS)..SLOTS {
                totals[s][t] = Real::load(token, &sums[s][t].0[offset..]);
            }
        }
        for chunk in block {
            let inputs = inputs::<R>(token, chunk, offset);
            for s in 0..SLOTS {
                for t in s + usize::from(!NORMS)..SLOTS {
                    totals[s][t] = inputs[s].mul_add(inputs[t], totals[s][t]);
                }
            }
        }
        for s in 0..SLOTS {
            for t in s + usize::from(!NORMS)..SLOTS {
                totals[s][t].store(&mut sums[s][t].0[offset..]);
            }
        }
    }
}

/// Applies each row's update.
#[inline(always)]
pub(super) fn apply<R: Real, const ROWS: usize>(
    token: R::Token,
    block: &[Chunk],
    rows: [&mut [Octet]; ROWS],
    updates: [Update; ROWS],
) {
    // Multiplying by one changes no bit, and would be a fifth of the work.
    if updates.iter().all(|update| update.keep == 1.0) {
        apply_scaled::<R, ROWS, false>(token, block, rows, updates);
    } else {
        apply_scaled::<R, ROWS, true>(token, block, rows, updates);
    }
}

#[inline(always)]
fn apply_scaled<R: Real, const ROWS: usize, const SCALES: bool>(
    token: R::Token,
    block: &[Chunk],
    rows: [&mut [Octet]; ROWS],
    updates: [Update; ROWS],
) {
    assert!(rows.iter().all(|row| row.len() == block.len()));
    for (index, chunk) in block.iter().enumerate() {
        for part in 0..8 / R::LANES {
            let offset = part * R::LANES;
            let inputs = inputs::<R>(token, chunk, offset);
            for row in 0..ROWS {
                let place = &mut rows[row][index].0[offset..];
                let mut weights = R::load(token, place);
                if SCALES {
                    weights = weights * updates[row].keep;
                }
                for (input, along) in inputs.iter().zip(updates[row].along) {
                    weights = input.mul_add(input.constant(along), weights);
                }
                weights.store(place);
            }
        }
    }
}

/// The total of each input's partial sums.
#[inline(always)]
pub(super) fn totals<S: Simd>(simd: S, sums: &Sums) -> [f64; SLOTS] {
    let mut halves = [f64x4::splat(simd, 0.0); SLOTS];
    for slot in 0..SLOTS {
        let (low, high) = f64x8::simd_from(simd, sums[slot].0).split();
        halves[slot] = low + high;
    }
    let [a, b, c, d] = halves;
    *add_neighbours(add_neighbours(a, b), add_neighbours(c, d))
}

#[inline(always)]
fn add_neighbours<S: Simd>(first: f64x4<S>, second: f64x4<S>) -> f64x4<S> {
    let (even, odd) = first.deinterleave(second);
    even + odd
}

/// The product of two weight vectors.
#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, first: &[Octet], second: &[Octet]) -> f64 {
    let mut total = f64x8::splat(simd, 0.0);
    for (a, b) in first.iter().zip(second) {
        total += f64x8::simd_from(simd, a.0) * f64x8::simd_from(simd, b.0);
    }
    total.reduce_sum()
}

/// |`vector` − `factor` · `direction`|², from the difference itself.
#[inline(always)]
pub(super) fn squared_distance<S: Simd>(
    simd: S,
    vector: &[Octet],
    factor: f64,
    direction: &[Octet],
) -> f64 {
    let mut total = f64x8::splat(simd, 0.0);
    for (a, b) in vector.iter().zip(direction) {
        let difference = f64x8::simd_from(simd, a.0) - f64x8::simd_from(simd, b.0) * factor;
        total += difference * difference;
    }
    total.reduce_sum()
}

/// `target` += `factor` · `source`.
#[inline(always)]
pub(super) fn add_scaled<S: Simd>(simd: S, target: &mut [Octet], factor: f64, source: &[Octet]) {
    for (a, b) in target.iter_mut().zip(source) {
        a.0 = *(f64x8::simd_from(simd, a.0) + f64x8::simd_from(simd, b.0) * factor);
    }
}

#[cfg(test)]
mod tests {
    use orderpar_math::lanes::Pack;

    use super::*;
    use crate::random::{Generator, Purpose};
    use crate::simd::{dispatch, levels};

    #[inline(always)]
    fn run<R: Real>(token: R::Token, block: &[Chunk]) -> (Vec<Octet>, Sums, [Sums; SLOTS]) {
        let mut weights = vec![Octet([0.3; 8]); block.len()];
        let (mut fields, mut products) = Default::default();
        let update = Update { keep: 0.9, along: [0.1, -0.2, 0.3, 0.7] };
        apply::<R, 1>(token, block, [&mut weights], [update]);
        add_fields::<R, 1>(token, block, [&weights], [&mut fields]);
        add_products::<R, true>(token, block, &mut products);
        (weights, fields, products)
    }

    /// Eight lanes are what AVX-512 uses, so this covers its layout on any CPU.
    #[test]
    fn eight_lanes_give_the_bits_of_one() {
        let mut block = [Chunk::default(); 13];
        Generator::from_key(0, 0, 0, Purpose::Drift).fill_normal(levels()[0], &mut block);
        let wide = dispatch!(levels()[0], simd => run::<Pack<f64x8<_>>>(simd, &block));
        assert_eq!(wide, run::<f64>((), &block));
    }
}
