//! Backpropagation on real vectors.

mod group;
mod labels;
mod lanes;
mod narrow;
mod steps;

use std::ops::Range;

use fearless_simd::{Simd, f64x8};
use ndarray::Array2;
use orderpar_kernels::bank::Bank;
use orderpar_kernels::block::SLOTS;
use orderpar_kernels::noise::LabelNoise;
use orderpar_kernels::simd::{Level, dispatch};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::vectors::drop_negligible;
use orderpar_math::lanes::{Pack, Real};
use orderpar_model::two_layer::{NonFinite, OrderParameters, TwoLayer};

use super::learner::{Learner, Places};
use super::pool::Pool;
use crate::SimError;
use crate::records::{Records, Reviewed, measure_fields};
use crate::rules::rates::TwoLayerRates;
use crate::rules::two_layer as rule;
use group::Group;
use labels::Labels;
use lanes::Four;

/// It takes the student's units `WIDTH` at a time: four or eight, with the same bits.
pub(super) struct TwoLayerLearner<const WIDTH: usize> {
    level: Level,
    model: TwoLayer,
    size: usize,
    rates: TwoLayerRates,
    places: Places,
    pool: Option<Pool>,
    groups: Vec<Group<WIDTH>>,
    /// Room for what is recorded.
    measured: OrderParameters,
}

impl<const WIDTH: usize> TwoLayerLearner<WIDTH> {
    pub fn new(
        model: &TwoLayer,
        size: usize,
        rates: TwoLayerRates,
        places: Places,
        pool: Option<Pool>,
        level: Level,
    ) -> Self {
        let groups = (0..model.students()).step_by(WIDTH).map(|first| Group::new(model, first));
        Self {
            level,
            model: model.clone(),
            size,
            rates,
            places,
            pool,
            groups: groups.collect(),
            measured: model.student.clone(),
        }
    }

    /// Learns some `examples` of one block.
    #[inline(always)]
    fn learn_in_lanes<S: Simd, R: Real<Token = S>>(
        &mut self,
        simd: S,
        examples: Range<u64>,
        banks: &mut [Bank],
        noise: &LabelNoise,
    ) -> Result<(), NonFinite> {
        let mut clean = [0.0; SLOTS];
        self.find_clean_labels::<S, R>(simd, banks, &mut clean)?;
        let labels = Labels { clean: &clean, noise };
        match banks {
            [bank] if self.pool.is_none() && examples.end - examples.start == SLOTS as u64 => {
                if const { WIDTH == 4 } {
                    self.learn_narrow_block(simd, examples.start, bank, labels)
                } else {
                    self.learn_block::<S, R>(simd, examples.start, bank, labels)
                }
            }
            _ => self.learn_each::<S, R>(simd, examples, banks, labels),
        }
    }

    #[inline(always)]
    fn find_losses<S: Simd, R: Real<Token = S>>(
        &mut self,
        simd: S,
        banks: &[Bank],
        noise: Option<&LabelNoise>,
    ) -> Result<[f64; SLOTS], NonFinite> {
        let [mut clean, mut losses] = [[0.0; SLOTS]; 2];
        self.find_clean_labels::<S, R>(simd, banks, &mut clean)?;
        self.gather(simd, false, banks);
        for (slot, value) in losses.iter_mut().enumerate() {
            let head = self.model.sources.head(banks[0].sources[slot]);
            let sum = self.forward::<S, R>(simd, slot, head)?;
            let mut output = [0.0; WIDTH];
            self.model.output.in_lanes(sum).value.store(&mut output);
            *value = match noise {
                None => rule::loss(&self.model.error, output[0], clean[slot])?,
                Some(noise) => {
                    let label = Labels { clean: &clean, noise }.of(slot as u64, self.rates.noise);
                    rule::loss(&self.model.training.loss, output[0], label)?
                }
            };
        }
        Ok(losses)
    }
}

impl<const WIDTH: usize> Learner for TwoLayerLearner<WIDTH> {
    fn places(&self) -> &Places {
        &self.places
    }

    fn prepare(&mut self, example: u64, banks: &mut [Bank]) {
        if let Some(pool) = &self.pool {
            pool.prepare(example, &self.places, &mut banks[0]);
        }
    }

    fn learn(
        &mut self,
        examples: Range<u64>,
        banks: &mut [Bank],
        noise: &LabelNoise,
    ) -> Result<(), SimError> {
        Ok(dispatch!(self.level, simd => if const { WIDTH == 4 } {
            self.learn_in_lanes::<_, Four<_>>(simd, examples, banks, noise)
        } else {
            self.learn_in_lanes::<_, Pack<f64x8<_>>>(simd, examples, banks, noise)
        })?)
    }

    fn losses(
        &mut self,
        banks: &[Bank],
        noise: Option<&LabelNoise>,
    ) -> Result<[f64; SLOTS], SimError> {
        Ok(dispatch!(self.level, simd => if const { WIDTH == 4 } {
            self.find_losses::<_, Four<_>>(simd, banks, noise)
        } else {
            self.find_losses::<_, Pack<f64x8<_>>>(simd, banks, noise)
        })?)
    }

    fn tidy(&mut self, banks: &mut [Bank]) {
        let moving = self.places.students.iter().chain(&self.places.momenta);
        moving.for_each(|place| banks[place.bank].drop_negligible(place.row));
        for layer in self.groups.iter_mut().flat_map(|it| [&mut it.now, &mut it.next]) {
            (layer.w, layer.theta) =
                (layer.w.map(drop_negligible), layer.theta.map(drop_negligible));
        }
        if let Some(pool) = &mut self.pool {
            pool.tidy(&self.places, &banks[0]);
        }
    }

    fn polish(&mut self, banks: &mut [Bank]) {
        if let Some(pool) = &mut self.pool {
            pool.polish(&self.places, &mut banks[0]);
        }
    }

    fn record(&mut self, alpha: f64, reviewed: Reviewed, banks: &[Bank], records: &mut Records) {
        let state = &mut self.measured;
        self.places.measure(banks, state);
        let units = state.theta.len();
        for unit in 0..units {
            let (group, lane) = (&self.groups[unit / WIDTH], unit % WIDTH);
            state.theta[unit] = group.now.theta[lane];
            let heads = [&group.now.w].into_iter().chain(group.others.iter().map(|[now, _]| now));
            heads.enumerate().for_each(|(head, w)| state.w[head * units + unit] = w[lane]);
        }
        let rows = Vec::from_iter(self.places.teachers.iter().chain(&self.places.students));
        let component = |(unit, index): (usize, usize)| {
            banks[0].weights(rows[unit].row)[index / 8].0[index % 8]
        };
        let fields = measure_fields(&self.model, alpha, || {
            Array2::from_shape_fn((rows.len(), self.size), component)
        });
        records.add_two_layer(0, alpha, (state, fields.as_ref()), reviewed);
    }

    fn save(&self, snapshot: &mut Snapshot) {
        self.groups.iter().for_each(|group| group.save(self.pool.is_some(), snapshot));
        snapshot.add(self.pool.iter().flat_map(|pool| &pool.lengths));
    }

    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        self.groups.iter_mut().try_for_each(|group| group.restore(self.pool.is_some(), reader))?;
        reader.read(self.pool.iter_mut().flat_map(|pool| &mut pool.lengths))
    }
}
