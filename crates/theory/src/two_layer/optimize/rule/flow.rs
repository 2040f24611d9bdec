//! The curve under the rule φ = Lȳ − x, and its adjoint.
//!
//! With Ω = RᵀQ⁻¹R and Y = ⟨ȳȳᵀ⟩, which depends on Ω alone, R′ = LY − R and Q′ = LYLᵀ − Q. Y is the costly
//! part. So a `Model` takes it as linear in Ω around one curve, and is then cheap to descend.

use orderpar_model::two_layer::gaussian::Resolution;
use orderpar_model::two_layer::optimal::NoOptimalStep;
use orderpar_model::two_layer::{GeneralizationError, OrderParameters, TwoLayer};

use crate::interruption::heed;
use crate::parallel;
use crate::small::Small;
use crate::two_layer::optimisers::mean_square;
use crate::two_layer::optimize::adjoint::STAGES;

/// The longest step. R and Q relax at the rate one.
const LONGEST_STEP: f64 = 0.5;

/// R and Q, their rates of change, or their costates μ and ν.
pub type Pair<const K: usize> = [Small<K>; 2];

pub struct Flow<'a, const K: usize> {
    pub net: &'a TwoLayer,
    error: GeneralizationError,
    /// The cell, the middle and the length of each step.
    steps: Vec<(usize, f64, f64)>,
}

/// A curve, with R, Q, Ω and Y at each stage of each step.
pub struct StagedCurve<const K: usize> {
    /// ln ε_g at the end.
    pub value: f64,
    stages: Vec<(Pair<K>, Small<K>, Small<K>)>,
    end: Pair<K>,
}

/// Y near one curve.
pub struct Model<const K: usize> {
    pub base: StagedCurve<K>,
    /// For each step, the slope of Y along each of [`directions`].
    slopes: Vec<Vec<Small<K>>>,
}

/// An orthonormal basis of the symmetric matrices.
fn directions<const K: usize>() -> impl Iterator<Item = Small<K>> {
    let pairs = (0..K).flat_map(|n| (n..K).map(move |m| (n, m)));
    pairs
        .map(|(n, m)| Small::new(|i, k| f64::from((i, k) == (n, m))).plus_transpose())
        .map(|it| it * it.norm().recip())
}

fn moved<const K: usize>([r, q]: Pair<K>, by: f64, [dr, dq]: Pair<K>) -> Pair<K> {
    [r + dr * by, q + dq * by]
}

impl<'a, const K: usize> Flow<'a, K> {
    pub fn new(net: &'a TwoLayer, edges: &[f64]) -> Self {
        let of_cell = |(cell, &[from, to]): (usize, &[f64; 2])| {
            let count = ((to - from) / LONGEST_STEP).ceil();
            let length = (to - from) / count;
            (0..count as usize).map(move |step| (cell, from + (step as f64 + 0.5) * length, length))
        };
        Self {
            net,
            error: GeneralizationError::new(net),
            steps: edges.array_windows().enumerate().flat_map(of_cell).collect(),
        }
    }

    /// Whether Y can be had at this step, where Ω is `known`.
    pub fn resolves(&self, step: usize, known: Small<K>) -> Result<(), NoOptimalStep> {
        let teacher = &self.net.teacher;
        let doubt = (0..K).map(|n| teacher.v[n].powi(2) * (teacher.t[[n, n]] - known.0[n][n]));
        NoOptimalStep::require_noise(teacher, teacher.noise_std.at(self.steps[step].1), doubt.sum())
    }

    fn mean_square(&self, step: usize, known: Small<K>) -> Small<K> {
        heed();
        let teacher = &self.net.teacher;
        Small::of(&mean_square(
            teacher,
            &known.to_array(),
            teacher.noise_std.at(self.steps[step].1),
            Resolution::Coarse,
        ))
    }

    pub fn eps_g(&self, [r, q]: Pair<K>) -> f64 {
        self.error.at(&OrderParameters {
            q: q.to_array(),
            r: r.to_array(),
            ..self.net.student.clone()
        })
    }

    /// The curve under the `gains` of the cells, by the `model` or else exactly. None if it diverges, or has
    /// too little noise.
    pub fn forward(&self, gains: &[Small<K>], model: Option<&Model<K>>) -> Option<StagedCurve<K>> {
        let mut point = [&self.net.student.r, &self.net.student.q].map(Small::of);
        let mut stages = Vec::with_capacity(STAGES.len() * self.steps.len());
        for (step, &(cell, _, length)) in self.steps.iter().enumerate() {
            let (gain, from, mut drift) = (gains[cell], point, [Small::ZERO; 2]);
            for (along, weight) in STAGES {
                let at @ [r, q] = moved(from, along * length, drift);
                let known = r.t().around(q.inverse());
                // A stage may overshoot what is possible a little, but not far.
                if !(0.0..2.0 * self.net.teacher.t.diag().sum()).contains(&known.trace()) {
                    return None;
                }
                let square = match model {
                    Some(Model { base, slopes }) => {
                        let (_, base_known, base_square) = base.stages[stages.len()];
                        let terms = directions().zip(&slopes[step]);
                        terms.fold(base_square, |sum, (direction, &slope)| {
                            sum + slope * direction.dot(known - base_known)
                        })
                    }
                    None => {
                        self.resolves(step, known).ok()?;
                        self.mean_square(step, known)
                    }
                };
                drift = [gain * square - r, gain.around(square) - q];
                point = moved(point, weight * length, drift);
                stages.push((at, known, square));
            }
        }
        let value = self.eps_g(point).ln();
        value.is_finite().then_some(StagedCurve { value, stages, end: point })
    }

