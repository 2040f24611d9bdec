//! Composite Gauss-Legendre rules.

use std::sync::LazyLock;

use orderpar_math::legendre::gauss_legendre;

static RULE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| gauss_legendre(12));

/// The nodes and weights of `count` equal panels from `low` to `high`.
pub fn panels(low: f64, high: f64, count: usize) -> impl Iterator<Item = (f64, f64)> {
    let width = (high - low) / count as f64;
    (0..count).flat_map(move |panel| {
        RULE.iter().map(move |&(x, weight)| (low + (panel as f64 + x) * width, width * weight))
    })
}

/// Intervals that cover (0, `end`), halving towards zero until one is shorter than `finest`.
pub fn graded(end: f64, finest: f64) -> impl Iterator<Item = (f64, f64)> {
    let below = move |high: f64| (if high > finest { 0.5 * high } else { 0.0 }, high);
    std::iter::successors(Some(below(end)), move |&(low, _)| (low > 0.0).then(|| below(low)))
}
