//! The curve with its bias and covariance, in the three coordinates of the perceptron.

use crate::perceptron::position::Position;

pub(super) type Vector = [f64; 3];

pub(in crate::perceptron) type Matrix = [[f64; 3]; 3];

/// A point of the curve, with N times the bias and the covariance of its coordinates.
#[derive(Clone, Copy)]
pub(super) struct Expanded {
    pub state: Position,
    pub bias: Vector,
    pub covariance: Matrix,
}
