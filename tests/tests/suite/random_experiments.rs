//! The built-in theory against random valid experiments, where finite size is at its worst.
//!
//! The whole study prints the figures of `docs/verdict.md`.

#![expect(clippy::print_stdout, reason = "the tally is the result")]

use std::ops::Range;

use orderpar::{ErrorKind, Options, Outcome, Verdict};
use orderpar_tests::{Setup, Tally, advised_overrides, summary};

/// Advice is followed where it asks for no more examples a case than this.
const AFFORDABLE_EXAMPLES: f64 = 3e5 * 30.0;

fn tally(seeds: Range<u64>) -> Tally {
    Tally::of(seeds, |seed| endings(&Setup::random(seed)))
}

/// The verdict, then what comes of following its advice, or of a theory that is wrong by half.
fn endings(setup: &Setup) -> Vec<String> {
    let (experiment, options) = (setup.load(&[]), Options::new());
    let outcome = match experiment.run(setup.path("results"), &options) {
        Ok(outcome) => outcome,
        // A run can reach a state in which its rule has no step.
        Err(error) if error.kind() == ErrorKind::BadInput => return vec!["refused".to_owned()],
        Err(error) => panic!("{}\n{error}", setup.text()),
    };
    let searched = setup
        .text()
        .contains("optimize.")
        .then(|| experiment.optimize(setup.path("best"), &options));
    let failed_search =
        searched.and_then(Result::err).filter(|it| it.kind() != ErrorKind::BadInput);
    if let Some(error) = &failed_search {
        println!("{}\n{error}\n", setup.text());
    }
    let sequel = match outcome.verdict() {
        Verdict::Agree => wrong_by_half(setup, &outcome).map(|it| format!("wrong by half: {it}")),
        Verdict::Inconclusive => as_advised(setup, &outcome).map(|it| format!("as advised: {it}")),
        _ => {
            println!("{}\n{outcome}\n", setup.text());
            None
        }
    };
    let search = failed_search.map(|_| "search failed".to_owned());
    std::iter::once(outcome.verdict().to_string()).chain(sequel).chain(search).collect()
}

fn as_advised(setup: &Setup, outcome: &Outcome) -> Option<Verdict> {
    let advice = summary(outcome)["advice"].take();
    let examples = advice["runs"].as_f64()? * advice["N"].as_f64()? * outcome.rows().last()?.alpha;
    let is_cheap = examples < AFFORDABLE_EXAMPLES
        && (setup.text().contains("'reduced'") || advice["N"].as_f64()? < 1000.0);
    let overrides = advised_overrides(outcome);
    let experiment = setup.load(&overrides.iter().map(String::as_str).collect::<Vec<_>>());
    is_cheap.then(|| experiment.check(&Options::new()).ok())?.map(|outcome| outcome.verdict())
}

/// The verdict on 1.5 times the ε_g that has just agreed, unless the file itself would forgive that.
fn wrong_by_half(setup: &Setup, outcome: &Outcome) -> Option<Verdict> {
    if ["start_alpha", "[[case]]", "check.absolute"].iter().any(|key| setup.text().contains(key)) {
        return None;
    }
    let size = outcome.rows().last()?.size;
    let rows = outcome.rows().filter(|row| row.observable == "eps_g" && row.size == size);
    let claim =
        setup.claim("wrong.csv", rows.filter_map(|row| Some((row.alpha, 1.5 * row.theory?))));
    Some(setup.check(&[&claim, "check.observables=eps_g"]).verdict())
}

/// A right theory is blamed at most twice in a thousand, so twice in these eight once in 9000.
#[test]
fn a_slice_blames_no_right_theory_and_rejects_wrong_ones() {
    let tally = tally(0..8);
    assert!(tally.count("disagree") + tally.count("as advised: disagree") <= 1, "{tally}");
    assert!(tally.count("wrong by half: disagree") >= 1, "{tally}");
    assert_eq!(tally.count("wrong by half: agree") + tally.count("search failed"), 0, "{tally}");
}

