//! What is reported: the recorded quantities, and those that follow from them and from α.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use orderpar_math::expression::Expression;

use crate::{Dynamics, Quantity, Schedule};

/// Turns a recorded row into a reported one, for a run and for the theory alike.
///
/// The order is `eps_g`, `eps_p`, the other recorded quantities, each key that follows a schedule,
/// and the derived observables. Storing only what is recorded lets `observe` change for free.
#[derive(Debug, Clone)]
pub struct Observables {
    dynamics: Arc<Dynamics>,
    recorded: Vec<Quantity>,
    names: Vec<String>,
    scheduled: Vec<Schedule>,
    /// Each is in the observables before it, then α.
    derived: Vec<Expression>,
    /// For each of those, the observables that it uses, with derived ones replaced by their own.
    sources: Vec<BTreeSet<usize>>,
    /// [`Dynamics::resolution`], once it has been asked for.
    resolution: OnceLock<f64>,
}

impl Observables {
    /// The index of ε_g, in a recorded row too.
    pub const EPS_G: usize = 0;
    /// The index of ε_p.
    pub const EPS_P: usize = 1;

    /// The place in a reported row of the recorded quantity at `index`.
    pub fn of_recorded(&self, index: usize) -> usize {
        index + usize::from(index >= Self::EPS_P && !self.records_eps_p())
    }

    fn records_eps_p(&self) -> bool {
        self.recorded.get(Self::EPS_P) == Some(&Quantity::EpsP)
    }

    /// The observables that every case of these `dynamics` has.
    pub fn new(dynamics: Arc<Dynamics>) -> Self {
        let recorded = dynamics.recorded();
        let name = |quantity: &Quantity| match (quantity, dynamics.typed()) {
            (Quantity::Weight(index), Some(rule)) => rule.scalars()[*index].to_string(),
            _ => quantity.to_string(),
        };
        let mut names: Vec<String> = recorded.iter().map(name).collect();
        if !recorded.contains(&Quantity::EpsP) {
            names.insert(Self::EPS_P, Quantity::EpsP.to_string());
        }
        let mut scheduled = Vec::new();
        for (name, schedule) in dynamics.schedules() {
            if schedule.constant().is_none() && !name.is_empty() {
                names.push(name);
                scheduled.push(schedule.clone());
            }
        }
        let (derived, sources, resolution) = Default::default();
        Self { dynamics, recorded, names, scheduled, derived, sources, resolution }
    }

    /// The ε_g below which double precision leaves no digit to trust.
    pub fn resolution(&self) -> f64 {
        *self.resolution.get_or_init(|| self.dynamics.resolution())
    }

    /// What the next derived observable may use.
    pub fn variables(&self) -> Vec<&str> {
        self.names.iter().map(String::as_str).chain(["alpha"]).collect()
    }

    /// Adds an observable whose `formula` is in [`Self::variables`]. A built-in one of that name
    /// gives way, and is called `built_in_` and the name.
    pub fn derive(&mut self, name: &str, formula: Expression) {
        self.free(name);
        let first_derived = self.names.len() - self.derived.len();
        let mut sources: BTreeSet<usize> =
            (0..first_derived).filter(|&index| formula.uses(index)).collect();
        for (_, inherited) in
            (first_derived..).zip(&self.sources).filter(|(index, _)| formula.uses(*index))
        {
            sources.extend(inherited);
        }
        self.sources.push(sources);
        self.derived.push(formula);
        self.names.push(name.to_owned());
    }

    fn free(&mut self, name: &str) {
        if let Some(shadowed) = self.index(name) {
            let other = format!("built_in_{name}");
            self.free(&other);
            self.names[shadowed] = other;
        }
    }

