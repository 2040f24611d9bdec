//! What the engine asks of those who move its vectors.

use std::ops::Range;

use ndarray::Array2;
use orderpar_kernels::block::SLOTS;
use orderpar_kernels::matrices::Role;
use orderpar_kernels::noise::LabelNoise;
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};
use orderpar_kernels::weights::Weights;
use orderpar_model::two_layer::OrderParameters;

use crate::SimError;
use crate::observed::Survey;
use crate::records::{Records, Reviewed};

/// Where a vector is kept.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub branch: usize,
    pub row: usize,
}

/// The vectors of one ensemble.
#[derive(Default)]
pub(super) struct Places {
    pub teachers: Vec<Place>,
    pub students: Vec<Place>,
    /// The optimiser's extra vectors.
    pub extras: Vec<Place>,
    /// With batches, each student as it was when the current one began.
    pub frozen: Vec<Place>,
    /// The average of each student, if one is kept.
    pub averages: Vec<Place>,
}

impl Places {
    pub fn iter(&self) -> impl Iterator<Item = &Place> {
        self.teachers
            .iter()
            .chain(&self.students)
            .chain(&self.extras)
            .chain(&self.frozen)
            .chain(&self.averages)
    }

    /// Adds so many extra vectors of zeros after the students, in their one branch.
    pub fn add_extras(&mut self, count: usize, weights: &mut Weights) {
        let beside = self.students[0].row;
        self.extras.extend(
            (0..count).map(|_| Place { branch: 0, row: weights.add_zero(Role::Moving, beside) }),
        );
    }

    /// Measures Q and R of these `students` on settled weights.
    pub fn measure(&self, students: &[Place], branches: &[Weights], state: &mut OrderParameters) {
        // The branches of a tree have no inputs in common.
        let overlap = |a: &Place, b: &Place| {
            if a.branch == b.branch { branches[a.branch].overlap(a.row, b.row) } else { 0.0 }
        };
        for (i, student) in students.iter().enumerate() {
            for (k, other) in students[..=i].iter().enumerate() {
                let q = overlap(student, other);
                (state.q[[i, k]], state.q[[k, i]]) = (q, q);
            }
            for (n, teacher) in self.teachers.iter().enumerate() {
                state.r[[i, n]] = overlap(student, teacher);
            }
        }
    }
}

/// The settled vectors in these `places`, as rows.
pub(super) fn vectors(places: &[Place], branches: &[Weights], size: usize) -> Array2<f64> {
    Array2::from_shape_fn((places.len(), size), |(unit, index)| {
        let Place { branch, row } = places[unit];
        branches[branch].vector(row)[index / 8].0[index % 8]
    })
}

/// The examples of one block that a record goes through.
#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub(super) enum Examined {
    /// They are from the training set, and each has its noise at the index of its slot.
    Stored(LabelNoise),
    /// They are those from number `first` on, of the test at this `position`.
    Fresh { position: u64, first: u64 },
}

impl Examined {
    pub fn noise(&self) -> Option<&LabelNoise> {
        if let Self::Stored(noise) = self { Some(noise) } else { None }
    }
}

/// A rule at work on its rows of the weights.
pub(super) trait Learner: Send {
    fn places(&self) -> &Places;
    /// All of w and then θ: as they stand, and their average if one is kept.
    fn scalars(&self) -> [&[f64]; 2] {
        [&[], &[]]
    }

    /// Tells the weights which fields it needs of the block that starts at `example`.
    fn prepare(&mut self, _example: u64, _branches: &mut [Weights]) {}

    /// Learns these examples, which are all in the current block.
    fn learn(
        &mut self,
        examples: Range<u64>,
        branches: &mut [Weights],
        noise: &LabelNoise,
    ) -> Result<(), SimError>;
    /// The loss or the error on each example whose fields the weights hold.
    fn losses(
        &mut self,
        branches: &mut [Weights],
        examples: &Examined,
    ) -> Result<[f64; SLOTS], SimError>;
    /// Settles its rows in the flushed weights, and clears away the round-off that builds up over many steps.
    fn tidy(&mut self, branches: &mut [Weights]);
    /// Clears away the round-off that would show in a record. The weights are settled.
    fn polish(&mut self, _branches: &mut [Weights]) {}
    /// Measures the vectors, on the examples of a survey if the inputs are real. The weights are settled.
    fn record(
        &mut self,
        alpha: f64,
        reviewed: (Reviewed, Option<&dyn Survey>),
        branches: &[Weights],
        records: &mut Records,
    );
    fn save(&self, snapshot: &mut Snapshot);
    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot>;
}
