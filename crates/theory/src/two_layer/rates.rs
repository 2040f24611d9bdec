//! The schedules at one α.

use orderpar_model::Schedule;
use orderpar_model::two_layer::{NoiseLevels, Optimiser, TwoLayer};

use super::linalg::largest;

/// The rates of each unit, which are zero for a fixed parameter, and the noise and decay.
#[derive(Debug, Clone)]
pub struct Rates {
    pub eta: Vec<f64>,
    pub eta_w: Vec<f64>,
    pub eta_theta: Vec<f64>,
    pub noise: NoiseLevels,
    pub decay: f64,
}

impl Rates {
    pub fn at(net: &TwoLayer, alpha: f64) -> Self {
        let each = |rates: &[Schedule]| {
            (0..net.students()).map(|i| rates.get(i).map_or(0.0, |rate| rate.at(alpha))).collect()
        };
        Self {
            eta: each(&net.training.eta),
            eta_w: each(net.training.second_layer.rates()),
            eta_theta: each(net.training.thresholds.rates()),
            noise: net.teacher.noise(alpha),
            decay: net.training.weight_decay.at(alpha),
        }
    }

    pub fn noise_variance(&self) -> f64 {
        self.noise.std * self.noise.std
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        let per_unit = self.eta.iter().chain(&self.eta_w).chain(&self.eta_theta).copied();
        per_unit.chain([self.noise_variance(), self.noise.flip_probability, self.decay])
    }

    /// A rough bound on how fast anything relaxes, per unit of α.
    pub fn fastest(&self, net: &TwoLayer) -> f64 {
        let weight = largest(
            net.teacher
                .v
                .iter()
                .chain(&net.student.w)
                .chain(net.training.feedback.iter().flatten()),
        );
        let units = net.students() as f64;
        let first = largest(self.eta.iter().chain(&self.eta_theta));
        let descent = (first * weight * weight + largest(&self.eta_w)) * units;
        self.decay
            + match net.training.optimiser {
                Optimiser::Backprop => descent,
                Optimiser::Momentum { momentum } => descent + momentum,
                Optimiser::NaturalGradient { .. } => 4.0 * first,
                Optimiser::MatrixMomentum { momentum, .. } => {
                    momentum * weight * weight * units + 4.0 * first
                }
                Optimiser::Optimal => 1.0,
            }
    }
}
