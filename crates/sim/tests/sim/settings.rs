//! The settings that the tests go through.

use orderpar_model::two_layer::Unit;
use orderpar_model::{Engine, Ensemble, Precision};
use proptest::test_runner::{Config, RngSeed};

/// Makes a property test try the same cases every time.
pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Every perceptron feature, as lines of an experiment file joined by semicolons.
const PERCEPTRONS: [&str; 19] = [
    "training.rule = 'hebb'",
    "training.rule = 'hebb'; teacher.flip_probability = 0.2; student.Q = 0.5; student.init = 'random'",
    "training = { rule = 'hebb', weight_decay = 0.7 }; teacher.drift = 0.3; data.queries = true",
    "training = { rule = 'rosenblatt', eta = '2/(1 + alpha)' }; teacher.weight_overlap = 0.8",
    "training.rule = 'rosenblatt'; data.queries = true; student = { Q = 1, R = -0.3 }",
    "training = { rule = 'adatron', eta = 1.5 }; student.Q = 1; teacher.flip_probability = 0.1",
    "training.rule = 'adatron'; student = { Q = 2, R = 1 }; teacher.drift = 'if(alpha < 1, 0, 0.5)'",
    "training.rule = 'optimal'",
    "training.rule = 'optimal'; student = { Q = 0.8, init = 'random' }; teacher.drift = 0.1",
    "training = { rule = 'optimal', weight_decay = 0.1 }; teacher = { flip_probability = 0.1, weight_overlap = 0.9 }",
    "training = { rule = 'optimal', assumed_flip_probability = 0.3 }; teacher.flip_probability = 0.1",
    "training.rule = 'optimal'; data.queries = true; teacher.flip_probability = 0.1",
    "training = { rule = 'optimal', overlap = 'oracle' }; teacher.flip_probability = 0.1",
    "training = { rule = 'optimal', overlap = 'oracle' }; data.queries = true; teacher.weight_overlap = 0.9",
    "training = { rule = 'optimal', assumed_flip_probability = 'adaptive' }; teacher.flip_probability = 'if(alpha < 1, 0.1, 0.3)'",
    "training = { rule = 'optimal', assumed_flip_probability = 'adaptive-fast', estimator_start = 0.5 }; teacher.flip_probability = 0.2",
    "training = { rule = 'optimal', assumed_weight_overlap = 'adaptive', estimator_rate = 2 }; teacher.weight_overlap = 0.7",
    "training = { rule = 'custom', modulation = 'max(0, 1 - kappa)' }",
    "training = { rule = 'custom', modulation = '(1 - rho) * exp(-kappa^2) / (1 + Q + alpha)' }; teacher.drift = 0.2",
];

/// Every feature of two-layer networks.
const TWO_LAYERS: [&str; 14] = [
    "student.w = 0.5; training.second_layer = 'slow'",
    "student.R = 0.1; training = { second_layer = 'fast', eta = 1.3 }",
    "teacher.theta = 0.5; student.Q = 0; training = { thresholds = 'fast', eta_theta = 0.5 }",
    "teacher.T = [[1, 0.4], [0.4, 2]]; teacher.noise_std = 0.3; student.R = [[0.3, 0], [0.1, -0.2]]; training.weight_decay = 0.2",
    "teacher.T = [1, 2]; student = { Q = [0.1, 0.5, 1], init = 'random' }; training.eta = [0.5, 1, '1/(1 + alpha)']",
    "teacher.T = [[1, 1], [1, 1]]; student.Q = [[0.5, 0.5], [0.5, 0.5]]; teacher.noise_std = '0.2 * alpha'",
    "network.activation = 'relu'; teacher.hidden = 3; student = { hidden = 5, Q = 0.2, init = 'random' }; training = { eta = 0.2, second_layer = 'slow' }",
    "teacher.hidden = 2; student = { hidden = 6, Q = 0, w = [1, 0.5, -0.5, 0.2, 0.8, -1] }; training = { eta = 0.5, weight_decay = 0.3 }",
    "network.activation = 'linear'; teacher.hidden = 3; student.hidden = 1; training.eta = 0.3",
    "network.activation = 'tanh'; teacher = { v = [1, -0.5], theta = [0.3, -0.2] }; training = { thresholds = 'slow', second_layer = 'fast', eta_w = 0.3 }",
    "network = { output = 'erf', activation = 'linear' }; teacher.noise_std = 0.1; training.second_layer = 'slow'",
    "network.architecture = 'tree'; teacher.T = [1, 2, 0.5]; student.R = [0.2, 0, -0.1]; training.second_layer = 'slow'",
    "network = { architecture = 'tree', activation = 'relu' }; teacher = { hidden = 2, noise_std = 0.2 }; student.init = 'random'; training.eta = [0.3, 0.6]",
    "teacher.hidden = 4; student.R = 0.2; training.eta = 0.5",
];

