//! Linear networks with a fixed second layer and constant rates, solved exactly.
//!
//! Only j = Σ w_i J_i is seen at the output. It learns b = Σ v_n B_n at the rate η = Σ η_i w_i², and
//! each eigendirection of the inputs' covariance relaxes at its own rate ηℓ + γ. The order of the
//! examples adds to each a variance m, which the training error feeds: m′ = −2(ηℓ + γ) m + η² ℓ ε_t.

use std::f64::consts::{FRAC_2_PI, PI};

use ndarray::{Array1, Array2, aview1};
use orderpar_model::Schedule;
use orderpar_model::two_layer::TwoLayer;

use super::formulas::faded_time;
use super::quadrature::{graded, panels};
use crate::Curve;
use crate::ode::{Options, integrate};

pub struct Linear<'a> {
    net: &'a TwoLayer,
    ratio: f64,
    eta: f64,
    decay: f64,
    noise_variance: f64,
    /// η_i w_i/η, each unit's share in a step of j.
    shares: Array1<f64>,
    /// j·j at the start.
    q: f64,
    /// j·b at the start.
    r: f64,
    /// b·b.
    t: f64,
}

/// An eigenvalue ℓ of the inputs' covariance, and the fraction of directions that have it.
struct Mode {
    eigenvalue: f64,
    weight: f64,
}

/// Averages over the modes at one α.
#[derive(Default)]
struct ModeAverages {
    eps_g: f64,
    eps_t: f64,
    /// How much of its start j still has.
    kept: f64,
    /// How much of b it has gained.
    learnt: f64,
}

impl<'a> Linear<'a> {
    /// The solution, if it applies.
    pub fn new(net: &'a TwoLayer, ratio: f64) -> Option<Self> {
        if !net.is_one_linear_map() {
            return None;
        }
        let rates: Array1<f64> =
            net.training.eta.iter().map(Schedule::constant).collect::<Option<_>>()?;
        let (w, v) = (aview1(&net.student.w), aview1(&net.teacher.v));
        let steps = rates * w;
        let eta = steps.dot(&w);
        Some(Self {
            net,
            ratio,
            eta,
            decay: net.training.weight_decay.constant()?,
            noise_variance: net.teacher.noise_std.constant()?.powi(2),
            shares: if eta == 0.0 { steps } else { steps / eta },
            q: w.dot(&net.student.q.dot(&w)),
            r: w.dot(&net.student.r.dot(&v)),
            t: v.dot(&net.teacher.t.dot(&v)),
        })
    }

    pub fn curve(&self, alphas: &[f64]) -> Curve {
        let modes = self.modes(alphas.last().copied().unwrap_or(0.0));
        let slope = |alpha: f64, variances: &[f64], slopes: &mut [f64]| {
            let ModeAverages { eps_g, eps_t, .. } = self.averages(&modes, variances, alpha);
            for ((slope, variance), mode) in slopes.iter_mut().zip(variances).zip(&modes) {
                *slope = self.eta * self.eta * mode.eigenvalue * eps_t
                    - 2.0 * self.rate(mode) * variance;
            }
            if eps_g < self.net.divergence_bound() { Ok(()) } else { Err("the weights diverge") }
        };
        let absolute = 1e-20 * (self.q + self.t + self.noise_variance).max(1e-100);
        let options = Options { absolute, relative: 1e-9, ..Options::default() };
        let solution = integrate(slope, 0.0, &vec![0.0; modes.len()], alphas, &options);
        let rows = alphas.iter().zip(&solution.states);
        Curve {
            rows: rows
                .map(|(&alpha, m)| self.row(alpha, &self.averages(&modes, m, alpha)))
                .collect(),
            errors: Vec::new(),
            stopped: solution.stop.map(|stop| stop.to_string()),
        }
    }

