//! Overlaps by block, as a start and as observables, and the decay of the second layer.

use orderpar::{Experiment, Options, Outcome, Verdict};
use orderpar_tests::{Setup, rows_of};

const BY_BLOCK: &str = "model = 'two-layer'
    data.spectrum.variances = [0.3, 1.7]
    teacher.T = [[[0.8, 0.2], [0.2, 0.1]], [[0.2, -0.1], [-0.1, 0.9]]]
    student.Q = [[[0.5, 0], [0, 0.2]], [[0.1, 0.05], [0.05, 0.6]]]
    student.R = [[[0.3, 0.1], [0, -0.05]], [[-0.05, 0.1], [0.1, 0.3]]]
    observe.blocks = true
    time.alphas = [0, 1, 4]";

fn theory(outcome: &Outcome, name: &str) -> Vec<f64> {
    rows_of(outcome, name).map(|row| row.theory.unwrap()).collect()
}

/// With a fixed w of one, linear units have the summed error e = Σ J − Σ B, and without the term in η² its part in each
/// block decays at the rate Kηλ.
#[test]
fn each_block_starts_as_given_and_relaxes_at_its_own_rate() {
    let keys = ["network.activation=linear", "theory.eta_squared=none", "training.eta=0.5"];
    let outcome = Setup::new(BY_BLOCK).load(&keys).theory(&Options::new()).unwrap();
    let starts = ["Q_1_2_2", "R_2_2_1", "R_1_1"].map(|name| theory(&outcome, name)[0]);
    assert!(
        starts.iter().zip([0.05, -0.05, 0.25]).all(|(a, b)| (a - b).abs() < 1e-14),
        "{starts:?}"
    );
    for (alpha, found) in [0.0, 1.0, 4.0].into_iter().zip(theory(&outcome, "eps_g")) {
        let parts = [(0.3, 0.7 + 1.3 - 2.0 * 0.35), (1.7, 0.8 + 0.9 - 2.0 * 0.45)];
        let expected: f64 = parts
            .iter()
            .map(|(variance, square): &(f64, f64)| {
                0.5 * variance * square * (-2.0 * variance * alpha).exp()
            })
            .sum();
        assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
    }
}

/// Each of the 400 means and spreads may be 4.5 standard errors off, so a false alarm comes once in 300 seeds. Without its
/// predicted bias the theory is rejected.
#[test]
fn the_runs_have_the_predicted_bias_and_spread() {
    let (setup, mut needs_bias) = (Setup::new(BY_BLOCK), false);
    let base =
        ["simulation={ N = 200, runs = 2000, engine = 'reduced' }", "theory.fluctuations=linear"];
    for keys in [
        &["training={ second_layer = 'slow', weight_decay_w = 0.2, batch = 4 }"][..],
        &["teacher.drift=0.1", "!student.Q"],
        &["data.mixture={ means = [[1, 0.5], [-0.5, 1]], labels = [1, -1] }", "!student.R"],
        &[
            "model=custom",
            "training.update='(y_1*y_2 - x_i)*input + R_i_1*B_2/4'",
            "observe.error='(x_1 - y_2)^2'",
            "training.eta=0.3",
        ],
    ] {
        let outcome = setup.check(&[&base[..], keys].concat());
        assert_eq!(outcome.verdict(), Verdict::Agree, "{outcome}");
        for row in outcome.rows().filter(|row| row.alpha > 0.0 && row.std > Some(1e-9)) {
            let (gap, sem) = (row.mean.unwrap() - row.theory.unwrap(), row.sem.unwrap());
            let ratio = row.std.unwrap() / row.predicted_std.unwrap();
            assert!(
                (gap - row.predicted_bias.unwrap()).abs() < 4.5 * sem && (ratio - 1.0).abs() < 0.1,
                "{keys:?}: {row:?}"
            );
            needs_bias |= gap.abs() > 4.5 * sem;
        }
    }
    assert!(needs_bias);
}

/// Without a gradient, w only decays.
#[test]
fn the_second_layer_decays_at_its_own_rate() {
    let text = "model = 'two-layer'\ntraining = { second_layer = 'slow', eta_w = 0, weight_decay_w = 0.5 }\ntime.alphas = [2]";
    let outcome = Setup::new(text).check(&["simulation={ N = 100, runs = 2 }"]);
    let row = rows_of(&outcome, "w_1").last().unwrap();
    assert!(
        (row.theory.unwrap() - (-1.0_f64).exp()).abs() < 1e-9
            && (row.mean.unwrap() - 0.995_f64.powi(200)).abs() < 1e-12
    );
}

#[test]
fn overlaps_that_no_block_can_have_are_refused() {
    for (key, words) in [
        ("student.R=[[[0.3, 0], [0, 0.3]], [[0, 0], [0, 0]]]", "in block 1"),
        ("data.spectrum.variances=[1, 2, 3]", "2 matrices for the 3 blocks"),
        ("data.spectrum.teacher_shares=[1, 1]", "teacher_shares"),
    ] {
        let error = Experiment::from_toml(BY_BLOCK).unwrap().set([key]).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
