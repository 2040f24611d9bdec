//! The dynamical replica theory: a closure that is approximate, and whose cost is linear in α.
//!
//! It takes all students with the same R, Q and law of the fields on the stored examples as equally
//! likely. At each node of teacher's fields and label, the part u of the student's fields outside the
//! teacher's span has a mean μ and a covariance Δ, which obey the equations of `motion`. Those need the
//! shape of that law too, which a `cloud` of particles carries, and the overlap of two such students,
//! from the `saddle`. Independent runs give the sampling error, and one more with steps twice as long gives
//! theirs.

mod cloud;
mod motion;
mod run;
mod saddle;

use orderpar_model::Dynamics;

use super::description::Description;
use crate::{Curve, Gauge, TheoryError, parallel};
use run::{ClosureRun, Sampling};

/// The independent runs, and Student's quantile for their mean at 95%.
const RUNS: u64 = 8;
const QUANTILE: f64 = 2.36;

/// The recorded quantities at `alphas`, and their numerical errors. Those of the closure itself are
/// not among them.
pub fn curve(
    dynamics: &Dynamics,
    description: &impl Description,
    ratio: f64,
    alphas: &[f64],
) -> Result<Curve, TheoryError> {
    match description.start().outside.nrows() {
        1 => solve::<1>(dynamics, description, ratio, alphas),
        2 => solve::<2>(dynamics, description, ratio, alphas),
        3 => solve::<3>(dynamics, description, ratio, alphas),
        _ => solve::<4>(dynamics, description, ratio, alphas),
    }
}

fn solve<const K: usize>(
    dynamics: &Dynamics,
    description: &impl Description,
    ratio: f64,
    alphas: &[f64],
) -> Result<Curve, TheoryError> {
    let nodes = description.nodes();
    let (gauge, share) = (Gauge::current(), 1.0 / (RUNS + 2) as f64);
    let follow = |sampling| {
        let run = ClosureRun::<K, _>::new(dynamics, description, &nodes, ratio, sampling);
        gauge.part(share, || run.curve(alphas))
    };
    let sampled = || {
        let run = |seed| {
            follow(Sampling::Particles { seed, stretch: if seed == RUNS { 2.0 } else { 1.0 } })
        };
        let runs = parallel::try_map(RUNS as usize + 1, |seed| run(seed as u64))?;
        Ok::<_, TheoryError>(average(&runs[..RUNS as usize], &runs[RUNS as usize]))
    };
    if !description.is_affine() {
        return sampled();
    }
    let mut curve = follow(Sampling::Exact)?;
    // An error rate depends on the shape of the law, even where the steps do not.
    if dynamics.perceptron().is_some() {
        let shapes = sampled()?;
        curve.rows.truncate(shapes.rows.len());
        for ((row, sampled), errors) in curve.rows.iter_mut().zip(shapes.rows).zip(shapes.errors) {
            let last = row.len() - 1;
            row[last] = sampled[last];
            curve.errors.push([&vec![0.0; last], &errors[last..]].concat());
        }
        curve.stopped = curve.stopped.or(shapes.stopped);
    }
    Ok(curve)
}

/// The mean of the `runs`, as far as all of them go.
fn average(runs: &[Curve], coarse: &Curve) -> Curve {
    let count = runs.len() as f64;
    let shortest = runs.iter().min_by_key(|run| run.rows.len()).expect("there are runs");
    let mut curve = Curve { stopped: shortest.stopped.clone(), ..Curve::default() };
    for (point, first) in shortest.rows.iter().enumerate() {
        let estimate = |column: usize| {
            let deviations = || runs.iter().map(|run| run.rows[point][column] - first[column]);
            let shift = deviations().sum::<f64>() / count;
            let variance = deviations().map(|it| (it - shift).powi(2)).sum::<f64>() / (count - 1.0);
            let mean = first[column] + shift;
            let of_steps = coarse.rows.get(point).map_or(mean, |row| row[column] - mean);
            (mean, QUANTILE * (variance / count).sqrt() + of_steps.abs())
        };
        let (row, errors) = (0..first.len()).map(estimate).unzip();
        curve.rows.push(row);
        curve.errors.push(errors);
    }
    curve
}
