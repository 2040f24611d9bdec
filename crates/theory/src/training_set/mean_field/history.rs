//! What each example remembers of its visits.
//!
//! Its Gaussian field h is needed only when it is visited, and is drawn given its values at the
//! earlier visits: h = L n, where L is the Cholesky factor of C at those times and n is normal.

use std::array::from_fn;

use super::kernels::{Batch, Kernels, dot};
use super::triangular::{solve, solve_transposed, triangle};

/// A field whose variance, given the earlier ones, is a smaller part of the whole counts as known.
const LEAST_PIVOT: f64 = 1e-9;

/// The histories of a population, in one allocation.
pub struct Histories {
    units: usize,
    places: Vec<Place>,
    steps: Vec<u32>,
    numbers: Vec<f64>,
    scratch: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Place {
    steps: u32,
    numbers: u32,
    capacity: u32,
    visits: u32,
}

/// One example's past, with room for a present visit.
pub struct History<'a> {
    units: usize,
    visits: &'a mut u32,
    /// The step of each visit.
    steps: &'a mut [u32],
    /// n, K for each visit.
    normals: &'a mut [f64],
    /// u, K for each visit.
    kicks: &'a mut [f64],
    /// The rows of L, each ending in the inverse of its pivot, or in zero if it has none.
    factor: &'a mut [f64],
    /// Room for two right-hand sides.
    scratch: &'a mut [f64],
}

impl Histories {
    /// For examples with `counts` visits each, of which those in one of the `steps` count as one.
    pub fn new(units: usize, counts: &[u32], steps: usize) -> Self {
        let (mut all_steps, mut numbers) = (0, 0);
        let place = |&count: &u32| {
            let capacity = count.min(steps as u32) + 1;
            let place = Place { steps: all_steps, numbers, capacity, visits: 0 };
            let rows = capacity as usize * units;
            all_steps += capacity;
            numbers += (2 * rows + triangle(rows)) as u32;
            place
        };
        let places = counts.iter().map(place).collect();
        Self {
            units,
            places,
            steps: vec![0; all_steps as usize],
            numbers: vec![0.0; numbers as usize],
            scratch: vec![0.0; 2 * units * (steps + 1)],
        }
    }

    /// Reads through the histories of some `examples`. The waits for memory then overlap, which
    /// they cannot do in the middle of a solve.
    #[inline]
    pub fn fetch(&self, examples: impl Iterator<Item = usize>) {
        let mut bits = 0;
        for place in examples.map(|example| self.places[example]) {
            let used = triangle((place.visits as usize + 1) * self.units);
            let length = 2 * place.capacity as usize * self.units + used;
            let numbers = &self.numbers[place.numbers as usize..][..length];
            bits ^= u64::from(self.steps[place.steps as usize]);
            bits = numbers.chunks(8).fold(bits, |bits, line| bits ^ line[0].to_bits());
        }
        std::hint::black_box(bits);
    }

    #[inline]
    pub fn of(&mut self, example: usize) -> History<'_> {
        let place = &mut self.places[example];
        let rows = place.capacity as usize * self.units;
        let (normals, rest) = self.numbers[place.numbers as usize..].split_at_mut(rows);
        let (kicks, factor) = rest.split_at_mut(rows);
        let steps = &mut self.steps[place.steps as usize..];
        let (visits, scratch) = (&mut place.visits, &mut self.scratch[..]);
        History { units: self.units, visits, steps, normals, kicks, factor, scratch }
    }
}

