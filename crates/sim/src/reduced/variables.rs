//! Where a two-layer chain keeps its numbers.

use super::pool;
use crate::wiring::Wiring;

/// The chain's variables, in their order, in the lanes that move together.
pub(super) struct Variables<'a, R> {
    /// A, then C, of each branch or block, by rows.
    pub first_layer: &'a mut [R],
    /// Of each head in turn.
    pub w: &'a mut [R],
    pub theta: &'a mut [R],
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
        let (w, rest) = rest.split_at_mut(wiring.heads * students);
        let (theta, rest) = rest.split_at_mut(students);
        let (inverse_lengths, pooled) = rest.split_at_mut(if is_on_sphere { students } else { 0 });
        Self { first_layer, w, theta, inverse_lengths, pooled }
    }
}

/// What one step works with, beside the variables.
pub(super) struct Scratch<'a, R> {
    /// z, then u, of each branch or block.
    pub normals: &'a mut [R],
    /// g of each teacher unit, and of each student unit. They hold the fields first.
    pub teacher_values: &'a mut [R],
    pub values: &'a mut [R],
    /// g′.
    pub slopes: &'a mut [R],
    /// d, in one branch.
    pub along: &'a mut [R],
    pub spare: &'a mut [R],
}

impl<'a, R> Scratch<'a, R> {
    /// The numbers that it takes.
    pub const fn room(wiring: Wiring) -> usize {
        let Wiring { branches, teachers, students, momenta, blocks, has_structure, .. } = wiring;
        let for_drift = if has_structure { 3 * (students + momenta) } else { 0 };
        branches * (blocks * (teachers + students + momenta) + teachers + 2 * students)
            + students
            + pool::room(wiring)
            + for_drift
    }

    #[inline(always)]
    pub fn within(room: &'a mut [R], wiring: Wiring) -> Self {
        let (normals, room) = room.split_at_mut(wiring.parts() * wiring.axes());
        let (teacher_values, room) = room.split_at_mut(wiring.branches * wiring.teachers);
        let (values, room) = room.split_at_mut(wiring.branches * wiring.students);
        let (slopes, room) = room.split_at_mut(wiring.branches * wiring.students);
        let (along, spare) = room.split_at_mut(wiring.students);
        Self { normals, teacher_values, values, slopes, along, spare }
    }
}

/// A, then C, of one branch or block.
#[inline(always)]
pub(super) fn part_of<R>(wiring: Wiring, first_layer: &mut [R], part: usize) -> &mut [R] {
    let length = wiring.moving() * wiring.axes();
    &mut first_layer[part * length..][..length]
}

/// Room for `count` numbers: among the `few` on the stack if they are enough, as an aligned allocation is slow.
#[inline(always)]
pub(super) fn room_in<'a, R: Copy>(
    few: &'a mut [R],
    many: &'a mut Vec<R>,
    count: usize,
) -> &'a mut [R] {
    if count <= few.len() {
        return &mut few[..count];
    }
    many.resize(count, few[0]);
    many
}
