//! The moments of one example's `increment`, beyond the drift.
//!
//! The squared length of ξ⊥ is N, less the dimension of the teacher's span, plus the excess of the few
//! components that also make up p.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2};
use orderpar_model::two_layer::gaussian::{Cubature, Part, Resolution};
use orderpar_model::two_layer::typed::{TypedCubature, Wanted};
use orderpar_model::two_layer::{Stage, TwoLayer};

use super::inputs::Inputs;
use super::sums::{Sums, Totals};
use super::typed::{TypedTotals, typed_totals};
use crate::two_layer::averages::{Examples, Moments};
use crate::two_layer::equations::Equations;
use crate::two_layer::increment::Gain;
use crate::two_layer::layout::{Layout, Slot};
use crate::two_layer::optimisers::Pushes;
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::{Basis, State};
use crate::two_layer::white::{PerSource, Whitened};

pub struct Increments<'a> {
    pub net: &'a TwoLayer,
    pub basis: Basis,
    examples: Source<'a>,
}

/// Where the examples come from.
enum Source<'a> {
    Network(PerSource<'a, Examples>),
    Typed(Box<TypedCubature>),
}

impl<'a> Increments<'a> {
    pub fn new(net: &'a TwoLayer) -> Self {
        let is_middling =
            (3..=Cubature::NESTED_FIELDS + 1).contains(&(net.students() + net.teachers()));
        // Polynomials need the tails, which a coarse rule cuts off.
        let is_coarse = is_middling && net.unit.degree().is_none();
        let resolution = if is_coarse { Resolution::Coarse } else { Resolution::Fine };
        let basis = Basis::new(net);
        let examples = match &net.typed {
            Some(rule) => Source::Typed(TypedCubature::new(rule, Wanted::Noise, None).into()),
            None => Source::Network(PerSource::new(net, &basis, move |white| {
                Examples::new(white, 2, resolution)
            })),
        };
        Self { net, examples, basis }
    }

    /// Whether [`Self::moments`] is good to a few parts in a thousand only.
    pub fn use_a_lattice(&self) -> bool {
        match &self.examples {
            Source::Network(examples) => examples.first().cubature().is_lattice(),
            Source::Typed(typed) => typed.cubature().is_lattice(),
        }
    }

    /// For the given slots: the part of ⟨c⟩ that [`excess`] lacks, and D, which is N times the covariance of a step over
    /// its length `time` in α. `residuals` are those of [`Inputs::new`].
    pub fn moments(
        &self,
        slots: &[Slot],
        state: &State,
        (rates, optimiser, time): (&Rates, &Pushes, f64),
        residuals: &[Array2<f64>],
    ) -> (Array1<f64>, Array2<f64>) {
        let (net, basis) = (self.net, &self.basis);
        let whitened = Whitened::new(net, basis, state, rates.alpha, Stage::Training);
        let variances = &whitened.variances;
        let gains = Vec::from_iter(slots.iter().map(|&slot| Gain::new(slot, basis)));
        let (mean, covariance, kicks, mut inputs) = match &self.examples {
            Source::Typed(cubature) => {
                let mut inputs = Inputs::new(
                    basis,
                    state,
                    variances,
                    &whitened.setting(rates.alpha).vectors,
                    residuals,
                );
                let TypedTotals { second_order, covariance, kicks } = typed_totals(
                    cubature,
                    slots,
                    (basis, state, &whitened),
                    rates,
                    (&inputs, residuals),
                );
                // Its totals include the rest of the input.
                inputs.rest.fill(0.0);
                (second_order, covariance, kicks, inputs)
            }
            Source::Network(examples) => {
                let examples = examples.of(&whitened);
                let white = examples[0].basis.vectors(&whitened.student(0));
                let inputs = Inputs::new(basis, state, variances, &white, residuals);
                let mut sums =
                    Sums::new(net, (slots, &gains, variances), state, (rates, optimiser), &inputs);
                for (source, chance) in
                    net.sources.chances(rates.alpha).into_iter().enumerate().filter(|it| it.1 > 0.0)
                {
                    sums.turn_to(source, chance);
                    examples[source].for_each(
                        Part::WHOLE,
                        &whitened.student(source),
                        rates.noise,
                        |it| sums.add(it),
                    );
                }
                let Totals { covariance, kicks, of_mixing } = sums.finish();
                // Only these optimisers have an X, and they take a single block, as `of_mixing` does.
                let of_slot = |slot: &Slot| match *slot {
                    Slot::Outside(a, b) if !net.training.optimiser.follows_gradient() => {
                        of_mixing[[a, b]] + of_mixing[[b, a]]
                    }
                    _ => 0.0,
                };
                (slots.iter().map(of_slot).collect(), covariance, kicks, inputs)
            }
        };

        // The pushes also meet what they do not depend on: the rest of the input, and each other's
        // inputs within a batch.
        for (block, variance) in variances.iter().enumerate() {
            let length = basis.blocks[block].share * variance;
            inputs.widen(block, &(0.5 * time * length * variance * &kicks));
        }
        let meetings =
            |(a, b): (usize, usize)| gains[a].meeting(&gains[b], kicks.view(), inputs.rest.view());
        (mean, Array2::from_shape_fn(covariance.dim(), meetings) + covariance)
    }
}

