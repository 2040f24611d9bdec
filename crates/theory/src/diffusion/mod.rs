//! Paths of dm = F(m) dα + √(D(m)/N) dW, where F and D are the mean and the covariance of what one
//! example adds to the order parameters. Terms of order 1/N in the drift are left out.
//!
//! A model supplies F and the kicks as a `Process`. The random numbers are the theory's own, and the
//! same for every experiment and N.

mod process;
mod splitting;
#[cfg(test)]
mod tests;

use orderpar_math::work;
use orderpar_model::PATHS_PER_TWIN;
use rand::SeedableRng;

use crate::{Gauge, PathRequest, Paths, Random, parallel};
pub(crate) use process::{Lost, Process};
pub(crate) use splitting::Splitting;

/// What one path has recorded.
#[derive(Default)]
pub(crate) struct Path {
    /// The path's rows, as far as it came.
    pub values: Vec<f64>,
    /// The rows of its coarse twin, if it has one.
    pub coarse: Vec<f64>,
}

/// A way to take paths, for one thread.
pub(crate) trait Walker {
    /// Adds the rows of a new `path`, as far as it comes.
    fn walk(&mut self, path: &mut Path, random: Random, has_twin: bool) -> Result<(), Lost>;
}

/// The paths that `request` asks for, with rows of this `width`.
pub(crate) fn ensemble<W: Walker>(
    request: &PathRequest,
    width: usize,
    walker: impl Fn() -> W + Sync,
) -> Paths {
    let (length, gauge) = (request.alphas.len() * width, Gauge::current());
    let count = request.indices.clone().count();
    let has_twin =
        |place: usize| (request.indices.start as usize + place).is_multiple_of(PATHS_PER_TWIN);
    let taken = parallel::map(count, |place| {
        let random = Random::seed_from_u64(request.indices.start + place as u64);
        let mut path = Path::default();
        let walk = || walker().walk(&mut path, random, has_twin(place));
        let (end, seconds) =
            gauge.part(1.0 / count as f64, || work::within(request.allowance, walk));
        (path, end.unwrap_or_else(|| Err(Lost::stalled())), seconds)
    });
    let whole = |rows: Vec<f64>| rows.into_iter().chain(std::iter::repeat(f64::NAN)).take(length);
    let mut paths = Paths::default();
    for (place, (path, end, seconds)) in taken.into_iter().enumerate() {
        paths.values.extend(whole(path.values));
        if has_twin(place) {
            paths.coarse.extend(whole(path.coarse));
        }
        paths.loss = paths.loss.or(end.err().map(|it| it.0));
        paths.seconds += seconds.min(2.0 * request.allowance);
    }
    paths
}
