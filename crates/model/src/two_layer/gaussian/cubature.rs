//! Numerical averages over all fields at once, for what has no closed form.
//!
//! A polynomial gets the Gauss-Hermite rule that is exact for it. Otherwise up to four fields get
//! nested rules: the trapezoid rule along a smooth direction, which beats Gauss-Hermite by far on
//! sigmoids, and Gauss-Legendre panels between the kinks along the others. More fields get a lattice.

use ndarray::Array2;
use orderpar_math::hermite::{HermiteTransform, MOST_TERMS};
use orderpar_math::work;

use super::lattice::{self, Lattice};
use super::resolution::Resolution;
use super::walk::{Grid, Node, Part, Surfaces, Walk};
use crate::two_layer::Unit;

/// What a rule must know of the functions that it is to average.
#[derive(Debug, Clone)]
pub struct Integrand {
    /// The unit of each field.
    pub units: Vec<Unit>,
    /// How many of the fields are independent.
    pub dimensions: usize,
    /// Whether it bends between its kinks, so that a wide panel needs dividing.
    pub is_curved: bool,
    /// The largest steepness in any field.
    pub steepness: f64,
    /// Whether it may bend sharply, or be singular, right beside a kink.
    pub is_sharp: bool,
    /// The degree in the fields, if it is a polynomial.
    pub degree: Option<u32>,
    /// For each of its [`Surfaces`], the last field that has a part in it.
    pub surfaces: Vec<usize>,
    /// The most fields that may get a nested rule.
    pub nested_fields: usize,
}

/// A rule for a fixed number of fields.
#[derive(Debug, Clone)]
pub struct Cubature {
    integrand: Integrand,
    rule: Scheme,
}

#[derive(Debug, Clone)]
enum Scheme {
    Exact(Vec<(f64, f64)>),
    Nested(Grid),
    Lattice(Lattice),
}

impl Integrand {
    /// For products of a few of so many `fields`' units.
    pub fn of_units(unit: &Unit, fields: usize) -> Self {
        Self {
            units: vec![unit.clone(); fields],
            dimensions: fields,
            is_curved: !unit.is_homogeneous(),
            steepness: unit.steepness(),
            is_sharp: unit.is_sharp(),
            degree: None,
            surfaces: Vec::new(),
            nested_fields: Cubature::NESTED_FIELDS,
        }
    }

    /// Whether a kink lies across the normal at `level`, or across a later one.
    fn is_rough_from(&self, level: usize) -> bool {
        self.units[level..].iter().any(|unit| !unit.is_smooth())
            || self.surfaces.iter().any(|&last| last >= level)
    }
}

impl Cubature {
    /// The most fields that get a nested rule.
    pub const NESTED_FIELDS: usize = 4;

    /// A rule for this `integrand`.
    pub fn new(integrand: Integrand, resolution: Resolution) -> Self {
        let fields = integrand.dimensions;
        let nested = |radius, least_step, nodes| {
            let grid = Grid::new(radius, least_step, nodes, resolution);
            // With more fields, twice the nodes along each would cost too much.
            Scheme::Nested(if integrand.is_sharp && fields <= 2 { grid.graded() } else { grid })
        };
        let is_affordable = |&degree: &u32| {
            let nodes = degree as usize / 2 + 1;
            nodes <= MOST_TERMS && nodes.saturating_pow(fields as u32) <= 2 * lattice::LARGE.0
        };
        let lattice = |size, shift| Scheme::Lattice(Lattice::new(size, fields, shift));
        // The ball of each radius leaves out about 1e-12, 1e-9 and 1e-7 of the weight for two, three and four
        // fields, and a coarse one over a hundred times as much. The least steps hold a rule to about a
        // million nodes.
        let rule = match (integrand.degree.filter(is_affordable), fields, resolution) {
            (Some(degree), ..) => Scheme::Exact(HermiteTransform::exact_rule(degree)),
            _ if fields > integrand.nested_fields => match resolution {
                Resolution::Fine => lattice(lattice::LARGE, 0),
                Resolution::Coarse => lattice(lattice::MEDIUM, 0),
                Resolution::Shifted(shift) => lattice(lattice::MEDIUM, shift),
            },
            (_, ..=2, Resolution::Fine) => nested(7.5, 0.02, 24),
            (_, ..=2, _) => nested(6.3, 0.03, 16),
            (_, 3, Resolution::Fine) => nested(6.8, 0.1, 18),
            (_, 3, _) => nested(5.8, 0.15, 12),
            (.., Resolution::Fine) => nested(6.2, 0.28, 12),
            _ => nested(5.3, 0.38, 8),
        };
        Self { integrand, rule }
    }

