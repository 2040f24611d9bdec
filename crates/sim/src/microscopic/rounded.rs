//! A vector in mixed precision: J = decay · (master + unit · steps).
//!
//! The inputs are `f32`, so fields in `f64` would gain nothing. Only the sum of many small steps needs
//! more. The steps since the last fold are therefore kept in an `f32` array of their own, and a field
//! is taken from those plus the master's rounding. Both are in a unit near the master's length, so
//! that a vector of any length fits the range of `f32`.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x4, f64x8};

use super::block::{Block, DEPTH, WIDTH};
use super::kernels::Update;
use super::line::{Line, Octet};
use super::number::Number;
use super::pass::Pass;
use super::vectors::dot;
use super::weights::Weights;
use crate::SimError;
use crate::simd::{Level, dispatch};
use crate::snapshot::{Reader, Snapshot};

/// In units: what lies below the first is dropped, before its products become denormal and slow the
/// CPU down. A step beyond the second goes straight to the master.
const NEGLIGIBLE: f64 = 1e-24;
const LONGEST_STEP: f64 = 1e4;
/// A decay beyond these goes straight to the master too. Growth is held tighter, since the steps
/// may then cancel the rounding.
const DECAYS: std::ops::RangeInclusive<f64> = 1e-4..=2.0;

pub(super) struct Rounded {
    level: Level,
    pub master: Box<Weights<f64>>,
    /// The steps are its `moving` part and the rounding is `still`. A vector that takes no steps has
    /// the rounding alone, as `moving`.
    pub single: Weights<f32>,
    /// A power of two, so that vectors that are nearly equal are rounded alike.
    unit: f64,
    decay: f64,
    /// 1/(`decay` · `unit`).
    to_steps: f64,
}

impl AsRef<Weights<f32>> for Rounded {
    fn as_ref(&self) -> &Weights<f32> {
        &self.single
    }
}

impl AsMut<Weights<f32>> for Rounded {
    fn as_mut(&mut self) -> &mut Weights<f32> {
        &mut self.single
    }
}

/// `values`, or zero where they are negligible.
#[inline(always)]
fn significant<S: Simd, V: SimdFloat<S, Element = f64>>(values: V) -> V {
    values.abs().simd_lt(NEGLIGIBLE).select(V::splat(values.token(), 0.0), values)
}

/// The steps plus the rounding, line by line.
#[inline(always)]
fn whole<S: Simd>(simd: S, weights: &Weights<f32>, line: usize) -> f32x16<S> {
    f32x16::load_array(simd, weights.moving[line].0)
        + f32x16::load_array(simd, weights.still[line].0)
}

impl Rounded {
    pub fn new(master: Vec<[Octet; 2]>, takes_steps: bool, level: Level) -> Self {
        let zeros = |is_needed| vec![Line::default(); if is_needed { master.len() } else { 0 }];
        let single = Weights::new(zeros(true), zeros(takes_steps));
        let master = Box::new(Weights::new(master, Vec::new()));
        let mut rounded = Self { level, master, single, unit: 1.0, decay: 1.0, to_steps: 1.0 };
        rounded.round();
        rounded
    }

    fn takes_steps(&self) -> bool {
        self.single.has_still()
    }

    /// What turns a product with `single` into one with J.
    #[inline(always)]
    pub fn scale(&self) -> f64 {
        self.decay * self.unit
    }

    fn set_decay(&mut self, decay: f64) {
        (self.decay, self.to_steps) = (decay, 1.0 / (decay * self.unit));
    }

    /// Takes on an update from the later of the `old` blocks. It waits for the next pass if it can.
    #[inline(always)]
    pub fn take<S: Simd>(&mut self, simd: S, update: Update<f64>, old: [&Block; DEPTH]) {
        let decay = self.decay * update.keep;
        let to_steps = if update.keep == 1.0 { self.to_steps } else { 1.0 / (decay * self.unit) };
        let along = f64x4::load_array(simd, update.along) * to_steps;
        if DECAYS.contains(&decay) && along.abs().simd_le(LONGEST_STEP).all_true() {
            (self.decay, self.to_steps) = (decay, to_steps);
            let (low, high) = significant(along).split();
            self.single.updates[DEPTH - 1] = Some(Update { keep: 1.0, along: *low.narrow(high) });
        } else {
            self.take_in_double(update, old);
        }
    }

    #[cold]
    fn take_in_double(&mut self, update: Update<f64>, old: [&Block; DEPTH]) {
        let pass = Pass { level: self.level, old, new: old };
        self.single.ask(0, false);
        pass.run(std::slice::from_mut(self), None);
        self.master.updates[DEPTH - 1] = Some(update);
        self.change(|master| pass.run(std::slice::from_mut(master), None));
    }

