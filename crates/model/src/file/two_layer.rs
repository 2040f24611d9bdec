//! Reads the keys of a two-layer network.

use ndarray::Array2;

use super::arrays::{self, Drawn, length, row_length};
use super::dynamics::Frame;
use super::entry::{NON_NEGATIVE, POSITIVE};
use super::overlaps;
use super::reader::{Parsed, Reader};
use super::schedules::{per_unit, schedule};
use crate::two_layer::{
    Activation, Architecture, Fisher, OrderParameters, Output, Plasticity, Rule, Teacher, Training,
    TwoLayer,
};
use crate::{Init, Schedule};

const MAX_HIDDEN: usize = 1024;

pub(super) fn read(reader: &Reader<'_>, frame: &Frame) -> Parsed<TwoLayer> {
    let architecture =
        reader.get("network.architecture").choice(&[Architecture::Full, Architecture::Tree])?;
    let (students, teachers) = hidden_units(reader, architecture, frame.init)?;
    let seed = frame.seed;
    let teacher = Teacher {
        t: arrays::matrix(&reader.get("teacher.T"), (teachers, teachers), Drawn::Diagonal, seed)?,
        v: arrays::vector(&reader.get("teacher.v"), teachers, seed)?,
        theta: arrays::vector(&reader.get("teacher.theta"), teachers, seed)?,
        noise_std: schedule(&reader.get("teacher.noise_std"), &NON_NEGATIVE, frame.end)?,
    };
    let drawn =
        if architecture == Architecture::Tree { Drawn::Diagonal } else { Drawn::Everywhere };
    let student = OrderParameters {
        q: arrays::matrix(
            &reader.get_for("two-layer", "student.Q"),
            (students, students),
            Drawn::Diagonal,
            seed,
        )?,
        r: match frame.init {
            Init::Exact => {
                arrays::matrix(&reader.get("student.R"), (students, teachers), drawn, seed)?
            }
            Init::Random => Array2::zeros((students, teachers)),
        },
        w: arrays::vector(&reader.get("student.w"), students, seed)?,
        theta: arrays::vector(&reader.get("student.theta"), students, seed)?,
    };
    let activations = [Activation::Erf, Activation::Relu, Activation::Linear, Activation::Tanh];
    let network = TwoLayer {
        architecture,
        activation: reader.get("network.activation").choice(&activations)?,
        output: reader.get("network.output").choice(&[Output::Linear, Output::Erf])?,
        teacher,
        student,
        training: training(reader, students, frame.end)?,
    };
    check_rule(reader, &network)?;
    overlaps::check(reader, &network, frame.init)?;
    Ok(network)
}

/// K and M, from `hidden` or else from the first list that shows them.
fn hidden_units(
    reader: &Reader<'_>,
    architecture: Architecture,
    init: Init,
) -> Parsed<(usize, usize)> {
    let overlaps = (init == Init::Exact).then(|| reader.written("student.R")).flatten();
    let given = |hidden, lists: &[&str], from_overlaps: Option<usize>| -> Parsed<Option<usize>> {
        if let Some(entry) = reader.written(hidden) {
            return Ok(Some(entry.count(1..=MAX_HIDDEN as u64)? as usize));
        }
        let listed = lists
            .iter()
            .filter_map(|key| reader.written(key))
            .find_map(|entry| Some((length(&entry)?, entry)));
        match (listed, from_overlaps, &overlaps) {
            (Some((units @ 1..=MAX_HIDDEN, _)), ..) | (None, Some(units @ 1..=MAX_HIDDEN), _) => {
                Ok(Some(units))
            }
            (Some((units, ref entry)), ..) | (None, Some(units), &Some(ref entry)) => {
                Err(entry.error(format!("calls for {units} hidden units; use 1 to {MAX_HIDDEN}")))
            }
            _ => Ok(None),
        }
    };
    let columns = overlaps.as_ref().and_then(row_length);
    let listed = overlaps.as_ref().and_then(length);
    let teachers = given("teacher.hidden", &["teacher.T", "teacher.v", "teacher.theta"], columns)?;
    let students =
        given("student.hidden", &["student.Q", "student.w", "student.theta"], columns.and(listed))?;
    let diagonal = listed.filter(|units| columns.is_none() && (1..=MAX_HIDDEN).contains(units));
    let shared = students.filter(|_| architecture == Architecture::Tree);
    let teachers = teachers.or(shared).or(diagonal).unwrap_or(1);
    let students = students.or(diagonal).unwrap_or(teachers);
    if architecture == Architecture::Tree && students != teachers {
        let problem = format!("must equal the teacher's {teachers} in a tree, but is {students}");
        return Err(reader.error("student.hidden", problem));
    }
    Ok((students, teachers))
}

