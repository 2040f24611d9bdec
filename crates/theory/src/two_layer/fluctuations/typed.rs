//! The moments of one example's `increment` for a typed model.
//!
//! In a block, let Y = Σ d uᵀ + X C be the step along the normals u of the residuals C. The rest of each token has
//! sN − rank − K components, so P gains c/N², with ⟨c⟩ = ⟨Y Yᵀ⟩ − λ (rank + K) Σ ⟨d dᵀ⟩. The entries of Y are
//! summed here as further slots.

use ndarray::{Array1, Array2, Axis, concatenate, s};
use orderpar_math::work;
use orderpar_model::two_layer::gaussian::Part;
use orderpar_model::two_layer::typed::{Frame, TypedCubature, TypedRule};

use super::inputs::Inputs;
use crate::two_layer::increment::{Gain, of_typed};
use crate::two_layer::layout::Slot;
use crate::two_layer::optimisers::outer;
use crate::two_layer::rates::Rates;
use crate::two_layer::state::{Basis, State};
use crate::two_layer::white::Whitened;

/// What the examples add up to.
pub struct TypedTotals {
    /// ⟨c⟩ of each slot.
    pub second_order: Array1<f64>,
    /// The covariance of f.
    pub covariance: Array2<f64>,
    /// Σ ⟨d dᵀ⟩ over the tokens.
    pub kicks: Array2<f64>,
}

/// Sums over the examples, for the slots and then the entries of each block's Y.
struct Summation<'a> {
    rule: &'a TypedRule,
    gains: Vec<Gain>,
    /// From the results that follow the pushes to the increments.
    direct: Array2<f64>,
    /// From the normals of all blocks to the parts of one token and then to those normals, scaled by √λ.
    parts: Array2<f64>,
    /// From the same normals to those of the white problem.
    white: &'a Array2<f64>,
    variances: &'a [f64],
    /// η of each push, as a column.
    rates: Array2<f64>,
    mean: Array1<f64>,
    squares: Array2<f64>,
    kicks: Array2<f64>,
}

/// For the given `slots`. `residuals` are those that the `inputs` were made with.
pub fn typed_totals(
    cubature: &TypedCubature,
    slots: &[Slot],
    (basis, state, whitened): (&Basis, &State, &Whitened),
    rates: &Rates,
    (inputs, residuals): (&Inputs, &[Array2<f64>]),
) -> TypedTotals {
    let (rule, variances, size) = (cubature.rule(), &whitened.variances, inputs.parts.nrows());
    let (units, teachers) = (state.units(), basis.teacher.nrows());
    let entries = Vec::from_iter(ndarray::indices((variances.len(), units, units)));
    let of_entry = |&(block, unit, axis): &(usize, usize, usize)| {
        Gain::product(unit, size + block * (teachers + units) + teachers + axis)
    };
    let gains = Vec::from_iter(
        slots.iter().map(|&slot| Gain::new(slot, basis)).chain(entries.iter().map(of_entry)),
    );
    let own = state.residuals();
    let direct = of_typed(rule, slots, (basis, state), rates, [&own, residuals]);
    let of_mixing =
        Array2::from_shape_fn((entries.len(), direct.ncols()), |(entry, result)| {
            match (entries[entry], rule.mixings().get(result)) {
                ((block, unit, axis), Some(&(moved, vector)))
                    if moved == unit && vector >= teachers =>
                {
                    rates.eta[unit] * own[block][[vector - teachers, axis]]
                }
                _ => 0.0,
            }
        });
    let roots = Array1::from_shape_fn(size, |part| variances[part / (teachers + units)].sqrt());
    let mut summation = Summation {
        rule,
        direct: concatenate![Axis(0), direct, of_mixing],
        parts: concatenate![Axis(0), inputs.parts, Array2::from_diag(&roots)],
        white: &inputs.normals,
        variances,
        rates: Array2::from_shape_fn((rule.tokens() * units, 1), |(push, _)| {
            rates.eta[push % units]
        }),
        mean: Array1::zeros(gains.len()),
        squares: Array2::zeros((gains.len(), gains.len())),
        kicks: Array2::zeros((units, units)),
        gains,
    };
    cubature.frames(&whitened.setting(rates.alpha)).for_each(|frame| summation.add(&frame));

    let Summation { mean, squares, kicks, .. } = summation;
    let second_order = |slot: &Slot| {
        let Slot::Outside(row, other) = *slot else { return 0.0 };
        let [first, second] = [row, row - row % units + other].map(|row| slots.len() + row * units);
        (0..units).map(|axis| squares[[first + axis, second + axis]]).sum::<f64>()
            - variances[row / units]
                * (basis.rank(row) + units as f64)
                * kicks[[row % units, other]]
    };
    let mean = &mean.to_vec()[..slots.len()];
    TypedTotals {
        second_order: slots.iter().map(second_order).collect(),
        covariance: &squares.slice(s![..slots.len(), ..slots.len()]) - outer(mean, mean),
        kicks,
    }
}

impl Summation<'_> {
    fn add(&mut self, frame: &Frame) {
        let (tokens, units, vectors) = (self.rule.tokens(), self.kicks.nrows(), self.white.nrows());
        let through_white = self.parts.dot(&self.white.t());
        let of_token = |token: usize| {
            through_white
                .dot(&frame.axes().slice(s![.., token * vectors..(token + 1) * vectors]).t())
        };
        let regressions = Vec::from_iter((0..tokens).map(of_token));
        let mut kicks = Array2::zeros((tokens * units, tokens * units));
        frame.for_each(Part::WHOLE, |nodes| {
            work::products(nodes.weights.len() * self.gains.len() * (2 * tokens + self.gains.len() / 8));
            let (pushes, others) = nodes.results.view().split_at(Axis(0), tokens * units);
            let (pushes, mut increments) = (&pushes * &self.rates, self.direct.dot(&others));
            for (pushes, regression) in pushes.axis_chunks_iter(Axis(0), units).zip(&regressions) {
                let parts = regression.dot(&nodes.normals);
                for (mut increment, gain) in increments.outer_iter_mut().zip(&self.gains) {
                    let linear = gain.products.iter().map(|&(push, part)| (1.0, push, parts.row(part)));
                    let quadratic = (gain.length(self.variances), gain.square[0], pushes.row(gain.square[1]));
                    for (factor, push, other) in linear.chain([quadratic]) {
                        ndarray::azip!((sum in &mut increment, &a in pushes.row(push), &b in other) *sum += factor * a * b);
                    }
                }
            }
            self.mean += &increments.dot(&nodes.weights);
            self.squares += &(&increments * &nodes.weights).dot(&increments.t());
            kicks += &(&pushes * &nodes.weights).dot(&pushes.t());
        });

        // The pushes also meet the parts of each token that no result depends on. An axis may join several tokens.
        for (first, second) in ndarray::indices((tokens, tokens)) {
            let kicks = kicks.slice(s![
                first * units..(first + 1) * units,
                second * units..(second + 1) * units
            ]);
            let mut rest = -regressions[first].dot(&regressions[second].t());
            if first == second {
                rest += &self.parts.dot(&self.parts.t());
                self.kicks += &kicks;
            }
            for ((a, b), square) in self.squares.indexed_iter_mut() {
                *square += self.gains[a].meeting(&self.gains[b], kicks, rest.view());
            }
        }
    }
}
