//! The plots to draw where the file names none.

use orderpar_model::perceptron::Perceptron;
use orderpar_model::{
    ANALYSIS_FIELDS, Abscissa, Case, ESCAPE_FIELD, Experiment, Observables, Plot, Quantity, Shown,
};

use crate::Findings;

/// More curves than this cannot be told apart.
const MAX_CURVES: usize = 12;

/// The most cases that each get plots of their own.
const MAX_DETAILED_CASES: usize = 4;

/// Cases whose ε_g differ by more than this factor share no plot against N.
const UNLIKE: f64 = 3.0;

/// The names of the centre of the escape times against N, and of their distribution.
pub(super) const ESCAPE_PLOTS: [&str; 2] = ["escape-against-N", "escape-times"];

/// What the plots are for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Curves beside runs.
    Comparison,
    /// The behaviour at large α.
    Analysis,
    /// The fixed points, of which nothing is drawn.
    FixedPoints,
    /// A rule against the aligned field.
    Kappa,
}

/// The file's own plots that serve `purpose`, or else fitting ones. An escape study always has its two.
pub fn planned_plots(experiment: &Experiment, purpose: Purpose) -> Vec<Plot> {
    let serves = |plot: &&Plot| match purpose {
        Purpose::Comparison => true,
        Purpose::Analysis => {
            matches!(plot.x, Abscissa::Key(_))
                && plot.y.iter().all(|name| ANALYSIS_FIELDS.contains(&name.as_str()))
        }
        Purpose::FixedPoints => false,
        Purpose::Kappa => plot.x == Abscissa::Kappa,
    };
    let cases = &experiment.cases;
    let mut plots: Vec<Plot> = experiment.plots.iter().filter(serves).cloned().collect();
    if plots.is_empty() {
        plots = fitting(cases, purpose);
        plots.iter_mut().for_each(thin_out);
    }
    if purpose == Purpose::Comparison {
        let timed = Vec::from_iter((0..cases.len()).filter(|&index| cases[index].escape.is_some()));
        plots.push(plot(ESCAPE_PLOTS[0], Abscissa::Size, &[ESCAPE_FIELD], timed.clone()));
        plots.push(plot(ESCAPE_PLOTS[1], Abscissa::Alpha, &[ESCAPE_FIELD], timed));
    }
    let mut names = std::collections::HashSet::new();
    plots.retain(|plot| !plot.cases.is_empty() && names.insert(plot.name.to_lowercase()));
    plots
}

/// Those [`planned_plots`] of a comparison. A default one against N has a linear axis, on which large values would hide the
/// slopes of small ones. So where its cases differ much in the `findings`, each group of like size gets a plot.
pub fn plots_for(experiment: &Experiment, findings: &Findings) -> Vec<Plot> {
    let size = |&index: &usize| {
        let cell = &findings.cases.get(index)?.tables.last()?.rows.last()?[Observables::EPS_G];
        cell.theory.or(cell.sample.map(|sample| sample.mean)).map(f64::abs)
    };
    let split = |plot: Plot| {
        if !experiment.plots.is_empty()
            || !["mean-against-N", "bias-against-N"].contains(&plot.name.as_str())
        {
            return vec![plot];
        }
        let mut sorted =
            Vec::from_iter(plot.cases.iter().map(|index| (size(index).unwrap_or(0.0), *index)));
        sorted.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut groups: Vec<(f64, Vec<usize>)> = Vec::new();
        for (size, index) in sorted {
            match groups.last_mut().filter(|group| group.0 <= UNLIKE * size) {
                Some(group) => group.1.push(index),
                None => groups.push((size, vec![index])),
            }
        }
        let count = groups.len();
        let part = |(number, (_, mut cases)): (usize, (f64, Vec<usize>))| {
            cases.sort_unstable();
            let title = (cases.len() == 1).then(|| experiment.cases[cases[0]].name.clone());
            Plot { name: format!("{}-{number}", plot.name), title, cases, ..plot.clone() }
        };
        if count > 1 { (1..).zip(groups).map(part).collect() } else { vec![plot] }
    };
    planned_plots(experiment, Purpose::Comparison).into_iter().flat_map(split).collect()
}

fn fitting(cases: &[Case], purpose: Purpose) -> Vec<Plot> {
    match purpose {
        Purpose::Comparison => for_comparison(cases),
        Purpose::Analysis => {
            swept_keys(cases).into_iter().flat_map(|key| for_analysis(cases, key)).collect()
        }
        Purpose::FixedPoints => Vec::new(),
        Purpose::Kappa => vec![
            plot("modulation", Abscissa::Kappa, &["modulation"], (0..cases.len()).collect()),
            plot("p-correct", Abscissa::Kappa, &["p_correct"], (0..cases.len()).collect()),
        ],
    }
}

