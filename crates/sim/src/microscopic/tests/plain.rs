//! The rules as one would first write them. Each gives the last row of a run.

use ndarray::{Array1, Array2};
use orderpar_model::linalg::dot;
use orderpar_model::perceptron::{Knowledge, Perceptron};
use orderpar_model::two_layer::optimal::OptimalRule;
use orderpar_model::two_layer::{Fisher, GeneralizationError, Plasticity, Rule, TwoLayer};

use super::{Draw, Vector};

fn combine(a: f64, first: &[f64], b: f64, second: &[f64]) -> Vector {
    first.iter().zip(second).map(|(x, y)| a * x + b * y).collect()
}

/// The mean loss on a training set, if there is one.
fn mean(set: &[Draw], loss: impl Fn(&Draw) -> f64) -> Option<f64> {
    (!set.is_empty()).then(|| set.iter().map(loss).sum::<f64>() / set.len() as f64)
}

pub(super) fn perceptron(
    model: &Perceptron,
    start: &[Vector],
    draws: &[Draw],
    set: &[Draw],
) -> Vec<f64> {
    let (mut b, mut j) = (start[0].clone(), start[1].clone());
    let size = b.len() as f64;
    let mut disagreement = model.initial_disagreement();
    let know = |j: &[f64], b: &[f64], disagreement, alpha| {
        let q = dot(j, j);
        let rho = if q > 0.0 { dot(j, b) / q.sqrt() } else { 0.0 };
        let one_minus_rho_squared = 1.0 - rho * rho;
        Knowledge { alpha, q, one_minus_q: 1.0 - q, rho, one_minus_rho_squared, disagreement }
    };
    let label = |field: f64, draw: &Draw| {
        let overlap = model.weight_overlap.at(draw.alpha);
        let clean = (overlap * field + (1.0 - overlap * overlap).sqrt() * draw.noise).signum();
        if draw.chance < model.flip_probability.at(draw.alpha) { -clean } else { clean }
    };
    for draw in draws {
        let (alpha, mut input) = (draw.alpha, draw.inputs[0].clone());
        let state = know(&j, &b, disagreement, alpha);
        if model.queries && state.q > 0.0 {
            input = combine(1.0, &input, -dot(&j, &input) / state.q, &j);
        }
        let label = label(dot(&b, &input), draw);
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
        let away = combine(1.0, &draw.drift, -dot(&draw.drift, &b), &b);
        b = combine(keep, &b, ((1.0 - keep * keep) / dot(&away, &away)).sqrt(), &away);
    }
    let mut row = Vec::new();
    model.record(&know(&j, &b, disagreement, draws.len() as f64 / size), &mut row);
    row.extend(mean(set, |draw| {
        f64::from(label(dot(&b, &draw.inputs[0]), draw) * dot(&j, &draw.inputs[0]) < 0.0)
    }));
    row
}

