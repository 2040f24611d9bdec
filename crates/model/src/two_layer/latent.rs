//! Inputs ξ = f(Fc) − ⟨f⟩ that a map makes of D standard normals c, on which the teacher acts.
//!
//! The N rows of F are random unit vectors. To second order ξ is a·Fc plus independent noise of variance s², so its
//! spectrum follows from that of F Fᵀ, which has the law of Marchenko and Pastur (Goldt et al. 2020).

use std::f64::consts::PI;

use ndarray::Array2;
use orderpar_math::legendre::gauss_legendre;
use orderpar_math::linalg::{dot, symmetric_eigen};
use orderpar_math::numbers::sorted_distinct;
use orderpar_math::special::normal_density;

use super::Unit;

/// The means over f reach to so many standard deviations, in panels of a quarter of one.
const REACH: i32 = 12;

/// Beside a kink the panels halve so many times, in case f is steep or singular there.
const HALVINGS: i32 = 40;

/// A source of inputs.
#[derive(Debug, Clone, PartialEq)]
pub struct Latent {
    /// f.
    pub map: Unit,
    /// D/N.
    pub ratio: f64,
    /// The examples on which each run measures its errors.
    pub tests: u64,
    /// ⟨f⟩ over a standard normal u.
    pub mean: f64,
    /// a = ⟨u f⟩.
    pub slope: f64,
    /// s² = ⟨f²⟩ − ⟨f⟩² − a².
    pub rest: f64,
    /// The nodes that the theory takes in the bulk of the spectrum.
    pub nodes: usize,
}

/// The inputs at one node of the spectrum.
#[derive(Debug, Clone, Copy)]
pub struct Band {
    /// Their share of all N.
    pub share: f64,
    /// Their share of the teacher's image.
    pub teacher_share: f64,
    /// Their variance.
    pub variance: f64,
}

impl Latent {
    /// None if the map has no finite variance.
    pub fn new(map: Unit, ratio: f64, tests: u64) -> Option<Self> {
        let beside = |&kink: &f64| {
            (2..HALVINGS).flat_map(move |power| {
                [-1.0, 0.0, 1.0].map(|side| kink + libm::scalbn(side, -power))
            })
        };
        let even = (-4 * REACH..=4 * REACH).map(|edge| 0.25 * f64::from(edge));
        let edges = sorted_distinct(even.chain(map.kinks().iter().flat_map(beside)).collect());
        let (rule, mut nodes) = (gauss_legendre(16), Vec::new());
        for &[from, to] in edges.array_windows() {
            let points =
                rule.iter().map(|&(at, weight)| (from + at * (to - from), weight * (to - from)));
            nodes.extend(points.map(|(u, weight)| (u, weight * normal_density(u), map.value(u))));
        }
        let average = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            nodes.iter().map(|&(u, weight, value)| weight * term(u, value)).sum()
        };
        let (mean, slope) = (average(&|_, value| value), average(&|u, value| u * value));
        let rest = average(&|u, value| (value - mean - slope * u).powi(2));
        // A pole, or a growth that outruns the density, puts much of the variance into one node.
        let most = nodes
            .iter()
            .map(|&(_, weight, value)| weight * (value - mean).powi(2))
            .fold(0.0, f64::max);
        let variance = slope * slope + rest;
        (variance.is_finite() && most < 0.1 * variance).then_some(Self {
            map,
            ratio,
            tests,
            mean,
            slope,
            rest,
            nodes: 16,
        })
    }

    /// D at N = `size`.
    pub fn dimension(&self, size: usize) -> usize {
        (self.ratio * size as f64).round() as usize
    }

    /// κ: a student with the overlaps R with the teacher's image has fields whose covariance with the teacher's is κR.
    pub fn coupling(&self) -> f64 {
        self.slope / self.ratio.sqrt()
    }

    /// The upper edge of the spectrum.
    pub fn largest_variance(&self) -> f64 {
        (self.slope.abs() + self.coupling().abs()).powi(2) + self.rest
    }

    /// The Gauss-Radau rule of the spectrum, which has one node at the zero eigenvalues of F Fᵀ.
    pub fn bands(&self) -> Vec<Band> {
        let (load, step) = (self.ratio.recip(), PI / (self.nodes + 1) as f64);
        let band = |node: usize| {
            let (sine, cosine) = libm::sincos(step * node as f64);
            let (eigenvalue, teacher_share) =
                (1.0 + load + 2.0 * load.sqrt() * cosine, 2.0 * sine * sine * step / PI);
            Band {
                share: teacher_share / eigenvalue,
                teacher_share,
                variance: self.slope.powi(2) * eigenvalue + self.rest,
            }
        };
        let mut bands = Vec::from_iter((1..=self.nodes).map(band));
        let share = (1.0 - bands.iter().map(|band| band.share).sum::<f64>()).max(0.0);
        bands.push(Band { share, teacher_share: 0.0, variance: self.rest });
        bands
    }

    /// The axes of the teacher's image among the inputs, (W Wᵀ)^−½ W, from the images W = U Fᵀ of its own axes U.
    pub fn image_axes(images: &Array2<f64>) -> Array2<f64> {
        let count = images.nrows();
        let gram =
            Array2::from_shape_fn((count, count), |(n, m)| dot(images.row(n), images.row(m)));
        let (values, vectors) = symmetric_eigen(&gram);
        let root = Array2::from_shape_fn(gram.dim(), |(n, m)| {
            (0..count).map(|k| vectors[[k, n]] * vectors[[k, m]] / values[k].sqrt()).sum()
        });
        Array2::from_shape_fn(images.dim(), |(n, component)| {
            dot(root.row(n), images.column(component))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rectifier_has_its_known_moments_and_the_bands_those_of_their_law() {
        let latent = Latent::new(Unit::Relu, 0.4, 1).unwrap();
        let errors = [
            latent.mean - (2.0 * PI).sqrt().recip(),
            latent.slope - 0.5,
            latent.rest - (0.25 - 0.5 / PI),
        ];
        assert!(errors.iter().all(|error| error.abs() < 1e-13), "{latent:?}");
        // The moments of the eigenvalues of F Fᵀ are Narayana's polynomials in N/D.
        for (power, expected) in [(0, 1.0), (1, 1.0), (2, 3.5), (3, 14.75)] {
            let term = |band: &Band| band.share * (4.0 * (band.variance - latent.rest)).powi(power);
            assert!((latent.bands().iter().map(term).sum::<f64>() - expected).abs() < 1e-11);
        }
    }
}
