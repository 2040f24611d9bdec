//! Averages over two polynomial units, from the Hermite coefficients of each.
//!
//! By Mehler's formula ⟨f(a) h(b)⟩ = Σ_j f_j h_j ρ^j, where ρ is the correlation of the two fields. K units then take K
//! transforms, and each of their K² pairs a few products.

use ndarray::aview1;
use orderpar_math::hermite::{HermiteTransform, MOST_TERMS};

use super::plane::Field;

/// The coefficients of g, g′ and g″ in the standard normal that makes a field.
#[derive(Debug, Clone)]
pub struct Series {
    spread: f64,
    derivatives: [Vec<f64>; 3],
}

impl Series {
    /// None unless the unit is a polynomial.
    pub fn new(field: Field) -> Option<Self> {
        let degree = field.unit.degree().filter(|&degree| (degree as usize) < MOST_TERMS)?;
        let (transform, spread) =
            (HermiteTransform::of(degree as usize + 1), field.variance.max(0.0).sqrt());
        let mut values =
            Vec::from_iter(transform.nodes.iter().map(|node| field.mean + spread * node));
        let mut slopes = vec![0.0; values.len()];
        field.unit.on_list(&mut values, &mut slopes);
        let [value, slope] = [values, slopes].map(|it| aview1(&it).dot(&transform.matrix).to_vec());
        // g″ only ever multiplies the field's own vector, so for a zero vector any value serves.
        let scale = if spread > 0.0 { spread.recip() } else { 0.0 };
        let curvature = (1..slope.len()).map(|j| (j as f64).sqrt() * scale * slope[j]).collect();
        Some(Self { spread, derivatives: [value, slope, curvature] })
    }

    /// The mean product of the derivatives of these `orders` of this unit and an `other`, whose fields have this
    /// `covariance`.
    pub fn product(&self, other: &Self, orders: [usize; 2], covariance: f64) -> f64 {
        let rho =
            (covariance / (self.spread * other.spread).max(f64::MIN_POSITIVE)).clamp(-1.0, 1.0);
        let terms = self.derivatives[orders[0]].iter().zip(&other.derivatives[orders[1]]);
        terms.rev().fold(0.0, |sum, (own, other)| own * other + rho * sum)
    }
}
