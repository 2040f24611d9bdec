//! Carries Σ and b across a stretch of the curve on which their equations are nearly polynomial.

use fearless_simd::{Level, dispatch};
use ndarray::{Array, Array1, Array2, Dimension};
use orderpar_math::numbers::sorted_distinct;

use super::chebyshev::{Chebyshev, tail};
use super::expansion::{Correction, Differences, Expansion, require_resolved};
use super::kick::{Kick, second_order};
use super::linear::Span;
use crate::parallel;
use crate::two_layer::differences::{jacobian, mean_curvature};
use crate::two_layer::linalg::{growth_rate, largest};
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;

pub const NODES: usize = 8;
/// A panel is accepted if, in each quantity that guides it, the last two Chebyshev terms are within an
/// allowance. D is taken at fewer nodes if the terms that this drops are within this share of it.
const NEGLIGIBLE: f64 = 0.03;
/// The share that is negligible where D has the error of a lattice, which is then still the larger.
const BESIDE_A_LATTICE: f64 = 1.0;

pub struct Panel {
    begin: f64,
    end: f64,
    fine: Sampled,
    /// For D, which is most of the work. It depends on the curve alone, so a short or quiet panel
    /// needs few nodes for it; the bias needs them all, since Σ may grow while the curve stands still.
    coarse: Sampled,
}

/// The curve at the nodes of a grid.
#[derive(Clone)]
struct Sampled {
    grid: Chebyshev,
    curve: Vec<Array1<f64>>,
}

pub struct Crossing {
    /// At each α asked for.
    pub due: Vec<Correction>,
    pub end: Correction,
    /// The length to try for the next panel.
    pub next_length: f64,
}

/// The coefficients of the equations at one α, but for D.
struct Coefficients {
    at: Array1<f64>,
    rates: Rates,
    steps: Differences,
    jacobian: Array2<f64>,
    second_order: Array1<f64>,
}

/// The curve at `alphas`, which lie before the next breakpoint.
fn advance(
    expansion: &Expansion,
    from: &Correction,
    alphas: &[f64],
) -> Result<Vec<Array1<f64>>, String> {
    let solution =
        expansion.equations.integrate(&expansion.symmetric, (from.alpha, &from.curve), alphas, &[]);
    match solution.stop {
        Some(stop) => Err(stop.to_string()),
        None => Ok(solution.states.into_iter().map(Array1::from).collect()),
    }
}

impl Panel {
    /// The panel from `from` of about `length` or less, not beyond `limit`.
    pub fn fit(
        expansion: &Expansion,
        from: &Correction,
        limit: f64,
        length: f64,
    ) -> Result<Self, String> {
        let mut end = if from.alpha + 1.2 * length >= limit { limit } else { from.alpha + length };
        let mut obstacle = "the curve is too rough for the 1/N expansion".to_owned();
        for _ in 0..24 {
            match Sampled::new(expansion, from, end, NODES) {
                Ok(fine) => {
                    if let Some(nodes) = fine.nodes_needed(expansion)? {
                        let coarse = match nodes {
                            NODES => fine.clone(),
                            fewer => Sampled::new(expansion, from, end, fewer)?,
                        };
                        return Ok(Self { begin: from.alpha, end, fine, coarse });
                    }
                }
                Err(reason) => obstacle = reason,
            }
            end = from.alpha + 0.6 * (end - from.alpha);
        }
        Err(obstacle)
    }

    pub fn end(&self) -> f64 {
        self.end
    }

    fn node(&self, expansion: &Expansion, index: usize) -> Result<Coefficients, Refusal> {
        let Expansion { equations, full, .. } = expansion;
        let state = expansion.symmetric.unpack(&self.fine.curve[index]);
        let rates = Rates::at(equations.net, self.fine.grid.points[index]);
        let steps = expansion.steps(&state, rates.alpha)?;
        let second_order = second_order(expansion, &state, &rates)?;
        let at = full.pack(state);
        let jacobian = jacobian(|x| expansion.drift(x, &rates), &at, &steps.first)?;
        Ok(Coefficients { at, rates, steps, jacobian, second_order })
    }

