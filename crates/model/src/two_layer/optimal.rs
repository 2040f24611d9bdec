//! The step J ← J + φ ξᵀ/N that lowers ε_g fastest, for a committee of erf units.
//!
//! With μ = ∂ε_g/∂R and ν = ∂ε_g/∂Q, it is φ = L ȳ − x, where L = −½ ν⁻¹ μ and ȳ is the mean of the
//! teacher's fields given the student's fields x and the label. It exists while ν is positive
//! definite. The globally optimal rule has the same form, with a given L(α).

use std::f64::consts::FRAC_2_PI;

use ndarray::{Array2, Axis, s};
use orderpar_math::linalg::{clamped_cholesky, dot};
use orderpar_math::special::{inverse_mean_sign, normal_density};

use super::gaussian::{Cubature, Integrand, Node, Resolution};
use super::{OrderParameters, Teacher, Unit};

/// Why there is no optimal step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.reason())]
pub enum NoOptimalStep {
    /// ν is not positive definite.
    Unbounded,
    /// The likelihood of the label is too narrow for the quadrature.
    TooLittleNoise,
}

impl NoOptimalStep {
    /// Refuses a noise that a quadrature cannot resolve beside `doubt`, the variance of Σ vₙ yₙ unit by unit.
    pub fn require_noise(teacher: &Teacher, noise_std: f64, doubt: f64) -> Result<(), Self> {
        let is_invertible = noise_std == 0.0 && teacher.units() == 1 && teacher.v[0] != 0.0;
        if !is_invertible && noise_std <= 0.02 * doubt.max(0.0).sqrt() {
            return Err(Self::TooLittleNoise);
        }
        Ok(())
    }

    /// The error's text.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Unbounded => {
                "the optimal step is unbounded, since ever longer steps would lower eps_g here; \
                 change the start, or `training.rule`"
            }
            Self::TooLittleNoise => {
                "the optimal rule needs a larger `teacher.noise_std`, or none with one teacher unit"
            }
        }
    }
}

/// The rule at one state of the student.
#[derive(Debug, Clone)]
pub struct OptimalStep<'a> {
    teacher: &'a Teacher,
    noise_std: f64,
    gain: Array2<f64>,
    /// The Cholesky factor of the covariance of (x, y).
    joint: Array2<f64>,
    /// The corner of `joint`: the factor of the covariance of y given x.
    prior: Array2<f64>,
    cubature: &'a Cubature,
}

/// What stays the same from step to step.
#[derive(Debug, Clone)]
pub struct OptimalLearner {
    teacher: Teacher,
    cubature: Cubature,
}

/// L = −½ ν⁻¹ μ.
fn gain(teacher: &Teacher, student: &OrderParameters) -> Result<Array2<f64>, NoOptimalStep> {
    let OrderParameters { q, r, w, .. } = student;
    let slopes = |first: f64, second: f64, overlap: f64| {
        FRAC_2_PI / ((1.0 + first) * (1.0 + second) - overlap * overlap).sqrt()
    };
    let mut gain = Array2::from_shape_fn(r.dim(), |(i, n)| {
        w[i] * teacher.v[n] * slopes(q[[i, i]], teacher.t[[n, n]], r[[i, n]])
    });
    let mut twice_nu = Array2::from_shape_fn(q.dim(), |(i, k)| {
        w[i] * w[k] * slopes(q[[i, i]], q[[k, k]], q[[i, k]])
    });
    for i in 0..w.len() {
        let bend = dot(gain.row(i), r.row(i)) - dot(twice_nu.row(i), q.row(i));
        twice_nu[[i, i]] += bend / (1.0 + q[[i, i]]);
    }
    let factor = clamped_cholesky(&twice_nu);
    if !(0..w.len()).all(|i| factor[[i, i]] > 1e-6 * twice_nu[[i, i]].abs().sqrt()) {
        return Err(NoOptimalStep::Unbounded);
    }
    for mut x in gain.columns_mut() {
        for i in 0..w.len() {
            x[i] = (x[i] - (0..i).map(|k| factor[[i, k]] * x[k]).sum::<f64>()) / factor[[i, i]];
        }
        for i in (0..w.len()).rev() {
            x[i] = (x[i] - (i + 1..w.len()).map(|k| factor[[k, i]] * x[k]).sum::<f64>())
                / factor[[i, i]];
        }
    }
    Ok(gain)
}

