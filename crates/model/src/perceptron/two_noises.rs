//! Both noise levels from two rates of disagreement: E on all examples, and E₂ on the far ones, which have |κ| > 1.
//!
//! Let sin θ = ωρ, and let d be a bin's share of the examples times the amount by which its rate is below one half.
//! Both bins together then have d = (1 − 2λ) θ/π. Of that, the far bin has the part
//!
//! ```text
//! q(θ) = (1/θ) ∫₀^θ exp(−1/(2 cos² t)) dt
//! ```
//!
//! which falls with θ and does not depend on λ. So the ratio gives θ, and the sum then gives λ.

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::LazyLock;

/// The most that an estimate of an error rate may be. At one half g vanishes for ever, and beyond
/// it the student learns −B.
pub const ESTIMATE_CAP: f64 = 0.49;

/// The share of the examples that are far, 2Φ(−1).
pub const FAR_SHARE: f64 = 0.317_310_507_862_914_15;

/// With so many cells in θ, cubic interpolation is good to 1e-12.
const CELLS: usize = 2048;

/// q, θ² and dθ²/dq at the ends of each cell. q is flat in θ at zero, but not in θ².
static TABLE: LazyLock<Vec<[f64; 3]>> = LazyLock::new(|| {
    let integrand = |angle: f64| libm::exp(-0.5 / libm::cos(angle).powi(2));
    let (step, mut integral) = (FRAC_PI_2 / CELLS as f64, 0.0);
    let end_of = |cell: usize| {
        let angle = step * cell as f64;
        // Gauss's rule with two nodes.
        let [first, second] =
            [-1.0, 1.0].map(|side| angle - 0.5 * step * (1.0 + side / 3_f64.sqrt()));
        integral += 0.5 * step * (integrand(first) + integrand(second));
        let part = integral / angle;
        [part, angle * angle, 2.0 * angle * angle / (integrand(angle) - part)]
    };
    std::iter::once([integrand(0.0), 0.0, -6.0 / integrand(0.0)])
        .chain((1..=CELLS).map(end_of))
        .collect()
});

/// The θ from 0 to π/2 whose q is nearest to `part`.
fn angle_of(part: f64) -> f64 {
    let cell = TABLE.partition_point(|end| end[0] > part).clamp(1, CELLS);
    let ([from, first, first_slope], [to, last, last_slope]) = (TABLE[cell - 1], TABLE[cell]);
    let (share, rise) = (((part - from) / (to - from)).clamp(0.0, 1.0), last - first);
    let bends = [first_slope, last_slope].map(|slope| slope * (to - from) - rise);
    (first + share * (rise + (1.0 - share) * ((1.0 - share) * bends[0] - share * bends[1]))).sqrt()
}

/// Λ and Ω from E = `all` and E₂ = `far`, where √`q` stands in for ρ.
pub fn beliefs(all: f64, far: f64, q: f64) -> (f64, f64) {
    if q == 0.0 {
        return (0.0, 1.0);
    }
    let near = (all - FAR_SHARE * far) / (1.0 - FAR_SHARE);
    let [of_near, of_far] = [(1.0 - FAR_SHARE, near), (FAR_SHARE, far)]
        .map(|(share, rate)| share * (0.5 - rate.min(ESTIMATE_CAP)));
    let (sum, length) = (of_near + of_far, q.sqrt().min(1.0));
    // The bounds are those of λ ≥ 0 and of ω ≤ 1.
    let angle = angle_of(of_far / sum).max(PI * sum).min(libm::asin(length));
    ((0.5 - 0.5 * PI * sum / angle).max(0.0), (libm::sin(angle) / length).min(1.0))
}

#[cfg(test)]
mod tests {
    use orderpar_math::special::{normal_cdf, normal_density};

    use super::*;

    #[test]
    fn the_true_rates_give_the_true_levels() {
        assert!((FAR_SHARE - 2.0 * normal_cdf(-1.0)).abs() < 1e-15);
        for (flip, overlap, rho) in
            [(0.1, 0.9, 0.8), (0.3, 0.7, 0.5), (0.0, 0.6, 1.0), (0.2, 1.0, 0.99)]
        {
            let sharpness = overlap * rho / f64::sqrt(1.0 - overlap * overlap * rho * rho);
            // The chance that κ < −`from`, by the midpoint rule.
            let beyond = |from: f64| {
                let density = |kappa: f64| {
                    2.0 * normal_density(kappa)
                        * (flip + (1.0 - 2.0 * flip) * normal_cdf(-sharpness * kappa))
                };
                1e-4 * (0..80_000)
                    .map(|cell| density(from + 1e-4 * (f64::from(cell) + 0.5)))
                    .sum::<f64>()
            };
            let found = beliefs(beyond(0.0), beyond(1.0) / FAR_SHARE, rho * rho);
            assert!((found.0 - flip).abs() + (found.1 - overlap).abs() < 1e-6, "{found:?}");
        }
    }
}
