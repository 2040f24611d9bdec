//! Fields, then the rule, then the optimiser, all written from their definitions.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis, concatenate};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::vectors::drop_negligible;
use orderpar_math::lanes::Response;
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::fisher::FisherMatrix;
use orderpar_model::two_layer::optimal::OptimalLearner;
use orderpar_model::two_layer::{
    Architecture, Constraint, Fisher, Optimiser, OrderParameters, Plasticity, Sources, Stage,
    TwoLayer,
};

use super::data;
use super::memory::Memory;
use super::network::{Example, Network, Start};
use crate::observed::{Observed, Survey};
use crate::records::{Records, Reviewed};
use crate::{Networks, SimError};

pub(super) struct PlainTwoLayer {
    model: TwoLayer,
    /// B, J and the momentum m, with a row for each unit.
    teacher: Array2<f64>,
    student: Array2<f64>,
    momentum: Array2<f64>,
    /// The teacher's axes, if it drifts.
    axes: Array2<f64>,
    /// K for each head.
    w: Vec<f64>,
    theta: Vec<f64>,
    /// The squared lengths of J at the start.
    lengths: Vec<f64>,
    /// Σ η δ ξᵀ over the batch so far, and w and θ with its steps.
    descent: Array2<f64>,
    next_w: Vec<f64>,
    next_theta: Vec<f64>,
    memory: Memory,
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
    pub fn new(model: &TwoLayer, Start { teacher, student, axes }: Start) -> Self {
        let axes = if model.teacher.drift.is_zero() { Array2::zeros((0, 0)) } else { axes };
        let (w, theta) = (model.student.w.clone(), model.student.theta.clone());
        let rows = if model.training.optimiser.has_momentum() { theta.len() } else { 0 };
        let momentum = Array2::zeros((rows, student.ncols()));
        let lengths = student.outer_iter().map(|vector| vector.dot(&vector)).collect();
        let (descent, next_w, next_theta) =
            (Array2::zeros(student.dim()), w.clone(), theta.clone());
        let model = model.clone();
        Self {
            memory: Memory::new(&model, student.view(), &[&w[..], &theta].concat()),
            model,
            teacher,
            student,
            momentum,
            axes,
            w,
            theta,
            lengths,
            descent,
            next_w,
            next_theta,
        }
    }

    /// Where the head of `source` lies in w.
    fn head(&self, source: usize) -> Range<usize> {
        let first = self.model.sources.head(source) * self.theta.len();
        first..first + self.theta.len()
    }

    /// The student's output, where its units have the fields `x`.
    fn answer(&self, x: &[f64], source: usize) -> Result<Response<f64>, SimError> {
        x.iter().try_for_each(|&x| self.model.unit.check(x, true))?;
        let sum = self.w[self.head(source)]
            .iter()
            .zip(x)
            .map(|(w, &x)| w * self.model.unit.value(x))
            .sum();
        Ok(self.model.output.unit().respond(sum))
    }

    /// The teacher's output, with the noise that it has at `alpha`, if that is given.
    fn label(&self, example: &Example, source: usize, alpha: Option<f64>) -> Result<f64, SimError> {
        let teacher = &self.model.teacher;
        let y = match &example.teacher_fields {
            Some(own) => {
                own.iter().zip(&teacher.theta).map(|(field, theta)| field + theta).collect()
            }
            None => fields(&self.teacher, &teacher.theta, example),
        };
        self.model.check_teacher(&y)?;
        let values = Vec::from_iter(y.iter().map(|&y| teacher.unit.value(y)));
        let clean = match &self.model.sources {
            Sources::Teacher => self.model.clean_label(&values),
            Sources::Clusters(clusters) => clusters[source].label,
            Sources::Tasks(tasks, _) => {
                self.model.output.unit().value(dot(&tasks[source].v, &values))
            }
        };
        let noise = alpha.map(|alpha| teacher.noise(alpha)).unwrap_or_default();
        let noisy = clean + noise.std * example.noise;
        Ok(if example.chance < noise.flip_probability { -noisy } else { noisy })
    }

