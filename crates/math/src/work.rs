//! Counts numerical work, so that what is affordable is decided without a clock, and alike on every machine.
//!
//! Each kernel counts its own products or evaluations on the thread that runs it. Totals are given in
//! nominal seconds, which are those of one core to within a factor of about three.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// The seconds of a multiply-add in a plain loop over an array, on a core of about 3 GHz.
pub const PRODUCT: f64 = 1e-9;

/// The seconds of a scalar function of `libm`, such as erf, or of an allocation, on such a core.
pub const EVALUATION: f64 = 2e-8;

thread_local! {
    /// The seconds that have been counted, and the most that may be.
    static METER: Cell<(f64, f64)> = const { Cell::new((0.0, f64::INFINITY)) };
}

/// What unwinds work that has passed its limit.
struct Exceeded;

/// Puts back the meter of the work outside, however the work inside ends.
struct Outer((f64, f64));

impl Drop for Outer {
    fn drop(&mut self) {
        METER.set(self.0);
    }
}

/// Counts so many products.
#[inline]
pub fn products(count: usize) {
    spend(PRODUCT * count as f64);
}

/// Counts so many evaluations.
#[inline]
pub fn evaluations(count: usize) {
    spend(EVALUATION * count as f64);
}

/// Counts so many `seconds`, and gives up the work in hand if that takes it past its limit.
#[inline]
pub fn spend(seconds: f64) {
    let (done, limit) = METER.get();
    METER.set((done + seconds, limit));
    if done + seconds > limit && cfg!(panic = "unwind") {
        resume_unwind(Box::new(Exceeded));
    }
}

/// The seconds that the work in hand has taken.
#[inline]
pub fn done() -> f64 {
    METER.get().0
}

/// The seconds that the work in hand may still take.
pub fn left() -> f64 {
    let (done, limit) = METER.get();
    limit - done
}

/// Does `work` on a meter of its own, and gives its seconds. It is given up once they pass the `limit`.
pub fn within<T>(limit: f64, work: impl FnOnce() -> T) -> (Option<T>, f64) {
    let _outer = Outer(METER.replace((0.0, limit)));
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(value) => (Some(value), METER.get().0),
        Err(payload) if payload.is::<Exceeded>() => (None, f64::INFINITY),
        Err(panic) => resume_unwind(panic),
    }
}

/// The seconds that `work` takes, or infinity if they pass the `limit`.
pub fn trial<T>(limit: f64, work: impl FnOnce() -> T) -> f64 {
    within(limit, work).1
}

/// Does `work` as a part of the work in hand, and gives its seconds.
pub fn measured<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let (value, seconds) = within(left(), work);
    spend(seconds);
    (value.expect("work that passes the limit has unwound"), seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_add_up_and_a_trial_is_counted_apart() {
        let parts = || {
            assert_eq!(measured(|| spend(2.0)).1, 2.0);
            assert_eq!(trial(5.0, || spend(6.0)), f64::INFINITY);
            spend(1.0);
            left()
        };
        assert_eq!(within(10.0, parts), (Some(7.0), 3.0));
        assert_eq!(within(1.5, parts), (None, f64::INFINITY));
        assert_eq!(left(), f64::INFINITY);
    }
}
