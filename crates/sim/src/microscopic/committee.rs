//! Natural gradient, matrix momentum and the optimal rule on real vectors.

use std::ops::Range;

use orderpar_kernels::bank::Bank;
use orderpar_kernels::block::SLOTS;
use orderpar_kernels::mixing::multiply;
use orderpar_kernels::noise::LabelNoise;
use orderpar_kernels::random::CHUNK;
use orderpar_kernels::simd::{Level, dispatch};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::store::Role;
use orderpar_math::lanes::mean_sign;
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::{OrderParameters, TwoLayer};

use super::learner::{Learner, Place, Places};
use crate::SimError;
use crate::optimisers::{Situation, Stepper};
use crate::records::{Records, Reviewed};
use crate::rules::rates::TwoLayerRates;
use crate::rules::two_layer as rule;

/// The rule moves the rows of V, which are consecutive in the one bank.
pub(super) struct CommitteeLearner {
    level: Level,
    model: TwoLayer,
    rates: TwoLayerRates,
    stepper: Stepper,
    places: Places,
    rows: Range<usize>,
    /// Its place among the bank's mixings.
    mixing: usize,
    /// V Vᵀ and V Bᵀ, carried from step to step and measured afresh now and then.
    overlaps: Vec<f64>,
    teacher_overlaps: Vec<f64>,
    /// V ξ, B ξ and w g′ on the current example.
    fields: Vec<f64>,
    teacher_fields: Vec<f64>,
    sensitivities: Vec<f64>,
    spare: Vec<f64>,
    /// Room for what is recorded.
    measured: OrderParameters,
}

impl CommitteeLearner {
    pub fn new(
        model: &TwoLayer,
        rates: TwoLayerRates,
        stepper: Stepper,
        mut places: Places,
        bank: &mut Bank,
        level: Level,
    ) -> Self {
        let (vectors, teachers) = (stepper.along.len(), model.teachers());
        let first = places.students[0].row;
        places.momenta = (model.students()..vectors)
            .map(|_| Place { bank: 0, row: bank.add_zero(Role::Moving, first) })
            .collect();
        let rows = first..first + vectors;
        bank.take_norms();
        let mut learner = Self {
            level,
            model: model.clone(),
            rates,
            stepper,
            places,
            mixing: bank.add_mixing(rows.clone()),
            rows,
            overlaps: vec![0.0; vectors * vectors],
            teacher_overlaps: vec![0.0; vectors * teachers],
            fields: vec![0.0; vectors],
            teacher_fields: vec![0.0; teachers],
            sensitivities: vec![0.0; model.students()],
            spare: vec![0.0; vectors * vectors.max(teachers)],
            measured: model.student.clone(),
        };
        learner.measure(bank);
        learner
    }

    fn measure(&mut self, bank: &Bank) {
        let overlaps =
            self.rows.clone().flat_map(|row| self.rows.clone().map(move |other| (row, other)));
        let teachers = &self.places.teachers;
        let with_teachers =
            self.rows.clone().flat_map(|row| teachers.iter().map(move |place| (row, place.row)));
        let entries = self.overlaps.iter_mut().chain(&mut self.teacher_overlaps);
        for (entry, (first, second)) in entries.zip(overlaps.chain(with_teachers)) {
            *entry = bank.overlap(first, second);
        }
    }

    /// Takes in the input in `slot`, and returns its label and the student's output. The units are erf.
    #[inline(always)]
    fn forward(&mut self, bank: &Bank, slot: usize, noise: f64) -> (f64, f64) {
        let (mut label, mut output) = (self.rates.noise.std * noise, 0.0);
        for (n, place) in self.places.teachers.iter().enumerate() {
            self.teacher_fields[n] = bank.field(place.row, slot);
            label += self.model.teacher.v[n] * mean_sign(self.teacher_fields[n]).value;
        }
        for (field, row) in self.fields.iter_mut().zip(self.rows.clone()) {
            *field = bank.field(row, slot);
        }
        for (i, w) in self.model.student.w.iter().enumerate() {
            let response = mean_sign(self.fields[i]);
            output += w * response.value;
            self.sensitivities[i] = rule::sensitivity(*w, response);
        }
        (label, output)
    }

