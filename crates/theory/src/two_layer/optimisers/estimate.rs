//! How much a noisy label tells about the fields y of one or two erf units.
//!
//! Given the student's fields, y is N(m, T − Ω), where m is N(0, Ω). The label moves the estimate from m
//! to ȳ. Trapezoid rules run over m, over y and over the label. The clean labels of all y are first
//! gathered in bins by cubic splines, so that the noise is added once for each bin and not for each y.

use std::f64::consts::FRAC_2_PI;

use ndarray::Array2;
use orderpar_math::special::{mean_sign, normal_density};
use orderpar_math::work;
use orderpar_model::two_layer::Teacher;
use orderpar_model::two_layer::gaussian::Resolution;

use crate::small::Small;

/// How many standard deviations the rules reach.
const REACH: f64 = 5.7;

/// The relative size of the ripples that the rules leave. Steps held to less would follow them.
pub fn roughness(teacher: &Teacher) -> f64 {
    if teacher.units() == 1 { 1e-7 } else { 2e-6 }
}

/// The rules at one resolution.
#[derive(Clone, Copy)]
struct Spacings {
    /// Of m, in units of its spread or of one, whichever is less.
    mean: f64,
    /// Of y, in units of the least spread that it can have given the label.
    field: f64,
    /// Of the bins, in units of σ, and the bins from one label to the next.
    bin: f64,
    label: usize,
}

/// The law of y − m on a square grid.
struct Prior {
    spacing: f64,
    /// The steps that it reaches along each axis.
    reach: [usize; 2],
    /// For each step along the first axis, the first step along the second, and the weights from there.
    rows: Vec<(usize, Vec<f64>)>,
}

/// Y = ⟨ȳȳᵀ⟩, where Ω is what is `known` of the `teacher`'s fields before a label with this `noise`.
pub fn mean_square(
    teacher: &Teacher,
    known: &Array2<f64>,
    noise: f64,
    resolution: Resolution,
) -> Array2<f64> {
    if noise == 0.0 {
        return teacher.t.clone();
    }
    let spacings = match (teacher.units(), resolution) {
        (1, Resolution::Fine) => Spacings { mean: 0.25, field: 1.0, bin: 0.05, label: 12 },
        (1, _) => Spacings { mean: 0.35, field: 1.2, bin: 0.1, label: 8 },
        (_, Resolution::Fine) => Spacings { mean: 0.45, field: 1.18, bin: 0.2, label: 3 },
        _ => Spacings { mean: 0.6, field: 1.5, bin: 0.27, label: 3 },
    };
    // A single unit gets a second one without a field.
    let padded =
        |matrix: &Array2<f64>| Small::<2>::new(|n, m| matrix.get((n, m)).copied().unwrap_or(0.0));
    let v = [0, 1].map(|n| teacher.v.get(n).copied().unwrap_or(0.0));
    let sharpness = FRAC_2_PI * (v[0] * v[0] + v[1] * v[1]) / (noise * noise);
    let prior =
        Prior::new(padded(&(&teacher.t - known)), teacher.units(), sharpness, spacings.field);
    let bin = spacings.bin * noise;
    // A cubic spline has a third of a squared bin for its variance.
    let width = (noise * noise / (bin * bin) - 1.0 / 3.0).sqrt();
    let half = (REACH * width) as usize + 1;
    let kernel = Vec::from_iter(
        (0..=2 * half).map(|step| normal_density((step as f64 - half as f64) / width) / width),
    );
    let (mut learnt, mut bins) = (Small::ZERO, Vec::new());
    for (mean, weight) in means(padded(known), spacings.mean) {
        let centre = prior.gather(mean, v.map(|v| v / bin), 2 * half, &mut bins);
        work::products(bins.len() * kernel.len() / spacings.label);
        for window in
            bins[(centre - half) % spacings.label..].windows(kernel.len()).step_by(spacings.label)
        {
            let mut sums = [0.0; 4];
            for (bin, share) in window.iter().zip(&kernel) {
                (0..4).for_each(|part| sums[part] += share * bin[part]);
            }
            let shift = [sums[1], sums[2]];
            learnt = learnt
                + Small::outer(&shift, &shift)
                    * (weight * spacings.label as f64 / sums[0].max(1e-300));
        }
    }
    Array2::from_shape_fn(known.dim(), |(n, m)| known[[n, m]] + learnt.0[n][m])
}

