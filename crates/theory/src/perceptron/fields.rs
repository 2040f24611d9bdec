//! The law of the fields of one example, and the averages of a rule over it.
//!
//! Write B = ρ Ĵ + s b, with Ĵ = J/√Q and s² = 1 − ρ². An example enters through κ = τ Ĵ·ξ and
//! ζ = τ b·ξ. With c = 1 − 2λ, n² = 1 − ω²ρ² and a = ωρ/n, κ has the density 2φ(κ)[λ + cΦ(aκ)], and
//! that density times the mean of ζ at given κ is s · 2φ(κ) cω φ(aκ)/n.

use std::f64::consts::FRAC_1_PI;

use orderpar_math::bivariate::normal_cdf_excess;
use orderpar_math::special::{SQRT_2_OVER_PI, normal_cdf, normal_density};
use orderpar_model::perceptron::{Knowledge, Modulation, NonFiniteModulation, Perceptron};

use super::quadrature::{self, Samples, graded_edges, partition};
use crate::TheoryError;

/// Standard deviations beyond which a normal density counts as zero.
const REACH: f64 = 9.0;
/// How far the averages of a custom rule reach, since its g may grow exponentially.
const CUSTOM_REACH: f64 = 13.5;
/// A density of κ that no simulation meets. A formula may break down there, as 0/0 does in a tail.
const NEVER_SEEN: f64 = 1e-13;
/// Keeps the oracle rule finite at ρ ≤ 0, where it only matters whether it is zero.
const LEAST_RHO: f64 = 1e-100;

/// Why an average has no value.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(super) enum AverageError {
    #[error(transparent)]
    Modulation(#[from] NonFiniteModulation),
    #[error("the average of the squared modulation over kappa does not converge")]
    Divergent,
}

/// The joint law of κ and ζ at one state.
pub(super) struct FieldLaw {
    /// λ.
    pub flip: f64,
    /// ω.
    pub overlap: f64,
    /// n, the spread of the noisy teacher's field at a given Ĵ·ξ.
    pub spread: f64,
    /// a, which is infinite where n = 0.
    pub sharpness: f64,
    /// Whether κ is always zero: for a query, and at J = 0.
    on_boundary: bool,
}

/// One value of κ.
#[derive(Clone, Copy, Default)]
pub(super) struct KappaNode {
    pub kappa: f64,
    pub g: f64,
    /// The density of κ.
    pub density: f64,
    /// The density times the mean of ζ/s.
    pub pull: f64,
}

/// The averages that drive the order parameters.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Drives {
    /// ⟨g κ⟩, which lengthens J.
    pub along: f64,
    /// ⟨g ζ⟩/s, which turns J towards B.
    pub pull: f64,
    /// ⟨g²⟩, which adds noise to J.
    pub square: f64,
    /// The chance that κ < 0, with κ = 0 as one half.
    pub disagreement: f64,
}

impl Drives {
    pub fn at(perceptron: &Perceptron, state: &Knowledge) -> Result<Self, AverageError> {
        let law = FieldLaw::at(perceptron, state);
        let mut sum = Self { disagreement: law.disagreement(), ..Self::default() };
        for (weight, node) in law.nodes(perceptron, state)? {
            let [along, pull, square] = node.integrands();
            sum.along += weight * along;
            sum.pull += weight * pull;
            sum.square += weight * square;
        }
        Ok(sum)
    }
}

impl KappaNode {
    fn integrands(&self) -> [f64; 3] {
        let Self { kappa, g, density, pull } = *self;
        [g * kappa * density, g * pull, g * g * density]
    }
}

impl FieldLaw {
    pub fn at(perceptron: &Perceptron, state: &Knowledge) -> Self {
        let overlap = perceptron.weight_overlap.at(state.alpha);
        let noise = (1.0 - overlap) * (1.0 + overlap);
        let spread = (noise + overlap * overlap * state.one_minus_rho_squared).sqrt();
        Self {
            flip: perceptron.flip_probability.at(state.alpha),
            overlap,
            spread,
            sharpness: overlap * state.rho / spread,
            on_boundary: perceptron.queries || state.q == 0.0,
        }
    }

    /// The chance that κ < 0, with κ = 0 as one half.
    pub fn disagreement(&self) -> f64 {
        if self.on_boundary {
            return 0.5;
        }
        self.flip + self.signal() * FRAC_1_PI * 1f64.atan2(self.sharpness)
    }

    /// That chance among the examples with |κ| > 1.
    pub fn far_disagreement(&self) -> f64 {
        let correlation = self.sharpness.atan().sin();
        0.5 + self.signal() * normal_cdf_excess(-1.0, 0.0, -correlation) / normal_cdf(-1.0)
    }

