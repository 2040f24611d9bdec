//! JUnit XML, which CI services show as a list of tests.

use orderpar_compare::{CaseResult, Verdict};
use orderpar_model::Experiment;

use crate::Findings;
use crate::findings::reasons_of;
use crate::markup::{Escaped, put};

/// One experiment file, and its findings or the error that it gave.
pub struct Suite<'a> {
    /// The file or preset.
    pub name: &'a str,
    /// What came of it.
    pub outcome: Result<(&'a Experiment, &'a Findings), String>,
}

/// How a test ended, if it did not pass: the element, its type and its text.
type Problem = Option<(&'static str, String, String)>;

/// A test suite for each file and a test for each case. Anything but `agree` fails, as it does the
/// exit code.
pub fn junit(suites: &[Suite<'_>]) -> String {
    let mut body = String::new();
    let mut totals = [0; 3];
    for suite in suites {
        let (title, seconds, tests) = match &suite.outcome {
            Ok((experiment, findings)) => (
                experiment.title.as_str(),
                findings.provenance.seconds,
                tests(experiment, findings),
            ),
            Err(message) => (
                suite.name,
                0.0,
                vec![("experiment", Some(("error", "error".to_owned(), message.clone())))],
            ),
        };
        let count = |wanted| {
            tests
                .iter()
                .filter(|test| test.1.as_ref().is_some_and(|problem| problem.0 == wanted))
                .count()
        };
        let counts = [tests.len(), count("failure"), count("error")];
        totals = [0, 1, 2].map(|index| totals[index] + counts[index]);
        let (file, title) = (Escaped(suite.name), Escaped(title));
        put!(
            body,
            "  <testsuite name=\"{title}\" {} skipped=\"{}\" time=\"{seconds:.3}\">\n",
            attributes(counts),
            count("skipped")
        );
        for (name, problem) in &tests {
            put!(body, "    <testcase classname=\"{file}\" name=\"{}\"", Escaped(name));
            match problem {
                None => body.push_str("/>\n"),
                Some(("skipped", _, text)) => {
                    put!(body, "><skipped message=\"{}\"/></testcase>\n", Escaped(text))
                }
                Some((element, kind, text)) => {
                    let (message, text) =
                        (Escaped(text.lines().next().unwrap_or_default()), Escaped(text));
                    put!(
                        body,
                        "><{element} type=\"{kind}\" message=\"{message}\">{text}</{element}></testcase>\n"
                    );
                }
            }
        }
        body.push_str("  </testsuite>\n");
    }
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"orderpar\" {}>\n{body}</testsuites>\n",
        attributes(totals)
    )
}

fn attributes([tests, failures, errors]: [usize; 3]) -> String {
    format!("tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\"")
}

fn tests<'a>(experiment: &'a Experiment, findings: &'a Findings) -> Vec<(&'a str, Problem)> {
    let failure = |verdict: Verdict, reasons: Vec<String>| {
        Some(("failure", verdict.to_string(), format!("{verdict}: {}", reasons.join("\n"))))
    };
    let is_judged = findings.is_judged();
    let problem =
        |result: &CaseResult| match result.judgement.as_ref().map(|judgement| judgement.verdict) {
            Some(Verdict::Agree) => None,
            Some(verdict) => failure(verdict, reasons_of(result, |_| true)),
            None if is_judged => Some(("skipped", String::new(), "theory alone".to_owned())),
            None => failure(findings.verdict(), findings.reasons(experiment)),
        };
    findings
        .by_case(experiment)
        .map(|(case, result)| (case.name.as_str(), problem(result)))
        .collect()
}
