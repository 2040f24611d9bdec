//! The chain of the optimisers whose step V ← M V + d ξᵀ mixes the student's vectors.
//!
//! With the A and C of `two_layer`, it gives A ← M A + d zᵀ, and the residuals become the rows of
//! [M C + d uᵀ | d s]. M takes a linear solve or a quadrature, so the runs step one after another.

use std::ops::Range;

use ndarray::{Array2, s};
use orderpar_kernels::vectors::drop_negligible;
use orderpar_math::lanes::{Real, mean_sign};
use orderpar_math::linalg::dot;
use orderpar_model::Ensemble;
use orderpar_model::two_layer::{OrderParameters, TwoLayer};

use super::chain::{Chain, Streams};
use super::draws::LANES;
use super::overlaps::overlaps;
use super::pool::triangulate;
use super::start::moving_variables;
use crate::SimError;
use crate::optimisers::{Situation, Stepper};
use crate::records::{Records, Reviewed};
use crate::rules::rates::TwoLayerRates;
use crate::rules::two_layer as rule;
use crate::wiring::Wiring;

pub(super) struct CommitteeChain {
    model: TwoLayer,
    wiring: Wiring,
    rates: TwoLayerRates,
    stepper: Stepper,
    /// L, by rows.
    teachers: Vec<f64>,
}

/// Room for one example of one run.
struct Room {
    /// z and then u.
    normals: Vec<f64>,
    overlaps: Vec<f64>,
    teacher_overlaps: Vec<f64>,
    fields: Vec<f64>,
    sensitivities: Vec<f64>,
    /// The new A, and the new residuals before they are made triangular.
    inside: Vec<f64>,
    outside: Vec<f64>,
}

impl CommitteeChain {
    /// `given` has the vectors of the experiment, teachers first.
    pub fn new(
        model: &TwoLayer,
        ensemble: &Ensemble,
        stepper: Stepper,
        given: &Array2<f64>,
    ) -> Self {
        let wiring = Wiring::of_chain(&ensemble.dynamics);
        Self {
            model: model.clone(),
            wiring,
            rates: TwoLayerRates::new(model, ensemble.size, ensemble.dynamics.varies()),
            stepper,
            teachers: given
                .slice(s![..wiring.teachers, ..wiring.teachers])
                .iter()
                .copied()
                .collect(),
        }
    }

    /// Fills the overlaps, the fields and the sensitivities, and gives the clean label and the output.
    #[inline(always)]
    fn forward(&self, state: &[f64], room: &mut Room) -> (f64, f64) {
        let (teachers, rows) = (self.wiring.teachers, self.wiring.moving());
        let ((a, c), (z, u)) = (state.split_at(rows * teachers), room.normals.split_at(teachers));
        let vectors = || a.chunks_exact(teachers).zip(c.chunks_exact(rows)).enumerate();
        for (i, (a_i, c_i)) in vectors() {
            room.fields[i] = dot(a_i, z) + dot(c_i, u);
            for (k, (a_k, c_k)) in vectors() {
                room.overlaps[i * rows + k] = dot(a_i, a_k) + dot(c_i, c_k);
            }
            for (n, teacher) in self.teachers.chunks_exact(teachers).enumerate() {
                room.teacher_overlaps[i * teachers + n] = dot(a_i, teacher);
            }
        }
        let (mut label, mut output) = (0.0, 0.0);
        for (teacher, v) in self.teachers.chunks_exact(teachers).zip(&self.model.teacher.v) {
            label += v * mean_sign(dot(teacher, z)).value;
        }
        for (i, &w) in self.model.student.w.iter().enumerate() {
            let response = mean_sign(room.fields[i]);
            output += w * response.value;
            room.sensitivities[i] = rule::sensitivity(w, response);
        }
        (label, output)
    }