    /// The name of each value in a reported row.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The place of `name` in a reported row.
    pub fn index(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    /// The quantities of a recorded row.
    pub fn recorded(&self) -> &[Quantity] {
        &self.recorded
    }

    /// Whether the observable at `index` is a schedule, and so the same in every run.
    pub fn is_scheduled(&self, index: usize) -> bool {
        let first = self.of_recorded(self.recorded.len());
        (first..first + self.scheduled.len()).contains(&index)
    }

    /// Whether the observable at `index` is one of the user's.
    pub fn is_derived(&self, index: usize) -> bool {
        index >= self.names.len() - self.derived.len()
    }

    /// The recorded quantity that is reported at `index`; for an ε_p that is not recorded, ε_g.
    pub fn quantity(&self, index: usize) -> Option<Quantity> {
        self.recorded.get(index.saturating_sub(usize::from(!self.records_eps_p()))).copied()
    }

    /// Whether the observable at `index` is ε_g, or is derived from it, and so shares its limit of
    /// resolution.
    pub fn follows_eps_g(&self, index: usize, alpha: f64) -> bool {
        let is_noiseless =
            || !self.records_eps_p() && self.dynamics.prediction_error(0.0, alpha) == 0.0;
        self.sources(index).any(|used| match used {
            Self::EPS_P => is_noiseless(),
            _ => self.quantity(used).is_some_and(Quantity::is_generalization_error),
        })
    }

    /// Whether the observable at `index` rests on test examples, whose noise does not vanish as N grows.
    pub fn is_sampled(&self, index: usize) -> bool {
        let is_real = self.dynamics.spectrum().is_real();
        self.sources(index).filter_map(|used| self.quantity(used)).any(|quantity| {
            let is_error = quantity.is_generalization_error() || quantity == Quantity::EpsP;
            quantity == Quantity::EpsTest || (is_real && is_error)
        })
    }

    /// Whether the observable at `index` depends on a fast variable, so that its spread does not
    /// vanish as N grows.
    pub fn follows_fast_variable(&self, index: usize) -> bool {
        let Some(network) = self.dynamics.two_layer().filter(|it| it.has_fast_variables()) else {
            return false;
        };
        self.sources(index).any(|used| match self.quantity(used) {
            Some(Quantity::EpsP | Quantity::EpsT) => true,
            Some(error) if error.is_generalization_error() => true,
            Some(weight) if weight.is_weight() => network.training.second_layer.is_fast(),
            Some(Quantity::Threshold(_)) => network.training.thresholds.is_fast(),
            _ => false,
        })
    }

    /// The observables that the one at `index` is derived from, or else itself.
    pub fn sources(&self, index: usize) -> impl Iterator<Item = usize> {
        let derived = index.checked_sub(self.names.len() - self.derived.len());
        let used = derived.into_iter().flat_map(|derived| self.sources[derived].iter().copied());
        used.chain(derived.is_none().then_some(index))
    }

    /// The recorded quantities in a reported `row`.
    pub fn recorded_in(&self, row: &[f64]) -> Vec<f64> {
        (0..self.recorded.len()).map(|index| row[self.of_recorded(index)]).collect()
    }

    /// The errors of the reported values that `errors` in a `recorded` row cause, added without
    /// cancellation.
    pub fn carry(&self, recorded: &[f64], alpha: f64, errors: &[f64]) -> Vec<f64> {
        let (mut row, mut moved_row, mut moved) = (Vec::new(), Vec::new(), recorded.to_vec());
        self.report(recorded, alpha, &mut row);
        let mut total = vec![0.0; row.len()];
        for (index, &error) in errors.iter().enumerate().filter(|(_, error)| **error > 0.0) {
            let place = self.of_recorded(index);
            if index != Self::EPS_G && !self.sources.iter().any(|used| used.contains(&place)) {
                total[place] = error;
                continue;
            }
            moved[index] += error;
            self.report(&moved, alpha, &mut moved_row);
            moved[index] = recorded[index];
            for ((total, moved), value) in total.iter_mut().zip(&moved_row).zip(&row) {
                *total += (moved - value).abs();
            }
        }
        total
    }

    /// Replaces `row` by the reported values of a `recorded` row at `alpha`.
    pub fn report(&self, recorded: &[f64], alpha: f64, row: &mut Vec<f64>) {
        let eps_g = recorded[Self::EPS_G];
        row.clear();
        row.push(eps_g);
        row.extend((!self.records_eps_p()).then(|| self.dynamics.prediction_error(eps_g, alpha)));
        row.extend_from_slice(&recorded[1..]);
        row.extend(self.scheduled.iter().map(|schedule| schedule.at(alpha)));
        for formula in &self.derived {
            row.push(alpha);
            let last = row.len() - 1;
            row[last] = formula.evaluate(row);
        }
    }
}