impl OptimalLearner {
    /// The rule for learning a `teacher` of one or two units.
    pub fn new(teacher: &Teacher) -> Self {
        let cubature =
            Cubature::new(Integrand::of_units(&Unit::Erf, teacher.units()), Resolution::Coarse);
        Self { teacher: teacher.clone(), cubature }
    }

    /// The rule at `student`, for labels with the given noise. L is `given` by rows, unless that is empty.
    pub fn at(
        &self,
        student: &OrderParameters,
        noise_std: f64,
        given: &[f64],
    ) -> Result<OptimalStep<'_>, NoOptimalStep> {
        let (teacher, (students, teachers)) = (&self.teacher, student.r.dim());
        let gain = match given {
            [] => gain(teacher, student)?,
            _ => Array2::from_shape_fn((students, teachers), |(i, n)| given[i * teachers + n]),
        };
        let order: Vec<usize> = (teachers..teachers + students).chain(0..teachers).collect();
        let joint = clamped_cholesky(
            &student.gram(&teacher.t).select(Axis(0), &order).select(Axis(1), &order),
        );
        let prior = joint.slice(s![students.., students..]).to_owned();
        let doubt = prior.indexed_iter().map(|((n, _), entry)| (teacher.v[n] * entry).powi(2));
        NoOptimalStep::require_noise(teacher, noise_std, doubt.sum())?;
        Ok(OptimalStep { teacher, noise_std, gain, joint, prior, cubature: &self.cubature })
    }
}

