//! The modulation g of each perceptron rule, in lanes. `Perceptron::modulation` is its plain twin.

use orderpar_math::expression::Expression;
use orderpar_math::lanes::{MOST_LANES, Real};
use orderpar_model::perceptron::{
    Assumed, ESTIMATE_CAP, Modulation, NonFiniteModulation, OptimalRule, Overlap, Perceptron,
    PerceptronRule, both_beliefs,
};

use super::rates::PerceptronRates;
use super::student::Student;
use crate::rules::optimal_functions::{angle_over_pi, cos_pi, optimal_shape};

/// g, given `aligned` = τ J·ξ = √Q κ.
#[inline(always)]
pub(super) fn modulation<R: Real>(
    model: &Perceptron,
    rates: &PerceptronRates,
    student: &Student<R>,
    aligned: R,
) -> Result<R, NonFiniteModulation> {
    Ok(match &model.rule {
        PerceptronRule::Hebb(_) => aligned.constant(rates.eta),
        PerceptronRule::Rosenblatt(_) => aligned.constant(rates.eta).unless(aligned.above(0.0)),
        PerceptronRule::AdaTron(_) => aligned.at_most(0.0) * -rates.eta,
        PerceptronRule::Optimal(rule) => optimal(rule, model.queries, rates, student, aligned),
        PerceptronRule::Custom(expression) => custom(expression, rates.alpha(), student, aligned)?,
    })
}

#[inline(always)]
fn optimal<R: Real>(
    rule: &OptimalRule,
    is_query: bool,
    rates: &PerceptronRates,
    student: &Student<R>,
    aligned: R,
) -> R {
    let (flip_probability, overlap) = assumed_noise(rule, rates, student);
    let one = aligned.constant(1.0);
    // With r the assumed ρ: 1 − r², √Q/r and r κ.
    let (complement, scale, field) = match rule.overlap {
        Overlap::SelfEstimated => (student.one_minus_q, one, aligned),
        Overlap::Oracle => {
            let q = student.q();
            let (floor, inverse) = (q.sqrt() * rates.least_rho, one / q);
            let (is_floored, has_started) = (student.r.lt(floor), q.above(0.0));
            let r = R::select(is_floored, floor, student.r);
            let complement =
                R::select(is_floored, q.constant(1.0 - rates.step), student.residual * inverse);
            (
                R::select(has_started, complement, one),
                R::select(has_started, q / r, one),
                (aligned * (r * inverse)).only(has_started),
            )
        }
    };
    let slope = overlap / uncertainty(overlap, complement);
    // A query's field is zero. Saying so frees the CPU from waiting for the last step before it finds the shape.
    let argument = if is_query { one.constant(0.0) } else { slope * field };
    let g = (scale * complement * slope) * optimal_shape(argument, flip_probability);
    g.only(complement.above(0.0))
}

/// Λ and Ω.
#[inline(always)]
fn assumed_noise<R: Real>(
    rule: &OptimalRule,
    rates: &PerceptronRates,
    student: &Student<R>,
) -> (R, R) {
    if rule.estimates_both() {
        return both_levels(student);
    }
    let rate = student.disagreement.at_most(ESTIMATE_CAP);
    let overlap = match rule.weight_overlap {
        Assumed::Given(_) => rate.constant(rates.assumed.1),
        Assumed::Adaptive | Assumed::AdaptiveFast => {
            (cos_pi(rate) / student.q().sqrt()).at_most(1.0)
        }
    };
    let flip_probability = match rule.flip_probability {
        Assumed::Given(_) => rate.constant(rates.assumed.0),
        Assumed::Adaptive => rate,
        Assumed::AdaptiveFast => {
            let sine = uncertainty(overlap, student.one_minus_q);
            let own = angle_over_pi(sine, overlap * student.q().sqrt());
            ((rate - own) / (own * -2.0 + 1.0)).only(own.lt(rate))
        }
    };
    (flip_probability, overlap)
}

/// Λ and Ω from two rates, one lane at a time, since they come from a table.
#[inline(always)]
fn both_levels<R: Real>(student: &Student<R>) -> (R, R) {
    let [mut first, mut second, mut qs] = [[0.0; MOST_LANES]; 3];
    student.disagreement.store(&mut first);
    student.far_disagreement.store(&mut second);
    student.q().store(&mut qs);
    for lane in 0..R::LANES {
        (first[lane], second[lane]) = both_beliefs(first[lane], second[lane], qs[lane]);
    }
    (R::load(student.r.token(), &first), R::load(student.r.token(), &second))
}

/// ν = √(1 − Ω²r²), from Ω and 1 − r².
#[inline(always)]
fn uncertainty<R: Real>(overlap: R, complement: R) -> R {
    (overlap * overlap).mul_add(complement, (-overlap + 1.0) * (overlap + 1.0)).sqrt()
}

#[inline(always)]
fn custom<R: Real>(
    expression: &Expression,
    alpha: f64,
    student: &Student<R>,
    aligned: R,
) -> Result<R, NonFiniteModulation> {
    let q = student.q();
    let inverse_length = (q.constant(1.0) / q.sqrt()).only(q.above(0.0));
    let [mut values, mut qs, mut rhos] = [[0.0; MOST_LANES]; 3];
    (aligned * inverse_length).store(&mut values);
    q.store(&mut qs);
    (student.r * inverse_length).at_most(1.0).at_least(-1.0).store(&mut rhos);
    for ((value, &q), &rho) in values[..R::LANES].iter_mut().zip(&qs).zip(&rhos) {
        // A modulation that overflows in a run that has diverged is not at fault. Lanes without a
        // live run hold NaN, and so skip the expression too.
        *value = if q <= Perceptron::DIVERGENCE_BOUND {
            Modulation::Custom { expression, state: [q, rho, alpha] }.at(*value)?
        } else {
            f64::NAN
        };
    }
    Ok(R::load(q.token(), &values))
}
