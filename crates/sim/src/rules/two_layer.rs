//! The rule of every two-layer network, on every engine: from the label to each unit's steps.
//!
//! An engine supplies the responses of the units and of the output, by its own kernels, and decides
//! how the push on a unit moves that unit's vector.

use orderpar_math::lanes::{Real, Response};
use orderpar_model::two_layer::{Loss, NoiseLevels, NonFinite};

/// The label, from the teacher's output, a standard normal and a uniform `chance`.
#[inline(always)]
pub(crate) fn label<R: Real>(clean: R, levels: NoiseLevels, normal: R, chance: R) -> R {
    let noisy = normal.mul_add(normal.constant(levels.std), clean);
    if levels.flip_probability > 0.0 {
        R::select(chance.below(levels.flip_probability), -noisy, noisy)
    } else {
        noisy
    }
}

/// e = −∂loss/∂(Σ w g), from the response of the student's output unit.
#[inline(always)]
pub(crate) fn error<R: Real>(loss: &Loss, answer: Response<R>, label: R) -> Result<R, NonFinite> {
    Ok(loss.descent_in_lanes(answer.value, label)? * answer.slope)
}

/// The loss on one example of a review.
pub(crate) fn loss(loss: &Loss, output: f64, label: f64) -> Result<f64, NonFinite> {
    let value = loss.value(output, label);
    if value.is_finite() { Ok(value) } else { loss.check(output, label, false).map(|()| value) }
}

/// ψ = w g′, the slope of Σ w g in a unit's field.
#[inline(always)]
pub(crate) fn sensitivity<R: Real>(w: R, response: Response<R>) -> R {
    w * response.slope
}

/// What one example asks of one hidden unit. All its steps are from the old weights.
#[derive(Clone, Copy)]
pub(crate) struct Demand<R> {
    value: R,
    sensitivity: R,
    error: R,
}

impl<R: Real> Demand<R> {
    /// `w` is the unit's own, or the feedback that stands in for it.
    #[inline(always)]
    pub fn new(w: R, response: Response<R>, error: R) -> Self {
        Self { value: response.value, sensitivity: sensitivity(w, response), error }
    }

    /// The d of J ← J + d ξ.
    #[inline(always)]
    pub fn push(self, rate: R) -> R {
        rate * self.sensitivity * self.error
    }

    /// The new w.
    #[inline(always)]
    pub fn step_weight(self, rate: R, w: R) -> R {
        (rate * self.value).mul_add(self.error, w)
    }

    /// The new θ.
    #[inline(always)]
    pub fn step_threshold(self, rate: R, theta: R) -> R {
        (rate * self.sensitivity).mul_add(self.error, theta)
    }
}

#[cfg(test)]
mod tests {
    use orderpar_model::two_layer::Unit;

    use super::*;

    #[test]
    fn the_steps_are_minus_the_gradient_of_the_loss() {
        let (w, field, others, label) = (0.7, 0.4, -0.3, 0.9);
        for unit in Unit::ALL {
            let answer = |w: f64, field: f64| Unit::Erf.respond(others + w * unit.value(field));
            let loss = |w, field| Loss::Square.value(answer(w, field).value, label);
            let by_field = (loss(w, field - 1e-6) - loss(w, field + 1e-6)) / 2e-6;
            let by_weight = (loss(w - 1e-6, field) - loss(w + 1e-6, field)) / 2e-6;
            let error = error(&Loss::Square, answer(w, field), label).unwrap();
            let demand = Demand::new(w, unit.respond(field), error);
            assert!((demand.push(2.0) - 2.0 * by_field).abs() < 1e-9);
            assert!((demand.step_threshold(2.0, 5.0) - 5.0 - 2.0 * by_field).abs() < 1e-9);
            assert!((demand.step_weight(2.0, w) - w - 2.0 * by_weight).abs() < 1e-9);
        }
    }
}
