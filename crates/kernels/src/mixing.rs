//! Steps that add multiples of some weight vectors to each other: V ← M V + d ξᵀ.
//!
//! The matrices of a block's steps are multiplied together, so the vectors are mixed once a block.

use std::ops::Range;

use fearless_simd::{Simd, f64x8};
use orderpar_math::lanes::{Pack, Real};

use crate::line::Octet;

/// The segments that are mixed together, so that their sums hide each other's latency.
const AT_ONCE: usize = 2;

/// The product of the matrices that are not yet in the weights of some consecutive rows.
pub(crate) struct Mixing {
    pub rows: Range<usize>,
    /// By rows. It means nothing unless `is_pending`.
    matrix: Vec<f64>,
    is_pending: bool,
    spare: Vec<f64>,
    /// Room for some segments of each row as they were.
    old: Vec<[[Octet; 2]; AT_ONCE]>,
}

impl Mixing {
    pub fn new(rows: Range<usize>) -> Self {
        let zeros = vec![0.0; rows.len() * rows.len()];
        let old = vec![Default::default(); rows.len()];
        Self { rows, matrix: zeros.clone(), is_pending: false, spare: zeros, old }
    }

    /// Adds a step with the matrix `step`.
    #[inline(always)]
    pub fn then(&mut self, step: &[f64]) {
        if std::mem::replace(&mut self.is_pending, true) {
            multiply(step, &self.matrix, &mut self.spare, self.rows.len());
            std::mem::swap(&mut self.matrix, &mut self.spare);
        } else {
            self.matrix.copy_from_slice(step);
        }
    }

    /// Whether there is anything for [`Self::apply`] to do.
    pub fn is_pending(&self) -> bool {
        self.is_pending
    }

    /// The matrix, for one who applies it in another way.
    pub fn take(&mut self) -> &[f64] {
        self.is_pending = false;
        &self.matrix
    }

    /// Mixes `vectors`, which are the weights of its rows, one after another.
    #[inline(always)]
    pub fn apply<S: Simd>(&mut self, simd: S, vectors: &mut [[Octet; 2]]) {
        self.is_pending = false;
        let length = vectors.len() / self.rows.len();
        let whole = length - length % AT_ONCE;
        self.apply_in::<S, AT_ONCE>(simd, vectors, length, 0..whole);
        self.apply_in::<S, 1>(simd, vectors, length, whole..length);
    }

    #[inline(always)]
    fn apply_in<S: Simd, const SEGMENTS: usize>(
        &mut self,
        simd: S,
        vectors: &mut [[Octet; 2]],
        length: usize,
        segments: Range<usize>,
    ) {
        let zero = Pack::<f64x8<S>>::splat(simd, 0.0);
        for start in segments.step_by(SEGMENTS) {
            for (row, old) in self.old.iter_mut().enumerate() {
                old[..SEGMENTS].copy_from_slice(&vectors[row * length + start..][..SEGMENTS]);
            }
            let mut shares = self.matrix.iter();
            for row in 0..self.old.len() {
                let mut sums = [[zero; 2]; SEGMENTS];
                for (old, &share) in self.old.iter().zip(&mut shares) {
                    for (sum, old) in sums.as_flattened_mut().iter_mut().zip(old.as_flattened()) {
                        *sum = Pack::<f64x8<S>>::load(simd, &old.0)
                            .mul_add(zero.constant(share), *sum);
                    }
                }
                let octets = vectors[row * length + start..][..SEGMENTS].as_flattened_mut();
                for (octet, sum) in octets.iter_mut().zip(sums.as_flattened()) {
                    sum.store(&mut octet.0);
                }
            }
        }
    }
}

/// `product` = `left` · `right`, where `left` is `size` × `size` and all are stored by rows.
#[inline(always)]
fn multiply(left: &[f64], right: &[f64], product: &mut [f64], size: usize) {
    let columns = right.len() / size;
    for (row, shares) in product.chunks_exact_mut(columns).zip(left.chunks_exact(size)) {
        for (column, entry) in row.iter_mut().enumerate() {
            let mut sum = 0.0;
            for (k, share) in shares.iter().enumerate() {
                sum += share * right[k * columns + column];
            }
            *entry = sum;
        }
    }
}
