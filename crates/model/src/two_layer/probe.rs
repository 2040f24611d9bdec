//! What can be learnt of a typed function from its values.

use orderpar_math::special::normal_density;

/// The steepness of erf, which also serves where none can be measured.
pub(super) const USUAL_STEEPNESS: f64 = 3.5;

/// A function that is steeper still counts as this steep, and its averages state a larger error.
pub(super) const MOST_STEEPNESS: f64 = 900.0;

/// Arguments from 0.01 to 30 in size, of both signs, none of them a round number.
pub(super) fn arguments() -> impl Iterator<Item = f64> + Clone {
    (0..160).map(|index| 0.0103 * libm::exp(0.0501 * f64::from(index))).flat_map(|x| [x, -x])
}

/// Lists of `count` arguments of order one, with no pattern in their sizes or signs.
pub(super) fn points(count: usize) -> impl Iterator<Item = Vec<f64>> + Clone {
    let coordinate = |index: usize| 2.5 * libm::sin(libm::pow(1.7 + index as f64, 2.1));
    (0..64).map(move |point| (point * count..(point + 1) * count).map(coordinate).collect())
}

/// The median size of those `values` that are finite and not zero, if there are any.
pub(super) fn typical(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sizes = Vec::from_iter(values.filter(|it| it.is_normal()).map(f64::abs));
    sizes.sort_by(f64::total_cmp);
    sizes.get(sizes.len() / 2).copied()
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

/// The steepness at which the trapezoid rule averages `function` over a standard normal.
///
/// That rule errs by the integrand's spectrum at multiples of 2π/step. The spectrum of a wave has gaps,
/// so a grid that happens to be right proves nothing, and the highest frequency is sought from above.
pub(super) fn steepness(function: impl Fn(f64) -> f64) -> f64 {
    /// Pairs of a radius and the error that a rule with it may have: of the finest rule, and of one
    /// that is coarser than any in use, which leaves room for a wave in a field of any variance.
    const DEMANDS: [(f64, f64); 2] = [(7.5, 5e-10), (4.5, 1e-5)];
    /// The normal density blurs the spectrum over a few units, so no peak hides between these.
    const SPACING: f64 = 2.0;
    const REACH: f64 = 9.0;

    let step = 0.5 * trapezoid_step(DEMANDS[0].0, MOST_STEEPNESS);
    let nodes = (0..(2.0 * REACH / step) as u32).map(|index| step * f64::from(index) - REACH);
    let terms = Vec::from_iter(nodes.map(|x| function(x) * normal_density(x)));
    let total: f64 = terms.iter().map(|term| term.abs()).sum();
    // By Horner's rule in exp(i · frequency · step).
    let amplitude = |frequency: f64| {
        let (sine, cosine) = libm::sincos(frequency * step);
        let turn =
            |(re, im): (f64, f64), term| (re * cosine - im * sine + term, re * sine + im * cosine);
        let (re, im) = terms.iter().fold((0.0, 0.0), turn);
        libm::hypot(re, im)
    };
    let frequencies = (0..=(std::f64::consts::PI / step / SPACING) as u32).map(f64::from);
    let spectrum = Vec::from_iter(frequencies.map(|index| amplitude(SPACING * index)));
    let needed = |(radius, error): (f64, f64)| {
        let highest = spectrum.iter().rposition(|&it| it.is_nan() || it > error * total);
        (SPACING * highest.map_or(0.0, |it| it as f64 + 0.5) / radius).powi(2) - 1.0
    };
    DEMANDS.into_iter().map(needed).fold(0.5 * USUAL_STEEPNESS, f64::max).min(MOST_STEEPNESS)
}
