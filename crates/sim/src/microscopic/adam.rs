//! Adam on real vectors. Each step changes every component in its own way, so the students sit out the passes.

use orderpar_kernels::adam::{Gradient, Moments};
use orderpar_kernels::block::{SLOTS, WIDTH};
use orderpar_kernels::line::Octet;
use orderpar_kernels::simd::Level;
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::vectors::{add_scaled, drop_negligible, entries_mut};
use orderpar_kernels::weights::{Arithmetic, Weights};
use orderpar_model::Ensemble;
use orderpar_model::two_layer::{Constraint, TwoLayer};

use super::arithmetic::arithmetic;
use super::coupled;
use super::followed::{Followed, Needs};
use super::learner::Places;
use crate::rules::rates::TwoLayerRates;

pub(super) struct Adam {
    level: Level,
    betas: [f64; 2],
    /// βⁿ after n steps.
    powers: [f64; 2],
    units: Vec<Unit>,
    tokens: usize,
    /// For each mixing of a typed model, its unit and the row of its vector.
    mixings: Vec<(usize, usize)>,
    /// Present if the student is on the sphere, or formulas read its overlaps.
    pub vectors: Option<Followed>,
}

struct Unit {
    row: usize,
    moments: Moments,
    /// The gradient of the batch so far. It is empty if that has a single term.
    sum: Vec<[Octet; 2]>,
    /// The sum of the squared factors of its terms.
    square: f64,
}

impl Adam {
    /// None under any other rule.
    pub fn new(
        model: &TwoLayer,
        ensemble: &Ensemble,
        places: &Places,
        weights: &mut Weights,
        level: Level,
    ) -> Option<Self> {
        let (training, size) = (&model.training, ensemble.size);
        let betas =
            training.optimiser.betas()?.map(|beta| beta.at(training.batch as f64 / size as f64));
        let has_sums = training.batch > 1 || model.moved_units().len() > model.students();
        let unit = |row| Unit {
            row,
            moments: Moments::new(size, arithmetic(ensemble) != Arithmetic::Double),
            sum: vec![Default::default(); if has_sums { size.div_ceil(WIDTH) } else { 0 }],
            square: 0.0,
        };
        places.students.iter().for_each(|place| weights.watch(place.row, false));
        let rows =
            Vec::from_iter(places.teachers.iter().chain(&places.students).map(|place| place.row));
        let (overlaps, sphere) = (
            coupled::needs(model, ensemble).is_some_and(|it| it.overlaps),
            training.constraint == Constraint::Sphere,
        );
        let needs = Needs { mixes: false, borrows: false, overlaps, sphere };
        Some(Self {
            level,
            betas,
            powers: [1.0; 2],
            units: places.students.iter().map(|place| unit(place.row)).collect(),
            tokens: model.tokens(),
            mixings: model
                .typed
                .iter()
                .flat_map(|rule| rule.mixings())
                .map(|it| (it.0, rows[it.1]))
                .collect(),
            vectors: (overlaps || sphere).then(|| Followed::new(&needs, places, weights, level)),
        })
    }

    /// Takes the students' fields on those tokens of the example in `slot` that the current block holds.
    pub fn take_fields(&self, slot: usize, weights: &mut Weights) {
        for unit in &self.units {
            (slot..SLOTS.min(slot + self.tokens))
                .for_each(|slot| weights.take_field(unit.row, slot));
        }
    }

    /// Learns the example whose tokens begin in `slot`, from its pushes and then its mixings. It makes the step if it
    /// `ends` its batch.
    pub fn step(
        &mut self,
        slot: usize,
        slopes: &[f64],
        (rates, ends): (&TwoLayerRates, bool),
        weights: &mut Weights,
    ) {
        let (pushes, mixings) = slopes.split_at(self.tokens * self.units.len());
        for (&(unit, row), &share) in self.mixings.iter().zip(mixings) {
            let unit = &mut self.units[unit];
            add_scaled(self.level, unit.sum.as_flattened_mut(), share, weights.vector(row));
            unit.square += share * share;
        }
        if ends {
            self.powers = [0, 1].map(|mean| drop_negligible(self.powers[mean] * self.betas[mean]));
        }
        let correction = (1.0 - self.powers[1]).sqrt() / (1.0 - self.powers[0]);
        for (token, pushes) in pushes.chunks_exact(self.units.len()).enumerate() {
            if token > 0 && token % SLOTS == 0 {
                weights.present_later(token / SLOTS - 1);
            }
            let slot = (slot + token) % SLOTS;
            for ((unit, &push), rate) in self.units.iter_mut().zip(pushes).zip(&rates.adaptive) {
                unit.square += push * push;
                if !ends || token + 1 < self.tokens {
                    weights.add_input(&mut unit.sum, push, slot);
                    continue;
                }
                let (vector, inputs) = weights.with_inputs(unit.row);
                let gradient = Gradient {
                    inputs,
                    slot,
                    push,
                    sum: &unit.sum,
                    size: std::mem::take(&mut unit.square).sqrt(),
                };
                let gains = self.betas.map(|beta| 1.0 - beta);
                unit.moments.step(
                    self.level,
                    &gradient,
                    gains,
                    (rates.keep, rate * correction),
                    vector,
                );
                unit.sum.fill(Default::default());
            }
        }
        self.vectors.iter_mut().filter(|_| ends).for_each(|vectors| vectors.tidy(weights));
    }

    pub fn save(&self, snapshot: &mut Snapshot) {
        snapshot.add(self.powers.iter().chain(self.vectors.iter().flat_map(Followed::numbers)));
        for unit in &self.units {
            unit.moments.save(snapshot);
            snapshot.add(
                unit.sum.as_flattened().iter().flat_map(|octet| &octet.0).chain([&unit.square]),
            );
        }
    }

    pub fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        reader.read(&mut self.powers)?;
        self.vectors.iter_mut().try_for_each(|vectors| vectors.restore(reader))?;
        self.units.iter_mut().try_for_each(|unit| {
            unit.moments.restore(reader)?;
            reader.read(entries_mut(unit.sum.as_flattened_mut()).chain([&mut unit.square]))
        })
    }
}
