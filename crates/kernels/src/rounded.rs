//! Vectors in mixed precision: J = decay · (master + unit · steps).
//!
//! The inputs are `f32`, so fields in `f64` would gain nothing. Only the sum of many small steps needs
//! more. The steps since the last fold are therefore kept in an `f32` array of their own, and a field
//! is taken from those plus the master's rounding. Both are in a unit near the master's length, so
//! that a vector of any length fits the range of `f32`.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x4, f64x8};

use crate::block::{DEPTH, Past, SLOTS, WIDTH};
use crate::line::{Line, Octet};
use crate::loops::Update;
use crate::matrix::{Matrix, SHORT_TILE};
use crate::pass::Pass;
use crate::simd::{Level, dispatch};
use crate::snapshot::{BadSnapshot, Reader, Snapshot};
use crate::tiled::tiles;
use crate::vectors::dot;

/// In units: what lies below the first is dropped, before its products become denormal and slow the
/// CPU down. A step beyond the second goes straight to the master.
const NEGLIGIBLE: f64 = 1e-24;
const LONGEST_STEP: f64 = 1e4;
/// A decay beyond these goes straight to the master too. Growth is held tighter, since the steps
/// may then cancel the rounding.
const DECAYS: std::ops::RangeInclusive<f64> = 1e-4..=2.0;

pub(crate) struct Rounded {
    level: Level,
    masters: Matrix<f64>,
    /// The steps are a row's moving part and the rounding is its base. A vector that takes no steps has
    /// the rounding alone, as its moving part.
    pub singles: Matrix<f32>,
    scales: Vec<Scale>,
}

#[derive(Clone, Copy)]
struct Scale {
    /// A power of two, so that vectors that are nearly equal are rounded alike.
    unit: f64,
    decay: f64,
    /// The inverse of [`Self::factor`].
    to_steps: f64,
}

impl Scale {
    #[inline(always)]
    fn new(unit: f64, decay: f64) -> Self {
        Self { unit, decay, to_steps: 1.0 / (decay * unit) }
    }

    /// What turns a row of singles into J.
    #[inline(always)]
    fn factor(&self) -> f64 {
        self.decay * self.unit
    }
}

/// `values`, or zero where they are negligible.
#[inline(always)]
fn significant<S: Simd, V: SimdFloat<S, Element = f64>>(values: V) -> V {
    values.abs().simd_lt(NEGLIGIBLE).select(V::splat(values.token(), 0.0), values)
}

#[inline(always)]
fn load<S: Simd>(simd: S, line: &Line<f32, WIDTH>) -> f32x16<S> {
    f32x16::load_array(simd, line.0)
}

impl Rounded {
    /// For vectors of so many `segments`.
    pub fn new(level: Level, segments: usize) -> Self {
        Self {
            level,
            masters: Matrix::new(segments),
            singles: Matrix::new(segments),
            scales: Vec::new(),
        }
    }

    /// Adds a vector of zeros, and returns its row.
    pub fn add(&mut self, takes_steps: bool) -> usize {
        self.scales.push(Scale::new(1.0, 1.0));
        self.masters.add(false);
        self.singles.add(takes_steps)
    }

    /// Rounds the masters, once all have been added, for passes with this `tile`.
    pub fn arrange(&mut self, tile: usize) {
        self.singles.arrange(tile);
        (0..self.singles.rows()).for_each(|row| self.round(row));
    }

    /// The vector as of its last fold.
    pub fn master(&self, row: usize) -> &[[Octet; 2]] {
        self.masters.moving.row(row)
    }

    /// The rounding does not follow, so after [`Self::arrange`] use [`Self::change`].
    pub fn master_mut(&mut self, row: usize) -> &mut [[Octet; 2]] {
        self.masters.moving.row_mut(row)
    }

    /// Pieces of a row that lie within a tile. They do not depend on its length, and so neither does a sum over them.
    #[inline(always)]
    fn pieces(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        tiles(self.singles.moving.length(), SHORT_TILE)
    }