    #[inline(always)]
    fn learn_each(
        &mut self,
        examples: Range<u64>,
        bank: &mut Bank,
        noise: &LabelNoise,
    ) -> Result<(), SimError> {
        for number in examples {
            self.rates.move_to(&self.model, number);
            let index = (number % CHUNK as u64) as usize;
            let slot = index % SLOTS;
            let (label, output) = self.forward(bank, slot, noise.normals[index]);
            let error = self.model.training.loss.descent(output, label);
            let Self { overlaps, teacher_overlaps, fields, sensitivities, .. } = self;
            let situation =
                Situation { overlaps, teacher_overlaps, fields, sensitivities, label, error };
            self.stepper.step(&self.rates, &situation)?;
            self.follow(bank.norm(self.rows.start, slot));
            bank.mix_and_learn(self.mixing, slot, &self.stepper.matrix, &self.stepper.along);
        }
        Ok(())
    }

    /// Moves the overlaps with the latest step, whose input has the squared length `norm`.
    #[inline(always)]
    fn follow(&mut self, norm: f64) {
        let Stepper { matrix, along, .. } = &self.stepper;
        let (vectors, teachers) = (along.len(), self.teacher_fields.len());

        // V Bᵀ ← M V Bᵀ + d (B ξ)ᵀ.
        let mixed = &mut self.spare[..vectors * teachers];
        multiply(matrix, &self.teacher_overlaps, mixed, vectors);
        for (i, d) in along.iter().enumerate() {
            for (n, y) in self.teacher_fields.iter().enumerate() {
                self.teacher_overlaps[i * teachers + n] = mixed[i * teachers + n] + d * y;
            }
        }

        // With x = M V ξ: V Vᵀ ← M V Vᵀ Mᵀ + x dᵀ + d xᵀ + |ξ|² d dᵀ.
        multiply(matrix, &self.fields, &mut self.spare[..vectors], vectors);
        self.fields.copy_from_slice(&self.spare[..vectors]);
        let (x, mixed) = (&self.fields, &mut self.spare[..vectors * vectors]);
        multiply(matrix, &self.overlaps, mixed, vectors);
        for (i, left) in mixed.chunks_exact(vectors).enumerate() {
            for (k, right) in matrix.chunks_exact(vectors).enumerate().take(i + 1) {
                let kept = dot(left, right);
                let overlap = kept + (x[i] * along[k] + along[i] * (x[k] + norm * along[k]));
                (self.overlaps[i * vectors + k], self.overlaps[k * vectors + i]) =
                    (overlap, overlap);
            }
        }
    }
}

impl Learner for CommitteeLearner {
    fn places(&self) -> &Places {
        &self.places
    }

    fn learn(
        &mut self,
        examples: Range<u64>,
        banks: &mut [Bank],
        noise: &LabelNoise,
    ) -> Result<(), SimError> {
        dispatch!(self.level, _simd => self.learn_each(examples, &mut banks[0], noise))
    }

    fn losses(
        &mut self,
        banks: &[Bank],
        noise: Option<&LabelNoise>,
    ) -> Result<[f64; SLOTS], SimError> {
        let mut losses = [0.0; SLOTS];
        for (slot, value) in losses.iter_mut().enumerate() {
            let normal = noise.map_or(0.0, |noise| noise.normals[slot]);
            let (label, output) =
                dispatch!(self.level, _simd => self.forward(&banks[0], slot, normal));
            let loss = if noise.is_some() { &self.model.training.loss } else { &self.model.error };
            *value = rule::loss(loss, output, label)?;
        }
        Ok(losses)
    }

    fn tidy(&mut self, banks: &mut [Bank]) {
        self.rows.clone().for_each(|row| banks[0].drop_negligible(row));
        self.measure(&banks[0]);
    }

    fn record(&mut self, alpha: f64, reviewed: Reviewed, banks: &[Bank], records: &mut Records) {
        self.places.measure(banks, &mut self.measured);
        records.add_two_layer(0, alpha, (&self.measured, None), reviewed);
    }

    fn save(&self, snapshot: &mut Snapshot) {
        snapshot.add(&self.overlaps);
        snapshot.add(&self.teacher_overlaps);
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        reader.read(&mut self.overlaps)?;
        reader.read(&mut self.teacher_overlaps)
    }
}
