//! The network that gives the labels.

use ndarray::Array2;

use super::formula::Formula;
use super::probe::{self, is_same};
use super::unit::Unit;
use crate::Schedule;

/// The network that gives the labels.
#[derive(Debug, Clone, PartialEq)]
pub struct Teacher {
    /// B_n·B_m, positive semidefinite.
    pub t: Array2<f64>,
    /// The second-layer weights.
    pub v: Vec<f64>,
    /// The thresholds.
    pub theta: Vec<f64>,
    /// g.
    pub unit: Unit,
    /// The whole output as a formula in the fields. The unit is then linear, v one and θ zero.
    pub target: Option<Formula>,
    /// σ, the standard deviation of the noise on the label.
    pub noise_std: Schedule,
    /// λ, the chance that the noisy label changes sign.
    pub flip_probability: Schedule,
    /// δ: after each step, every vector keeps the share 1 − bδ/N of its direction, and T stays.
    pub drift: Schedule,
}

/// What spoils the labels at one α.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct NoiseLevels {
    /// σ.
    pub std: f64,
    /// λ.
    pub flip_probability: f64,
}

impl NoiseLevels {
    /// The chance of each sign that a label can be given.
    pub fn signs(self) -> impl Iterator<Item = (f64, f64)> {
        let both = [(1.0 - self.flip_probability, 1.0), (self.flip_probability, -1.0)];
        both.into_iter().filter(|(chance, _)| *chance > 0.0)
    }
}

impl Teacher {
    /// M.
    pub fn units(&self) -> usize {
        self.v.len()
    }

    /// Whether a label can differ from the teacher's output.
    pub fn has_noise(&self) -> bool {
        !self.noise_std.is_zero() || self.has_flips()
    }

    /// Whether a label can change sign.
    pub fn has_flips(&self) -> bool {
        !self.flip_probability.is_zero()
    }

    /// σ and λ at `alpha`.
    pub fn noise(&self, alpha: f64) -> NoiseLevels {
        NoiseLevels {
            std: self.noise_std.at(alpha),
            flip_probability: self.flip_probability.at(alpha),
        }
    }

    /// Whether any threshold differs from zero.
    pub fn has_thresholds(&self) -> bool {
        self.theta.iter().any(|&theta| theta != 0.0)
    }

    /// Whether a target, if there is one, is multiplied by `sign` when its fields are `changed`.
    pub fn target_turns(&self, sign: f64, changed: impl Fn(&[f64]) -> Vec<f64>) -> bool {
        self.target.iter().all(|target| {
            let turns =
                |at: Vec<f64>| is_same(target.value(&changed(&at)), sign * target.value(&at));
            probe::points(self.units()).all(turns)
        })
    }

    /// A bound on the degree of Σ v g or of the target, if that is a polynomial in the fields.
    pub fn degree(&self) -> Option<u32> {
        match &self.target {
            Some(target) => target.expression().degree(&vec![1; self.units()]),
            None => self.unit.degree(),
        }
    }

    /// How fine a grid its output needs. A smooth target is measured along each of its fields.
    pub(super) fn steepness(&self) -> f64 {
        let smooth = self.target.as_ref().filter(|it| it.expression().kinks().is_empty());
        let Some(target) = smooth else { return self.unit.steepness() };
        let along = |field: usize| {
            probe::steepness(|y| {
                let at = (0..self.units()).map(|other| if other == field { y } else { 0.9 });
                libm::pow(target.value(&at.collect::<Vec<_>>()), 2.0)
            })
        };
        let fields = (0..self.units()).filter(|&field| target.expression().uses(field));
        target.steepness(|| fields.map(along).fold(0.0, f64::max))
    }
}