    /// Integrates from `from` at the panel's beginning; `due` lie inside or at the end.
    pub fn cross(
        &self,
        expansion: &Expansion,
        from: &Correction,
        due: &[f64],
    ) -> Result<Crossing, String> {
        let Expansion { equations, full, symmetric, .. } = expansion;
        let nodes = parallel::try_map(NODES, |index| self.node(expansion, index));
        let nodes = nodes.map_err(|refusal| refusal.to_string())?;
        let alphas = sorted_distinct([due, &self.fine.grid.points, &[self.end]].concat());
        let position = |alpha: f64| alphas.partition_point(|&earlier| earlier < alpha);
        let jacobian = |alpha| self.fine.interpolate(alpha, |node| &nodes[node].jacobian);

        let kicks = self.coarse.kicks(expansion).map_err(|refusal| refusal.to_string())?;
        let last = &nodes[NODES - 1];
        let memory = (self.end - self.begin).min(largest(&last.jacobian).recip());
        let variances =
            &from.covariance.diag() + memory * &kicks[kicks.len() - 1].covariance.diag();
        let span = Span { begin: self.begin, alphas: &alphas };
        let diffusion = |alpha| self.coarse.interpolate(alpha, |node| &kicks[node].covariance);
        let covariances = span.covariances(jacobian, diffusion, &from.covariance, &variances)?;

        // The equation for b + ½F has no derivative of F along the curve. The curve of batches is a
        // map, and has that term already.
        let half = if equations.net.training.batch > 1 { 0.0 } else { 0.5 };
        let source = |index: usize| -> Result<_, Refusal> {
            let (node, alpha) = (&nodes[index], self.fine.grid.points[index]);
            let drift = |x: &Array1<f64>| expansion.drift(x, &node.rates);
            let curvature =
                mean_curvature(drift, &node.at, &node.steps.second, &covariances[position(alpha)])?;
            let kick = self.coarse.interpolate(alpha, |node| &kicks[node].mean);
            Ok(curvature + &node.second_order + kick - half * node.jacobian.dot(&drift(&node.at)?))
        };
        let sources = parallel::try_map(NODES, source);
        let sources = sources.map_err(|refusal| refusal.to_string())?;
        let half_drift = |alpha: f64, curve: &Array1<f64>| {
            let inset = 1e-9 * (self.end - self.begin) + 1e-13 * self.end;
            let rates =
                Rates::at(equations.net, alpha.max(self.begin + inset).min(self.end - inset));
            let drift = equations.drift(full, &full.pack(symmetric.unpack(curve)), &rates);
            drift.map(|drift| half * drift).map_err(|refusal| refusal.to_string())
        };
        let initial = half_drift(self.begin, &from.curve)? + &from.bias;
        let source = |alpha| self.fine.interpolate(alpha, |node| &sources[node]);
        let shifted = span.means(jacobian, source, &initial, largest(&variances))?;

        let curve = advance(expansion, from, &alphas)?;
        let correction = |alpha: f64| -> Result<Correction, String> {
            let index = position(alpha);
            let bias = &shifted[index] - half_drift(alpha, &curve[index])?;
            Ok(Correction {
                alpha,
                curve: curve[index].clone(),
                bias,
                covariance: covariances[index].clone(),
            })
        };
        // On a plateau Σ grows although the curve stands still.
        let growth = growth_rate(&last.jacobian).unwrap_or(0.0).max(f64::MIN_POSITIVE);
        Ok(Crossing {
            due: due.iter().map(|&alpha| correction(alpha)).collect::<Result<_, _>>()?,
            end: correction(self.end)?,
            next_length: (2.0 * (self.end - self.begin)).min(2.0 / growth),
        })
    }
}

impl Sampled {
    fn new(
        expansion: &Expansion,
        from: &Correction,
        end: f64,
        nodes: usize,
    ) -> Result<Self, String> {
        let grid = Chebyshev::new(from.alpha, end, nodes);
        Ok(Self { curve: advance(expansion, from, &grid.points)?, grid })
    }

    /// The fewest nodes that resolve D, judged by the state, the rates and the squared loss, or `None` if the
    /// panel is too long.
    fn nodes_needed(&self, expansion: &Expansion) -> Result<Option<usize>, String> {
        let Expansion { equations, symmetric, .. } = expansion;
        let rates: Vec<Rates> =
            self.grid.points.iter().map(|&alpha| Rates::at(equations.net, alpha)).collect();
        let loss = |(point, rates)| expansion.activity(&symmetric.unpack(point), rates);
        let losses = self
            .curve
            .iter()
            .zip(&rates)
            .map(loss)
            .collect::<Result<Vec<_>, _>>()
            .map_err(|refusal| refusal.to_string())?;
        require_resolved(losses[0]).map_err(|refusal| refusal.to_string())?;
        // The values of each guide at the nodes, and the tail that it may have.
        let least = losses.iter().copied().fold(f64::MAX, f64::min);
        let mut guides =
            vec![(Vec::from_iter(losses.iter().map(|loss| (loss / least).powi(2))), 3e-3)];
        let rates: Vec<Vec<f64>> =
            rates.iter().map(|rates| rates.values(equations.net).collect()).collect();
        for k in 0..rates[0].len() {
            let squares: Vec<f64> = rates.iter().map(|rates| rates[k].powi(2)).collect();
            let allowed = 1e-3 * largest(&squares);
            guides.push((squares, allowed));
        }
        let allowed = 1e-4 * (1.0 + largest(&self.curve[0]));
        for k in 0..self.curve[0].len() {
            guides.push((self.curve.iter().map(|point| point[k]).collect(), allowed));
        }

        let fits = |first: usize, part: f64| {
            guides.iter().all(|(values, allowed)| tail(values, first) <= part * allowed)
        };
        let negligible =
            if expansion.increments.use_a_lattice() { BESIDE_A_LATTICE } else { NEGLIGIBLE };
        let fewer = (2..NODES - 1).find(|&nodes| fits(nodes, negligible));
        Ok(fewer.or(fits(NODES - 2, 1.0).then_some(NODES)))
    }

    /// The kick at each node, on a thread each.
    fn kicks(&self, expansion: &Expansion) -> Result<Vec<Kick>, Refusal> {
        let Expansion { increments, symmetric, full, .. } = expansion;
        let kick = |(point, &alpha): (&Array1<f64>, &f64)| {
            let rates = Rates::at(increments.net, alpha);
            Kick::continuous(increments, full, &symmetric.unpack(point), &rates)
        };
        parallel::try_map(self.curve.len(), |at| kick((&self.curve[at], &self.grid.points[at])))
    }

    fn interpolate<'a, D: Dimension + 'a>(
        &self,
        alpha: f64,
        value: impl Fn(usize) -> &'a Array<f64, D>,
    ) -> Array<f64, D> {
        let mut sum = Array::zeros(value(0).raw_dim());
        let entries = sum.as_slice_mut().expect("it is stored by rows");
        for (node, share) in self.grid.shares(alpha).enumerate() {
            let values = value(node).as_standard_layout();
            let values = values.as_slice().expect("it is stored by rows");
            dispatch!(Level::new(), _simd => entries.iter_mut().zip(values).for_each(|(entry, value)| *entry += share * value));
        }
        sum
    }
}
