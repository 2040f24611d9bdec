//! The schedules' values at one example, scaled as a step uses them.

use orderpar_math::lanes::Real;
use orderpar_model::Schedule;
use orderpar_model::perceptron::{Assumed, Perceptron, PerceptronRule};
use orderpar_model::two_layer::{NoiseLevels, Plasticity, Slopes, TwoLayer};

/// A perceptron's parameters at one example.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct PerceptronRates {
    /// 1/N.
    pub step: f64,
    /// 1/√N, the least ρ that the oracle rule is told.
    pub least_rho: f64,
    pub eta: f64,
    /// γ/N.
    pub decay: f64,
    pub flip_probability: f64,
    /// ω and √(1 − ω²).
    pub weight_noise: (f64, f64),
    /// 1 − δ/N and √(1 − (1 − δ/N)²).
    pub drift: (f64, f64),
    /// Λ and Ω, where they are given.
    pub assumed: (f64, f64),
    /// The estimator's rate over N.
    pub estimator: f64,
    example: u64,
    size: f64,
    varies: bool,
}

impl PerceptronRates {
    /// The values at the first example. If `varies` is false they hold for ever.
    pub fn new(model: &Perceptron, size: usize, varies: bool) -> Self {
        let size = size as f64;
        let (step, least_rho) = (1.0 / size, 1.0 / size.sqrt());
        let mut rates = Self { step, least_rho, size, varies, ..Self::default() };
        rates.evaluate(model);
        rates
    }

    /// Moves to example number `example`, from zero.
    #[inline(always)]
    pub fn move_to(&mut self, model: &Perceptron, example: u64) {
        self.example = example;
        if self.varies {
            self.evaluate(model);
        }
    }

    #[inline(always)]
    pub fn alpha(&self) -> f64 {
        self.example as f64 / self.size
    }

    fn evaluate(&mut self, model: &Perceptron) {
        let alpha = self.alpha();
        let (overlap, drift) = (model.weight_overlap.at(alpha), model.drift.at(alpha) * self.step);
        self.decay = model.weight_decay.at(alpha) * self.step;
        self.flip_probability = model.flip_probability.at(alpha);
        self.weight_noise = (overlap, ((1.0 - overlap) * (1.0 + overlap)).sqrt());
        self.drift = super::turn(drift);
        match &model.rule {
            PerceptronRule::Hebb(eta)
            | PerceptronRule::Rosenblatt(eta)
            | PerceptronRule::AdaTron(eta) => self.eta = eta.at(alpha),
            PerceptronRule::Optimal(rule) => {
                let given = |assumed: &Assumed| match assumed {
                    Assumed::Given(schedule) => schedule.at(alpha),
                    Assumed::Adaptive | Assumed::AdaptiveFast => f64::NAN,
                };
                self.assumed = (given(&rule.flip_probability), given(&rule.weight_overlap));
                self.estimator = rule.estimator_rate.at(alpha) * self.step;
            }
            PerceptronRule::Custom(_) => {}
        }
    }
}

/// A two-layer network's parameters at one example.
#[derive(Debug, Clone)]
pub(crate) struct TwoLayerRates {
    /// That of the first example of its batch.
    pub alpha: f64,
    /// η/N for each of the [`TwoLayer::moved_units`], which begin with the units in turn. Under Adam these are one.
    pub first_layer: Vec<f64>,
    /// Under Adam, η/N for each unit.
    pub adaptive: Vec<f64>,
    /// The share of the way to the student that its average goes at the end of the batch.
    pub averaged: f64,
    moved_units: Vec<usize>,
    /// For each head in turn. These two are empty if their layer is fixed.
    second_layer: Vec<f64>,
    thresholds: Vec<f64>,
    /// L of the optimal rule by rows, if it is given.
    pub gain: Vec<f64>,
    /// 1 − bγ/N, for J and for w.
    pub keep: f64,
    keep_w: f64,
    pub noise: NoiseLevels,
    size: f64,
    varies: bool,
}

