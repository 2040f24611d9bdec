//! The steps of a typed model that has tokens, mixes its vectors or reads their overlaps.
//!
//! The examples of a batch must all see the same student. So their pushes go to an extra vector for each unit, and
//! the last step of the batch adds that to the student, together with the sum of the mixings.

use std::sync::Arc;

use orderpar_kernels::block::SLOTS;
use orderpar_kernels::simd::Level;
use orderpar_kernels::table::Table;
use orderpar_kernels::weights::Weights;
use orderpar_model::Ensemble;
use orderpar_model::two_layer::typed::TypedRule;
use orderpar_model::two_layer::{Constraint, TwoLayer};

use super::followed::{Followed, Needs};
use super::learner::Places;

pub(super) struct Coupled {
    rule: Arc<TypedRule>,
    pub vectors: Followed,
    students: usize,
    is_batched: bool,
    is_on_sphere: bool,
    /// The mixings of the batch so far, as M and F.
    pub sums: Table,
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
        let (needs, students) = (needs(model, ensemble)?, model.students());
        let is_batched = model.training.batch > 1;
        places.add_extras(if is_batched { students } else { 0 }, weights);
        let vectors = Followed::new(&needs, places, weights, level);
        Some(Self {
            rule: model.typed.clone()?,
            students,
            is_batched,
            is_on_sphere: needs.sphere,
            sums: vectors.zero_map(),
            along: vec![0.0; students + places.extras.len()],
            vectors,
        })
    }

    /// Learns the example whose tokens begin in `slot`, from its pushes and then its mixings. If it is the last of
    /// its batch, the student keeps the share `keep`.
    #[inline(always)]
    pub fn step(&mut self, slot: usize, slopes: &[f64], keep: Option<f64>, weights: &mut Weights) {
        let (students, tokens) = (self.students, self.rule.tokens());
        let (pushes, mixings) = slopes.split_at(tokens * students);
        for (&(unit, vector), share) in self.rule.mixings().iter().zip(mixings) {
            self.sums[[unit, self.vectors.column(vector)]] += share;
        }
        for (token, pushes) in pushes.chunks_exact(students).enumerate() {
            if token > 0 && token % SLOTS == 0 {
                weights.present_later(token / SLOTS - 1);
            }
            let ends = keep.is_some() && token + 1 == tokens;
            let first = if self.is_batched && !ends { students } else { 0 };
            for (vector, along) in self.along.iter_mut().enumerate() {
                *along = pushes.get(vector.wrapping_sub(first)).copied().unwrap_or(0.0);
            }
            // A single example mixes the vectors before any of its tokens has pushed them.
            let kept = match if self.is_batched { ends } else { token == 0 } {
                true => keep,
                false => (ends && self.is_on_sphere).then_some(1.0),
            };
            let slot = (slot + token) % SLOTS;
            if let Some(kept) = kept {
                for unit in 0..students {
                    self.sums[[unit, unit]] += kept;
                    if self.is_batched {
                        self.sums[[unit, students + unit]] = 1.0;
                    }
                }
            }
            self.vectors.step(
                slot,
                (kept.and(Some(&mut self.sums)), ends),
                &mut self.along,
                weights,
            );
            if kept.is_some() {
                self.sums.octets.fill(Default::default());
            }
        }
    }
}
