//! Two-layer backpropagation as a [`Description`]. The slow parameters are w, then θ.

use std::cell::RefCell;

use ndarray::{Array2, aview1, s};
use orderpar_math::hermite::HermiteTransform;
use orderpar_math::lanes::Response;
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::two_layer::{
    Architecture, GeneralizationError, OrderParameters, Rule, Scalars, TwoLayer,
};
use rand::Rng;
use rand_distr::StandardNormal;

use super::description::{Description, FrozenRule, Macrostate};
use super::examples::{Node, normal_grid};
use crate::TheoryError;
use crate::two_layer::evaluator::{Demand, Evaluator};
use crate::two_layer::rates::Rates;

pub struct Network<'a> {
    net: &'a TwoLayer,
    rule: Rule,
    /// The teacher's vectors in an orthonormal basis of their span.
    teacher: Array2<f64>,
    error: GeneralizationError,
}

struct FrozenNetwork<'a> {
    net: &'a TwoLayer,
    evaluator: RefCell<Evaluator<'a>>,
    w: Vec<f64>,
    theta: Vec<f64>,
    rates: Rates,
}

impl<'a> Network<'a> {
    pub fn new(net: &'a TwoLayer) -> Self {
        Self {
            net,
            rule: Rule::new(net),
            teacher: clamped_cholesky(&net.teacher.t),
            error: GeneralizationError::new(net),
        }
    }

    fn clean_label(&self, z: &[f64]) -> f64 {
        let fields = self.teacher.dot(&aview1(z)).to_vec();
        Evaluator::new(&self.rule, self.net).clean_label(0, &fields)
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
        FrozenNetwork {
            net: self.net,
            evaluator: RefCell::new(Evaluator::new(&self.rule, self.net)),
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

    fn is_piecewise_linear(&self) -> bool {
        self.net.unit.is_homogeneous()
    }
}

impl FrozenNetwork<'_> {
    fn scalars(&self) -> Scalars<'_, f64> {
        Scalars { w: &self.w, theta: &self.theta }
    }

    /// Writes the `kick` that a `demand` asks for, and adds its steps to those of the `slow` parameters.
    #[inline]
    fn push(&self, demand: &Demand, kick: &mut [f64], slow: &mut [f64]) {
        let (Demand { error, by_field, by_weight, .. }, rates) = (demand, &self.rates);
        for i in 0..kick.len() {
            kick[i] = -rates.eta[i] * error * by_field[i];
            slow[i] -= rates.eta_w[i] * error * by_weight[i] + rates.decay_w * self.w[i];
            slow[kick.len() + i] -= rates.eta_theta[i] * error * by_field[i];
        }
    }
}

impl FrozenRule for FrozenNetwork<'_> {
    #[inline]
    fn kick(
        &self,
        fields: &[f64],
        label: f64,
        kick: &mut [f64],
        slow: &mut [f64],
    ) -> Result<(), TheoryError> {
        let mut evaluator = self.evaluator.borrow_mut();
        self.push(&evaluator.demand((0, label), self.scalars(), fields), kick, slow);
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
        let mut evaluator = self.evaluator.borrow_mut();
        for ((values, slopes), kick) in responses.zip(kicks.chunks_exact_mut(units)) {
            let response = |i: usize| Response { value: values[i], slope: slopes[i] };
            self.push(&evaluator.demand_from((0, label), self.scalars(), response), kick, slow);
        }
        Ok(())
    }

    #[inline]
    fn loss(&self, fields: &[f64], label: f64) -> f64 {
        // The loss needs no slopes.
        let response = |i: usize| Response {
            value: self.net.unit.value(fields[i] + self.theta[i]),
            slope: 0.0,
        };
        let output =
            self.evaluator.borrow_mut().demand_from((0, label), self.scalars(), response).output;
        self.net.training.loss.value(output, label)
    }
}
