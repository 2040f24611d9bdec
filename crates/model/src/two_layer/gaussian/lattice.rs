//! Korobov lattices of normal vectors, for more fields than a grid can cover.

use orderpar_math::special::{normal_cdf, normal_density};

/// A prime number of points and a multiplier, found by a search for the least P₂ discrepancy in
/// 5 to 16 dimensions.
pub(super) const MEDIUM: (usize, usize) = (16381, 2840);
pub(super) const LARGE: (usize, usize) = (65521, 2652);

/// The points that are taken at once, which are as many as a unit takes in one go.
pub(super) const POINTS: usize = 64;

/// Equally likely normal quantiles, combined by a rank-one lattice.
#[derive(Debug, Clone)]
pub(super) struct Lattice {
    /// Each value and its share of a point's weight. Single precision is far finer than the rule, and lets
    /// the table stay in the cache.
    quantiles: Vec<[f32; 2]>,
    /// The stride and the first index of each dimension.
    axes: Vec<(usize, usize)>,
}

impl Lattice {
    pub(super) fn new((points, multiplier): (usize, usize), dimensions: usize, shift: u8) -> Self {
        // Sampling a wider normal makes the weighted integrand vanish on the faces of the cube,
        // so that it is periodic, as a lattice needs.
        let width = (1.0 + 5.0 / dimensions as f64).sqrt();
        let mut quantiles = vec![[0.0, width as f32]; points];
        let mut x = 0.0;
        for index in 1..=points / 2 {
            let tail = 0.5 - index as f64 / points as f64;
            for _ in 0..if tail < 0.01 { 8 } else { 2 } {
                x += (normal_cdf(-x) - tail) / normal_density(x);
            }
            let weight = width * libm::exp(0.5 * x * x * (1.0 - width * width));
            quantiles[index] = [width * x, weight].map(|it| it as f32);
            quantiles[points - index] = [-width * x, weight].map(|it| it as f32);
        }
        let powers = std::iter::successors(Some(1), |power| Some(power * multiplier % points));
        // Powers of a number, modulo a prime, are as good as random. Those of zero are no shift.
        let root = 1237 * usize::from(shift) % points;
        let offsets = std::iter::successors(Some(root), |power| Some(power * root % points));
        Self { quantiles, axes: powers.zip(offsets).take(dimensions).collect() }
    }

    /// Whether point `len() - i` is the negative of point `i`.
    pub(super) fn is_symmetric(&self) -> bool {
        self.axes.iter().all(|&(_, offset)| offset == 0)
    }

    /// The number of points.
    pub(super) fn len(&self) -> usize {
        self.quantiles.len()
    }

    /// The place of a `point` along each axis.
    pub(super) fn places_of(&self, point: usize) -> Vec<usize> {
        self.axes.iter().map(|&(stride, offset)| (offset + point * stride) % self.len()).collect()
    }

    /// Writes the coordinates of the points from `places` on, moves those on, and returns the weights.
    #[inline]
    pub(super) fn next_points(
        &self,
        places: &mut [usize],
        normals: &mut [[f64; POINTS]],
    ) -> [f64; POINTS] {
        let mut weights = [1.0 / self.len() as f64; POINTS];
        for ((normals, next), (stride, _)) in normals.iter_mut().zip(places).zip(&self.axes) {
            let mut place = *next;
            for (normal, weight) in normals.iter_mut().zip(&mut weights) {
                let [value, share] = self.quantiles[place].map(f64::from);
                place = (place + stride).min((place + stride).wrapping_sub(self.len()));
                *normal = value;
                *weight *= share;
            }
            *next = place;
        }
        weights
    }
}
