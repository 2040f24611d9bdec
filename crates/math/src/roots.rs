//! Roots and minima.

use ndarray::Array1;

/// The point between `inside` and `outside` at which `holds` stops being true, to 1e-12.
pub fn bisect<E>(
    mut inside: f64,
    mut outside: f64,
    holds: impl Fn(f64) -> Result<bool, E>,
) -> Result<f64, E> {
    while (outside - inside).abs() > 1e-12 {
        let middle = 0.5 * (inside + outside);
        *(if holds(middle)? { &mut inside } else { &mut outside }) = middle;
    }
    Ok(0.5 * (inside + outside))
}

/// A point between two at which `function` has the given values of opposite sign, where it changes
/// sign. This is regula falsi with the Illinois rule, to about 1e-10.
pub fn sign_change(
    mut function: impl FnMut(f64) -> f64,
    mut far: (f64, f64),
    mut near: (f64, f64),
) -> f64 {
    for _ in 0..60 {
        let x = near.0 - near.1 * (near.0 - far.0) / (near.1 - far.1);
        if (x - near.0).abs() < 1e-10 || x.is_nan() {
            return x;
        }
        let value = function(x);
        far = if (value < 0.0) == (near.1 < 0.0) { (far.0, 0.5 * far.1) } else { near };
        near = (x, value);
    }
    near.0
}

/// What Newton's method does at one point.
pub struct NewtonStep {
    /// What is subtracted from the point.
    pub correction: Array1<f64>,
    /// Whether the point is then near enough.
    pub is_last: bool,
}

/// Newton's method from `point`, for at most `iterations`. `step` solves the linear equations, damps
/// the result as the problem needs, and gives nothing where the search should be given up.
pub fn newton(
    mut point: Array1<f64>,
    iterations: usize,
    mut step: impl FnMut(&Array1<f64>) -> Option<NewtonStep>,
) -> Option<Array1<f64>> {
    for _ in 0..iterations {
        let NewtonStep { correction, is_last } = step(&point)?;
        point -= &correction;
        if is_last {
            return Some(point);
        }
    }
    None
}

/// The place and the value of the minimum between `low` and `high`, by golden sections, which need
/// no smoothness. Each of `steps` shrinks the interval to 0.618 of its length.
pub fn golden_section(
    mut function: impl FnMut(f64) -> f64,
    low: f64,
    high: f64,
    steps: usize,
) -> (f64, f64) {
    let golden = 0.5 * (5.0_f64.sqrt() - 1.0);
    let (mut near, mut far) = (low, high);
    let first = low + golden * (high - low);
    let mut best = (first, function(first));
    for _ in 0..steps {
        let trial = far + golden * (near - far);
        let value = function(trial);
        if value < best.1 {
            (far, best) = (best.0, (trial, value));
        } else {
            (near, far) = (far, trial);
        }
    }
    best
}

/// Like [`golden_section`], around the least of the `values` that the function takes on `grid`.
pub fn refine_grid_minimum(
    function: impl Fn(f64) -> f64,
    grid: &[f64],
    values: &[f64],
    steps: usize,
) -> (f64, f64) {
    let best = (0..grid.len()).fold(0, |best, k| if values[k] < values[best] { k } else { best });
    let (low, high) = (grid[best.saturating_sub(1)], grid[(best + 1).min(grid.len() - 1)]);
    let refined = golden_section(function, low, high, steps);
    if refined.1 < values[best] { refined } else { (grid[best], values[best]) }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;
    use std::f64::consts::SQRT_2;

    use super::*;

    #[test]
    fn each_method_finds_the_root_of_two() {
        let Ok(bisected) = bisect(0.0, 3.0, |x| Ok::<_, Infallible>(x * x < 2.0));
        let step = |x: &Array1<f64>| {
            let correction = (x * x - 2.0) / (2.0 * x);
            Some(NewtonStep { is_last: correction[0].abs() < 1e-9, correction })
        };
        let by_newton = newton(Array1::ones(1), 10, step).unwrap()[0];
        let least = golden_section(|x| (x * x - 2.0).abs(), 0.0, 3.0, 60).0;
        let crossed = sign_change(|x| x * x - 2.0, (0.0, -2.0), (3.0, 7.0));
        assert!([bisected, by_newton, least, crossed].iter().all(|x| (x - SQRT_2).abs() < 1e-11));
        assert_eq!(newton(Array1::ones(1), 2, step), None);
    }
}