fn plot(name: &str, x: Abscissa, y: &[&str], cases: Vec<usize>) -> Plot {
    Plot::new(name, x, y.iter().map(|&name| name.to_owned()).collect(), cases)
}

/// Keeps a plot legible, and has it say what it leaves out. Against a key, a case is only a point.
fn thin_out(plot: &mut Plot) {
    let (cases, names) = (plot.cases.len(), plot.y.len());
    let (count, things, key) = if names > MAX_CURVES {
        plot.y.truncate(MAX_CURVES);
        (names, "observables", "y")
    } else if cases > MAX_CURVES && !matches!(plot.x, Abscissa::Key(_)) {
        let evenly = |pick| plot.cases[pick * (cases - 1) / (MAX_CURVES - 1)];
        plot.cases = (0..MAX_CURVES).map(evenly).collect();
        (cases, "cases", "cases")
    } else {
        return;
    };
    plot.omission = Some(format!(
        "Only {MAX_CURVES} of {count} {things} are drawn; a [[plot]] draws all of its `{key}`."
    ));
}

/// The keys that are swept over numbers.
pub(super) fn swept_keys(cases: &[Case]) -> Vec<&str> {
    let mut keys = Vec::new();
    for case in cases {
        for (key, _) in case.swept.iter().filter(|(key, _)| case.numbers.contains_key(key)) {
            keys.extend((!keys.contains(&key.as_str())).then_some(key.as_str()));
        }
    }
    keys
}

fn sweeping(cases: &[Case], key: &str) -> Vec<usize> {
    (0..cases.len())
        .filter(|&index| cases[index].swept.iter().any(|swept| swept.0 == key))
        .collect()
}

fn for_comparison(cases: &[Case]) -> Vec<Plot> {
    let drawn: Vec<usize> = (0..cases.len()).collect();
    let mut plots = vec![plot("eps_g", Abscissa::Alpha, &["eps_g"], drawn.clone())];
    let averaged =
        drawn.iter().copied().filter(|&index| cases[index].observables.index("eps_avg").is_some());
    plots.push(plot("average", Abscissa::Alpha, &["eps_g", "eps_avg"], averaged.collect()));
    for &observable in &cases[0].check.observables {
        let name = &cases[0].observables.names()[observable];
        plots.push(plot(name, Abscissa::Alpha, &[name], drawn.clone()));
    }
    if cases[0].observables.index("eps_test").is_some() {
        plots.push(plot("eps_test", Abscissa::Alpha, &["eps_test"], drawn.clone()));
    }
    let tasks = cases.iter().map(task_errors).max_by_key(Vec::len).unwrap_or_default();
    let with_tasks = Vec::from_iter(
        drawn.iter().copied().filter(|&index| !task_errors(&cases[index]).is_empty()),
    );
    if cases.len() > MAX_DETAILED_CASES {
        plots.extend(
            tasks.iter().map(|name| plot(name, Abscissa::Alpha, &[name], with_tasks.clone())),
        );
    }
    for key in swept_keys(cases) {
        plots.push(plot(
            &format!("eps_g-against-{key}"),
            Abscissa::Key(key.to_owned()),
            &["eps_g"],
            sweeping(cases, key),
        ));
        let timed = sweeping(cases, key).into_iter().filter(|&index| cases[index].escape.is_some());
        let name = format!("escape-against-{key}");
        plots.push(plot(&name, Abscissa::Key(key.to_owned()), &[ESCAPE_FIELD], timed.collect()));
    }
    // An escape study has its own plots against N.
    let is_study = |case: &Case| {
        case.simulation.sizes.len() > 1 && case.escape.is_none() && case.has_one_limit()
    };
    let studies: Vec<usize> = (0..cases.len()).filter(|&index| is_study(&cases[index])).collect();
    plots.push(plot("mean-against-N", Abscissa::Size, &["eps_g"], studies.clone()));
    plots.push(Plot {
        shown: Some(Shown::Bias),
        ..plot("bias-against-N", Abscissa::Size, &["eps_g"], studies.clone())
    });
    let spread = |name: &str, y: &[&str], cases| Plot {
        shown: Some(Shown::Std),
        ..plot(name, Abscissa::Size, y, cases)
    };
    if cases.len() > MAX_DETAILED_CASES {
        plots.push(spread("spread-against-N", &["eps_g"], studies));
        return plots;
    }
    for (index, case) in cases.iter().enumerate() {
        let (suffix, title) = if cases.len() > 1 {
            (format!("-{}", index + 1), Some(case.name.clone()))
        } else {
            (String::new(), None)
        };
        if let errors @ [_, ..] = &task_errors(case)[..] {
            plots.push(Plot {
                title: title.clone(),
                ..plot(&format!("tasks{suffix}"), Abscissa::Alpha, errors, vec![index])
            });
        }
        let names = order_parameters(case);
        plots.push(Plot {
            title: title.clone(),
            ..plot(&format!("order-parameters{suffix}"), Abscissa::Alpha, &names, vec![index])
        });
        let by_block = names_of(case, |it| matches!(it, Quantity::BlockTeacherOverlap(..)));
        if !by_block.is_empty() {
            plots.push(Plot {
                title: title.clone(),
                ..plot(&format!("blocks{suffix}"), Abscissa::Alpha, &by_block, vec![index])
            });
        }
        if case.simulation.sizes.len() > 1 && case.has_one_limit() {
            plots.push(Plot {
                title: title.clone(),
                shown: Some(Shown::Collapse),
                ..plot(&format!("collapse{suffix}"), Abscissa::Alpha, &["eps_g"], vec![index])
            });
        }
        if studies.contains(&index) {
            plots.push(Plot {
                title,
                ..spread(
                    &format!("spread-against-N{suffix}"),
                    &[&["eps_g"], &names[..]].concat(),
                    vec![index],
                )
            });
        }
    }
    plots
}

