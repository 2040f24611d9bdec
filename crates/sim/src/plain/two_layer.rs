//! Fields, then the rule, then the optimiser.

use ndarray::{Array2, ArrayView2};
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::fisher::FisherMatrix;
use orderpar_model::two_layer::optimal::OptimalRule;
use orderpar_model::two_layer::{
    Architecture, Fisher, Optimiser, OrderParameters, Plasticity, TwoLayer,
};

use super::network::{Example, Network};
use crate::SimError;
use crate::records::Records;
use crate::rules::drop_negligible;
use crate::rules::two_layer::{self as rule, Demand, Rounding};
use crate::snapshot::{Reader, Snapshot};

pub(super) struct PlainTwoLayer {
    model: TwoLayer,
    /// B, J and the momentum m, with a row for each unit.
    teacher: Array2<f64>,
    student: Array2<f64>,
    momentum: Array2<f64>,
    w: Vec<f64>,
    theta: Vec<f64>,
}

/// Each unit's vector times its own input, plus its threshold.
fn fields(vectors: &Array2<f64>, thresholds: &[f64], example: &Example) -> Vec<f64> {
    let inputs = example.inputs.outer_iter().cycle();
    let units = vectors.outer_iter().zip(inputs).zip(thresholds);
    units.map(|((vector, input), theta)| vector.dot(&input) + theta).collect()
}

/// Each unit's factor times its own input, in rows.
fn outer(factors: &[f64], example: &Example) -> Array2<f64> {
    &ArrayView2::from_shape((factors.len(), 1), factors).expect("it is a column") * &example.inputs
}

impl PlainTwoLayer {
    pub fn new(model: &TwoLayer, teacher: Array2<f64>, student: Array2<f64>) -> Self {
        let (w, theta) = (model.student.w.clone(), model.student.theta.clone());
        let rows = if model.training.optimiser.has_momentum() { w.len() } else { 0 };
        let momentum = Array2::zeros((rows, student.ncols()));
        Self { model: model.clone(), teacher, student, momentum, w, theta }
    }

    /// Σ w g.
    fn hidden_sum(&self, weights: &[f64], fields: &[f64]) -> f64 {
        weights.iter().zip(fields).map(|(w, &x)| w * self.model.unit.value(x)).sum()
    }

    fn label(&self, example: &Example, alpha: f64) -> f64 {
        let teacher = &self.model.teacher;
        let sum = self.hidden_sum(&teacher.v, &fields(&self.teacher, &teacher.theta, example));
        rule::label(self.model.output.unit().value(sum), teacher.noise_std.at(alpha), example.noise)
    }

    fn order_parameters(&self) -> OrderParameters {
        let (mut q, mut r) =
            (self.student.dot(&self.student.t()), self.student.dot(&self.teacher.t()));
        if self.model.architecture == Architecture::Tree {
            // Its branches have no inputs in common.
            (q, r) = (Array2::from_diag(&q.diag()), Array2::from_diag(&r.diag()));
        }
        OrderParameters { q, r, w: self.w.clone(), theta: self.theta.clone() }
    }

    /// N times the step of J. `descent` is that of backpropagation, and `x` are the student's fields.
    fn step(
        &mut self,
        descent: Array2<f64>,
        (x, label): (&[f64], f64),
        example: &Example,
        alpha: f64,
    ) -> Result<Array2<f64>, SimError> {
        let fisher_matrix =
            |ridge| FisherMatrix::at(&self.student.dot(&self.student.t()), &self.w, ridge);
        Ok(match self.model.training.optimiser {
            Optimiser::Backprop => descent,
            Optimiser::NaturalGradient { ridge } => {
                fisher_matrix(Some(ridge)).solve(&self.student, descent)?
            }
            Optimiser::MatrixMomentum { momentum: k, fisher } => {
                let friction = match fisher {
                    Fisher::Exact => fisher_matrix(None).times(&self.student, &self.momentum),
                    Fisher::Single => {
                        let slope = |(&w, &x)| rule::sensitivity(w, self.model.unit.respond(x));
                        let gradient =
                            outer(&Vec::from_iter(self.w.iter().zip(x).map(slope)), example);
                        dot(&gradient, &self.momentum) * gradient
                    }
                };
                self.momentum.scaled_add(k / descent.ncols() as f64, &(descent - friction));
                self.momentum.clone()
            }
            Optimiser::Optimal => {
                let (teacher, mut phi) = (&self.model.teacher, vec![0.0; x.len()]);
                let (optimal, noise_std) = (OptimalRule::new(teacher), teacher.noise_std.at(alpha));
                optimal.at(&self.order_parameters(), noise_std)?.step(x, label, &mut phi);
                outer(&phi, example)
            }
        })
    }
}

impl Network for PlainTwoLayer {
    fn learn(&mut self, example: &Example, alpha: f64) -> Result<(), SimError> {
        let (TwoLayer { unit, output, training, .. }, size) =
            (&self.model, self.student.ncols() as f64);
        let (x, label) = (fields(&self.student, &self.theta, example), self.label(example, alpha));
        let error =
            rule::error(training.loss, output.unit().respond(self.hidden_sum(&self.w, &x)), label);

        let rate = |layer: &Plasticity, i: usize| {
            let scale = if layer.is_fast() { 1.0 } else { 1.0 / size };
            layer.rates().get(i).map_or(0.0, |rate| scale * rate.at(alpha))
        };
        let mut pushes = vec![0.0; x.len()];
        for i in 0..x.len() {
            let demand = Demand::new(self.w[i], unit.respond(x[i]), error, Rounding::RateFirst);
            pushes[i] = demand.push(training.eta[i].at(alpha));
            self.w[i] =
                drop_negligible(demand.step_weight(rate(&training.second_layer, i), self.w[i]));
            self.theta[i] = demand.step_threshold(rate(&training.thresholds, i), self.theta[i]);
        }

        let keep = 1.0 - training.weight_decay.at(alpha) / size;
        match self.step(outer(&pushes, example), (&x, label), example, alpha) {
            Ok(step) => self
                .student
                .zip_mut_with(&step, |j, step| *j = drop_negligible(keep * *j + step / size)),
            Err(error)
                if dot(&self.student, &self.student) < self.model.divergence_bound().sqrt() =>
            {
                return Err(error);
            }
            // Vectors that have run away make every matrix singular, and the next record shows it.
            Err(_) => self.student.fill(f64::NAN),
        }
        Ok(())
    }

    fn loss(&self, example: &Example) -> f64 {
        let sum = self.hidden_sum(&self.w, &fields(&self.student, &self.theta, example));
        self.model
            .training
            .loss
            .value(self.model.output.unit().value(sum), self.label(example, 0.0))
    }

    fn record(&self, _: f64, training_error: Option<f64>, records: &mut Records) {
        records.add_two_layer(0, &self.order_parameters(), training_error);
    }

    fn save(&self, snapshot: &mut Snapshot) {
        snapshot.add(self.student.iter().chain(&self.momentum).chain(&self.w).chain(&self.theta));
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), SimError> {
        reader.read(
            self.student
                .iter_mut()
                .chain(&mut self.momentum)
                .chain(&mut self.w)
                .chain(&mut self.theta),
        )
    }
}
