//! What the teacher says of a block's inputs.

use fearless_simd::Simd;
use orderpar_kernels::bank::Bank;
use orderpar_kernels::block::SLOTS;
use orderpar_kernels::noise::LabelNoise;
use orderpar_kernels::random::CHUNK;
use orderpar_math::lanes::Real;
use orderpar_model::two_layer::{NoiseLevels, NonFinite, Sources};

use super::TwoLayerLearner;
use super::lanes::Four;
use crate::rules::two_layer as rule;

/// What the labels of a block follow from.
#[derive(Clone, Copy)]
pub(super) struct Labels<'a> {
    /// The teacher's output in each slot.
    pub clean: &'a [f64; SLOTS],
    pub noise: &'a LabelNoise,
}

impl Labels<'_> {
    /// The label of example `number`, under these `levels` of noise.
    #[inline(always)]
    pub fn of(self, number: u64, levels: NoiseLevels) -> f64 {
        let (LabelNoise { normals, chances }, index) = (self.noise, number as usize % CHUNK);
        rule::label(self.clean[index % SLOTS], levels, normals[index], chances[index])
    }
}

impl<const WIDTH: usize> TwoLayerLearner<WIDTH> {
    /// Writes the teacher's output for each input of the block.
    #[inline(always)]
    pub(super) fn find_clean_labels<S: Simd, R: Real<Token = S>>(
        &self,
        simd: S,
        banks: &[Bank],
        labels: &mut [f64; SLOTS],
    ) -> Result<(), NonFinite> {
        let (teacher, sources) = (&self.model.teacher, banks[0].sources);
        if let Sources::Clusters(clusters) = &self.model.sources {
            *labels = sources.map(|source| clusters[source].label);
            return Ok(());
        }
        if let Some(target) = &teacher.target {
            let mut fields = Vec::with_capacity(teacher.units());
            for place in &self.places.teachers {
                fields.push(Four::load(simd, banks[place.bank].fields(place.row)));
            }
            target.in_lanes(&fields, false)?.value.store(labels);
            return Ok(());
        }
        let mut sum = Four::splat(simd, 0.0);
        // The lanes hold the slots of one unit or two.
        let places = &self.places.teachers;
        for first in (0..places.len()).step_by(WIDTH / SLOTS) {
            let last = if WIDTH == SLOTS { first } else { (first + 1).min(places.len() - 1) };
            let mut lanes = [0.0; WIDTH];
            for (unit, start) in [(first, 0), (last, WIDTH - SLOTS)] {
                let fields = Four::load(simd, banks[places[unit].bank].fields(places[unit].row));
                (fields + teacher.theta[unit]).store(&mut lanes[start..]);
            }
            teacher.unit.in_lanes(R::load(simd, &lanes), false)?.value.store(&mut lanes);
            sum = sum + Four::load(simd, &lanes) * self.teacher_weight(simd, first, sources);
            if last > first {
                let values = Four::load(simd, &lanes[WIDTH - SLOTS..]);
                sum = sum + values * self.teacher_weight(simd, last, sources);
            }
        }
        self.model.output.in_lanes(sum).value.store(labels);
        Ok(())
    }

    /// The v of a teacher's `unit`, for each of these `sources`.
    #[inline(always)]
    fn teacher_weight<S: Simd>(&self, simd: S, unit: usize, sources: [usize; SLOTS]) -> Four<S> {
        match self.model.sources.tasks() {
            [] => Four::splat(simd, self.model.teacher.v[unit]),
            tasks => Four::load(simd, &sources.map(|source| tasks[source].v[unit])),
        }
    }
}
