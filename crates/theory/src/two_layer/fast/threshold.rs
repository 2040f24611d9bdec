//! The stationary law of one fast threshold, on a grid.
//!
//! The update is nonlinear, so no moments close. Each landing point is shared among four grid
//! points by cubic interpolation. That keeps the first three moments of every step, so steps far
//! shorter than the spacing add no false diffusion.

use ndarray::{Array1, Array2};
use orderpar_math::linalg::clamped_cholesky;
use orderpar_math::work;
use orderpar_model::two_layer::gaussian::{Cubature, Integrand, Resolution};
use orderpar_model::two_layer::{Rule, Scalars, TwoLayer};

use crate::two_layer::averages::{Averages, Fields};
use crate::two_layer::evaluator::Evaluator;
use crate::two_layer::linalg::solve;
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::{Law, State};

const TOO_WIDE: Refusal = Refusal("the law of the fast threshold spreads beyond the theory's grid");

/// The five-point Gauss-Hermite rule for a standard normal.
const NOISE: [(f64, f64); 5] = [
    (-2.856_970_013_872_805_6, 0.011_257_411_327_720_693),
    (-1.355_626_179_974_266, 0.222_075_922_005_612_66),
    (0.0, 0.533_333_333_333_333_3),
    (1.355_626_179_974_266, 0.222_075_922_005_612_66),
    (2.856_970_013_872_805_6, 0.011_257_411_327_720_693),
];

pub struct ThresholdGrid<'a> {
    net: &'a TwoLayer,
    cubature: Cubature,
    points: usize,
}

/// A value of the student's field without its threshold, and the labels that come with it.
struct Input {
    field: f64,
    /// Each label and its joint probability.
    labels: Vec<(f64, f64)>,
}

impl<'a> ThresholdGrid<'a> {
    pub fn new(net: &'a TwoLayer, resolution: Resolution) -> Self {
        let points = if resolution == Resolution::Fine { 81 } else { 55 };
        Self {
            net,
            cubature: Cubature::new(Integrand::of_units(&net.unit, 1 + net.teachers()), resolution),
            points,
        }
    }

    /// The law around `centre`, whose θ is the minimum of ε_g.
    pub fn law(&self, averages: &Averages, centre: &State, rates: &Rates) -> Result<Law, Refusal> {
        let inputs = self.inputs(averages, centre, rates.noise_variance());
        let mut reach = self.first_reach(averages, centre, rates);
        for _ in 0..6 {
            let spacing = 2.0 * reach / (self.points - 1) as f64;
            let grid = Array1::from_shape_fn(self.points, |p| {
                centre.theta[0] - reach + spacing * p as f64
            });
            let shares = self.stationary(&inputs, &grid, spacing, centre.w[0], rates.eta_theta[0]);
            let shares = shares.ok_or(TOO_WIDE)?;
            if shares[0].abs() + shares[self.points - 1].abs() < 1e-5 {
                let state = |&theta: &f64| State { theta: vec![theta], ..centre.clone() };
                return Ok(shares.into_iter().zip(grid.iter().map(state)).collect());
            }
            reach *= 1.5;
        }
        Err(TOO_WIDE)
    }

    /// Many standard deviations of the linearised walk, but no further than the unit responds.
    fn first_reach(&self, averages: &Averages, centre: &State, rates: &Rates) -> f64 {
        let at = |shift: f64| {
            let state = State { theta: vec![centre.theta[0] + shift], ..centre.clone() };
            averages.at(&state, rates.noise, &[(0, 0)])
        };
        let curvature = (at(1e-4).threshold[0] - at(-1e-4).threshold[0]) / 2e-4;
        let variance = rates.eta_theta[0] * at(0.0).square[[0, 0]] / (2.0 * curvature.abs());
        let length = averages.basis.order_parameters(centre).q[[0, 0]];
        (1.0 / (200.0 * variance.max(1e-14)) + 1.0 / (16.0 * (1.0 + length))).sqrt().recip()
    }

    fn inputs(&self, averages: &Averages, centre: &State, noise_variance: f64) -> Vec<Input> {
        let net = self.net;
        let (covariance, mut means) = Fields::new(net, &averages.basis, centre).students_first(1);
        means[0] = 0.0;
        let noise: &[(f64, f64)] = if noise_variance > 0.0 { &NOISE } else { &[(0.0, 1.0)] };
        let gain = net.output.gain(&net.teacher.v, &centre.w);
        let mut inputs: Vec<Input> = Vec::new();
        self.cubature.for_each(&clamped_cholesky(&covariance), &means, gain, false, |node| {
            let label = net.clean_label(&node.values[1..]);
            let labels = noise
                .iter()
                .map(|(x, share)| (label + noise_variance.sqrt() * x, node.weight * share));
            match inputs.last_mut().filter(|input| input.field == node.fields[0]) {
                Some(input) => input.labels.extend(labels),
                None => inputs.push(Input { field: node.fields[0], labels: labels.collect() }),
            }
        });
        inputs
    }

    fn stationary(
        &self,
        inputs: &[Input],
        grid: &Array1<f64>,
        spacing: f64,
        w: f64,
        rate: f64,
    ) -> Option<Array1<f64>> {
        let (net, last) = (self.net, (self.points - 1) as f64);
        let rule = Rule::new(net);
        let mut evaluator = Evaluator::new(&rule, net);
        let mut flow = Array2::zeros((self.points, self.points));
        for (from, &theta) in grid.iter().enumerate() {
            let mut arrivals = vec![0.0; self.points];
            for input in inputs {
                // Under the square loss, the error for any label is that for zero less the label.
                let scalars = Scalars { w: &[w], theta: &[theta] };
                let demand = evaluator.demand((0, 0.0), scalars, &[input.field]);
                let stride = rate * demand.by_field[0] / spacing;
                work::products(8 * input.labels.len());
                for &(label, probability) in &input.labels {
                    let landing = from as f64 - stride * (demand.error - label);
                    share_out(&mut arrivals, landing.max(0.0).min(last), probability);
                }
            }
            arrivals[from] = 0.0;
            arrivals[from] = -arrivals.iter().sum::<f64>();
            flow.column_mut(from).assign(&Array1::from(arrivals));
        }
        // The balance equations sum to zero, so one of them can make way for the normalisation.
        let middle = self.points / 2;
        flow.row_mut(middle).fill(1.0);
        solve(&flow, &Array1::from_shape_fn(self.points, |p| f64::from(p == middle)))
    }
}

/// Adds `probability` at a fractional index: by cubic weights, or linear ones next to the ends.
fn share_out(arrivals: &mut [f64], landing: f64, probability: f64) {
    let cell = (landing as usize).min(arrivals.len() - 2);
    let x = landing - cell as f64;
    if cell == 0 || cell == arrivals.len() - 2 {
        arrivals[cell] += probability * (1.0 - x);
        arrivals[cell + 1] += probability * x;
        return;
    }
    let (outer, inner) = (x * (x - 1.0) / 6.0, 0.5 * (x + 1.0) * (x - 2.0));
    let weights = [outer * (2.0 - x), inner * (x - 1.0), -inner * x, outer * (x + 1.0)];
    for (arrival, weight) in arrivals[cell - 1..].iter_mut().zip(weights) {
        *arrival += probability * weight;
    }
}
