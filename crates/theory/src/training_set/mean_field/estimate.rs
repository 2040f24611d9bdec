//! From the runs of all replicas to values at the nodes, with bounds on their errors.

use std::f64::consts::SQRT_2;

use orderpar_math::numbers::rounded;
use orderpar_model::{Dynamics, Model};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::observation::{Losses, Observation};
use crate::Curve;

/// The observations of each run, for each level from the finest to the coarsest.
pub type Replica = [Vec<Vec<Observation>>; 3];

/// The scatter of a direction cosine between runs beyond which their errors are no longer small.
const MOST_SCATTER: f64 = 0.1;
/// The relative error of ε_g beyond which its estimate cannot be trusted either.
const MOST_ERROR: f64 = 0.3;
/// Errors that are expected this often among the probes may still have left too little trace in their
/// scatter, so that much is added to the error of ε_t.
const UNMET_PROBES: f64 = 10.0;

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

fn standard_deviation(values: &[f64]) -> f64 {
    let (centre, count) = (mean(values.iter().copied()), values.len() as f64);
    (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (count - 1.0)).sqrt()
}

/// The curve at the `nodes`, of which the first has the exact row `start`.
pub fn at_nodes(
    dynamics: &Dynamics,
    replicas: &[Replica],
    nodes: &[f64],
    start: Vec<f64>,
) -> Curve {
    let columns = start.len();
    let mut curve = Curve { errors: vec![vec![0.0; columns]], rows: vec![start], stopped: None };
    for (index, &alpha) in nodes[1..].iter().enumerate() {
        match (Knot { dynamics, replicas, index, alpha }).estimates(columns) {
            Ok((row, errors)) => {
                curve.rows.push(row);
                curve.errors.push(errors);
            }
            Err(cause) => {
                curve.stopped =
                    Some(format!("after alpha = {}, {cause}", rounded(nodes[index], 3)));
                break;
            }
        }
    }
    curve
}

struct Knot<'a> {
    dynamics: &'a Dynamics,
    replicas: &'a [Replica],
    index: usize,
    alpha: f64,
}

