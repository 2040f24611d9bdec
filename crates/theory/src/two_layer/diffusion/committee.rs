//! The paths of a small soft committee machine, with one lane of a vector for each field.
//!
//! The general drift and kick of so few units spend most of their time on arrays. These give the same numbers, and
//! make the paths several times as fast. The coordinates are A by rows, and then the upper triangle of P.

use std::f64::consts::FRAC_2_PI;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use ndarray::{Array1, Array2};
use orderpar_math::lanes::{Pack, mean_sign};
use orderpar_math::linalg::clamped_cholesky;
use orderpar_math::work;
use orderpar_model::two_layer::{Constraint, EtaSquared};
use rand::Rng;

use super::examples::draw_widely;
use crate::Random;
use crate::two_layer::averages::{LANES, asin};
use crate::two_layer::equations::Equations;
use crate::two_layer::layout::Layout;
use crate::two_layer::rates::Rates;

/// A number for each field, with the teachers first.
type Fields = [f64; LANES];

pub struct Committee {
    teachers: usize,
    students: usize,
    /// The teachers' components along each axis of their span.
    axes: [Fields; LANES],
    /// (−v, w).
    weights: Fields,
}

impl Committee {
    /// None unless the `equations` are those of plain gradient descent on erf units, in this full `layout`.
    pub fn new(equations: &Equations, layout: &Layout) -> Option<Self> {
        let (net, training) = (equations.net, &equations.net.training);
        let (teachers, students) = (net.teachers(), net.students());
        let is_plain = net.typed.is_none()
            && equations.averages().can_pull_back()
            && !net.has_structure()
            && training.optimiser.is_backprop()
            && (training.batch, training.constraint, training.eta_squared)
                == (1, Constraint::None, EtaSquared::Full)
            && training.second_layer.rates().is_empty()
            && equations.basis.rows == students
            && layout.slots().len() == students * teachers + students * (students + 1) / 2;
        (is_plain && teachers + students <= LANES).then(|| {
            let (mut axes, mut weights) = ([[0.0; LANES]; LANES], [0.0; LANES]);
            equations
                .basis
                .teacher
                .indexed_iter()
                .for_each(|((unit, axis), &entry)| axes[axis][unit] = entry);
            let signed = net.teacher.v.iter().map(|v| -v).chain(net.student.w.iter().copied());
            weights.iter_mut().zip(signed).for_each(|(weight, value)| *weight = value);
            Self { teachers, students, axes, weights }
        })
    }

    /// The lanes of the students.
    #[inline(always)]
    fn units(&self) -> std::ops::Range<usize> {
        self.teachers..self.teachers + self.students
    }

    /// The fields' components along each axis, and the columns of P.
    #[inline(always)]
    fn unpack(&self, at: &Array1<f64>) -> [[Fields; LANES]; 2] {
        let (mut inside, mut outside, mut at) = (self.axes, [[0.0; LANES]; LANES], at.iter());
        for a in self.units() {
            inside[..self.teachers]
                .iter_mut()
                .zip(&mut at)
                .for_each(|(axis, &entry)| axis[a] = entry);
        }
        for a in self.units() {
            for (b, &entry) in (a..self.units().end).zip(&mut at) {
                (outside[a][b], outside[b][a]) = (entry, entry);
            }
        }
        [inside, outside]
    }

    /// The coordinates with these entries of A, by unit and axis, and of P.
    #[inline(always)]
    fn pack(
        &self,
        inside: impl Fn(usize, usize) -> f64,
        mut outside: impl FnMut(usize, usize) -> f64,
    ) -> Array1<f64> {
        let mut coordinates = Vec::with_capacity(self.students * (self.teachers + self.students));
        for a in self.units() {
            coordinates.extend((0..self.teachers).map(|axis| inside(a, axis)));
        }
        for a in self.units() {
            for b in a..self.units().end {
                coordinates.push(outside(a, b));
            }
        }
        coordinates.into()
    }

    /// −η w for each student.
    #[inline(always)]
    fn gains(&self, rates: &Rates) -> Fields {
        let mut gains = [0.0; LANES];
        self.units().zip(&rates.eta).for_each(|(a, eta)| gains[a] = -eta * self.weights[a]);
        gains
    }

    /// F, from the closed forms of `averages::sigmoid`.
    pub fn slope(&self, at: &Array1<f64>, rates: &Rates) -> Array1<f64> {
        work::products(4 * at.len() * self.units().end);
        dispatch!(Level::new(), simd => self.slope_in(simd, at, rates))
    }

