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
    /// Each component steps by η/N times the running mean of its gradient, over the root of that of its square. Both
    /// start at zero and are corrected for that, and there is no ε.
    Adam {
        /// How long the two means last.
        betas: [Beta; 2],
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

/// The share of a running mean that one step keeps.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Beta {
    /// This share, at any N.
    Fixed(f64),
    /// 1 − kb/N, for this rate k in α.
    Slow(f64),
}

impl Beta {
    /// Its value for steps of length `time` = b/N.
    pub fn at(self, time: f64) -> f64 {
        match self {
            Self::Fixed(beta) => beta,
            Self::Slow(rate) => (1.0 - rate * time).max(0.0),
        }
    }

    /// k, if it is slow.
    pub fn rate(self) -> Option<f64> {
        if let Self::Slow(rate) = self { Some(rate) } else { None }
    }
}

/// The Fisher matrix of matrix momentum.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fisher {
    /// Averaged over all inputs.
    Exact,
    /// Of the present example alone.
    Single,
}

/// The most vectors that one unit has.
pub const MOST_VECTORS: usize = 2;

/// How one batch moves the vectors V of each unit, which are J and then any extra ones:
/// V ← (1 + hΩ) V + E Σ d ξᵀ/N, where h is the batch over N. J also decays.
#[derive(Debug, Clone, Copy)]
pub struct LinearStep {
    /// How many there are.
    pub vectors: usize,
    /// Ω, without the decay.
    pub rates: [[f64; MOST_VECTORS]; MOST_VECTORS],
    /// E.
    pub gains: [f64; MOST_VECTORS],
}

impl LinearStep {
    /// 1 + hΩ for h = `time`, where the decay leaves J the share `keep`.
    #[inline(always)]
    pub fn factors(&self, time: f64, keep: f64) -> [[f64; MOST_VECTORS]; MOST_VECTORS] {
        let mut factors = self.rates.map(|row| row.map(|rate| time * rate));
        for (index, row) in factors.iter_mut().enumerate() {
            row[index] += if index == 0 { keep } else { 1.0 };
        }
        factors
    }
}

impl Optimiser {
    /// The step of one that [follows the gradient](Self::follows_gradient), for h = `time`.
    pub fn linear_step(self, time: f64) -> LinearStep {
        match self {
            // J moves by h times the momentum as the step leaves it.
            Self::Momentum { momentum: k } => LinearStep {
                vectors: 2,
                rates: [[0.0, 1.0 - time * k], [0.0, -k]],
                gains: [time * k, k],
            },
            _ => LinearStep { vectors: 1, rates: Default::default(), gains: [1.0, 0.0] },
        }
    }

    /// Whether this is plain gradient descent, in which each unit steps along the input by its own
    /// push, whatever the other vectors are.
    pub fn is_backprop(self) -> bool {
        self == Self::Backprop
    }

    /// Whether each unit's step rests on its own pushes alone, so that it suits any network.
    pub fn follows_gradient(self) -> bool {
        matches!(self, Self::Backprop | Self::Momentum { .. } | Self::Adam { .. })
    }

    /// Those of Adam.
    pub fn betas(self) -> Option<[Beta; 2]> {
        if let Self::Adam { betas } = self { Some(betas) } else { None }
    }

    /// The k of a heavy ball.
    pub fn friction(self) -> Option<f64> {
        if let Self::Momentum { momentum } = self { Some(momentum) } else { None }
    }

    /// Whether each unit carries a momentum vector that is added to J as it stands.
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
