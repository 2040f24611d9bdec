//! Starts on invariant manifolds.

use orderpar_theory::two_layer::symmetry_trap;

use super::{assert_close, column, network, rows};

#[test]
fn traps_are_named_and_never_left() {
    for (lines, cause) in [
        (
            "teacher.v = [1.5, 1.5]; student.w = [1, 0.5]; training.second_layer = 'slow'",
            "teacher units 1 and 2",
        ),
        ("teacher.v = [1, -1]; student.Q = [0.3, 0.6]", "teacher units 1 and 2"),
        (
            "teacher.hidden = 3; student.R = [1e-3, 0, 0]; student.Q = [0.2, 0.3, 0.4]",
            "teacher units 2 and 3",
        ),
        ("teacher.T = [1, 2]; student = { hidden = 3, Q = 0.3 }", "student units 1 and 2"),
        (
            "teacher.T = [1, 2]; network.activation = 'relu'; training.eta = 0.5",
            "student units 1 and 2",
        ),
        ("training.second_layer = 'fast'", "a fast w"),
        ("student.w = 0; training.second_layer = 'slow'", "w = 0"),
        (
            "network.architecture = 'tree'; student = { R = [0.1, 0], w = [1, 0] }; training.second_layer = 'slow'",
            "unit 2",
        ),
    ] {
        let net = network(lines);
        let warning = symmetry_trap(&net, orderpar_model::Init::Exact)
            .unwrap_or_else(|| panic!("no warning for {lines}"));
        assert!(warning.contains(cause) && warning.contains("student.R"), "{warning}");
        let eps_g = rows(&net, &[20_000.0])[0][0];
        assert!(eps_g > 0.01, "{lines} reaches {eps_g}");
    }
}

#[test]
fn harmless_starts_give_no_warning_and_learn() {
    for lines in [
        "teacher.T = [1, 2]; student.Q = [0.45, 0.1, 0.25]",
        "teacher.T = 2; student.w = 0.5; training.second_layer = 'slow'",
        "network.architecture = 'tree'; teacher.hidden = 2; training.second_layer = 'slow'",
        "teacher.hidden = 4; student.R = 1e-3; training.eta = 0.5",
        "teacher.hidden = 3; student.R = { normal = 1e-3 }",
        "teacher.hidden = 2; training.eta = [0.5, 0.7]; teacher.T = [1, 2]",
        "teacher.hidden = 1; student.hidden = 2; training.second_layer = 'slow'",
        "teacher.hidden = 2; network.activation = 'linear'; training.eta = 0.3",
        "student.R = 0.1; training.second_layer = 'fast'",
    ] {
        let net = network(lines);
        assert_eq!(symmetry_trap(&net, orderpar_model::Init::Exact), None, "{lines}");
        let eps_g = rows(&net, &[20_000.0])[0][0];
        assert!(eps_g < 1e-6, "{lines} stays at {eps_g}");
    }
    assert_eq!(
        symmetry_trap(
            &network("teacher.hidden = 3; student.hidden = 1"),
            orderpar_model::Init::Exact
        ),
        None
    );
}

/// The few equations on the manifold give what all of them give from just beside it.
#[test]
fn the_reduced_equations_match_the_full_ones() {
    for lines in [
        "teacher.hidden = 3; student.R = 0.2; training.second_layer = 'slow'",
        "teacher = { T = [[1, -0.3], [-0.3, 1]], v = [1, -1], theta = [0.4, -0.4] }; student.w = [0.5, -0.5, 1]",
        "network.architecture = 'tree'; teacher.v = [1, -1, 1]; student.w = [0.5, -0.5, 0.5]",
    ] {
        let symmetric = network(lines);
        let mut nudged = symmetric.clone();
        nudged.student.w.iter_mut().zip([1e-13, 3e-13, 7e-13]).for_each(|(w, nudge)| *w += nudge);
        nudged.teacher.v.iter_mut().zip([2e-13, 5e-13, 9e-13]).for_each(|(v, nudge)| *v += nudge);
        for (reduced, full) in
            rows(&symmetric, &[5.0]).concat().into_iter().zip(rows(&nudged, &[5.0]).concat())
        {
            assert_close(reduced, full, 1e-8, 1e-9, lines);
        }
    }
    let net = network("teacher.hidden = 2; student.Q = [0.3, 0.6]");
    let row = rows(&net, &[5000.0]).remove(0);
    assert_eq!(row[column(&net, "R_1_1")], row[column(&net, "R_1_2")]);
}
