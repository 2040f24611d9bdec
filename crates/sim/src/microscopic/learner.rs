//! What the engine asks of a rule, and the choice of one for an ensemble.

use std::ops::Range;

use orderpar_model::two_layer::OrderParameters;
use orderpar_model::{Ensemble, Model};

use super::bank::Bank;
use super::committee::CommitteeLearner;
use super::kernels::SLOTS;
use super::perceptron::PerceptronLearner;
use super::source::LabelNoise;
use super::two_layer::TwoLayerLearner;
use super::vectors::initial_vectors;
use crate::SimError;
use crate::records::Records;
use crate::rules::committee::Stepper;
use crate::rules::rates::{PerceptronRates, TwoLayerRates};
use crate::simd::Level;
use crate::snapshot::{Reader, Snapshot};
use crate::wiring::{Wiring, has_drift, varies};

/// Where a vector is kept.
#[derive(Debug, Clone, Copy)]
pub(super) struct Unit {
    pub bank: usize,
    pub row: usize,
}

/// The vectors of one ensemble.
#[derive(Default)]
pub(super) struct Units {
    pub teachers: Vec<Unit>,
    pub students: Vec<Unit>,
    /// Under matrix momentum, one for each student.
    pub momenta: Vec<Unit>,
}

impl Units {
    pub fn iter(&self) -> impl Iterator<Item = &Unit> {
        self.teachers.iter().chain(&self.students).chain(&self.momenta)
    }

    /// Measures Q and R in flushed banks.
    pub fn measure(&self, banks: &[Bank], state: &mut OrderParameters) {
        // The branches of a tree have no inputs in common.
        let overlap = |a: &Unit, b: &Unit| {
            if a.bank == b.bank { banks[a.bank].overlap(a.row, b.row) } else { 0.0 }
        };
        for (i, student) in self.students.iter().enumerate() {
            for (k, other) in self.students[..=i].iter().enumerate() {
                let q = overlap(student, other);
                (state.q[[i, k]], state.q[[k, i]]) = (q, q);
            }
            for (n, teacher) in self.teachers.iter().enumerate() {
                state.r[[i, n]] = overlap(student, teacher);
            }
        }
    }
}

/// A rule at work on its rows of the banks.
pub(super) trait Learner: Send {
    fn units(&self) -> &Units;
    /// Learns these examples, which are all in the current block.
    fn learn(
        &mut self,
        examples: Range<u64>,
        banks: &mut [Bank],
        noise: &LabelNoise,
    ) -> Result<(), SimError>;
    /// The loss on each input whose fields the banks hold. Its noise is at the index of its slot.
    fn losses(&mut self, banks: &[Bank], noise: &LabelNoise) -> [f64; SLOTS];
    /// Clears away the round-off that builds up over many steps. The banks are flushed.
    fn tidy(&mut self, banks: &mut [Bank]);
    /// Measures the vectors. The banks are flushed.
    fn record(
        &mut self,
        alpha: f64,
        training_error: Option<f64>,
        banks: &[Bank],
        records: &mut Records,
    );
    fn save(&self, snapshot: &mut Snapshot);
    fn restore(&mut self, reader: &mut Reader) -> Result<(), SimError>;
}

/// Puts the initial vectors of `run` in the banks, and returns the learner that moves them.
pub(super) fn learner(
    ensemble: &Ensemble,
    run: u64,
    banks: &mut [Bank],
    level: Level,
) -> Result<Box<dyn Learner>, SimError> {
    let (dynamics, size) = (&ensemble.dynamics, ensemble.size);
    let mut units = Units::default();
    for (branch, bank) in banks.iter_mut().enumerate() {
        let mut vectors = initial_vectors(ensemble, run, branch, level)?;
        let students = vectors.split_off(Wiring::of(dynamics).teachers);
        let unit = |row| Unit { bank: branch, row };
        let add_teacher = if has_drift(dynamics) { Bank::add } else { Bank::add_fixed };
        units.teachers.extend(vectors.into_iter().map(|vector| unit(add_teacher(bank, vector))));
        units.students.extend(students.into_iter().map(|vector| unit(bank.add(vector))));
    }
    Ok(match &dynamics.model {
        Model::Perceptron(model) => {
            let rates = PerceptronRates::new(model, size, varies(dynamics));
            Box::new(PerceptronLearner::new(model, rates, units, &mut banks[0], level))
        }
        Model::TwoLayer(model) => {
            let rates = TwoLayerRates::new(model, size, varies(dynamics));
            match Stepper::new(model, size) {
                None => Box::new(TwoLayerLearner::new(model, rates, units, level)),
                Some(stepper) => Box::new(CommitteeLearner::new(
                    model,
                    rates,
                    stepper,
                    units,
                    &mut banks[0],
                    level,
                )),
            }
        }
    })
}