    #[inline(always)]
    fn slope_in<S: Simd>(&self, simd: S, at: &Array1<f64>, rates: &Rates) -> Array1<f64> {
        let ([inside, outside], gains, all) =
            (self.unpack(at), self.gains(rates), 0..self.units().end);
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        let (mut covariance, mut widths) = (outside, [1.0; LANES]);
        for b in all.clone() {
            let mut column = f64x8::load_array(simd, outside[b]);
            for axis in &inside[..self.teachers] {
                column += f64x8::load_array_ref(simd, axis) * axis[b];
            }
            (covariance[b], widths[b]) = (*column, 1.0 + column[b]);
        }

        // ⟨g′_a g′_b⟩ and Σ_b c_b ⟨g″_a g_b⟩, with which Stein's lemma gives the mean step.
        let (widths, mut slopes, mut curvatures) =
            (f64x8::load_array(simd, widths), [zero; LANES], zero);
        for b in all.clone() {
            let column = f64x8::load_array(simd, covariance[b]);
            slopes[b] = one * FRAC_2_PI / (widths * widths[b] - column * column).sqrt();
            curvatures -= slopes[b] * column * self.weights[b];
        }
        let mut steps = [inside, outside];
        let [of_inside, of_outside] = &mut steps;
        for column in of_inside[..self.teachers].iter_mut().chain(&mut of_outside[self.units()]) {
            let own = f64x8::load_array(simd, *column);
            let mut sum = curvatures / widths * own;
            for b in all.clone() {
                sum += slopes[b] * (self.weights[b] * column[b]);
            }
            *column = *(sum * f64x8::load_array(simd, gains) - own * rates.decay);
        }

        self.pack(
            |a, axis| of_inside[axis][a],
            #[inline(always)]
            |a, b| {
                // The two slopes take the products of these from the covariance.
                let first = f64x8::load_array(simd, covariance[a]) * widths[a].sqrt().recip();
                let second = (f64x8::load_array(simd, covariance[b]) - first * first[b])
                    * (slopes[a][b] / FRAC_2_PI * widths[a].sqrt());
                let (scales, mut signs) =
                    (one / (widths - first * first - second * second).sqrt(), zero);
                for c in all.clone() {
                    let left = f64x8::load_array(simd, covariance[c])
                        - first * first[c]
                        - second * second[c];
                    signs += asin(left * (scales * scales[c])) * self.weights[c];
                }
                let square = FRAC_2_PI
                    * (signs * f64x8::load_array(simd, self.weights)).reduce_sum()
                    + rates.noise_variance();
                of_outside[a][b] + of_outside[b][a] + gains[a] * gains[b] * slopes[a][b] * square
            },
        )
    }

    /// The Cholesky factor of P.
    pub fn residuals(&self, at: &Array1<f64>) -> Array2<f64> {
        let ([_, outside], first) = (self.unpack(at), self.teachers);
        clamped_cholesky(&Array2::from_shape_fn((self.students, self.students), |(i, k)| {
            outside[first + i][first + k]
        }))
    }

    /// The kick that a [`Sampler`](super::examples::Sampler) with so many `pairs` makes of the same random numbers.
    pub fn kick(
        &self,
        (at, rates): (&Array1<f64>, &Rates),
        (pairs, variance): (usize, f64),
        random: &mut Random,
    ) -> Array1<f64> {
        let ([inside, _], gains, count) = (self.unpack(at), self.gains(rates), self.units().end);
        let mut residuals = [[0.0; LANES]; LANES];
        self.residuals(at)
            .indexed_iter()
            .for_each(|((i, k), &entry)| residuals[k][self.teachers + i] = entry);
        work::evaluations(pairs * count);
        dispatch!(Level::new(), simd => {
            let zero = f64x8::splat(simd, 0.0);
            let (mut of_inside, mut of_outside) = ([zero; LANES], [zero; LANES]);
            for _ in 0..pairs {
                let mut examples = [[0.0; LANES + 1]; 2];
                let weights = examples.each_mut().map(|normals| {
                    let weight = draw_widely(&mut normals[..=count], random);
                    // A sampler draws a source and a flip too.
                    random.random::<[f64; 2]>();
                    weight
                });
                let size = (variance * weights[0] * weights[1] / (2 * pairs) as f64).sqrt();
                for (normals, size) in examples.iter().zip([size, -size]) {
                    let mut parts = zero;
                    for (column, &normal) in residuals.iter().zip(&normals[self.units()]) {
                        parts += f64x8::load_array_ref(simd, column) * normal;
                    }
                    let mut fields = parts;
                    for (axis, &normal) in inside[..self.teachers].iter().zip(normals) {
                        fields += f64x8::load_array_ref(simd, axis) * normal;
                    }
                    let units = mean_sign(Pack([fields]));
                    let error = (units.value.0[0] * f64x8::load_array(simd, self.weights)).reduce_sum() - rates.noise.std * normals[count];
                    let pushes = units.slope.0[0] * f64x8::load_array(simd, gains) * error;
                    for (sum, normal) in of_inside[..self.teachers].iter_mut().zip(normals) {
                        *sum += pushes * (size * normal);
                    }
                    for b in self.units() {
                        of_outside[b] += pushes * (size * (parts[b] + pushes[b])) + parts * (size * pushes[b]);
                    }
                }
            }
            self.pack(|a, axis| of_inside[axis][a], |a, b| of_outside[a][b])
        })
    }

