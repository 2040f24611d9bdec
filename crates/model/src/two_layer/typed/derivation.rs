//! The step of a typed model, written out for its user.

use orderpar_math::numbers::rounded;

use super::TypedRule;
use crate::Schedule;
use crate::two_layer::Training;

impl TypedRule {
    /// What one example adds to each vector and each scalar under the rates of `training`, a term to a line.
    pub fn derivation(&self, training: &Training) -> String {
        let expansion = &self.expansion;
        let (texts, shared) = expansion.graph.texts(&expansion.step.1, &expansion.names);
        let rate = |rate: &Schedule| {
            rate.constant().map_or("eta(alpha)".to_owned(), |it| rounded(it, 10).to_string())
        };
        let of_unit = |unit: usize, along: String| {
            (format!("J_{}", unit + 1), rate(&training.eta[unit]), format!(" * {along}"))
        };
        let input = |token: usize| {
            expansion.tokens.map_or("input".to_owned(), |_| format!("input_{}", token + 1))
        };
        let vector = |vector: usize| match vector.checked_sub(self.teachers) {
            Some(unit) => format!("J_{}", unit + 1),
            None => format!("B_{}", vector + 1),
        };
        let units = self.students();
        let pushes =
            (0..units * self.tokens()).map(|push| of_unit(push % units, input(push / units)));
        let mixings = self.mixings().iter().map(|&(unit, added)| of_unit(unit, vector(added)));
        let scalars = self.scalars().iter().zip(training.second_layer.rates());
        let scalars = scalars.map(|(scalar, own)| (scalar.to_string(), rate(own), String::new()));

        let mut texts = texts.into_iter();
        let mut lines = |terms: Vec<(String, String, String)>| {
            let terms = terms.into_iter().zip(&mut texts).filter(|it| it.1 != "0");
            let factor =
                |text: String| if text.contains([' ', '-']) { format!("({text})") } else { text };
            Vec::from_iter(terms.map(|((name, rate, along), text)| {
                format!("  {name} += {rate}/N * {}{along}\n", factor(text))
            }))
        };
        let sections = [
            ("pushes", lines(pushes.collect())),
            ("mixing", lines(mixings.collect())),
            ("scalars", lines(scalars.collect())),
            ("where", shared.iter().map(|(name, text)| format!("  {name} = {text}\n")).collect()),
        ];
        let filled = sections.into_iter().filter(|it| it.0 == "pushes" || !it.1.is_empty());
        filled.map(|(heading, lines)| format!("{heading}\n{}", lines.concat())).collect()
    }
}
