//! What the terminal, the page, the plots and the files say of a verdict's reach.

use crate::{Folder, MIXED, column};

const HEBB: &str = "model = 'perceptron'\nsimulation.engine = 'reduced'\n";

#[test]
fn every_report_counts_the_points_and_names_the_columns_left_out() {
    let folder = Folder::with("");
    folder.write("checks/own.csv", "alpha,eps_g,rho,extra\n1,0.2856,0.6236,7\n");
    folder.write("checks/v1.2.toml", format!("{HEBB}time.alpha_max = 10\ntheory.file = 'own.csv'"));
    let terminal = folder.ok("run checks/v1.2.toml --out out");
    assert_eq!(folder.call("check ./checks --junit junit.xml").code, 3);
    let junit = folder.read("junit.xml");
    for text in [&terminal, &folder.read("out/report.html"), &junit] {
        assert!(
            text.contains("1 of 51 points judged; 50 beyond the ends of theory.file"),
            "{text}"
        );
        assert!(text.contains("are not judged: extra"), "{text}");
    }
    assert!(junit.contains("classname=\"checks/v1_2\" name=\"default\" file=\"checks/v1.2.toml\""));
    assert!(junit.lines().nth(1).unwrap().contains(" time=\""));
    assert_eq!(folder.json("out/summary.json")["cases"][0]["columns_not_judged"][0], "extra");
    // Before and after the one point, in both panels.
    assert_eq!(folder.read("out/eps_g.svg").matches("not-judged").count(), 4);

    folder.ok("check checks --set check.coverage=0.01");
}

#[test]
fn a_plot_says_which_curves_it_leaves_out() {
    let sweep = "sweep = { 'training.eta' = { from = 1, to = 2, points = 13 } }";
    let folder = Folder::with(&format!("{HEBB}time.alpha_max = 1\n{sweep}"));
    folder.ok("run x.toml --out out");
    let plot = folder.read("out/eps_g.svg");
    assert!(plot.contains("Only 12 of 13 cases are drawn") && !plot.contains("not-judged"));

    folder.write("y.toml", "model = 'two-layer'\nteacher.hidden = 3\ntime.alpha_max = 1");
    folder.ok("run y.toml --out wide --set simulation.runs=0");
    assert!(folder.read("wide/order-parameters.svg").contains("Only 12 of 15 observables"));
}

#[test]
fn an_escape_without_runs_gives_the_crossings_of_the_theory() {
    let folder = Folder::with(
        "model = 'two-layer'
        teacher.hidden = 2
        student.Q = 0.5
        training.eta = 1.5
        time = { alpha_max = 500, points = 500 }
        simulation.runs = 0
        observe.escape = { observable = 'eps_g', level = 0.005 }
        sweep = { 'student.R' = [1e-12, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2] }",
    );
    folder.ok("run x.toml --out out");
    let summary: serde_json::Value =
        serde_json::from_str(&folder.read("out/summary.json")).unwrap();
    let escape = |case: usize| &summary["cases"][case]["escape"];
    let time = |case: usize| escape(case)["sizes"][0]["theory"].as_f64().unwrap();
    // A seed that is a hundred times larger saves ln 100/λ_u.
    let saved = (time(1) - time(2)) * escape(1)["lambda_u"].as_f64().unwrap();
    assert!((saved / 100_f64.ln() - 1.0).abs() < 1e-3, "{saved}");
    assert!(folder.read("out/escape-against-student.R.svg").contains("time of escape"));
    let plot = folder.read("out/eps_g-against-student.R.svg");
    assert!(plot.contains("m-7 0h14") && plot.contains("below round-off"));
}

#[test]
fn the_terms_of_finite_size_can_be_skipped() {
    let folder = Folder::with(&format!("{HEBB}time.alphas = [1]"));
    let curves = folder.curves("out", "--set theory.fluctuations=none");
    assert!(column(&curves, "predicted_std").iter().all(String::is_empty));
    assert!(column(&curves, "note")[0].contains("theory.fluctuations"));
    assert!(!column(&folder.curves("out", ""), "predicted_std")[0].is_empty());
    assert_eq!(folder.examples_computed("out"), 0);
}

#[test]
fn a_stored_job_prints_its_runs_and_its_sizes_side_by_side() {
    let folder = Folder::with(MIXED.trim_end_matches("[[plot]]\n"));
    let curves = folder.curves("out", "--set time.alpha_max=1.3");
    let asked = column(&curves, "alpha_asked");
    assert!(asked.iter().all(|it| ["0", "0.325", "0.65", "0.975", "1.3"].contains(&it.as_str())));
    assert!(
        asked != column(&curves, "alpha") && folder.read("out/collapse-1.svg").contains("variance")
    );
    for flags in ["--per-run", "--per-run --wide", "", "--per-run --set simulation.runs=3"] {
        let trained = folder.ok(&format!("simulate x.toml --set time.alpha_max=1.3 {flags}"));
        assert_eq!(folder.ok(&format!("simulate out {flags}")), trained);
    }
    folder.fails("simulate out --per-run --set simulation.runs=99", 2, "runs are missing");
}
