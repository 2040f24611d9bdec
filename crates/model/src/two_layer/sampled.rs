//! ε_g from random Gaussian fields, which checks every quadrature of it.

use ndarray::Array2;
use orderpar_math::linalg::{clamped_cholesky, dot};

use super::gaussian::sampled_mean;
use super::{OrderParameters, TwoLayer};

/// The mean error of `student` on so many `examples` of the white problem `net`, and its standard error.
pub(super) fn sampled_error(
    net: &TwoLayer,
    student: &OrderParameters,
    examples: u64,
    normal: &mut dyn FnMut() -> f64,
) -> (f64, f64) {
    let vectors: Array2<f64> = clamped_cholesky(&student.gram(&net.teacher.t));
    let (teachers, fields) = (net.teachers(), vectors.nrows());
    let entries = Vec::from_iter(vectors);
    let thresholds = [net.teacher.theta.as_slice(), &student.theta].concat();
    let mut values = vec![0.0; fields];
    sampled_mean(fields, examples, normal, |normals| {
        for (index, (value, vector)) in values.iter_mut().zip(entries.chunks(fields)).enumerate() {
            let unit = if index < teachers { &net.teacher.unit } else { &net.unit };
            *value = unit.value(thresholds[index] + dot(&vector[..=index], &normals[..=index]));
        }
        let output = net.output.unit().value(dot(&student.w, &values[teachers..]));
        net.error.value(output, net.clean_label(&values[..teachers]))
    })
}
