//! Turns white inputs into those of a spectrum and a cluster, and keeps a drifting teacher in step.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use orderpar_kernels::block::{Block, SLOTS, WIDTH};
use orderpar_kernels::line::Octet;
use orderpar_kernels::random::Generator;
use orderpar_kernels::simd::{Level, dispatch};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::vectors::{add_scaled, entries};
use orderpar_kernels::weights::Weights;
use orderpar_model::Ensemble;
use orderpar_model::two_layer::{Sources, Stage, TwoLayer};

use super::walk::Walk;
use crate::SimError;
use crate::rules::conditions::Conditions;
use crate::streams::Purpose;

/// A number for each component, padded with zeros as an input is.
type Profile = Vec<[f32; WIDTH]>;

/// It works on the single branch of its ensembles.
pub(super) struct Shaper {
    level: Level,
    model: TwoLayer,
    size: usize,
    teacher_rows: Vec<usize>,
    training: Scaling,
    test: Scaling,
    /// What the source of each example follows from.
    picks: Generator,
    /// Of each cluster.
    means: Vec<Profile>,
    drift: Option<Drift>,
}

struct Scaling {
    conditions: Conditions,
    /// The blocks' scales that `scales` has for each component.
    applied: Vec<f64>,
    scales: Profile,
}

/// A block of inputs is shaped at once, so the walk is up to that many steps ahead of the student.
struct Drift {
    walk: Walk,
    /// The walk before the current block, and its steps since then: the example that each follows, and its angle.
    behind: Walk,
    steps: Vec<(u64, (f64, f64))>,
    /// Each teacher unit's field in each slot.
    fields: Vec<[f64; SLOTS]>,
}

/// Those of the `model`'s clusters.
fn means(level: Level, model: &TwoLayer, teacher: &[impl AsRef<[Octet]>]) -> Vec<Profile> {
    let teacher = Vec::from_iter(teacher.iter().map(AsRef::as_ref));
    model.sources.clusters().iter().map(|cluster| mean(level, &cluster.mean, &teacher)).collect()
}

fn mean(level: Level, multiples: &[f64], teacher: &[&[Octet]]) -> Profile {
    let mut sum = vec![Octet::default(); teacher[0].len()];
    multiples
        .iter()
        .zip(teacher)
        .for_each(|(&multiple, vector)| add_scaled(level, &mut sum, multiple, vector));
    let mut profile = vec![[0.0; WIDTH]; sum.len().div_ceil(WIDTH / 8)];
    profile.as_flattened_mut().iter_mut().zip(entries(&sum)).for_each(|(it, sum)| *it = sum as f32);
    profile
}

#[inline(always)]
fn scale_and_shift<S: Simd>(
    simd: S,
    block: &mut Block,
    slot: usize,
    scales: &Profile,
    mean: Option<&Profile>,
) {
    for (index, (segment, &scales)) in block.segments.iter_mut().zip(scales).enumerate() {
        let input = &mut segment.0[slot % SLOTS];
        let scaled = f32x16::load_array(simd, *input) * f32x16::load_array(simd, scales);
        *input = match mean {
            None => *scaled,
            Some(mean) => *(scaled + f32x16::load_array(simd, mean[index])),
        };
    }
}

impl Scaling {
    fn new(model: &TwoLayer, size: usize, stage: Stage) -> Self {
        let conditions = Conditions::new(model, size, stage);
        let mut scales = vec![[0.0; WIDTH]; size.div_ceil(WIDTH)];
        let variances = model.spectrum.variances(size, 0.0, stage);
        scales
            .as_flattened_mut()
            .iter_mut()
            .zip(variances)
            .for_each(|(scale, variance)| *scale = variance.sqrt() as f32);
        Self { applied: conditions.scales.clone(), conditions, scales }
    }

    fn move_to(&mut self, model: &TwoLayer, size: usize, example: u64) {
        self.conditions.move_to(model, example);
        if self.applied != self.conditions.scales {
            self.applied.clone_from(&self.conditions.scales);
            for (block, &scale) in model.spectrum.ranges(size).into_iter().zip(&self.applied) {
                self.scales.as_flattened_mut()[block].fill(scale as f32);
            }
        }
    }
}

