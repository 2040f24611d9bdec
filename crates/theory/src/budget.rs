//! How much work each theory may do before it declines, or stops with what it has.
//!
//! All are in the nominal seconds of [`orderpar_math::work`], which are counted and never timed, so that
//! a result is the same on every machine and under any load.

/// One drift of a two-layer network. A curve takes thousands, so more than this makes hours.
pub const DRIFT: f64 = 1.0;

/// A two-layer learning curve. It is the result that was asked for, so it gets half an hour.
pub const CURVE: f64 = 1800.0;

/// The exact mean of a linear student, step by step. Beyond it the steps are so many, and so short,
/// that the ODE serves.
pub const RECURSION: f64 = 600.0;

/// One descent towards the best schedule, of which a search makes about six.
pub const DESCENT: f64 = 300.0;

/// The locally optimal schedule, which is a single curve with a costly slope.
pub const LOCAL_OPTIMUM: f64 = 120.0;

/// The order 1/N, which is computed unasked beside every comparison.
pub const FLUCTUATIONS: f64 = 20.0;

/// The paths of the diffusion at one N, where they were asked for, as a curve is.
pub const PATHS: f64 = CURVE;

/// The spectrum at student = teacher, and the search for a plateau. `analyze` does both for each
/// case, and should answer within a minute.
pub const SPECTRUM: f64 = 30.0;
pub const PLATEAU: f64 = 20.0;

/// One of the runs of the replica closure, which go side by side.
pub const REPLICA: f64 = 0.25 * CURVE;

/// The search for fixed points from random starts.
pub const RANDOM_STARTS: f64 = 8.0;

/// The mean-field theory of a training set, which buys accuracy with time: what any curve may spend
/// if that makes it better, and what none may exceed.
pub const SHORT_MEAN_FIELD: f64 = 1.4;
pub const MEAN_FIELD: f64 = 15.0;
