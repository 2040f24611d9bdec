//! Goes through the nodes of a rule, one normal inside another.

use ndarray::Array2;
use orderpar_math::lanes::{Real, exp};
use orderpar_math::legendre::gauss_legendre;
use orderpar_math::linalg::dot;
use orderpar_math::roots::{golden_section, sign_change};
use orderpar_math::special::{SQRT_2_OVER_PI, normal_density};

use super::lattice::{Lattice, POINTS};
use super::resolution::Resolution;
use crate::two_layer::{Unit, trapezoid_step};

/// A line is searched for surfaces in so many cells.
const SEARCH_CELLS: usize = 14;

/// The golden sections that look for a narrow window between two crossings, down to 1e-4 of a cell.
const WINDOW_SECTIONS: usize = 20;

/// One point of a rule.
#[derive(Debug)]
pub struct Node<'a> {
    /// The point's probability.
    pub weight: f64,
    /// The independent standard normals.
    pub normals: &'a [f64],
    /// The argument of each unit, with its threshold.
    pub fields: &'a [f64],
    /// g of each field.
    pub values: &'a [f64],
    /// g′ of each field, if it came with g at no cost, and otherwise none.
    pub slopes: &'a [f64],
}

/// The kinks of an integrand besides those of its units. From a kink's index and a point,
/// this gives a number that changes sign there.
pub type Surfaces<'a> = &'a dyn Fn(usize, &Node) -> f64;

/// One of several sets of nodes that make up a rule, so that threads can share it.
#[derive(Debug, Clone, Copy)]
pub struct Part {
    pub(super) index: usize,
    pub(super) count: usize,
}

impl Part {
    /// All nodes.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    fn takes(self, turn: usize) -> bool {
        turn % self.count == self.index
    }
}

/// A nested rule.
#[derive(Debug, Clone)]
pub(super) struct Grid {
    /// Of the ball that the nodes fill.
    pub radius: f64,
    /// Bounds the work for steep integrands.
    pub least_step: f64,
    /// The Gauss-Legendre rule between two kinks.
    pub panel: Vec<(f64, f64)>,
}

impl Grid {
    /// A shifted `resolution` gets slightly other nodes, so that it shares no alias with the rest.
    pub fn new(radius: f64, least_step: f64, nodes: usize, resolution: Resolution) -> Self {
        let shift = if let Resolution::Shifted(shift) = resolution { shift } else { 0 };
        let stretch = 1.0 + 0.037 * f64::from(shift);
        let panel = gauss_legendre(nodes + usize::from(shift));
        Self { radius: radius * stretch, least_step: least_step / stretch, panel }
    }

    /// This grid with twice the nodes in a panel, crowded towards its ends by x → x²(3 − 2x). The error at a
    /// logarithmic end then falls as the fourth power of the nodes, and not the second.
    pub fn graded(&self) -> Self {
        let crowded =
            |(x, weight): (f64, f64)| (x * x * (3.0 - 2.0 * x), 6.0 * x * (1.0 - x) * weight);
        let panel = gauss_legendre(2 * self.panel.len()).into_iter().map(crowded).collect();
        Self { panel, ..*self }
    }
}

/// A [`Grid`] fitted to the fields.
struct Ball<'a> {
    panel: &'a [(f64, f64)],
    steps: Vec<f64>,
    /// For each level, the weights of the trapezoid rule from the centre outwards.
    shares: Vec<Vec<f64>>,
    /// So many of the first levels take panels.
    rough: usize,
    /// Whether a wide panel needs dividing.
    is_curved: bool,
}

pub(super) struct Walk<'a> {
    units: &'a [Unit],
    factor: &'a Array2<f64>,
    /// The factor's entries by rows.
    rows: Vec<f64>,
    means: &'a [f64],
    surfaces: Surfaces<'a>,
    last_fields: &'a [usize],
    part: Part,
    /// The outermost level that has several nodes, which the parts take in turn.
    divided_level: usize,
    normals: Vec<f64>,
    fields: Vec<f64>,
    values: Vec<f64>,
}

impl<'a> Walk<'a> {
    pub fn new(
        units: &'a [Unit],
        factor: &'a Array2<f64>,
        means: &'a [f64],
        (surfaces, last_fields): (Surfaces<'a>, &'a [usize]),
        part: Part,
    ) -> Self {
        let divided_level = factor.diag().iter().position(|&slope| slope != 0.0).unwrap_or(0);
        let [normals, fields, values] = [(); 3].map(|()| vec![0.0; means.len()]);
        let rows = factor.iter().copied().collect();
        Self {
            units,
            factor,
            rows,
            means,
            surfaces,
            last_fields,
            part,
            divided_level,
            normals,
            fields,
            values,
        }
    }

    /// A field as far as the first `levels` normals decide it.
    #[inline]
    fn partial(&self, row: usize, levels: usize) -> f64 {
        self.means[row]
            + dot(&self.rows[row * self.means.len()..][..levels], &self.normals[..levels])
    }

