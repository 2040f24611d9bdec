//! Random valid experiments over every key, each a function of its seed.
//!
//! The values are those that a researcher might try, with N small enough for finite size to matter.

mod custom;
mod data;
mod draft;
mod general;
mod hostile;
mod inputs;
mod perceptron;
mod two_layer;

use draft::{Draft, typed};

use crate::Setup;

/// A rough bound on N · α · runs, the examples of an ensemble, which keeps each one under a second.
const MOST_EXAMPLES: f64 = 2e6;

/// The choices that every model must know of.
struct Shared {
    is_random_start: bool,
    has_training_set: bool,
}

/// What the rest of the file must know of the model.
struct Network {
    /// Some besides ε_g.
    observables: Vec<String>,
    is_reducible: bool,
    has_memory: bool,
}

impl Shared {
    /// The labels of a training set are drawn once, so their noise has no schedule.
    fn set_noise(&self, draft: &mut Draft, key: &str, low: f64, high: f64) {
        if self.has_training_set {
            draft.set_uniform(key, low, high);
        } else {
            draft.set_schedule(key, low, high);
        }
    }
}

impl Setup {
    /// The random experiment of this `seed`.
    pub fn random(seed: u64) -> Self {
        Self::drawn(seed, None)
    }

    /// The random typed model of this `seed`.
    pub fn random_typed(seed: u64) -> Self {
        Self::drawn(seed, Some(custom::draw))
    }

    /// The random experiment of this `seed` with Adam, an average, real inputs or a wide network.
    pub fn random_inputs(seed: u64) -> Self {
        Self::drawn(seed, Some(inputs::draw))
    }

    fn drawn(seed: u64, model: Option<fn(&mut Draft, &Shared) -> Network>) -> Self {
        let mut draft = Draft::new(seed);
        draft.set("title", format!("'Random experiment {seed}'"));
        let shared = Shared {
            is_random_start: draft.chance(0.2),
            has_training_set: draft.chance(0.06) && model.is_none(),
        };
        time(&mut draft, &shared);
        let mut network = if let Some(draw) = model {
            draw(&mut draft, &shared)
        } else if draft.chance(0.45) {
            perceptron::draw(&mut draft, &shared)
        } else {
            two_layer::draw(&mut draft, &shared)
        };
        if !draft.text.contains("student.init") {
            draft.set("student.init", if shared.is_random_start { "'random'" } else { "'exact'" });
        }
        let is_real = ["data.file", "data.latent"].iter().any(|key| draft.text.contains(key));
        let inputs = ["gaussian", "gaussian", "gaussian", "binary", "uniform"];
        if !is_real {
            network.is_reducible &= draft.set_choice("data.inputs", &inputs) == "gaussian";
        }
        if shared.has_training_set {
            // The closure is an approximation, which is good only for a large set.
            let is_large = draft.chance(0.2);
            draft.set_choice("theory.closure", &[if is_large { "replica" } else { "mean-field" }]);
            let (least, most) = if is_large { (16.0, 40.0) } else { (0.7, 8.0) };
            draft.set_uniform("data.training_set", least, most);
            network.observables.push("eps_t".to_owned());
            (network.is_reducible, network.has_memory) = (false, true);
        }
        if draft.chance(0.05) && !is_real {
            draft.set("observe.test_examples", 200);
            network.observables.push("eps_test".to_owned());
            network.is_reducible = false;
        }
        simulation(&mut draft, &network);
        comparison(&mut draft, &mut network);
        diffusion(&mut draft);
        cases_and_plots(&mut draft, &network);

        let setup = Self::new(&draft.text);
        for (name, table) in &draft.tables {
            std::fs::write(setup.path(name), table).unwrap();
        }
        setup
    }
}

fn time(draft: &mut Draft, shared: &Shared) {
    // The theory of a training set costs α³.
    let end = draft.scale(1.0, if shared.has_training_set { 5.0 } else { 200.0 });
    draft.end = end;
    if draft.chance(0.35) {
        let earlier = draft.count(0..=2);
        let alphas = draft.list(earlier, |draft| typed(end * draft.uniform(0.05, 0.9)));
        draft.set("time.alphas", format!("{:?}", [alphas, vec![end]].concat()));
        return;
    }
    draft.set("time.alpha_max", end);
    let points = draft.count(2..=20);
    draft.set("time.points", points);
    if draft.set_choice("time.spacing", &["linear", "linear", "log"]) == "log" {
        draft.set_uniform("time.alpha_first", 0.03, 0.5);
    }
}

/// The input components that the plain engine gets through in a fraction of a second.
const PLAIN_COMPONENTS: f64 = 1e7;

