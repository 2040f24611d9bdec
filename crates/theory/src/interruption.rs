//! Lets a caller give up a long computation.
//!
//! The theory is a deep stack of numerical methods, none of which could use a half-finished result.
//! So a stop unwinds to [`unless_stopped`], through rayon's joins too, and prints nothing.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

thread_local! {
    static STOP: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

struct Stopped;

/// Has the rest of this thread's work end once `stop` is set.
pub fn stop_this_thread_at(stop: Arc<AtomicBool>) {
    STOP.set(Some(stop));
}

/// Ends the computation here if a stop has been asked for. Long loops call it at each turn.
pub fn heed() {
    let must_stop = STOP.with_borrow(|it| it.as_ref().is_some_and(|stop| stop.load(Relaxed)));
    if must_stop && cfg!(panic = "unwind") {
        resume_unwind(Box::new(Stopped));
    }
}

/// What `work` gives, or nothing if [`heed`] ended it.
pub fn unless_stopped<T>(work: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(value) => Some(value),
        Err(payload) if payload.is::<Stopped>() => None,
        Err(panic) => resume_unwind(panic),
    }
}