    /// Those of a `student` with this w and θ.
    fn order_parameters(
        &self,
        student: &Array2<f64>,
        (w, theta): (&[f64], &[f64]),
    ) -> OrderParameters {
        let (mut q, mut r) = (student.dot(&student.t()), student.dot(&self.teacher.t()));
        if self.model.architecture == Architecture::Tree {
            // Its branches have no inputs in common.
            (q, r) = (Array2::from_diag(&q.diag()), Array2::from_diag(&r.diag()));
        }
        OrderParameters { q, r, w: w.to_vec(), theta: theta.to_vec() }
    }

    /// N times the step of J. `descent` is that of backpropagation or of Adam, and `x` are the student's fields.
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
            Optimiser::Backprop | Optimiser::Adam { .. } => descent,
            Optimiser::Momentum { momentum: k } => {
                let batch = self.model.training.batch as f64;
                let pull = descent - batch * &self.momentum;
                self.momentum.scaled_add(k / pull.ncols() as f64, &pull);
                batch * &self.momentum
            }
            Optimiser::NaturalGradient { ridge } => {
                fisher_matrix(Some(ridge)).solve(&self.student, descent)?
            }
            Optimiser::MatrixMomentum { momentum: k, fisher } => {
                let friction = match fisher {
                    Fisher::Exact => fisher_matrix(None).times(&self.student, &self.momentum),
                    Fisher::Single => {
                        let slope = |(w, &x): (&f64, &f64)| w * self.model.unit.slope(x);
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
                let (optimal, noise_std) =
                    (OptimalLearner::new(teacher), teacher.noise_std.at(alpha));
                optimal
                    .at(
                        &self.order_parameters(&self.student, (&self.w, &self.theta)),
                        noise_std,
                        &self.model.training.gain_at(alpha),
                    )?
                    .step(x, label, &mut phi);
                outer(&phi, example)
            }
        })
    }
}

impl Network for PlainTwoLayer {
    fn learn(&mut self, example: &Example, step: u64) -> Result<(), SimError> {
        let TwoLayer { unit, training, .. } = &self.model;
        let (size, batch) = (self.student.ncols() as f64, training.batch);
        let alpha = (step - step % batch) as f64 / size;
        let (source, example) =
            &data::shape(&self.model, &self.teacher, example, (alpha, Stage::Training));
        let head = self.head(*source);
        let x = fields(&self.student, &self.theta, example);
        let (answer, label) =
            (self.answer(&x, *source)?, self.label(example, *source, Some(alpha))?);
        training.loss.check(answer.value, label, true)?;
        let error = training.loss.descent(answer.value, label) * answer.slope;

        let rate = |layer: &Plasticity, i: usize| {
            let scale = if layer.is_fast() { 1.0 } else { 1.0 / size };
            layer.rates().get(i).map_or(0.0, |rate| scale * rate.at(alpha))
        };
        let mut pushes = vec![0.0; x.len()];
        for (i, &back) in training.backward_weights(&self.w[head.clone()]).iter().enumerate() {
            let delta = error * back * unit.slope(x[i]);
            let (w, theta) = (&mut self.next_w[head.start + i], &mut self.next_theta[i]);
            pushes[i] = Memory::rate_of_push(&self.model, i, alpha) * delta;
            *w = drop_negligible(*w + rate(&training.second_layer, i) * error * unit.value(x[i]));
            *theta += rate(&training.thresholds, i) * delta;
        }
        self.descent += &outer(&pushes, example);
        if !(step + 1).is_multiple_of(batch) {
            return Ok(());
        }

        let lost = batch as f64 * training.weight_decay_w.at(alpha) / size;
        self.next_w.iter_mut().zip(&self.w).for_each(|(next, w)| *next -= lost * w);
        let keep = 1.0 - batch as f64 * training.weight_decay.at(alpha) / size;
        let descent = std::mem::replace(&mut self.descent, Array2::zeros(self.student.dim()));
        let descent = self.memory.adapt(&self.model, descent, step + 1);
        let has_run_away = |it: &Self| {
            dot(&it.student, &it.student).partial_cmp(&it.model.divergence_bound().sqrt())
                != Some(std::cmp::Ordering::Less)
        };
        match self.step(descent, (&x, label), example, alpha) {
            Ok(step) => self
                .student
                .zip_mut_with(&step, |j, step| *j = drop_negligible(keep * *j + step / size)),
            // Vectors that have run away make every matrix singular, and the next record shows it.
            Err(_) if has_run_away(self) => self.student.fill(f64::NAN),
            Err(error) => return Err(error),
        }
        if self.model.training.constraint == Constraint::Sphere {
            for (mut vector, length) in self.student.outer_iter_mut().zip(&self.lengths) {
                vector *= (length / vector.dot(&vector)).sqrt();
            }
        }
        if !self.axes.is_empty() {
            let cosine = 1.0 - batch as f64 * self.model.teacher.drift.at(alpha) / size;
            self.teacher = data::drift(&self.model, &mut self.axes, &example.drift, cosine);
        }
        (self.w, self.theta) = (self.next_w.clone(), self.next_theta.clone());
        self.memory.follow(
            &self.model,
            (self.student.view(), &[&self.w[..], &self.theta].concat()),
            step + 1,
        );
        Ok(())
    }

