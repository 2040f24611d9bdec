//! The order parameters that the variables of a two-layer chain stand for.

use ndarray::Array2;
use orderpar_math::linalg::dot;

use crate::wiring::Wiring;

/// Q and R of one run, with each block's part multiplied by its `weight`. `teacher_rows` has L of
/// each branch or block.
pub(super) fn overlaps(
    wiring: Wiring,
    teacher_rows: &[f64],
    state: &[f64],
    weight: impl Fn(usize) -> f64,
) -> (Array2<f64>, Array2<f64>) {
    let (Wiring { teachers, students, blocks, .. }, moving) = (wiring, wiring.moving());
    let units = wiring.branches * students;
    let (mut q, mut r) =
        (Array2::zeros((units, units)), Array2::zeros((units, wiring.branches * teachers)));
    for (part, variables) in state.chunks(moving * wiring.axes()).take(wiring.parts()).enumerate() {
        let ((a, c), branch, weight) =
            (variables.split_at(moving * teachers), part / blocks, weight(part % blocks));
        let add = |sum: &mut f64, term: f64| {
            *sum = if part % blocks == 0 { weight * term } else { *sum + weight * term }
        };
        let vectors =
            || (branch * students..).zip(a.chunks(teachers).zip(c.chunks(moving)).take(students));
        for (i, (a_i, c_i)) in vectors() {
            for (k, (a_k, c_k)) in vectors() {
                add(&mut q[[i, k]], dot(a_i, a_k) + dot(c_i, c_k));
            }
            for n in 0..teachers {
                add(
                    &mut r[[i, branch * teachers + n]],
                    dot(a_i, &teacher_rows[(part * teachers + n) * teachers..]),
                );
            }
        }
    }
    (q, r)
}
