//! The one error type of the library.

use std::io;

use orderpar_batch::BatchError;
use orderpar_model::{Case, Experiment, InputError};
use orderpar_sim::SimError;
use orderpar_theory::TheoryError;

/// Why a call gave no result. Its text names the cause and, where there is one, the remedy.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    key: Option<String>,
}

/// What sort of [`Error`] it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The experiment, an option or a directory is not acceptable.
    BadInput,
    /// Something failed while running, such as the disk.
    Failure,
    /// The stop flag or the time limit ended the call. A results directory keeps what was done.
    Interrupted,
    /// The reader of the output has gone, as `head` does.
    ClosedPipe,
}

impl Error {
    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The key of the experiment that is to blame, such as `training.eta`, or else the argument.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), key: None }
    }

    pub(crate) fn bad_input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadInput, message)
    }

    pub(crate) fn input(error: InputError) -> Self {
        Self { key: error.key().map(str::to_owned), ..Self::bad_input(error.to_string()) }
    }

    /// For an argument of a call, which is blamed as a key would be.
    pub(crate) fn argument(name: &str, problem: impl std::fmt::Display) -> Self {
        Self::input(InputError::new(format!("`{name}` {problem}")).at(name))
    }

    pub(crate) fn batch(error: BatchError) -> Self {
        let kind = if matches!(error, BatchError::Refused { .. }) {
            ErrorKind::BadInput
        } else {
            ErrorKind::Failure
        };
        Self::new(kind, error.to_string())
    }

    /// For an error in a run, which may lie in what the `experiment` has asked for.
    pub(crate) fn training(experiment: &Experiment, error: BatchError) -> Self {
        match error {
            BatchError::Simulation(SimError::Modulation(cause)) => {
                Self::formula(experiment, "training.modulation", format!("in a run, {cause}"))
            }
            BatchError::Simulation(SimError::Formula(cause)) => {
                Self::formula(experiment, cause.key(), format!("in a run, {cause}"))
            }
            BatchError::Simulation(
                cause @ (SimError::SingularFisher(_) | SimError::NoOptimalStep(_)),
            ) => Self::input(experiment.error("training.rule", format!("in a run, {cause}"))),
            other => Self::batch(other),
        }
    }

    pub(crate) fn formula(
        experiment: &Experiment,
        key: &str,
        cause: impl std::fmt::Display,
    ) -> Self {
        let remedy = "make it finite there, with `if` or `max` for instance";
        Self::input(experiment.error(key, format!("{cause}; {remedy}")))
    }

    pub(crate) fn theory(experiment: &Experiment, case: &Case, error: TheoryError) -> Self {
        let (file, case) = (&experiment.source, &case.name);
        match error {
            TheoryError::Modulation(cause) => Self::formula(
                experiment,
                "training.modulation",
                format!("in the theory of case `{case}`, {cause}"),
            ),
            TheoryError::Formula(cause) => {
                Self::formula(experiment, cause.key(), format!("in case `{case}`, {cause}"))
            }
            TheoryError::Unavailable(reason) => {
                let remedy =
                    "`run` and `simulate` work without one, and `theory.file` can supply your own";
                Self::bad_input(format!("{file}: case `{case}` has no theory: {reason}; {remedy}"))
            }
            TheoryError::Numerical(reason) => Self::new(
                ErrorKind::Failure,
                format!("{file}: the theory of case `{case}` failed: {reason}"),
            ),
        }
    }
}

/// For a failure to write to the caller's sink.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let kind = if error.kind() == io::ErrorKind::BrokenPipe {
            ErrorKind::ClosedPipe
        } else {
            ErrorKind::Failure
        };
        Self::new(kind, format!("cannot write the output: {error}"))
    }
}
