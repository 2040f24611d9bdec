//! What the engine asks of a model, and the random numbers that it gives it.

use std::ops::Range;

use ndarray::Array2;
use orderpar_math::lanes::Real;

use super::draws::Draws;
use crate::SimError;
use crate::records::Records;

/// All the random numbers of the current stride.
pub(super) struct Streams {
    /// For each branch or block: a normal for each of its vectors in each token, teachers first, and the χ² of the rest
    /// unless steps are pooled.
    pub inputs: Vec<Draws>,
    /// A normal and a chance, or else the normals of a typed model's random variables.
    pub labels: Option<Draws>,
    /// A perceptron teacher's step: a normal along the student's residual, and the χ² of the rest.
    pub drift: Option<Draws>,
    /// The step of each block and axis of a two-layer teacher: a normal for each residual, and the χ² of the rest.
    pub turns: Vec<Draws>,
    /// The chance that picks the cluster or task.
    pub sources: Option<Draws>,
    /// For each block, and each batch that ends in the stride, the columns of a Bartlett factor:
    /// the normals below the diagonal, and the χ² on it.
    pub columns: Vec<Vec<Draws>>,
}

impl Streams {
    pub fn iter(&self) -> impl Iterator<Item = &Draws> {
        self.inputs
            .iter()
            .chain(&self.labels)
            .chain(&self.drift)
            .chain(&self.turns)
            .chain(&self.sources)
            .chain(self.columns.iter().flatten())
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Draws> {
        self.inputs
            .iter_mut()
            .chain(&mut self.labels)
            .chain(&mut self.drift)
            .chain(&mut self.turns)
            .chain(&mut self.sources)
            .chain(self.columns.iter_mut().flatten())
    }
}

/// A model's step, and the meaning of its variables.
pub(super) trait Chain: Send {
    /// The variables of one run, given each part's vectors as `start::initial_coordinates` does.
    fn initial_state(&self, parts: &[Array2<f64>]) -> Vec<f64>;
    /// How many of all these `variables` a saved state holds. The others never change.
    fn saved(&self, variables: usize) -> usize {
        variables
    }

    /// Steps `state` through examples of the current stride, in the lanes from `first` on.
    fn learn<R: Real>(
        &mut self,
        state: &mut [R],
        streams: &Streams,
        first: usize,
        examples: Range<u64>,
    ) -> Result<(), SimError>;
    /// Adds the row of `run`, whose variables are `state`.
    fn record(&mut self, alpha: f64, run: usize, state: &[f64], records: &mut Records);
}
