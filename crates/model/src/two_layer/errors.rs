//! The errors that a record holds, over all the sources of a problem.

use std::borrow::Cow;

use ndarray::Array2;

use super::gaussian::Resolution;
use super::typed::Setting;
use super::{FieldCovariance, GeneralizationError, NonFinite, OrderParameters, Stage, TwoLayer};
use crate::Quantity;

/// The means of a network's `error`.
#[derive(Debug, Clone)]
pub struct Errors {
    net: TwoLayer,
    /// None for that of [`GeneralizationError::new`].
    resolution: Option<Resolution>,
    /// The covariance of the teacher's fields at α = 0, and each source's error under it.
    usual: (Array2<f64>, Vec<GeneralizationError>),
}

/// The errors of one student.
#[derive(Debug, Clone, Default)]
pub struct ErrorValues {
    pub(super) eps_g: f64,
    pub(super) eps_p: f64,
    pub(super) by_source: Vec<f64>,
}

impl ErrorValues {
    /// The value of `quantity`, if it is one of these.
    pub fn get(&self, quantity: Quantity) -> Option<f64> {
        match quantity {
            Quantity::EpsG => Some(self.eps_g),
            Quantity::EpsP => Some(self.eps_p),
            Quantity::TaskError(task) => Some(self.by_source[task]),
            _ => None,
        }
    }
}

fn of_sources(
    net: &TwoLayer,
    t: &Array2<f64>,
    resolution: Option<Resolution>,
) -> Vec<GeneralizationError> {
    let error = |source| GeneralizationError::with_choice(&net.white(source, t), resolution);
    (0..net.sources.count()).map(error).collect()
}

impl Errors {
    /// Prepares for students of the shape of `net`'s, with a choice of the grid if one is given.
    pub fn new(net: &TwoLayer, resolution: Option<Resolution>) -> Self {
        let t = net.spectrum.teacher_covariance(&net.teacher.t, 0.0, Stage::Test);
        let each = of_sources(net, &t, resolution);
        Self { net: net.clone(), resolution, usual: (t, each) }
    }

    /// Each source's error and its student. Without a spectrum, the `fields` follow from the overlaps.
    fn each<T>(
        &self,
        student: &OrderParameters,
        fields: Option<&FieldCovariance>,
        mut visit: impl FnMut(usize, &GeneralizationError, &OrderParameters) -> T,
    ) -> Vec<T> {
        let errors = match fields.filter(|fields| fields.t != self.usual.0) {
            Some(fields) => Cow::Owned(of_sources(&self.net, &fields.t, self.resolution)),
            None => Cow::Borrowed(&self.usual.1),
        };
        let covariances = fields.map_or((&student.q, &student.r), |fields| (&fields.q, &fields.r));
        let of_source = |(source, error)| {
            visit(source, error, &self.net.white_student(source, student, covariances))
        };
        errors.iter().enumerate().map(of_source).collect()
    }

    /// The errors at `alpha`. Under a spectrum, `fields` are those of the test inputs.
    pub fn at(
        &self,
        student: &OrderParameters,
        fields: Option<&FieldCovariance>,
        alpha: f64,
    ) -> ErrorValues {
        if let Some(typed) = self.usual.1[0].typed() {
            let eps_g = typed.mean(&Setting::new(&self.net.teacher.t, student, fields, alpha));
            return ErrorValues { eps_g, ..ErrorValues::default() };
        }
        let (chances, noise) = (self.net.sources.chances(alpha), self.net.teacher.noise(alpha));
        let (mut eps_g, mut eps_p) = (-0.0, -0.0);
        let by_source = self.each(student, fields, |source, error, student| {
            let own = error.at(student);
            eps_g += chances[source] * own;
            if self.net.records_prediction_error() {
                eps_p += chances[source] * error.under(student, noise);
            }
            own
        });
        ErrorValues { eps_g, eps_p, by_source }
    }

    /// ε_g at `alpha` from about so many random Gaussian `examples`, and its standard error. `normal`
    /// draws standard normals.
    pub fn sampled(
        &self,
        (student, fields): (&OrderParameters, Option<&FieldCovariance>),
        alpha: f64,
        examples: u64,
        normal: &mut dyn FnMut() -> f64,
    ) -> (f64, f64) {
        if let Some(rule) = &self.net.typed {
            let setting = Setting::new(&self.net.teacher.t, student, fields, alpha);
            return rule.sampled_error(&setting, examples.next_multiple_of(4), normal);
        }
        let chances = self.net.sources.chances(alpha);
        let (mut mean, mut variance) = (0.0, 0.0);
        self.each(student, fields, |source, error, student| {
            let count = ((chances[source] * examples as f64).ceil() as u64).next_multiple_of(4);
            if count > 0 {
                let (own, error) = error.sampled(student, count, normal);
                mean += chances[source] * own;
                variance += (chances[source] * error).powi(2);
            }
        });
        (mean, variance.sqrt())
    }

    /// The formula that is to blame, if an error of this student is not finite.
    pub fn fault(
        &self,
        student: &OrderParameters,
        fields: Option<&FieldCovariance>,
        alpha: f64,
    ) -> Option<NonFinite> {
        if let Some(typed) = self.usual.1[0].typed() {
            return typed.fault(&Setting::new(&self.net.teacher.t, student, fields, alpha));
        }
        let noise = self.net.teacher.noise(alpha);
        self.each(student, fields, |_, error, student| error.fault(student, noise))
            .into_iter()
            .flatten()
            .next()
    }
}
