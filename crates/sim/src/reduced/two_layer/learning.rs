//! What each example does to the chain's state.

use std::ops::Range;

use orderpar_math::lanes::{Real, Response};
use orderpar_model::two_layer::{NonFinite, Plasticity, Sources};

use super::TwoLayerChain;
use crate::reduced::chain::Streams;
use crate::reduced::draws::{DRAWN_AT_ONCE, Variates};
use crate::reduced::factor::{self, Kick, product};
use crate::reduced::pool::{self, Pool};
use crate::reduced::sphere::return_to_sphere;
use crate::reduced::structure::{Source, turn_axis};
use crate::reduced::variables::{Scratch, Variables, part_of};
use crate::rules::step::Step;
use crate::rules::two_layer::{self as rule, Demand};
use crate::wiring::Wiring;

impl TwoLayerChain {
    /// With a constant `wiring`, the compiler unrolls every loop over units, and keeps `room` in
    /// registers. Whatever is not inlined must therefore work in `for_calls`.
    #[inline(always)]
    pub(super) fn learn_wired<R: Real>(
        &mut self,
        wiring: Wiring,
        state: &mut [R],
        (room, for_calls): (&mut [R], &mut [R]),
        (streams, first): (&Streams, usize),
        examples: Range<u64>,
    ) -> Result<(), NonFinite> {
        let (token, batch) = (state[0].token(), self.model.training.batch);
        let variables = &mut Variables::within(state, wiring, self.is_on_sphere());
        let scratch = &mut Scratch::within(room, wiring);
        let stride_start = examples.start - examples.start % DRAWN_AT_ONCE as u64;
        let (mut done, mut ended) =
            (examples.start % batch, examples.start / batch - stride_start / batch);
        for number in examples {
            self.rates.move_to(&self.model, number);
            let source = self.draw_source(wiring, token, (streams, first), number);
            for part in 0..wiring.parts() {
                let input = streams.inputs[part].at(number, first);
                self.take_normals(wiring, (part, source), input, token, scratch);
                self.take_fields(wiring, part, variables, scratch);
            }
            self.model.teacher.unit.on_each(scratch.teacher_values, &mut [], for_calls)?;
            self.model.unit.on_each(scratch.values, scratch.slopes, for_calls)?;
            let mut label = self.clean_label(source, scratch.teacher_values, for_calls)?;
            if let Some(labels) = &streams.labels {
                let noise = labels.at(number, first);
                label =
                    rule::label(label, self.rates.noise, noise.get(token, 0), noise.get(token, 1));
            }
            let head = source.filter(|_| wiring.heads > 1);
            let mut sum = label.constant(0.0);
            for unit in 0..scratch.values.len() {
                sum = scratch.values[unit].mul_add(weight(wiring, head, variables, unit), sum);
            }
            let error =
                rule::error(&self.model.training.loss, self.model.output.in_lanes(sum), label)?;
            for branch in 0..wiring.branches {
                self.push(wiring, (branch, head), error, variables, scratch);
                if self.step.is_none() {
                    for part in branch * wiring.blocks..(branch + 1) * wiring.blocks {
                        let outside =
                            streams.inputs[part].at(number, first).get(token, wiring.axes());
                        self.descend(wiring, part, outside, variables, scratch);
                    }
                }
            }
            if let Some(step) = self.step {
                done += 1;
                let end = (done == batch).then_some((ended, first));
                self.pool(wiring, (step, streams, end), variables, scratch);
                if done < batch {
                    continue;
                }
                (done, ended) = (0, ended + 1);
            }
            if !variables.inverse_lengths.is_empty() {
                return_to_sphere(wiring, variables);
            }
            if wiring.has_structure {
                for (axis, turn) in streams.turns.iter().enumerate() {
                    let block = part_of(wiring, variables.first_layer, axis / wiring.teachers);
                    turn_axis(
                        wiring,
                        (block, axis % wiring.teachers),
                        self.conditions.drift,
                        turn.at(number, first),
                        scratch.spare,
                    );
                }
            }
        }
        Ok(())
    }

