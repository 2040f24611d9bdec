//! What a task asks of an engine.

use std::ops::Range;

use ndarray::Array2;
use orderpar_kernels::snapshot::{BadSnapshot, Reader, Snapshot};

use crate::SimError;
use crate::records::Records;

/// The networks of one run.
#[derive(Debug, Clone)]
pub struct Networks {
    /// B, with a row for each unit.
    pub teacher: Array2<f64>,
    /// J with all of w and then θ: of the student, and of its average if one is kept.
    pub students: Vec<(Array2<f64>, Vec<f64>)>,
}

/// An engine at work on some runs.
pub(crate) trait Trainer: Send {
    /// Inputs are drawn for this many examples at once, so a snapshot is whole only at multiples.
    fn stride(&self) -> u64;
    /// Whether any release can have saved a state after so many examples.
    fn can_resume_at(&self, position: u64) -> bool {
        position.is_multiple_of(self.stride())
    }

    /// Draws the random numbers of the stride that starts at `example`, and does nothing with them.
    fn draw_only(&mut self, example: u64);
    /// Trains on the examples with these numbers, which follow on from those of the last call.
    fn learn(&mut self, examples: Range<u64>) -> Result<(), SimError>;
    /// Goes through up to `examples` more of the training set and the test examples for the record
    /// at `position`, and returns how many that record still needs. The trainer cannot learn or be
    /// saved until it is taken.
    fn review(&mut self, _position: u64, _examples: u64) -> Result<u64, SimError> {
        Ok(0)
    }

    /// Adds a row for each live run to the records of each ensemble.
    fn record(&mut self, alpha: f64, records: &mut [Records]);
    /// Stops work on the runs that `records` shows to have diverged.
    fn retire(&mut self, records: &[Records]);
    /// Those of the first run just after a record, if the engine has vectors, which are of this size.
    fn networks(&self, _size: usize) -> Option<Networks> {
        None
    }

    fn save(&self, snapshot: &mut Snapshot);
    fn restore(&mut self, reader: &mut Reader) -> Result<(), BadSnapshot>;
}
