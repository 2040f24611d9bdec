//! One pass over some weights: it applies their updates, and takes the fields of the coming inputs.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::Simd;

use super::block::{Block, SLOTS, Sheet};
use super::kernels::{self, Number, Sums, Update, pairs};
use crate::simd::{Level, dispatch};

/// The most blocks that a pass learns from, and the most whose fields it takes.
pub(super) const DEPTH: usize = 2;

/// The sheets of input that every row sees before any moves on, so that they stay in the
/// first-level cache: 16 KiB of an old and a new block. It divides every [`Number::SPAN`].
const TILE: usize = 32;

/// A vector as the kernels see it, with their orders and their results.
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
    pub fields: [[f64; SLOTS]; DEPTH],
    sums: Box<[Sums<T>; DEPTH]>,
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

    /// Neighbours with the same orders share their loads of the inputs.
    #[inline(always)]
    fn orders(&self) -> Option<(usize, bool)> {
        let is_idle = self.sits_out || self.wanted == 0 && self.updates.iter().all(Option::is_none);
        (!is_idle).then_some((self.wanted, self.still.is_empty()))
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

/// The products of the new inputs with each other, in one precision.
#[derive(Default)]
pub(super) struct Products<T: Number> {
    /// For how many of the new blocks the next pass takes them.
    pub wanted: usize,
    /// Whether ξ_s·ξ_s is among them.
    pub has_norms: bool,
    /// ξ_s·ξ_t for t after s within each block, and then for all s of the first and t of the second.
    pub values: [[[f64; SLOTS]; SLOTS]; DEPTH + 1],
    sums: [[Sums<T>; SLOTS]; DEPTH + 1],
}

/// The inputs of a pass.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    pub level: Level,
    pub old: [&'a Block; DEPTH],
    pub new: [&'a Block; DEPTH],
}

/// Where a tile lies, among all the sheets and within its [`Number::SPAN`].
struct Tile {
    sheets: Range<usize>,
    goes_on: bool,
    ends_span: bool,
    is_in_first_span: bool,
}

impl Tile {
    /// Adds the `sums` to the `totals` if they are due.
    #[inline(always)]
    fn add_up<S: Simd, T: Number>(&self, simd: S, sums: &Sums<T>, totals: &mut [f64; SLOTS]) {
        if self.ends_span {
            let new = T::totals(simd, sums);
            *totals =
                if self.is_in_first_span { new } else { from_fn(|slot| totals[slot] + new[slot]) };
        }
    }
}

impl Pass<'_> {
    #[inline(always)]
    pub fn run<T: Number, W: AsMut<Weights<T>> + AsRef<Weights<T>>>(
        &self,
        rows: &mut [W],
        products: Option<&mut Products<T>>,
    ) {
        if !rows.is_empty() {
            self.dispatch(rows, products);
        }
    }

    #[inline(never)]
    fn dispatch<T: Number, W: AsMut<Weights<T>> + AsRef<Weights<T>>>(
        &self,
        rows: &mut [W],
        products: Option<&mut Products<T>>,
    ) {
        dispatch!(self.level, simd => self.go_through_tiles(simd, rows, products));
    }

    #[inline(always)]
    fn go_through_tiles<S: Simd, T: Number, W: AsMut<Weights<T>> + AsRef<Weights<T>>>(
        &self,
        simd: S,
        rows: &mut [W],
        mut products: Option<&mut Products<T>>,
    ) {
        let count = self.old[DEPTH - 1].sheets.len();
        for start in (0..count).step_by(TILE) {
            let end = count.min(start + TILE);
            let tile = Tile {
                sheets: start..end,
                goes_on: !start.is_multiple_of(T::SPAN),
                ends_span: end.is_multiple_of(T::SPAN) || end == count,
                is_in_first_span: start < T::SPAN,
            };
            if let Some(products) = &mut products {
                self.multiply(simd, &tile, products);
            }
            for alike in rows.chunk_by_mut(|a, b| a.as_ref().orders() == b.as_ref().orders()) {
                if alike[0].as_ref().orders().is_some() {
                    self.visit_all(simd, &tile, alike);
                }
            }
        }
        for row in rows.iter_mut().map(AsMut::as_mut) {
            if row.sits_out { row.postpone() } else { row.updates = [None; DEPTH] }
        }
    }

    #[inline(always)]
    fn multiply<S: Simd, T: Number>(&self, simd: S, tile: &Tile, products: &mut Products<T>) {
        let Products { wanted, has_norms, values, sums } = products;
        let sheets = |block: usize| &self.new[block].sheets[tile.sheets.clone()];
        for block in 0..*wanted {
            let (both, sums, values) = ([sheets(block); 2], &mut sums[block], &mut values[block]);
            if *has_norms {
                multiply::<S, T, { pairs::WITH_NORMS }>(simd, tile, both, sums, values);
            } else {
                multiply::<S, T, { pairs::LATER }>(simd, tile, both, sums, values);
            }
        }
        if T::IS_SINGLE && *wanted == DEPTH {
            multiply::<S, T, { pairs::ACROSS }>(
                simd,
                tile,
                [sheets(0), sheets(1)],
                &mut sums[DEPTH],
                &mut values[DEPTH],
            );
        }
    }

    /// Takes as many rows at a time as the level has registers for: each needs four, and the inputs four.
    #[inline(always)]
    fn visit_all<S: Simd, T: Number>(
        &self,
        simd: S,
        tile: &Tile,
        mut rows: &mut [impl AsMut<Weights<T>>],
    ) {
        if const { size_of::<S::f32s>() == 64 } {
            rows = self.visit_by::<S, T, _, 4>(simd, tile, rows);
        }
        if const { size_of::<S::f32s>() >= 32 || !cfg!(target_arch = "x86_64") } {
            rows = self.visit_by::<S, T, _, 2>(simd, tile, rows);
        }
        self.visit_by::<S, T, _, 1>(simd, tile, rows);
    }

    /// Returns the rows that are left over.
    #[inline(always)]
    fn visit_by<'r, S: Simd, T: Number, W: AsMut<Weights<T>>, const ROWS: usize>(
        &self,
        simd: S,
        tile: &Tile,
        rows: &'r mut [W],
    ) -> &'r mut [W] {
        let (groups, rest) = rows.as_chunks_mut::<ROWS>();
        for group in groups {
            let mut group = group.each_mut().map(AsMut::as_mut);
            for (index, block) in self.old.iter().enumerate() {
                if group.iter().all(|row| row.updates[index].is_some()) {
                    update(simd, tile, block, index, &mut group);
                } else if ROWS > 1 {
                    for row in group.iter_mut().filter(|row| row.updates[index].is_some()) {
                        update(simd, tile, block, index, &mut [&mut **row]);
                    }
                }
            }
            for (index, block) in self.new[..group[0].wanted].iter().enumerate() {
                take_fields(simd, tile, block, index, &mut group);
            }
        }
        rest
    }
}

