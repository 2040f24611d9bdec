//! A first table of gains, which steers the regression F = RᵀQ⁻¹ of y on x to where it must end.
//!
//! Under φ = Lȳ − x the student learns fastest at L = F⁻¹, and F follows L⁻¹. Cruder guesses leave the
//! search on the plateau.

use super::flow::Flow;
use crate::small::Small;

/// The gain at each α, or none if the start does not tell the units apart.
pub fn first_gains<const K: usize>(
    flow: &Flow<K>,
    alphas: &[f64],
    end: f64,
) -> Option<Vec<Small<K>>> {
    let (student, teacher) = (&flow.net.student, &flow.net.teacher);
    let regression = Small::<K>::of(&student.r).t() * Small::of(&student.q).inverse();
    let signs = Small::diagonal(std::array::from_fn(|n| teacher.v[n].signum()));
    let t = Small::<K>::of(&teacher.t);
    // For each way to match the units: ε_g of the perfect student, the match, and F as seen from it.
    let candidates = signed_permutations().filter_map(|target: Small<K>| {
        let seen = signs * regression * target.t() * signs;
        // What all units share is learnt at once.
        let mean = |column: usize| (0..K).map(|row| seen.0[row][column]).sum::<f64>() / K as f64;
        let start = Small::new(|n, i| seen.0[n][i] + 1.0 / K as f64 - mean(i));
        let eps_g = flow.eps_g([target.t() * t, target.t().around(t)]);
        (determinant(start) > 1e-12).then_some((eps_g, target, start))
    });
    let (_, target, start) = candidates.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let squares = start.t() * start;
    let turn = start * squares.map_eigenvalues(|it| it.sqrt().recip());
    let angle = turn.0[K - 1][0].atan2(turn.0[0][0]) * (K - 1) as f64;
    let gain = |&alpha: &f64| {
        // Over half the window, the singular values go to one geometrically.
        let left = (1.0 - 2.0 * alpha / end).max(0.0);
        let (sine, cosine) = (left * angle).sin_cos();
        let turned_back = Small::new(|i, k| {
            if i == k {
                cosine
            } else if i < k {
                sine
            } else {
                -sine
            }
        });
        target.t()
            * signs
            * squares.map_eigenvalues(|it| it.powf(-0.5 * left))
            * turned_back
            * signs
    };
    Some(alphas.iter().map(gain).collect())
}

fn signed_permutations<const K: usize>() -> impl Iterator<Item = Small<K>> {
    let with_signs = |shift: usize| {
        (0..1 << K).map(move |bits: usize| {
            Small::new(|n, i| {
                f64::from((n + shift) % K == i) * if bits >> n & 1 == 1 { -1.0 } else { 1.0 }
            })
        })
    };
    (0..K).flat_map(with_signs)
}

/// For one row or two.
fn determinant<const K: usize>(Small(rows): Small<K>) -> f64 {
    if K == 1 {
        rows[0][0]
    } else {
        rows[0][0] * rows[K - 1][K - 1] - rows[0][K - 1] * rows[K - 1][0]
    }
}
