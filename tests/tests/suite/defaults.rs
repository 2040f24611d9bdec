//! The methods and the looks that are chosen for a file that names none.
//!
//! All is seeded. A right theory gets `disagree` with a chance under 1%, and the looks are sized so that all four
//! fall short less than once in a hundred.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use orderpar::{ErrorKind, Event, Layout, Options, Outcome, Stored, Verdict};
use orderpar_tests::{Setup, Tally, advised_overrides, assert_ends, first_case, rows_of, summary};

/// Two units that leave their plateau by chance, at a tolerance that takes seconds.
const PLATEAU: &str = "model = 'two-layer'
    teacher.hidden = 2
    student = { Q = 0.5, init = 'random' }
    training.eta = 1.5
    time = { alpha_max = 90, points = 6 }
    simulation.N = 150
    check.tolerance = 0.15";

/// A hundred runs leave the interval about twice as wide as this band.
const NARROW: &str =
    "model = 'perceptron'\ntime.alphas = [1]\nsimulation.N = 200\ncheck.tolerance = 0.008";

fn curves(outcome: &Outcome) -> Vec<u8> {
    let mut bytes = Vec::new();
    outcome.write_csv(&mut bytes, Layout::Tidy).unwrap();
    bytes
}

fn looks(outcome: &Outcome) -> Vec<serde_json::Value> {
    first_case(outcome)["looks"].as_array().unwrap().clone()
}

fn theory_files(directory: &Path) -> usize {
    std::fs::read_dir(directory.join("theory")).unwrap().count()
}

#[test]
fn a_plateau_is_decided_by_the_median_of_the_paths_and_nothing_is_computed_twice() {
    let setup = Setup::new(PLATEAU);
    let (directory, options) = (setup.path("out"), Options::new);
    let outcome = setup.load(&[]).run(&directory, &options()).unwrap();
    assert_ends(&outcome, Verdict::Agree, "chosen: the diffusion, since the 1/N theory ends");
    assert_ends(&outcome, Verdict::Agree, "7 of 7 points judged");
    assert_eq!(first_case(&outcome)["statistic"], "median");
    assert!(looks(&outcome).len() > 1 && outcome.warnings().is_empty(), "{outcome}");
    assert!(!std::fs::read_to_string(directory.join("report.html")).unwrap().contains('`'));

    let kept = theory_files(&directory);
    let again = setup.load(&["title=Again"]).run(&directory, &options()).unwrap();
    assert_eq!((curves(&again), looks(&again)), (curves(&outcome), looks(&outcome)));
    assert_eq!(
        (summary(&again)["examples_computed"].as_u64(), theory_files(&directory)),
        (Some(0), kept)
    );
    let loaded = Stored::open(&directory, [""; 0]).unwrap().outcome(&options()).unwrap();
    assert_eq!((curves(&loaded), looks(&loaded)), (curves(&outcome), looks(&outcome)));

    let by_mean = ["check.statistic=mean", "simulation.budget=0"];
    setup.load(&by_mean).run(&directory, &options()).unwrap();
    assert!(theory_files(&directory) <= kept + 1, "only the trial of one path is new");
    assert!(directory.join("earlier/1/curves.csv").exists(), "the results of more runs are kept");
}

#[test]
fn further_runs_follow_those_of_the_first_look_whatever_the_threads() {
    let setup = Setup::new(NARROW);
    let outcome = setup.check(&[]);
    assert_ends(&outcome, Verdict::Agree, "on the reduced engine");
    let alone = setup.load(&[]).check(&Options::new().threads(1)).unwrap();
    assert_eq!(curves(&alone), curves(&outcome));

    let runs = |outcome: &Outcome| {
        outcome.ensemble(None, None).unwrap().runs("eps_g", &Options::new()).unwrap()
    };
    let named = setup.check(&["simulation.runs=100", "simulation.engine=microscopic"]);
    assert_eq!(runs(&outcome).slice(orderpar::ndarray::s![..100, ..]), runs(&named));
    assert_eq!(runs(&setup.load(&[]).simulate(&Options::new()).unwrap()), runs(&named));
    let mean = rows_of(&outcome, "eps_g").last().unwrap().mean.unwrap();
    assert!((runs(&outcome).mean().unwrap() - mean).abs() < 1e-12);
}

#[test]
fn what_a_file_names_is_what_it_gets() {
    let named = ["simulation.runs=40", "theory.fluctuations=linear", "check.statistic=mean"];
    let outcome = Setup::new(PLATEAU).check(&named);
    assert!(rows_of(&outcome, "eps_g").all(|row| row.runs == 40 && row.predicted_median.is_none()));
    assert!(!outcome.to_string().contains("chosen"), "{outcome}");
    for engine in ["microscopic", "reduced"] {
        let outcome = Setup::new(NARROW).check(&[&format!("simulation.engine={engine}")]);
        let looks = looks(&outcome);
        assert!(looks.len() > 1 && looks.iter().all(|it| it["pooled_runs"] == 0), "{outcome}");
    }
}

#[test]
fn the_budget_bounds_the_looks_and_the_advice_goes_beyond_it() {
    let setup = Setup::new(NARROW);
    assert_eq!(looks(&setup.check(&["simulation.budget=0"])).len(), 1);
    let run =
        |overrides: &[&str]| setup.load(overrides).run(setup.path("out"), &Options::new()).unwrap();
    let outcome = run(&["simulation.budget=1e-6"]);
    assert_ends(&outcome, Verdict::Inconclusive, "beyond `simulation.budget`");
    let advice = advised_overrides(&outcome);
    assert_eq!(run(&Vec::from_iter(advice.iter().map(String::as_str))).verdict(), Verdict::Agree);
    // Another engine may share the directory, since advice can name one.
    run(&["simulation.engine=reduced"]);
}

