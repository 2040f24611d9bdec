//! Kicks from a few sampled examples, which need no D.
//!
//! The difference of the increments of two examples has mean zero and the covariance 2D, whatever
//! the rule. For steep units D rests on rare large inputs. So half of the inputs are drawn wider, and
//! each increment carries the root of its likelihood ratio: that keeps the covariance, and bounds the kick.

use ndarray::{Array1, Array2, aview1};
use orderpar_math::linalg::{clamped_cholesky, dot};
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::two_layer::optimal::{OptimalRule, OptimalStep};
use rand::Rng;
use rand_distr::StandardNormal;

use crate::Random;
use crate::diffusion::Loss;
use crate::two_layer::layout::Slot;
use crate::two_layer::linalg::plus_transpose;
use crate::two_layer::optimisers::{Pace, Pushes};
use crate::two_layer::rates::Rates;
use crate::two_layer::rule::Answer;
use crate::two_layer::state::{Basis, State};

/// The wide inputs have this much more squared length. A squared increment of degree n weights the
/// inputs by about 2n more, and the usual ones have degrees from 2 to 8.
const WIDENING: f64 = 12.0;

/// Draws the examples of one network.
pub struct Sampler<'a> {
    net: &'a TwoLayer,
    basis: Basis,
    optimal: Option<OptimalRule>,
    /// The pairs of examples in a kick.
    pairs: usize,
}

/// What is the same for all examples of a kick.
struct Setting<'a> {
    state: &'a State,
    rates: &'a Rates,
    rule: Rule<'a>,
    chances: Vec<f64>,
    /// For each block: √λ, the Cholesky factor of P, and the residuals as a step leaves them.
    roots: Vec<f64>,
    residuals: Vec<Array2<f64>>,
    moved: Option<&'a [Array2<f64>]>,
}

enum Rule<'a> {
    Driven(Pushes),
    Optimal(OptimalStep<'a>),
}

/// One example, and what it asks for.
#[derive(Clone)]
struct Example {
    /// Its likelihood ratio.
    weight: f64,
    /// z and then u of each block, and last the normal of the label's noise.
    inputs: Vec<f64>,
    /// Those of the teacher and then of each vector.
    fields: Vec<f64>,
    /// g of each teacher and student unit.
    values: Vec<f64>,
    by_field: Vec<f64>,
    /// d.
    pushes: Vec<f64>,
    /// p of each block.
    parts: Vec<f64>,
    /// The slope of the loss in the student's sum, and in its output.
    errors: (f64, f64),
    /// The first w of the head that answers.
    head: usize,
}

impl<'a> Sampler<'a> {
    /// For a network whose drift takes so many `seconds`. A costly one can afford more examples, which
    /// bring a kick nearer to a Gaussian.
    pub fn new(net: &'a TwoLayer, basis: &Basis, seconds: f64) -> Self {
        let per_pair =
            4e-8 * (basis.blocks.len() * basis.rows * (basis.rows + net.teachers())) as f64;
        let optimal =
            net.training.optimiser.is_told_overlaps().then(|| OptimalRule::new(&net.teacher));
        let pairs =
            if optimal.is_some() { 2.0 } else { (0.25 * seconds / per_pair).clamp(2.0, 16.0) };
        Self { net, basis: basis.clone(), optimal, pairs: pairs as usize }
    }

    /// A kick of covariance `variance` · D to the `slots` of `state`. A batch of some length gives its
    /// `pace`, and the residuals that it has `moved`.
    pub fn kick(
        &self,
        slots: &[Slot],
        (state, rates): (&State, &Rates),
        (pace, moved): (Pace, Option<&[Array2<f64>]>),
        variance: f64,
        random: &mut Random,
    ) -> Result<Array1<f64>, Loss> {
        let (net, basis, rows) = (self.net, &self.basis, state.rows());
        let rule = match &self.optimal {
            Some(rule) => Rule::Optimal(rule.at(
                &basis.order_parameters(state),
                rates.noise.std,
                &rates.gain,
            )?),
            None => Rule::Driven(Pushes::new(&net.training, (basis, state), rates, pace)?),
        };
        let blocks = state.outside.axis_chunks_iter(ndarray::Axis(0), rows);
        let setting = Setting {
            state,
            rates,
            rule,
            chances: net.sources.chances(rates.alpha),
            roots: basis.blocks.iter().map(|it| it.variance.at(rates.alpha).sqrt()).collect(),
            residuals: blocks.map(|outside| clamped_cholesky(&outside)).collect(),
            moved,
        };
        let mut pair = [(); 2].map(|()| Example::room(net, basis));
        let mut kick = Array1::zeros(slots.len());
        for _ in 0..self.pairs {
            pair.iter_mut().for_each(|example| self.draw(&setting, example, random));
            let size =
                (variance * pair[0].weight * pair[1].weight / (2 * self.pairs) as f64).sqrt();
            self.add(&setting, &pair[0], size, slots, &mut kick);
            self.add(&setting, &pair[1], -size, slots, &mut kick);
            if moved.is_some() {
                self.add_meeting(
                    &setting,
                    &pair,
                    size * pace.time.sqrt(),
                    slots,
                    &mut kick,
                    random,
                );
            }
        }
        Ok(kick)
    }

