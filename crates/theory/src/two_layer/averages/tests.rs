use super::*;
use crate::two_layer::linalg::largest;

/// Teachers and students with at most four units, so that the plain sum over examples is accurate.
const GEOMETRIES: [(&str, &str); 7] = [
    (
        "generic",
        "teacher.T = 1.3; student.Q = [[0.8, -0.2], [-0.2, 1.5]]; student.R = [[0.3], [-0.5]]",
    ),
    (
        "equal students",
        "teacher.T = 1; student.Q = [[0.7, 0.7], [0.7, 0.7]]; student.R = [[0.4], [0.4]]",
    ),
    (
        "opposite students",
        "teacher.T = 1; student.Q = [[1, -0.5], [-0.5, 0.25]]; student.R = [[0.4], [-0.2]]",
    ),
    (
        "student = teacher",
        "teacher.T = [[1, 0.3], [0.3, 2]]; student.Q = [[1, 0.3], [0.3, 2]]; student.R = [[1, 0.3], [0.3, 2]]",
    ),
    ("zero student", "teacher.T = [1, 2]; student.Q = [0, 0.6]; student.R = [[0, 0], [0.2, 0.5]]"),
    (
        "three students in a plane",
        "teacher.T = 1; student.Q = [[1, 0.6, 0], [0.6, 1, 0.8], [0, 0.8, 1]]; student.R = [[0.8], [0.96], [0.6]]",
    ),
    (
        "equal teachers",
        "teacher.T = [[1, 1], [1, 1]]; student.Q = [0.5, 0.9]; student.R = [[0.3, 0.3], [0.1, 0.1]]",
    ),
];

const NOISE: NoiseLevels = NoiseLevels { std: 0.55, flip_probability: 0.0 };

fn network(activation: &str, lines: &str) -> TwoLayer {
    let text = format!(
        "model = 'two-layer'; time.alpha_max = 1; network.activation = '{activation}'; {lines}"
    );
    let experiment = orderpar_config::from_toml(&text.replace(';', "\n")).unwrap();
    experiment.cases[0].dynamics.two_layer().unwrap().clone()
}

/// The largest difference between the closed forms and the sum over examples.
fn discrepancy(net: &TwoLayer) -> f64 {
    let state = Basis::new(net).state(&net.student);
    let units = net.students();
    let pairs: Vec<_> = (0..units).flat_map(|i| (0..units).map(move |k| (i, k))).collect();
    let method = net.unit.closed_form().map_or(Method::Smooth, Method::Closed);
    let closed = Averages { method, ..Averages::new(net, Resolution::Fine) };
    let mut gap = closed.at(&state, NOISE, &pairs);
    gap.scaled_add(-1.0, &Examples::new(net, 1, Resolution::Fine).moments(&state, NOISE));
    let matrices = gap.inside.iter().chain(&gap.outside).chain(&gap.square);
    let all: Vec<f64> = matrices.chain(&gap.weight).chain(&gap.threshold).copied().collect();
    assert!(all.iter().all(|value| value.is_finite()));
    largest(&all)
}

#[test]
fn closed_forms_match_sums_over_examples_even_at_singular_covariances() {
    for unit in orderpar_model::two_layer::Unit::ALL {
        // The sum over examples cuts the tails off, which matters more for a unit that grows.
        let (activation, tolerance) =
            (unit.name(), if unit.value(10.0) > 2.0 { 2e-6 } else { 2e-7 });
        for (name, lines) in GEOMETRIES {
            for threshold in [0.0, 0.6] {
                let mut net =
                    network(activation, &format!("{lines}; training.second_layer = 'slow'"));
                let ramp = |values: &mut [f64], first: f64| {
                    values
                        .iter_mut()
                        .zip([1.0, -0.7, 0.4])
                        .for_each(|(value, k)| *value = first * k);
                };
                ramp(&mut net.student.w, 0.9);
                ramp(&mut net.student.theta, -0.5 * threshold);
                ramp(&mut net.teacher.theta, threshold);
                let gap = discrepancy(&net);
                // The sum over examples does not resolve the corners where two kinks cross.
                let tolerance =
                    if !unit.is_smooth() && name.contains("plane") { 2e-3 } else { tolerance };
                assert!(gap < tolerance, "{activation}, {name}, θ = {threshold}: {gap:e}");
            }
        }
    }
}

