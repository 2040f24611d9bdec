//! Every key of an experiment file: the one list behind defaults, suggestions and the schema.

use Shape::{
    Choice, Columns, Controls, Count, CountOrAuto, Counts, Definition, Flag, Formulas, Matrix,
    NameOrFormula, Number, Numbers, Rates, Schedule, Text, Texts, Vector,
};
use orderpar_math::suggest::nearest;
use toml::Value;

use crate::choices;
use crate::choices::words;

/// The form of a key's value.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Shape {
    Text,
    Texts,
    Flag,
    /// A number, or a formula in N and the definitions.
    Number,
    Numbers,
    Count,
    CountOrAuto,
    Counts,
    Choice(fn() -> Vec<&'static str>),
    NameOrFormula(fn() -> Vec<&'static str>),
    Vector,
    Matrix,
    Schedule,
    /// A schedule, or a list of them: one for each unit, block or source.
    Rates,
    /// A number or a formula, or lists of those.
    Formulas,
    /// Such formulas, or a schedule.
    Definition,
    /// A choice, or a table of names with their bounds.
    Controls,
    /// Names for the columns of a table.
    Columns,
}

#[derive(Debug)]
pub(crate) struct Key {
    /// A `*` stands for a name of the user's.
    pub name: &'static str,
    pub shape: Shape,
    /// As TOML. Empty if there is none, or it depends on other keys.
    pub default: &'static str,
    /// When the key has an effect. Empty for always.
    pub scope: &'static str,
    pub help: &'static str,
}

const TWO_LAYER: &str = "model = \"two-layer\"";
const VECTORS: &str = "model = \"two-layer\" or \"custom\"";
const BUILT_IN: &str = "model = \"perceptron\" or \"two-layer\"";
const CUSTOM: &str = "model = \"custom\"";
const NAMED: &str = "model = \"custom\", where a formula names it";
const OWN_UNITS: &str = "two layers without a `teacher.target` or `data.mixture`";
const OWN_LABELS: &str = "two layers without a `teacher.target`, `data.mixture` or `tasks`";
const MIXTURE: &str = "two layers with `data.mixture.means`";
const TASKS: &str = "two layers with `tasks.v`";
const PERCEPTRON: &str = "model = \"perceptron\"";
const OPTIMAL: &str = "a perceptron with rule = \"optimal\"";
const MOMENTUM: &str = "rule = \"matrix-momentum\"";
const OPTIMIZED: &str = "two layers with fresh examples";
const ADAPTIVE: &str = "the optimal rule with an \"adaptive\" noise level";

const fn key(
    name: &'static str,
    shape: Shape,
    default: &'static str,
    scope: &'static str,
    help: &'static str,
) -> Key {
    Key { name, shape, default, scope, help }
}

impl Key {
    /// The parts of its name that follow `table`, if it lies in that.
    fn beyond(&self, table: &str) -> Option<std::str::Split<'static, char>> {
        let mut parts = self.name.split('.');
        let fits = |written: &str| parts.next().is_some_and(|part| part == written || part == "*");
        (table.is_empty() || table.split('.').all(fits)).then_some(parts)
    }

    /// Whether `name` is this key.
    pub fn covers(&self, name: &str) -> bool {
        self.beyond(name).is_some_and(|mut rest| rest.next().is_none())
    }
}

const PLASTICITY: Shape = Choice(|| words(choices::PLASTICITY));
const UNIT: Shape = NameOrFormula(|| words(&choices::units()));
const SPACING: Shape = Choice(|| words(choices::IS_LOGARITHMIC));

