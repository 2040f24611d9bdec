//! When the weights take what has been learnt, and give the fields of the next inputs.

use std::ops::Range;

use fearless_simd::Simd;

use super::row::Row;
use super::{Lead, Weights};
use crate::block::DEPTH;
use crate::matrix::{LONG_TILE, SHORT_TILE};
use crate::mixing::Mixing;
use crate::pass::Pass;
use crate::simd::dispatch;

impl Weights {
    /// Whether any row is deep, so that blocks should be drawn in pairs.
    pub fn looks_ahead(&self) -> bool {
        self.old.is_deep()
    }

    /// Whether the block after the current one has been drawn.
    pub fn has_drawn_ahead(&self) -> bool {
        self.lead != Lead::Nothing
    }

    /// Puts [`Self::next`] aside, so that the block after it can be drawn. A second call undoes that.
    pub fn exchange_with_ahead(&mut self) {
        std::mem::swap(&mut self.next, &mut self.ahead);
        self.lead = Lead::Drawn;
    }

    /// Readies the weights for passes, once all rows have been added.
    pub fn arrange(&mut self) {
        // Timings show a gain within these.
        let most_rows = if self.matrices.has_rounded() { 10 } else { 2 };
        self.updates_apart = self.rows.len() <= most_rows
            && self.next.segments.len() >= SHORT_TILE
            && !self.looks_ahead();
        self.matrices.arrange(if self.updates_apart { LONG_TILE } else { SHORT_TILE });
    }

    /// Prepares for the drawing of [`Self::next`], once the current block has been learnt.
    ///
    /// Beside a few rows, the inputs take most of the first-level cache. It then pays to update the weights in a
    /// pass of their own, so that the new block can take the memory of the old. That changes no bit.
    #[inline(always)]
    pub fn make_room(&mut self) {
        if self.updates_apart {
            self.flush();
            self.old.push(&mut self.next);
        }
    }

    /// Brings the weights up to date and makes the next block the current one.
    #[inline(always)]
    pub fn present(&mut self) {
        dispatch!(self.level, simd => self.present_at(simd));
    }

    #[inline(always)]
    fn present_at<S: Simd>(&mut self, simd: S) {
        if self.lead == Lead::Measured {
            self.present_ahead(simd);
        } else {
            let deep_blocks = if self.lead == Lead::Drawn { DEPTH } else { 1 };
            self.pass(simd, deep_blocks);
        }
        self.sources = self.next.sources;
        self.lead = if self.lead == Lead::Drawn { Lead::Measured } else { Lead::Nothing };
        self.old.push(&mut self.next);
    }

    /// The deep rows have the fields of the block ahead, and keep their updates for the pass after this one.
    #[inline(always)]
    fn present_ahead<S: Simd>(&mut self, simd: S) {
        std::mem::swap(&mut self.next, &mut self.ahead);
        if !self.is_all_deep {
            self.pass(simd, 0);
        }
        self.single_products.values[0] = self.single_products.values[1];
        self.hand_over(simd, 0..self.rows.len(), 0, |row| row.is_deep);
        for row in self.rows.iter_mut().filter(|row| row.is_deep) {
            row.fields = row.fields_ahead;
        }
    }

    /// Gives the matrices what the `chosen` of some `rows` have learnt from the current block, which will be that
    /// old `block` of the next pass.
    #[inline(always)]
    fn hand_over<S: Simd>(
        &mut self,
        simd: S,
        rows: Range<usize>,
        block: usize,
        chosen: impl Fn(&Row) -> bool,
    ) {
        for row in self.rows[rows].iter_mut().filter(|row| chosen(row)) {
            if let Some(update) = row.take_pending(simd) {
                if row.is_deep && self.lead == Lead::Measured {
                    row.follow_ahead(simd, &update, &self.single_products.values[DEPTH]);
                }
                self.matrices.take(simd, (row.location, block), update, &self.old);
            }
        }
    }

