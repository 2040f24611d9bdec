//! The optimisers that mix the units, on real vectors.

use orderpar_kernels::simd::Level;
use orderpar_kernels::table::Table;
use orderpar_kernels::weights::Weights;

use super::followed::{Followed, Needs};
use super::learner::Places;
use crate::SimError;
use crate::optimisers::{Situation, Stepper};
use crate::rules::rates::TwoLayerRates;

/// An optimiser at work on its vectors.
pub(super) struct Mixer {
    stepper: Stepper,
    pub vectors: Followed,
    first_row: usize,
    /// V ξ of the current example.
    fields: Vec<f64>,
    /// Room for V Vᵀ and V Bᵀ, and for M.
    room: (Vec<f64>, Table),
}

impl Mixer {
    /// Adds the extra vectors of the `stepper` to `places`.
    pub fn new(stepper: Stepper, places: &mut Places, weights: &mut Weights, level: Level) -> Self {
        places.add_extras(stepper.along.len() - places.students.len(), weights);
        let needs = Needs { mixes: true, borrows: false, overlaps: true, sphere: false };
        let vectors = Followed::new(&needs, places, weights, level);
        Self {
            room: (vectors.numbers().copied().collect(), vectors.zero_map()),
            vectors,
            first_row: places.students[0].row,
            fields: vec![0.0; stepper.along.len()],
            stepper,
        }
    }

    /// Learns the input in `slot`, of which the rule has found the `sensitivities` and the `error`.
    #[inline(always)]
    pub fn step(
        &mut self,
        rates: &TwoLayerRates,
        (sensitivities, label, error): (&[f64], f64, f64),
        slot: usize,
        weights: &mut Weights,
    ) -> Result<(), SimError> {
        for (field, row) in self.fields.iter_mut().zip(self.first_row..) {
            *field = weights.field(row, slot);
        }
        let (fields, (overlaps, map)) = (&self.fields, &mut self.room);
        let (overlaps, teacher_overlaps) = overlaps.split_at_mut(fields.len() * fields.len());
        let teachers = teacher_overlaps.len() / fields.len();
        for i in 0..fields.len() {
            for k in 0..fields.len() {
                overlaps[i * fields.len() + k] = self.vectors.overlap(teachers + i, teachers + k);
            }
            for n in 0..teachers {
                teacher_overlaps[i * teachers + n] = self.vectors.overlap(teachers + i, n);
            }
        }
        let situation =
            Situation { overlaps, teacher_overlaps, fields, sensitivities, label, error };
        self.stepper.step(rates, &situation)?;
        for (i, row) in self.stepper.matrix.chunks_exact(fields.len()).enumerate() {
            row.iter().enumerate().for_each(|(k, &entry)| map[[i, k]] = entry);
        }
        self.vectors.step(slot, (Some(map), false), &mut self.stepper.along, weights);
        Ok(())
    }
}
