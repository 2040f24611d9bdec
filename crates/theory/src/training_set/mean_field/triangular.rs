//! Solves with a lower triangular L whose rows are packed, each ending in its inverse diagonal entry.
//!
//! The systems are small and very many. Four rows at a time keep the processor from waiting on one
//! chain of sums.

/// The entries in so many `rows`.
#[inline]
pub fn triangle(rows: usize) -> usize {
    rows * (rows + 1) / 2
}

/// Replaces `LANES` right-hand sides x by L⁻¹x.
#[inline]
pub fn solve<const LANES: usize>(factor: &[f64], x: &mut [[f64; LANES]]) {
    let single = x.len() % 4;
    for first in 0..single {
        solve_rows::<1, LANES>(factor, first, x);
    }
    for first in (single..x.len()).step_by(4) {
        solve_rows::<4, LANES>(factor, first, x);
    }
}

#[inline(always)]
fn rows_from<const ROWS: usize>(factor: &[f64], first: usize) -> [&[f64]; ROWS] {
    let mut rows = [factor; ROWS];
    for (offset, row) in rows.iter_mut().enumerate() {
        *row = &factor[triangle(first + offset)..][..first + offset + 1];
    }
    rows
}

#[inline(always)]
fn solve_rows<const ROWS: usize, const LANES: usize>(
    factor: &[f64],
    first: usize,
    x: &mut [[f64; LANES]],
) {
    let rows = rows_from::<ROWS>(factor, first);
    let subtract = |sum: &mut [f64; LANES], entry: f64, solved: [f64; LANES]| {
        sum.iter_mut().zip(solved).for_each(|(sum, solved)| *sum -= entry * solved);
    };
    let mut sums = [[0.0; LANES]; ROWS];
    sums.copy_from_slice(&x[first..first + ROWS]);
    for (column, &solved) in x[..first].iter().enumerate() {
        for (sum, row) in sums.iter_mut().zip(&rows) {
            subtract(sum, row[column], solved);
        }
    }
    for offset in 0..ROWS {
        let mut solved = sums[offset];
        solved.iter_mut().for_each(|lane| *lane *= rows[offset][first + offset]);
        for later in offset + 1..ROWS {
            subtract(&mut sums[later], rows[later][first + offset], solved);
        }
        x[first + offset] = solved;
    }
}

/// Replaces x by L⁻ᵀx.
#[inline]
pub fn solve_transposed(factor: &[f64], x: &mut [f64]) {
    let single = x.len() % 4;
    for block in (0..x.len() / 4).rev() {
        solve_columns::<4>(factor, single + 4 * block, x);
    }
    for first in (0..single).rev() {
        solve_columns::<1>(factor, first, x);
    }
}

#[inline(always)]
fn solve_columns<const ROWS: usize>(factor: &[f64], first: usize, x: &mut [f64]) {
    let rows = rows_from::<ROWS>(factor, first);
    let mut solved = [0.0; ROWS];
    for offset in (0..ROWS).rev() {
        let column = first + offset;
        let known: f64 = (offset + 1..ROWS).map(|later| rows[later][column] * solved[later]).sum();
        solved[offset] = (x[column] - known) * rows[offset][column];
        x[column] = solved[offset];
    }
    for (column, entry) in x[..first].iter_mut().enumerate() {
        *entry -= rows.iter().zip(&solved).map(|(row, solved)| row[column] * solved).sum::<f64>();
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Array2};

    use super::*;

    #[test]
    fn both_solves_undo_a_plain_product() {
        for size in 0..14 {
            let entry = |i: usize, k: usize| 1.5 + ((7 * i + 3 * k) as f64).sin();
            let dense =
                Array2::from_shape_fn((size, size), |(i, k)| f64::from(k <= i) * entry(i, k));
            let packed: Vec<f64> = (0..size)
                .flat_map(|i| (0..i).map(move |k| entry(i, k)).chain([entry(i, i).recip()]))
                .collect();
            let wanted = Array1::from_shape_fn(size, |i| (i as f64).cos());
            let mut lanes: Vec<_> = dense.dot(&wanted).iter().map(|&x| [x, -2.0 * x]).collect();
            let mut single = dense.t().dot(&wanted).to_vec();
            solve(&packed, &mut lanes);
            solve_transposed(&packed, &mut single);
            for ((&x, [first, second]), back) in wanted.iter().zip(lanes).zip(single) {
                let errors = [first - x, second + 2.0 * x, back - x];
                assert!(errors.iter().all(|error| error.abs() < 1e-10), "size {size}");
            }
        }
    }
}
