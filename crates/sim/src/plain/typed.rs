//! A typed model on whole vectors, written from the definition of its step.

use ndarray::{Array1, Array2, Axis, concatenate, s};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::vectors::drop_negligible;
use orderpar_model::two_layer::typed::{Argument, Formulas, TypedRule};
use orderpar_model::two_layer::{Constraint, OrderParameters, Stage, TwoLayer};

use super::data;
use super::network::{Example, Network, Start};
use crate::SimError;
use crate::records::{Records, Reviewed, measure_fields};

pub(super) struct PlainTyped {
    model: TwoLayer,
    /// W = (B; J), with a row for each vector.
    vectors: Array2<f64>,
    scalars: Array1<f64>,
    /// The squared lengths of W at the start.
    lengths: Array1<f64>,
    /// N times the steps of J and of the scalars, over the batch so far.
    steps: (Array2<f64>, Array1<f64>),
}

impl PlainTyped {
    pub fn new(model: &TwoLayer, Start { teacher, student, .. }: Start) -> Self {
        let (vectors, scalars) =
            (concatenate![Axis(0), teacher, student], Array1::from(model.student.w.clone()));
        Self {
            model: model.clone(),
            lengths: vectors.outer_iter().map(|vector| vector.dot(&vector)).collect(),
            steps: (Array2::zeros(student.dim()), Array1::zeros(scalars.len())),
            vectors,
            scalars,
        }
    }

    fn rule(&self) -> &TypedRule {
        self.model.typed.as_ref().expect("the model is typed")
    }

    /// What some `formulas` give, and the inputs that they have seen.
    fn evaluate(
        &self,
        formulas: &Formulas,
        example: &Example,
        when @ (alpha, _): (f64, Stage),
    ) -> Result<(Vec<f64>, Array2<f64>), SimError> {
        let (_, Example { inputs, normals, .. }) =
            data::shape(&self.model, &self.vectors, example, when);
        let results = formulas.at(|argument| match argument {
            Argument::Field(vector, token) => self.vectors.row(vector).dot(&inputs.row(token)),
            Argument::Overlap(first, second) => {
                self.vectors.row(first).dot(&self.vectors.row(second))
            }
            Argument::Scalar(index) => self.scalars[index],
            Argument::Normal(index) => normals[index],
            Argument::Alpha => alpha,
        });
        Ok((results?, inputs))
    }
}

impl Network for PlainTyped {
    fn learn(&mut self, example: &Example, step: u64) -> Result<(), SimError> {
        let (training, teachers) = (&self.model.training, self.model.teachers());
        let (size, batch) = (self.vectors.ncols() as f64, training.batch);
        let alpha = (step - step % batch) as f64 / size;
        let (results, inputs) =
            self.evaluate(&self.rule().step, example, (alpha, Stage::Training))?;
        let pushes = inputs
            .outer_iter()
            .flat_map(|input| (0..training.eta.len()).map(move |unit| (unit, input)));
        let mixings = self
            .rule()
            .mixings()
            .to_vec()
            .into_iter()
            .map(|(unit, vector)| (unit, self.vectors.row(vector)));
        let mut results = results.into_iter();
        for (unit, vector) in pushes
            .map(|it| (it.0, it.1.to_owned()))
            .chain(mixings.map(|it| (it.0, it.1.to_owned())))
        {
            let share = results.next().expect("each push and mixing has a result");
            self.steps.0.row_mut(unit).scaled_add(training.eta[unit].at(alpha) * share, &vector);
        }
        for ((sum, rate), step) in
            self.steps.1.iter_mut().zip(training.second_layer.rates()).zip(results)
        {
            *sum += rate.at(alpha) * step;
        }
        if !(step + 1).is_multiple_of(batch) {
            return Ok(());
        }

        let keep = 1.0 - batch as f64 * training.weight_decay.at(alpha) / size;
        let mut student = self.vectors.slice_mut(s![teachers.., ..]);
        student
            .zip_mut_with(&self.steps.0, |j, step| *j = drop_negligible(keep * *j + step / size));
        self.scalars.scaled_add(1.0 / size, &self.steps.1);
        self.steps.0.iter_mut().chain(&mut self.steps.1).for_each(|step| *step = 0.0);
        if training.constraint == Constraint::Sphere {
            for (mut vector, length) in
                student.outer_iter_mut().zip(self.lengths.iter().skip(teachers))
            {
                vector *= (length / vector.dot(&vector)).sqrt();
            }
        }
        Ok(())
    }

    /// A typed model has no training set.
    fn loss(&self, example: &Example, test: Option<u64>) -> Result<f64, SimError> {
        let alpha = test.unwrap_or(0) as f64 / self.vectors.ncols() as f64;
        Ok(self.evaluate(&self.rule().error, example, (alpha, Stage::Test))?.0[0])
    }

    fn record(&self, alpha: f64, reviewed: Reviewed, records: &mut Records) {
        let (teacher, student) = self.vectors.view().split_at(Axis(0), self.model.teachers());
        let state = OrderParameters {
            q: student.dot(&student.t()),
            r: student.dot(&teacher.t()),
            w: self.scalars.to_vec(),
            ..self.model.student.clone()
        };
        let fields = measure_fields(&self.model, alpha, || self.vectors.clone());
        records.add_two_layer(0, alpha, (&state, fields.as_ref()), reviewed);
    }

    fn save(&self, snapshot: &mut Snapshot) {
        snapshot.add(
            self.vectors.iter().chain(&self.steps.0).chain(&self.scalars).chain(&self.steps.1),
        );
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        let Self { vectors, scalars, steps, .. } = self;
        reader.read(vectors.iter_mut().chain(&mut steps.0).chain(scalars).chain(&mut steps.1))
    }
}
