//! Work on all threads. Each use of rayon's iterators compiles its own copy of them, so the long
//! computations share this one.

use std::sync::OnceLock;

use rayon::prelude::*;

/// `work` for each index below `count`, in order.
pub(crate) fn map<T: Send + Sync>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let results = Vec::from_iter((0..count).map(|_| OnceLock::new()));
    for_each(count, &|index| drop(results[index].set(work(index))));
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// The same, or else the first failure in order, whichever thread comes to it.
pub(crate) fn try_map<T: Send + Sync, E: Send + Sync>(
    count: usize,
    work: impl Fn(usize) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    map(count, work).into_iter().collect()
}

fn for_each(count: usize, work: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().for_each(work);
}
