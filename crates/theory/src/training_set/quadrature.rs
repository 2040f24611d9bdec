//! Composite Gauss-Legendre rules.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use gauss_quad::GaussLegendre;

static RULE: LazyLock<GaussLegendre> =
    LazyLock::new(|| GaussLegendre::new(const { NonZeroUsize::new(12).unwrap() }));

/// The nodes and weights of `count` equal panels from `low` to `high`.
pub fn panels(low: f64, high: f64, count: usize) -> impl Iterator<Item = (f64, f64)> {
    let half = 0.5 * (high - low) / count as f64;
    (0..count).flat_map(move |panel| {
        let middle = low + (2 * panel + 1) as f64 * half;
        let nodes = RULE.as_node_weight_pairs().iter();
        nodes.map(move |&(x, weight)| (middle + half * x, half * weight))
    })
}

/// Intervals that cover (0, `end`), halving towards zero until one is shorter than `finest`.
pub fn graded(end: f64, finest: f64) -> impl Iterator<Item = (f64, f64)> {
    let below = move |high: f64| (if high > finest { 0.5 * high } else { 0.0 }, high);
    std::iter::successors(Some(below(end)), move |&(low, _)| (low > 0.0).then(|| below(low)))
}
