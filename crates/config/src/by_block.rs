//! Reads the overlaps that a file gives for each block of a spectrum, and fills in those that it does not.

use ndarray::Array2;
use orderpar_math::linalg::{
    clamped_cholesky, coordinates_from_overlaps, dot, semidefinite_cholesky,
};
use orderpar_model::Init;
use orderpar_model::two_layer::{FieldCovariance, Spectrum, TwoLayer};

use crate::arrays::{self, Drawn};
use crate::entry::Entry;
use crate::error::Parsed;
use crate::premises::Premises;
use crate::reader::Reader;

/// Refuses overlaps by block that are not one for each block of the `spectrum`.
pub(crate) fn check_counts(reader: &Reader<'_>, spectrum: &Spectrum, init: Init) -> Parsed<()> {
    let count = if let Spectrum::Blocks(blocks) = spectrum { blocks.len() } else { 0 };
    let keys =
        ["teacher.T", "student.Q"].into_iter().chain((init == Init::Exact).then_some("student.R"));
    for entry in keys.filter_map(|key| reader.written(key)) {
        if let Some(given) =
            arrays::by_block(&entry).map(|items| items.len()).filter(|&given| given != count)
        {
            return Err(entry.error(format!(
                "has {given} matrices for the {count} blocks of `data.spectrum.variances`; give one for each, or a single matrix"
            )));
        }
    }
    Ok(())
}

/// Gives each block of the `network` its overlaps, if the file has any by block.
pub(crate) fn read(reader: &Reader<'_>, network: &mut TwoLayer, premises: &Premises) -> Parsed<()> {
    let TwoLayer { spectrum, teacher, student, .. } = network;
    let given = |key, read: &dyn Fn(&Entry<'_>) -> Parsed<Array2<f64>>| {
        let is_read = key != "student.R" || premises.init == Init::Exact;
        let Some(entry) = is_read.then(|| reader.written(key)).flatten() else { return Ok(None) };
        match arrays::by_block(&entry) {
            Some(_) if key == "student.Q" && premises.init != Init::Exact => Err(entry.error(
                "cannot be given by block for a drawn start; set `student.init = \"exact\"`",
            )),
            items => {
                items.map(|items| items.iter().map(read).collect::<Parsed<Vec<_>>>()).transpose()
            }
        }
    };
    let ((students, teachers), seed) = (student.r.dim(), premises.seed);
    let t = given("teacher.T", &|it| arrays::symmetric(it, teachers, seed))?;
    let q = given("student.Q", &|it| arrays::symmetric(it, students, seed))?;
    let r = given("student.R", &|it| {
        arrays::matrix(it, (students, teachers), Drawn::Everywhere, seed)
    })?;
    let Spectrum::Blocks(blocks) = spectrum else { return Ok(()) };
    let blamed = [("student.Q", &q), ("student.R", &r), ("teacher.T", &t)]
        .into_iter()
        .find(|it| it.1.is_some());
    let Some((blamed, _)) = blamed else { return Ok(()) };
    if t.is_some() && reader.peek("data.spectrum.teacher_shares").is_some() {
        return Err(reader.error(
            "data.spectrum.teacher_shares",
            "cannot go with a `teacher.T` by block; remove it",
        ));
    }

    let t = t.unwrap_or_else(|| blocks.iter().map(|block| block.teacher(&teacher.t)).collect());
    // As under shares, J = A B + a remainder that is spread evenly over the components.
    let in_teacher = |given| in_span(given, &teacher.t);
    let r = r.unwrap_or_else(|| {
        t.iter().map(|own| overlaps(&in_teacher(&student.r), &in_teacher(own))).collect()
    });
    let explained =
        Vec::from_iter(r.iter().zip(&t).map(|(r, t)| in_span(r, t)).map(|a| overlaps(&a, &a)));
    let rest = explained.iter().fold(student.q.clone(), |rest, own| rest - own);
    let q = q.unwrap_or_else(|| {
        explained.iter().zip(&*blocks).map(|(own, block)| block.share * &rest + own).collect()
    });
    for (index, (block, (t, (q, r)))) in
        blocks.iter_mut().zip(t.into_iter().zip(q.into_iter().zip(r))).enumerate()
    {
        block.teacher_share = t.diag().sum() / teacher.t.diag().sum().max(f64::MIN_POSITIVE);
        let own = FieldCovariance { t, q, r };
        let key = if semidefinite_cholesky(&own.t).is_ok() { blamed } else { "teacher.T" };
        if semidefinite_cholesky(&own.gram()).is_err() {
            return Err(reader.error(key, format!(
                "holds overlaps that no vectors can have in block {}: their matrix is not positive semidefinite; lower \
                 the entries off the diagonals, or raise `student.Q`",
                index + 1
            )));
        }
        block.overlaps = Some(own);
    }
    Ok(())
}

/// The coordinates, in an orthonormal basis of a teacher's span, of vectors that have these `overlaps` with it.
fn in_span(overlaps: &Array2<f64>, t: &Array2<f64>) -> Array2<f64> {
    let mut coordinates = overlaps.clone();
    coordinates_from_overlaps(coordinates.view_mut(), &clamped_cholesky(t));
    coordinates
}

/// The product of each row of one with each of the other. It enters a run's key, and ndarray's own differs in the
/// last bits from one processor to another.
fn overlaps(left: &Array2<f64>, right: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn((left.nrows(), right.nrows()), |(i, k)| dot(left.row(i), right.row(k)))
}
