//! The equations of motion.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use ndarray::{Array1, ArrayView1};
use orderpar_math::work;
use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::{
    Errors, FieldCovariance, NonFinite, OrderParameters, Spectrum, Stage, TwoLayer,
};
use orderpar_model::{FastVariables, Inputs, MOST_UNITS, Quantity};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;

use super::averages::{Averages, Moments};
use super::bins;
use super::fast::Fast;
use super::layout::Layout;
use super::linalg::largest;
use super::optimisers::{Histories, Motion, Pace, adam, average, estimate_roughness};
use super::rates::Rates;
use super::refusal::Refusal;
use super::state::{Basis, State};
use super::typed_moments::typed_moments;
use super::white::{PerSource, Whitened};
use crate::ode::{Options, Solution};
use crate::{Random, budget, interruption, ode};

pub struct Equations<'a> {
    pub net: &'a TwoLayer,
    pub basis: Basis,
    averages: PerSource<'a, Averages>,
    errors: Errors,
    fast: Option<Fast<'a>>,
    motion: Motion,
    /// Present if the moments are drawn at random.
    histories: Option<Mutex<Histories>>,
    /// The relative tolerance of an integration.
    pub tolerance: f64,
    /// The counted nanoseconds of the drifts so far.
    spent: AtomicU64,
    /// How many seconds they may be in all.
    pub allowance: f64,
}

/// Refuses a P that is negative by more than `slack`. Round-off of that sign grows, like any other,
/// once the rate is raised above its critical value.
pub fn require_vectors(state: &State, slack: f64) -> Result<(), Refusal> {
    let is_negative = |vector: usize| {
        let outside: f64 = state.parts(vector).map(|row| state.outside[[row, vector]]).sum();
        outside < 0.0 && outside < -slack * (1.0 + state.length(vector) - outside)
    };
    if (0..state.rows()).any(is_negative) {
        return Err(Refusal("round-off has grown until no vectors have these overlaps"));
    }
    Ok(())
}

impl<'a> Equations<'a> {
    pub fn new(net: &'a TwoLayer, fast: FastVariables, resolution: Resolution) -> Self {
        let mut basis = Basis::new(net);
        if let Some(components) = net.spectrum.components() {
            basis = basis
                .with_blocks(bins::blocks(components, net.teachers() as f64, resolution).into());
        }
        let averages = PerSource::new(net, &basis, move |white| Averages::new(white, resolution));
        let fast = Fast::new(net, fast, resolution);
        let motion = Motion::new(net, resolution);
        // No tighter than the drift is smooth.
        let roughness =
            fast.as_ref().map_or(0.0, Fast::roughness).max(averages.first().roughness());
        let roughness = roughness.max(if motion.uses_a_grid() {
            estimate_roughness(&net.teacher)
        } else {
            0.0
        });
        // A drift of so many units takes a tenth of a second, and this tolerance a third as many.
        let least_tolerance = if net.students() > MOST_UNITS { 1e-7 } else { 1e-10 };
        let slack = if resolution == Resolution::Fine { 1.0 } else { 3.0 };
        Self {
            net,
            basis,
            averages,
            errors: Errors::new(net, Some(resolution)),
            fast,
            motion,
            histories: None,
            tolerance: slack * roughness.max(least_tolerance),
            spent: AtomicU64::new(0),
            allowance: budget::CURVE,
        }
        .drawing(Inputs::Gaussian, 0)
    }

    /// With random moments for inputs of this `law`, if the rule needs any.
    pub fn drawing(self, law: Inputs, seed: u64) -> Self {
        let histories =
            self.net.training.optimiser.betas().and_then(|betas| Histories::new(betas, law, seed));
        Self { histories: histories.map(Mutex::new), ..self }
    }