#[test]
#[ignore = "takes minutes"]
fn two_hundred_blame_a_right_theory_at_most_once() {
    let tally = tally(0..200);
    println!("{tally}");
    assert!(tally.count("disagree") + tally.count("as advised: disagree") <= 1);
    assert!(tally.count("as advised: agree") >= 4 * tally.count("as advised: inconclusive"));
    assert!(
        tally.count("wrong by half: disagree") >= 9 * tally.count("wrong by half: inconclusive")
    );
    assert_eq!(tally.count("wrong by half: agree") + tally.count("search failed"), 0);
}

#[test]
#[ignore = "takes minutes"]
fn sixty_typed_models_blame_a_right_theory_at_most_once() {
    let tally = Tally::of(0..60, |seed| endings(&Setup::random_typed(seed)));
    println!("{tally}");
    assert!(tally.count("disagree") + tally.count("as advised: disagree") <= 1);
    assert!(tally.count("agree") >= 30 && tally.count("wrong by half: disagree") >= 10);
    assert_eq!(tally.count("wrong by half: agree") + tally.count("refused"), 0);
}

#[test]
#[ignore = "takes minutes"]
fn a_hundred_with_adam_averages_or_real_inputs_blame_a_right_theory_at_most_once() {
    let tally = Tally::of(0..100, |seed| endings(&Setup::random_inputs(seed)));
    println!("{tally}");
    assert!(tally.count("disagree") + tally.count("as advised: disagree") <= 1);
    assert!(tally.count("agree") >= 30 && tally.count("wrong by half: disagree") >= 10);
    assert_eq!(tally.count("wrong by half: agree") + tally.count("refused"), 0);
}

/// The experiment of `seed` at an N of 200 or more, with its methods and runs left to the defaults.
fn ending_by_default(seed: u64) -> Option<String> {
    let setup = Setup::random(seed);
    // A table of eigenvalues fixes N.
    if setup.text().contains("data.spectrum.file") {
        return None;
    }
    let size = format!("simulation.N={}", [200, 300, 500, 1000][seed as usize % 4]);
    let open = [
        "!simulation.runs",
        "!simulation.budget",
        "!simulation.engine",
        "!theory.fluctuations",
        "!theory.paths",
        "!check.statistic",
    ];
    let outcome = setup.load(&[&open[..], &[&size]].concat()).check(&Options::new());
    let Ok(outcome) = outcome else { return Some("refused, or no theory".to_owned()) };
    let reasons = outcome.reasons().join("\n");
    if ["diverge", "theory stops early"].iter().any(|words| reasons.contains(words)) {
        return Some("diverged, or the theory ends".to_owned());
    }
    if outcome.verdict() != Verdict::Agree {
        println!("{size}\n{}\n{outcome}\n", setup.text());
    }
    Some(outcome.verdict().to_string())
}

#[test]
#[ignore = "takes minutes"]
fn the_defaults_decide_nine_in_ten_of_two_hundred() {
    let tally = Tally::of(0..200, |seed| Vec::from_iter(ending_by_default(seed)));
    println!("{tally}");
    assert!(
        tally.count("agree") >= 9 * tally.count("inconclusive") && tally.count("disagree") <= 1
    );
}

/// `theory.file` and `theory.columns` replace the built-in theory, so the files go without them.
#[test]
fn every_key_is_drawn() {
    let setups = (0..2000)
        .map(Setup::random)
        .chain((0..100).map(Setup::random_typed))
        .chain((0..50).map(Setup::random_inputs));
    let drawn: String = setups.map(|setup| setup.text()).collect();
    let schema: serde_json::Value = serde_json::from_str(&orderpar::schema()).unwrap();
    for (name, table) in schema["properties"].as_object().unwrap() {
        let keys = table.get("items").unwrap_or(table)["properties"].as_object();
        for key in keys.into_iter().flat_map(|keys| keys.keys()).filter(|_| name != "case") {
            let written =
                if name == "plot" { format!("\n{key} =") } else { format!("{name}.{key}") };
            let is_exempt = ["theory.file", "theory.columns"].contains(&written.as_str());
            assert!(is_exempt || drawn.contains(&written), "no experiment sets {name}.{key}");
        }
    }
}
