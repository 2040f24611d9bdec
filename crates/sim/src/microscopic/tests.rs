//! The engine against the rules as one would first write them, on the same random numbers.

use orderpar_model::Engine;
use orderpar_model::perceptron::{Knowledge, Perceptron};
use orderpar_model::two_layer::{GeneralizationError, Plasticity, TwoLayer};

use super::*;
use crate::random::CHUNK;
use crate::simd::levels;
use crate::tests::{ensemble, settings, simulate};

type Vector = Vec<f64>;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn combine(a: f64, first: &[f64], b: f64, second: &[f64]) -> Vector {
    first.iter().zip(second).map(|(x, y)| a * x + b * y).collect()
}

/// All that is random in one example.
struct Draw {
    alpha: f64,
    /// One for each branch.
    inputs: Vec<Vector>,
    drift: Vector,
    noise: f64,
    chance: f64,
}

/// The initial vectors of each branch in run zero, and its examples.
fn randomness(ensemble: &Ensemble) -> (Vec<Vec<Vector>>, Vec<Draw>) {
    let (level, size) = (levels()[0], ensemble.size);
    let branches = 0..Wiring::of(&ensemble.dynamics).branches;
    let flatten =
        |vector: Vec<kernels::Octet>| vector.iter().flat_map(|o| o.0).take(size).collect();
    let start = branches.clone().map(|branch| {
        let vectors = vectors::initial_vectors(ensemble, 0, branch, level).unwrap();
        vectors.into_iter().map(flatten).collect()
    });
    let mut banks: Vec<_> = branches.map(|_| Bank::new(level, size)).collect();
    let mut source = Source::new(std::slice::from_ref(ensemble), 0, level);
    let per_block = source.examples_per_block() as usize;
    let draws = (0..ensemble.examples() as usize).map(|number| {
        if number % per_block == 0 {
            source.draw(number as u64, &mut banks);
        }
        let input = |bank: &Bank, slot: usize| -> Vector {
            (0..size).map(|i| bank.next[i / 8].0[8 * slot + i % 8].into()).collect()
        };
        let slot = number % per_block * (SLOTS / per_block);
        Draw {
            alpha: number as f64 / size as f64,
            inputs: banks.iter().map(|bank| input(bank, slot)).collect(),
            drift: input(&banks[0], slot | 1),
            noise: source.noise.normals[number % CHUNK],
            chance: source.noise.chances[number % CHUNK],
        }
    });
    (start.collect(), draws.collect())
}

fn plain_perceptron(model: &Perceptron, start: &[Vector], draws: &[Draw]) -> Vec<f64> {
    let (mut b, mut j) = (start[0].clone(), start[1].clone());
    let size = b.len() as f64;
    let mut disagreement = model.optimal_rule().map_or(0.0, |rule| rule.estimator_start);
    let know = |j: &[f64], b: &[f64], disagreement, alpha| {
        let q = dot(j, j);
        let rho = if q > 0.0 { dot(j, b) / q.sqrt() } else { 0.0 };
        let one_minus_rho_squared = 1.0 - rho * rho;
        Knowledge { alpha, q, one_minus_q: 1.0 - q, rho, one_minus_rho_squared, disagreement }
    };
    for &Draw { alpha, ref inputs, ref drift, noise, chance } in draws {
        let state = know(&j, &b, disagreement, alpha);
        let mut input = inputs[0].clone();
        if model.queries && state.q > 0.0 {
            input = combine(1.0, &input, -dot(&j, &input) / state.q, &j);
        }
        let overlap = model.weight_overlap.at(alpha);
        let clean = (overlap * dot(&b, &input) + (1.0 - overlap * overlap).sqrt() * noise).signum();
        let label = if chance < model.flip_probability.at(alpha) { -clean } else { clean };
        let is_blind = model.queries || state.q == 0.0;
        let kappa = if is_blind { 0.0 } else { label * dot(&j, &input) / state.q.sqrt() };
        let g = model.modulation(&state, 1.0 / size.sqrt()).at(kappa).unwrap();
        j = combine(1.0 - model.weight_decay.at(alpha) / size, &j, g * label / size, &input);
        if model.estimates_overlap() && dot(&j, &j) >= 1.0 {
            j = combine((state.q / dot(&j, &j)).sqrt(), &j, 0.0, &j);
        }
        if let Some(rule) = model.optimal_rule() {
            let disagrees = if kappa == 0.0 { 0.5 } else { f64::from(kappa < 0.0) };
            disagreement += rule.estimator_rate.at(alpha) / size * (disagrees - disagreement);
        }
        let keep = 1.0 - model.drift.at(alpha) / size;
        let away = combine(1.0, drift, -dot(drift, &b), &b);
        b = combine(keep, &b, ((1.0 - keep * keep) / dot(&away, &away)).sqrt(), &away);
    }
    let mut row = Vec::new();
    model.record(&know(&j, &b, disagreement, draws.len() as f64 / size), &mut row);
    row
}

