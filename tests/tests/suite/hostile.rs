//! ε_g and the verdict under formulas, inputs and scales that are chosen to defeat them.
//!
//! The truth is the error on test examples, which go through the real networks. Five standard errors at
//! a thousand points raise a false alarm once in 2000 seeds, if the means are normal.

#![expect(clippy::print_stdout, reason = "the tally is the result")]

use std::collections::BTreeMap;
use std::ops::Range;

use orderpar::{Options, Verdict};
use orderpar_tests::{Setup, rows_of};

/// What came of one experiment. A failure begins with "FAULT".
fn endings(setup: &Setup) -> Vec<String> {
    let options = Options::new();
    let outcome = setup.load(&["plot=[{}]"]).run_in_memory(&options).unwrap();
    let tested = setup.load(&["observe.test_examples=4000"]).simulate(&options).unwrap();
    let mut endings = vec![outcome.verdict().to_string()];
    let mut fault =
        |is_there: bool, what| endings.extend(is_there.then(|| format!("FAULT: {what}")));
    fault(outcome.verdict() == Verdict::Disagree, "the built-in theory is blamed");
    for (row, truth) in rows_of(&outcome, "eps_g").zip(rows_of(&tested, "eps_test")) {
        let (Some(mean), Some(sem), Some(made)) = (row.mean, truth.sem, truth.mean) else {
            continue;
        };
        let noise = 5.0 * sem.hypot(row.sem.unwrap());
        fault((mean - made).abs() > noise, "eps_g is not the error that the runs make");
    }
    // A flat table gains nothing from the allowance in α.
    let truth = rows_of(&tested, "eps_test").last().unwrap();
    for factor in [1.0 / 0.9, 1.0 / 1.1].into_iter().filter(|_| truth.mean.is_some()) {
        let wrong = factor * truth.mean.unwrap();
        let claim = setup.claim("wrong.csv", [(0.0, wrong), (2.0 * truth.alpha, wrong)]);
        let last = format!("check.alpha_min={}", 0.9 * truth.alpha);
        let verdict = setup.check(&[&claim, &last, "theory.fluctuations=none"]).verdict();
        let fault = if verdict == Verdict::Agree { "FAULT: " } else { "" };
        endings.push(format!("{fault}wrong by a tenth: {verdict}"));
    }
    endings
}

fn assert_no_fault(seeds: Range<u64>) {
    let mut tally = BTreeMap::<String, Vec<u64>>::new();
    for seed in seeds {
        endings(&Setup::hostile(seed))
            .into_iter()
            .for_each(|it| tally.entry(it).or_default().push(seed));
    }
    for (ending, seeds) in &tally {
        println!("{ending}: {}, such as {:?}", seeds.len(), &seeds[..seeds.len().min(20)]);
    }
    let faults = tally.iter().filter(|it| it.0.starts_with("FAULT"));
    faults.for_each(|(fault, seeds)| panic!("{fault}:\n{}", Setup::hostile(seeds[0]).text()));
    assert!(tally.contains_key("agree") && tally.contains_key("wrong by a tenth: disagree"));
}

#[test]
fn one_of_each_kind_is_right() {
    assert_no_fault(0..6);
}

#[test]
#[ignore = "takes minutes"]
fn five_hundred_are_right() {
    assert_no_fault(0..500);
}
