//! The jobs that are timed, as experiment files.

use orderpar_model::Ensemble;

/// A rate at which a committee of so many `units` is stable.
pub fn rate(units: usize) -> f64 {
    f64::min(0.25, 2.0 / units as f64)
}

pub const REDUCED: &str = "simulation.engine = 'reduced'";
const OPTIMAL: &str = "training.rule = 'optimal'\nteacher.flip_probability = 0.1";

// Their errors need no quadrature, which would be a large part of so short a job.
const SOFTMAX: &str = "random.c.values = [1, 2, 3]
    scalars.theta_k.eta = 0.5
    define.h_k = 'x_k + theta_k + 1.5*sum(n, M, (c == n)*R_k_n)'
    training = { loss = 'ln(sum(k, K, exp(h_k))) - sum(k, K, (c == k)*h_k)', weight_decay = 0.05 }
    observe.error = 'Q_1_1'";
const AUTOENCODER: &str = "random.c_n.normal = [1.3, 1]
    define = { h_k = 'x_k + sum(n, M, c_n*R_k_n)', g_k = 'erf(h_k/sqrt(2))' }
    training = { loss = 'sum(k, K, g_k*(sum(l, K, g_l*Q_k_l)/2 - h_k))', eta = 0.3 }
    observe.error = 'Q_1_1'";
const COMMITTEE: &str =
    "training.loss = '(sum(n, M, erf(y_n/sqrt(2))) - sum(k, K, erf(x_k/sqrt(2))))^2/2'
    training.eta = 0.25
    observe.error = 'Q_1_1'";

/// One row of a table.
#[derive(Clone)]
pub struct Work {
    pub name: String,
    /// K = M of the baseline that it is compared with.
    pub units: usize,
    pub size: usize,
    /// Every key but N, the runs and the time.
    keys: String,
}

impl Work {
    /// A soft committee machine of erf units, as in the baseline, but for `keys`.
    pub fn committee(name: &str, units: usize, size: usize, keys: &str) -> Self {
        let mut keys = format!(
            "model = 'two-layer'\nstudent.hidden = {units}\nstudent.init = 'random'\n{keys}\n"
        );
        if !keys.contains("teacher.hidden") {
            keys += &format!("teacher.hidden = {units}\n");
        }
        if !keys.contains("training.eta") {
            keys += &format!("training.eta = {}\n", rate(units));
        }
        Self { name: format!("{name} ({units}, {size})"), units, size, keys }
    }

    fn perceptron(name: &str, size: usize, keys: &str) -> Self {
        let keys = format!("model = 'perceptron'\n{keys}\n");
        Self { name: format!("{name} (1, {size})"), units: 1, size, keys }
    }

    /// The typed model of this `name` at N = 1000, with more `keys`. The peers train the first two.
    pub fn typed(name: &str, keys: &str) -> Self {
        let (units, own) = match name {
            "softmax" => (3, SOFTMAX),
            "autoencoder" => (2, AUTOENCODER),
            _ => (2, COMMITTEE),
        };
        let keys = format!(
            "model = 'custom'\nteacher.hidden = {units}\nstudent.init = 'random'\n{own}\n{keys}\n"
        );
        Self { name: format!("{name} ({units}, 1000)"), units, size: 1000, keys }
    }

    /// The same work with more keys, at another N.
    pub fn varied(&self, size: usize, keys: &str) -> Self {
        Self { size, keys: format!("{}{keys}\n", self.keys), ..self.clone() }
    }

    /// The file for `runs` runs of `examples` examples each, with a record at each end.
    pub fn file(&self, runs: u64, examples: u64) -> String {
        let (size, alpha) = (self.size, examples as f64 / self.size as f64);
        format!(
            "{}simulation.N = {size}\nsimulation.runs = {runs}\ntime = {{ alpha_max = {alpha:e}, points = 1 }}\n",
            self.keys
        )
    }

    /// One ensemble for each case.
    pub fn ensembles(&self, examples: u64) -> Vec<Ensemble> {
        let experiment =
            orderpar_config::from_toml(&self.file(1, examples)).expect("the file is valid");
        experiment.cases.iter().map(|case| case.ensemble(self.size)).collect()
    }
}

/// The committee that the peers train, at each K and N.
pub fn gaussian() -> [Work; 7] {
    [(1, 1000), (2, 1000), (4, 784), (5, 777), (8, 10_000), (16, 1000), (64, 1000)]
        .map(|(units, size)| Work::committee("Gaussian inputs", units, size, ""))
}

