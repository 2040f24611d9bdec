//! How much a numerical average may cost.

/// How many nodes a numerical average spends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resolution {
    /// About 1e-9 for two fields, 1e-6 for four and 1e-3 beyond.
    Fine,
    /// Several times fewer nodes; its distance from `Fine` estimates the error.
    Coarse,
    /// The same on a lattice that has this one of its shifts, and so errs in another way.
    Shifted(u8),
}
