//! The Fisher matrix of a committee of erf units, and its inverse at a cost linear in N.
//!
//! With ψ_i = w_i g′(x_i), its N × N blocks are F_ik = ⟨ψ_i ψ_k ξ ξᵀ⟩. On a K × N array v it acts as
//! `F v = A v + S[v Jᵀ] J`, with A = ⟨ψ ψᵀ⟩ and a linear map S of K × K matrices. With Â = A + ρI,
//!
//! ```text
//! (F + ρ)⁻¹ v = b + c[b Jᵀ] J,   where b = Â⁻¹ v and c[Z] solves Â c + S[c Q] = −S[Z].
//! ```
//!
//! A K × K matrix is a slice, by rows, wherever a fast engine needs it without allocating.

use std::f64::consts::FRAC_2_PI;

use ndarray::{Array2, ArrayView2};
use orderpar_math::linalg::Lu;
use orderpar_math::work;

/// The Fisher matrix cannot be inverted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{}", Self::REASON)]
pub struct SingularFisher;

impl SingularFisher {
    /// The error's text.
    pub const REASON: &str = "the Fisher matrix is singular, since student units coincide or have \
                              w = 0; raise `training.ridge`, for example to 0.001";
}

/// F at one Q.
#[derive(Debug, Clone)]
pub struct FisherMatrix {
    weights: Vec<f64>,
    ridge: f64,
    q: Vec<f64>,
    a: Vec<f64>,
    /// A_ik over Δ_ik = (1 + Q_ii)(1 + Q_kk) − Q_ik².
    bend: Vec<f64>,
    /// Of Â, and of the K² equations for c.
    small: Lu,
    large: Lu,
}

impl FisherMatrix {
    /// For the second layer `weights`, at Q = 0. Pass a `ridge` ρ if F + ρ is to be inverted, which
    /// takes room for K⁴ numbers.
    pub fn new(weights: &[f64], ridge: Option<f64>) -> Self {
        let units = weights.len();
        let zeros = vec![0.0; units * units];
        let inverted = if ridge.is_some() { units } else { 0 };
        let mut fisher = Self {
            weights: weights.to_vec(),
            ridge: ridge.unwrap_or(0.0),
            q: zeros.clone(),
            a: zeros.clone(),
            bend: zeros.clone(),
            small: Lu::new(inverted),
            large: Lu::new(inverted * inverted),
        };
        fisher.set_overlaps(&zeros);
        fisher
    }

    /// Moves to the overlaps Q.
    pub fn set_overlaps(&mut self, q: &[f64]) {
        let units = self.weights.len();
        self.q.copy_from_slice(q);
        for i in 0..units {
            for k in 0..=i {
                let (ik, ki) = (i * units + k, k * units + i);
                let inverse =
                    1.0 / ((1.0 + q[i * units + i]) * (1.0 + q[k * units + k]) - q[ik] * q[ik]);
                let a = FRAC_2_PI * self.weights[i] * self.weights[k] * inverse.sqrt();
                (self.a[ik], self.a[ki]) = (a, a);
                (self.bend[ik], self.bend[ki]) = (a * inverse, a * inverse);
            }
        }
    }

    /// A, without the ridge.
    pub fn a(&self) -> &[f64] {
        &self.a
    }

    /// The four terms of S that the pair (i, k) gives: the column of S, that of Z, and the factor.
    /// The row of S is i, and that of Z is k.
    fn terms(&self, i: usize, k: usize) -> [(usize, usize, f64); 4] {
        let units = self.weights.len();
        let (bend, width) =
            (self.bend[i * units + k], |unit: usize| 1.0 + self.q[unit * units + unit]);
        let shared = bend * self.q[i * units + k];
        [(i, i, -bend * width(k)), (i, k, shared), (k, k, -bend * width(i)), (k, i, shared)]
    }

    /// Writes `S[Z]`.
    pub fn s(&self, z: &[f64], out: &mut [f64]) {
        let units = self.weights.len();
        out.fill(0.0);
        for i in 0..units {
            for k in 0..units {
                for (column, source, factor) in self.terms(i, k) {
                    out[i * units + column] += factor * z[k * units + source];
                }
            }
        }
    }

    /// Prepares [`Self::divide_by_a`] and [`Self::c`] at the present overlaps, in about K⁶/3 steps.
    /// The matrix must have been made with a ridge.
    pub fn factorize(&mut self) -> Result<(), SingularFisher> {
        let units = self.weights.len();
        let size = units * units;
        work::products(size.pow(3) / 3);
        self.small.entries.copy_from_slice(&self.a);
        self.small.entries.iter_mut().step_by(units + 1).for_each(|entry| *entry += self.ridge);
        self.large.entries.fill(0.0);
        for i in 0..units {
            for k in 0..units {
                let (terms, a) = (self.terms(i, k), self.small.entries[i * units + k]);
                let block = &mut self.large.entries[i * units * size + k * units..];
                for j in 0..units {
                    block[j * size + j] += a;
                    for (column, source, factor) in terms {
                        block[column * size + j] += factor * self.q[j * units + source];
                    }
                }
            }
        }
        self.small.eliminate().and_then(|()| self.large.eliminate()).map_err(|_| SingularFisher)
    }

    /// Replaces a vector of K entries by Â⁻¹ times it.
    pub fn divide_by_a(&self, vector: &mut [f64]) {
        self.small.solve(vector);
    }