/// With every vector in one plane each kink is sharp, and the average is one over the input's angle.
#[test]
fn relu_units_in_one_plane_match_a_sum_over_angles() {
    let directions = [0.0, 1.9, 0.001, 0.7, 1.7_f64];
    let vectors =
        Array2::from_shape_fn((5, 2), |(a, k)| [directions[a].cos(), directions[a].sin()][k]);
    let weights = [-1.0, -1.0, 0.8, 0.3, 0.9];
    for (a, b) in [(2, 2), (2, 3), (3, 4), (2, 4)] {
        let points = 2_000_000;
        let at = |point: u32| {
            let angle = std::f64::consts::TAU * (f64::from(point) + 0.5) / f64::from(points);
            let (sine, cosine) = angle.sin_cos();
            let field =
                |unit: usize| (vectors[[unit, 0]] * cosine + vectors[[unit, 1]] * sine).max(0.0);
            let error: f64 = (0..5).map(|unit| weights[unit] * field(unit)).sum();
            if field(a) * field(b) > 0.0 { 2.0 * error * error / f64::from(points) } else { 0.0 }
        };
        let plain: f64 = (0..points).map(at).sum();
        let mut plane = plane::Plane::new(&vectors);
        plane.turn_to(a, b);
        let closed = wedge::Wedge::new(Resolution::Fine).squared_error(&plane, [a, b], &weights);

        assert!((closed / plain - 1.0).abs() < 2e-6, "{a}, {b}: {closed} is not {plain}");
    }
}

/// The lattice serves where nothing else does, so here the closed form checks it.
#[test]
fn the_lattice_is_good_to_a_percent() {
    for (activation, units) in
        [("erf", 3), ("erf", 4), ("erf", 6), ("relu", 3), ("relu", 4), ("relu", 6)]
    {
        let lines = format!(
            "teacher.hidden = {units}; student.R = {{ uniform = [-0.1, 0.2] }}; training.second_layer = 'slow'"
        );
        let gap = discrepancy(&network(activation, &lines));

        assert!(gap < 1e-2, "{activation}, {units} units: {gap:e}");
    }
}

/// Near the teacher ⟨δ δᵀ⟩ is linear in P, while its terms are of order one and nearly singular.
#[test]
fn the_second_moment_keeps_its_digits_near_the_teacher() {
    for activation in orderpar_model::two_layer::Unit::ALL.iter().map(|unit| unit.name()) {
        let net = network(
            activation,
            "teacher.T = [1, 2, 0.5]; student.Q = [1, 2, 0.5]; student.R = [1, 2, 0.5]",
        );
        let averages = Averages::new(&net, Resolution::Fine);
        let slope = |distance: f64| {
            let outside = distance * Array2::eye(3);
            let state = State { outside, ..averages.basis.state(&net.student) };
            averages.at(&state, NoiseLevels::default(), &[(0, 0), (0, 1)]).square / distance
        };
        let gap = largest(&(slope(1e-8) - slope(1e-11)));
        assert!(gap < 1e-3 * largest(&slope(1e-8)), "{activation}: {gap:e}");
    }
}

/// The method for any smooth unit, on one that has a closed form and for more units than a sum over
/// examples can check.
#[test]
fn the_smooth_method_matches_the_closed_form_of_erf() {
    let net = network(
        "erf",
        "teacher = { T = [1, 2, 0.5], theta = [0.3, 0, -0.5] }; training.second_layer = 'slow'; \
         student = { Q = [1, 0.4, 1.5, 0.8], R = { uniform = [-0.2, 0.3] }, w = [1, -0.6, 0.8, 0.5] }",
    );
    let closed = Averages::new(&net, Resolution::Fine);
    let smooth = Averages { method: Method::Smooth, ..Averages::new(&net, Resolution::Fine) };
    let state = closed.basis.state(&net.student);
    let mut gap = smooth.all_at(&state, NOISE);
    gap.scaled_add(-1.0, &closed.all_at(&state, NOISE));
    assert!(largest(gap.inside.iter().chain(&gap.outside).chain(&gap.threshold)) < 1e-11);
    assert!(largest(&gap.square) < 1e-8, "{}", gap.square);
}

/// Every way of taking averages by pairs, with flips, feedback and momentum, against the plain sum.
#[test]
fn sums_over_pairs_match_the_general_average_for_any_two_units() {
    let pairs = [
        ("erf", "erf"),
        ("x^3 - x", "hermite(2, x) + x"),
        ("gelu", "sin(2*x)"),
        ("max(x, 0.1*x)", "abs(x - 0.3)"),
        ("tanh", "sign(x)"),
        ("x*(x > 0.5)", "x^2"),
    ];
    for ((student, teacher), loss) in
        pairs.into_iter().flat_map(|it| [(it, "square"), (it, "correlation")])
    {
        let lines = format!(
            "{}; teacher.activation = '{teacher}'; teacher.flip_probability = 0.2; student.theta = [0.2, -0.1]; \
             training = {{ loss = '{loss}', feedback = [0.7, -1], rule = 'momentum', second_layer = 'slow' }}",
            GEOMETRIES[0].1
        );
        let net = network(student, &lines);
        let averages = Averages::new(&net, Resolution::Fine);
        let mut state = averages.basis.state(&net.student);
        let momenta = ndarray::array![0.5, -0.2, 0.3, 0.6];
        state.outside += &Array2::from_shape_fn((4, 4), |(a, b)| momenta[a] * momenta[b]);
        let noise = NoiseLevels { flip_probability: 0.2, ..NOISE };
        let sum = Examples::new(&net, 1, Resolution::Fine).moments(&state, noise);
        let mut gap = averages.all_at(&state, noise);
        gap.scaled_add(-1.0, &sum);
        let means = gap.inside.iter().chain(&gap.outside).chain(&gap.weight).chain(&gap.threshold);
        let worst = largest(means).max(largest(&gap.square) / largest(&sum.square));
        // Polynomials are averaged exactly, which leaves rounding, in proportion to the terms.
        let is_exact = net.unit.degree().and(net.teacher.degree()).is_some();
        let allowed = if is_exact { 1e-12 * largest(&sum.inside).max(1.0) } else { 1e-5 };
        assert!(worst < allowed, "{student}, {teacher}: {worst:e}");
    }
}

