//! What a perceptron's step keeps track of.

use orderpar_math::lanes::Real;
use orderpar_model::perceptron::{Knowledge, Perceptron};

/// What a perceptron's rule may depend on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Student<R> {
    /// J·B.
    pub r: R,
    /// W = Q − R², which is never formed by that subtraction.
    pub residual: R,
    /// 1 − Q, carried by itself for the self-estimated rule.
    pub one_minus_q: R,
    /// The running rate E of an adaptive rule.
    pub disagreement: R,
    /// That rate on examples with |κ| > 1, if the rule estimates both noise levels.
    pub far_disagreement: R,
}

impl<R: Real> Student<R> {
    #[inline(always)]
    pub fn from_array([r, residual, one_minus_q, disagreement, far_disagreement]: [R; 5]) -> Self {
        Self { r, residual, one_minus_q, disagreement, far_disagreement }
    }

    #[inline(always)]
    pub fn to_array(self) -> [R; 5] {
        [self.r, self.residual, self.one_minus_q, self.disagreement, self.far_disagreement]
    }

    #[inline(always)]
    pub fn q(&self) -> R {
        self.r.mul_add(self.r, self.residual)
    }
}

impl Student<f64> {
    /// A student with these R and W that has seen no example.
    pub fn new(model: &Perceptron, r: f64, residual: f64) -> Self {
        let disagreement = model.initial_disagreement();
        Self {
            r,
            residual,
            one_minus_q: 1.0 - r.mul_add(r, residual),
            disagreement,
            far_disagreement: disagreement,
        }
    }

    /// How many of the numbers of [`Self::to_array`] a saved state holds.
    pub fn saved(model: &Perceptron) -> usize {
        4 + usize::from(model.estimates_both())
    }

    /// The state as the model's formulas take it.
    pub fn knowledge(&self, alpha: f64) -> Knowledge {
        let q = self.q();
        let (rho, one_minus_rho_squared) =
            if q == 0.0 { (0.0, 1.0) } else { (self.r / q.sqrt(), self.residual / q) };
        let Self { one_minus_q, disagreement, far_disagreement, .. } = *self;
        Knowledge {
            alpha,
            q,
            one_minus_q,
            rho,
            one_minus_rho_squared,
            disagreement,
            far_disagreement,
        }
    }
}
