//! Work on all threads. Each use of rayon's iterators compiles its own copy of them, so the long
//! computations share this one.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use orderpar_math::work;
use rayon::prelude::*;

/// `job` for each index below `count`, in order. Their work is counted as this thread's own.
pub(crate) fn map<T: Send + Sync>(count: usize, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let results = Vec::from_iter((0..count).map(|_| OnceLock::new()));
    let (left, nanoseconds) = (work::left(), AtomicU64::new(0));
    for_each(count, &|index| {
        // Once the jobs together have passed the limit, the whole is given up in whatever order they came.
        let is_over = 1e-9 * nanoseconds.load(Relaxed) as f64 > 2.0 * left;
        let result =
            if is_over { (None, f64::INFINITY) } else { work::within(left, || job(index)) };
        nanoseconds.fetch_add((1e9 * result.1.min(3.0 * left)) as u64, Relaxed);
        drop(results[index].set(result));
    });
    let counted = |(result, seconds)| {
        work::spend(seconds);
        result
    };
    results.into_iter().filter_map(OnceLock::into_inner).filter_map(counted).collect()
}

/// Like [`map`], but it keeps to this thread for as long as the jobs so far make the rest look quick.
pub(crate) fn map_if_costly<T: Send + Sync>(
    count: usize,
    job: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    /// Ten times the seconds that it takes to wake a thread.
    const WORTH_SHARING: f64 = 3e-4;
    let job = |index| {
        crate::interruption::heed();
        job(index)
    };
    let (mut results, before) = (Vec::with_capacity(count), work::done());
    while results.len() < count {
        let (done, left) = (results.len(), count - results.len());
        if left > 1 && (work::done() - before) * left as f64 > WORTH_SHARING * done as f64 {
            results.extend(map(left, |index| job(done + index)));
        } else {
            results.push(job(done));
        }
    }
    results
}

/// Like [`map`], or else the first failure in order, whichever thread comes to it.
pub(crate) fn try_map<T: Send + Sync, E: Send + Sync>(
    count: usize,
    job: impl Fn(usize) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    map(count, job).into_iter().collect()
}

fn for_each(count: usize, job: &(dyn Fn(usize) + Sync)) {
    // While it waits, this thread may do the jobs of others, which are not its work.
    work::trial(f64::INFINITY, || (0..count).into_par_iter().for_each(job));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_that_pass_the_limit_together_are_given_up_early() {
        let begun = AtomicU64::new(0);
        let job = |_| {
            begun.fetch_add(1, Relaxed);
            work::spend(1.0);
        };
        assert_eq!(work::trial(10.0, || map(100_000, job)), f64::INFINITY);
        assert!(begun.load(Relaxed) < 1000);
        assert_eq!(work::trial(10.0, || map(10, job)), 10.0);
    }
}
