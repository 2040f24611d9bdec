//! The times at which runs are observed, chosen by a small pilot run.

use ndarray::Array1;
use orderpar_model::Dynamics;
use orderpar_model::two_layer::gaussian::clamped_cholesky;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::estimate::rounded;
use super::learner::{Learner, Rule, State};
use super::plan::Costs;
use super::population::{Population, normals};
use super::run::Run;
use crate::TheoryError;

/// A cell's length times the fastest rate of the dynamics.
const CELL: f64 = 0.5;
/// The first cell from J = 0, where that rate is infinite.
const FIRST_CELL: f64 = 0.02;
/// The most by which a cell is longer than the one before.
const GROWTH: f64 = 1.5;
/// The fresh examples from which the rate is estimated.
const SAMPLES: usize = 400;
/// More cells than any plan affords.
const MOST_CELLS: usize = 1000;

pub struct Grid {
    /// Increasing from zero.
    pub nodes: Vec<f64>,
    /// The nodes at which a schedule jumps or has a kink.
    pub breakpoints: Vec<f64>,
    /// Why the nodes end early.
    pub stopped: Option<String>,
}

impl Grid {
    /// Nodes up to `end`, or as far as the `costs` allow.
    pub fn explore(
        dynamics: &Dynamics,
        learner: &impl Learner,
        costs: &Costs,
        end: f64,
    ) -> Result<Self, TheoryError> {
        let shorter = std::iter::successors(Some(end), |alpha| Some(0.98 * alpha));
        let reach = shorter
            .take_while(|&alpha| alpha > 1e-6 * end.min(1.0))
            .find(|&alpha| costs.affords(alpha, 0));
        let (reach, size) = (reach.unwrap_or(0.0), costs.least_size());
        let population = [Population::draw(learner, costs.ratio, size, reach, 0)];
        let mut pilot = Run::new(dynamics, learner, &population, 2 * MOST_CELLS);
        let mut grid =
            Self { nodes: vec![0.0], breakpoints: dynamics.breakpoints(end), stopped: None };
        let (mut alpha, mut length) = (0.0, 0.3 * costs.ratio / GROWTH);
        while alpha < reach {
            let piece_end =
                grid.breakpoints.iter().find(|&&at| at > alpha).map_or(reach, |at| at.min(reach));
            let inside = alpha + 1e-6 * (piece_end - alpha).min(1.0);
            let rate = fastest_rate(learner, &pilot.state, inside, costs.ratio, size)?;
            length = (GROWTH * length)
                .min(CELL / rate)
                .min(0.3 * costs.ratio + 0.4 * alpha)
                .min(end / 4.0);
            length = resolve_schedules(dynamics, inside, length, piece_end);
            let cells = ((piece_end - alpha) / length).ceil();
            let next = if cells > 1.0 { alpha + (piece_end - alpha) / cells } else { piece_end };
            if next <= alpha
                || !costs.affords(next, grid.nodes.len())
                || grid.nodes.len() > MOST_CELLS
            {
                break;
            }
            for time in [0.5 * (alpha + next), next] {
                pilot.advance(time)?;
                if pilot.has_diverged() {
                    grid.stopped =
                        Some(format!("the weights diverge near alpha = {}", rounded(next)));
                    return Ok(grid);
                }
            }
            grid.nodes.push(next);
            alpha = next;
        }
        grid.stopped = (alpha < end).then(|| {
            format!(
                "the mean-field theory of `data.training_set` would take too long beyond alpha = {}; \
                 lower `time.alpha_max`",
                rounded(alpha)
            )
        });
        Ok(grid)
    }
}

/// Shortens a cell from `alpha` until no schedule changes by much within it.
fn resolve_schedules(dynamics: &Dynamics, alpha: f64, mut length: f64, piece_end: f64) -> f64 {
    let schedules = dynamics.schedules();
    let is_resolved = |span: f64| {
        schedules.iter().all(|(_, schedule)| {
            let values =
                [0.0, 0.19, 0.43, 0.71, 0.999].map(|part| schedule.at(alpha + part * span));
            let (low, high) = values.iter().fold((f64::MAX, f64::MIN), |(low, high), &value| {
                (low.min(value), high.max(value))
            });
            // Near a zero the relative change is always large, but then there is little to change.
            high - low <= 0.3 * high.abs() || (high - low) * span <= 0.02
        })
    };
    while length > FIRST_CELL && !is_resolved(length.min(piece_end - alpha)) {
        length *= 0.7;
    }
    length
}

/// A rough bound on how fast anything changes at `state`, per unit of α.
fn fastest_rate(
    learner: &impl Learner,
    state: &State,
    alpha: f64,
    ratio: f64,
    size: f64,
) -> Result<f64, TheoryError> {
    let (units, teachers) = state.inside.dim();
    let (mut random, factor) =
        (Xoshiro256PlusPlus::seed_from_u64(0), clamped_cholesky(&state.outside));
    let draw = |_| {
        let z: Vec<f64> = normals(&mut random, teachers).collect();
        let label = learner.label(&z, &mut random);
        let across: Array1<f64> = normals(&mut random, units).collect();
        ((state.inside.dot(&Array1::from(z)) + factor.dot(&across)).to_vec(), label)
    };
    let examples: Vec<_> = (0..SAMPLES).map(draw).collect();
    // The mean kick of one unit with its field shifted, the mean square of all kicks, and the drift
    // of the slow parameters.
    let means = |state: &State, unit: usize, shift: f64| {
        let rule = learner.rule(state, alpha, size);
        let (mut kick, mut slow) = (vec![0.0; units], vec![0.0; state.slow.len()]);
        let (mut sum, mut squares) = (0.0, 0.0);
        for (fields, label) in &examples {
            let mut fields = fields.clone();
            fields[unit] += shift;
            rule.kick(&fields, *label, &mut kick, &mut slow)?;
            sum += kick[unit];
            squares += kick.iter().map(|u| u * u).sum::<f64>();
        }
        let count = SAMPLES as f64;
        Ok::<_, TheoryError>((sum / count, squares / count, Array1::from(slow) / count))
    };

    // The trace of the Jacobian, by differences wide enough to straddle a jump of the rule.
    let squared_length = state.squared_length().max(1e-200);
    let shift = 0.2 * squared_length.sqrt().max(1e-6);
    let mut stiffness = 0.0;
    for unit in 0..units {
        stiffness +=
            (means(state, unit, shift)?.0 - means(state, unit, -shift)?.0).abs() / (2.0 * shift);
    }
    // Few examples spread the spectrum of their covariance, up to (1 + 1/√a)².
    stiffness *= (0.4 * (1.0 + ratio.sqrt().recip()).powi(2)).max(1.0);
    let (_, squares, drift) = means(state, 0, 0.0)?;
    for index in (0..drift.len()).filter(|&index| drift[index] != 0.0) {
        let mut moved = state.clone();
        moved.slow[index] += 0.01;
        stiffness += (means(&moved, 0, 0.0)?.2[index] - drift[index]).abs() / 0.01;
    }
    // How fast the kicks turn the weights, by their mean and by their noise.
    let turning = squares / (units as f64 * squared_length);
    let turning = turning.max(turning.sqrt());
    // Near J = 0 a rule with a jump is infinitely stiff, but only for an instant.
    let singular = CELL / FIRST_CELL;
    let rate = if turning > singular { singular } else { stiffness.max(turning) };
    Ok(rate + learner.decay(alpha).abs())
}