impl Knot<'_> {
    fn runs(&self) -> impl Iterator<Item = &Vec<Observation>> {
        self.replicas.iter().flatten().flatten()
    }

    fn finest(&self) -> impl Iterator<Item = &Observation> {
        self.replicas.iter().map(|replica| &replica[0][0][self.index])
    }

    fn estimates(&self, columns: usize) -> Result<(Vec<f64>, Vec<f64>), &'static str> {
        if self.runs().any(|run| run.len() <= self.index) {
            return Err("the weights diverge");
        }
        if self.scatter() > MOST_SCATTER {
            return Err(
                "the sampling noise of the mean-field theory decides how the student breaks \
                        its symmetry; start from a larger, less symmetric `student.R`",
            );
        }
        let eps_g = self.extrapolate_rate(|at| at.row[0]);
        let others = (1..columns - 1).map(|column| self.extrapolate(|at| at.row[column]));
        let (row, errors): (Vec<_>, Vec<_>) =
            [eps_g].into_iter().chain(others).chain([self.training_error(eps_g.0)]).unzip();
        let is_finite = row.iter().chain(&errors).all(|value| value.is_finite());
        if !is_finite || eps_g.1 > MOST_ERROR * eps_g.0 + 2.0 * self.dynamics.resolution() {
            return Err("the errors of the mean-field theory are no longer small beside eps_g");
        }
        Ok((row, errors))
    }

    fn scatter(&self) -> f64 {
        let directions: Vec<_> = self.finest().map(|at| &at.directions).collect();
        let entries = directions[0].indexed_iter();
        entries
            .map(|(entry, _)| directions.iter().map(|run| run[entry]).collect::<Vec<_>>())
            .map(|values| standard_deviation(&values))
            .fold(0.0, f64::max)
    }

    /// ε_t. The fresh loss is a control variate, since its expectation is ε_p.
    fn training_error(&self, eps_g: f64) -> (f64, f64) {
        let eps_p = |eps_g| self.dynamics.prediction_error(eps_g, self.alpha);
        let sum = |term: fn(&Losses) -> f64| self.finest().map(|at| term(&at.losses)).sum::<f64>();
        let (probes, fresh) = (sum(|of| of.count).max(1.0), sum(|of| of.fresh));
        let covariance = sum(|of| of.products) - sum(|of| of.stored) * fresh / probes;
        let variance = sum(|of| of.fresh_squares) - fresh * fresh / probes;
        let slope = if variance > 0.0 { covariance / variance } else { 0.0 };
        let eps_t = |at: &Observation| {
            let (expected, Losses { count, stored, fresh, .. }) = (eps_p(at.row[0]), &at.losses);
            let seen = (stored - slope * fresh) / count.max(1.0) + slope * expected;
            (1.0 - at.seen) * expected + at.seen * seen
        };
        let (value, error) = match self.dynamics.model {
            // An error rate is a count, whose logarithm is ill-behaved when it is small.
            Model::Perceptron(_) => self.extrapolate(eps_t),
            Model::TwoLayer(_) => self.extrapolate_rate(eps_t),
        };
        // Errors too rare to have been met leave no trace in the scatter.
        let unmet = UNMET_PROBES * eps_p(eps_g) * mean(self.finest().map(|at| at.seen)) / probes;
        (value.max(0.0), error + unmet)
    }

    /// Like [`Self::extrapolate`], for a quantity that is never negative. In an exponential decay it
    /// is the rate that has an error of first order, rather than the value.
    fn extrapolate_rate(&self, quantity: impl Fn(&Observation) -> f64) -> (f64, f64) {
        if self.runs().all(|run| quantity(&run[self.index]) > self.dynamics.resolution()) {
            let (logarithm, error) = self.extrapolate(|at| quantity(at).ln());
            (logarithm.exp(), logarithm.exp() * error.exp_m1())
        } else {
            let (value, error) = self.extrapolate(quantity);
            (value.max(0.0), error + self.dynamics.resolution())
        }
    }

    /// The limit of a quantity at zero step and infinite size, and a bound on its error.
    fn extrapolate(&self, quantity: impl Fn(&Observation) -> f64) -> (f64, f64) {
        let differences = |replica: &Replica| {
            let level =
                |runs: &Vec<Vec<_>>| mean(runs.iter().map(|run| quantity(&run[self.index])));
            let [fine, middle, coarse] = replica.each_ref().map(level);
            (2.0 * fine - middle, fine - middle, middle - coarse)
        };
        let (limits, last, earlier): (Vec<_>, Vec<_>, Vec<_>) =
            self.replicas.iter().map(differences).collect();
        let ((value, sampling_error), (last, noise)) = (interval(&limits), interval(&last));
        let earlier = mean(earlier.into_iter());
        let is_clear = last.abs() > noise && earlier / last > 0.0;
        let shrinkage = if is_clear { earlier / last } else { 2.0 };
        (value, sampling_error + (2.0 * last - earlier).abs() / remainder_divisor(shrinkage))
    }
}

/// The difference of the two extrapolations, over the error that is left in the finer one.
///
/// `shrinkage` is the factor by which the difference between levels falls from one to the next. An
/// error that shrinks by s leaves the divisor s − 1. Where the shrinkage is near 2, extrapolation has
/// removed the first order, and the second, with s = 4, remains.
fn remainder_divisor(shrinkage: f64) -> f64 {
    /// √2 − 1, rounded down, for an error of order ½, as where fields pile up at a jump of the rule.
    const ORDER_ONE_HALF: f64 = 0.4;
    /// 4 − 1, less a third as a margin.
    const SECOND_ORDER: f64 = 2.0;
    /// Joins the two, so that any shrinkage above 1.81 counts as 2.
    const SLOPE: f64 = 4.0;
    (ORDER_ONE_HALF + SLOPE * (shrinkage - SQRT_2)).clamp(ORDER_ONE_HALF, SECOND_ORDER)
}

/// The mean of the replicas' `values`, and the half width of Student's interval at 99.3%.
fn interval(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let student = StudentsT::new(0.0, 1.0, count - 1.0).expect("there are several replicas");
    let quantile = student.inverse_cdf(0.9965);
    (mean(values.iter().copied()), quantile * standard_deviation(values) / count.sqrt())
}
