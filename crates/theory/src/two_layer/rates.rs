//! The schedules at one α.

use ndarray::aview1;
use orderpar_model::Schedule;
use orderpar_model::two_layer::{Cluster, NoiseLevels, Optimiser, TwoLayer};

use super::linalg::largest;

/// Up to so many student units for each of the teacher's, one of them may come to carry the whole label.
const WIDE: usize = 4;

/// The rates of each unit, which are zero for a fixed parameter, and the noise and decay.
#[derive(Debug, Clone)]
pub struct Rates {
    pub eta: Vec<f64>,
    pub eta_w: Vec<f64>,
    pub eta_theta: Vec<f64>,
    /// L of the optimal rule by rows, if it is given.
    pub gain: Vec<f64>,
    pub noise: NoiseLevels,
    /// Of J, and of w.
    pub decay: f64,
    pub decay_w: f64,
    /// δ.
    pub drift: f64,
    /// For the schedules of the blocks and sources.
    pub alpha: f64,
}

impl Rates {
    pub fn at(net: &TwoLayer, alpha: f64) -> Self {
        let each = |rates: &[Schedule], count: usize| {
            (0..count).map(|i| rates.get(i).map_or(0.0, |rate| rate.at(alpha))).collect()
        };
        Self {
            eta: each(&net.training.eta, net.students()),
            eta_w: each(net.training.second_layer.rates(), net.weights_per_head()),
            eta_theta: each(net.training.thresholds.rates(), net.students()),
            gain: net.training.gain_at(alpha),
            noise: net.teacher.noise(alpha),
            decay: net.training.weight_decay.at(alpha),
            decay_w: net.training.weight_decay_w.at(alpha),
            drift: net.teacher.drift.at(alpha),
            alpha,
        }
    }

    pub fn noise_variance(&self) -> f64 {
        self.noise.std * self.noise.std
    }

    /// All that a schedule can change.
    pub fn values(&self, net: &TwoLayer) -> impl Iterator<Item = f64> {
        let of_data = net.data_schedules().into_iter().map(|(_, schedule)| schedule.at(self.alpha));
        let per_unit = self.eta.iter().chain(&self.eta_w).chain(&self.eta_theta).copied();
        per_unit
            .chain([self.noise_variance(), self.noise.flip_probability, self.decay, self.decay_w])
            .chain(of_data)
    }

    /// A rough bound on how fast anything relaxes, per unit of α.
    pub fn fastest(&self, net: &TwoLayer) -> f64 {
        let window =
            net.average.as_ref().map(|window| window.at(self.alpha)).filter(|&window| window > 0.0);
        let forgetting = self.decay + self.decay_w + window.map_or(0.0, f64::recip);
        if let Some(rule) = &net.typed {
            let power = net.spectrum.largest_variance(self.alpha).max(1.0);
            return forgetting + power * rule.fastest(self.eta.iter().chain(&self.eta_w));
        }
        // In a wide network many units share the label, so that each weight stays small.
        let sharing = if net.students() > WIDE * net.teachers() {
            net.students() / net.teachers()
        } else {
            1
        };
        let weight = largest(net.student.w.iter().chain(net.training.unit_constants().flatten()))
            .max(net.label_scale() / sharing as f64);
        let offset = |cluster: &Cluster| {
            aview1(&cluster.mean).dot(&net.teacher.t.dot(&aview1(&cluster.mean)))
        };
        let power = net.spectrum.largest_variance(self.alpha)
            + net.sources.clusters().iter().map(offset).fold(0.0, f64::max);
        let units = net.students() as f64;
        let first = (power * largest(&self.eta)).max(largest(&self.eta_theta));
        let descent = (first * weight * weight + largest(&self.eta_w)) * units;
        forgetting
            + self.drift
            + match net.training.optimiser {
                Optimiser::Backprop => descent,
                Optimiser::Momentum { momentum } => descent + momentum,
                // Its gains depend on the state, and come on top.
                Optimiser::Adam { betas } => {
                    let of_scalars =
                        largest(&self.eta_theta) * weight * weight + largest(&self.eta_w);
                    power.sqrt() * largest(&self.eta)
                        + of_scalars * units
                        + betas.iter().filter_map(|it| it.rate()).sum::<f64>()
                }
                Optimiser::NaturalGradient { .. } => 4.0 * first,
                Optimiser::MatrixMomentum { momentum, .. } => {
                    momentum * weight * weight * units + 4.0 * first
                }
                Optimiser::Optimal => 1.0,
            }
    }
}
