//! Experiment files: what they resolve to, and what is refused.

use ndarray::array;
use orderpar_config::Draft;
use orderpar_model::two_layer::{Plasticity, TwoLayer};
use orderpar_model::{Experiment, InputError, Schedule};

const TWO_LAYER: &str = "model = 'two-layer'\ntime.alpha_max = 10\n";
const PERCEPTRON: &str = "model = 'perceptron'\ntime.alpha_max = 10\n";

fn read(text: &str, overrides: &[&str]) -> Result<Experiment, InputError> {
    let mut draft = Draft::from_text(text).set(overrides);
    (draft.name, draft.label) = ("x".to_owned(), "x.toml".to_owned());
    draft.read()
}

fn network(keys: &str) -> TwoLayer {
    let experiment = read(&format!("{TWO_LAYER}{keys}"), &[]).unwrap();
    experiment.cases[0].dynamics.two_layer().unwrap().clone()
}

fn names(experiment: &Experiment) -> Vec<&str> {
    experiment.cases.iter().map(|case| case.name.as_str()).collect()
}

#[test]
fn short_forms_and_shapes_give_the_matrices() {
    let net = network("teacher.T = [1, 2]\nstudent = { hidden = 3, Q = 0.5, R = 0.1 }");
    assert_eq!(net.teacher.t, array![[1.0, 0.0], [0.0, 2.0]]);
    assert_eq!(net.student.r, array![[0.1, 0.0], [0.0, 0.1], [0.0, 0.0]]);
    assert_eq!((net.student.w, net.teacher.v), (vec![1.0; 3], vec![1.0; 2]));
    assert_eq!(network("student.R = [[0.1, 0, 0], [0, 0.1, 0]]").student.r.dim(), (2, 3));
    assert_eq!(network("student.Q = [1, 1]").student.r.dim(), (2, 1));
    assert_eq!(network("teacher.v = [1, 1]").student.r.dim(), (2, 2));
}

#[test]
fn the_second_layers_rate_follows_eta_unit_by_unit() {
    let net =
        network("teacher.hidden = 2\ntraining = { eta = [0.5, '1 + 1'], second_layer = 'SLOW' }");
    let rates = vec![Schedule::Constant(0.5), Schedule::Constant(2.0)];
    assert_eq!(net.training.second_layer, Plasticity::Slow(rates));
}

#[test]
fn drawn_starts_follow_the_seed_and_their_law() {
    let keys =
        "teacher.hidden = 40\nstudent = { Q = { uniform = [0.2, 0.5] }, R = { normal = 1e-3 } }\n";
    let student = network(keys).student;
    assert_eq!(student, network(keys).student);
    assert_ne!(student, network(&format!("{keys}simulation.seed = 1")).student);
    assert!(student.q.indexed_iter().all(|((i, k), q)| if i == k {
        (0.2..0.5).contains(q)
    } else {
        *q == 0.0
    }));
    // 1600 draws give the spread to 1.8%, so a right law fails this about once in 1e8.
    assert!((student.r.std(0.0) / 1e-3 - 1.0).abs() < 0.1);
}

#[test]
fn cases_and_sweeps_make_a_named_grid() {
    let text = format!(
        "{PERCEPTRON}[sweep]\n'training.eta' = [0.5, 1.0]\n\
         [[case]]\nname = 'a'\nsweep.teacher.drift = {{ from = 0.01, to = 1, points = 3, spacing = 'log' }}\n\
         [[case]]\nname = 'b'\ntraining.eta = 3"
    );
    let experiment = read(&text, &[]).unwrap();
    assert_eq!(names(&experiment)[..2], ["a eta=0.5 drift=0.01", "a eta=0.5 drift=0.1"]);
    assert_eq!(names(&experiment)[5..], ["a eta=1 drift=1", "b"]);
    assert_eq!(experiment.cases[6].numbers["training.eta"], 3.0);

    let overridden = read(&text, &["training.eta=2", "training.rule=rosenblatt"]).unwrap();
    assert_eq!(names(&overridden), ["a drift=0.01", "a drift=0.1", "a drift=1", "b"]);
    assert!(overridden.cases.iter().all(|case| case.numbers["training.eta"] == 2.0));
    assert_eq!(names(&read(PERCEPTRON, &[]).unwrap()), ["default"]);
}