#[inline(always)]
fn multiply<S: Simd, T: Number, const PAIRS: u8>(
    simd: S,
    tile: &Tile,
    blocks: [&[Sheet]; 2],
    sums: &mut [Sums<T>; SLOTS],
    values: &mut [[f64; SLOTS]; SLOTS],
) {
    kernels::add_products::<S, T, T::Native<S>, PAIRS>(simd, blocks, sums, tile.goes_on);
    for slot in 0..if PAIRS == pairs::LATER { SLOTS - 1 } else { SLOTS } {
        tile.add_up::<S, T>(simd, &sums[slot], &mut values[slot]);
    }
}

#[inline(always)]
fn update<S: Simd, T: Number, const ROWS: usize>(
    simd: S,
    tile: &Tile,
    block: &Block,
    index: usize,
    group: &mut [&mut Weights<T>; ROWS],
) {
    let updates = from_fn(|row| group[row].updates[index].expect("each row has an update"));
    let sheets = &block.sheets[tile.sheets.clone()];
    let rows = group.each_mut().map(|row| &mut row.moving[tile.sheets.clone()]);
    // Multiplying by one changes no bit, and would be a fifth of the work.
    // A rounded vector keeps its factor apart.
    if T::IS_SINGLE || updates.iter().all(|update: &Update<T>| update.keep == 1.0.into()) {
        kernels::apply::<S, T, T::Native<S>, ROWS, false>(simd, sheets, rows, updates);
    } else {
        kernels::apply::<S, T, T::Native<S>, ROWS, true>(simd, sheets, rows, updates);
    }
}

#[inline(always)]
fn take_fields<S: Simd, T: Number, const ROWS: usize>(
    simd: S,
    tile: &Tile,
    block: &Block,
    index: usize,
    group: &mut [&mut Weights<T>; ROWS],
) {
    let (sheets, range) = (&block.sheets[tile.sheets.clone()], || tile.sheets.clone());
    if !T::IS_SINGLE || group[0].still.is_empty() {
        let rows = group.each_mut().map(|it| ([&mut it.moving[range()]], &mut it.sums[index]));
        kernels::add_fields::<S, T, T::Native<S>, ROWS, 1>(simd, sheets, rows, tile.goes_on);
    } else {
        let rows = group
            .each_mut()
            .map(|it| ([&mut it.moving[range()], &mut it.still[range()]], &mut it.sums[index]));
        kernels::add_fields::<S, T, T::Native<S>, ROWS, 2>(simd, sheets, rows, tile.goes_on);
    }
    for row in group {
        tile.add_up::<S, T>(simd, &row.sums[index], &mut row.fields[index]);
    }
}
