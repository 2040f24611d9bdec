//! How the fast engines turn the pushes of a batch into a step: V ← Λ V + E Σ d ξᵀ, then the sphere.

use orderpar_math::lanes::{Real, polynomial};
use orderpar_model::two_layer::Training;

/// Λ and E, for a unit's vector J and its momentum m. J keeps the share that the decay leaves it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Step {
    /// The share of the old m that goes into J, and into m.
    pub from_momentum: [f64; 2],
    /// The factor on the pushes, for J and for m.
    pub gains: [f64; 2],
}

impl Step {
    /// With h = b/N, m ← (1 − hk) m + k Σ d ξᵀ and then J ← J + h m.
    pub fn new(training: &Training, size: usize) -> Self {
        let Some(friction) = training.optimiser.friction() else {
            return Self { from_momentum: [0.0; 2], gains: [1.0, 0.0] };
        };
        let time = training.batch as f64 / size as f64;
        let beta = 1.0 - time * friction;
        Self { from_momentum: [time * beta, beta], gains: [time * friction, friction] }
    }
}

/// 1/√`growth`, which takes a vector back to the sphere after its squared length has grown by that
/// factor. Most steps are so short that a series serves, at a third of the cost of a root.
#[inline(always)]
pub(crate) fn shrinkage<R: Real>(growth: R) -> R {
    /// The binomial series reaches round-off within this distance of one.
    const REACH: f64 = 0.02;
    const SERIES: [f64; 10] = {
        let (mut terms, mut k) = ([1.0; 10], 1);
        while k < terms.len() {
            terms[k] = terms[k - 1] * (0.5 - k as f64) / k as f64;
            k += 1;
        }
        terms
    };
    let excess = growth - 1.0;
    let (near, is_far) = (polynomial(excess, &SERIES), excess.abs().above(REACH));
    if R::any(is_far) {
        R::select(is_far, growth.constant(1.0) / growth.sqrt(), near)
    } else {
        near
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_shrinkage_is_the_inverse_root() {
        for growth in (1..400).map(|i| 0.9 + 0.0005 * f64::from(i)) {
            assert!((super::shrinkage(growth) * growth.sqrt() - 1.0).abs() < 5e-16);
        }
    }
}
