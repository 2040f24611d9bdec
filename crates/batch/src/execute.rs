//! Works through a plan on the threads of the current rayon pool.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use orderpar_model::Ensemble;
use orderpar_sim::{Simd, Task};

use crate::frame::{Frame, Label};
use crate::mutex::locked;
use crate::plan::{Item, plan};
use crate::ranges::pieces;
use crate::{BatchError, Job, Shard, Store};

/// About how long a thread trains between two looks at the clock and at the signals.
const SLICE_SECONDS: f64 = 0.01;

/// How a job is run and watched.
pub struct Control<'a> {
    /// The vector instructions to use.
    pub simd: Simd,
    /// The part of the job to do.
    pub shard: Shard,
    /// The most work that a crash may cost.
    pub checkpoint_every: Duration,
    /// Asked often. Once it says yes, all threads save their state and return.
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
    /// Told often which fraction of this call's work is done.
    pub progress: &'a (dyn Fn(f64) + Sync),
}

/// What one call did.
#[derive(Debug, Clone, Copy, Default)]
pub struct Execution {
    /// The examples that it computed.
    pub examples: u64,
    /// Whether it left nothing lacking.
    pub is_complete: bool,
    /// The checkpoints that could not be restored, so that their runs began again.
    pub checkpoints_lost: u64,
}

/// Computes what `store` lacks of `job`.
pub fn execute(
    job: &Job,
    store: &dyn Store,
    control: &Control<'_>,
) -> Result<Execution, BatchError> {
    store.make_room(job);
    let items = plan(job, store, control.shard, rayon::current_num_threads());
    let crew = Crew {
        job,
        store,
        control,
        total_seconds: items
            .iter()
            .map(|item| {
                item.seconds(job)
                    * (1.0 - item.examples_done() as f64 / item.examples(job).max(1.0))
            })
            .sum(),
        done: Mutex::new((0.0, 0)),
        last_sync: Mutex::new(Instant::now()),
        has_failed: AtomicBool::new(false),
        checkpoints_lost: AtomicU64::new(0),
    };
    let (next, finished) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let outcomes = rayon::broadcast(|_| {
        while let Some(item) = items.get(next.fetch_add(1, Relaxed)).filter(|_| !crew.must_stop()) {
            let is_finished =
                crew.work_on(item).inspect_err(|_| crew.has_failed.store(true, Relaxed))?;
            finished.fetch_add(usize::from(is_finished), Relaxed);
        }
        Ok(())
    });
    let synced = store.sync();
    outcomes.into_iter().chain([synced]).collect::<Result<(), BatchError>>()?;
    Ok(Execution {
        examples: locked(&crew.done).1,
        is_complete: finished.into_inner() == items.len(),
        checkpoints_lost: crew.checkpoints_lost.load(Relaxed),
    })
}

/// Work that a thread has done since it last told the others.
#[derive(Default)]
struct Unreported {
    examples: u64,
    /// In whole runs of the item.
    runs: f64,
}

/// What the threads share.
struct Crew<'a> {
    job: &'a Job,
    store: &'a dyn Store,
    control: &'a Control<'a>,
    total_seconds: f64,
    /// Estimated seconds, and examples.
    done: Mutex<(f64, u64)>,
    last_sync: Mutex<Instant>,
    has_failed: AtomicBool,
    checkpoints_lost: AtomicU64,
}

