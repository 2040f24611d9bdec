//! Chooses how an ensemble's vectors are held. The choice follows from the ensemble alone, never from
//! the CPU or from what else is in its task, since it changes the round-off.

use orderpar_kernels::weights::Arithmetic;
use orderpar_model::perceptron::Perceptron;
use orderpar_model::two_layer::{Beta, Loss, Stage, TwoLayer};
use orderpar_model::{Engine, Ensemble, Model, Precision};

use super::coupled;
use crate::wiring::Wiring;

/// Two blocks to a pass halve the loads of the weights, and add two products to each example's 3K. In timings
/// from N = 100 to 10,000, that pays from this K on.
const DEEP_UNITS: usize = 5;

pub(crate) fn arithmetic(ensemble: &Ensemble) -> Arithmetic {
    let end = ensemble.examples() as f64 / ensemble.size as f64;
    // A running mean of a million steps would lose each in single precision.
    let time = ensemble.dynamics.batch() as f64 / ensemble.size as f64;
    let is_too_slow = |betas: [Beta; 2]| betas.iter().any(|beta| beta.at(time) > 1.0 - 1e-6);
    let hides_floor = match &ensemble.dynamics.model {
        Model::Perceptron(model) => perceptron_hides_floor(model, end),
        Model::TwoLayer(model) if model.training.optimiser.betas().is_some_and(is_too_slow) => {
            false
        }
        // Adam keeps its students in double precision whatever this says.
        Model::TwoLayer(model) if model.training.optimiser.betas().is_some() => {
            network_hides_floor(model, end)
        }
        // Vectors are added to each other in double precision only.
        Model::TwoLayer(model)
            if model.average.is_some()
                || coupled::needs(model, ensemble).is_some_and(|it| it.mixes) =>
        {
            false
        }
        Model::TwoLayer(model) => network_hides_floor(model, end),
    };
    if ensemble.precision == Precision::Double || !hides_floor {
        return Arithmetic::Double;
    }
    let is_deep = |model: &TwoLayer| {
        model.training.steps_freely()
            && model.training.optimiser.is_backprop()
            && !ensemble.dynamics.has_drift()
            && model.spectrum.latent().is_none()
            && coupled::needs(model, ensemble).is_none()
            && Wiring::of(&ensemble.dynamics).students >= DEEP_UNITS
    };
    if ensemble.dynamics.two_layer().is_some_and(is_deep) {
        Arithmetic::Deep
    } else {
        Arithmetic::Mixed
    }
}

/// The relative error that single precision may leave in the order parameters of `ensemble`, or zero if
/// it is trained in double precision.
pub fn round_off(ensemble: &Ensemble) -> f64 {
    let is_mixed =
        ensemble.engine == Engine::Microscopic && arithmetic(ensemble) != Arithmetic::Double;
    if is_mixed { f32::EPSILON.into() } else { 0.0 }
}

/// Single precision blurs an angle by about 1e-7 and Q by 2e-8, and under the optimal rule 1 − Q is the
/// squared angle. Without queries no rule beats the Bayes bound, 1/ε_g = 1/ε_g(0) + α/0.44, so this says
/// whether both stay far above their blur.
fn perceptron_hides_floor(model: &Perceptron, end: f64) -> bool {
    const LEAST_ERROR: f64 = 4e-4;
    const BAYES: f64 = 0.44;
    let rho = if model.q > 0.0 { model.r / model.q.sqrt() } else { 0.0 };
    let start = libm::acos(rho.abs().min(1.0)) / std::f64::consts::PI;
    !model.queries && start.recip() + end / BAYES <= LEAST_ERROR.recip()
}

/// Whether the round-off of the fields, which acts as noise on the labels, keeps ε_g below its resolution.
fn network_hides_floor(model: &TwoLayer, end: f64) -> bool {
    /// A noiseless run settles at an ε_g of about 2.5e-15 v² times the teacher's variance, and the
    /// resolution of bounded units is about 1e-12 v². For small labels, that falls with the variance.
    const TEACHER_VARIANCE: f64 = 200.0;
    /// Products of inputs with variances in this range are far from the ends of `f32`.
    const VARIANCES: std::ops::RangeInclusive<f64> = 1e-12..=1e12;

    // The other rules invert matrices of overlaps, which magnifies their round-off.
    let is_well_conditioned = model.training.optimiser.follows_gradient();
    // An error with a kink where the output meets the label would show that noise, and not its square.
    // Only a loss that vanishes there lets the student come so close.
    let is_rough = |loss: &Loss| matches!(loss, Loss::Class | Loss::Typed(_));
    let has_margin = matches!(model.training.loss, Loss::Logistic | Loss::Hinge);
    let is_low = |alpha| {
        let variance =
            model.spectrum.teacher_variance(alpha, Stage::Training) * model.teacher.t.diag().sum();
        VARIANCES.contains(&model.spectrum.largest_variance(alpha)) && variance <= TEACHER_VARIANCE
    };
    let has_cusps = model.typed.iter().any(|rule| rule.error.system().has_cusps());
    is_well_conditioned
        && (has_margin || !(has_cusps || is_rough(&model.error)))
        && is_low(0.0)
        && is_low(end)
}
