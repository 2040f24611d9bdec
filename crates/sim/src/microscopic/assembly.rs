//! Puts an ensemble's vectors in the banks, and picks the learner that moves them.

use orderpar_kernels::bank::Bank;
use orderpar_kernels::simd::Level;
use orderpar_kernels::store::Role;
use orderpar_model::{Ensemble, Model};

use super::arithmetic::arithmetic;
use super::committee::CommitteeLearner;
use super::learner::{Learner, Place, Places};
use super::orientation::initial_vectors;
use super::perceptron::PerceptronLearner;
use super::pool::Pool;
use super::two_layer::TwoLayerLearner;
use crate::SimError;
use crate::optimisers::Stepper;
use crate::rules::rates::{PerceptronRates, TwoLayerRates};
use crate::wiring::Wiring;

/// Puts the initial vectors of `run` in the banks, and returns the learner that moves them.
pub(super) fn learner(
    ensemble: &Ensemble,
    run: u64,
    banks: &mut [Bank],
    level: Level,
) -> Result<Box<dyn Learner>, SimError> {
    let (dynamics, size) = (&ensemble.dynamics, ensemble.size);
    let (mut places, arithmetic) = (Places::default(), arithmetic(ensemble));
    for (branch, bank) in banks.iter_mut().enumerate() {
        let mut vectors = initial_vectors(ensemble, run, branch, level)?;
        let students = vectors.split_off(Wiring::of(dynamics).teachers);
        let place = |row| Place { bank: branch, row };
        let role = if dynamics.has_drift() { Role::Moving } else { Role::Fixed };
        places
            .teachers
            .extend(vectors.into_iter().map(|vector| place(bank.add(vector, role, arithmetic))));
        for vector in students {
            let row = bank.add(vector, Role::Moving, arithmetic);
            places.students.push(place(row));
            // A unit is mixed with its own momentum alone, which needs the two side by side.
            places.momenta.extend(
                (Wiring::of(dynamics).momenta > 0).then(|| place(bank.add_zero(Role::Moving, row))),
            );
        }
    }
    Ok(match &dynamics.model {
        Model::Perceptron(model) => {
            let rates = PerceptronRates::new(model, size, dynamics.varies());
            Box::new(PerceptronLearner::new(model, rates, places, &mut banks[0], level))
        }
        Model::TwoLayer(model) => {
            let rates = TwoLayerRates::new(model, size, dynamics.varies());
            // A cluster's label needs no field of the teacher, and a drifting one brings its own.
            let is_watched = model.sources.clusters().is_empty() && !dynamics.has_drift();
            places.teachers.iter().for_each(|place| banks[place.bank].watch(place.row, is_watched));
            match Stepper::new(model, size) {
                None => {
                    let pool = Pool::new(&model.training, size, &mut places, &mut banks[0]);
                    if model.students() <= 4 {
                        Box::new(TwoLayerLearner::<4>::new(model, size, rates, places, pool, level))
                    } else {
                        Box::new(TwoLayerLearner::<8>::new(model, size, rates, places, pool, level))
                    }
                }
                Some(stepper) => Box::new(CommitteeLearner::new(
                    model,
                    rates,
                    stepper,
                    places,
                    &mut banks[0],
                    level,
                )),
            }
        }
    })
}
