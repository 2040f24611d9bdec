//! The equations of the closure. With the step δ of a stored example, its mean d, its covariance E with
//! u and its mean square Z at each node, and brackets for means over the nodes,
//!
//! ```text
//! U = ⟨EΔ⁻¹G⟩     D = ⟨dμᵀ + E⟩     V = ⟨Z⟩     Θ = U + (D − UP)GᵀΔ⁻¹ − γ
//! A′ = ⟨d zᵀ⟩ − γA            P′ = D + Dᵀ + V − 2γP
//! μ′ = d/a + Uμ − γμ          Δ′ = ΘΔ + ΔΘᵀ + (E + Eᵀ + Z)/a + V
//! ```
//!
//! The first two are exact, given the law. A particle u − μ drifts by Θ, diffuses by V, and jumps by δ
//! at the rate 1/a.

use std::array::from_fn;

use ndarray::{Array1, Array2};
use orderpar_math::linalg::dot;

use super::cloud::Cloud;
use super::saddle::{self, KickLaw};
use crate::TheoryError;
use crate::small::Small;
use crate::training_set::description::{Description, Macrostate};
use crate::training_set::examples::Node;

/// A variance below this share of P's trace counts as that share.
const LEAST_VARIANCE: f64 = 1e-10;

/// The rate that a visit counts as. A particle's jumps are of first order in the step, and with 1 they put
/// an error of 10% into ε_g for two units at p = N.
const VISIT_RATE: f64 = 3.0;

/// The N whose floor on ρ the oracle rule is given.
const SIZE: f64 = 1e4;

/// The equations of one problem. Their state is A, P, the slow parameters, and μ and Δ of each node.
pub struct ClosedEquations<'a, const K: usize, L> {
    pub description: &'a L,
    pub nodes: &'a [Node],
    pub ratio: f64,
    pub clouds: Vec<Cloud<K>>,
    /// The relative tolerance of the saddle point.
    pub tolerance: f64,
    /// The latest q, in the basis where P = I.
    pub overlap: Small<K>,
}

/// The equations at one state.
pub struct Tangent<const K: usize> {
    pub change: Array1<f64>,
    /// Θ of each node, and V.
    pub drifts: Vec<Small<K>>,
    pub diffusion: Small<K>,
    /// ε_t, if it was asked for.
    pub loss: f64,
    /// About the fastest rate at which anything changes.
    pub rate: f64,
}

impl<const K: usize, L: Description> ClosedEquations<'_, K, L> {
    /// The state in which the student has seen no example, so that u is N(0, P) at every node.
    pub fn start(&self) -> Array1<f64> {
        let Macrostate { inside, outside, slow } = self.description.start();
        let node = || [0.0; K].into_iter().chain(outside.iter().copied());
        inside
            .iter()
            .chain(&outside)
            .copied()
            .chain(slow)
            .chain(self.nodes.iter().flat_map(|_| node()))
            .collect()
    }

    /// How many numbers come before those of the nodes.
    pub fn head(&self, state: &Array1<f64>) -> usize {
        state.len() - self.nodes.len() * (K + K * K)
    }

    /// From the first numbers of a state.
    pub fn macrostate(&self, head: &[f64]) -> Macrostate {
        let teachers = self.nodes[0].inside.len();
        let (inside, rest) = head.split_at(K * teachers);
        Macrostate {
            inside: Array2::from_shape_fn((K, teachers), |(i, n)| inside[i * teachers + n]),
            outside: Small::<K>::from_slice(rest).to_array(),
            slow: rest[K * K..].to_vec(),
        }
    }

    pub fn slope(
        &mut self,
        alpha: f64,
        state: &Array1<f64>,
        wants_loss: bool,
    ) -> Result<Tangent<K>, TheoryError> {
        let (head, of_nodes) =
            state.as_slice().expect("a state is contiguous").split_at(self.head(state));
        let (now, decay, visits) =
            (self.macrostate(head), self.description.decay(alpha), self.ratio.recip());
        let (rule, outside) =
            (self.description.rule(&now, alpha, SIZE), Small::<K>::of(&now.outside));
        let floor = LEAST_VARIANCE * outside.trace() + 1e-30;
        let colour = outside.cholesky(floor);
        let whiten = colour.lower_inverse();

        let (mut laws, mut white, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        let (mut slow, mut own_slow) = (vec![0.0; now.slow.len()], vec![0.0; now.slow.len()]);
        for ((node, cloud), moments) in
            self.nodes.iter().zip(&mut self.clouds).zip(of_nodes.chunks_exact(K + K * K))
        {
            let (mean, factor) =
                (from_fn(|i| moments[i]), Small::from_slice(&moments[K..]).cholesky(floor));
            let centre = from_fn(|i| dot(now.inside.row(i), &node.inside) + mean[i]);
            own_slow.fill(0.0);
            steps.push(cloud.apply(
                &rule,
                (centre, factor),
                (node.label, wants_loss),
                &mut own_slow,
            )?);
            slow.iter_mut().zip(&own_slow).for_each(|(sum, own)| *sum += node.weight * own);
            let (weight, covariance, root) =
                (node.weight, factor * factor.t(), factor.lower_inverse());
            laws.push((mean, covariance, root.t() * root));
            white.push(KickLaw {
                weight,
                mean: whiten.apply(&mean),
                covariance: whiten.around(covariance),
            });
        }
        // Δ⁻¹G of each node.
        let responses = saddle::solve(&mut self.overlap, &white, self.ratio, self.tolerance);
        let gains =
            Vec::from_iter(laws.iter().zip(responses).map(|(law, g)| law.2 * colour * g * whiten));

        let (mut inside, mut loss) = (-decay * &now.inside, 0.0);
        let [mut response, mut pull, mut diffusion] = [Small::ZERO; 3];
        for (((node, own), (mean, ..)), &gain) in
            self.nodes.iter().zip(&steps).zip(&laws).zip(&gains)
        {
            inside
                .indexed_iter_mut()
                .for_each(|((i, n), it)| *it += node.weight * own.mean[i] * node.inside[n]);
            response = response + own.covariance * gain * node.weight;
            pull = pull + (Small::outer(&own.mean, mean) + own.covariance) * node.weight;
            diffusion = diffusion + own.square * node.weight;
            loss += node.weight * own.loss;
        }
        let (common, rest) = (response - Small::identity() * decay, pull - response * outside);
        let drifts = Vec::from_iter(gains.iter().map(|gain| common + rest * gain.t()));

        let mut change = Vec::with_capacity(state.len());
        change.extend(&inside);
        change.extend((pull.plus_transpose() + diffusion - outside * (2.0 * decay)).entries());
        change.extend(slow);
        let mut relaxation = 0.0;
        for (((node, own), (mean, covariance, _)), &drift) in
            self.nodes.iter().zip(&steps).zip(&laws).zip(&drifts)
        {
            change.extend(
                common
                    .apply(mean)
                    .iter()
                    .zip(own.mean)
                    .map(|(carried, step)| carried + visits * step),
            );
            let own_visits = (own.covariance.plus_transpose() + own.square) * visits;
            change.extend(
                ((drift * *covariance).plus_transpose() + own_visits + diffusion).entries(),
            );
            relaxation += node.weight * (whiten * drift * colour).norm();
        }
        let rate = (2.0 * relaxation).max(whiten.around(diffusion).norm()) + VISIT_RATE * visits;
        Ok(Tangent {
            change: change.into(),
            drifts,
            diffusion,
            loss,
            rate: rate.max(self.description.fastest(alpha)),
        })
    }
}
