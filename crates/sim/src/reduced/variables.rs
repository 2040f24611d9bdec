//! Where a two-layer chain keeps its numbers.

use orderpar_model::two_layer::Slopes;

use super::pool;
use crate::wiring::Wiring;

/// The chain's variables, in their order, in the lanes that move together.
pub(super) struct Variables<'a, R> {
    /// A, then C, of each branch or block, by rows.
    pub first_layer: &'a mut [R],
    /// Of each head in turn.
    pub w: &'a mut [R],
    pub theta: &'a mut [R],
    /// The averages of w and θ, if they are kept.
    pub averages: &'a mut [R],
    /// On the sphere, one over the squared length that each unit started with.
    pub inverse_lengths: &'a mut [R],
    /// If steps are pooled: w and θ with the steps of the batch so far, then the sums of each block's pool.
    pub pooled: &'a mut [R],
}

impl<'a, R> Variables<'a, R> {
    #[inline(always)]
    pub fn within(state: &'a mut [R], wiring: Wiring, is_on_sphere: bool) -> Self {
        let students = wiring.branches * wiring.students;
        let (first_layer, rest) =
            state.split_at_mut(wiring.parts() * wiring.moving() * wiring.axes());
        let (w, rest) = rest.split_at_mut(wiring.weights);
        let (theta, rest) = rest.split_at_mut(students);
        let (averages, rest) =
            rest.split_at_mut(if wiring.averages > 0 { wiring.weights + students } else { 0 });
        let (inverse_lengths, pooled) = rest.split_at_mut(if is_on_sphere { students } else { 0 });
        Self { first_layer, w, theta, averages, inverse_lengths, pooled }
    }
}

/// What one step works with, beside the variables.
pub(super) struct Scratch<'a, R> {
    /// z, then u, of each branch or block, for each token in turn.
    pub normals: &'a mut [R],
    /// B·ξ of each teacher unit.
    pub teacher_fields: &'a mut [R],
    /// The student's fields and what the rule makes of them. It ends with the pushes d in `by_field`.
    pub slopes: Slopes<'a, R>,
    pub spare: &'a mut [R],
}

impl<'a, R> Scratch<'a, R> {
    /// The numbers that it takes.
    pub const fn size(wiring: Wiring) -> usize {
        let Wiring { branches, teachers, blocks, tokens, .. } = wiring;
        let for_drift = if wiring.has_structure { 3 * wiring.moving() } else { 0 };
        branches * (tokens * blocks * wiring.axes() + teachers)
            + Slopes::<R>::size(wiring.pushes, wiring.weights)
            + pool::room(wiring)
            + for_drift
    }

    /// Whatever is not inlined works in `for_calls`.
    #[inline(always)]
    pub fn within(room: &'a mut [R], for_calls: &'a mut [R], wiring: Wiring) -> Self {
        let (normals, room) = room.split_at_mut(wiring.tokens * wiring.parts() * wiring.axes());
        let (teacher_fields, room) = room.split_at_mut(wiring.branches * wiring.teachers);
        let mut slopes = Slopes::within(room, wiring.pushes, wiring.weights);
        let spare = std::mem::replace(&mut slopes.scratch, for_calls);
        Self { normals, teacher_fields, slopes, spare }
    }
}

/// A, then C, of one branch or block.
#[inline(always)]
pub(super) fn part_of<R>(wiring: Wiring, first_layer: &mut [R], part: usize) -> &mut [R] {
    let length = wiring.moving() * wiring.axes();
    &mut first_layer[part * length..][..length]
}
