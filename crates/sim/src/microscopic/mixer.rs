//! Steps V ← M V + d ξᵀ on real vectors, for the optimisers that mix the units.

use std::ops::Range;

use orderpar_kernels::matrices::Role;
use orderpar_kernels::mixing::multiply;
use orderpar_kernels::weights::Weights;
use orderpar_math::linalg::dot;

use super::learner::{Place, Places};
use crate::SimError;
use crate::optimisers::{Situation, Stepper};
use crate::rules::rates::TwoLayerRates;

/// An optimiser at work on the rows of V, which are consecutive in the one branch.
pub(super) struct Mixer {
    stepper: Stepper,
    rows: Range<usize>,
    teacher_rows: Vec<usize>,
    /// The number of its mixing in the weights.
    mixing: usize,
    /// V Vᵀ and then V Bᵀ, carried from step to step and measured afresh now and then.
    pub overlaps: Vec<f64>,
    /// V ξ of the current example.
    fields: Vec<f64>,
    spare: Vec<f64>,
}

impl Mixer {
    /// Adds the extra vectors of the `stepper` to `places`.
    pub fn new(stepper: Stepper, places: &mut Places, weights: &mut Weights) -> Self {
        let (vectors, teachers) = (stepper.along.len(), places.teachers.len());
        let first = places.students[0].row;
        places.extras = (places.students.len()..vectors)
            .map(|_| Place { branch: 0, row: weights.add_zero(Role::Moving, first) })
            .collect();
        weights.take_norms();
        let mut mixer = Self {
            stepper,
            rows: first..first + vectors,
            teacher_rows: places.teachers.iter().map(|place| place.row).collect(),
            mixing: weights.add_mixing(first..first + vectors),
            overlaps: Vec::new(),
            fields: vec![0.0; vectors],
            spare: vec![0.0; vectors * vectors.max(teachers)],
        };
        mixer.measure(weights);
        mixer
    }

    /// Takes the overlaps from the vectors, which are settled.
    pub fn measure(&mut self, weights: &Weights) {
        self.overlaps.clear();
        for others in [&Vec::from_iter(self.rows.clone()), &self.teacher_rows] {
            for row in self.rows.clone() {
                self.overlaps.extend(others.iter().map(|&other| weights.overlap(row, other)));
            }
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
        for (field, row) in self.fields.iter_mut().zip(self.rows.clone()) {
            *field = weights.field(row, slot);
        }
        let (fields, count) = (&self.fields, self.rows.len());
        let (overlaps, teacher_overlaps) = self.overlaps.split_at(count * count);
        let situation =
            Situation { overlaps, teacher_overlaps, fields, sensitivities, label, error };
        self.stepper.step(rates, &situation)?;
        self.follow(slot, weights);
        weights.mix_and_learn(self.mixing, slot, &self.stepper.matrix, &self.stepper.along);
        Ok(())
    }

    /// Moves the overlaps with the step on the input in `slot`.
    #[inline(always)]
    fn follow(&mut self, slot: usize, weights: &Weights) {
        let Stepper { matrix, along, .. } = &self.stepper;
        let (vectors, teachers) = (along.len(), self.teacher_rows.len());
        let (overlaps, teacher_overlaps) = self.overlaps.split_at_mut(vectors * vectors);

        // V Bᵀ ← M V Bᵀ + d (B ξ)ᵀ.
        let mixed = &mut self.spare[..vectors * teachers];
        multiply(matrix, teacher_overlaps, mixed, vectors);
        for (i, d) in along.iter().enumerate() {
            for (n, &row) in self.teacher_rows.iter().enumerate() {
                let index = i * teachers + n;
                teacher_overlaps[index] = mixed[index] + d * weights.field(row, slot);
            }
        }

        // With x = M V ξ: V Vᵀ ← M V Vᵀ Mᵀ + x dᵀ + d xᵀ + |ξ|² d dᵀ.
        multiply(matrix, &self.fields, &mut self.spare[..vectors], vectors);
        self.fields.copy_from_slice(&self.spare[..vectors]);
        let (x, mixed) = (&self.fields, &mut self.spare[..vectors * vectors]);
        let norm = weights.norm(self.rows.start, slot);
        multiply(matrix, overlaps, mixed, vectors);
        for (i, left) in mixed.chunks_exact(vectors).enumerate() {
            for (k, right) in matrix.chunks_exact(vectors).enumerate().take(i + 1) {
                let kept = dot(left, right);
                let overlap = kept + (x[i] * along[k] + along[i] * (x[k] + norm * along[k]));
                (overlaps[i * vectors + k], overlaps[k * vectors + i]) = (overlap, overlap);
            }
        }
    }
}
