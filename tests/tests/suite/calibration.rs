//! How often each verdict comes out, over 200 seeds, for right and for wrong theories.
//!
//! It prints the rows of the table in `docs/verdict.md`.

#![expect(clippy::print_stdout, reason = "the table is the result")]

use std::collections::BTreeMap;

use orderpar::{Options, Row, Verdict};
use orderpar_tests::{Setup, advised_overrides, first_case, gaussian_rows, rows_of, saved};

const SEEDS: usize = 200;

/// A row of the table.
struct Model {
    name: &'static str,
    /// The last α, and that at which the tail begins.
    end: f64,
    tail: f64,
    eta: f64,
    keys: &'static str,
}

macro_rules! calibration {
    ($($test:ident: $name:literal, $end:literal, $tail:literal, $eta:literal, $keys:literal;)*) => {
        $(#[test]
        #[ignore = "takes minutes"]
        fn $test() {
            calibrate(&Model { name: $name, end: $end, tail: $tail, eta: $eta, keys: $keys });
        })*
    };
}

calibration! {
    rosenblatt: "Rosenblatt", 20.0, 5.0, 1.0, "model = 'perceptron'\nstudent.Q = 1\ntraining.rule = 'rosenblatt'";
    adatron: "AdaTron", 20.0, 5.0, 1.0, "model = 'perceptron'\nstudent.Q = 1\ntraining.rule = 'adatron'";
    y_network: "Y-network", 20.0, 10.0, 1.0,
        "model = 'two-layer'\nteacher.T = 2\nstudent.w = 0.5\ntraining.second_layer = 'slow'";
    committee: "committee", 20.0, 10.0, 1.0,
        "model = 'two-layer'\nteacher = { T = [1, 2], noise_std = 0.2 }\nstudent = { Q = 0.5, R = 0.3 }";
    diffusion: "plateau, under the diffusion", 70.0, 35.0, 1.5,
        "model = 'two-layer'\nteacher.hidden = 2\nstudent.Q = [0.3, 0.5]\ntheory = { fluctuations = 'diffusion', paths = 1000 }\ncheck.tolerance = 0.15";
}

/// Each piece of advice would need paths of its own, so all seeds then take these settings.
const WITH_PATHS: [&str; 2] = ["simulation.N=400", "simulation.runs=1000"];

/// The looks of the defaults, within a budget that 200 seeds can afford.
const BY_DEFAULT: [&str; 4] =
    ["!simulation.runs", "!simulation.engine", "simulation.N=400", "simulation.budget=2"];

fn has_paths(model: &Model) -> bool {
    model.keys.contains("diffusion")
}

/// The counts of agree, inconclusive and disagree.
#[derive(Default)]
struct Tally([usize; 3]);

impl Tally {
    fn add(&mut self, verdict: Verdict) {
        let kinds = [Verdict::Agree, Verdict::Inconclusive, Verdict::Disagree];
        self.0[kinds.iter().position(|&kind| kind == verdict).unwrap()] += 1;
    }
}

/// The overrides that make the theory wrong in each way at N = `size`, and the most that the wrong η moves ε_g.
fn wrong_theories(model: &Model, setup: &Setup, size: u64) -> ([String; 3], f64) {
    // Each α, the limit there, and what the runs are set against: the limit again, or the paths.
    let curve = |eta: f64| {
        let overrides = [
            "time.points=210".to_owned(),
            format!("time.alpha_max={}", 1.05 * model.end),
            format!("training.eta={eta}"),
            format!("simulation.N={size}"),
        ];
        let outcome = setup
            .load(&overrides.each_ref().map(String::as_str))
            .finite_size_theory(&Options::new())
            .unwrap();
        let point = |row: Row<'_>| {
            let limit = row.theory.unwrap();
            (row.alpha, limit, limit + row.predicted_median.and(row.predicted_bias).unwrap_or(0.0))
        };
        Vec::from_iter(rows_of(&outcome, "eps_g").map(point))
    };
    let edge = if has_paths(model) { 1.15 } else { 1.05 };
    let (right, faster) = (curve(model.eta), curve(1.1 * model.eta));
    let at_tail = right.iter().find(|point| point.0 >= model.tail).unwrap().2;
    // A table takes the paths with it, so it is the limit plus the error.
    let claim = |name: &str, wrong: &dyn Fn(usize, f64) -> f64| {
        let points = right
            .iter()
            .enumerate()
            .map(|(index, &(alpha, limit, centre))| (alpha, limit + wrong(index, centre) - centre));
        setup.claim(&format!("{name}-{size}.csv"), points)
    };
    let theories = [
        claim("rate", &|index, _| faster[index].2),
        claim("tail", &|_, eps_g| eps_g * (eps_g / at_tail).min(1.0).sqrt()),
        claim("edge", &|index, eps_g| if index > 0 { eps_g / edge } else { eps_g }),
    ];
    (theories, right.iter().zip(&faster).map(|(a, b)| (b.2 / a.2 - 1.0).abs()).fold(0.0, f64::max))
}

