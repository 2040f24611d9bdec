use ndarray::{Array1, array, s};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::Schedule;
use crate::two_layer::{Architecture, Optimiser, Plasticity, Training};

/// The network whose first `teachers` rows of `vectors` are the teacher's.
fn network(vectors: &Array2<f64>, teachers: usize, threshold: f64) -> TwoLayer {
    let (b, j) = (vectors.slice(s![..teachers, ..]), vectors.slice(s![teachers.., ..]));
    let ramp = |count: usize, first: f64| -> Vec<f64> {
        (0..count).map(|i| first * (1.0 - 0.7 * i as f64)).collect()
    };
    TwoLayer {
        architecture: Architecture::Full,
        unit: Unit::Erf,
        output: Output::Linear,
        teacher: Teacher {
            t: b.dot(&b.t()),
            v: ramp(teachers, 1.2),
            theta: ramp(teachers, threshold),
            noise_std: Schedule::Constant(0.0),
        },
        student: OrderParameters {
            q: j.dot(&j.t()),
            r: j.dot(&b.t()),
            w: ramp(j.nrows(), 0.8),
            theta: ramp(j.nrows(), -0.5 * threshold),
        },
        training: Training {
            optimiser: Optimiser::Backprop,
            loss: Loss::Square,
            eta: vec![Schedule::Constant(1.0); j.nrows()],
            second_layer: Plasticity::Fixed,
            thresholds: Plasticity::Fixed,
            weight_decay: Schedule::Constant(0.0),
        },
    }
}

/// Vectors and the number of teachers: generic, opposite, and with zero, equal and dependent units.
fn geometries() -> [(Array2<f64>, usize); 4] {
    [
        (array![[1.3, 0.0, 0.0], [0.5, 0.8, 0.0]], 1),
        (array![[1.3, 0.0, 0.0], [-0.6, 0.0, 0.0]], 1),
        (array![[1.0, 0.2, 0.0], [0.1, -0.9, 0.3], [0.6, 0.1, 0.5], [0.6, 0.1, 0.5]], 2),
        (
            array![
                [1.0, 0.2, 0.0],
                [0.1, 0.9, 0.3],
                [0.0, 0.0, 0.0],
                [1.0, 0.2, 0.0],
                [0.4, 0.5, -0.7]
            ],
            2,
        ),
    ]
}

fn every_variant(vectors: &Array2<f64>, teachers: usize) -> impl Iterator<Item = TwoLayer> {
    Unit::ALL.iter().copied().flat_map(move |unit| {
        [(Output::Linear, 0.0), (Output::Linear, 0.7), (Output::Erf, 0.0), (Output::Erf, 0.7)]
            .map(|(output, theta)| TwoLayer { unit, output, ..network(vectors, teachers, theta) })
    })
}

/// 16 comparisons a unit at 4.5 standard errors: a false alarm has probability 1e-4 for each unit.
#[test]
fn it_matches_sampled_inputs() {
    const SAMPLES: usize = 100_000;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for (vectors, teachers) in geometries() {
        let mut input = || Array1::from_shape_fn(3, |_| rng.sample::<f64, _>(StandardNormal));
        let fields: Vec<_> = (0..SAMPLES).map(|_| vectors.dot(&input()).to_vec()).collect();
        for net in every_variant(&vectors, teachers) {
            let answer = |fields: &[f64], weights: &[f64], thresholds: &[f64]| {
                let unit = |i: usize| weights[i] * net.unit.value(fields[i] + thresholds[i]);
                net.output.unit().value((0..weights.len()).map(unit).sum())
            };
            let losses = Array1::from_iter(fields.iter().map(|z| {
                let label = answer(z, &net.teacher.v, &net.teacher.theta);
                0.5 * (answer(&z[teachers..], &net.student.w, &net.student.theta) - label).powi(2)
            }));
            let (mean, error) = (losses.mean().unwrap(), losses.std(1.0) / (SAMPLES as f64).sqrt());
            let eps_g = GeneralizationError::new(&net).at(&net.student);
            assert!((eps_g - mean).abs() < 4.5 * error, "{eps_g} against {mean}: {net:?}");
            assert!((1.1 * eps_g - mean).abs() > 4.5 * error, "too blunt for {net:?}");
        }
    }
}

#[test]
fn closed_forms_and_cubature_agree() {
    for (vectors, teachers) in geometries() {
        for net in every_variant(&vectors, teachers).filter(|net| net.output == Output::Linear) {
            let means = [net.teacher.theta.as_slice(), &net.student.theta].concat();
            let factor = clamped_cholesky(&vectors.dot(&vectors.t()));
            let mut numerical = 0.0;
            let cubature = Cubature::new(net.unit, means.len(), Resolution::Fine);
            cubature.for_each(&factor, &means, 1.0, false, |node| {
                let (y, x) = node.values.split_at(teachers);
                let error = dot(&net.student.w, x) - dot(&net.teacher.v, y);
                numerical += 0.5 * node.weight * error * error;
            });
            let closed = GeneralizationError::new(&net).at(&net.student);
            let tolerance = [1e-7, 1e-7, 2e-5, 1e-3][means.len() - 2];
            assert!((numerical / closed - 1.0).abs() < tolerance, "{numerical} {closed} {net:?}");
        }
    }
}

#[test]
fn it_vanishes_at_the_teacher() {
    let vectors = array![[1.0, 0.2], [0.1, 0.9], [1.0, 0.2], [0.1, 0.9]];
    for mut net in every_variant(&vectors, 2) {
        net.student.w = net.teacher.v.clone();
        net.student.theta = net.teacher.theta.clone();
        let eps_g = GeneralizationError::new(&net).at(&net.student);
        // A numerical average rounds once for each of its thousand nodes.
        let allowed = if net.unit.closed_form().is_some() { 2e-15 } else { 3e-14 };
        assert!(eps_g.abs() < allowed, "{eps_g} for {net:?}");
    }
}