/// Every setting that all engines support.
pub(crate) fn settings() -> impl Iterator<Item = String> {
    let perceptrons = PERCEPTRONS.iter().map(|keys| format!("model = 'perceptron'; {keys}"));
    perceptrons.chain(TWO_LAYERS.iter().map(|keys| format!("model = 'two-layer'; {keys}")))
}

/// Formulas, losses, flips, feedback, batches, the sphere and momentum, alone and together.
pub(crate) fn general_settings() -> impl Iterator<Item = String> {
    let pair = "teacher.T = [[1, 0.3], [0.3, 0.8]]; student = { Q = [0.5, 0.8], R = [[0.2, 0], [0.1, -0.3]], w = [0.9, -0.6] }";
    let steps = [
        "constraint = 'sphere'",
        "feedback = [-0.5, 0.8], thresholds = 'slow'",
        "batch = 2, weight_decay = 0.2",
        "batch = 3, constraint = 'sphere', thresholds = 'slow'",
        "batch = 4, eta = '1/(1 + alpha)'",
        "batch = 5, constraint = 'sphere'",
        "batch = 20, eta = 0.3",
        "rule = 'momentum', momentum = 2, weight_decay = 0.2",
        "rule = 'momentum', constraint = 'sphere'",
        "rule = 'momentum', momentum = 0.7, batch = 7, constraint = 'sphere'",
        "rule = 'momentum', batch = 2, weight_decay = 0.1",
    ];
    let others = [
        "teacher = { activation = 'x^2 - 1', v = 0.5 }; student = { hidden = 3, activation = 'x + 0.3*sin(2*x)', w = 0.4 }; training.eta = 0.2",
        "teacher = { target = 'sign(y_1)', flip_probability = 0.2 }; training.loss = 'logistic'; observe.error = 'correlation'",
        "teacher = { activation = 'abs(x)', noise_std = 0.3 }; student.activation = 'max(x, 0.1*x)'; training = { loss = 'hinge', eta = 0.5 }; observe.error = 'correlation'",
        "teacher.target = 'y_1 + y_1*y_2'; student = { activation = 'linear', hidden = 1, R = 0.2 }; training = { loss = 'sqrt(1 + (output - label)^2)', batch = 2 }; observe.error = 'square'",
        "network.activation = 'hermite(3, x)/3'; student.init = 'random'; training = { loss = 'correlation', constraint = 'sphere', eta = 0.1 }",
        "network.architecture = 'tree'; teacher.target = 'y_1*y_2'; student.activation = 'x^2/4'; training = { eta = 0.1, feedback = [1, -1] }",
        "student = { hidden = 4, Q = 0.3, init = 'random', w = 0.4 }; training = { rule = 'momentum', batch = 3 }",
    ];
    let step = move |keys| {
        format!("{pair}; teacher.noise_std = 0.2; training = {{ second_layer = 'slow', {keys} }}")
    };
    let settings = steps.into_iter().map(step).chain(others.map(String::from));
    settings.map(|keys| format!("model = 'two-layer'; {keys}"))
}

