//! The exit codes.

use orderpar::{Error, ErrorKind, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Disagree = 1,
    BadInput = 2,
    Inconclusive = 3,
    Failure = 4,
    Interrupted = 130,
}

impl Exit {
    pub fn of_verdict(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Agree => Self::Done,
            Verdict::Disagree => Self::Disagree,
            _ => Self::Inconclusive,
        }
    }

    pub fn of_error(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::BadInput => Self::BadInput,
            ErrorKind::Interrupted => Self::Interrupted,
            ErrorKind::ClosedPipe => Self::Done,
            _ => Self::Failure,
        }
    }

    /// The one to report for several files.
    pub fn worst(exits: &[Self]) -> Self {
        let order =
            [Self::Interrupted, Self::BadInput, Self::Failure, Self::Disagree, Self::Inconclusive];
        order.into_iter().find(|exit| exits.contains(exit)).unwrap_or(Self::Done)
    }
}
