//! Reads the keys of a perceptron.

use ndarray::array;
use orderpar_math::expression::Expression;
use orderpar_math::suggest::nearest;
use orderpar_model::perceptron::{
    Assumed, MODULATION_VARIABLES, OptimalRule, Overlap, Perceptron, PerceptronRule,
};
use orderpar_model::{Init, Schedule};

use crate::arrays::Drawn;
use crate::bounds::{Bounds, FLIP_PROBABILITY, NON_NEGATIVE};
use crate::choices::RuleName;
use crate::entry::{as_number, canonical_choice};
use crate::error::Parsed;
use crate::premises::Premises;
use crate::reader::Reader;
use crate::schedules::schedule;
use crate::shared_start::SharedStart;
use crate::{arrays, choices};

const FRACTION: Bounds = Bounds(0.0..=1.0, "between 0 and 1");

pub(crate) fn read(reader: &Reader<'_>, premises: &Premises) -> Parsed<Perceptron> {
    let scheduled = |key, bounds| schedule(&reader.get(key), bounds, premises.end);
    let flip_probability = scheduled("teacher.flip_probability", &FLIP_PROBABILITY)?;
    let weight_overlap = scheduled("teacher.weight_overlap", &FRACTION)?;
    let eta = || scheduled("training.eta", &NON_NEGATIVE);
    let rule =
        match reader.get_for("perceptron", "training.rule").choice(choices::PERCEPTRON_RULE)? {
            RuleName::Hebb => PerceptronRule::Hebb(eta()?),
            RuleName::Rosenblatt => PerceptronRule::Rosenblatt(eta()?),
            RuleName::AdaTron => PerceptronRule::AdaTron(eta()?),
            RuleName::Optimal => PerceptronRule::Optimal(optimal_rule(
                reader,
                &flip_probability,
                &weight_overlap,
                premises.end,
            )?),
            RuleName::Custom => PerceptronRule::Custom(modulation(reader)?),
        };
    let scalar =
        |entry| Ok(arrays::matrix(&entry, (1, 1), Drawn::Diagonal, premises.seed)?[[0, 0]]);
    let mut perceptron = Perceptron {
        flip_probability,
        weight_overlap,
        drift: scheduled("teacher.drift", &NON_NEGATIVE)?,
        q: scalar(reader.get_for("perceptron", "student.Q"))?,
        r: if premises.init == Init::Exact { scalar(reader.get("student.R"))? } else { 0.0 },
        rule,
        weight_decay: scheduled("training.weight_decay", &NON_NEGATIVE)?,
        queries: reader.get("data.queries").flag()?,
    };
    if perceptron.queries && perceptron.adaptive_rule().is_some() {
        let problem = "cannot go with an adaptive noise level: a query has κ = 0, so it never shows \
                       whether the student disagrees; give the assumed level a number";
        return Err(reader.error("data.queries", problem));
    }
    check_start(reader, &perceptron)?;
    if let Some(mut start) = SharedStart::read(reader, premises.seed)? {
        let (q, r) = start.overlaps(&array![[1.0]], &[perceptron.q]);
        (perceptron.q, perceptron.r) = (q[[0, 0]], r[[0, 0]]);
        check_start(reader, &perceptron)?;
    }
    Ok(perceptron)
}

fn modulation(reader: &Reader<'_>) -> Parsed<Expression> {
    let entry = reader.written("training.modulation").ok_or_else(|| {
        reader.error(
            "training.modulation",
            "is missing; a custom rule needs one, such as \"max(0, 1 - kappa)\"",
        )
    })?;
    let text =
        if as_number(&entry.value).is_some() { entry.value.to_string() } else { entry.text()? };
    entry.expression(&text, &MODULATION_VARIABLES)
}

fn optimal_rule(
    reader: &Reader<'_>,
    true_flip: &Schedule,
    true_overlap: &Schedule,
    end: f64,
) -> Parsed<OptimalRule> {
    let assumed = |key, truth: &Schedule, bounds| {
        let Some(entry) = reader.written(key) else { return Ok(Assumed::Given(truth.clone())) };
        match canonical_choice(entry.value.as_str().unwrap_or_default()).as_str() {
            "adaptive" => Ok(Assumed::Adaptive),
            "adaptive-fast" => Ok(Assumed::AdaptiveFast),
            other if nearest(other, ["adaptive", "adaptive-fast"]).is_some() => {
                Err(entry.expected("a number, a schedule, \"adaptive\" or \"adaptive-fast\""))
            }
            _ => schedule(&entry, bounds, end).map(Assumed::Given),
        }
    };
    let mut rule = OptimalRule {
        overlap: reader.get("training.overlap").choice(choices::OVERLAP)?,
        flip_probability: assumed(
            "training.assumed_flip_probability",
            true_flip,
            &FLIP_PROBABILITY,
        )?,
        weight_overlap: assumed("training.assumed_weight_overlap", true_overlap, &FRACTION)?,
        estimator_rate: Schedule::Constant(0.0),
        estimator_start: 0.0,
    };
    let refusal = match (&rule.flip_probability, &rule.weight_overlap) {
        (Assumed::Given(_), Assumed::Given(_)) => return Ok(rule),
        (_, Assumed::AdaptiveFast) => Some((
            "training.assumed_weight_overlap",
            "has no \"adaptive-fast\": its \"adaptive\" estimate already takes √Q for ρ",
        )),
        _ if rule.overlap == Overlap::Oracle => {
            Some(("training.overlap", "must be \"self\" when a noise level is adaptive"))
        }
        _ => None,
    };
    if let Some((key, problem)) = refusal {
        return Err(reader.error(key, problem));
    }
    rule.estimator_rate = schedule(&reader.get("training.estimator_rate"), &NON_NEGATIVE, end)?;
    rule.estimator_start = reader.get("training.estimator_start").number(&FRACTION)?;
    Ok(rule)
}

fn check_start(reader: &Reader<'_>, perceptron: &Perceptron) -> Parsed<()> {
    let Perceptron { q, r, .. } = *perceptron;
    let (key, problem) = if q < 0.0 {
        ("student.Q", format!("is a squared length and must not be negative, but is {q}"))
    } else if r * r > q * (1.0 + 1e-12) {
        let problem = format!(
            "is an overlap that no vectors can have: |R| is at most √Q = {}, but R = {r}; \
             lower it or raise `student.Q`",
            q.sqrt()
        );
        ("student.R", problem)
    } else if q >= 1.0 && perceptron.estimates_overlap() {
        let problem = "must be below 1, since the rule takes √Q for ρ; \
                       lower it or set `training.overlap = \"oracle\"`";
        ("student.Q", problem.to_owned())
    } else if q == 0.0 && matches!(perceptron.rule, PerceptronRule::AdaTron(_)) {
        (
            "student.Q",
            "must be positive, since AdaTron cannot leave J = 0; start it at Q = 1".to_owned(),
        )
    } else {
        return Ok(());
    };
    Err(reader.error(key, problem))
}
