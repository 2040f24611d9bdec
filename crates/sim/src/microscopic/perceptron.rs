//! A perceptron on real vectors.

use std::ops::Range;

use orderpar_kernels::block::SLOTS;
use orderpar_kernels::noise::LabelNoise;
use orderpar_kernels::random::CHUNK;
use orderpar_kernels::simd::{Level, dispatch};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::weights::Weights;
use orderpar_model::perceptron::Perceptron;

use super::learner::{Examined, Learner, Place, Places};
use crate::SimError;
use crate::observed::Survey;
use crate::records::{Records, Reviewed};
use crate::rules::perceptron::{Observation, disagreement, label};
use crate::rules::rates::PerceptronRates;
use crate::rules::student::Student;

pub(super) struct PerceptronLearner {
    level: Level,
    model: Perceptron,
    rates: PerceptronRates,
    places: Places,
    /// The overlaps, carried from step to step and measured afresh now and then.
    student: Student<f64>,
}

impl PerceptronLearner {
    pub fn new(
        model: &Perceptron,
        rates: PerceptronRates,
        places: Places,
        weights: &mut Weights,
        level: Level,
    ) -> Self {
        weights.take_norms();
        let (r, residual) = measure(&places, weights);
        Self {
            level,
            model: model.clone(),
            rates,
            places,
            student: Student::new(model, r, residual),
        }
    }

    #[inline(always)]
    fn learn_each(
        &mut self,
        examples: Range<u64>,
        weights: &mut Weights,
        noise: &LabelNoise,
    ) -> Result<(), SimError> {
        let Self { model, rates, places, .. } = self;
        let (teacher_row, student_row) = (places.teachers[0].row, places.students[0].row);
        let drifts = !model.drift.is_zero();
        let mut student = self.student;
        for number in examples {
            rates.move_to(model, number);
            let index = (number % CHUNK as u64) as usize;
            let slot = if drifts { 2 * index } else { index } % SLOTS;
            let y = weights.field(teacher_row, slot);
            let example = Observation {
                teacher_field: y,
                residual_field: (-student.r).mul_add(y, weights.field(student_row, slot)),
                residual_norm: (-y).mul_add(y, weights.norm(student_row, slot)),
                noise: noise.normals[index],
                chance: noise.chances[index],
            };
            let step = student.learn(model, rates, example)?;
            weights.learn(student_row, slot, step.keep, &[step.along]);
            if drifts {
                // The teacher moves towards e = (g − (B·g) B)/length, with g in the next slot.
                let (slot, (cosine, sine)) = (slot + 1, rates.drift);
                let y = weights.field(teacher_row, slot);
                let inverse_length = 1.0 / (-y).mul_add(y, weights.norm(student_row, slot)).sqrt();
                let residual_field = (-student.r).mul_add(y, weights.field(student_row, slot));
                student.follow_drift(rates, residual_field * inverse_length);
                let along = sine * inverse_length;
                weights.learn(teacher_row, slot, (-along).mul_add(y, cosine), &[along]);
            }
        }
        self.student = student;
        Ok(())
    }
}

/// R, and W from the residual vector.
fn measure(places: &Places, weights: &Weights) -> (f64, f64) {
    let (teacher, student) = (places.teachers[0].row, places.students[0].row);
    let r = weights.overlap(student, teacher);
    (r, weights.squared_distance(student, r, teacher))
}

impl Learner for PerceptronLearner {
    fn places(&self) -> &Places {
        &self.places
    }

    fn learn(
        &mut self,
        examples: Range<u64>,
        branches: &mut [Weights],
        noise: &LabelNoise,
    ) -> Result<(), SimError> {
        dispatch!(self.level, _simd => self.learn_each(examples, &mut branches[0], noise))
    }

    fn losses(
        &mut self,
        branches: &mut [Weights],
        examples: &Examined,
    ) -> Result<[f64; SLOTS], SimError> {
        let noise = examples.noise();
        let field = |places: &[Place], slot| branches[0].field(places[0].row, slot);
        Ok(std::array::from_fn(|slot| {
            let y = field(&self.places.teachers, slot);
            let noisy = |it: &LabelNoise| label(&self.rates, y, it.normals[slot], it.chances[slot]);
            disagreement(noise.map_or(y, noisy) * field(&self.places.students, slot))
        }))
    }

    fn tidy(&mut self, branches: &mut [Weights]) {
        self.places.iter().for_each(|place| branches[0].fold(place.row));
        (self.student.r, self.student.residual) = measure(&self.places, &branches[0]);
    }

    fn record(
        &mut self,
        alpha: f64,
        (reviewed, _): (Reviewed, Option<&dyn Survey>),
        branches: &[Weights],
        records: &mut Records,
    ) {
        let (r, residual) = measure(&self.places, &branches[0]);
        records.add_perceptron(
            0,
            &Student { r, residual, ..self.student }.knowledge(alpha),
            reviewed,
        );
    }

    fn save(&self, snapshot: &mut Snapshot) {
        snapshot.add(&self.student.to_array()[..Student::saved(&self.model)]);
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        let mut values = [0.0; 5];
        reader.read(&mut values[..Student::saved(&self.model)])?;
        self.student = Student::from_array(values);
        Ok(())
    }
}
