//! The 1/N theory of the reported observables, and where it ends at a given N.

use std::sync::Arc;

use ndarray::{Array1, Array2};
use orderpar_model::{Case, Observables, Quantity};

use crate::Note;

/// The scatter up to which the expansion is used. Its error is of the order of the square.
const MAX_SCATTER: f64 = 0.2;

/// The same for the bias, on the same scale.
const MAX_SHIFT: f64 = 0.1;

/// The most that ε_g may fluctuate, and be biased, relative to itself.
const MAX_RELATIVE_STD: f64 = 0.5;
const MAX_RELATIVE_BIAS: f64 = 0.3;

/// The size of the finite differences, as that of the fluctuations at this N.
const PROBE_SIZE: f64 = 1e7;

/// N times the bias and the variance of each observable, at each α.
#[derive(Debug, Clone)]
pub struct Expansion {
    /// Strictly increasing in α.
    points: Vec<(f64, Result<Coefficients, Arc<str>>)>,
    /// Why there are no points.
    absence: Arc<str>,
    /// The largest [`Coefficients::least_size`] so far.
    least_size: f64,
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
        Self { points: Vec::new(), absence: reason.into(), least_size: 0.0 }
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
            let eps_g = recorded[Observables::EPS_G].max(case.dynamics.resolution());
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
        self.point(alpha).map_err(|reason| Note::NoExpansion(Arc::clone(reason)))?;
        let size = size as f64;
        if self.least_size(case, alpha, observable).is_some_and(|least| size < least) {
            return Err(Note::BeyondExpansion);
        }
        let (bias, variance) = self
            .coefficients(alpha, observable)
            .ok_or_else(|| Note::NoExpansion("the observable is not smooth here".into()))?;
        Ok((bias / size, (variance.max(0.0) / size).sqrt()))
    }

    fn point(&self, alpha: f64) -> Result<&Coefficients, &Arc<str>> {
        let index = self.points.binary_search_by(|point| point.0.total_cmp(&alpha));
        self.points[index.map_err(|_| &self.absence)?].1.as_ref()
    }
}

/// The largest spread of a slow order parameter, over the size that such a parameter has.
pub(crate) fn scatter(case: &Case, recorded: &[f64], spreads: &[f64]) -> f64 {
    let quantities = case.observables.recorded();
    let Some(network) = case.dynamics.two_layer() else {
        let rho = quantities.iter().position(|&quantity| quantity == Quantity::Rho);
        return rho.map_or(0.0, |rho| spreads[rho]);
    };
    let mut state = network.student.clone();
    state.read(quantities, recorded);
    // A unit that is small or pruned is measured against the smallest teacher unit.
    let lengths = network.teacher.t.diag();
    let least =
        lengths.iter().copied().filter(|&length| length > 0.0).reduce(f64::min).unwrap_or(1.0);
    let student = |unit: usize| state.q[[unit, unit]].max(least).sqrt();
    let weight = state
        .w
        .iter()
        .chain(&network.teacher.v)
        .fold(f64::MIN_POSITIVE, |most, weight| most.max(weight.abs()));
    let training = &network.training;
    let relative = quantities.iter().zip(spreads).map(|(&quantity, spread)| match quantity {
        Quantity::StudentOverlap(i, k) => spread / (student(i) * student(k)),
        Quantity::TeacherOverlap(i, n) => spread / (student(i) * lengths[n].max(least).sqrt()),
        Quantity::Weight(_) if !training.second_layer.is_fast() => spread / weight,
        Quantity::Threshold(_) if !training.thresholds.is_fast() => *spread,
        _ => 0.0,
    });
    relative.fold(0.0, f64::max)
}

/// N·bias = ∇e·b + ½ ∇²e : Σ and N·variance = ∇eᵀ Σ ∇e for each observable e of the recorded row.
/// They are NaN where e has a kink.
fn propagate(
    observables: &Observables,
    alpha: f64,
    recorded: &[f64],
    bias: &[f64],
    covariance: &Array2<f64>,
) -> (Vec<f64>, Vec<f64>) {
    let report = |direction: &Array1<f64>, step: f64| {
        let moved: Vec<f64> =
            recorded.iter().zip(direction).map(|(value, change)| value + step * change).collect();
        let mut row = Vec::new();
        observables.report(&moved, alpha, &mut row);
        Array1::from(row)
    };
    let step = PROBE_SIZE.sqrt().recip();
    let drift = Array1::from(bias.to_vec());
    let centre = report(&drift, 0.0);
    let mut shift =
        (report(&drift, step * step) - report(&drift, -step * step)) * (0.5 * PROBE_SIZE);
    let mut variance = Array1::<f64>::zeros(centre.len());
    let mut kink = Array1::<f64>::zeros(centre.len());
    for direction in principal_directions(covariance) {
        let bend = |step: f64| {
            (report(&direction, step) + report(&direction, -step) - 2.0 * &centre) / (step * step)
        };
        let slope = (report(&direction, step) - report(&direction, -step)) / (2.0 * step);
        variance += &(&slope * &slope);
        shift += &(0.5 * bend(step));
        // At a kink the second difference goes as 1/step instead of settling.
        kink += &(bend(step) - bend(2.0 * step)).abs();
    }
    for (observable, kink) in kink.into_iter().enumerate() {
        if kink
            > 0.1 * shift[observable].abs()
                + variance[observable].sqrt()
                + 1e-6 * centre[observable].abs()
        {
            shift[observable] = f64::NAN;
        }
    }
    // The recorded quantities need no differences, and keep all their digits.
    for quantity in 0..recorded.len() {
        let observable = Observables::of_recorded(quantity);
        (shift[observable], variance[observable]) =
            (bias[quantity], covariance[[quantity, quantity]]);
    }
    (shift.to_vec(), variance.to_vec())
}

/// Vectors whose outer products add up to `covariance`, by Cholesky steps on the largest relative
/// remainder. The matrix is singular, as ε_g is a function of the rest.
fn principal_directions(covariance: &Array2<f64>) -> Vec<Array1<f64>> {
    let mut rest = covariance.clone();
    let mut directions = Vec::new();
    loop {
        let share = |index: usize| rest[[index, index]] / covariance[[index, index]];
        let open = (0..rest.nrows())
            .filter(|&index| covariance[[index, index]] > 0.0 && share(index) > 1e-9);
        let Some(pivot) = open.max_by(|&a, &b| share(a).total_cmp(&share(b))) else {
            return directions;
        };
        let direction = &rest.column(pivot) / rest[[pivot, pivot]].sqrt();
        rest.indexed_iter_mut().for_each(|((i, j), entry)| *entry -= direction[i] * direction[j]);
        directions.push(direction);
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use orderpar_model::Experiment;

    use super::*;

    fn expand(r_variance: f64) -> (Case, Expansion) {
        let text = "model = 'two-layer'\nobserve.derived = { product = 'Q_1_1 * R_1_1^2', kink = 'abs(R_1_1 - 0.5)' }";
        let case = Experiment::from_toml(text).unwrap().cases.remove(0);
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
