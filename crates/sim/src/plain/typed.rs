//! A typed model on whole vectors, written from the definition of its step.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::vectors::drop_negligible;
use orderpar_model::two_layer::typed::{Argument, Formulas, TypedRule};
use orderpar_model::two_layer::{Constraint, OrderParameters, Stage, TwoLayer};

use super::data;
use super::memory::Memory;
use super::network::{Example, Network, Start};
use crate::observed::{Observed, Survey};
use crate::records::{Records, Reviewed};
use crate::{Networks, SimError};

pub(super) struct PlainTyped {
    model: TwoLayer,
    /// W = (B; J), with a row for each vector.
    vectors: Array2<f64>,
    scalars: Array1<f64>,
    /// The squared lengths of W at the start.
    lengths: Array1<f64>,
    /// N times the steps of J and of the scalars, over the batch so far.
    steps: (Array2<f64>, Array1<f64>),
    memory: Memory,
}

impl PlainTyped {
    pub fn new(model: &TwoLayer, Start { teacher, student, .. }: Start) -> Self {
        let (vectors, scalars) =
            (concatenate![Axis(0), teacher, student], Array1::from(model.student.w.clone()));
        Self {
            model: model.clone(),
            memory: Memory::new(model, student.view(), &model.student.w),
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
            Argument::Field(vector, token) => {
                let own =
                    example.teacher_fields.as_ref().and_then(|fields| fields.get(vector).copied());
                own.unwrap_or_else(|| self.vectors.row(vector).dot(&inputs.row(token)))
            }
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
            self.steps
                .0
                .row_mut(unit)
                .scaled_add(Memory::rate_of_push(&self.model, unit, alpha) * share, &vector);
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
        let adapted = self.memory.adapt(&self.model, self.steps.0.clone(), step + 1);
        student.zip_mut_with(&adapted, |j, step| *j = drop_negligible(keep * *j + step / size));
        self.scalars.scaled_add(1.0 / size, &self.steps.1);
        self.steps.0.iter_mut().chain(&mut self.steps.1).for_each(|step| *step = 0.0);
        if training.constraint == Constraint::Sphere {
            for (mut vector, length) in
                student.outer_iter_mut().zip(self.lengths.iter().skip(teachers))
            {
                vector *= (length / vector.dot(&vector)).sqrt();
            }
        }
        self.memory.follow(&self.model, (student.view(), &self.scalars.to_vec()), step + 1);
        Ok(())
    }

    /// A typed model has no training set.
    fn loss(&self, example: &Example, test: Option<u64>) -> Result<f64, SimError> {
        let alpha = test.unwrap_or(0) as f64 / self.vectors.ncols() as f64;
        Ok(self.evaluate(&self.rule().error, example, (alpha, Stage::Test))?.0[0])
    }

    fn record(
        &self,
        alpha: f64,
        (reviewed, survey): (Reviewed, Option<&dyn Survey>),
        records: &mut Records,
    ) {
        let (teacher, student) = self.vectors.view().split_at(Axis(0), self.model.teachers());
        let observe = |student: ArrayView2<f64>, scalars: &Array1<f64>| {
            let state = OrderParameters {
                q: student.dot(&student.t()),
                r: student.dot(&teacher.t()),
                w: scalars.to_vec(),
                ..self.model.student.clone()
            };
            Observed::new((&self.model, alpha), state, survey, || {
                concatenate![Axis(0), teacher, student]
            })
        };
        let (vectors, scalars) = &self.memory.average;
        let average = self.model.average.as_ref().map(|_| observe(vectors.view(), scalars));
        records.add_two_layer(
            0,
            alpha,
            (&observe(student, &self.scalars), average.as_ref()),
            reviewed,
        );
    }

    fn networks(&self) -> Networks {
        let (teacher, student) = self.vectors.view().split_at(Axis(0), self.model.teachers());
        let students = self.memory.students(student.to_owned(), self.scalars.to_vec());
        Networks { teacher: teacher.to_owned(), students }
    }

    fn save(&self, snapshot: &mut Snapshot) {
        snapshot.add(
            self.vectors
                .iter()
                .chain(&self.steps.0)
                .chain(&self.scalars)
                .chain(&self.steps.1)
                .chain(self.memory.numbers()),
        );
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        let Self { vectors, scalars, steps, memory, .. } = self;
        reader.read(
            vectors
                .iter_mut()
                .chain(&mut steps.0)
                .chain(scalars)
                .chain(&mut steps.1)
                .chain(memory.numbers_mut()),
        )
    }
}

#[cfg(test)]
mod tests {
    use ndarray_rand::RandomExt;
    use orderpar_math::expression::Expression;
    use orderpar_model::Engine;
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::plain::draw::{Chance, Stream};
    use crate::settings::ensemble;

