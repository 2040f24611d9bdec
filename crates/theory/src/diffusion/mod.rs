//! Paths of dm = F(m) dα + √(D(m)/N) dW, where F and D are the mean and the covariance of what one
//! example adds to the order parameters. Terms of order 1/N in the drift are left out.
//!
//! A model supplies F and the kicks as a `Process`. The random numbers are the theory's own, and the
//! same for every experiment and N.

mod process;
mod splitting;
#[cfg(test)]
mod tests;

use rand::SeedableRng;
use rayon::prelude::*;

use crate::{PathRequest, Paths, Random, TheoryError, budget};
pub(crate) use process::{Loss, Process};
pub(crate) use splitting::Splitting;

/// One path in so many is also taken with steps twice as long.
const PATHS_PER_TWIN: usize = 4;

/// A path that takes so many times the work of the first has met a singularity.
const STALLED: f64 = 30.0;

/// The most numbers that an ensemble may hold: 2 GiB.
const MOST_VALUES: f64 = (1_u64 << 28) as f64;

/// What one path has recorded.
#[derive(Default)]
pub(crate) struct Path {
    /// Its rows, as far as it came.
    pub values: Vec<f64>,
    /// Those of its coarse twin, if it has one.
    pub coarse: Vec<f64>,
    /// About how many seconds of work it was.
    pub seconds: f64,
    pub loss: Option<Loss>,
}

/// A way to take paths, for one thread.
pub(crate) trait Walker {
    /// The next path, which ends once it has taken more than its `allowance` in seconds.
    fn walk(&mut self, random: Random, has_twin: bool, allowance: f64) -> Path;
}

/// The paths that `request` asks for, with rows of this `width`.
pub(crate) fn ensemble<W: Walker>(
    request: PathRequest,
    width: usize,
    walker: impl Fn() -> W + Sync + Send,
) -> Result<Paths, TheoryError> {
    let (count, length) = (request.count, request.alphas.len() * width);
    if count as f64 * length as f64 > MOST_VALUES {
        return TheoryError::unavailable(format!(
            "the paths would take over 2 GiB; lower `theory.paths` to {}, or record fewer points",
            (MOST_VALUES / length as f64).floor()
        ));
    }
    let random = |index: usize| Random::seed_from_u64(index as u64);
    let allowance = budget::PATHS / count as f64;
    let pilot = walker().walk(random(0), false, allowance);
    if pilot.seconds > allowance {
        return TheoryError::unavailable(
            "the paths would take over half an hour; lower `theory.paths` or `time.alpha_max`",
        );
    }
    let twins = count.div_ceil(PATHS_PER_TWIN);
    let allowance = allowance.min(1.0).max(STALLED * pilot.seconds);
    let mut paths = Paths { values: vec![f64::NAN; count * length], ..Paths::default() };
    let rest: Vec<(Vec<f64>, Option<Loss>)> = (paths.values.par_chunks_mut(length).enumerate())
        .map_init(walker, |walker, (index, values)| {
            let path = walker.walk(random(index), index < twins, allowance);
            values[..path.values.len()].copy_from_slice(&path.values);
            (path.coarse, path.loss)
        })
        .collect();
    for (index, (coarse, loss)) in rest.into_iter().enumerate() {
        paths.coarse.extend(coarse);
        paths.coarse.resize(twins.min(index + 1) * length, f64::NAN);
        paths.loss = paths.loss.or(loss.map(|it| it.0));
    }
    Ok(paths)
}