#[test]
fn time_grids_are_exact() {
    let alphas = |overrides: &[&str]| read(PERCEPTRON, overrides).unwrap().cases[0].alphas.clone();
    assert_eq!(alphas(&["time.points=4"]), [0.0, 2.5, 5.0, 7.5, 10.0]);
    assert_eq!(alphas(&["time.points=3", "time.spacing=log"]), [0.0, 0.1, 1.0, 10.0]);
    assert_eq!(alphas(&["time.alphas=[2, 0.5]"]), [0.5, 2.0]);
    let case = &read(PERCEPTRON, &["time.alphas=[0.26, 0.31, 1]"]).unwrap().cases[0];
    assert_eq!((case.reported_steps(10), case.ensemble(10).steps), (vec![3, 10], vec![0, 3, 10]));
}

#[test]
fn derived_observables_see_the_others() {
    let keys = "training.eta = '1 + alpha'\nobserve.derived = { gap = 'abs(R_1_1 - 1)', scaled = 'gap * eta * alpha' }";
    let observables = read(&format!("{TWO_LAYER}{keys}"), &[]).unwrap().cases.remove(0).observables;
    assert_eq!(
        observables.names(),
        ["eps_g", "eps_p", "Q_1_1", "R_1_1", "w_1", "eta", "gap", "scaled"]
    );
    let mut row = Vec::new();
    observables.report(&[0.1, 1.0, 0.75, 0.5], 3.0, &mut row);
    assert_eq!(row, [0.1, 0.1, 1.0, 0.75, 0.5, 4.0, 0.25, 3.0]);
}

#[test]
fn the_resolved_file_is_the_same_experiment() {
    let text = format!(
        "title = 'τ \"x\"'\n{TWO_LAYER}student.R = {{ normal = 0.01 }}\nobserve.derived.a = 'w_1^2'\n\
         sweep = {{ 'teacher.T' = [1, 2] }}\n[[case]]\nname = 'list'\ntime.alphas = [1]\n[[case]]\n\
         training.second_layer = 'fast'\n[[plot]]\ny = 'a'"
    );
    let first = read(&text, &["training.eta=0.25"]).unwrap();
    let second = read(&first.resolved.toml, &[]).unwrap();
    assert_eq!((names(&first), &first.title), (names(&second), &second.title));
    for (a, b) in first.cases.iter().zip(&second.cases) {
        assert_eq!(a.ensemble(100).key(), b.ensemble(100).key());
    }
    assert_eq!(first.resolved.identity, second.resolved.identity);
    assert_eq!(first.resolved.toml, second.resolved.toml);
}

#[test]
fn identity_covers_the_dynamics_and_nothing_else() {
    let identity = |change: &str| read(TWO_LAYER, &[change]).unwrap().resolved.identity;
    let plain = identity("title=x");
    for same in [
        "simulation.runs=7",
        "simulation.N=[10, 20]",
        "check.tolerance=0.1",
        "training.eta=1.0",
        "data.inputs=Gaussian",
        "student.Q=1",
        "training.rule=backprop",
    ] {
        assert_eq!(identity(same), plain, "{same}");
    }
    for different in [
        "student.Q=0",
        "simulation.seed=1",
        "training.eta=2",
        "time.points=7",
        "simulation.engine=reduced",
    ] {
        assert_ne!(identity(different), plain, "{different}");
    }
}