fn simulation(draft: &mut Draft, network: &Network) {
    let runs = draft.pick(&[30, 40, 60, 100, 100, 200, 400]);
    let largest = (MOST_EXAMPLES / draft.end / f64::from(runs)).clamp(60.0, 500.0);
    let size = draft.scale(30.0, largest).round();
    // A file or a wide network has decided it already.
    if !draft.text.contains("simulation.N") {
        let sizes = if draft.chance(0.08) { format!("[30, {size}]") } else { size.to_string() };
        draft.set("simulation.N", sizes);
    }
    draft.set("simulation.runs", runs);
    // Further paths are to take no longer than the runs.
    draft.set("simulation.budget", 1);
    let seed = draft.count(0..=999);
    draft.set("simulation.seed", seed);
    if draft.end * f64::from(runs) * size * size < PLAIN_COMPONENTS && draft.chance(0.2) {
        draft.set_choice("simulation.engine", &["plain"]);
    } else if network.is_reducible {
        draft.set_choice("simulation.engine", &["microscopic", "reduced", "reduced"]);
    }
    if draft.chance(0.1) {
        draft.set_choice("simulation.precision", &["auto", "double", "double"]);
    }
}

fn comparison(draft: &mut Draft, network: &mut Network) {
    if draft.chance(0.1) {
        draft.set_choice("theory.fluctuations", &["linear", "none", "none"]);
    }
    if !network.has_memory && draft.chance(0.05) {
        draft.set_uniform("theory.start_alpha", 0.0, 0.5 * draft.end);
    }
    if draft.chance(0.15) {
        let other = &network.observables[draft.count(0..=network.observables.len() - 1)];
        let formula = draft.pick(&["alpha * eps_g", "sqrt(eps_g)", "eps_g + X", "X^2", "abs(X)"]);
        draft.set("observe.derived.own", format!("'{}'", formula.replace('X', other)));
        network.observables.push("own".to_owned());
    }
    if draft.chance(0.05) {
        draft.set("observe.escape.observable", "'eps_g'");
        draft.set_uniform("observe.escape.level", 0.005, 0.2);
    }
    if draft.chance(0.5) {
        let others = network.observables.iter().filter(|_| draft.chance(0.4));
        let judged: Vec<&str> = others.map(String::as_str).chain(["eps_g"]).collect();
        draft.set("check.observables", format!("{judged:?}"));
    }
    if draft.chance(0.25) {
        draft.set("check.statistic", "'median'");
    }
    let end = draft.end;
    for (key, low, high) in [
        ("check.tolerance", 0.01, 0.15),
        ("check.absolute", 0.0, 0.02),
        ("check.confidence", 0.95, 0.999),
        ("check.alpha_min", 0.0, 0.3 * end),
        ("check.alpha_max", 0.5 * end, end),
        ("check.coverage", 0.0, 1.0),
    ] {
        if draft.chance(0.15) {
            draft.set_uniform(key, low, high);
        }
    }
}

/// It is left out where it is refused, and where each path would take as long as a costly curve.
fn diffusion(draft: &mut Draft) {
    let refused = ["theory.", "training_set", "'fast'", "oracle"];
    let costly =
        ["activation", "target", "output", "loss", "error", "optimal", "modulation", "spectrum"];
    if !refused.iter().chain(&costly).any(|word| draft.text.contains(word)) && draft.chance(0.3) {
        draft.set("theory.fluctuations", "'diffusion'");
        let paths = draft.pick(&[50, 200]);
        draft.set("theory.paths", paths);
    }
}

fn cases_and_plots(draft: &mut Draft, network: &Network) {
    let has_cases = draft.chance(0.06);
    if has_cases {
        draft.set("sweep.'check.tolerance'", "[0.03, 0.1]");
        draft.text += "[[case]]\nname = 'first'\n[[case]]\nname = 'second'\nsimulation.seed = 1\n";
    }
    if !draft.chance(0.2) {
        return;
    }
    draft.text += "[[plot]]\nname = 'own'\ntitle = 'Own'\nx_label = 'across'\ny_label = 'up'\n";
    draft.set_choice("x", &["alpha", "alpha*N", "N", "simulation.seed"]);
    draft.set("y", format!("['eps_g', '{}']", network.observables[1]));
    draft.set_choice("show", &["mean", "median", "std", "collapse", "bias", "runs"]);
    draft.set_uniform("alpha", 0.0, draft.end);
    draft.set("cases", if has_cases { "['first']" } else { "['default']" });
    for axis in ["x", "y"] {
        draft.set_choice(&format!("{axis}_scale"), &["linear", "log"]);
        if draft.chance(0.3) {
            draft.set(&format!("{axis}_range"), "[0.01, 10]");
        }
    }
}
