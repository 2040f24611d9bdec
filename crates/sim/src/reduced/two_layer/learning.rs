//! What each example does to the chain's state.

use std::ops::Range;

use orderpar_math::lanes::Real;
use orderpar_model::two_layer::{LinearStep, NonFinite, Scalars, in_lanes, of_source};

use super::TwoLayerChain;
use crate::SimError;
use crate::reduced::chain::Streams;
use crate::reduced::draws::{DRAWN_AT_ONCE, Variates};
use crate::reduced::factor::{self, Kick, product};
use crate::reduced::mixing::{self, Seen};
use crate::reduced::pool::{self, BatchSums};
use crate::reduced::structure::{follow_student, pick_source, return_to_sphere, turn_axis};
use crate::reduced::variables::{Scratch, Variables, part_of};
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
    ) -> Result<(), SimError> {
        let (token, batch) = (state[0].token(), self.model.training.batch);
        let variables = &mut Variables::within(state, wiring, self.is_on_sphere());
        let scratch = &mut Scratch::within(room, for_calls, wiring);
        let stride_start = examples.start - examples.start % DRAWN_AT_ONCE as u64;
        let (mut done, mut ended) =
            (examples.start % batch, examples.start / batch - stride_start / batch);
        for number in examples {
            self.rates.move_to(&self.model, number);
            let source = self.draw_source(wiring, token, (streams, first), number);
            for part in 0..wiring.parts() {
                let input = streams.inputs[part].at(number, first);
                self.take_normals(wiring, (part, source), input, token, scratch);
                if !wiring.is_typed {
                    self.take_fields(wiring, part, variables, scratch);
                }
            }
            let example = (streams, first, number);
            let (label, error) = match &self.model.typed {
                // Its pushes are whole, and it has no label.
                Some(rule) if wiring.is_typed => {
                    self.apply_typed(rule, example, variables, scratch)?;
                    (source, source.constant(1.0))
                }
                _ => self.apply_rule(source, example, variables, scratch)?,
            };
            if wiring.mixes
                && let Some(stepper) = &mut self.stepper
            {
                let outside = streams.inputs[0].at(number, first).get(token, wiring.axes());
                let (normals, sensitivities) = (&*scratch.normals, &*scratch.slopes.by_field);
                let seen = Seen { normals, outside, sensitivities, label, error };
                mixing::step((stepper, &self.rates), &self.teachers, variables.first_layer, seen)?;
                if wiring.averages > 0 {
                    follow_student(wiring, variables, self.rates.averaged);
                }
                continue;
            }
            let scalars = match self.step {
                Some(_) => variables.pooled.split_at_mut(variables.w.len()).into(),
                None => [&mut *variables.w, &mut *variables.theta],
            };
            self.rates.descend((error, done == 0), &mut scratch.slopes, scalars);
            if let Some(step) = &self.step {
                done += 1;
                let end = (done == batch).then_some((ended, first));
                self.pool(wiring, (step, streams, end), variables, scratch);
                if done < batch {
                    continue;
                }
                (done, ended) = (0, ended + 1);
            } else {
                for part in 0..wiring.parts() {
                    let outside = streams.inputs[part].at(number, first).get(token, wiring.axes());
                    self.descend(wiring, part, outside, variables, scratch);
                }
            }
            if !variables.inverse_lengths.is_empty() {
                return_to_sphere(wiring, variables);
            }
            if wiring.averages > 0 {
                follow_student(wiring, variables, self.rates.averaged);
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

    /// Moves the conditions to example `number`, and picks its source.
    #[inline(always)]
    fn draw_source<R: Real>(
        &mut self,
        wiring: Wiring,
        token: R::Token,
        (streams, first): (&Streams, usize),
        number: u64,
    ) -> R {
        if !wiring.has_structure {
            return R::splat(token, 0.0);
        }
        self.conditions.move_to(&self.model, number);
        let chance = match &streams.sources {
            Some(draws) => draws.at(number, first).get(token, 0),
            None => R::splat(token, 0.0),
        };
        pick_source(&self.conditions.bounds, chance)
    }

    /// √λ.
    #[inline(always)]
    fn scale(&self, wiring: Wiring, part: usize) -> f64 {
        if wiring.has_structure { self.conditions.scales[part] } else { 1.0 }
    }

    /// Adds the pushes in `scratch` to each block's pool. At the `end` of a batch, given as the place
    /// that [`BatchSums::step`] takes, it makes the step.
    #[inline(always)]
    fn pool<R: Real>(
        &self,
        wiring: Wiring,
        ((step, time), streams, end): (&(LinearStep, f64), &Streams, Option<(u64, usize)>),
        variables: &mut Variables<'_, R>,
        scratch: &mut Scratch<'_, R>,
    ) {
        let Wiring { weights, students, .. } = wiring;
        let (next, sums) = variables.pooled.split_at_mut(weights + students);
        for block in 0..wiring.blocks {
            let mut pool = BatchSums::new(wiring, &mut sums[block * pool::variables(wiring)..]);
            let (pushes, mixings) = scratch.slopes.by_field.split_at(wiring.tokens * students);
            for (token, pushes) in pushes.chunks_exact(students).enumerate() {
                pool.add(
                    pushes,
                    &scratch.normals[(token * wiring.blocks + block) * wiring.axes()..],
                );
            }
            for (&share, &(unit, vector)) in
                mixings.iter().zip(self.model.typed.iter().flat_map(|it| it.mixings()))
            {
                self.add_vector(pool.inside(unit), share, (variables.first_layer, block, vector));
            }
            if let Some(end) = end {
                let vectors = part_of(wiring, variables.first_layer, block)
                    .split_at_mut(wiring.moving() * wiring.teachers);
                let step = (step, *time, self.rates.keep, self.scale(wiring, block));
                pool.step(vectors, step, &streams.columns[block], end, scratch.spare);
            }
        }
        if end.is_some() {
            variables.w[..weights].copy_from_slice(&next[..weights]);
            variables.theta[..students].copy_from_slice(&next[weights..]);
        }
    }

    /// Puts z and u of one branch or block in `scratch`.
    #[inline(always)]
    fn take_normals<R: Real>(
        &self,
        wiring: Wiring,
        (part, source): (usize, R),
        input: Variates<'_>,
        token: R::Token,
        scratch: &mut Scratch<'_, R>,
    ) {
        let axes = wiring.axes();
        for number in 0..wiring.tokens {
            let normals = &mut scratch.normals[(number * wiring.blocks + part) * axes..][..axes];
            for index in 0..axes {
                normals[index] =
                    input.get::<R>(token, number * axes + index) * self.scale(wiring, part);
            }
        }
        let normals = &mut scratch.normals[part * axes..][..axes];
        if wiring.has_structure && !self.centres.is_empty() {
            for n in 0..wiring.teachers {
                let centres = &self.centres[part * wiring.teachers + n..];
                normals[n] =
                    normals[n] + of_source(source, centres, wiring.blocks * wiring.teachers);
            }
        }
    }

    /// Adds those normals' part to the fields in `scratch`.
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
        // Adding to −0 changes no number, so the compiler drops that step.
        let (zero, fields) = (z[0].constant(-0.0), &mut *scratch.slopes.fields);
        for n in 0..teachers {
            let unit = branch * teachers + n;
            let mut field = if is_first { zero } else { scratch.teacher_fields[unit] };
            for (&z, &entry) in
                z.iter().zip(&self.teachers[(part * teachers + n) * teachers..][..n + 1])
            {
                field = z.mul_add(z.constant(entry), field);
            }
            scratch.teacher_fields[unit] = field;
        }
        let (a, c) = variables.first_layer[part * rows * axes..].split_at(rows * teachers);
        for i in 0..students {
            let unit = branch * students + i;
            let field = product(z, &a[i * teachers..], if is_first { zero } else { fields[unit] });
            fields[unit] = product(&u[..i + 1], &c[i * rows..], field);
        }
    }

    /// The label and the error of example `number`, whose fields are in `scratch`. Its slopes are left there.
    #[inline(always)]
    fn apply_rule<R: Real>(
        &self,
        source: R,
        (streams, first, number): (&Streams, usize, u64),
        variables: &Variables<'_, R>,
        Scratch { teacher_fields, slopes, .. }: &mut Scratch<'_, R>,
    ) -> Result<(R, R), NonFinite> {
        let mut label =
            self.rule.clean_label(source, (teacher_fields, slopes.scratch), in_lanes())?;
        if let Some(labels) = &streams.labels {
            let (noise, token) = (labels.at(number, first), source.token());
            label = self.rates.noise.spoil(label, noise.get(token, 0), noise.get(token, 1));
        }
        let scalars = Scalars { w: variables.w, theta: variables.theta };
        Ok((label, self.rule.apply((source, label), scalars, slopes, in_lanes())?.error))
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
        let (Scratch { normals, slopes, spare, .. }, keep) = (scratch, self.rates.keep);
        // Each branch of a tree has one unit.
        let along = &mut slopes.by_field[if wiring.branches > 1 { part } else { 0 }..][..students];
        let (z, u) = normals[part * axes..][..axes].split_at(teachers);
        let rows = wiring.moving();
        let (a, c) = variables.first_layer[part * rows * axes..].split_at_mut(rows * teachers);
        // The factor's own step would shrink the averages too.
        let (shrunk, kept) = if rows > students { (students * rows, 1.0) } else { (0, keep) };
        if keep != 1.0 {
            for entry in &mut a[..students * teachers] {
                *entry = *entry * keep;
            }
            for entry in &mut c[..shrunk] {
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
        let (copy, spare) = spare.split_at_mut(rows);
        let along = if wiring.blocks > 1 || rows > students {
            copy[..students].copy_from_slice(along);
            copy[students..].fill(outside.constant(0.0));
            copy
        } else {
            along
        };
        factor::step(c, Kick { keep: kept, along, inside: u, spare, outside });
    }
}
