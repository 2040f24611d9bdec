//! Steps that add multiples of some weight vectors to each other: V ← M V + d ξᵀ.
//!
//! The matrices of a block's steps are multiplied together, so the vectors are mixed once a block.

use std::ops::Range;

use fearless_simd::{Simd, f64x8};
use orderpar_math::lanes::{Pack, Real};

use super::line::Octet;

/// The product of the matrices that are not yet in the weights of some consecutive rows.
pub(super) struct Mixing {
    pub rows: Range<usize>,
    /// By rows. It means nothing unless `is_pending`.
    matrix: Vec<f64>,
    is_pending: bool,
    spare: Vec<f64>,
}

impl Mixing {
    pub fn new(rows: Range<usize>) -> Self {
        let zeros = vec![0.0; rows.len() * rows.len()];
        Self { rows, matrix: zeros.clone(), is_pending: false, spare: zeros }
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

    /// Mixes `vectors`, which are the weights of its rows.
    #[inline(always)]
    pub fn apply<S: Simd>(&mut self, simd: S, vectors: &mut [&mut [Octet]]) {
        self.is_pending = false;
        let (length, whole) = (vectors[0].len(), vectors[0].len() / 4 * 4);
        self.apply_in::<S, 4>(simd, vectors, 0..whole);
        self.apply_in::<S, 1>(simd, vectors, whole..length);
    }

    #[inline(always)]
    fn apply_in<S: Simd, const OCTETS: usize>(
        &self,
        simd: S,
        vectors: &mut [&mut [Octet]],
        octets: Range<usize>,
    ) {
        let zero = Pack::<f64x8<S>, OCTETS>::splat(simd, 0.0);
        let mut old = vec![zero; vectors.len()];
        for start in octets.step_by(OCTETS) {
            for (old, vector) in old.iter_mut().zip(vectors.iter()) {
                for (lanes, octet) in old.0.iter_mut().zip(&vector[start..start + OCTETS]) {
                    **lanes = octet.0;
                }
            }
            for (vector, shares) in vectors.iter_mut().zip(self.matrix.chunks_exact(old.len())) {
                let mut sum = zero;
                for (old, &share) in old.iter().zip(shares) {
                    sum = old.mul_add(zero.constant(share), sum);
                }
                for (octet, lanes) in vector[start..start + OCTETS].iter_mut().zip(sum.0) {
                    octet.0 = *lanes;
                }
            }
        }
    }
}

/// `product` = `left` · `right`, where `left` is `size` × `size` and all are stored by rows.
#[inline(always)]
pub(super) fn multiply(left: &[f64], right: &[f64], product: &mut [f64], size: usize) {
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
