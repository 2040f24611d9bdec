//! The eigenvalues and eigenvectors of a symmetric matrix: Householder's reduction to three diagonals, and then QR steps
//! with Wilkinson's shift (Golub and Van Loan, Matrix Computations, 8.3).
//!
//! Every long loop adds multiples of rows to each other, which gives the same bits at any width of vectors.

use fearless_simd::{Level, dispatch};
use ndarray::Array2;

use super::{add_scaled, dot};

/// The eigenvalues of a finite `matrix` in decreasing order, and an eigenvector for each, as rows.
pub fn symmetric_eigen(matrix: &Array2<f64>) -> (Vec<f64>, Array2<f64>) {
    let size = matrix.nrows();
    let (mut entries, mut vectors) =
        (Vec::from_iter(matrix.iter().copied()), vec![0.0; size * size]);
    vectors.iter_mut().step_by(size + 1).for_each(|entry| *entry = 1.0);
    let values = dispatch!(Level::new(), _simd => {
        let mut beside = reduce(&mut entries, &mut vectors, size);
        let mut values = Vec::from_iter(entries.iter().copied().step_by(size + 1));
        diagonalise(&mut values, &mut beside, &mut vectors);
        values
    });
    let mut order = Vec::from_iter(0..size);
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    (
        order.iter().map(|&index| values[index]).collect(),
        Array2::from_shape_fn((size, size), |(row, column)| vectors[order[row] * size + column]),
    )
}

/// Leaves the diagonal of the reduced matrix on that of `matrix`, and returns the one beside it. Each reflection is
/// also applied to the rows of `vectors`.
#[inline(always)]
fn reduce(matrix: &mut [f64], vectors: &mut [f64], size: usize) -> Vec<f64> {
    let mut beside = Vec::with_capacity(size);
    for first in 1..size {
        let mut normal = matrix[(first - 1) * size + first..first * size].to_vec();
        let length = dot(&normal, &normal).sqrt().copysign(normal[0]);
        beside.push(-length);
        if length.abs() < 1e-150 {
            continue;
        }
        normal[0] += length;
        // The reflection is 1 − `weight` n nᵀ.
        let weight = 1.0 / (length * normal[0]);
        let (mut image, mut shares) = (vec![0.0; normal.len()], vec![0.0; size]);
        for (row, &entry) in (first..).zip(&normal) {
            add_scaled(&mut image, weight * entry, &matrix[row * size + first..]);
            add_scaled(&mut shares, weight * entry, &vectors[row * size..]);
        }
        let along = 0.5 * weight * dot(&image, &normal);
        add_scaled(&mut image, -along, &normal);
        for (index, row) in (first..size).enumerate() {
            let own = &mut matrix[row * size + first..];
            add_scaled(own, -normal[index], &image);
            add_scaled(own, -image[index], &normal);
            add_scaled(&mut vectors[row * size..], -normal[index], &shares);
        }
    }
    beside
}

/// Rotates until nothing is left `beside` the `diagonal`. Each rotation is also applied to the rows of `vectors`.
#[inline(always)]
fn diagonalise(diagonal: &mut [f64], beside: &mut [f64], vectors: &mut [f64]) {
    let size = diagonal.len();
    let negligible =
        f64::EPSILON * diagonal.iter().chain(&*beside).fold(0.0, |most, it| it.abs().max(most));
    while let Some(end) = beside.iter().rposition(|it| it.abs() > negligible) {
        let start =
            beside[..end].iter().rposition(|it| it.abs() <= negligible).map_or(0, |gap| gap + 1);
        let (half, last) = (0.5 * (diagonal[end] - diagonal[end + 1]), beside[end]);
        let shift =
            diagonal[end + 1] - last * last / (half + libm::hypot(half, last).copysign(half));
        // Each rotation turns the second of these into the first. After the first step, that is a bulge.
        let (mut kept, mut bulge) = (diagonal[start] - shift, beside[start]);
        for k in start..=end {
            let length = libm::hypot(kept, bulge);
            let (cosine, sine) =
                if length > 0.0 { (kept / length, bulge / length) } else { (1.0, 0.0) };
            if k > start {
                beside[k - 1] = length;
            }
            let slant = sine * (diagonal[k + 1] - diagonal[k]) + 2.0 * cosine * beside[k];
            diagonal[k] += sine * slant;
            diagonal[k + 1] -= sine * slant;
            beside[k] = cosine * slant - beside[k];
            if k < end {
                (kept, bulge) = (beside[k], sine * beside[k + 1]);
                beside[k + 1] *= cosine;
            }
            let (upper, lower) = vectors[k * size..][..2 * size].split_at_mut(size);
            for (a, b) in upper.iter_mut().zip(lower) {
                (*a, *b) = (cosine * *a + sine * *b, cosine * *b - sine * *a);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array1;

    use super::*;

    #[test]
    fn the_factors_give_the_matrix_back_even_if_it_is_singular() {
        for (size, rank) in [(1, 1), (2, 2), (7, 7), (30, 4), (5, 0)] {
            let factor = Array2::from_shape_fn((size, rank), |(i, k)| {
                ((i * i * 7 + k * i + 3 * k) as f64).cos()
            });
            let matrix = factor.dot(&factor.t());
            let (values, vectors) = symmetric_eigen(&matrix);
            let back = (&vectors.t() * &Array1::from(values.clone())).dot(&vectors);
            let errors = (back - matrix)
                .into_iter()
                .chain(vectors.dot(&vectors.t()) - Array2::<f64>::eye(size));
            assert!(errors.map(f64::abs).all(|error| error < 1e-12), "{size}");
            assert!(values.is_sorted_by(|a, b| a >= b));
        }
    }
}
