//! A unit of work that can be advanced, saved and restored.

use std::ops::Range;

use orderpar_kernels::snapshot::{BadSnapshot, Snapshot};
use orderpar_model::{Engine, Ensemble, Feature};
use serde::{Deserialize, Serialize};

use crate::microscopic::Microscopic;
use crate::plain::Plain;
use crate::records::Records;
use crate::trainer::{Networks, Trainer};
use crate::wiring::Wiring;
use crate::{STREAM_VERSION, SimError, Simd, cost, migration, reduced, shares_inputs};

/// Some runs of one ensemble, or one run of several ensembles that share their inputs.
pub struct Task {
    trainer: Box<dyn Trainer>,
    identity: Identity,
    /// The numbers of examples at which to record.
    steps: Vec<u64>,
    /// The examples that each run has seen.
    position: u64,
    records: Vec<Records>,
    /// The examples that each record goes through, and how many of them one call may.
    per_record: u64,
    reviewed_at_once: u64,
    /// The examples that the record at `position` has still to go through.
    unreviewed: u64,
    /// The position and state from before a long review, for as long as no later one can be saved.
    last_saveable: Option<(u64, Vec<u8>)>,
}

/// The input components that one call reviews: about 10 ms of work.
const REVIEWED_COMPONENTS: u64 = 1 << 24;

/// Tells a saved state from that of another task. The caller keeps track of the dynamics.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Identity {
    stream_version: u32,
    is_reduced: bool,
    seed: u64,
    size: usize,
    runs: Range<u64>,
    examples: u64,
}

#[derive(Serialize, Deserialize)]
struct Saved<Rows> {
    identity: Identity,
    position: u64,
    state: Snapshot,
    records: Vec<Rows>,
}

impl Task {
    /// Builds the networks and records α = 0, or begins to if that takes long.
    ///
    /// `runs` holds from one to [`Cost::runs_per_task`](crate::Cost) indices, and every ensemble
    /// [`shares_inputs`] with the first.
    pub fn start(ensembles: &[Ensemble], runs: Range<u64>, simd: Simd) -> Result<Self, SimError> {
        let mut task = Self::build(ensembles, runs, simd)?;
        task.record()?;
        Ok(task)
    }

    fn build(ensembles: &[Ensemble], runs: Range<u64>, simd: Simd) -> Result<Self, SimError> {
        let level = simd.level()?;
        let first = validate(ensembles, &runs)?;
        let records = ensembles.iter().map(|it| Records::new(it, runs.clone(), level)).collect();
        Ok(Self {
            trainer: match first.engine {
                Engine::Microscopic => Box::new(Microscopic::new(ensembles, runs.start, level)?),
                Engine::Plain => Box::new(Plain::new(first, runs.start)?),
                Engine::Reduced => reduced::trainer(first, runs.clone(), level)?,
            },
            identity: Identity {
                stream_version: STREAM_VERSION,
                is_reduced: first.engine == Engine::Reduced,
                seed: first.seed,
                size: first.size,
                runs,
                examples: first.examples(),
            },
            steps: first.steps.clone(),
            position: 0,
            records,
            per_record: first.reviewed(),
            // Below a hundred components, an example costs about the same whatever its size.
            reviewed_at_once: (REVIEWED_COMPONENTS
                / (first.size.max(100) * Wiring::of(&first.dynamics).vectors()) as u64)
                .max(1),
            unreviewed: 0,
            last_saveable: None,
        })
    }

    /// Trains each run on about `steps` more examples, or goes on with a record that takes long.
    ///
    /// Returns how far [`Self::examples_done`] rose. After an error the task is of no further use.
    pub fn advance(&mut self, steps: u64) -> Result<u64, SimError> {
        let (before, stride) = (self.examples_done(), self.trainer.stride());
        let whole = |examples: u64| examples.checked_next_multiple_of(stride).unwrap_or(u64::MAX);
        let mut goal = whole(self.position.saturating_add(steps.max(1)));
        let mut reviewed = 0;
        if self.unreviewed > 0 {
            goal = whole(self.position);
            self.record()?;
        }
        while self.position < goal && self.unreviewed == 0 && !self.is_finished() {
            let next_record = self.steps[self.records_taken()];
            reviewed = self.per_record.saturating_add(reviewed);
            if next_record <= goal && reviewed > self.reviewed_at_once {
                goal = whole(next_record);
                if self.per_record > self.reviewed_at_once && self.last_saveable.is_none() {
                    self.last_saveable = Some((self.position, self.save()));
                }
            }
            let end = next_record.min(goal);
            self.trainer.learn(self.position..end)?;
            self.position = end;
            if end == next_record {
                self.record()?;
            }
        }
        if self.unreviewed == 0 {
            self.last_saveable = None;
        }
        Ok(self.examples_done() - before)
    }

    /// The examples in the state that [`Self::save`] gives, summed over runs and ensembles. Runs
    /// that diverged count in full.
    pub fn examples_done(&self) -> u64 {
        let runs = self.identity.runs.end - self.identity.runs.start;
        let position = self.last_saveable.as_ref().map_or(self.position, |saved| saved.0);
        position.saturating_mul(runs * self.records.len() as u64)
    }

    /// The share of the work that is done, with the passes over a training set.
    pub fn share_done(&self) -> f64 {
        let work = |position: u64, records: usize| {
            position as f64 + self.per_record as f64 * records as f64
        };
        let done = work(self.position, self.records_taken()) - self.unreviewed as f64;
        done / work(self.identity.examples, self.steps.len()).max(1.0)
    }