fn training(reader: &Reader<'_>, students: usize, end: f64) -> Parsed<Training> {
    let rule = rule(reader)?;
    let (eta, weight_decay) = match rule {
        Rule::Optimal => (vec![Schedule::Constant(1.0); students], Schedule::Constant(0.0)),
        _ => (
            per_unit(&reader.get("training.eta"), students, &NON_NEGATIVE, end)?,
            schedule(&reader.get("training.weight_decay"), &NON_NEGATIVE, end)?,
        ),
    };
    let plasticity = |mode, rate| -> Parsed<Plasticity> {
        type Learning = fn(Vec<Schedule>) -> Plasticity;
        let modes: [Option<Learning>; 3] = [None, Some(Plasticity::Slow), Some(Plasticity::Fast)];
        let Some(learning) = reader.get(mode).choice(&modes)? else { return Ok(Plasticity::Fixed) };
        Ok(learning(match reader.written(rate) {
            Some(entry) => per_unit(&entry, students, &NON_NEGATIVE, end)?,
            None => eta.clone(),
        }))
    };
    Ok(Training {
        second_layer: plasticity("training.second_layer", "training.eta_w")?,
        thresholds: plasticity("training.thresholds", "training.eta_theta")?,
        weight_decay,
        eta,
        rule,
    })
}

fn rule(reader: &Reader<'_>) -> Parsed<Rule> {
    let rules = ["backprop", "natural-gradient", "matrix-momentum", "optimal"];
    Ok(match rules[reader.get_for("two-layer", "training.rule").one_of(&rules)?] {
        "backprop" => Rule::Backprop,
        "natural-gradient" => {
            Rule::NaturalGradient { ridge: reader.get("training.ridge").number(&NON_NEGATIVE)? }
        }
        "matrix-momentum" => Rule::MatrixMomentum {
            momentum: reader.get("training.momentum").number(&POSITIVE)?,
            fisher: reader.get("training.fisher").choice(&[Fisher::Exact, Fisher::Single])?,
        },
        _ => Rule::Optimal,
    })
}

/// The Fisher matrix and the posterior have closed forms for the soft committee machine only.
fn check_rule(reader: &Reader<'_>, network: &TwoLayer) -> Parsed<()> {
    let training = &network.training;
    let is_optimal = training.rule == Rule::Optimal;
    let needs = [
        (!is_optimal || network.teachers() <= 2, "`teacher.hidden` of 1 or 2"),
        (network.architecture == Architecture::Full, "`network.architecture = \"full\"`"),
        (network.activation == Activation::Erf, "`network.activation = \"erf\"`"),
        (network.output == Output::Linear, "`network.output = \"linear\"`"),
        (training.second_layer == Plasticity::Fixed, "`training.second_layer = \"fixed\"`"),
        (!network.has_thresholds(), "thresholds that are fixed at zero"),
        (
            training.eta.iter().all(|rate| *rate == training.eta[0]),
            "one `training.eta` for all units",
        ),
    ];
    match needs.into_iter().find(|need| !need.0) {
        Some((_, need)) if !training.rule.is_backprop() => Err(reader
            .error("training.rule", format!("needs {need}; change that, or use \"backprop\""))),
        _ => Ok(()),
    }
}