impl History<'_> {
    /// Adds the present h to `fields`, drawn with the K standard normals `fresh`. Returns the
    /// standard deviation of the last field, given all the others.
    #[inline]
    pub fn add_gaussian_field(
        &mut self,
        kernels: &Kernels,
        fresh: &[f64],
        fields: &mut [f64],
    ) -> f64 {
        let (units, visits) = (self.units, *self.visits as usize);
        let known = visits * units;
        self.steps[visits] = kernels.now() as u32;
        for first in (0..units).step_by(2) {
            if first + 1 < units {
                self.regress::<2>(kernels, first);
            } else {
                self.regress::<1>(kernels, first);
            }
        }
        let mut pivot = 0.0;
        for (i, covariance) in kernels.covariance().iter().enumerate() {
            let (earlier, row) = self.factor.split_at_mut(triangle(known + i));
            let present = &covariance[covariance.len() - units..];
            for (column, entry) in (known..).zip(&present[..i]) {
                let above = &earlier[triangle(column)..];
                row[column] = (entry - dot(&above[..column], row)) * above[column];
            }
            let (column, variance) = (known + i, present[i]);
            let left = variance - dot(&row[..column], row);
            pivot = if left > LEAST_PIVOT * variance.abs() { left.sqrt() } else { 0.0 };
            row[column] = if pivot > 0.0 { pivot.recip() } else { 0.0 };
            self.normals[column] = fresh[i];
            fields[i] += dot(&row[..column], self.normals) + pivot * fresh[i];
        }
        pivot
    }

    /// Fills the new rows of L for `LANES` units from `first` on, as far as the earlier visits go.
    #[inline]
    fn regress<const LANES: usize>(&mut self, kernels: &Kernels, first: usize) {
        let (units, steps) = (self.units, &self.steps[..*self.visits as usize]);
        let known = steps.len() * units;
        let sides = &mut self.scratch.as_chunks_mut::<LANES>().0[..known];
        let covariances: [&[f64]; LANES] = from_fn(|lane| &kernels.covariance()[first + lane][..]);
        for unit in 0..units {
            for (visit, &step) in steps.iter().enumerate() {
                let time = step as usize * units + unit;
                sides[visit * units + unit] = from_fn(|lane| covariances[lane][time]);
            }
        }
        solve(self.factor, sides);
        for lane in 0..LANES {
            let row = &mut self.factor[triangle(known + first + lane)..];
            row.iter_mut().zip(&*sides).for_each(|(entry, side)| *entry = side[lane]);
        }
    }

    /// Adds Σ G(now, s) u(s), over the example's own visits, to `fields`.
    #[inline]
    pub fn add_echo(&self, kernels: &Kernels, fields: &mut [f64]) {
        let steps = &self.steps[..*self.visits as usize];
        for (field, response) in fields.iter_mut().zip(kernels.response()) {
            for unit in 0..self.units {
                let term = |(visit, &step): (usize, &u32)| {
                    response[(step as usize + 1) * self.units + unit]
                        * self.kicks[visit * self.units + unit]
                };
                *field += steps.iter().enumerate().map(term).sum::<f64>();
            }
        }
    }

    /// Keeps the field last drawn as a visit that gave `kick`, and adds it to `batch`.
    ///
    /// By Stein's lemma the mean of ∂u/∂h is that of u (C⁻¹h)ᵀ, which needs no derivative of the
    /// rule and so holds for one with jumps. Here C⁻¹h = L⁻ᵀn.
    #[inline]
    pub fn record(&mut self, kick: &[f64], batch: &mut Batch) {
        *self.visits += 1;
        let (units, visits) = (self.units, *self.visits as usize);
        let rows = visits * units;
        self.kicks[rows - units..rows].copy_from_slice(kick);
        if kick.iter().all(|&u| u == 0.0) {
            return;
        }
        let score = &mut self.scratch[..rows];
        score.copy_from_slice(&self.normals[..rows]);
        solve_transposed(self.factor, score);
        for ((&u, echo), noise) in kick.iter().zip(&mut batch.echo).zip(&mut batch.noise) {
            for k in 0..units {
                for (visit, &step) in self.steps[..visits].iter().enumerate() {
                    let (from, to) = (visit * units + k, step as usize * units + k);
                    echo[to] += u * score[from];
                    noise[to + units] += u * self.kicks[from];
                }
            }
        }
    }
}