/// Typed models with tokens, mixing, scalars and each kind of random variable, alone and with other steps. Without
/// a spectrum they fit into N = 10.
pub(crate) fn typed_settings() -> impl Iterator<Item = String> {
    let pair = "teacher.T = [[1, 0.3], [0.3, 0.8]]; student = { Q = [0.5, 0.8], R = [[0.2, 0], [0.1, -0.3]] }; observe.error = '(x_1 - y_2)^2 + Q_1_2^2'";
    let spikes = "random.c_n.normal = [1, 0.5]; define.h_k = 'x_k + sum(n, M, c_n*R_k_n)'";
    let tied = format!(
        "{spikes}; training.loss = 'sum(k, K, tanh(h_k)*(sum(l, K, tanh(h_l)*Q_k_l)/2 - h_k))'; training.eta = [0.5, '1/(1 + alpha)']"
    );
    let softmax = "random.c = { values = [1, 2], shares = [1, '1 + alpha'] }; scalars.b_k = { start = [0.1, -0.2], eta = 0.5 }; \
        define.h_k = 'x_k + b_k + sum(n, M, (c == n)*R_k_n)'; training.loss = 'ln(sum(k, K, exp(h_k))) - sum(k, K, (c == k)*h_k)'";
    let dropout = "random = { r_k.values = [0, 1], noise.uniform = [-0.2, 0.3] }; scalars.s = { start = 1, update = 'miss^2 - s/2' }; \
        define.miss = 'erf(y_1) + noise - sum(k, K, r_k*erf(x_k))'; training.loss = 'miss^2/2/sqrt(1 + s^2)'";
    let blocks = "data.spectrum = { variances = [0.4, '1 + alpha'], teacher_shares = [0.8, 0.2], test_variances = [1, 0.5] }";
    let on_pair = [
        tied.clone(),
        format!("{tied}; training.constraint = 'sphere'; {blocks}"),
        format!("{tied}; training.batch = 3; training.weight_decay = 0.2"),
        softmax.to_owned(),
        format!("{softmax}; training.batch = 6; training.constraint = 'sphere'; {blocks}"),
        dropout.to_owned(),
        format!("{dropout}; training.batch = 5"),
        "training.loss = 'sum(k, K, Q_k_k*(erf(x_k) - erf(y_k))^2)'; training.weight_decay = 0.1"
            .to_owned(),
        format!(
            "{spikes}; training.eta = 0.1; training.update = 'tanh(h_i)*(input + sum(n, M, c_n*B_n) - sum(k, i, h_k*J_k))'"
        ),
    ];
    let tokens = [2, 3, 4, 9].into_iter().zip([
        "training.constraint = 'sphere'".to_owned(),
        "training.weight_decay = 0.3".to_owned(),
        "training.batch = 2; training.constraint = 'sphere'".to_owned(),
        format!("training.constraint = 'sphere'; {blocks}"),
    ]);
    let tokens = tokens.map(|(count, keys)| {
        format!(
            "data.tokens = {count}; student = {{ Q = [0.5, 0.8], R = [[0.2], [-0.1]] }}; {keys}; observe.error = '(x_1_L - y_1_1)^2'; \
             training.loss = '(tanh(sum(t, L, x_1_t*x_2_L)/L + R_2_1*Q_1_2) - tanh(y_1_1))^2'"
        )
    });
    let on_pair = on_pair.into_iter().map(move |keys| format!("{pair}; {keys}"));
    on_pair.chain(tokens).map(|keys| format!("model = 'custom'; {keys}"))
}

