//! The 1/N theory of the reported observables, and where it ends at a given N.

use std::sync::Arc;

use ndarray::Array2;
use orderpar_model::{Case, Observables, Quantity};

use crate::Note;
use crate::propagate::propagate;
use crate::scatter::scatter;

/// The scatter up to which the expansion is used. Its error is of the order of the square.
pub(crate) const MAX_SCATTER: f64 = 0.2;

/// The bias up to which the expansion is used, on the scale of the scatter.
const MAX_SHIFT: f64 = 0.1;

/// The most that ε_g may fluctuate, and be biased, relative to itself.
pub(crate) const MAX_RELATIVE_STD: f64 = 0.5;
const MAX_RELATIVE_BIAS: f64 = 0.3;

/// N times the bias and the variance of each observable, at each α.
#[derive(Debug, Clone)]
pub struct Expansion {
    /// Strictly increasing in α.
    points: Vec<(f64, Result<Coefficients, Arc<str>>)>,
    /// Why there are no points.
    absence: Arc<str>,
    /// The largest [`Coefficients::least_size`] so far.
    least_size: f64,
    /// Why the points show only the size of the effects, and predict no value.
    approximation: Option<Arc<str>>,
}

#[derive(Debug, Clone)]
struct Coefficients {
    bias: Vec<f64>,
    variance: Vec<f64>,
    /// The least N at which the order parameters have stayed close to the curve up to this α.
    least_size: f64,
    /// The least N at which ε_g is close to its own curve here.
    least_size_for_eps_g: f64,
}

impl Expansion {
    /// An expansion that exists at no α.
    pub fn unavailable(reason: &str) -> Self {
        Self { points: Vec::new(), absence: reason.into(), least_size: 0.0, approximation: None }
    }

    /// This expansion as a guide to a related case, which has none of its own for `reason`. It tells how far the
    /// runs may miss the theory, but predicts nothing.
    #[must_use]
    pub fn into_guide(self, reason: &str) -> Self {
        Self { approximation: Some(reason.into()), ..self }
    }

    /// Adds the next α, given its recorded row and N times that row's bias and covariance.
    pub fn push(
        &mut self,
        case: &Case,
        alpha: f64,
        recorded: &[f64],
        order: Result<(&[f64], &Array2<f64>), &str>,
    ) {
        let coefficients = order.map_err(Arc::from).map(|(bias, covariance)| {
            let spreads: Vec<f64> =
                covariance.diag().iter().map(|variance| variance.max(0.0).sqrt()).collect();
            let shifts: Vec<f64> = bias.iter().map(|shift| shift.abs()).collect();
            let for_spread = (scatter(case, recorded, &spreads) / MAX_SCATTER).powi(2);
            self.least_size =
                self.least_size.max(for_spread).max(scatter(case, recorded, &shifts) / MAX_SHIFT);
            // An error that can be negative may pass through zero, which is then no scale for it.
            let floor = if case.dynamics.has_error_floor() {
                case.observables.resolution()
            } else {
                f64::INFINITY
            };
            let eps_g = recorded[Observables::EPS_G].max(floor);
            let relative_std = spreads[Observables::EPS_G] / eps_g / MAX_RELATIVE_STD;
            let relative_bias = bias[Observables::EPS_G].abs() / eps_g / MAX_RELATIVE_BIAS;
            let (bias, variance) = propagate(&case.observables, alpha, recorded, bias, covariance);
            Coefficients {
                bias,
                variance,
                least_size: self.least_size,
                least_size_for_eps_g: relative_bias.max(relative_std * relative_std),
            }
        });
        self.points.push((alpha, coefficients));
    }

    /// N times the bias and the variance, as N → ∞.
    pub fn coefficients(&self, alpha: f64, observable: usize) -> Option<(f64, f64)> {
        let point = self.point(alpha).ok()?;
        Some((point.bias[observable], point.variance[observable]))
            .filter(|(bias, variance)| (bias + variance).is_finite())
    }

