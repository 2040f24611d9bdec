//! The loops over N, in either precision: products of a block of inputs with weights and with
//! itself, and the update.
//!
//! Every sum keeps a cache line of partial sums, eight of `f64` or sixteen of `f32`, and adds them in
//! a fixed order at the end. A CPU with narrower vectors makes several passes, and gets the same bits.

use fearless_simd::prelude::*;
use fearless_simd::{SimdFloatElement, f32x4, f32x16, f64x4, f64x8};

use super::block::{SLOTS, Sheet, WIDTH};
use super::line::{Line, Octet};

/// Partial sums for each input of a block.
pub(super) type Sums<T> = [<T as Number>::Line; SLOTS];

/// A precision.
pub(super) trait Number: SimdFloatElement + Default + PartialEq + From<f32> {
    type Line: Copy + Default + Send;
    /// The weights that meet one [`Sheet`].
    type Strip: Copy + Default + Send;
    /// The numbers in a line.
    const PER_LINE: usize = 64 / size_of::<Self>();
    const IS_SINGLE: bool = size_of::<Self>() == 4;
    /// The sheets after which the partial sums are added up, and go on in `f64`.
    const SPAN: usize;

    fn in_line(line: &mut Self::Line) -> &mut [Self];
    /// The weights from `offset` to the end of their line.
    fn in_strip(strip: &mut Self::Strip, offset: usize) -> &mut [Self];
    /// The total of each input's partial sums.
    fn totals<S: Simd>(simd: S, sums: &Sums<Self>) -> [f64; SLOTS];
}

impl Number for f64 {
    type Line = Octet;
    type Strip = [Octet; 2];
    const SPAN: usize = 1 << 60;

    #[inline(always)]
    fn in_line(line: &mut Octet) -> &mut [f64] {
        &mut line.0
    }

    #[inline(always)]
    fn in_strip(strip: &mut [Octet; 2], offset: usize) -> &mut [f64] {
        &mut strip[offset / 8].0[offset % 8..]
    }

    #[inline(always)]
    fn totals<S: Simd>(simd: S, sums: &Sums<Self>) -> [f64; SLOTS] {
        let mut halves = [f64x4::splat(simd, 0.0); SLOTS];
        for slot in 0..SLOTS {
            let (low, high) = f64x8::simd_from(simd, sums[slot].0).split();
            halves[slot] = low + high;
        }
        *total_of_each(halves)
    }
}

impl Number for f32 {
    type Line = Line<f32, WIDTH>;
    type Strip = Self::Line;
    /// Round-off grows as the root of the terms in a sum. With 64, a field is good to 2e-7 at any N.
    const SPAN: usize = 64;

    #[inline(always)]
    fn in_line(line: &mut Self::Line) -> &mut [f32] {
        &mut line.0
    }

    #[inline(always)]
    fn in_strip(strip: &mut Self::Strip, offset: usize) -> &mut [f32] {
        &mut strip.0[offset..]
    }

    #[inline(always)]
    fn totals<S: Simd>(simd: S, sums: &Sums<Self>) -> [f64; SLOTS] {
        let mut quarters = [f32x4::splat(simd, 0.0); SLOTS];
        for slot in 0..SLOTS {
            let (low, high) = f32x16::simd_from(simd, sums[slot].0).split();
            let (low, high) = (low + high).split();
            quarters[slot] = low + high;
        }
        let totals = total_of_each(quarters);
        [totals[0].into(), totals[1].into(), totals[2].into(), totals[3].into()]
    }
}

/// The sum over each of four vectors of four lanes, as (a + b) + (c + d).
#[inline(always)]
fn total_of_each<S: Simd, V: SimdFloat<S>>([a, b, c, d]: [V; 4]) -> V {
    let ((a, b), (c, d)) = (a.deinterleave(b), c.deinterleave(d));
    let (even, odd) = (a + b).deinterleave(c + d);
    even + odd
}

/// J ← `keep` J + Σ `along` ξ over the inputs of a block.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Update<T> {
    pub keep: T,
    pub along: [T; SLOTS],
}

impl Update<f64> {
    pub const NONE: Self = Self { keep: 1.0, along: [0.0; SLOTS] };
}

/// The `count` of passes that a narrow level makes. Were their loop unrolled, the sums of one would stay
/// in registers that the next needs.
#[inline(always)]
fn parts(count: usize) -> usize {
    if count == 1 { 1 } else { std::hint::black_box(count) }
}

#[inline(always)]
fn zero<S: Simd, V: SimdFloat<S, Element: Number>>(simd: S) -> V {
    V::splat(simd, V::Element::default())
}

#[inline(always)]
fn load<S: Simd, V: SimdFloat<S>>(simd: S, values: &[V::Element]) -> V {
    V::from_slice(simd, &values[..V::LEN])
}

