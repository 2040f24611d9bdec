//! Lets a caller see which share of a long computation is done.
//!
//! Work is split into parts, on any threads, and each part adds its progress to the whole. A thread knows
//! the part that it is doing, so the numerical methods need not hand it down.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::interruption::heed;

/// Shares are whole multiples of one over this, so that threads can add to them without a lock.
const WHOLE: f64 = 1e15;

/// A curve tells its α at every slope. Smaller gains than this share are not worth passing on.
const LEAST_GAIN: f64 = 1e-3;

thread_local! {
    static CURRENT: RefCell<Gauge> = RefCell::default();
}

/// The share of a piece of work that is done. It never falls.
#[derive(Debug, Clone, Default)]
pub struct Gauge(Arc<Part>);

#[derive(Debug, Default)]
struct Part {
    done: AtomicU64,
    /// The α at which a curve in this part ends.
    end: f64,
    /// The work that it belongs to, and its share of that.
    whole: Option<(Gauge, f64)>,
}

impl Gauge {
    /// The gauge of the work that this thread is doing.
    pub fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    /// The share that is done.
    pub fn share(&self) -> f64 {
        (self.0.done.load(Relaxed) as f64 / WHOLE).min(1.0)
    }

    /// Does `work` as this `share` of the whole.
    pub fn part<T>(&self, share: f64, work: impl FnOnce() -> T) -> T {
        self.part_up_to(self.0.end, share, work)
    }

    /// Like [`Self::part`], for `work` that follows curves up to α = `end`.
    pub fn part_up_to<T>(&self, end: f64, share: f64, work: impl FnOnce() -> T) -> T {
        let part = Self(Arc::new(Part { end, whole: Some((self.clone(), share)), done: 0.into() }));
        let outer = CURRENT.replace(part.clone());
        let result = work();
        CURRENT.set(outer);
        part.add(1.0 - part.share());
        result
    }

    fn add(&self, gain: f64) {
        self.0.done.fetch_add((gain * WHOLE) as u64, Relaxed);
        if let Some((whole, share)) = &self.0.whole {
            whole.add(gain * share);
        }
    }
}

/// Tells that the curve which this thread follows has come to `alpha`, and [heeds](heed) a stop.
pub(crate) fn reach(alpha: f64) {
    CURRENT.with_borrow(|gauge| {
        let gain = (alpha / gauge.0.end).min(1.0) - gauge.share();
        if gauge.0.end > 0.0 && gain > LEAST_GAIN {
            gauge.add(gain);
        }
    });
    heed();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_add_up_and_a_second_pass_takes_nothing_back() {
        let whole = Gauge::default();
        let assert_at = |share: f64| assert!((whole.share() - share).abs() < 1e-9);
        whole.part_up_to(10.0, 0.5, || {
            Gauge::current().part(0.4, || {
                reach(5.0);
                reach(1.0);
                assert_at(0.1);
            });
            assert_at(0.2);
        });
        assert_at(0.5);
    }
}