/// The keys that the file, a case, a sweep or an override may set.
#[rustfmt::skip]
pub(crate) const CASE_KEYS: &[Key] = &[
    key("model", Choice(|| words(choices::MODEL)), "", "", "The family of networks, or custom for a model that you type"),
    key("network.architecture", Choice(|| words(choices::ARCHITECTURE)), "'full'", TWO_LAYER, "Whether units share their inputs"),
    key("network.activation", UNIT, "'erf'", "two layers, where a network has no activation or target of its own", "The hidden units' function: a name or a formula in x; erf is erf(x/√2)"),
    key("network.output", Choice(|| words(choices::OUTPUT)), "'linear'", TWO_LAYER, "The output unit's function"),
    key("teacher.hidden", Count, "", VECTORS, "M; by default from the shapes, else 1"),
    key("teacher.activation", UNIT, "", OWN_UNITS, "The teacher's own units; by default network.activation"),
    key("teacher.target", Text, "", TWO_LAYER, "The teacher's whole output, as a formula in its fields y_1, y_2 and so on"),
    key("teacher.T", Matrix, "1", VECTORS, "The overlaps of the teacher's vectors"),
    key("teacher.v", Vector, "1", OWN_LABELS, "The teacher's second layer"),
    key("teacher.theta", Vector, "0", OWN_UNITS, "The teacher's thresholds"),
    key("teacher.noise_std", Schedule, "0", TWO_LAYER, "The standard deviation of the noise on the label"),
    key("teacher.flip_probability", Schedule, "0", BUILT_IN, "λ, the chance that a label is flipped"),
    key("teacher.weight_overlap", Schedule, "1", PERCEPTRON, "ω, the overlap of the noisy teacher with the true one"),
    key("teacher.drift", Schedule, "0", BUILT_IN, "δ, the rate at which the teacher forgets its direction"),
    key("student.hidden", Count, "", VECTORS, "K; by default from the shapes, else M"),
    key("student.activation", UNIT, "", TWO_LAYER, "The student's own units; by default network.activation"),
    key("student.Q", Matrix, "", "", "The initial overlaps of the student's vectors; 1, or 0 for a perceptron"),
    key("student.R", Matrix, "0", "init = \"exact\"; a drawn start takes no R", "The initial overlaps with the teacher, a row for each student unit"),
    key("student.w", Matrix, "1", TWO_LAYER, "The initial second layer; with separate heads, also a row for each task"),
    key("student.theta", Vector, "0", TWO_LAYER, "The initial thresholds"),
    key("student.init", Choice(|| words(choices::INIT)), "'exact'", "", "Vectors with exactly these overlaps, independent Gaussian ones, or one draw of those that all runs and the theory share"),
    key("training.rule", Choice(choices::rule_words), "", "", "The learning rule; backprop, or hebb for a perceptron"),
    key("training.betas", Rates, "[0.9, '1 - 1/N']", "rule = \"adam\"", "The shares that a step keeps of the running means of the gradient and of its square: numbers, or formulas in N"),
    key("training.loss", NameOrFormula(|| words(choices::LOSS)), "'square'", VECTORS, "What is descended: a name, or a formula in output and label. For a custom model, a formula in its fields and overlaps"),
    key("training.update", Text, "", CUSTOM, "In place of a loss, the step of J_i over eta_i/N: a formula in i that is linear in the vectors input, J_k and B_n"),
    key("training.batch", Number, "1", VECTORS, "b: so many examples see the same weights, and their steps add"),
    key("training.constraint", Choice(|| words(choices::CONSTRAINT)), "'none'", VECTORS, "On the sphere, each J is rescaled to its starting length after every step"),
    key("training.feedback", Vector, "", TWO_LAYER, "A vector that stands in for w in the steps of J and θ"),
    key("training.eta", Rates, "1", "rules other than optimal and custom", "The learning rate"),
    key("training.second_layer", PLASTICITY, "'fixed'", TWO_LAYER, "Whether w learns, with a step of eta_w/N (slow) or eta_w (fast)"),
    key("training.eta_w", Rates, "", "two layers with second_layer = \"slow\" or \"fast\"", "The rate of w; by default eta"),
    key("training.thresholds", PLASTICITY, "'fixed'", TWO_LAYER, "Whether θ learns, with a step of eta_theta/N (slow) or eta_theta (fast)"),
    key("training.eta_theta", Rates, "", "two layers with thresholds = \"slow\" or \"fast\"", "The rate of θ; by default eta"),
    key("training.weight_decay", Schedule, "0", "rules other than the two-layer optimal one", "γ: each example shrinks J by 1 − γ/N"),
    key("training.weight_decay_w", Schedule, "", "two layers with second_layer = \"slow\"", "Each example shrinks w by 1 − this over N; by default 0"),
    key("training.L", Rates, "", "two layers with rule = \"optimal\"", "The gain of the optimal rule, as `optimize` writes it: a file, its entries by rows, or one value for its diagonal; by default the locally best"),
    key("training.ridge", Number, "0", "rule = \"natural-gradient\"", "What is added to the Fisher matrix before it is inverted"),
    key("training.momentum", Number, "1", "rule = \"momentum\" or \"matrix-momentum\"", "k: the momentum's coefficient is β = 1 − bk/N, or the matrix I − kF/N"),
    key("training.fisher", Choice(|| words(choices::FISHER)), "'exact'", MOMENTUM, "The Fisher matrix F of all inputs, or of the present one"),
    key("training.overlap", Choice(|| words(choices::OVERLAP)), "'self'", OPTIMAL, "Whether the rule takes √Q for ρ or is told ρ"),
    key("training.assumed_flip_probability", Schedule, "", OPTIMAL, "Λ, \"adaptive\" or \"adaptive-fast\"; by default λ"),
    key("training.assumed_weight_overlap", Schedule, "", OPTIMAL, "Ω or \"adaptive\"; by default ω"),
    key("training.estimator_rate", Schedule, "0.5", ADAPTIVE, "How fast the running disagreement rate forgets"),
    key("training.estimator_start", Number, "0", ADAPTIVE, "The initial disagreement rate"),
    key("training.modulation", Text, "", "a perceptron with rule = \"custom\"", "The g of J ← J + g τ ξ/N, in kappa (τ J·ξ/√Q, and 0 at J = 0), Q, rho and alpha"),
    key("data.inputs", Choice(|| words(choices::INPUTS)), "'gaussian'", "", "The law of an input component, of unit variance"),
    key("data.file", Text, "", VECTORS, "A .npy or CSV matrix with one input in each row, which sets N"),
    key("data.latent.map", UNIT, "", VECTORS, "f in the inputs f(Fc), where the teacher acts on the D normals c: a name or a formula in x"),
    key("data.latent.ratio", Number, "", VECTORS, "D/N"),
    key("data.tokens", Count, "", CUSTOM, "L: so many inputs make one example, and x, y and input take the token as their last subscript"),
    key("data.queries", Flag, "false", PERCEPTRON, "Whether inputs are chosen on the student's decision boundary"),
    key("data.training_set", Number, "", "", "p/N, to draw each example from a fixed set of p; by default every example is fresh"),
    key("data.spectrum.variances", Rates, "", VECTORS, "The variance of the inputs in each block"),
    key("data.spectrum.shares", Vector, "", VECTORS, "How the blocks divide the N components; by default equally"),
    key("data.spectrum.teacher_shares", Vector, "", VECTORS, "How the blocks divide T; by default as the components"),
    key("data.spectrum.test_variances", Rates, "", VECTORS, "The variances that eps_g takes; by default the current ones"),
    key("data.spectrum.variance", Number, "", VECTORS, "The variance of component i, as a formula in i and N"),
    key("data.spectrum.teacher_weight", Number, "", VECTORS, "In proportion to this formula in i and N, the components divide T; by default 1"),
    key("data.spectrum.file", Text, "", VECTORS, "A table with a row for each component, and the columns variance and, if wanted, teacher_weight"),
    key("data.spectrum.columns", Columns, "", "a data.spectrum.file", "Names for the columns of data.spectrum.file, as in theory.columns"),
    key("data.mixture.means", Matrix, "", TWO_LAYER, "A row for each cluster: its mean, as multiples of the teacher's vectors"),
    key("data.mixture.labels", Vector, "", MIXTURE, "The label of each cluster"),
    key("data.mixture.shares", Rates, "", MIXTURE, "How often each cluster is drawn, in proportion; by default equally"),
    key("tasks.v", Matrix, "", TWO_LAYER, "A row for each task: the teacher's second layer"),
    key("tasks.shares", Rates, "", TASKS, "How often each task is drawn, in proportion; by default equally"),
    key("tasks.heads", Choice(|| words(choices::HEADS)), "'shared'", TASKS, "Whether the student has one second layer, or one for each task"),
    key("define.*", Definition, "", "a name that some formula uses", "A number, a list, a formula or a schedule's file that other formulas may name. In a typed model, a key such as h_k declares a family"),
    key("random.*.normal", Formulas, "", NAMED, "The standard deviation of a normal variable that each example draws"),
    key("random.*.uniform", Formulas, "", NAMED, "The two ends of a uniform one"),
    key("random.*.values", Formulas, "", NAMED, "The values of a discrete one"),
    key("random.*.shares", Formulas, "", NAMED, "How often each of those is drawn, in proportion; by default equally"),
    key("scalars.*.start", Formulas, "", CUSTOM, "The initial value of a parameter of order one; by default 0"),
    key("scalars.*.eta", Formulas, "", CUSTOM, "The rate at which it descends the loss, with a step of eta/N"),
    key("scalars.*.update", Formulas, "", CUSTOM, "In place of a rate, N times its step"),
    key("time.alpha_max", Number, "", "", "The last α, in examples over N"),
    key("time.points", Count, "50", "", "The number of points after α = 0"),
    key("time.spacing", SPACING, "'linear'", "", "How the points are spread"),
    key("time.alpha_first", Number, "0.1", "", "The first point of a logarithmic grid"),
    key("time.alphas", Numbers, "", "", "The points themselves, in place of the other time keys"),
    key("simulation.N", Counts, "1000", "", "The input dimension; a list makes a scaling study"),
    key("simulation.runs", CountOrAuto, "'auto'", "", "Independent runs at each N; 0 for theory alone. Auto takes 100, and more where they are expected to decide"),
    key("simulation.budget", Number, "300", "", "The seconds of one core, by a model of costs, that further runs and paths of all cases may take"),
    key("simulation.seed", Count, "0", "", "The root of every random stream"),
    key("simulation.engine", Choice(|| words(choices::ENGINE)), "'auto'", "", "Real N-vectors, the exact chain of their overlaps, or the textbook loop that checks both. Auto takes vectors first, and the chain for further runs"),
    key("simulation.precision", Choice(|| words(choices::PRECISION)), "'auto'", "", "Single precision over double wherever that cannot show, or double throughout"),
    key("theory.fast_variables", Choice(|| words(choices::FAST_VARIABLES)), "'exact'", "a fast second layer or fast thresholds", "Average over a fast variable's law, or take its mean"),
    key("theory.eta_squared", Choice(|| words(choices::ETA_SQUARED)), "'full'", TWO_LAYER, "How much the theory keeps of the η² term. Without most of it, a thousand units are affordable"),
    key("theory.closure", Choice(|| words(choices::CLOSURE)), "'mean-field'", "a `data.training_set`", "The limit N → ∞, or an approximation whose cost is linear in α"),
    key("theory.fluctuations", Choice(|| words(choices::FLUCTUATIONS)), "'auto'", "", "Predict the bias and the spread at finite N to order 1/N, from paths of the order parameters, or not at all. Auto takes paths where the order 1/N fails"),
    key("theory.paths", CountOrAuto, "'auto'", "theory.fluctuations = \"diffusion\" or \"auto\"", "How many paths the diffusion takes at each N. Auto takes 1000, and more where they are expected to decide"),
    key("theory.start_alpha", Number, "", "the built-in theory, without theory.file", "Start the theory from the ensemble's mean at this α"),
    key("theory.file", Text, "", "", "A CSV of alpha and observables, or the output of `orderpar theory`, to judge in place of the built-in theory"),
    key("theory.columns", Columns, "", "a theory.file", "Names for the columns of theory.file: a list in their order, or a table from our names to a column's name or number"),
    key("observe.error", NameOrFormula(|| words(choices::ERROR)), "", VECTORS, "What eps_g is the mean of: a name, or a formula like that of training.loss; by default the loss"),
    key("observe.test_examples", Count, "", "", "Also record eps_test, the error on so many fresh examples. Under data.latent they give eps_g, and are 4000 by default"),
    key("observe.average", Schedule, "", VECTORS, "τ, the window in α of an average of the weights, whose error is eps_avg"),
    key("observe.blocks", Flag, "", "data.spectrum.variances", "Also record Q_i_k_b and R_i_n_b, the overlaps within block b; by default false"),
    key("observe.align", Flag, "true", VECTORS, "Match each run's hidden units to the theory's before averaging"),
    key("observe.derived.*", Text, "", "", "An observable of your own, as an expression in the others and alpha"),
    key("observe.escape.observable", Text, "'eps_g'", "an observe.escape with a level", "The observable whose first crossing is timed"),
    key("observe.escape.level", Number, "", "", "The value that it crosses"),
    key("check.observables", Texts, "['eps_g']", "", "The observables that are judged"),
    key("check.tolerance", Number, "0.05", "", "The relative difference, in value or in α, that counts as agreement"),
    key("check.absolute", Number, "0", "", "The absolute difference that counts as agreement"),
    key("check.confidence", Number, "0.99", "", "The joint confidence of all intervals"),
    key("check.statistic", Choice(|| words(choices::STATISTIC)), "'auto'", "", "What is compared with the theory. Auto takes the median where the paths say that a mean would rest on a few late runs"),
    key("check.alpha_min", Number, "", "", "The first α that is judged"),
    key("check.alpha_max", Number, "", "", "The last α that is judged"),
    key("check.coverage", Number, "1", "", "The share of the points after α = 0 that a theory.file must reach for `agree`"),
    key("optimize.method", Choice(|| words(choices::METHOD)), "'global'", OPTIMIZED, "The best schedule, the greedy one, or the best constant"),
    key("optimize.controls", Controls, "'eta'", OPTIMIZED, "What the schedule sets: a name, or a table from defined constants to their bounds"),
    key("optimize.eta_max", Number, "", "two layers with fresh examples, where the controls are rates", "The largest rate; by default there is none"),
    key("optimize.weight_decay_max", Number, "1", "optimize.controls = \"eta-and-decay\"", "The largest weight decay"),
    key("optimize.cells", Count, "", OPTIMIZED, "The pieces on which the schedule is constant; by default one for each unit of α"),
];

