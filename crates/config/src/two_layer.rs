//! Reads the keys of a two-layer network.

use ndarray::Array2;
use orderpar_model::two_layer::{Architecture, OrderParameters, Teacher, TwoLayer, Unit};
use orderpar_model::{Engine, Feature, Init};

use crate::arrays::{Drawn, length, row_length};
use crate::entry::{FLIP_PROBABILITY, NON_NEGATIVE};
use crate::error::Parsed;
use crate::premises::Premises;
use crate::reader::Reader;
use crate::schedules::schedule;
use crate::{arrays, choices, formulas, overlaps, training};

const MAX_HIDDEN: usize = 1024;

pub(crate) fn read(reader: &Reader<'_>, premises: &Premises) -> Parsed<TwoLayer> {
    let architecture = reader.get("network.architecture").choice(choices::ARCHITECTURE)?;
    let (students, teachers) = hidden_units(reader, architecture, premises.init)?;
    let (seed, teacher) = (premises.seed, teacher(reader, teachers, premises)?);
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
    let training = training::read(reader, students, premises)?;
    let error = reader.written("observe.error").map(|it| formulas::loss(&it, choices::ERROR));
    let network = TwoLayer {
        architecture,
        unit: unit(reader, "student.activation")?,
        output: reader.get("network.output").choice(choices::OUTPUT)?,
        teacher,
        student,
        error: error.transpose()?.unwrap_or_else(|| training.loss.clone()),
        training,
    };
    training::check(reader, &network)?;
    let support = network.supports(Feature::Engine(Engine::Plain));
    support.map_err(|reason| reader.error("training.rule", reason))?;
    overlaps::check(reader, &network, premises.init)?;
    Ok(network)
}

/// The unit of one network: that under its `own` key, or else the common one.
fn unit(reader: &Reader<'_>, own: &str) -> Parsed<Unit> {
    formulas::unit(&reader.written(own).unwrap_or_else(|| reader.get("network.activation")))
}

fn teacher(reader: &Reader<'_>, units: usize, premises: &Premises) -> Parsed<Teacher> {
    let Premises { seed, end, .. } = *premises;
    let t = arrays::matrix(&reader.get("teacher.T"), (units, units), Drawn::Diagonal, seed)?;
    let target = reader.written("teacher.target").map(|it| formulas::target(&it, units));
    let vector = |key| arrays::vector(&reader.get(key), units, seed);
    let (unit, v, theta) = match target {
        Some(_) => (Unit::Linear, vec![1.0; units], vec![0.0; units]),
        None => {
            (unit(reader, "teacher.activation")?, vector("teacher.v")?, vector("teacher.theta")?)
        }
    };
    let flips = reader.get_beside_perceptrons("teacher.flip_probability");
    Ok(Teacher {
        t,
        v,
        theta,
        unit,
        target: target.transpose()?,
        noise_std: schedule(&reader.get("teacher.noise_std"), &NON_NEGATIVE, end)?,
        flip_probability: schedule(&flips, &FLIP_PROBABILITY, end)?,
    })
}

/// K and M, from `hidden` or else from the first list that shows them, or from a target.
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
    let target = reader.written("teacher.target");
    let lists = ["teacher.T", "teacher.v", "teacher.theta"];
    let teachers =
        given("teacher.hidden", &lists[..if target.is_some() { 1 } else { 3 }], columns)?;
    let used =
        target.and_then(|it| formulas::highest_field(&it)).filter(|n| (1..=MAX_HIDDEN).contains(n));
    let students =
        given("student.hidden", &["student.Q", "student.w", "student.theta"], columns.and(listed))?;
    let diagonal = listed.filter(|units| columns.is_none() && (1..=MAX_HIDDEN).contains(units));
    let shared = students.filter(|_| architecture == Architecture::Tree);
    let teachers = teachers.or(shared).or(diagonal.max(used)).unwrap_or(1);
    let students = students.or(diagonal).unwrap_or(teachers);
    if architecture == Architecture::Tree && students != teachers {
        let problem = format!("must equal the teacher's {teachers} in a tree, but is {students}");
        return Err(reader.error("student.hidden", problem));
    }
    Ok((students, teachers))
}
