//! JUnit XML, which CI services show as a list of tests.

use orderpar_compare::{CaseResult, Verdict};
use orderpar_model::Experiment;

use crate::Findings;
use crate::findings::{reasons_of, unjudged_columns};
use crate::markup::{Escaped, put};

/// One experiment file, and its findings or the error that it gave.
pub struct Suite<'a> {
    /// The file or preset.
    pub name: &'a str,
    /// What came of it.
    pub outcome: Result<(&'a Experiment, &'a Findings), String>,
}

/// A case, or a file that could not be checked.
struct Test<'a> {
    name: &'a str,
    ending: Ending,
    /// What was judged, and any warnings.
    output: Vec<String>,
}

enum Ending {
    Passed,
    Skipped,
    Failed(Verdict, Vec<String>),
    Error(String),
}

/// A test suite for each file and a test for each case. Anything but `agree` fails, as it does the
/// exit code.
pub fn junit(suites: &[Suite<'_>]) -> String {
    let (mut body, mut all, mut total_seconds) = (String::new(), Vec::new(), 0.0);
    for suite in suites {
        let (title, seconds, tests) = match &suite.outcome {
            Ok((experiment, findings)) => (
                experiment.title.as_str(),
                findings.provenance.seconds,
                tests(experiment, findings),
            ),
            Err(message) => {
                let ending = Ending::Error(message.clone());
                (suite.name, 0.0, vec![Test { name: "experiment", ending, output: Vec::new() }])
            }
        };
        let skipped = tests.iter().filter(|test| matches!(test.ending, Ending::Skipped)).count();
        let file = suite.name.trim_start_matches("./");
        put!(
            body,
            "  <testsuite name=\"{}\" {} skipped=\"{skipped}\" time=\"{seconds:.3}\" file=\"{}\">\n",
            Escaped(title),
            counts(&tests),
            Escaped(file)
        );
        // The cases are trained together, so none has a time of its own.
        body.extend(tests.iter().map(|test| test.element(file, seconds / tests.len() as f64)));
        body.push_str("  </testsuite>\n");
        all.extend(tests);
        total_seconds += seconds;
    }
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuites name=\"orderpar\" {} time=\"{total_seconds:.3}\">\n{body}</testsuites>\n",
        counts(&all)
    )
}

fn counts(tests: &[Test<'_>]) -> String {
    let failures = tests.iter().filter(|test| matches!(test.ending, Ending::Failed(..))).count();
    let errors = tests.iter().filter(|test| matches!(test.ending, Ending::Error(_))).count();
    format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\"", tests.len())
}

/// Reporters take what follows the last dot for the class, so the name keeps no dot.
fn class_name(file: &str) -> String {
    let stem = file.rsplit_once('.').filter(|(_, end)| end.eq_ignore_ascii_case("toml"));
    stem.map_or(file, |(stem, _)| stem).replace('.', "_")
}

impl Test<'_> {
    fn element(&self, file: &str, seconds: f64) -> String {
        let problem = |element: &str, kind: &str, text: &str| {
            let message = Escaped(text.lines().next().unwrap_or_default());
            format!(
                "<{element} type=\"{kind}\" message=\"{message}\">{}</{element}>",
                Escaped(text)
            )
        };
        let mut inner = match &self.ending {
            Ending::Passed => String::new(),
            Ending::Skipped => "<skipped message=\"theory alone\"/>".to_owned(),
            Ending::Failed(verdict, reasons) => {
                let text = format!("{verdict}: {}", reasons.join("\n"));
                problem("failure", &verdict.to_string(), &text)
            }
            Ending::Error(message) => problem("error", "error", message),
        };
        if !self.output.is_empty() {
            put!(inner, "<system-out>{}</system-out>", Escaped(&self.output.join("\n")));
        }
        format!(
            "    <testcase classname=\"{}\" name=\"{}\" file=\"{}\" time=\"{seconds:.3}\">{inner}</testcase>\n",
            Escaped(&class_name(file)),
            Escaped(self.name),
            Escaped(file)
        )
    }
}

fn tests<'a>(experiment: &'a Experiment, findings: &'a Findings) -> Vec<Test<'a>> {
    let is_judged = findings.is_judged();
    let advice = findings.advice.as_ref().map(|job| job.sentence(experiment));
    let ending = |result: &CaseResult| match &result.judgement {
        Some(judgement) if judgement.verdict == Verdict::Agree => Ending::Passed,
        Some(judgement) => {
            let advice = advice.clone().filter(|_| judgement.effort().is_some());
            Ending::Failed(
                judgement.verdict,
                reasons_of(result).into_iter().chain(advice).collect(),
            )
        }
        None if is_judged => Ending::Skipped,
        None => Ending::Failed(findings.verdict(), findings.reasons(experiment)),
    };
    let output = |result: &CaseResult| {
        let coverage = result.judgement.iter().map(|judgement| judgement.coverage.to_string());
        let warnings = result.warnings.iter().map(|warning| format!("warning: {warning}"));
        coverage.chain(unjudged_columns(result)).chain(warnings).collect()
    };
    let cases = findings.by_case(experiment);
    cases
        .map(|(case, it)| Test { name: &case.name, ending: ending(it), output: output(it) })
        .collect()
}