fn task_errors(case: &Case) -> Vec<&str> {
    names_of(case, |it| matches!(it, Quantity::TaskError(_)))
}

/// The names of the recorded quantities of one kind.
fn names_of(case: &Case, is_wanted: fn(&Quantity) -> bool) -> Vec<&str> {
    let observables = &case.observables;
    let wanted = observables.recorded().iter().enumerate().filter(|(_, it)| is_wanted(it));
    wanted.map(|(index, _)| observables.names()[observables.of_recorded(index)].as_str()).collect()
}

/// The order parameters that move and share a scale, with R first if a plot cannot hold them all.
fn order_parameters(case: &Case) -> Vec<&str> {
    let recorded = case.observables.recorded();
    let training = case.dynamics.two_layer().map(|network| &network.training);
    let is_drawn = |quantity: &Quantity| match quantity {
        Quantity::EpsG
        | Quantity::EpsP
        | Quantity::EpsAvg
        | Quantity::EpsTest
        | Quantity::TaskError(_)
        | Quantity::BlockStudentOverlap(..)
        | Quantity::BlockTeacherOverlap(..)
        | Quantity::Q
        | Quantity::R => false,
        Quantity::Weight(_) | Quantity::HeadWeight(..) => {
            training.is_some_and(|training| !training.second_layer.rates().is_empty())
        }
        _ => true,
    };
    let mut drawn: Vec<usize> = (0..recorded.len()).filter(|&it| is_drawn(&recorded[it])).collect();
    if drawn.len() > MAX_CURVES {
        drawn.sort_by_key(|&index| !matches!(recorded[index], Quantity::TeacherOverlap(..)));
    }
    let name = |index| case.observables.names()[case.observables.of_recorded(index)].as_str();
    drawn.into_iter().map(name).collect()
}

fn for_analysis(cases: &[Case], key: &str) -> Vec<Plot> {
    let chosen = sweeping(cases, key);
    let against = |name: &str, y: &[&str]| {
        plot(&format!("{name}-against-{key}"), Abscissa::Key(key.to_owned()), y, chosen.clone())
    };
    if chosen.iter().any(|&index| cases[index].dynamics.two_layer().is_some()) {
        let spectrum = against("spectrum", &["eigenvalues", "lambda_1", "lambda_2"]);
        return if key == "training.eta" {
            vec![spectrum]
        } else {
            vec![against("rates", &["eta_c", "eta_opt"]), spectrum]
        };
    }
    let mut plots =
        ["prefactor", "plateau", "decay_rate"].map(|field| against(field, &[field])).to_vec();
    let is_optimal = |&index: &usize| {
        cases[index].dynamics.perceptron().and_then(Perceptron::optimal_rule).is_some()
    };
    if let Some(noise @ ("flip_probability" | "weight_overlap")) = key.strip_prefix("teacher.")
        && chosen.iter().any(is_optimal)
    {
        plots.push(against(
            "phases",
            &[
                &format!("critical_assumed_{noise}"),
                &format!("no_learning_assumed_{noise}"),
                "diagonal",
            ],
        ));
    }
    plots
}
