//! When the weights take what has been learnt, and give the fields of the next inputs.

use std::ops::Range;

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::{Bank, Lead};
use crate::microscopic::block::DEPTH;
use crate::microscopic::kernels::Update;
use crate::microscopic::mixing::Mixing;
use crate::microscopic::pass::Pass;
use crate::simd::dispatch;

impl Bank {
    /// Whether any row is deep, so that blocks should be drawn in pairs.
    pub fn looks_ahead(&self) -> bool {
        !self.ahead.sheets.is_empty()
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

    /// Prepares for the drawing of [`Self::next`], once the current block has been learnt.
    ///
    /// Beside a few rows, the inputs take most of the first-level cache. It then pays to update the weights in a
    /// pass of their own, so that the new block can take the memory of the old. That changes no bit.
    #[inline(always)]
    pub fn make_room(&mut self) {
        /// Timings show a gain within these.
        const MOST_ROWS: usize = 10;
        const LEAST_SHEETS: usize = 32;
        if self.rows.len() <= MOST_ROWS
            && self.next.sheets.len() >= LEAST_SHEETS
            && !self.looks_ahead()
        {
            self.flush();
            std::mem::swap(&mut self.old[1], &mut self.next);
        }
    }

    /// Brings the weights up to date and makes the next block the current one.
    pub fn present(&mut self) {
        dispatch!(self.level, simd => self.present_at(simd));
    }

    #[inline(always)]
    fn present_at<S: Simd>(&mut self, simd: S) {
        self.hand_over(simd, 0..self.rows.len());
        if self.lead == Lead::Measured {
            std::mem::swap(&mut self.next, &mut self.ahead);
            self.single_products.values[0] = self.single_products.values[1];
        }
        if self.lead == Lead::Measured && self.is_all_deep {
            self.store.skip_pass();
        } else {
            self.pass();
        }
        for row in &mut self.rows {
            if row.is_deep && self.lead == Lead::Measured {
                row.fields = row.fields_ahead;
            } else {
                [row.fields, row.fields_ahead] = self.store.fields(simd, row.home);
            }
        }
        self.sources = self.next.sources;
        self.lead = if self.lead == Lead::Drawn { Lead::Measured } else { Lead::Nothing };
        if self.looks_ahead() {
            self.old.swap(0, 1);
        }
        std::mem::swap(&mut self.old[1], &mut self.next);
    }

    #[inline(always)]
    fn pass(&mut self) {
        let deep_blocks = match self.lead {
            Lead::Nothing => 1,
            Lead::Drawn => DEPTH,
            Lead::Measured => 0,
        };
        for row in &self.rows {
            let (blocks, is_needed) =
                (if row.is_deep { deep_blocks } else { 1 }, row.users > 0 && row.is_watched);
            self.store.ask(row.home, if is_needed { blocks } else { 0 }, blocks == 0);
        }
        (self.double_products.wanted, self.single_products.wanted) = (1, deep_blocks);
        let pass =
            Pass { level: self.level, old: self.old.each_ref(), new: [&self.next, &self.ahead] };
        self.store.pass(pass, Some((&mut self.double_products, &mut self.single_products)));
    }

    /// Gives the store what is pending in these rows.
    #[inline(always)]
    fn hand_over<S: Simd>(&mut self, simd: S, rows: Range<usize>) {
        let is_due = |it: &&mut Mixing| it.is_pending() && rows.contains(&it.rows.start);
        for mixing in self.mixings.iter_mut().filter(is_due) {
            let first = mixing.rows.start;
            if let Some(keep) = self.store.mix(mixing, self.rows[first].home) {
                self.rows[first + 1].pending.keep *= keep;
            }
        }
        for row in self.rows[rows].iter_mut() {
            if row.is_fixed || row.pending.is_none(simd) {
                continue;
            }
            let pending = std::mem::replace(&mut row.pending, Update::NONE);
            if row.is_deep && self.lead == Lead::Measured {
                let mut fields = f64x4::load_array(simd, row.fields_ahead) * pending.keep;
                for (&across, along) in self.single_products.values[DEPTH].iter().zip(pending.along)
                {
                    fields += f64x4::load_array(simd, across) * along;
                }
                row.fields_ahead = *fields;
            }
            self.store.take(simd, row.home, pending, self.old.each_ref());
        }
    }

    /// Takes the fields of [`Self::next`] with flushed weights, and leaves the current block be.
    pub fn probe(&mut self) {
        self.rows
            .iter()
            .for_each(|row| self.store.ask(row.home, usize::from(row.users > 0), false));
        self.store.pass(
            Pass { level: self.level, old: self.old.each_ref(), new: [&self.next; DEPTH] },
            None,
        );
        dispatch!(self.level, simd => for row in &mut self.rows {
            row.fields = self.store.fields(simd, row.home)[0];
        });
        self.sources = self.next.sources;
    }

    /// Brings the weights up to date. The rest of the current block can still be learnt, and at the
    /// end of a block it changes no bit of what follows.
    pub fn flush(&mut self) {
        self.flush_rows(0..self.rows.len());
    }

    /// The same for some rows, and without a change to the round-off of the others.
    pub fn flush_rows(&mut self, rows: Range<usize>) {
        dispatch!(self.level, simd => self.hand_over(simd, rows.clone()));
        let old = self.old.each_ref();
        self.store.flush(
            self.rows[rows].iter().map(|row| row.home),
            Pass { level: self.level, old, new: old },
        );
    }

    /// Flushes, and folds each rounded row into its master, which can then be measured. That changes
    /// the round-off of what follows.
    pub fn settle(&mut self) {
        if self.store.has_rounded() {
            self.flush();
            self.store.fold();
        }
    }
}
