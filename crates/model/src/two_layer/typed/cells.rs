//! An exact rule for formulas that feel only the signs of their ridges, as a rule with rewards does.
//!
//! The signs cut space into convex cells, on each of which the results are constant. So the centroid of a cell stands
//! for all of it. Independent groups of ridges, such as those of different tokens, have a small grid each, which
//! gives the chances and the centroids of their own cells. A cell of the whole is one from each group.

use ndarray::{Array1, Array2};
use orderpar_math::expression::Form;
use orderpar_math::linalg::clamped_cholesky;

use super::span::Span;
use super::{Argument, Formulas};
use crate::two_layer::gaussian::Cubature;

/// Under a log-concave law, every edge of a cell is at least one standard deviation from its centroid. Points that
/// are so many away stay inside.
const REACH: f64 = 0.5;

/// The sets of the first so many `ridges` that name no token or normal in common, and so are independent at any
/// state and α.
pub(super) fn independent_groups(formulas: &Formulas, ridges: usize) -> Vec<Vec<usize>> {
    let draw = |place: usize| match formulas.arguments()[place] {
        Argument::Field(_, token) => Some(Argument::Field(0, token)),
        other => formulas.is_gaussian(other).then_some(other),
    };
    let draws_of =
        |ridge| Vec::from_iter(formulas.ridges().inner.arguments_of(ridge).filter_map(draw));
    let draws = Vec::from_iter((0..ridges).map(draws_of));
    let meet = |a: usize, b: usize| draws[a].iter().any(|it| draws[b].contains(it));
    (0..ridges).fold(Vec::new(), |groups: Vec<Vec<usize>>, ridge| {
        let (met, mut others): (Vec<_>, Vec<_>) =
            groups.into_iter().partition(|group| group.iter().any(|&it| meet(it, ridge)));
        let mut joined = [met.concat(), vec![ridge]].concat();
        joined.sort_unstable();
        others.push(joined);
        others
    })
}

/// The part of one group's space in which its ridges have given signs.
struct Cell {
    chance: f64,
    centroid: Array1<f64>,
    /// The Cholesky factor of the covariance within it.
    spread: Array2<f64>,
}

/// The axes that a group covers, and its cells.
fn cells_of(
    (ridges, grid): &(Vec<usize>, Cubature),
    (span, forms): (&Span, &[Form]),
) -> (Vec<usize>, Vec<Cell>) {
    let (factor, means, covered) = span.grid(forms, ridges);
    // By the signs, the second moments of a one and then the normals.
    let (mut moments, size) = (vec![Vec::new(); 1 << ridges.len()], 1 + covered.len());
    grid.for_each(&factor, &means, 1.0, false, |node| {
        let signs =
            node.fields.iter().fold(0, |signs, &field| 2 * signs + usize::from(field > 0.0));
        let mut values = [1.0; 1 + Cubature::NESTED_FIELDS];
        values[1..].iter_mut().zip(&covered).for_each(|(value, it)| *value = node.normals[it.1]);
        moments[signs].resize(size, [0.0; 1 + Cubature::NESTED_FIELDS]);
        for (sums, first) in moments[signs].iter_mut().zip(values) {
            sums.iter_mut()
                .zip(values)
                .for_each(|(sum, second)| *sum += node.weight * first * second);
        }
    });
    let cell = |sums: Vec<[f64; _]>| {
        let chance = sums[0][0];
        let centroid = Array1::from_iter(sums[0][1..size].iter().map(|sum| sum / chance));
        let covariance =
            |(a, b): (usize, usize)| sums[a + 1][b + 1] / chance - centroid[a] * centroid[b];
        Cell {
            chance,
            spread: clamped_cholesky(&Array2::from_shape_fn((size - 1, size - 1), covariance)),
            centroid,
        }
    };
    (
        covered.iter().map(|it| it.0).collect(),
        moments
            .into_iter()
            .filter(|sums| sums.first().is_some_and(|row| row[0] > 0.0))
            .map(cell)
            .collect(),
    )
}

/// Gives `add` the weight and the normals of each node. The rule is exact for what is linear in each cell, and if it
/// `is_quadratic`, for the second degree too.
pub(super) fn cover(
    groups: &[(Vec<usize>, Cubature)],
    ridges: (&Span, &[Form]),
    is_quadratic: bool,
    add: &mut impl FnMut(f64, &[f64]),
) {
    let groups = Vec::from_iter(groups.iter().map(|group| cells_of(group, ridges)));
    let mut point = vec![0.0; ridges.0.axes.nrows()];
    for number in 0..groups.iter().map(|group| group.1.len()).product::<usize>() {
        let chosen = groups.iter().scan(number, |rest, (axes, cells)| {
            let cell = &cells[*rest % cells.len()];
            *rest /= cells.len();
            Some((axes, cell))
        });
        let chance: f64 = chosen.clone().map(|it| it.1.chance).product();
        chosen
            .clone()
            .flat_map(|(axes, cell)| axes.iter().zip(&cell.centroid))
            .for_each(|(&axis, normal)| point[axis] = *normal);
        // A second difference along each column of the spread adds the variance within the cell.
        let (mut left, share) = (chance, 0.5 * chance / (REACH * REACH));
        for (axes, cell) in chosen.filter(|_| is_quadratic) {
            for (column, step) in
                cell.spread.columns().into_iter().flat_map(|it| [(it, REACH), (it, -REACH)])
            {
                let mut moved = point.clone();
                axes.iter().zip(column).for_each(|(&axis, slope)| moved[axis] += step * slope);
                add(share, &moved);
                left -= share;
            }
        }
        add(left, &point);
    }
}
