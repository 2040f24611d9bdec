//! The time steps, chosen by a small pilot run, and the times at which runs are observed.

use orderpar_math::numbers::rounded;
use orderpar_model::{Dynamics, Feature};

use super::plan::Costs;
use super::population::Population;
use super::rate::fastest_rate;
use super::run::{Run, subdivide};
use crate::TheoryError;
use crate::training_set::description::Description;

/// A cell's length times the fastest rate of the dynamics.
const CELL: f64 = 0.5;
/// No schedule makes a cell shorter than this.
const SHORT_CELL: f64 = 0.02;
/// The most by which a cell is longer than the one before.
const GROWTH: f64 = 1.5;
/// The distance between nodes, over the time since the last breakpoint. Few nodes with many probes
/// each give a better ε_t than many with few.
const NODE_SPACING: f64 = 0.07;
/// More cells than any plan affords.
const MOST_CELLS: usize = 1000;

pub struct Grid {
    /// The edges of the cells, increasing from zero. A cell is one step of the coarsest level.
    pub edges: Vec<f64>,
    /// The edges at which the rule jumps or has a kink.
    pub breakpoints: Vec<f64>,
    /// Why the cells end early.
    pub stopped: Option<String>,
}

impl Grid {
    /// Cells up to `end`, or as far as the `costs` allow.
    pub fn explore(
        dynamics: &Dynamics,
        description: &impl Description,
        costs: &Costs,
        end: f64,
    ) -> Result<Self, TheoryError> {
        let (ratio, size, reach) = (costs.ratio, costs.least_size(), costs.reach(end));
        let population = [Population::draw(description, ratio, size, reach, 0)];
        let mut pilot = Run::new(dynamics, description, &population, 2 * MOST_CELLS);
        let mut breakpoints = dynamics.breakpoints(end);
        breakpoints.dedup_by(|later, earlier| *later - *earlier <= 1e-9 * *later);
        breakpoints.retain(|&at| 1e-9 * end < at && at < (1.0 - 1e-9) * end);
        let mut grid = Self { edges: vec![0.0], breakpoints, stopped: None };

        let (mut alpha, mut length) = (0.0, f64::INFINITY);
        while alpha < reach && grid.edges.len() <= MOST_CELLS {
            let ahead = grid.breakpoints.iter().find(|&&at| at > alpha);
            let piece_end = ahead.map_or(reach, |at| at.min(reach));
            let inside = alpha + 1e-6 * (piece_end - alpha).min(1.0);
            let rate = fastest_rate(description, &pilot.state, inside, ratio, size)?;
            // ε_t first moves on the time between two visits to an example.
            let for_visits = 0.3 * ratio + 0.4 * alpha;
            length = (GROWTH * length).min(CELL / rate).min(for_visits).min(end / 4.0);
            while length > SHORT_CELL
                && !resolves_schedules(dynamics, inside, length.min(piece_end - inside))
            {
                length *= 0.7;
            }
            let cells = ((piece_end - alpha) / length).ceil();
            let next = if cells > 1.0 { alpha + (piece_end - alpha) / cells } else { piece_end };
            if next <= alpha || !costs.affords(next, grid.edges.len()) {
                break;
            }
            for time in [0.5 * (alpha + next), next] {
                pilot.advance(time)?;
                if pilot.has_diverged() {
                    grid.stopped =
                        Some(format!("the weights diverge near alpha = {}", rounded(next, 3)));
                    return Ok(grid);
                }
            }
            grid.edges.push(next);
            alpha = next;
        }
        grid.stopped = (alpha < end).then(|| {
            format!(
                "the mean-field theory of `data.training_set` would take too long beyond \
                 alpha = {}; lower `time.alpha_max`{}",
                rounded(alpha, 3),
                dynamics.supports(Feature::Replica).map_or(
                    "",
                    |()| ", or set `theory.closure = \"replica\"` for an approximation"
                ),
            )
        });
        Ok(grid)
    }

    /// Cuts each cell into so many `parts`.
    pub fn refine(&mut self, parts: usize) {
        let inner = self.edges.windows(2).flat_map(|cell| subdivide(cell, parts));
        self.edges = std::iter::once(0.0).chain(inner).collect();
    }

    /// The edges at which to observe, with the first and the last.
    pub fn nodes(&self, dynamics: &Dynamics) -> Vec<f64> {
        let (mut nodes, mut piece_start) = (vec![0.0], 0.0);
        for (index, &edge) in self.edges.iter().enumerate().skip(1) {
            let last = nodes[nodes.len() - 1];
            let is_breakpoint = self.breakpoints.contains(&edge);
            let can_wait = self.edges.get(index + 1).is_some_and(|next| {
                next - last <= NODE_SPACING * (last - piece_start)
                    && resolves_schedules(dynamics, last, next - last)
            });
            if is_breakpoint {
                piece_start = edge;
            }
            if is_breakpoint || !can_wait {
                nodes.push(edge);
            }
        }
        nodes
    }
}

/// Whether no schedule changes by much over a `span` from `alpha`.
fn resolves_schedules(dynamics: &Dynamics, alpha: f64, span: f64) -> bool {
    dynamics.schedules().iter().all(|(_, schedule)| {
        let values = [0.0, 0.19, 0.43, 0.71, 0.999].map(|part| schedule.at(alpha + part * span));
        let high = values.into_iter().fold(f64::MIN, f64::max);
        let change = high - values.into_iter().fold(f64::MAX, f64::min);
        // Near a zero the relative change is always large, but then there is little to change.
        change <= 0.3 * high.abs() || change * span <= 0.02
    })
}
