//! All the weight vectors that see one stream of inputs.
//!
//! Inputs come in blocks of four. One pass over the weights applies the last block's updates and
//! takes the fields of the next. A learner then steps through the block without touching the
//! weights: after J ← c J + d ξ_s, a later field J·ξ_t becomes c J·ξ_t + d ξ_s·ξ_t. This is the
//! plain rule, one example at a time, with a quarter of its traffic to memory. The rows of a network
//! of five units or more take two blocks to a pass, and halve it again.

mod dense;
mod passes;
mod row;

use std::ops::Range;

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use crate::block::{Block, Past, SLOTS};
use crate::line::Octet;
use crate::loops::Update;
use crate::matrices::{Location, Matrices, Role};
use crate::mixing::Mixing;
use crate::pass::Products;
use crate::simd::Level;
use crate::vectors::{self, Vector};
use row::Row;

/// How a learner's vectors are held.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Arithmetic {
    /// All in `f64`.
    Double,
    /// `f32` over `f64` masters.
    Mixed,
    /// Mixed precision, with two blocks to a pass.
    Deep,
}

/// The vectors, each known by its row, and the inputs that they are learning from.
pub struct Weights {
    level: Level,
    rows: Vec<Row>,
    matrices: Matrices,
    /// The mixings come before the rows' own pending updates.
    mixings: Vec<Mixing>,
    /// Room for the old `along` and `fields` of mixed rows.
    spare: Vec<[[f64; SLOTS]; 2]>,
    old: Past,
    /// The block that [`Self::present`] shows next.
    pub next: Block,
    /// The further blocks of an example that has more inputs than slots.
    later: Vec<Block>,
    /// The one after `next`, if any row is deep.
    ahead: Block,
    lead: Lead,
    is_all_deep: bool,
    /// See [`Self::make_room`].
    updates_apart: bool,
    /// The cluster or task of each input whose fields the rows hold.
    pub sources: [usize; SLOTS],
    /// Under a latent source, each teacher unit's fields on the codes of those inputs. Its row holds its image.
    pub code_fields: Vec<[f64; SLOTS]>,
    double_products: Products<f64>,
    single_products: Products<f32>,
}

/// What the block ahead holds.
#[derive(Clone, Copy, PartialEq)]
enum Lead {
    Nothing,
    /// The block after the next.
    Drawn,
    /// The block after the current one. The deep rows have its fields.
    Measured,
}

impl Weights {
    /// No rows yet, for N = `size` and examples that take so many `slots`.
    pub fn new(level: Level, size: usize, slots: usize) -> Self {
        Self {
            level,
            rows: Vec::new(),
            matrices: Matrices::new(level, size),
            mixings: Vec::new(),
            spare: Vec::new(),
            old: Past::new(size),
            next: Block::new(size),
            later: (1..slots.div_ceil(SLOTS)).map(|_| Block::new(size)).collect(),
            ahead: Block::new(0),
            lead: Lead::Nothing,
            is_all_deep: true,
            updates_apart: false,
            sources: [0; SLOTS],
            code_fields: Vec::new(),
            double_products: Products::default(),
            single_products: Products::default(),
        }
    }

    /// Adds a vector for one learner, and returns its row. Equal fixed vectors share a row.
    pub fn add(&mut self, weights: Vector, role: Role, arithmetic: Arithmetic) -> usize {
        let location = self.matrices.add(weights, role, arithmetic != Arithmetic::Double);
        if let Some(row) = self.rows.iter().position(|row| row.location == location) {
            self.rows[row].users += 1;
            return row;
        }
        if arithmetic == Arithmetic::Deep && !self.looks_ahead() {
            self.old.deepen();
            self.ahead = self.next.clone();
        }
        self.rows.push(Row {
            pending: Update::NONE,
            fields: [0.0; SLOTS],
            fields_ahead: [0.0; SLOTS],
            location,
            // When a fixed row's fields are taken changes no bit of them.
            is_deep: arithmetic == Arithmetic::Deep
                || role == Role::Fixed && arithmetic != Arithmetic::Double,
            users: 1,
            is_watched: true,
        });
        self.is_all_deep &= self.rows[self.rows.len() - 1].is_deep;
        self.rows.len() - 1
    }

