//! Opens what jobs of format 1 have stored.

use orderpar_model::Ensemble;

use crate::job::Entry;

/// The cost by which such a job gave its runs to shards. It did not store who owns them.
pub(crate) fn seconds_per_run(Entry { ensemble, .. }: &Entry) -> f64 {
    let examples = ensemble.examples() as f64 + 4.0 * ensemble.steps.len() as f64;
    examples * orderpar_sim::format_1_seconds_per_example(ensemble)
}

/// The `values` of so many `runs`. Those of format 1 end with their rows, and get NaN for each ε_g that
/// an audit would have measured.
pub(crate) fn with_audit(ensemble: &Ensemble, runs: u64, values: Vec<f64>) -> Vec<f64> {
    let (rows, whole) = (ensemble.rows_length(), ensemble.run_length());
    if rows == whole || values.len() as u64 != runs.saturating_mul(rows as u64) {
        return values;
    }
    let unknown = std::iter::repeat_n(f64::NAN, whole - rows);
    values.chunks(rows).flat_map(|run| run.iter().copied().chain(unknown.clone())).collect()
}
