//! Reads the keys of a two-layer network.

use ndarray::Array2;
use orderpar_model::two_layer::{
    Architecture, EtaSquared, OrderParameters, Sources, Spectrum, Teacher, TwoLayer, Unit,
};
use orderpar_model::{Engine, Feature, Init, MOST_UNITS};

use crate::arrays::{Drawn, length, row_length};
use crate::bounds::{FLIP_PROBABILITY, NON_NEGATIVE};
use crate::error::Parsed;
use crate::premises::Premises;
use crate::reader::Reader;
use crate::schedules::schedule;
use crate::shared_start::SharedStart;
use crate::{
    arrays, by_block, choices, formulas, overlaps, real_inputs, sources, spectrum, training,
};

const MAX_HIDDEN: usize = 1024;

pub(crate) fn read(reader: &Reader<'_>, premises: &Premises) -> Parsed<TwoLayer> {
    let architecture = reader.get("network.architecture").choice(choices::ARCHITECTURE)?;
    let (students, teachers) = hidden_units(reader, architecture, premises.init)?;
    let sources = sources::read(reader, teachers, premises.end)?;
    let (seed, teacher) = (premises.seed, teacher(reader, teachers, &sources, premises)?);
    let drawn =
        if architecture == Architecture::Tree { Drawn::Diagonal } else { Drawn::Everywhere };
    let student = OrderParameters {
        q: arrays::symmetric(&reader.get_for("two-layer", "student.Q"), students, seed)?,
        r: match premises.init {
            Init::Exact => {
                arrays::matrix(&reader.get("student.R"), (students, teachers), drawn, seed)?
            }
            Init::Random => Array2::zeros((students, teachers)),
        },
        w: heads(reader, students, &sources, seed)?,
        theta: arrays::vector(&reader.get("student.theta"), students, seed)?,
    };
    let training = training::read(reader, (students, teachers), premises)?;
    let error = reader.written("observe.error").map(|it| formulas::loss(&it, choices::ERROR));
    let window =
        reader.written("observe.average").map(|it| schedule(&it, &NON_NEGATIVE, premises.end));
    let mut network = TwoLayer {
        architecture,
        unit: unit(reader, "student.activation")?,
        output: reader.get("network.output").choice(choices::OUTPUT)?,
        teacher,
        spectrum: match real_inputs::read(reader)? {
            Some(spectrum) => spectrum,
            None => spectrum::read(reader, teachers, premises.end)?,
        },
        sources,
        student,
        error: error.transpose()?.unwrap_or_else(|| training.loss.clone()),
        training,
        average: window.transpose()?,
        named_overlaps: None,
        records_blocks: false,
        typed: None,
    };
    training::check(reader, &network)?;
    check_structure(reader, &network)?;
    let support = network.supports(Feature::Engine(Engine::Plain));
    support.map_err(|reason| reader.error("training.rule", reason))?;
    by_block::check_counts(reader, &network.spectrum, premises.init)?;
    overlaps::check(reader, &network, premises.init)?;
    let shared = SharedStart::read(reader, premises.seed)?;
    let has_runs = reader.peek("simulation.runs").and_then(|it| it.as_integer()) != Some(0);
    let is_wide = shared.is_some()
        || network.training.eta_squared != EtaSquared::Full
        || (has_runs && network.is_wide(reader.size.get()));
    if is_wide && students > MOST_UNITS {
        network.named_overlaps = Some(reader.context.named_overlaps.clone());
    }
    shared.into_iter().for_each(|start| start.draw_into(&mut network));
    by_block::read(reader, &mut network, premises)?;
    network.records_blocks = matches!(network.spectrum, Spectrum::Blocks(_))
        && reader.get_or("observe.blocks", false).flag()?;
    Ok(network)
}

