//! Finds the kinks and jumps of an expression by bisection with interval arithmetic.
//!
//! A scan would miss a narrow window such as `(kappa - 1)^2 < 1e-9`. Bounds cannot: a cell is
//! dropped only when they prove that nothing in it changes branch.

use std::cmp::Ordering;

use super::interval::Interval;
use super::tree::{Binary, Node, Unary};
use crate::numbers::rounded;

/// More open cells than this means that the bounds prove too little, as for `abs(x - x)`, or that
/// there are thousands of jumps. A cell then stays only if its two ends take different branches.
const CROWD: usize = 4096;

/// The width, over that of the whole range, at which a cell around zero counts as a point.
const FINEST: f64 = 1e-24;

/// The points in (`low`, `high`) that `search` looks for, in increasing order.
pub(super) fn find(search: &Search, low: f64, high: f64) -> Vec<f64> {
    let floor = FINEST * (high - low);
    let resolution = |x: f64| (4.0 * f64::EPSILON * x.abs()).max(floor);
    let mut open = vec![Interval { low, high }];
    let mut found = Vec::new();
    let mut crowded = false;
    while !open.is_empty() {
        crowded |= open.len() > CROWD;
        let mut halves = Vec::new();
        for cell in open {
            if !(if crowded { search.ends_differ(cell) } else { search.may_switch(cell) }) {
                continue;
            }
            let middle = 0.5 * (cell.low + cell.high);
            if cell.high - cell.low <= resolution(middle) {
                found.push(if cell.holds_zero() { 0.0 } else { middle });
            } else {
                halves
                    .extend([Interval { high: middle, ..cell }, Interval { low: middle, ..cell }]);
            }
        }
        open = halves;
    }
    found.sort_by(f64::total_cmp);
    found.dedup_by(|later, kept| *later - *kept <= 64.0 * resolution(*later));
    found.iter_mut().for_each(|point| *point = snapped(*point));
    found.retain(|&x| low + 4.0 * resolution(low) < x && x < high - 4.0 * resolution(high));
    found
}

/// The bisection finds a user's 80 as 79.99999999999999, which would put α = 80 after the jump.
fn snapped(point: f64) -> f64 {
    let short = rounded(point, 10);
    if (short - point).abs() < 1e-14 * short.abs() { short } else { point }
}

#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub root: &'a Node,
    pub variables: &'a [f64],
    /// The variable that moves.
    pub index: usize,
    /// Whether to count the zeros around which a smooth function can change quickly, too.
    pub smooth: bool,
}

impl Search<'_> {
    fn may_switch(&self, cell: Interval) -> bool {
        let mut may_switch = false;
        self.bounds(self.root, cell, &mut |a, b| may_switch |= a.may_cross(b));
        may_switch
    }

    /// Bounds the expression over `cell`.
    pub fn range(&self, cell: Interval) -> Interval {
        self.bounds(self.root, cell, &mut |_, _| {})
    }

    fn ends_differ(&self, cell: Interval) -> bool {
        self.branches(cell.low) != self.branches(cell.high)
    }

    fn branches(&self, x: f64) -> Vec<Option<Ordering>> {
        let mut branches = Vec::new();
        self.bounds(self.root, Interval::point(x), &mut |a, b| {
            branches.push(a.low.partial_cmp(&b.low));
        });
        branches
    }

    /// Bounds `node` over `cell`, and shows `switch` each pair whose order picks a branch.
    fn bounds(
        &self,
        node: &Node,
        cell: Interval,
        switch: &mut impl FnMut(Interval, Interval),
    ) -> Interval {
        let zero = Interval::point(0.0);
        match node {
            Node::Number(value) => Interval::point(*value),
            Node::Variable(index) if *index == self.index => cell,
            Node::Variable(index) => Interval::point(self.variables[*index]),
            Node::Unary(operation, operand) => {
                let operand = self.bounds(operand, cell, switch);
                // A square root has a kink or a cusp where its operand touches zero.
                let is_kinked = matches!(operation, Unary::Abs | Unary::Sign | Unary::Sqrt);
                if is_kinked || (self.smooth && *operation != Unary::Negate) {
                    switch(operand, zero);
                }
                operand.unary(*operation)
            }
            Node::Binary(operation, operands) => {
                let left = self.bounds(&operands[0], cell, switch);
                let right = self.bounds(&operands[1], cell, switch);
                match operation {
                    _ if operation.switches() => switch(left, right),
                    Binary::Power if self.smooth => switch(left, zero),
                    Binary::Divide if self.smooth => switch(right, zero),
                    _ => {}
                }
                left.binary(*operation, right)
            }
            Node::If(parts) => {
                let condition = self.bounds(&parts[0], cell, switch);
                switch(condition, zero);
                if condition == zero {
                    self.bounds(&parts[2], cell, switch)
                } else if condition.holds_zero() {
                    self.bounds(&parts[1], cell, switch).union(self.bounds(&parts[2], cell, switch))
                } else {
                    self.bounds(&parts[1], cell, switch)
                }
            }
        }
    }
}
