//! What a user should know about a case besides its verdict.

use orderpar_compare::{Brief, CaseResult, Note, Table};
use orderpar_model::Case;
use orderpar_model::two_layer::Rule;
use orderpar_theory::two_layer;

pub(crate) fn of_case(case: &Case, result: &CaseResult) -> Vec<String> {
    let mut warnings = Vec::from_iter(unstable_momentum(case));
    warnings.extend(of_theory(result));
    for Table { size, runs, diverged, .. } in &result.tables {
        if let (Some(size), Some(&count @ 1..)) = (size, diverged.last()) {
            warnings.push(format!("{count} of {runs} runs diverged at N = {size}"));
        }
    }
    if result.tables.iter().any(|table| table.is_mixed) {
        let cause = "runs end with their hidden units in different permutations or signs";
        warnings
            .push(format!("{cause}, which mixes the mean overlaps; set `observe.align = true`"));
    }
    warnings
        .extend(result.tables.last().into_iter().flat_map(|table| of_judged_points(case, table)));
    for times in
        result.escape.iter().flat_map(|study| &study.sizes).filter(|times| !times.is_complete())
    {
        let count =
            format!("only {} of {} runs escape at N = {}", times.escaped, times.runs, times.size);
        warnings.push(format!("{count}, which is left out of the slope; raise `time.alpha_max`"));
    }
    warnings
}

fn unstable_momentum(case: &Case) -> Option<String> {
    let network = case.dynamics.two_layer()?;
    let Rule::MatrixMomentum { momentum, .. } = network.training.rule else { return None };
    let largest =
        Brief(two_layer::largest_stable_momentum(network).filter(|&largest| momentum > largest)?);
    Some(format!(
        "`training.momentum` = {momentum} is above the largest stable value, {largest}; lower it"
    ))
}

fn of_theory(result: &CaseResult) -> Vec<String> {
    let Some(prediction) = &result.prediction else { return Vec::new() };
    let trap = prediction.trap.iter();
    let trap = trap.map(|trap| {
        format!("the theory starts on a symmetric manifold that only round-off can leave: {trap}")
    });
    let end = result
        .tables
        .iter()
        .find_map(|table| prediction.shortfall(*table.alphas.last().filter(|&&last| last > 0.0)?));
    trap.chain(end).collect()
}

/// The first caveat and the first unresolved value.
fn of_judged_points(case: &Case, table: &Table) -> Vec<String> {
    let rows = table.alphas.iter().zip(&table.rows);
    let cells = rows.flat_map(|(alpha, cells)| {
        case.check.observables.iter().map(move |&index| (alpha, &cells[index]))
    });
    let mut notes =
        cells.flat_map(|(alpha, cell)| cell.notes.iter().map(move |note| (alpha, note)));
    let caveat = notes.clone().find(|(_, note)| matches!(note, Note::Caveat(_)));
    let unresolved = notes.find(|(_, note)| **note == Note::Unresolved);
    let caveat = caveat.map(|(alpha, note)| format!("from α = {alpha}: {note}"));
    caveat
        .into_iter()
        .chain(unresolved.map(|(alpha, note)| format!("eps_g at α = {alpha} is {note}")))
        .collect()
}
