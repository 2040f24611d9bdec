//! From the runs of all replicas to values at the nodes, with bounds on their errors.

use orderpar_model::Dynamics;

use super::run::Observation;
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
        // The rates of an exponential approach have errors of first order, rather than its values.
        let resolution = self.dynamics.resolution();
        let eps_g = if self.runs().all(|run| run[self.index].row[0] > resolution) {
            let (logarithm, error) = self.extrapolate(|at| at.row[0].ln());
            (logarithm.exp(), logarithm.exp() * error.exp_m1())
        } else {
            let (value, error) = self.extrapolate(|at| at.row[0]);
            (value.max(0.0), error)
        };
        let others = (1..columns - 1).map(|column| self.extrapolate(|at| at.row[column]));
        let (row, errors): (Vec<_>, Vec<_>) =
            [eps_g].into_iter().chain(others).chain([self.training_error(eps_g)]).unzip();
        let is_finite = row.iter().chain(&errors).all(|value| value.is_finite());
        if !is_finite || eps_g.1 > MOST_ERROR * eps_g.0 + resolution {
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

    /// ε_t. The loss without the echo is a control variate, since its expectation is ε_p.
    fn training_error(&self, (eps_g, _): (f64, f64)) -> (f64, f64) {
        let eps_p = |eps_g| self.dynamics.prediction_error(eps_g, self.alpha);
        let (loss, fresh) =
            (mean(self.finest().map(|at| at.loss)), mean(self.finest().map(|at| at.fresh_loss)));
        let slope = if loss < fresh { loss / fresh } else { 1.0 };
        // Over ε_p at each level, so that a decay that both share is extrapolated as a rate.
        let scale = |value: f64| value.max(self.dynamics.resolution());
        let level_free = |at: &Observation| {
            let expected = eps_p(at.row[0]);
            let seen = at.loss - slope * (at.fresh_loss - expected);
            (1.0 - at.seen) * expected + at.seen * seen
        };
        let is_positive = self.runs().all(|run| level_free(&run[self.index]) > scale(0.0));
        let (value, error) = if is_positive && self.dynamics.two_layer().is_some() {
            let (logarithm, error) = self.extrapolate(|at| level_free(at).ln());
            (logarithm.exp(), logarithm.exp() * error.exp_m1())
        } else {
            self.extrapolate(level_free)
        };
        // Errors too rare to have been met leave no trace in the scatter.
        let probes: usize = self.finest().map(|at| at.probes).sum();
        let unmet =
            10.0 * eps_p(eps_g) * mean(self.finest().map(|at| at.seen)) / probes.max(1) as f64;
        (value.max(0.0), error + unmet)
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