/// Blocks, clusters, tasks and drift, alone and with other steps. They fit into N = 20.
pub(crate) fn structured_settings() -> impl Iterator<Item = String> {
    let pair = "teacher.T = [[1, 0.3], [0.3, 0.8]]; teacher.noise_std = 0.2; student = { Q = [0.5, 0.8], R = [[0.2, 0], [0.1, -0.3]], w = [0.9, -0.6] }; training.second_layer = 'slow'";
    let blocks = "data.spectrum = { variances = [0.4, '1 + alpha'], shares = [0.45, 0.55], teacher_shares = [0.8, 0.2], test_variances = [1, 0.5] }";
    let clusters = "data.mixture = { means = [[1, 0], [-0.5, 1], [0, -1]], labels = [1, -1, 0.5], shares = [1, 'alpha', 2] }";
    let tasks =
        "tasks = { v = [[1, 0], [0.3, -1]], shares = ['alpha < 1', 0.3], heads = 'separate' }";
    let on_pair = [
        format!("{blocks}; training.weight_decay = 0.1"),
        format!("{clusters}; training.thresholds = 'slow'"),
        tasks.to_owned(),
        "teacher.drift = 'if(alpha < 1, 0.5, 0.1)'".to_owned(),
        format!("{blocks}; {clusters}; teacher.drift = 0.3; training.constraint = 'sphere'"),
        format!("{blocks}; {tasks}; training.batch = 3; teacher.drift = 0.2"),
        format!("{blocks}; {clusters}; training.batch = 8; training.rule = 'momentum'"),
        format!(
            "{blocks}; training.rule = 'momentum'; training.constraint = 'sphere'; teacher.drift = 0.2"
        ),
    ];
    let others = [
        "student = { hidden = 2, init = 'random' }; data.spectrum = { variances = [0, 1, 2], teacher_shares = [1, 0, 2] }",
        "network.activation = 'sin(x) + x/4'; student.R = 0.2; tasks.v = [[1], [-0.5]]; teacher.flip_probability = 0.1; training = { eta = 0.2, second_layer = 'fast', eta_w = 0.05 }",
    ];
    let settings = on_pair.map(|keys| format!("{pair}; {keys}")).into_iter();
    settings.chain(others.map(String::from)).map(|keys| format!("model = 'two-layer'; {keys}"))
}

/// Structure that the reduced engine does not support.
pub(crate) fn structured_vector_settings() -> impl Iterator<Item = String> {
    let settings = [
        "teacher.hidden = 2; student.R = 0.2; data.spectrum = { variance = '3/sqrt(i)', teacher_weight = '1/i' }",
        "student.init = 'random'; data.spectrum.variance = '2*i/N'; tasks.v = [[1], [0.5]]; observe.test_examples = 5",
        "data = { training_set = 2, inputs = 'binary', spectrum.variances = [0.5, 2], mixture = { means = [[1], [-1]], labels = [1, -1] } }",
        "teacher.drift = 0.3; data.mixture = { means = [[1], [-1]], labels = [1, -1] }; data.spectrum = { variances = [0.5, 2], test_variances = [1, 3] }; observe.test_examples = 6",
    ];
    settings.into_iter().map(|keys| format!("model = 'two-layer'; {keys}"))
}

/// A setting for each built-in unit.
pub(crate) fn unit_settings() -> impl Iterator<Item = String> {
    let rest = "teacher = { T = [1, 2], theta = 0.2 }; student.R = 0.3; training = { eta = 0.3, second_layer = 'slow' }";
    let setting = move |unit: &Unit| {
        format!("model = 'two-layer'; network.activation = '{}'; {rest}", unit.name())
    };
    Unit::ALL.iter().map(setting)
}

/// The optimisers that mix the vectors, and training sets.
pub(crate) fn microscopic_settings() -> impl Iterator<Item = String> {
    let start =
        "student = { Q = [[0.4, 0.05], [0.05, 0.6]], R = [[0.2, 0.05], [0, 0.1]], w = [1, -0.7] }";
    let committees = [
        "rule = 'natural-gradient', eta = 0.1 }",
        "rule = 'natural-gradient', eta = '0.2/(1 + alpha)', ridge = 0.01, weight_decay = 0.1 }; data.training_set = 2",
        "rule = 'matrix-momentum', eta = 0.15, momentum = 2, weight_decay = 0.1 }",
        "rule = 'matrix-momentum', eta = 0.15, fisher = 'single' }",
    ];
    let others = [
        "model = 'two-layer'; teacher.hidden = 2; student = { hidden = 3, init = 'random' }; training = { rule = 'natural-gradient', eta = 0.1, ridge = 0.1 }",
        "model = 'two-layer'; student = { Q = 0.5, R = 0.5 }; teacher.noise_std = 0.3; training.rule = 'optimal'",
        "model = 'two-layer'; teacher = { hidden = 2, noise_std = 0.2 }; training.second_layer = 'slow'; data.training_set = 2",
        "model = 'two-layer'; network.architecture = 'tree'; teacher.hidden = 2; data = { training_set = 0.7, inputs = 'uniform' }",
        "model = 'perceptron'; training.rule = 'rosenblatt'; teacher = { flip_probability = 0.2, weight_overlap = 0.9 }; data.training_set = 2",
    ];
    let committee = move |keys| {
        format!("model = 'two-layer'; teacher.noise_std = 0.1; {start}; training = {{ {keys}")
    };
    committees.into_iter().map(committee).chain(others.map(String::from))
}

