//! What the runs of a case are compared with, and how.

use serde::Serialize;

use crate::TabulatedCurve;

/// One path of the diffusion in so many has a twin with steps twice as long, which shows the error of the steps.
pub const PATHS_PER_TWIN: usize = 4;

/// The `theory` table.
#[derive(Debug, Clone)]
pub struct TheoryOptions {
    /// How variables with steps of order one are treated.
    pub fast_variables: FastVariables,
    /// How the equations of a training set are closed.
    pub closure: Closure,
    /// How the bias and the spread at finite N are predicted.
    pub fluctuations: FluctuationTheory,
    /// How many paths the diffusion takes.
    pub paths: u64,
    /// Start from the ensemble's mean at the recorded α nearest to this.
    pub start_alpha: Option<f64>,
    /// The user's curve for each observable that has one, in place of the built-in theory.
    pub file: Option<Vec<Option<TabulatedCurve>>>,
    /// The columns of numbers in the user's table that are no observable.
    pub unread_columns: Vec<String>,
}

/// The theory of a training set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Closure {
    /// The dynamical mean-field theory, which is the limit N → ∞, or a solution in closed form.
    MeanField,
    /// The dynamical replica theory, which approximates it at a cost linear in α.
    Replica,
}

/// How the theory treats a variable whose step is of order one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FastVariables {
    /// Average over its stationary law, which is the limit N → ∞.
    Exact,
    /// Hold it at the minimum of ε_g, where its mean step vanishes, as in Riegler 1997, (3.67). The
    /// file calls this "mean-field".
    AtMinimum,
}

/// How the bias and the spread at finite N are predicted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FluctuationTheory {
    /// To order 1/N, from the equations linearised around the curve.
    Linear,
    /// From paths of the order parameters, which keep the noise inside the nonlinear equations.
    Diffusion,
    /// Not at all.
    None,
}

/// A level that an observable crosses when a run leaves a plateau.
#[derive(Debug, Clone, Copy)]
pub struct Escape {
    /// An index into [`Observables::names`](crate::Observables::names).
    pub observable: usize,
    /// The value to cross, from either side.
    pub level: f64,
}

/// The `check` table.
#[derive(Debug, Clone)]
pub struct Check {
    /// Indices into [`Observables::names`](crate::Observables::names).
    pub observables: Vec<usize>,
    /// The relative difference that counts as agreement, in value or in α.
    pub tolerance: f64,
    /// The absolute difference that counts as agreement.
    pub absolute: f64,
    /// The chance that all intervals hold their true values at once.
    pub confidence: f64,
    /// What is compared with the theory.
    pub statistic: Statistic,
    /// The first α that is judged.
    pub alpha_min: f64,
    /// The last α that is judged.
    pub alpha_max: f64,
    /// The share of the points after α = 0 that a user's table must reach for `agree`.
    pub coverage: f64,
}

/// The centre of an ensemble.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Statistic {
    /// With Student's interval, and the predicted bias.
    Mean,
    /// With an interval of order statistics, and no bias.
    Median,
}
