//! The running average of a student, which follows every step.

use orderpar_kernels::matrices::Role;
use orderpar_kernels::weights::{Arithmetic, Weights};

use super::followed::Followed;
use super::learner::{Place, Places};

/// Adds a copy of each student to the averages in `places`.
pub(super) fn begin(places: &mut Places, branches: &mut [Weights]) {
    for &Place { branch, row } in &places.students {
        let weights = &mut branches[branch];
        let row = weights.add(weights.vector(row).to_vec(), Role::Moving, Arithmetic::Double);
        weights.watch(row, false);
        places.averages.push(Place { branch, row });
    }
}

/// Moves the averaged vectors this `share` of the way to the students, which may be `followed`.
pub(super) fn follow(
    places: &Places,
    followed: Option<&Followed>,
    share: f64,
    branches: &mut [Weights],
) {
    for (unit, (student, average)) in places.students.iter().zip(&places.averages).enumerate() {
        let weights = &mut branches[student.branch];
        if unit == 0 || student.branch > 0 {
            // All that moves in this branch lies between its first student and that one's average.
            weights.flush_rows(student.row..average.row);
        }
        weights.blend(average.row, (1.0 - share, share), student.row);
        for (borrowed, teacher) in followed.iter().flat_map(|vectors| vectors.borrowed(unit)) {
            weights.blend(average.row, (1.0, share * borrowed), teacher);
        }
    }
}
