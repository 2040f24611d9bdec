//! Learning curves: the theory as lines, the runs as points, and their difference below.

use orderpar_compare::{Cell, Table};
use orderpar_math::numbers::sorted_distinct;
use orderpar_model::{Observables, Shown};

use super::subject::{Curve, SIMULATION, Subject, is_geometric, measured, predicted, statistic};
use super::{paths, unjudged};
use crate::plot::{Axis, Figure, Label, Mark, Panel, Point, Rule, Series, Style};

/// With more curves than this, smaller N and shaded bands would only clutter the plot.
const FEW_CURVES: usize = 6;

/// The most points of a theory line.
const MAX_LINE_POINTS: usize = 2000;

pub(super) fn figure(subject: &Subject<'_>) -> Figure {
    let curves = subject.curves();
    let is_relative = curves.iter().all(Curve::is_error);
    let clock = subject.plot.clock.as_ref();
    let timed = |curve: &Curve<'_>, table: &Table, series: Series| {
        let size = table.size.unwrap_or(curve.case.simulation.largest_size());
        series
            .with_abscissas(|alpha| clock.map_or(alpha, |clock| clock.at(curve.case, size, alpha)))
    };
    let (mut main, mut residuals) = (Vec::new(), Vec::new());
    for (index, curve) in curves.iter().enumerate() {
        let tables = &curve.result.tables;
        let Some(largest) = tables.last() else { continue };
        if curve.case.observables.is_scheduled(curve.observable) {
            let (label, line) = (curve.label.clone(), theory_line(curve, &tables[0]));
            main.push(timed(
                curve,
                largest,
                Series { label, style: Style::nth(index), line, ..Series::default() },
            ));
            continue;
        }
        // A lone curve shows every N in a colour of its own. Several show the largest, and few the
        // smallest too.
        let (is_study, are_few) =
            (curves.len() == 1 && tables.len() > 1, curves.len() <= FEW_CURVES);
        let has_paths =
            !curve.shown.is_correction() && tables.iter().any(|it| it.diffusion.is_some());
        let has_one_line =
            curve.case.by_size.is_empty() && !curve.shown.is_correction() && clock.is_none();
        if has_paths || (is_study && has_one_line) {
            let is_named = has_paths && index == 0;
            main.push(timed(
                curve,
                largest,
                Series {
                    label: if is_named { Label::equation("N", "∞") } else { Label::default() },
                    style: Style { is_faint: has_paths, ..Style::default() },
                    line: theory_line(curve, largest),
                    ..Series::default()
                },
            ));
        }
        // Two theories beside one ensemble: its points are drawn once.
        let mut earlier = curves[..index].iter().rev().take(2 * FEW_CURVES);
        let is_repeat = earlier.any(|earlier| earlier.has_runs_of(curve));
        for (position, table) in tables.iter().enumerate() {
            let is_largest = position + 1 == tables.len();
            let is_main = is_study || is_largest;
            if !(is_main || (position == 0 && are_few)) {
                continue;
            }
            let mut series = at_size(curve, table);
            series.style = Style {
                is_hollow: !is_main,
                ..Style::nth(if is_study { position } else { index })
            };
            if is_main {
                let names_size = is_study || (curves.len() == 1 && (table.runs > 0 || has_paths));
                let size = table.size.filter(|_| names_size).map(|size| Label::equation("N", size));
                series.label = Label::list([curve.label.clone(), size.unwrap_or_default()]);
                let mut residual = residual(curve, table, series.style, is_relative);
                residual.band.retain(|_| are_few);
                residuals
                    .extend((curve.shown != Shown::Runs).then(|| timed(curve, table, residual)));
            }
            if has_one_line && table.diffusion.is_none() && (is_study || !is_largest) {
                series.line.clear();
            }
            series.points.retain(|_| !is_repeat);
            series.band.retain(|_| is_largest && are_few);
            if curve.shown == Shown::Runs {
                series.points.clear();
                let runs =
                    single_runs(curve, table, series.style).filter(|_| is_main && !is_repeat);
                main.extend(runs.map(|run| timed(curve, table, run)));
            }
            main.push(timed(curve, table, series));
        }
    }
    residuals.retain(|series| !series.points.is_empty());
    let has_paths = curves.iter().any(|it| it.case.has_paths() && !it.shown.is_correction());
    let mut caption = if has_paths {
        paths::caption(!residuals.is_empty())
    } else {
        caption(&main, !residuals.is_empty())
    };
    if residuals.iter().any(Series::has_band) {
        caption += " Shaded there: the band that was judged.";
    }
    let shows_runs = subject.plot.shown == Some(Shown::Runs);
    if shows_runs {
        caption += " Thin lines: single runs.";
    } else {
        main.extend(size_key(&curves));
    }

    let log_x = curves.first().is_some_and(|curve| is_geometric(&curve.case.alphas));
    let log_y = (!is_relative && !curves.iter().all(|curve| curve.shown.is_spread())
        || subject.plot.shown == Some(Shown::Bias))
    .then_some(false);
    let mut figure = subject.figure(
        main,
        (
            clock.map_or_else(|| Label::symbol("alpha"), |clock| Label::of_formula(&clock.text)),
            Some(log_x),
        ),
        (subject.y_label(), log_y),
        &caption,
    );
    // Under a clock, each N and each case would have these marks in places of its own.
    if clock.is_none() {
        (figure.shades, figure.rules) = (unjudged::shades(&curves), switches(&curves));
    }
    let label = Label::plain(if is_relative { "residual (%)" } else { "residual" });
    let y = Axis::new(label, Some(false));
    figure.residuals = Some(Panel { y, series: residuals, holds_zero: true });
    explain(&mut figure, has_paths);
    if shows_runs {
        figure.explain(Mark::FaintLine, "single runs");
    }
    figure
}

