//! The two precisions of the loops over N.
//!
//! Every sum keeps a cache line of partial sums, eight of `f64` or sixteen of `f32`, and adds them in
//! a fixed order at the end. A CPU with narrower vectors makes several passes, and gets the same bits.

use fearless_simd::prelude::*;
use fearless_simd::{SimdFloatElement, f32x4, f32x16, f64x4, f64x8};

use crate::block::{SLOTS, WIDTH};
use crate::line::{Line, Octet};

/// Partial sums for each input of a block.
pub(crate) type Sums<T> = [<T as Number>::Line; SLOTS];

/// A precision.
pub(crate) trait Number: SimdFloatElement + Default + PartialEq + From<f32> {
    type Line: Copy + Default + Send;
    /// The weights that meet one segment of inputs.
    type Segment: Copy + Default + Send;
    /// The numbers in a line.
    const PER_LINE: usize = 64 / size_of::<Self>();
    const IS_SINGLE: bool = size_of::<Self>() == 4;
    /// The segments after which the partial sums are added up, and go on in `f64`.
    const SPAN: usize;

    fn in_line(line: &mut Self::Line) -> &mut [Self];
    /// The weights from `offset` to the end of their line.
    fn in_segment(segment: &Self::Segment, offset: usize) -> &[Self];
    fn in_segment_mut(segment: &mut Self::Segment, offset: usize) -> &mut [Self];
    /// The total of each input's partial sums.
    fn totals<S: Simd>(simd: S, sums: &Sums<Self>) -> [f64; SLOTS];
}

impl Number for f64 {
    type Line = Octet;
    type Segment = [Octet; 2];
    const SPAN: usize = 1 << 60;

    #[inline(always)]
    fn in_line(line: &mut Octet) -> &mut [f64] {
        &mut line.0
    }

    #[inline(always)]
    fn in_segment(segment: &[Octet; 2], offset: usize) -> &[f64] {
        &segment[offset / 8].0[offset % 8..]
    }

    #[inline(always)]
    fn in_segment_mut(segment: &mut [Octet; 2], offset: usize) -> &mut [f64] {
        &mut segment[offset / 8].0[offset % 8..]
    }

    #[inline(always)]
    fn totals<S: Simd>(simd: S, sums: &Sums<Self>) -> [f64; SLOTS] {
        let mut halves = [f64x4::splat(simd, 0.0); SLOTS];
        for slot in 0..SLOTS {
            let (low, high) = f64x8::simd_from(simd, sums[slot].0).split();
            halves[slot] = low + high;
        }
        let [a, b, c, d] = halves;
        let ((a, b), (c, d)) = (a.deinterleave(b), c.deinterleave(d));
        let (even, odd) = (a + b).deinterleave(c + d);
        *(even + odd)
    }
}

impl Number for f32 {
    type Line = Line<f32, WIDTH>;
    type Segment = Self::Line;
    /// Round-off grows as the root of the terms in a sum. With 64, a field is good to 2e-7 at any N.
    const SPAN: usize = 64;

    #[inline(always)]
    fn in_line(line: &mut Self::Line) -> &mut [f32] {
        &mut line.0
    }

    #[inline(always)]
    fn in_segment(segment: &Self::Segment, offset: usize) -> &[f32] {
        &segment.0[offset..]
    }

    #[inline(always)]
    fn in_segment_mut(segment: &mut Self::Segment, offset: usize) -> &mut [f32] {
        &mut segment.0[offset..]
    }

    #[inline(always)]
    fn totals<S: Simd>(simd: S, sums: &Sums<Self>) -> [f64; SLOTS] {
        let mut quarters = [f32x4::splat(simd, 0.0); SLOTS];
        for slot in 0..SLOTS {
            let (low, high) = f32x16::simd_from(simd, sums[slot].0).split();
            let (low, high) = (low + high).split();
            quarters[slot] = low + high;
        }
        // Sums of neighbours would compile to horizontal additions, which are slow.
        let [a, b, c, d] = quarters;
        let ((a, c), (b, d)) = (a.interleave(c), b.interleave(d));
        let (early, late) = (a + c).interleave(b + d);
        let totals = early + late;
        *totals.combine(totals).widen().0
    }
}
