//! How much a numerical average may cost.

/// How many nodes a numerical average spends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resolution {
    /// About 1e-9 for two fields, 1e-6 for four and 1e-3 beyond.
    Fine,
    /// Several times fewer nodes; its distance from `Fine` estimates the error.
    Coarse,
    /// As many nodes as `Coarse`, in other places, so that it errs in another way.
    Shifted(u8),
}

impl Resolution {
    /// The rules whose largest distance from the fine one gives its error. Among lattices, the true
    /// error exceeds that distance about once in a hundred times.
    pub const COARSER: [Self; 4] =
        [Self::Coarse, Self::Shifted(1), Self::Shifted(2), Self::Shifted(3)];
}
