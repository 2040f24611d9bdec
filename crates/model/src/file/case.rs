//! Reads one case: its dynamics, and the tables that both models share.

use std::sync::Arc;

use super::keys::{self, DERIVED};
use super::reader::{ANY, Bounds, NON_NEGATIVE, POSITIVE, Parsed, Reader};
use super::schedules::samples;
use super::sweep::Variant;
use super::{grid, optimize, perceptron, two_layer};
use crate::two_layer::{Architecture, TwoLayer};
use crate::{
    Case, Check, Dynamics, Engine, Escape, FastVariables, Init, Inputs, Model, Observables,
    Simulation, Statistic, TabulatedCurve, TheoryOptions,
};

/// Whole numbers up to here are exact as `f64`.
const MAX_COUNT: u64 = 1 << 53;

/// What the keys of a model are read against.
pub(super) struct Frame {
    /// The seed of drawn values.
    pub seed: u64,
    pub init: Init,
    /// The last α.
    pub end: f64,
}

pub(super) fn read(reader: &Reader<'_>, variant: &Variant<'_>) -> Parsed<Case> {
    let alphas = grid::alphas(reader)?;
    let frame = Frame {
        seed: reader.get("simulation.seed").count(0..=i64::MAX as u64)?,
        init: reader.get("student.init").choice(&[Init::Exact, Init::Random])?,
        end: alphas.last().copied().unwrap_or(0.0),
    };
    let dynamics = Arc::new(dynamics(reader, &frame)?);
    let simulation = simulation(reader, &dynamics, &frame)?;
    let observables = observables(reader, &dynamics)?;
    let check = check(reader, &observables)?;
    let theory = theory(reader, &dynamics, &observables, &check)?;
    if theory.start_alpha.is_some_and(|start| simulation.runs == 0 || start >= frame.end) {
        return Err(reader.error(
            "theory.start_alpha",
            "needs runs to start from, and must lie before the last α",
        ));
    }
    if theory.start_alpha.is_some() && dynamics.has_memory() {
        let problem = "cannot go with a training set or with momentum, whose state is more than the order parameters; remove it";
        return Err(reader.error("theory.start_alpha", problem));
    }
    Ok(Case {
        name: variant.name.clone(),
        group: variant.group.clone(),
        swept: variant
            .swept
            .iter()
            .map(|(setting, label)| (setting.key.clone(), label.clone()))
            .collect(),
        align: dynamics.two_layer().is_some() && reader.get("observe.align").flag()?,
        escape: escape(reader, &observables)?,
        optimize: optimize::read(reader, &dynamics, frame.end)?,
        numbers: reader.numbers(),
        dynamics,
        alphas,
        simulation,
        theory,
        observables,
        check,
    })
}

fn dynamics(reader: &Reader<'_>, frame: &Frame) -> Parsed<Dynamics> {
    let missing = || {
        reader
            .error("model", "is missing; write `model = \"perceptron\"` or `model = \"two-layer\"`")
    };
    let is_two_layer = reader.written("model").ok_or_else(missing)?.choice(&[false, true])?;
    let dynamics = Dynamics {
        model: if is_two_layer {
            Model::TwoLayer(two_layer::read(reader, frame)?)
        } else {
            Model::Perceptron(perceptron::read(reader, frame)?)
        },
        init: frame.init,
        inputs: reader.get("data.inputs").choice(&[
            Inputs::Gaussian,
            Inputs::Binary,
            Inputs::Uniform,
        ])?,
        training_set: reader.optional_number("data.training_set", &POSITIVE)?,
    };
    if dynamics.training_set.is_some() {
        check_training_set(reader, &dynamics)?;
    }
    Ok(dynamics)
}

/// Inputs and labels are fixed once, so nothing about them may change during learning.
fn check_training_set(reader: &Reader<'_>, dynamics: &Dynamics) -> Parsed<()> {
    let is_noise = |name: &str| matches!(name, "noise_std" | "flip_probability" | "weight_overlap");
    let changing = dynamics
        .schedules()
        .into_iter()
        .find(|(name, level)| is_noise(name) && level.constant().is_none());
    let obstacle = match (&dynamics.model, changing) {
        (_, Some((name, _))) => format!("a schedule for `teacher.{name}`"),
        (Model::Perceptron(model), _) if model.queries => "`data.queries`".to_owned(),
        (Model::Perceptron(model), _) if !model.drift.is_zero() => "`teacher.drift`".to_owned(),
        _ => return Ok(()),
    };
    Err(reader.error("data.training_set", format!("cannot go with {obstacle}, since its examples are fixed at the start; remove one of the two")))
}

