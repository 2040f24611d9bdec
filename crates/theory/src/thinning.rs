//! Fewer steps in place of a long table, for the order 1/N, which pays dearly for each.
//!
//! A run of rows becomes two steps with the same mean, variance and skew over its length: the two-point
//! Gauss rule of its values. The equations are nearly polynomial in a rate, so what they gain over the
//! run changes only at the fourth order in its spread.

use orderpar_model::Schedule;

/// A table with no more rows is left as it is.
const FEW_ROWS: usize = 300;
/// A run may go on while its values lie within this share of each other, or while it is too short for
/// anything to relax: the integral of max(1, |value|) is below the second figure.
const SPREAD: f64 = 0.08;
const DURATION: f64 = 0.2;

/// Thins `schedule` up to the last of the increasing `alphas`. It keeps its value at each of them.
pub fn thin(schedule: &mut Schedule, alphas: &[f64]) {
    let Schedule::Steps(rows) = schedule else { return };
    if rows.len() <= FEW_ROWS {
        return;
    }
    let (mut thinned, mut first) = (Vec::new(), 0);
    for &alpha in alphas {
        // The rows on both sides of an α, which may lie on the edge between them.
        let after = rows.partition_point(|row| row.0 <= alpha);
        let before = rows.partition_point(|row| row.0 < alpha).saturating_sub(1);
        while first < before {
            let last = first + run_length(&rows[first..=before]);
            thinned.extend(two_steps(&rows[first..=last]));
            first = last;
        }
        thinned.extend(&rows[first..after]);
        first = after;
    }
    *schedule = Schedule::Steps(thinned.into());
}

/// How many of the first `rows` make a run. The last row only marks the end.
fn run_length(rows: &[(f64, f64)]) -> usize {
    let (mut least, mut most, mut duration) = (f64::INFINITY, f64::NEG_INFINITY, 0.0);
    let fits = |&&[(start, value), (end, _)]: &&[(f64, f64); 2]| {
        (least, most) = (least.min(value), most.max(value));
        duration += (end - start) * value.abs().max(1.0);
        most - least <= SPREAD * most.abs() || duration <= DURATION
    };
    rows.array_windows().take_while(fits).count().max(1)
}

/// The steps for a run, whose last row only marks its end.
fn two_steps(rows: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let (begin, length) = (rows[0].0, rows[rows.len() - 1].0 - rows[0].0);
    let mean_of = |function: &dyn Fn(f64, f64) -> f64| {
        let term = |&[(start, value), (end, _)]: &[(f64, f64); 2]| {
            (end - start) * function(0.5 * (start + end), value)
        };
        rows.array_windows().map(term).sum::<f64>() / length
    };
    let mean = mean_of(&|_, value| value);
    let spread = mean_of(&|_, value| (value - mean).powi(2)).sqrt();
    let values = || rows[..rows.len() - 1].iter().map(|row| row.1);
    // Round-off must not take a value out of its range, such as a rate below zero.
    let (least, most) =
        (values().fold(f64::INFINITY, f64::min), values().fold(f64::NEG_INFINITY, f64::max));
    if spread <= 1e-12 * mean.abs() {
        return vec![(begin, mean.clamp(least, most))];
    }
    let half_skew = 0.5 * mean_of(&|_, value| ((value - mean) / spread).powi(3));
    let reach =
        half_skew.hypot(1.0).copysign(mean_of(&|time, value| (time - begin) * (value - mean)));
    let (early, late) = (half_skew - reach, half_skew + reach);
    let level = |score: f64| (mean + spread * score).clamp(least, most);
    vec![(begin, level(early)), (begin + length * late / (late - early), level(late))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thinned_table_keeps_its_moments_and_its_recorded_values() {
        let smooth: fn(f64) -> f64 = |alpha| 1.0 / (1.0 + alpha);
        let jagged: fn(f64) -> f64 = |alpha| (1e4 * alpha * alpha).sin().abs();
        for function in [smooth, jagged] {
            let times = || (0..10_000).map(|row| 0.002 * f64::from(row));
            let whole = Schedule::Steps(times().map(|alpha| (alpha, function(alpha))).collect());
            let (mut thinned, alphas) = (whole.clone(), [0.0, 0.003, 7.0, 19.5]);
            thin(&mut thinned, &alphas);
            assert!(thinned.breakpoints(20.0).len() < 250);
            let integral = |schedule: &Schedule, power: i32| {
                let edges = [vec![0.0], schedule.breakpoints(7.0), vec![7.0]].concat();
                edges
                    .array_windows()
                    .map(|&[from, to]| (to - from) * schedule.at(from).powi(power))
                    .sum::<f64>()
            };
            assert!(
                (1..=3).all(
                    |power| (integral(&whole, power) - integral(&thinned, power)).abs() < 1e-10
                )
            );
            assert!(alphas.iter().all(|&alpha| whole.at(alpha) == thinned.at(alpha)));
        }
    }
}
