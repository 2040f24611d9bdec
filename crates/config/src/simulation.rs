//! Reads the `simulation` table, and checks it against the dynamics.

use orderpar_math::linalg::pivoted_cholesky;
use orderpar_model::two_layer::Architecture;
use orderpar_model::{Automatic, Dynamics, Engine, Feature, Init, Simulation};

use crate::bounds::{MAX_COUNT, NON_NEGATIVE};
use crate::error::Parsed;
use crate::premises::Premises;
use crate::reader::Reader;
use crate::schedules::samples;
use crate::{choices, real_inputs};

/// The values of N, in increasing order.
pub(crate) fn sizes(reader: &Reader<'_>) -> Parsed<Vec<usize>> {
    let columns = real_inputs::rows(reader)?.map(|rows| rows.size());
    let entry = match columns {
        Some(columns) => reader.get_or("simulation.N", columns as i64),
        None => reader.get("simulation.N"),
    };
    let mut sizes = entry.list(|size| Ok(size.count(1..=MAX_COUNT)? as usize))?;
    sizes.sort_unstable();
    sizes.dedup();
    if let Some(columns) = columns.filter(|&columns| sizes != [columns]) {
        return Err(entry
            .error(format!("must be {columns}, as `data.file` has so many columns; remove it")));
    }
    Ok(sizes)
}

/// The simulation at the N that is being read.
pub(crate) fn read(
    reader: &Reader<'_>,
    dynamics: &Dynamics,
    premises: &Premises,
) -> Parsed<Simulation> {
    let size = reader.size.get();
    let runs = reader
        .get("simulation.runs")
        .count_or_auto(0..=1_000_000_000_000, Automatic::FIRST_RUNS)?;
    let engine = reader.get("simulation.engine").choice(choices::ENGINE)?;
    if let Err(obstacle) = dynamics.supports(Feature::Engine(engine)) {
        return Err(reader.error(
            "simulation.engine",
            format!("cannot be \"reduced\" with {obstacle}; use \"microscopic\""),
        ));
    }
    // Blocks whose shares follow N are of a given size, which must leave room for the theory's remainder.
    if runs > 0 || (reader.size.is_used() && dynamics.spectrum().blocks().len() > 1) {
        check_size(reader, dynamics, premises.end, size)?;
    }
    let precision = reader.get("simulation.precision").choice(choices::PRECISION)?;
    Ok(Simulation {
        sizes: vec![size],
        runs,
        seed: premises.seed,
        engine,
        pooled_runs: 0,
        precision,
    })
}

/// Which settings are left to the program. Only a case that may take paths reads their number.
pub(crate) fn automatic(reader: &Reader<'_>, may_take_paths: bool) -> Parsed<Automatic> {
    let is_auto = |key| reader.get(key).is_auto();
    Ok(Automatic {
        fluctuations: is_auto("theory.fluctuations"),
        statistic: is_auto("check.statistic"),
        paths: may_take_paths && is_auto("theory.paths"),
        runs: is_auto("simulation.runs"),
        engine: is_auto("simulation.engine"),
        budget: reader.get("simulation.budget").number(&NON_NEGATIVE)?,
    })
}

/// Refuses an N at which the networks cannot be trained up to α = `end`.
pub(crate) fn check_size(
    reader: &Reader<'_>,
    dynamics: &Dynamics,
    end: f64,
    size: usize,
) -> Parsed<()> {
    let refuse = |problem: &str| Err(reader.error("simulation.N", problem));
    let full = dynamics.two_layer().filter(|network| network.architecture == Architecture::Full);
    let (spectrum, vectors) =
        (dynamics.spectrum(), full.map_or(2, |it| it.students() + it.teachers()));
    // Blocks and a teacher's turns need directions outside all vectors.
    match full.filter(|_| spectrum.blocks().len() == 1 && !dynamics.has_drift()) {
        _ if size > vectors => {}
        Some(network) if size < network.teachers() => {
            return refuse(&format!(
                "must be at least {}, the teacher's units, but is {size}",
                network.teachers()
            ));
        }
        Some(network) => {
            let rank =
                pivoted_cholesky(&network.student.gram(&network.teacher.t), network.teachers())
                    .ncols();
            if dynamics.init == Init::Exact && size < rank {
                return refuse(&format!(
                    "must be at least {rank} for vectors with these overlaps, but is {size}; raise it, or \
                     draw the start with `student.init = \"shared\"`"
                ));
            }
        }
        None => {
            return refuse(&format!(
                "must exceed {vectors}, the number of weight vectors on one input, but is {size}"
            ));
        }
    }
    if let Some((latent, network)) = spectrum.latent().zip(full) {
        real_inputs::check_size(reader, latent, network.teachers(), size)?;
    }
    if let Some((range, block)) =
        spectrum.ranges(size).iter().zip(1..).find(|it| it.0.len() <= vectors && it.0.len() < size)
    {
        let least_share = spectrum.blocks().iter().map(|it| it.share).fold(1.0, f64::min);
        let problem = format!(
            "gives block {block} only {} components at N = {size}, and it needs more than {vectors}, the \
             number of weight vectors; raise `simulation.N` to {}, or that share",
            range.len(),
            ((vectors + 2) as f64 / least_share).ceil()
        );
        return Err(reader.error("data.spectrum.shares", problem));
    }
    let is_reduced = reader.get("simulation.engine").choice(choices::ENGINE)? == Engine::Reduced;
    if is_reduced && !dynamics.has_room_to_reduce(size) {
        return refuse(&format!(
            "must exceed {} on the reduced engine, in each block, but is {size}; use \"microscopic\"",
            dynamics.reduced_axes()
        ));
    }
    if end * size as f64 > MAX_COUNT as f64 {
        return refuse(
            "times the last α exceeds 2^53 examples a run; lower it or `time.alpha_max`",
        );
    }
    let fits = |ratio: f64| ratio * size as f64 >= 0.5 && ratio * size as f64 <= MAX_COUNT as f64;
    if !dynamics.data.training_set.is_none_or(fits) {
        return Err(reader.error("data.training_set", "times N must give from 1 to 2^53 examples"));
    }
    let batch = dynamics.batch() as f64;
    if batch > 1.0 && end > 0.0 && end * (size as f64) < 0.5 * batch {
        let problem = format!(
            "is more than all the examples up to the last α at N = {size}; lower it, or raise \
             `time.alpha_max`"
        );
        return Err(reader.error("training.batch", problem));
    }
    let friction = dynamics.two_layer().and_then(|network| network.training.optimiser.friction());
    if let Some(friction) = friction.filter(|friction| batch * friction > size as f64) {
        let problem = format!(
            "makes β = 1 − bk/N = {} negative at N = {size}; lower it to N/b = {} or less",
            1.0 - batch * friction / size as f64,
            size as f64 / batch
        );
        return Err(reader.error("training.momentum", problem));
    }
    for (name, schedule) in dynamics.schedules() {
        let shrinks =
            ["drift", "weight_decay", "weight_decay_w", "estimator_rate"].contains(&name.as_str());
        if shrinks && samples(schedule, end).any(|(_, rate)| batch * rate > size as f64) {
            let (times, b) = if batch > 1.0 { (" times `training.batch`", "b ") } else { ("", "") };
            return refuse(&format!(
                "must be at least `{name}`{times}, or the factor 1 − {b}{name}/N is negative"
            ));
        }
    }
    Ok(())
}
