//! An example, and what a pair of networks does with it.

use ndarray::{Array1, Array2, s};
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};

use crate::observed::Survey;
use crate::records::{Records, Reviewed};
use crate::{Networks, SimError};

/// All that is random in one example.
#[derive(Clone, PartialEq)]
pub(crate) struct Example {
    /// ξ before any spectrum or cluster, with a row for each branch of a tree or for each token.
    pub inputs: Array2<f64>,
    /// A standard normal, for the noise on the label.
    pub noise: f64,
    /// Uniform on [0, 1): the label is flipped if this is below λ.
    pub chance: f64,
    /// Uniform on [0, 1): it picks the cluster or task.
    pub pick: f64,
    /// N standard normals for each teacher unit, if they drift.
    pub drift: Array1<f64>,
    /// A standard normal for each random variable of a typed model.
    pub normals: Array1<f64>,
    /// B c, if the teacher acts on that in place of ξ.
    pub teacher_fields: Option<Array1<f64>>,
}

/// The vectors before the first example, one in each row.
pub(crate) struct Start {
    pub teacher: Array2<f64>,
    pub student: Array2<f64>,
    /// In each block of a single branch, the orthonormal axes of the teacher.
    pub axes: Array2<f64>,
}

/// A teacher and its student.
pub(crate) trait Network: Send {
    /// Learns the example with this number in the run.
    fn learn(&mut self, example: &Example, step: u64) -> Result<(), SimError>;

    /// What ε_t is the mean of, with the noise at α = 0. For a test example after so many steps, what
    /// ε_g is the mean of.
    fn loss(&self, example: &Example, test: Option<u64>) -> Result<f64, SimError>;

    /// `survey` has the test examples of real inputs.
    fn record(&self, alpha: f64, reviewed: (Reviewed, Option<&dyn Survey>), records: &mut Records);

    fn networks(&self) -> Networks;
    fn save(&self, snapshot: &mut Snapshot);
    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot>;
}

/// Gram–Schmidt on the rows. The second round removes the round-off of the first.
pub(super) fn orthonormal(mut vectors: Array2<f64>) -> Array2<f64> {
    for index in 0..vectors.nrows() {
        let (basis, mut vector) = (vectors.slice(s![..index, ..]), vectors.row(index).to_owned());
        for _ in 0..2 {
            vector -= &basis.t().dot(&basis.dot(&vector));
        }
        vectors.row_mut(index).assign(&(&vector / vector.dot(&vector).sqrt()));
    }
    vectors
}
