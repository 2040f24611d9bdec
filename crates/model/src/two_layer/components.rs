//! A spectrum that is given component by component.

use crate::digest;

/// A variance and a share of the teacher for each component.
#[derive(Debug)]
pub struct Components {
    /// λ_i, not all zero.
    pub variances: Vec<f64>,
    /// t_i, which add up to one.
    pub teacher_shares: Vec<f64>,
    /// Whether [`Self::effective_size`] grows with N. It does not if the spectrum is summable, and a
    /// list has only one N.
    pub gains_from_size: bool,
    pub(super) largest: f64,
    digest: String,
}

impl Components {
    /// From lists of one length. The teacher's `weights` need not add up to one.
    pub fn new(variances: Vec<f64>, mut weights: Vec<f64>) -> Self {
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        let bytes = variances.iter().chain(&weights).flat_map(|value| value.to_le_bytes());
        Self {
            digest: digest(Vec::from_iter(bytes)),
            largest: variances.iter().copied().fold(0.0, f64::max),
            variances,
            teacher_shares: weights,
            gains_from_size: false,
        }
    }

    /// A short name for its contents.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The number that plays the part of N in the limit: Σλ/max λ. Several `teachers` are orthogonal
    /// under the spectrum only if they are spread over many components too.
    pub fn effective_size(&self, teachers: usize) -> f64 {
        if teachers == 1 {
            self.variances.iter().sum::<f64>() / self.largest
        } else {
            self.fewest_terms()
        }
    }

    /// How many components make up a field, of the teacher or of a student, whichever is less.
    pub fn fewest_terms(&self) -> f64 {
        let participation = |terms: &mut dyn Iterator<Item = f64>| {
            let (sum, squares) = terms.fold((0.0, 0.0), |(a, b), term| (a + term, b + term * term));
            sum * sum / squares
        };
        let shares = || self.teacher_shares.iter().copied();
        let mut weighted = shares().zip(&self.variances).map(|(share, variance)| share * variance);
        self.effective_size(1).min(participation(&mut shares())).min(participation(&mut weighted))
    }
}

impl PartialEq for Components {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}
