//! ε_g and the verdict under formulas, inputs and scales that are chosen to defeat them.
//!
//! The truth is the error on test examples, which go through the real networks. Five standard errors at
//! a thousand points raise a false alarm once in 2000 seeds, if the means are normal.

#![expect(clippy::print_stdout, reason = "the tally is the result")]

use std::ops::Range;

use orderpar::{Error, ErrorKind, Options, Verdict};
use orderpar_tests::{Setup, Tally, rows_of};

/// What came of one experiment. A failure begins with "FAULT".
fn endings(seed: u64) -> Result<Vec<String>, Error> {
    let (setup, options) = (Setup::hostile(seed), Options::new().threads(1));
    let outcome = setup.load(&["plot=[{}]"]).run_in_memory(&options)?;
    let tested = setup.load(&["observe.test_examples=2000"]).simulate(&options)?;
    let mut endings = vec![outcome.verdict().to_string()];
    let mut note = |is_so: bool, what: &str| endings.extend(is_so.then(|| what.to_owned()));
    note(outcome.verdict() == Verdict::Disagree, "FAULT: the built-in theory is blamed");
    note(outcome.warnings().concat().contains("measured on examples"), "eps_g is measured");
    note(rows_of(&outcome, "eps_g").any(|row| row.theory.is_none()), "the theory declines");
    for (row, truth) in rows_of(&outcome, "eps_g").zip(rows_of(&tested, "eps_test")) {
        let (Some(mean), Some(sem), Some(made)) = (row.mean, truth.sem, truth.mean) else {
            continue;
        };
        let noise = 5.0 * sem.hypot(row.sem.unwrap());
        note((mean - made).abs() > noise, "FAULT: eps_g is not the error that the runs make");
    }
    // A flat table gains nothing from the allowance in α.
    let truth = rows_of(&tested, "eps_test").last().unwrap();
    let (Some(mean), Some(sem)) = (truth.mean, truth.sem) else { return Ok(endings) };
    // The truth has an error of its own, so the table is off by a tenth and by that.
    let wrong = [(mean + 4.0 * sem) / 0.9, (mean - 4.0 * sem) / 1.1][(seed / 6 % 2) as usize];
    let claim = setup.claim("wrong.csv", [(0.0, wrong), (2.0 * truth.alpha, wrong)]);
    let last = format!("check.alpha_min={}", 0.9 * truth.alpha);
    let verdict =
        setup.load(&[&claim, &last, "theory.fluctuations=none"]).check(&options)?.verdict();
    note(verdict == Verdict::Agree, "FAULT: a theory that is wrong by a tenth agrees");
    note(true, &format!("wrong by a tenth: {verdict}"));
    Ok(endings)
}

fn assert_no_fault(seeds: Range<u64>) {
    // A field can fall on the very pole of a formula.
    let refused = |error: Error| {
        vec![if error.kind() == ErrorKind::BadInput {
            "refused".into()
        } else {
            format!("FAULT: {error}")
        }]
    };
    let tally = Tally::of(seeds, |seed| endings(seed).unwrap_or_else(refused));
    println!("{tally}");
    assert!(
        tally.count("FAULT") == 0
            && tally.count("agree") > 0
            && tally.count("wrong by a tenth") > 0
    );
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
