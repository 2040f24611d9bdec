//! Reads how a two-layer student learns.

use orderpar_math::numbers::rounded;
use orderpar_model::Schedule;
use orderpar_model::two_layer::{
    Architecture, Beta, Constraint, EtaSquared, Optimiser, Plasticity, Training, TwoLayer,
};

use crate::bounds::{ANY, Bounds, MAX_COUNT, NON_NEGATIVE, POSITIVE};
use crate::choices::{OptimiserName, Pace};
use crate::entry::Entry;
use crate::error::Parsed;
use crate::premises::Premises;
use crate::reader::Reader;
use crate::schedules::{from_columns, per_unit, schedule};
use crate::{arrays, choices, formulas};

pub(crate) fn read(
    reader: &Reader<'_>,
    (students, teachers): (usize, usize),
    premises: &Premises,
) -> Parsed<Training> {
    let (optimiser, end) = (optimiser(reader, choices::OPTIMISER)?, premises.end);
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
    let (feedback, batch) = (reader.written("training.feedback"), batch(reader)?);
    let gain = optimiser.is_told_overlaps().then(|| reader.written("training.L")).flatten();
    let gain = gain.map(|entry| gain_by_rows(&entry, (students, teachers), end));
    let second_layer = plasticity("training.second_layer", "training.eta_w")?;
    let decay_w = matches!(second_layer, Plasticity::Slow(_))
        .then(|| reader.written("training.weight_decay_w"))
        .flatten();
    Ok(Training {
        second_layer,
        weight_decay_w: decay_w
            .map_or(Ok(Schedule::Constant(0.0)), |it| schedule(&it, &NON_NEGATIVE, end))?,
        thresholds: plasticity("training.thresholds", "training.eta_theta")?,
        weight_decay,
        eta,
        optimiser,
        gain: gain.transpose()?.unwrap_or_default(),
        loss: formulas::loss(&reader.get("training.loss"), choices::LOSS)?,
        feedback: feedback.map(|it| arrays::vector(&it, students, premises.seed)).transpose()?,
        batch,
        batch_dimension: if batch > 1 && optimiser.betas().is_none() {
            reader.size.get()
        } else {
            0
        },
        constraint: reader.get("training.constraint").choice(choices::CONSTRAINT)?,
        eta_squared: reader
            .written("theory.eta_squared")
            .map_or(Ok(EtaSquared::Full), |it| it.choice(choices::ETA_SQUARED))?,
    })
}

/// From a file with the columns `L_1_1` and so on, a list of all entries, or one schedule for the diagonal.
fn gain_by_rows(
    entry: &Entry<'_>,
    (students, teachers): (usize, usize),
    end: f64,
) -> Parsed<Vec<Schedule>> {
    let items = entry.value.is_array().then(|| entry.items()).transpose()?.map(Vec::from_iter);
    if let Some(count) = items.as_ref().map(Vec::len).filter(|&count| count != students * teachers)
    {
        return Err(entry.error(format!(
            "has {count} entries; give the {students} × {teachers} of L in one list, by rows"
        )));
    }
    // A file without the column `L` has one for each entry.
    let diagonal = match entry.value.is_table() {
        true => schedule(entry, &ANY, end).ok(),
        false => items.is_none().then(|| schedule(entry, &ANY, end)).transpose()?,
    };
    let of_entry = |index: usize| {
        let (i, n) = (index / teachers, index % teachers);
        if let Some(diagonal) = &diagonal {
            return Ok(if i == n { diagonal.clone() } else { Schedule::Constant(0.0) });
        }
        let own = items.as_ref().map_or(entry, |items| &items[index]);
        from_columns(own, &[&format!("L_{}_{}", i + 1, n + 1)], &ANY, end)
    };
    (0..students * teachers).map(of_entry).collect()
}

