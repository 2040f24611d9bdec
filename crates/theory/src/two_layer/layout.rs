//! The numbers that describe a state, as the flat vector that solvers take.

use std::collections::{BTreeSet, HashMap};

use ndarray::{Array1, Array2};
use orderpar_model::two_layer::{Constraint, OrderParameters, Plasticity, TwoLayer};

use super::linalg::{plus_transpose, right_divide};
use super::state::{Basis, State};
use super::symmetry::{Symmetry, symmetries};

/// One number of a [`State`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot {
    Inside(usize, usize),
    /// An entry of a block's upper triangle.
    Outside(usize, usize),
    Weight(usize),
    Threshold(usize),
    Memory(usize),
}

impl Slot {
    pub fn get(self, state: &State) -> f64 {
        match self {
            Self::Inside(i, n) => state.inside[[i, n]],
            Self::Outside(i, k) => state.outside[[i, k]],
            Self::Weight(i) => state.w[i],
            Self::Threshold(i) => state.theta[i],
            Self::Memory(i) => state.memory[i],
        }
    }

    pub fn set(self, state: &mut State, value: f64) {
        match self {
            Self::Inside(i, n) => state.inside[[i, n]] = value,
            Self::Outside(i, k) => {
                let vector = i % state.rows();
                (state.outside[[i, k]], state.outside[[i - vector + k, vector]]) = (value, value);
            }
            Self::Weight(i) => state.w[i] = value,
            Self::Threshold(i) => state.theta[i] = value,
            Self::Memory(i) => state.memory[i] = value,
        }
    }

    /// How many entries it sets in a state of so many `rows`.
    fn entries(self, rows: usize) -> f64 {
        if matches!(self, Self::Outside(i, k) if i % rows != k) { 2.0 } else { 1.0 }
    }

    /// Where a symmetry takes this slot, and with which sign. `Inside` stands for R here.
    fn image(self, symmetry: &Symmetry, units: usize, rows: usize) -> (Self, f64) {
        // Momenta, the parts in each block and the weights in each head go where their unit does.
        let student = |i: usize| {
            let (image, sign) = symmetry.students.image(i % units);
            (i - i % units + image, sign)
        };
        match self {
            Self::Inside(i, n) => {
                let ((i, first), (n, second)) = (student(i), symmetry.teachers.image(n));
                (Self::Inside(i, n), first * second)
            }
            Self::Outside(i, k) => {
                let ((i, first), (k, second)) = (student(i), student(k));
                let vector = i % rows;
                (Self::Outside(i - vector + vector.min(k), vector.max(k)), first * second)
            }
            Self::Weight(i) => {
                let (image, sign) =
                    symmetry.scalars.as_ref().map_or_else(|| student(i), |it| it.image(i));
                (Self::Weight(image), sign)
            }
            Self::Threshold(i) => (Self::Threshold(student(i).0), student(i).1),
            Self::Memory(_) => (self, 1.0),
        }
    }
}

/// A choice of coordinates.
#[derive(Debug, Clone)]
pub struct Layout {
    /// The slot from which each coordinate is read.
    slots: Vec<Slot>,
    /// Further slots that equal a coordinate times a sign.
    copies: Vec<(Slot, usize, f64)>,
    /// What no coordinate sets.
    rest: State,
    /// Present if the coordinates hold R, on which symmetries act, in place of A.
    basis: Option<Basis>,
    pairs: Vec<(usize, usize)>,
}

/// All that moves slowly.
fn moving_slots(
    net: &TwoLayer,
    basis: &Basis,
    has_inside: impl Fn(usize, usize) -> bool,
) -> Vec<Slot> {
    let (rows, all) = (basis.rows, 0..basis.rows * basis.blocks.len());
    let inside = all.clone().flat_map(|i| (0..net.teachers()).map(move |n| (i, n)));
    let outside = all
        .filter(|&i| basis.block_of(i).share > 0.0)
        .flat_map(|i| (i % rows..rows).map(move |k| (i, k)));
    let slow =
        |layer: &Plasticity, count| 0..if matches!(layer, Plasticity::Slow(_)) { count } else { 0 };
    inside
        .filter(|&(i, n)| has_inside(i, n))
        .map(|(i, n)| Slot::Inside(i, n))
        .chain(outside.filter(|&(i, k)| basis.share_inputs(i, k)).map(|(i, k)| Slot::Outside(i, k)))
        .chain(slow(&net.training.second_layer, net.student.w.len()).map(Slot::Weight))
        .chain(slow(&net.training.thresholds, net.students()).map(Slot::Threshold))
        .chain((0..basis.state(&net.student).memory.len()).map(Slot::Memory))
        .collect()
}

