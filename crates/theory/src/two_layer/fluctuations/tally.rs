//! Sums the increments of many examples, and their products, a column of examples at a time.

use std::f64::consts::SQRT_2;

use fearless_simd::{Level, Simd, dispatch};
use ndarray::{Array1, Array2};
use orderpar_math::linalg::dot;
use orderpar_math::work;

use super::columns::{Column, LENGTH, add_gram};
use crate::two_layer::increment::Gain;
use crate::two_layer::linalg::from_upper;
use crate::two_layer::optimisers::outer;

/// What one example brings. A slot's increment is (linear + varying · t) · drive + quadratic · drive², where
/// the drive is its mean plus its spread times a standard normal t.
pub struct Entry<'a> {
    pub probability: f64,
    pub drive: f64,
    pub spread: f64,
    /// ψ.
    pub by_field: &'a [f64],
    /// The independent normals behind the parts, in two pieces.
    pub normals: [&'a [f64]; 2],
    /// The slopes of the parts in t. There are none if the parts do not vary with it.
    pub slopes: &'a [f64],
}

pub struct Tally<'a> {
    gains: &'a [Gain],
    /// λ of each block.
    variances: &'a [f64],
    /// The parts are their `means` plus this times the normals.
    regression: &'a Array2<f64>,
    means: Array1<f64>,
    /// The pushes are this times ψ.
    to_pushes: Array2<f64>,
    waiting: usize,
    /// The root of the probability, the drive and its spread.
    drives: [Column; 3],
    by_field: Vec<Column>,
    pushes: Vec<Column>,
    normals: Vec<Column>,
    parts: Vec<Column>,
    slopes: Vec<Column>,
    /// The rest of each slot's linear term.
    direct: Vec<Column>,
    /// For each slot, the three Hermite components in t, which are uncorrelated, and the part of them
    /// that the caller counts again.
    components: [Vec<Column>; 4],
    mean: Vec<f64>,
    /// The upper triangle.
    scatter: Array2<f64>,
    /// The upper triangle of ⟨d dᵀ⟩, where d is the drive times the pushes.
    kicks: Array2<f64>,
}

impl<'a> Tally<'a> {
    /// For entries with so many `slopes`.
    pub fn new(
        (gains, variances): (&'a [Gain], &'a [f64]),
        regression: &'a Array2<f64>,
        to_pushes: Array2<f64>,
        slopes: usize,
    ) -> Self {
        let (columns, (pushes, units)) = (|count| vec![Column::ZERO; count], to_pushes.dim());
        Self {
            gains,
            variances,
            regression,
            means: Array1::zeros(regression.nrows()),
            to_pushes,
            waiting: 0,
            drives: [Column::ZERO; 3],
            by_field: columns(units),
            pushes: columns(pushes),
            normals: columns(regression.ncols()),
            parts: columns(regression.nrows()),
            slopes: columns(slopes),
            direct: columns(gains.len()),
            components: [(); 4].map(|()| columns(gains.len())),
            mean: vec![0.0; gains.len()],
            scatter: Array2::zeros((gains.len(), gains.len())),
            kicks: Array2::zeros((pushes, pushes)),
        }
    }

    /// Sets the `means` of the parts for the examples that follow.
    pub fn centre(&mut self, means: Array1<f64>) {
        self.flush();
        self.means = means;
    }

    /// Writes the `parts` of one input with these `normals`.
    pub fn write_parts(&self, [inside, outside]: [&[f64]; 2], parts: &mut [f64]) {
        for ((part, weights), mean) in parts.iter_mut().zip(self.regression.rows()).zip(&self.means)
        {
            *part = dot(weights, inside.iter().chain(outside)) + mean;
        }
    }

    /// Adds `term` to the linear term of `slot` for the example that is added next.
    #[inline]
    pub fn add_direct(&mut self, slot: usize, term: f64) {
        self.direct[slot][self.waiting] += term;
    }

