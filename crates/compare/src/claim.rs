//! What a theory says of one observable, with all that is uncertain about it.

use orderpar_model::{Case, Quantity, Statistic, TabulatedCurve};

use crate::course::{Course, half_width};
use crate::{Prediction, Range, Table};

/// The curves of one observable at one N.
pub(crate) struct Curves<'a> {
    case: &'a Case,
    /// The user's table.
    own: Option<Course>,
    built_in: Option<Course>,
    /// The paths, or else the runs where the built-in theory cannot say how steep the true curve is.
    measured: Option<Course>,
    has_paths: bool,
    /// Whether the observable is an error that falls geometrically.
    is_geometric: bool,
}

impl<'a> Curves<'a> {
    pub fn new(case: &'a Case, prediction: &Prediction, table: &Table, observable: usize) -> Self {
        let own = case.theory.file.as_ref().and_then(|curves| curves[observable].clone());
        let built_in =
            if own.is_some() { prediction.built_in.as_deref() } else { Some(prediction) };
        let statistic = case.check.statistic;
        let measured = match &table.diffusion {
            Some(paths) => Some(paths.centres(observable, statistic)),
            None if own.is_some() && built_in.is_none_or(|it| it.trap.is_some()) => {
                Some(centres(table, observable, statistic))
            }
            None => None,
        };
        let quantity = case.observables.quantity(observable);
        Self {
            case,
            own: own.map(|curve| Course::new(case, curve)),
            built_in: built_in.map(|it| Course::new(case, it.curve(observable))),
            measured: measured.map(|curve| Course::new(case, curve)),
            has_paths: table.diffusion.is_some(),
            is_geometric: case.dynamics.has_error_floor()
                && quantity.is_some_and(Quantity::is_generalization_error),
        }
    }

    /// How far the band reaches from a `theory` at `alpha`, given the least difference that the
    /// arithmetic resolves. A user's table gets no more allowance in α than the true curve has, or a
    /// table with spikes would agree with anything.
    pub fn tolerance(&self, alpha: f64, theory: f64, floor: f64) -> Range {
        let in_value = Range::around(0.0, half_width(&self.case.check, theory).max(floor));
        let Some(truth) = self.measured.as_ref().or(self.built_in.as_ref()) else {
            return in_value;
        };
        let ratio = truth.curve.at(alpha).map(|value| theory / value);
        let scale =
            ratio.filter(|it| self.is_geometric && it.is_normal()).map_or(1.0, |it| it.max(0.0));
        let Range { mut low, mut high } = truth.allowance(self.case, alpha);
        (low, high) = (scale * low, scale * high);
        if let Some(own) = self.own.as_ref().filter(|_| !self.has_paths) {
            let own = own.allowance(self.case, alpha);
            (low, high) = (low.max(own.low), high.min(own.high));
        }
        in_value.including(low).including(high)
    }

    /// The error of interpolating the user's table at `alpha`: that which the same rows would leave in the
    /// built-in theory, or else all that lies between the two nearest rows allows.
    pub fn interpolation_error(&self, alpha: f64) -> f64 {
        let Some(course @ Course { curve: own, .. }) = &self.own else { return 0.0 };
        let right = own.alphas().partition_point(|&it| it < alpha);
        let rows = right.saturating_sub(1)..(right + 1).min(own.alphas().len());
        let (alphas, values) = (&own.alphas()[rows.clone()], &own.values()[rows]);
        let (Some(value), &[from, to]) = (own.at(alpha), alphas) else { return 0.0 };
        if (alpha - from).min(to - alpha) <= 1e-9 * alpha {
            return 0.0;
        }
        let by_theory = |built_in: &Course| {
            Some(
                (own.resampled(&built_in.curve, alpha).at(alpha)? - built_in.curve.at(alpha)?)
                    .abs(),
            )
        };
        let by_rows = || match course.switches_between(from, to) {
            true => f64::INFINITY,
            false => 2.0 * (value - values[0]).abs().min((value - values[1]).abs()),
        };
        self.built_in.as_ref().and_then(by_theory).unwrap_or_else(by_rows)
    }

    /// Whether the theory at `alpha` is the built-in one, or a table that says the same.
    pub fn is_built_in(&self, alpha: f64) -> bool {
        let Some(own) = &self.own else { return true };
        let values =
            own.curve.at(alpha).zip(self.built_in.as_ref().and_then(|it| it.curve.at(alpha)));
        values.is_some_and(|(own, built_in)| {
            (own - built_in).abs()
                <= half_width(&self.case.check, own) + self.interpolation_error(alpha)
        })
    }
}

fn centres(table: &Table, observable: usize, statistic: Statistic) -> TabulatedCurve {
    let point = |(&alpha, cells): (&f64, &Vec<crate::Cell>)| {
        Some((alpha, cells[observable].sample?.estimate(statistic).value))
    };
    TabulatedCurve::new(table.alphas.iter().zip(&table.rows).filter_map(point).collect())
}