/// The keys of a `[[plot]]`.
#[rustfmt::skip]
pub(crate) const PLOT_KEYS: &[Key] = &[
    key("plot.name", Text, "", "", "The stem of the plot's files"),
    key("plot.title", Text, "", "", "Its heading"),
    key("plot.x", Text, "'alpha'", "", "alpha, N, kappa, a key such as training.eta, or a formula in alpha and N"),
    key("plot.y", Texts, "", "", "Observables, fields of the analysis, escape, or modulation, p_correct and p_wrong"),
    key("plot.show", Choice(|| words(choices::SHOWN)), "", "", "What to draw of an observable"),
    key("plot.cases", Texts, "", "", "The cases to draw; the name of a [[case]] takes in its sweep"),
    key("plot.alpha", Number, "", "", "Where to read an observable when x is not alpha"),
    key("plot.x_scale", SPACING, "", "", "The scale of the horizontal axis"),
    key("plot.y_scale", SPACING, "", "", "The scale of the vertical axis"),
    key("plot.x_range", Numbers, "", "", "The ends of the horizontal axis"),
    key("plot.y_range", Numbers, "", "", "The ends of the vertical axis"),
    key("plot.x_label", Text, "", "", "The text under the horizontal axis"),
    key("plot.y_label", Text, "", "", "The text beside the vertical axis"),
];

