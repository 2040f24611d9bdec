//! All the weight vectors that see one stream of inputs.
//!
//! Inputs come in blocks of four. One pass over the weights applies the last block's updates and
//! takes the fields of the next. A learner then steps through the block without touching the
//! weights: after J ← c J + d ξ_s, a later field J·ξ_t becomes c J·ξ_t + d ξ_s·ξ_t. This is the
//! plain rule, one example at a time, with a quarter of its traffic to memory.

use std::ops::Range;

use fearless_simd::{Simd, f64x8};
use orderpar_math::lanes::{Pack, Real};

use super::kernels;
use super::kernels::{Octet, SLOTS, Sums, Update};
use super::mixing::Mixing;
use crate::SimError;
use crate::random::Chunk;
use crate::rules::drop_negligible;
use crate::simd::{Level, dispatch};
use crate::snapshot::{Reader, Snapshot};

/// The chunks of input that every row sees before any moves on, so that they stay in the
/// first-level cache.
const TILE: usize = 64;

/// The widest vector that a level has.
type Native<S> = Pack<<S as Simd>::f64s>;

/// One weight vector, padded with zeros to whole octets.
struct Row {
    weights: Vec<Octet>,
    /// What has been learnt from the current block and is not yet in the weights.
    pending: Update,
    /// Its products with the inputs of the current block, for the slots still to come.
    fields: [f64; SLOTS],
    sums: Sums,
    /// The live learners that use it.
    users: usize,
    /// Whether anyone will ask for its fields in the next block.
    is_watched: bool,
}

pub(super) struct Bank {
    level: Level,
    rows: Vec<Row>,
    /// The rows that never move.
    fixed: Vec<usize>,
    /// These come before the rows' own pending updates.
    mixings: Vec<Mixing>,
    /// Room for the old `along` and `fields` of mixed rows.
    spare: Vec<[[f64; SLOTS]; 2]>,
    current: Vec<Chunk>,
    /// The block that [`Self::present`] shows next.
    pub next: Vec<Chunk>,
    /// The cluster or task of each of its inputs, and of those whose fields the rows hold.
    pub next_sources: [usize; SLOTS],
    pub sources: [usize; SLOTS],
    /// ξ_s·ξ_t in the current block, for t after s.
    products: [[f64; SLOTS]; SLOTS],
    /// Whether `products` has the diagonal too.
    pub needs_norms: bool,
}

impl Bank {
    pub fn new(level: Level, size: usize) -> Self {
        let block = vec![Chunk::default(); size.div_ceil(8)];
        Self {
            level,
            rows: Vec::new(),
            fixed: Vec::new(),
            mixings: Vec::new(),
            spare: Vec::new(),
            current: block.clone(),
            next: block,
            next_sources: [0; SLOTS],
            sources: [0; SLOTS],
            products: Default::default(),
            needs_norms: false,
        }
    }

    /// Adds a vector that one learner moves, and returns its row.
    pub fn add(&mut self, weights: Vec<Octet>) -> usize {
        let (fields, sums) = Default::default();
        self.rows.push(Row {
            weights,
            pending: Update::NONE,
            fields,
            sums,
            users: 1,
            is_watched: true,
        });
        self.rows.len() - 1
    }

    /// Adds a vector of zeros that one learner moves.
    pub fn add_zero(&mut self) -> usize {
        self.add(vec![Octet::default(); self.next.len()])
    }

    /// Adds a vector that never moves, unless the bank already has it.
    pub fn add_fixed(&mut self, weights: Vec<Octet>) -> usize {
        if let Some(&row) = self.fixed.iter().find(|&&row| self.rows[row].weights == weights) {
            self.rows[row].users += 1;
            return row;
        }
        self.fixed.push(self.rows.len());
        self.add(weights)
    }

    /// Lets `rows` be mixed with each other, and returns the number for [`Self::mix_and_learn`].
    pub fn add_mixing(&mut self, rows: Range<usize>) -> usize {
        self.mixings.push(Mixing::new(rows));
        self.mixings.len() - 1
    }

    /// Says that one learner has no more use for `row`.
    pub fn release(&mut self, row: usize) {
        self.rows[row].users -= 1;
    }

