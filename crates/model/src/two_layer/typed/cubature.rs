//! Averages over the examples of a typed model, along no more directions than its formulas need.
//!
//! Discrete variables are taken value by value. For each, the ridges get a grid, and the directions in which the
//! formulas are polynomials get a few nodes that are exact. Where that would be too many, all share a lattice.

use std::sync::Arc;

use orderpar_math::expression::Form;
use orderpar_math::hermite::{HermiteTransform, MOST_TERMS};

use super::cells::independent_groups;
use super::span::Span;
use super::{Formulas, TypedRule};
use crate::two_layer::Unit;
use crate::two_layer::gaussian::{Cubature, Integrand, Part, Resolution};

/// The most nodes of an exact rule: beside each node of a grid, and alone. A lattice then has fewer.
const MOST_EXACT_NODES: [usize; 2] = [256, 1 << 16];

/// With more ridges than this, each node of a grid takes too long, however few directions they span.
const MOST_NESTED_RIDGES: usize = 16;

/// So many ridges cut space into a million cells.
const MOST_SWITCHES: usize = 20;

/// What is averaged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// The error.
    Error,
    /// The terms of the drift: each result of the step, and each push times a field or a push.
    Drift,
    /// The products of two such terms.
    Noise,
}

/// A rule for one kind of average.
#[derive(Debug, Clone)]
pub struct TypedCubature {
    pub(super) rule: Arc<TypedRule>,
    pub(super) wanted: Wanted,
    /// Of what is averaged, in the polynomial forms.
    pub(super) degree: u32,
    pub(super) scheme: Scheme,
}

/// Where the nodes lie.
#[derive(Debug, Clone)]
pub(super) enum Scheme {
    /// On a grid over the ridges, with an exact rule along the other axes.
    Nested(Cubature),
    /// In the [`cells`](super::cells) of these groups of ridges, each with its grid.
    Cells(Vec<(Vec<usize>, Cubature)>),
    /// On a lattice over all axes.
    Lattice(Cubature),
}

impl Wanted {
    fn formulas(self, rule: &TypedRule) -> &Formulas {
        if self == Self::Error { &rule.error } else { &rule.step }
    }

    fn degree(self, rule: &TypedRule) -> u32 {
        let degrees = &self.formulas(rule).ridges().degrees;
        let highest = |degrees: &[u32]| degrees.iter().copied().max().unwrap_or(0);
        let of_pushes = || highest(&degrees[..rule.tokens() * rule.students()]).saturating_mul(2);
        match self {
            Self::Error => highest(degrees),
            Self::Drift => highest(degrees).max(of_pushes()),
            Self::Noise => highest(degrees).max(of_pushes()).max(1).saturating_mul(2),
        }
    }
}

impl TypedRule {
    /// Whether ε_g is a polynomial that a few nodes average exactly.
    pub(crate) fn has_polynomial_error(&self) -> bool {
        let forms = &self.error.ridges().forms;
        let polynomial = forms.iter().filter(|&&form| form == Form::Polynomial).count();
        forms.iter().all(|form| form.steepness().is_none())
            && exact_nodes(polynomial, Wanted::Error.degree(self)) <= MOST_EXACT_NODES[1]
    }
}

