//! Opens what jobs of format 1 have stored.

use orderpar_kernels::snapshot::BadSnapshot;
use serde::de::DeserializeOwned;

use crate::SimError;

/// Measured errors by ensemble, run and record.
type Measured = Vec<Vec<Vec<f64>>>;

/// A saved task, and the measured errors that follow it. Format 1 has none.
pub(crate) fn saved_task<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, Measured), SimError> {
    let (task, rest) = postcard::take_from_bytes(bytes).map_err(|_| BadSnapshot)?;
    match postcard::take_from_bytes(rest) {
        _ if rest.is_empty() => Ok((task, Vec::new())),
        Ok((measured, [])) => Ok((task, measured)),
        _ => Err(BadSnapshot.into()),
    }
}
