//! Adam's moments under a fixed β₂, from a random history of one component.
//!
//! Each example has fields from the normals ζ, and a component z of its own. Batch number s gives
//!
//! ```text
//! G_s = Σ δ z      v_s = β₂ v_s−1 + (1 − β₂) G_s²      r_s = β₁ r_s+1 + (1 − β₁)/√v_s      u_s = G_s r_s
//! ```
//!
//! so u_s is all that it will ever move the weight. Then ⟨u Σ z ζ⟩/b and ⟨u uᵀ⟩/b take the places of ⟨δ ζ⟩ and
//! ⟨δ δᵀ⟩. The history is closed into a ring, so that it has no beginning. Under a slow β₁, u is G itself and the gain
//! has the factor ⟨1/√v⟩.

use ndarray::{Array2, Axis, s};
use orderpar_math::linalg::dot;
use orderpar_math::work;
use orderpar_model::Inputs;
use orderpar_model::two_layer::{Beta, Rule};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;

use crate::Random;
use crate::two_layer::averages::{Averages, Moments};
use crate::two_layer::evaluator::Evaluator;
use crate::two_layer::linalg::right_divide;
use crate::two_layer::rates::Rates;
use crate::two_layer::state::State;

/// A ring of so many batches biases no moment by more than its noise in a whole curve.
const LEAST_BATCHES: f64 = 128.0;

/// A ring outlasts the mean square twice, unless it has so many batches that none weighs a thousandth in it.
const LONG_RING: f64 = 4096.0;

/// Draws a new history whenever it is asked for moments.
pub struct Histories {
    law: Inputs,
    /// β₁ if it is fixed, and β₂.
    betas: (Option<f64>, f64),
    random: Random,
    /// About how many examples a history has.
    pub examples: f64,
    /// From the latest one: the factor on each unit's gain, and the trace of the curvature times the gains at λ = 1.
    pub factors: Vec<f64>,
    pub stiffness: f64,
}

impl Histories {
    /// None under a slow β₂.
    pub fn new(betas: [Beta; 2], law: Inputs, seed: u64) -> Option<Self> {
        let [first, second] = betas.map(|beta| beta.rate().is_none().then(|| beta.at(0.0)));
        let random = Random::seed_from_u64(seed);
        Some(Self {
            law,
            betas: (first, second?),
            random,
            examples: 1024.0,
            factors: Vec::new(),
            stiffness: 0.0,
        })
    }

    /// Those of a `student` in the white problem of these `averages`.
    pub fn moments(&mut self, averages: &Averages, student: &State, rates: &Rates) -> Moments {
        let (net, vectors) = (&averages.net, averages.basis.vectors(student));
        let (units, teachers, batch) = (net.students(), net.teachers(), net.training.batch);
        let least = LEAST_BATCHES.max(LONG_RING.min(2.0 / (1.0 - self.betas.1)));
        let (count, fields) =
            ((self.examples / batch as f64).max(least) as usize, teachers + units);
        let (rule, mut moments) = (Rule::new(net), Moments::zeros(units, teachers));
        let mut evaluator = Evaluator::new(&rule, net);
        let (mut gradients, mut along) = (vec![0.0; count * units], vec![0.0; count * fields]);
        let (entries, mut slopes) = (Vec::from_iter(vectors.iter().copied()), vec![0.0; units]);
        let (mut normals, mut values) = (vec![0.0; fields], vec![0.0; fields]);
        for (gradient, along) in
            gradients.chunks_exact_mut(units).zip(along.chunks_exact_mut(fields))
        {
            work::evaluations(batch as usize * (2 + fields + fields * fields / 16));
            for _ in 0..batch {
                normals.fill_with(|| self.random.sample(StandardNormal));
                values
                    .iter_mut()
                    .zip(entries.chunks_exact(fields))
                    .for_each(|(it, row)| *it = dot(row, &normals));
                let clean = evaluator.clean_label(0, &values[..teachers]);
                let label = rates.noise.spoil(
                    clean,
                    self.random.sample(StandardNormal),
                    self.random.random(),
                );
                let demand = evaluator.demand((0, label), student.scalars(), &values[teachers..]);
                let component = self.component();
                along.iter_mut().zip(&normals).for_each(|(sum, normal)| *sum += component * normal);
                for (unit, &slope) in demand.by_field.iter().enumerate() {
                    gradient[unit] += demand.error * slope * component;
                    slopes[unit] += slope * slope;
                    moments.threshold[unit] += demand.error * slope;
                    moments.weight[unit] += demand.error * demand.by_weight[unit];
                }
            }
        }
        let shaped = |entries, columns| {
            Array2::from_shape_vec((count, columns), entries).expect("they were counted")
        };
        let (mut moves, share) = (shaped(gradients, units), 1.0 / (count as f64 * batch as f64));
        (self.factors, self.stiffness) = (Vec::new(), 0.0);
        for (unit, mut own) in moves.axis_iter_mut(Axis(1)).enumerate() {
            let squares = around(own.iter().map(|it| it * it).collect(), self.betas.1);
            let size = (squares.iter().sum::<f64>() / count as f64).sqrt();
            self.stiffness +=
                if size > 0.0 { rates.eta[unit] * share * slopes[unit] / size } else { 0.0 };
            let inverses = squares
                .iter()
                .rev()
                .map(|&square| if square > 0.0 { square.sqrt().recip() } else { 0.0 });
            let Some(first) = self.betas.0 else {
                self.factors.push(inverses.sum::<f64>() / count as f64);
                continue;
            };
            own.iter_mut()
                .rev()
                .zip(around(inverses.collect(), first))
                .for_each(|(it, later)| *it *= later);
            self.factors.push(1.0);
        }
        let along = moves.t().dot(&shaped(along, fields));
        moments.inside = along.slice(s![.., ..teachers]).to_owned();
        moments.response = right_divide(
            along.slice(s![.., teachers..]).to_owned(),
            vectors.slice(s![teachers.., teachers..]),
        );
        moments.square = moves.t().dot(&moves);
        moments.scaled(share)
    }

    fn component(&mut self) -> f64 {
        match self.law {
            Inputs::Gaussian => self.random.sample(StandardNormal),
            Inputs::Binary => 1.0,
            Inputs::Uniform => 3.0_f64.sqrt() * self.random.random::<f64>(),
        }
        .copysign(if self.random.random() { 1.0 } else { -1.0 })
    }
}

/// The running means of `terms` that stand in a ring, where each step keeps the share `beta`.
fn around(mut terms: Vec<f64>, beta: f64) -> Vec<f64> {
    let step = |mean: f64, term: &f64| beta * mean + (1.0 - beta) * term;
    let mut mean = terms.iter().fold(0.0, step) / (1.0 - beta.powi(terms.len() as i32));
    for term in &mut terms {
        mean = step(mean, term);
        *term = mean;
    }
    terms
}