    fn takes_steps(&self, row: usize) -> bool {
        self.singles.orders[row].has_base()
    }

    /// The fields that the last pass took.
    #[inline(always)]
    pub fn fields<S: Simd>(&self, simd: S, row: usize) -> [[f64; SLOTS]; DEPTH] {
        let ([first, second], factor) =
            (self.singles.entries[row].fields, self.scales[row].factor());
        [*(f64x4::load_array(simd, first) * factor), *(f64x4::load_array(simd, second) * factor)]
    }

    /// Takes on an update from the later of the `old` blocks, which will be that `block` of the next pass. It
    /// waits for the pass if it can.
    #[inline(always)]
    pub fn take<S: Simd>(
        &mut self,
        simd: S,
        (row, block): (usize, usize),
        update: Update<f64>,
        old: &Past,
    ) {
        let scale = &mut self.scales[row];
        let decay = scale.decay * update.keep;
        let to_steps = if update.keep == 1.0 { scale.to_steps } else { 1.0 / (decay * scale.unit) };
        let along = f64x4::load_array(simd, update.along) * to_steps;
        if DECAYS.contains(&decay) && along.abs().simd_le(LONGEST_STEP).all_true() {
            (scale.decay, scale.to_steps) = (decay, to_steps);
            let (low, high) = significant(along).split();
            self.singles.take(row, block, Update { keep: 1.0, along: *low.narrow(high) });
        } else {
            self.masters.take(row, DEPTH - 1, update);
            self.update_master(row, old);
        }
    }

    /// Carries out the orders of the singles, and then those of the master.
    #[cold]
    fn update_master(&mut self, row: usize, old: &Past) {
        let pass = Pass::of_updates(self.level, old);
        pass.run(&mut self.singles, row..row + 1, None);
        self.add_steps_to_master(row);
        pass.run(&mut self.masters, row..row + 1, None);
        self.round(row);
    }

    /// Lets `change` work on J itself, as the master. No update may be waiting, here or below.
    pub fn change<T>(&mut self, row: usize, change: impl FnOnce(&mut [[Octet; 2]]) -> T) -> T {
        self.add_steps_to_master(row);
        let result = change(self.master_mut(row));
        self.round(row);
        result
    }

    /// Makes the master equal to J.
    pub fn fold(&mut self, row: usize) {
        if self.takes_steps(row) {
            self.change(row, |_| {});
        }
    }

    fn add_steps_to_master(&mut self, row: usize) {
        if !self.takes_steps(row) {
            return;
        }
        let (decay, factor) = (self.scales[row].decay, self.scales[row].factor());
        dispatch!(self.level, simd => for segments in self.pieces() {
            let master = self.masters.moving.piece_mut(row, &segments);
            for (master, steps) in master.iter_mut().zip(self.singles.moving.piece_mut(row, &segments)) {
                let (low, high) = load(simd, &std::mem::take(steps)).widen();
                for (octet, steps) in master.iter_mut().zip([low, high]) {
                    octet.0 = *(f64x8::load_array(simd, octet.0) * decay + steps * factor);
                }
            }
        });
    }

    /// Starts afresh from a master that is equal to J, with no steps.
    fn round(&mut self, row: usize) {
        let master = self.master(row).as_flattened();
        let exponent = libm::ilogb(dot(self.level, master, master)).clamp(-1000, 1000) / 2;
        self.scales[row] = Scale::new(libm::scalbn(1.0, exponent), 1.0);
        let (inverse, pieces) = (self.scales[row].to_steps, self.pieces());
        let (tiled, place) = if self.takes_steps(row) {
            (&mut self.singles.base, self.singles.entries[row].base)
        } else {
            (&mut self.singles.moving, row)
        };
        dispatch!(self.level, simd => for segments in pieces {
            let master = self.masters.moving.piece(row, &segments);
            for (rounding, [low, high]) in tiled.piece_mut(place, &segments).iter_mut().zip(master) {
                let low = significant(f64x8::load_array(simd, low.0) * inverse);
                rounding.0 = *low.narrow(significant(f64x8::load_array(simd, high.0) * inverse));
            }
        });
    }

