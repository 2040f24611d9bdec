//! The least time that a committee spends on its plateau, over all schedules of the rate.
//!
//! Across (1, …, 1) let e^z = R²/Q, the share of the students' differences that the teacher explains. Then
//!
//! ```text
//! dz/dα = η c − η² e        c = 2 (1 − e^z) a/(Â R)        e = S/(Â² Q)
//! ```
//!
//! With z for the time, the control is θ = ηe/c, and every θ between 0 and 1 makes headway. The modes along
//! are K² times faster than z, so the steps are implicit. The adjoint of the steps gives the gradient.

use std::convert::Infallible;

use ndarray::{Array1, Array2, array, s};
use orderpar_math::roots::{NewtonStep, newton};

use super::committee::{Committee, Exchangeable};
use super::escape::Balance;
use crate::interruption::heed;
use crate::two_layer::bfgs::Bfgs;
use crate::two_layer::differences::jacobian;
use crate::two_layer::linalg::{largest, solve};

/// The e^z between which the time is taken.
const SEED: f64 = 1e-8;
const END: f64 = 0.5;

/// The steps of the coarser of two solutions. Extrapolating them leaves an error of about 0.3%.
const STEPS: usize = 40;

/// A descent ends after so many steps, or with one that saves less than this share of the time.
const MOST_DESCENTS: usize = 100;
const LEAST_GAIN: f64 = 1e-6;

/// The way off the plateau under some controls. A state is R along, P along and ln Q across.
struct Passage {
    ln_time: f64,
    /// After each step.
    states: Vec<Array1<f64>>,
}

impl Committee {
    /// From the `plateau` of the best constant rate.
    pub fn trapping_time(&self, plateau: &Balance) -> Option<f64> {
        let [r, along, across] = plateau.state;
        let terms =
            self.terms(Exchangeable { along: r, across: 0.0 }, Exchangeable { along, across });
        let share = terms.decay.across / terms.specialisation;
        let start = array![r, along, across.ln()];
        let (coarse, controls) =
            self.descend(&start, Array2::from_elem((STEPS, 1), (share / (1.0 - share)).ln()))?;
        let (fine, _) = self.descend(
            &start,
            Array2::from_shape_fn((2 * STEPS, 1), |(step, _)| controls[[step / 2, 0]]),
        )?;
        Some((2.0 * fine - coarse).exp())
    }

    /// The slopes in z of the state and of α, at a `point` that has the state and then the logit of θ.
    fn slopes(&self, z: f64, point: &Array1<f64>) -> Array1<f64> {
        let (r, outside, q, explained) = (point[0], point[1], point[2].exp(), z.exp());
        let across = ((q * explained).sqrt(), q * (1.0 - explained));
        let terms = self.terms(
            Exchangeable { along: r, across: across.0 },
            Exchangeable { along: outside, across: across.1 },
        );
        let (gain, share) =
            (2.0 * (1.0 - explained) * terms.specialisation, 1.0 / (1.0 + (-point[3]).exp()));
        let eta = share * gain * q / terms.kick.across;
        let over_eta = array![
            terms.source - terms.decay.along * r,
            eta * terms.kick.along - 2.0 * terms.decay.along * outside,
            2.0 * (terms.specialisation * explained - terms.decay.across) + share * gain,
            eta.recip(),
        ];
        over_eta / (gain * (1.0 - share))
    }

    fn jacobian(&self, z: f64, point: &Array1<f64>) -> Array2<f64> {
        let Ok(slopes) = jacobian(
            |at| Ok::<_, Infallible>(self.slopes(z, at)),
            point,
            &array![1e-5, 1e-5, 1e-4, 1e-4],
        );
        slopes
    }

    /// Euler's implicit steps, with z taken in the middle of each.
    fn forward(&self, start: &Array1<f64>, controls: &Array2<f64>) -> Option<Passage> {
        let (mut time, mut states) = (0.0, Vec::<Array1<f64>>::new());
        for ((z, length), &control) in steps(controls.nrows()).zip(controls) {
            let before = states.last().unwrap_or(start);
            let with_control = |state: &Array1<f64>| array![state[0], state[1], state[2], control];
            let state = newton(before.clone(), 30, |state| {
                let point = with_control(state);
                let residual = state - before - length * &self.slopes(z, &point).slice(s![..3]);
                let correction = solve(
                    &(Array2::eye(3) - length * &self.jacobian(z, &point).slice(s![..3, ..3])),
                    &residual,
                )?;
                let size = largest(&correction);
                Some(NewtonStep {
                    correction: correction / (2.0 * size).max(1.0),
                    is_last: size < 1e-5,
                })
            })?;
            time += length
                * Some(self.slopes(z, &with_control(&state))[3])
                    .filter(|&it| it > 0.0 && state[1] >= 0.0)?;
            states.push(state);
        }
        Some(Passage { ln_time: time.ln(), states })
    }

    fn gradient(&self, controls: &Array2<f64>, passage: &Passage) -> Option<Array2<f64>> {
        let (mut gradient, mut costate) = (Array2::zeros(controls.dim()), Array1::zeros(3));
        for (step, (z, length)) in steps(controls.nrows()).enumerate().rev() {
            let state = &passage.states[step];
            let slopes = length
                * self.jacobian(z, &array![state[0], state[1], state[2], controls[[step, 0]]]);
            let of_time = &slopes.row(3) / passage.ln_time.exp();
            costate = solve(
                &(Array2::eye(3) - slopes.slice(s![..3, ..3]).t()),
                &(costate + of_time.slice(s![..3])),
            )?;
            gradient[[step, 0]] = of_time[3] + costate.dot(&slopes.slice(s![..3, 3]));
        }
        Some(gradient)
    }

    /// The logarithm of the least time, and its controls, by BFGS.
    fn descend(&self, start: &Array1<f64>, controls: Array2<f64>) -> Option<(f64, Array2<f64>)> {
        let mut passage = self.forward(start, &controls)?;
        let gradient = self.gradient(&controls, &passage)?;
        let mut descent = Bfgs::new(controls, gradient);
        for _ in 0..MOST_DESCENTS {
            heed();
            let direction = descent.direction();
            // No control moves by more than one at a time.
            let direction = &direction / largest(&direction).max(1.0);
            let attempt = |halvings: i32| {
                let step = 0.5_f64.powi(halvings) * &direction;
                let controls = &descent.position + &step;
                let next = self.forward(start, &controls)?;
                (next.ln_time < passage.ln_time).then_some((step, controls, next))
            };
            let Some((step, controls, next)) = (0..8).find_map(attempt) else { break };
            descent.advance(step, self.gradient(&controls, &next)?);
            let gain = passage.ln_time - next.ln_time;
            passage = next;
            if gain < LEAST_GAIN {
                break;
            }
        }
        Some((passage.ln_time, descent.position))
    }
}

/// The middle and the length of each step in z.
fn steps(count: usize) -> impl DoubleEndedIterator<Item = (f64, f64)> + ExactSizeIterator {
    let length = (END / SEED).ln() / count as f64;
    (0..count).map(move |step| (SEED.ln() + (step as f64 + 0.5) * length, length))
}
