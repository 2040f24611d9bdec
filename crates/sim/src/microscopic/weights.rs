//! A vector as a pass sees it.

use super::block::{DEPTH, SLOTS};
use super::kernels::Update;
use super::number::{Number, Sums};

/// The weights, with their orders and their results. The fields come first, to be aligned for vector loads.
#[derive(Default)]
#[repr(C, align(32))]
pub(super) struct Weights<T: Number> {
    pub fields: [[f64; SLOTS]; DEPTH],
    /// What takes the updates.
    pub moving: Vec<T::Strip>,
    /// What is added to that in a field, unless it is empty.
    pub still: Vec<T::Strip>,
    /// For each old block. A pass spends them.
    pub updates: [Option<Update<T>>; DEPTH],
    /// How many of the new blocks' fields the next pass takes.
    wanted: usize,
    /// Whether the next pass leaves it alone, so that its update moves on to the earlier block.
    sits_out: bool,
    /// What follows from those for the present pass.
    pub orders: Orders,
    pub sums: Box<[Sums<T>; DEPTH]>,
}

/// What a pass does with a row. Neighbours with the same orders share their loads of the inputs.
///
/// One byte holds all: whether it learns from each old block, then the number of new blocks. Were they apart,
/// a comparison would load as one word what was just stored as several, and stall.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Orders(u8);

impl Orders {
    /// The bits of the old blocks.
    const OLD: u8 = (1 << DEPTH) - 1;

    #[inline(always)]
    fn new(old: [bool; DEPTH], new: usize) -> Self {
        Self(u8::from(old[0]) | u8::from(old[1]) << 1 | (new as u8) << DEPTH)
    }

    #[inline(always)]
    pub fn learns_from(self, block: usize) -> bool {
        self.0 & 1 << block != 0
    }

    #[inline(always)]
    pub fn old_blocks(self) -> usize {
        usize::from(self.learns_from(0)) + usize::from(self.learns_from(1))
    }

    /// Those whose fields it takes.
    #[inline(always)]
    pub fn new_blocks(self) -> usize {
        usize::from(self.0 >> DEPTH)
    }

    #[inline(always)]
    pub fn blocks(self) -> usize {
        self.old_blocks() + self.new_blocks()
    }

    /// The updates alone, and the fields alone.
    #[inline(always)]
    pub fn split(self) -> [Self; 2] {
        [Self(self.0 & Self::OLD), Self(self.0 & !Self::OLD)]
    }
}

impl<T: Number> Weights<T> {
    pub fn new(moving: Vec<T::Strip>, still: Vec<T::Strip>) -> Self {
        Self { moving, still, ..Self::default() }
    }

    #[inline(always)]
    pub fn has_still(&self) -> bool {
        !self.still.is_empty()
    }

    #[inline(always)]
    pub fn ask(&mut self, blocks: usize, sits_out: bool) {
        (self.wanted, self.sits_out) = (blocks, sits_out);
    }

    /// Moves its update to the earlier block, as the blocks themselves move on.
    #[inline(always)]
    pub fn postpone(&mut self) {
        self.updates[0] = self.updates[1].take();
    }

    #[inline(always)]
    pub fn begin_pass(&mut self) -> Orders {
        let learns = |block: usize| !self.sits_out && self.updates[block].is_some();
        self.orders = Orders::new([learns(0), learns(1)], self.wanted);
        self.orders
    }

    #[inline(always)]
    pub fn end_pass(&mut self) {
        if self.sits_out { self.postpone() } else { self.updates = [None; DEPTH] }
    }
}

impl<T: Number> AsRef<Self> for Weights<T> {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<T: Number> AsMut<Self> for Weights<T> {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}