    /// Updates the rows and takes their fields. The deep ones take so many blocks, and sit out if that is none.
    #[inline(always)]
    fn pass<S: Simd>(&mut self, simd: S, deep_blocks: usize) {
        self.mix(0..self.rows.len());
        let blocks = |row: &Row| if row.is_deep { deep_blocks } else { 1 };
        self.hand_over(simd, 0..self.rows.len(), DEPTH - 1, |row| blocks(row) > 0);
        for row in self.rows.iter().filter(|row| row.users > 0 && row.is_watched) {
            self.matrices.ask(row.location, blocks(row));
        }
        self.single_products.wanted = deep_blocks;
        let pass = Pass { level: self.level, old: &self.old, new: [&self.next, &self.ahead] };
        self.matrices.pass(pass, Some((&mut self.double_products, &mut self.single_products)));
        for row in self.rows.iter_mut().filter(|row| blocks(row) > 0) {
            [row.fields, row.fields_ahead] = self.matrices.fields(simd, row.location);
        }
    }

    /// Applies the mixings of these rows, which come before their own pending updates.
    #[inline(always)]
    fn mix(&mut self, rows: Range<usize>) {
        let is_due = |it: &&mut Mixing| it.is_pending() && rows.contains(&it.rows.start);
        for mixing in self.mixings.iter_mut().filter(is_due) {
            let first = mixing.rows.start;
            if let Some(keep) = self.matrices.mix(mixing, self.rows[first].location) {
                self.rows[first + 1].pending.keep *= keep;
            }
        }
    }

    /// Takes the fields of [`Self::next`] with flushed weights, and leaves the current block be.
    pub fn probe(&mut self) {
        self.rows
            .iter()
            .for_each(|row| self.matrices.ask(row.location, usize::from(row.users > 0)));
        self.matrices
            .pass(Pass { level: self.level, old: &self.old, new: [&self.next; DEPTH] }, None);
        dispatch!(self.level, simd => for row in &mut self.rows {
            row.fields = self.matrices.fields(simd, row.location)[0];
        });
        self.sources = self.next.sources;
    }

    /// Lets `draw` work on [`Self::next`], and then on each further block of its example in that place.
    #[inline(always)]
    pub fn for_each_block(&mut self, mut draw: impl FnMut(&mut Self)) {
        draw(self);
        for block in 0..self.later.len() {
            std::mem::swap(&mut self.next, &mut self.later[block]);
            draw(self);
            std::mem::swap(&mut self.next, &mut self.later[block]);
        }
    }

    /// Lets `read` see the fields as they are, and then those of each further block of the example. If there are
    /// any, the weights must be flushed.
    #[inline(always)]
    pub fn for_each_probed(&mut self, mut read: impl FnMut(&Self)) {
        let (own, mut is_further) = ((!self.later.is_empty()).then(|| self.all_fields()), false);
        self.for_each_block(
            #[inline(always)]
            |weights| {
                if std::mem::replace(&mut is_further, true) {
                    weights.probe();
                }
                read(weights);
            },
        );
        own.into_iter().for_each(|fields| self.set_fields(fields));
    }

    /// Like [`Self::present`], for this further `block` of the current example.
    #[inline(never)]
    pub fn present_later(&mut self, block: usize) {
        std::mem::swap(&mut self.next, &mut self.later[block]);
        self.present();
    }

    /// Brings the weights up to date. The rest of the current block can still be learnt, and at the
    /// end of a block it changes no bit of what follows.
    pub fn flush(&mut self) {
        self.flush_rows(0..self.rows.len());
    }

    /// Brings some `rows` up to date, without a change to the round-off of the others.
    pub fn flush_rows(&mut self, rows: Range<usize>) {
        self.mix(rows.clone());
        dispatch!(self.level, simd => self.hand_over(simd, rows.clone(), DEPTH - 1, |_| true));
        let locations = self.rows[rows].iter().map(|row| row.location);
        self.matrices.flush(locations, Pass::of_updates(self.level, &self.old));
    }

    /// Flushes, and folds each rounded row into its master, which can then be measured. That changes
    /// the round-off of what follows.
    pub fn settle(&mut self) {
        self.flush();
        (0..self.rows.len()).for_each(|row| self.fold(row));
    }
}
