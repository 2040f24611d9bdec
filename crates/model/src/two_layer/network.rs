//! The parts of a two-layer problem, put together.

use super::{OrderParameters, Output, Plasticity, Teacher, Training, Unit};
use crate::schedule::all_stops;
use crate::{Quantity, Schedule};

/// The teacher, the start and the rule.
#[derive(Debug, Clone, PartialEq)]
pub struct TwoLayer {
    /// How hidden units are wired to the inputs.
    pub architecture: Architecture,
    /// g, in both networks.
    pub unit: Unit,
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// Every unit sees the same N inputs.
    Full,
    /// Unit i of each network sees its own N inputs. K = M, and Q, R and T are diagonal.
    Tree,
}

impl TwoLayer {
    /// K.
    pub fn students(&self) -> usize {
        self.student.w.len()
    }

    /// M.
    pub fn teachers(&self) -> usize {
        self.teacher.units()
    }

    /// Whether any threshold, of either network, is or can become non-zero.
    pub fn has_thresholds(&self) -> bool {
        self.training.thresholds != Plasticity::Fixed
            || self.teacher.has_thresholds()
            || self.student.theta.iter().any(|&theta| theta != 0.0)
    }

    /// Whether both networks' outputs change sign with the input, so that ξ and −ξ teach the same.
    pub fn is_odd(&self) -> bool {
        self.unit.is_odd() && !self.has_thresholds()
    }

    /// Whether the student acts as the single linear unit Σ w J, whatever its size.
    pub fn is_one_linear_map(&self) -> bool {
        self.unit.is_linear()
            && self.output.is_linear()
            && self.architecture == Architecture::Full
            && self.training.second_layer == Plasticity::Fixed
            && !self.has_thresholds()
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
        eps_g + self.training.loss.of_noise(self.teacher.noise_std.at(alpha))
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