    /// Whether every run has made its last record or diverged.
    pub fn is_finished(&self) -> bool {
        self.position == self.identity.examples && self.unreviewed == 0
    }

    /// Whether there is a state to save, which there is once α = 0 has been recorded.
    pub fn can_be_saved(&self) -> bool {
        self.unreviewed == 0 || self.last_saveable.is_some()
    }

    /// For each ensemble, the [`Ensemble::run_length`] values of each run in turn. A run's rows are NaN
    /// from where it diverged, or from where an unfinished task stands.
    pub fn into_records(self) -> Vec<Vec<f64>> {
        self.records.into_iter().map(|records| records.into_table(self.steps.len())).collect()
    }

    /// Those of the first ensemble at the end, unless its run has diverged or the engine has no vectors.
    pub fn networks(&self) -> Option<Networks> {
        (self.is_finished() && self.records[0].any_live())
            .then(|| self.trainer.networks(self.identity.size))?
    }

    /// The whole state, with the generators and the records so far. It has no checksum.
    pub fn save(&self) -> Vec<u8> {
        if let Some((_, bytes)) = &self.last_saveable {
            return bytes.clone();
        }
        let mut state = Snapshot::default();
        self.trainer.save(&mut state);
        let records = self.records.iter().map(Records::rows).collect();
        let saved =
            Saved { identity: self.identity.clone(), position: self.position, state, records };
        let measured = Vec::from_iter(self.records.iter().map(Records::measured));
        postcard::to_stdvec(&(saved, measured))
            .expect("numbers and lists of known length always serialise")
    }

    /// The task that gave `bytes`, which had these ensembles and runs but any SIMD level.
    pub fn restore(
        ensembles: &[Ensemble],
        runs: Range<u64>,
        simd: Simd,
        bytes: &[u8],
    ) -> Result<Self, SimError> {
        let mut task = Self::build(ensembles, runs, simd)?;
        let (saved, measured) = migration::saved_task::<Saved<Vec<Vec<f64>>>>(bytes)?;
        let (position, end) = (saved.position, task.identity.examples);
        let can_stop = position == end || position < end && task.trainer.can_resume_at(position);
        if saved.identity != task.identity || saved.records.len() != ensembles.len() || !can_stop {
            return Err(BadSnapshot.into());
        }
        task.position = position;
        let taken = task.records_taken();
        let measured = measured.into_iter().chain(std::iter::repeat(Vec::new()));
        for (records, saved) in task.records.iter_mut().zip(saved.records.into_iter().zip(measured))
        {
            records.restore(saved, taken)?;
        }
        let mut reader = saved.state.into_reader();
        task.trainer.restore(&mut reader)?;
        reader.finish()?;
        task.trainer.retire(&task.records);
        Ok(task)
    }

    /// Draws the random numbers of the remaining examples and trains nothing, so that a benchmark
    /// can tell their share of the time.
    pub fn draw_only(mut self) {
        let stride = self.trainer.stride() as usize;
        for example in (self.position..self.identity.examples).step_by(stride) {
            self.trainer.draw_only(example);
        }
    }

    fn records_taken(&self) -> usize {
        self.steps.partition_point(|&step| step <= self.position)
    }

    fn record(&mut self) -> Result<(), SimError> {
        self.unreviewed = self.trainer.review(self.position, self.reviewed_at_once)?;
        if self.unreviewed > 0 {
            return Ok(());
        }
        self.trainer.record(self.position as f64 / self.identity.size as f64, &mut self.records);
        self.records.iter_mut().try_for_each(Records::check_formulas)?;
        self.trainer.retire(&self.records);
        if !self.records.iter().any(Records::any_live) {
            self.position = self.identity.examples;
        }
        Ok(())
    }
}

/// The first ensemble, if all can go in one task with these runs.
fn validate<'a>(ensembles: &'a [Ensemble], runs: &Range<u64>) -> Result<&'a Ensemble, SimError> {
    let require = |holds, reason| if holds { Ok(()) } else { Err(SimError::Invalid(reason)) };
    let (first, others) = ensembles.split_first().ok_or(SimError::Invalid("no ensemble"))?;
    require(
        !runs.is_empty() && runs.end - runs.start <= cost(first).runs_per_task,
        "no runs, or too many for one task",
    )?;
    require(
        others.iter().all(|other| shares_inputs(first, other)),
        "the ensembles do not share their inputs",
    )?;
    require(
        first.steps.first() == Some(&0) && first.steps.is_sorted_by(|a, b| a < b),
        "the steps to record must rise from zero",
    )?;
    let has_whole_batches =
        |it: &Ensemble| it.steps.iter().all(|step| step.is_multiple_of(it.dynamics.batch()));
    require(ensembles.iter().all(has_whole_batches), "records must fall on whole batches")?;
    let has_room = |it: &Ensemble| {
        let (wiring, ranges) = (Wiring::of(&it.dynamics), it.dynamics.spectrum().ranges(it.size));
        let least = match it.engine {
            Engine::Reduced => wiring.axes() + 1,
            _ if it.dynamics.is_wide(it.size) && wiring.blocks == 1 && !it.dynamics.has_drift() => {
                wiring.teachers
            }
            _ => wiring.vectors() + 1,
        };
        ranges.iter().all(|block| block.len() >= least)
    };
    require(
        ensembles.iter().all(has_room),
        "simulation.N must exceed the number of weight vectors, in each block",
    )?;
    require(
        first.dynamics.supports(Feature::Engine(first.engine)).is_ok(),
        "this engine does not support the problem",
    )?;
    Ok(first)
}