impl Crew<'_> {
    fn must_stop(&self) -> bool {
        self.has_failed.load(Relaxed) || (self.control.should_stop)()
    }

    /// Tells whether the item is finished. If not, all that was done is saved.
    fn work_on(&self, item: &Item) -> Result<bool, BatchError> {
        let ensembles: Vec<Ensemble> =
            item.entries.iter().map(|&entry| self.job.entries[entry].ensemble.clone()).collect();
        let mut records = vec![Vec::new(); ensembles.len()];
        let mut finished = item.runs.start..item.runs.start;
        let mut checkpoints: Vec<Label> = item.checkpoint.iter().cloned().collect();
        let mut unreported = Unreported::default();
        for runs in pieces(item.runs.clone(), item.runs_per_task) {
            let mut task = self.start(item, &ensembles, runs.clone())?;
            if !self.train(item, &mut task, &runs, &mut checkpoints, &mut unreported)? {
                checkpoints.retain(|label| label.runs != runs);
                break;
            }
            records.iter_mut().zip(task.into_records()).for_each(|(all, new)| all.extend(new));
            finished.end = runs.end;
        }
        self.report(item, &mut unreported);
        for ((&entry, ensemble), records) in
            item.entries.iter().zip(&ensembles).zip(records).filter(|_| !finished.is_empty())
        {
            let examples = ensemble.examples().saturating_mul(finished.end - finished.start);
            self.store.add(
                Label {
                    keys: vec![self.job.entries[entry].key.clone()],
                    runs: finished.clone(),
                    examples,
                },
                &records,
            )?;
        }
        // A checkpoint may go only once the runs that replace it are safe.
        if !checkpoints.is_empty() || self.is_sync_due() {
            self.store.sync()?;
        }
        checkpoints.iter().try_for_each(|label| self.store.remove_checkpoint(label))?;
        Ok(finished == item.runs)
    }

    fn start(
        &self,
        item: &Item,
        ensembles: &[Ensemble],
        runs: Range<u64>,
    ) -> Result<Task, BatchError> {
        if let Some(label) = &item.checkpoint {
            let state = self.store.read_checkpoint(label);
            match state.and_then(|state| {
                Task::restore(ensembles, runs.clone(), self.control.simd, &state).ok()
            }) {
                Some(task) => return Ok(task),
                None => self.checkpoints_lost.fetch_add(1, Relaxed),
            };
        }
        Ok(Task::start(ensembles, runs, self.control.simd)?)
    }

    /// Trains until the task is finished, which it tells, or must stop. Notes each checkpoint that
    /// it writes in `checkpoints`.
    fn train(
        &self,
        item: &Item,
        task: &mut Task,
        runs: &Range<u64>,
        checkpoints: &mut Vec<Label>,
        unreported: &mut Unreported,
    ) -> Result<bool, BatchError> {
        let seconds_per_example = |&entry: &usize| self.job.entries[entry].cost.seconds_per_example;
        let seconds_per_step =
            item.runs_per_task as f64 * item.entries.iter().map(seconds_per_example).sum::<f64>();
        let mut steps = SLICE_SECONDS / seconds_per_step;
        let mut last_save = Instant::now();
        // A task that has just started has yet to report its first record.
        let mut reported = if task.examples_done() > 0 { task.share_done() } else { 0.0 };
        loop {
            let began = Instant::now();
            unreported.examples += task.advance((steps as u64).max(1))?;
            let before = std::mem::replace(&mut reported, task.share_done());
            unreported.runs += (reported - before) * (runs.end - runs.start) as f64;
            if task.is_finished() {
                return Ok(true);
            }
            // The estimate is for a fast machine; a slower one must still stop promptly.
            steps *= (SLICE_SECONDS / began.elapsed().as_secs_f64()).clamp(0.01, 2.0);
            steps = steps.clamp(1.0, (SLICE_SECONDS / seconds_per_step).max(1.0));
            self.report(item, unreported);
            let must_stop = self.must_stop();
            let is_due = must_stop || last_save.elapsed() >= self.control.checkpoint_every;
            if is_due && task.can_be_saved() {
                let keys =
                    item.entries.iter().map(|&entry| self.job.entries[entry].key.clone()).collect();
                let label = Label { keys, runs: runs.clone(), examples: task.examples_done() };
                self.store
                    .write_checkpoint(&|| Frame { label: label.clone(), payload: task.save() })?;
                checkpoints.retain(|earlier| earlier.runs != *runs);
                checkpoints.push(label);
                last_save = Instant::now();
            }
            if must_stop {
                return Ok(false);
            }
        }
    }

    fn report(&self, item: &Item, unreported: &mut Unreported) {
        let Unreported { examples, runs } = std::mem::take(unreported);
        let (seconds, total) = &mut *locked(&self.done);
        *seconds += item.seconds(self.job) * runs / (item.runs.end - item.runs.start) as f64;
        *total = total.saturating_add(examples);
        (self.control.progress)((*seconds / self.total_seconds).min(1.0));
    }

    fn is_sync_due(&self) -> bool {
        let last = &mut *locked(&self.last_sync);
        let is_due = last.elapsed() >= self.control.checkpoint_every;
        if is_due {
            *last = Instant::now();
        }
        is_due
    }
}
