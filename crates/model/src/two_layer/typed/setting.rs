//! What all examples at one state have in common, and the examples that standard normals make of it.

use ndarray::Array2;
use orderpar_math::linalg::{clamped_cholesky, dot};

use super::{Argument, TypedRule};
use crate::two_layer::gaussian::sampled_mean;
use crate::two_layer::{FieldCovariance, OrderParameters};

/// A student at one α.
#[derive(Debug, Clone)]
pub struct Setting {
    /// W Wᵀ, which is what formulas see.
    pub overlaps: Array2<f64>,
    /// The fields of a token are this lower triangular matrix times standard normals.
    pub vectors: Array2<f64>,
    /// The value of each scalar.
    pub scalars: Vec<f64>,
    /// α.
    pub alpha: f64,
}

impl Setting {
    /// That of a `student` of a teacher with the overlaps `t`. Without a spectrum, the `fields` follow from the overlaps.
    pub fn new(
        t: &Array2<f64>,
        student: &OrderParameters,
        fields: Option<&FieldCovariance>,
        alpha: f64,
    ) -> Self {
        let overlaps = student.gram(t);
        let covariance = fields.map(|FieldCovariance { t, q, r }| {
            OrderParameters { q: q.clone(), r: r.clone(), ..student.clone() }.gram(t)
        });
        let vectors = clamped_cholesky(covariance.as_ref().unwrap_or(&overlaps));
        Self { overlaps, vectors, scalars: student.w.clone(), alpha }
    }
}

impl TypedRule {
    /// The value of `argument` in the example that has these [`Self::dimensions`] `normals`.
    pub(super) fn value(&self, argument: Argument, setting: &Setting, normals: &[f64]) -> f64 {
        match argument {
            Argument::Field(vector, token) => {
                dot(setting.vectors.row(vector), &normals[token * self.vectors()..])
            }
            Argument::Overlap(first, second) => setting.overlaps[[first, second]],
            Argument::Scalar(index) => setting.scalars[index],
            Argument::Normal(index) => normals[self.tokens() * self.vectors() + index],
            Argument::Alpha => setting.alpha,
        }
    }

    /// ε_g from so many random `examples`, and its standard error. `normal` draws standard normals.
    pub(crate) fn sampled_error(
        &self,
        setting: &Setting,
        examples: u64,
        normal: &mut dyn FnMut() -> f64,
    ) -> (f64, f64) {
        let error = |normals: &[f64]| {
            self.error.at(|it| self.value(it, setting, normals)).map_or(f64::NAN, |it| it[0])
        };
        sampled_mean(self.dimensions(), examples, normal, error)
    }
}
