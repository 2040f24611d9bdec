//! Notices when the state carries a custom rule across one of its own landmarks.
//!
//! Where `abs(alpha * rho - 30) < 0.01` holds is not known before the curve is. But a window or a
//! bump has a quantity inside it that changes sign there, so the integration is stopped wherever any
//! such sign changes, and its steps then meet the window.

use orderpar_math::expression::Expression;
use orderpar_model::perceptron::{Knowledge, Perceptron};

/// After this many, the rule switches all the time, which the integrator sees for itself.
const MOST_CROSSINGS: usize = 1000;

/// Signs are taken at this κ, an ordinary one that no rule singles out.
const KAPPA: f64 = 0.37;

pub(super) struct Switches {
    quantities: Vec<Expression>,
    /// The signs on both sides of the last crossing, where round-off may give either.
    allowed: Vec<Vec<bool>>,
    /// The signs that were last refused.
    ahead: Vec<bool>,
    crossings: usize,
}

impl Switches {
    pub fn new(perceptron: &Perceptron) -> Self {
        let quantities = perceptron.custom_rule().map_or_else(Vec::new, |g| g.switches(&[1, 2]));
        Self { quantities, allowed: Vec::new(), ahead: Vec::new(), crossings: 0 }
    }

    /// Whether `known` lies on this side of the next crossing.
    pub fn allow(&mut self, known: impl FnOnce() -> Knowledge) -> bool {
        if self.quantities.is_empty() || self.crossings >= MOST_CROSSINGS {
            return true;
        }
        let Knowledge { q, rho, alpha, .. } = known();
        let is_positive = |it: &Expression| it.evaluate(&[KAPPA, q, rho, alpha]) > 0.0;
        let signs: Vec<bool> = self.quantities.iter().map(is_positive).collect();
        if self.allowed.is_empty() {
            self.allowed.push(signs);
        } else if !self.allowed.contains(&signs) {
            self.ahead = signs;
            return false;
        }
        true
    }

    /// Lets the curve pass the crossing that it has come to.
    pub fn cross(&mut self) {
        self.allowed.drain(..self.allowed.len().saturating_sub(2));
        self.allowed.push(std::mem::take(&mut self.ahead));
        self.crossings += 1;
    }
}