    /// Adds a vector of zeros, in the precision of the row `beside`.
    pub fn add_zero(&mut self, role: Role, beside: usize) -> usize {
        let arithmetic =
            if self.is_rounded(beside) { Arithmetic::Mixed } else { Arithmetic::Double };
        self.add(Vec::new(), role, arithmetic)
    }

    /// Lets `rows` be mixed with each other, and returns the number for [`Self::mix_and_learn`].
    pub fn add_mixing(&mut self, rows: Range<usize>) -> usize {
        self.mixings.push(Mixing::new(rows));
        self.mixings.len() - 1
    }

    /// Makes [`Self::norm`] available.
    pub fn take_norms(&mut self) {
        (self.double_products.has_norms, self.single_products.has_norms) = (true, true);
    }

    /// Says that one learner has no more use for `row`.
    pub fn release(&mut self, row: usize) {
        self.rows[row].users -= 1;
    }

    /// Says whether the fields of `row` are needed from the next block on.
    pub fn watch(&mut self, row: usize, is_watched: bool) {
        self.rows[row].is_watched = is_watched;
    }

    /// Whether `row` is in mixed precision.
    #[inline(always)]
    pub fn is_rounded(&self, row: usize) -> bool {
        matches!(self.rows[row].location, Location::Rounded(_))
    }

    /// The product of `row`, with all that it has learnt, and the input in `slot`.
    #[inline(always)]
    pub fn field(&self, row: usize, slot: usize) -> f64 {
        self.rows[row].fields[slot]
    }

    /// Fills `fields` with the [`Self::field`] of each row from the `first` on.
    #[inline(always)]
    pub fn copy_fields_of<S: Simd>(&self, simd: S, first: usize, slot: usize, fields: &mut [f64]) {
        let (fours, rest) = self.rows[first..][..fields.len()].as_chunks::<4>();
        let (in_fours, others) = fields.as_chunks_mut::<4>();
        // A vector that is loaded soon after its lanes were stored one by one would stall.
        for (fields, [a, b, c, d]) in in_fours.iter_mut().zip(fours) {
            let lanes = [a.fields[slot], b.fields[slot], c.fields[slot], d.fields[slot]];
            f64x4::load_array(simd, lanes).store_slice(fields);
        }
        others.iter_mut().zip(rest).for_each(|(field, row)| *field = row.fields[slot]);
    }

    /// The products of `row` and the inputs in every slot that is still to come.
    #[inline(always)]
    pub fn fields(&self, row: usize) -> &[f64; SLOTS] {
        &self.rows[row].fields
    }

    /// The fields of the teacher's `unit`, whose vector is in `row`.
    #[inline(always)]
    pub fn teacher_fields(&self, unit: usize, row: usize) -> &[f64; SLOTS] {
        self.code_fields.get(unit).unwrap_or(self.fields(row))
    }

    /// The products of each input with the later ones, in the precision of `row`.
    #[inline(always)]
    fn products(&self, row: usize) -> &[[f64; SLOTS]; SLOTS] {
        if self.is_rounded(row) {
            &self.single_products.values[0]
        } else {
            &self.double_products.values[0]
        }
    }

    /// ξ·ξ of the input in `slot`, in the precision of `row`.
    #[inline(always)]
    pub fn norm(&self, row: usize, slot: usize) -> f64 {
        self.products(row)[slot][slot]
    }

    /// J ← `keep` J + d ξ for the rows from the `first` on, which have one precision. Their d are `along`, and
    /// the input is that in `slot`. Slots are learnt in order.
    #[inline(always)]
    pub fn learn(&mut self, first: usize, slot: usize, keep: f64, along: &[f64]) {
        if keep != 1.0 {
            (first..first + along.len()).for_each(|row| self.scale(row, keep));
        }
        let products = self.products(first)[slot];
        for (row, &along) in self.rows[first..][..along.len()].iter_mut().zip(along) {
            row.pending.along[slot] = along;
            for (field, product) in row.fields.iter_mut().zip(products) {
                *field = along.mul_add(product, *field);
            }
        }
    }

