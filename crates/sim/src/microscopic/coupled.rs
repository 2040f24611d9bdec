//! The steps of a typed model that has tokens, mixes its vectors or reads their overlaps.
//!
//! The examples of a batch must all see the same student. So their pushes go to an extra vector for each unit, and
//! the last step of the batch adds that to the student, together with the sum of the mixings.

use std::sync::Arc;

use orderpar_kernels::block::SLOTS;
use orderpar_kernels::simd::Level;
use orderpar_kernels::weights::Weights;
use orderpar_model::Ensemble;
use orderpar_model::two_layer::typed::TypedRule;
use orderpar_model::two_layer::{Constraint, TwoLayer};

use super::followed::{Followed, Map, Needs};
use super::learner::Places;

pub(super) struct Coupled {
    rule: Arc<TypedRule>,
    pub vectors: Followed,
    students: usize,
    teachers: usize,
    is_batched: bool,
    is_on_sphere: bool,
    /// The mixings of the batch so far, as the matrix and the F of a [`Map`].
    pub sums: Vec<f64>,
    along: Vec<f64>,
}

/// What the typed `model` of this `ensemble` needs, unless each unit is only pushed along one input.
pub(super) fn needs(model: &TwoLayer, ensemble: &Ensemble) -> Option<Needs> {
    let (rule, teachers) = (model.typed.as_ref()?, model.teachers());
    let overlaps =
        rule.step.read_overlaps() || (ensemble.test_examples() > 0 && rule.error.read_overlaps());
    let is_across =
        |&(unit, vector): &(usize, usize)| vector >= teachers && vector != teachers + unit;
    (overlaps || rule.tokens() > 1 || !rule.mixings().is_empty()).then(|| Needs {
        mixes: model.training.batch > 1 || rule.mixings().iter().any(is_across),
        borrows: rule.mixings().iter().any(|mixing| mixing.1 < teachers),
        overlaps,
        sphere: model.training.constraint == Constraint::Sphere,
    })
}

impl Coupled {
    /// Adds the rows that it needs to `places`. None unless the `model` has [`needs`].
    pub fn new(
        model: &TwoLayer,
        ensemble: &Ensemble,
        places: &mut Places,
        weights: &mut Weights,
        level: Level,
    ) -> Option<Self> {
        let (needs, students, teachers) =
            (needs(model, ensemble)?, model.students(), model.teachers());
        let is_batched = model.training.batch > 1;
        places.add_extras(if is_batched { students } else { 0 }, weights);
        let vectors = students + places.extras.len();
        Some(Self {
            rule: model.typed.clone()?,
            vectors: Followed::new(&needs, places, weights, level),
            students,
            teachers,
            is_batched,
            is_on_sphere: needs.sphere,
            sums: vec![0.0; vectors * (vectors + if needs.borrows { teachers } else { 0 })],
            along: vec![0.0; vectors],
        })
    }

    /// Learns the example whose tokens begin in `slot`, from its pushes and then its mixings. If it is the last of
    /// its batch, the student keeps the share `keep`.
    #[inline(always)]
    pub fn step(&mut self, slot: usize, slopes: &[f64], keep: Option<f64>, weights: &mut Weights) {
        let (students, teachers, vectors, tokens) =
            (self.students, self.teachers, self.along.len(), self.rule.tokens());
        let (pushes, mixings) = slopes.split_at(tokens * students);
        for (&(unit, vector), share) in self.rule.mixings().iter().zip(mixings) {
            self.sums[match vector.checked_sub(teachers) {
                Some(other) => unit * vectors + other,
                None => vectors * vectors + unit * teachers + vector,
            }] += share;
        }
        for (token, pushes) in pushes.chunks_exact(students).enumerate() {
            if token > 0 && token % SLOTS == 0 {
                weights.present_later(token / SLOTS - 1);
            }
            let ends = keep.is_some() && token + 1 == tokens;
            self.along.fill(0.0);
            self.along[if self.is_batched && !ends { students } else { 0 }..][..students]
                .copy_from_slice(pushes);
            // A single example mixes the vectors before any of its tokens has pushed them.
            let kept = match if self.is_batched { ends } else { token == 0 } {
                true => keep,
                false => (ends && self.is_on_sphere).then_some(1.0),
            };
            let (matrix, from_teacher) = self.sums.split_at_mut(vectors * vectors);
            let map = kept.map(|kept| {
                for (unit, row) in matrix.chunks_exact_mut(vectors).take(students).enumerate() {
                    row[unit] += kept;
                    row.get_mut(students + unit).into_iter().for_each(|of_extra| *of_extra = 1.0);
                }
                Map { matrix, from_teacher, ends }
            });
            self.vectors.step((slot + token) % SLOTS, map, &mut self.along, weights);
            if kept.is_some() {
                self.sums.fill(0.0);
            }
        }
    }
}