    /// Writes `c[Z]`.
    pub fn c(&self, z: &[f64], out: &mut [f64]) {
        self.s(z, out);
        out.iter_mut().for_each(|entry| *entry = -*entry);
        self.large.solve(out);
    }

    /// Like [`Self::new`], at the overlaps `q`.
    pub fn at(q: &Array2<f64>, weights: &[f64], ridge: Option<f64>) -> Self {
        let mut fisher = Self::new(weights, ridge);
        fisher.set_overlaps(&Vec::from_iter(q.iter().copied()));
        fisher
    }

    /// `S[Z]` or `c[Z]`, for a `map` that is [`Self::s`] or [`Self::c`].
    pub fn apply(&self, map: fn(&Self, &[f64], &mut [f64]), z: &Array2<f64>) -> Array2<f64> {
        let mut image = vec![0.0; z.len()];
        map(self, &Vec::from_iter(z.iter().copied()), &mut image);
        Array2::from_shape_vec(z.dim(), image).expect("the image has the shape of Z")
    }

    /// F v, at the student `j`.
    pub fn times(&self, j: &Array2<f64>, v: &Array2<f64>) -> Array2<f64> {
        let a = ArrayView2::from_shape((j.nrows(), j.nrows()), &self.a).expect("A is K × K");
        a.dot(v) + self.apply(Self::s, &v.dot(&j.t())).dot(j)
    }

    /// (F + ρ)⁻¹ v, at the student `j`.
    pub fn solve(mut self, j: &Array2<f64>, v: Array2<f64>) -> Result<Array2<f64>, SingularFisher> {
        self.factorize()?;
        let b = self.inverse_of_a().dot(&v);
        Ok(self.apply(Self::c, &b.dot(&j.t())).dot(j) + b)
    }

    /// Â⁻¹, once the matrix is factorised.
    pub fn inverse_of_a(&self) -> Array2<f64> {
        let mut inverse = Array2::eye(self.weights.len());
        for mut row in inverse.rows_mut() {
            self.divide_by_a(row.as_slice_mut().expect("a new array is stored by rows"));
        }
        inverse
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, array};
    use rand::{Rng, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::two_layer::Unit;

    const WEIGHTS: [f64; 3] = [1.0, -0.7, 1.4];

    /// J, an array v, and F.
    fn example(ridge: f64) -> (Array2<f64>, Array2<f64>, FisherMatrix) {
        let j = array![[0.9, 0.2, 0.0, 0.1], [-0.3, 1.1, 0.4, 0.0], [0.5, 0.5, -0.6, 0.2]];
        let v = array![[0.3, -1.0, 0.5, 0.8], [1.2, 0.1, -0.4, 0.6], [-0.7, 0.9, 0.2, -0.5]];
        let fisher = FisherMatrix::at(&j.dot(&j.t()), &WEIGHTS, Some(ridge));
        (j, v, fisher)
    }

    /// Twelve comparisons at 4.5 standard errors: a false alarm has probability 1e-4.
    #[test]
    fn the_product_matches_sampled_inputs() {
        const SAMPLES: usize = 200_000;
        let ((j, v, fisher), mut rng) = (example(0.0), Xoshiro256PlusPlus::seed_from_u64(4));
        let mut samples = ndarray::Array3::zeros((SAMPLES, 3, 4));
        for mut sample in samples.outer_iter_mut() {
            let input = Array1::from_shape_fn(4, |_| rng.sample::<f64, _>(StandardNormal));
            let psi = j.dot(&input).mapv(|x| Unit::Erf.slope(x)) * ndarray::aview1(&WEIGHTS);
            let along = psi.dot(&v.dot(&input));
            sample
                .indexed_iter_mut()
                .for_each(|((i, n), entry)| *entry = psi[i] * along * input[n]);
        }
        let mean = samples.mean_axis(ndarray::Axis(0)).unwrap();
        let error = samples.std_axis(ndarray::Axis(0), 1.0) / (SAMPLES as f64).sqrt();
        let worst = |product: Array2<f64>| {
            ((product - &mean) / &error).fold(0.0, |most: f64, z| most.max(z.abs()))
        };
        assert!(worst(fisher.times(&j, &v)) < 4.5);
        assert!(worst(ArrayView2::from_shape((3, 3), fisher.a()).unwrap().dot(&v)) > 20.0);
    }

    #[test]
    fn the_fast_inverse_matches_a_dense_solve() {
        for ridge in [0.0, 0.05] {
            let (j, v, fisher) = example(ridge);
            let mut dense = Lu::new(12);
            for (index, row) in dense.entries.chunks_exact_mut(12).enumerate() {
                let unit = Array2::from_shape_fn((3, 4), |(i, n)| f64::from(4 * i + n == index));
                row.copy_from_slice((fisher.times(&j, &unit) + ridge * unit).as_slice().unwrap());
            }
            let mut expected = v.clone();
            dense.eliminate().unwrap();
            dense.solve(expected.as_slice_mut().unwrap());

            let solved = fisher.solve(&j, v).unwrap();
            assert!((solved - expected).iter().all(|gap| gap.abs() < 1e-10));
        }
    }

    #[test]
    fn equal_units_need_a_ridge() {
        let factorize = |ridge| {
            let mut fisher = FisherMatrix::new(&[1.0, 1.0], Some(ridge));
            fisher.set_overlaps(&[0.5; 4]);
            fisher.factorize()
        };
        assert_eq!((factorize(0.0), factorize(1e-3)), (Err(SingularFisher), Ok(())));
    }
}