    #[inline]
    fn set(&mut self, row: usize, field: f64) {
        self.fields[row] = field;
        self.values[row] = self.units[row].value(field);
    }

    fn node(&self, weight: f64) -> Node<'_> {
        Node {
            weight,
            normals: &self.normals,
            fields: &self.fields,
            values: &self.values,
            slopes: &[],
        }
    }

    pub fn cover_lattice(&mut self, lattice: &Lattice, even: bool, visit: &mut impl FnMut(&Node)) {
        let is_folded = even && lattice.is_symmetric();
        let count = if is_folded { lattice.len() / 2 + 1 } else { lattice.len() };
        let [begin, end] = [0, 1].map(|next| count * (self.part.index + next) / self.part.count);
        let (mut places, size) = (lattice.places_of(begin), self.means.len());
        let [mut normals, mut fields, mut values, mut slopes] =
            [(); 4].map(|()| vec![[0.0; POINTS]; size]);
        // A formula that fails would spoil the values of a whole list.
        let is_built_in = self.units.iter().all(|unit| unit.formula().is_none());
        let mut own_slopes = vec![0.0; if is_built_in { size } else { 0 }];
        for first in (begin..end).step_by(POINTS) {
            let weights = lattice.next_points(&mut places, &mut normals);
            for (row, fields) in fields.iter_mut().enumerate() {
                let mut sums = [0.0; POINTS];
                for (entry, normals) in self.rows[row * size..][..=row].iter().zip(&normals) {
                    sums.iter_mut().zip(normals).for_each(|(sum, normal)| *sum += entry * normal);
                }
                *fields = sums.map(|sum| self.means[row] + sum);
                values[row] = *fields;
                match is_built_in {
                    true => self.units[row].on_list(&mut values[row], &mut slopes[row]),
                    false => values[row] = fields.map(|field| self.units[row].value(field)),
                }
            }
            for point in 0..POINTS.min(end - first) {
                for row in 0..size {
                    self.normals[row] = normals[row][point];
                    (self.fields[row], self.values[row]) = (fields[row][point], values[row][point]);
                }
                own_slopes
                    .iter_mut()
                    .zip(&slopes)
                    .for_each(|(slope, slopes)| *slope = slopes[point]);
                let copies = if is_folded && first + point > 0 { 2.0 } else { 1.0 };
                visit(&Node { slopes: &own_slopes, ..self.node(copies * weights[point]) });
            }
        }
    }

    /// Takes these `nodes` along every normal from `level` on.
    pub fn cover_product(
        &mut self,
        nodes: &[(f64, f64)],
        level: usize,
        weight: f64,
        visit: &mut impl FnMut(&Node),
    ) {
        if level == self.means.len() {
            return visit(&self.node(weight));
        }
        let (base, slope) = (self.partial(level, level), self.factor[[level, level]]);
        for &(normal, share) in if slope == 0.0 { &[(0.0, 1.0)] } else { nodes } {
            self.normals[level] = normal;
            self.set(level, base + slope * normal);
            self.cover_product(nodes, level + 1, weight * share, visit);
        }
    }

    /// The nested rule for an integrand of this `steepness`, whose first `rough` levels have kinks.
    pub fn cover_ball(
        &mut self,
        grid: &Grid,
        steepness: f64,
        (rough, is_curved): (usize, bool),
        even: bool,
        visit: &mut impl FnMut(&Node),
    ) {
        let step = |level: usize| {
            let reach: f64 = self.factor.column(level).iter().map(|entry| entry * entry).sum();
            trapezoid_step(grid.radius, steepness * reach).max(grid.least_step)
        };
        let steps = Vec::from_iter((0..self.means.len()).map(step));
        let shares = |(level, &step): (usize, &f64)| {
            let count = if level < rough { 0 } else { (grid.radius / step) as u32 + 2 };
            Vec::from_iter((0..count).map(|index| step * normal_density(step * f64::from(index))))
        };
        let shares = steps.iter().enumerate().map(shares).collect();
        let ball = Ball { panel: &grid.panel, steps, shares, rough, is_curved };
        self.descend(&ball, 0, 1.0, grid.radius * grid.radius, even, visit);
    }

    /// Runs over the normal at `level`, inside what is left of the ball.
    fn descend(
        &mut self,
        ball: &Ball,
        level: usize,
        weight: f64,
        room: f64,
        even: bool,
        visit: &mut impl FnMut(&Node),
    ) {
        let (base, slope) = (self.partial(level, level), self.factor[[level, level]]);
        let (edge, step) = (room.max(0.0).sqrt(), ball.steps[level]);
        let edges = (level < ball.rough && slope != 0.0).then(|| self.panel_edges(level, edge));
        let (is_divided, is_last, mut turn) =
            (level == self.divided_level, level + 1 == self.means.len(), 0);
        let mut enter = |normal: f64, share: f64, even: bool| {
            turn += 1;
            if is_divided && !self.part.takes(turn) {
                return;
            }
            self.normals[level] = normal;
            self.set(level, base + slope * normal);
            match is_last {
                true => visit(&self.node(weight * share)),
                false => self.descend(
                    ball,
                    level + 1,
                    weight * share,
                    room - normal * normal,
                    even,
                    visit,
                ),
            }
        };
        if slope == 0.0 {
            enter(0.0, 1.0, even);
        } else if let Some(edges) = edges {
            let widest = if ball.is_curved { step * ball.panel.len() as f64 } else { f64::MAX };
            for (normal, share) in panels(&edges, ball.panel, widest) {
                enter(normal, share, false);
            }
        } else {
            enter(0.0, ball.shares[level][0], even);
            for (index, &share) in (1..=(edge / step) as u32).zip(&ball.shares[level][1..]) {
                let normal = step * f64::from(index);
                enter(normal, if even { 2.0 * share } else { share }, false);
                if !even {
                    enter(-normal, share, false);
                }
            }
        }
    }

    /// Zero, the ends, where a field that later normals barely move crosses its kink, and where a
    /// surface is crossed while those normals are zero.
    fn panel_edges(&mut self, level: usize, edge: f64) -> Vec<f64> {
        let mut edges = vec![-edge, 0.0, edge];
        let blur_allowed = if self.means.len() <= 2 { f64::MAX } else { 1e-12 };
        for row in level..self.means.len() {
            let slope = self.factor[[row, level]];
            let blur: f64 = self.factor.row(row).iter().skip(level + 1).map(|x| x * x).sum();
            if slope != 0.0 && blur / (slope * slope) <= blur_allowed {
                let crossing =
                    |kink: &f64| ((kink - self.partial(row, level)) / slope).max(-edge).min(edge);
                edges.extend(self.units[row].kinks().iter().map(crossing));
            }
        }
        for surface in (0..self.last_fields.len()).filter(|&it| self.last_fields[it] >= level) {
            for crossing in self.crossings(surface, level, edge) {
                let is_new = edges.iter().all(|known| (known - crossing).abs() > 1e-8);
                edges.extend(is_new.then_some(crossing));
            }
        }
        edges.sort_by(f64::total_cmp);
        edges
    }

    fn crossings(&mut self, surface: usize, level: usize, edge: f64) -> Vec<f64> {
        let rows = level..=self.last_fields[surface];
        self.normals[level..].fill(0.0);
        let mut across = |normal: f64| {
            self.normals[level] = normal;
            rows.clone().for_each(|row| self.set(row, self.partial(row, level + 1)));
            (self.surfaces)(surface, &self.node(0.0))
        };
        let samples: [(f64, f64); SEARCH_CELLS + 1] = std::array::from_fn(|cell| {
            let normal = edge * (2.0 * cell as f64 / SEARCH_CELLS as f64 - 1.0);
            (normal, across(normal))
        });
        let (mut found, mut before) = (Vec::new(), samples[0]);
        for &after in &samples[1..] {
            if before.1 * after.1 < 0.0 {
                found.push(sign_change(&mut across, before, after));
            }
            if after.1 != 0.0 || before.1 == 0.0 {
                before = after;
            }
        }
        // Two crossings within a cell show as a dip towards zero.
        for &[left, (_, middle), right] in samples.array_windows() {
            if left.1 / middle > 1.0 && right.1 / middle >= 1.0 && middle != 0.0 {
                let share = |normal| across(normal) / middle;
                let (normal, least) = golden_section(share, left.0, right.0, WINDOW_SECTIONS);
                for end in [left, right].into_iter().filter(|_| least < 0.0) {
                    let dip = (normal, least * middle);
                    let (low, high) = if end.0 < normal { (end, dip) } else { (dip, end) };
                    found.push(sign_change(&mut across, low, high));
                }
            }
        }
        found
    }
}

/// The nodes and Gaussian weights of the `rule` between each two `edges`. A panel is divided until
/// it is no wider than `widest`.
pub(super) fn panels(edges: &[f64], rule: &[(f64, f64)], widest: f64) -> Vec<(f64, f64)> {
    let mut nodes = Vec::with_capacity(edges.len() * rule.len());
    for &[low, high] in edges.array_windows().filter(|[low, high]| high > low) {
        let parts = ((high - low) / widest).ceil().max(1.0);
        let width = (high - low) / parts;
        for low in (0..parts as u32).map(|part| low + width * f64::from(part)) {
            nodes.extend(rule.iter().map(|&(x, share)| (low + width * x, width * share)));
        }
    }
    f64::with_instructions(
        (),
        #[inline(always)]
        || {
            for (normal, share) in &mut nodes {
                *share *= 0.5 * SQRT_2_OVER_PI * exp(-0.5, *normal * *normal);
            }
        },
    );
    nodes
}