pub(super) fn two_layer(
    model: &TwoLayer,
    start: &[Vec<Vector>],
    draws: &[Draw],
    set: &[Draw],
) -> Vec<f64> {
    let split = model.teachers() / start.len();
    let teachers: Vec<Vector> = start.iter().flat_map(|branch| branch[..split].to_vec()).collect();
    let mut students: Vec<Vector> =
        start.iter().flat_map(|branch| branch[split..].to_vec()).collect();
    let (g, f, training) = (model.activation, model.output, &model.training);
    let (length, branch) = (teachers[0].len(), |unit: usize| unit % start.len());
    let size = length as f64;
    let fields = |vectors: &[Vector], theta: &[f64], draw: &Draw| -> Vector {
        (0..vectors.len()).map(|i| dot(&vectors[i], &draw.inputs[branch(i)]) + theta[i]).collect()
    };
    let sum = |fields: &[f64], w: &[f64]| fields.iter().zip(w).map(|(&x, w)| w * g.value(x)).sum();
    let label = |draw: &Draw| {
        let clean = f.value(sum(&fields(&teachers, &model.teacher.theta, draw), &model.teacher.v));
        clean + model.teacher.noise_std.at(draw.alpha) * draw.noise
    };
    let overlaps = |first: &[Vector], second: &[Vector]| {
        Array2::from_shape_fn((first.len(), second.len()), |(i, k)| {
            if branch(i) == branch(k) { dot(&first[i], &second[k]) } else { 0.0 }
        })
    };
    let mut state = model.student.clone();
    let mut momentum = Array1::<f64>::zeros(students.len() * length);

    for draw in draws {
        let (alpha, x) = (draw.alpha, fields(&students, &state.theta, draw));
        let error = (label(draw) - f.value(sum(&x, &state.w))) * f.slope(sum(&x, &state.w));
        let psi: Vector = x.iter().zip(&state.w).map(|(&x, w)| w * g.slope(x)).collect();
        // All K vectors, end to end: each input times its unit's factor.
        let outer = |factor: &dyn Fn(usize) -> f64| {
            Array1::from_shape_fn(psi.len() * length, |n| {
                factor(n / length) * draw.inputs[branch(n / length)][n % length]
            })
        };
        let descent = outer(&|i| training.eta[i].at(alpha) * error * psi[i]);
        let step = match training.rule {
            Rule::Backprop => descent,
            Rule::NaturalGradient { ridge } => solve(
                dense_fisher(&students, &state.w) + ridge * Array2::eye(descent.len()),
                descent,
            ),
            Rule::MatrixMomentum { momentum: k, fisher } => {
                let gradient = outer(&|i| psi[i]);
                let friction = match fisher {
                    Fisher::Exact => dense_fisher(&students, &state.w).dot(&momentum),
                    Fisher::Single => gradient.dot(&momentum) * gradient,
                };
                momentum.scaled_add(k / size, &(descent - friction));
                momentum.clone()
            }
            Rule::Optimal => {
                (state.q, state.r) =
                    (overlaps(&students, &students), overlaps(&students, &teachers));
                let (rule, mut phi) = (OptimalRule::new(&model.teacher), x.clone());
                rule.at(&state, model.teacher.noise_std.at(alpha)).unwrap().step(
                    &x,
                    label(draw),
                    &mut phi,
                );
                outer(&|i| phi[i])
            }
        };
        for (i, student) in students.iter_mut().enumerate() {
            let rate = |plasticity: &Plasticity| match plasticity {
                Plasticity::Fixed => 0.0,
                Plasticity::Slow(rates) => rates[i].at(alpha) / size,
                Plasticity::Fast(rates) => rates[i].at(alpha),
            };
            let keep = 1.0 - training.weight_decay.at(alpha) / size;
            *student = combine(keep, student, 1.0 / size, &step.as_slice().unwrap()[i * length..]);
            state.w[i] += rate(&training.second_layer) * error * g.value(x[i]);
            state.theta[i] += rate(&training.thresholds) * error * psi[i];
        }
    }
    (state.q, state.r) = (overlaps(&students, &students), overlaps(&students, &teachers));
    let mut row = Vec::new();
    state.record(&model.recorded(), GeneralizationError::new(model).at(&state), &mut row);
    row.extend(mean(set, |draw| {
        0.5 * (label(draw) - f.value(sum(&fields(&students, &state.theta, draw), &state.w))).powi(2)
    }));
    row
}

/// The KN × KN matrix of ⟨w_i g′(x_i) w_k g′(x_k) ξ ξᵀ⟩, for erf units.
fn dense_fisher(j: &[Vector], w: &[f64]) -> Array2<f64> {
    let (length, q) = (j[0].len(), |i: usize, k: usize| dot(&j[i], &j[k]));
    let q = Array2::from_shape_fn((j.len(), j.len()), |(i, k)| q(i, k));
    Array2::from_shape_fn((j.len() * length, j.len() * length), |(row, column)| {
        let (i, m, k, n) = (row / length, row % length, column / length, column % length);
        let (width_i, width_k) = (1.0 + q[[i, i]], 1.0 + q[[k, k]]);
        let determinant = width_i * width_k - q[[i, k]] * q[[i, k]];
        let narrowing = width_k * j[i][m] * j[i][n] + width_i * j[k][m] * j[k][n]
            - q[[i, k]] * (j[i][m] * j[k][n] + j[k][m] * j[i][n]);
        let a = std::f64::consts::FRAC_2_PI * w[i] * w[k] / determinant.sqrt();
        a * (f64::from(m == n) - narrowing / determinant)
    })
}

/// Gauss–Jordan elimination, which needs no pivots for a positive definite matrix.
fn solve(mut matrix: Array2<f64>, mut right: Array1<f64>) -> Array1<f64> {
    for column in 0..right.len() {
        let pivot = matrix.row(column).to_owned();
        for row in (0..right.len()).filter(|&row| row != column) {
            let share = matrix[[row, column]] / pivot[column];
            matrix.row_mut(row).scaled_add(-share, &pivot);
            right[row] -= share * right[column];
        }
    }
    right / matrix.diag()
}
