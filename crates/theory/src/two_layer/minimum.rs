//! The minimum of a function of one variable.

/// The place and the value of the minimum between `low` and `high`, by golden sections, which need
/// no smoothness. Each of `steps` shrinks the interval to 0.618 of its length.
pub fn golden_section(
    function: impl Fn(f64) -> f64,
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