    /// The scales of a [`NetworkProcess`](super::NetworkProcess) that has this `floor`.
    pub fn scales(&self, at: &Array1<f64>, floor: f64) -> Array1<f64> {
        let ([inside, outside], [mut lengths, mut residuals]) =
            (self.unpack(at), [[0.0; LANES]; 2]);
        for a in self.units() {
            let square =
                (inside[..self.teachers].iter().map(|axis| axis[a] * axis[a]).sum::<f64>()
                    + outside[a][a])
                    .abs();
            (lengths[a], residuals[a]) =
                ((square + floor * square).sqrt(), (outside[a][a].abs() + floor * square).sqrt());
        }
        self.pack(|a, _| lengths[a], |a, b| residuals[a] * residuals[b])
    }
}

#[cfg(test)]
mod tests {
    use orderpar_model::Init;
    use rand::SeedableRng;

    use super::super::NetworkProcess;
    use super::*;
    use crate::PathRequest;
    use crate::diffusion::Process;
    use crate::two_layer::linalg::largest;

    #[test]
    fn it_gives_the_general_numbers_wherever_it_applies() {
        let request = PathRequest {
            size: 50,
            init: Init::Random,
            alphas: &[1.0],
            indices: 0..1,
            allowance: 1.0,
        };
        for (keys, applies) in [
            ("teacher.hidden = 1", true),
            (
                "teacher = { T = [[1, 0.3], [0.3, 2]], v = [1, -0.6], noise_std = 0.3 }; student.w = [0.5, 1, -2]; training = { eta = [1, 0.2, '1/(1 + alpha)'], weight_decay = 0.1 }",
                true,
            ),
            ("teacher.hidden = 3; student.hidden = 5", true),
            ("teacher.hidden = 5", false),
            ("teacher.flip_probability = 0.1", false),
            ("teacher.activation = 'tanh'; student.activation = 'erf'", false),
            ("teacher.hidden = 2; training.feedback = [1, 2]", false),
            ("teacher.hidden = 2; network.architecture = 'tree'", false),
            ("training.loss = 'correlation'", false),
            ("training.rule = 'momentum'", false),
        ] {
            let text =
                format!("model = 'two-layer'; time.alpha_max = 1; {keys}").replace(';', "\n");
            let experiment = orderpar_config::from_toml(&text).unwrap();
            let process = || {
                NetworkProcess::new(
                    experiment.cases[0].dynamics.two_layer().unwrap(),
                    &request,
                    None,
                    1e-5,
                )
            };
            let (mut fast, general) = (process(), NetworkProcess { committee: None, ..process() });
            assert_eq!(fast.committee.is_some(), applies, "{keys}");
            if applies {
                let at = fast.start(&mut Random::seed_from_u64(1));
                // The larger kick makes P negative.
                let [own, expected] = [&fast, &general].map(|it| {
                    let kicks = [1e-3, 1e3].map(|variance| {
                        it.kick(0.5, &at, variance, &mut Random::seed_from_u64(2)).unwrap()
                    });
                    [[it.slope(0.5, &at).unwrap(), it.scales(&at)], kicks].concat()
                });
                for (own, expected) in own.iter().zip(&expected) {
                    assert!(
                        largest(&(own - expected)) < 1e-11 * largest(expected),
                        "{keys}: {own} is not {expected}"
                    );
                }
            }
        }
    }
}
