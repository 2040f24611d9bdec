//! Reads the `simulation` table, and checks it against the dynamics.

use orderpar_model::two_layer::Architecture;
use orderpar_model::{Dynamics, Feature, Simulation};

use crate::choices;
use crate::error::Parsed;
use crate::premises::Premises;
use crate::reader::Reader;
use crate::schedules::samples;

/// Whole numbers up to here are exact as `f64`.
const MAX_COUNT: u64 = 1 << 53;

pub(crate) fn read(
    reader: &Reader<'_>,
    dynamics: &Dynamics,
    premises: &Premises,
) -> Parsed<Simulation> {
    let entry = reader.get("simulation.N");
    let mut sizes = entry.list(|size| Ok(size.count(1..=MAX_COUNT)? as usize))?;
    sizes.sort_unstable();
    sizes.dedup();
    let runs = reader.get("simulation.runs").count(0..=1_000_000_000_000)?;
    let engine = reader.get("simulation.engine").choice(choices::ENGINE)?;
    if let Err(obstacle) = dynamics.supports(Feature::Engine(engine)) {
        return Err(reader.error(
            "simulation.engine",
            format!("cannot be \"reduced\" with {obstacle}; use \"microscopic\""),
        ));
    }
    if runs > 0 {
        check_sizes(reader, dynamics, premises.end, (sizes[0], sizes[sizes.len() - 1]))?;
    }
    Ok(Simulation { sizes, runs, seed: premises.seed, engine })
}

fn check_sizes(
    reader: &Reader<'_>,
    dynamics: &Dynamics,
    end: f64,
    (smallest, largest): (usize, usize),
) -> Parsed<()> {
    let refuse = |problem: &str| Err(reader.error("simulation.N", problem));
    let full = dynamics.two_layer().filter(|network| network.architecture == Architecture::Full);
    let vectors = full.map_or(2, |network| network.students() + network.teachers());
    if smallest <= vectors {
        return refuse(&format!(
            "must exceed {vectors}, the number of weight vectors on one input, but is {smallest}"
        ));
    }
    if end * largest as f64 > MAX_COUNT as f64 {
        return refuse(
            "times the last α exceeds 2^53 examples a run; lower it or `time.alpha_max`",
        );
    }
    let fits =
        |ratio: f64| ratio * smallest as f64 >= 0.5 && ratio * largest as f64 <= MAX_COUNT as f64;
    if !dynamics.data.training_set.is_none_or(fits) {
        return Err(reader.error("data.training_set", "times N must give from 1 to 2^53 examples"));
    }
    for (name, schedule) in dynamics.schedules() {
        let shrinks = matches!(name.as_str(), "drift" | "weight_decay" | "estimator_rate");
        if shrinks && samples(schedule, end).any(|(_, rate)| rate > smallest as f64) {
            return refuse(&format!(
                "must be at least `{name}`, or the factor 1 − {name}/N is negative"
            ));
        }
    }
    Ok(())
}
