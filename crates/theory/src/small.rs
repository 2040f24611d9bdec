//! Square matrices of a few rows, on the stack, for loops that take millions of them.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};

use ndarray::Array2;
use orderpar_math::linalg::dot;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Small<const K: usize>(pub [[f64; K]; K]);

impl<const K: usize> Small<K> {
    pub const ZERO: Self = Self([[0.0; K]; K]);

    #[inline]
    pub fn new(entry: impl Fn(usize, usize) -> f64) -> Self {
        Self(from_fn(|i| from_fn(|k| entry(i, k))))
    }

    pub fn identity() -> Self {
        Self::diagonal([1.0; K])
    }

    pub fn diagonal(values: [f64; K]) -> Self {
        Self::new(|i, k| if i == k { values[i] } else { 0.0 })
    }

    /// `left` `right`ᵀ.
    #[inline]
    pub fn outer(left: &[f64; K], right: &[f64; K]) -> Self {
        Self::new(|i, k| left[i] * right[k])
    }

    pub fn of(matrix: &Array2<f64>) -> Self {
        Self::new(|i, k| matrix[[i, k]])
    }

    /// From its rows, one after another.
    pub fn from_slice(entries: &[f64]) -> Self {
        Self::new(|i, k| entries[i * K + k])
    }

    pub fn entries(&self) -> &[f64] {
        self.0.as_flattened()
    }

    pub fn to_array(self) -> Array2<f64> {
        Array2::from_shape_fn((K, K), |(i, k)| self.0[i][k])
    }

    pub fn t(self) -> Self {
        Self::new(|i, k| self.0[k][i])
    }

    /// X + Xᵀ.
    pub fn plus_transpose(self) -> Self {
        self + self.t()
    }

    /// X `middle` Xᵀ.
    pub fn around(self, middle: Self) -> Self {
        self * middle * self.t()
    }

    pub fn trace(self) -> f64 {
        (0..K).map(|i| self.0[i][i]).sum()
    }

    /// tr(Xᵀ `other`).
    pub fn dot(self, other: Self) -> f64 {
        dot(self.entries(), other.entries())
    }

    /// Frobenius's norm.
    pub fn norm(self) -> f64 {
        self.dot(self).sqrt()
    }

    #[inline]
    pub fn apply(&self, vector: &[f64; K]) -> [f64; K] {
        from_fn(|i| dot(&self.0[i], vector))
    }

    /// The lower Cholesky factor, with each squared pivot raised to at least `floor`.
    pub fn cholesky(self, floor: f64) -> Self {
        let mut factor = Self::ZERO;
        for i in 0..K {
            for k in 0..=i {
                let rest = self.0[i][k] - dot(&factor.0[i][..k], &factor.0[k][..k]);
                factor.0[i][k] = if k < i { rest / factor.0[k][k] } else { rest.max(floor).sqrt() };
            }
        }
        factor
    }

    /// The inverse of a lower triangular matrix.
    pub fn lower_inverse(self) -> Self {
        let mut inverse = Self::ZERO;
        for i in 0..K {
            for k in 0..=i {
                let known: f64 = (k..i).map(|j| self.0[i][j] * inverse.0[j][k]).sum();
                inverse.0[i][k] = (f64::from(i == k) - known) / self.0[i][i];
            }
        }
        inverse
    }

    /// The inverse of a positive definite matrix.
    pub fn inverse(self) -> Self {
        let root = self.cholesky(f64::MIN_POSITIVE).lower_inverse();
        root.t() * root
    }

    /// The eigenvalues of a symmetric matrix, and its eigenvectors as columns. Jacobi's rotations keep
    /// the digits of small eigenvalues where the rows differ in scale.
    pub fn eigen(mut self) -> ([f64; K], Self) {
        let mut axes = Self::identity();
        // They converge quadratically, and for two rows at once.
        for _ in 0..if K > 2 { 8 } else { 1 } {
            let mut has_turned = false;
            for (p, q) in (0..K).flat_map(|p| (p + 1..K).map(move |q| (p, q))) {
                let (first, second, off) = (self.0[p][p], self.0[q][q], self.0[p][q]);
                if off * off <= 1e-26 * (first * second).abs() {
                    continue;
                }
                let half_gap = 0.5 * (second - first);
                let tangent =
                    off / (half_gap + (half_gap * half_gap + off * off).sqrt().copysign(half_gap));
                let cosine = (1.0 + tangent * tangent).sqrt().recip();
                for row in self.0.iter_mut().chain(&mut axes.0) {
                    (row[p], row[q]) = (
                        cosine * (row[p] - tangent * row[q]),
                        cosine * (row[q] + tangent * row[p]),
                    );
                }
                for k in 0..K {
                    (self.0[p][k], self.0[q][k]) = (self.0[k][p], self.0[k][q]);
                }
                (self.0[p][p], self.0[q][q]) = (first - tangent * off, second + tangent * off);
                (self.0[p][q], self.0[q][p], has_turned) = (0.0, 0.0, true);
            }
            if !has_turned {
                break;
            }
        }
        (from_fn(|i| self.0[i][i]), axes)
    }

    /// `function` of a symmetric matrix.
    pub fn map_eigenvalues(self, function: impl Fn(f64) -> f64) -> Self {
        let (values, axes) = self.eigen();
        let values = values.map(function);
        Self::new(|i, k| (0..K).map(|j| axes.0[i][j] * values[j] * axes.0[k][j]).sum())
    }
}

impl<const K: usize> Add for Small<K> {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self::new(|i, k| self.0[i][k] + other.0[i][k])
    }
}

impl<const K: usize> Sub for Small<K> {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self::new(|i, k| self.0[i][k] - other.0[i][k])
    }
}

impl<const K: usize> Mul for Small<K> {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        Self::new(|i, k| (0..K).map(|j| self.0[i][j] * other.0[j][k]).sum())
    }
}

impl<const K: usize> Mul<f64> for Small<K> {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f64) -> Self {
        Self::new(|i, k| factor * self.0[i][k])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn factors_and_functions_give_the_matrix_back() {
        let root = Small::<4>::new(|i, k| (1.0 + (3 * i + k * k) as f64).sin() + f64::from(i == k));
        let matrix = root * root.t();
        let (factor, half) = (matrix.cholesky(0.0), matrix.map_eigenvalues(f64::sqrt));
        for again in [factor * factor.t(), half * half, matrix * matrix.inverse() * matrix] {
            assert!((again - matrix).norm() < 1e-11);
        }
        let (values, _) = Small([[1.0, 1e-10], [1e-10, 2e-20]]).eigen();
        assert!((values[1] / 1e-20 - 1.0).abs() < 1e-12);
    }
}
