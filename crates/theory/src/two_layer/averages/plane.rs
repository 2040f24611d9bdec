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
    /// The components of the vectors, eight vectors at a time, and of what is left of them.
    whole: Vec<[f64; LANES]>,
    left: Vec<[f64; LANES]>,
    /// Room for one vector.
    axis: Vec<f64>,
}

impl Plane {
    /// It means nothing before [`Self::turn_to`].
    pub fn new(vectors: &Array2<f64>) -> Self {
        let (count, width) = vectors.dim();
        let mut whole = vec![[0.0; LANES]; count.div_ceil(LANES) * width];
        for (unit, vector) in entries(vectors).chunks_exact(width).enumerate() {
            for (components, &entry) in whole[unit / LANES * width..].iter_mut().zip(vector) {
                components[unit % LANES] = entry;
            }
        }
        Self {
            coordinates: vec![(0.0, 0.0); count],
            rest: Array2::zeros((count, count)),
            left: whole.clone(),
            whole,
            axis: vec![0.0; width],
        }
    }

    /// Works on the vectors rather than their overlaps, which keeps small angles accurate.
    pub fn turn_to(&mut self, a: usize, b: usize) {
        self.left.copy_from_slice(&self.whole);
        self.coordinates.fill((0.0, 0.0));
        dispatch!(Level::new(), simd => {
            self.take_axis(simd, a, |it| &mut it.0);
            self.take_axis(simd, b, |it| &mut it.1);
            self.find_rest(simd);
        });
    }

    /// Takes from each vector its part along what is left of `unit`, and notes that as its `coordinate`.
    #[inline(always)]
    fn take_axis<S: Simd>(
        &mut self,
        simd: S,
        unit: usize,
        coordinate: impl Fn(&mut (f64, f64)) -> &mut f64,
    ) {
        let Self { coordinates, whole, left, axis, .. } = self;
        let (width, lane) = (axis.len(), unit % LANES);
        let own = unit / LANES * width..(unit / LANES + 1) * width;
        axis.iter_mut().zip(&left[own.clone()]).for_each(|(entry, eight)| *entry = eight[lane]);
        let length = dot(&*axis, &*axis);
        if length <= 1e-24 * whole[own].iter().map(|eight| eight[lane] * eight[lane]).sum::<f64>() {
            return;
        }
        let scale = length.sqrt().recip();
        axis.iter_mut().for_each(|entry| *entry *= scale);
        for (eight, coordinates) in left.chunks_mut(width).zip(coordinates.chunks_mut(LANES)) {
            let mut along = f64x8::splat(simd, 0.0);
            for (components, &entry) in eight.iter().zip(&*axis) {
                along += f64x8::load_array_ref(simd, components) * entry;
            }
            for (components, &entry) in eight.iter_mut().zip(&*axis) {
                *components = *along.mul_add(-entry, f64x8::load_array(simd, *components));
            }
            for (coordinates, &along) in coordinates.iter_mut().zip(along.as_slice()) {
                *coordinate(coordinates) = along;
            }
        }
    }

    #[inline(always)]
    fn find_rest<S: Simd>(&mut self, simd: S) {
        let (count, width) = (self.coordinates.len(), self.axis.len());
        let overlaps = self.rest.as_slice_mut().expect("it is stored by rows");
        for (first, eight) in (0..).step_by(LANES).zip(self.left.chunks(width)) {
            // Four rows at a time, since each sum waits on itself.
            for top in (0..count).step_by(4) {
                let mut sums = [f64x8::splat(simd, 0.0); 4];
                for (components, others) in eight.iter().zip(&self.left[top / LANES * width..]) {
                    for (sum, &entry) in sums.iter_mut().zip(&others[top % LANES..][..4]) {
                        *sum = f64x8::load_array_ref(simd, components).mul_add(entry, *sum);
                    }
                }
                for (row, sum) in (top..count).zip(sums) {
                    for lane in (0..LANES).filter(|lane| first + lane < count) {
                        overlaps[row * count + first + lane] = sum[lane];
                    }
                }
            }
        }
    }
}
