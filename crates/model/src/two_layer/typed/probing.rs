//! What can be learnt of a typed model from its values at a few states and examples.

use ndarray::s;
use orderpar_math::linalg::dot;

use super::{Formulas, Setting, TypedRule};
use crate::two_layer::probe;

/// The scales of a model, each good to a factor of a few.
#[derive(Debug)]
pub(super) struct Traits {
    error_scale: f64,
    is_never_negative: bool,
    /// For each unit and then each scalar, how fast it can relax at a rate of one.
    stiffness: Vec<f64>,
}

impl TypedRule {
    /// States with the teacher of the start and no other pattern, each with the normals of one example.
    pub(super) fn probes(&self) -> impl Iterator<Item = (Setting, Vec<f64>)> {
        let (vectors, scalars) = (self.vectors(), self.scalars().len());
        let points = probe::points(vectors * vectors + scalars + self.dimensions());
        (0..).zip(points).map(move |(number, point)| {
            let (directions, rest) = point.split_at(vectors * vectors);
            let mut setting = self.start.clone();
            for row in self.teachers..vectors {
                let direction = &directions[row * vectors..][..=row];
                let square =
                    Some(setting.overlaps[[row, row]]).filter(|&it| it > 0.0).unwrap_or(1.0);
                let growth = if self.keeps_lengths { 1.0 } else { [1.0, 0.3, 4.0][number % 3] };
                let factor = (growth * square / dot(direction, direction)).sqrt();
                let mut own = setting.vectors.slice_mut(s![row, ..=row]);
                own.iter_mut().zip(direction).for_each(|(entry, it)| *entry = factor * it);
            }
            let rows = setting.vectors.clone();
            setting
                .overlaps
                .indexed_iter_mut()
                .for_each(|((a, b), it)| *it = dot(rows.row(a), rows.row(b)));
            // A scalar keeps the sign of its start, on which a root may rely.
            for (scalar, shift) in setting.scalars.iter_mut().zip(rest) {
                *scalar = if *scalar == 0.0 { 0.3 * shift } else { *scalar * (1.0 + 0.3 * shift) };
            }
            setting.alpha = [0.37, 3.7, 37.0, 370.0][number % 4];
            (setting, Vec::from_iter(rest[scalars..].iter().map(|it| 0.6 * it)))
        })
    }

    fn traits(&self) -> &Traits {
        self.traits.get_or_init(|| {
            let at = |formulas: &Formulas, setting: &Setting, normals: &[f64]| {
                formulas.at(|it| self.value(it, setting, normals)).unwrap_or_default()
            };
            let examples = Vec::from_iter(self.probes().map(|it| it.1));
            let at_start =
                examples.iter().flat_map(|normals| at(&self.error, &self.start, normals));
            let errors = Vec::from_iter(self.probes().flat_map(|it| at(&self.error, &it.0, &it.1)));
            // Two examples differ by about one in each field, so the size of a push is also that of its slope.
            let moved = self.moved_units().chain(self.students()..);
            let (moved, mut stiffness) = (
                Vec::from_iter(moved.take(self.expansion.step.1.len())),
                vec![0.0; self.students() + self.scalars().len()],
            );
            for normals in &examples {
                for (result, &index) in at(&self.step, &self.start, normals).into_iter().zip(&moved)
                {
                    stiffness[index] +=
                        if result.is_finite() { result.abs() / examples.len() as f64 } else { 0.0 };
                }
            }
            let sizes = [probe::typical(at_start), probe::typical(errors.iter().copied())];
            Traits {
                error_scale: sizes.into_iter().flatten().reduce(f64::max).unwrap_or(1.0),
                is_never_negative: !errors.iter().any(|&error| error < -1e-12),
                stiffness,
            }
        })
    }

    /// The typical size of the error before anything is learnt.
    pub(crate) fn error_scale(&self) -> f64 {
        self.traits().error_scale
    }

    /// Whether zero is the floor of the error.
    pub(crate) fn is_never_negative(&self) -> bool {
        self.traits().is_never_negative
    }

    /// A rough bound on how fast anything relaxes under the `rates` of the units and then of the scalars. A start
    /// may be all but at rest, so each counts for its own rate at least.
    pub fn fastest<'a>(&self, rates: impl Iterator<Item = &'a f64>) -> f64 {
        rates
            .zip(&self.traits().stiffness)
            .map(|(rate, stiffness)| rate.abs() * (1.0 + 2.0 * stiffness))
            .sum()
    }
}
