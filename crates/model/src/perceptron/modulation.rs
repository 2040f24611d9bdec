//! The modulation g(κ) of each rule.

use orderpar_math::expression::Expression;
use orderpar_math::special::{inverse_mills_ratio, normal_cdf, normal_density};

/// The state that a rule may look at. The complements are given apart, because forming them by
/// subtraction loses every digit as learning succeeds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Knowledge {
    /// Examples so far, over N.
    pub alpha: f64,
    /// J·J.
    pub q: f64,
    /// 1 − Q. Only the self-estimated optimal rule reads it.
    pub one_minus_q: f64,
    /// J·B/√Q, and zero at J = 0.
    pub rho: f64,
    /// 1 − ρ².
    pub one_minus_rho_squared: f64,
    /// The running disagreement rate E. Only adaptive rules read it.
    pub disagreement: f64,
    /// That rate on examples with |κ| > 1. Only a rule that estimates both noise levels reads it.
    pub far_disagreement: f64,
}

/// A rule frozen at one state: a function of κ alone.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Modulation<'a> {
    /// One g for every κ.
    Constant(f64),
    /// This g for κ ≤ 0, else zero.
    OnError(f64),
    /// −κ times this factor for κ < 0, else zero.
    Proportional(f64),
    /// `amplitude` · G(`slope` · κ), with G(x) = (1 − 2Λ) φ(x) / [Λ + (1 − 2Λ) Φ(x)].
    Optimal {
        /// (√Q/r) Ω (1 − r²)/ν, where r is the assumed ρ and ν = √(1 − Ω²r²).
        amplitude: f64,
        /// Ω r/ν.
        slope: f64,
        /// Λ.
        flip_probability: f64,
    },
    /// The user's expression.
    Custom {
        /// g, in [`super::MODULATION_VARIABLES`].
        expression: &'a Expression,
        /// Q, ρ and α.
        state: [f64; 3],
    },
}

/// A custom modulation gave infinity or NaN.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error(
    "the modulation is {value} at kappa = {kappa:?}, Q = {q:?}, rho = {rho:?}, alpha = {:?}",
    (alpha * 1e12).round() / 1e12
)]
pub struct NonFiniteModulation {
    value: f64,
    kappa: f64,
    q: f64,
    rho: f64,
    alpha: f64,
}

impl Modulation<'_> {
    /// g(κ). At J = 0, κ counts as zero.
    #[inline]
    pub fn at(&self, kappa: f64) -> Result<f64, NonFiniteModulation> {
        Ok(match *self {
            Self::Constant(g) => g,
            Self::OnError(g) if kappa <= 0.0 => g,
            Self::Proportional(factor) if kappa < 0.0 => -factor * kappa,
            Self::OnError(_) | Self::Proportional(_) => 0.0,
            Self::Optimal { amplitude, slope, flip_probability } => {
                amplitude * optimal_shape(slope * kappa, flip_probability)
            }
            Self::Custom { expression, state: [q, rho, alpha] } => {
                let value = expression.evaluate_mended(&[kappa, q, rho, alpha]);
                if !value.is_finite() {
                    return Err(NonFiniteModulation { value, kappa, q, rho, alpha });
                }
                value
            }
        })
    }

    /// The κ in (−`reach`, `reach`) where g may have a jump, a kink or, if it is custom, a narrow
    /// bump or step, in increasing order.
    pub fn breakpoints(&self, reach: f64) -> Vec<f64> {
        match *self {
            Self::Constant(_) | Self::Optimal { .. } => Vec::new(),
            Self::OnError(_) | Self::Proportional(_) => vec![0.0],
            Self::Custom { expression, state: [q, rho, alpha] } => {
                // Nearly every rule has something at zero, which would take the longest to find.
                let (variables, mut points) = ([0.0, q, rho, alpha], vec![0.0]);
                for (low, high) in [(-reach, -1e-18), (1e-18, reach)] {
                    // A search with too many candidates gets coarse, so kinks have their own.
                    points.extend(expression.breakpoints(&variables, 0, low, high));
                    points.extend(expression.landmarks(&variables, 0, low, high));
                }
                points.sort_by(f64::total_cmp);
                points.dedup_by(|later, kept| *later - *kept <= 1e-13 * kept.abs());
                points
            }
        }
    }
}

/// G(x), the posterior mean of the teacher's aligned field in units of its prior spread.
#[inline]
fn optimal_shape(x: f64, flip_probability: f64) -> f64 {
    if flip_probability == 0.0 {
        return inverse_mills_ratio(x);
    }
    let signal = 1.0 - 2.0 * flip_probability;
    signal * normal_density(x) / (flip_probability + signal * normal_cdf(x))
}
