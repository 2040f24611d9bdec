//! What can be learnt of a typed function from its values.

use orderpar_math::special::normal_density;

/// The steepness of erf, which also serves where none can be measured.
pub(super) const USUAL_STEEPNESS: f64 = 3.5;

/// A function that is steeper still counts as this steep, and its averages state a larger error.
const MOST_STEEPNESS: f64 = 900.0;

/// Arguments from 0.01 to 30 in size, of both signs, none of them a round number.
pub(super) fn arguments() -> impl Iterator<Item = f64> + Clone {
    (0..160).map(|index| 0.0103 * libm::exp(0.0501 * f64::from(index))).flat_map(|x| [x, -x])
}

/// Lists of `count` arguments of order one, with no pattern in their sizes or signs.
pub(super) fn points(count: usize) -> impl Iterator<Item = Vec<f64>> + Clone {
    let coordinate = |index: usize| 2.5 * libm::sin(libm::pow(1.7 + index as f64, 2.1));
    (0..64).map(move |point| (point * count..(point + 1) * count).map(coordinate).collect())
}

/// Whether two values differ by no more than round-off.
pub(super) fn is_same(first: f64, second: f64) -> bool {
    (first - second).abs() <= 1e-13 * (first.abs() + second.abs()) + 1e-15
}

/// The step of the trapezoid rule along a standard normal that ends at `radius`. `roughness` is the
/// integrand's steepness, times the sum of the squared rates at which the normal moves its fields.
///
/// The rule errs by the integrand's spectrum at 2π/step. That of a product of smooth units is about
/// Gaussian, so this step balances the error with that of the cut-off.
pub fn trapezoid_step(radius: f64, roughness: f64) -> f64 {
    std::f64::consts::TAU / (radius * (1.0 + roughness).sqrt())
}

/// The least steepness at which the trapezoid rule averages `function` over a standard normal to
/// 1e-9. Its error shows as the difference between shifted grids.
pub(super) fn steepness(function: impl Fn(f64) -> f64) -> f64 {
    let is_enough = |&steepness: &f64| {
        let step = trapezoid_step(7.5, steepness);
        let last = (10.0 / step) as i32;
        let [first, second, third] = [0.07, 0.32, 0.57].map(|shift| {
            let nodes = (-last..=last).map(|index| step * (f64::from(index) + shift));
            nodes.map(|x| function(x) * normal_density(x)).sum::<f64>()
        });
        (first - second).abs().max((first - third).abs()) <= 1e-9 * first.abs()
    };
    let ladder = std::iter::successors(Some(0.5 * USUAL_STEEPNESS), |it| Some(1.42 * it));
    ladder.take_while(|&it| it < MOST_STEEPNESS).find(is_enough).unwrap_or(MOST_STEEPNESS)
}
