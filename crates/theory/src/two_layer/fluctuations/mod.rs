//! The order 1/N: the covariance Σ/N of the order parameters, and the bias b/N of their mean.
//!
//! Let one example change the coordinates by f/N + c/N², with F = ⟨f⟩, 𝐉 its Jacobian and D the
//! covariance of f. Then
//!
//! ```text
//! dΣ/dα = 𝐉Σ + Σ𝐉ᵀ + D        db/dα = 𝐉b + ½ ∂²F : Σ + ⟨c⟩ − ½ dF/dα
//! ```
//!
//! Both are linear, and their coefficients depend on the curve alone. D is a costly cubature, so the
//! curve is cut into panels on which a few nodes determine the coefficients. Short batches
//! take the same equations without the last term, and long ones a `recursion`.

mod chebyshev;
mod columns;
mod expansion;
mod increments;
mod inputs;
mod kick;
mod linear;
mod panel;
mod recursion;
mod sums;
mod tally;
mod typed;

use ndarray::{Array1, Array2};
use orderpar_math::work;
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::{FastVariables, Feature, Init};

use super::availability::available_equations;
use super::batches::Batches;
use super::differences::{jacobian, mean_curvature};
use super::equations::Equations;
use super::layout::{Layout, Slot};
use super::linalg::largest;
use super::optimisers::{Pace, Pushes};
use super::rates::Rates;
use super::refusal::Refusal;
use crate::gauge::reach;
use crate::thinning::thin;
use crate::{Fluctuation, Fluctuations, Gauge, TheoryError, budget, parallel};
use expansion::{Correction, Expansion};
use increments::Increments;
use panel::{NODES, Panel};

/// The panels of an ordinary curve.
const USUAL_PANELS: f64 = 15.0;

/// The bias and covariance of the recorded quantities at each of `alphas`, for Gaussian inputs.
pub fn fluctuations(
    net: &TwoLayer,
    init: Init,
    alphas: &[f64],
) -> Result<Fluctuations, TheoryError> {
    net.supports(Feature::Fluctuations).map_err(TheoryError::Unavailable)?;
    let mut thinned = net.clone();
    // A batch takes the rates of its first example, and not their mean.
    thinned
        .rates_mut()
        .filter(|_| net.training.batch == 1)
        .for_each(|schedule| thin(schedule, alphas));
    let net = &thinned;
    let equations = available_equations(net, FastVariables::Exact)?;
    if equations.averages().greatest_roughness() > 1e-5 {
        return TheoryError::unavailable(
            "the averages of this network are too rough for the 1/N expansion",
        );
    }
    let expansion = Expansion {
        // Sums over pairs of units err smoothly, so a coarse rule serves for their derivatives.
        rough: (equations.averages().are_by_pairs() && net.spectrum.components().is_none())
            .then(|| Equations::new(net, FastVariables::Exact, Resolution::Coarse)),
        increments: Increments::new(net),
        symmetric: Layout::symmetric(net, &equations.basis, &net.student),
        full: Layout::full(net, &equations.basis),
        equations,
    };
    let end = alphas.last().copied().unwrap_or(0.0);
    let long_batches = Batches::after(net, 0.0).filter(|it| it.short_length(net, end).is_none());
    let nodes = long_batches.as_ref().map_or(USUAL_PANELS * NODES as f64, |it| it.done(end));
    if !expansion.is_affordable(nodes, alphas.len()) {
        return TheoryError::unavailable("the 1/N expansion would take too long for this network");
    }
    let mut points = Vec::with_capacity(alphas.len());
    let (outcome, _) = work::within(budget::FLUCTUATIONS, || match &long_batches {
        Some(batches) => expansion.iterate(batches, init, alphas, &mut points),
        None => expansion.follow(init, alphas, &mut points),
    });
    let too_long = || Err("the 1/N expansion would take too long to come this far".to_owned());
    if let Err(reason) = outcome.unwrap_or_else(too_long) {
        points.resize(alphas.len(), Err(reason));
    }
    Ok(points)
}

