//! The chain's parts against plain arithmetic.

use ndarray::Array2;
use proptest::prelude::*;

use super::factor::{self, Kick};
use crate::settings::seeded;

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
