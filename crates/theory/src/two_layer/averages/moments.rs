//! What the averages yield.

use ndarray::{Array1, Array2};

/// All that the equations of motion need to know of the examples.
#[derive(Debug, Clone)]
pub struct Moments {
    /// ⟨δ_i z_n⟩.
    pub inside: Array2<f64>,
    /// ⟨δ_i p_k⟩, for every vector k of the state.
    pub outside: Array2<f64>,
    /// ⟨δ_i δ_k⟩, at least for the pairs i ≤ k asked for.
    pub square: Array2<f64>,
    /// ∂ε_g/∂w_i.
    pub weight: Array1<f64>,
    /// ∂ε_g/∂θ_i = ⟨δ_i⟩.
    pub threshold: Array1<f64>,
}

impl Moments {
    pub fn zeros(students: usize, teachers: usize) -> Self {
        Self {
            inside: Array2::zeros((students, teachers)),
            outside: Array2::zeros((students, students)),
            square: Array2::zeros((students, students)),
            weight: Array1::zeros(students),
            threshold: Array1::zeros(students),
        }
    }

    pub fn scaled_add(&mut self, share: f64, other: &Self) {
        self.inside.scaled_add(share, &other.inside);
        self.outside.scaled_add(share, &other.outside);
        self.square.scaled_add(share, &other.square);
        self.weight.scaled_add(share, &other.weight);
        self.threshold.scaled_add(share, &other.threshold);
    }
}
