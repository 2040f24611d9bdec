//! Puts one case together from the readers of its tables.

use std::sync::Arc;

use orderpar_model::{Case, Init};

use crate::error::Parsed;
use crate::premises::Premises;
use crate::reader::Reader;
use crate::sweep::Variant;
use crate::{choices, comparison, dynamics, grid, optimize, simulation, theory};

/// The case at its largest N and, if its theory depends on N, at each of them.
pub(crate) fn read(reader: &Reader<'_>, variant: &Variant<'_>) -> Parsed<Case> {
    let sizes = simulation::sizes(reader)?;
    let mut case = read_at(reader, variant, sizes[sizes.len() - 1])?;
    if case.has_paths() && !case.dynamics.has_room_to_reduce(sizes[0]) {
        let problem = "cannot be \"diffusion\" here: it needs more inputs than vectors, so raise \
                       `simulation.N`; or remove it";
        return Err(reader.error("theory.fluctuations", problem));
    }
    if reader.size.is_used() || case.dynamics.batch() > 1 {
        let parts = sizes.iter().map(|&size| read_at(reader, variant, size));
        case.by_size = parts.collect::<Parsed<_>>()?;
        if case.by_size.iter().any(|part| part.observables.names() != case.observables.names()) {
            let problem = "gives different observables at different N, as a formula vanishes at \
                           some; run those N in a case of their own";
            return Err(reader.error("simulation.N", problem));
        }
    } else if case.has_runs() {
        simulation::check_size(reader, &case.dynamics, case.last_alpha(), sizes[0])?;
    }
    case.simulation.sizes = sizes;
    Ok(case)
}

/// Turns the `reader` to N = `size`, and gives the α that are asked for and the premises.
pub(crate) fn premises(reader: &Reader<'_>, size: usize) -> Parsed<(Vec<f64>, Premises)> {
    reader.size.set(size);
    let alphas = grid::alphas(reader)?;
    let premises = Premises {
        seed: reader.get("simulation.seed").count(0..=i64::MAX as u64)?,
        init: reader.get("student.init").choice(choices::INIT)?.unwrap_or(Init::Random),
        end: alphas.last().copied().unwrap_or(0.0),
    };
    Ok((alphas, premises))
}

fn read_at(reader: &Reader<'_>, variant: &Variant<'_>, size: usize) -> Parsed<Case> {
    let (alphas, premises) = premises(reader, size)?;
    let dynamics = Arc::new(dynamics::read(reader, &premises)?);
    let simulation = simulation::read(reader, &dynamics, &premises)?;
    let observables = comparison::observables(reader, &dynamics)?;
    let check = comparison::check(reader, &observables)?;
    let theory = theory::read(reader, &variant.name, &dynamics, &observables, &check)?;
    if theory.start_alpha.is_some_and(|start| simulation.runs == 0 || start >= premises.end) {
        return Err(reader.error(
            "theory.start_alpha",
            "needs runs to start from, and must lie before the last α",
        ));
    }
    if theory.start_alpha.is_some() && dynamics.has_memory() {
        let problem = "needs a state that is no more than the recorded order parameters, which a \
                       training set, a spectrum, momentum, Adam, an average or over 128 units rule out; remove it";
        return Err(reader.error("theory.start_alpha", problem));
    }
    let varied = variant.swept.iter().filter_map(|it| Some((it.setting.key.clone(), it.varied?)));
    Ok(Case {
        name: variant.name.clone(),
        group: variant.group.clone(),
        swept: variant
            .swept
            .iter()
            .map(|swept| (swept.setting.key.clone(), swept.name.clone()))
            .collect(),
        align: dynamics.two_layer().is_some_and(|it| it.named_overlaps.is_none())
            && reader.get("observe.align").flag()?,
        escape: comparison::escape(reader, &observables)?,
        optimize: optimize::read(reader, &dynamics, premises.end)?,
        auto: simulation::automatic(reader, theory.paths > 0)?,
        numbers: varied.chain(reader.numbers()).collect(),
        dynamics,
        alphas,
        simulation,
        theory,
        observables,
        check,
        by_size: Vec::new(),
    })
}
