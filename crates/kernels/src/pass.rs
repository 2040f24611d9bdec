//! One pass over some weights: it applies their updates, and takes the fields of the coming inputs.

use std::ops::Range;

use fearless_simd::Simd;

use crate::block::{Block, DEPTH, InputSegment, Past, SLOTS};
use crate::kernel::{Kernel, Tile};
use crate::loops::{self, pairs};
use crate::matrix::{Matrix, Orders};
use crate::number::{Number, Sums};
use crate::simd::{Level, dispatch};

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
        matrix: &mut Matrix<T>,
        rows: Range<usize>,
        products: Option<&mut Products<T>>,
    ) {
        if rows.is_empty() {
            return;
        }
        // Without deep rows the loops are shorter, which a perceptron feels at any N.
        if T::IS_SINGLE && self.old.is_deep() {
            dispatch!(self.level, simd => self.go_through_tiles::<_, T, true>(simd, matrix, rows, products));
        } else {
            dispatch!(self.level, simd => self.go_through_tiles::<_, T, false>(simd, matrix, rows, products));
        }
    }

    #[inline(always)]
    fn go_through_tiles<S: Simd, T: Number, const DEEP: bool>(
        &self,
        simd: S,
        matrix: &mut Matrix<T>,
        rows: Range<usize>,
        mut products: Option<&mut Products<T>>,
    ) {
        let count = matrix.moving.length();
        for segments in matrix.tiles() {
            let tile = Tile {
                old: cut(self.old.blocks(), &segments),
                new: cut(self.new, &segments),
                goes_on: !segments.start.is_multiple_of(T::SPAN),
                ends_span: segments.end.is_multiple_of(T::SPAN) || segments.end == count,
                is_in_first_span: segments.start < T::SPAN,
            };
            let Matrix { moving, base, orders, entries, sums, .. } = matrix;
            let stride = moving.stride(&segments);
            let (moving, base) = (moving.onward_mut(0, &segments), base.onward(0, &segments));
            let mut kernel =
                Kernel::<T, DEEP> { tile: &tile, moving, base, stride, orders, entries, sums };
            // From the last, so that the updates are done with the old inputs before the fixed rows come.
            let mut end = rows.end;
            while end > rows.start {
                let start = end - alike_at_end(&orders[rows.start..end]);
                let shares = start > rows.start && kernel.leaves_one_to_share::<S>(start..end);
                kernel.all(simd, start + usize::from(shares)..end);
                if shares {
                    kernel.with_row_before(simd, start);
                }
                end = start - usize::from(shares);
            }
            if let Some(products) = &mut products {
                products.add::<S, DEEP>(simd, &tile);
            }
        }
        matrix.orders[rows].iter_mut().for_each(Orders::spend);
    }
}

/// Some `segments` of each block. Without deep rows, one of the two is empty.
#[inline(always)]
fn cut<'a>(
    [first, second]: [&'a Block; DEPTH],
    segments: &Range<usize>,
) -> [&'a [InputSegment]; DEPTH] {
    [
        first.segments.get(segments.clone()).unwrap_or_default(),
        second.segments.get(segments.clone()).unwrap_or_default(),
    ]
}

/// How many of the last rows have the same orders.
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
        blocks: [&[InputSegment]; 2],
        index: usize,
    ) {
        let (sums, values) = (&mut self.sums[index], &mut self.values[index]);
        loops::add_products::<S, T, T::Native<S>, PAIRS>(simd, blocks, sums, tile.goes_on);
        for slot in 0..if PAIRS == pairs::LATER { SLOTS - 1 } else { SLOTS } {
            tile.add_up::<S, T>(simd, &sums[slot], &mut values[slot]);
        }
    }
}
