//! What the controls mean.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1};
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{Optimiser, Plasticity, TwoLayer};
use orderpar_model::{Controls, DefinedControl, FastVariables, Optimize, Schedule};

use crate::TheoryError;
use crate::two_layer::availability::available_equations;
use crate::two_layer::batches::Batches;
use crate::two_layer::curve::curve;
use crate::two_layer::differences::jacobian;
use crate::two_layer::equations::Equations;
use crate::two_layer::layout::Layout;
use crate::two_layer::optimisers::Pace;
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;

/// Added to ε_g under the logarithm: less than this is round-off.
pub const FLOOR: f64 = 1e-13;

/// About the critical rate of one erf unit, from which a search without a bound widens its bracket.
const FIRST_BRACKET: f64 = 5.0;

/// The most batches that a search takes one by one.
const MOST_BATCHES: f64 = 20_000.0;

/// Controls that are constant on cells.
#[derive(Debug, Clone)]
pub struct Cells {
    /// From zero to the end of the window.
    pub edges: Vec<f64>,
    /// A row for each cell: the rates, then the decay if it is a control; or else L, by rows.
    pub controls: Array2<f64>,
}

impl Cells {
    /// One rate for all units, given as a function of α.
    pub fn from_rate(edges: &[f64], rate: impl Fn(f64) -> f64) -> Self {
        let middle = |(cell, _): (usize, usize)| rate(0.5 * (edges[cell] + edges[cell + 1]));
        Self {
            edges: edges.to_vec(),
            controls: Array2::from_shape_fn((edges.len() - 1, 1), middle),
        }
    }

    pub fn width(&self, cell: usize) -> f64 {
        self.edges[cell + 1] - self.edges[cell]
    }
}

/// All that the best schedule depends on.
#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    /// What is sought.
    pub goal: Optimize,
    /// The largest η that is tried: the goal's, or else the bracket that the search has come to.
    pub(super) eta_max: f64,
    pub(super) fast: FastVariables,
    /// The network, with stand-ins for the controls that have the same symmetries.
    pub(super) net: TwoLayer,
    /// Whether a typed model has units that ascend, or that are frozen beside others. A control would undo that.
    pub(super) has_signed_rates: bool,
    /// Present if the controls are defined constants. Each then runs from zero to one between its bounds.
    pub(super) redefinition: Option<Redefinition>,
    /// Whether all those controls move as one.
    pub(super) is_tied: bool,
}

/// Gives the network in which each defined control follows its steps (α, value), or says why there is none.
pub type Redefine = dyn Fn(Vec<Vec<(f64, f64)>>) -> Result<TwoLayer, String> + Send + Sync;

#[derive(Clone)]
pub(super) struct Redefinition(Arc<Redefine>);

impl std::fmt::Debug for Redefinition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Redefinition")
    }
}

/// The network of a problem, with its stand-ins, tells it from others.
impl PartialEq for Redefinition {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// A problem's equations, for one thread.
pub struct Plant<'a> {
    pub problem: &'a Problem,
    pub equations: Equations<'a>,
    pub layout: Layout,
    pub initial: Array1<f64>,
    /// The breakpoints of the schedules that are no controls.
    pub breakpoints: Vec<f64>,
    /// The batches, unless they are so many and so short that their mean step serves as a drift.
    pub long_batches: Option<Batches>,
}

/// `net` under the given schedules, one for each control.
fn controlled(net: &TwoLayer, goal: &Optimize, mut schedules: Vec<Schedule>) -> TwoLayer {
    let mut net = net.clone();
    let training = &mut net.training;
    if goal.controls == Controls::Rule {
        (training.optimiser, training.gain) = (Optimiser::Optimal, schedules);
        training.eta.fill(Schedule::Constant(1.0));
        return net;
    }
    if goal.controls == Controls::EtaAndDecay {
        training.weight_decay = schedules.pop().expect("the decay is the last control");
    }
    training.eta = schedules.into_iter().cycle().take(training.eta.len()).collect();
    let layers = [
        (&mut training.second_layer, goal.eta_w_follows),
        (&mut training.thresholds, goal.eta_theta_follows),
    ];
    for (layer, follows) in layers {
        if let (Plasticity::Slow(rates) | Plasticity::Fast(rates), true) = (layer, follows) {
            rates.clone_from(&training.eta);
        }
    }
    net
}