    /// Moves the conditions to example `number`, and picks its source if the data have any structure.
    #[inline(always)]
    fn draw_source<R: Real>(
        &mut self,
        wiring: Wiring,
        token: R::Token,
        (streams, first): (&Streams, usize),
        number: u64,
    ) -> Option<Source<R>> {
        if !wiring.has_structure {
            return None;
        }
        self.conditions.move_to(&self.model, number);
        let chance = match &streams.sources {
            Some(draws) => draws.at(number, first).get(token, 0),
            None => R::splat(token, 0.0),
        };
        Some(Source::pick(&self.conditions.bounds, chance))
    }

    /// √λ.
    #[inline(always)]
    fn scale(&self, wiring: Wiring, part: usize) -> f64 {
        if wiring.has_structure { self.conditions.scales[part] } else { 1.0 }
    }

    /// Adds the pushes in `scratch` to each block's pool. At the `end` of a batch, given as the place
    /// that [`Pool::step`] takes, it makes the step.
    #[inline(always)]
    fn pool<R: Real>(
        &self,
        wiring: Wiring,
        (step, streams, end): (Step, &Streams, Option<(u64, usize)>),
        variables: &mut Variables<'_, R>,
        scratch: &mut Scratch<'_, R>,
    ) {
        let weights = wiring.heads * wiring.students;
        let (next, sums) = variables.pooled.split_at_mut(weights + wiring.students);
        for block in 0..wiring.blocks {
            let mut pool = Pool::new(wiring, &mut sums[block * pool::variables(wiring)..]);
            pool.add(scratch.along, &scratch.normals[block * wiring.axes()..]);
            if let Some(end) = end {
                let vectors = part_of(wiring, variables.first_layer, block)
                    .split_at_mut(wiring.moving() * wiring.teachers);
                let step = (step, self.rates.keep, self.scale(wiring, block));
                pool.step(vectors, step, &streams.columns[block], end, scratch.spare);
            }
        }
        if end.is_some() {
            variables.w[..weights].copy_from_slice(&next[..weights]);
            variables.theta[..wiring.students].copy_from_slice(&next[weights..]);
        }
    }

    /// Puts z and u of one branch or block in `scratch`.
    #[inline(always)]
    fn take_normals<R: Real>(
        &self,
        wiring: Wiring,
        (part, source): (usize, Option<Source<R>>),
        input: Variates<'_>,
        token: R::Token,
        scratch: &mut Scratch<'_, R>,
    ) {
        let normals = &mut scratch.normals[part * wiring.axes()..][..wiring.axes()];
        for index in 0..wiring.axes() {
            normals[index] = input.get::<R>(token, index) * self.scale(wiring, part);
        }
        if let Some(source) = source.filter(|_| !self.centres.is_empty()) {
            for n in 0..wiring.teachers {
                let centres = &self.centres[part * wiring.teachers + n..];
                normals[n] = normals[n] + source.constant(centres, wiring.blocks * wiring.teachers);
            }
        }
    }

    /// Adds those normals' part to the fields in `scratch`, which begin with the thresholds.
    #[inline(always)]
    fn take_fields<R: Real>(
        &self,
        wiring: Wiring,
        part: usize,
        variables: &Variables<'_, R>,
        scratch: &mut Scratch<'_, R>,
    ) {
        let (Wiring { teachers, students, .. }, axes, rows) =
            (wiring, wiring.axes(), wiring.moving());
        let (branch, is_first) = (part / wiring.blocks, part.is_multiple_of(wiring.blocks));
        let (z, u) = scratch.normals[part * axes..][..axes].split_at(teachers);
        for n in 0..teachers {
            let unit = branch * teachers + n;
            let mut field = if is_first {
                z[0].constant(self.model.teacher.theta[unit])
            } else {
                scratch.teacher_values[unit]
            };
            for (&z, &entry) in
                z.iter().zip(&self.teachers[(part * teachers + n) * teachers..][..n + 1])
            {
                field = z.mul_add(z.constant(entry), field);
            }
            scratch.teacher_values[unit] = field;
        }
        let (a, c) = variables.first_layer[part * rows * axes..].split_at(rows * teachers);
        for i in 0..students {
            let unit = branch * students + i;
            let field = product(
                z,
                &a[i * teachers..],
                if is_first { variables.theta[unit] } else { scratch.values[unit] },
            );
            scratch.values[unit] = product(&u[..i + 1], &c[i * rows..], field);
        }
    }

