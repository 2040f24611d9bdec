//! A student with K hidden units that learns a teacher with M.
//!
//! The student's output is f(Σ w_i g(J_i·ξ + θ_i)). The label is the teacher's output, of the same
//! form, plus Gaussian noise. The loss is half the squared difference, and backpropagation gives
//! J_i ← (1 − γ/N) J_i − (η_i/N) ∂loss/∂J_i. All layers step from the old weights.

mod activation;
pub mod fisher;
pub mod gaussian;
mod generalization;
pub mod optimal;
mod order_parameters;
mod rule;

use ndarray::Array2;
use serde::Serialize;

pub use generalization::GeneralizationError;
pub use order_parameters::OrderParameters;
pub use rule::{Fisher, Rule};

use crate::schedule::all_stops;
use crate::{Quantity, Schedule};

/// The teacher, the start and the rule.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TwoLayer {
    /// How hidden units are wired to the inputs.
    pub architecture: Architecture,
    /// g, in both networks.
    pub activation: Activation,
    /// f, in both networks.
    pub output: Output,
    /// The network that gives the labels.
    pub teacher: Teacher,
    /// The student before its first example.
    pub student: OrderParameters,
    /// How the student learns.
    pub training: Training,
}

/// How hidden units are wired to the inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub enum Architecture {
    /// Every unit sees the same N inputs.
    Full,
    /// Unit i of each network sees its own N inputs. K = M, and Q, R and T are diagonal.
    Tree,
}

/// The hidden units' function g.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub enum Activation {
    /// erf(x/√2).
    Erf,
    /// max(0, x), with slope zero at zero.
    Relu,
    /// x.
    Linear,
    /// tanh x.
    Tanh,
}

/// The output unit's function f.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub enum Output {
    /// x.
    Linear,
    /// erf(x/√2).
    Erf,
}

/// The network that gives the labels.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Teacher {
    /// B_n·B_m, positive semidefinite.
    pub t: Array2<f64>,
    /// The second-layer weights.
    pub v: Vec<f64>,
    /// The thresholds.
    pub theta: Vec<f64>,
    /// σ, the standard deviation of the noise on the label.
    pub noise_std: Schedule,
}

/// The rule and its rates.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Training {
    /// η_i, one for each student unit.
    pub eta: Vec<Schedule>,
    /// How w learns.
    pub second_layer: Plasticity,
    /// How θ learns.
    pub thresholds: Plasticity,
    /// γ, on the first layer only and not scaled by η.
    pub weight_decay: Schedule,
    /// How the first layer steps.
    #[serde(skip_serializing_if = "Rule::is_backprop")]
    pub rule: Rule,
}

/// How a parameter of order one learns. The rates are one for each student unit.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Plasticity {
    /// It keeps its initial value.
    Fixed,
    /// Its step is the rate over N.
    Slow(Vec<Schedule>),
    /// Its step is the rate itself.
    Fast(Vec<Schedule>),
}

impl Plasticity {
    /// The rate of each unit, or none when the parameter is fixed.
    pub fn rates(&self) -> &[Schedule] {
        match self {
            Self::Fixed => &[],
            Self::Slow(rates) | Self::Fast(rates) => rates,
        }
    }

    /// Whether the step is of order one.
    pub fn is_fast(&self) -> bool {
        matches!(self, Self::Fast(_))
    }
}

impl TwoLayer {
    /// K.
    pub fn students(&self) -> usize {
        self.student.w.len()
    }

    /// M.
    pub fn teachers(&self) -> usize {
        self.teacher.v.len()
    }

    /// Whether any threshold, of either network, is or can become non-zero.
    pub fn has_thresholds(&self) -> bool {
        self.training.thresholds != Plasticity::Fixed
            || self.teacher.theta.iter().chain(&self.student.theta).any(|&theta| theta != 0.0)
    }

    /// Whether both networks' outputs change sign with the input, so that ξ and −ξ teach the same.
    pub fn is_odd(&self) -> bool {
        self.activation.is_odd() && !self.has_thresholds()
    }

    /// Whether w or θ has steps of order one.
    pub fn has_fast_variables(&self) -> bool {
        self.training.second_layer.is_fast() || self.training.thresholds.is_fast()
    }

    /// ε_g, the upper triangle of Q, R, w and, if there are thresholds, θ. A tree has only the
    /// diagonals of Q and R.
    pub fn recorded(&self) -> Vec<Quantity> {
        let (students, teachers) = (self.students(), self.teachers());
        let wired = |&(i, j): &(usize, usize)| self.architecture == Architecture::Full || i == j;
        let q = (0..students).flat_map(|i| (i..students).map(move |k| (i, k))).filter(wired);
        let r = (0..students).flat_map(|i| (0..teachers).map(move |n| (i, n))).filter(wired);
        let thresholds = if self.has_thresholds() { students } else { 0 };
        std::iter::once(Quantity::EpsG)
            .chain(q.map(|(i, k)| Quantity::StudentOverlap(i, k)))
            .chain(r.map(|(i, n)| Quantity::TeacherOverlap(i, n)))
            .chain((0..students).map(Quantity::Weight))
            .chain((0..thresholds).map(Quantity::Threshold))
            .collect()
    }

    /// ε_p = ε_g + σ²/2, the loss against the noisy labels.
    pub fn prediction_error(&self, eps_g: f64, alpha: f64) -> f64 {
        let noise = self.teacher.noise_std.at(alpha);
        eps_g + 0.5 * noise * noise
    }

    /// The size of an order parameter from which a run, or the theory, counts as diverged.
    pub fn divergence_bound(&self) -> f64 {
        let lengths = self.teacher.t.iter().chain(&self.student.q).copied();
        let weights = self.teacher.v.iter().chain(&self.student.w).map(|weight| weight * weight);
        1e12 * lengths.chain(weights).fold(1.0, f64::max)
    }

    /// The α in (0, `end`) where some schedule has a jump, a kink or a bump, in increasing order.
    pub fn breakpoints(&self, end: f64) -> Vec<f64> {
        all_stops(&self.schedules(), [], end)
    }

    /// Every rate, decay and noise level, under the name it has as an observable.
    pub fn schedules(&self) -> Vec<(String, &Schedule)> {
        let training = &self.training;
        let mut schedules = vec![
            ("noise_std".to_owned(), &self.teacher.noise_std),
            ("weight_decay".to_owned(), &training.weight_decay),
        ];
        for (name, rates) in [
            ("eta", training.eta.as_slice()),
            ("eta_w", training.second_layer.rates()),
            ("eta_theta", training.thresholds.rates()),
        ] {
            if rates.iter().all(|rate| rate == &rates[0]) {
                schedules.extend(rates.first().map(|rate| (name.to_owned(), rate)));
            } else {
                schedules.extend((1..).zip(rates).map(|(i, rate)| (format!("{name}_{i}"), rate)));
            }
        }
        schedules
    }
}