/// A rule for m, with one of m and −m.
fn means(known: Small<2>, spacing: f64) -> Vec<([f64; 2], f64)> {
    let (variances, axes) = known.eigen();
    let [first, second] = variances.map(|variance| {
        let spread = variance.max(0.0).sqrt();
        let step = spacing / spread.max(1.0);
        let reach = if spread > 1e-7 { (REACH / step) as i32 } else { 0 };
        (-reach..=reach).map(move |index| (f64::from(index) * step, spread))
    });
    let pairs = first.flat_map(|one| second.clone().map(move |other| (one, other)));
    let node = |((a, first), (b, second)): ((f64, f64), (f64, f64))| {
        let copies = if (a, b) == (0.0, 0.0) { 1.0 } else { 2.0 };
        let is_kept = (a, b) >= (0.0, 0.0) && a * a + b * b <= REACH * REACH;
        is_kept.then(|| {
            (axes.apply(&[a * first, b * second]), copies * (-0.5 * (a * a + b * b)).exp())
        })
    };
    let mut rule = Vec::from_iter(pairs.filter_map(node));
    let total: f64 = rule.iter().map(|node| node.1).sum();
    rule.iter_mut().for_each(|node| node.1 /= total);
    rule
}

impl Prior {
    /// `sharpness` is the most precision that a label adds along any direction.
    fn new(mut covariance: Small<2>, units: usize, sharpness: f64, spacing: f64) -> Self {
        let ([a, b], _) = covariance.eigen();
        // A thinner law would take too many nodes.
        let least = if units == 1 { a } else { a.min(b) };
        let floor = least.max(1e-4 * a.max(b)).max(1e-300);
        (0..units).for_each(|n| covariance.0[n][n] += floor - least);
        let spacing = (spacing / (floor.recip() + sharpness).sqrt()).min(0.5);
        let [[first, cross], [_, second]] = covariance.0;
        let reach = [first, second].map(|variance| (REACH * variance.sqrt() / spacing) as usize);
        let rest = (second - cross * cross / first).max(1e-300);
        let row = |step: usize| {
            let y = (step as f64 - reach[0] as f64) * spacing;
            let square = |other: usize| {
                y * y / first
                    + ((other as f64 - reach[1] as f64) * spacing - cross / first * y).powi(2)
                        / rest
            };
            let mut inside =
                (0..=2 * reach[1]).filter(|&other| square(other) <= REACH * REACH).peekable();
            (
                inside.peek().copied().unwrap_or(0),
                Vec::from_iter(inside.map(|other| (-0.5 * square(other)).exp())),
            )
        };
        let mut rows = Vec::from_iter((0..=2 * reach[0]).map(row));
        let total: f64 = rows.iter().flat_map(|row| &row.1).sum();
        rows.iter_mut().flat_map(|row| &mut row.1).for_each(|weight| *weight /= total);
        Self { spacing, reach, rows }
    }

