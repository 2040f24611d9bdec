//! One step of a perceptron, in terms of the fields that an input gives.
//!
//! Write J = R B + J⊥. The rules need R and W = J⊥·J⊥ at every step, and both follow exactly from
//! B·ξ, J⊥·ξ and ξ·ξ. The reduced engine draws those three; the microscopic engine measures them,
//! and moves its vectors as the step says.

use orderpar_math::lanes::Real;
use orderpar_model::perceptron::{FAR_SHARE, NonFiniteModulation, Perceptron};

use super::modulation::modulation;
use super::rates::PerceptronRates;
use super::student::Student;

/// J shrinks no further than this Q. Under AdaTron and the oracle rule its length is a mere scale
/// that can decay for ever, and under any other a step dwarfs it.
pub(crate) const LEAST_Q: f64 = 1e-120;

/// Below this, 1 − ρ², 1 − Q and E count as zero, which keeps their products from being denormal.
const NEGLIGIBLE: f64 = 1e-60;

/// An input ξ, before any projection, and the noise on its label.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Observation<R> {
    /// B·ξ.
    pub teacher_field: R,
    /// J⊥·ξ.
    pub residual_field: R,
    /// ξ·ξ − (B·ξ)².
    pub residual_norm: R,
    /// The standard normal of the weight noise.
    pub noise: R,
    /// Uniform on [0, 1]: the label is flipped if this is below λ.
    pub chance: R,
}

/// J ← `keep` J + `along` ξ.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Move<R> {
    pub keep: R,
    pub along: R,
}

impl<R: Real> Student<R> {
    /// Learns one example, and says how J moves.
    #[inline(always)]
    pub fn learn(
        &mut self,
        model: &Perceptron,
        rates: &PerceptronRates,
        example: Observation<R>,
    ) -> Result<Move<R>, NonFiniteModulation> {
        let Observation { teacher_field: y, residual_field: p, residual_norm, .. } = example;
        let (q, x) = (self.q(), self.r.mul_add(y, p));
        let (zero, one) = (q.constant(0.0), q.constant(1.0));

        // A query is ξ − `projection` J. At J = 0 it is ξ itself.
        let (projection, teacher_field, student_field) = if model.queries {
            let has_started = q.above(0.0);
            let inverse = (one / q).only(has_started);
            let field = self.residual.mul_add(y, -(self.r * p)) * inverse;
            (x * inverse, R::select(has_started, field, y), zero)
        } else {
            (zero, y, x)
        };
        let label = label(rates, teacher_field, example.noise, example.chance);
        let aligned = label * student_field;
        let along = modulation(model, rates, self, aligned)? * (label * rates.step);
        let keep = (-along).mul_add(projection, q.constant(1.0 - rates.decay));

        let before = *self;
        self.r = along.mul_add(y, keep * self.r);
        let gain = along * along.mul_add(residual_norm, (keep + keep) * p);
        self.residual = (keep * keep).mul_add(self.residual, gain);
        self.residual = self.residual.unless(self.residual.lt(q * NEGLIGIBLE));
        let mut step = Move { keep, along };

        if model.estimates_overlap() {
            let norm = (-x).mul_add(projection, y.mul_add(y, residual_norm));
            let gain = along.mul_add(norm, student_field * (2.0 - 2.0 * rates.decay));
            let rest = q.mul_add(q.constant(rates.decay * (2.0 - rates.decay)), self.one_minus_q);
            let rest = (-along).mul_add(gain, rest);
            self.one_minus_q = rest.unless(rest.below(NEGLIGIBLE));
            // At Q ≥ 1 the rule would stop for ever, so J turns but keeps its length.
            let overshoots = rest.below(0.0);
            if R::any(overshoots) {
                self.one_minus_q = R::select(overshoots, before.one_minus_q, self.one_minus_q);
                self.rescale(overshoots, q, &mut step);
            }
        }
        let new_q = self.q();
        if R::any(new_q.below(LEAST_Q)) {
            let has_faded = R::select(new_q.above(0.0), new_q, one).below(LEAST_Q);
            self.rescale(has_faded, q.constant(LEAST_Q), &mut step);
        }
        if model.estimates_both() {
            self.count_in_its_bin(rates, aligned, q);
        } else if model.adaptive_rule().is_some() {
            let rate = (disagreement(aligned) - self.disagreement)
                .mul_add(q.constant(rates.estimator), self.disagreement);
            self.disagreement = rate.unless(rate.below(NEGLIGIBLE));
        }
        Ok(step)
    }

    /// Moves the rate of the example's own bin, and with it that of all examples. `q` is that before the step.
    #[inline(always)]
    fn count_in_its_bin(&mut self, rates: &PerceptronRates, aligned: R, q: R) {
        let (far, is_far) = (self.far_disagreement, q.lt(aligned * aligned));
        let near = (self.disagreement - far * FAR_SHARE) * (1.0 / (1.0 - FAR_SHARE));
        let change = (disagreement(aligned) - R::select(is_far, far, near)) * rates.estimator;
        let (all, far) =
            (self.disagreement + change, far + change.only(is_far) * (1.0 / FAR_SHARE));
        self.disagreement = all.unless(all.below(NEGLIGIBLE));
        self.far_disagreement = far.unless(far.below(NEGLIGIBLE));
    }

    /// Follows the teacher's move towards a unit vector e ⊥ B, given J·e.
    #[inline(always)]
    pub fn follow_drift(&mut self, rates: &PerceptronRates, overlap: R) {
        let (cosine, sine) = rates.drift;
        let turned = self.r * sine - overlap * cosine;
        self.r = self.r * cosine + overlap * sine;
        let untouched = (-overlap).mul_add(overlap, self.residual).at_least(0.0);
        self.residual = turned.mul_add(turned, untouched);
    }

    /// Gives J the squared length `q` in the lanes of `mask`, and leaves the others' bits alone.
    #[inline(always)]
    pub fn rescale(&mut self, mask: R::Mask, q: R, step: &mut Move<R>) {
        let ratio = R::select(mask, q / self.q(), q.constant(1.0));
        let factor = ratio.sqrt();
        (self.r, self.residual) = (self.r * factor, self.residual * ratio);
        *step = Move { keep: step.keep * factor, along: step.along * factor };
    }
}

/// One if τ J·ξ is negative and zero if it is positive. A tie, as at J = 0, counts as half.
#[inline(always)]
pub(crate) fn disagreement<R: Real>(aligned: R) -> R {
    let tie = aligned.constant(0.5).unless(aligned.above(0.0));
    R::select(aligned.below(0.0), aligned.constant(1.0), tie)
}

/// τ = ±1, after both kinds of noise. `noise` and `chance` are as in [`Observation`].
#[inline(always)]
pub(crate) fn label<R: Real>(rates: &PerceptronRates, teacher_field: R, noise: R, chance: R) -> R {
    let (overlap, spread) = rates.weight_noise;
    let field = teacher_field.mul_add(teacher_field.constant(overlap), noise * spread);
    let clean = R::select(field.below(0.0), field.constant(-1.0), field.constant(1.0));
    R::select(chance.below(rates.flip_probability), -clean, clean)
}