/// The one of these `names` that the file chooses.
pub(crate) fn optimiser(reader: &Reader<'_>, names: &[(&str, OptimiserName)]) -> Parsed<Optimiser> {
    let momentum = || reader.get("training.momentum").number(&POSITIVE);
    Ok(match reader.get_for("two-layer", "training.rule").choice(names)? {
        OptimiserName::Backprop => Optimiser::Backprop,
        OptimiserName::Momentum => Optimiser::Momentum { momentum: momentum()? },
        OptimiserName::Adam => Optimiser::Adam { betas: betas(reader)? },
        OptimiserName::Sign => Optimiser::Adam { betas: [Beta::Fixed(0.0); 2] },
        OptimiserName::NaturalGradient => Optimiser::NaturalGradient {
            ridge: reader.get("training.ridge").number(&NON_NEGATIVE)?,
        },
        OptimiserName::MatrixMomentum => Optimiser::MatrixMomentum {
            momentum: momentum()?,
            fisher: reader.get("training.fisher").choice(choices::FISHER)?,
        },
        OptimiserName::Optimal => Optimiser::Optimal,
    })
}

/// A β is slow if it is written with N, or if its mean lasts for many steps and for a good part of a unit of α.
fn betas(reader: &Reader<'_>) -> Parsed<[Beta; 2]> {
    /// From this β up, and from this rate down, the equations of a slow β are nearer to the runs than those of a
    /// fixed one. Both are about 1% off there.
    const LEAST_SLOW_BETA: f64 = 0.9;
    const MOST_SLOW_RATE: f64 = 10.0;
    let (entry, batch) = (reader.get("training.betas"), batch(reader)? as f64);
    let betas = entry.list(|item| {
        let beta = item.number(&Bounds(0.0..=1.0_f64.next_down(), "at least 0 and below 1"))?;
        // Without its round-off, the rate of a formula is the same at every N.
        let rate = || rounded(reader.size.require() as f64 / batch * (1.0 - beta), 7);
        let has_size = item.peek_number().is_some_and(|(_, has_size)| has_size);
        let is_slow = has_size || (beta > LEAST_SLOW_BETA && rate() < MOST_SLOW_RATE);
        Ok(if is_slow { Beta::Slow(rate()) } else { Beta::Fixed(beta) })
    });
    betas?.try_into().map_err(|_| entry.expected("a list of two, such as [0.9, \"1 - 1/N\"]"))
}

fn batch(reader: &Reader<'_>) -> Parsed<u64> {
    let entry = reader.get("training.batch");
    // The complaint about a formula gives its value.
    entry
        .value
        .is_str()
        .then(|| entry.number(&Bounds(0.5..=MAX_COUNT as f64, "from 1 to 2^53")))
        .transpose()?;
    entry.count(1..=MAX_COUNT)
}

/// Refuses the settings that cannot go together.
pub(crate) fn check(reader: &Reader<'_>, network: &TwoLayer) -> Parsed<()> {
    let training = &network.training;
    let (is_sphere, is_tree) =
        (training.constraint == Constraint::Sphere, network.architecture == Architecture::Tree);
    let not_in_a_tree = "is for a fully connected network; remove it, or set \
                         `network.architecture = \"full\"`";
    let is_plain = training.optimiser.is_backprop()
        && training.batch == 1
        && !network.has_fast_variables()
        && reader.peek("data.training_set").is_none();
    let has_noise_term = training.loss.is_square()
        && network.has_linear_sums()
        && network.sources.clusters().is_empty()
        && !network.teacher.has_flips();
    let obstacles = [
        (
            is_sphere && !training.weight_decay.is_zero(),
            "training.weight_decay",
            "cannot go with `training.constraint = \"sphere\"`, which undoes it; remove one of the two",
        ),
        (
            is_sphere && network.student.q.diag().iter().any(|&length| length == 0.0),
            "student.Q",
            "must be above zero for every unit on the sphere, which keeps each length as it starts",
        ),
        (is_tree && is_sphere, "training.constraint", not_in_a_tree),
        (is_tree && training.batch > 1, "training.batch", not_in_a_tree),
        (
            is_tree && !training.optimiser.is_backprop() && training.optimiser.follows_gradient(),
            "training.rule",
            not_in_a_tree,
        ),
        (
            training.eta_squared != EtaSquared::Full && !is_plain,
            "theory.eta_squared",
            "must be \"full\" unless the rule is \"backprop\", without batches, fast variables or a training set; remove it",
        ),
        (
            training.eta_squared == EtaSquared::Noise && !has_noise_term,
            "theory.eta_squared",
            "can be \"noise\" only for the square loss and a linear output, without a target, clusters or flips; use \"none\"",
        ),
    ];
    match obstacles.into_iter().find(|obstacle| obstacle.0) {
        Some((_, key, problem)) => Err(reader.error(key, problem)),
        None => Ok(()),
    }
}
