//! The locally optimal rule, φ = Lȳ − x: dR/dα = L⟨ȳȳᵀ⟩ − R and dQ/dα = L⟨ȳȳᵀ⟩Lᵀ − Q.

use ndarray::Array2;
use orderpar_math::linalg::clamped_cholesky;
use orderpar_math::special::normal_density;
use orderpar_model::two_layer::gaussian::{Cubature, Integrand, Resolution};
use orderpar_model::two_layer::optimal::{OptimalRule, OptimalStep};
use orderpar_model::two_layer::{TwoLayer, Unit};

use crate::two_layer::linalg::plus_transpose;
use crate::two_layer::rates::Rates;
use crate::two_layer::refusal::Refusal;
use crate::two_layer::state::{Basis, State};

/// How many standard deviations of the noise the labels reach beyond the clean ones.
const REACH: f64 = 6.5;

pub struct Optimal {
    rule: OptimalRule,
    t: Array2<f64>,
    /// Over the mean of y given x.
    cubature: Cubature,
    /// The spacing of the labels, in standard deviations of the noise.
    spacing: f64,
}

impl Optimal {
    pub fn new(net: &TwoLayer, resolution: Resolution) -> Self {
        Self {
            rule: OptimalRule::new(&net.teacher),
            t: net.teacher.t.clone(),
            cubature: Cubature::new(
                Integrand::of_units(&Unit::Erf, net.teachers().min(2)),
                resolution,
            ),
            spacing: if resolution == Resolution::Fine { 0.6 } else { 0.8 },
        }
    }

    pub fn drift(&self, basis: &Basis, state: &State, rates: &Rates) -> Result<State, Refusal> {
        let (student, noise) = (basis.order_parameters(state), rates.noise.std);
        let step = self.rule.at(&student, noise).map_err(|error| Refusal(error.reason()))?;
        let mut known = self.t.clone();
        if noise > 0.0 {
            known -= &step.prior_factor().dot(&step.prior_factor().t());
            let mut learnt = Array2::zeros(known.dim());
            let zeros = vec![0.0; known.nrows()];
            self.cubature.for_each(&clamped_cholesky(&known), &zeros, 1.0, true, |node| {
                learnt.scaled_add(node.weight, &self.learnt_from_label(&step, node.fields, noise));
            });
            known += &learnt;
        }
        let target = step.gain().dot(&known);
        let growth = target.dot(&step.gain().t()) - student.q;
        let inside = basis.components(target - student.r);
        let outside = growth - plus_transpose(&inside.dot(&state.inside.t()));
        Ok(state.first_layer_drift(inside, outside))
    }

    /// The covariance of ȳ from label to label, where y has the given `mean` before the label.
    fn learnt_from_label(&self, step: &OptimalStep, mean: &[f64], noise: f64) -> Array2<f64> {
        // The rule has at most two teacher units.
        let mut nodes: Vec<(f64, f64, [f64; 2])> = Vec::new();
        step.for_each_teacher(mean, |node, clean| {
            let shift =
                std::array::from_fn(|n| mean.get(n).map_or(0.0, |mean| node.fields[n] - mean));
            nodes.push((clean / noise, node.weight, shift));
        });
        let lowest = nodes.iter().map(|node| node.0).fold(f64::INFINITY, f64::min) - REACH;
        let mut labels: Vec<(f64, [f64; 2])> = Vec::new();
        for (clean, weight, shift) in nodes {
            let first = ((clean - REACH - lowest) / self.spacing) as usize;
            let end = first + (2.0 * REACH / self.spacing) as usize + 2;
            labels.resize(labels.len().max(end), (0.0, [0.0; 2]));
            // A Gaussian on an even grid follows from two running products.
            let gap = lowest + self.spacing * first as f64 - clean;
            let mut share = weight * self.spacing * normal_density(gap);
            let mut ratio = (-self.spacing * (gap + 0.5 * self.spacing)).exp();
            let decline = (-self.spacing * self.spacing).exp();
            for (evidence, sums) in &mut labels[first..end] {
                *evidence += share;
                *sums = [sums[0] + share * shift[0], sums[1] + share * shift[1]];
                (share, ratio) = (share * ratio, ratio * decline);
            }
        }
        labels.retain(|(evidence, _)| *evidence > 0.0);
        Array2::from_shape_fn((mean.len(), mean.len()), |(n, m)| {
            labels.iter().map(|(evidence, sums)| sums[n] * sums[m] / evidence).sum()
        })
    }
}