    fn draw(&self, setting: &Setting, example: &mut Example, random: &mut Random) {
        let (net, state, rates) = (self.net, setting.state, setting.rates);
        example.weight = draw_widely(&mut example.inputs, random);
        let (mut chance, is_flipped) =
            (random.random::<f64>(), random.random::<f64>() < rates.noise.flip_probability);
        let is_drawn = |share: &f64| {
            chance -= share;
            chance < 0.0
        };
        let source = setting.chances.iter().position(is_drawn).unwrap_or(0);
        self.take_fields(setting, source, example);

        let Example { inputs, fields, values, by_field, pushes, .. } = example;
        let (teachers, units) = (net.teachers(), state.units());
        for (index, (value, &field)) in values.iter_mut().zip(&*fields).enumerate() {
            *value = if index < teachers { &net.teacher.unit } else { &net.unit }.value(field);
        }
        let clean = match (net.sources.clusters().get(source), net.sources.tasks().get(source)) {
            (Some(cluster), _) => cluster.label,
            (_, Some(task)) => net.output.unit().value(dot(&task.v, &values[..teachers])),
            _ => net.clean_label(&values[..teachers]),
        };
        let noisy = clean + rates.noise.std * inputs[inputs.len() - 1];
        let label = if is_flipped { -noisy } else { noisy };

        let head = net.sources.head(source) * units;
        let (w, fields) = (&state.w[head..head + units], &fields[teachers..]);
        let answer = Answer::new(net, w, &values[teachers..]);
        for ((slope, &w), &field) in
            by_field.iter_mut().zip(net.training.backward_weights(w)).zip(fields)
        {
            *slope = answer.by_field(w, field);
        }
        let error = answer.error(label);
        match &setting.rule {
            Rule::Driven(rule) => rule.write(by_field, rule.drive(error, by_field, fields), pushes),
            Rule::Optimal(rule) => rule.step(fields, label, pushes),
        }
        (example.head, example.errors) = (head, (error * answer.by_weight(1.0), error));
    }

    /// Scales and shifts the normals of each block, and finds the fields and p.
    fn take_fields(&self, setting: &Setting, source: usize, example: &mut Example) {
        let (net, state, basis) = (self.net, setting.state, &self.basis);
        let (teachers, rows) = (net.teachers(), state.rows());
        let centre =
            net.sources.clusters().get(source).map(|it| aview1(&it.mean).dot(&basis.teacher));
        let thresholds =
            net.teacher.theta.iter().chain(&state.theta).chain(std::iter::repeat(&0.0));
        example.fields.iter_mut().zip(thresholds).for_each(|(field, theta)| *field = *theta);
        let (of_teacher, of_student) = example.fields.split_at_mut(teachers);
        for (block, inputs) in example.inputs.chunks_exact_mut(teachers + rows).enumerate() {
            let share = basis.blocks[block].teacher_share.sqrt();
            inputs.iter_mut().for_each(|input| *input *= setting.roots[block]);
            inputs.iter_mut().zip(centre.iter().flatten()).for_each(|(z, mean)| *z += share * mean);
            let (z, u) = inputs.split_at(teachers);
            for (n, field) in of_teacher.iter_mut().enumerate() {
                *field += share * (0..=n).map(|m| basis.teacher[[n, m]] * z[m]).sum::<f64>();
            }
            for (vector, field) in of_student.iter_mut().enumerate() {
                let row = block * rows + vector;
                let along = |residuals: &Array2<f64>| {
                    (0..rows).map(|k| residuals[[vector, k]] * u[k]).sum::<f64>()
                };
                let part = along(&setting.residuals[block]);
                *field += part + (0..teachers).map(|n| state.inside[[row, n]] * z[n]).sum::<f64>();
                example.parts[row] = setting.moved.map_or(part, |moved| along(&moved[block]));
            }
        }
    }

