//! The 1/N expansion against an exact recursion and against plainly trained networks.

use ndarray::{Array1, Array2, Axis, s};
use orderpar_math::linalg::semidefinite_cholesky;
use orderpar_model::two_layer::{Architecture, GeneralizationError, TwoLayer};
use orderpar_model::{Init, Schedule};
use orderpar_theory::two_layer::fluctuations;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{assert_close, network, rows};

/// For linear units the means of |d|² and d·b close at any N, where d = Σ w J − b and b = Σ v B.
#[test]
fn the_bias_of_linear_units_matches_their_exact_mean() {
    let net = network(
        "network.activation = 'linear'; teacher = { T = [1, 2], noise_std = '0.5/(1 + alpha)' }
         student.w = [1, -0.7]; training = { eta = 'if(alpha < 1, 0.5, 0.3/alpha)', weight_decay = 0.2 }",
    );
    let mean = |size: f64| {
        let (weights, teacher) = (1.49, 3.0);
        let (mut square, mut overlap) = (weights + teacher, -teacher);
        for alpha in (0..3 * size as usize).map(|step| step as f64 / size) {
            let (k, decay) = (weights * net.training.eta[0].at(alpha) / size, 0.2 / size);
            let kick =
                k * k * ((size + 1.0) * square + size * net.teacher.noise_std.at(alpha).powi(2));
            let kept = 1.0 - decay - k;
            square = kept * kept * square - 2.0 * kept * decay * overlap
                + decay * decay * teacher
                + kick;
            overlap = kept * overlap - decay * teacher;
        }
        0.5 * square
    };
    let exact = (mean(1e5) - mean(2e5)) / (1e-5 - 0.5e-5);
    for init in [Init::Exact, Init::Random] {
        let found = fluctuations(&net, init, &[3.0]).unwrap().remove(0).unwrap();
        assert_close(found.bias[0], exact, 1e-3, 0.0, "the bias");
    }
}

/// The row at α = 1 of one run with real vectors. Each branch of a tree has its own `size` columns.
fn train(net: &TwoLayer, init: Init, size: usize, rng: &mut impl Rng) -> Vec<f64> {
    let (g, teachers, training) = (&net.unit, net.teachers(), &net.training);
    let units = teachers + net.students();
    let is_tree = net.architecture == Architecture::Tree;
    let first = |unit: usize| if is_tree { size * (unit % teachers) } else { 0 };
    let start = semidefinite_cholesky(&net.student.gram(&net.teacher.t)).unwrap();
    let mut vectors = Array2::<f64>::zeros((units, first(teachers - 1) + size));
    for (unit, mut vector) in vectors.rows_mut().into_iter().enumerate() {
        if unit >= teachers && init == Init::Random {
            let spread = start[[unit, unit]] / (size as f64).sqrt();
            vector
                .slice_mut(s![first(unit)..first(unit) + size])
                .mapv_inplace(|_| spread * rng.sample::<f64, _>(StandardNormal));
        } else {
            vector.slice_mut(s![first(unit)..first(unit) + units]).assign(&start.row(unit));
        }
    }
    let mut weights: Vec<f64> = net.teacher.v.iter().chain(&net.student.w).copied().collect();
    let mut thresholds = [net.teacher.theta.as_slice(), &net.student.theta].concat();
    let mut fields = vec![0.0; units];
    let mut input = vec![0.0; vectors.ncols()];
    let (width, entries) = (vectors.ncols(), vectors.as_slice_mut().unwrap());
    for alpha in (0..size).map(|step| step as f64 / size as f64) {
        input.fill_with(|| rng.sample(StandardNormal));
        for (unit, vector) in entries.chunks(width).enumerate() {
            fields[unit] =
                thresholds[unit] + vector.iter().zip(&input).map(|(j, x)| j * x).sum::<f64>();
        }
        let sum =
            |units: std::ops::Range<usize>| units.map(|a| weights[a] * g.value(fields[a])).sum();
        let (label, output) = (net.output.unit().value(sum(0..teachers)), sum(teachers..units));
        let noise = net.teacher.noise_std.at(alpha) * rng.sample::<f64, _>(StandardNormal);
        let push = (label + noise - net.output.unit().value(output))
            * net.output.unit().slope(output)
            / size as f64;
        let kept = 1.0 - training.weight_decay.at(alpha) / size as f64;
        for (i, unit) in (teachers..units).enumerate() {
            let rate = |rates: &[Schedule]| rates.get(i).map_or(0.0, |rate| rate.at(alpha));
            let delta = push * weights[unit] * g.slope(fields[unit]);
            let step = rate(&training.eta) * delta;
            let own = entries[unit * width + first(unit)..][..size].iter_mut();
            own.zip(&input[first(unit)..]).for_each(|(j, x)| *j = kept * *j + step * x);
            thresholds[unit] += rate(training.thresholds.rates()) * delta;
            weights[unit] += rate(training.second_layer.rates()) * push * g.value(fields[unit]);
        }
    }
    let (b, j) = vectors.view().split_at(Axis(0), teachers);
    let mut student = net.student.clone();
    (student.q, student.r) = (j.dot(&j.t()), j.dot(&b.t()));
    (student.w, student.theta) = (weights.split_off(teachers), thresholds.split_off(teachers));
    let mut row = Vec::new();
    student.record(&net.recorded(), |_| GeneralizationError::new(net).at(&student), &mut row);
    row
}

