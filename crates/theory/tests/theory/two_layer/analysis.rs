//! Spectra and plateaus against the curves that they describe.

use orderpar_model::FastVariables::Exact;
use orderpar_model::Schedule;
use orderpar_theory::two_layer::{Wanted, analyze, fixed_points, plateau};

use super::{assert_close, column, network, rows, spectrum};

const NEAR_THE_TEACHER: &str = "teacher.T = [1, 2]; student.Q = [1.0003, 2.0002]; student.R = [1, 2]; training.eta = [0.6, 0.4]";

const ALL: Wanted = Wanted { route: true, trapping: true };

#[test]
fn curves_converge_below_the_critical_rate_and_not_above() {
    for kind in [
        "network.activation = 'relu'",
        "network.activation = 'linear'",
        "network.activation = 'tanh'; network.architecture = 'tree'",
        "teacher.theta = 0.5; student.theta = 0.5; training.thresholds = 'slow'; training.eta_theta = 0.3",
        "network.architecture = 'tree'; network.activation = 'relu'",
    ] {
        let mut net = network(&format!("{NEAR_THE_TEACHER}; {kind}"));
        let eta_c = spectrum(&net, Exact).unwrap().eta_c.unwrap();
        for (factor, grows) in [(0.97, false), (1.03, true)] {
            net.training.eta =
                [1.0, 0.4 / 0.6].map(|share| Schedule::Constant(factor * eta_c * share)).to_vec();
            let rows = rows(&net, &[40.0, 50.0]);
            assert_eq!(rows[1][0] > rows[0][0], grows, "{kind} at {factor} η_c: {rows:?}");
        }
    }
}

#[test]
fn the_exponent_is_that_of_the_curve() {
    for (lines, from) in [
        ("network.activation = 'relu'; student.R = [0.7, 0.4]; training.eta = 0.5", 110.0),
        ("network.activation = 'linear'; teacher.hidden = 3; training.eta = 0.1", 20.0),
        ("network.output = 'erf'; student.R = 0.8; training.eta = 1", 130.0),
        ("teacher.theta = 1; training = { eta = 1.3, thresholds = 'slow' }", 90.0),
        (
            "teacher.theta = 1; student.R = 0.9; training = { eta = 2.6, thresholds = 'fast', eta_theta = 1.3 }",
            70.0,
        ),
    ] {
        let net = network(lines);
        let rows = rows(&net, &[from, from + 5.0]);
        let exponent = spectrum(&net, Exact).unwrap().eps_g_exponent.unwrap();
        assert_close((rows[1][0] / rows[0][0]).ln() / 5.0, exponent, 0.02, 0.0, lines);
    }
}

/// With ψ = g′(y + θ), η_c = 2⟨ψ²⟩/⟨ψ⁴⟩ less the step of a fast threshold.
#[test]
fn a_fast_threshold_lowers_the_critical_rate_by_its_step() {
    let moment = |n: f64| {
        (2.0 / std::f64::consts::PI).powf(n / 2.0) * (-n / (2.0 + 2.0 * n)).exp() / (1.0 + n).sqrt()
    };
    let net = network("teacher.theta = 1; training = { thresholds = 'fast', eta_theta = 1.3 }");
    let eta_c = spectrum(&net, Exact).unwrap().eta_c.unwrap();
    assert_close(eta_c, 2.0 * moment(2.0) / moment(4.0) - 1.3, 1e-4, 0.0, "η_c");
}

#[test]
fn a_seed_grows_at_the_unstable_rate() {
    let net = network("teacher.hidden = 3; student.R = [[1e-9, 0, 0], [0, 0, 0], [0, 2e-9, 0]]");
    let found = plateau(&net, Exact, f64::INFINITY).unwrap().unwrap();
    let rows = rows(&net, &[400.0, 450.0]);
    let seed = |row: &[f64]| row[column(&net, "R_1_1")] - row[column(&net, "R_1_2")];
    assert_close(rows[0][0], found.eps_g, 1e-5, 0.0, "the height");
    assert_close((seed(&rows[1]) / seed(&rows[0])).ln() / 50.0, found.lambda_u, 1e-3, 0.0, "λ_u");
}

#[test]
fn curves_without_a_plateau_have_none() {
    for lines in [
        "teacher.T = 2; student.w = 0.5; training.second_layer = 'slow'",
        "network.architecture = 'tree'; student = { Q = [1.2, 1], w = [1, 0.5] }; training.second_layer = 'slow'",
        "teacher = { hidden = 2, noise_std = 0.3 }; student.R = 0.8",
        "student.R = 0.1; training = { eta = 1.3, second_layer = 'fast' }",
        "training.eta = 5",
    ] {
        assert_eq!(plateau(&network(lines), Exact, f64::INFINITY), Ok(None), "{lines}");
    }
}

