//! The Jacobian at student = teacher, which splits into two blocks.
//!
//! Inside the teacher's span, and for w and θ, it is the rates times the Hessian of ε_g. Outside,
//! dP/dα is linear in P, with one part of first and one of second order in the rates. Each block is
//! similar to a symmetric matrix, and is returned as that. All are differences of the same averages
//! that give the curves, so they hold for every activation and for fast variables.

use std::f64::consts::SQRT_2;

use ndarray::{Array1, Array2};

use crate::two_layer::equations::Equations;
use crate::two_layer::layout::{Layout, Slot};
use crate::two_layer::linalg::plus_transpose;
use crate::two_layer::optimisers::outside_terms;
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::State;

/// The neighbourhood of student = teacher.
pub struct PerfectStudent<'a> {
    state: State,
    rates: &'a Rates,
    layout: Layout,
    /// Three distances from it, at which a difference quotient errs as 1, 2 and 3.
    distances: [f64; 3],
}

impl<'a> PerfectStudent<'a> {
    pub fn new(equations: &Equations, rates: &'a Rates) -> Self {
        let (net, units) = (equations.net, equations.net.teachers());
        let state = State {
            inside: equations.basis.teacher.clone(),
            outside: Array2::zeros((units, units)),
            w: net.teacher.v.clone(),
            theta: net.teacher.theta.clone(),
            memory: Vec::new(),
        };
        let lengths = net.teacher.t.diag().into_iter().copied().filter(|&length| length > 0.0);
        let scale = lengths.reduce(f64::min).unwrap_or(1.0).sqrt();
        // At a kink the error is of first order in the distance; otherwise it is of second.
        let distances = [1.0, 2.0, 3.0_f64].map(|k| {
            if net.unit.is_smooth() { 1e-2 * k.sqrt() * scale.min(1.0) } else { 3e-4 * k * scale }
        });
        Self { state, rates, layout: Layout::full(net, &equations.basis), distances }
    }

    /// Extrapolates a difference quotient to zero distance.
    fn limit(
        &self,
        quotient: impl Fn(f64) -> Result<Array1<f64>, Refusal>,
    ) -> Result<Array1<f64>, Refusal> {
        let [near, middle, far] = self.distances.map(quotient);
        Ok(3.0 * (near? - middle?) + far?)
    }

    /// Minus the block inside the span. Parameters whose rate is zero are left out.
    pub fn inside(&self, equations: &Equations) -> Result<Array2<f64>, Refusal> {
        let rate = |slot: Slot| match slot {
            Slot::Inside(i, _) => self.rates.eta[i],
            Slot::Weight(i) => self.rates.eta_w[i],
            Slot::Threshold(i) => self.rates.eta_theta[i],
            Slot::Memory(_) => 0.0,
            Slot::Outside(..) => 0.0,
        };
        let slots: Vec<Slot> =
            self.layout.slots().iter().copied().filter(|&slot| rate(slot) > 0.0).collect();
        let gradient = |moved: Slot, by: f64| {
            let mut state = self.state.clone();
            moved.set(&mut state, moved.get(&self.state) + by);
            let moments = equations.moments(&state, self.rates, &[])?.swap_remove(0);
            let (w, theta) = (moments.weight.to_vec(), moments.threshold.to_vec());
            let gradient = State {
                inside: moments.inside,
                outside: moments.outside,
                w,
                theta,
                memory: Vec::new(),
            };
            Ok(slots
                .iter()
                .map(|&slot| rate(slot).sqrt() * slot.get(&gradient))
                .collect::<Array1<f64>>())
        };
        let mut block = Array2::zeros((slots.len(), slots.len()));
        for (mut column, &slot) in block.rows_mut().into_iter().zip(&slots) {
            let slope =
                self.limit(|by| Ok((gradient(slot, by)? - gradient(slot, -by)?) / (2.0 * by)))?;
            column.assign(&(rate(slot).sqrt() * slope));
        }
        Ok(0.5 * plus_transpose(&block))
    }

    /// The block outside the span is `.1` − `.0`. Units whose rate is zero are left out.
    pub fn outside(&self, equations: &Equations) -> Result<(Array2<f64>, Array2<f64>), Refusal> {
        let eta = &self.rates.eta;
        let mut pairs = self.layout.pairs().to_vec();
        pairs.retain(|&(i, k)| eta[i] > 0.0 && eta[k] > 0.0);
        // P must stay semidefinite, so it moves by the square of a vector on one unit or on two.
        let response = |&(i, k): &(usize, usize)| {
            self.limit(|by| {
                let mut state = self.state.clone();
                for entry in [[i, i], [i, k], [k, i], [k, k]] {
                    state.outside[entry] = by * by;
                }
                let (pull, kick) =
                    outside_terms(&equations.moments(&state, self.rates, &pairs)?[0], eta);
                let entries =
                    [&pull, &kick].into_iter().flat_map(|part| pairs.iter().map(|&at| part[at]));
                Ok(entries.collect::<Array1<f64>>() / (by * by))
            })
        };
        let responses = pairs.iter().map(response).collect::<Result<Vec<_>, _>>()?;
        let mut diagonal = vec![0; eta.len()];
        pairs
            .iter()
            .enumerate()
            .filter(|(_, (i, k))| i == k)
            .for_each(|(at, &(i, _))| diagonal[i] = at);
        let norm =
            |(i, k): (usize, usize)| (eta[i] * eta[k]).sqrt() / if i == k { 1.0 } else { SQRT_2 };
        let part = |offset: usize| {
            let block = Array2::from_shape_fn((pairs.len(), pairs.len()), |(row, column)| {
                let ((i, k), entry) = (pairs[column], |at: usize| responses[at][offset + row]);
                let alone = if i == k { 0.0 } else { entry(diagonal[i]) + entry(diagonal[k]) };
                (entry(column) - alone) * norm(pairs[column]) / norm(pairs[row])
            });
            0.5 * plus_transpose(&block)
        };
        Ok((part(0), part(pairs.len())))
    }
}
