//! A unit on a long list of fields, as numerical averages need it.

use orderpar_math::lanes::{MOST_LANES, Real};
use orderpar_math::work;

use super::Unit;

/// So many vectors go through a formula at once.
const AT_ONCE: usize = 4;

impl Unit {
    /// Replaces each of `fields` by g of it, and writes g′ into `slopes` unless there are none. The
    /// bits are the same on every CPU. Where a formula fails, some of the values are NaN.
    pub fn on_list(&self, fields: &mut [f64], slopes: &mut [f64]) {
        work::products(2 * fields.len());
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = fearless_simd::Level::new().as_avx2() {
            use fearless_simd::{Simd, f64x4};
            use orderpar_math::lanes::Pack;
            return simd.vectorize(
                #[inline(always)]
                || self.on_list_in::<Pack<f64x4<_>, 4>>(simd, fields, slopes),
            );
        }
        self.on_list_in::<f64>((), fields, slopes);
    }

    #[inline(always)]
    fn on_list_in<R: Real>(&self, token: R::Token, fields: &mut [f64], slopes: &mut [f64]) {
        let zero = R::splat(token, 0.0);
        let (mut values, mut found) = ([zero; AT_ONCE], [zero; AT_ONCE]);
        let mut room = vec![zero; AT_ONCE * self.scratch_len()];
        let wanted = if slopes.is_empty() { 0 } else { AT_ONCE };
        for (start, part) in
            (0..).step_by(AT_ONCE * R::LANES).zip(fields.chunks_mut(AT_ONCE * R::LANES))
        {
            // The last part is filled up with a field that is really there.
            let mut buffer = [part[0]; AT_ONCE * MOST_LANES];
            buffer[..part.len()].copy_from_slice(part);
            for (place, value) in values.iter_mut().enumerate() {
                *value = R::load(token, &buffer[place * R::LANES..]);
            }
            if self.on_each(&mut values, &mut found[..wanted], &mut room).is_err() {
                [values, found] = [[zero.constant(f64::NAN); AT_ONCE]; 2];
            }
            let end = start + part.len();
            for (results, target) in [(&values, Some(part)), (&found, slopes.get_mut(start..end))] {
                let Some(target) = target else { continue };
                for (place, result) in results.iter().enumerate() {
                    result.store(&mut buffer[place * R::LANES..]);
                }
                target.copy_from_slice(&buffer[..target.len()]);
            }
        }
    }
}
