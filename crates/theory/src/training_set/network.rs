//! Two-layer backpropagation as a [`Description`]. The slow parameters are w, then θ.

use ndarray::{Array2, aview1, s};
use orderpar_math::hermite::HermiteTransform;
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::MOST_STUDENTS_ON_A_SET;
use orderpar_model::two_layer::{Architecture, GeneralizationError, OrderParameters, TwoLayer};
use rand::Rng;
use rand_distr::StandardNormal;

use super::description::{Description, FrozenRule, Macrostate};
use super::examples::{Node, normal_grid};
use crate::TheoryError;
use crate::two_layer::rates::Rates;
use crate::two_layer::rule::Answer;

pub struct Network<'a> {
    net: &'a TwoLayer,
    /// The teacher's vectors in an orthonormal basis of their span.
    teacher: Array2<f64>,
    error: GeneralizationError,
}

struct Frozen<'a> {
    net: &'a TwoLayer,
    w: Vec<f64>,
    theta: Vec<f64>,
    rates: Rates,
}

impl<'a> Network<'a> {
    pub fn new(net: &'a TwoLayer) -> Self {
        Self {
            net,
            teacher: clamped_cholesky(&net.teacher.t),
            error: GeneralizationError::new(net),
        }
    }

    fn clean_label(&self, z: &[f64]) -> f64 {
        let TwoLayer { teacher, unit, .. } = self.net;
        let value = |n: usize| unit.value(self.teacher.row(n).dot(&aview1(z)) + teacher.theta[n]);
        self.net.clean_label(&Vec::from_iter((0..z.len()).map(value)))
    }

    fn record(&self, student: &OrderParameters) -> Vec<f64> {
        let mut row = Vec::new();
        student.record(&self.net.recorded(), |_| self.error.at(student).max(0.0), &mut row);
        row
    }
}

impl Description for Network<'_> {
    const PROBED: f64 = 0.5;

    fn start(&self) -> Macrostate {
        let (student, teachers) = (&self.net.student, self.net.teachers());
        let vectors = clamped_cholesky(&student.gram(&self.net.teacher.t));
        let across = vectors.slice(s![teachers.., teachers..]);
        Macrostate {
            inside: vectors.slice(s![teachers.., ..teachers]).to_owned(),
            outside: across.dot(&across.t()),
            slow: [student.w.as_slice(), &student.theta].concat(),
        }
    }

    fn label(&self, z: &[f64], random: &mut impl Rng) -> f64 {
        self.clean_label(z)
            + self.net.teacher.noise_std.at(0.0) * random.sample::<f64, _>(StandardNormal)
    }

    fn nodes(&self) -> Vec<Node> {
        let are_used = Vec::from_iter(self.teacher.diag().iter().map(|&pivot| pivot > 0.0));
        let longest = self.net.teacher.t.diag().fold(1.0_f64, |most, it| most.max(*it)).sqrt();
        // Three fields would take thousands of nodes at the usual spacing.
        let spacing = match are_used.iter().filter(|&&it| it).count() {
            0 | 1 => 0.5 / longest,
            2 => (0.7 / longest).max(0.4),
            _ => 0.9,
        };
        let noise = self.net.teacher.noise_std.at(0.0);
        // Without particles, nodes are cheap, and set the error.
        let degree = if self.is_affine() { 23 } else { 5 };
        let noises = HermiteTransform::exact_rule(if noise > 0.0 { degree } else { 1 });
        let labelled = |(z, weight): (Vec<f64>, f64)| {
            let clean = self.clean_label(&z);
            noises.iter().map(move |&(normal, share)| Node {
                inside: z.clone(),
                label: clean + noise * normal,
                weight: weight * share,
            })
        };
        normal_grid(&are_used, spacing, self.net.is_odd()).into_iter().flat_map(labelled).collect()
    }

    fn is_affine(&self) -> bool {
        self.net.unit.is_linear() && self.net.output.is_linear()
    }

    fn fastest(&self, alpha: f64) -> f64 {
        // Its bound is about twice the true rate.
        (0.5 * Rates::at(self.net, alpha).fastest(self.net)).max(3.0 / (1.0 + alpha))
    }

    fn share_inputs(&self, first: usize, second: usize) -> bool {
        self.net.architecture == Architecture::Full || first == second
    }

    fn decay(&self, alpha: f64) -> f64 {
        self.net.training.weight_decay.at(alpha)
    }

    fn rule(&self, state: &Macrostate, alpha: f64, _: f64) -> impl FrozenRule {
        let (w, theta) = state.slow.split_at(self.net.students());
        Frozen {
            net: self.net,
            w: w.to_vec(),
            theta: theta.to_vec(),
            rates: Rates::at(self.net, alpha),
        }
    }

    fn row(&self, state: &Macrostate, _: f64) -> Vec<f64> {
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
        let pairs = (net.students() * (net.students() + net.teachers())) as f64;
        let row = match (net.output.is_linear() || net.unit.is_linear(), net.unit.closed_form()) {
            (false, _) => 1e-3,
            (true, Some(_)) => 1e-6 * pairs,
            (true, None) => 5e-5 * pairs,
        };
        // A homogeneous unit is piecewise linear, and calls no function.
        (if net.unit.is_homogeneous() { 1e-8 } else { 6e-8 }, row)
    }
}