/// An estimate and its standard error.
type Estimate = (f64, f64);

/// N times the bias and the covariance of the row at α = 1.
fn measure(
    net: &TwoLayer,
    init: Init,
    size: usize,
    rng: &mut impl Rng,
) -> (Vec<Estimate>, Array2<Estimate>) {
    const RUNS: usize = 120_000;
    let (limit, scale) = (Array1::from(rows(net, &[1.0]).remove(0)), size as f64);
    let samples = (0..RUNS).flat_map(|_| train(net, init, size, rng)).collect();
    let samples = Array2::from_shape_vec((RUNS, limit.len()), samples).unwrap() - &limit;
    let centred = &samples - samples.mean_axis(Axis(0)).unwrap();
    let estimate = |values: Array1<f64>| {
        (scale * values.mean().unwrap(), scale * values.std(1.0) / (RUNS as f64).sqrt())
    };
    let product = |(a, b)| estimate(&centred.column(a) * &centred.column(b));
    (
        samples.columns().into_iter().map(|values| estimate(values.to_owned())).collect(),
        Array2::from_shape_fn((limit.len(), limit.len()), product),
    )
}

/// Extrapolates from N and 2N. The margin is five standard errors, plus a quarter of the step between
/// the two for the next order.
fn extrapolate(small: Estimate, large: Estimate) -> (f64, f64) {
    let margin = 5.0 * small.1.hypot(2.0 * large.1) + 0.25 * (large.0 - small.0).abs();
    (2.0 * large.0 - small.0, margin + 1e-9)
}

