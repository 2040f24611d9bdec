//! Timing on a machine that may be doing other things.

use std::time::Instant;

/// The wall-clock time of `work`.
pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The least result of each of `N` measurements, which take turns so that they meet the same load.
pub fn least<const N: usize>(rounds: usize, measurements: [&dyn Fn() -> f64; N]) -> [f64; N] {
    let mut best = [f64::INFINITY; N];
    for _ in 0..rounds {
        for (best, measure) in best.iter_mut().zip(measurements) {
            *best = best.min(measure());
        }
    }
    best
}