fn simulation(reader: &Reader<'_>, dynamics: &Dynamics, frame: &Frame) -> Parsed<Simulation> {
    let entry = reader.get("simulation.N");
    let mut sizes = entry.list(|size| Ok(size.count(1..=MAX_COUNT)? as usize))?;
    sizes.sort_unstable();
    sizes.dedup();
    let runs = reader.get("simulation.runs").count(0..=1_000_000_000_000)?;
    let engine = reader.get("simulation.engine").choice(&[Engine::Microscopic, Engine::Reduced])?;
    if let Some(obstacle) = dynamics.obstacle_to_reduction().filter(|_| engine == Engine::Reduced) {
        return Err(reader.error(
            "simulation.engine",
            format!("cannot be \"reduced\" with {obstacle}; use \"microscopic\""),
        ));
    }
    if runs > 0 {
        let (smallest, largest) = (sizes[0], sizes[sizes.len() - 1]);
        let full =
            dynamics.two_layer().filter(|network| network.architecture == Architecture::Full);
        let vectors = full.map_or(2, |network| network.students() + network.teachers());
        if smallest <= vectors {
            return Err(entry.error(format!("must exceed {vectors}, the number of weight vectors on one input, but is {smallest}")));
        }
        if frame.end * largest as f64 > MAX_COUNT as f64 {
            return Err(entry.error(
                "times the last α exceeds 2^53 examples a run; lower it or `time.alpha_max`",
            ));
        }
        let sizes_of_set = |ratio: f64| {
            ratio * smallest as f64 >= 0.5 && ratio * largest as f64 <= MAX_COUNT as f64
        };
        if !dynamics.training_set.is_none_or(sizes_of_set) {
            return Err(
                reader.error("data.training_set", "times N must give from 1 to 2^53 examples")
            );
        }
        for (name, schedule) in dynamics.schedules() {
            let shrinks = matches!(name.as_str(), "drift" | "weight_decay" | "estimator_rate");
            if shrinks && samples(schedule, frame.end).any(|(_, rate)| rate > smallest as f64) {
                return Err(entry.error(format!(
                    "must be at least `{name}`, or the factor 1 − {name}/N is negative"
                )));
            }
        }
    }
    Ok(Simulation { sizes, runs, seed: frame.seed, engine })
}

fn observables(reader: &Reader<'_>, dynamics: &Arc<Dynamics>) -> Parsed<Observables> {
    let mut observables = Observables::new(Arc::clone(dynamics));
    for key in reader.keys_in(DERIVED) {
        let entry = reader.written(key).expect("the key was just listed");
        let name = keys::child_of(DERIVED, key).unwrap_or_default();
        if !name.starts_with(char::is_alphabetic)
            || !name.chars().all(|c| c.is_alphanumeric() || c == '_')
        {
            return Err(
                entry.error("needs a name of letters, digits and `_` that begins with a letter")
            );
        }
        if observables.index(name).is_some() || ["alpha", "pi", "case", "N", "run"].contains(&name)
        {
            return Err(entry.error("has a name that is taken; choose another"));
        }
        observables
            .derive(name, &entry.text()?)
            .map_err(|error| entry.error(format!("is not a valid expression: {error}")))?;
    }
    Ok(observables)
}

fn escape(reader: &Reader<'_>, observables: &Observables) -> Parsed<Option<Escape>> {
    let Some(level) = reader.optional_number("observe.escape.level", &ANY)? else {
        return Ok(None);
    };
    let observable = reader.get("observe.escape.observable").one_of(observables.names())?;
    Ok(Some(Escape { observable, level }))
}

fn check(reader: &Reader<'_>, observables: &Observables) -> Parsed<Check> {
    let below_one = 1.0_f64.next_down();
    let mut judged =
        reader.get("check.observables").list(|name| name.one_of(observables.names()))?;
    let mut seen = std::collections::BTreeSet::new();
    judged.retain(|&index| seen.insert(index));
    let check = Check {
        observables: judged,
        tolerance: reader
            .get("check.tolerance")
            .number(&Bounds(0.0..=below_one, "at least 0 and below 1 (0.05 is 5%)"))?,
        absolute: reader.get("check.absolute").number(&NON_NEGATIVE)?,
        confidence: reader
            .get("check.confidence")
            .number(&Bounds(0.5..=below_one, "at least 0.5 and below 1"))?,
        statistic: reader.get("check.statistic").choice(&[Statistic::Mean, Statistic::Median])?,
        alpha_min: reader.optional_number("check.alpha_min", &NON_NEGATIVE)?.unwrap_or(0.0),
        alpha_max: reader
            .optional_number("check.alpha_max", &NON_NEGATIVE)?
            .unwrap_or(f64::INFINITY),
    };
    if check.alpha_min > check.alpha_max {
        return Err(reader.error("check.alpha_min", "must not exceed `check.alpha_max`"));
    }
    Ok(check)
}

fn theory(
    reader: &Reader<'_>,
    dynamics: &Dynamics,
    observables: &Observables,
    check: &Check,
) -> Parsed<TheoryOptions> {
    let mut options =
        TheoryOptions { fast_variables: FastVariables::Exact, start_alpha: None, file: None };
    if dynamics.two_layer().is_some_and(TwoLayer::has_fast_variables) {
        options.fast_variables = reader
            .get("theory.fast_variables")
            .choice(&[FastVariables::Exact, FastVariables::MeanField])?;
    }
    let Some(entry) = reader.written("theory.file") else {
        options.start_alpha = reader.optional_number("theory.start_alpha", &NON_NEGATIVE)?;
        return Ok(options);
    };
    let path = entry.text()?;
    let blame = |problem: String| entry.error(format!("names {path}, which {problem}"));
    let file = reader.context.attachments.open(&path).map_err(blame)?;
    let curves = observables
        .names()
        .iter()
        .map(|name| Ok(file.table.points(name)?.map(TabulatedCurve::new)));
    let curves: Vec<_> = curves.collect::<Result<_, String>>().map_err(blame)?;
    if let Some(&missing) = check.observables.iter().find(|&&index| curves[index].is_none()) {
        let (name, columns) = (&observables.names()[missing], file.table.columns());
        return Err(blame(format!(
            "has no column `{name}`, though `check.observables` asks for it; its columns are {columns}"
        )));
    }
    options.file = Some(curves);
    Ok(options)
}
