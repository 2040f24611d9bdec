//! The factorisation that turns overlaps into vectors.

use ndarray::{Array2, ArrayRef2};

/// No vectors have the given overlaps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NotSemidefinite {
    /// The first vector that cannot be added to those before it.
    pub row: usize,
}

/// Round-off allowed in a squared length, relative to that length.
const SLACK: f64 = 1e-12;

/// A lower triangular L with L Lᵀ = `gram`, which may be singular.
///
/// Row i holds the coordinates of vector i in an orthonormal basis. A vector in the span of those
/// before it gets a column of zeros.
pub fn semidefinite_cholesky(gram: &Array2<f64>) -> Result<Array2<f64>, NotSemidefinite> {
    let size = gram.nrows();
    let mut factor = Array2::<f64>::zeros((size, size));
    for row in 0..size {
        for column in 0..=row {
            let known: f64 = (0..column).map(|k| factor[[row, k]] * factor[[column, k]]).sum();
            let rest = gram[[row, column]] - known;
            let scale = (gram[[row, row]] * gram[[column, column]]).abs().sqrt();
            factor[[row, column]] = if column == row {
                if rest < -SLACK * scale || rest.is_nan() {
                    return Err(NotSemidefinite { row });
                }
                if rest > 8.0 * f64::EPSILON * scale { rest.sqrt() } else { 0.0 }
            } else if factor[[column, column]] > 0.0 {
                rest / factor[[column, column]]
            } else if rest.abs() <= 0.1 * SLACK.sqrt() * scale {
                0.0
            } else {
                return Err(NotSemidefinite { row });
            };
        }
    }
    Ok(factor)
}

/// Like [`semidefinite_cholesky`], for overlaps that a computation has left slightly impossible: an
/// entry is cut to what its vector has room for, and a pivot lost to round-off counts as zero.
pub fn clamped_cholesky(gram: &ArrayRef2<f64>) -> Array2<f64> {
    let mut factor = Array2::<f64>::zeros(gram.dim());
    for row in 0..gram.nrows() {
        let mut rest = gram[[row, row]];
        for column in 0..row {
            let pivot = factor[[column, column]];
            if pivot > 0.0 {
                let known: f64 = (0..column).map(|k| factor[[row, k]] * factor[[column, k]]).sum();
                let room = rest.max(0.0).sqrt();
                let entry = ((gram[[row, column]] - known) / pivot).max(-room).min(room);
                factor[[row, column]] = entry;
                rest -= entry * entry;
            }
        }
        if rest > 8.0 * f64::EPSILON * gram[[row, row]].abs() {
            factor[[row, row]] = rest.sqrt();
        }
    }
    factor
}

/// An L with L Lᵀ = `gram`, and no more columns than its rank, for overlaps that vectors can have. The first `leading`
/// vectors get a column each, in their order. After them, the one that sticks out most gives the next.
pub fn pivoted_cholesky(gram: &Array2<f64>, leading: usize) -> Array2<f64> {
    let size = gram.nrows();
    let (mut rests, mut columns) = (gram.diag().to_vec(), Vec::<Vec<f64>>::new());
    let share = |rests: &[f64], row: usize| rests[row] / gram[[row, row]].max(f64::MIN_POSITIVE);
    loop {
        let farthest =
            (leading..size).max_by(|&a, &b| share(&rests, a).total_cmp(&share(&rests, b)));
        let next = (columns.len() < leading).then_some(columns.len());
        let Some(pivot) = next.or(farthest.filter(|&row| share(&rests, row) > SLACK)) else {
            return Array2::from_shape_fn((size, columns.len()), |(row, column)| {
                columns[column][row]
            });
        };
        let inverse = if share(&rests, pivot) > SLACK { rests[pivot].sqrt().recip() } else { 0.0 };
        let mut column = gram.row(pivot).to_vec();
        for earlier in &columns {
            column
                .iter_mut()
                .zip(earlier)
                .for_each(|(entry, term)| *entry -= earlier[pivot] * term);
        }
        for (entry, rest) in column.iter_mut().zip(&mut rests) {
            *entry *= inverse;
            *rest -= *entry * *entry;
        }
        columns.push(column);
    }
}

/// The coordinates A of vectors that have these `overlaps` with the rows of a `lower` triangular L, so that A Lᵀ gives
/// the overlaps. A column with a zero pivot gets zeros.
pub fn coordinates_from_overlaps(mut overlaps: ndarray::ArrayViewMut2<f64>, lower: &Array2<f64>) {
    for mut row in overlaps.rows_mut() {
        for (n, basis) in lower.rows().into_iter().enumerate() {
            let known: f64 = (0..n).map(|m| row[m] * basis[m]).sum();
            row[n] = if basis[n] > 0.0 { (row[n] - known) / basis[n] } else { 0.0 };
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn singular_overlaps_are_reproduced() {
        let vectors = array![[1.0, 2.0], [0.0, 0.0], [-0.5, -1.0], [0.3, 0.1], [0.7, -0.9]];
        let gram = vectors.dot(&vectors.t());
        let factor = semidefinite_cholesky(&gram).unwrap();
        let narrow = pivoted_cholesky(&gram, 2);
        assert_eq!(narrow.ncols(), 3);
        for factor in [factor, narrow] {
            assert!((factor.dot(&factor.t()) - &gram).iter().all(|error| error.abs() < 1e-14));
        }
    }

    #[test]
    fn impossible_overlaps_name_the_first_bad_vector() {
        let too_close = array![[1.0, 1.001], [1.001, 1.0]];
        assert_eq!(semidefinite_cholesky(&too_close), Err(NotSemidefinite { row: 1 }));
        let overlap_with_zero = array![[0.0, 0.1], [0.1, 1.0]];
        assert_eq!(semidefinite_cholesky(&overlap_with_zero), Err(NotSemidefinite { row: 1 }));
    }
}
