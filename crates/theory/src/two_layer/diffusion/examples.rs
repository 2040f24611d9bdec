//! Kicks from a few sampled examples, which need no D.
//!
//! The difference of the increments of two examples has mean zero and the covariance 2D, whatever
//! the rule. For steep units D rests on rare large inputs. So half of the inputs are drawn wider, and
//! each increment carries the root of its likelihood ratio: that keeps the covariance, and bounds the kick.

use ndarray::{Array1, Array2};
use orderpar_math::linalg::dot;
use orderpar_math::work;
use orderpar_model::two_layer::optimal::{OptimalLearner, OptimalStep};
use orderpar_model::two_layer::typed::{Argument, TypedRule};
use orderpar_model::two_layer::{Rule, TwoLayer};
use rand::Rng;
use rand_distr::StandardNormal;

use crate::Random;
use crate::diffusion::Lost;
use crate::two_layer::evaluator::Evaluator;
use crate::two_layer::increment::{Gain, of_mixing, of_scalar, of_typed};
use crate::two_layer::layout::Slot;
use crate::two_layer::optimisers::{Pace, Pushes};
use crate::two_layer::rates::Rates;
use crate::two_layer::state::{Basis, State};

/// The wide inputs have this much more squared length. A squared increment of degree n weights the
/// inputs by about 2n more, and the usual ones have degrees from 2 to 8.
const WIDENING: f64 = 12.0;

/// Draws the examples of one network.
pub struct Sampler<'a> {
    net: &'a TwoLayer,
    rule: Rule,
    basis: Basis,
    slots: Vec<Slot>,
    gains: Vec<Gain>,
    optimal: Option<OptimalLearner>,
    /// The pairs of examples in a kick.
    pub pairs: usize,
}

/// What is the same for all examples of a kick.
struct Setting<'a> {
    state: &'a State,
    rates: &'a Rates,
    optimiser: Optimiser<'a>,
    chances: Vec<f64>,
    /// For each block: λ, the Cholesky factor of P, and the residuals as a step leaves them.
    variances: Vec<f64>,
    residuals: Vec<Array2<f64>>,
    moved: Option<&'a [Array2<f64>]>,
}

