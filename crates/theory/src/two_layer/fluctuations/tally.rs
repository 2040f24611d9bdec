//! Sums the increments of many examples, and their products, a few hundred examples at a time.

use std::f64::consts::SQRT_2;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, aview2, s};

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
    pub parts: &'a [f64],
    /// The slopes of the parts in t. There are none if the parts do not vary with it.
    pub slopes: &'a [f64],
}

pub struct Tally<'a> {
    gains: &'a [Gain],
    waiting: usize,
    /// The root of the probability, the drive and its spread.
    drives: [Column; 3],
    pushes: Vec<Column>,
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
}

impl<'a> Tally<'a> {
    /// For entries with so many pushes, parts and slopes.
    pub fn new(gains: &'a [Gain], [pushes, parts, slopes]: [usize; 3]) -> Self {
        let columns = |count| vec![[0.0; AT_ONCE]; count];
        Self {
            gains,
            waiting: 0,
            drives: [[0.0; AT_ONCE]; 3],
            pushes: columns(pushes),
            parts: columns(parts),
            slopes: columns(slopes),
            direct: columns(gains.len()),
            components: [(); 4].map(|()| columns(gains.len())),
            mean: vec![0.0; gains.len()],
            scatter: Array2::zeros((gains.len(), gains.len())),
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
        for (columns, values) in [
            (&mut self.drives[..], &drives[..]),
            (&mut self.pushes, entry.pushes),
            (&mut self.parts, entry.parts),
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
        self.drives[0][self.waiting..].fill(0.0);
        self.waiting = 0;
        let has_spread = self.drives[2].iter().any(|&spread| spread > 0.0);
        fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => self.find_components(has_spread));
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
            let (a, b, mut means) = (&self.pushes[*a], &self.pushes[*b], [0.0; 8]);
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
            for (root, constant) in root.as_chunks::<8>().0.iter().zip(constant.as_chunks().0) {
                add_product(&mut means, root, constant);
            }
            self.mean[slot] += means.iter().sum::<f64>();
            for i in 0..if self.slopes.is_empty() { 0 } else { AT_ONCE } {
                twice[i] = root[i] * drive[i].hypot(spread[i]) * varying[i];
            }
        }
    }

    /// The covariance of the increments, less that of `varying` times the drive.
    pub fn covariance(mut self) -> Array2<f64> {
        self.flush();
        let mean = self.mean;
        Array2::from_shape_fn((mean.len(), mean.len()), |(a, b)| {
            self.scatter[[a.max(b), a.min(b)]] - mean[a] * mean[b]
        })
    }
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
