//! A two-layer student as a record finds it.

use std::ops::Range;

use ndarray::{Array2, s};
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::{FieldCovariance, OrderParameters, Spectrum, Stage, TwoLayer};

/// Its order parameters, and what else its errors follow from.
pub(crate) struct Observed {
    pub state: OrderParameters,
    /// Under a spectrum, that of the fields on test inputs.
    pub covariance: Option<FieldCovariance>,
    /// On real inputs, the fields themselves: a row for each test example, teachers first.
    pub fields: Option<Array2<f64>>,
    /// Q and R within each block, if those are recorded.
    pub blocks: Vec<(Array2<f64>, Array2<f64>)>,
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
        let vectors = (model.spectrum != Spectrum::White).then(vectors);
        let (fields, teachers) = (
            survey.zip(vectors.as_ref()).map(|(survey, all)| survey.fields(all)),
            model.teachers(),
        );
        let covariance =
            vectors.as_ref().filter(|_| survey.is_none()).map(|all| covariance(model, alpha, all));
        let of_blocks = |all: &Array2<f64>| {
            let within = |range: Range<usize>| {
                let own = all.slice(s![.., range]);
                let products = |columns, first: usize| {
                    Array2::from_shape_fn((model.students(), columns), |(i, k)| {
                        dot(own.row(teachers + i), own.row(first + k))
                    })
                };
                (products(model.students(), teachers), products(teachers, 0))
            };
            model.spectrum.ranges(all.ncols()).into_iter().map(within).collect()
        };
        let blocks =
            vectors.as_ref().filter(|_| model.records_blocks).map(of_blocks).unwrap_or_default();
        Self { state, covariance, fields, blocks }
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
        None => model.spectrum.teacher_covariance(&model.teacher.t, alpha, Stage::Test),
    };
    let students = model.students();
    FieldCovariance {
        t,
        q: covariances((students, students), (teachers, teachers)),
        r: covariances((students, teachers), (teachers, 0)),
    }
}
