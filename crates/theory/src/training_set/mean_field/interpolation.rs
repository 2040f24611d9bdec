//! Values and errors between the nodes, by local cubics that do not cross a breakpoint.

use std::ops::Range;

use crate::Curve;

pub struct Interpolation<'a> {
    nodes: &'a [f64],
    breakpoints: &'a [f64],
    at_nodes: &'a Curve,
    /// From J = 0, the errors and ρ are smooth in √α rather than in α.
    is_from_origin: bool,
}

/// The polynomial through `points` at `x`, and the size of its last term, which estimates its error.
fn polynomial(points: impl Iterator<Item = (f64, f64)>, x: f64) -> (f64, f64) {
    let (knots, mut differences): (Vec<f64>, Vec<f64>) = points.unzip();
    let (mut value, mut product, mut term) = (differences[0], 1.0, 0.0);
    for order in 1..knots.len() {
        for i in (order..knots.len()).rev() {
            differences[i] = (differences[i] - differences[i - 1]) / (knots[i] - knots[i - order]);
        }
        product *= x - knots[order - 1];
        term = product * differences[order];
        value += term;
    }
    (value, term.abs())
}

impl<'a> Interpolation<'a> {
    pub fn new(
        nodes: &'a [f64],
        breakpoints: &'a [f64],
        at_nodes: &'a Curve,
        is_from_origin: bool,
    ) -> Self {
        Self { nodes: &nodes[..at_nodes.rows.len()], breakpoints, at_nodes, is_from_origin }
    }

    /// The row and its errors, unless `alpha` is beyond the last node.
    pub fn at(&self, alpha: f64) -> Option<(Vec<f64>, Vec<f64>)> {
        let Curve { rows, errors, .. } = self.at_nodes;
        let after = self.nodes.partition_point(|&node| node < alpha);
        if *self.nodes.get(after)? == alpha || after == 0 {
            return Some((rows[after].clone(), errors[after].clone()));
        }
        let stretch = |alpha: f64| if self.is_from_origin { alpha.sqrt() } else { alpha };
        let mut stencil: Vec<usize> = self.stencil(after).collect();
        stencil.sort_by_key(|&node| (2 * node + 1).abs_diff(2 * after));
        let part = (alpha - self.nodes[after - 1]) / (self.nodes[after] - self.nodes[after - 1]);

        let columns = rows[0].len();
        let entry = |column: usize| {
            let fit = |map: fn(f64) -> f64| {
                let point = |&node: &usize| (stretch(self.nodes[node]), map(rows[node][column]));
                polynomial(stencil.iter().map(point), stretch(alpha))
            };
            let (mut value, mut error) = fit(|value| value);
            // ε_g and ε_t are never negative, and often decay exponentially.
            if column == 0 || column == columns - 1 {
                let (logarithm, relative) = fit(f64::ln);
                let other = logarithm.exp() * relative.exp_m1();
                if other < error && relative < 0.1 {
                    (value, error) = (logarithm.exp(), other);
                }
                value = value.max(0.0);
            }
            // Squares, because sampling noise grows from the exact start as √α.
            let (early, late) = (errors[after - 1][column], errors[after][column]);
            (value, error + ((1.0 - part) * early * early + part * late * late).sqrt())
        };
        Some((0..columns).map(entry).unzip())
    }

    /// Up to four nodes around the cell that ends at the node `after`.
    fn stencil(&self, after: usize) -> Range<usize> {
        let is_breakpoint = |node: &usize| self.breakpoints.contains(&self.nodes[*node]);
        let near = after.saturating_sub(3)..(after + 3).min(self.nodes.len());
        let first = (near.start..after).rfind(is_breakpoint).unwrap_or(near.start);
        let end = (after..near.end).find(is_breakpoint).map_or(near.end, |last| last + 1);
        // A piece with one cell has to borrow from its neighbours, kinks and all.
        let piece = if end - first > 2 { first..end } else { near };
        let start = after.saturating_sub(2).min(piece.end.saturating_sub(4)).max(piece.start);
        start..(start + 4).min(piece.end)
    }
}