impl OptimalStep<'_> {
    /// L, which is K × M.
    pub fn gain(&self) -> &Array2<f64> {
        &self.gain
    }

    /// The covariance of y given x, as a lower triangular factor.
    pub fn prior_factor(&self) -> &Array2<f64> {
        &self.prior
    }

    /// Runs over the law of y given x, whose mean is `mean`, finely enough to resolve the likelihood
    /// of a noisy label. `visit` also gets the clean label.
    fn for_each_teacher(&self, mean: &[f64], mut visit: impl FnMut(&Node, f64)) {
        let weights = &self.teacher.v;
        let sharpness = dot(weights, weights) / self.noise_std.powi(2);
        self.cubature.for_each(&self.prior, mean, (1.0 + 0.2 * sharpness).sqrt(), false, |node| {
            visit(node, dot(weights, node.values));
        });
    }

    /// ȳ.
    fn posterior_mean(&self, fields: &[f64], label: f64) -> Vec<f64> {
        if self.noise_std == 0.0 {
            return vec![inverse_mean_sign(label / self.teacher.v[0])];
        }
        let mut normals = Vec::with_capacity(fields.len());
        let known = |row: usize, normals: &[f64]| dot(normals, self.joint.row(row));
        for (i, field) in fields.iter().enumerate() {
            let pivot = self.joint[[i, i]];
            normals.push(if pivot > 0.0 { (field - known(i, &normals)) / pivot } else { 0.0 });
        }
        let mean: Vec<f64> =
            (fields.len()..self.joint.nrows()).map(|row| known(row, &normals)).collect();
        // A label that no node explains leaves the prior mean.
        let mut evidence = 1e-290;
        let mut sums: Vec<f64> = mean.iter().map(|y| evidence * y).collect();
        self.for_each_teacher(&mean, |node, clean| {
            let weight = node.weight * normal_density((label - clean) / self.noise_std);
            evidence += weight;
            sums.iter_mut().zip(node.fields).for_each(|(sum, y)| *sum += weight * y);
        });
        sums.iter_mut().for_each(|sum| *sum /= evidence);
        sums
    }

    /// Writes φ for the student's `fields` and a noisy `label`.
    pub fn step(&self, fields: &[f64], label: f64, phi: &mut [f64]) {
        let estimate = self.posterior_mean(fields, label);
        for ((phi, field), gain) in phi.iter_mut().zip(fields).zip(self.gain.rows()) {
            *phi = dot(gain, &estimate) - field;
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, array};
    use rand::{Rng, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::two_layer::{GeneralizationError, TwoLayer, generalization};

    /// A committee of two with T = I, whose second layers are both `weights`.
    fn network(q: Array2<f64>, r: Array2<f64>, weights: [f64; 2]) -> TwoLayer {
        let mut net = generalization::tests::network(&Array2::eye(4), 2, 0.0);
        net.teacher.v = weights.to_vec();
        net.student = OrderParameters { q, r, w: weights.to_vec(), theta: vec![0.0; 2] };
        net
    }

    fn specialised() -> TwoLayer {
        network(array![[0.9, 0.0], [0.0, 0.8]], array![[0.9, 0.05], [0.0, 0.85]], [1.0, 0.8])
    }

    /// L minimises tr μᵀL + tr νLLᵀ, the change of ε_g under R += L, Q += LLᵀ.
    #[test]
    fn the_gain_is_the_steepest_descent() {
        let net = specialised();
        let (best, error) =
            (gain(&net.teacher, &net.student).unwrap(), GeneralizationError::new(&net));
        let change = |gain: Array2<f64>| {
            let (mut moved, small) = (net.student.clone(), 1e-6);
            moved.q.scaled_add(small, &gain.dot(&gain.t()));
            moved.r.scaled_add(small, &gain);
            error.at(&moved) / small
        };
        for nudge in [array![[0.01, 0.0], [0.0, 0.0]], array![[0.0, 0.01], [-0.01, 0.01]]] {
            assert!((change(&best + &nudge) - change(&best - &nudge)).abs() < 1e-7);
            assert!(change(&best + &nudge) > change(best.clone()));
        }
    }

    /// The error of a conditional mean is uncorrelated with every function of what is given. Eight
    /// comparisons at 4.5 standard errors: a false alarm has probability 5e-5.
    #[test]
    fn the_estimate_is_the_conditional_mean() {
        const SAMPLES: usize = 4000;
        let (net, noise) = (specialised(), 0.2);
        let (rule, vectors) = (
            OptimalLearner::new(&net.teacher),
            clamped_cholesky(&net.student.gram(&net.teacher.t)),
        );
        let worst = |assumed_noise: f64| {
            let step = rule.at(&net.student, assumed_noise, &[]).unwrap();
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(5);
            let mut products = Array2::zeros((SAMPLES, 8));
            for mut row in products.rows_mut() {
                let normals = Array1::from_shape_fn(5, |_| rng.sample::<f64, _>(StandardNormal));
                let z = vectors.dot(&normals.slice(s![..4])).to_vec();
                let output = |z: &[f64]| Unit::Erf.value(z[0]) + 0.8 * Unit::Erf.value(z[1]);
                let label = output(&z) + noise * normals[4];
                let estimate = step.posterior_mean(&z[2..], label);
                let given = [z[2], z[3], label, label - output(&z[2..])];
                row.indexed_iter_mut()
                    .for_each(|(k, entry)| *entry = (z[k % 2] - estimate[k % 2]) * given[k / 2]);
            }
            let scores = products.mean_axis(Axis(0)).unwrap() / products.std_axis(Axis(0), 1.0);
            scores.fold(0.0, |most: f64, score| most.max(score.abs())) * (SAMPLES as f64).sqrt()
        };
        assert!(worst(noise) < 4.5);
        assert!(worst(2.0 * noise) > 9.0);
    }

    #[test]
    fn an_unspecialised_committee_has_no_optimal_step() {
        let net =
            network(array![[0.4, 0.05], [0.05, 0.6]], array![[0.2, 0.05], [0.0, 0.1]], [1.0; 2]);
        let rule = OptimalLearner::new(&net.teacher);
        assert_eq!(rule.at(&net.student, 0.1, &[]).unwrap_err(), NoOptimalStep::Unbounded);
    }
}
