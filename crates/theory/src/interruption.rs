//! Lets a caller follow a long computation, and give it up.
//!
//! The theory is a deep stack of numerical methods, none of which could use a half-finished result.
//! So a stop unwinds to [`unless_stopped`], through rayon's joins too, and prints nothing.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// What the threads of one computation share with their caller.
#[derive(Debug)]
pub struct Watch {
    stop: Arc<AtomicBool>,
    /// The bits of the α last reached.
    alpha: AtomicU64,
}

thread_local! {
    static WATCH: RefCell<Option<Arc<Watch>>> = const { RefCell::new(None) };
}

struct Stopped;

impl Watch {
    /// For a computation that is to end once `stop` is set.
    pub fn new(stop: Arc<AtomicBool>) -> Self {
        Self { stop, alpha: AtomicU64::new(f64::NAN.to_bits()) }
    }

    /// Puts the rest of this thread's work under the watch.
    pub fn follow_this_thread(self: Arc<Self>) {
        WATCH.set(Some(self));
    }

    /// The α that some curve has reached since this was last asked.
    pub fn take_alpha(&self) -> Option<f64> {
        Some(f64::from_bits(self.alpha.swap(f64::NAN.to_bits(), Relaxed))).filter(|it| !it.is_nan())
    }
}

/// Ends the computation here if a stop has been asked for. Long loops call it at each turn.
pub fn heed() {
    let must_stop = WATCH.with_borrow(|it| it.as_ref().is_some_and(|it| it.stop.load(Relaxed)));
    if must_stop && cfg!(panic = "unwind") {
        resume_unwind(Box::new(Stopped));
    }
}

/// Like [`heed`], for a loop that follows a curve and has come to `alpha`.
pub(crate) fn reach(alpha: f64) {
    WATCH.with_borrow(|it| it.iter().for_each(|watch| watch.alpha.store(alpha.to_bits(), Relaxed)));
    heed();
}

/// What `work` gives, or nothing if [`heed`] ended it.
pub fn unless_stopped<T>(work: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(value) => Some(value),
        Err(payload) if payload.is::<Stopped>() => None,
        Err(panic) => resume_unwind(panic),
    }
}
