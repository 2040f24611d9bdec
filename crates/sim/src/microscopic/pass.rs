//! One pass over some weights: it applies their updates, and takes the fields of the coming inputs.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::Simd;

use super::block::{Block, DEPTH, SLOTS, Sheet};
use super::kernels::{self, Update, pairs};
use super::number::{Number, Sums};
use super::weights::{Orders, Weights};
use crate::simd::{Level, dispatch, is_wide};

/// The sheets of input that every row sees before any moves on, so that they stay in the first-level
/// cache: 16 KiB, of one block or two. Either share divides every [`Number::SPAN`].
const TILE: usize = 64;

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
    #[inline(always)]
    fn of<'a, const BLOCKS: usize>(&self, blocks: [&'a Block; BLOCKS]) -> [&'a [Sheet]; BLOCKS] {
        let mut sheets = [&[][..]; BLOCKS];
        for (sheets, block) in sheets.iter_mut().zip(blocks) {
            *sheets = &block.sheets[self.sheets.clone()];
        }
        sheets
    }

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
        let mut length = TILE;
        for row in rows.iter_mut().map(AsMut::as_mut) {
            if row.begin_pass().blocks() > 1 {
                length = TILE / 2;
            }
        }
        // The four sums of a lone row would wait on each other, so a lone teacher goes with its student.
        let is_pair = rows.len() == 2;
        let are_alike = |a: &W, b: &W| {
            let (a, b) = (a.as_ref(), b.as_ref());
            a.orders == b.orders && (a.has_still() == b.has_still() || is_pair && b.has_still())
        };
        let mut end = 0;
        while end < count {
            let start = end;
            end = count.min(start + length);
            let tile = Tile {
                sheets: start..end,
                goes_on: !start.is_multiple_of(T::SPAN),
                ends_span: end.is_multiple_of(T::SPAN) || end == count,
                is_in_first_span: start < T::SPAN,
            };
            // From the last, so that the updates are done with the old inputs before the fixed rows come.
            for alike in rows.chunk_by_mut(are_alike).rev() {
                self.visit_all(simd, &tile, alike);
            }
            if let Some(products) = &mut products {
                self.multiply(simd, &tile, products);
            }
        }
        rows.iter_mut().for_each(|row| row.as_mut().end_pass());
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

    /// Visits rows with the same orders, as many at a time as the level has registers for: each needs four for
    /// each block.
    #[inline(always)]
    fn visit_all<S: Simd, T: Number>(
        &self,
        simd: S,
        tile: &Tile,
        rows: &mut [impl AsMut<Weights<T>>],
    ) {
        let orders = rows[0].as_mut().orders;
        // The inputs of more than two blocks would crowd the first-level cache, so all updates then come first.
        let stages = if orders.blocks() > 2 { orders.split() } else { [orders, Orders::default()] };
        let is_deep = orders.learns_from(0) || orders.new_blocks() == DEPTH;
        for orders in stages.into_iter().filter(|&orders| orders != Orders::default()) {
            let mut rows = &mut rows[..];
            while !rows.is_empty() {
                rows = match rows.len() {
                    4.. if const { is_wide::<S>() } && !is_deep => {
                        self.visit::<S, T, _, 4>(simd, tile, orders, rows)
                    }
                    // Of four, two and two are quicker than three and one.
                    3 | 5.. if const { is_wide::<S>() || T::IS_SINGLE && has_fma::<S>() } => {
                        self.visit::<S, T, _, 3>(simd, tile, orders, rows)
                    }
                    2.. if const { has_fma::<S>() } => {
                        self.visit::<S, T, _, 2>(simd, tile, orders, rows)
                    }
                    _ => self.visit::<S, T, _, 1>(simd, tile, orders, rows),
                };
            }
        }
    }

    /// Visits the first `ROWS` rows, and returns the others.
    #[inline(always)]
    fn visit<'r, S: Simd, T: Number, W: AsMut<Weights<T>>, const ROWS: usize>(
        &self,
        simd: S,
        tile: &Tile,
        orders: Orders,
        rows: &'r mut [W],
    ) -> &'r mut [W] {
        let (group, rest) = rows.split_first_chunk_mut::<ROWS>().expect("there are enough rows");
        let group = &mut group.each_mut().map(AsMut::as_mut);
        let fits_two_blocks = const { T::IS_SINGLE && is_wide::<S>() && ROWS <= 3 };
        if fits_two_blocks && orders.old_blocks() == DEPTH {
            update(simd, tile, self.old, 0, group);
        } else {
            for block in (0..DEPTH).filter(|&block| orders.learns_from(block)) {
                update(simd, tile, [self.old[block]], block, group);
            }
        }
        if fits_two_blocks && orders.new_blocks() == DEPTH {
            take_fields(simd, tile, self.new, 0, group);
        } else {
            for block in 0..orders.new_blocks() {
                take_fields(simd, tile, [self.new[block]], block, group);
            }
        }
        rest
    }
}

