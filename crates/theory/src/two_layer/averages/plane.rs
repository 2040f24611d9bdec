//! All weight vectors, seen from the plane that two of them span.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use ndarray::Array2;
use orderpar_math::linalg::dot;

use super::lanes::LANES;
use crate::two_layer::linalg::entries;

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
        dispatch!(Level::new(), simd => Self::in_lanes(simd, vectors, [a, b]))
    }

    /// A lane holds one vector, so that a component of eight is one number.
    #[inline(always)]
    fn in_lanes<S: Simd>(simd: S, vectors: &Array2<f64>, spanning: [usize; 2]) -> Self {
        let ((count, width), whole) = (vectors.dim(), entries(vectors));
        let zero = f64x8::splat(simd, 0.0);
        let mut rest = vec![zero; count.div_ceil(LANES) * width];
        for (unit, vector) in whole.chunks_exact(width).enumerate() {
            for (components, &entry) in rest[unit / LANES * width..].iter_mut().zip(vector) {
                components[unit % LANES] = entry;
            }
        }
        let mut own = vec![0.0; width];
        let take = |rest: &[f64x8<S>], unit: usize, own: &mut [f64]| {
            for (entry, components) in own.iter_mut().zip(&rest[unit / LANES * width..]) {
                *entry = components[unit % LANES];
            }
        };

        let mut coordinates = vec![[0.0; 2]; count];
        for (axis, unit) in spanning.into_iter().enumerate() {
            take(&rest, unit, &mut own);
            let (length, vector) = (dot(&own, &own), &whole[unit * width..][..width]);
            if length <= 1e-24 * dot(vector, vector) {
                continue;
            }
            let scale = length.sqrt().recip();
            own.iter_mut().for_each(|entry| *entry *= scale);
            for (eight, coordinates) in rest.chunks_mut(width).zip(coordinates.chunks_mut(LANES)) {
                let along = products(zero, eight, &own);
                for (components, &entry) in eight.iter_mut().zip(&own) {
                    *components -= along * entry;
                }
                for (coordinates, &along) in coordinates.iter_mut().zip(along.as_slice()) {
                    coordinates[axis] = along;
                }
            }
        }

        let mut overlaps = Vec::with_capacity(count * count + LANES);
        for unit in 0..count {
            take(&rest, unit, &mut own);
            for eight in rest.chunks(width) {
                overlaps.extend_from_slice(products(zero, eight, &own).as_slice());
            }
            overlaps.truncate((unit + 1) * count);
        }
        Self {
            coordinates: coordinates.into_iter().map(Into::into).collect(),
            rest: Array2::from_shape_vec((count, count), overlaps).expect("each row is whole"),
        }
    }
}

/// Those of `eight` vectors with one `other`.
#[inline(always)]
fn products<S: Simd>(zero: f64x8<S>, eight: &[f64x8<S>], other: &[f64]) -> f64x8<S> {
    let mut sum = zero;
    for (&components, &entry) in eight.iter().zip(other) {
        sum += components * entry;
    }
    sum
}