    /// Lets `change` work on J itself, as the master. No update may be waiting.
    pub fn change<T>(&mut self, change: impl FnOnce(&mut Weights<f64>) -> T) -> T {
        self.add_steps_to_master();
        let result = change(&mut self.master);
        self.round();
        result
    }

    /// Makes the master equal to J. No update may be waiting.
    pub fn fold(&mut self) {
        if self.takes_steps() {
            self.change(|_| {});
        }
    }

    fn add_steps_to_master(&mut self) {
        if !self.takes_steps() {
            return;
        }
        let (decay, scale) = (self.decay, self.scale());
        let strips = self.master.moving.iter_mut().zip(&mut self.single.moving);
        dispatch!(self.level, simd => for (master, steps) in strips {
            let (low, high) = f32x16::load_array(simd, std::mem::take(steps).0).widen();
            for (octet, steps) in master.iter_mut().zip([low, high]) {
                octet.0 = *(f64x8::load_array(simd, octet.0) * decay + steps * scale);
            }
        });
    }

    /// Starts afresh from a master that is equal to J, with no steps.
    fn round(&mut self) {
        let master = self.master.moving.as_flattened();
        let exponent = libm::ilogb(dot(self.level, master, master)).clamp(-1000, 1000) / 2;
        self.unit = libm::scalbn(1.0, exponent);
        self.set_decay(1.0);
        let (inverse, takes_steps) = (self.to_steps, self.takes_steps());
        let rounding = if takes_steps { &mut self.single.still } else { &mut self.single.moving };
        let strips = rounding.iter_mut().zip(&self.master.moving);
        dispatch!(self.level, simd => for (rounding, [low, high]) in strips {
            let low = significant(f64x8::load_array(simd, low.0) * inverse);
            rounding.0 = *low.narrow(significant(f64x8::load_array(simd, high.0) * inverse));
        });
    }

    /// Makes this vector, which takes no steps, give the fields of `other`. Its master is left behind.
    pub fn copy_from(&mut self, other: &Self) {
        (self.unit, self.decay) = (other.unit, other.decay);
        let lines = self.single.moving.iter_mut().enumerate();
        dispatch!(self.level, simd => for (line, copy) in lines {
            copy.0 = *whole(simd, &other.single, line);
        });
    }

    /// J·J, to single precision. No update may be waiting.
    pub fn squared_length(&self) -> f64 {
        let (mut total, count) = (0.0, self.single.moving.len());
        dispatch!(self.level, simd => for first in (0..count).step_by(f32::SPAN) {
            let mut sums = f32x16::splat(simd, 0.0);
            for line in first..count.min(first + f32::SPAN) {
                let weights = whole(simd, &self.single, line);
                sums += weights * weights;
            }
            total += f64::from(sums.reduce_sum());
        });
        total * self.scale() * self.scale()
    }

    /// J ← `keep` J + `share` · `other`. No update may be waiting in either.
    pub fn mix_in(&mut self, keep: f64, share: f64, other: &mut Self) {
        let decay = self.decay * keep;
        let factor = share * other.scale() / (decay * self.unit);
        if !(DECAYS.contains(&decay) && factor.abs() <= LONGEST_STEP) {
            other.fold();
            return self.change(|master| {
                let pairs = master
                    .moving
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(other.master.moving.as_flattened());
                pairs.for_each(|(own, other)| {
                    own.0 = std::array::from_fn(|i| keep * own.0[i] + share * other.0[i])
                });
            });
        }
        self.set_decay(decay);
        let factor = if factor.abs() < NEGLIGIBLE { 0.0 } else { factor as f32 };
        let lines = self.single.moving.iter_mut().enumerate();
        dispatch!(self.level, simd => for (line, own) in lines {
            own.0 = *(f32x16::load_array(simd, own.0) + whole(simd, &other.single, line) * factor);
        });
    }

    /// What does not follow from the master.
    pub fn save(&self, snapshot: &mut Snapshot) {
        snapshot.add([&self.unit, &self.decay]);
        self.single.moving.iter().for_each(|line| snapshot.add(&line.0.map(f64::from)));
    }

    /// Reads that, once the master has been restored and rounded.
    pub fn restore(&mut self, reader: &mut Reader) -> Result<(), SimError> {
        let mut decay = 0.0;
        reader.read([&mut self.unit, &mut decay])?;
        self.set_decay(decay);
        for line in &mut self.single.moving {
            let mut values = [0.0; WIDTH];
            reader.read(&mut values)?;
            line.0 = values.map(|value| value as f32);
        }
        Ok(())
    }
}
