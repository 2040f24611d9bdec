//! Takes the paths of the diffusion for a table, and adds what they predict.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use orderpar_compare::{Diffusion, EscapeTimes, Prediction, Runs, Table};
use orderpar_model::{Case, Dynamics};
use orderpar_theory::{PathRequest, Paths, TheoryError};

use crate::built_in;

/// The most values that are remembered, which take 64 MB.
const MOST_VALUES: usize = 8_000_000;

/// The dynamics, N, the number of paths, and their α.
type Request = (Arc<Dynamics>, usize, usize, Vec<f64>);

/// The latest paths. They depend on no seed and on nothing in `check`, so many cases and calls need the same.
#[derive(Default)]
pub(crate) struct RecentPaths(Mutex<VecDeque<(Request, Paths)>>);

impl RecentPaths {
    fn get(&self, case: &Case, request: PathRequest<'_>) -> Result<Paths, TheoryError> {
        let key =
            (Arc::clone(&case.dynamics), request.size, request.count, request.alphas.to_vec());
        let recent = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, paths)) = recent().iter().find(|it| it.0 == key) {
            return Ok(paths.clone());
        }
        let paths = built_in::paths(case, request)?;
        let mut recent = recent();
        recent.extend((paths.values.len() <= MOST_VALUES).then(|| (key, paths.clone())));
        while recent.iter().map(|it| it.1.values.len()).sum::<usize>() > MOST_VALUES {
            recent.pop_front();
        }
        Ok(paths)
    }
}

/// Adds so many paths of `case` to `table`, and their times to its `escapes`.
pub(crate) fn add_paths(
    (case, count): (&Case, usize),
    prediction: &Prediction,
    table: &mut Table,
    escapes: Option<&mut EscapeTimes>,
    recent: &RecentPaths,
) {
    let Some(size) = table.size else { return };
    let alphas = Diffusion::alphas_for(case, table);
    let request = PathRequest { size, count, init: case.dynamics.init, alphas: &alphas };
    let diffusion = match recent.get(case, request) {
        Err(error) => Diffusion::unavailable(&error.to_string()),
        Ok(found) => {
            let [paths, coarse] = [found.values, found.coarse]
                .map(|values| Runs::of_paths(case, table, prediction, &alphas, values));
            if let Some((escapes, escape)) = escapes.zip(case.escape) {
                // Beside runs, the paths are timed from the same records.
                let all = &alphas
                    [..alphas.partition_point(|&it| it <= table.alphas[table.alphas.len() - 1])];
                escapes.add_paths(
                    &paths,
                    &coarse,
                    escape,
                    if table.runs > 0 { &table.alphas } else { all },
                );
            }
            Diffusion::new(&paths, &coarse, found.loss.as_deref())
        }
    };
    table.add_diffusion(case, prediction, diffusion);
}