    /// Replaces each line of the moving part of `to` by `combine` of it and the steps plus rounding of `from`.
    #[inline(always)]
    fn combine<S: Simd>(
        &mut self,
        simd: S,
        [from, to]: [usize; 2],
        combine: impl Fn(f32x16<S>, f32x16<S>) -> f32x16<S>,
    ) {
        for segments in self.pieces() {
            let rounding = self.singles.base.piece(self.singles.entries[from].base, &segments);
            let [steps, own] = self.singles.moving.pair_mut([from, to], &segments);
            for ((own, steps), rounding) in own.iter_mut().zip(steps).zip(rounding) {
                own.0 = *combine(load(simd, own), load(simd, steps) + load(simd, rounding));
            }
        }
    }

    /// Makes the vector `to`, which takes no steps, give the fields of `from`. Its master is left behind.
    pub fn copy(&mut self, from: usize, to: usize) {
        self.scales[to] = self.scales[from];
        dispatch!(self.level, simd => self.combine(simd, [from, to], #[inline(always)] |_, other| other));
    }

    /// J·J, to single precision.
    pub fn squared_length(&self, row: usize) -> f64 {
        let (mut total, Matrix { moving, base, entries, .. }) = (0.0, &self.singles);
        dispatch!(self.level, simd => for segments in self.pieces() {
            let (mut sums, rounding) = (f32x16::splat(simd, 0.0), base.piece(entries[row].base, &segments));
            for (steps, rounding) in moving.piece(row, &segments).iter().zip(rounding) {
                let weights = load(simd, steps) + load(simd, rounding);
                sums += weights * weights;
            }
            total += f64::from(sums.reduce_sum());
        });
        total * self.scales[row].factor() * self.scales[row].factor()
    }

    /// J ← `keep` J + `share` times the vector in the row `other`.
    pub fn mix_in(&mut self, row: usize, keep: f64, share: f64, other: usize) {
        let scale = Scale::new(self.scales[row].unit, self.scales[row].decay * keep);
        let factor = share * self.scales[other].factor() / scale.factor();
        if !(DECAYS.contains(&scale.decay) && factor.abs() <= LONGEST_STEP) {
            self.fold(other);
            self.add_steps_to_master(row);
            let segments = 0..self.masters.moving.length();
            let [own, other] = self.masters.moving.pair_mut([row, other], &segments);
            for (own, other) in own.as_flattened_mut().iter_mut().zip(other.as_flattened()) {
                own.0 = std::array::from_fn(|i| keep * own.0[i] + share * other.0[i]);
            }
            return self.round(row);
        }
        self.scales[row] = scale;
        let factor = if factor.abs() < NEGLIGIBLE { 0.0 } else { factor as f32 };
        dispatch!(self.level, simd => {
            self.combine(simd, [other, row], #[inline(always)] |own, other| own + other * factor)
        });
    }

    /// What does not follow from the master.
    pub fn save(&self, row: usize, snapshot: &mut Snapshot) {
        snapshot.add([&self.scales[row].unit, &self.scales[row].decay]);
        for line in self.pieces().flat_map(|segments| self.singles.moving.piece(row, &segments)) {
            snapshot.add(&line.0.map(f64::from));
        }
    }

    /// Reads that, once the master has been restored and rounded.
    pub fn restore(&mut self, row: usize, reader: &mut Reader) -> Result<(), BadSnapshot> {
        let (mut unit, mut decay) = (0.0, 0.0);
        reader.read([&mut unit, &mut decay])?;
        self.scales[row] = Scale::new(unit, decay);
        for segments in self.pieces() {
            for line in self.singles.moving.piece_mut(row, &segments) {
                let mut values = [0.0; WIDTH];
                reader.read(&mut values)?;
                line.0 = values.map(|value| value as f32);
            }
        }
        Ok(())
    }
}
