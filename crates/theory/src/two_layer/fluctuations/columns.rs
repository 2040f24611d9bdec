//! Arithmetic on one number of each of many examples.

use std::array::from_fn;
use std::ops::{Deref, DerefMut};

use fearless_simd::prelude::*;
use ndarray::Array2;

/// The examples in a column. A power of two would put all columns in the same few sets of the cache.
pub const LENGTH: usize = 120;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Column([f64; LENGTH]);

impl Deref for Column {
    type Target = [f64; LENGTH];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Column {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Column {
    pub const ZERO: Self = Self([0.0; LENGTH]);

    /// `start` plus the sum of the `columns`, each times its weight.
    #[inline(always)]
    pub fn combine<'a>(
        start: f64,
        weights: impl IntoIterator<Item = &'a f64>,
        columns: &[Self],
    ) -> Self {
        let mut sums = [start; LENGTH];
        for (&weight, column) in weights.into_iter().zip(columns) {
            for i in 0..if weight == 0.0 { 0 } else { LENGTH } {
                sums[i] += weight * column[i];
            }
        }
        Self(sums)
    }

    #[inline(always)]
    pub fn add_product(&mut self, first: &Self, second: &Self) {
        for i in 0..LENGTH {
            self[i] += first[i] * second[i];
        }
    }

    #[inline(always)]
    pub fn dot<S: Simd>(&self, simd: S, other: &Self) -> f64 {
        products(simd, [self], [other])[0][0]
    }
}

/// Adds `scale` times the scalar product of each two `columns` to the upper triangle of `gram`.
///
/// A general matrix product would spend as long on repacking the columns as on multiplying them.
#[inline(always)]
pub fn add_gram<S: Simd>(simd: S, gram: &mut Array2<f64>, scale: f64, columns: &[Column]) {
    let count = columns.len();
    let entries = gram.as_slice_mut().expect("it is stored by rows");
    // Twelve sums and their factors fill the registers of AVX2.
    for top in (0..count).step_by(4) {
        if columns[top..count.min(top + 4)]
            .iter()
            .all(|column| column.iter().all(|&entry| entry == 0.0))
        {
            continue;
        }
        for left in (top..count).step_by(3) {
            let column = |index: usize| &columns[index.min(count - 1)];
            let tile: [[f64; 3]; 4] =
                products(simd, from_fn(|i| column(top + i)), from_fn(|k| column(left + k)));
            for (row, sums) in (top..count).zip(tile) {
                for (column, sum) in (left..count).zip(sums) {
                    entries[row * count + column] += scale * sum;
                }
            }
        }
    }
}

/// The scalar product of each of the `first` with each of the `second`.
#[inline(always)]
fn products<S: Simd, const FIRST: usize, const SECOND: usize>(
    simd: S,
    first: [&Column; FIRST],
    second: [&Column; SECOND],
) -> [[f64; SECOND]; FIRST] {
    let (mut sums, width) = ([[S::f64s::splat(simd, 0.0); SECOND]; FIRST], S::f64s::LEN);
    for part in 0..LENGTH / width {
        for i in 0..FIRST {
            let factor = S::f64s::from_slice(simd, &first[i][part * width..][..width]);
            for k in 0..SECOND {
                let other = S::f64s::from_slice(simd, &second[k][part * width..][..width]);
                sums[i][k] = factor.mul_add(other, sums[i][k]);
            }
        }
    }
    let mut totals = [[0.0; SECOND]; FIRST];
    for i in 0..FIRST {
        for k in 0..SECOND {
            totals[i][k] = sums[i][k].reduce_sum();
        }
    }
    totals
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::two_layer::linalg::from_upper;

    #[test]
    fn the_tiles_give_the_plain_product_for_any_number_of_columns() {
        for count in 0..14 {
            let plain =
                Array2::from_shape_fn((count, LENGTH), |(k, i)| ((k * k + 3 * i) as f64).sin());
            let columns = Vec::from_iter((0..count).map(|k| Column(from_fn(|i| plain[[k, i]]))));
            let mut gram = Array2::ones((count, count));
            dispatch!(Level::new(), simd => add_gram(simd, &mut gram, -2.0, &columns));
            let errors = from_upper(&gram) - (1.0 - 2.0 * plain.dot(&plain.t()));
            assert!(errors.iter().all(|error| error.abs() < 1e-12), "{count}");
        }
    }
}
