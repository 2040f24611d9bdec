//! A perceptron's rule against the aligned field.

use super::subject::Subject;
use crate::plot::{Figure, Label, Series, Style};

pub(super) fn figure(subject: &Subject<'_>) -> Figure {
    let mut series = Vec::new();
    for (index, case) in subject.cases() {
        let Some(Some(profile)) = subject.findings.profiles.get(index) else { continue };
        for name in &subject.plot.y {
            let line = profile.iter().map(|&[kappa, modulation, p_correct]| match name.as_str() {
                "modulation" => (kappa, modulation),
                "p_correct" => (kappa, p_correct),
                _ => (kappa, 1.0 - p_correct),
            });
            let (label, style) = (subject.label(case, name), Style::nth(series.len()));
            series.push(Series { label, style, line: line.collect(), ..Series::default() });
        }
    }
    let x = Label::plain("aligned field ").join(Label::symbol("kappa"));
    subject.figure(
        series,
        (x, Some(false)),
        (subject.y_label(), Some(false)),
        "The rule at its starting state.",
    )
}