    /// Fills `bins` with the weight of each clean label around `mean`, and that times y − m. The second
    /// layer is `v` in units of a bin, and `margin` bins stay empty at each end. Gives the bin of the
    /// label of the mean itself.
    fn gather(
        &self,
        mean: [f64; 2],
        v: [f64; 2],
        margin: usize,
        bins: &mut Vec<[f64; 4]>,
    ) -> usize {
        let [first, second] = [0, 1].map(|n| {
            let shifts = (0..=2 * self.reach[n])
                .map(|step| (step as f64 - self.reach[n] as f64) * self.spacing);
            let own = mean_sign(mean[n]);
            Vec::from_iter(shifts.map(|shift| (shift, v[n] * (mean_sign(mean[n] + shift) - own))))
        });
        // Each unit's output is monotonic.
        let extreme = |pick: fn(f64, f64) -> f64| {
            [&first, &second].map(|it| pick(it[0].1, it[it.len() - 1].1)).iter().sum::<f64>()
        };
        let centre = margin + 2 + (-extreme(f64::min)) as usize;
        bins.clear();
        bins.resize(centre + extreme(f64::max) as usize + 4 + margin, [0.0; 4]);
        for ((start, weights), &(y, output)) in self.rows.iter().zip(&first) {
            work::products(4 * weights.len());
            for (&weight, &(other, more)) in weights.iter().zip(&second[*start..]) {
                let place = centre as f64 + output + more;
                let index = place as usize;
                let (t, sixth) = (place - index as f64, weight / 6.0);
                let u = 1.0 - t;
                let shares = [
                    u * u * u,
                    4.0 + t * t * (3.0 * t - 6.0),
                    4.0 + u * u * (3.0 * u - 6.0),
                    t * t * t,
                ];
                let parts = [sixth, sixth * y, sixth * other, 0.0];
                for (bin, share) in bins[index - 1..index + 3].iter_mut().zip(shares) {
                    (0..4).for_each(|part| bin[part] += share * parts[part]);
                }
            }
        }
        centre
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Axis, array};
    use orderpar_math::linalg::clamped_cholesky;

    use super::*;

    /// [`mean_square`] by plain trapezoid rules over the normals and the label.
    fn plainly(teacher: &Teacher, known: &Array2<f64>, noise: f64) -> Array2<f64> {
        let grid = |factor: Array2<f64>, step: f64| {
            let axis = move || {
                (-(5.6 / step) as i32..=(5.6 / step) as i32).map(move |it| step * f64::from(it))
            };
            let pairs = axis()
                .flat_map(move |a| axis().map(move |b| (a, b)))
                .filter(|(a, b)| a * a + b * b < 33.0);
            Vec::from_iter(pairs.map(|(a, b)| {
                (factor.dot(&array![a, b]), step * step * normal_density(a) * normal_density(b))
            }))
        };
        let (shifts, mut sum) = (grid(clamped_cholesky(&(&teacher.t - known)), 0.4), known.clone());
        for (mean, weight) in grid(clamped_cholesky(known), 0.5) {
            let clean = |shift: &Array1<f64>| {
                (0..2).map(|n| teacher.v[n] * mean_sign(mean[n] + shift[n])).sum::<f64>()
            };
            let outputs = Vec::from_iter(shifts.iter().map(|it| clean(&it.0)));
            for label in (-22..=22).map(|step| 0.6 * noise * f64::from(step)) {
                let (mut evidence, mut moved) = (1e-300, Array1::zeros(2));
                for ((shift, prior), output) in shifts.iter().zip(&outputs) {
                    let share = 0.6 * prior * normal_density((label - output) / noise);
                    evidence += share;
                    moved.scaled_add(share, shift);
                }
                sum.scaled_add(weight / evidence, &(&moved.view().insert_axis(Axis(1)) * &moved));
            }
        }
        sum
    }

    #[test]
    fn the_bins_give_what_the_plain_rules_do() {
        let text = "model = 'two-layer'\nteacher = { T = [[1, 0.2], [0.2, 1.3]], v = [1, -0.7] }";
        let experiment = orderpar_config::from_toml(text).unwrap();
        let teacher = &experiment.cases[0].dynamics.two_layer().unwrap().teacher;
        for known in [array![[0.5, 0.3], [0.3, 0.6]], array![[0.99, 0.203], [0.203, 1.28]]] {
            let plain = plainly(teacher, &known, 0.3) - &known;
            let error = mean_square(teacher, &known, 0.3, Resolution::Fine) - &known - &plain;
            assert!(error.iter().all(|it| it.abs() < 2e-5 * plain[[0, 0]]), "{error} of {plain}");
        }
    }
}
