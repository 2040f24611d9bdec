//! The chain's parts against plain arithmetic.

use fearless_simd::f64x8;
use orderpar_kernels::simd::levels;
use orderpar_model::Engine;
use proptest::prelude::*;

use super::factor::Kick;
use super::*;
use crate::tests::{ensemble, general_settings, seeded, settings};

/// Steps a stride in sixteen lanes of eight-wide vectors, as AVX-512 does, and one lane at a time.
fn assert_wide_matches_scalar<C: Chain>(chain: impl Fn() -> C, ensemble: &Ensemble) {
    let given = given_coordinates(ensemble).unwrap();
    let [mut wide, mut scalar] =
        [(); 2].map(|()| Reduced::new(chain(), ensemble, &given, 0..LANES as u64, levels()[0]));
    let stride = 0..DRAWN_AT_ONCE as u64;
    wide.draw_only(0);
    scalar.draw_only(0);
    scalar.learn_in::<f64>((), stride.clone()).unwrap();
    match levels().pop().unwrap() {
        Level::Portable(simd) => wide.learn_in::<Pack<f64x8<_>, 2>>(simd, stride).unwrap(),
        #[cfg(target_arch = "x86_64")]
        _ => unreachable!("the last level is the portable one"),
    }
    assert_eq!(wide.state, scalar.state);
}

#[test]
fn the_widest_lanes_give_the_bits_of_one() {
    for setting in settings().chain(general_settings()) {
        let ensemble = ensemble(&setting, Engine::Reduced, 30, &[0]);
        let given = given_coordinates(&ensemble).unwrap();
        match &ensemble.dynamics.model {
            Model::Perceptron(model) => {
                assert_wide_matches_scalar(|| PerceptronChain::new(model, &ensemble), &ensemble);
            }
            Model::TwoLayer(model) => {
                assert_wide_matches_scalar(
                    || TwoLayerChain::new(model, &ensemble, &given),
                    &ensemble,
                );
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    /// Many entries are zero, so that most of the factors are singular.
    #[test]
    fn a_step_of_the_factor_gives_the_overlaps_of_the_new_residuals(
        count in 1..8_usize,
        numbers in prop::collection::vec(prop_oneof![Just(0.0), -2.0..2.0], 63),
        outside in 0.01..50.0,
    ) {
        let (along, inside) = (&numbers[49..][..count], &numbers[56..][..count]);
        let mut factor =
            Array2::from_shape_fn((count, count), |(i, k)| if k <= i { numbers[7 * i + k] } else { 0.0 });
        let residuals = Array2::from_shape_fn((count, count + 1), |(i, k)| {
            if k < count { 0.9 * factor[[i, k]] + along[i] * inside[k] } else { along[i] * f64::sqrt(outside) }
        });
        let (along, spare) = (&mut along.to_vec(), &mut vec![f64::NAN; count]);
        let kick = Kick { keep: 0.9, along, inside, spare, outside };
        factor::step(factor.as_slice_mut().unwrap(), kick);
        let errors = factor.dot(&factor.t()) - residuals.dot(&residuals.t());
        prop_assert!(errors.iter().all(|error| error.abs() < 1e-12));
        prop_assert!(factor.indexed_iter().all(|((i, k), &entry)| k <= i || entry == 0.0));
    }
}
