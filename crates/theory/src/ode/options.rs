//! What the caller says about an integration.

/// How accurately to integrate, and how long to try.
#[derive(Clone, Copy)]
pub(crate) struct Options<'a> {
    /// A step may err by `absolute + relative · |y|` in each component. Both are positive.
    pub relative: f64,
    pub absolute: f64,
    /// Increasing times at which the slope may jump. No step crosses one, and the slope is only
    /// asked for a little inside the current piece.
    pub breakpoints: &'a [f64],
    /// The most steps in all, besides a few for each piece.
    pub max_steps: usize,
    /// A rough bound on the relaxation rates at a time, or zero if none is known.
    pub fastest: &'a dyn Fn(f64) -> f64,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            relative: 1e-10,
            absolute: 1e-12,
            breakpoints: &[],
            max_steps: 200_000,
            fastest: &|_| 0.0,
        }
    }
}