    /// Makes the latest step, for an input of `length` s outside all vectors.
    #[inline(always)]
    fn advance(&self, state: &mut [f64], length: f64, room: &mut Room) {
        let (teachers, rows) = (self.wiring.teachers, self.wiring.moving());
        let ((a, c), (z, u)) =
            (state.split_at_mut(rows * teachers), room.normals.split_at(teachers));
        let steps = self.stepper.matrix.chunks_exact(rows).zip(&self.stepper.along);
        for (i, (mixing, push)) in steps.enumerate() {
            let mixed = |old: &[f64], width: usize| dot(mixing, old.iter().step_by(width));
            for n in 0..teachers {
                room.inside[i * teachers + n] = mixed(&a[n..], teachers) + push * z[n];
            }
            for k in 0..rows {
                room.outside[i * (rows + 1) + k] = mixed(&c[k..], rows) + push * u[k];
            }
            room.outside[i * (rows + 1) + rows] = push * length;
        }
        a.copy_from_slice(&room.inside);
        triangulate(&mut room.outside, c, rows);
    }

    #[inline(always)]
    fn learn_run(
        &mut self,
        state: &mut [f64],
        (streams, lane): (&Streams, usize),
        examples: Range<u64>,
        room: &mut Room,
    ) -> Result<(), SimError> {
        for number in examples {
            if state[0].is_nan() {
                break;
            }
            self.rates.move_to(&self.model, number);
            let input = streams.inputs[0].at(number, lane);
            for (index, normal) in room.normals.iter_mut().enumerate() {
                *normal = input.get((), index);
            }
            let (mut label, output) = self.forward(state, room);
            if let Some(labels) = &streams.labels {
                label += self.rates.noise.std * labels.at(number, lane).get::<f64>((), 0);
            }
            let error = self.model.training.loss.descent(output, label);
            let Room { overlaps, teacher_overlaps, fields, sensitivities, .. } = &*room;
            let situation =
                Situation { overlaps, teacher_overlaps, fields, sensitivities, label, error };
            self.stepper.step(&self.rates, &situation)?;
            self.advance(state, input.get::<f64>((), self.wiring.axes()).sqrt(), room);
        }
        Ok(())
    }
}

impl Chain for CommitteeChain {
    fn initial_state(&self, parts: &[Array2<f64>]) -> Vec<f64> {
        moving_variables(self.wiring, parts)
    }

    #[inline(always)]
    fn learn<R: Real>(
        &mut self,
        state: &mut [R],
        streams: &Streams,
        first: usize,
        examples: Range<u64>,
    ) -> Result<(), SimError> {
        let (Wiring { teachers, students, .. }, rows) = (self.wiring, self.wiring.moving());
        let mut room = Room {
            normals: vec![0.0; self.wiring.axes()],
            overlaps: vec![0.0; rows * rows],
            teacher_overlaps: vec![0.0; rows * teachers],
            fields: vec![0.0; rows],
            sensitivities: vec![0.0; students],
            inside: vec![0.0; rows * teachers],
            outside: vec![0.0; rows * (rows + 1)],
        };
        let begins_stride = examples.start.is_multiple_of(super::DRAWN_AT_ONCE as u64);
        let mut lanes = vec![[0.0; LANES]; state.len()];
        for (&variable, lanes) in state.iter().zip(&mut lanes) {
            if begins_stride { drop_negligible(variable) } else { variable }.store(lanes);
        }
        for lane in 0..R::LANES {
            let mut run = Vec::from_iter(lanes.iter().map(|lanes| lanes[lane]));
            self.learn_run(&mut run, (streams, first + lane), examples.clone(), &mut room)?;
            lanes.iter_mut().zip(run).for_each(|(lanes, value)| lanes[lane] = value);
        }
        for (variable, lanes) in state.iter_mut().zip(&lanes) {
            *variable = R::load(variable.token(), lanes);
        }
        Ok(())
    }

    fn record(&mut self, alpha: f64, run: usize, state: &[f64], records: &mut Records) {
        let (q, r) = overlaps(self.wiring, &self.teachers, state, |_| 1.0);
        let measured = OrderParameters { q, r, ..self.model.student.clone() };
        records.add_two_layer(run, alpha, (&measured, None), Reviewed::default());
    }
}