impl Expansion<'_> {
    /// Whether so many `nodes` and recorded `rows` fit the budget, by a trial at the start. Each takes four
    /// differences along every slot, and a node also takes D.
    fn is_affordable(&self, nodes: f64, rows: usize) -> bool {
        let (Self { equations, full, .. }, limit) = (self, budget::FLUCTUATIONS / nodes);
        let (state, rates) =
            (equations.basis.state(&equations.net.student), Rates::at(equations.net, 0.0));
        let residuals = state.residuals();
        let pushes = Pushes::new(
            &equations.net.training,
            (&equations.basis, &state),
            &rates,
            Pace::default(),
        );
        let of_noise = work::trial(limit, || {
            pushes.map(|it| {
                self.increments.moments(full.slots(), &state, (&rates, &it, 0.0), &residuals)
            })
        });
        let differences = 4.0 * full.slots().len() as f64;
        let of_drifts = differences * self.rough.as_ref().unwrap_or(equations).cost(full, limit);
        let of_rows = differences * rows as f64 * equations.cost_of_row(limit);
        nodes * (of_drifts + of_noise) + of_rows <= budget::FLUCTUATIONS
    }

    /// Appends a point for each α, as far as the expansion reaches.
    fn follow(&self, init: Init, alphas: &[f64], points: &mut Fluctuations) -> Result<(), String> {
        let net = self.equations.net;
        let mut here = self.initial(init);
        if alphas.first() == Some(&0.0) {
            points.push(self.observe(&here));
        }
        let end = alphas.last().copied().unwrap_or(0.0);
        for piece_end in net.breakpoints(end).into_iter().chain([end]) {
            // Σ relaxes anew after each jump of a rate, so panels start short and grow.
            let just_after = here.alpha + 1e-9 * (piece_end - here.alpha);
            let mut length = 2.0 / Rates::at(net, just_after).fastest(net);
            while here.alpha < piece_end {
                // A panel that is tried may reach far beyond the one that is taken.
                let panel =
                    Gauge::current().part(0.0, || Panel::fit(self, &here, piece_end, length))?;
                let waiting = &alphas[points.len()..];
                let due = &waiting[..waiting.partition_point(|&alpha| alpha <= panel.end())];
                let crossing = panel.cross(self, &here, due)?;
                points.extend(parallel::map(crossing.due.len(), |at| {
                    self.observe(&crossing.due[at])
                }));
                (here, length) = (crossing.end, crossing.next_length);
                reach(here.alpha);
                if largest(&here.covariance) > net.divergence_bound() {
                    return Err("the fluctuations have outgrown the 1/N expansion".to_owned());
                }
            }
        }
        Ok(())
    }

    /// Appends a point for each α over long batches, where each α lies between two of them.
    fn iterate(
        &self,
        batches: &Batches,
        init: Init,
        alphas: &[f64],
        points: &mut Fluctuations,
    ) -> Result<(), String> {
        let (mut here, mut done) = (self.initial(init), 0.0);
        for &alpha in alphas {
            while done < batches.done(alpha).round() {
                here = recursion::step(self, batches, &here, done).map_err(|it| it.to_string())?;
                done += 1.0;
            }
            reach(alpha);
            points.push(self.observe(&here));
        }
        Ok(())
    }

    /// A random vector has independent components of variance Q_ii/N, so P is a Wishart matrix
    /// with as many degrees of freedom as the teacher leaves, in each block.
    fn initial(&self, init: Init) -> Correction {
        let (net, basis) = (self.equations.net, &self.equations.basis);
        let length = |i: usize| {
            if init == Init::Random {
                net.student.q.diag().get(i % basis.rows).copied().unwrap_or(0.0)
            } else {
                0.0
            }
        };
        let (bias, variances): (Vec<f64>, Vec<f64>) = (self.full.slots().iter())
            .map(|slot| match *slot {
                Slot::Inside(i, _) => (0.0, length(i)),
                Slot::Outside(i, k) if i % basis.rows == k => {
                    (-basis.rank(i) * length(i), 2.0 * basis.block_of(i).share * length(i).powi(2))
                }
                Slot::Outside(i, k) => (0.0, basis.block_of(i).share * length(i) * length(k)),
                Slot::Weight(_) | Slot::Threshold(_) | Slot::Memory(_) => (0.0, 0.0),
            })
            .unzip();
        Correction {
            alpha: 0.0,
            curve: self.symmetric.pack(basis.state(&net.student)),
            bias: bias.into(),
            covariance: Array2::from_diag(&Array1::from(variances)),
        }
    }

    /// Carries a correction over to the recorded quantities.
    fn observe(&self, point: &Correction) -> Result<Fluctuation, String> {
        let recorded = self.equations.net.recorded();
        if point.alpha == 0.0 && largest(&point.covariance) == 0.0 {
            let covariance = Array2::zeros((recorded.len(), recorded.len()));
            return Ok(Fluctuation { bias: vec![0.0; recorded.len()], covariance });
        }
        let rates = Rates::at(self.equations.net, point.alpha);
        let row = |coordinates: &Array1<f64>| {
            self.equations.row(&recorded, &self.full.unpack(coordinates), &rates).map(Array1::from)
        };
        let state = self.symmetric.unpack(&point.curve);
        let expand = || -> Result<Fluctuation, Refusal> {
            let (steps, at) = (self.steps(&state, point.alpha)?, self.full.pack(state.clone()));
            let slopes = jacobian(row, &at, &steps.first)?;
            let bias = slopes.dot(&point.bias)
                + mean_curvature(row, &at, &steps.second, &point.covariance)?;
            let covariance = slopes.dot(&point.covariance).dot(&slopes.t());
            let is_finite = bias.iter().chain(&covariance).all(|value| value.is_finite());
            let fluctuation = Fluctuation { bias: bias.to_vec(), covariance };
            is_finite.then_some(fluctuation).ok_or(Refusal("the 1/N expansion is not finite"))
        };
        expand().map_err(|refusal| refusal.to_string())
    }
}
