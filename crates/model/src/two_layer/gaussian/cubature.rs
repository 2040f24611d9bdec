//! Numerical averages over all fields at once, for what has no closed form.
//!
//! Up to four fields get nested rules: the trapezoid rule for smooth units, which beats
//! Gauss-Hermite by far on sigmoids, and Gauss-Legendre panels between the kinks for the others. More
//! fields get a lattice. Every rule is symmetric under a change of all signs.

use ndarray::Array2;
use orderpar_math::legendre::gauss_legendre;
use orderpar_math::special::normal_density;

use super::lattice;
use super::lattice::Lattice;
use crate::two_layer::Unit;

/// How many nodes a numerical average spends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resolution {
    /// About 1e-9 for two fields, 1e-6 for four and 1e-3 beyond.
    Fine,
    /// Several times fewer nodes; its distance from `Fine` estimates the error.
    Coarse,
}

/// One point of a rule.
#[derive(Debug)]
pub struct Node<'a> {
    /// Its probability.
    pub weight: f64,
    /// The independent standard normals.
    pub normals: &'a [f64],
    /// The argument of each unit, with its threshold.
    pub fields: &'a [f64],
    /// g of each field.
    pub values: &'a [f64],
}

/// A rule for a fixed number of fields.
#[derive(Debug, Clone)]
pub struct Cubature {
    unit: Unit,
    rule: Scheme,
}

#[derive(Debug, Clone)]
enum Scheme {
    Nested { radius: f64, least_step: f64, panel: Vec<(f64, f64)> },
    Lattice(Lattice),
}

impl Cubature {
    /// The most fields that get a nested rule.
    pub const NESTED_FIELDS: usize = 4;

    /// A rule for `fields` units.
    pub fn new(unit: Unit, fields: usize, resolution: Resolution) -> Self {
        let nested = |radius, least_step, nodes| Scheme::Nested {
            radius,
            least_step,
            panel: gauss_legendre(nodes),
        };
        let rule = match (fields, resolution) {
            (..=2, Resolution::Fine) => nested(7.5, 0.02, 24),
            (..=2, Resolution::Coarse) => nested(6.3, 0.03, 16),
            (3, Resolution::Fine) => nested(6.8, 0.1, 18),
            (3, Resolution::Coarse) => nested(5.8, 0.15, 12),
            (Self::NESTED_FIELDS, Resolution::Fine) => nested(6.2, 0.28, 12),
            (Self::NESTED_FIELDS, Resolution::Coarse) => nested(5.3, 0.38, 8),
            (_, Resolution::Fine) => Scheme::Lattice(Lattice::new(lattice::LARGE, fields)),
            (_, Resolution::Coarse) => Scheme::Lattice(Lattice::new(lattice::MEDIUM, fields)),
        };
        Self { unit, rule }
    }

    /// About how many nodes the rule has for fields of unit variance.
    pub fn typical_nodes(&self, fields: usize) -> f64 {
        match &self.rule {
            Scheme::Nested { panel, .. } if !self.unit.is_smooth() => {
                (2.5 * panel.len() as f64).powi(fields as i32)
            }
            Scheme::Nested { radius, .. } => (0.5 * radius * radius).powi(fields as i32),
            Scheme::Lattice(lattice) => lattice.len() as f64,
        }
    }

    /// Calls `visit` at each node for the fields `factor` · normals + `means`, where `factor` is
    /// lower triangular.
    ///
    /// `gain` is how much steeper than a unit the averaged function may be. If the function is
    /// `even` in the normals, half of the nodes are skipped.
    pub fn for_each(
        &self,
        factor: &Array2<f64>,
        means: &[f64],
        gain: f64,
        even: bool,
        mut visit: impl FnMut(&Node),
    ) {
        let zeros = vec![0.0; means.len()];
        let mut walk = Walk {
            unit: self.unit,
            factor,
            means,
            normals: zeros.clone(),
            fields: zeros.clone(),
            values: zeros,
        };
        match &self.rule {
            Scheme::Nested { radius, least_step, panel } => {
                let steps: Vec<f64> = (0..means.len())
                    .map(|level| walk.step(level, *radius, gain).max(*least_step))
                    .collect();
                let grid = Grid { steps: &steps, panel };
                walk.descend(&grid, 0, 1.0, radius * radius, even, &mut visit);
            }
            Scheme::Lattice(lattice) => {
                for index in 0..if even { lattice.len() / 2 + 1 } else { lattice.len() } {
                    let copies = if even && index > 0 { 2.0 } else { 1.0 };
                    let weight = copies * lattice.point(index, &mut walk.normals);
                    (0..means.len()).for_each(|row| walk.set(row, walk.partial(row, row + 1)));
                    visit(&walk.node(weight));
                }
            }
        }
    }
}

