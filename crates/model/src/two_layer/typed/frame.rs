//! The examples of a typed model at given values of its discrete variables, in axes that follow its forms.

use ndarray::{Array1, Array2, ArrayView2, s};
use orderpar_math::linalg::{add_scaled, dot};
use orderpar_math::special::inverse_mean_sign;
use orderpar_math::work;

use super::cubature::{Scheme, exact_rule};
use super::span::Span;
use super::{Setting, TypedCubature, Wanted, cells};
use crate::two_layer::NonFinite;
use crate::two_layer::gaussian::{Cubature, Node, Part};

/// The nodes that are evaluated together. Their registers then fit the first two caches.
const BATCH: usize = 256;

/// The examples that share the values of the discrete variables.
pub struct Frame<'a> {
    rule: &'a TypedCubature,
    chance: f64,
    span: Span,
}

/// Some examples, one in each column.
pub struct Nodes {
    /// They add up to the chance of the frame, and may be negative.
    pub weights: Array1<f64>,
    /// Their standard normals along the [`Frame::axes`].
    pub normals: Array2<f64>,
    /// What the formulas give.
    pub results: Array2<f64>,
}

impl TypedCubature {
    /// The examples in this `setting`, for each combination of the discrete variables.
    pub fn frames<'a>(&'a self, setting: &'a Setting) -> impl Iterator<Item = Frame<'a>> {
        let (rule, formulas) = (&*self.rule, self.formulas());
        let mut combinations = vec![(1.0, vec![0.0; rule.dimensions()])];
        for &index in &formulas.enumerated {
            let shares = Vec::from_iter(
                rule.expansion.random[index].1.iter().map(|it| it.at(setting.alpha).max(0.0)),
            );
            let (total, mut below, known) =
                (shares.iter().sum::<f64>(), 0.0, std::mem::take(&mut combinations));
            for chance in shares.into_iter().filter(|&share| share > 0.0).map(|share| share / total)
            {
                // The normal in the middle of those that pick this value.
                let normal = inverse_mean_sign(2.0 * below + chance - 1.0);
                below += chance;
                for (others, mut normals) in known.iter().cloned() {
                    normals[rule.dimensions() - rule.normals() + index] = normal;
                    combinations.push((others * chance, normals));
                }
            }
        }
        let frame = move |(chance, normals)| {
            Frame::new(self, chance, Span::new(rule, formulas, setting, normals))
        };
        combinations.into_iter().map(frame)
    }

    /// Where its formulas are not finite in this `setting`, at the most ordinary arguments.
    pub fn fault(&self, setting: &Setting) -> Option<NonFinite> {
        let mut faults = self.frames(setting).filter_map(|frame| frame.nearest_fault());
        faults.find_map(|normals| {
            self.formulas().at(|it| self.rule.value(it, setting, &normals)).err()
        })
    }

    /// The mean of the first result, with the same bits on every machine.
    pub fn mean(&self, setting: &Setting) -> f64 {
        let mut sum = 0.0;
        self.frames(setting).for_each(|frame| {
            frame.for_each(Part::WHOLE, |nodes| sum += dot(&nodes.weights, nodes.results.row(0)))
        });
        sum
    }
}

impl<'a> Frame<'a> {
    pub(super) fn new(rule: &'a TypedCubature, chance: f64, span: Span) -> Self {
        Self { rule, chance, span }
    }

    /// Orthonormal rows in the rule's [`dimensions`](super::TypedRule::dimensions). No result depends on any other
    /// direction.
    pub fn axes(&self) -> &Array2<f64> {
        &self.span.axes
    }

    /// The normals in all dimensions of the example nearest to the centre whose results are not finite.
    pub(super) fn nearest_fault(&self) -> Option<Vec<f64>> {
        let mut nearest = (f64::INFINITY, None);
        self.for_each(Part::WHOLE, |nodes| {
            for (normals, results) in
                nodes.normals.columns().into_iter().zip(nodes.results.columns())
            {
                if !results.sum().is_finite() && dot(normals, normals) < nearest.0 {
                    nearest = (dot(normals, normals), Some(normals.dot(&self.span.axes)));
                }
            }
        });
        Some(
            nearest
                .1?
                .iter()
                .zip(&self.span.origin)
                .map(|(along, origin)| along + origin)
                .collect(),
        )
    }