    const SIZE: usize = 6;
    const NAMES: [&str; 12] = [
        "x_1_1", "x_2_1", "x_1_2", "x_2_2", "y_1_1", "y_1_2", "Q_1_1", "Q_1_2", "Q_2_2", "R_1_1",
        "R_2_1", "w",
    ];

    /// A formula that is finite everywhere, in which each `#` is a part of less `depth`.
    fn formula(random: &mut Xoshiro256PlusPlus, depth: u32) -> String {
        const SHAPES: [&str; 18] = [
            "(# + #)",
            "(# - #)",
            "#*#",
            "#*#",
            "#/(1 + (#)^2)",
            "tanh(#)",
            "erf(#)*#",
            "exp(-(#)^2)",
            "ln(1 + (#)^2)",
            "sin(#)*cos(#)",
            "max(#, #)",
            "min(#, 0.3)",
            "abs(#)",
            "if(# > 0, #, #)",
            "hermite(3, atan(#))",
            "sqrt(max(#, 0))",
            "(2 + sin(#))^(tanh(#))",
            "-1.5*(#)",
        ];
        if depth == 0 {
            return (*NAMES.choose(random).unwrap()).to_owned();
        }
        let pieces = SHAPES.choose(random).unwrap().split('#').map(str::to_owned);
        pieces.reduce(|text, piece| text + &formula(random, depth - 1) + &piece).unwrap()
    }

    /// The loss is evaluated as a plain tree, which shares neither the expansion nor any derivative with the rule.
    #[test]
    fn a_step_is_minus_the_difference_of_the_loss_on_whole_vectors() {
        let (mut random, mut moved) = (Xoshiro256PlusPlus::seed_from_u64(0), 0);
        for _ in 0..300 {
            let depth = random.random_range(1..=4);
            let text = formula(&mut random, depth);
            let keys = format!(
                "model = 'custom'; student.hidden = 2; data.tokens = 2; scalars.w = {{ start = 0.4, eta = 3 }}; training = {{ eta = [1, -2], loss = '{text}' }}"
            );
            let ensemble = ensemble(&keys, Engine::Plain, SIZE, &[0]);
            let vectors = Array2::<f64>::random_using((3, SIZE), StandardNormal, &mut random) * 0.4;
            let (teacher, student) =
                (vectors.slice(s![..1, ..]).to_owned(), vectors.slice(s![1.., ..]).to_owned());
            let mut network = PlainTyped::new(
                ensemble.dynamics.two_layer().unwrap(),
                Start { axes: teacher.clone(), teacher, student },
            );
            let example = Chance::new(&ensemble, 0).example(Stream::Examples, random.random());
            network.learn(&example, 0).unwrap();

            let expression = Expression::parse(&text, &NAMES).unwrap();
            let loss = |vectors: &Array2<f64>, w: f64| {
                let (u, c) = (vectors.dot(&example.inputs.t()), vectors.dot(&vectors.t()));
                let fields = [[1, 0], [2, 0], [1, 1], [2, 1], [0, 0], [0, 1]].map(|it| u[it]);
                expression.evaluate(
                    &[&fields[..], &[[1, 1], [1, 2], [2, 2], [1, 0], [2, 0]].map(|it| c[it]), &[w]]
                        .concat(),
                )
            };
            let assert_descends = |step: f64, rate: f64, shifted: &dyn Fn(f64) -> f64| {
                let expected = -rate * (shifted(1e-6) - shifted(-1e-6)) / 2e-6 / SIZE as f64;
                assert!(
                    (step - expected).abs() < 1e-6 * (1.0 + expected.abs()),
                    "{text}: {step} is not {expected}"
                );
            };
            assert_descends(network.scalars[0] - 0.4, 3.0, &|shift| loss(&vectors, 0.4 + shift));
            for (place, step) in (&network.vectors - &vectors).indexed_iter() {
                let nudged = |shift: f64| {
                    &vectors
                        + Array2::from_shape_fn(vectors.dim(), |it| {
                            if it == place { shift } else { 0.0 }
                        })
                };
                assert_descends(*step, [0.0, 1.0, -2.0][place.0], &|shift| {
                    loss(&nudged(shift), 0.4)
                });
            }
            moved += usize::from(network.vectors != vectors);
        }
        assert!(moved > 240, "{moved}");
    }
}
