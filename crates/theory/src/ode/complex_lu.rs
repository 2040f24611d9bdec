//! The linear systems of implicit steps. faer's complex kernels are scalar in a build that gives the same bits on every
//! machine, and take several times as long as these plain loops.

use faer::{Mat, c64};
use fearless_simd::{Level, dispatch};

/// The factors of a matrix, by Gaussian elimination with row pivots. A singular one gives solutions that are not finite.
pub struct ComplexLu {
    /// Each row's place in the matrix, and its real and imaginary parts.
    rows: Vec<(usize, Vec<f64>, Vec<f64>)>,
}

impl ComplexLu {
    /// For `shift` − `matrix`.
    pub fn shifted(matrix: &Mat<f64>, shift: c64) -> Self {
        let size = matrix.nrows();
        let mut rows = Vec::from_iter((0..size).map(|i| {
            let (mut real, mut imaginary) =
                (Vec::from_iter(matrix.row(i).iter().map(|it| -it)), vec![0.0; size]);
            (real[i], imaginary[i]) = (real[i] + shift.re, shift.im);
            (i, real, imaginary)
        }));
        dispatch!(Level::new(), _simd => for column in 0..size {
            let height = |row: usize| rows[row].1[column].abs() + rows[row].2[column].abs();
            let best = (column..size).fold(column, |best, row| if height(row) > height(best) { row } else { best });
            rows.swap(column, best);
            let (above, below) = rows.split_at_mut(column + 1);
            let (pivot_real, pivot_imaginary) = (&above[column].1[column..], &above[column].2[column..]);
            let inverse = c64::new(pivot_real[0], pivot_imaginary[0]).inv();
            for (_, real, imaginary) in below {
                let share = c64::new(real[column], imaginary[column]) * inverse;
                let entries = real[column..].iter_mut().zip(&mut imaginary[column..]);
                for ((real, imaginary), (re, im)) in entries.zip(pivot_real.iter().zip(pivot_imaginary)) {
                    *real -= share.re * re - share.im * im;
                    *imaginary -= share.re * im + share.im * re;
                }
                (real[column], imaginary[column]) = (share.re, share.im);
            }
        });
        Self { rows }
    }

    /// The inverse of the matrix, times `side`.
    pub fn solve(&self, side: Vec<c64>) -> Vec<c64> {
        let entry = |i: usize, k: usize| c64::new(self.rows[i].1[k], self.rows[i].2[k]);
        let mut x = Vec::from_iter(self.rows.iter().map(|row| side[row.0]));
        for i in 0..x.len() {
            x[i] = x[i] - (0..i).map(|k| entry(i, k) * x[k]).sum::<c64>();
        }
        for i in (0..x.len()).rev() {
            x[i] = (x[i] - (i + 1..x.len()).map(|k| entry(i, k) * x[k]).sum::<c64>()) / entry(i, i);
        }
        x
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_solution_gives_back_its_side() {
        let (matrix, shift) = (
            Mat::from_fn(19, 19, |i, k| ((i * i + 3 * k * k * i) as f64).sin()),
            c64::new(0.01, 0.02),
        );
        let side = Vec::from_iter((0..19).map(|i| c64::new(f64::from(i), 1.0)));
        let x = ComplexLu::shifted(&matrix, shift).solve(side.clone());
        for (i, side) in side.iter().enumerate() {
            let image = shift * x[i] - (0..19).map(|k| matrix[(i, k)] * x[k]).sum::<c64>();
            assert!((image - side).norm_sqr() < 1e-18);
        }
    }
}
