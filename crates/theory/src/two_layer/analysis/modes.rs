//! The linear modes at student = teacher, as functions of the rate.

use ndarray::{Array1, Array2, Axis};
use orderpar_math::roots::golden_section;
use orderpar_model::two_layer::Unit;

use crate::two_layer::linalg::{largest, symmetric_eigen, symmetric_eigenvalues};

/// The modes that change ε_g, as functions of a factor on all slow rates.
pub struct Modes {
    /// The relaxation rates inside the span, slowest first.
    pub inside: Vec<f64>,
    /// The first-order part outside the span, which is diagonal in the basis used here.
    pull: Array1<f64>,
    kick: Array2<f64>,
    /// The eigenvalues of the modes that ε_g does not depend on.
    pub idle: Vec<f64>,
}

impl Modes {
    pub fn new(
        inside: &Array2<f64>,
        (pull, kick): (Array2<f64>, Array2<f64>),
        unit: &Unit,
    ) -> Option<Self> {
        // The share of the fastest rate below which the differences behind these blocks give noise.
        let resolved = if unit.is_smooth() { 1e-11 } else { 1e-7 };
        let mut inside = symmetric_eigenvalues(inside)?;
        let floor = resolved * largest(&inside);
        let mut idle = vec![0.0; inside.iter().filter(|&&rate| rate <= floor).count()];
        inside.retain(|&rate| rate > floor);
        let restrict = |matrix: &Array2<f64>, axes: &Array2<f64>| axes.t().dot(matrix).dot(axes);
        let (mut rates, mut axes) = symmetric_eigen(&pull)?;
        let floor = resolved * largest(&rates);
        if rates[0] <= floor {
            // The units' slopes are linearly dependent. A mode that gives no kick then gives no error.
            let (strengths, basis) = symmetric_eigen(&kick)?;
            let silent = strengths.iter().filter(|&&k| k <= 1e-7 * largest(&strengths)).count();
            let (silent, active) = basis.view().split_at(Axis(1), silent);
            let lost = symmetric_eigenvalues(&restrict(&pull, &silent.to_owned()))?;
            idle.extend(lost.into_iter().map(|rate| if rate > floor { -rate } else { 0.0 }));
            (rates, axes) = symmetric_eigen(&restrict(&pull, &active.to_owned()))?;
            axes = active.dot(&axes);
        }
        Some(Self { inside, pull: rates, kick: restrict(&kick, &axes), idle })
    }

    pub fn outside(&self, factor: f64) -> Option<Vec<f64>> {
        symmetric_eigenvalues(
            &(factor * factor * &self.kick - factor * Array2::from_diag(&self.pull)),
        )
    }

    pub fn exponent(&self, factor: f64) -> Option<f64> {
        let inside = self.inside.first().map(|rate| -2.0 * factor * rate);
        self.outside(factor)?.pop().into_iter().chain(inside).reduce(f64::max)
    }

    /// The factor at which the two parts outside the span first balance.
    pub fn critical_factor(&self) -> Option<f64> {
        let ratio =
            |(a, b): (usize, usize)| self.kick[[a, b]] / (self.pull[a] * self.pull[b]).sqrt();
        let top = symmetric_eigenvalues(&Array2::from_shape_fn(self.kick.dim(), ratio))?.pop()?;
        (top > 0.0).then(|| top.recip())
    }

    /// The exponent is convex, with a corner where λ₁ = 2λ₂.
    pub fn optimal_factor(&self, critical: f64) -> f64 {
        golden_section(|factor| self.exponent(factor).unwrap_or(f64::INFINITY), 0.0, critical, 44).0
    }
}