/// Those of them that the reduced engine supports, and one with momenta from a random start.
pub(crate) fn mixing_settings() -> impl Iterator<Item = String> {
    let random = "model = 'two-layer'; student.init = 'random'; training = { rule = 'matrix-momentum', eta = '0.3/(1 + alpha)' }";
    microscopic_settings().filter(|it| !it.contains("training_set")).chain([random.to_owned()])
}

/// Settings with test examples.
pub(crate) fn tested_settings() -> impl Iterator<Item = String> {
    let tested = [
        "model = 'perceptron'; teacher = { drift = 0.2, flip_probability = 0.1 }; observe.test_examples = 7",
        "model = 'two-layer'; teacher.flip_probability = 0.1; training = { batch = 6, loss = 'hinge' }; data.training_set = 2; observe = { test_examples = 9, error = 'square' }",
    ];
    tested.map(String::from).into_iter()
}

/// An N of many tiles, for the [`deep_settings`], which take two blocks to a pass.
pub(crate) const DEEP_SIZE: usize = 6003;

pub(crate) fn deep_settings() -> impl Iterator<Item = String> {
    let wide =
        "model = 'two-layer'; teacher.hidden = 3; student.hidden = 9; student.init = 'random'";
    [
        "training = { eta = 0.3, weight_decay = 0.5, second_layer = 'slow' }; teacher.noise_std = 0.2",
        "student.Q = 0; training.eta = 'if(alpha < 0.002, 1e-30, 0.3)'",
        "data.training_set = 0.005; observe.test_examples = 6",
        "tasks.v = [[1, 0, 0], [0, 1, 1]]; data.spectrum.variances = [0.5, 1.5]",
    ]
    .into_iter()
    .map(move |keys| format!("{wide}; {keys}"))
}

pub(crate) fn ensemble(setting: &str, engine: Engine, size: usize, steps: &[u64]) -> Ensemble {
    let mut lines: Vec<&str> = setting.split("; ").collect();
    lines.push("time.alpha_max = 2");
    // A spectrum by component is a list of N numbers.
    let at_size = format!("simulation.N = {}", size.max(20));
    lines.extend(setting.contains("spectrum").then_some(at_size.as_str()));
    let rows = tempfile::NamedTempFile::new().unwrap();
    let of_file = format!("data.file = '{}'", rows.path().display());
    if let Some(line) = lines.iter_mut().find(|line| **line == "data.file") {
        let row = |row: usize| {
            String::from_iter((0..size).map(|column| {
                format!("{} ", (row * row + 3 * row * column + column * column) % 23)
            }))
        };
        std::fs::write(&rows, Vec::from_iter((0..37).map(row)).join("\n")).unwrap();
        *line = &of_file;
    }
    let experiment = orderpar_config::from_toml(&lines.join("\n"));
    let dynamics = experiment.unwrap_or_else(|error| panic!("{error}")).cases[0].dynamics.clone();
    let mut steps: Vec<u64> =
        steps.iter().map(|it| it.next_multiple_of(dynamics.batch())).collect();
    steps.dedup();
    Ensemble { dynamics, engine, precision: Precision::Auto, size, seed: 0, steps }
}

const SMALL: &str = "model = 'two-layer'; teacher.T = [1, 1.5]; teacher.noise_std = 0.2; student = { Q = 0.6, R = 0.2 }";
const TYPED_PAIR: &str = "model = 'custom'; student = { Q = 0.6, R = [[0.3], [0.1]] }; random.c.normal = 1; \
     scalars.b = { start = 1, eta = 0.5 }; training.loss = '(b*tanh(x_1 + c*R_1_1) + x_2 - y_1)^2/2 + Q_1_2^2'";

