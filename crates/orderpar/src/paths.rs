//! Takes the paths of the diffusion for a table, and adds what they predict.

use orderpar_compare::{Diffusion, EscapeTimes, Prediction, Runs, Table};
use orderpar_model::Case;
use orderpar_theory::PathRequest;

use crate::built_in;

/// Adds so many paths of `case` to `table`, and their times to its `escapes`.
pub(crate) fn add_paths(
    (case, count): (&Case, usize),
    prediction: &Prediction,
    table: &mut Table,
    escapes: Option<&mut EscapeTimes>,
) {
    let Some(size) = table.size else { return };
    let alphas = Diffusion::alphas_for(case, table);
    let request = PathRequest { size, count, init: case.dynamics.init, alphas: &alphas };
    let diffusion = match built_in::paths(case, request) {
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
