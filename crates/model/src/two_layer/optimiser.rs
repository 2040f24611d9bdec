//! How the pushes of the examples become steps of the first layer.

/// How the first layer steps.
///
/// Those that do not [follow the gradient](Self::follows_gradient) are for a fully connected network of
/// erf units with a linear output, a fixed second layer, no thresholds, and one rate for all units.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Optimiser {
    /// Along the gradient of the example's loss.
    Backprop,
    /// A heavy ball, from rest: m ← m + (k/N)(Σ η δ ξᵀ − b m), then J ← J + b m/N.
    Momentum {
        /// k > 0.
        momentum: f64,
    },
    /// Along that gradient times (F + `ridge`)⁻¹, where F is the student's Fisher matrix.
    NaturalGradient {
        /// ρ ≥ 0, which keeps the inverse finite where two units coincide.
        ridge: f64,
    },
    /// A heavy ball with the coefficient matrix I − kF/N and the step kη/N², from rest.
    MatrixMomentum {
        /// k > 0.
        momentum: f64,
        /// Which F.
        fisher: Fisher,
    },
    /// The step along ξ that lowers ε_g fastest. It has no rate and no decay, and is told R.
    Optimal,
}

/// The Fisher matrix of matrix momentum.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fisher {
    /// Averaged over all inputs.
    Exact,
    /// Of the present example alone.
    Single,
}

impl Optimiser {
    /// Whether this is plain gradient descent, in which each unit steps along the input by its own
    /// push, whatever the other vectors are.
    pub fn is_backprop(self) -> bool {
        self == Self::Backprop
    }

    /// Whether each unit's step rests on its own pushes alone, so that it suits any network.
    pub fn follows_gradient(self) -> bool {
        matches!(self, Self::Backprop | Self::Momentum { .. })
    }

    /// The k of a heavy ball.
    pub fn friction(self) -> Option<f64> {
        if let Self::Momentum { momentum } = self { Some(momentum) } else { None }
    }

    /// Whether each unit carries a momentum vector beside J.
    pub fn has_momentum(self) -> bool {
        matches!(self, Self::Momentum { .. } | Self::MatrixMomentum { .. })
    }

    /// The vectors that a student of so many `units` moves.
    pub fn moving_vectors(self, units: usize) -> usize {
        if self.has_momentum() { 2 * units } else { units }
    }

    /// Whether it sets its own steps from R, in place of a rate and a decay. It then has none on a
    /// plateau, and must average over the teacher's fields.
    pub fn is_told_overlaps(self) -> bool {
        self == Self::Optimal
    }
}