    /// The teacher's output, where its units have these `values` of g.
    #[inline(always)]
    fn clean_label<R: Real>(
        &self,
        source: Option<Source<R>>,
        values: &[R],
        room: &mut [R],
    ) -> Result<R, NonFinite> {
        let teacher = &self.model.teacher;
        if let Some(target) = &teacher.target {
            room[..values.len()].copy_from_slice(values);
            return Ok(target.in_lanes(&room[..values.len()], false)?.value);
        }
        let mut sum = values[0].constant(0.0);
        for n in 0..values.len() {
            let v = match (source, &self.model.sources) {
                (Some(source), Sources::Clusters(_)) => {
                    return Ok(source.constant(&self.labelling, 1));
                }
                (Some(source), Sources::Tasks(..)) => {
                    source.constant(&self.labelling[n..], values.len())
                }
                _ => sum.constant(teacher.v[n]),
            };
            sum = values[n].mul_add(v, sum);
        }
        Ok(self.model.output.in_lanes(sum).value)
    }

    /// Puts the pushes on one branch in `scratch`, and steps its w and θ, or those that the end of
    /// the batch will give them.
    #[inline(always)]
    fn push<R: Real>(
        &self,
        wiring: Wiring,
        (branch, head): (usize, Option<Source<R>>),
        error: R,
        variables: &mut Variables<'_, R>,
        scratch: &mut Scratch<'_, R>,
    ) {
        let (rates, training, students) = (&self.rates, &self.model.training, wiring.students);
        for i in 0..students {
            let unit = branch * students + i;
            let back = match &training.feedback {
                Some(feedback) => error.constant(feedback[unit]),
                None => weight(wiring, head, variables, unit),
            };
            let response = Response { value: scratch.values[unit], slope: scratch.slopes[unit] };
            let demand = Demand::new(back, response, error);
            scratch.along[i] = demand.push(error.constant(rates.first_layer[unit]));
            if !matches!(training.second_layer, Plasticity::Fixed) {
                let rate = error.constant(rates.second_layer[unit]);
                for own in 0..wiring.heads {
                    let rate = match head {
                        Some(source) => source.only(own, rate),
                        None => rate,
                    };
                    let w = variables
                        .pooled
                        .get_mut(own * students + i)
                        .unwrap_or(&mut variables.w[own * students + unit]);
                    *w = demand.step_weight(rate, *w);
                }
            }
            if !matches!(training.thresholds, Plasticity::Fixed) {
                let theta = variables
                    .pooled
                    .get_mut(wiring.heads * students + i)
                    .unwrap_or(&mut variables.theta[unit]);
                *theta = demand.step_threshold(error.constant(rates.thresholds[unit]), *theta);
            }
        }
    }

    /// Steps the vectors of one branch or block by a single example, whose χ² is `outside`.
    #[inline(always)]
    fn descend<R: Real>(
        &self,
        wiring: Wiring,
        part: usize,
        outside: R,
        variables: &mut Variables<'_, R>,
        scratch: &mut Scratch<'_, R>,
    ) {
        let (Wiring { teachers, students, .. }, axes) = (wiring, wiring.axes());
        let (Scratch { normals, along, spare, .. }, keep) = (scratch, self.rates.keep);
        let (z, u) = normals[part * axes..][..axes].split_at(teachers);
        let (a, c) =
            variables.first_layer[part * students * axes..].split_at_mut(students * teachers);
        if keep != 1.0 {
            for entry in a.iter_mut() {
                *entry = *entry * keep;
            }
        }
        for i in 0..students {
            for (entry, &z) in a[i * teachers..][..teachers].iter_mut().zip(z) {
                *entry = along[i].mul_add(z, *entry);
            }
        }
        let outside = outside * (self.scale(wiring, part) * self.scale(wiring, part));
        // The step uses its pushes up, and the other blocks need them too.
        let (copy, spare) = spare.split_at_mut(students);
        let along = if wiring.blocks > 1 {
            copy.copy_from_slice(along);
            copy
        } else {
            along
        };
        factor::step(c, Kick { keep, along, inside: u, spare, outside });
    }
}

/// The w of a `unit`, in each lane's own `head` if there are several.
#[inline(always)]
fn weight<R: Real>(
    wiring: Wiring,
    head: Option<Source<R>>,
    variables: &Variables<'_, R>,
    unit: usize,
) -> R {
    match head {
        Some(source) => source.variable(&variables.w[unit..], wiring.students),
        None => variables.w[unit],
    }
}
