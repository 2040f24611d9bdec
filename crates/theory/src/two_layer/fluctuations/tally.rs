//! Sums the increments of many examples, and their products, a few hundred examples at a time.

use std::f64::consts::SQRT_2;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, aview1, aview2, s};

use crate::two_layer::optimisers::outer;

/// The examples that wait for their turn. A power of two would put all columns in the same few sets of
/// the cache.
const AT_ONCE: usize = 120;

/// The rows of the scatter that one product fills, as far as the diagonal.
const BAND: usize = 16;

/// One number of each waiting example.
type Column = [f64; AT_ONCE];

/// How one slot gains from an example. Its increment is (linear + varying · t) · drive + quadratic ·
/// drive², where the drive is its mean plus its spread times a standard normal t.
pub struct Gain {
    /// The pairs of a push and a part of the input whose products add up to the linear term.
    pub products: Vec<(usize, usize)>,
    /// The quadratic term is this number times these two pushes.
    pub square: (f64, [usize; 2]),
}

/// What one example brings.
pub struct Entry<'a> {
    pub probability: f64,
    pub drive: f64,
    pub spread: f64,
    pub pushes: &'a [f64],
    /// The independent normals behind the parts, in two pieces.
    pub normals: [&'a [f64]; 2],
    /// The slopes of the parts in t. There are none if the parts do not vary with it.
    pub slopes: &'a [f64],
}

pub struct Tally<'a> {
    gains: &'a [Gain],
    /// The parts are their `means` plus this times the normals.
    regression: &'a Array2<f64>,
    means: Array1<f64>,
    waiting: usize,
    /// The root of the probability, the drive and its spread.
    drives: [Column; 3],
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
    /// The lower triangle.
    scatter: Array2<f64>,
    /// The lower triangle of ⟨d dᵀ⟩, where d is the drive times the pushes.
    kicks: Array2<f64>,
}

impl<'a> Tally<'a> {
    /// For entries with so many pushes and slopes.
    pub fn new(
        gains: &'a [Gain],
        regression: &'a Array2<f64>,
        [pushes, slopes]: [usize; 2],
    ) -> Self {
        let columns = |count| vec![[0.0; AT_ONCE]; count];
        Self {
            gains,
            regression,
            means: Array1::zeros(regression.nrows()),
            waiting: 0,
            drives: [[0.0; AT_ONCE]; 3],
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

    /// The parts of an input with these `normals`.
    pub fn parts(&self, normals: [&[f64]; 2]) -> Array1<f64> {
        self.regression.dot(&aview1(&normals.concat())) + &self.means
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
            (&mut self.pushes, entry.pushes),
            (inside, entry.normals[0]),
            (outside, entry.normals[1]),
            (&mut self.slopes, entry.slopes),
        ] {
            columns
                .iter_mut()
                .zip(values)
                .for_each(|(column, &value)| column[self.waiting % AT_ONCE] = value);
        }
        self.waiting += 1;
        if self.waiting == AT_ONCE {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if self.waiting == 0 {
            return;
        }
        self.drives[0][self.waiting..].fill(0.0);
        self.waiting = 0;
        let has_spread = self.drives[2].iter().any(|&spread| spread > 0.0);
        fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => {
            self.find_parts();
            self.add_kicks();
            self.find_components(has_spread);
        });
        let has_slopes = !self.slopes.is_empty();
        let signs = [1.0, f64::from(has_spread), f64::from(has_spread), -f64::from(has_slopes)];
        for (columns, sign) in self.components.iter().zip(signs).filter(|it| it.1 != 0.0) {
            for first in (0..columns.len()).step_by(BAND) {
                let end = columns.len().min(first + BAND);
                let (band, earlier) = (aview2(&columns[first..end]), aview2(&columns[..end]));
                general_mat_mul(
                    sign,
                    &band,
                    &earlier.t(),
                    1.0,
                    &mut self.scatter.slice_mut(s![first..end, ..end]),
                );
            }
        }
    }

    #[inline(always)]
    fn find_parts(&mut self) {
        for (index, part) in self.parts.iter_mut().enumerate() {
            let mut sums = [self.means[index]; AT_ONCE];
            for (level, normals) in self.normals.iter().enumerate() {
                let weight = self.regression[[index, level]];
                for i in 0..if weight == 0.0 { 0 } else { AT_ONCE } {
                    sums[i] += weight * normals[i];
                }
            }
            *part = sums;
        }
    }

    #[inline(always)]
    fn add_kicks(&mut self) {
        let ([root, drive, spread], mut weighted) = (&self.drives, [0.0; AT_ONCE]);
        for (a, push) in self.pushes.iter().enumerate() {
            for i in 0..AT_ONCE {
                weighted[i] =
                    root[i] * root[i] * (drive[i] * drive[i] + spread[i] * spread[i]) * push[i];
            }
            for (b, other) in self.pushes[..=a].iter().enumerate() {
                self.kicks[[a, b]] += sum_of_products(&weighted, other);
            }
        }
    }

    #[inline(always)]
    fn find_components(&mut self, has_spread: bool) {
        let [root, drive, spread] = &self.drives;
        for (slot, Gain { products, square: (length, [a, b]) }) in self.gains.iter().enumerate() {
            let (mut linear, mut varying) =
                (std::mem::replace(&mut self.direct[slot], [0.0; AT_ONCE]), [0.0; AT_ONCE]);
            for &(push, part) in products {
                add_product(&mut linear, &self.pushes[push], &self.parts[part]);
                if let Some(slopes) = self.slopes.get(part) {
                    add_product(&mut varying, &self.pushes[push], slopes);
                }
            }
            let [constant, first, second, twice] =
                self.components.each_mut().map(|it| &mut it[slot]);
            let (a, b) = (&self.pushes[*a], &self.pushes[*b]);
            for i in 0..AT_ONCE {
                let quadratic = length * a[i] * b[i];
                let curvature = (varying[i] + quadratic * spread[i]) * spread[i];
                constant[i] = root[i] * ((linear[i] + quadratic * drive[i]) * drive[i] + curvature);
                if has_spread {
                    first[i] = root[i]
                        * ((linear[i] + 2.0 * quadratic * drive[i]) * spread[i]
                            + varying[i] * drive[i]);
                    second[i] = root[i] * SQRT_2 * curvature;
                }
            }
            self.mean[slot] += sum_of_products(root, constant);
            for i in 0..if self.slopes.is_empty() { 0 } else { AT_ONCE } {
                twice[i] = root[i] * drive[i].hypot(spread[i]) * varying[i];
            }
        }
    }

    /// The covariance of the increments, less that of `varying` times the drive, and ⟨d dᵀ⟩.
    pub fn finish(mut self) -> (Array2<f64>, Array2<f64>) {
        self.flush();
        let whole = |lower: &Array2<f64>| {
            Array2::from_shape_fn(lower.dim(), |(a, b)| lower[[a.max(b), a.min(b)]])
        };
        (whole(&self.scatter) - outer(&self.mean, &self.mean), whole(&self.kicks))
    }
}

#[inline(always)]
fn sum_of_products(first: &Column, second: &Column) -> f64 {
    let mut sums = [0.0; 8];
    for (first, second) in first.as_chunks().0.iter().zip(second.as_chunks().0) {
        add_product(&mut sums, first, second);
    }
    sums.iter().sum()
}

#[inline(always)]
fn add_product<const LENGTH: usize>(
    sums: &mut [f64; LENGTH],
    first: &[f64; LENGTH],
    second: &[f64; LENGTH],
) {
    for ((sum, a), b) in sums.iter_mut().zip(first).zip(second) {
        *sum += a * b;
    }
}
