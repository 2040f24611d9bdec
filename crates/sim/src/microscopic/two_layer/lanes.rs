//! Four numbers side by side: the slots of a block, or some units.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;
use orderpar_kernels::Update;
use orderpar_kernels::bank::Bank;
use orderpar_kernels::block::SLOTS;
use orderpar_math::lanes::Pack;

use crate::microscopic::learner::Place;

pub(super) type Four<S> = Pack<f64x4<S>>;

/// Turns the slots of four units into the units of four slots, or back.
#[inline(always)]
fn transposed<S: Simd>([Pack([a]), Pack([b]), Pack([c]), Pack([d])]: [Four<S>; 4]) -> [Four<S>; 4] {
    let (even, odd) = (a.interleave(c), b.interleave(d));
    let (early, late) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
    [Pack([early.0]), Pack([early.1]), Pack([late.0]), Pack([late.1])]
}

/// For each slot, the fields of the four units from `first` on. Beyond the last of the `places`, the first stands in.
#[inline(always)]
pub(super) fn fields_by_slot<S: Simd>(
    simd: S,
    banks: &[Bank],
    places: &[Place],
    first: usize,
) -> [Four<S>; SLOTS] {
    let mut units = [Pack([f64x4::splat(simd, 0.0)]); 4];
    for (unit, fields) in (first..).zip(&mut units) {
        let place = places.get(unit).unwrap_or(&places[0]);
        *fields = Pack([f64x4::load_array_ref(simd, banks[place.bank].fields(place.row))]);
    }
    transposed(units)
}

/// Gives up to four `places` their `pushes` in each slot, and the share of themselves that they `keep`.
#[inline(always)]
pub(super) fn hand_over_block<S: Simd>(
    bank: &mut Bank,
    places: &[Place],
    keep: f64,
    pushes: [Four<S>; SLOTS],
) {
    for (Pack([along]), place) in transposed(pushes).iter().zip(places) {
        bank.learn_block(place.row, Update { keep, along: **along });
    }
}

/// (a + b) + (c + d) in every lane. The lanes beyond so many `units` are zero.
#[inline(always)]
pub(super) fn total<S: Simd>(Pack([terms]): Four<S>, units: usize) -> Four<S> {
    // The next example waits for it, and an exchange between the halves is slow.
    if units <= 2 {
        let low = terms.split().0;
        let pair = low + low.slide_within_blocks::<1>(low);
        return Pack([pair.combine(pair)]);
    }
    let pairs = terms + terms.slide_within_blocks::<1>(terms);
    Pack([pairs + pairs.rotate_elements_left::<2>()])
}
