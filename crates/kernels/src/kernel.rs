//! One tile of a pass, for rows that have the same orders.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::Simd;

use crate::block::{DEPTH, InputSegment, SLOTS};
use crate::loops::{self, Update};
use crate::matrix::{Entry, Orders};
use crate::number::{Number, Sums};
use crate::simd::is_wide;

/// Some segments of the inputs, and where they lie within their [`Number::SPAN`].
pub(crate) struct Tile<'a> {
    pub old: [&'a [InputSegment]; DEPTH],
    pub new: [&'a [InputSegment]; DEPTH],
    pub goes_on: bool,
    pub ends_span: bool,
    pub is_in_first_span: bool,
}

impl Tile<'_> {
    /// Adds the `sums` to the `totals` if they are due.
    #[inline(always)]
    pub fn add_up<S: Simd, T: Number>(&self, simd: S, sums: &Sums<T>, totals: &mut [f64; SLOTS]) {
        if self.ends_span {
            let new = T::totals(simd, sums);
            *totals =
                if self.is_in_first_span { new } else { from_fn(|slot| totals[slot] + new[slot]) };
        }
    }
}

/// Updates the rows of a matrix and takes their fields, on one tile. Unless it is `DEEP`, a row has orders for one old and one new block at most.
pub(crate) struct Kernel<'a, T: Number, const DEEP: bool> {
    pub tile: &'a Tile<'a>,
    /// In both arrays, each row's segments begin a `stride` after those of the row before.
    pub moving: &'a mut [T::Segment],
    pub base: &'a [T::Segment],
    pub stride: usize,
    pub orders: &'a [Orders],
    pub entries: &'a mut [Entry<T>],
    pub sums: &'a mut [[Sums<T>; DEPTH]],
}