impl Problem {
    /// The rates of `net` that `goal` makes controls play no part.
    pub fn new(net: &TwoLayer, fast: FastVariables, goal: &Optimize) -> Self {
        let eta_max = goal.eta_max.unwrap_or(FIRST_BRACKET);
        let rates = || net.training.eta.iter();
        let has_signed_rates = net.typed.is_some()
            && (rates().any(|it| it.at(0.0) < 0.0)
                || (rates().any(Schedule::is_zero) && !rates().all(Schedule::is_zero)));
        let mut problem = Self {
            goal: goal.clone(),
            eta_max,
            fast,
            net: net.clone(),
            has_signed_rates,
            redefinition: None,
            is_tied: false,
        };
        let distinct = (1..=problem.bounds().len()).map(|k| Schedule::Constant(k as f64));
        problem.net = controlled(net, goal, distinct.collect());
        problem
    }

    /// The problem whose controls are the defined constants of `goal`, which `redefine` puts into `net`.
    pub fn defined(
        net: &TwoLayer,
        fast: FastVariables,
        goal: &Optimize,
        redefine: Arc<Redefine>,
    ) -> Result<Self, TheoryError> {
        let (goal, redefinition, count) =
            (goal.clone(), Some(Redefinition(redefine)), goal.defined.len());
        let problem = Self {
            goal,
            eta_max: 1.0,
            fast,
            net: net.clone(),
            has_signed_rates: false,
            redefinition,
            is_tied: false,
        };
        let edges = problem.equal_cells(2);
        // The bounds themselves must be valid, and the stand-ins must differ.
        problem.under(&Cells {
            edges: edges.clone(),
            controls: Array2::from_shape_fn((2, count), |(cell, _)| cell as f64),
        })?;
        let distinct = |(cell, k): (usize, usize)| {
            (1 + cell + 2 * k) as f64 / (2 * count) as f64 / std::f64::consts::SQRT_2
        };
        problem.under(&Cells { edges, controls: Array2::from_shape_fn((2, count), distinct) })
    }

    pub(super) fn is_defined(&self) -> bool {
        self.redefinition.is_some()
    }

    /// The values of each defined control at the edges of the `cells`. At the last it is as the file has it.
    pub(super) fn defined_values(&self, cells: &Cells) -> Vec<Vec<f64>> {
        let of_control = |(k, control): (usize, &DefinedControl)| {
            let shares = cells.controls.column(k % cells.controls.ncols());
            let values =
                shares.into_iter().map(|share| control.low * (1.0 - share) + control.high * share);
            values
                .map(|value| value.clamp(control.low, control.high))
                .chain([control.at_end])
                .collect()
        };
        self.goal.defined.iter().enumerate().map(of_control).collect()
    }

    /// This problem with the network that follows these `cells`.
    pub(super) fn under(&self, cells: &Cells) -> Result<Self, TheoryError> {
        let steps = |values: Vec<f64>| Vec::from_iter(cells.edges.iter().copied().zip(values));
        let schedule = |values: ArrayView1<f64>| match values.len() {
            1 => Schedule::Constant(values[0]),
            _ => Schedule::Steps(steps(values.to_vec()).into()),
        };
        let net = match &self.redefinition {
            Some(Redefinition(redefine)) => {
                redefine(self.defined_values(cells).into_iter().map(steps).collect())
                    .map_err(TheoryError::Unavailable)?
            }
            None => controlled(
                &self.net,
                &self.goal,
                cells.controls.columns().into_iter().map(schedule).collect(),
            ),
        };
        Ok(Self { net, ..self.clone() })
    }

    /// This problem with one rate as its only control. A decay that was a control is zero, and defined ones move as one.
    pub(super) fn with_one_rate(&self) -> Self {
        if self.is_defined() {
            return Self { is_tied: true, ..self.clone() };
        }
        let zeros = vec![Schedule::Constant(0.0); self.bounds().len()];
        Self::new(
            &controlled(&self.net, &self.goal, zeros),
            self.fast,
            &Optimize { controls: Controls::Eta, eta_max: Some(self.eta_max), ..self.goal.clone() },
        )
    }

    /// The largest value of each control. The least is zero.
    pub(super) fn bounds(&self) -> Vec<f64> {
        match self.goal.controls {
            Controls::Eta => vec![self.eta_max],
            Controls::EtaPerUnit => vec![self.eta_max; self.net.students()],
            Controls::EtaAndDecay => vec![self.eta_max, self.goal.weight_decay_max],
            Controls::Defined => vec![1.0; if self.is_tied { 1 } else { self.goal.defined.len() }],
            Controls::Rule => vec![f64::INFINITY; self.net.students() * self.net.teachers()],
        }
    }

    pub(super) fn equal_cells(&self, count: usize) -> Vec<f64> {
        (0..count)
            .map(|cell| self.goal.end * cell as f64 / count as f64)
            .chain([self.goal.end])
            .collect()
    }

