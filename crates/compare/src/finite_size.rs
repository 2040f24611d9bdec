//! How far runs of a given N may miss a theory that is right.
//!
//! The limit N → ∞ describes an ensemble only while the runs stay together. Once they have
//! scattered, by measurement or by the 1/N theory, no gap counts against a theory. Until then their
//! centre is off by a bias of second order in the fluctuations, and a gap counts if it exceeds both
//! the spread and that bias. The paths of the diffusion predict the scatter too, so against them a gap
//! need only exceed the terms of order 1/N that they leave out.

use orderpar_model::{Case, Quantity};

use crate::expansion::{MAX_RELATIVE_STD, MAX_SCATTER};
use crate::{Cell, Note, Prediction, Range, Table};

/// The scatter from which runs count as leaving a plateau in a direction that chance picks. It is
/// below [`MAX_SCATTER`] because each direction lowers ε_g, so that their effects do not cancel.
pub(crate) const DEPARTURE_SCATTER: f64 = 0.1;

/// What finite size does at one point of a table.
#[derive(Debug, Clone)]
pub(crate) struct FiniteSize {
    /// The factor on N at which the runs would just stay together; above one if they do not.
    pub growth: f64,
    /// Where the centre of runs that stay together may lie.
    pub leeway: Range,
}

impl FiniteSize {
    /// At a point that has both a theory and runs.
    pub fn at(
        case: &Case,
        prediction: &Prediction,
        table: &Table,
        (row, observable): (usize, usize),
    ) -> Self {
        let (alpha, cells) = (table.alphas[row], &table.rows[row]);
        let size = table.size.unwrap_or(1) as f64;
        let cell = &cells[observable];
        if let Some(centre) = cell.reference(case.check.statistic).filter(|_| cell.has_paths()) {
            // The paths' error has three standard errors, and a rejection needs twice that.
            let doubt =
                unpredicted_bias(centre, alpha, size) + 2.0 * cell.theory_error.unwrap_or(0.0);
            return Self { growth: 0.0, leeway: Range::around(centre, doubt) };
        }
        if let Some(theory) = cell.theory.filter(|_| case.dynamics.spectrum().rows().is_some()) {
            // The Gaussian twin of the rows measures all that their size does.
            return Self { growth: 0.0, leeway: Range::around(theory, 0.0) };
        }
        let expansion = prediction.expansion.as_ref();
        let least_size = expansion.and_then(|it| it.least_size(case, alpha, observable));
        let measured = (table.scatter[row] / MAX_SCATTER)
            .max(relative_spread(case, cells, alpha, observable) / MAX_RELATIVE_STD);

        let theory = cells[observable].theory.unwrap_or(f64::NAN);
        let (bias, doubt) = match expansion.and_then(|it| it.coefficients(alpha, observable)) {
            // The orders beyond the first can undo it, or double it.
            Some((bias, _)) => (bias / size, bias.abs() / size),
            // A wide network is near its limit because its steps are small, and only a control can tell how near.
            None if case.dynamics.is_wide(size as usize) => (0.0, 0.0),
            None => (0.0, unpredicted_bias(theory, alpha, size)),
        };
        let spread = cells[observable].sample.map_or(0.0, |sample| sample.std);
        Self {
            growth: (measured * measured).max(least_size.unwrap_or(0.0) / size),
            leeway: Range::around(theory + bias, doubt.max(spread)),
        }
    }

    /// Why no gap at this point can count against the theory, if the runs have scattered.
    pub fn note(&self, table: &Table, row: usize) -> Option<Note> {
        if table.is_undecided && table.diffusion.is_none() && table.scatter[row] > DEPARTURE_SCATTER
        {
            Some(Note::Departed)
        } else {
            (self.growth > 1.0).then_some(Note::Scattered)
        }
    }
}

/// A bias that nothing predicts may be as large as a typical fluctuation of the `value`, or as a drift of
/// order 1/N that has built up over the whole time.
pub(crate) fn unpredicted_bias(value: f64, alpha: f64, size: f64) -> f64 {
    value.abs() * size.sqrt().recip().max(alpha / size)
}

/// The largest spread over the mean, among the quantities behind `observable` that are positive and
/// have no scale but their own: the errors, and a perceptron's length.
fn relative_spread(case: &Case, cells: &[Cell], alpha: f64, observable: usize) -> f64 {
    let observables = &case.observables;
    if observables.follows_fast_variable(observable) {
        return 0.0;
    }
    let rests_on = |wanted: &[Quantity]| {
        let mut sources = observables.sources(observable).filter_map(|it| observables.quantity(it));
        sources.any(|quantity| wanted.contains(&quantity))
    };
    let matters = |quantity: Quantity| match quantity {
        Quantity::EpsG => {
            case.dynamics.has_error_floor() && observables.follows_eps_g(observable, alpha)
        }
        Quantity::TaskError(_) => case.dynamics.has_error_floor() && rests_on(&[quantity]),
        Quantity::EpsT => rests_on(&[Quantity::EpsT]),
        Quantity::Q => rests_on(&[Quantity::Q, Quantity::R]),
        _ => false,
    };
    let recorded = observables.recorded().iter().enumerate();
    let samples = recorded
        .filter(|(_, quantity)| matters(**quantity))
        .map(|(index, _)| &cells[observables.of_recorded(index)])
        .filter_map(|cell| cell.sample.filter(|_| !cell.is_sampled));
    // Round-off is no fluctuation.
    let floor = case.observables.resolution();
    samples.map(|sample| sample.std / sample.mean.max(floor)).fold(0.0, f64::max)
}