fn plain_two_layer(model: &TwoLayer, start: &[Vec<Vector>], draws: &[Draw]) -> Vec<f64> {
    let split = model.teachers() / start.len();
    let teachers: Vec<Vector> = start.iter().flat_map(|branch| branch[..split].to_vec()).collect();
    let mut students: Vec<Vector> =
        start.iter().flat_map(|branch| branch[split..].to_vec()).collect();
    let (g, f, training) = (model.activation, model.output, &model.training);
    let (size, branch) = (teachers[0].len() as f64, |unit: usize| unit % start.len());
    let mut state = model.student.clone();
    for &Draw { alpha, ref inputs, noise, .. } in draws {
        let fields = |vectors: &[Vector], theta: &[f64]| -> Vector {
            (0..vectors.len()).map(|i| dot(&vectors[i], &inputs[branch(i)]) + theta[i]).collect()
        };
        let sum =
            |fields: &[f64], w: &[f64]| fields.iter().zip(w).map(|(&x, w)| w * g.value(x)).sum();
        let (x, y) = (fields(&students, &state.theta), fields(&teachers, &model.teacher.theta));
        let label = f.value(sum(&y, &model.teacher.v)) + model.teacher.noise_std.at(alpha) * noise;
        let error = (label - f.value(sum(&x, &state.w))) * f.slope(sum(&x, &state.w));
        for (i, student) in students.iter_mut().enumerate() {
            let step = |plasticity: &Plasticity| match plasticity {
                Plasticity::Fixed => 0.0,
                Plasticity::Slow(rates) => rates[i].at(alpha) / size,
                Plasticity::Fast(rates) => rates[i].at(alpha),
            };
            let delta = error * state.w[i] * g.slope(x[i]);
            let keep = 1.0 - training.weight_decay.at(alpha) / size;
            *student = combine(
                keep,
                student,
                training.eta[i].at(alpha) * delta / size,
                &inputs[branch(i)],
            );
            state.w[i] += step(&training.second_layer) * error * g.value(x[i]);
            state.theta[i] += step(&training.thresholds) * delta;
        }
    }
    for (overlaps, others) in [(&mut state.q, &students), (&mut state.r, &teachers)] {
        for ((i, k), overlap) in overlaps.indexed_iter_mut() {
            *overlap = if branch(i) == branch(k) { dot(&students[i], &others[k]) } else { 0.0 };
        }
    }
    let mut row = Vec::new();
    state.record(&model.recorded(), GeneralizationError::new(model).at(&state), &mut row);
    row
}

fn assert_matches_the_plain_rule(setting: &str, size: usize, steps: &[u64]) {
    let ensemble = ensemble(setting, Engine::Microscopic, size, steps);
    let (start, draws) = randomness(&ensemble);
    let expected = match &ensemble.dynamics.model {
        Model::Perceptron(model) => plain_perceptron(model, &start[0], &draws),
        Model::TwoLayer(model) => plain_two_layer(model, &start, &draws),
    };
    let records = simulate(&ensemble, 0..1);
    for (value, plain) in records[records.len() - expected.len()..].iter().zip(&expected) {
        assert!((value - plain).abs() < 1e-10, "N = {size}, {setting}: {value} against {plain}");
    }
}

#[test]
fn every_setting_matches_the_plain_rule() {
    for setting in settings() {
        assert_matches_the_plain_rule(&setting, 9, &[0, 3, 45]);
        assert_matches_the_plain_rule(&setting, 40, &[0, 201]);
        assert_matches_the_plain_rule(&setting, 777, &[0, 1, 6, 330]);
    }
}

#[test]
fn other_input_laws_match_the_plain_rule() {
    for law in ["binary", "uniform"] {
        for setting in settings().filter(|setting| !setting.contains("rosenblatt")) {
            assert_matches_the_plain_rule(
                &format!("{setting}; data.inputs = '{law}'"),
                101,
                &[0, 99],
            );
        }
    }
}

#[test]
fn the_vectors_are_dense() {
    let setting = "model = 'two-layer'; teacher.hidden = 2; data.inputs = 'binary'";
    let (start, _) = randomness(&ensemble(setting, Engine::Microscopic, 10_000, &[0]));
    for vector in &start[0] {
        // A random direction has N Σ x⁴ = 3 ± 0.05, and an axis has N.
        let kurtosis = 10_000.0 * vector.iter().map(|x| x.powi(4)).sum::<f64>();
        assert!((kurtosis - 3.0).abs() < 0.3);
    }
}