    /// What `visit` finds in the histories, if there are any.
    pub fn with_histories<T>(&self, visit: impl FnOnce(&mut Histories) -> T) -> Option<T> {
        Some(visit(&mut self.histories.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// The averages of the first source. Without structure in the data they are all there is.
    pub fn averages(&self) -> &Averages {
        self.averages.first()
    }

    pub fn whitened<'s>(&'s self, state: &'s State, alpha: f64, stage: Stage) -> Whitened<'s> {
        Whitened::new(self.net, &self.basis, state, alpha, stage)
    }

    /// Whether a grid limits the accuracy.
    pub fn use_a_grid(&self) -> bool {
        self.averages().use_a_grid()
            || self.net.spectrum.components().is_some()
            || self.motion.uses_a_grid()
            || self.fast.as_ref().is_some_and(Fast::uses_a_grid)
    }

    /// The counted seconds of one drift in this `layout` at the start, or infinity if they pass the `limit`.
    pub fn cost(&self, layout: &Layout, limit: f64) -> f64 {
        let (state, rates) = (self.basis.state(&self.net.student), Rates::at(self.net, 0.0));
        work::trial(limit, || self.rate(&state, layout.pairs(), &rates, Pace::default()))
    }

    /// The counted seconds of a recorded row at the start, or infinity if they pass the `limit`.
    pub fn cost_of_row(&self, limit: f64) -> f64 {
        let state = self.basis.state(&self.net.student);
        work::trial(limit, || self.eps_g(&state, &Rates::at(self.net, 0.0)))
    }

    /// Allows so many `seconds` of work from now on.
    pub fn renew(&mut self, seconds: f64) {
        self.allowance = self.spent() + seconds;
    }

    /// Does some `work` against the allowance.
    pub fn charge<T>(&self, work: impl FnOnce() -> T) -> T {
        let (result, seconds) = work::measured(work);
        self.spent.fetch_add((1e9 * seconds) as u64, Relaxed);
        result
    }

    fn spent(&self) -> f64 {
        1e-9 * self.spent.load(Relaxed) as f64
    }

    /// Whether the allowance is used up.
    pub fn are_exhausted(&self) -> bool {
        self.spent() > self.allowance
    }

    /// For each block, the averages over the examples and the fast variables.
    pub fn moments(
        &self,
        state: &State,
        rates: &Rates,
        pairs: &[(usize, usize)],
    ) -> Result<Vec<Moments>, Refusal> {
        if let Some(cubature) = self.averages().typed() {
            let whitened = self.whitened(state, rates.alpha, Stage::Training);
            return Ok(typed_moments(cubature, (&self.basis, state), &whitened, rates.alpha));
        }
        if self.net.has_structure() || self.histories.is_some() {
            let whitened = self.whitened(state, rates.alpha, Stage::Training);
            let averages = self.averages.of(&whitened);
            return Ok(whitened.moments(rates.alpha, |source, white| {
                let drawn = self.with_histories(|it| it.moments(&averages[source], white, rates));
                drawn.unwrap_or_else(|| averages[source].at(white, rates.noise, pairs))
            }));
        }
        let at = |state: &State| self.averages().at(state, rates.noise, pairs);
        let Some(fast) = &self.fast else { return Ok(vec![at(state)]) };
        let mut sum = Moments::zeros(self.net.students(), self.net.teachers());
        for (share, state) in fast.law(self.averages(), state, rates)? {
            sum.scaled_add(share, &at(&state));
        }
        Ok(vec![sum])
    }

    /// d/dα of the coordinates.
    pub fn drift(
        &self,
        layout: &Layout,
        coordinates: &Array1<f64>,
        rates: &Rates,
    ) -> Result<Array1<f64>, Refusal> {
        self.change(layout, coordinates, rates, Pace::default())
    }

    /// The change of the coordinates in one step of this `pace`, over its length in α.
    pub fn change(
        &self,
        layout: &Layout,
        coordinates: &Array1<f64>,
        rates: &Rates,
        pace: Pace,
    ) -> Result<Array1<f64>, Refusal> {
        interruption::heed();
        if self.are_exhausted() {
            return Err(Refusal("the theory would take too long to go on"));
        }
        let state = layout.unpack(coordinates);
        require_vectors(&state, 0.1)?;
        Ok(layout.pack(self.charge(|| self.rate(&state, layout.pairs(), rates, pace))?))
    }

    /// The change of a `state` in one step over its length in α. Of P, only the entries at `pairs` are wanted.
    pub fn rate(
        &self,
        state: &State,
        pairs: &[(usize, usize)],
        rates: &Rates,
        pace: Pace,
    ) -> Result<State, Refusal> {
        // Each block and source makes some dozens of small arrays.
        work::evaluations(40 * (self.basis.blocks.len() + self.net.sources.count()));
        let moments = || self.moments(state, rates, pairs);
        let mut drift = match self.net.training.optimiser.betas() {
            Some(betas) => {
                let (moments, factors) =
                    (moments()?, self.with_histories(|it| it.factors.clone()).unwrap_or_default());
                adam::drift(
                    (&self.net.training, betas),
                    (&self.basis, state),
                    (&moments, &factors),
                    rates,
                )
            }
            None => self.motion.drift(self.averages(), state, (rates, pace), moments)?,
        };
        if let Some(window) = &self.net.average {
            drift.memory.resize(state.memory.len(), 0.0);
            average::follow(
                (window, self.histories.is_some()),
                state,
                &mut drift,
                (rates.alpha, pace.time),
            );
        }
        Ok(drift)
    }

    /// The `recorded` quantities.
    pub fn row(
        &self,
        recorded: &[Quantity],
        state: &State,
        rates: &Rates,
    ) -> Result<Vec<f64>, Refusal> {
        let mut row = Vec::with_capacity(recorded.len());
        if self.fast.is_some() {
            let (eps_g, student) = self.observe(state, rates)?;
            student.record(recorded, |_| eps_g, &mut row);
        } else {
            interruption::heed();
            let student = self.basis.order_parameters(state);
            let errors = self.errors.at(
                &student,
                self.test_fields(state, rates.alpha).as_ref(),
                rates.alpha,
            );
            let averaged = recorded
                .contains(&Quantity::EpsAvg)
                .then(|| self.eps_g(&average::averaged(state), rates));
            let averaged = averaged.transpose()?;
            let blocks = (0..self.basis.blocks.len()).filter(|_| self.net.records_blocks);
            let blocks = Vec::from_iter(
                blocks.map(|block| self.basis.overlaps_within(state, block..block + 1)),
            );
            student.record(
                recorded,
                |it| {
                    errors.get(it).or(it.within(&blocks)).or(averaged).expect("the rest are errors")
                },
                &mut row,
            );
        }
        Ok(row)
    }

    /// ε_g alone.
    pub fn eps_g(&self, state: &State, rates: &Rates) -> Result<f64, Refusal> {
        Ok(self.row(&[Quantity::EpsG], state, rates)?[0])
    }

    /// ε_g from so many random `examples`, and its standard error, unless a variable is fast.
    pub fn sampled_eps_g(&self, state: &State, alpha: f64, examples: u64) -> Option<(f64, f64)> {
        let (student, fields) =
            (self.basis.order_parameters(state), self.test_fields(state, alpha));
        let mut random = Random::seed_from_u64(0);
        let normal = &mut || random.sample(StandardNormal);
        let sampled = || self.errors.sampled((&student, fields.as_ref()), alpha, examples, normal);
        self.fast.is_none().then(sampled)
    }

    fn test_fields(&self, state: &State, alpha: f64) -> Option<FieldCovariance> {
        (self.net.spectrum != Spectrum::White)
            .then(|| self.whitened(state, alpha, Stage::Test).fields())
    }

    /// The formula that is to blame, if an average at `state` is not finite.
    pub fn fault(&self, state: &State, alpha: f64) -> Option<NonFinite> {
        let whitened = self.whitened(state, alpha, Stage::Training);
        let of_source = |(source, averages): (usize, &Averages)| match averages.typed() {
            Some(typed) => typed.fault(&whitened.setting(alpha)),
            None => averages.fault(&whitened.student(source), self.net.teacher.noise(alpha)),
        };
        let of_error = || {
            self.errors.fault(
                &self.basis.order_parameters(state),
                self.test_fields(state, alpha).as_ref(),
                alpha,
            )
        };
        self.net.has_formulas().then(|| {
            self.averages.of(&whitened).iter().enumerate().find_map(of_source).or_else(of_error)
        })?
    }

    /// ε_g and the order parameters, both averaged over the fast variables, without structure in the data.
    pub fn observe(&self, state: &State, rates: &Rates) -> Result<(f64, OrderParameters), Refusal> {
        let mut student = self.basis.order_parameters(state);
        let Some(fast) = &self.fast else { return Ok((self.averages().eps_g(state), student)) };
        let law = fast.law(self.averages(), state, rates)?;
        let mean =
            |value: &dyn Fn(&State) -> f64| law.iter().map(|(share, at)| share * value(at)).sum();
        let training = &self.net.training;
        for i in 0..self.net.students() {
            if training.second_layer.is_fast() {
                student.w[i] = mean(&|state| state.w[i]);
            }
            if training.thresholds.is_fast() {
                student.theta[i] = mean(&|state| state.theta[i]);
            }
        }
        Ok((mean(&|state| self.averages().eps_g(state)), student))
    }

    /// The coordinates at `alphas`, from those at `start`.
    pub fn integrate(
        &self,
        layout: &Layout,
        start: (f64, &Array1<f64>),
        alphas: &[f64],
        breakpoints: &[f64],
    ) -> Solution<Refusal> {
        let drift = |alpha, at: &Array1<f64>| self.drift(layout, at, &Rates::at(self.net, alpha));
        self.follow(drift, start, alphas, breakpoints)
    }

    /// The coordinates at `alphas`, along any `field` of α and the coordinates.
    pub fn follow(
        &self,
        field: impl Fn(f64, &Array1<f64>) -> Result<Array1<f64>, Refusal>,
        (start, coordinates): (f64, &Array1<f64>),
        alphas: &[f64],
        breakpoints: &[f64],
    ) -> Solution<Refusal> {
        let bound = self.net.divergence_bound();
        let slope = |alpha: f64, coordinates: &[f64], slope: &mut [f64]| {
            if largest(coordinates) >= bound {
                return Err(Refusal::DIVERGENCE);
            }
            let drift = field(alpha, &ArrayView1::from(coordinates).to_owned())?;
            slope.iter_mut().zip(drift).for_each(|(slope, drift)| *slope = drift);
            Ok(())
        };
        // Small labels are learnt by a short student, whose overlaps need a floor that is as small.
        let length = self.net.error_scale() / largest(&self.net.student.w).max(1.0).powi(2);
        let (relative, absolute) =
            (self.tolerance, (1e-3 * self.tolerance).max(2e-14) * (1e3 * length).min(1.0));
        let fastest = |alpha| Rates::at(self.net, alpha).fastest(self.net);
        let options =
            Options { relative, absolute, breakpoints, fastest: &fastest, ..Options::default() };
        ode::integrate(slope, start, &coordinates.to_vec(), alphas, &options)
    }
}