/// Other sizes, rules, activations and architectures.
pub fn others() -> Vec<Work> {
    let custom = "training = { rule = 'custom', modulation = 'max(0, 1 - kappa)' }";
    let sweep = "sweep = { 'training.eta' = { from = 0.1, to = 0.8, points = 8 } }";
    vec![
        Work::committee("Binary inputs", 2, 1000, "data.inputs = 'binary'"),
        Work::committee("A sweep of eight rates", 2, 1000, sweep),
        Work::committee("Small N", 2, 100, ""),
        Work::committee("Large N", 2, 100_000, ""),
        Work::committee("Three teacher units", 5, 777, "teacher.hidden = 3"),
        Work::committee("ReLU", 2, 1000, "network.activation = 'relu'"),
        Work::committee("tanh", 2, 1000, "network.activation = 'tanh'"),
        Work::committee("Tree, twice the inputs", 2, 1000, "network.architecture = 'tree'"),
        Work::committee(
            "Natural gradient",
            2,
            1000,
            "training.rule = 'natural-gradient'\ntraining.eta = 0.1",
        ),
        Work::committee("Matrix momentum", 2, 1000, "training.rule = 'matrix-momentum'"),
        Work::committee("Training set of 4N", 2, 1000, "data.training_set = 4"),
        Work::committee("A drifting teacher", 2, 1000, "teacher.drift = 0.01"),
        Work::perceptron("Hebb's rule", 1000, "training.rule = 'hebb'"),
        Work::perceptron("Optimal rule", 1000, OPTIMAL),
        Work::perceptron("Optimal rule", 100, OPTIMAL),
        Work::perceptron("Custom rule", 1000, custom),
        Work::perceptron("Queries", 1000, &format!("{OPTIMAL}\ndata.queries = true")),
        Work::perceptron(
            "Drift, twice the normals",
            1000,
            &format!("{OPTIMAL}\nteacher.drift = 0.1"),
        ),
        Work::perceptron("Reduced engine, optimal rule", 1000, &format!("{OPTIMAL}\n{REDUCED}")),
        Work::committee("Reduced engine", 1, 1000, REDUCED),
        Work::committee("Reduced engine", 2, 1000, REDUCED),
        Work::committee("Reduced engine", 8, 1000, REDUCED),
        Work::committee("Reduced engine", 2, 1_000_000, REDUCED),
    ]
}

/// What may be added to a committee of two, each with its name.
pub fn features() -> Vec<(&'static str, &'static str)> {
    vec![
        ("GELU, built in", "network.activation = 'gelu'"),
        ("GELU, typed", "network.activation = 'x*(1 + erf(x/sqrt(2)))/2'"),
        ("Logistic loss", "training.loss = 'logistic'\nobserve.error = 'square'"),
        ("Sphere", "training.constraint = 'sphere'"),
        ("Batches of 2", "training.batch = 2"),
        ("Batches of 5", "training.batch = 5"),
        ("Batches of 32", "training.batch = 32"),
        ("Batches of N/2", "training.batch = 'N/2'"),
        ("Momentum", "training.rule = 'momentum'"),
        ("Two blocks", "data.spectrum.variances = [0.5, 1.5]"),
        ("Four blocks", "data.spectrum.variances = [0.4, 0.8, 1.2, 1.6]"),
        ("Eight blocks", "data.spectrum.variances = [0.3, 0.5, 0.7, 0.9, 1.1, 1.3, 1.5, 1.7]"),
        ("Two clusters", "data.mixture = { means = [[1, 0], [0, 1]], labels = [1, -1] }"),
        ("Two tasks", "tasks.v = [[1, 0], [0, 1]]"),
        ("Drift", "teacher.drift = 0.01"),
    ]
}

/// The ODEs for erf units at K = M = 8 to α = 1000, from a start that has no symmetry.
pub fn theory() -> &'static str {
    "model = 'two-layer'\nteacher.hidden = 8\nstudent.R = { normal = 1e-3 }\ntraining.eta = 0.25\ntime.alpha_max = 1000\n"
}

/// So many ReLU units on four clusters with the labels of XOR, up to α = `end`.
pub fn xor(units: usize, end: u32) -> String {
    format!(
        "model = 'two-layer'
        network.activation = 'relu'
        teacher.hidden = 2
        student = {{ hidden = {units}, Q = 1, R = {{ normal = 0.03 }}, w = {{ normal = 1 }} }}
        training = {{ eta = 0.1, second_layer = 'slow', weight_decay = 0.001 }}
        data.spectrum.variances = [0.05]
        data.mixture = {{ means = [[1, 0], [-1, 0], [0, 1], [0, -1]], labels = [-1, -1, 1, 1] }}
        time = {{ alpha_max = {end}, points = 8 }}"
    )
}

/// Theories that take a while, each with its name and whether it is for finite N.
pub fn slow_theories() -> [(&'static str, String, bool); 4] {
    let expansion = "model = 'two-layer'
        teacher = { hidden = 4, v = 0.25, noise_std = 0.03 }
        student = { hidden = 8, Q = 1, R = { normal = 0.1 }, w = 0.125 }
        training.eta = 8
        theory.fluctuations = 'linear'
        time = { alpha_max = 1e4, spacing = 'log', alpha_first = 1, points = 20 }";
    let paths = "model = 'two-layer'
        teacher.hidden = 3
        student = { Q = 0.5, R = 0.01 }
        theory = { fluctuations = 'diffusion', paths = 1000 }
        time.alpha_max = 400";
    [
        ("The curve of four ReLU units on the XOR mixture, to α = 1000", xor(4, 1000), false),
        ("That of eight, to α = 4", xor(8, 4), false),
        ("The 1/N terms of K = 8 and M = 4, to α = 10,000", expansion.to_owned(), true),
        ("1000 paths of K = M = 3, to α = 400", paths.to_owned(), true),
    ]
}