/// N times the mean of what the length of ξ⊥ adds to the drift, given the `moments` at `state`. Only P
/// has any. With batches it also returns what the curve takes from P beyond the mean step's own
/// square: GGᵀ/N, without a typed mixing. A typed model has only this last term here.
///
/// For the normals u behind p, ⟨φ (|u|² − K)⟩ is twice the derivative of ⟨φ⟩ as P is scaled. In a
/// tree, a unit's input holds only its own normal.
pub fn excess(
    equations: &Equations,
    layout: &Layout,
    (state, moments): (&State, &[Moments]),
    (rates, optimiser): (&Rates, &Pushes),
) -> Result<Array1<f64>, Refusal> {
    const NUDGE: f64 = 1e-3;
    let (basis, rows) = (&equations.basis, state.rows());
    // The first of the rows that see the same inputs.
    let branch = |row: usize| if basis.share_inputs(row, 0) { row - row % rows } else { row };
    let of_branch = |first: usize| {
        let own = &moments[first / rows];
        let scaled = |factor: f64| {
            let mut state = state.clone();
            let entries =
                state.outside.indexed_iter_mut().filter(|((row, _), _)| branch(*row) == first);
            entries.for_each(|(_, entry)| *entry *= factor);
            let moments =
                equations.moments(&state, rates, layout.pairs())?.swap_remove(first / rows);
            Ok(optimiser.driven(equations.averages(), &state, moments.square))
        };
        let mut squares = Array2::zeros(own.square.dim());
        if equations.net.typed.is_none() {
            let slope = (scaled(1.0 + NUDGE)? - scaled(1.0 - NUDGE)?) / NUDGE;
            let square = optimiser.driven(equations.averages(), state, own.square.clone());
            squares = (slope - basis.rank(first) * square) / basis.block_of(first).share;
        }
        if equations.net.training.batch > 1 {
            let outside = &state.block(first / rows).outside;
            squares += &(own.own_meetings(outside) - own.outside_square(outside));
        }
        Ok((first, optimiser.spread(&squares)))
    };
    let firsts = (0..state.outside.nrows()).filter(|&row| branch(row) == row);
    let excesses = firsts.map(of_branch).collect::<Result<BTreeMap<_, _>, Refusal>>()?;
    let term = |slot: &Slot| {
        if let Slot::Outside(a, b) = *slot { excesses[&branch(a)][[a % rows, b]] } else { 0.0 }
    };
    Ok(layout.slots().iter().map(term).collect())
}