    /// Says whether the fields of `row` are needed from the next block on.
    pub fn watch(&mut self, row: usize, is_watched: bool) {
        self.rows[row].is_watched = is_watched;
    }

    /// The product of `row`, with all that it has learnt, and the input in `slot`.
    #[inline(always)]
    pub fn field(&self, row: usize, slot: usize) -> f64 {
        self.rows[row].fields[slot]
    }

    /// The fields of a row that never moves.
    #[inline(always)]
    pub fn fields(&self, row: usize) -> &[f64; SLOTS] {
        &self.rows[row].fields
    }

    /// ξ·ξ of the input in `slot`.
    #[inline(always)]
    pub fn norm(&self, slot: usize) -> f64 {
        self.products[slot][slot]
    }

    /// J ← `keep` J + `along` ξ, with the input in `slot`. Slots are learnt in order.
    #[inline(always)]
    pub fn learn(&mut self, row: usize, slot: usize, keep: f64, along: f64) {
        if keep != 1.0 {
            self.scale(row, keep);
        }
        let Row { pending, fields, .. } = &mut self.rows[row];
        pending.along[slot] = along;
        for (field, product) in fields.iter_mut().zip(self.products[slot]) {
            *field = along.mul_add(product, *field);
        }
    }

    /// J ← `factor` J, for a row that is in no mixing or is flushed.
    #[inline(always)]
    pub fn scale(&mut self, row: usize, factor: f64) {
        let Row { pending, fields, .. } = &mut self.rows[row];
        pending.keep *= factor;
        pending.along.iter_mut().chain(fields).for_each(|value| *value *= factor);
    }

    /// The weights of a flushed row.
    pub fn weights(&self, row: usize) -> &[Octet] {
        &self.rows[row].weights
    }

    /// For a row that is moved elsewhere.
    pub fn replace_weights(&mut self, row: usize, weights: &[Octet]) {
        self.rows[row].weights.copy_from_slice(weights);
    }

    pub fn replace_fields(&mut self, row: usize, fields: [f64; SLOTS]) {
        self.rows[row].fields = fields;
    }

    /// Gives the row `to` the fields of the row `from`.
    #[inline(always)]
    pub fn copy_fields(&mut self, from: usize, to: usize) {
        self.rows[to].fields = self.rows[from].fields;
    }