impl TwoLayerRates {
    /// The values at the first example. If `varies` is false they hold for ever.
    pub fn new(model: &TwoLayer, size: usize, varies: bool) -> Self {
        let zeros = |layer: &Plasticity, heads: usize| vec![0.0; heads * layer.rates().len()];
        let mut rates = Self {
            alpha: 0.0,
            first_layer: vec![0.0; model.moved_units().len()],
            adaptive: vec![0.0; model.training.optimiser.betas().map_or(0, |_| model.students())],
            averaged: 1.0,
            moved_units: model.moved_units(),
            second_layer: zeros(&model.training.second_layer, model.sources.heads()),
            thresholds: zeros(&model.training.thresholds, 1),
            gain: vec![0.0; model.training.gain.len()],
            keep: 1.0,
            keep_w: 1.0,
            noise: NoiseLevels::default(),
            size: size as f64,
            varies,
        };
        rates.evaluate(model, 0);
        rates
    }

    /// Moves to example number `example`, from zero.
    #[inline(always)]
    pub fn move_to(&mut self, model: &TwoLayer, example: u64) {
        if self.varies {
            self.evaluate(model, example);
        }
    }

    /// Whether w or θ learns.
    #[inline(always)]
    pub fn moves_scalars(&self) -> bool {
        !(self.second_layer.is_empty() && self.thresholds.is_empty())
    }

    /// Steps `w` and `theta` by an example's `slopes` and `error`, and turns each ψ into the d of J ← J + d ξ. If the
    /// example `begins` a batch, w decays first.
    #[inline(always)]
    pub fn descend<R: Real>(
        &self,
        (error, begins): (R, bool),
        slopes: &mut Slopes<'_, R>,
        [w, theta]: [&mut [R]; 2],
    ) {
        if !self.second_layer.is_empty() {
            let keep = if begins { self.keep_w } else { 1.0 };
            for i in 0..slopes.by_weight.len() {
                w[i] = (slopes.by_weight[i] * self.second_layer[i]).mul_add(error, w[i] * keep);
            }
        }
        if !self.thresholds.is_empty() {
            for i in 0..slopes.by_field.len() {
                theta[i] = (slopes.by_field[i] * self.thresholds[i]).mul_add(error, theta[i]);
            }
        }
        let rates = &self.first_layer[..slopes.by_field.len()];
        for (slope, &rate) in slopes.by_field.iter_mut().zip(rates) {
            *slope = *slope * rate * error;
        }
    }

    fn evaluate(&mut self, model: &TwoLayer, example: u64) {
        // A whole batch has the rates of its first example.
        let training = &model.training;
        let first = if training.batch > 1 { example - example % training.batch } else { example };
        let (alpha, slow) = (first as f64 / self.size, 1.0 / self.size);
        let fill = |steps: &mut [f64], rates: &[Schedule], scale: f64| {
            for (step, rate) in steps.iter_mut().zip(rates.iter().cycle()) {
                *step = rate.at(alpha) * scale;
            }
        };
        let scale = |plasticity: &Plasticity| if plasticity.is_fast() { 1.0 } else { slow };
        let (own, further) = self.first_layer.split_at_mut(training.eta.len());
        fill(own, &training.eta, slow);
        further
            .iter_mut()
            .zip(&self.moved_units[own.len()..])
            .for_each(|(step, &unit)| *step = own[unit]);
        if !self.adaptive.is_empty() {
            self.adaptive.copy_from_slice(own);
            self.first_layer.fill(1.0);
        }
        if model.average.is_some() {
            self.averaged = model.averaged_share(first + training.batch, self.size);
        }
        self.alpha = alpha;
        fill(&mut self.second_layer, training.second_layer.rates(), scale(&training.second_layer));
        fill(&mut self.thresholds, training.thresholds.rates(), scale(&training.thresholds));
        fill(&mut self.gain, &training.gain, 1.0);
        [self.keep, self.keep_w] = [&training.weight_decay, &training.weight_decay_w]
            .map(|decay| 1.0 - decay.at(alpha) * slow * training.batch as f64);
        self.noise = model.teacher.noise(alpha);
    }
}
