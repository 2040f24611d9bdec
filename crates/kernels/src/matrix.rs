//! Vectors of one precision as a pass sees them: the weights, with their orders and their results.

use std::ops::Range;

use crate::block::{DEPTH, SLOTS};
use crate::loops::Update;
use crate::number::{Number, Sums};
use crate::tiled::{Tiled, tiles};

/// The segments of input that every row sees before any moves on, so that they stay in the first-level cache: 16 KiB
/// of one block. Either length divides every [`Number::SPAN`].
pub(crate) const LONG_TILE: usize = 64;
/// The length of a tile where a pass may go through two blocks at a time.
pub(crate) const SHORT_TILE: usize = LONG_TILE / 2;

pub(crate) struct Matrix<T: Number> {
    /// The weights that take the updates.
    pub moving: Tiled<T::Segment>,
    /// The base weights in `f32`, for the rows that have any. A field is (base + moving)·ξ.
    pub base: Tiled<T::Segment>,
    pub orders: Vec<Orders>,
    pub entries: Vec<Entry<T>>,
    pub sums: Vec<[Sums<T>; DEPTH]>,
    /// One of the two lengths above.
    tile: usize,
}

/// The numbers that go with a row's orders. The fields come first, to be aligned for vector loads.
#[derive(Default)]
#[repr(C, align(32))]
pub(crate) struct Entry<T> {
    pub fields: [[f64; SLOTS]; DEPTH],
    /// For each old block.
    pub updates: [Update<T>; DEPTH],
    /// The row's place among the base weights, if it has any.
    pub base: usize,
}

/// What the next pass does with a row. Neighbours with the same orders share their loads of the inputs.
///
/// One byte holds all, so that they are quick to compare.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Orders(u8);

impl Orders {
    /// A bit for each old block that it learns from.
    const OLD: u8 = (1 << DEPTH) - 1;
    /// A bit for each new block whose fields it takes.
    const NEW: u8 = Self::OLD << DEPTH;
    /// Whether it has a base part. Only this bit outlasts a pass.
    const BASE: u8 = 1 << (2 * DEPTH);

    #[inline(always)]
    pub fn learns_from(self, block: usize) -> bool {
        self.0 & 1 << block != 0
    }

    #[inline(always)]
    pub fn measures(self, block: usize) -> bool {
        self.0 & 1 << (DEPTH + block) != 0
    }

    /// The old blocks that the row learns from. Unless the pass is `DEEP`, that is at most the later one.
    #[inline(always)]
    pub fn old_blocks<const DEEP: bool>(self) -> Range<usize> {
        usize::from(!(DEEP && self.learns_from(0)))..1 + usize::from(self.learns_from(1))
    }

    /// The new blocks whose fields the row takes. Unless the pass is `DEEP`, that is at most the first.
    #[inline(always)]
    pub fn new_blocks<const DEEP: bool>(self) -> Range<usize> {
        0..usize::from(self.measures(0)) + usize::from(DEEP && self.measures(1))
    }

    #[inline(always)]
    pub fn blocks(self) -> u32 {
        (self.0 & !Self::BASE).count_ones()
    }

    #[inline(always)]
    pub fn has_base(self) -> bool {
        self.0 & Self::BASE != 0
    }

    #[inline(always)]
    pub fn without_base(self) -> Self {
        Self(self.0 & !Self::BASE)
    }

    /// The updates alone, and the fields alone.
    #[inline(always)]
    pub fn split(self) -> [Self; 2] {
        [Self(self.0 & !Self::NEW), Self(self.0 & !Self::OLD)]
    }

    #[inline(always)]
    pub fn spend(&mut self) {
        self.0 &= Self::BASE;
    }
}

impl<T: Number> Matrix<T> {
    /// For vectors of so many `segments`.
    pub fn new(segments: usize) -> Self {
        let (orders, entries, sums) = Default::default();
        let [moving, base] = [segments; 2].map(Tiled::new);
        Self { moving, base, orders, entries, sums, tile: SHORT_TILE }
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.orders.len()
    }

    /// Adds a row of zeros, and returns its number.
    pub fn add(&mut self, has_base: bool) -> usize {
        let base = if has_base { self.base.add() } else { 0 };
        self.orders.push(Orders(if has_base { Orders::BASE } else { 0 }));
        self.entries.push(Entry { base, ..Entry::default() });
        self.sums.push(Default::default());
        self.moving.add()
    }

    /// Prepares for passes with this `tile`. Rows in `f64` stay whole, since they are also measured and mixed.
    pub fn arrange(&mut self, tile: usize) {
        self.tile = tile;
        if T::IS_SINGLE {
            self.moving.interleave(tile);
            self.base.interleave(tile);
        }
    }

    /// The segments of each tile.
    #[inline(always)]
    pub fn tiles(&self) -> impl Iterator<Item = Range<usize>> + use<T> {
        tiles(self.moving.length(), self.tile)
    }

    /// Orders an update from an old `block`.
    #[inline(always)]
    pub fn take(&mut self, row: usize, block: usize, update: Update<T>) {
        self.entries[row].updates[block] = update;
        self.orders[row].0 |= 1 << block;
    }

    /// Orders the fields of so many new `blocks`.
    #[inline(always)]
    pub fn ask(&mut self, row: usize, blocks: usize) {
        self.orders[row].0 |= ((1 << blocks) - 1) << DEPTH;
    }
}
