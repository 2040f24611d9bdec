//! Takes the paths of the diffusion for a table, and adds what they predict.

use std::ops::Range;

use orderpar_compare::{Diffusion, EscapeTimes, Prediction, Runs, Table};
use orderpar_model::{Automatic, Case};
use orderpar_theory::{Gauge, PATHS_BUDGET, PathRequest, Paths, TheoryError};
use rayon::prelude::*;

use crate::theory::built_in;
use crate::theory::memo::Memo;

/// The most numbers that the paths at one N may hold: 2 GiB.
const MOST_VALUES: f64 = (1_u64 << 28) as f64;

/// A path has met a singularity once it takes so many times the work of a trial, and at least so many seconds.
const STALLED: f64 = 30.0;
const LEAST_STALLED_SECONDS: f64 = 0.1;

/// One path in four has a twin, with half its steps.
const WITH_TWINS: f64 = 1.125;

/// The paths of one case for one table.
pub(crate) struct PathSource<'a> {
    case: &'a Case,
    size: usize,
    alphas: Vec<f64>,
    memo: Memo<'a>,
}

impl<'a> PathSource<'a> {
    pub fn new(case: &'a Case, table: &Table, memo: Memo<'a>) -> Self {
        let size = table.size.expect("paths are taken at some N");
        let case = case.at(size);
        Self { case, size, alphas: Diffusion::alphas_for(case, table), memo }
    }

    /// The numbers that one path records.
    pub fn values_each(&self) -> f64 {
        (self.alphas.len() * self.case.observables.recorded().len()) as f64
    }

    /// The cost of one path, by a trial. It is infinite if that takes more than the `allowance`.
    pub fn seconds_each(&self, allowance: f64) -> Result<f64, TheoryError> {
        let trial = Gauge::current().part(0.0, || self.block(&self.request(1..2, allowance)))?;
        Ok(if trial.seconds > allowance { f64::INFINITY } else { WITH_TWINS * trial.seconds })
    }

    fn request(&self, indices: Range<u64>, allowance: f64) -> PathRequest<'_> {
        let (size, init) = (self.size, self.case.dynamics.init);
        PathRequest { size, indices, allowance, init, alphas: &self.alphas }
    }

    fn block(&self, request: &PathRequest<'_>) -> Result<Paths, TheoryError> {
        self.memo.get(self.case, request, || built_in::paths(self.case, request))
    }

    fn all(&self) -> Result<Paths, TheoryError> {
        let count = self.case.theory.paths;
        if count as f64 * self.values_each() > MOST_VALUES {
            return Err(TheoryError::Unavailable(format!(
                "the paths would take over 2 GiB; lower `theory.paths` to {}, or record fewer points",
                (MOST_VALUES / self.values_each()).floor()
            )));
        }
        // Further looks answer to a budget of their own.
        let limited = if self.case.auto.paths { Automatic::FIRST_PATHS } else { count };
        let seconds = self.seconds_each(PATHS_BUDGET / limited as f64)?;
        if seconds.is_infinite() {
            return Err(TheoryError::Unavailable(
                "the paths would take over half an hour; lower `theory.paths` or `time.alpha_max`"
                    .to_owned(),
            ));
        }
        let (allowance, gauge) = (LEAST_STALLED_SECONDS.max(STALLED * seconds), Gauge::current());
        let requests = Vec::from_iter(blocks(count).map(|it| self.request(it, allowance)));
        // What is kept takes no time, and so has no share in the progress.
        let known: Vec<Option<Paths>> =
            requests.par_iter().map(|it| self.memo.known(self.case, it)).collect();
        let share = 1.0 / known.iter().filter(|it| it.is_none()).count() as f64;
        let take = |(known, request): (Option<Paths>, _)| {
            known.map_or_else(|| gauge.part(share, || self.block(request)), Ok)
        };
        let blocks: Vec<_> = known.into_par_iter().zip(&requests).map(take).collect();
        let mut all = Paths::default();
        for block in blocks {
            let Paths { values, coarse, loss, .. } = block?;
            all.values.extend(values);
            all.coarse.extend(coarse);
            all.loss = all.loss.or(loss);
        }
        Ok(all)
    }

    /// Adds the paths to `table`, and their times to its `escapes`.
    pub fn add_to(
        &self,
        table: &mut Table,
        prediction: &Prediction,
        escapes: Option<&mut EscapeTimes>,
    ) {
        let Self { case, ref alphas, .. } = *self;
        let diffusion = match self.all() {
            Err(error) => Diffusion::unavailable(&error.to_string()),
            Ok(found) => {
                let [paths, coarse] = [found.values, found.coarse]
                    .map(|values| Runs::of_paths(case, table, prediction, alphas, values));
                if let Some((escapes, escape)) = escapes.zip(case.escape) {
                    // Beside runs, the paths are timed from the same records.
                    let last = table.alphas[table.alphas.len() - 1];
                    let all = &alphas[..alphas.partition_point(|&it| it <= last)];
                    let records = if table.runs > 0 { &table.alphas } else { all };
                    escapes.add_paths(&paths, &coarse, escape, records);
                }
                Diffusion::new(&paths, &coarse, found.loss.as_deref())
            }
        };
        table.add_diffusion(case, prediction, diffusion);
    }
}

/// The first `count` paths in the blocks that are kept. A block ends at each count of two significant digits
/// from 100 on, so a further look reuses all that there are.
fn blocks(count: u64) -> impl Iterator<Item = Range<u64>> {
    let from = move |start: u64| {
        let length = 10_u64.pow(start.max(1000).ilog10() - 1);
        (start < count).then(|| start..count.min(start + length))
    };
    std::iter::successors(from(0), move |block| from(block.end))
}
