//! The perceptron's chain. Its variables are those of [`Student`].

use std::ops::Range;

use ndarray::Array2;
use orderpar_math::lanes::Real;
use orderpar_model::Ensemble;
use orderpar_model::perceptron::Perceptron;

use super::chain::{Chain, Streams};
use crate::SimError;
use crate::records::{Records, Reviewed};
use crate::rules::perceptron::Observation;
use crate::rules::rates::PerceptronRates;
use crate::rules::student::Student;

pub(super) struct PerceptronChain {
    model: Perceptron,
    rates: PerceptronRates,
}

impl PerceptronChain {
    pub fn new(model: &Perceptron, ensemble: &Ensemble) -> Self {
        let rates = PerceptronRates::new(model, ensemble.size, ensemble.dynamics.varies());
        Self { model: model.clone(), rates }
    }
}

#[inline(always)]
fn student<R: Real>(state: &[R]) -> Student<R> {
    Student::from_array([state[0], state[1], state[2], state[3], state[4]])
}

impl Chain for PerceptronChain {
    fn initial_state(&self, branches: &[Array2<f64>]) -> Vec<f64> {
        let (r, residual) = (branches[0][[1, 0]], branches[0][[1, 1]]);
        Student::new(&self.model, r, residual * residual).to_array().to_vec()
    }

    fn saved(&self, _: usize) -> usize {
        Student::saved(&self.model)
    }

    #[inline(always)]
    fn learn<R: Real>(
        &mut self,
        state: &mut [R],
        streams: &Streams,
        first: usize,
        examples: Range<u64>,
    ) -> Result<(), SimError> {
        let Self { model, rates } = self;
        let mut student = student(state);
        let token = student.r.token();
        for number in examples {
            rates.move_to(model, number);
            let input = streams.inputs[0].at(number, first);
            let sideways: R = input.get(token, 1);
            let (noise, chance) = match &streams.labels {
                Some(labels) => {
                    let label = labels.at(number, first);
                    (label.get(token, 0), label.get(token, 1))
                }
                None => (R::splat(token, 0.0), R::splat(token, 0.0)),
            };
            let example = Observation {
                teacher_field: input.get(token, 0),
                residual_field: student.residual.sqrt() * sideways,
                residual_norm: sideways.mul_add(sideways, input.get(token, 2)),
                noise,
                chance,
            };
            student.learn(model, rates, example)?;
            if let Some(drift) = &streams.drift {
                let step = drift.at(number, first);
                let sideways: R = step.get(token, 0);
                let norm = sideways.mul_add(sideways, step.get(token, 1));
                student.follow_drift(rates, sideways * (student.residual / norm).sqrt());
            }
        }
        state.copy_from_slice(&student.to_array());
        Ok(())
    }

    fn record(&mut self, alpha: f64, run: usize, state: &[f64], records: &mut Records) {
        records.add_perceptron(run, &student(state).knowledge(alpha), Reviewed::default());
    }
}