    /// The same for the weights of a flushed row.
    pub fn copy_weights(&mut self, from: usize, to: usize) {
        let [from, to] = self.rows.get_disjoint_mut([from, to]).expect("the rows differ");
        to.weights.copy_from_slice(&from.weights);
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
            self.learn(row, slot, 1.0, along);
        }
    }

    fn apply_mixings(&mut self, within: &Range<usize>) {
        let is_due = |it: &&mut Mixing| it.is_pending() && within.contains(&it.rows.start);
        for mixing in self.mixings.iter_mut().filter(is_due) {
            let rows = self.rows[mixing.rows.clone()].iter_mut();
            let mut vectors: Vec<_> = rows.map(|row| &mut row.weights[..]).collect();
            dispatch!(self.level, simd => mixing.apply(simd, &mut vectors));
        }
    }

    /// Takes the fields of [`Self::next`] with flushed weights, and leaves the current block be.
    pub fn probe(&mut self) {
        self.run_pass(false);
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

    /// Brings the weights up to date and makes [`Self::next`] the current block.
    pub fn present(&mut self) {
        self.apply_mixings(&(0..self.rows.len()));
        self.run_pass(true);
        std::mem::swap(&mut self.current, &mut self.next);
    }

    fn run_pass(&mut self, with_products: bool) {
        self.sources = self.next_sources;
        dispatch!(self.level, simd => self.pass(simd, with_products));
    }

    #[inline(always)]
    fn pass<S: Simd>(&mut self, simd: S, with_products: bool) {
        let mut products = [Sums::default(); SLOTS];
        for start in (0..self.next.len()).step_by(TILE) {
            let tile = start..self.next.len().min(start + TILE);
            let (old, new) = (&self.current[tile.clone()], &self.next[tile.clone()]);
            if with_products && self.needs_norms {
                kernels::add_products::<Native<S>, true>(simd, new, &mut products);
            } else if with_products {
                kernels::add_products::<Native<S>, false>(simd, new, &mut products);
            }
            // Rows go in pairs, which share the work of widening each input to `f64`.
            let mut rows = self.rows.iter_mut().filter(|row| row.users > 0);
            while let Some(first) = rows.next() {
                let mut second = rows.next();
                update(simd, old, &tile, first, second.as_deref_mut());
                let is_watched =
                    first.is_watched || second.as_ref().is_some_and(|it| it.is_watched);
                if with_products && !is_watched {
                    continue;
                }
                let weights = &first.weights[tile.clone()];
                if let Some(second) = second {
                    let weights = [weights, &second.weights[tile.clone()]];
                    kernels::add_fields::<Native<S>, _>(
                        simd,
                        new,
                        weights,
                        [&mut first.sums, &mut second.sums],
                    );
                } else {
                    kernels::add_fields::<Native<S>, _>(simd, new, [weights], [&mut first.sums]);
                }
            }
        }
        if with_products {
            for (totals, sums) in self.products.iter_mut().zip(&products) {
                *totals = kernels::totals(simd, sums);
            }
        }
        for row in &mut self.rows {
            row.fields = kernels::totals(simd, &row.sums);
            (row.sums, row.pending) = (Sums::default(), Update::NONE);
        }
    }

    /// Brings the weights up to date. The rest of the current block can still be learnt.
    pub fn flush(&mut self) {
        self.flush_rows(0..self.rows.len());
    }

    /// The same for some rows, and without a change to the round-off of the others.
    pub fn flush_rows(&mut self, rows: Range<usize>) {
        self.apply_mixings(&rows);
        let all = 0..self.current.len();
        for pair in self.rows[rows].chunks_mut(2) {
            let [first, rest @ ..] = pair else { continue };
            dispatch!(self.level, simd => update(simd, &self.current, &all, first, rest.first_mut()));
            pair.iter_mut().for_each(|row| row.pending = Update::NONE);
        }
    }

    /// Zeroes the components of a flushed `row` that have all but decayed.
    pub fn drop_negligible(&mut self, row: usize) {
        let weights = &mut self.rows[row].weights;
        dispatch!(self.level, simd => for octet in weights {
            drop_negligible(Pack::<f64x8<_>>::load(simd, &octet.0)).store(&mut octet.0);
        });
    }

    /// The product of two flushed rows.
    pub fn overlap(&self, first: usize, second: usize) -> f64 {
        let (first, second) = (&self.rows[first].weights, &self.rows[second].weights);
        dispatch!(self.level, simd => kernels::dot(simd, first, second))
    }

    /// |J − `factor` B|² of two flushed rows.
    pub fn squared_distance(&self, student: usize, factor: f64, teacher: usize) -> f64 {
        let (student, teacher) = (&self.rows[student].weights, &self.rows[teacher].weights);
        dispatch!(self.level, simd => kernels::squared_distance(simd, student, factor, teacher))
    }

    pub fn save(&self, snapshot: &mut Snapshot) {
        self.rows.iter().flat_map(|row| &row.weights).for_each(|octet| snapshot.add(&octet.0));
    }

    pub fn restore(&mut self, reader: &mut Reader) -> Result<(), SimError> {
        let mut octets = self.rows.iter_mut().flat_map(|row| &mut row.weights);
        octets.try_for_each(|octet| reader.read(&mut octet.0))
    }
}

/// Applies what is pending to one tile of those rows that have moved.
#[inline(always)]
fn update<S: Simd>(
    simd: S,
    block: &[Chunk],
    tile: &Range<usize>,
    first: &mut Row,
    second: Option<&mut Row>,
) {
    let has_moved = |row: &&mut Row| row.pending != Update::NONE;
    match (Some(first).filter(has_moved), second.filter(has_moved)) {
        (Some(a), Some(b)) => {
            let rows = [&mut a.weights[tile.clone()], &mut b.weights[tile.clone()]];
            kernels::apply::<Native<S>, _>(simd, block, rows, [a.pending, b.pending]);
        }
        (Some(row), None) | (None, Some(row)) => {
            kernels::apply::<Native<S>, _>(
                simd,
                block,
                [&mut row.weights[tile.clone()]],
                [row.pending],
            );
        }
        (None, None) => {}
    }
}
