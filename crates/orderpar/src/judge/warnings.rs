//! What a user should know about a case besides its verdict.

use orderpar_compare::{Alpha, Brief, CaseResult, EscapeStudy, Note, Table, idle_student};
use orderpar_model::two_layer::{Beta, Optimiser};
use orderpar_model::{Case, Observables};
use orderpar_theory::two_layer;

use crate::theory::built_in;

pub(crate) const TRAPPED: &str =
    "the theory starts on a symmetric manifold that only round-off can leave";

pub(crate) fn of_case(case: &Case, result: &CaseResult) -> Vec<String> {
    let mut warnings = Vec::from_iter(unstable_momentum(case));
    warnings.extend(no_slope(case).into_iter().chain(equal_signs(case)));
    // With runs, it is a reason of the verdict as well.
    warnings.extend(result.tables.last().and_then(|table| idle_student(case, table)));
    warnings.extend(of_theory(case, result));
    for Table { size, runs, diverged, .. } in &result.tables {
        if let (Some(size), Some(&count @ 1..)) = (size, diverged.last()) {
            warnings.push(format!("{count} of {runs} runs diverged at N = {size}"));
        }
    }
    warnings.extend(result.tables.iter().find_map(|table| table.why_measured(case)));
    warnings
        .extend(result.tables.last().into_iter().flat_map(|table| of_judged_points(case, table)));
    warnings.extend(result.escape.iter().flat_map(|study| of_escapes(case, study)));
    warnings.extend(result.tables.iter().filter_map(|table| lost_paths(case, table)));
    warnings
}

fn no_slope(case: &Case) -> Option<String> {
    let network = case.dynamics.two_layer()?;
    if network.typed.iter().any(|rule| rule.is_idle()) {
        return Some("every push, mixing and step of the typed model is zero, so the student does not learn; a loss needs a slope, and jumps have none".to_owned());
    }
    let (what, stuck) = match (network.unit.is_flat(), network.training.loss.is_flat()) {
        (_, true) => ("`training.loss`", "the student does"),
        (true, _) => ("the student's activation", "its first layer and thresholds do"),
        _ => return None,
    };
    Some(format!(
        "the slope of {what} is zero almost everywhere, so {stuck} not learn; smooth it, with tanh for sign"
    ))
}

fn equal_signs(case: &Case) -> Option<String> {
    let network =
        case.dynamics.two_layer().filter(|it| it.students() > 1 && it.training.batch == 1)?;
    let only_rises = network.typed.is_none() && !network.unit.erf_terms().is_empty();
    (only_rises && network.training.optimiser.betas()? == [Beta::Fixed(0.0); 2]).then(|| {
        "under signSGD on single examples, units that only rise all take the same step up to its sign, and so \
         never specialise; raise `training.batch`".to_owned()
    })
}

fn unstable_momentum(case: &Case) -> Option<String> {
    let network = case.dynamics.two_layer()?;
    let Optimiser::MatrixMomentum { momentum, .. } = network.training.optimiser else {
        return None;
    };
    let largest =
        Brief(two_layer::largest_stable_momentum(network).filter(|&largest| momentum > largest)?);
    Some(format!(
        "`training.momentum` = {momentum} is above the largest stable value, {largest}; lower it"
    ))
}

/// With a verdict, it is one of the reasons.
fn lost_paths(case: &Case, table: &Table) -> Option<String> {
    let mut cells = table.alphas.iter().zip(&table.rows).filter(|_| !case.has_runs());
    let (alpha, note) = cells.find_map(|(&alpha, cells)| {
        Some((
            alpha,
            cells[Observables::EPS_G].notes.iter().find(|it| matches!(it, Note::NoPaths(_)))?,
        ))
    })?;
    Some(format!("from α = {} at N = {}: {note}", Alpha(alpha), table.size?))
}

fn of_theory(case: &Case, result: &CaseResult) -> Vec<String> {
    let Some(prediction) = &result.prediction else { return Vec::new() };
    let has_paths = result.tables.iter().any(|table| table.diffusion.is_some());
    let remedy = match (case.has_paths(), case.could_have_paths()) {
        (true, _) => "; with --finite-size, its paths leave as finite networks do",
        (_, true) => "; `theory.fluctuations = \"diffusion\"` predicts how finite networks leave",
        _ => "",
    };
    // With a verdict, the reasons and the advice say what the plateau does to the runs.
    let is_told = has_paths || result.judgement.is_some();
    let trap = prediction.trap.iter().filter(|_| !is_told).map(|trap| match case.escape {
        // An escape study starts there on purpose, and needs no advice on a seed.
        Some(_) => format!("{TRAPPED}, so it never escapes{remedy}"),
        None => format!("{TRAPPED}: {trap}{remedy}"),
    });
    let end = result.tables.iter().enumerate().find_map(|(position, table)| {
        result.prediction_of(position)?.shortfall(*table.alphas.last().filter(|&&last| last > 0.0)?)
    });
    // With a verdict, it is a caveat of the judged points.
    let is_unsaid = result.judgement.is_none() && case.theory.file.is_none();
    let steep = built_in::missing_limit(case, case.simulation.largest_size()).filter(|_| is_unsaid);
    trap.chain(end)
        .chain(steep.into_iter().chain(prediction.approximation).map(String::from))
        .collect()
}

/// The first caveat and the first unresolved value.
fn of_judged_points(case: &Case, table: &Table) -> Vec<String> {
    let rows = table.alphas.iter().zip(&table.rows);
    let cells = rows.flat_map(|(&alpha, cells)| {
        case.check.observables.iter().map(move |&index| (Alpha(alpha), &cells[index]))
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

fn of_escapes(case: &Case, study: &EscapeStudy) -> impl Iterator<Item = String> {
    let level = case.escape.filter(|it| it.observable == Observables::EPS_G).map(|it| it.level);
    let too_high = level.zip(study.plateau).filter(|(level, plateau)| level >= plateau);
    let too_high = too_high.map(|(level, plateau)| {
        format!(
            "`observe.escape.level` = {level} is above the plateau at eps_g = {}, so the times are \
             not those of leaving it; lower it",
            Brief(plateau)
        )
    });
    let incomplete = study.sizes.iter().filter_map(|times| {
        let (law, what) = match &times.predicted {
            Some(paths) if times.runs == 0 => (paths, "paths"),
            _ => (&times.measured, "runs"),
        };
        let (escaped, all, size) = (law.escaped, law.times.len(), times.size);
        (escaped < all && law.mean_of_all.is_none()).then(|| {
            format!(
                "only {escaped} of {all} {what} escape at N = {size}, which is left out of the slope; \
                 raise `time.alpha_max`"
            )
        })
    });
    too_high.into_iter().chain(incomplete)
}
