//! Exchanges and sign changes of units that leave the teacher, the rule and a student as they are.
//!
//! The equations of motion keep each such symmetry for ever. The search covers exchanges of two
//! units in one network or in both at once, and sign changes in either.

use ndarray::Array2;
use orderpar_model::MOST_UNITS;
use orderpar_model::two_layer::{Architecture, OrderParameters, Sources, TwoLayer, Unit};

use super::groups::Groups;

/// A signed permutation of units, as (unit, image, sign) for those that it moves.
#[derive(Debug, Clone, Default)]
pub struct Relabelling(Vec<(usize, usize, f64)>);

/// What happens to the units of each network.
#[derive(Debug, Clone)]
pub struct Symmetry {
    pub students: Relabelling,
    pub teachers: Relabelling,
    /// What happens to the scalars of a typed model. A second layer goes with its units.
    pub scalars: Option<Relabelling>,
}

impl Relabelling {
    pub fn image(&self, unit: usize) -> (usize, f64) {
        self.0.iter().find(|entry| entry.0 == unit).map_or((unit, 1.0), |entry| (entry.1, entry.2))
    }

    pub fn moved(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|entry| entry.0)
    }

    /// The two units, if this is an exchange.
    pub fn exchanged(&self) -> Option<(usize, usize)> {
        self.0.first().map(|entry| (entry.0, entry.1)).filter(|(unit, image)| unit != image)
    }

    fn applied_to(&self, values: &[f64]) -> Vec<f64> {
        (0..values.len())
            .map(|unit| self.image(unit))
            .map(|(image, sign)| sign * values[image])
            .collect()
    }

    fn keeps(&self, values: &[f64]) -> bool {
        self.0.iter().all(|&(unit, image, sign)| values[image] == sign * values[unit])
    }
}

fn keeps_matrix(matrix: &Array2<f64>, rows: &Relabelling, columns: &Relabelling) -> bool {
    let kept = |row: usize, column: usize| {
        let ((i, first), (k, second)) = (rows.image(row), columns.image(column));
        matrix[[i, k]] == first * second * matrix[[row, column]]
    };
    rows.moved().all(|row| (0..matrix.ncols()).all(|column| kept(row, column)))
        && columns.moved().all(|column| (0..matrix.nrows()).all(|row| kept(row, column)))
}

/// Each exchange of two of `units`; for an odd g, also with both signs changed.
fn exchanges(unit: &Unit, units: usize) -> impl Iterator<Item = Relabelling> {
    let signs: &[f64] = if unit.is_odd() { &[1.0, -1.0] } else { &[1.0] };
    let pairs = (0..units).flat_map(move |i| (i + 1..units).map(move |k| (i, k)));
    pairs
        .flat_map(move |(i, k)| signs.iter().map(move |&s| Relabelling(vec![(i, k, s), (k, i, s)])))
}

/// The sign change of each group of units that is orthogonal to all the others.
fn sign_changes(q: &Array2<f64>) -> Vec<Relabelling> {
    let mut groups = Groups::new(q.nrows());
    for ((i, k), _) in q.indexed_iter().filter(|(_, overlap)| **overlap != 0.0) {
        groups.join(i, k);
    }
    let flip = |units: Vec<usize>| Relabelling(units.into_iter().map(|i| (i, i, -1.0)).collect());
    groups.members().into_iter().map(flip).collect()
}

