//! What a run measures.

use ndarray::Array2;

/// What a run measures at one α.
pub struct Observation {
    /// The model's own recorded quantities.
    pub row: Vec<f64>,
    /// A over the length of the longest unit, in which a broken symmetry shows.
    pub directions: Array2<f64>,
    /// The fraction of the examples that has been visited.
    pub seen: f64,
    /// Of a sample of those.
    pub losses: Losses,
}

/// Sums over probed examples. The fresh loss leaves out the echo of the example's own visits,
/// which makes its expectation ε_p.
#[derive(Default)]
pub struct Losses {
    pub count: f64,
    pub stored: f64,
    pub fresh: f64,
    pub products: f64,
    pub fresh_squares: f64,
}

impl Losses {
    pub fn add(&mut self, stored: f64, fresh: f64) {
        self.count += 1.0;
        self.stored += stored;
        self.fresh += fresh;
        self.products += stored * fresh;
        self.fresh_squares += fresh * fresh;
    }
}