    /// Adds `size` times the increment f of `example`, as `fluctuations::increments` defines it.
    fn add(
        &self,
        setting: &Setting,
        example: &Example,
        size: f64,
        slots: &[Slot],
        kick: &mut Array1<f64>,
    ) {
        let Setting { state, rates, .. } = *setting;
        let Example { pushes, parts, errors: (by_sum, error), head, .. } = example;
        let (teachers, rows) = (self.net.teachers(), state.rows());
        for (entry, &slot) in kick.iter_mut().zip(slots) {
            *entry += size
                * match slot {
                    Slot::Inside(row, n) => {
                        pushes[row % rows] * example.inputs[row / rows * (teachers + rows) + n]
                    }
                    Slot::Outside(row, other) => {
                        let (own, block) = (row % rows, row / rows);
                        let length = self.basis.blocks[block].share * setting.roots[block].powi(2);
                        pushes[own] * (parts[block * rows + other] + length * pushes[other])
                            + pushes[other] * parts[row]
                    }
                    Slot::Weight(i) if (*head..head + state.units()).contains(&i) => {
                        -rates.eta_w[i - head] * by_sum * example.values[teachers + i - head]
                    }
                    Slot::Weight(_) => 0.0,
                    Slot::Threshold(i) => -rates.eta_theta[i] * error * example.by_field[i],
                };
        }
        if let Rule::Driven(rule) = &setting.rule
            && let Some(mixing) = rule.mixing(pushes, &example.fields[teachers..])
        {
            let outside = plus_transpose(&mixing.dot(&state.outside));
            let mixed = state.first_layer_drift(mixing.dot(&state.inside), outside);
            kick.iter_mut().zip(slots).for_each(|(entry, slot)| *entry += size * slot.get(&mixed));
        }
    }

    /// Within a batch each two inputs overlap by chance, by λ√(sN) in a block, and so do their steps.
    fn add_meeting(
        &self,
        setting: &Setting,
        [first, second]: &[Example; 2],
        size: f64,
        slots: &[Slot],
        kick: &mut Array1<f64>,
        random: &mut Random,
    ) {
        let rows = setting.state.rows();
        let overlaps = self.basis.blocks.iter().zip(&setting.roots).map(|(block, root)| {
            size * root * root * block.share.sqrt() * if random.random() { 1.0 } else { -1.0 }
        });
        let (overlaps, one, other) = (Vec::from_iter(overlaps), &first.pushes, &second.pushes);
        for (entry, &slot) in kick.iter_mut().zip(slots) {
            if let Slot::Outside(row, k) = slot {
                *entry += overlaps[row / rows]
                    * (one[row % rows] * other[k] + one[k] * other[row % rows]);
            }
        }
    }
}

impl Example {
    fn room(net: &TwoLayer, basis: &Basis) -> Self {
        let (teachers, rows, blocks) = (net.teachers(), basis.rows, basis.blocks.len());
        Self {
            weight: 1.0,
            inputs: vec![0.0; blocks * (teachers + rows) + 1],
            fields: vec![0.0; teachers + rows],
            values: vec![0.0; teachers + net.students()],
            by_field: vec![0.0; net.students()],
            pushes: vec![0.0; rows],
            parts: vec![0.0; blocks * rows],
            errors: (0.0, 0.0),
            head: 0,
        }
    }
}

/// Fills `normals` from an even mixture of the standard law and a wider one, and gives the ratio of
/// the standard density to the mixture's, which is below two.
fn draw_widely(normals: &mut [f64], random: &mut Random) -> f64 {
    let count = normals.len() as f64;
    let variance = 1.0 + WIDENING / count;
    let width = if random.random() { variance.sqrt() } else { 1.0 };
    normals.fill_with(|| width * random.sample::<f64, _>(StandardNormal));
    let square = dot(&*normals, &*normals);
    2.0 / (1.0 + (0.5 * (square * (1.0 - variance.recip()) - count * variance.ln())).exp())
}
