//! J ← (1 − γ/N) J + g τ ξ/N.

use ndarray::{Array1, Array2};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::vectors::drop_negligible;
use orderpar_model::perceptron::{FAR_SHARE, Knowledge, Perceptron};

use super::network::{Example, Network};
use crate::observed::Survey;
use crate::records::{Records, Reviewed};
use crate::rules::perceptron::{LEAST_Q, disagreement};
use crate::{Networks, SimError};

pub(super) struct PlainPerceptron {
    model: Perceptron,
    teacher: Array1<f64>,
    student: Array1<f64>,
    /// 1 − Q, carried by itself, since the optimal rule takes it far below the round-off of Q.
    one_minus_q: f64,
    /// The share of the examples and the running rate of disagreement in each bin of κ. There is one bin, unless the
    /// rule estimates both noise levels.
    bins: Vec<(f64, f64)>,
}

impl PlainPerceptron {
    pub fn new(model: &Perceptron, teacher: &Array2<f64>, student: &Array2<f64>) -> Self {
        let (teacher, student) = (teacher.row(0).to_owned(), student.row(0).to_owned());
        let shares =
            if model.estimates_both() { &[1.0 - FAR_SHARE, FAR_SHARE][..] } else { &[1.0] };
        let bins = shares.iter().map(|&share| (share, model.initial_disagreement())).collect();
        Self {
            model: model.clone(),
            one_minus_q: 1.0 - student.dot(&student),
            teacher,
            student,
            bins,
        }
    }

    fn knowledge(&self, alpha: f64) -> Knowledge {
        let (one_minus_q, far_disagreement) = (self.one_minus_q, self.bins[self.bins.len() - 1].1);
        let disagreement = self.bins.iter().map(|(share, rate)| share * rate).sum();
        let (q, r) = (self.student.dot(&self.student), self.student.dot(&self.teacher));
        let across = &self.student - r * &self.teacher;
        let (rho, one_minus_rho_squared) = if q == 0.0 {
            (0.0, 1.0)
        } else {
            ((r / q.sqrt()).clamp(-1.0, 1.0), across.dot(&across) / q)
        };
        Knowledge {
            alpha,
            q,
            one_minus_q,
            rho,
            one_minus_rho_squared,
            disagreement,
            far_disagreement,
        }
    }

    /// τ = ±1, after the noise on the teacher's weights and on its output.
    fn label(&self, teacher_field: f64, example: &Example, alpha: f64) -> f64 {
        let overlap = self.model.weight_overlap.at(alpha);
        let field = overlap * teacher_field + (1.0 - overlap * overlap).sqrt() * example.noise;
        let is_flipped = example.chance < self.model.flip_probability.at(alpha);
        if (field < 0.0) == is_flipped { 1.0 } else { -1.0 }
    }

    /// Turns B by a small angle, towards a random direction.
    fn drift(&mut self, direction: &Array1<f64>, alpha: f64) {
        let cosine = 1.0 - self.model.drift.at(alpha) / direction.len() as f64;
        let away = direction - direction.dot(&self.teacher) * &self.teacher;
        self.teacher =
            cosine * &self.teacher + ((1.0 - cosine * cosine) / away.dot(&away)).sqrt() * away;
    }
}

impl Network for PlainPerceptron {
    fn learn(&mut self, example: &Example, step: u64) -> Result<(), SimError> {
        let size = self.student.len() as f64;
        let alpha = step as f64 / size;
        let (model, known) = (&self.model, self.knowledge(alpha));
        if known.q.is_nan() || known.q > Perceptron::DIVERGENCE_BOUND {
            // The next record shows that this run has diverged, which is no fault of the rule.
            self.student.fill(f64::NAN);
            return Ok(());
        }
        let mut input = example.inputs.row(0).to_owned();
        let mut field = self.student.dot(&input);
        if model.queries && known.q > 0.0 {
            input.scaled_add(-field / known.q, &self.student);
            field = 0.0;
        }
        let label = self.label(self.teacher.dot(&input), example, alpha);
        let kappa = if known.q > 0.0 { label * field / known.q.sqrt() } else { 0.0 };
        let step = model.modulation(&known, size.sqrt().recip()).at(kappa)? * label / size;
        let keep = 1.0 - model.weight_decay.at(alpha) / size;
        self.student = keep * &self.student + step * &input;

        let q = self.student.dot(&self.student);
        let growth =
            (keep * keep - 1.0) * known.q + step * (2.0 * keep * field + step * input.dot(&input));
        if model.estimates_overlap() && growth > self.one_minus_q {
            // At Q ≥ 1 this rule would stop for ever, so J turns but keeps its length.
            self.student *= (known.q / q).sqrt();
        } else {
            self.one_minus_q -= growth;
        }
        if 0.0 < q && q < LEAST_Q {
            self.student *= (LEAST_Q / q).sqrt();
        }
        let (share, rate) =
            &mut self.bins[usize::from(model.estimates_both() && kappa.abs() > 1.0)];
        let change = model.estimator_rate(alpha) / (size * *share) * (disagreement(kappa) - *rate);
        *rate = drop_negligible(*rate + change);
        if !model.drift.is_zero() {
            self.drift(&example.drift, alpha);
        }
        Ok(())
    }

    fn loss(&self, example: &Example, test: Option<u64>) -> Result<f64, SimError> {
        let is_test = test.is_some();
        let input = example.inputs.row(0);
        let field = self.teacher.dot(&input);
        let label = if is_test { field } else { self.label(field, example, 0.0) };
        Ok(disagreement(label * self.student.dot(&input)))
    }

    fn record(
        &self,
        alpha: f64,
        (reviewed, _): (Reviewed, Option<&dyn Survey>),
        records: &mut Records,
    ) {
        records.add_perceptron(0, &self.knowledge(alpha), reviewed);
    }

    fn networks(&self) -> Networks {
        let row = |vector: &Array1<f64>| vector.clone().insert_axis(ndarray::Axis(0));
        Networks { teacher: row(&self.teacher), students: vec![(row(&self.student), Vec::new())] }
    }

    fn save(&self, snapshot: &mut Snapshot) {
        snapshot.add(self.teacher.iter().chain(&self.student));
        snapshot.add([&self.one_minus_q].into_iter().chain(self.bins.iter().map(|bin| &bin.1)));
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        reader.read(self.teacher.iter_mut().chain(&mut self.student))?;
        reader.read(
            [&mut self.one_minus_q].into_iter().chain(self.bins.iter_mut().map(|bin| &mut bin.1)),
        )
    }
}
