//! The return of a two-layer chain's students to the lengths that they started with.

use orderpar_math::lanes::Real;

use super::factor::product;
use super::variables::{Variables, part_of};
use crate::rules::sphere::shrinkage;
use crate::wiring::Wiring;

/// The rows of A and of C that belong to one unit in one block.
#[inline(always)]
fn vector_of<R>(wiring: Wiring, first_layer: &mut [R], block: usize, unit: usize) -> [&mut [R]; 2] {
    let (a, c) =
        part_of(wiring, first_layer, block).split_at_mut(wiring.moving() * wiring.teachers);
    [
        &mut a[unit * wiring.teachers..][..wiring.teachers],
        &mut c[unit * wiring.moving()..][..unit + 1],
    ]
}

#[inline(always)]
pub(super) fn return_to_sphere<R: Real>(wiring: Wiring, variables: &mut Variables<'_, R>) {
    for unit in 0..wiring.students {
        let inverse = variables.inverse_lengths[unit];
        let mut length = inverse.constant(0.0);
        for block in 0..wiring.blocks {
            let [inside, outside] = vector_of(wiring, variables.first_layer, block, unit);
            length = product(outside, outside, product(inside, inside, length));
        }
        let factor = shrinkage(length * inverse);
        for block in 0..wiring.blocks {
            let [inside, outside] = vector_of(wiring, variables.first_layer, block, unit);
            for entry in inside {
                *entry = *entry * factor;
            }
            for entry in outside {
                *entry = *entry * factor;
            }
        }
    }
}