impl TypedCubature {
    /// Without a `resolution`, it is fine where that is cheap.
    pub fn new(rule: &Arc<TypedRule>, wanted: Wanted, resolution: Option<Resolution>) -> Self {
        let (formulas, degree) = (wanted.formulas(rule), wanted.degree(rule));
        let ridges = formulas.ridges();
        // No state has more directions than one without a pattern.
        let (setting, normals) = rule.probes().nth(1).expect("there are many probes");
        let span = Span::new(rule, formulas, &setting, normals);
        let all =
            Vec::from_iter(0..ridges.forms.iter().filter_map(|form| form.steepness()).count());
        let cubature = |units: Vec<Unit>, dimensions: usize, nested_fields: usize| {
            let surfaces = vec![
                units.len().saturating_sub(1);
                if nested_fields > 0 { ridges.surfaces.len() } else { 0 }
            ];
            let (is_curved, is_sharp, degree) =
                (!ridges.are_steps, !surfaces.is_empty(), units.is_empty().then_some(0));
            let integrand = Integrand {
                units,
                dimensions,
                is_curved,
                steepness: 1.0,
                is_sharp,
                degree,
                surfaces,
                nested_fields,
            };
            Cubature::new(
                integrand,
                resolution.unwrap_or(if dimensions <= 2 {
                    Resolution::Fine
                } else {
                    Resolution::Coarse
                }),
            )
        };
        let unit = |is_kinked: bool| if is_kinked { Unit::Relu } else { Unit::Linear };
        // A grid with panels along four directions takes a million nodes.
        let most = Cubature::NESTED_FIELDS - usize::from(ridges.are_kinked());
        let grid = |group: &[usize]| {
            let dimensions = span.pivots.iter().filter(|pivot| group.contains(pivot)).count();
            let units =
                group.iter().map(|&ridge| unit(matches!(ridges.forms[ridge], Form::Kink(_))));
            (dimensions <= most && group.len() <= MOST_NESTED_RIDGES)
                .then(|| cubature(units.collect(), dimensions, most))
        };
        let cells = || {
            let groups = independent_groups(formulas, all.len()).into_iter();
            groups.map(|group| Some((group.clone(), grid(&group)?))).collect::<Option<Vec<_>>>()
        };
        let exact = exact_nodes(span.axes.nrows() - span.pivots.len(), degree);
        let scheme = if ridges.are_steps
            && (1..=MOST_SWITCHES).contains(&all.len())
            && let Some(groups) = cells()
        {
            Scheme::Cells(groups)
        } else if exact <= MOST_EXACT_NODES[usize::from(all.is_empty())]
            && let Some(grid) = grid(&all)
        {
            Scheme::Nested(grid)
        } else {
            let gaussians =
                formulas.arguments().iter().filter(|&&it| formulas.is_gaussian(it)).count();
            let dimensions =
                gaussians.min(ridges.forms.iter().filter(|&&it| it != Form::Passive).count());
            Scheme::Lattice(cubature(vec![unit(ridges.are_kinked()); dimensions], dimensions, 0))
        };
        Self { rule: Arc::clone(rule), wanted, degree, scheme }
    }

    /// The rule whose formulas it averages.
    pub fn rule(&self) -> &TypedRule {
        &self.rule
    }

    /// The part of it that is not exact.
    pub fn cubature(&self) -> &Cubature {
        match &self.scheme {
            Scheme::Nested(cubature) | Scheme::Lattice(cubature) => cubature,
            Scheme::Cells(groups) => &groups[0].1,
        }
    }

    /// The parts into which the examples of each frame fall.
    pub fn parts(&self) -> Vec<Part> {
        if matches!(self.scheme, Scheme::Cells(_)) {
            vec![Part::WHOLE]
        } else {
            self.cubature().parts()
        }
    }

    pub(super) fn formulas(&self) -> &Formulas {
        self.wanted.formulas(&self.rule)
    }
}

/// The size of [`exact_rule`].
fn exact_nodes(dimensions: usize, degree: u32) -> usize {
    match degree as usize / 2 + 1 {
        2 => (2 * dimensions).max(1),
        nodes if nodes <= MOST_TERMS || dimensions == 0 => nodes.saturating_pow(dimensions as u32),
        _ => usize::MAX,
    }
}

/// Weights and points that are exact for polynomials of this `degree` in standard normals: the Gauss-Hermite rule
/// along each, or up to the third degree two points on each axis (Stroud 1957).
pub(super) fn exact_rule(dimensions: usize, degree: u32) -> Vec<(f64, Vec<f64>)> {
    if degree / 2 == 1 && dimensions > 0 {
        let point = |index: usize| {
            let mut point = vec![0.0; dimensions];
            point[index / 2] = (dimensions as f64).sqrt() * [1.0, -1.0][index % 2];
            (0.5 / dimensions as f64, point)
        };
        return (0..2 * dimensions).map(point).collect();
    }
    (0..dimensions).fold(vec![(1.0, Vec::new())], |points, _| {
        let longer = |(node, share): (f64, f64)| {
            points
                .iter()
                .map(move |(weight, point)| (weight * share, [&point[..], &[node]].concat()))
        };
        HermiteTransform::exact_rule(degree.min(2 * MOST_TERMS as u32 - 1))
            .into_iter()
            .flat_map(longer)
            .collect()
    })
}
