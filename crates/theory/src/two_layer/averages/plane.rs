//! All weight vectors, seen from the plane that two of them span.

use ndarray::{Array1, Array2, Axis};

/// The plane has its first axis along vector a, and vector b on the positive side of its second.
pub struct Plane {
    /// The two coordinates of each vector. The second is zero throughout if a and b are parallel.
    pub coordinates: Vec<(f64, f64)>,
    /// The overlaps of what is left of the vectors outside the plane.
    pub rest: Array2<f64>,
}

impl Plane {
    /// Works on the vectors rather than their overlaps, which keeps small angles accurate.
    pub fn new(vectors: &Array2<f64>, a: usize, b: usize) -> Self {
        let mut rest = vectors.clone();
        let mut remove = |unit: usize| {
            let (length, whole) = (rest.row(unit).dot(&rest.row(unit)), vectors.row(unit));
            if length <= 1e-24 * whole.dot(&whole) {
                return Array1::zeros(vectors.nrows());
            }
            let axis = &rest.row(unit) / length.sqrt();
            let along = rest.dot(&axis);
            for (mut row, &component) in rest.axis_iter_mut(Axis(0)).zip(&along) {
                row.scaled_add(-component, &axis);
            }
            along
        };
        let (first, second) = (remove(a), remove(b));
        Self { coordinates: first.into_iter().zip(second).collect(), rest: rest.dot(&rest.t()) }
    }
}
