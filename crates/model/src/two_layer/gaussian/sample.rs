//! Means over random normals, which check the quadratures.

use orderpar_math::linalg::dot;

/// The examples take turns to have so much more squared length than standard normals have. The wide ones
/// reach events of up to eight standard deviations, and heavy tails. With half of them standard, the
/// variance is at most twice that of plain sampling.
const WIDENINGS: [f64; 4] = [0.0, 12.0, 0.0, 48.0];

/// The mean of a `function` of so many standard normals, and its standard error. It is unbiased where
/// `examples` is a multiple of four. `normal` draws standard normals.
pub(crate) fn sampled_mean(
    dimensions: usize,
    examples: u64,
    normal: &mut dyn FnMut() -> f64,
    mut function: impl FnMut(&[f64]) -> f64,
) -> (f64, f64) {
    let variances = WIDENINGS.map(|widening| 1.0 + widening / dimensions as f64);
    let logs = variances.map(|variance| dimensions as f64 * libm::log(variance));
    let (mut normals, mut sum, mut squares) = (vec![0.0; dimensions], 0.0, 0.0);
    for variance in variances.iter().cycle().take(examples as usize) {
        normals.fill_with(|| variance.sqrt() * normal());
        // The density of the mixture over that of standard normals.
        let square = dot(&normals, &normals);
        let ratio = |(it, log): (&f64, f64)| libm::exp(0.5 * (square * (1.0 - it.recip()) - log));
        let density = variances.iter().zip(logs).map(ratio).sum::<f64>() / WIDENINGS.len() as f64;
        let term = function(&normals) / density;
        // So far out, a formula may overflow where no input ever goes.
        if term.is_finite() || density < 1e12 {
            (sum, squares) = (sum + term, squares + term * term);
        }
    }
    let count = examples as f64;
    (sum / count, (squares - sum * sum / count).max(0.0).sqrt() / count)
}
