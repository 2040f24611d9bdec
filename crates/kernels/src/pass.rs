//! One pass over some weights: it applies their updates, and takes the fields of the coming inputs.

use std::ops::Range;

use fearless_simd::Simd;

use crate::block::{Block, DEPTH, Past, SLOTS, Sheet};
use crate::loops::{self, pairs};
use crate::number::{Number, Sums};
use crate::rack::{Orders, Rack};
use crate::simd::{Level, dispatch};
use crate::visit::{Tile, Visit};

/// The products of the new inputs with each other, in one precision.
#[derive(Default)]
pub(crate) struct Products<T: Number> {
    /// For how many of the new blocks a deep pass takes them. Any other takes them for one.
    pub wanted: usize,
    /// Whether ξ_s·ξ_s is among them.
    pub has_norms: bool,
    /// ξ_s·ξ_t for t after s within each block, and then for all s of the first and t of the second.
    pub values: [[[f64; SLOTS]; SLOTS]; DEPTH + 1],
    sums: [[Sums<T>; SLOTS]; DEPTH + 1],
}

/// The inputs of a pass.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    pub level: Level,
    pub old: &'a Past,
    pub new: [&'a Block; DEPTH],
}

impl<'a> Pass<'a> {
    /// For rows that ask for no fields.
    #[inline(always)]
    pub fn of_updates(level: Level, old: &'a Past) -> Self {
        Self { level, old, new: old.blocks() }
    }

    /// Carries out the orders of some `rows`.
    #[inline(never)]
    pub fn run<T: Number>(
        &self,
        rack: &mut Rack<T>,
        rows: Range<usize>,
        products: Option<&mut Products<T>>,
    ) {
        if rows.is_empty() {
            return;
        }
        // The shorter code for banks without deep rows is worth 5% at N = 100.
        if T::IS_SINGLE && self.old.is_deep() {
            dispatch!(self.level, simd => self.go_through_tiles::<_, T, true>(simd, rack, rows, products));
        } else {
            dispatch!(self.level, simd => self.go_through_tiles::<_, T, false>(simd, rack, rows, products));
        }
    }

    #[inline(always)]
    fn go_through_tiles<S: Simd, T: Number, const DEEP: bool>(
        &self,
        simd: S,
        rack: &mut Rack<T>,
        rows: Range<usize>,
        mut products: Option<&mut Products<T>>,
    ) {
        let count = rack.moving.length();
        for sheets in rack.tiles() {
            let tile = Tile {
                old: cut(self.old.blocks(), &sheets),
                new: cut(self.new, &sheets),
                goes_on: !sheets.start.is_multiple_of(T::SPAN),
                ends_span: sheets.end.is_multiple_of(T::SPAN) || sheets.end == count,
                is_in_first_span: sheets.start < T::SPAN,
            };
            let Rack { moving, still, orders, entries, sums, .. } = rack;
            let stride = moving.stride(&sheets);
            let (moving, still) = (moving.onward_mut(0, &sheets), still.onward(0, &sheets));
            let mut visit =
                Visit::<T, DEEP> { tile: &tile, moving, still, stride, orders, entries, sums };
            // From the last, so that the updates are done with the old inputs before the fixed rows come.
            let mut end = rows.end;
            while end > rows.start {
                let start = end - alike_at_end(&orders[rows.start..end]);
                let shares = start > rows.start && visit.leaves_one_to_share::<S>(start..end);
                visit.all(simd, start + usize::from(shares)..end);
                if shares {
                    visit.with_row_before(simd, start);
                }
                end = start - usize::from(shares);
            }
            if let Some(products) = &mut products {
                products.add::<S, DEEP>(simd, &tile);
            }
        }
        rack.orders[rows].iter_mut().for_each(Orders::spend);
    }
}

/// Some `sheets` of each block. A bank without deep rows leaves one of the two empty.
#[inline(always)]
fn cut<'a>([first, second]: [&'a Block; DEPTH], sheets: &Range<usize>) -> [&'a [Sheet]; DEPTH] {
    [
        first.sheets.get(sheets.clone()).unwrap_or_default(),
        second.sheets.get(sheets.clone()).unwrap_or_default(),
    ]
}

/// How many of the last rows can be visited together.
#[inline(always)]
fn alike_at_end(orders: &[Orders]) -> usize {
    let last = orders[orders.len() - 1];
    orders.iter().rev().take_while(|&&orders| orders == last).count()
}

impl<T: Number> Products<T> {
    #[inline(always)]
    fn add<S: Simd, const DEEP: bool>(&mut self, simd: S, tile: &Tile) {
        for block in 0..if DEEP { self.wanted } else { 1 } {
            let both = [tile.new[block]; 2];
            if self.has_norms {
                self.add_pairs::<S, { pairs::WITH_NORMS }>(simd, tile, both, block);
            } else {
                self.add_pairs::<S, { pairs::LATER }>(simd, tile, both, block);
            }
        }
        if DEEP && self.wanted == DEPTH {
            self.add_pairs::<S, { pairs::ACROSS }>(simd, tile, tile.new, DEPTH);
        }
    }

    /// Works on entry `index` of the values.
    #[inline(always)]
    fn add_pairs<S: Simd, const PAIRS: u8>(
        &mut self,
        simd: S,
        tile: &Tile,
        blocks: [&[Sheet]; 2],
        index: usize,
    ) {
        let (sums, values) = (&mut self.sums[index], &mut self.values[index]);
        // Six sums would wait on each other, and AVX2 has the registers for twelve.
        if const { T::IS_SINGLE && PAIRS == pairs::LATER && size_of::<S::f32s>() == 32 } {
            loops::add_products::<S, T, T::Whole<S>, PAIRS>(simd, blocks, sums, tile.goes_on);
        } else {
            loops::add_products::<S, T, T::Native<S>, PAIRS>(simd, blocks, sums, tile.goes_on);
        }
        for slot in 0..if PAIRS == pairs::LATER { SLOTS - 1 } else { SLOTS } {
            tile.add_up::<S, T>(simd, &sums[slot], &mut values[slot]);
        }
    }
}
