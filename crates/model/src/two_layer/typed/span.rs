//! The directions of the input and the random variables that a typed model's formulas feel, at one state.

use ndarray::{Array2, ArrayView1};
use orderpar_math::expression::Form;
use orderpar_math::linalg::{add_scaled, dot};
use orderpar_math::work;

use super::{Argument, Formulas, Setting, TypedRule};

/// A form adds no direction if less than this share of its length lies outside those before it.
const DEPENDENT: f64 = 1e-10;

/// The forms as functions of independent standard normals, of which there are as few as can be.
pub(super) struct Span {
    /// Orthonormal rows in the [`TypedRule::dimensions`]: those that the ridges span, and then the others.
    pub axes: Array2<f64>,
    /// The ridge that has added each of the first axes.
    pub pivots: Vec<usize>,
    /// The forms are these plus `slopes` times the normals along the axes.
    pub means: Vec<f64>,
    pub slopes: Array2<f64>,
    /// In all dimensions: the normals of the discrete variables, and zero for the others.
    pub origin: Vec<f64>,
}

impl Span {
    /// `normals` gives those of the discrete variables.
    pub fn new(
        rule: &TypedRule,
        formulas: &Formulas,
        setting: &Setting,
        normals: Vec<f64>,
    ) -> Self {
        let (ridges, arguments) = (formulas.ridges(), formulas.arguments());
        let gaussians =
            Vec::from_iter((0..arguments.len()).filter(|&it| formulas.is_gaussian(arguments[it])));
        // The forms where all Gaussian arguments are zero, and where each in turn is one.
        let mut points = Array2::zeros((arguments.len(), 1 + gaussians.len()));
        for (mut row, &argument) in
            points.outer_iter_mut().zip(arguments).filter(|it| !formulas.is_gaussian(*it.1))
        {
            row.fill(rule.value(argument, setting, &normals));
        }
        (1..).zip(&gaussians).for_each(|(column, &row)| points[[row, column]] = 1.0);
        let values = ridges.inner.on_columns(&points);

        let (vectors, dimensions) = (rule.vectors(), rule.dimensions());
        let direction = |values: ArrayView1<f64>| {
            let mut direction = vec![0.0; dimensions];
            for (&index, value) in gaussians.iter().zip(values.iter().skip(1)) {
                let slope = value - values[0];
                match arguments[index] {
                    Argument::Field(vector, token) => add_scaled(
                        &mut direction[token * vectors..],
                        slope,
                        setting.vectors.row(vector),
                    ),
                    Argument::Normal(index) => {
                        direction[dimensions - rule.normals() + index] += slope
                    }
                    _ => {}
                }
            }
            direction
        };
        let directions = Vec::from_iter(values.outer_iter().map(direction));
        let (mut axes, mut pivots) = (Vec::<Vec<f64>>::new(), Vec::new());
        for (index, form) in ridges.forms.iter().enumerate().filter(|it| *it.1 != Form::Passive) {
            let mut rest = directions[index].clone();
            // Twice, as the first pass may cancel nearly all of it.
            for axis in axes.iter().chain(&axes) {
                let overlap = dot(&rest, axis);
                add_scaled(&mut rest, -overlap, axis);
            }
            let length = dot(&rest, &rest).sqrt();
            if length > DEPENDENT * dot(&directions[index], &directions[index]).sqrt() {
                axes.push(rest.iter().map(|it| it / length).collect());
                pivots.extend(form.steepness().map(|_| index));
            }
        }
        work::evaluations(20 + directions.len());
        work::products(directions.len() * dimensions * (gaussians.len() + 5 * axes.len()));
        Self {
            slopes: Array2::from_shape_fn((directions.len(), axes.len()), |(form, axis)| {
                dot(&directions[form], &axes[axis])
            }),
            axes: Array2::from_shape_fn((axes.len(), dimensions), |(axis, index)| {
                axes[axis][index]
            }),
            means: values.column(0).to_vec(),
            pivots,
            origin: normals,
        }
    }

    /// The fields of a grid over some of the `ridges`, each scaled to a steepness of one: their factor and their
    /// means. Then each axis that the grid covers, with the place of its normal among those of the grid.
    pub fn grid(
        &self,
        forms: &[Form],
        ridges: &[usize],
    ) -> (Array2<f64>, Vec<f64>, Vec<(usize, usize)>) {
        let place = |(axis, pivot): (usize, &usize)| {
            Some((axis, ridges.iter().position(|it| it == pivot)?))
        };
        let axes = Vec::from_iter(self.pivots.iter().enumerate().filter_map(place));
        let scale = |ridge: usize| forms[ridge].steepness().map_or(1.0, f64::sqrt);
        let mut factor = Array2::zeros((ridges.len(), ridges.len()));
        for (row, &ridge) in ridges.iter().enumerate() {
            for &(axis, place) in axes.iter().filter(|it| it.1 <= row) {
                factor[[row, place]] = scale(ridge) * self.slopes[[ridge, axis]];
            }
        }
        (factor, ridges.iter().map(|&ridge| scale(ridge) * self.means[ridge]).collect(), axes)
    }
}