/// Where it is emulated, more rows at a time gain nothing.
const fn has_fma<S: Simd>() -> bool {
    size_of::<S::f32s>() >= 32 || !cfg!(target_arch = "x86_64")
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

/// Applies the updates from number `first` on, which are those from these `blocks`.
#[inline(always)]
fn update<S: Simd, T: Number, const ROWS: usize, const BLOCKS: usize>(
    simd: S,
    tile: &Tile,
    blocks: [&Block; BLOCKS],
    first: usize,
    group: &mut [&mut Weights<T>; ROWS],
) {
    // Here and below, `array::map` would not be inlined.
    let mut updates = [[Update::default(); BLOCKS]; ROWS];
    let mut rows: [&mut [_]; ROWS] = from_fn(|_| &mut [][..]);
    for (row, weights) in group.iter_mut().enumerate() {
        for block in 0..BLOCKS {
            updates[row][block] = weights.updates[first + block].expect("the orders say so");
        }
        rows[row] = &mut weights.moving[tile.sheets.clone()];
    }
    // Multiplying by one changes no bit, and would be a fifth of the work. A rounded vector keeps its factor apart.
    if T::IS_SINGLE || updates.as_flattened().iter().all(|update| update.keep == 1.0.into()) {
        kernels::apply::<S, T, T::Native<S>, ROWS, BLOCKS, false>(
            simd,
            tile.of(blocks),
            rows,
            updates,
        );
    } else {
        kernels::apply::<S, T, T::Native<S>, ROWS, BLOCKS, true>(
            simd,
            tile.of(blocks),
            rows,
            updates,
        );
    }
}

/// Takes the fields from number `first` on, which are those of these `blocks`.
#[inline(always)]
fn take_fields<S: Simd, T: Number, const ROWS: usize, const BLOCKS: usize>(
    simd: S,
    tile: &Tile,
    blocks: [&Block; BLOCKS],
    first: usize,
    group: &mut [&mut Weights<T>; ROWS],
) {
    if T::IS_SINGLE && group[0].has_still() {
        add_fields::<S, T, ROWS, BLOCKS, ROWS>(simd, tile, blocks, first, group);
    } else if const { T::IS_SINGLE && ROWS == 2 } && group[ROWS - 1].has_still() {
        add_fields::<S, T, ROWS, BLOCKS, 1>(simd, tile, blocks, first, group);
    } else {
        add_fields::<S, T, ROWS, BLOCKS, 0>(simd, tile, blocks, first, group);
    }
    for row in group {
        for block in first..first + BLOCKS {
            tile.add_up::<S, T>(simd, &row.sums[block], &mut row.fields[block]);
        }
    }
}

/// The last `STILL` rows of the `group` have a still part.
#[inline(always)]
fn add_fields<S: Simd, T: Number, const ROWS: usize, const BLOCKS: usize, const STILL: usize>(
    simd: S,
    tile: &Tile,
    blocks: [&Block; BLOCKS],
    first: usize,
    group: &mut [&mut Weights<T>; ROWS],
) {
    let (mut rows, mut still) = ([&[][..]; ROWS], [&[][..]; STILL]);
    let mut sums: [&mut [_]; ROWS] = from_fn(|_| &mut [][..]);
    for (row, weights) in group.iter_mut().enumerate() {
        rows[row] = &weights.moving[tile.sheets.clone()];
        if row + STILL >= ROWS {
            still[row + STILL - ROWS] = &weights.still[tile.sheets.clone()];
        }
        sums[row] = &mut weights.sums[first..][..BLOCKS];
    }
    let blocks = tile.of(blocks);
    kernels::add_fields::<S, T, T::Native<S>, ROWS, BLOCKS, STILL>(
        simd,
        blocks,
        rows,
        still,
        sums,
        tile.goes_on,
    );
}