impl<T: Number, const DEEP: bool> Kernel<'_, T, DEEP> {
    /// Carries out the orders that these `rows` share.
    #[inline(always)]
    pub fn all<S: Simd>(&mut self, simd: S, rows: Range<usize>) {
        let mut orders = self.orders[rows.end - 1];
        let is_deep = DEEP && (orders.learns_from(0) || orders.measures(1));
        while orders.blocks() > 0 {
            // The inputs of more than two blocks would crowd the first-level cache, so all updates then come first.
            let [now, later] = if is_deep && orders.blocks() > 2 {
                orders.split()
            } else {
                [orders, Orders::default()]
            };
            // Rows share their loads of the inputs. Four that are left go as two pairs, which is faster
            // than three and one.
            let mut first = rows.start;
            // A narrow level has registers for two blocks of one row, which adds the base part once and not twice.
            let goes_alone = DEEP && !is_wide::<S>() && now.measures(1) && now.has_base();
            while first < rows.end {
                first += match rows.end - first {
                    _ if goes_alone => self.group::<S, 1>(simd, now, first),
                    3 | 5.. if const { takes_three::<S, T>() } => {
                        self.group::<S, 3>(simd, now, first)
                    }
                    2.. if const { has_fma::<S>() } => self.group::<S, 2>(simd, now, first),
                    _ => self.group::<S, 1>(simd, now, first),
                };
            }
            orders = later;
        }
    }

    /// Whether the first of these `rows` would go alone, and can share its loads of the inputs with the row before
    /// them instead. That is the case for a student beside a teacher.
    #[inline(always)]
    pub fn leaves_one_to_share<S: Simd>(&self, rows: Range<usize>) -> bool {
        let is_left = rows.len() == 1 || !takes_three::<S, T>() && rows.len() % 2 == 1;
        let fields = self.orders[rows.start].split()[1].without_base();
        !DEEP
            && has_fma::<S>()
            && is_left
            && fields.measures(0)
            && self.orders[rows.start - 1] == fields
    }

    /// Updates that `row`, and measures both.
    #[inline(always)]
    pub fn with_row_before<S: Simd>(&mut self, simd: S, row: usize) {
        let Tile { old, new, .. } = self.tile;
        if self.orders[row].learns_from(DEPTH - 1) {
            self.update::<S, 1, 1>(simd, row, [old[DEPTH - 1]], DEPTH - 1);
        }
        if T::IS_SINGLE && self.orders[row].has_base() {
            self.add_fields::<S, 2, 1, 1>(simd, row - 1, [new[0]], 0);
        } else {
            self.add_fields::<S, 2, 1, 0>(simd, row - 1, [new[0]], 0);
        }
    }

    /// Takes `ROWS` rows from the `first` on, and returns their number. Each needs four registers for each block.
    #[inline(always)]
    fn group<S: Simd, const ROWS: usize>(
        &mut self,
        simd: S,
        orders: Orders,
        first: usize,
    ) -> usize {
        let Tile { old, new, .. } = self.tile;
        let fits_two_blocks = const { DEEP && (ROWS == 1 || is_wide::<S>()) };
        if fits_two_blocks && orders.old_blocks::<DEEP>().len() == DEPTH {
            self.update::<S, ROWS, DEPTH>(simd, first, *old, 0);
        } else {
            for block in orders.old_blocks::<DEEP>() {
                self.update::<S, ROWS, 1>(simd, first, [old[block]], block);
            }
        }
        if fits_two_blocks && orders.measures(1) {
            self.measure::<S, ROWS, DEPTH>(simd, first, *new, 0);
        } else {
            for block in orders.new_blocks::<DEEP>() {
                self.measure::<S, ROWS, 1>(simd, first, [new[block]], block);
            }
        }
        ROWS
    }

    /// Applies the updates from number `earliest` on, which are those from these `blocks`.
    #[inline(always)]
    fn update<S: Simd, const ROWS: usize, const BLOCKS: usize>(
        &mut self,
        simd: S,
        first: usize,
        blocks: [&[InputSegment]; BLOCKS],
        earliest: usize,
    ) {
        let (entries, count) = (&self.entries[first..first + ROWS], blocks[0].len());
        // Here and below, `array::map` would not be inlined.
        let mut updates = [&[][..]; ROWS];
        let mut rows: [&mut [_]; ROWS] = from_fn(|_| &mut [][..]);
        let mut rest = &mut self.moving[first * self.stride..];
        for row in 0..ROWS {
            updates[row] = &entries[row].updates[earliest..][..BLOCKS];
            (rows[row], rest) = rest.split_at_mut(if row + 1 < ROWS { self.stride } else { count });
        }
        // Multiplying by one changes no bit, and would be a fifth of the work. A rounded vector keeps its factor apart.
        let is_kept = |update: &Update<T>| update.keep == 1.0.into();
        if T::IS_SINGLE || updates.iter().all(|updates| updates.iter().all(is_kept)) {
            loops::apply::<S, T, T::Native<S>, ROWS, BLOCKS, false>(simd, blocks, rows, updates);
        } else {
            loops::apply::<S, T, T::Native<S>, ROWS, BLOCKS, true>(simd, blocks, rows, updates);
        }
    }

    /// Takes the fields from number `earliest` on, which are those of these `blocks`.
    #[inline(always)]
    fn measure<S: Simd, const ROWS: usize, const BLOCKS: usize>(
        &mut self,
        simd: S,
        first: usize,
        blocks: [&[InputSegment]; BLOCKS],
        earliest: usize,
    ) {
        if T::IS_SINGLE && self.orders[first].has_base() {
            self.add_fields::<S, ROWS, BLOCKS, ROWS>(simd, first, blocks, earliest);
        } else {
            self.add_fields::<S, ROWS, BLOCKS, 0>(simd, first, blocks, earliest);
        }
    }

    /// The last `BASE` rows have a base part.
    #[inline(always)]
    fn add_fields<S: Simd, const ROWS: usize, const BLOCKS: usize, const BASE: usize>(
        &mut self,
        simd: S,
        first: usize,
        blocks: [&[InputSegment]; BLOCKS],
        earliest: usize,
    ) {
        let entries = &mut self.entries[first..first + ROWS];
        let all_sums = &mut self.sums[first..first + ROWS];
        let (mut rows, mut base) = ([&[][..]; ROWS], [&[][..]; BASE]);
        let mut sums: [&mut [_]; ROWS] = from_fn(|_| &mut [][..]);
        for (row, all) in all_sums.iter_mut().enumerate() {
            rows[row] = &self.moving[(first + row) * self.stride..];
            sums[row] = &mut all[earliest..][..BLOCKS];
        }
        for row in 0..BASE {
            base[row] = &self.base[entries[ROWS - BASE + row].base * self.stride..];
        }
        loops::add_fields::<S, T, T::Native<S>, ROWS, BLOCKS, BASE>(
            simd,
            blocks,
            rows,
            base,
            sums,
            (self.tile.goes_on, DEEP && BASE == 0 && earliest + BLOCKS == DEPTH),
        );
        for row in 0..ROWS {
            for block in earliest..earliest + BLOCKS {
                self.tile.add_up::<S, T>(
                    simd,
                    &all_sums[row][block],
                    &mut entries[row].fields[block],
                );
            }
        }
    }
}

/// Where it is emulated, more rows at a time gain nothing.
const fn has_fma<S: Simd>() -> bool {
    size_of::<S::f32s>() >= 32 || !cfg!(target_arch = "x86_64")
}

/// Whether three rows at a time fit in the registers. Inputs that are widened to `f64` need some too.
const fn takes_three<S: Simd, T: Number>() -> bool {
    is_wide::<S>() || T::IS_SINGLE && has_fma::<S>()
}
