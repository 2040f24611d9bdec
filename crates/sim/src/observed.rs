//! A two-layer student as a record finds it.

use ndarray::Array2;
use orderpar_model::two_layer::{FieldCovariance, OrderParameters, Spectrum, Stage, TwoLayer};

/// Its order parameters, and what else its errors follow from.
pub(crate) struct Observed {
    pub state: OrderParameters,
    /// Under a spectrum, that of the fields on test inputs.
    pub covariance: Option<FieldCovariance>,
    /// On real inputs, the fields themselves: a row for each test example, teachers first.
    pub fields: Option<Array2<f64>>,
}

/// The test examples of a run on real inputs.
pub(crate) trait Survey {
    /// The [`Observed::fields`] of these `vectors`, which are rows.
    fn fields(&self, vectors: &Array2<f64>) -> Array2<f64>;
}

impl Observed {
    /// At `alpha`. `vectors` gives a row for each unit, teachers first.
    pub fn new(
        (model, alpha): (&TwoLayer, f64),
        state: OrderParameters,
        survey: Option<&dyn Survey>,
        vectors: impl FnOnce() -> Array2<f64>,
    ) -> Self {
        if let Some(survey) = survey {
            return Self { state, covariance: None, fields: Some(survey.fields(&vectors())) };
        }
        let covariance =
            (model.spectrum != Spectrum::White).then(|| covariance(model, alpha, &vectors()));
        Self { state, covariance, fields: None }
    }
}

fn covariance(model: &TwoLayer, alpha: f64, vectors: &Array2<f64>) -> FieldCovariance {
    let (variances, teachers) =
        (model.spectrum.variances(vectors.ncols(), alpha, Stage::Test), model.teachers());
    let covariances = |shape, (first, second): (usize, usize)| {
        Array2::from_shape_fn(shape, |(i, k)| {
            let pairs = vectors.row(first + i).into_iter().zip(vectors.row(second + k));
            pairs.zip(&variances).map(|((a, b), variance)| a * b * variance).sum()
        })
    };
    // Only several teachers under a spectrum by component differ from run to run.
    let t = match model.spectrum.components().filter(|_| teachers > 1) {
        Some(_) => covariances((teachers, teachers), (0, 0)),
        None => model.spectrum.teacher_variance(alpha, Stage::Test) * &model.teacher.t,
    };
    let students = model.students();
    FieldCovariance {
        t,
        q: covariances((students, students), (teachers, teachers)),
        r: covariances((students, teachers), (teachers, 0)),
    }
}