#[test]
fn an_error_shows_the_line() {
    let error = read(&format!("{TWO_LAYER}training = {{ etta = 1 }}"), &[]).unwrap_err();
    let expected = "\
unknown key `training.etta`; did you mean `training.eta`?
 --> x.toml:3:14
  |
3 | training = { etta = 1 }
  |              ^^^^";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn bad_input_names_the_key_and_the_cause() {
    let deep = format!("training.eta = '{}1{}'", "(".repeat(300), ")".repeat(300));
    let two_layer = [
        ("training.eta = -1", "`training.eta` must be finite and not negative, not -1"),
        ("training.eta = nan", "`training.eta` must be finite"),
        ("training.eta = '2 - alpha'", "but is -0.0"),
        ("training.eta = '1/alpha'", "is inf at alpha = 0"),
        ("training.eta = 'if(abs(alpha - 3.3333) < 1e-6, -1, 1)'", "but is -1"),
        ("training.eta = [1, 2]", "has 2 entries, but the student has 1"),
        (&deep, "nested more than 256"),
        ("eta = 1", "did you mean `training.eta`?"),
        ("techer.T = 1", "did you mean `teacher`?"),
        ("training.clip = 1", "the keys here are rule,"),
        ("training.optimizer = 1", "did you mean `training.rule`?"),
        ("training.nois_std = 1", "did you mean `teacher.noise_std`?"),
        ("simulation.runs = 'many'", "a whole number or \"auto\""),
        ("teacher.t = 1", "did you mean `teacher.T`?"),
        ("simulation.n = 10", "did you mean `simulation.N`?"),
        ("teacher = 3", "`teacher` must be a table"),
        ("network.activation = 'rleu'", "did you mean \"relu\"?"),
        ("student.R = 1.5", "`student.R` holds overlaps that no vectors can have: R_1_1 = 1.5"),
        ("student.R = [[0.8, 0.8]]", "Q − R T⁻¹ Rᵀ is not positive semidefinite"),
        ("teacher.T = [[1, 2], [2, 1]]", "`teacher.T` holds overlaps that no vectors can have"),
        ("student.Q = [[1, 0.1], [0.2, 1]]", "`student.Q` must be symmetric"),
        ("student.Q = -1", "must not be negative"),
        ("teacher = { T = [1, 1], v = [1, 1, 1] }", "`teacher.v` has 3 entries"),
        ("teacher.hidden = 1025", "from 1 to 1024"),
        ("student = { init = 'random', R = 0.1 }", "a drawn start takes no R"),
        ("training.eta_w = 1", "`training.eta_w` has no effect"),
        ("teacher.weight_overlap = 0.1", "only for model = \"perceptron\""),
        (
            "sweep = { 'teacher.weight_overlap' = [0.5, 1] }",
            "`teacher.weight_overlap` has no effect",
        ),
        ("sweep = { 'training.eta' = [1, -1] }", "in case `eta=-1`"),
        ("sweep = { 'training.eta' = [1, 1.0] }", "two cases are named `eta=1`"),
        (
            "[sweep]\n'training.eta' = { from = 0, to = 1, points = 101 }\n'teacher.v' = { from = 0, to = 1, points = 100 }",
            "limit of 10000 cases",
        ),
        ("time.points = 100001", "from 1 to 100000"),
        ("time.alphas = [1]", "cannot stand beside `time.alphas`"),
        ("simulation = { N = 2, engine = 'reduced' }", "`simulation.N` must exceed 2"),
        ("simulation.runs = 2.5", "a whole number"),
        ("simulation.engine = 'reduced'\ndata.inputs = 'binary'", "only Gaussian inputs"),
        ("check.observables = ['R_11']", "did you mean \"R_1_1\"?"),
        ("[[plot]]\nname = '../up'", "`plot.name` in plot 1 must be a short file name"),
        ("[[plot]]\nx = 'kappa'", "perceptrons only"),
        ("[case]\nname = 'a'", "`[[case]]`"),
        ("title = 'unclosed", "not valid TOML"),
    ];
    let perceptron = [
        ("student = { Q = 0.25, R = 0.6 }", "|R| is at most √Q = 0.5"),
        ("teacher.flip_probability = 0.6", "between 0 and 0.5"),
        ("training.rule = 'adatron'", "AdaTron cannot leave J = 0"),
        ("training.rule = 'optimal'\nstudent.Q = 1", "must be below 1"),
        ("training = { rule = 'optimal', eta = 2 }", "`training.eta` has no effect"),
        ("training.rule = 'custom'", "`training.modulation` is missing"),
        ("training = { rule = 'custom', modulation = '1 - kapa' }", "did you mean `kappa`?"),
    ];
    let files = two_layer
        .iter()
        .map(|bad| (TWO_LAYER, bad))
        .chain(perceptron.iter().map(|bad| (PERCEPTRON, bad)));
    for (base, (keys, expected)) in files {
        let message = read(&format!("{base}{keys}"), &[]).expect_err(keys).to_string();
        assert!(message.contains(expected) && message.contains("x.toml"), "{keys}\n{message}");
    }
    let message = read(TWO_LAYER, &["training.etta=1"]).unwrap_err().to_string();
    assert!(message.contains("`training.eta`?") && message.contains("--set training.etta=1"));
}

#[test]
fn a_table_with_one_gain_gives_the_diagonal() {
    let keys =
        "teacher = { hidden = 2, noise_std = 0.2 }\nstudent.R = 0.5\ntraining.rule = 'optimal'";
    let mut draft = Draft::from_text(&format!("{TWO_LAYER}{keys}")).set(["training.L={file='L'}"]);
    draft.tables.insert("L".to_owned(), b"alpha,L\n0,1\n2,3".as_slice().into());
    let experiment = draft.read().unwrap();
    let gain = &experiment.cases[0].dynamics.two_layer().unwrap().training.gain;
    assert_eq!(Vec::from_iter(gain.iter().map(|it| it.at(5.0))), [3.0, 0.0, 0.0, 3.0]);
}