    /// Visits its examples in one of the rule's [`parts`](TypedCubature::parts), or in the whole.
    pub fn for_each(&self, part: Part, mut visit: impl FnMut(&Nodes)) {
        let axes = self.span.axes.nrows();
        let (mut weights, mut normals) = (Vec::with_capacity(BATCH), vec![0.0; axes * BATCH]);
        let mut add = |weight: f64, point: &[f64]| {
            normals
                .chunks_exact_mut(BATCH)
                .zip(point)
                .for_each(|(row, value)| row[weights.len()] = *value);
            weights.push(self.chance * weight);
            if weights.len() == BATCH {
                visit(&self.evaluate(&mut weights, &normals));
            }
        };
        match &self.rule.scheme {
            Scheme::Nested(grid) => self.cover_grid(grid, part, &mut add),
            Scheme::Cells(groups) => {
                let forms = &self.rule.formulas().ridges().forms;
                cells::cover(
                    groups,
                    (&self.span, forms),
                    self.rule.wanted == Wanted::Noise,
                    &mut add,
                );
            }
            Scheme::Lattice(lattice) => {
                let (factor, means) = (Array2::eye(lattice.fields()), vec![0.0; lattice.fields()]);
                lattice.for_each_in(part, &|_, _| 0.0, (&factor, &means), 1.0, false, |node| {
                    add(node.weight, node.normals)
                });
            }
        }
        if !weights.is_empty() {
            visit(&self.evaluate(&mut weights, &normals));
        }
    }

    /// Takes an exact rule along the other axes at each node of the `grid` over the ridges.
    fn cover_grid(&self, grid: &Cubature, part: Part, add: &mut impl FnMut(f64, &[f64])) {
        let (Span { means, slopes, .. }, ridges) = (&self.span, self.rule.formulas().ridges());
        let (factor, centres, covered) =
            self.span.grid(&ridges.forms, &Vec::from_iter(0..grid.fields()));
        let surfaces = |surface: usize, node: &Node| {
            work::evaluations(4);
            let along = Vec::from_iter(covered.iter().map(|it| node.normals[it.1]));
            let forms =
                means.iter().zip(slopes.rows()).map(|(mean, slopes)| mean + dot(slopes, &along));
            ridges.surfaces[surface].at(&Vec::from_iter(forms)).0[0]
        };
        let (exact, mut point) = (
            exact_rule(slopes.ncols() - covered.len(), self.rule.degree),
            vec![0.0; slopes.ncols()],
        );
        grid.for_each_in(part, &surfaces, (&factor, &centres), 1.0, false, |node| {
            covered.iter().for_each(|&(axis, place)| point[axis] = node.normals[place]);
            for (share, rest) in &exact {
                point[covered.len()..]
                    .iter_mut()
                    .zip(rest)
                    .for_each(|(normal, value)| *normal = *value);
                add(node.weight * share, &point);
            }
        });
    }

    /// Takes the `weights` away. `normals` has room for a whole batch along each axis.
    fn evaluate(&self, weights: &mut Vec<f64>, normals: &[f64]) -> Nodes {
        let (Span { means, slopes, .. }, count) = (&self.span, weights.len());
        let mut forms = Vec::with_capacity(means.len() * count);
        for (&mean, slopes) in means.iter().zip(slopes.rows()) {
            let start = forms.len();
            forms.resize(start + count, mean);
            for (&slope, row) in
                slopes.iter().zip(normals.chunks_exact(BATCH)).filter(|it| *it.0 != 0.0)
            {
                add_scaled(&mut forms[start..], slope, row);
            }
        }
        work::products(count * (5 + slopes.len() / 4));
        let forms =
            Array2::from_shape_vec((means.len(), count), forms).expect("each form has a row");
        let normals =
            ArrayView2::from_shape((slopes.ncols(), BATCH), normals).expect("each axis has a row");
        Nodes {
            weights: weights.drain(..).collect(),
            normals: normals.slice(s![.., ..count]).to_owned(),
            results: self.rule.formulas().ridges().outer.on_columns(&forms),
        }
    }
}
