//! The right side of the equations of motion, at a state of the caller's.

use ndarray::{Array1, Array2, array};
use orderpar_model::perceptron::Perceptron;
use orderpar_model::two_layer::{OrderParameters, TwoLayer};
use orderpar_model::{Case, Model};
use orderpar_theory::{TheoryError, perceptron, two_layer};

use crate::input::choice::choose;
use crate::theory::built_in;
use crate::{Error, Experiment};

/// The order parameters of a student, or the rate at which they change.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct State {
    /// Q, K × K. For a perceptron it is 1 × 1.
    pub q: Array2<f64>,
    /// R, K × M.
    pub r: Array2<f64>,
    /// The second layer, with a row for each head. A perceptron has none.
    pub w: Array2<f64>,
    /// The thresholds, likewise.
    pub theta: Array1<f64>,
    /// The running disagreement of an adaptive perceptron.
    pub disagreement: Option<f64>,
}

impl Experiment {
    /// Where the student of `case` starts. The case may be left out if there is only one.
    pub fn start(&self, case: Option<&str>) -> Result<State, Error> {
        Ok(State::start_of(&self.inner.cases[choose("case", case, self.cases())?]))
    }

    /// d/dα of `state` at N → ∞, with the schedules of `case` taken at `alpha`.
    ///
    /// A variable that is fixed or fast has none. Batches count as short.
    pub fn drift(&self, case: Option<&str>, state: &State, alpha: f64) -> Result<State, Error> {
        let case = &self.inner.cases[choose("case", case, self.cases())?];
        let blame = |error| Error::theory(&self.inner, case, error);
        built_in::availability(case).map_err(blame)?;
        if case.dynamics.has_memory() {
            let problem = "has more state than Q and R, as under a training set, a spectrum or \
                           momentum; take its curve from `theory`";
            return Err(Error::argument("case", format!("= `{}` {problem}", case.name)));
        } else if !(alpha >= 0.0 && alpha.is_finite()) {
            return Err(Error::argument("alpha", "must be finite and not negative"));
        }
        state.require_shape_of(&State::start_of(case))?;
        let impossible = Error::argument(
            "R",
            "and `Q` are overlaps that no vectors can have; lower R or raise Q",
        );
        let rate = match &case.dynamics.model {
            Model::Perceptron(model) => {
                let (q, r) = (state.q[[0, 0]], state.r[[0, 0]]);
                if !perceptron::has_possible_overlaps(q, r) {
                    return Err(impossible);
                }
                let model = Perceptron { q, r, ..model.clone() };
                perceptron::drift(&model, state.disagreement.unwrap_or(0.0), alpha)
                    .map(|[q, r, e]| State::of_perceptron(q, r, state.disagreement.and(Some(e))))
            }
            Model::TwoLayer(network) => {
                let network = TwoLayer { student: state.order_parameters(), ..network.clone() };
                if !two_layer::has_possible_overlaps(&network) {
                    return Err(impossible);
                }
                two_layer::drift(&network, case.theory.fast_variables, alpha)
                    .map(|rate| State::of_two_layers(&network, rate))
            }
        };
        let rate = rate.map_err(blame)?;
        if rate.parts().iter().flat_map(|part| &part.2).all(|it| it.is_finite()) {
            return Ok(rate);
        }
        Err(blame(TheoryError::Unavailable(
            "the equations are not finite at this state".to_owned(),
        )))
    }
}

impl State {
    fn start_of(case: &Case) -> Self {
        match &case.dynamics.model {
            Model::Perceptron(model) => {
                let disagreement = model.adaptive_rule().map(|_| model.initial_disagreement());
                Self::of_perceptron(model.q, model.r, disagreement)
            }
            Model::TwoLayer(network) => Self::of_two_layers(network, network.student.clone()),
        }
    }

    fn of_perceptron(q: f64, r: f64, disagreement: Option<f64>) -> Self {
        Self {
            q: array![[q]],
            r: array![[r]],
            w: Array2::zeros((0, 0)),
            theta: array![],
            disagreement,
        }
    }

    fn of_two_layers(
        network: &TwoLayer,
        OrderParameters { q, r, w, theta }: OrderParameters,
    ) -> Self {
        let w = Array2::from_shape_vec((network.sources.heads(), network.weights_per_head()), w);
        Self {
            q,
            r,
            w: w.expect("all heads have one size"),
            theta: theta.into(),
            disagreement: None,
        }
    }

    fn order_parameters(&self) -> OrderParameters {
        OrderParameters {
            q: (&self.q + &self.q.t()).as_standard_layout().mapv(|sum| 0.5 * sum),
            r: self.r.as_standard_layout().into_owned(),
            w: self.w.iter().copied().collect(),
            theta: self.theta.to_vec(),
        }
    }

    /// The name, the shape and the entries of each.
    fn parts(&self) -> [(&'static str, Vec<usize>, Vec<f64>); 5] {
        let matrix =
            |name, it: &Array2<f64>| (name, it.shape().to_vec(), it.iter().copied().collect());
        let vector = |name, entries: Vec<f64>| (name, vec![entries.len()], entries);
        [
            matrix("Q", &self.q),
            matrix("R", &self.r),
            matrix("w", &self.w),
            vector("theta", self.theta.to_vec()),
            vector("disagreement", Vec::from_iter(self.disagreement)),
        ]
    }

    fn require_shape_of(&self, start: &Self) -> Result<(), Error> {
        for ((name, shape, entries), (_, wanted, _)) in self.parts().into_iter().zip(start.parts())
        {
            if shape != wanted {
                let problem =
                    format!("has the shape {shape:?} where this network calls for {wanted:?}");
                return Err(Error::argument(name, problem));
            } else if !entries.iter().all(|entry| entry.is_finite()) {
                return Err(Error::argument(name, "must be finite"));
            }
        }
        // Round-off alone may tell Q from its transpose.
        let is_symmetric = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * (1.0 + a.abs());
        if self.q.iter().zip(self.q.t()).all(is_symmetric) {
            return Ok(());
        }
        Err(Error::argument("Q", "must be symmetric"))
    }
}