/// Generators of the symmetries of `student`.
pub fn symmetries(net: &TwoLayer, student: &OrderParameters) -> Vec<Symmetry> {
    let (teacher, training) = (&net.teacher, &net.training);
    // A table of gains treats each unit in its own way, and the search costs K³.
    if !training.gain.is_empty()
        || net.students().max(net.teachers()) > MOST_UNITS
        || net.typed.iter().any(|rule| !rule.is_searched())
    {
        return Vec::new();
    }
    let keeps_student = |change: &Relabelling| {
        let of_weights = if net.typed.is_some() { &[] } else { training.second_layer.rates() };
        let rates = [&training.eta, of_weights, training.thresholds.rates()];
        // A fast variable forgets its initial value at once.
        (training.second_layer.is_fast()
            || net.typed.is_some()
            || student.w.chunks(net.students()).all(|head| change.keeps(head)))
            && (training.thresholds.is_fast() || change.keeps(&student.theta))
            && training.unit_constants().all(|constants| change.keeps(constants))
            && rates
                .iter()
                .all(|each| change.moved().all(|i| each.get(i) == each.get(change.image(i).0)))
            && keeps_matrix(&student.q, change, change)
    };
    let keeps_labels = |change: &Relabelling| {
        if let Sources::Clusters(clusters) = &net.sources {
            return clusters.iter().all(|cluster| change.keeps(&cluster.mean));
        }
        let is_flip = change.exchanged().is_none();
        let keeps_sum = if is_flip {
            teacher.unit.is_even() || net.typed.is_some()
        } else {
            change.keeps(&teacher.v) && net.sources.tasks().iter().all(|task| change.keeps(&task.v))
        };
        change.keeps(&teacher.theta)
            && (keeps_sum || teacher.target.is_some())
            && teacher.target_turns(1.0, |fields| change.applied_to(fields))
    };
    let teacher_changes: Vec<Relabelling> = exchanges(&teacher.unit, net.teachers())
        .filter(keeps_labels)
        .filter(|change| keeps_matrix(&teacher.t, change, change))
        .collect();
    // A typed model is asked about both networks at once.
    let scalars = |students: &Relabelling, teachers: &Relabelling| {
        let of_students = (0..net.students())
            .map(|unit| students.image(unit))
            .map(|it| (net.teachers() + it.0, it.1));
        let vectors =
            Vec::from_iter((0..net.teachers()).map(|unit| teachers.image(unit)).chain(of_students));
        let images = net.typed.as_ref()?.symmetry(&vectors)?;
        let change =
            Relabelling((0..).zip(images).map(|(scalar, it)| (scalar, it.0, it.1)).collect());
        let rates = training.second_layer.rates();
        (change.keeps(&student.w)
            && change.moved().all(|it| rates[it] == rates[change.image(it).0]))
        .then_some(change)
    };
    let holds = |students: &Relabelling, teachers: &Relabelling| {
        (net.architecture == Architecture::Full || students.exchanged() == teachers.exchanged())
            && keeps_matrix(&student.r, students, teachers)
            && net.spectrum.blocks().iter().flat_map(|block| &block.overlaps).all(|own| {
                keeps_matrix(&own.t, teachers, teachers)
                    && keeps_matrix(&own.r, students, teachers)
                    && keeps_matrix(&own.q, students, students)
            })
            && (net.typed.is_none() || scalars(students, teachers).is_some())
    };
    let (none, mut found) = (Relabelling::default(), Vec::new());
    let mut keep = |students: &Relabelling, teachers: &Relabelling| {
        found.push(Symmetry {
            students: students.clone(),
            teachers: teachers.clone(),
            scalars: scalars(students, teachers),
        });
    };

    if net.unit.is_odd() {
        for change in sign_changes(&student.q) {
            if keeps_student(&change) && holds(&change, &none) {
                keep(&change, &none);
            }
        }
    }
    for change in sign_changes(&teacher.t) {
        if keeps_labels(&change) && holds(&none, &change) {
            keep(&none, &change);
        }
    }
    // An exchange inside a group that is already joined follows from those found before.
    let mut teachers = Groups::new(net.teachers());
    for change in &teacher_changes {
        if holds(&none, change) && teachers.join_exchanged(change.exchanged()) {
            keep(&none, change);
        }
    }
    let (mut alone, mut jointly) = (Groups::new(net.students()), Groups::new(net.students()));
    for change in exchanges(&net.unit, net.students()).filter(keeps_student) {
        if holds(&change, &none) {
            if alone.join_exchanged(change.exchanged()) {
                keep(&change, &none);
            }
        } else if let Some((i, k)) = change.exchanged().filter(|&(i, k)| !jointly.are_joined(i, k))
            && let Some(partner) = teacher_changes.iter().find(|partner| holds(&change, partner))
        {
            jointly.join(i, k);
            keep(&change, partner);
        }
    }
    found
}