/// Four ReLU units with these thresholds, which stick out of the teacher's plane by independent vectors of length
/// `spread`. Within it, two are parallel and one is opposite to them.
fn shifted_relus(spread: f64, theta: [f64; 4]) -> (TwoLayer, State, Vec<[usize; 2]>) {
    let net = network(
        "relu",
        "teacher = { hidden = 2, theta = [0.4, -0.3] }; student = { hidden = 4, w = [1, -0.6, 0.8, 0.5] }",
    );
    let inside = ndarray::array![[0.6, 0.2], [0.6, 0.2], [-0.3, -0.1], [0.1, 0.9]];
    let state = State {
        inside,
        outside: spread * spread * Array2::eye(4),
        theta: theta.into(),
        ..Basis::new(&net).state(&net.student)
    };
    (net, state, (2..6).flat_map(|a| (a..6).map(move |b| [a, b])).collect())
}

fn assert_close(found: &[f64], expected: &[f64], allowed: f64) {
    let gap = largest(&Vec::from_iter(found.iter().zip(expected).map(|(a, b)| a - b)));
    assert!(gap < allowed * largest(expected), "{gap:e} in {expected:?}");
}

/// Orthants and planes share no formula.
#[test]
fn relu_units_with_thresholds_have_the_same_moments_by_orthants_and_by_planes() {
    for (spread, theta, allowed) in
        [(0.5, [0.3, -0.8, 1.5, 0.0], 1e-8), (0.0, [0.3, 0.3, -0.15, 5.0], 1e-6)]
    {
        let (net, state, pairs) = shifted_relus(spread, theta);
        let basis = Basis::new(&net);
        let (fields, vectors) = (Fields::new(&net, &basis, &state), basis.vectors(&state));
        let by_orthants = orthants::squared_errors(&fields, &vectors, &pairs, Resolution::Fine);
        assert_close(
            &by_orthants,
            &Relu::new(&fields, vectors, Resolution::Fine).over_planes(&pairs, 40),
            allowed,
        );
    }
}

/// At a point of the teacher's plane the units are independent, and a grid that resolves their spread is exact.
#[test]
fn orthants_resolve_units_that_are_nearly_parallel() {
    use orderpar_math::special::{normal_cdf, normal_density};
    let (spread, step) = (0.01, 0.01);
    let (net, state, pairs) = shifted_relus(spread, [0.3, 0.31, 0.2, -0.5]);
    let mut plain = vec![0.0; pairs.len()];
    for (row, column) in ndarray::indices((1401, 1401)) {
        let z = [row, column].map(|index| step * index as f64 - 7.0);
        // The chance that each unit is on, and the first two moments of its term in Δ.
        let units = [0, 1, 2, 3].map(|i| {
            let (mean, w) = (
                state.theta[i] + state.inside[[i, 0]] * z[0] + state.inside[[i, 1]] * z[1],
                state.w[i],
            );
            let (on, edge) = (normal_cdf(mean / spread), spread * normal_density(mean / spread));
            [
                on,
                w * (mean * on + edge),
                w * w * ((mean * mean + spread * spread) * on + mean * edge),
            ]
        });
        let weight = step * step * normal_density(z[0]) * normal_density(z[1]);
        for (sum, pair) in plain.iter_mut().zip(&pairs) {
            let mut moments = [weight, 0.0, 0.0];
            for (field, [on, first, second]) in (2..).zip(units) {
                let ([m0, m1, m2], on) = (moments, if pair.contains(&field) { on } else { 1.0 });
                moments = [m0 * on, m1 * on + m0 * first, m2 * on + 2.0 * m1 * first + m0 * second];
            }
            *sum += moments[2];
        }
    }
    let basis = Basis::new(&net);
    let fields = Fields::new(&net, &basis, &state).weighted(0.0, 1.0);
    assert_close(
        &orthants::squared_errors(&fields, &basis.vectors(&state), &pairs, Resolution::Fine),
        &plain,
        1e-8,
    );
}
