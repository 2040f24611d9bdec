//! Inputs that are the rows of a user's matrix, and the Gaussian inputs that have their second moments.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use ndarray::Array2;
use orderpar_math::linalg::{PANEL, panel_product, symmetric_eigen};

use super::Components;

/// The rows whose products are summed in single precision, before they go into sums in double.
const ROWS_AT_ONCE: usize = 256;

/// The rows as the networks see them: less their mean, and divided by one number so that the mean variance is one.
pub struct Rows {
    /// Their digest.
    name: String,
    /// The last of these are the entries as they were given, by rows, as little-endian `f32`.
    bytes: Arc<[u8]>,
    count: usize,
    mean: Vec<f32>,
    /// What they are divided by.
    pub scale: f64,
    /// The standard deviation of their squared lengths, over the mean of those.
    pub length_spread: f64,
    /// The eigenvectors of their covariance, as rows.
    pub modes: Array2<f64>,
    /// Its eigenvalues, over which the teacher is spread evenly.
    pub spectrum: Arc<Components>,
}

impl Rows {
    /// From the matrix of this shape that ends `bytes`, whose digest is `name`. None if all rows are equal.
    pub fn new(name: String, bytes: Arc<[u8]>, (count, size): (usize, usize)) -> Option<Self> {
        let given = || bytes[bytes.len() - 4 * count * size..].chunks_exact(4 * size).map(numbers);
        let mut means = vec![0.0; size];
        given()
            .for_each(|row| means.iter_mut().zip(row).for_each(|(sum, it)| *sum += f64::from(it)));
        means.iter_mut().for_each(|sum| *sum /= count as f64);
        let (mut squares, mut fourths) = (0.0, 0.0);
        for row in given() {
            let square: f64 =
                row.zip(&means).map(|(it, mean)| (f64::from(it) - mean).powi(2)).sum();
            (squares, fourths) = (squares + square, fourths + square * square);
        }
        let mut rows = Self {
            name,
            count,
            mean: means.iter().map(|&mean| mean as f32).collect(),
            scale: Some((squares / (count * size) as f64).sqrt()).filter(|&it| it > 1e-37)?,
            length_spread: (count as f64 * fourths / (squares * squares) - 1.0).max(0.0).sqrt(),
            modes: Array2::zeros((0, 0)),
            spectrum: Arc::new(Components::new(vec![1.0], vec![1.0])),
            bytes,
        };
        let variances;
        (variances, rows.modes) = symmetric_eigen(&rows.covariance());
        let variances = variances.into_iter().map(|variance| variance.max(0.0)).collect();
        rows.spectrum = Arc::new(Components::new(variances, vec![1.0; size]));
        Some(rows)
    }

    /// A short name for their contents.
    pub fn digest(&self) -> &str {
        &self.name
    }

    /// p.
    pub fn count(&self) -> usize {
        self.count
    }

    /// N.
    pub fn size(&self) -> usize {
        self.mean.len()
    }

    /// Writes row number `index` to the beginning of `input`.
    #[inline(always)]
    pub fn read(&self, index: usize, input: &mut [f32]) {
        let (length, inverse) = (4 * self.size(), self.scale.recip() as f32);
        let given = &self.bytes[self.bytes.len() - (self.count - index) * length..][..length];
        for ((component, entry), mean) in input.iter_mut().zip(numbers(given)).zip(&self.mean) {
            *component = (entry - mean) * inverse;
        }
    }

    fn covariance(&self) -> Array2<f64> {
        let (size, count) = (self.size(), self.size().div_ceil(PANEL));
        let mut sums = vec![[[0.0; PANEL]; PANEL]; count * count];
        let (mut row, mut panels) = (vec![[0.0; PANEL]; count], vec![Vec::new(); count]);
        dispatch!(Level::new(), simd => for first in (0..self.count).step_by(ROWS_AT_ONCE) {
            panels.iter_mut().for_each(Vec::clear);
            for index in first..self.count.min(first + ROWS_AT_ONCE) {
                self.read(index, row.as_flattened_mut());
                panels.iter_mut().zip(&row).for_each(|(panel, &part)| panel.push(part));
            }
            for i in 0..count {
                for k in 0..=i {
                    let tile = panel_product(simd, &panels[i], &panels[k]);
                    for (sum, &term) in sums[i * count + k].as_flattened_mut().iter_mut().zip(tile.as_flattened()) {
                        *sum += f64::from(term);
                    }
                }
            }
        });
        Array2::from_shape_fn((size, size), |(i, k)| {
            let (i, k) = (i.max(k), i.min(k));
            sums[i / PANEL * count + k / PANEL][i % PANEL][k % PANEL] / self.count as f64
        })
    }
}

#[inline(always)]
fn numbers(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|&number| f32::from_le_bytes(number))
}

impl PartialEq for Rows {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl std::fmt::Debug for Rows {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Rows({})", self.name)
    }
}