    fn loss(&self, example: &Example, test: Option<u64>) -> Result<f64, SimError> {
        let (loss, when) = match test {
            Some(steps) => {
                (&self.model.error, (steps as f64 / self.student.ncols() as f64, Stage::Test))
            }
            None => (&self.model.training.loss, (0.0, Stage::Training)),
        };
        let (source, example) = &data::shape(&self.model, &self.teacher, example, when);
        let answer = self.answer(&fields(&self.student, &self.theta, example), *source)?;
        Ok(loss
            .checked(answer.value, self.label(example, *source, test.is_none().then_some(0.0))?)?)
    }

    fn record(
        &self,
        alpha: f64,
        (reviewed, survey): (Reviewed, Option<&dyn Survey>),
        records: &mut Records,
    ) {
        let observe = |student: &Array2<f64>, scalars: (&[f64], &[f64])| {
            let vectors = || concatenate![Axis(0), self.teacher, *student];
            Observed::new(
                (&self.model, alpha),
                self.order_parameters(student, scalars),
                survey,
                vectors,
            )
        };
        let (vectors, scalars) = &self.memory.average;
        let average = self
            .model
            .average
            .as_ref()
            .map(|_| observe(vectors, scalars.to_vec().split_at(self.w.len())));
        records.add_two_layer(
            0,
            alpha,
            (&observe(&self.student, (&self.w, &self.theta)), average.as_ref()),
            reviewed,
        );
    }

    fn networks(&self) -> Networks {
        let scalars = [&self.w[..], &self.theta].concat();
        let students = self.memory.students(self.student.clone(), scalars);
        Networks { teacher: self.teacher.clone(), students }
    }

    fn save(&self, snapshot: &mut Snapshot) {
        snapshot.add([&self.student, &self.momentum, &self.descent].into_iter().flatten());
        snapshot.add([&self.w, &self.theta, &self.next_w, &self.next_theta].into_iter().flatten());
        snapshot.add(self.memory.numbers());
        snapshot.add(
            [&self.axes, &self.teacher].into_iter().filter(|_| !self.axes.is_empty()).flatten(),
        );
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        let drifts = !self.axes.is_empty();
        let Self {
            axes,
            teacher,
            student,
            momentum,
            descent,
            w,
            theta,
            next_w,
            next_theta,
            memory,
            ..
        } = self;
        reader.read([student, momentum, descent].into_iter().flatten())?;
        reader.read([w, theta, next_w, next_theta].into_iter().flatten())?;
        reader.read(memory.numbers_mut())?;
        reader.read([axes, teacher].into_iter().filter(|_| drifts).flatten())
    }
}