/// The components from `offset` on of each input.
#[inline(always)]
fn inputs<S: Simd, V: SimdFloat<S, Element: Number>>(
    simd: S,
    sheet: &Sheet,
    offset: usize,
) -> [V; SLOTS] {
    let mut inputs = [zero::<S, V>(simd); SLOTS];
    for slot in 0..SLOTS {
        let values = &sheet.0[slot][offset..][..V::LEN];
        for lane in 0..V::LEN {
            inputs[slot][lane] = values[lane].into();
        }
    }
    inputs
}

/// The weights of one row over some sheets.
pub(super) type Strips<'a, T> = &'a mut [<T as Number>::Strip];

/// Adds the product of each row with each input to its sums, which start afresh unless they `go_on`.
/// A row is the sum of its `TERMS`.
#[inline(always)]
pub(super) fn add_fields<S, T, V, const ROWS: usize, const TERMS: usize>(
    simd: S,
    block: &[Sheet],
    rows: [([Strips<T>; TERMS], &mut Sums<T>); ROWS],
    go_on: bool,
) where
    S: Simd,
    T: Number,
    V: SimdFloat<S, Element = T>,
{
    assert!(rows.iter().flat_map(|row| &row.0).all(|row| row.len() == block.len()));
    for part in 0..parts(T::PER_LINE / V::LEN) {
        let first = part * V::LEN % T::PER_LINE;
        let mut totals = [[zero::<S, V>(simd); SLOTS]; ROWS];
        if go_on {
            for row in 0..ROWS {
                for slot in 0..SLOTS {
                    totals[row][slot] = load(simd, &T::in_line(&mut rows[row].1[slot])[first..]);
                }
            }
        }
        for (index, sheet) in block.iter().enumerate() {
            for line in 0..WIDTH / T::PER_LINE {
                let offset = line * T::PER_LINE + first;
                let inputs = inputs::<S, V>(simd, sheet, offset);
                for row in 0..ROWS {
                    let mut weights: V =
                        load(simd, T::in_strip(&mut rows[row].0[0][index], offset));
                    for term in 1..TERMS {
                        weights +=
                            load::<S, V>(simd, T::in_strip(&mut rows[row].0[term][index], offset));
                    }
                    for slot in 0..SLOTS {
                        totals[row][slot] =
                            weights.mul_add_precise(inputs[slot], totals[row][slot]);
                    }
                }
            }
        }
        for row in 0..ROWS {
            for slot in 0..SLOTS {
                totals[row][slot]
                    .store_slice(&mut T::in_line(&mut rows[row].1[slot])[first..][..V::LEN]);
            }
        }
    }
}

/// The pairs (s, t) whose ξ_s·ξ_t is wanted.
pub(super) mod pairs {
    /// Those with t after s.
    pub const LATER: u8 = 0;
    /// Those with t = s too.
    pub const WITH_NORMS: u8 = 1;
    /// All, between two blocks.
    pub const ACROSS: u8 = 2;
}

/// Adds the product of input s of `earlier` and input t of `later` to `sums[s][t]`, for these
/// [`pairs`]. Unless they are `ACROSS`, the two blocks are the same.
#[inline(always)]
pub(super) fn add_products<S, T, V, const PAIRS: u8>(
    simd: S,
    [earlier, later]: [&[Sheet]; 2],
    sums: &mut [Sums<T>; SLOTS],
    go_on: bool,
) where
    S: Simd,
    T: Number,
    V: SimdFloat<S, Element = T>,
{
    // Sixteen sums of a narrow level would not fit in its registers, so it takes them in halves.
    let at_once = if PAIRS == pairs::ACROSS && size_of::<V>() < 64 { SLOTS / 2 } else { SLOTS };
    for part in 0..parts(T::PER_LINE / V::LEN) {
        let first = part * V::LEN % T::PER_LINE;
        add_some_products::<S, T, V, PAIRS>(simd, [earlier, later], sums, go_on, first, 0..at_once);
        if at_once < SLOTS {
            add_some_products::<S, T, V, PAIRS>(
                simd,
                [earlier, later],
                sums,
                go_on,
                first,
                at_once..SLOTS,
            );
        }
    }
}

/// The same for the partial sums from `first` on, and for some `slots` of the earlier block.
#[inline(always)]
fn add_some_products<S, T, V, const PAIRS: u8>(
    simd: S,
    [earlier, later]: [&[Sheet]; 2],
    sums: &mut [Sums<T>; SLOTS],
    go_on: bool,
    first: usize,
    slots: std::ops::Range<usize>,
) where
    S: Simd,
    T: Number,
    V: SimdFloat<S, Element = T>,
{
    let mut totals = [[zero::<S, V>(simd); SLOTS]; SLOTS];
    if go_on {
        for s in slots.clone() {
            for t in 0..SLOTS {
                totals[s][t] = load(simd, &T::in_line(&mut sums[s][t])[first..]);
            }
        }
    }
    for (earlier, later) in earlier.iter().zip(later) {
        for line in 0..WIDTH / T::PER_LINE {
            let offset = line * T::PER_LINE + first;
            let left = inputs::<S, V>(simd, earlier, offset);
            let right = if PAIRS == pairs::ACROSS { inputs(simd, later, offset) } else { left };
            for s in slots.clone() {
                for t in 0..SLOTS {
                    if is_wanted(PAIRS, s, t) {
                        totals[s][t] = left[s].mul_add_precise(right[t], totals[s][t]);
                    }
                }
            }
        }
    }
    for s in slots {
        for t in 0..SLOTS {
            if is_wanted(PAIRS, s, t) {
                totals[s][t].store_slice(&mut T::in_line(&mut sums[s][t])[first..][..V::LEN]);
            }
        }
    }
}

