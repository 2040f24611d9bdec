//! From the runs of all replicas to values at the nodes, with bounds on their errors.

use orderpar_model::{Dynamics, Model};

use super::run::{Losses, Observation};
use crate::Curve;

/// The observations of each run, for each level from the finest to the coarsest.
pub type Replica = [Vec<Vec<Observation>>; 3];

/// The scatter of a direction cosine between runs beyond which their errors are no longer small.
const MOST_SCATTER: f64 = 0.1;
/// The relative error of ε_g beyond which its estimate cannot be trusted either.
const MOST_ERROR: f64 = 0.3;

/// `alpha` to three digits, for a message.
pub fn rounded(alpha: f64) -> f64 {
    format!("{alpha:.2e}").parse().unwrap_or(alpha)
}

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
        match (Node { dynamics, replicas, index, alpha }).estimates(columns) {
            Ok((row, errors)) => {
                curve.rows.push(row);
                curve.errors.push(errors);
            }
            Err(cause) => {
                curve.stopped = Some(format!("after alpha = {}, {cause}", rounded(nodes[index])));
                break;
            }
        }
    }
    curve
}

struct Node<'a> {
    dynamics: &'a Dynamics,
    replicas: &'a [Replica],
    index: usize,
    alpha: f64,
}

impl Node<'_> {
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
        let unmet = 10.0 * eps_p(eps_g) * mean(self.finest().map(|at| at.seen)) / probes;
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
        let pair = |replica: &Replica| {
            let [fine, middle, coarse] = replica
                .each_ref()
                .map(|runs| mean(runs.iter().map(|run| quantity(&run[self.index]))));
            (2.0 * fine - middle, 2.0 * middle - coarse)
        };
        let (fine, coarse): (Vec<f64>, Vec<f64>) = self.replicas.iter().map(pair).unzip();
        let (value, count) = (mean(fine.iter().copied()), fine.len() as f64);
        // What is left is of second order, and so a third of the difference; half allows for more.
        let step_error = 0.5 * (value - mean(coarse.into_iter())).abs();
        // Student's t at a confidence of 99.3%, near enough.
        let quantile = 2.7 + 7.5 / (count - 1.0);
        (value, step_error + quantile * standard_deviation(&fine) / count.sqrt())
    }
}