impl Shaper {
    /// None if the inputs are white or real and the teacher is alone and fixed, or a perceptron.
    pub fn new(
        ensemble: &Ensemble,
        run: u64,
        weights: &Weights,
        teacher_rows: Vec<usize>,
        level: Level,
    ) -> Result<Option<Self>, SimError> {
        let is_shaped = |model: &&TwoLayer| {
            model.has_structure()
                && !(model.spectrum.is_real() && model.sources == Sources::Teacher)
        };
        let Some(model) = ensemble.dynamics.two_layer().filter(is_shaped) else {
            return Ok(None);
        };
        let (size, teacher) =
            (ensemble.size, Vec::from_iter(teacher_rows.iter().map(|&row| weights.vector(row))));
        let walk =
            ensemble.dynamics.has_drift().then(|| Walk::new(ensemble, run, level)).transpose()?;
        Ok(Some(Self {
            level,
            model: model.clone(),
            size,
            training: Scaling::new(model, size, Stage::Training),
            test: Scaling::new(model, size, Stage::Test),
            picks: Purpose::Sources.stream(ensemble, run),
            means: means(level, model, &teacher),
            drift: walk.map(|walk| Drift {
                behind: walk.clone(),
                walk,
                steps: Vec::new(),
                fields: vec![[0.0; SLOTS]; teacher.len()],
            }),
            teacher_rows,
        }))
    }

    /// The uniform number that picks the source of example `index`: of the run or its training set,
    /// or of the `test` after so many examples.
    pub fn pick(&self, index: u64, test: Option<u64>) -> f64 {
        test.map_or_else(
            || self.picks.chance(index),
            |position| self.picks.fork(position).chance(index),
        )
    }

    /// Shapes the input in `slot` of the next block, as [`Self::pick`] numbers it.
    pub fn shape(&mut self, weights: &mut Weights, slot: usize, index: u64, test: Option<u64>) {
        let chance = self.pick(index, test);
        let scaling = if test.is_some() { &mut self.test } else { &mut self.training };
        scaling.move_to(&self.model, self.size, test.unwrap_or(index));
        let source = scaling.conditions.source(chance);
        let mean = self.means.get(source);
        dispatch!(self.level, simd => scale_and_shift(simd, &mut weights.next, slot, &scaling.scales, mean));
        weights.next.sources[slot] = source;
    }

    /// Shapes the block of fresh examples that starts at number `first`, and holds tokens of so many `examples`.
    pub fn shape_block(&mut self, weights: &mut Weights, first: u64, examples: usize) {
        if let Some(drift) = &mut self.drift {
            drift.behind.catch_up(&drift.walk);
            drift.steps.clear();
        }
        for slot in 0..SLOTS {
            let example = first + (slot * examples / SLOTS) as u64;
            if let Some(drift) = self.drift.as_ref().filter(|_| !self.means.is_empty()) {
                self.means = means(self.level, &self.model, &drift.walk.teacher());
            }
            self.shape(weights, slot, example, None);
            let Some(Drift { walk, steps, fields, .. }) = &mut self.drift else { continue };
            walk.take_fields(&weights.next, slot, fields);
            if (example + 1).is_multiple_of(self.model.training.batch) {
                walk.step(example, self.training.conditions.drift);
                steps.push((example, self.training.conditions.drift));
            }
        }
    }

    /// Gives a drifting teacher's rows their fields in the block that the weights have just taken up.
    pub fn correct_fields(&self, weights: &mut Weights) {
        for (&row, &fields) in
            self.teacher_rows.iter().zip(self.drift.iter().flat_map(|drift| &drift.fields))
        {
            weights.replace_fields(row, fields);
        }
    }

    /// Gives them their weights after so many `examples`, which end in the current block, and the clusters their means.
    pub fn correct_weights(&mut self, weights: &mut Weights, examples: u64) {
        let Some(drift) = &self.drift else { return };
        let mut walk = drift.behind.clone();
        for &(example, angle) in drift.steps.iter().take_while(|step| step.0 < examples) {
            walk.step(example, angle);
        }
        let teacher = walk.teacher();
        for (&row, vector) in self.teacher_rows.iter().zip(&teacher) {
            weights.change_weights(row, |old| old.copy_from_slice(vector));
        }
        self.means = means(self.level, &self.model, &teacher);
    }

    pub fn save(&self, snapshot: &mut Snapshot) {
        self.drift.iter().for_each(|drift| drift.walk.save(snapshot));
    }

    pub fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot> {
        if let Some(drift) = &mut self.drift {
            drift.walk.restore(reader)?;
            drift.behind.catch_up(&drift.walk);
            self.means = means(self.level, &self.model, &drift.walk.teacher());
        }
        Ok(())
    }
}
