//! A checked experiment.

/// How the theory treats a variable whose step is of order one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FastVariables {
    /// Average over its stationary law, which is the limit N → ∞.
    Exact,
    /// Replace it by its mean, as in Riegler 1997, (3.67).
    MeanField,
}