/// The defaults that depend on the model, as TOML: for a perceptron, and for the others.
const MODEL_DEFAULTS: [(&str, [&str; 2]); 2] =
    [("student.Q", ["0", "1"]), ("training.rule", ["'hebb'", "'backprop'"])];

/// The default of a key, if it has one that depends on no other key but `model`, where that is given.
pub(crate) fn default_of(name: &str, model: Option<&str>) -> Option<Value> {
    let by_model = MODEL_DEFAULTS.iter().find(|entry| entry.0 == name).zip(model);
    let text = match by_model {
        Some(((_, defaults), model)) => defaults[usize::from(model != "perceptron")],
        None => find(name)?.default,
    };
    text.parse().ok()
}

pub(crate) fn find(name: &str) -> Option<&'static Key> {
    CASE_KEYS.iter().chain(PLOT_KEYS).find(|key| key.covers(name))
}

/// Whether `name` is a table that holds some of `keys`.
pub(crate) fn is_table(name: &str, keys: &[Key]) -> bool {
    keys.iter().any(|key| key.beyond(name).is_some_and(|mut rest| rest.next().is_some()))
}

/// What follows `table` and a dot in `name`.
pub(crate) fn child_of<'a>(table: &str, name: &'a str) -> Option<&'a str> {
    name.strip_prefix(table)?.strip_prefix('.')
}

