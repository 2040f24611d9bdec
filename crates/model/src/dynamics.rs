//! Everything that decides how a network learns, apart from its size and its random stream.

use orderpar_math::numbers::sorted_distinct;

use crate::perceptron::Perceptron;
use crate::two_layer::typed::TypedRule;
use crate::two_layer::{Spectrum, TwoLayer};
use crate::{Data, Quantity, Schedule};

/// A teacher, a student, a rule and a law of inputs.
#[derive(Debug, Clone, PartialEq)]
pub struct Dynamics {
    /// The networks and the rule.
    pub model: Model,
    /// How the initial student is built.
    pub init: Init,
    /// Where the examples come from.
    pub data: Data,
}

/// The two families of networks.
#[derive(Debug, Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "there is one for each case, never a long list")]
pub enum Model {
    /// One unit with a binary output.
    Perceptron(Perceptron),
    /// K hidden units with a continuous output.
    TwoLayer(TwoLayer),
}

/// How the initial student is built. The teacher always has exactly the overlaps T.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Init {
    /// Vectors with exactly the given Q and R.
    Exact,
    /// Independent Gaussian vectors of expected squared length Q_ii. Q is diagonal and R zero.
    Random,
}

impl Dynamics {
    /// What a run records at each α, and what the theory gives there, in the order of a row: the
    /// model's own quantities, then ε_t if there is a training set, then the error on test examples.
    pub fn recorded(&self) -> Vec<Quantity> {
        let mut quantities = match &self.model {
            Model::Perceptron(perceptron) => perceptron.recorded(),
            Model::TwoLayer(network) => network.recorded(),
        };
        quantities.extend(self.data.training_set.map(|_| Quantity::EpsT));
        quantities.extend((self.data.test_examples > 0).then_some(Quantity::EpsTest));
        quantities
    }

    /// The perceptron, if that is the model.
    pub fn perceptron(&self) -> Option<&Perceptron> {
        match &self.model {
            Model::Perceptron(perceptron) => Some(perceptron),
            Model::TwoLayer(_) => None,
        }
    }

    /// The networks, if they have two layers.
    pub fn two_layer(&self) -> Option<&TwoLayer> {
        match &self.model {
            Model::Perceptron(_) => None,
            Model::TwoLayer(network) => Some(network),
        }
    }

    /// The rule, if the user has typed the whole model.
    pub fn typed(&self) -> Option<&TypedRule> {
        self.two_layer()?.typed.as_deref()
    }

    /// Whether two layers have no more inputs than vectors at N = `size`.
    pub fn is_wide(&self, size: usize) -> bool {
        self.two_layer().is_some_and(|network| network.is_wide(size))
    }

    /// Whether the theory depends on the length of a batch in α, b/N.
    pub fn has_long_steps(&self) -> bool {
        self.two_layer().is_some_and(|network| network.training.batch_dimension > 0)
    }

    /// The examples that make one step.
    pub fn batch(&self) -> u64 {
        self.two_layer().map_or(1, |network| network.training.batch)
    }

    /// Whether zero is the floor of ε_g, so that its own size is the scale of its fluctuations.
    pub fn has_error_floor(&self) -> bool {
        self.two_layer().is_none_or(TwoLayer::has_error_floor)
    }

    /// Whether the future depends on more than a recorded row.
    pub fn has_memory(&self) -> bool {
        let has_hidden_state = |network: &TwoLayer| {
            let optimiser = network.training.optimiser;
            optimiser.has_momentum()
                || optimiser.betas().is_some()
                || network.spectrum != Spectrum::White
                || network.average.is_some()
                || network.named_overlaps.is_some()
        };
        !self.data.is_fresh()
            || self.two_layer().is_some_and(has_hidden_state)
            || self.perceptron().is_some_and(Perceptron::estimates_both)
    }

    /// The variances of the inputs.
    pub fn spectrum(&self) -> &Spectrum {
        self.two_layer().map_or(&Spectrum::White, |network| &network.spectrum)
    }

    /// Whether the teacher moves.
    pub fn has_drift(&self) -> bool {
        match &self.model {
            Model::Perceptron(model) => !model.drift.is_zero(),
            Model::TwoLayer(network) => !network.teacher.drift.is_zero(),
        }
    }

    /// Whether a label can differ from the teacher's output.
    pub fn has_noise(&self) -> bool {
        match &self.model {
            Model::Perceptron(model) => {
                !model.flip_probability.is_zero() || model.weight_overlap.constant() != Some(1.0)
            }
            Model::TwoLayer(network) => network.teacher.has_noise(),
        }
    }

    /// Whether any rate, decay or noise level changes with α.
    pub fn varies(&self) -> bool {
        self.schedules().iter().any(|(_, schedule)| schedule.constant().is_none())
    }

    /// ε_p, the error against noisy labels, unless that is recorded.
    pub fn prediction_error(&self, eps_g: f64, alpha: f64) -> f64 {
        match &self.model {
            Model::Perceptron(perceptron) => perceptron.prediction_error(eps_g, alpha),
            Model::TwoLayer(network) => network.prediction_error(eps_g, alpha),
        }
    }

    /// The size that ε_g has before anything is learnt, to a factor of a few.
    pub fn error_scale(&self) -> f64 {
        self.two_layer().map_or(1.0, TwoLayer::error_scale)
    }

    /// The ε_g below which double precision leaves no digit to trust.
    pub fn resolution(&self) -> f64 {
        match &self.model {
            // An angle between vectors whose components are rounded at every step.
            Model::Perceptron(_) => 1e-14,
            // A difference of terms as large as the teacher's squared output. The factor is 1e-12 for
            // one erf unit.
            Model::TwoLayer(network) => 2.5e-12 * network.error_scale(),
        }
    }

    /// The α in (0, `end`) at which a rate, a noise level or a share jumps, in increasing order.
    pub fn switches(&self, end: f64) -> Vec<f64> {
        /// A smaller relative change is the slope of a schedule with a kink, or one step of a fine table.
        const LEAST_JUMP: f64 = 0.05;
        let jumps = |schedule: &Schedule| {
            let mut points = schedule.breakpoints(end);
            points.retain(|&alpha| {
                let [before, after] = [-1e-9, 1e-9].map(|shift| schedule.at(alpha * (1.0 + shift)));
                (before - after).abs() > LEAST_JUMP * before.abs().max(after.abs())
            });
            points
        };
        sorted_distinct(self.schedules().into_iter().flat_map(|it| jumps(it.1)).collect())
    }

    /// Every rate, decay and noise level, under the name it has as an observable.
    pub fn schedules(&self) -> Vec<(String, &Schedule)> {
        match &self.model {
            Model::Perceptron(perceptron) => perceptron.schedules(),
            Model::TwoLayer(network) => network.schedules(),
        }
    }

    /// The α in (0, `end`) where the rule has a jump, a kink or a bump, in increasing order.
    pub fn breakpoints(&self, end: f64) -> Vec<f64> {
        match &self.model {
            Model::Perceptron(perceptron) => perceptron.breakpoints(end),
            Model::TwoLayer(network) => network.breakpoints(end),
        }
    }

    /// The size of an order parameter from which a run, or the theory, counts as diverged.
    pub fn divergence_bound(&self) -> f64 {
        match &self.model {
            Model::Perceptron(_) => Perceptron::DIVERGENCE_BOUND,
            Model::TwoLayer(network) => network.divergence_bound(),
        }
    }
}