    /// J ← `factor` J, for a row that is in no mixing or is flushed.
    #[inline(always)]
    pub fn scale(&mut self, row: usize, factor: f64) {
        let Row { pending, fields, .. } = &mut self.rows[row];
        pending.keep *= factor;
        pending.along.iter_mut().chain(fields).for_each(|value| *value *= factor);
    }

    /// The weights of a settled row.
    pub fn vector(&self, row: usize) -> &[Octet] {
        self.matrices.master(self.rows[row].location)
    }

    /// Lets `change` work on the weights of a flushed row.
    pub fn change_weights(&mut self, row: usize, change: impl FnOnce(&mut [Octet])) {
        self.matrices.change(self.rows[row].location, change);
    }

    /// Sets the fields of `row`, where the inputs are not those that the pass saw.
    pub fn replace_fields(&mut self, row: usize, fields: [f64; SLOTS]) {
        self.rows[row].fields = fields;
    }

    /// Gives the row `to` the fields of the row `from`.
    #[inline(always)]
    pub fn copy_fields(&mut self, from: usize, to: usize) {
        self.rows[to].fields = self.rows[from].fields;
    }

    /// Copies the weights of the flushed row `from` to the row `to`, which is a [`Role::Copy`].
    pub fn copy_weights(&mut self, from: usize, to: usize) {
        self.matrices.copy(self.rows[from].location, self.rows[to].location);
    }

    /// V ← `matrix` V + `along` ξᵀ for the rows V of a mixing, with the input in `slot`.
    #[inline(always)]
    pub fn mix_and_learn(&mut self, mixing: usize, slot: usize, matrix: &[f64], along: &[f64]) {
        let mixing = &mut self.mixings[mixing];
        mixing.then(matrix);
        let rows = mixing.rows.clone();
        self.spare.clear();
        self.spare
            .extend(self.rows[rows.clone()].iter().map(|row| [row.pending.along, row.fields]));
        for ((row, shares), &along) in rows.zip(matrix.chunks_exact(along.len())).zip(along) {
            let mut mixed = [[0.0; SLOTS]; 2];
            for (old, share) in self.spare.iter().zip(shares) {
                let pairs = mixed.as_flattened_mut().iter_mut().zip(old.as_flattened());
                pairs.for_each(|(sum, old)| *sum += share * old);
            }
            let Row { pending, fields, .. } = &mut self.rows[row];
            [pending.along, *fields] = mixed;
            self.learn(row, slot, 1.0, &[along]);
        }
    }

    /// The fields of every row, and the sources of their inputs.
    pub fn all_fields(&self) -> (Vec<[f64; SLOTS]>, [usize; SLOTS]) {
        (self.rows.iter().map(|row| row.fields).collect(), self.sources)
    }

    /// Puts back [`Self::all_fields`].
    pub fn set_fields(&mut self, (fields, sources): (Vec<[f64; SLOTS]>, [usize; SLOTS])) {
        self.rows.iter_mut().zip(fields).for_each(|(row, fields)| row.fields = fields);
        self.sources = sources;
    }

    /// Settles a flushed `row` alone.
    pub fn fold(&mut self, row: usize) {
        self.matrices.fold(self.rows[row].location);
    }

    /// Settles a flushed `row`, and zeroes the components that have all but decayed.
    pub fn drop_negligible(&mut self, row: usize) {
        let level = self.level;
        self.change_weights(row, |weights| vectors::drop_all_negligible(level, weights));
    }

    /// The product of two settled rows.
    pub fn overlap(&self, first: usize, second: usize) -> f64 {
        vectors::dot(self.level, self.vector(first), self.vector(second))
    }

    /// J·J of a flushed row, in its own precision.
    pub fn squared_length(&self, row: usize) -> f64 {
        self.matrices.squared_length(self.rows[row].location)
    }

    /// |J − `factor` B|² of two settled rows.
    pub fn squared_distance(&self, student: usize, factor: f64, teacher: usize) -> f64 {
        vectors::squared_distance(self.level, self.vector(student), factor, self.vector(teacher))
    }

    /// The weights, which must be flushed.
    pub fn matrices(&self) -> &Matrices {
        &self.matrices
    }

    /// The weights, to restore them.
    pub fn matrices_mut(&mut self) -> &mut Matrices {
        &mut self.matrices
    }
}