    /// The least N at which the expansion of an observable holds.
    pub(crate) fn least_size(&self, case: &Case, alpha: f64, observable: usize) -> Option<f64> {
        let point = self.point(alpha).ok()?;
        let follows_eps_g = case.observables.follows_eps_g(observable, alpha);
        Some(point.least_size.max(if follows_eps_g { point.least_size_for_eps_g } else { 0.0 }))
    }

    /// The bias and the spread at N = `size`.
    pub(crate) fn at(
        &self,
        case: &Case,
        alpha: f64,
        observable: usize,
        size: usize,
    ) -> Result<(f64, f64), Note> {
        if let Some(reason) = &self.approximation {
            return Err(Note::NoExpansion(Arc::clone(reason)));
        }
        self.point(alpha).map_err(|reason| Note::NoExpansion(Arc::clone(reason)))?;
        let size = size as f64;
        if self.least_size(case, alpha, observable).is_some_and(|least| size < least) {
            return Err(Note::BeyondExpansion);
        }
        let is_averaged = |source| case.observables.quantity(source) == Some(Quantity::EpsAvg);
        let (bias, variance) = self.coefficients(alpha, observable).ok_or_else(|| {
            Note::NoExpansion(match case.observables.sources(observable).any(is_averaged) {
                true => "it is not derived for an average".into(),
                false => "the observable is not smooth here".into(),
            })
        })?;
        Ok((bias / size, (variance.max(0.0) / size).sqrt()))
    }

    fn point(&self, alpha: f64) -> Result<&Coefficients, &Arc<str>> {
        let index = self.points.binary_search_by(|point| point.0.total_cmp(&alpha));
        self.points[index.map_err(|_| &self.absence)?].1.as_ref()
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    fn expand(r_variance: f64) -> (Case, Expansion) {
        let text = "model = 'two-layer'
            observe.derived = { product = 'Q_1_1 * R_1_1^2', kink = 'abs(R_1_1 - 0.5)' }";
        let case = orderpar_config::from_toml(text).unwrap().cases.remove(0);
        let mut covariance = Array2::zeros((4, 4));
        covariance
            .slice_mut(ndarray::s![1..3, 1..3])
            .assign(&array![[2.0, 0.3], [0.3, r_variance]]);
        let mut expansion = Expansion::unavailable("");
        expansion.push(
            &case,
            1.0,
            &[0.1, 2.0, 0.5, 1.0],
            Ok((&[0.0, 1.0, -3.0, 0.0], &covariance)),
        );
        expansion.push(&case, 2.0, &[0.1, 2.0, 0.5, 1.0], Ok((&[0.0; 4], &Array2::zeros((4, 4)))));
        (case, expansion)
    }

    #[test]
    fn a_derived_observable_follows_the_chain_rule() {
        let (case, expansion) = expand(0.7);
        let index = |name| case.observables.index(name).unwrap();
        let (bias, variance) = expansion.coefficients(1.0, index("product")).unwrap();
        // The gradient of Q R² is (R², 2QR) = (0.25, 2), and its Hessian is [[0, 1], [1, 4]].
        assert!((bias - (0.25 - 6.0 + 0.3 + 2.0 * 0.7)).abs() < 1e-6);
        assert!((variance - (0.0625 * 2.0 + 0.3 + 4.0 * 0.7)).abs() < 1e-6);
        assert_eq!(expansion.coefficients(1.0, index("kink")), None);
    }

    #[test]
    fn the_expansion_stays_lost_once_the_runs_have_scattered() {
        let (case, expansion) = expand(80.0);
        assert_eq!(expansion.at(&case, 2.0, Observables::EPS_G, 900), Err(Note::BeyondExpansion));
        assert_eq!(expansion.at(&case, 2.0, Observables::EPS_G, 1100), Ok((0.0, 0.0)));
    }
}