/// Some 400 comparisons at five standard errors give a false alarm with probability 2e-4.
#[test]
#[ignore = "takes a quarter of a minute"]
fn biases_and_covariances_match_trained_networks() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    for (lines, init) in [
        (
            "teacher = { T = [[1.2, 0.3], [0.3, 0.8]], theta = [0.5, -0.2], noise_std = 0.5 }
             student = { R = [[0.3, 0.1], [-0.1, 0.4]], w = [0.6, 1] }
             training = { eta = [1, '2/(1 + alpha)'], second_layer = 'slow', thresholds = 'slow', weight_decay = 0.3 }",
            Init::Exact,
        ),
        ("teacher.T = [1, 2]; student.Q = [0.45, 0.1, 0.25]; training.eta = 'if(alpha < 0.5, 0.4, 0.8)'", Init::Random),
        ("network.architecture = 'tree'; teacher.T = [1, 2]; training = { eta = 2, second_layer = 'slow' }", Init::Random),
        ("network.activation = 'relu'; teacher.hidden = 2; student.R = 0.3; training.eta = 0.6", Init::Exact),
    ] {
        let net = network(lines);
        let theory = fluctuations(&net, init, &[1.0]).unwrap().remove(0).unwrap();
        let [small, large] = [16, 32].map(|size| measure(&net, init, size, &mut rng));
        let (mut sharpest_bias, mut sharpest_covariance) = (0.0_f64, 0.0_f64);
        for (a, &predicted) in theory.bias.iter().enumerate() {
            let (measured, margin) = extrapolate(small.0[a], large.0[a]);
            assert_close(predicted, measured, 0.0, margin, &format!("bias {a} of {lines}"));
            sharpest_bias = sharpest_bias.max(predicted.abs() / margin);
        }
        for (entry, &predicted) in theory.covariance.indexed_iter() {
            let (measured, margin) = extrapolate(small.1[entry], large.1[entry]);
            assert_close(predicted, measured, 0.0, margin, &format!("covariance {entry:?} of {lines}"));
            sharpest_covariance = sharpest_covariance.max(predicted.abs() / margin);
        }
        assert!(sharpest_bias > 2.0, "half the bias would pass for {lines}");
        assert!(sharpest_covariance > 5.0, "a covariance that is a fifth off would pass for {lines}");
    }
}

/// Near the teacher ln ε_g is a random walk, so N Var ε_g/ε_g² grows linearly. For one linear unit
/// the slope is 2η²(2 − η)².
#[test]
fn the_relative_spread_holds_over_ten_decades() {
    let net = network("network.activation = 'linear'; training.eta = 0.5");
    let alphas = [1.0, 10.0, 30.0];
    let points = fluctuations(&net, Init::Exact, &alphas).unwrap();
    for ((point, row), alpha) in points.into_iter().zip(rows(&net, &alphas)).zip(alphas) {
        let relative = point.unwrap().covariance[[0, 0]] / (row[0] * row[0]);
        assert_close(relative, 2.0 * 0.75_f64.powi(2) * alpha, 1e-3, 0.0, &format!("α = {alpha}"));
    }
}

/// Short cells get few nodes, which must cost no accuracy. Nor may a plateau, where Σ grows although
/// the curve stands still.
#[test]
fn a_constant_rate_in_many_cells_fluctuates_as_in_one() {
    for (settings, eta, end) in [
        ("teacher = { T = 2, noise_std = 0.2 }; student.R = 0.2", 0.5, 20.0),
        ("teacher.hidden = 2; student.Q = [0.2, 0.3]", 1.5, 80.0),
    ] {
        let mut net = network(settings);
        let mut in_cells = |cells: u32| {
            let steps = (0..cells).map(|cell| (end * f64::from(cell) / f64::from(cells), eta));
            net.training.eta.fill(Schedule::Steps(steps.collect()));
            fluctuations(&net, Init::Exact, &[end]).unwrap().remove(0).unwrap()
        };
        let whole = in_cells(1);
        for cut in [20, 400].map(in_cells) {
            for k in 0..3 {
                assert_close(cut.bias[k], whole.bias[k], 1e-4, 0.0, settings);
                assert_close(cut.covariance[[k, k]], whole.covariance[[k, k]], 1e-4, 0.0, settings);
            }
        }
    }
}

#[test]
fn where_the_expansion_ends_it_says_why() {
    let reason =
        |lines: &str, alpha: f64| match fluctuations(&network(lines), Init::Exact, &[1.0, alpha]) {
            Ok(points) => points[0].as_ref().map(|_| points[1].clone().unwrap_err()).unwrap(),
            Err(unavailable) => unavailable.to_string(),
        };
    assert!(reason("training.second_layer = 'fast'", 2.0).contains("fast"));
    assert!(reason("teacher.hidden = 32", 2.0).contains("at most"));
    assert!(reason("training.eta = 2", 500.0).contains("too small"));
    assert!(
        reason("student.w = 0; teacher.noise_std = 0; training.second_layer = 'slow'", 500.0)
            .contains("outgrown")
    );
}
