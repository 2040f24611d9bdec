//! The averages of a few units at a time, from which those of a square loss on Σ w g follow.

/// Averages of two units a and b.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct PairAverages {
    /// ⟨g′_a g_b⟩.
    pub slope_value: f64,
    /// ⟨g′_a g′_b⟩, where a jump in g_b counts as a spike of g′_b.
    pub slope_slope: f64,
    /// ⟨g″_a g_b⟩, likewise.
    pub curvature_value: f64,
}

/// What a kind of unit supplies in order to override the general average.
pub(super) trait UnitAverages {
    fn response(&self, a: usize, b: usize) -> PairAverages;

    /// ⟨g′_a g′_b Δ²⟩.
    fn squared_error(&mut self, a: usize, b: usize) -> f64;
}
