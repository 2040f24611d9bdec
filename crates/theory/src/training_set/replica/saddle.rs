//! The saddle point of the replicas: the overlap q of two students that the closure cannot tell apart.
//!
//! With χ = P − q, and a = p/N,
//!
//! ```text
//! Δ = Gχ + GqGᵀ, with Gχ symmetric        q = a ⟨μμᵀ + (G − I) q (G − I)ᵀ⟩
//! ```
//!
//! Everything here is in a basis where P = I.

use ndarray::{Array1, Array2};

use crate::small::Small;
use crate::two_layer::linalg::solve_least_norm;

/// The eigenvalues of q stay this far inside (0, 1).
const LEAST: f64 = 1e-12;
const MOST: f64 = 1.0 - 1e-6;

/// The rounds that Anderson's mixing remembers, and the most that it takes.
const MEMORY: usize = 4;
const MOST_ROUNDS: usize = 40;

/// The law of u at one node.
#[derive(Clone, Copy)]
pub struct KickLaw<const K: usize> {
    pub weight: f64,
    pub mean: [f64; K],
    pub covariance: Small<K>,
}

/// Moves `overlap` to the q of these `laws`, to within a relative `tolerance`, and gives each one's G.
pub fn solve<const K: usize>(
    overlap: &mut Small<K>,
    laws: &[KickLaw<K>],
    ratio: f64,
    tolerance: f64,
) -> Vec<Small<K>> {
    let clipped = |q: Small<K>| q.map_eigenvalues(|value| value.clamp(LEAST, MOST));
    let mut rounds: Vec<(Small<K>, Small<K>)> = Vec::new();
    let mut responses = Vec::with_capacity(laws.len());
    for _ in 0..MOST_ROUNDS {
        let q = clipped(*overlap);
        let image = clipped(respond(q, laws, &mut responses) * ratio);
        let residual = image - q;
        // Mixing that has gone astray starts afresh.
        if rounds.last().is_some_and(|last| residual.norm() > 2.0 * last.1.norm()) {
            rounds.clear();
        }
        rounds.push((image, residual));
        *overlap = mixed(&rounds[rounds.len().saturating_sub(MEMORY)..]);
        if residual.norm() <= tolerance * q.norm() {
            break;
        }
    }
    responses
}

/// The combination of the images of some rounds whose residual is the least.
fn mixed<const K: usize>(rounds: &[(Small<K>, Small<K>)]) -> Small<K> {
    let (&(image, residual), earlier) = rounds.split_last().expect("there has been a round");
    if earlier.is_empty() {
        return image;
    }
    let changes = Array2::from_shape_fn((K * K, earlier.len()), |(entry, round)| {
        (residual - earlier[round].1).entries()[entry]
    });
    let shares = solve_least_norm(&changes, &Array1::from(residual.entries().to_vec()), 1e-7)
        .unwrap_or_default();
    earlier.iter().zip(shares).fold(image, |sum, (round, share)| sum - (image - round.0) * share)
}

/// Writes G of each law, and gives ⟨μμᵀ + (G − I) q (G − I)ᵀ⟩.
///
/// Along the axes of q, let b = √q/(1 − q). Then S = bGχb solves S + S² = bΔb.
fn respond<const K: usize>(
    q: Small<K>,
    laws: &[KickLaw<K>],
    responses: &mut Vec<Small<K>>,
) -> Small<K> {
    let (values, axes) = q.eigen();
    let values = values.map(|value| value.max(LEAST));
    let scales = values.map(|q| q.sqrt() / (1.0 - q));
    let into = Small::diagonal(scales) * axes.t();
    let left = axes * Small::diagonal(scales.map(f64::recip));
    let right = Small::diagonal(values.map(|q| q.sqrt().recip())) * axes.t();
    let root = |s: f64| 2.0 * s.max(0.0) / (1.0 + (1.0 + 4.0 * s.max(0.0)).sqrt());
    responses.clear();
    laws.iter().fold(Small::ZERO, |sum, law| {
        let response = left * into.around(law.covariance).map_eigenvalues(root) * right;
        responses.push(response);
        sum + (Small::outer(&law.mean, &law.mean) + (response - Small::identity()).around(q))
            * law.weight
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_solution_obeys_both_equations() {
        let law =
            |weight, mean, covariance| KickLaw { weight, mean, covariance: Small(covariance) };
        let laws = [
            law(0.6, [0.3, -0.1, 0.2], [[0.8, 0.1, 0.0], [0.1, 1.1, -0.2], [0.0, -0.2, 0.9]]),
            law(0.4, [-0.2, 0.4, 0.1], [[1.0, -0.1, 0.1], [-0.1, 0.7, 0.0], [0.1, 0.0, 1.2]]),
        ];
        let (mut q, mut sum) = (Small::ZERO, Small::ZERO);
        for (g, law) in solve(&mut q, &laws, 3.0, 1e-12).into_iter().zip(laws) {
            let linear = g * (Small::identity() - q);
            assert!(
                (linear - linear.t()).norm() + (linear + g.around(q) - law.covariance).norm()
                    < 1e-9
            );
            sum = sum
                + (Small::outer(&law.mean, &law.mean) + (g - Small::identity()).around(q))
                    * law.weight;
        }
        assert!(q.trace() > 0.3 && (sum * 3.0 - q).norm() < 1e-9);
    }
}
