//! Derivatives of a vector function by central differences.

use ndarray::{Array1, Array2};

use super::linalg::symmetric_eigen;

/// The matrix ∂`function`/∂x at `point`, with one step for each coordinate.
pub fn jacobian<E>(
    mut function: impl FnMut(&Array1<f64>) -> Result<Array1<f64>, E>,
    point: &Array1<f64>,
    steps: &Array1<f64>,
) -> Result<Array2<f64>, E> {
    let mut columns = Vec::with_capacity(point.len());
    for (index, &step) in steps.iter().enumerate() {
        let mut at = |shift: f64| {
            let mut moved = point.clone();
            moved[index] += shift;
            function(&moved)
        };
        columns.push((at(step)? - at(-step)?) / (2.0 * step));
    }
    let rows = columns.first().map_or(0, Array1::len);
    Ok(Array2::from_shape_fn((rows, columns.len()), |(row, column)| columns[column][row]))
}

/// ½ Σ_ab `covariance`_ab ∂²`function`/∂x_a∂x_b, from one second difference along each principal
/// axis. NaN if the covariance is not finite.
pub fn mean_curvature<E>(
    mut function: impl FnMut(&Array1<f64>) -> Result<Array1<f64>, E>,
    point: &Array1<f64>,
    steps: &Array1<f64>,
    covariance: &Array2<f64>,
) -> Result<Array1<f64>, E> {
    let centre = function(point)?;
    let scaled = Array2::from_shape_fn(covariance.dim(), |(a, b)| {
        covariance[[a, b]] / (steps[a] * steps[b])
    });
    let Some((variances, axes)) = symmetric_eigen(&scaled) else { return Ok(centre * f64::NAN) };
    let mut sum = Array1::zeros(centre.len());
    for (&variance, axis) in variances.iter().zip(axes.columns()).filter(|(v, _)| **v != 0.0) {
        let shift = steps * &axis;
        let sides = function(&(point + &shift))? + function(&(point - &shift))?;
        sum.scaled_add(0.5 * variance, &(sides - 2.0 * &centre));
    }
    Ok(sum)
}
