//! Spectra, clusters and a teacher that drifts.

use ndarray::{Array1, Array2, aview1, s};
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::two_layer::{Stage, TwoLayer};

use super::network::Example;

/// The source of `example` at `alpha`, and the example with the inputs that the networks see.
pub(super) fn shape(
    model: &TwoLayer,
    teacher: &Array2<f64>,
    example: &Example,
    (alpha, stage): (f64, Stage),
) -> (usize, Example) {
    let (chances, mut example) = (model.sources.chances(alpha), example.clone());
    let possible = (0..chances.len()).filter(|&source| chances[source] > 0.0);
    let source = possible
        .take_while(|&source| chances[..source].iter().sum::<f64>() <= example.pick)
        .last()
        .unwrap_or(0);
    if model.has_structure() {
        example.inputs *=
            &Array1::from(model.spectrum.variances(teacher.ncols(), alpha, stage)).sqrt();
    }
    if let Some(cluster) = model.sources.clusters().get(source) {
        example.inputs += &aview1(&cluster.mean).dot(teacher);
    }
    (source, example)
}

/// Turns each of the `axes` in each block towards a direction that is orthogonal to all of them, by
/// the angle of this `cosine`, and returns the teacher that they now make.
pub(super) fn drift(
    model: &TwoLayer,
    axes: &mut Array2<f64>,
    normals: &Array1<f64>,
    cosine: f64,
) -> Array2<f64> {
    let (size, mut teacher) = (axes.ncols(), Array2::zeros(axes.dim()));
    for (block, own) in model.spectrum.blocks().iter().zip(model.spectrum.ranges(size)) {
        let mut axes = axes.slice_mut(s![.., own.clone()]);
        for n in 0..axes.nrows() {
            let drawn = normals.slice(s![n * size + own.start..n * size + own.end]);
            let direction = &drawn - axes.dot(&drawn).dot(&axes);
            let sine = ((1.0 - cosine * cosine) / direction.dot(&direction)).sqrt();
            axes.row_mut(n)
                .zip_mut_with(&direction, |axis, towards| *axis = cosine * *axis + sine * towards);
        }
        let factor = clamped_cholesky(&block.teacher(&model.teacher.t));
        teacher.slice_mut(s![.., own]).assign(&factor.dot(&axes));
    }
    teacher
}
