//! The two-time functions: the response G, the noise Σ and the covariance C = G Σ Gᵀ.
//!
//! The weights outside the teacher's span are linear in their sources: source 0 is the initial
//! student and source s + 1 the visits of step s. A row has K entries for each source or time.

use fearless_simd::{Level, dispatch};
use ndarray::Array2;
use orderpar_math::linalg::add_scaled;

type Rows = Vec<Vec<f64>>;

pub struct Kernels {
    units: usize,
    /// G(t, source), K rows for each time so far.
    response: Rows,
    /// Σ(source, sources up to it), K rows for each source.
    noise: Rows,
    /// C(now, t), K rows.
    covariance: Rows,
}

/// Sums over the visits of one step, K rows each.
pub struct Batch {
    /// Γ(now, t), the response of the kicks to the Gaussian field at each time.
    pub echo: Rows,
    /// Σ(this step, source), the products of each example's kick with its earlier ones.
    pub noise: Rows,
}

/// Four running sums let the compiler use vectors, with the same bits at every width.
#[inline(always)]
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<4>(), right[..left.len()].as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in left.iter().zip(right) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    let rest = left_rest.iter().zip(right_rest);
    rest.fold((sums[0] + sums[2]) + (sums[1] + sums[3]), |sum, (a, b)| sum + a * b)
}

impl Kernels {
    /// At α = 0, where the weights outside the teacher's span have the overlaps `outside`.
    pub fn new(outside: &Array2<f64>) -> Self {
        let rows = |matrix: &Array2<f64>| matrix.outer_iter().map(|row| row.to_vec()).collect();
        let units = outside.nrows();
        Self {
            units,
            response: rows(&Array2::eye(units)),
            noise: rows(outside),
            covariance: rows(outside),
        }
    }

    /// The number of steps taken.
    #[inline]
    pub fn now(&self) -> usize {
        self.response.len() / self.units - 1
    }

    /// G(now, source), K rows.
    #[inline]
    pub fn response(&self) -> &[Vec<f64>] {
        &self.response[self.response.len() - self.units..]
    }

    /// C(now, t), K rows.
    #[inline]
    pub fn covariance(&self) -> &[Vec<f64>] {
        &self.covariance
    }

    /// C(now, now).
    pub fn outside(&self) -> Array2<f64> {
        let first = self.now() * self.units;
        let entry = |(i, k): (usize, usize)| self.covariance[i.max(k)][first + i.min(k)];
        Array2::from_shape_fn((self.units, self.units), entry)
    }

    pub fn empty_batch(&self) -> Batch {
        let zeros = |length| vec![vec![0.0; length]; self.units];
        Batch { echo: zeros(self.response.len()), noise: zeros(self.response.len() + self.units) }
    }

    /// Takes one step, in which the weights shrink by the factor `fade`.
    pub fn advance(&mut self, batch: Batch, fade: f64) {
        dispatch!(Level::new(), _ => self.extend(batch, fade));
    }

    #[inline(always)]
    fn extend(&mut self, batch: Batch, fade: f64) {
        let (units, known) = (self.units, self.response.len());
        let mut response = vec![vec![0.0; known + units]; units];
        for (i, (row, last)) in response.iter_mut().zip(self.response()).enumerate() {
            add_scaled(row, fade, last);
            row[known + i] = 1.0;
        }
        for (time, earlier) in self.response.iter().enumerate() {
            for (row, echo) in response.iter_mut().zip(&batch.echo) {
                add_scaled(row, echo[time], earlier);
            }
        }

        // G Σ, from the half of Σ that is stored.
        self.noise.extend(batch.noise);
        let mut weighted = vec![vec![0.0; known + units]; units];
        for (source, noise) in self.noise.iter().enumerate() {
            for (sums, row) in weighted.iter_mut().zip(&response) {
                add_scaled(sums, row[source], noise);
                sums[source] += dot(&noise[..noise.len() - units], row);
            }
        }

        self.response.extend(response);
        self.covariance.iter_mut().for_each(Vec::clear);
        for earlier in &self.response {
            for (row, sums) in self.covariance.iter_mut().zip(&weighted) {
                row.push(dot(earlier, sums));
            }
        }
    }
}