/// The second layer of each head in turn. A single one is the start of all.
fn heads(reader: &Reader<'_>, units: usize, sources: &Sources, seed: u64) -> Parsed<Vec<f64>> {
    let (entry, heads) = (reader.get("student.w"), sources.heads());
    match length(&entry).filter(|_| row_length(&entry).is_some()) {
        None => Ok(arrays::vector(&entry, units, seed)?.repeat(heads)),
        Some(_) if !sources.have_separate_heads() => {
            Err(entry
                .error("has rows, which need `tasks.heads = \"separate\"`; give a single list"))
        }
        Some(rows) if rows == heads => {
            Ok(entry.list(|row| arrays::vector(row, units, seed))?.concat())
        }
        Some(rows) => {
            Err(entry.error(format!("has {rows} rows for {heads} tasks; give one for each")))
        }
    }
}

/// Refuses a spectrum, sources or a drift beside what they cannot go with.
fn check_structure(reader: &Reader<'_>, network: &TwoLayer) -> Parsed<()> {
    if network.has_structure() && network.architecture == Architecture::Tree {
        let problem = "must be \"full\" with `data.spectrum`, `data.file`, `data.latent`, `data.mixture`, \
             `tasks` or `teacher.drift`";
        return Err(reader.error("network.architecture", problem));
    }
    if matches!(network.spectrum, Spectrum::Components(_)) && !network.teacher.drift.is_zero() {
        let problem = "cannot go with a `data.spectrum` by component, since the teacher turns within \
                       blocks; remove it, or give `data.spectrum.variances`";
        return Err(reader.error("teacher.drift", problem));
    }
    Ok(())
}

/// The unit of one network: that under its `own` key, or else the common one.
fn unit(reader: &Reader<'_>, own: &str) -> Parsed<Unit> {
    formulas::unit(&reader.written(own).unwrap_or_else(|| reader.get("network.activation")))
}

fn teacher(
    reader: &Reader<'_>,
    units: usize,
    sources: &Sources,
    premises: &Premises,
) -> Parsed<Teacher> {
    let Premises { seed, end, .. } = *premises;
    let t = arrays::symmetric(&reader.get("teacher.T"), units, seed)?;
    let target = reader.written("teacher.target").map(|it| formulas::target(&it, units));
    let vector = |key| arrays::vector(&reader.get(key), units, seed);
    let (unit, v, theta) = if target.is_some() || !sources.clusters().is_empty() {
        (Unit::Linear, vec![1.0; units], vec![0.0; units])
    } else {
        let unit = unit(reader, "teacher.activation")?;
        let v =
            sources.tasks().first().map_or_else(|| vector("teacher.v"), |task| Ok(task.v.clone()));
        (unit, v?, vector("teacher.theta")?)
    };
    let flips = reader.get_or("teacher.flip_probability", 0);
    Ok(Teacher {
        t,
        v,
        theta,
        unit,
        target: target.transpose()?,
        noise_std: schedule(&reader.get("teacher.noise_std"), &NON_NEGATIVE, end)?,
        flip_probability: schedule(&flips, &FLIP_PROBABILITY, end)?,
        drift: schedule(&reader.get_or("teacher.drift", 0), &NON_NEGATIVE, end)?,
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
        let listed = lists.iter().filter_map(|key| reader.written(key)).find_map(|entry| {
            let is_by_source = entry.key == "student.w" || sources::ROWS.contains(&entry.key);
            let in_rows = row_length(&entry).filter(|_| is_by_source);
            Some((
                in_rows.or(length(&entry).filter(|_| !sources::ROWS.contains(&entry.key)))?,
                entry,
            ))
        });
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
    let has_own = |key| match key {
        "teacher.v" => {
            target.is_none() && sources::ROWS.iter().all(|it| reader.written(it).is_none())
        }
        "teacher.theta" => target.is_none() && reader.written(sources::ROWS[0]).is_none(),
        _ => true,
    };
    let lists = ["teacher.T", "teacher.v", "teacher.theta"].into_iter().chain(sources::ROWS);
    let teachers =
        given("teacher.hidden", &Vec::from_iter(lists.filter(|&key| has_own(key))), columns)?;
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