#[inline(always)]
const fn is_wanted(pairs: u8, s: usize, t: usize) -> bool {
    t > s || pairs == pairs::ACROSS || pairs == pairs::WITH_NORMS && t == s
}

/// Applies each row's update. Unless it `SCALES`, every `keep` is one.
#[inline(always)]
pub(super) fn apply<S, T, V, const ROWS: usize, const SCALES: bool>(
    simd: S,
    block: &[Sheet],
    rows: [Strips<T>; ROWS],
    updates: [Update<T>; ROWS],
) where
    S: Simd,
    T: Number,
    V: SimdFloat<S, Element = T>,
{
    assert!(rows.iter().all(|row| row.len() == block.len()));
    for (index, sheet) in block.iter().enumerate() {
        for part in 0..WIDTH / V::LEN {
            let offset = part * V::LEN;
            let inputs = inputs::<S, V>(simd, sheet, offset);
            for row in 0..ROWS {
                let place = &mut T::in_strip(&mut rows[row][index], offset)[..V::LEN];
                let mut weights = V::from_slice(simd, place);
                if SCALES {
                    weights *= updates[row].keep;
                }
                for slot in 0..SLOTS {
                    weights = inputs[slot]
                        .mul_add_precise(V::splat(simd, updates[row].along[slot]), weights);
                }
                weights.store_slice(place);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::microscopic::block::Block;
    use crate::microscopic::vectors::entries;
    use crate::random::{Generator, Purpose};
    use crate::simd::{dispatch, levels};

    const SIZE: usize = 112;
    const ALONG: [f32; SLOTS] = [0.1, -0.2, 0.3, 0.7];

    /// The fields of a row of ones after an update, then the products across two blocks.
    #[inline(always)]
    fn run<S: Simd, T: Number, V: SimdFloat<S, Element = T>>(
        simd: S,
        [old, new]: &[Block; 2],
    ) -> Vec<f64> {
        let mut row = vec![T::Strip::default(); old.sheets.len()];
        for (strip, offset) in (0..SIZE).map(|index| (index / WIDTH, index % WIDTH)) {
            T::in_strip(&mut row[strip], offset)[0] = 1.0.into();
        }
        let update = Update { keep: 0.5.into(), along: ALONG.map(T::from) };
        let (mut fields, mut products): (Sums<T>, [Sums<T>; SLOTS]) = Default::default();
        apply::<S, T, V, 1, true>(simd, &old.sheets, [&mut row], [update]);
        add_fields::<S, T, V, 1, 1>(simd, &new.sheets, [([&mut row], &mut fields)], false);
        add_products::<S, T, V, { pairs::ACROSS }>(
            simd,
            [&old.sheets, &new.sheets],
            &mut products,
            false,
        );
        [fields].iter().chain(&products).flat_map(|sums| T::totals(simd, sums)).collect()
    }

    /// The widest vectors are those of AVX-512, so this covers its layout on any CPU.
    #[test]
    fn every_width_gives_the_same_bits_and_the_plain_sums() {
        let (level, mut blocks) = (levels()[0], [Block::new(SIZE), Block::new(SIZE)]);
        let mut generator = Generator::from_key(0, 0, 0, Purpose::Drift);
        blocks.iter_mut().for_each(|block| generator.fill_normal(level, block));
        let [double, narrow_double, single, narrow_single] = dispatch!(level, simd => [
            run::<_, f64, f64x8<_>>(simd, &blocks),
            run::<_, f64, f64x4<_>>(simd, &blocks),
            run::<_, f32, f32x16<_>>(simd, &blocks),
            run::<_, f32, f32x4<_>>(simd, &blocks),
        ]);
        assert_eq!((&double, &single), (&narrow_double, &narrow_single));

        let [old, new] = &blocks;
        let product = |s: usize, t: usize| {
            entries(&old.input(level, s))
                .zip(entries(&new.input(level, t)))
                .map(|(a, b)| a * b)
                .sum::<f64>()
        };
        let field = |t| {
            0.5 * entries(&new.input(level, t)).sum::<f64>()
                + (0..SLOTS).map(|s| f64::from(ALONG[s]) * product(s, t)).sum::<f64>()
        };
        let plain = (0..SLOTS)
            .map(field)
            .chain((0..SLOTS * SLOTS).map(|it| product(it / SLOTS, it % SLOTS)));
        for ((double, single), plain) in double.iter().zip(single).zip(plain) {
            assert!((double - plain).abs() < 1e-13 && (single - plain).abs() < 1e-5);
        }
    }
}
