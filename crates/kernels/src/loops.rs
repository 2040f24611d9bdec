//! The loops over N, in either precision: the update, and the products of a block of inputs with
//! weights and with itself. How many rows and blocks a loop takes at once changes no bit.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use crate::block::{InputSegment, SLOTS, WIDTH};
use crate::number::{Number, Sums};
use crate::simd::prefetch;

/// J ← `keep` J + Σ `along` ξ over the inputs of a block.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct Update<T> {
    /// By slot.
    pub along: [T; SLOTS],
    /// One, unless the vector decays.
    pub keep: T,
}

impl Update<f64> {
    /// The update that changes nothing.
    pub const NONE: Self = Self { keep: 1.0, along: [0.0; SLOTS] };

    #[inline(always)]
    pub(crate) fn is_none<S: Simd>(&self, simd: S) -> bool {
        f64x4::load_array_ref(simd, &self.along).simd_eq(0.0).all_true() && self.keep == 1.0
    }
}

/// The `count` of passes that a narrow level makes. Unrolling more than two would only lengthen the build.
#[inline(always)]
fn parts(count: usize) -> usize {
    if count <= 2 { count } else { std::hint::black_box(count) }
}

#[inline(always)]
fn zero<S: Simd, V: SimdFloat<S, Element: Number>>(simd: S) -> V {
    V::splat(simd, V::Element::default())
}

#[inline(always)]
fn load<S: Simd, V: SimdFloat<S>>(simd: S, values: &[V::Element]) -> V {
    V::from_slice(simd, &values[..V::LEN])
}

/// The components from `offset` on of the input in `slot`.
#[inline(always)]
fn input<S: Simd, V: SimdFloat<S, Element: Number>>(
    simd: S,
    segment: &InputSegment,
    slot: usize,
    offset: usize,
) -> V {
    let (mut input, values) = (zero::<S, V>(simd), &segment.0[slot][offset..][..V::LEN]);
    for lane in 0..V::LEN {
        input[lane] = values[lane].into();
    }
    input
}

/// The components from `offset` on of every input.
#[inline(always)]
fn inputs<S: Simd, V: SimdFloat<S, Element: Number>>(
    simd: S,
    segment: &InputSegment,
    offset: usize,
) -> [V; SLOTS] {
    let mut inputs = [zero::<S, V>(simd); SLOTS];
    for slot in 0..SLOTS {
        inputs[slot] = input(simd, segment, slot, offset);
    }
    inputs
}

/// Applies each row's update from each of the `blocks`, as far as they reach. Unless it `SCALES`, every `keep` is one.
#[inline(always)]
pub(crate) fn apply<S, T, V, const ROWS: usize, const BLOCKS: usize, const SCALES: bool>(
    simd: S,
    blocks: [&[InputSegment]; BLOCKS],
    mut rows: [&mut [T::Segment]; ROWS],
    updates: [&[Update<T>]; ROWS],
) where
    S: Simd,
    T: Number,
    V: SimdFloat<S, Element = T>,
{
    let (count, blocks) = of_one_length(blocks);
    for row in &mut rows {
        *row = &mut std::mem::take(row)[..count];
    }
    // Spread straight from memory. Of a copy, the compiler would shuffle the lanes apart.
    let mut along = [[[zero::<S, V>(simd); SLOTS]; BLOCKS]; ROWS];
    let mut keep = [[zero::<S, V>(simd); BLOCKS]; ROWS];
    for row in 0..ROWS {
        for block in 0..BLOCKS {
            keep[row][block] = V::splat(simd, updates[row][block].keep);
            for slot in 0..SLOTS {
                along[row][block][slot] = V::splat(simd, updates[row][block].along[slot]);
            }
        }
    }
    for index in 0..count {
        for part in 0..WIDTH / V::LEN {
            let offset = part * V::LEN;
            let mut weights = [zero::<S, V>(simd); ROWS];
            for row in 0..ROWS {
                weights[row] = load(simd, T::in_segment(&rows[row][index], offset));
            }
            for block in 0..BLOCKS {
                if SCALES {
                    for row in 0..ROWS {
                        weights[row] *= keep[row][block];
                    }
                }
                for slot in 0..SLOTS {
                    let input: V = input(simd, &blocks[block][index], slot, offset);
                    for row in 0..ROWS {
                        weights[row] = input.mul_add_precise(along[row][block][slot], weights[row]);
                    }
                }
            }
            for row in 0..ROWS {
                let place = T::in_segment_mut(&mut rows[row][index], offset);
                weights[row].store_slice(&mut place[..V::LEN]);
            }
        }
    }
}

