//! Vectors of one length in one piece of memory.

use std::ops::Range;

/// The rows lie one after another, or tile by tile once they are interleaved. Every range of `sheets` below
/// must then lie within one tile.
pub(crate) struct Shelf<Strip> {
    strips: Vec<Strip>,
    rows: usize,
    /// The strips in a row, and in a tile. The second is a power of two.
    length: usize,
    tile: usize,
}

impl<Strip: Copy + Default> Shelf<Strip> {
    pub fn new(length: usize) -> Self {
        Self { strips: Vec::new(), rows: 0, length, tile: length.next_power_of_two() }
    }

    #[inline(always)]
    pub fn length(&self) -> usize {
        self.length
    }

    /// Adds a row of zeros, and returns its number.
    pub fn add(&mut self) -> usize {
        self.rows += 1;
        self.strips.resize(self.rows * self.length, Strip::default());
        self.rows - 1
    }

    /// Puts the same `tile` of all rows side by side, while they are still zero.
    ///
    /// A pass then reads memory in order, which the CPU can fetch ahead. Nor do the rows crowd a few sets of the
    /// cache when their length is near a power of two.
    pub fn interleave(&mut self, tile: usize) {
        self.tile = tile;
    }

    /// The sheets that lie before the tile of these.
    #[inline(always)]
    fn before(&self, sheets: &Range<usize>) -> usize {
        sheets.start & !(self.tile - 1)
    }

    /// How far these `sheets` of one row lie from those of the next.
    #[inline(always)]
    pub fn stride(&self, sheets: &Range<usize>) -> usize {
        self.tile.min(self.length - self.before(sheets))
    }

    #[inline(always)]
    fn start(&self, row: usize, sheets: &Range<usize>) -> usize {
        let (before, stride) = (self.before(sheets), self.stride(sheets));
        debug_assert!(sheets.end <= before + stride);
        before * self.rows + row * stride + (sheets.start - before)
    }

    /// Everything from these `sheets` of `row` on.
    #[inline(always)]
    pub fn onward(&self, row: usize, sheets: &Range<usize>) -> &[Strip] {
        self.strips.get(self.start(row, sheets)..).unwrap_or_default()
    }

    #[inline(always)]
    pub fn onward_mut(&mut self, row: usize, sheets: &Range<usize>) -> &mut [Strip] {
        let start = self.start(row, sheets);
        &mut self.strips[start..]
    }

    /// Those `sheets` alone.
    #[inline(always)]
    pub fn piece(&self, row: usize, sheets: &Range<usize>) -> &[Strip] {
        &self.onward(row, sheets)[..sheets.len()]
    }

    #[inline(always)]
    pub fn piece_mut(&mut self, row: usize, sheets: &Range<usize>) -> &mut [Strip] {
        &mut self.onward_mut(row, sheets)[..sheets.len()]
    }

    /// Those of two different rows.
    #[inline(always)]
    pub fn pair_mut(&mut self, rows: [usize; 2], sheets: &Range<usize>) -> [&mut [Strip]; 2] {
        let [first, second] = [self.start(rows[0], sheets), self.start(rows[1], sheets)];
        let ranges = [first..first + sheets.len(), second..second + sheets.len()];
        self.strips.get_disjoint_mut(ranges).expect("the rows differ")
    }

    /// A whole row, on a shelf that is not interleaved.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Strip] {
        self.piece(row, &(0..self.length))
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [Strip] {
        self.rows_mut(row..row + 1)
    }

    #[inline(always)]
    pub fn rows_mut(&mut self, rows: Range<usize>) -> &mut [Strip] {
        debug_assert!(self.length <= self.tile);
        &mut self.strips[rows.start * self.length..rows.end * self.length]
    }
}

/// `length` sheets, in pieces of `tile`.
#[inline(always)]
pub(crate) fn tiles(length: usize, tile: usize) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        end = length.min(start + tile);
        (start < end).then_some(start..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_rows_fill_the_shelf_in_the_order_of_a_pass() {
        let mut shelf = Shelf::new(5);
        let rows = [shelf.add(), shelf.add()];
        shelf.interleave(4);
        for row in rows {
            // Pieces may be shorter than a tile.
            for sheets in tiles(5, 2) {
                let strips = shelf.piece_mut(row, &sheets).iter_mut();
                strips.zip(sheets).for_each(|(strip, sheet)| *strip = 10 * row + sheet);
            }
        }
        assert_eq!(shelf.strips, [0, 1, 2, 3, 10, 11, 12, 13, 4, 14]);
        assert_eq!([shelf.stride(&(2..4)), shelf.stride(&(4..5))], [4, 1]);
        assert_eq!(shelf.pair_mut([1, 0], &(2..4)), [[12, 13], [2, 3]]);
    }
}