    /// The Marchenko-Pastur law, on nodes that crowd at its lower edge, where late times are decided.
    fn modes(&self, end: f64) -> Vec<Mode> {
        let spread = self.ratio.sqrt().recip();
        let gap = (1.0 - spread).abs() / spread.sqrt();
        let slowest = (1.0 + self.eta.abs() * spread * end).sqrt().recip();
        let finest = if gap > 1e-9 { slowest.min(gap) } else { slowest };
        let mode = |(angle, weight): (f64, f64)| {
            let eigenvalue = (1.0 - spread).powi(2) + 4.0 * spread * (0.5 * angle).sin().powi(2);
            Mode { eigenvalue, weight: FRAC_2_PI * weight * angle.sin().powi(2) / eigenvalue }
        };
        let bulk = graded(PI, finest).flat_map(|(low, high)| panels(low, high, 1)).map(mode);
        let unseen = Mode { eigenvalue: 0.0, weight: 1.0 - self.ratio };
        bulk.chain((unseen.weight > 0.0).then_some(unseen)).collect()
    }

    fn rate(&self, mode: &Mode) -> f64 {
        self.eta * mode.eigenvalue + self.decay
    }

    fn averages(&self, modes: &[Mode], variances: &[f64], alpha: f64) -> ModeAverages {
        crate::gauge::reach(alpha);
        let noise = 0.5 * self.noise_variance / self.ratio;
        // No weights fit the noise outside the span of the inputs.
        let mut sums =
            ModeAverages { eps_t: noise * (self.ratio - 1.0).max(0.0), ..ModeAverages::default() };
        for (mode, variance) in modes.iter().zip(variances) {
            let Mode { eigenvalue, weight } = *mode;
            let kept = (-self.rate(mode) * alpha).exp();
            let time = faded_time(self.rate(mode), alpha);
            let gain = self.eta * time;
            // 1 − ℓ · gain, without the cancellation.
            let missing = kept + self.decay * time;
            let miss = self.q * kept * kept + missing * (self.t * missing - 2.0 * self.r * kept);
            let error = 0.5 * miss.max(0.0) + variance;
            let unfitted = if eigenvalue > 0.0 { noise * missing * missing } else { 0.0 };
            sums.eps_g += weight * (error + noise * eigenvalue * gain * gain);
            sums.eps_t += weight * (eigenvalue * error + unfitted);
            sums.kept += weight * kept;
            sums.learnt += weight * eigenvalue * gain;
        }
        sums
    }

    /// Each J_i is its faded start plus its share of d = j − e^(−γα) j(0).
    fn row(&self, alpha: f64, averages: &ModeAverages) -> Vec<f64> {
        let (start, teacher) = (&self.net.student, &self.net.teacher);
        let (w, v) = (aview1(&start.w), aview1(&teacher.v));
        let ModeAverages { eps_g, eps_t, kept, learnt } = *averages;
        let fade = (-self.decay * alpha).exp();
        let with_teachers = (kept - fade) * w.dot(&start.r) + learnt * teacher.t.dot(&v);
        let with_starts = (kept - fade) * start.q.dot(&w) + learnt * start.r.dot(&v);
        let length = 2.0 * (eps_g + kept * self.r + learnt * self.t) - self.t;
        let square = length - 2.0 * fade * (kept * self.q + learnt * self.r) + fade * fade * self.q;

        let (mut now, shares) = (start.clone(), &self.shares);
        if alpha > 0.0 {
            now.r = Array2::from_shape_fn(start.r.dim(), |(i, n)| {
                fade * start.r[[i, n]] + shares[i] * with_teachers[n]
            });
            now.q = Array2::from_shape_fn(start.q.dim(), |(i, k)| {
                let mixed = shares[i] * with_starts[k] + shares[k] * with_starts[i];
                fade * (fade * start.q[[i, k]] + mixed) + shares[i] * shares[k] * square
            });
        }
        let mut row = Vec::new();
        now.record(&self.net.recorded(), |_| eps_g, &mut row);
        row.push(eps_t);
        row
    }
}
