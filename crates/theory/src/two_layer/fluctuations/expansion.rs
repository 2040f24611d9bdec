//! What the order 1/N is computed with, and what it is at one α.

use ndarray::{Array1, Array2, s};

use orderpar_model::two_layer::Stage;

use super::increments::Increments;
use crate::two_layer::equations::Equations;
use crate::two_layer::layout::{Layout, Slot};
use crate::two_layer::linalg::{largest, symmetric_eigenvalues};
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::State;

/// Below this loss, the differences that give 𝐉 are lost in round-off.
const LEAST_LOSS: f64 = 1e-11;

/// The order 1/N at one α, in the coordinates of [`Layout::full`].
#[derive(Clone)]
pub(super) struct Correction {
    pub alpha: f64,
    /// The curve, in the coordinates of [`Layout::symmetric`].
    pub curve: Array1<f64>,
    pub bias: Array1<f64>,
    pub covariance: Array2<f64>,
}

pub(super) struct Expansion<'a> {
    pub equations: Equations<'a>,
    /// The equations at a lower resolution, if that is good enough for differences.
    pub rough: Option<Equations<'a>>,
    pub increments: Increments<'a>,
    pub symmetric: Layout,
    pub full: Layout,
}

/// The steps of first and of second differences.
pub(super) struct Differences {
    pub first: Array1<f64>,
    pub second: Array1<f64>,
}

/// Refuses an [`Expansion::activity`] that is too small.
pub(super) fn require_resolved(activity: f64) -> Result<(), Refusal> {
    if activity < LEAST_LOSS {
        return Err(Refusal("eps_g is too small for the 1/N expansion to resolve"));
    }
    Ok(())
}

impl Expansion<'_> {
    /// The drift in the full coordinates, as its derivatives take it.
    pub fn drift(&self, at: &Array1<f64>, rates: &Rates) -> Result<Array1<f64>, Refusal> {
        self.rough.as_ref().unwrap_or(&self.equations).drift(&self.full, at, rates)
    }

    /// A positive number that varies as the squared pushes do: the square loss, if that is descended.
    pub fn activity(&self, state: &State, rates: &Rates) -> Result<f64, Refusal> {
        let (equations, net) = (&self.equations, self.equations.net);
        let is_square =
            net.typed.is_none() && net.training.loss.is_square() && net.error.is_square();
        if is_square && !net.has_structure() {
            return Ok(equations.averages().eps_g(state)
                + 0.5 * rates.noise_variance()
                + rates.noise.flip_probability);
        }
        let own: Vec<_> = (0..net.students()).map(|unit| (unit, unit)).collect();
        let moments = equations.moments(state, rates, &own)?;
        Ok(moments.iter().map(|block| block.square.diag().sum()).sum::<f64>()
            + moments[0].weight.dot(&moments[0].weight))
    }

    /// Where the averages are not analytic, differences must stay well inside P > 0.
    pub fn steps(&self, state: &State, alpha: f64) -> Result<Differences, Refusal> {
        let (reach, first, second) = if self.equations.averages().are_analytic() {
            (1.0, 1e-5, 1e-3)
        } else {
            // A momentum enters the averages linearly, and starts at zero.
            let least_at = |stage| {
                let whitened = self.equations.whitened(state, alpha, stage);
                let students =
                    whitened.outside.slice(s![..state.units(), ..state.units()]).to_owned();
                symmetric_eigenvalues(&students).map_or(0.0, |values| values[0])
                    / largest(&whitened.variances).max(f64::MIN_POSITIVE)
            };
            let least = least_at(Stage::Training).min(least_at(Stage::Test));
            if least <= 1e-8 * largest(&state.inside).powi(2) {
                return Err(Refusal(
                    "the student's vectors are too nearly dependent, on each other or on the \
                     teacher's, for the 1/N expansion of this network",
                ));
            }
            (least.sqrt().min(1.0), 1e-3, 3e-2)
        };
        let scale =
            |slot: &Slot| if matches!(slot, Slot::Outside(..)) { reach * reach } else { reach };
        let scales: Array1<f64> = self.full.slots().iter().map(scale).collect();
        Ok(Differences { first: first * &scales, second: second * scales })
    }
}
