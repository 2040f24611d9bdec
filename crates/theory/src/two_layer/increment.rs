//! What one example adds to each coordinate, for the 1/N terms and the diffusion alike.
//!
//! With the d and X of `optimisers::pushes`, an example adds f/N:
//!
//! ```text
//! A: d zᵀ + X A        P: d pᵀ + p dᵀ + X P + P Xᵀ + d dᵀ |ξ⊥|²/N
//! ```
//!
//! Here p are the fields of the residuals as the step leaves them on average, and ξ⊥ is the input
//! outside the teacher's span. Each block of a spectrum gains the same, from its own part of the input.
//! The parts of an input are numbered block by block, with z before p. A typed model adds the terms of each
//! token, and its X also has columns for the teacher's vectors.

use ndarray::{Array2, ArrayView2};
use orderpar_math::linalg::dot;
use orderpar_model::two_layer::typed::TypedRule;

use super::evaluator::Demand;
use super::layout::Slot;
use super::linalg::plus_transpose;
use super::rates::Rates;
use super::state::{Basis, State};

/// The terms of one coordinate's f that are products with the pushes.
pub struct Gain {
    /// The pairs of a push and a part of the input whose products add up to the linear term.
    pub products: Vec<(usize, usize)>,
    /// The two pushes whose product, times |ξ⊥|²/N, is the quadratic term.
    pub square: [usize; 2],
    /// The block, and its share of the inputs. That is zero where there is no quadratic term.
    block: (usize, f64),
}

impl Gain {
    pub fn new(slot: Slot, basis: &Basis) -> Self {
        let (rows, teachers) = (basis.rows, basis.teacher.nrows());
        let z = |row: usize, n: usize| row / rows * (teachers + rows) + n;
        let none = Self { products: Vec::new(), square: [0; 2], block: (0, 0.0) };
        match slot {
            Slot::Inside(row, n) => Self { products: vec![(row % rows, z(row, n))], ..none },
            Slot::Outside(row, other) => {
                let (own, p) = (row % rows, z(row, teachers));
                Self {
                    products: vec![(own, p + other), (other, p + own)],
                    square: [own, other],
                    block: (row / rows, basis.block_of(row).share),
                }
            }
            Slot::Weight(_) | Slot::Threshold(_) | Slot::Memory(_) => none,
        }
    }

    /// The product of one `push` and one `part`.
    pub fn product(push: usize, part: usize) -> Self {
        Self { products: vec![(push, part)], square: [0; 2], block: (0, 0.0) }
    }

    /// The covariance of its linear term with an `other`'s, through parts of the input that no push depends on.
    /// `kicks` is ⟨d dᵀ⟩, and `rest` the covariance of those parts.
    pub fn meeting(&self, other: &Self, kicks: ArrayView2<f64>, rest: ArrayView2<f64>) -> f64 {
        let with_other = |&(a, j): &(usize, usize)| {
            other.products.iter().map(|&(b, l)| kicks[[a, b]] * rest[[j, l]]).sum::<f64>()
        };
        self.products.iter().map(with_other).sum()
    }

    /// |ξ⊥|²/N, where the blocks have these `variances`.
    #[inline]
    pub fn length(&self, variances: &[f64]) -> f64 {
        self.block.1 * variances[self.block.0]
    }

    /// The sum of the terms, for these `pushes` and `parts`.
    #[inline]
    pub fn at(&self, pushes: &[f64], parts: &[f64], variances: &[f64]) -> f64 {
        let linear = self.products.iter().map(|&(push, part)| pushes[push] * parts[part]);
        linear.sum::<f64>()
            + self.length(variances) * pushes[self.square[0]] * pushes[self.square[1]]
    }
}

/// The f of a w or a θ over the `demand`'s error, and zero for any other slot. Its first w is number `first`.
#[inline]
pub fn of_scalar(slot: Slot, rates: &Rates, demand: &Demand, first: usize) -> f64 {
    match slot {
        Slot::Weight(i) if (first..first + demand.by_weight.len()).contains(&i) => {
            -rates.eta_w[i % rates.eta_w.len()] * demand.by_weight[i - first]
        }
        Slot::Threshold(i) => -rates.eta_theta[i] * demand.by_field[i],
        _ => 0.0,
    }
}

/// The terms of f that a `mixing` X adds at `state`.
pub fn of_mixing(mixing: &Array2<f64>, state: &State) -> State {
    state.first_layer_drift(mixing.dot(&state.inside), plus_transpose(&mixing.dot(&state.outside)))
}

/// For a typed model, the matrix from the results that follow the pushes to the f of each of the `slots`.
/// `own` is [`State::residuals`], and `residuals` has, for each block, the vectors that give p from its normals.
pub fn of_typed(
    rule: &TypedRule,
    slots: &[Slot],
    (basis, state): (&Basis, &State),
    rates: &Rates,
    [own, residuals]: [&[Array2<f64>]; 2],
) -> Array2<f64> {
    let (units, teachers, mixings) = (state.units(), basis.teacher.nrows(), rule.mixings());
    let slope =
        |slot: Slot, (unit, vector): (usize, usize)| match (slot, vector.checked_sub(teachers)) {
            (Slot::Inside(row, _), _) if row % units != unit => 0.0,
            (Slot::Inside(row, n), None) => basis.axes[row / units][[vector, n]],
            (Slot::Inside(row, n), Some(added)) => state.inside[[row - unit + added, n]],
            (Slot::Outside(row, other), Some(added)) => {
                let with = |partner: usize| {
                    dot(own[row / units].row(added), residuals[row / units].row(partner))
                };
                f64::from(row % units == unit) * with(other)
                    + f64::from(other == unit) * with(row % units)
            }
            _ => 0.0,
        };
    Array2::from_shape_fn((slots.len(), mixings.len() + state.w.len()), |(index, result)| {
        match mixings.get(result) {
            Some(&mixing) => rates.eta[mixing.0] * slope(slots[index], mixing),
            None => {
                rates.eta_w[result - mixings.len()]
                    * f64::from(slots[index] == Slot::Weight(result - mixings.len()))
            }
        }
    })
}