/// The first few runs of `table`, as thin lines in the colour of `style`.
fn single_runs(curve: &Curve<'_>, table: &Table, style: Style) -> impl Iterator<Item = Series> {
    table.single_runs.iter().map(move |rows| {
        let line = table
            .alphas
            .iter()
            .zip(rows)
            .map(|(&alpha, row)| (alpha, row[curve.observable]))
            .collect();
        Series { style: Style { is_faint: true, ..style }, line, ..Series::default() }
    })
}

/// All that there is to draw of `curve` at the N of `table`.
fn at_size(curve: &Curve<'_>, table: &Table) -> Series {
    let (line, band) = match (&table.diffusion, curve.shown) {
        (Some(diffusion), Shown::Mean | Shown::Median | Shown::Runs) => {
            paths::line_and_band(curve, table, diffusion)
        }
        (_, Shown::Mean) => (theory_line(curve, table), band(curve, table)),
        _ => (theory_line(curve, table), Vec::new()),
    };
    let points =
        cells(curve, table).filter_map(|(alpha, cell)| measured(table, cell, curve.shown, alpha));
    Series { line, band, points: points.collect(), ..Series::default() }
}

fn explain(figure: &mut Figure, has_paths: bool) {
    let (line, band, residual) = if has_paths {
        ("paths of the diffusion", "middle 68% of the paths", "residual: simulation − paths")
    } else {
        ("theory", "predicted spread of runs", "residual: simulation − theory")
    };
    let is_partial = figure.shades.iter().any(|shade| shade.share < 0.999);
    figure.explain(Mark::Line, line);
    figure.explain(Mark::Points, SIMULATION);
    figure.explain(Mark::Band, band);
    figure
        .explain(Mark::Shade, if is_partial { "not judged (pale: in part)" } else { "not judged" });
    figure.explain(Mark::Rule, "the tasks or clusters switch");
    figure.explain(Mark::ResidualPoints, residual);
    figure.explain(Mark::ResidualLine, "residual: predicted bias");
    figure.explain(Mark::Tolerance, "residual: the band that was judged");
}

/// The α at which any case switches between its sources, unless they would fill the plot.
fn switches(curves: &[Curve<'_>]) -> Vec<Rule> {
    const MOST: usize = 60;
    let of_curve = |curve: &Curve<'_>| {
        Some(curve.case.dynamics.two_layer()?.sources.switches(*curve.case.alphas.last()?))
    };
    let all = sorted_distinct(curves.iter().filter_map(of_curve).flatten().collect());
    all.iter().filter(|_| all.len() <= MOST).map(|&x| Rule { x, ..Rule::default() }).collect()
}

fn cells<'a>(curve: &Curve<'_>, table: &'a Table) -> impl Iterator<Item = (f64, &'a Cell)> {
    let observable = curve.observable;
    table.alphas.iter().zip(&table.rows).map(move |(&alpha, cells)| (alpha, &cells[observable]))
}

/// The limit on its own fine grid, or the predicted spread at the table's points.
fn theory_line(curve: &Curve<'_>, table: &Table) -> Vec<(f64, f64)> {
    let position = curve.result.tables.iter().position(|it| it.size == table.size).unwrap_or(0);
    let Some(prediction) =
        curve.result.prediction_of(position).filter(|_| !curve.shown.is_correction())
    else {
        return cells(curve, table)
            .map(|(alpha, cell)| (alpha, predicted(table, cell, curve.shown)))
            .collect();
    };
    let case = curve.case.at(table.size.unwrap_or(0));
    let (first, last) = (case.alphas[0].min(table.alphas[0]), case.alphas[case.alphas.len() - 1]);
    let points = prediction
        .alphas
        .iter()
        .zip(&prediction.rows)
        .filter(|(alpha, _)| (first..=last).contains(*alpha));
    let point = |(&alpha, row): (&f64, &Vec<f64>)| {
        let is_unresolved = row[Observables::EPS_G].abs() < case.observables.resolution()
            && case.observables.follows_eps_g(curve.observable, alpha);
        (alpha, if is_unresolved { f64::NAN } else { row[curve.observable] })
    };
    points.step_by(prediction.rows.len().div_ceil(MAX_LINE_POINTS).max(1)).map(point).collect()
}

