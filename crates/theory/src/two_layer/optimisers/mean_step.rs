//! The mean of a step V ← (1 + hΩ + hX) V + h d ξᵀ, where X and d depend on the example and h = 1/N.

use ndarray::{Array2, s};

use crate::two_layer::linalg::plus_transpose;
use crate::two_layer::state::State;

/// The averages that such a step needs. The rows are those of J and then of any momentum.
pub struct MeanStep {
    /// Ω.
    pub steady: Array2<f64>,
    /// ⟨d zᵀ + X A⟩.
    pub inside: Array2<f64>,
    /// ⟨d pᵀ + X P⟩.
    pub outside: Array2<f64>,
    /// ⟨d dᵀ⟩.
    pub square: Array2<f64>,
}

impl MeanStep {
    /// The change of `state` over h = `time`. It leaves out the products of X with itself and with d,
    /// which are of order h and have no closed form.
    pub fn drift(mut self, state: &State, time: f64) -> State {
        let units = state.units();
        if time != 0.0 && state.rows() > units {
            // J follows the momentum as the step leaves it.
            let mut carried = Array2::eye(state.rows());
            carried.slice_mut(s![..units, units..]).diag_mut().fill(time);
            for part in [&mut self.steady, &mut self.inside, &mut self.outside, &mut self.square] {
                *part = carried.dot(part);
            }
            self.square = self.square.dot(&carried.t());
        }
        let kept = self.steady.dot(&state.outside);
        let mut half = &kept + &self.outside;
        if time != 0.0 {
            half.scaled_add(time, &(0.5 * kept + self.outside).dot(&self.steady.t()));
        }
        state.first_layer_drift(
            self.steady.dot(&state.inside) + self.inside,
            plus_transpose(&half) + self.square,
        )
    }
}
