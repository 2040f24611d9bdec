//! Puts an ensemble's vectors in the weights of each branch, and picks the learner that moves them.

use ndarray::Array2;
use orderpar_kernels::matrices::Role;
use orderpar_kernels::simd::Level;
use orderpar_kernels::weights::{Arithmetic, Weights};
use orderpar_model::{Ensemble, Model};

use super::arithmetic::arithmetic;
use super::learner::{Learner, Place, Places};
use super::orientation::initial_vectors;
use super::perceptron::PerceptronLearner;
use super::two_layer::TwoLayerLearner;
use crate::SimError;
use crate::rules::rates::PerceptronRates;
use crate::wiring::Wiring;

/// Puts the initial vectors of `run` in the weights of each branch, and returns the learner that moves them.
/// `image` has the axes of a latent teacher's image.
pub(super) fn learner(
    ensemble: &Ensemble,
    (run, image): (u64, Option<&Array2<f64>>),
    branches: &mut [Weights],
    level: Level,
) -> Result<Box<dyn Learner>, SimError> {
    let (dynamics, size) = (&ensemble.dynamics, ensemble.size);
    let (mut places, arithmetic) = (Places::default(), arithmetic(ensemble));
    let wiring = Wiring::of(dynamics);
    let is_adaptive =
        dynamics.two_layer().is_some_and(|it| it.training.optimiser.betas().is_some());
    for (branch, weights) in branches.iter_mut().enumerate() {
        let mut vectors = initial_vectors(ensemble, (run, image), branch, level)?;
        let students = vectors.split_off(wiring.teachers);
        let place = |row| Place { branch, row };
        let role = if dynamics.has_drift() { Role::Moving } else { Role::Fixed };
        places
            .teachers
            .extend(vectors.into_iter().map(|vector| place(weights.add(vector, role, arithmetic))));
        for vector in students {
            let row = weights.add(
                vector,
                Role::Moving,
                if is_adaptive { Arithmetic::Double } else { arithmetic },
            );
            places.students.push(place(row));
            // A linear step mixes a unit with its own extra vectors alone, which needs them side by side.
            let extras = if wiring.mixes { 0 } else { wiring.extras / wiring.students };
            places.extras.extend((0..extras).map(|_| place(weights.add_zero(Role::Moving, row))));
        }
    }
    Ok(match &dynamics.model {
        Model::Perceptron(model) => {
            let rates = PerceptronRates::new(model, size, dynamics.varies());
            Box::new(PerceptronLearner::new(model, rates, places, &mut branches[0], level))
        }
        Model::TwoLayer(model) => {
            // A cluster's label needs no field of the teacher, and a drifting one brings its own.
            let is_watched = model.sources.clusters().is_empty() && !dynamics.has_drift();
            places
                .teachers
                .iter()
                .for_each(|place| branches[place.branch].watch(place.row, is_watched));
            Box::new(TwoLayerLearner::new(model, (ensemble, run), places, branches, level))
        }
    })
}