    /// The model around an exact pass.
    pub fn model(&self, base: StagedCurve<K>) -> Model<K> {
        let slopes = |step: usize| {
            let (_, known, _) = base.stages[STAGES.len() * step + 1];
            // Y bends on the scale of what is still unknown. Ω may be nearly singular, so it is only added to.
            let unknown = (Small::of(&self.net.teacher.t) - known).eigen().0;
            let nudge = 1e-3 * unknown.into_iter().fold(1.0, f64::min).max(1e-9);
            let inside = known + Small::identity() * nudge;
            let square = self.mean_square(step, inside);
            directions()
                .map(|it| (self.mean_square(step, inside + it * nudge) - square) * nudge.recip())
                .collect()
        };
        Model { slopes: parallel::map(self.steps.len(), slopes), base }
    }

    /// The gradient of the value of a `pass` of the `model` in each gain, and Q and ν at the beginning
    /// of each cell.
    pub fn backward(
        &self,
        gains: &[Small<K>],
        model: &Model<K>,
        pass: &StagedCurve<K>,
    ) -> (Vec<Small<K>>, Vec<Pair<K>>) {
        const NUDGE: f64 = 1e-6;
        let slope = |direction: Pair<K>| {
            let [up, down] = [NUDGE, -NUDGE].map(|by| self.eps_g(moved(pass.end, by, direction)));
            (up - down) / (2.0 * NUDGE * pass.value.exp())
        };
        let unit = |i, k| Small::new(|a, b| f64::from((a, b) == (i, k)));
        let mut costate = [
            Small::new(|i, n| slope([unit(i, n), Small::ZERO])),
            Small::new(|i, k| 0.5 * slope([Small::ZERO, unit(i, k).plus_transpose()])),
        ];
        let (mut gradient, mut beginnings) =
            (vec![Small::ZERO; gains.len()], vec![costate; gains.len()]);
        let steps =
            self.steps.iter().zip(pass.stages.chunks_exact(STAGES.len())).zip(&model.slopes);
        for ((&(cell, _, length), stages), slopes) in steps.rev() {
            let (gain, after, mut carried) = (gains[cell], costate, [Small::ZERO; 2]);
            for (&([r, q], _, square), (along, weight)) in stages.iter().zip(STAGES).rev() {
                let [mu, nu] = moved(carried, weight, after).map(|it| it * length);
                gradient[cell] = gradient[cell] + (mu + nu * gain * 2.0) * square;
                let by_square = gain.t() * (mu + nu * gain);
                let terms = directions().zip(slopes);
                let by_known = terms.fold(Small::ZERO, |sum, (direction, slope)| {
                    sum + direction * slope.dot(by_square)
                });
                let regression = q.inverse() * r;
                let by_point =
                    [regression * by_known * 2.0 - mu, (regression.around(by_known) + nu) * -1.0];
                (costate, carried) = (moved(costate, 1.0, by_point), by_point.map(|it| it * along));
            }
            beginnings[cell] = [stages[0].0[1], costate[1]];
        }
        (gradient, beginnings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_is_that_of_the_exact_curve() {
        let text = "model = 'two-layer'\nteacher = { T = [1, 1.5], noise_std = 0.4 }\nstudent = { Q = 0.5, R = [0.3, 0.2] }";
        let experiment = orderpar_config::from_toml(text).unwrap();
        let flow =
            Flow::<2>::new(experiment.cases[0].dynamics.two_layer().unwrap(), &[0.0, 0.5, 1.0]);
        let gains = [Small([[0.9, 0.2], [-0.1, 0.7]]), Small([[1.1, 0.0], [0.3, 0.8]])];
        let model = flow.model(flow.forward(&gains, None).unwrap());
        let (gradient, _) = flow.backward(&gains, &model, &model.base);
        let direction = Small([[0.3, -1.0], [0.5, 0.7]]);
        let at =
            |by: f64| flow.forward(&[gains[0] + direction * by, gains[1]], None).unwrap().value;
        let difference = (at(1e-3) - at(-1e-3)) / 2e-3;
        assert!(
            (gradient[0].dot(direction) - difference).abs() < 3e-3 * gradient[0].norm(),
            "{difference}"
        );
    }
}
