//! Reads `data.mixture` and `tasks`.

use orderpar_model::Schedule;
use orderpar_model::two_layer::{Cluster, Sources, Task};

use crate::arrays::{self, MODERATE, length};
use crate::choices;
use crate::entry::Entry;
use crate::error::Parsed;
use crate::reader::Reader;
use crate::schedules::samples;
use crate::shares::{Parts, schedules};

/// The keys that have a row for each source, with an entry for each teacher unit.
pub(crate) const ROWS: [&str; 2] = ["data.mixture.means", "tasks.v"];

/// The sources for a teacher of so many `units`.
pub(crate) fn read(reader: &Reader<'_>, units: usize, end: f64) -> Parsed<Sources> {
    let [means, v] = ROWS.map(|key| reader.written(key));
    let target = reader.written("teacher.target");
    let labellers = Vec::from_iter([&means, &v, &target].into_iter().flatten());
    if let [first, second, ..] = labellers[..] {
        return Err(first.error(format!(
            "cannot go with `{}`, since each says where the label comes from; remove one of the two",
            second.key
        )));
    }
    let (sources, shares) = match (means, v) {
        (Some(means), _) => (clusters(reader, &means, units, end)?, "data.mixture.shares"),
        (_, Some(v)) => (tasks(reader, &v, units, end)?, "tasks.shares"),
        _ => return Ok(Sources::Teacher),
    };
    let points = sources.schedules().flat_map(|share| samples(share, end)).map(|point| point.0);
    let empty = points
        .filter(|&alpha| alpha < end || alpha == 0.0)
        .find(|&alpha| sources.try_chances(alpha).is_none());
    match empty {
        Some(alpha) => Err(reader.error(
            shares,
            format!("are all zero at alpha = {alpha}; keep at least one share positive"),
        )),
        None => Ok(sources),
    }
}

fn clusters(reader: &Reader<'_>, means: &Entry<'_>, units: usize, end: f64) -> Parsed<Sources> {
    let parts = Parts::new(means, "cluster")?;
    let (means_of, shares) =
        (rows(&parts, units)?, shares(reader, &parts, "data.mixture.shares", end)?);
    let missing =
        || means.error("needs `data.mixture.labels`; add one for each cluster, such as [1, -1]");
    let labels = parts.beside(&reader.written("data.mixture.labels").ok_or_else(missing)?)?;
    let cluster = |((mean, share), label): (_, Entry<'_>)| {
        Ok(Cluster { mean, label: label.number(&MODERATE)?, share })
    };
    means_of
        .into_iter()
        .zip(shares)
        .zip(labels)
        .map(cluster)
        .collect::<Parsed<_>>()
        .map(Sources::Clusters)
}

fn tasks(reader: &Reader<'_>, v: &Entry<'_>, units: usize, end: f64) -> Parsed<Sources> {
    let parts = Parts::new(v, "task")?;
    let pairs = rows(&parts, units)?.into_iter().zip(shares(reader, &parts, "tasks.shares", end)?);
    let tasks = pairs.map(|(v, share)| Task { v, share }).collect();
    Ok(Sources::Tasks(tasks, reader.get("tasks.heads").choice(choices::HEADS)?))
}

fn rows(parts: &Parts<'_>, units: usize) -> Parsed<Vec<Vec<f64>>> {
    let row = |row: &Entry<'_>| match length(row) {
        Some(entries) if entries == units => arrays::vector(row, units, 0),
        _ => Err(row.error(format!(
            "must be a list of rows, each with a number for each of the teacher's {units} units, \
             but has the entry {}; write it like {:?}",
            row.value,
            vec![vec![1; units.min(4)]; 2]
        ))),
    };
    parts.items.iter().map(row).collect()
}

/// They are equal unless given.
fn shares(reader: &Reader<'_>, parts: &Parts<'_>, key: &str, end: f64) -> Parsed<Vec<Schedule>> {
    match reader.written(key) {
        Some(entry) => schedules(&parts.beside(&entry)?, "share", end),
        None => Ok(vec![Schedule::Constant(1.0); parts.items.len()]),
    }
}
