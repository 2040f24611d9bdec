//! Looks up an α on a grid.

pub(crate) fn nearest(alphas: &[f64], alpha: f64) -> usize {
    let after = alphas.partition_point(|&known| known < alpha).min(alphas.len() - 1);
    let before = after.saturating_sub(1);
    if alpha - alphas[before] < alphas[after] - alpha { before } else { after }
}
