//! Checks that the overlaps of a two-layer network belong to real vectors.

use ndarray::Array2;
use orderpar_math::linalg::semidefinite_cholesky;
use orderpar_model::Init;
use orderpar_model::two_layer::{Architecture, TwoLayer};

use crate::error::Parsed;
use crate::reader::Reader;

pub(crate) fn check(reader: &Reader<'_>, network: &TwoLayer, init: Init) -> Parsed<()> {
    check_structure(reader, network, init)?;
    check_semidefinite(reader, network)
}

fn is_diagonal(matrix: &Array2<f64>) -> bool {
    matrix.indexed_iter().all(|((i, j), &value)| i == j || value == 0.0)
}

fn check_structure(reader: &Reader<'_>, network: &TwoLayer, init: Init) -> Parsed<()> {
    let (t, q, r) = (&network.teacher.t, &network.student.q, &network.student.r);
    for (key, matrix) in [("teacher.T", t), ("student.Q", q)] {
        if let Some(length) = matrix.diag().iter().find(|&&length| length < 0.0) {
            let problem = format!(
                "holds squared lengths on its diagonal, which must not be negative, but one is {length}"
            );
            return Err(reader.error(key, problem));
        }
    }
    if init == Init::Random && !is_diagonal(q) {
        return Err(reader.error(
            "student.Q",
            "must be diagonal for init = \"random\", whose vectors are independent",
        ));
    }
    let mixed = [("teacher.T", t), ("student.Q", q), ("student.R", r)]
        .into_iter()
        .find(|entry| !is_diagonal(entry.1));
    match mixed {
        Some((key, _)) if network.architecture == Architecture::Tree => {
            Err(reader.error(key, "must be diagonal in a tree, whose branches share no inputs"))
        }
        _ => Ok(()),
    }
}

/// Overlaps belong to real vectors exactly when their matrix is positive semidefinite.
fn check_semidefinite(reader: &Reader<'_>, network: &TwoLayer) -> Parsed<()> {
    let (t, q, r) = (&network.teacher.t, &network.student.q, &network.student.r);
    let impossible = |key, cause: String| {
        Err(reader.error(key, format!("holds overlaps that no vectors can have: {cause}")))
    };
    for (key, matrix) in [("teacher.T", t), ("student.Q", q)] {
        if !is_diagonal(matrix) && semidefinite_cholesky(matrix).is_err() {
            return impossible(
                key,
                "it is not positive semidefinite; lower the entries off its diagonal".to_owned(),
            );
        }
    }
    let remedy = "lower R or raise `student.Q`";
    for ((i, n), overlap) in r.indexed_iter() {
        let bound = (q[[i, i]] * t[[n, n]]).sqrt();
        if overlap.abs() > bound * (1.0 + 1e-13) {
            let (i, n) = (i + 1, n + 1);
            return impossible(
                "student.R",
                format!("R_{i}_{n} = {overlap} exceeds √(Q_{i}_{i} T_{n}_{n}) = {bound}; {remedy}"),
            );
        }
    }
    if ![t, q, r].into_iter().all(is_diagonal)
        && semidefinite_cholesky(&network.student.gram(t)).is_err()
    {
        return impossible(
            "student.R",
            format!("Q − R T⁻¹ Rᵀ is not positive semidefinite; {remedy}"),
        );
    }
    Ok(())
}
