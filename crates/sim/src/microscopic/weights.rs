//! A vector as a pass sees it.

use super::block::{DEPTH, SLOTS};
use super::kernels::Update;
use super::number::{Number, Sums};

/// The weights, with their orders and their results.
#[derive(Default)]
pub(super) struct Weights<T: Number> {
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
    pub fields: [[f64; SLOTS]; DEPTH],
    pub sums: Box<[Sums<T>; DEPTH]>,
}

/// What a pass does with a row. Neighbours with the same orders share their loads of the inputs.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(align(4))]
pub(super) struct Orders {
    /// Whether it learns from each old block.
    pub old: [bool; DEPTH],
    /// It takes the fields of so many new blocks.
    pub new: u8,
    pub has_still: bool,
}

impl Orders {
    /// The old and new blocks together.
    #[inline(always)]
    pub fn blocks(self) -> u8 {
        u8::from(self.old[0]) + u8::from(self.old[1]) + self.new
    }
}

impl<T: Number> Weights<T> {
    pub fn new(moving: Vec<T::Strip>, still: Vec<T::Strip>) -> Self {
        Self { moving, still, ..Self::default() }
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
        let (new, has_still) = (self.wanted as u8, !self.still.is_empty());
        let orders = Orders { old: [learns(0), learns(1)], new, has_still };
        self.orders = orders;
        orders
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
