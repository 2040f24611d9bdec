//! Dense factorisations by `faer`. Each gives `None` unless input and result are finite.

use std::borrow::Cow;

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use ndarray::{Array1, Array2, ArrayView2};
use orderpar_math::linalg::dot;
use orderpar_math::work;

fn to_faer(matrix: &Array2<f64>) -> Option<Mat<f64>> {
    // Every factorisation takes about the cube of the size.
    work::products(matrix.len() * (matrix.nrows() + 100));
    let finite = matrix.iter().all(|entry| entry.is_finite());
    finite.then(|| Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, k| matrix[[i, k]]))
}

/// X + Xᵀ.
pub fn plus_transpose(matrix: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(matrix.dim(), |(i, k)| matrix[[i, k]] + matrix[[k, i]])
}

/// The symmetric matrix with this `upper` triangle.
pub fn from_upper(upper: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(upper.dim(), |(i, k)| upper[[i.min(k), i.max(k)]])
}

/// The entries of a matrix that is stored by rows. For a few units, loops over them are several times
/// faster than ndarray's products and slices.
pub fn entries(matrix: &Array2<f64>) -> Cow<'_, [f64]> {
    matrix.as_slice().map_or_else(|| matrix.iter().copied().collect(), Cow::Borrowed)
}

/// X with X `factor` = `right`, for a lower triangular factor. A zero pivot gives a zero column.
pub fn right_divide(mut right: Array2<f64>, factor: ArrayView2<f64>) -> Array2<f64> {
    for mut row in right.rows_mut() {
        for (k, column) in factor.columns().into_iter().enumerate().rev() {
            let known: f64 = (k + 1..row.len()).map(|later| row[later] * column[later]).sum();
            row[k] = if column[k] > 0.0 { (row[k] - known) / column[k] } else { 0.0 };
        }
    }
    right
}

/// The largest absolute value, or zero if there is none.
pub fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().fold(0.0, |most, value| value.abs().max(most))
}

/// The eigenvalues of a symmetric matrix in increasing order, and its eigenvectors as columns.
pub fn symmetric_eigen(matrix: &Array2<f64>) -> Option<(Array1<f64>, Array2<f64>)> {
    if matrix.is_empty() {
        return Some((Array1::zeros(0), matrix.clone()));
    }
    let eigen = to_faer(matrix)?.self_adjoint_eigen(Side::Lower).ok()?;
    let values = eigen.S().column_vector().iter().copied().collect();
    Some((values, Array2::from_shape_fn(matrix.dim(), |index| eigen.U()[index])))
}

/// The eigenvalues of a symmetric matrix, in increasing order.
pub fn symmetric_eigenvalues(matrix: &Array2<f64>) -> Option<Vec<f64>> {
    if matrix.is_empty() {
        return Some(Vec::new());
    }
    to_faer(matrix)?.self_adjoint_eigenvalues(Side::Lower).ok()
}

/// The real and imaginary parts of the eigenvalues.
pub fn eigenvalues(matrix: &Array2<f64>) -> Option<Vec<(f64, f64)>> {
    if matrix.is_empty() {
        return Some(Vec::new());
    }
    Some(to_faer(matrix)?.eigenvalues().ok()?.iter().map(|value| (value.re, value.im)).collect())
}

/// The largest real part of an eigenvalue.
pub fn growth_rate(matrix: &Array2<f64>) -> Option<f64> {
    eigenvalues(matrix)?.into_iter().map(|value| value.0).reduce(f64::max)
}

/// The x with `matrix` x = `right`.
pub fn solve(matrix: &Array2<f64>, right: &Array1<f64>) -> Option<Array1<f64>> {
    let right = Mat::from_fn(right.len(), 1, |i, _| right[i]);
    let solution = to_faer(matrix)?.partial_piv_lu().solve(&right);
    solution.col(0).iter().map(|&entry| entry.is_finite().then_some(entry)).collect()
}

/// The shortest x that solves `matrix` x = `right` as well as it can be solved, taking singular
/// values below `cutoff` times the largest as zero.
pub fn solve_least_norm(
    matrix: &Array2<f64>,
    right: &Array1<f64>,
    cutoff: f64,
) -> Option<Array1<f64>> {
    let svd = to_faer(matrix)?.svd().ok()?;
    let values = svd.S().column_vector();
    let mut solution = Array1::zeros(matrix.ncols());
    for k in (0..values.nrows()).filter(|&k| values[k] > cutoff * values[0]) {
        let share = dot(svd.U().col(k).iter(), right);
        solution
            .iter_mut()
            .zip(svd.V().col(k).iter())
            .for_each(|(x, v)| *x += v * share / values[k]);
    }
    Some(solution)
}
