//! Averages for linear units.

use ndarray::aview1;

use super::Fields;
use super::sums::{PairAverages, UnitAverages};

pub struct Linear<'a> {
    fields: &'a Fields<'a>,
    squared_error: f64,
}

impl<'a> Linear<'a> {
    pub fn new(fields: &'a Fields<'a>) -> Self {
        let weights = aview1(&fields.weights);
        let mean = weights.dot(&aview1(&fields.means));
        Self { fields, squared_error: weights.dot(&fields.covariance.dot(&weights)) + mean * mean }
    }
}

impl UnitAverages for Linear<'_> {
    fn response(&self, _: usize, b: usize) -> PairAverages {
        PairAverages { slope_value: self.fields.means[b], slope_slope: 1.0, curvature_value: 0.0 }
    }

    fn squared_error(&mut self, _: usize, _: usize) -> f64 {
        self.squared_error
    }
}
