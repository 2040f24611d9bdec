//! What each example remembers of its visits.
//!
//! Its Gaussian field h is needed only when it is visited, and is drawn given its values at the
//! earlier visits: h = L n, where L is the Cholesky factor of C at those times and n is normal.

use super::kernels::{Batch, Kernels, add_scaled, dot};

/// A field whose variance, given the earlier ones, is a smaller part of the whole counts as known.
const LEAST_PIVOT: f64 = 1e-9;

/// The histories of a population, in one allocation.
pub struct Histories {
    units: usize,
    places: Vec<Place>,
    steps: Vec<u32>,
    numbers: Vec<f64>,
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
}

#[inline]
fn triangle(rows: usize) -> usize {
    rows * (rows + 1) / 2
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
        }
    }

    #[inline]
    pub fn of(&mut self, example: usize) -> History<'_> {
        let place = &mut self.places[example];
        let rows = place.capacity as usize * self.units;
        let (normals, rest) = self.numbers[place.numbers as usize..].split_at_mut(rows);
        let (kicks, factor) = rest.split_at_mut(rows);
        let steps = &mut self.steps[place.steps as usize..];
        History { units: self.units, visits: &mut place.visits, steps, normals, kicks, factor }
    }
}

impl History<'_> {
    /// Adds the present h to `fields`, drawn with the K standard normals `fresh`.
    #[inline]
    pub fn add_gaussian_field(&mut self, kernels: &Kernels, fresh: &[f64], fields: &mut [f64]) {
        let (units, visits) = (self.units, *self.visits as usize);
        let known = visits * units;
        self.steps[visits] = kernels.now() as u32;
        for (i, covariance) in kernels.covariance().iter().enumerate() {
            let (earlier, row) = self.factor.split_at_mut(triangle(known + i));
            let row = &mut row[..=known + i];
            let (mut rest, mut column) = (&*earlier, 0);
            for &step in &self.steps[..=visits] {
                let wanted = units.min(known + i - column);
                for entry in &covariance[step as usize * units..][..wanted] {
                    let (above, below) = rest.split_at(column + 1);
                    row[column] = (entry - dot(&above[..column], row)) * above[column];
                    (rest, column) = (below, column + 1);
                }
            }
            let variance = covariance[covariance.len() - units + i];
            let left = variance - dot(&row[..column], row);
            let pivot = if left > LEAST_PIVOT * variance.abs() { left.sqrt() } else { 0.0 };
            row[column] = if pivot > 0.0 { pivot.recip() } else { 0.0 };
            self.normals[column] = fresh[i];
            fields[i] += dot(&row[..column], self.normals) + pivot * fresh[i];
        }
    }

    /// Adds Σ G(now, s) u(s), over the example's own visits, to `fields`.
    #[inline]
    pub fn add_echo(&self, kernels: &Kernels, fields: &mut [f64]) {
        let steps = &self.steps[..*self.visits as usize];
        for (field, response) in fields.iter_mut().zip(kernels.response()) {
            for (&step, kick) in steps.iter().zip(self.kicks.chunks_exact(self.units)) {
                let gains = &response[(step as usize + 1) * self.units..];
                *field += kick.iter().zip(gains).map(|(u, gain)| u * gain).sum::<f64>();
            }
        }
    }

    /// Keeps the field last drawn as a visit that gave `kick`, and adds it to `batch`.
    ///
    /// By Stein's lemma the mean of ∂u/∂h is that of u (C⁻¹h)ᵀ, which needs no derivative of the
    /// rule and so holds for one with jumps. `score` is room for C⁻¹h = L⁻ᵀn.
    #[inline]
    pub fn record(&mut self, kick: &[f64], batch: &mut Batch, score: &mut Vec<f64>) {
        *self.visits += 1;
        let (units, visits) = (self.units, *self.visits as usize);
        let rows = visits * units;
        self.kicks[rows - units..rows].copy_from_slice(kick);
        if kick.iter().all(|&u| u == 0.0) {
            return;
        }
        score.clear();
        score.extend_from_slice(&self.normals[..rows]);
        for row in (0..rows).rev() {
            let entries = &self.factor[triangle(row)..][..=row];
            score[row] *= entries[row];
            let solved = score[row];
            add_scaled(score, -solved, &entries[..row]);
        }
        for ((&u, feedback), noise) in kick.iter().zip(&mut batch.feedback).zip(&mut batch.noise) {
            for (visit, &step) in self.steps[..visits].iter().enumerate() {
                for k in 0..units {
                    let (from, to) = (visit * units + k, step as usize * units + k);
                    feedback[to] += u * score[from];
                    noise[to + units] += u * self.kicks[from];
                }
            }
        }
    }
}
