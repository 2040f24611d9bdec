//! A few blocks that stand for a spectrum by component.
//!
//! What a component holds is a smooth function of its variance, so a sum over components is a
//! quadrature. Each octave of the variance gets one Gauss rule for the teacher's shares and one for
//! the components' own.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2};
use orderpar_math::numbers::sorted_distinct;
use orderpar_model::Schedule;
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{Block, Components};

use super::linalg::{largest, symmetric_eigen};

/// A variance so many octaves below the largest is not learnt in any run, so all those share a rule.
const OCTAVES: f64 = 60.0;

/// A teacher that is spread out takes a share of order 1/N of each component, and the limit leaves such terms
/// out. So it does up to this share.
const SPREAD_OUT: f64 = 0.01;

/// Variances and weights that sum a smooth function of the variance as `weights` do.
pub fn rule(
    variances: &[f64],
    weights: impl Iterator<Item = f64>,
    resolution: Resolution,
) -> Vec<(f64, f64)> {
    // On power laws, ε_g is then within 4e-7 and 2e-5 of the full sum.
    let nodes = if resolution == Resolution::Fine { 4 } else { 3 };
    let (top, mut octaves) = (largest(variances), BTreeMap::<u8, (Vec<f64>, Vec<f64>)>::new());
    for (&variance, weight) in variances.iter().zip(weights).filter(|(_, weight)| *weight > 0.0) {
        let octave = octaves.entry((top / variance).log2().min(OCTAVES) as u8).or_default();
        octave.0.push(variance);
        octave.1.push(weight);
    }
    octaves
        .into_values()
        .flat_map(|(points, weights)| gauss_rule(points, weights.into(), nodes))
        .collect()
}

/// Blocks that hold either a part of the teacher, or a part of the directions that its `axes` leave.
pub fn blocks(components: &Components, axes: f64, resolution: Resolution) -> Vec<Block> {
    let Components { variances, teacher_shares, .. } = components;
    let block = |variance, share, teacher_share| Block {
        share,
        teacher_share,
        overlaps: None,
        variance: Schedule::Constant(variance),
        test_variance: None,
    };
    let of_teacher = rule(variances, teacher_shares.iter().copied(), resolution).into_iter();
    // A component that lies along the teacher has no room for a remainder beside it.
    let taken = |share: &f64| Some(axes * share).filter(|&it| it > SPREAD_OUT).unwrap_or(0.0);
    let room = || teacher_shares.iter().map(|share| (1.0 - taken(share)).max(0.0));
    let total: f64 = room().sum();
    let of_inputs = rule(variances, room().map(|it| it / total), resolution).into_iter();
    of_teacher
        .map(|(variance, share)| block(variance, 0.0, share))
        .chain(of_inputs.map(|(variance, share)| block(variance, share, 0.0)))
        .collect()
}

/// By Lanczos' recursion: the nodes are the eigenvalues of its tridiagonal matrix.
fn gauss_rule(points: Vec<f64>, weights: Array1<f64>, most: usize) -> Vec<(f64, f64)> {
    let nodes = most.min(sorted_distinct(points.clone()).len());
    let (total, scale) = (weights.sum(), largest(&points).max(f64::MIN_POSITIVE));
    let points = Array1::from(points) / scale;
    let (mut jacobi, mut vectors) = (Array2::zeros((nodes, nodes)), vec![(weights / total).sqrt()]);
    for node in 0..nodes {
        let mut next = &points * &vectors[node];
        jacobi[[node, node]] = next.dot(&vectors[node]);
        // Twice, as the first pass may cancel nearly all of it.
        for earlier in vectors.iter().chain(&vectors) {
            let overlap = next.dot(earlier);
            next.scaled_add(-overlap, earlier);
        }
        let length = next.dot(&next).sqrt();
        if node + 1 == nodes || length < 1e-12 {
            break;
        }
        (jacobi[[node, node + 1]], jacobi[[node + 1, node]]) = (length, length);
        vectors.push(next / length);
    }
    let found = ndarray::s![..vectors.len(), ..vectors.len()];
    let (values, axes) =
        symmetric_eigen(&jacobi.slice(found).to_owned()).expect("a spectrum is finite");
    values
        .iter()
        .zip(axes.row(0))
        .map(|(value, first)| (scale * value.max(0.0), total * first * first))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_sums_powers_up_to_the_seventh_exactly() {
        let power_law = Vec::from_iter((1..=3000).map(|i| f64::from(i).powf(-1.3)));
        for variances in [power_law, vec![0.0, 0.0, 1.0, 1.0, 1.5], vec![2.0; 9]] {
            let weights = || (1..).map(|i| 1.0 / f64::from(i));
            let nodes = rule(&variances, weights(), Resolution::Fine);
            assert!(nodes.len() < 64);
            for power in 0..8 {
                let sum: f64 =
                    variances.iter().zip(weights()).map(|(x, weight)| weight * x.powi(power)).sum();
                let binned: f64 = nodes.iter().map(|(x, weight)| weight * x.powi(power)).sum();
                assert!((binned / sum - 1.0).abs() < 1e-11, "{power}: {binned} for {sum}");
            }
        }
    }
}
