//! Reads the keys of a two-layer network.

use ndarray::Array2;
use orderpar_model::two_layer::{
    Architecture, Loss, Optimiser, OrderParameters, Plasticity, Teacher, Training, TwoLayer,
};
use orderpar_model::{Engine, Feature, Init, Schedule};

use crate::arrays::{Drawn, length, row_length};
use crate::choices::{OptimiserName, Pace};
use crate::entry::{NON_NEGATIVE, POSITIVE};
use crate::error::Parsed;
use crate::premises::Premises;
use crate::reader::Reader;
use crate::schedules::{per_unit, schedule};
use crate::{arrays, choices, overlaps};

const MAX_HIDDEN: usize = 1024;

pub(crate) fn read(reader: &Reader<'_>, premises: &Premises) -> Parsed<TwoLayer> {
    let architecture = reader.get("network.architecture").choice(choices::ARCHITECTURE)?;
    let (students, teachers) = hidden_units(reader, architecture, premises.init)?;
    let seed = premises.seed;
    let teacher = Teacher {
        t: arrays::matrix(&reader.get("teacher.T"), (teachers, teachers), Drawn::Diagonal, seed)?,
        v: arrays::vector(&reader.get("teacher.v"), teachers, seed)?,
        theta: arrays::vector(&reader.get("teacher.theta"), teachers, seed)?,
        noise_std: schedule(&reader.get("teacher.noise_std"), &NON_NEGATIVE, premises.end)?,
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
        r: match premises.init {
            Init::Exact => {
                arrays::matrix(&reader.get("student.R"), (students, teachers), drawn, seed)?
            }
            Init::Random => Array2::zeros((students, teachers)),
        },
        w: arrays::vector(&reader.get("student.w"), students, seed)?,
        theta: arrays::vector(&reader.get("student.theta"), students, seed)?,
    };
    let network = TwoLayer {
        architecture,
        unit: reader.get("network.activation").choice(&choices::units())?,
        output: reader.get("network.output").choice(choices::OUTPUT)?,
        teacher,
        student,
        training: training(reader, students, premises.end)?,
    };
    let support = network.supports(Feature::Engine(Engine::Plain));
    support.map_err(|reason| reader.error("training.rule", reason))?;
    overlaps::check(reader, &network, premises.init)?;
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
    let optimiser = optimiser(reader)?;
    let (eta, weight_decay) = if optimiser.is_told_overlaps() {
        (vec![Schedule::Constant(1.0); students], Schedule::Constant(0.0))
    } else {
        (
            per_unit(&reader.get("training.eta"), students, &NON_NEGATIVE, end)?,
            schedule(&reader.get("training.weight_decay"), &NON_NEGATIVE, end)?,
        )
    };
    let plasticity = |pace, rate| -> Parsed<Plasticity> {
        let rates = || match reader.written(rate) {
            Some(entry) => per_unit(&entry, students, &NON_NEGATIVE, end),
            None => Ok(eta.clone()),
        };
        Ok(match reader.get(pace).choice(choices::PLASTICITY)? {
            Pace::Fixed => Plasticity::Fixed,
            Pace::Slow => Plasticity::Slow(rates()?),
            Pace::Fast => Plasticity::Fast(rates()?),
        })
    };
    Ok(Training {
        second_layer: plasticity("training.second_layer", "training.eta_w")?,
        thresholds: plasticity("training.thresholds", "training.eta_theta")?,
        weight_decay,
        eta,
        optimiser,
        loss: Loss::Square,
    })
}

fn optimiser(reader: &Reader<'_>) -> Parsed<Optimiser> {
    Ok(match reader.get_for("two-layer", "training.rule").choice(choices::OPTIMISER)? {
        OptimiserName::Backprop => Optimiser::Backprop,
        OptimiserName::NaturalGradient => Optimiser::NaturalGradient {
            ridge: reader.get("training.ridge").number(&NON_NEGATIVE)?,
        },
        OptimiserName::MatrixMomentum => Optimiser::MatrixMomentum {
            momentum: reader.get("training.momentum").number(&POSITIVE)?,
            fisher: reader.get("training.fisher").choice(choices::FISHER)?,
        },
        OptimiserName::Optimal => Optimiser::Optimal,
    })
}
