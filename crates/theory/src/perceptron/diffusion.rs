//! The perceptron's paths, in the linear chart.
//!
//! Late in learning few examples move the student, and a sample would miss them. So the kicks are
//! Gaussian, with the covariance that the quadrature gives.

use ndarray::{Array1, Array2, array, aview1};
use orderpar_math::linalg::clamped_cholesky;
use orderpar_model::Init;
use orderpar_model::perceptron::Perceptron;
use rand::Rng;
use rand_distr::{ChiSquared, StandardNormal};

use super::fluctuations::overlap_diffusion;
use super::motion::Chart;
use super::position::Position;
use crate::Random;
use crate::diffusion::{Lost, Process, Splitting, ensemble};
use crate::{PathRequest, Paths, TheoryError};

/// The paths of the recorded quantities.
pub fn paths(perceptron: &Perceptron, request: &PathRequest) -> Result<Paths, TheoryError> {
    let PathRequest { size, init, alphas, .. } = *request;
    let start = Position::initial(perceptron)?;
    let breakpoints = perceptron.breakpoints(alphas.last().copied().unwrap_or(0.0));
    let process = || Overlaps {
        perceptron,
        start,
        random_size: (init == Init::Random).then_some(size as f64),
    };
    Ok(ensemble(request, perceptron.recorded().len(), || {
        Splitting::new(process(), size, alphas, &breakpoints)
    }))
}

/// The coordinates are R, W = Q − R², 1 − Q and E.
struct Overlaps<'a> {
    perceptron: &'a Perceptron,
    start: Position,
    /// N, if each path draws its start.
    random_size: Option<f64>,
}

impl Overlaps<'_> {
    fn position(&self, at: &Array1<f64>) -> Position {
        Chart::Linear.state(self.perceptron, at.as_slice().expect("coordinates are contiguous"))
    }
}

impl Process for Overlaps<'_> {
    fn start(&mut self, random: &mut Random) -> Array1<f64> {
        let Some(size) = self.random_size else {
            return Chart::Linear.coordinates(self.perceptron, self.start).into();
        };
        let along: f64 = random.sample(StandardNormal);
        let across = random.sample(ChiSquared::new(size - 1.0).expect("N is above one"));
        let (q, drawn) = (self.perceptron.q, along * along + across);
        // The self-estimated rule needs Q < 1, so a draw beyond that gets its expected length.
        let lacks_room = self.perceptron.estimates_overlap() && q * drawn >= size;
        let scale = q / if lacks_room { drawn } else { size };
        array![scale.sqrt() * along, scale * across, 1.0 - scale * drawn, self.start.disagreement]
    }

    fn slope(&self, alpha: f64, at: &Array1<f64>) -> Result<Array1<f64>, Lost> {
        if !at.iter().all(|it| it.abs() < Perceptron::DIVERGENCE_BOUND) {
            return Err(Lost::diverged());
        }
        let mut slope = vec![0.0; at.len()];
        Chart::Linear.slope(self.perceptron, alpha, &at.to_vec(), &mut slope)?;
        Ok(slope.into())
    }

    fn kick(
        &self,
        alpha: f64,
        at: &Array1<f64>,
        variance: f64,
        random: &mut Random,
    ) -> Result<Array1<f64>, Lost> {
        let normals = [(); 3].map(|()| random.sample::<f64, _>(StandardNormal));
        let known = self.position(at).knowledge(self.perceptron, alpha);
        // J = 0 is left at once, and has no scale for a step.
        if known.q == 0.0 {
            return Ok(at.clone());
        }
        let diffusion = Array2::from(overlap_diffusion(self.perceptron, &known)?.to_vec());
        let kick = variance.sqrt() * clamped_cholesky(&diffusion).dot(&aview1(&normals));
        let (r, w) = (known.q.sqrt() * kick[0], (known.q * kick[1]).max(-at[1]));
        Ok(at + array![r, w, -(2.0 * at[0] + r) * r - w, kick[2]])
    }

    fn scales(&self, at: &Array1<f64>) -> Array1<f64> {
        let q = at[0] * at[0] + at[1].abs();
        let room = if self.perceptron.estimates_overlap() { at[2].abs() } else { f64::INFINITY };
        array![q.sqrt(), at[1].abs() + 1e-32 * q, room + 1e-32, at[3].abs() + 1e-9]
    }

    fn row(&self, alpha: f64, at: &Array1<f64>) -> Result<Vec<f64>, Lost> {
        let row = self.position(at).row(self.perceptron, alpha);
        row.iter()
            .all(|it| it.abs() < Perceptron::DIVERGENCE_BOUND)
            .then_some(row)
            .ok_or_else(Lost::diverged)
    }
}
