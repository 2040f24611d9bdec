//! An input's parts in each block, given the normals of the white problem that the cubature runs over.
//!
//! Let ω be independent normals along every block's axes and residuals. The parts (z_b, p_b) are Φω,
//! and the white normals are n = Wω, where W has orthonormal rows. So the parts are ΦWᵀn, plus a
//! Gaussian rest that no push depends on.

use ndarray::{Array1, Array2, Axis, s};
use orderpar_math::linalg::{clamped_cholesky, dot};

use orderpar_model::two_layer::Cluster;

use crate::two_layer::linalg::right_divide;
use crate::two_layer::state::{Basis, State};

/// The parts are numbered block by block, with z before p.
pub struct Inputs<'a> {
    basis: &'a Basis,
    /// Φ and W.
    pub parts: Array2<f64>,
    pub normals: Array2<f64>,
    /// ΦWᵀ.
    pub regression: Array2<f64>,
    /// The covariance of the rest.
    pub rest: Array2<f64>,
}

impl<'a> Inputs<'a> {
    /// `white` has the vectors of the white problem. The rows of each block's `residuals` give p from
    /// its normals, of which the first make the students' own fields.
    pub fn new(
        basis: &'a Basis,
        state: &State,
        variances: &[f64],
        white: &Array2<f64>,
        residuals: &[Array2<f64>],
    ) -> Self {
        let (teachers, units) = (basis.teacher.nrows(), state.units());
        let (width, white_teachers) = (teachers + basis.rows, white.nrows() - units);
        let size = width * basis.blocks.len();
        let (mut parts, mut fields) =
            (Array2::zeros((size, size)), Array2::zeros((white.nrows(), size)));
        for (index, axes) in basis.axes.iter().enumerate() {
            let (own, root) = (state.block(index), variances[index].sqrt());
            let (z, p) = (
                index * width..index * width + teachers,
                index * width + teachers..(index + 1) * width,
            );
            parts.slice_mut(s![z.clone(), z.clone()]).diag_mut().fill(root);
            parts.slice_mut(s![p.clone(), p.clone()]).scaled_add(root, &residuals[index]);
            let (mut of_teacher, mut of_student) =
                fields.view_mut().split_at(Axis(0), white_teachers);
            // The stand-in teacher of a cluster has no vector, and its zero pivot drops this row.
            of_teacher
                .slice_mut(s![.., z.clone()])
                .scaled_add(root, &axes.slice(s![..white_teachers, ..]));
            of_student.slice_mut(s![.., z]).scaled_add(root, &own.inside.slice(s![..units, ..]));
            of_student
                .slice_mut(s![.., p])
                .scaled_add(root, &clamped_cholesky(&own.outside).slice(s![..units, ..]));
        }
        let normals = right_divide(Array2::eye(white.nrows()), white.view()).dot(&fields);
        let regression = parts.dot(&normals.t());
        let rest = &parts - regression.dot(&normals);
        Self { basis, parts, normals, regression, rest: rest.dot(&rest.t()) }
    }

    /// The mean of the parts, in a `cluster` if there is one.
    pub fn means(&self, cluster: Option<&Cluster>) -> Array1<f64> {
        let width = self.rest.nrows() / self.basis.blocks.len();
        Array1::from_shape_fn(self.rest.nrows(), |part| {
            let own = cluster.filter(|cluster| part % width < cluster.mean.len());
            own.map_or(0.0, |own| {
                dot(self.basis.axes[part / width].column(part % width), &own.mean)
            })
        })
    }

    /// The spread of the rest of Σ ψ_j m_j·ξ in a single block, plus a noise of this `variance`. Writes
    /// the `slopes` of the parts in the standard normal that the sum is a multiple of.
    pub fn felt(&self, by_field: &[f64], variance: f64, slopes: &mut [f64]) -> f64 {
        let first = self.rest.nrows() - by_field.len();
        for (slope, row) in slopes.iter_mut().zip(self.rest.rows()) {
            *slope = dot(row.slice(s![first..]), by_field);
        }
        let spread = (variance + dot(&slopes[first..], by_field).max(0.0)).sqrt();
        slopes.iter_mut().for_each(|slope| *slope /= spread.max(1e-150));
        spread
    }

    /// Adds `covariance` to that of the rest of p in one `block`.
    pub fn widen(&mut self, block: usize, covariance: &Array2<f64>) {
        let end = (block + 1) * (self.basis.teacher.nrows() + self.basis.rows);
        let p = end - self.basis.rows..end;
        self.rest.slice_mut(s![p.clone(), p]).scaled_add(1.0, covariance);
    }
}