/// Where single runs are predicted to lie, to one standard deviation. The band follows the theory's
/// own fine line, and only its offset and width are interpolated between the table's points.
fn band(curve: &Curve<'_>, table: &Table) -> Vec<Point> {
    let is_relative = curve.observable == Observables::EPS_G && curve.is_error();
    let at_row = |row: usize| {
        let cell = &table.rows[row][curve.observable];
        let unit = if is_relative { predicted(table, cell, Shown::Mean) } else { 1.0 };
        [cell.predicted_bias, cell.predicted_std].map(|value| value.unwrap_or(f64::NAN) / unit)
    };
    let point = |(x, theory): (f64, f64)| {
        let after = table.alphas.partition_point(|&alpha| alpha < x).min(table.alphas.len() - 1);
        let before = after.saturating_sub(1);
        let weight = ((table.alphas[after] - x) / (table.alphas[after] - table.alphas[before]))
            .clamp(0.0, 1.0);
        let unit = if is_relative { theory } else { 1.0 };
        let [bias, error] = [0, 1].map(|part| {
            unit * (weight * at_row(before)[part] + (1.0 - weight) * at_row(after)[part])
        });
        Point { x, y: theory + bias, error }
    };
    theory_line(curve, table).into_iter().map(point).collect()
}

/// The runs less the theory as points, the predicted bias as a line, and the band that was judged.
fn residual(curve: &Curve<'_>, table: &Table, style: Style, is_relative: bool) -> Series {
    let mut series = Series { style, ..Series::default() };
    for (alpha, cell) in
        cells(curve, table).filter(|(_, cell)| cell.is_comparable() && !curve.shown.is_correction())
    {
        let theory = predicted(table, cell, curve.shown);
        let unit = if is_relative { 0.01 * theory } else { 1.0 };
        let point = measured(table, cell, curve.shown, alpha).map(|it| Point {
            y: (it.y - theory) / unit,
            error: it.error / unit,
            ..it
        });
        series.points.extend(point.filter(|point| point.y.is_finite()));
        let bias = cell.predicted_bias.filter(|_| curve.shown == Shown::Mean && !cell.has_paths());
        let judged =
            cell.test.as_ref().filter(|_| statistic(curve.shown) == curve.case.check.statistic);
        let [low, high] = judged.map_or([f64::NAN; 2], |it| {
            [it.band.low, it.band.high].map(|end| (end - theory) / unit)
        });
        series.band.push(Point {
            x: alpha,
            y: 0.5 * (low + high),
            error: 0.5 * (high - low).abs(),
        });
        series.line.push((alpha, bias.map_or(f64::NAN, |bias| bias / unit)));
    }
    series
}

/// Legend entries that say which N the markers stand for, where all curves share them.
fn size_key(curves: &[Curve<'_>]) -> Vec<Series> {
    let simulated = || {
        curves.iter().map(|curve| &curve.case.simulation).filter(|simulation| simulation.runs > 0)
    };
    let Some(sizes) = simulated().next().map(|simulation| &simulation.sizes) else {
        return Vec::new();
    };
    if curves.len() == 1 || simulated().any(|other| other.sizes != *sizes) {
        return Vec::new();
    }
    let entry = |size: usize, is_hollow| Series {
        label: Label::equation("N", size),
        style: Style { is_hollow, ..Style::default() },
        points: vec![Point { x: f64::NAN, y: f64::NAN, error: f64::NAN }],
        ..Series::default()
    };
    let smallest = (sizes.len() > 1 && curves.len() <= FEW_CURVES).then(|| entry(sizes[0], true));
    smallest.into_iter().chain([entry(sizes[sizes.len() - 1], false)]).collect()
}

fn caption(main: &[Series], has_residuals: bool) -> String {
    let any = |has: fn(&Series) -> bool| main.iter().any(has);
    let sentences = [
        (any(Series::has_line), "Lines: theory."),
        (any(|series| !series.points.is_empty()), "Points: simulation, with one standard error."),
        (any(|series| series.style.is_hollow), "Hollow points: the smallest N."),
        (any(Series::has_band), "Shaded: the predicted spread of single runs at the largest N."),
        (
            has_residuals,
            "Below: simulation less theory, with the predicted bias as a line where it holds.",
        ),
    ];
    sentences
        .into_iter()
        .filter_map(|(applies, sentence)| applies.then_some(sentence))
        .collect::<Vec<_>>()
        .join(" ")
}
