//! Reads units, targets and losses: by name, or as formulas.

use orderpar_math::suggest::nearest;
use orderpar_model::two_layer::{Formula, LOSS_VARIABLES, Loss, Unit};

use crate::choices;
use crate::entry::{Entry, canonical_choice};
use crate::error::Parsed;

pub(crate) fn unit(entry: &Entry<'_>) -> Parsed<Unit> {
    named_or_typed(entry, &choices::units(), &["x"], Unit::typed)
}

/// A loss with one of these `names`, or a typed one.
pub(crate) fn loss(entry: &Entry<'_>, names: &[(&str, Loss)]) -> Parsed<Loss> {
    named_or_typed(entry, names, &LOSS_VARIABLES, Loss::typed)
}

/// A formula in the fields of so many teacher `units`.
pub(crate) fn target(entry: &Entry<'_>, units: usize) -> Parsed<Formula> {
    let (text, fields) = (entry.text()?, Vec::from_iter((1..=units).map(|n| format!("y_{n}"))));
    if let Some(highest) = highest_field(entry).filter(|&highest| highest > units) {
        return Err(entry.error(format!(
            "uses y_{highest}, but the teacher has {units} hidden units; give `teacher.hidden` and \
             `teacher.T` as many as it uses"
        )));
    }
    Ok(Formula::new(entry.key, &fields, entry.expression(&text, &fields)?))
}

/// The highest n of any y_n in a target.
pub(crate) fn highest_field(entry: &Entry<'_>) -> Option<usize> {
    let names = entry.value.as_str()?.split(|c: char| !c.is_alphanumeric() && c != '_');
    names.filter_map(|name| name.strip_prefix("y_")?.parse().ok()).max()
}

/// One of `names`, or else a formula in `variables`, which must use the first of them.
fn named_or_typed<T: Clone>(
    entry: &Entry<'_>,
    names: &[(&str, T)],
    variables: &[&str],
    typed: impl Fn(Formula) -> T,
) -> Parsed<T> {
    let (words, in_variables) = (choices::words(names), variables.join(" and "));
    let wanted = format!("one of {}, or a formula in {in_variables}", words.join(", "));
    let text = entry.value.as_str().ok_or_else(|| entry.expected(&wanted))?;
    if let Some((_, named)) = names.iter().find(|(name, _)| *name == canonical_choice(text)) {
        return Ok(named.clone());
    }
    let is_word = text.trim().chars().all(|c| c.is_alphabetic() || "_- ".contains(c));
    match entry.expression(text, variables) {
        Ok(expression) if expression.uses(0) => {
            Ok(typed(Formula::new(entry.key, variables, expression)))
        }
        Ok(_) => Err(entry.expected(format!("a formula that uses {}", variables[0]))),
        Err(_) if is_word => {
            let hint = nearest(text, words).map(|name| format!("; did you mean \"{name}\"?"));
            Err(entry.error(format!(
                "must be {wanted}, not {}{}",
                entry.value,
                hint.unwrap_or_default()
            )))
        }
        Err(error) => Err(error),
    }
}
