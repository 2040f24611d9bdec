//! Gives the formulas of a typed model their arguments, from real vectors.

use std::sync::Arc;

use orderpar_kernels::block::SLOTS;
use orderpar_kernels::random::{CHUNK, Chunk, Generator};
use orderpar_kernels::simd::Level;
use orderpar_kernels::weights::Weights;
use orderpar_model::two_layer::NonFinite;
use orderpar_model::two_layer::typed::{Argument, TypedRule};

use super::followed::Followed;
use super::learner::Place;

/// An example of the run, or of the test after so many.
#[derive(Clone, Copy)]
pub(super) struct Numbered {
    pub number: u64,
    pub test: Option<u64>,
    /// Of its first token.
    pub slot: usize,
    pub alpha: f64,
}

/// The normals behind the random variables. They follow from an example's number, so there is nothing to save.
pub(super) struct Normals {
    level: Level,
    root: Generator,
    /// The test and the chunk of examples that `chunks` are for, one for each variable.
    drawn: Option<(Option<u64>, u64)>,
    chunks: Vec<Chunk>,
}

impl Normals {
    pub fn new(rule: &TypedRule, root: Generator, level: Level) -> Self {
        Self { level, root, drawn: None, chunks: vec![Chunk::default(); rule.normals()] }
    }

    /// Those of one example.
    #[inline(always)]
    pub fn of(&mut self, number: u64, test: Option<u64>) -> impl Fn(usize) -> f64 {
        let wanted = (test, number / CHUNK as u64);
        if !self.chunks.is_empty() && self.drawn.replace(wanted) != Some(wanted) {
            let mut stream = self.root.fork(test.map_or(0, |position| position + 1)).fork(wanted.1);
            stream.fill_normal(self.level, &mut self.chunks[..]);
        }
        let chunks = &self.chunks;
        move |index| chunks[index].0[number as usize % CHUNK].into()
    }
}

/// A typed rule, with room for one example.
pub(super) struct TypedExample {
    rule: Arc<TypedRule>,
    normals: Normals,
    /// Of all vectors, for each token in turn.
    fields: Vec<f64>,
    room: Vec<f64>,
}

impl TypedExample {
    /// `root` is the stream of the random variables.
    pub fn new(rule: &Arc<TypedRule>, root: Generator, level: Level) -> Self {
        Self {
            rule: Arc::clone(rule),
            normals: Normals::new(rule, root, level),
            fields: vec![0.0; rule.dimensions() - rule.normals()],
            room: vec![0.0; rule.step.system().room().max(rule.error.system().room())],
        }
    }

    /// Fills the `results` with the step on an `example` of the run, or with the error on one of a test.
    #[inline(always)]
    pub fn evaluate(
        &mut self,
        example: Numbered,
        ([teacher, student], followed, scalars): ([&[Place]; 2], Option<&Followed>, &[f64]),
        weights: &mut Weights,
        results: [&mut [f64]; 2],
    ) -> Result<(), NonFinite> {
        let (teachers, vectors) = (teacher.len(), teacher.len() + student.len());
        let mut blocks = self.fields.chunks_mut(SLOTS * vectors);
        weights.for_each_probed(
            #[inline(always)]
            |weights| {
                for (slot, fields) in (example.slot..)
                    .zip(blocks.next().unwrap_or_default().chunks_exact_mut(vectors))
                {
                    let (of_teacher, of_student) = fields.split_at_mut(teachers);
                    for (unit, (field, place)) in of_teacher.iter_mut().zip(teacher).enumerate() {
                        *field = weights.teacher_fields(unit, place.row)[slot];
                    }
                    for (unit, (field, place)) in of_student.iter_mut().zip(student).enumerate() {
                        *field = match followed {
                            Some(followed) => followed.field(unit, slot, weights),
                            None => weights.field(place.row, slot),
                        };
                    }
                }
            },
        );
        let normals = self.normals.of(example.number, example.test);
        let formulas = if example.test.is_some() { &self.rule.error } else { &self.rule.step };
        formulas.in_lanes(
            #[inline(always)]
            |argument| match argument {
                Argument::Field(vector, token) => self.fields[token * vectors + vector],
                Argument::Overlap(student, other) => {
                    followed.expect("what is read is followed").overlap(student, other)
                }
                Argument::Scalar(index) => scalars[index],
                Argument::Normal(index) => normals(index),
                Argument::Alpha => example.alpha,
            },
            &mut self.room,
            results,
        )
    }
}
