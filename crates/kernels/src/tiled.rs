//! Vectors of one length in one piece of memory.

use std::ops::Range;

/// The rows lie one after another, or tile by tile once they are interleaved. Every range of `segments` below
/// must then lie within one tile.
pub(crate) struct Tiled<Segment> {
    data: Vec<Segment>,
    rows: usize,
    /// The segments in a row, and in a tile. The second is a power of two.
    length: usize,
    tile: usize,
}

impl<Segment: Copy + Default> Tiled<Segment> {
    pub fn new(length: usize) -> Self {
        Self { data: Vec::new(), rows: 0, length, tile: length.next_power_of_two() }
    }

    #[inline(always)]
    pub fn length(&self) -> usize {
        self.length
    }

    /// Adds a row of zeros, and returns its number.
    pub fn add(&mut self) -> usize {
        self.rows += 1;
        self.data.resize(self.rows * self.length, Segment::default());
        self.rows - 1
    }

    /// Puts the same `tile` of all rows side by side, while they are still zero.
    ///
    /// A pass then reads memory in order, which the CPU can fetch ahead. Nor do the rows crowd a few sets of the
    /// cache when their length is near a power of two.
    pub fn interleave(&mut self, tile: usize) {
        self.tile = tile;
    }

    /// The segments that lie before the tile of these.
    #[inline(always)]
    fn before(&self, segments: &Range<usize>) -> usize {
        segments.start & !(self.tile - 1)
    }

    /// How far these `segments` of one row lie from those of the next.
    #[inline(always)]
    pub fn stride(&self, segments: &Range<usize>) -> usize {
        self.tile.min(self.length - self.before(segments))
    }

    #[inline(always)]
    fn start(&self, row: usize, segments: &Range<usize>) -> usize {
        let (before, stride) = (self.before(segments), self.stride(segments));
        debug_assert!(segments.end <= before + stride);
        before * self.rows + row * stride + (segments.start - before)
    }

    /// Everything from these `segments` of `row` on.
    #[inline(always)]
    pub fn onward(&self, row: usize, segments: &Range<usize>) -> &[Segment] {
        self.data.get(self.start(row, segments)..).unwrap_or_default()
    }

    #[inline(always)]
    pub fn onward_mut(&mut self, row: usize, segments: &Range<usize>) -> &mut [Segment] {
        let start = self.start(row, segments);
        &mut self.data[start..]
    }

    /// Some `segments` of a `row`.
    #[inline(always)]
    pub fn piece(&self, row: usize, segments: &Range<usize>) -> &[Segment] {
        &self.onward(row, segments)[..segments.len()]
    }

    #[inline(always)]
    pub fn piece_mut(&mut self, row: usize, segments: &Range<usize>) -> &mut [Segment] {
        &mut self.onward_mut(row, segments)[..segments.len()]
    }

    /// Some `segments` of two different rows.
    #[inline(always)]
    pub fn pair_mut(&mut self, rows: [usize; 2], segments: &Range<usize>) -> [&mut [Segment]; 2] {
        let [first, second] = [self.start(rows[0], segments), self.start(rows[1], segments)];
        let ranges = [first..first + segments.len(), second..second + segments.len()];
        self.data.get_disjoint_mut(ranges).expect("the rows differ")
    }

    /// A whole row, in an array that is not interleaved.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Segment] {
        self.piece(row, &(0..self.length))
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [Segment] {
        self.rows_mut(row..row + 1)
    }

    #[inline(always)]
    pub fn rows_mut(&mut self, rows: Range<usize>) -> &mut [Segment] {
        debug_assert!(self.length <= self.tile);
        &mut self.data[rows.start * self.length..rows.end * self.length]
    }
}

/// `length` segments, in pieces of `tile`.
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
    fn interleaved_rows_fill_the_array_in_the_order_of_a_pass() {
        let mut tiled = Tiled::new(5);
        let rows = [tiled.add(), tiled.add()];
        tiled.interleave(4);
        for row in rows {
            // Pieces may be shorter than a tile.
            for segments in tiles(5, 2) {
                let data = tiled.piece_mut(row, &segments).iter_mut();
                data.zip(segments).for_each(|(entry, segment)| *entry = 10 * row + segment);
            }
        }
        assert_eq!(tiled.data, [0, 1, 2, 3, 10, 11, 12, 13, 4, 14]);
        assert_eq!([tiled.stride(&(2..4)), tiled.stride(&(4..5))], [4, 1]);
        assert_eq!(tiled.pair_mut([1, 0], &(2..4)), [[12, 13], [2, 3]]);
    }
}
