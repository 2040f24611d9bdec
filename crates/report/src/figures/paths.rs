//! What a learning curve shows of the paths of the diffusion.

use orderpar_compare::{Diffusion, PathSample, Range, Table};
use orderpar_model::{Observables, TabulatedCurve};

use super::subject::{Curve, statistic};
use crate::plot::Point;

/// The paths' centre, and the band that holds the middle 68% of them.
pub(super) fn line_and_band(
    curve: &Curve<'_>,
    table: &Table,
    diffusion: &Diffusion,
) -> (Vec<(f64, f64)>, Vec<Point>) {
    let (case, statistic) = (curve.case, statistic(curve.shown));
    let range = table.alphas[0]..=table.alphas[table.alphas.len() - 1];
    // A user's table takes the paths with it, as it does in the verdict.
    let excess = |(&alpha, cells): (&f64, &Vec<orderpar_compare::Cell>)| {
        let paths = diffusion.at(alpha, curve.observable).map(|it| it.sample.median);
        (
            alpha,
            cells[curve.observable]
                .predicted_median
                .zip(paths)
                .map_or(f64::NAN, |(shifted, own)| shifted - own),
        )
    };
    let excess = TabulatedCurve::new(table.alphas.iter().zip(&table.rows).map(excess).collect());
    let point = |&alpha: &f64| {
        let centre = |observable| {
            diffusion.at(alpha, observable).map(|it| it.sample.estimate(statistic).value)
        };
        let is_resolved = centre(Observables::EPS_G)?.abs() >= case.observables.resolution()
            || !case.observables.follows_eps_g(curve.observable, alpha);
        let PathSample { middle: Range { low, high }, .. } =
            diffusion.at(alpha, curve.observable)?;
        let excess = excess.at(alpha).filter(|_| is_resolved)?;
        let band = Point { x: alpha, y: 0.5 * (low + high) + excess, error: 0.5 * (high - low) };
        Some(((alpha, centre(curve.observable)? + excess), band))
    };
    diffusion.alphas.iter().filter(|alpha| range.contains(alpha)).filter_map(point).unzip()
}

pub(super) fn caption(has_runs: bool) -> String {
    let of_runs = " Points: simulation, with one standard error. Below: simulation less the paths.";
    format!(
        "Coloured lines: the paths of the diffusion. Shaded: the middle 68% of them at the largest N. \
         Thin and grey: the limit N → ∞.{}",
        if has_runs { of_runs } else { "" }
    )
}