/// Adam and signSGD, which need vectors.
pub fn adaptive_settings() -> impl Iterator<Item = String> {
    let tokens = "model = 'custom'; data.tokens = 5; student.R = 0.2; training.loss = '(sum(t, L, x_1_t/t) - y_1_1)^2/2'";
    [
        (SMALL, "training.second_layer = 'slow'"),
        (SMALL, "training.betas = [0, 0.8]; training.weight_decay = 0.1; observe.average = 'alpha'"),
        (SMALL, "training.betas = ['1 - 6/N', 0.9]; training.batch = 3; training.thresholds = 'slow'"),
        (SMALL, "network.activation = 'relu'; training.betas = [0, 0]; data.spectrum.variances = [0.5, 2]"),
        (SMALL, "training.constraint = 'sphere'; data.training_set = 2"),
        (TYPED_PAIR, "observe.average = 0.1; training.batch = 2"),
        (tokens, "training.betas = [0.5, 0.5]"),
    ]
    .into_iter()
    .map(|(model, keys)| format!("{model}; training.rule = 'adam'; training.eta = 0.3; {keys}"))
}

/// An average beside every kind of step, and the perceptron that keeps two rates of disagreement.
pub fn averaged_settings() -> impl Iterator<Item = String> {
    let tree =
        "model = 'two-layer'; network.architecture = 'tree'; teacher.T = [1, 2]; student.R = 0.2";
    let by_block = "model = 'two-layer'; data.spectrum.variances = [0.5, 2]; student.R = [[[0.3, 0]], [[0, -0.2]]]; \
        teacher.T = [[[0.8, 0.2], [0.2, 0.1]], [[0.2, 0], [0, 0.9]]]";
    [
        (SMALL, "observe.average = 'alpha'; training = { second_layer = 'slow', thresholds = 'slow', weight_decay = 0.3 }"),
        (SMALL, "observe.average = 'max(0, alpha - 0.05)'; training = { rule = 'momentum', batch = 3 }"),
        (SMALL, "observe.average = 0.5; training.constraint = 'sphere'; data.spectrum.variances = [0.5, 2]"),
        (SMALL, "observe.average = 0.5; teacher.drift = 0.2"),
        (SMALL, "observe.average = 0.5; training = { rule = 'natural-gradient', eta = 0.1 }"),
        (tree, "observe.average = 0.5; training.weight_decay = 0.3"),
        (TYPED_PAIR, "observe.average = 0.5; training.eta = 0.3"),
        (SMALL, "observe.average = 0.5; training = { second_layer = 'slow', weight_decay_w = '0.3 + alpha', batch = 3 }"),
        (by_block, "observe = { average = 0.5, blocks = true }; teacher.drift = 0.2"),
        ("model = 'perceptron'", "training = { rule = 'optimal', assumed_flip_probability = 'adaptive', assumed_weight_overlap = 'adaptive', estimator_rate = 2 }; teacher = { flip_probability = 0.1, weight_overlap = 0.9 }"),
    ]
    .into_iter()
    .map(|(model, keys)| format!("{model}; {keys}"))
}

/// Latent sources and files, which need vectors.
pub fn real_settings() -> impl Iterator<Item = String> {
    let tasks = "model = 'two-layer'; tasks.v = [[1, 0], [0, 1]]; teacher.flip_probability = 0.1; student.init = 'random'";
    [
        (SMALL, "'sign(x)'", "observe.average = 0.5"),
        (SMALL, "'relu'", "training.rule = 'adam'"),
        (tasks, "'x^2 + x'", "training.eta = 0.1"),
        (TYPED_PAIR, "'tanh'", "training.eta = 0.3"),
        ("model = 'two-layer'; student = { Q = 0.6, R = [[0.3], [0.1]] }", "'tanh'", "training.eta = 0.3"),
    ]
    .into_iter()
    .map(|(model, map, keys)| format!("{model}; data.latent = {{ map = {map}, ratio = 0.4 }}; observe.test_examples = 70; {keys}"))
    .chain([format!("{SMALL}; observe.average = 0.5; data.file"), format!("{TYPED_PAIR}; training.eta = 0.3; data.file")])
}