impl Layout {
    /// One coordinate for each degree of freedom.
    pub fn full(net: &TwoLayer, basis: &Basis) -> Self {
        let slots = moving_slots(net, basis, |i, n| basis.reaches(i, n));
        Self::new(net, slots, Vec::new(), basis.state(&net.student), None)
    }

    /// Coordinates on the manifold that the symmetries of `start` leave invariant. Round-off cannot
    /// carry a solution off it, and a symmetric problem shrinks to a few equations.
    pub fn symmetric(net: &TwoLayer, basis: &Basis, start: &OrderParameters) -> Self {
        let generators = symmetries(net, start);
        let mut rest = basis.state(start);
        let (mut slots, mut copies, mut signs) = (Vec::new(), Vec::new(), HashMap::new());
        for first in moving_slots(net, basis, |i, n| basis.meets(i, n)) {
            first.set(&mut rest, 0.0);
            if signs.contains_key(&first) {
                continue;
            }
            signs.insert(first, 1.0);
            let (mut orbit, mut vanishes, mut next) = (vec![(first, 1.0)], false, 0);
            while let Some(&(slot, sign)) = orbit.get(next) {
                for (image, flip) in generators
                    .iter()
                    .map(|symmetry| slot.image(symmetry, net.students(), basis.rows))
                {
                    let known = signs.entry(image).or_insert_with(|| {
                        orbit.push((image, sign * flip));
                        sign * flip
                    });
                    vanishes |= *known != sign * flip;
                }
                next += 1;
            }
            if !vanishes {
                copies.extend(orbit[1..].iter().map(|&(slot, sign)| (slot, slots.len(), sign)));
                slots.push(first);
            }
        }
        Self::new(net, slots, copies, rest, Some(basis.clone()))
    }

    fn new(
        net: &TwoLayer,
        slots: Vec<Slot>,
        copies: Vec<(Slot, usize, f64)>,
        rest: State,
        basis: Option<Basis>,
    ) -> Self {
        // A momentum is pushed with its unit, and the sphere and Adam need every unit's own growth.
        let units = net.students();
        let pair = |slot: &Slot| match *slot {
            Slot::Outside(i, k) => Some(((i % units).min(k % units), (i % units).max(k % units))),
            _ => None,
        };
        let own = (0..units)
            .filter(|_| {
                net.training.constraint == Constraint::Sphere
                    || net.training.optimiser.betas().is_some()
            })
            .map(|i| (i, i));
        let pairs: BTreeSet<_> = slots.iter().filter_map(pair).chain(own).collect();
        Self { pairs: pairs.into_iter().collect(), slots, copies, rest, basis }
    }

    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The pairs of units i ≤ k whose ⟨δ_i δ_k⟩ the drift needs.
    pub fn pairs(&self) -> &[(usize, usize)] {
        &self.pairs
    }

    pub fn pack(&self, mut state: State) -> Array1<f64> {
        if let Some(basis) = &self.basis {
            state.inside = basis.overlaps(state.inside);
        }
        self.slots.iter().map(|slot| slot.get(&state)).collect()
    }

    /// The slopes in each entry of a state of `covector` · [`Self::pack`].
    pub fn pack_transposed(&self, covector: &Array1<f64>) -> State {
        let zeros = |matrix: &Array2<f64>| Array2::zeros(matrix.dim());
        let mut slopes =
            self.rest.first_layer_drift(zeros(&self.rest.inside), zeros(&self.rest.outside));
        self.slots.iter().zip(covector).for_each(|(slot, &value)| {
            slot.set(&mut slopes, value / slot.entries(self.rest.rows()))
        });
        if let Some(basis) = &self.basis {
            slopes.inside = slopes.inside.dot(&basis.teacher);
        }
        slopes
    }

    /// The gradient in the coordinates of a function that has these `slopes` in the state of a single block.
    pub fn unpack_transposed(&self, mut slopes: State) -> Array1<f64> {
        if let Some(basis) = &self.basis {
            slopes.inside = right_divide(slopes.inside, basis.teacher.view());
        }
        slopes.outside = 0.5 * plus_transpose(&slopes.outside);
        let slope = |slot: &Slot| slot.get(&slopes) * slot.entries(slopes.rows());
        let mut gradient: Array1<f64> = self.slots.iter().map(slope).collect();
        self.copies.iter().for_each(|(slot, index, sign)| gradient[*index] += sign * slope(slot));
        gradient
    }

    pub fn unpack(&self, coordinates: &Array1<f64>) -> State {
        let mut state = self.rest.clone();
        self.slots.iter().zip(coordinates).for_each(|(slot, &value)| slot.set(&mut state, value));
        for &(slot, index, sign) in &self.copies {
            slot.set(&mut state, sign * coordinates[index]);
        }
        if let Some(basis) = &self.basis {
            state.inside = basis.components(state.inside);
        }
        state
    }
}
