//! Why a value is missing, or is not judged.

use std::fmt;
use std::sync::Arc;

/// Why a value is missing, not judged, or cannot count against the theory.
#[derive(Debug, Clone, PartialEq)]
pub enum Note {
    /// The theory has no value here.
    NoTheory(Gap),
    /// The theory is an approximation.
    Approximate,
    /// The 1/N theory has no value here at any N, for this reason.
    NoExpansion(Arc<str>),
    /// The fluctuations at this N are too large for the 1/N theory.
    BeyondExpansion,
    /// The diffusion would give what the 1/N theory does not.
    TakePaths,
    /// The paths of the diffusion have no value here, for this reason.
    NoPaths(Arc<str>),
    /// ε_g is below what the arithmetic resolves.
    Unresolved,
    /// The value is below what mixed precision resolves.
    RoundOff,
    /// ε_g is measured on examples, since its formula does not hold.
    Measured,
    /// The formula for this error does not hold either, and it has no examples of its own.
    Unmeasured,
    /// A fast variable has not reached its stationary law.
    FastStart,
    /// The theory starts at zero, where a random start has chance overlaps.
    ChanceStart,
    /// A derived observable is infinite or NaN in this many runs.
    NotFinite(u64),
    /// No run is left.
    AllDiverged,
    /// The runs are leaving a plateau on their own.
    Departed,
    /// The runs are too far apart for the limit to describe them.
    Scattered,
    /// This control shows that the gap to the theory is one of finite size.
    Shrinks(Contrast),
    /// The runs have not come to their limit even in this control.
    ShortOfLimit(Contrast),
    /// No larger N can show whether the gap is one of finite size, for this reason.
    NoControl(&'static str),
    /// Networks of any size need not meet the theory here, for this reason.
    Caveat(&'static str),
    /// The point lies outside the range of α that is to be judged.
    OutsideRange,
    /// The user's table has the observable, which is not in `check.observables` and misses nothing plainly.
    NotAsked,
    /// Some runs have not been computed.
    Partial,
}

/// How a control differs from the runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Contrast {
    /// It has this larger N.
    Size(usize),
    /// It has a quarter of the rates for four times as long, as a wide network has no other N.
    Slower,
    /// It has Gaussian inputs with the spectrum of the rows.
    Twin,
}

impl fmt::Display for Contrast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size(size) => write!(f, "at N = {size}"),
            Self::Slower => f.write_str("at a quarter of the rates"),
            Self::Twin => f.write_str("on Gaussian inputs of the same spectrum"),
        }
    }
}

impl Note {
    /// Whether it marks a point that fails, and puts that down to the runs' N.
    pub(crate) fn is_finite_size(&self) -> bool {
        matches!(
            self,
            Self::Departed
                | Self::Scattered
                | Self::Shrinks(_)
                | Self::ShortOfLimit(_)
                | Self::NoControl(_)
        )
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoTheory(reason) => write!(f, "no theory: {reason}"),
            Self::Approximate => f.write_str("the theory is approximate"),
            Self::NoExpansion(reason) => write!(f, "no 1/N prediction: {reason}"),
            Self::BeyondExpansion => {
                f.write_str("no 1/N prediction: fluctuations are no longer small at this N")
            }
            Self::TakePaths => f.write_str("set theory.fluctuations to diffusion for a prediction"),
            Self::NoPaths(reason) => write!(f, "no prediction from the diffusion: {reason}"),
            Self::Unresolved => {
                f.write_str("unresolved: below what double precision resolves and not judged")
            }
            Self::FastStart => f.write_str("not judged: a fast variable has not yet relaxed"),
            Self::ChanceStart => f.write_str("not judged: a random start leaves it at zero but for chance"),
            Self::NotFinite(runs) => write!(f, "not finite in {runs} runs"),
            Self::AllDiverged => f.write_str("every run has diverged"),
            Self::Departed => {
                f.write_str("runs leave the plateau through fluctuations that the theory lacks")
            }
            Self::Scattered => f.write_str(
                "the runs scatter too much at this N for a gap to count against a theory",
            ),
            Self::Shrinks(twin @ Contrast::Twin) => write!(
                f,
                "the gap need not come from the rows: over half of it may remain {twin}, where it means that the \
                 spectrum is too steep for the limit; lower `training.eta`"
            ),
            Self::Shrinks(slower @ Contrast::Slower) => {
                write!(f, "the gap is one of finite steps: it shrinks {slower}; lower `training.eta`")
            }
            Self::Shrinks(larger) => write!(f, "the gap is one of finite size: it shrinks {larger}"),
            Self::ShortOfLimit(control) => write!(
                f,
                "the gap may be one of finite size: the runs have not reached their limit even {control}"
            ),
            Self::NoControl(reason) => write!(f, "the gap may be one of finite size: {reason}"),
            Self::RoundOff => f.write_str(
                "not judged: below the round-off of mixed precision; simulation.precision = double resolves it",
            ),
            Self::Measured => f.write_str("measured on examples"),
            Self::Unmeasured => f.write_str("no value: its formula fails the check on examples"),
            Self::Caveat(reason) => f.write_str(reason),
            Self::OutsideRange => f.write_str("not judged: outside check.alpha_min and alpha_max"),
            Self::NotAsked => f.write_str("not in check.observables, and no plain disagreement"),
            Self::Partial => f.write_str("partial: some runs are missing"),
        }
    }
}

/// Why the theory has no value at a point.
#[derive(Debug, Clone, PartialEq)]
pub enum Gap {
    /// It has ended before, or does not exist, for this reason.
    Stopped(Arc<str>),
    /// It starts later.
    BeforeStart,
    /// The observable is infinite or NaN.
    NotFinite,
    /// The user's table does not reach this α, or lacks the observable.
    NotCovered,
    /// The user's table goes on, but without numbers for the observable.
    Blank,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stopped(reason) => reason,
            Self::BeforeStart => "before theory.start_alpha",
            Self::NotFinite => "the value is not finite",
            Self::NotCovered => "theory.file does not cover this point",
            Self::Blank => "theory.file has no number here",
        })
    }
}