#[test]
fn what_is_not_defined_is_absent_and_explained() {
    for (lines, present, absent, note) in [
        ("teacher.T = [1, 2]; student.Q = [0.45, 0.1, 0.25]", "lambda_u", "eta_c", "as many"),
        ("training.eta = '1/(1 + alpha)'", "eta_c", "lambda_1", "schedule"),
        ("teacher.noise_std = 0.1", "lambda_1", "plateau", "noise"),
        ("student.w = 0.5", "eigenvalues", "plateau", "w = v"),
        ("training.eta = 0", "note", "eta_c", "training.eta"),
        (
            "student.R = 0.1; training = { second_layer = 'fast', eta_w = 3 }",
            "note",
            "eta_c",
            "training.eta_w",
        ),
    ] {
        let analysis = serde_json::to_value(analyze(&network(lines), Exact, ALL).unwrap()).unwrap();
        assert!(analysis.get(present).is_some() && analysis.get(absent).is_none(), "{analysis}");
        assert!(analysis["note"].as_str().unwrap().contains(note), "{analysis}");
    }
}

#[test]
fn a_large_seed_has_the_plateau_of_a_tiny_one() {
    let found = ["1e-2", "1e-7"].map(|seed| {
        let lines = format!("teacher.hidden = 8; student = {{ Q = 0.5, R = {{ normal = {seed} }} }}; training.eta = 0.5");
        plateau(&network(&lines), Exact, f64::INFINITY).unwrap().unwrap()
    });
    assert_close(found[0].eps_g, found[1].eps_g, 1e-8, 0.0, "the height");
    assert_close(found[0].lambda_u, found[1].lambda_u, 1e-4, 0.0, "λ_u");
}

#[test]
fn the_curve_passes_its_plateaus_and_ends_at_the_final_error() {
    for (lines, count) in [
        ("teacher.T = [1, 2]; student.Q = [0.45, 0.1, 0.25]", 2),
        (
            "teacher = { hidden = 2, noise_std = 0.2 }; student.R = { normal = 1e-4 }; training.weight_decay = 1e-3",
            1,
        ),
        ("teacher = { hidden = 3, noise_std = 0.1 }; student = { hidden = 1, Q = 0.5 }", 0),
        (
            "network.activation = 'relu'; teacher.hidden = 2; student.R = { normal = 1e-3 }; training.eta = 0.5",
            1,
        ),
    ] {
        let net = network(lines);
        let analysis = analyze(&net, Exact, ALL).unwrap();
        let plateaus = analysis.plateaus.unwrap();
        assert_eq!(plateaus.len(), count, "{lines}");
        let alphas = Vec::from_iter(plateaus.iter().map(|it| it.alpha).chain([5000.0]));
        let rows = rows(&net, &alphas);
        plateaus
            .iter()
            .zip(&rows)
            .for_each(|(it, row)| assert_close(it.eps_g, row[0], 0.03, 0.0, lines));
        assert_close(analysis.eps_g_final.unwrap(), rows[count][0], 1e-6, 1e-10, lines);
    }
    let trapped =
        analyze(&network("teacher.hidden = 2; student.Q = [0.3, 0.5]"), Exact, ALL).unwrap();
    assert!(trapped.eps_g_final.is_none() && trapped.note.unwrap().contains("symmetry"));
}

/// The heights are from a search with SciPy's `root` over Saad and Solla's equations in R and Q.
#[test]
fn a_committee_of_two_has_three_fixed_points() {
    for (teacher, heights) in
        [("[1, 1]", [0.021_156_5, 0.020_656_5, 0.0]), ("[1, 2]", [0.037_456, 0.036_236_8, 0.0])]
    {
        let net = network(&format!("teacher.T = {teacher}; student.Q = [0.3, 0.5]"));
        let found = fixed_points(&net, Exact).unwrap().fixed_points;
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.unstable)), [3, 1, 0]);
        found
            .iter()
            .zip(heights)
            .for_each(|(it, height)| assert_close(it.eps_g, height, 0.0, 1e-7, teacher));
        for (own, of_blocks) in
            found[2].eigenvalues.iter().zip(spectrum(&net, Exact).unwrap().eigenvalues)
        {
            assert_close(*own, of_blocks, 1e-5, 0.0, "an eigenvalue at student = teacher");
        }
    }
}

#[test]
fn a_curve_that_starts_at_a_fixed_point_stays() {
    let rest = "teacher = { T = [1, 2], noise_std = 0.2 }; training.weight_decay = 0.002";
    let found =
        fixed_points(&network(&format!("{rest}; student.hidden = 3")), Exact).unwrap().fixed_points;
    assert!(found.len() > 5 && found.iter().any(|it| it.unstable == 0));
    for point in found {
        let net = network(&format!("{rest}; student = {{ Q = {:?}, R = {:?} }}", point.q, point.r));
        assert_close(rows(&net, &[5.0])[0][0], point.eps_g, 1e-6, 0.0, "the error");
    }
}
