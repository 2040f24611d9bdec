use ndarray::{Array1, array, s};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::Schedule;
use crate::two_layer::gaussian::Integrand;
use crate::two_layer::{
    Architecture, Constraint, Formula, Loss, Optimiser, Output, Plasticity, Sources, Spectrum,
    Teacher, Training,
};

/// The network whose first `teachers` rows of `vectors` are the teacher's.
pub(in crate::two_layer) fn network(
    vectors: &Array2<f64>,
    teachers: usize,
    threshold: f64,
) -> TwoLayer {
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
            flip_probability: Schedule::Constant(0.0),
            unit: Unit::Erf,
            target: None,
            drift: Schedule::Constant(0.0),
        },
        spectrum: Spectrum::White,
        sources: Sources::Teacher,
        error: Loss::Square,
        typed: None,
        student: OrderParameters {
            q: j.dot(&j.t()),
            r: j.dot(&b.t()),
            w: ramp(j.nrows(), 0.8),
            theta: ramp(j.nrows(), -0.5 * threshold),
        },
        average: None,
        named_overlaps: None,
        records_blocks: false,
        training: Training {
            eta_squared: crate::two_layer::EtaSquared::Full,
            optimiser: Optimiser::Backprop,
            gain: Vec::new(),
            loss: Loss::Square,
            feedback: None,
            batch: 1,
            batch_dimension: 0,
            constraint: Constraint::None,
            eta: vec![Schedule::Constant(1.0); j.nrows()],
            second_layer: Plasticity::Fixed,
            thresholds: Plasticity::Fixed,
            weight_decay: Schedule::Constant(0.0),
            weight_decay_w: Schedule::Constant(0.0),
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
    Unit::ALL.iter().flat_map(move |unit| {
        [(Output::Linear, 0.0), (Output::Linear, 0.7), (Output::Erf, 0.0), (Output::Erf, 0.7)].map(
            |(output, theta)| {
                let mut net = TwoLayer { output, ..network(vectors, teachers, theta) };
                (net.unit, net.teacher.unit) = (unit.clone(), unit.clone());
                net
            },
        )
    })
}

fn formula(text: &str, variables: &[&str]) -> Formula {
    let expression = orderpar_math::expression::Expression::parse(text, variables).unwrap();
    Formula::new("", variables, expression)
}

/// Each kind of student with each kind of teacher and error, on labels with both kinds of noise.
fn typed_variants(vectors: &Array2<f64>, teachers: usize) -> Vec<TwoLayer> {
    let unit = |text| Unit::typed(formula(text, &["x"]));
    let huber = "if(abs(output - label) < 1, (output - label)^2/2, abs(output - label) - 0.5)";
    let huber = Loss::typed(formula(huber, &["output", "label"]));
    let mut variants = Vec::new();
    for student in [unit("x^2 - x"), unit("min(max(x, -0.5), 1)"), Unit::Gelu] {
        for (teacher, target) in
            [("hermite(2, x)", ""), ("sign(x - 0.2)", ""), ("x", "sign(y - 0.3)")]
        {
            for error in [Loss::Square, Loss::Correlation, Loss::Hinge, Loss::Class, huber.clone()]
            {
                let mut net =
                    TwoLayer { error, unit: student.clone(), ..network(vectors, teachers, 0.3) };
                net.teacher.unit = unit(teacher);
                net.teacher.target =
                    (!target.is_empty()).then(|| formula(target, &["y", "z"][..teachers]));
                net.teacher.noise_std = Schedule::Constant(0.4);
                net.teacher.flip_probability = Schedule::Constant(0.15);
                variants.push(net);
            }
        }
    }
    variants
}

/// 360 comparisons at five standard errors: a false alarm has probability 2e-4.
#[test]
fn any_error_matches_sampled_inputs_and_labels() {
    assert_matches_samples(1);
}

#[test]
#[ignore = "takes a quarter of a minute"]
fn it_does_so_in_every_geometry() {
    assert_matches_samples(usize::MAX);
}

fn assert_matches_samples(most_geometries: usize) {
    const SAMPLES: usize = 400_000;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    for (vectors, teachers) in geometries().into_iter().take(most_geometries) {
        let mut draw = || {
            let input = Array1::from_shape_fn(3, |_| rng.sample::<f64, _>(StandardNormal));
            (vectors.dot(&input), rng.sample::<f64, _>(StandardNormal), rng.random::<f64>())
        };
        let examples: Vec<_> = (0..SAMPLES).map(|_| draw()).collect();
        for net in typed_variants(&vectors, teachers) {
            let TwoLayer { teacher, student, .. } = &net;
            for noise in [NoiseLevels::default(), teacher.noise(0.0)] {
                let losses = Array1::from_iter(examples.iter().map(|(fields, normal, chance)| {
                    let y = |n: usize| teacher.unit.value(fields[n] + teacher.theta[n]);
                    let label = net.clean_label(&Vec::from_iter((0..teachers).map(y)));
                    let sign = if *chance < noise.flip_probability { -1.0 } else { 1.0 };
                    let x = |i: usize| net.unit.value(fields[teachers + i] + student.theta[i]);
                    let output = (0..student.w.len()).map(|i| student.w[i] * x(i)).sum();
                    net.error.value(output, sign * (label + noise.std * normal))
                }));
                let (mean, error) =
                    (losses.mean().unwrap(), losses.std(1.0) / (SAMPLES as f64).sqrt());
                let found = GeneralizationError::with_resolution(&net, Resolution::Fine)
                    .under(student, noise);
                assert!(
                    (found - mean).abs() < 5.0 * error + 1e-6,
                    "{found} against {mean}: {net:?}"
                );
                assert!(5.0 * error < 0.2 * found.abs().max(0.5), "too blunt for {net:?}");
            }
        }
    }
}

#[test]
fn typed_units_give_the_closed_forms_at_any_angle() {
    for (text, known) in
        [("max(x, 0)", Unit::Relu), ("erf(x/sqrt(2))", Unit::Erf), ("x", Unit::Linear)]
    {
        let typed = Unit::typed(formula(text, &["x"]));
        for rho in [-1.0, -0.999_999, -0.4, 0.01, 0.9, 1.0 - 1e-12, 1.0] {
            let product = |unit| {
                let a = Field { unit, mean: 0.4, variance: 2.25 };
                mean_product(
                    a,
                    Field { unit, mean: -0.7, variance: 0.64 },
                    1.2 * rho,
                    Resolution::Fine,
                )
            };
            assert!((product(&typed) - product(&known)).abs() < 1e-10, "{text} at {rho}");
        }
    }
}

/// 16 comparisons a unit at 4.5 standard errors: a false alarm has probability 1e-4 for each unit.
#[test]
fn it_matches_sampled_inputs() {
    const SAMPLES: usize = 250_000;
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
            let cubature =
                Cubature::new(Integrand::of_units(&net.unit, means.len()), Resolution::Fine);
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