    pub(super) fn rates(&self, alpha: f64, controls: ArrayView1<f64>) -> Rates {
        let (mut rates, training) = (Rates::at(&self.net, alpha), &self.net.training);
        match self.goal.controls {
            Controls::Eta => rates.eta.fill(controls[0]),
            Controls::EtaPerUnit => rates.eta = controls.to_vec(),
            // They are part of the network.
            Controls::Defined => return rates,
            Controls::Rule => rates.gain = controls.to_vec(),
            Controls::EtaAndDecay => {
                (rates.decay, rates.eta) = (controls[1], vec![controls[0]; rates.eta.len()])
            }
        }
        if self.goal.eta_w_follows && training.second_layer != Plasticity::Fixed {
            rates.eta_w.clone_from(&rates.eta);
        }
        if self.goal.eta_theta_follows && training.thresholds != Plasticity::Fixed {
            rates.eta_theta.clone_from(&rates.eta);
        }
        rates
    }

    /// What is minimised: ln ε_g or, for an error that can be negative, ε_g itself.
    pub(super) fn value(&self, eps_g: f64) -> f64 {
        if self.is_logarithmic() { (eps_g.max(0.0) + FLOOR).ln() } else { eps_g }
    }

    /// The ε_g that has this `value`.
    pub(super) fn eps_g(&self, value: f64) -> f64 {
        if self.is_logarithmic() { value.exp() } else { value }
    }

    /// The slope of the value in ε_g.
    pub(super) fn slope_of_value(&self, value: f64) -> f64 {
        if self.is_logarithmic() { (-value).exp() } else { 1.0 }
    }

    pub(super) fn is_at_round_off(&self, value: f64) -> bool {
        self.is_logarithmic() && value.exp() < 10.0 * FLOOR
    }

    pub(super) fn is_logarithmic(&self) -> bool {
        self.net.has_error_floor()
    }

    /// A rough bound on the relaxation rates under these controls.
    pub(super) fn fastest(&self, controls: ArrayView1<f64>) -> f64 {
        self.rates(0.0, controls).fastest(&self.net)
    }

    /// ε_g at the end of the window, to the accuracy of any learning curve.
    pub(super) fn final_error(&self, cells: &Cells) -> Result<f64, TheoryError> {
        let curve = curve(&self.under(cells)?.net, self.fast, &[self.goal.end], None)?;
        curve
            .stopped
            .map_or_else(|| Ok(curve.rows[0][0]), |reason| Err(TheoryError::Numerical(reason)))
    }

    /// Equations that may do about `allowance` seconds of work.
    pub(super) fn plant(&self, allowance: f64) -> Result<Plant<'_>, TheoryError> {
        let mut equations = available_equations(&self.net, self.fast)?;
        equations.allowance = allowance;
        let layout = Layout::symmetric(&self.net, &equations.basis, &self.net.student);
        let initial = layout.pack(equations.basis.state(&self.net.student));
        Ok(Plant {
            problem: self,
            equations,
            layout,
            initial,
            breakpoints: self.net.breakpoints(self.goal.end),
            long_batches: Batches::after(&self.net, 0.0)
                .filter(|it| it.done(self.goal.end) <= MOST_BATCHES),
        })
    }
}

impl Plant<'_> {
    /// The plant of a `problem` whose network has other values of the same defined controls.
    pub fn of<'a>(&self, problem: &'a Problem) -> Plant<'a> {
        Plant {
            problem,
            equations: Equations::new(&problem.net, problem.fast, Resolution::Fine),
            layout: self.layout.clone(),
            initial: self.initial.clone(),
            breakpoints: self.breakpoints.clone(),
            long_batches: self.long_batches,
        }
    }

    pub fn drift(&self, coordinates: &Array1<f64>, rates: &Rates) -> Result<Array1<f64>, Refusal> {
        self.equations.change(
            &self.layout,
            coordinates,
            rates,
            Pace::of(&self.problem.net.training),
        )
    }

    pub fn eps_g(&self, coordinates: &Array1<f64>, rates: &Rates) -> Result<f64, Refusal> {
        self.equations.eps_g(&self.layout.unpack(coordinates), rates)
    }

    /// ∂ε_g/∂ of the coordinates.
    pub fn eps_g_gradient(
        &self,
        coordinates: &Array1<f64>,
        rates: &Rates,
    ) -> Result<Array1<f64>, Refusal> {
        let steps = Array1::from_elem(coordinates.len(), 1e-5);
        let eps_g =
            |at: &Array1<f64>| self.eps_g(at, rates).map(|value| Array1::from_elem(1, value));
        Ok(jacobian(eps_g, coordinates, &steps)?.row(0).to_owned())
    }
}
