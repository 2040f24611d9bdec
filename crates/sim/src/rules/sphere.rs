//! The return of a vector to the sphere.

use orderpar_math::lanes::{Real, polynomial};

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
