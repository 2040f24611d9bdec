//! Locks between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic in another thread ends the job anyway, so a poisoned lock needs no error of its own.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