/// `name` without its table.
pub(crate) fn leaf(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// Whether the key changes what a run of given N does.
pub(crate) fn shapes_runs(name: &str) -> bool {
    let table = name.split('.').next().unwrap_or(name);
    match name {
        "observe.error" | "observe.test_examples" | "observe.average" | "observe.blocks" => true,
        "simulation.N" | "simulation.runs" | "simulation.budget" => false,
        _ => !matches!(table, "theory" | "observe" | "check" | "optimize"),
    }
}

/// What to write in place of the unknown key `name`.
pub(crate) fn remedy(name: &str, keys: &'static [Key]) -> String {
    let table = name.rsplit_once('.').map_or("", |(table, _)| table);
    let mut siblings = Vec::from_iter(keys.iter().filter_map(|key| key.beyond(table)?.next()));
    if siblings.contains(&"*") {
        return format!("write each name as `{table}.NAME`");
    }
    if table.is_empty() {
        siblings.extend(["title", "sweep", "case", "plot"]);
    }
    let mut seen = std::collections::BTreeSet::new();
    siblings.retain(|sibling| seen.insert(*sibling));

    let full = |sibling: &str| {
        if table.is_empty() { sibling.to_owned() } else { format!("{table}.{sibling}") }
    };
    let with_leaf = |wanted: &str| {
        keys.iter()
            .filter(|key| !key.name.contains('*'))
            .find(|key| leaf(key.name) == wanted)
            .map(|key| key.name.to_owned())
    };
    let written = match leaf(name) {
        "lr" | "learning_rate" | "η" => "eta",
        "batch_size" => "batch",
        "optimizer" | "optimiser" if !table.is_empty() => "rule",
        "K" | "M" if !table.is_empty() && siblings.contains(&"hidden") => "hidden",
        "K" => return "did you mean `student.hidden`?".to_owned(),
        "M" => return "did you mean `teacher.hidden`?".to_owned(),
        other => other,
    };
    let suggestion = (siblings.contains(&written).then(|| full(written)))
        .or_else(|| with_leaf(written))
        .or_else(|| nearest(written, siblings.iter().copied()).map(full))
        .or_else(|| with_leaf(nearest(written, keys.iter().map(|key| leaf(key.name)))?));
    match suggestion {
        Some(suggestion) if suggestion != name => format!("did you mean `{suggestion}`?"),
        _ if siblings.is_empty() => "no such table exists".to_owned(),
        _ => format!("the keys here are {}", siblings.join(", ")),
    }
}