impl Frozen<'_> {
    /// g of each unit, then zeros.
    #[inline]
    fn values(&self, fields: &[f64]) -> [f64; MOST_STUDENTS_ON_A_SET] {
        let mut values = [0.0; MOST_STUDENTS_ON_A_SET];
        for ((value, field), theta) in values.iter_mut().zip(fields).zip(&self.theta) {
            *value = self.net.unit.value(field + theta);
        }
        values
    }

    /// The kick where the units have these values of g, and of g′.
    #[inline]
    fn push(
        &self,
        (values, slope): (&[f64], impl Fn(usize) -> f64),
        label: f64,
        kick: &mut [f64],
        slow: &mut [f64],
    ) {
        let (answer, rates) = (Answer::new(self.net, &self.w, values), &self.rates);
        let descent = -answer.error(label);
        for (i, &w) in self.w.iter().enumerate() {
            let push = descent * answer.by_slope(w, slope(i));
            kick[i] = rates.eta[i] * push;
            slow[i] += rates.eta_w[i] * descent * answer.by_weight(values[i]);
            slow[self.w.len() + i] += rates.eta_theta[i] * push;
        }
    }
}

impl FrozenRule for Frozen<'_> {
    #[inline]
    fn kick(
        &self,
        fields: &[f64],
        label: f64,
        kick: &mut [f64],
        slow: &mut [f64],
    ) -> Result<(), TheoryError> {
        let slope = |i: usize| self.net.unit.slope(fields[i] + self.theta[i]);
        self.push((&self.values(fields), slope), label, kick, slow);
        Ok(())
    }

    fn kick_all(
        &self,
        (fields, units): (&[f64], usize),
        label: f64,
        kicks: &mut [f64],
        slow: &mut [f64],
    ) -> Result<(), TheoryError> {
        let mut values = Vec::from_iter(
            fields.iter().zip(self.theta.iter().cycle()).map(|(field, theta)| field + theta),
        );
        let mut slopes = vec![0.0; values.len()];
        self.net.unit.on_list(&mut values, &mut slopes);
        let responses = values.chunks_exact(units).zip(slopes.chunks_exact(units));
        for ((values, slopes), kick) in responses.zip(kicks.chunks_exact_mut(units)) {
            self.push((values, |i| slopes[i]), label, kick, slow);
        }
        Ok(())
    }

    #[inline]
    fn loss(&self, fields: &[f64], label: f64) -> f64 {
        Answer::new(self.net, &self.w, &self.values(fields)).loss(label)
    }
}
