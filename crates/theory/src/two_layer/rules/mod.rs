//! The drift of the first layer under each learning rule, apart from weight decay.
//!
//! A new rule takes one file here and one arm in each `match`.

mod backprop;
mod momentum;
mod natural;
mod optimal;

use ndarray::Array2;
use orderpar_model::two_layer::fisher::FisherMatrix;
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{Fisher, Rule, TwoLayer};

pub use backprop::outside_terms;
use optimal::Optimal;

use super::equations::{Equations, Refusal};
use super::rates::Rates;
use super::state::State;

/// A rule with what it has prepared.
pub enum Learner {
    Backprop,
    Natural { ridge: f64 },
    Momentum { momentum: f64, fisher: Fisher },
    Optimal(Box<Optimal>),
}

impl Learner {
    pub fn new(net: &TwoLayer, resolution: Resolution) -> Self {
        match net.training.rule {
            Rule::Backprop => Self::Backprop,
            Rule::NaturalGradient { ridge } => Self::Natural { ridge },
            Rule::MatrixMomentum { momentum, fisher } => Self::Momentum { momentum, fisher },
            Rule::Optimal => Self::Optimal(Box::new(Optimal::new(net, resolution))),
        }
    }

    pub fn uses_a_grid(&self) -> bool {
        matches!(self, Self::Optimal(_))
    }

    /// About how many seconds the rule adds to the averages of backpropagation.
    pub fn cost(&self, net: &TwoLayer) -> f64 {
        let (students, teachers) = (net.students() as f64, net.teachers() as f64);
        match self {
            Self::Backprop => 0.0,
            Self::Natural { .. } => 3e-6 + 2e-10 * students.powi(6),
            Self::Momentum { fisher: Fisher::Exact, .. } => 3e-6,
            Self::Momentum { fisher: Fisher::Single, .. } => {
                3e-6 + 2e-9 * students.powi(3) * (2.0 * students + teachers).powi(2)
            }
            Self::Optimal(_) => {
                if net.teachers() == 1 {
                    1e-4
                } else {
                    3e-2
                }
            }
        }
    }

    /// The drift of `state`; that of P at least for the given pairs.
    pub fn drift(
        &self,
        equations: &Equations,
        state: &State,
        rates: &Rates,
        pairs: &[(usize, usize)],
    ) -> Result<State, Refusal> {
        match self {
            Self::Backprop => backprop::drift(equations, state, rates, pairs),
            Self::Natural { ridge } => natural::drift(equations, state, rates, *ridge),
            Self::Momentum { momentum, fisher } => {
                Ok(momentum::drift(equations, state, rates, *momentum, *fisher))
            }
            Self::Optimal(rule) => rule.drift(&equations.frame, state, rates),
        }
    }
}

/// The Fisher matrix of the student in `state`.
fn fisher_matrix(equations: &Equations, state: &State, ridge: Option<f64>) -> FisherMatrix {
    let mut fisher = FisherMatrix::new(&state.w, ridge);
    fisher.set_overlaps(&by_row(&equations.frame.order_parameters(state).q));
    fisher
}

fn by_row(matrix: &Array2<f64>) -> Vec<f64> {
    matrix.iter().copied().collect()
}

/// Applies one of the Fisher matrix's maps of K × K matrices.
fn apply(map: impl FnOnce(&[f64], &mut [f64]), z: &Array2<f64>) -> Array2<f64> {
    let mut image = Array2::zeros(z.dim());
    map(&by_row(z), image.as_slice_mut().expect("a new array is stored by rows"));
    image
}

/// A drift in which w and θ stand still.
fn first_layer_only(state: &State, inside: Array2<f64>, outside: Array2<f64>) -> State {
    State { inside, outside, w: vec![0.0; state.w.len()], theta: vec![0.0; state.w.len()] }
}