    /// A quadrature for the rule at `state`. It leaves out κ where g is negligible, and a node
    /// with g = 0 has no density.
    pub fn nodes(
        &self,
        perceptron: &Perceptron,
        state: &Knowledge,
    ) -> Result<Samples<KappaNode>, AverageError> {
        let rule = perceptron.modulation(state, LEAST_RHO);
        if self.on_boundary {
            let pull = SQRT_2_OVER_PI * self.steepness();
            return Ok(vec![(1.0, KappaNode { kappa: 0.0, g: rule.at(0.0)?, density: 1.0, pull })]);
        }
        let at = |kappa| self.node(&rule, kappa);
        let nodes = quadrature::sample(&self.edges(&rule), at, KappaNode::integrands)?
            .ok_or(AverageError::Divergent)?;
        let square_beyond = |limit: f64| -> f64 {
            let far = nodes.iter().filter(|(_, node)| node.kappa.abs() >= limit);
            far.map(|(weight, node)| weight * node.integrands()[2]).sum()
        };
        if square_beyond(CUSTOM_REACH - 1.0) > 1e-7 * square_beyond(0.0) + 1e-30 * state.q {
            return Err(AverageError::Divergent);
        }
        Ok(nodes)
    }

    fn signal(&self) -> f64 {
        1.0 - 2.0 * self.flip
    }

    /// cω/n. Where n = 0, the s = 0 that multiplies it wins.
    fn steepness(&self) -> f64 {
        if self.spread > 0.0 { self.signal() * self.overlap / self.spread } else { 0.0 }
    }

    fn node(&self, rule: &Modulation, kappa: f64) -> Result<KappaNode, NonFiniteModulation> {
        let g = rule.at(kappa);
        if g == Ok(0.0) {
            return Ok(KappaNode::default());
        }
        let (prior, x) = (2.0 * normal_density(kappa), self.sharpness * kappa);
        let density = prior * (self.flip + self.signal() * normal_cdf(x));
        let g = if density < NEVER_SEEN { g.unwrap_or(0.0) } else { g? };
        Ok(KappaNode { kappa, g, density, pull: prior * self.steepness() * normal_density(x) })
    }

    /// Panels over the κ that matter, graded towards each place where the integrand is sharp.
    fn edges(&self, rule: &Modulation) -> Vec<f64> {
        let reach = if matches!(rule, Modulation::Custom { .. }) { CUSTOM_REACH } else { REACH };
        let (mut low, mut high) = (-reach, reach);
        let mut sharpest = if self.spread > 0.0 { self.sharpness.abs().max(1.0) } else { 1.0 };
        if self.flip == 0.0 && self.sharpness > 1.0 {
            low /= sharpest;
        }
        let mut edges = Vec::new();
        match *rule {
            Modulation::Constant(_) => {}
            Modulation::OnError(_) | Modulation::Proportional(_) => high = 0.0,
            Modulation::Optimal { slope, flip_probability, .. } => {
                sharpest = sharpest.max(slope.abs());
                if slope > 1.0 {
                    // On the left, G(x) only vanishes once φ(x) is far below Λ.
                    high = reach / slope;
                    low = low.max(-(reach * reach - 2.0 * flip_probability.ln()).sqrt() / slope);
                }
            }
            Modulation::Custom { .. } => {
                for centre in rule.breakpoints(reach) {
                    edges.extend(graded_edges(centre, feature_width(rule, centre), 1.0));
                }
            }
        }
        edges.extend(graded_edges(0.0, 1.5 / sharpest, reach));
        partition(edges, low, high)
    }
}

/// The width of the narrowest bump or smooth step of g at `centre`, or one if there is none.
///
/// Near a point, a smooth g departs from its value there at least linearly with the distance. A
/// departure that does not grow has saturated, so something narrower lies inside it.
fn feature_width(rule: &Modulation, centre: f64) -> f64 {
    let nearest = 1e-13 * centre.abs().max(1e-3);
    let mut width: f64 = 1.0;
    for side in [-1.0, 1.0] {
        let at = |distance: f64| rule.at(centre + side * distance).unwrap_or(f64::NAN);
        let (inner, mut distance, mut departure) = (at(nearest), nearest, 0.0);
        while distance < width {
            let next = (at(8.0 * distance) - inner).abs();
            if departure > 1e-9 * inner.abs() && next < 2.0 * departure {
                width = distance / 3.0;
            }
            (distance, departure) = (8.0 * distance, next);
        }
    }
    width
}

impl From<AverageError> for TheoryError {
    fn from(error: AverageError) -> Self {
        match error {
            AverageError::Modulation(error) => Self::Modulation(error),
            AverageError::Divergent => Self::Numerical(error.to_string()),
        }
    }
}