fn calibrate(model: &Model) {
    let Model { name, end, eta, keys, .. } = model;
    let linear = if has_paths(model) { "" } else { "\ntheory.fluctuations = 'linear'" };
    let setup = Setup::new(&format!(
        "time = {{ alpha_max = {end}, points = 10 }}\nsimulation = {{ N = 100, runs = 30, engine = 'reduced' }}\ntraining.eta = {eta}\ncheck.statistic = 'mean'\n{keys}{linear}"
    ));
    let (mut tallies, mut by_size) = (<[Tally; 7]>::default(), BTreeMap::new());
    let options = Options::new();
    let check = |overrides: &[&str]| setup.load(overrides).check(&options).unwrap();
    for seed in 0..SEEDS {
        let seed = format!("simulation.seed={seed}");
        let pilot = check(&[&seed]);
        tallies[0].add(pilot.verdict());
        let (size, advice) = match has_paths(model) {
            true => (400, WITH_PATHS.map(String::from).to_vec()),
            false => (
                first_case(&pilot)["advice"]["N"].as_u64().unwrap_or(100),
                advised_overrides(&pilot),
            ),
        };
        let advised = Vec::from_iter(advice.iter().chain([&seed]).map(String::as_str));
        tallies[1].add(check(&advised).verdict());
        let (theories, _) =
            by_size.entry(size).or_insert_with(|| wrong_theories(model, &setup, size));
        for (tally, theory) in tallies[2..5].iter_mut().zip(theories) {
            tally.add(check(&[&advised[..], &[theory]].concat()).verdict());
        }
        let ([.., edge], _) =
            by_size.entry(400).or_insert_with(|| wrong_theories(model, &setup, 400));
        let more_paths = has_paths(model).then_some("!theory.paths");
        let open = Vec::from_iter(BY_DEFAULT.into_iter().chain([&*seed]).chain(more_paths));
        tallies[5].add(check(&[&open[..], &["!check.statistic"]].concat()).verdict());
        tallies[6].add(check(&[&open[..], &[edge]].concat()).verdict());
    }
    let shift = by_size.values().next().unwrap().1;
    let cells = tallies.each_ref().map(|Tally([agree, inconclusive, disagree])| {
        format!("{agree} / {inconclusive} / {disagree}")
    });
    println!("| {name} | {} | {:.1}% |", cells.join(" | "), 100.0 * shift);

    let [pilot, advised, rate, tail, edge, by_default, edge_by_default] =
        tallies.map(|tally| tally.0);
    assert!(
        100 * pilot[2].max(advised[2]).max(by_default[2]) <= SEEDS,
        "a right theory was rejected too often"
    );
    assert!(10 * advised[0] >= 9 * SEEDS, "the advice did not decide");
    assert!(
        100 * edge[0].max(edge_by_default[0]) <= SEEDS,
        "a theory at the edge of the band was accepted too often"
    );
    assert_eq!(tail[0], 0, "a wrong tail was accepted");
    // A curve that η moves by less than the tolerance does agree, by the definition of the word.
    assert!(rate[0] == 0 || shift < 0.05, "a wrong rate was accepted");
}

/// The verdicts on each seed's experiment, at a tolerance so tight that its gaps reach the control. A table of the theory at
/// twice the rate is tried on a tenth of the seeds.
fn calibrate_control(name: &str, eta: f64, setup: impl Fn(u64) -> Setup + Sync) {
    let tally = orderpar_tests::Tally::of(0..SEEDS as u64, |seed| {
        let (setup, own) =
            (setup(seed), [format!("simulation.seed={seed}"), format!("training.eta={eta}")]);
        let keys = [&*own[0], &own[1], "check.tolerance=0.02"];
        let right = setup.check(&keys);
        let was_asked = ["same spectrum", "quarter of the rates"]
            .iter()
            .any(|words| right.to_string().contains(words));
        let wrong = seed.is_multiple_of(10).then(|| {
            let faster = setup.learning_curve(&[keys[0], &format!("training.eta={}", 2.0 * eta)]);
            format!(
                "wrong: {}",
                setup.check(&[&keys[..], &[&setup.claim("wrong.csv", faster)]].concat()).verdict()
            )
        });
        let right = format!(
            "right: {}{}",
            right.verdict(),
            if was_asked { ", by the control" } else { "" }
        );
        wrong.into_iter().chain([right]).collect()
    });
    println!("{name}\n{tally}");
    assert!(
        100 * tally.count("right: disagree") <= SEEDS
            && 20 * tally.count("wrong: disagree") >= SEEDS
    );
}

/// The rows are Gaussian and many, so no gap is theirs.
#[test]
#[ignore = "takes minutes"]
fn the_gaussian_twin() {
    let text = "model = 'two-layer'\ndata.file = 'rows.npy'\nteacher.noise_std = 0.2
        student = { Q = 0.5, R = 0.2 }\ntime.alphas = [2, 6]\nsimulation.runs = 200";
    for (name, power) in [("sloping", 0.5), ("steep", 1.0)] {
        calibrate_control(name, 1.5, |seed| {
            let rows =
                gaussian_rows((3000, 15), seed, |_, column| (1.0 + column as f64).powf(-power));
            Setup::new(text).with("rows.npy", saved(&rows))
        });
    }
}

/// Each seed has another shared start.
#[test]
#[ignore = "takes minutes"]
fn the_slower_control() {
    let text = "model = 'two-layer'\nteacher = { hidden = 2, v = 0.5, noise_std = 0.1 }\ntheory.eta_squared = 'none'
        student = { hidden = 8, w = 0.125, init = 'shared' }\nsimulation = { N = 3, runs = 200 }";
    for (name, eta) in [("small steps", 0.5), ("large steps", 4.0)] {
        let time = format!("time = {{ alpha_max = {}, points = 4 }}", 160.0 / eta);
        calibrate_control(name, eta, |_| Setup::new(&format!("{text}\n{time}")));
    }
}
