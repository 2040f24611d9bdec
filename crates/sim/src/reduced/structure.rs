//! What sources, the sphere, an average and a drifting teacher add to the chain of a two-layer network.

use orderpar_math::lanes::Real;

use super::draws::Variates;
use super::factor::{self, Kick, product};
use super::variables::{Variables, part_of};
use crate::rules::sphere::shrinkage;
use crate::wiring::Wiring;

/// The number of each lane's cluster or task: the first whose bound is above the lane's `chance`.
#[inline(always)]
pub(super) fn pick_source<R: Real>(bounds: &[f64], chance: R) -> R {
    let mut number = chance.constant(0.0);
    for &bound in bounds {
        number = number + chance.constant(1.0).unless(chance.below(bound));
    }
    number
}

/// Turns teacher axis `n` of one block, by an angle of this cosine k and sine q, towards a random unit
/// vector outside the axes. That has the components u/r along the residuals, with r² = |u|² + s².
///
/// With p = C u/r, the column a of A becomes k a + q p. The residuals gain what a loses, as if an
/// example had pushed them by ((k − 1) p − q a)/r.
#[inline(always)]
pub(super) fn turn_axis<R: Real>(
    wiring: Wiring,
    (block, n): (&mut [R], usize),
    (cosine, sine): (f64, f64),
    drawn: Variates<'_>,
    room: &mut [R],
) {
    let (rows, token) = (wiring.moving(), block[0].token());
    let (a, c) = block.split_at_mut(rows * wiring.teachers);
    let (inside, room) = room.split_at_mut(rows);
    let (along, spare) = room.split_at_mut(rows);
    for row in 0..rows {
        inside[row] = drawn.get(token, row);
    }
    let outside: R = drawn.get(token, rows);
    let inverse = outside.constant(1.0) / product(inside, inside, outside).sqrt();
    for row in 0..rows {
        let towards =
            product(&inside[..row + 1], &c[row * rows..], outside.constant(0.0)) * inverse;
        let entry = &mut a[row * wiring.teachers + n];
        along[row] = (towards * (cosine - 1.0) - *entry * sine) * inverse;
        *entry = *entry * cosine + towards * sine;
    }
    factor::step(c, Kick { keep: 1.0, along, inside, spare, outside });
}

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

/// Moves each average this `share` of the way to what it is the average of.
#[inline(always)]
pub(super) fn follow_student<R: Real>(
    wiring: Wiring,
    variables: &mut Variables<'_, R>,
    share: f64,
) {
    let (rows, first) = (wiring.moving(), wiring.students + wiring.extras);
    for part in 0..wiring.parts() {
        let (a, c) =
            part_of(wiring, variables.first_layer, part).split_at_mut(rows * wiring.teachers);
        for (matrix, columns) in [(a, wiring.teachers), (c, rows)] {
            let (own, averages) = matrix.split_at_mut(first * columns);
            for (average, &entry) in averages.iter_mut().zip(&*own) {
                *average = *average * (1.0 - share) + entry * share;
            }
        }
    }
    for (average, &scalar) in
        variables.averages.iter_mut().zip(variables.w.iter().chain(&*variables.theta))
    {
        *average = *average * (1.0 - share) + scalar * share;
    }
}