enum Optimiser<'a> {
    Driven(Pushes),
    Optimal(OptimalStep<'a>),
    /// The rule, the overlaps of all vectors, and the matrix of [`of_typed`].
    Typed(&'a TypedRule, Array2<f64>, Array2<f64>),
}

/// One random example, and what it asks for. The lists go through its tokens in turn.
#[derive(Clone)]
struct Sample {
    /// The likelihood ratio of its input.
    weight: f64,
    /// z and then u of each block, and last the normal of the label's noise, or those of the random variables.
    normals: Vec<f64>,
    /// z and then p of each block.
    parts: Vec<f64>,
    /// The teacher's fields, and then those of each vector.
    fields: Vec<f64>,
    /// d.
    pushes: Vec<f64>,
    /// f, for each slot.
    increment: Array1<f64>,
}

impl<'a> Sampler<'a> {
    /// For kicks to these `slots` of a network whose `drift` takes so many counted seconds. A costly one can afford more
    /// examples, which bring a kick nearer to a Gaussian.
    pub fn new(net: &'a TwoLayer, basis: &Basis, slots: &[Slot], drift: f64) -> Self {
        let optimal =
            net.training.optimiser.is_told_overlaps().then(|| OptimalLearner::new(&net.teacher));
        let affordable = 0.25 * drift / work_of_pair(net, basis);
        let pairs = if optimal.is_some() { 2 } else { (affordable as usize).clamp(2, 16) };
        let gains = slots.iter().map(|&slot| Gain::new(slot, basis)).collect();
        let (rule, basis, slots) = (Rule::new(net), basis.clone(), slots.to_vec());
        Self { net, rule, basis, slots, gains, optimal, pairs }
    }

    /// A kick of covariance `variance` · D to `state`. A batch of some length gives its `pace`, and the
    /// residuals that it has `moved`.
    pub fn kick(
        &self,
        (state, rates): (&State, &Rates),
        (pace, moved): (Pace, Option<&[Array2<f64>]>),
        variance: f64,
        random: &mut Random,
    ) -> Result<Array1<f64>, Lost> {
        let (net, basis, rows) = (self.net, &self.basis, state.rows());
        let residuals = state.residuals();
        let optimiser = match &self.optimal {
            _ if let Some(rule) = &net.typed => {
                let factors = [&residuals, moved.unwrap_or(&residuals)];
                let direct = of_typed(rule, &self.slots, (basis, state), rates, factors);
                Optimiser::Typed(rule, basis.order_parameters(state).gram(&net.teacher.t), direct)
            }
            Some(rule) => Optimiser::Optimal(rule.at(
                &basis.order_parameters(state),
                rates.noise.std,
                &rates.gain,
            )?),
            None => Optimiser::Driven(Pushes::new(&net.training, (basis, state), rates, pace)?),
        };
        let setting = Setting {
            state,
            rates,
            optimiser,
            chances: net.sources.chances(rates.alpha),
            variances: basis.blocks.iter().map(|it| it.variance.at(rates.alpha)).collect(),
            residuals,
            moved,
        };
        let (mut evaluator, width) = (Evaluator::new(&self.rule, net), net.teachers() + rows);
        let mut kick = Array1::zeros(self.slots.len());
        let (tokens, others) = (net.tokens(), net.typed.as_ref().map_or(1, |rule| rule.normals()));
        let mut pair = [(); 2].map(|()| Sample {
            weight: 1.0,
            normals: vec![0.0; tokens * basis.blocks.len() * width + others],
            parts: vec![0.0; tokens * basis.blocks.len() * width],
            fields: vec![0.0; tokens * width],
            pushes: vec![0.0; tokens * rows],
            increment: kick.clone(),
        });
        for _ in 0..self.pairs {
            work::spend(work_of_pair(net, basis));
            pair.iter_mut().for_each(|it| self.draw(&setting, &mut evaluator, it, random));
            let size =
                (variance * pair[0].weight * pair[1].weight / (2 * self.pairs) as f64).sqrt();
            kick.scaled_add(size, &pair[0].increment);
            kick.scaled_add(-size, &pair[1].increment);
            if moved.is_some() {
                for (first, second) in ndarray::indices((tokens, tokens)) {
                    let pushes =
                        [&pair[0].pushes[first * rows..], &pair[1].pushes[second * rows..]];
                    self.add_meeting(&setting, pushes, size * pace.time.sqrt(), &mut kick, random);
                }
            }
        }
        Ok(kick)
    }

    fn draw(
        &self,
        setting: &Setting,
        evaluator: &mut Evaluator,
        sample: &mut Sample,
        random: &mut Random,
    ) {
        let (state, rates) = (setting.state, setting.rates);
        sample.weight = draw_widely(&mut sample.normals, random);
        let [mut chance, flip] = [(); 2].map(|()| random.random::<f64>());
        let is_drawn = |share: &f64| {
            chance -= share;
            chance < 0.0
        };
        let source = setting.chances.iter().position(is_drawn).unwrap_or(0);
        (0..self.net.tokens()).for_each(|token| self.take_fields(setting, (source, token), sample));
        if let Optimiser::Typed(rule, overlaps, direct) = &setting.optimiser {
            return self.apply_typed(setting, (rule, overlaps, direct), sample);
        }

        let Sample { normals, parts, fields, pushes, increment, .. } = sample;
        let (of_teacher, fields) = fields.split_at(self.net.teachers());
        let clean = evaluator.clean_label(source, of_teacher);
        let label = rates.noise.spoil(clean, normals[normals.len() - 1], flip);
        let demand = evaluator.demand((source, label), state.scalars(), fields);
        let mixing = match &setting.optimiser {
            Optimiser::Driven(rule) => {
                rule.write(
                    demand.by_field,
                    rule.drive(demand.error, demand.by_field, fields),
                    pushes,
                );
                rule.mixing(pushes, fields).map(|mixing| of_mixing(&mixing, state))
            }
            Optimiser::Optimal(rule) => {
                rule.step(fields, label, pushes);
                None
            }
            Optimiser::Typed(..) => None,
        };
        for ((entry, &slot), gain) in increment.iter_mut().zip(&self.slots).zip(&self.gains) {
            *entry = gain.at(pushes, parts, &setting.variances)
                + demand.error * of_scalar(slot, rates, &demand, 0)
                + mixing.as_ref().map_or(0.0, |mixed| slot.get(mixed));
        }
    }

    /// A formula that fails gives NaN, and the path is lost.
    fn apply_typed(
        &self,
        setting: &Setting,
        (rule, overlaps, direct): (&TypedRule, &Array2<f64>, &Array2<f64>),
        sample: &mut Sample,
    ) {
        let Sample { normals, parts, fields, pushes, increment, .. } = sample;
        let results = rule.step.at(|argument| match argument {
            Argument::Field(vector, token) => fields[token * overlaps.nrows() + vector],
            Argument::Overlap(first, second) => overlaps[[first, second]],
            Argument::Scalar(index) => setting.state.w[index],
            Argument::Normal(index) => normals[parts.len() + index],
            Argument::Alpha => setting.rates.alpha,
        });
        let Ok(results) = results else { return increment.fill(f64::NAN) };
        for ((push, result), rate) in
            pushes.iter_mut().zip(&results).zip(setting.rates.eta.iter().cycle())
        {
            *push = rate * result;
        }
        let tokens = pushes
            .chunks(pushes.len() / rule.tokens())
            .zip(parts.chunks(parts.len() / rule.tokens()));
        for ((entry, gain), direct) in increment.iter_mut().zip(&self.gains).zip(direct.rows()) {
            let of_pushes =
                tokens.clone().map(|(pushes, parts)| gain.at(pushes, parts, &setting.variances));
            *entry = of_pushes.sum::<f64>() + dot(direct, &results[pushes.len()..]);
        }
    }

    /// Scales and shifts the normals of each block of one token, and finds its fields and its parts.
    fn take_fields(&self, setting: &Setting, (source, token): (usize, usize), sample: &mut Sample) {
        let (net, state, basis) = (self.net, setting.state, &self.basis);
        let (teachers, rows) = (net.teachers(), state.rows());
        let cluster = net.sources.clusters().get(source);
        let fields = &mut sample.fields[token * (teachers + rows)..][..teachers + rows];
        fields.fill(0.0);
        let (of_teacher, of_student) = fields.split_at_mut(teachers);
        let parts = sample.parts.chunks_exact_mut(teachers + rows);
        let blocks = sample.normals.chunks_exact_mut(teachers + rows).zip(parts);
        for (block, (normals, parts)) in
            blocks.skip(token * basis.blocks.len()).take(basis.blocks.len()).enumerate()
        {
            let (axes, root) = (&basis.axes[block], setting.variances[block].sqrt());
            normals.iter_mut().for_each(|normal| *normal *= root);
            if let Some(cluster) = cluster {
                normals
                    .iter_mut()
                    .zip(axes.columns())
                    .for_each(|(z, axis)| *z += dot(axis, &cluster.mean));
            }
            let (z, u) = normals.split_at(teachers);
            for (n, field) in of_teacher.iter_mut().enumerate() {
                *field += (0..=n).map(|m| axes[[n, m]] * z[m]).sum::<f64>();
                parts[n] = z[n];
            }
            for (vector, field) in of_student.iter_mut().enumerate() {
                let row = block * rows + vector;
                let along = |residuals: &Array2<f64>| {
                    (0..rows).map(|k| residuals[[vector, k]] * u[k]).sum::<f64>()
                };
                let part = along(&setting.residuals[block]);
                *field += part + (0..teachers).map(|n| state.inside[[row, n]] * z[n]).sum::<f64>();
                parts[teachers + vector] = setting.moved.map_or(part, |it| along(&it[block]));
            }
        }
    }

    /// Within a batch each two inputs overlap by chance, by λ√(sN) in a block, and so do their steps.
    fn add_meeting(
        &self,
        setting: &Setting,
        [one, other]: [&[f64]; 2],
        size: f64,
        kick: &mut Array1<f64>,
        random: &mut Random,
    ) {
        let rows = setting.state.rows();
        let overlaps = self.basis.blocks.iter().zip(&setting.variances).map(|(block, variance)| {
            size * variance * block.share.sqrt() * if random.random() { 1.0 } else { -1.0 }
        });
        let overlaps = Vec::from_iter(overlaps);
        for (entry, &slot) in kick.iter_mut().zip(&self.slots) {
            if let Slot::Outside(row, k) = slot {
                *entry += overlaps[row / rows]
                    * (one[row % rows] * other[k] + one[k] * other[row % rows]);
            }
        }
    }
}

/// The seconds of two examples. Each draws a normal for every part of its input, and meets every entry of the state.
fn work_of_pair(net: &TwoLayer, basis: &Basis) -> f64 {
    let parts = 2 * net.tokens() * basis.blocks.len() * (basis.rows + net.teachers());
    work::EVALUATION * (parts * basis.rows) as f64
}

/// Fills `normals` from an even mixture of the standard law and a wider one, and gives the ratio of
/// the standard density to the mixture's, which is below two.
pub fn draw_widely(normals: &mut [f64], random: &mut Random) -> f64 {
    let count = normals.len() as f64;
    let variance = 1.0 + WIDENING / count;
    let width = if random.random() { variance.sqrt() } else { 1.0 };
    normals.fill_with(|| width * random.sample::<f64, _>(StandardNormal));
    let square = dot(&*normals, &*normals);
    2.0 / (1.0 + (0.5 * (square * (1.0 - variance.recip()) - count * variance.ln())).exp())
}
