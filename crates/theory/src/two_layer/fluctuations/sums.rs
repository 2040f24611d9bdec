//! Turns each example of a cubature into its drive, its pushes and its steps of w and θ.

use ndarray::Array2;
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::TwoLayer;

use super::inputs::Inputs;
use super::tally::{Entry, Tally};
use crate::two_layer::averages::Example;
use crate::two_layer::increment::{Gain, of_mixing, of_scalar};
use crate::two_layer::layout::Slot;
use crate::two_layer::optimisers::{Pushes, outer};
use crate::two_layer::rates::Rates;
use crate::two_layer::state::State;

pub struct Sums<'a> {
    net: &'a TwoLayer,
    slots: &'a [Slot],
    /// The places of w and θ among them.
    of_layers: Vec<usize>,
    state: &'a State,
    rates: &'a Rates,
    optimiser: &'a Pushes,
    inputs: &'a Inputs<'a>,
    /// The chance of the current source, and the place of its head's first w.
    chance: f64,
    head: usize,
    /// Room for those of the current example.
    pushes: Vec<f64>,
    parts: Vec<f64>,
    fields: Vec<f64>,
    slopes: Vec<f64>,
    tally: Tally<'a>,
    of_mixing: Array2<f64>,
}

/// In the notation of `increments`.
pub struct Totals {
    /// The covariance that [`Tally::finish`] gives.
    pub covariance: Array2<f64>,
    /// ⟨d dᵀ⟩.
    pub kicks: Array2<f64>,
    /// ⟨(½ X P + d pᵀ) Xᵀ⟩.
    pub of_mixing: Array2<f64>,
}

impl<'a> Sums<'a> {
    pub fn new(
        net: &'a TwoLayer,
        (slots, gains, variances): (&'a [Slot], &'a [Gain], &'a [f64]),
        state: &'a State,
        (rates, optimiser): (&'a Rates, &'a Pushes),
        inputs: &'a Inputs<'a>,
    ) -> Self {
        let rows = state.rows();
        let slopes = optimiser.rate_beside_momentum.map_or(0, |_| inputs.regression.nrows());
        Self {
            net,
            slots,
            of_layers: (0..slots.len()).filter(|&it| gains[it].products.is_empty()).collect(),
            state,
            rates,
            optimiser,
            inputs,
            chance: 1.0,
            head: 0,
            pushes: vec![0.0; rows],
            parts: vec![0.0; inputs.regression.nrows()],
            fields: vec![0.0; rows],
            slopes: vec![0.0; slopes],
            tally: Tally::new((gains, variances), &inputs.regression, -&optimiser.gains, slopes),
            of_mixing: Array2::zeros((rows, rows)),
        }
    }

    /// Prepares for the examples of a `source`, which has this `chance`.
    pub fn turn_to(&mut self, source: usize, chance: f64) {
        (self.chance, self.head) = (chance, self.net.sources.head(source) * self.state.units());
        self.tally.centre(self.inputs.means(self.net.sources.clusters().get(source)));
    }

    #[inline]
    pub fn add(&mut self, example: &Example) {
        let (normals, by_field) = ([example.inside, example.outside], example.demand.by_field);
        // Only the other optimisers need the fields.
        let needs_fields = !self.net.training.optimiser.follows_gradient();
        if needs_fields {
            self.find_fields(normals);
        }
        // The drive is `drive` + `spread` · t for a normal t, with which the parts may vary.
        let drive = self.optimiser.drive(example.demand.error, by_field, &self.fields);
        let spread = match self.optimiser.rate_beside_momentum {
            Some(rate) => {
                self.inputs.felt(by_field, rate * rate * example.noise_variance, &mut self.slopes)
            }
            None => example.noise_variance.sqrt(),
        };
        let probability = self.chance * example.probability;
        if self.optimiser.mixes() {
            self.add_mixing(probability * (drive * drive + spread * spread), by_field);
        }
        for &index in &self.of_layers {
            let step = of_scalar(self.slots[index], self.rates, &example.demand, self.head);
            self.tally.add_direct(index, step);
        }
        self.tally.add(&Entry {
            probability,
            drive,
            spread,
            by_field,
            normals,
            slopes: &self.slopes,
        });
    }

    /// Finds the fields of all vectors in a single block.
    fn find_fields(&mut self, normals: [&[f64]; 2]) {
        self.tally.write_parts(normals, &mut self.parts);
        let (inside, residuals) = self.parts.split_at(self.net.teachers());
        for (row, field) in self.fields.iter_mut().enumerate() {
            *field = dot(self.state.inside.row(row), inside) + residuals[row];
        }
    }

    /// Adds what X does, if there is any. `square` is the example's share of the mean squared drive.
    fn add_mixing(&mut self, square: f64, by_field: &[f64]) {
        self.optimiser.write(by_field, 1.0, &mut self.pushes);
        let residuals = &self.parts[self.net.teachers()..];
        let Some(mixing) = self.optimiser.mixing(&self.pushes, &self.fields) else { return };
        let (outside, pushed) = (mixing.dot(&self.state.outside), outer(&self.pushes, residuals));
        self.of_mixing.scaled_add(square, &(0.5 * &outside + pushed).dot(&mixing.t()));
        let mixed = of_mixing(&mixing, self.state);
        for (index, slot) in self.slots.iter().enumerate() {
            self.tally.add_direct(index, slot.get(&mixed));
        }
    }

    pub fn finish(self) -> Totals {
        let (covariance, kicks) = self.tally.finish();
        Totals { covariance, kicks, of_mixing: self.of_mixing }
    }
}
