//! Two-layer backpropagation as a [`Learner`]. The slow parameters are w, then θ.

use ndarray::{Array2, aview1, s};
use orderpar_model::Schedule;
use orderpar_model::linalg::clamped_cholesky;
use orderpar_model::two_layer::{
    Activation, Architecture, GeneralizationError, OrderParameters, Output, TwoLayer,
};
use rand::Rng;
use rand_distr::StandardNormal;

use super::learner::{Learner, Rule, State};
use crate::TheoryError;
use crate::training_set::MOST_STUDENTS;

pub struct Network<'a> {
    net: &'a TwoLayer,
    /// The teacher's vectors in an orthonormal basis of their span.
    teacher: Array2<f64>,
    error: GeneralizationError,
}

struct Frozen<'a> {
    net: &'a TwoLayer,
    units: Vec<Unit>,
}

/// A hidden unit's parameters and rates.
struct Unit {
    w: f64,
    theta: f64,
    eta: f64,
    eta_w: f64,
    eta_theta: f64,
}

impl<'a> Network<'a> {
    pub fn new(net: &'a TwoLayer) -> Self {
        Self {
            net,
            teacher: clamped_cholesky(&net.teacher.t),
            error: GeneralizationError::new(net),
        }
    }

    fn record(&self, student: &OrderParameters) -> Vec<f64> {
        let mut row = Vec::new();
        student.record(&self.net.recorded(), self.error.at(student).max(0.0), &mut row);
        row
    }
}

impl Learner for Network<'_> {
    const PROBED: f64 = 0.5;

    fn start(&self) -> State {
        let (student, teachers) = (&self.net.student, self.net.teachers());
        let vectors = clamped_cholesky(&student.gram(&self.net.teacher.t));
        let across = vectors.slice(s![teachers.., teachers..]);
        State {
            inside: vectors.slice(s![teachers.., ..teachers]).to_owned(),
            outside: across.dot(&across.t()),
            slow: [student.w.as_slice(), &student.theta].concat(),
        }
    }

    fn label(&self, z: &[f64], random: &mut impl Rng) -> f64 {
        let TwoLayer { teacher, activation, output, .. } = self.net;
        let unit = |n: usize| {
            teacher.v[n] * activation.value(self.teacher.row(n).dot(&aview1(z)) + teacher.theta[n])
        };
        let noise: f64 = random.sample(StandardNormal);
        output.value((0..z.len()).map(unit).sum()) + teacher.noise_std.at(0.0) * noise
    }

    fn share_inputs(&self, first: usize, second: usize) -> bool {
        self.net.architecture == Architecture::Full || first == second
    }

    fn decay(&self, alpha: f64) -> f64 {
        self.net.training.weight_decay.at(alpha)
    }

    fn rule(&self, state: &State, alpha: f64, _: f64) -> impl Rule {
        let (training, students) = (&self.net.training, self.net.students());
        let unit = |i: usize| {
            let rate = |rates: &[Schedule]| rates.get(i).map_or(0.0, |rate| rate.at(alpha));
            Unit {
                w: state.slow[i],
                theta: state.slow[students + i],
                eta: rate(&training.eta),
                eta_w: rate(training.second_layer.rates()),
                eta_theta: rate(training.thresholds.rates()),
            }
        };
        Frozen { net: self.net, units: (0..students).map(unit).collect() }
    }

    fn row(&self, state: &State, _: f64) -> Vec<f64> {
        let (w, theta) = state.slow.split_at(self.net.students());
        self.record(&OrderParameters {
            q: state.inside.dot(&state.inside.t()) + &state.outside,
            r: state.inside.dot(&self.teacher.t()),
            w: w.to_vec(),
            theta: theta.to_vec(),
        })
    }

    fn first_row(&self) -> Vec<f64> {
        self.record(&self.net.student)
    }

    fn seconds(&self) -> (f64, f64) {
        let net = self.net;
        let needs_cubature = net.output == Output::Erf && net.activation != Activation::Linear;
        let pairs = (net.students() * (net.students() + net.teachers())) as f64;
        let is_sigmoid = matches!(net.activation, Activation::Erf | Activation::Tanh);
        (if is_sigmoid { 6e-8 } else { 1e-8 }, if needs_cubature { 1e-3 } else { 1e-6 * pairs })
    }
}

impl Rule for Frozen<'_> {
    #[inline]
    fn kick(
        &self,
        fields: &[f64],
        label: f64,
        kick: &mut [f64],
        slow: &mut [f64],
    ) -> Result<(), TheoryError> {
        let TwoLayer { activation, output, .. } = self.net;
        let (mut values, mut sum) = ([0.0; MOST_STUDENTS], 0.0);
        for ((unit, field), value) in self.units.iter().zip(fields).zip(&mut values) {
            *value = activation.value(field + unit.theta);
            sum += unit.w * *value;
        }
        let error = (label - output.value(sum)) * output.slope(sum);
        for (i, unit) in self.units.iter().enumerate() {
            let delta = error * unit.w * activation.slope(fields[i] + unit.theta);
            kick[i] = unit.eta * delta;
            slow[i] += unit.eta_w * error * values[i];
            slow[self.units.len() + i] += unit.eta_theta * delta;
        }
        Ok(())
    }

    #[inline]
    fn loss(&self, fields: &[f64], label: f64) -> f64 {
        let term =
            |(unit, field): (&Unit, &f64)| unit.w * self.net.activation.value(field + unit.theta);
        0.5 * (label - self.net.output.value(self.units.iter().zip(fields).map(term).sum())).powi(2)
    }
}