/// Adds the product of each row with each input of the `blocks` to its `sums`, which start afresh unless
/// they `go_on`. The last rows count with their `base` parts added. If it `fetches_ahead`, the rows that follow
/// these in memory are brought into the cache meanwhile.
#[inline(always)]
pub(crate) fn add_fields<S, T, V, const ROWS: usize, const BLOCKS: usize, const BASE: usize>(
    simd: S,
    blocks: [&[InputSegment]; BLOCKS],
    mut rows: [&[T::Segment]; ROWS],
    mut base: [&[T::Segment]; BASE],
    sums: [&mut [Sums<T>]; ROWS],
    (go_on, fetches_ahead): (bool, bool),
) where
    S: Simd,
    T: Number,
    V: SimdFloat<S, Element = T>,
{
    let (count, blocks) = of_one_length(blocks);
    for row in &mut rows {
        *row = &row[..count];
    }
    for row in &mut base {
        *row = &row[..count];
    }
    for part in 0..parts(T::PER_LINE / V::LEN) {
        let first = part * V::LEN % T::PER_LINE;
        let mut totals = [[[zero::<S, V>(simd); SLOTS]; BLOCKS]; ROWS];
        if go_on {
            for row in 0..ROWS {
                for block in 0..BLOCKS {
                    for slot in 0..SLOTS {
                        let line = T::in_line(&mut sums[row][block][slot]);
                        totals[row][block][slot] = load(simd, &line[first..]);
                    }
                }
            }
        }
        for index in 0..count {
            // By the last part these rows are in the cache, and the way from memory is free.
            if fetches_ahead && first + V::LEN == T::PER_LINE {
                for row in rows {
                    prefetch(simd, row.as_ptr().wrapping_add(ROWS * count + index).cast());
                }
            }
            for line in 0..WIDTH / T::PER_LINE {
                let offset = line * T::PER_LINE + first;
                let mut weights = [zero::<S, V>(simd); ROWS];
                for row in 0..ROWS {
                    weights[row] = load(simd, T::in_segment(&rows[row][index], offset));
                }
                for row in 0..BASE {
                    weights[ROWS - BASE + row] +=
                        load::<S, V>(simd, T::in_segment(&base[row][index], offset));
                }
                for block in 0..BLOCKS {
                    for slot in 0..SLOTS {
                        let input: V = input(simd, &blocks[block][index], slot, offset);
                        for row in 0..ROWS {
                            let total = &mut totals[row][block][slot];
                            *total = weights[row].mul_add_precise(input, *total);
                        }
                    }
                }
            }
        }
        for row in 0..ROWS {
            for block in 0..BLOCKS {
                for slot in 0..SLOTS {
                    let line = T::in_line(&mut sums[row][block][slot]);
                    totals[row][block][slot].store_slice(&mut line[first..][..V::LEN]);
                }
            }
        }
    }
}

/// The length of the first of the `blocks`, and all cut to it, so that the loops need no checks.
#[inline(always)]
fn of_one_length<const BLOCKS: usize>(
    mut blocks: [&[InputSegment]; BLOCKS],
) -> (usize, [&[InputSegment]; BLOCKS]) {
    let count = blocks[0].len();
    for block in &mut blocks {
        *block = &block[..count];
    }
    (count, blocks)
}

/// The pairs (s, t) whose ξ_s·ξ_t is wanted.
pub(crate) mod pairs {
    /// The pairs with t after s.
    pub const LATER: u8 = 0;
    /// The pairs with t after s or equal to it.
    pub const WITH_NORMS: u8 = 1;
    /// All, between two blocks.
    pub const ACROSS: u8 = 2;
}

/// Adds the product of input s of `earlier` and input t of `later` to `sums[s][t]`, for these
/// [`pairs`]. Unless they are `ACROSS`, the two blocks are the same.
#[inline(always)]
pub(crate) fn add_products<S, T, V, const PAIRS: u8>(
    simd: S,
    [earlier, later]: [&[InputSegment]; 2],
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

/// Does [`add_products`] for the partial sums from `first` on, and for some `slots` of the earlier block.
#[inline(always)]
fn add_some_products<S, T, V, const PAIRS: u8>(
    simd: S,
    [earlier, later]: [&[InputSegment]; 2],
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

#[cfg(test)]
mod tests {
    use fearless_simd::{f32x4, f32x16, f64x4, f64x8};
    use orderpar_math::law::Inputs;

    use super::*;
    use crate::block::Block;
    use crate::random::Generator;
    use crate::simd::{dispatch, levels};
    use crate::vectors::entries;

    const SIZE: usize = 112;
    const ALONG: [f32; SLOTS] = [0.1, -0.2, 0.3, 0.7];

    /// The fields of a row of ones after an update, then the products across two blocks.
    #[inline(always)]
    fn run<S: Simd, T: Number, V: SimdFloat<S, Element = T>>(
        simd: S,
        [old, new]: &[Block; 2],
    ) -> Vec<f64> {
        let mut row = vec![T::Segment::default(); old.segments.len()];
        for (segment, offset) in (0..SIZE).map(|index| (index / WIDTH, index % WIDTH)) {
            T::in_segment_mut(&mut row[segment], offset)[0] = 1.0.into();
        }
        let update = Update { keep: 0.5.into(), along: ALONG.map(T::from) };
        let (mut fields, mut products): (Sums<T>, [Sums<T>; SLOTS]) = Default::default();
        apply::<S, T, V, 1, 1, true>(simd, [&old.segments], [&mut row], [&[update]]);
        let sums = [std::slice::from_mut(&mut fields)];
        add_fields::<S, T, V, 1, 1, 0>(simd, [&new.segments], [&row], [], sums, (false, false));
        add_products::<S, T, V, { pairs::ACROSS }>(
            simd,
            [&old.segments, &new.segments],
            &mut products,
            false,
        );
        [fields].iter().chain(&products).flat_map(|sums| T::totals(simd, sums)).collect()
    }

    /// The widest vectors are those of AVX-512, so this covers its layout on any CPU.
    #[test]
    fn every_width_gives_the_same_bits_and_the_plain_sums() {
        let (level, mut blocks) = (levels()[0], [Block::new(SIZE), Block::new(SIZE)]);
        let mut generator = Generator::new(0, 0, 0, 0);
        blocks.iter_mut().for_each(|block| block.draw(level, Inputs::Gaussian, &mut generator));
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
