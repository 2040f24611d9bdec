//! The ranges of α that a plot shades, because the verdict does not speak for them.

use super::subject::Curve;
use crate::plot::Shade;

/// The shades of all `curves`, each as dark as the share of the curves that it holds for.
pub(super) fn shades(curves: &[Curve<'_>]) -> Vec<Shade> {
    let judged: Vec<_> = curves.iter().filter(|curve| curve.result.judgement.is_some()).collect();
    let mut shades: Vec<Shade> = Vec::new();
    for range in judged.iter().flat_map(|curve| ranges(curve)) {
        let share = 1.0 / judged.len() as f64;
        match shades.iter_mut().find(|shade| shade.range == range) {
            Some(shade) => shade.share += share,
            None => shades.push(Shade { range, share }),
        }
    }
    shades
}

/// Each stretch of points without a test, out to halfway to its neighbours. An observable that is
/// never judged takes the stretches of its case.
fn ranges(curve: &Curve<'_>) -> Vec<(f64, f64)> {
    let Some(table) = curve.result.tables.last() else { return Vec::new() };
    let asked = &curve.case.check.observables;
    let own = [curve.observable];
    let observables = if asked.contains(&curve.observable) { &own[..] } else { asked };
    let is_judged = |&row: &usize| observables.iter().any(|&it| table.rows[row][it].test.is_some());
    let halfway = |before: usize| 0.5 * (table.alphas[before] + table.alphas[before + 1]);
    let rows: Vec<usize> = (0..table.alphas.len()).collect();
    let range = |stretch: &[usize]| {
        let (&first, &last) = stretch.first().zip(stretch.last())?;
        let start = first.checked_sub(1).map_or(f64::NEG_INFINITY, halfway);
        Some((start, if last + 1 < rows.len() { halfway(last) } else { f64::INFINITY }))
    };
    rows.split(is_judged).filter_map(range).collect()
}