#[test]
fn a_case_that_needs_paths_is_advised_the_budget_of_its_job() {
    let outcome = Setup::new(PLATEAU).check(&["theory.fluctuations=linear", "simulation.budget=0"]);
    let budget = summary(&outcome)["advice"]["budget"].take();
    assert!(budget.as_u64() > Some(0), "{outcome}");
    assert_eq!(first_case(&outcome)["advice"]["budget"], budget);
}

#[test]
fn a_job_that_is_stopped_in_its_second_look_resumes_there() {
    let setup = Setup::new(NARROW);
    let (experiment, directory) = (setup.load(&["check.tolerance=0.001"]), setup.path("out"));
    let (stop, ended) = (Arc::new(AtomicBool::new(false)), AtomicUsize::new(0));
    let stopping = Options::new().stop_flag(Arc::clone(&stop)).on_event(move |event| match event {
        Event::TrainingEnded => drop(ended.fetch_add(1, Relaxed)),
        Event::Training(share) if share > 0.0 && ended.load(Relaxed) == 1 => {
            stop.store(true, Relaxed)
        }
        _ => {}
    });
    assert_eq!(experiment.run(&directory, &stopping).unwrap_err().kind(), ErrorKind::Interrupted);
    let status = orderpar::status(&directory).unwrap();
    assert!(status.runs_done > 100 && !status.is_complete(), "{status}");

    let whole = experiment.check(&Options::new()).unwrap();
    let (_, merged) = orderpar::merge(&[&directory], None, false, &Options::new()).unwrap();
    assert_eq!((curves(&merged), looks(&merged)), (curves(&whole), looks(&whole)));
    let facts = summary(&merged);
    assert_eq!(
        facts["examples_computed"],
        facts["examples_total"].as_u64().unwrap() - status.examples_done
    );
}

#[test]
fn shards_take_the_first_look_and_their_merge_the_rest() {
    let setup = Setup::new(NARROW);
    let (experiment, directory, options) = (setup.load(&[]), setup.path("out"), Options::new());
    let shard = |name: &str| {
        experiment.run_shard(&directory, name.parse().unwrap(), &options).unwrap().runs_total
    };
    assert_eq!(shard("0/2") + shard("1/2"), 100);
    let (_, merged) = orderpar::merge(&[&directory], None, false, &options).unwrap();
    assert_eq!(curves(&merged), curves(&setup.check(&[])));
    let stored = Stored::open(&directory, ["observe.derived.twice=2*eps_g"]).unwrap();
    let runs = |outcome: &Outcome| outcome.rows().next().unwrap().runs;
    assert_eq!(runs(&stored.statistics(&options).unwrap()), runs(&merged));
}

/// The verdicts of all looks on so many `seeds`, where the truth lies so many `tolerances` off the table at its
/// only point. One point is the hardest case for an intersection-union test.
fn verdicts_at(tolerances: f64, seeds: u64) -> Tally {
    let setup = Setup::new(NARROW);
    let (alpha, right) = setup.learning_curve(&[])[0];
    let claim = setup.claim("edge.csv", [(alpha, right / (1.0 + 0.008 * tolerances))]);
    let options = Options::new().threads(1);
    Tally::of(0..seeds, |seed| {
        let overrides = [&claim, "simulation.budget=0.05", &format!("simulation.seed={seed}")];
        vec![setup.load(&overrides).check(&options).unwrap().verdict().to_string()]
    })
}

/// At a rate of 1%, more than two of these 40 are false with a chance under 1%.
#[test]
fn the_looks_together_seldom_decide_at_the_edge_of_the_band() {
    let (edge, right) = (verdicts_at(1.0, 40), verdicts_at(0.0, 20));
    assert!(edge.count("inconclusive") >= 38 && right.count("agree") >= 19, "{edge}{right}");
}

#[test]
#[ignore = "takes minutes"]
#[expect(clippy::print_stdout, reason = "the tally is the result")]
fn the_calibration_of_all_looks_at_one_point_holds_on_both_edges() {
    for tolerances in [0.0, 1.0, -1.0] {
        let tally = verdicts_at(tolerances, 2000);
        println!("{tolerances} tolerances off:\n{tally}");
        assert!(tally.count("disagree") <= 20 && (tolerances == 0.0 || tally.count("agree") <= 20));
    }
}

#[test]
#[ignore = "takes minutes"]
fn committees_as_a_newcomer_writes_them_agree_at_every_point() {
    for keys in [
        "teacher.hidden = 3\nstudent = { Q = 0.01, init = 'random' }\ntime.alpha_max = 400",
        "teacher.hidden = 2\nstudent = { Q = 0.5, init = 'random' }\ntime.alpha_max = 150\nsimulation.N = 500",
        "teacher.hidden = 3\nstudent = { Q = 0.01, R = { normal = 1e-3 } }\ntime.alpha_max = 400
        simulation.engine = 'reduced'",
    ] {
        let outcome = Setup::new(&format!("model = 'two-layer'\n{keys}")).check(&[]);
        assert_ends(&outcome, Verdict::Agree, "51 of 51 points judged");
    }
}