    #[inline]
    pub fn add(&mut self, entry: &Entry) {
        let drives = [entry.probability.sqrt(), entry.drive, entry.spread];
        let (inside, outside) = self.normals.split_at_mut(entry.normals[0].len());
        for (columns, values) in [
            (&mut self.drives[..], &drives[..]),
            (&mut self.by_field, entry.by_field),
            (inside, entry.normals[0]),
            (outside, entry.normals[1]),
            (&mut self.slopes, entry.slopes),
        ] {
            columns
                .iter_mut()
                .zip(values)
                .for_each(|(column, &value)| column[self.waiting % LENGTH] = value);
        }
        self.waiting += 1;
        if self.waiting == LENGTH {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if self.waiting == 0 {
            return;
        }
        self.drives[0][self.waiting..].fill(0.0);
        self.waiting = 0;
        // The products of the slots go in vector lanes.
        work::products(LENGTH * self.gains.len() * (4 + self.gains.len() / 16));
        dispatch!(Level::new(), simd => self.add_columns(simd));
    }

    #[inline(always)]
    fn add_columns<S: Simd>(&mut self, simd: S) {
        for (index, part) in self.parts.iter_mut().enumerate() {
            *part = Column::combine(self.means[index], self.regression.row(index), &self.normals);
        }
        for (index, push) in self.pushes.iter_mut().enumerate() {
            *push = Column::combine(0.0, self.to_pushes.row(index), &self.by_field);
        }
        // The root of each example's share of the mean squared drive.
        let ([root, drive, spread], mut size) = (&self.drives, Column::ZERO);
        for i in 0..LENGTH {
            size[i] = root[i] * (drive[i] * drive[i] + spread[i] * spread[i]).sqrt();
        }
        let has_spread = spread.iter().any(|&spread| spread > 0.0);
        self.find_components(simd, &size, has_spread);
        let has_slopes = !self.slopes.is_empty();
        let signs = [1.0, f64::from(has_spread), f64::from(has_spread), -f64::from(has_slopes)];
        for (columns, sign) in self.components.iter().zip(signs).filter(|it| it.1 != 0.0) {
            add_gram(simd, &mut self.scatter, sign, columns);
        }

        for push in &mut self.pushes {
            for i in 0..LENGTH {
                push[i] *= size[i];
            }
        }
        add_gram(simd, &mut self.kicks, 1.0, &self.pushes);
    }

    #[inline(always)]
    fn find_components<S: Simd>(&mut self, simd: S, size: &Column, has_spread: bool) {
        let [root, drive, spread] = &self.drives;
        for (slot, gain @ Gain { products, square: [a, b], .. }) in self.gains.iter().enumerate() {
            let length = gain.length(self.variances);
            let (mut linear, mut varying) =
                (std::mem::replace(&mut self.direct[slot], Column::ZERO), Column::ZERO);
            for &(push, part) in products {
                linear.add_product(&self.pushes[push], &self.parts[part]);
                if let Some(slopes) = self.slopes.get(part) {
                    varying.add_product(&self.pushes[push], slopes);
                }
            }
            let [constant, first, second, twice] =
                self.components.each_mut().map(|it| &mut it[slot]);
            let (a, b) = (&self.pushes[*a], &self.pushes[*b]);
            for i in 0..LENGTH {
                constant[i] = root[i] * (linear[i] + length * a[i] * b[i] * drive[i]) * drive[i];
            }
            for i in 0..if has_spread { LENGTH } else { 0 } {
                let quadratic = length * a[i] * b[i];
                let curvature = root[i] * (varying[i] + quadratic * spread[i]) * spread[i];
                constant[i] += curvature;
                first[i] = root[i]
                    * ((linear[i] + 2.0 * quadratic * drive[i]) * spread[i]
                        + varying[i] * drive[i]);
                second[i] = SQRT_2 * curvature;
            }
            self.mean[slot] += root.dot(simd, constant);
            for i in 0..if self.slopes.is_empty() { 0 } else { LENGTH } {
                twice[i] = size[i] * varying[i];
            }
        }
    }

    /// The covariance of the increments, less that of `varying` times the drive, and ⟨d dᵀ⟩.
    pub fn finish(mut self) -> (Array2<f64>, Array2<f64>) {
        self.flush();
        (from_upper(&self.scatter) - outer(&self.mean, &self.mean), from_upper(&self.kicks))
    }
}