struct Grid<'a> {
    steps: &'a [f64],
    panel: &'a [(f64, f64)],
}

struct Walk<'a> {
    unit: Unit,
    factor: &'a Array2<f64>,
    means: &'a [f64],
    normals: Vec<f64>,
    fields: Vec<f64>,
    values: Vec<f64>,
}

impl Walk<'_> {
    /// A field as far as the first `levels` normals decide it.
    fn partial(&self, row: usize, levels: usize) -> f64 {
        self.means[row] + (0..levels).map(|k| self.factor[[row, k]] * self.normals[k]).sum::<f64>()
    }

    fn set(&mut self, row: usize, field: f64) {
        self.fields[row] = field;
        self.values[row] = self.unit.value(field);
    }

    fn node(&self, weight: f64) -> Node<'_> {
        Node { weight, normals: &self.normals, fields: &self.fields, values: &self.values }
    }

    fn step(&self, level: usize, radius: f64, gain: f64) -> f64 {
        let reach: f64 = self.factor.column(level).iter().map(|entry| entry * entry).sum();
        self.unit.trapezoid_step(radius, reach, gain)
    }

    /// Runs over the normal at `level`, inside what is left of the ball.
    fn descend(
        &mut self,
        grid: &Grid,
        level: usize,
        weight: f64,
        room: f64,
        even: bool,
        visit: &mut impl FnMut(&Node),
    ) {
        if level == self.means.len() {
            return visit(&self.node(weight));
        }
        let (base, slope) = (self.partial(level, level), self.factor[[level, level]]);
        let edge = room.max(0.0).sqrt();
        let edges = (!self.unit.is_smooth()).then(|| self.panel_edges(level, edge));
        let mut enter = |normal: f64, share: f64, even: bool| {
            self.normals[level] = normal;
            self.set(level, base + slope * normal);
            self.descend(grid, level + 1, weight * share, room - normal * normal, even, visit);
        };
        if slope == 0.0 {
            enter(0.0, 1.0, even);
        } else if let Some(edges) = edges {
            for (low, width) in edges.windows(2).map(|pair| (pair[0], pair[1] - pair[0])) {
                for &(x, share) in grid.panel.iter().filter(|_| width > 0.0) {
                    enter(low + width * x, width * share * normal_density(low + width * x), false);
                }
            }
        } else {
            let step = grid.steps[level];
            enter(0.0, step * normal_density(0.0), even);
            for index in 1..=(edge / step) as u32 {
                let normal = step * f64::from(index);
                let share = step * normal_density(normal);
                enter(normal, if even { 2.0 * share } else { share }, false);
                if !even {
                    enter(-normal, share, false);
                }
            }
        }
    }

    /// Zero, the ends, and where a field that later normals barely move crosses its kink.
    fn panel_edges(&self, level: usize, edge: f64) -> Vec<f64> {
        let mut edges = vec![-edge, 0.0, edge];
        let blur_allowed = if self.means.len() <= 2 { f64::MAX } else { 1e-12 };
        for row in level..self.means.len() {
            let slope = self.factor[[row, level]];
            let blur: f64 = self.factor.row(row).iter().skip(level + 1).map(|x| x * x).sum();
            if slope != 0.0 && blur / (slope * slope) <= blur_allowed {
                let crossing =
                    |kink: &f64| ((kink - self.partial(row, level)) / slope).max(-edge).min(edge);
                edges.extend(self.unit.kinks().iter().map(crossing));
            }
        }
        edges.sort_by(f64::total_cmp);
        edges
    }
}