    /// The number of its fields.
    pub fn fields(&self) -> usize {
        self.integrand.units.len()
    }

    /// Whether it has no error but round-off.
    pub fn is_exact(&self) -> bool {
        matches!(self.rule, Scheme::Exact(_))
    }

    /// Whether it is a lattice, whose error has none of the problem's symmetries.
    pub fn is_lattice(&self) -> bool {
        matches!(self.rule, Scheme::Lattice(_))
    }

    /// The relative size of the steps and kinks that it leaves in an average, as the fields move.
    pub fn roughness(&self) -> f64 {
        let fields = self.integrand.dimensions;
        // Where all kinks lie across the first normal, they stay at the ends of its panels.
        let is_kinked = self.integrand.is_rough_from(usize::from(fields > 1));
        match (&self.rule, is_kinked, fields) {
            (Scheme::Exact(_), ..) => 0.0,
            _ if self.integrand.units.iter().any(|unit| unit.unlisted_kinks() > 0) => 1e-4,
            (Scheme::Lattice(_), ..) if self.integrand.is_rough_from(0) => 1e-4,
            (Scheme::Lattice(_), ..) | (_, true, 3..) => 1e-6,
            (_, false, ..=2) => 1e-9,
            _ => 1e-8,
        }
    }

    /// Calls `visit` at each node for the fields `factor` · normals + `means`, where `factor` is
    /// lower triangular.
    ///
    /// `gain` is how much steeper than a unit the averaged function may be. If the function is
    /// `even` in the normals, half of the nodes may be skipped.
    pub fn for_each(
        &self,
        factor: &Array2<f64>,
        means: &[f64],
        gain: f64,
        even: bool,
        visit: impl FnMut(&Node),
    ) {
        self.for_each_in(Part::WHOLE, &|_, _| 0.0, (factor, means), gain, even, visit);
    }

    /// Its parts. They do not depend on the threads, so neither does a sum over them. Each has thousands of nodes.
    pub fn parts(&self) -> Vec<Part> {
        let count = match (&self.rule, self.integrand.dimensions) {
            (Scheme::Exact(_), _) | (Scheme::Nested(_), ..=2) => 1,
            _ => 8,
        };
        (0..count).map(|index| Part { index, count }).collect()
    }

    /// Like [`Self::for_each`], for one `part`, and for an integrand that may have `surfaces`.
    pub fn for_each_in(
        &self,
        part: Part,
        surfaces: Surfaces,
        (factor, means): (&Array2<f64>, &[f64]),
        gain: f64,
        even: bool,
        mut visit: impl FnMut(&Node),
    ) {
        let Integrand { units, steepness, is_curved, surfaces: last_fields, .. } = &self.integrand;
        let mut walk = Walk::new(units, factor, means, (surfaces, last_fields), part);
        // A node evaluates each unit, and its visitor sums over pairs of fields. Counting each alone would be felt.
        let (each, mut uncounted) = (units.len() * (20 + 2 * units.len()), 0);
        let mut visit = |node: &Node| {
            uncounted += each;
            if uncounted > 1 << 16 {
                work::products(std::mem::take(&mut uncounted));
            }
            visit(node);
        };
        match &self.rule {
            Scheme::Exact(nodes) => walk.cover_product(nodes, 0, 1.0, &mut visit),
            Scheme::Nested(grid) => {
                let rough = (0..units.len()).filter(|&it| self.integrand.is_rough_from(it)).count();
                walk.cover_ball(
                    grid,
                    steepness * gain * gain,
                    (rough, *is_curved),
                    even,
                    &mut visit,
                );
            }
            Scheme::Lattice(lattice) => walk.cover_lattice(lattice, even, &mut visit),
        }
        work::products(uncounted);
    }
}
