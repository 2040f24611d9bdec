//! Adaptive Gauss-Legendre panels that hand back their nodes, so that many averages can share them.

use std::sync::LazyLock;

use orderpar_math::legendre::{gauss_legendre, legendre_pair};
use orderpar_math::numbers::sorted_distinct;
use orderpar_math::work;

const ORDER: usize = 20;
/// The error allowed in a panel, over the integral of the absolute value.
const TOLERANCE: f64 = 1e-13;
/// The error that is allowed once splitting has to end, as it must where round-off roughens the integrand.
const LAST_TOLERANCE: f64 = 1e-8;
const MOST_SPLITS: usize = 2000;

/// Each node on (−1, 1), its weight, and its share in the two highest Legendre coefficients.
static RULE: LazyLock<Vec<(f64, f64, [f64; 2])>> = LazyLock::new(|| {
    let with_shares = |(fraction, weight): (f64, f64)| {
        let x = 2.0 * fraction - 1.0;
        (x, 2.0 * weight, legendre_pair(ORDER - 1, x).map(|legendre| ORDER as f64 * legendre))
    };
    gauss_legendre(ORDER).into_iter().map(with_shares).collect()
});

/// Weights, and what was sampled at their nodes.
pub(super) type Samples<T> = Vec<(f64, T)>;

/// Samples that integrate each component of `guides` from the first edge to the last, or `None` if
/// one does not converge. The integrands should be smooth between neighbouring edges.
pub(super) fn sample<T, E, const K: usize>(
    edges: &[f64],
    at: impl Fn(f64) -> Result<T, E>,
    guides: impl Fn(&T) -> [f64; K],
) -> Result<Option<Samples<T>>, E> {
    let panel = |low, high| Interval::new(low, high, &at, &guides);
    let mut panels: Vec<_> =
        edges.windows(2).map(|pair| panel(pair[0], pair[1])).collect::<Result<_, E>>()?;
    let most_panels = panels.len() + MOST_SPLITS;
    loop {
        let total: [f64; K] = std::array::from_fn(|k| panels.iter().map(|p| p.size[k]).sum());
        let exceeds = |panel: &Interval<T, K>, tolerance: f64| {
            (0..K).any(|k| panel.error[k] > tolerance * total[k] + f64::MIN_POSITIVE)
        };
        let count = panels.len();
        for index in 0..count {
            let Interval { low, high, .. } = panels[index];
            let can_split = high - low > (1e-13 * high.abs()).max(1e-100);
            if can_split && panels.len() < most_panels && exceeds(&panels[index], TOLERANCE) {
                panels[index] = panel(low, 0.5 * (low + high))?;
                panels.push(panel(0.5 * (low + high), high)?);
            }
        }
        if panels.len() == count {
            let converged = !panels.iter().any(|panel| exceeds(panel, LAST_TOLERANCE));
            return Ok(converged.then(|| panels.into_iter().flat_map(|p| p.samples).collect()));
        }
    }
}

/// Edges at ±`width`, ±3·`width`, … around `centre`, out to a distance of `reach`.
pub(super) fn graded_edges(centre: f64, width: f64, reach: f64) -> impl Iterator<Item = f64> {
    std::iter::successors(Some(width), |distance| Some(3.0 * distance))
        .take_while(move |&distance| 0.0 < distance && distance < reach)
        .flat_map(move |distance| [centre - distance, centre + distance])
        .chain([centre])
}

/// The `edges` between `low` and `high`, in order and with both ends.
pub(super) fn partition(mut edges: Vec<f64>, low: f64, high: f64) -> Vec<f64> {
    edges.retain(|&edge| low < edge && edge < high);
    edges.extend([low, high]);
    sorted_distinct(edges)
}

struct Interval<T, const K: usize> {
    low: f64,
    high: f64,
    samples: Samples<T>,
    /// The integral of each guide's absolute value.
    size: [f64; K],
    error: [f64; K],
}

impl<T, const K: usize> Interval<T, K> {
    fn new<E>(
        low: f64,
        high: f64,
        at: impl Fn(f64) -> Result<T, E>,
        guides: impl Fn(&T) -> [f64; K],
    ) -> Result<Self, E> {
        let (middle, half) = (0.5 * (low + high), 0.5 * (high - low));
        // A node takes a density, a tail and the modulation.
        work::evaluations(3 * ORDER);
        let mut samples = Vec::with_capacity(ORDER);
        let (mut size, mut highest) = ([0.0; K], [[0.0; 2]; K]);
        for &(x, weight, shares) in RULE.iter() {
            let sample = at(middle + half * x)?;
            for (k, value) in guides(&sample).into_iter().enumerate() {
                let term = half * weight * value;
                size[k] += term.abs();
                highest[k] = [highest[k][0] + shares[0] * term, highest[k][1] + shares[1] * term];
            }
            samples.push((half * weight, sample));
        }
        // The rule is exact to twice the degree of those coefficients. So where they decay, its
        // relative error is about the square of theirs.
        let error = std::array::from_fn(|k| {
            let tail = highest[k][0].abs() + highest[k][1].abs();
            tail * (tail / size[k]).min(1.0)
        });
        Ok(Self { low, high, samples, size, error })
    }
}
