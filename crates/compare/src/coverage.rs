//! How many of the points that were asked for are judged, and why the rest are not.

use std::fmt;

use serde::Serialize;

use crate::{Cell, Gap, Note};

/// Counts of points, each of which is one observable at one α.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Coverage {
    /// The points that were tested.
    pub points_judged: usize,
    /// The points of `check.observables` from `check.alpha_min` to `check.alpha_max`.
    pub points_asked: usize,
    /// The difference, by reason.
    pub not_judged: Vec<Omission>,
    /// The points before `check.alpha_min` or after `check.alpha_max`.
    pub points_outside_range: usize,
    /// The points after α = 0.
    #[serde(skip)]
    pub(crate) after_start: usize,
    /// Those of them that the user's table does not reach.
    #[serde(skip)]
    pub(crate) beyond_table: usize,
}

/// Points that are not judged for one reason.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Omission {
    /// How many.
    pub points: usize,
    /// A phrase that follows the count.
    pub reason: &'static str,
}

impl Coverage {
    /// Counts a point that was asked for.
    pub(crate) fn count(&mut self, alpha: f64, cell: &Cell) {
        self.points_asked += 1;
        self.after_start += usize::from(alpha > 0.0);
        self.beyond_table +=
            usize::from(alpha > 0.0 && cell.obstacle() == Some(&Note::NoTheory(Gap::NotCovered)));
        match cell.test {
            Some(_) => self.points_judged += 1,
            None => self.omit(Omission { points: 1, reason: reason(cell) }),
        }
    }

    /// Adds the counts of another case.
    pub fn add(&mut self, other: &Self) {
        self.points_judged += other.points_judged;
        self.points_asked += other.points_asked;
        self.points_outside_range += other.points_outside_range;
        other.not_judged.iter().for_each(|omission| self.omit(omission.clone()));
    }

    fn omit(&mut self, omission: Omission) {
        match self.not_judged.iter_mut().find(|known| known.reason == omission.reason) {
            Some(known) => known.points += omission.points,
            None => self.not_judged.push(omission),
        }
    }
}

fn reason(cell: &Cell) -> &'static str {
    match cell.obstacle() {
        Some(Note::NoTheory(Gap::Stopped(_))) => "without a theory",
        Some(Note::NoTheory(Gap::BeforeStart)) => "before theory.start_alpha",
        Some(Note::NoTheory(Gap::NotCovered)) => "beyond the ends of theory.file",
        Some(Note::NoTheory(Gap::Blank)) => "without a number in theory.file",
        Some(Note::NoTheory(Gap::NotFinite) | Note::NotFinite(_)) => "not finite",
        Some(Note::NoPaths(_)) => "without a prediction from the paths",
        Some(Note::Unresolved) => "below what double precision resolves",
        Some(Note::RoundOff) => "below the round-off of mixed precision",
        Some(Note::Unmeasured) => "without a measured value",
        Some(Note::FastStart) => "at α = 0, where a fast variable has not relaxed",
        Some(Note::ChanceStart) => "at α = 0, where a random start is zero but for chance",
        _ => "without a run",
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { points_judged, points_asked, not_judged, points_outside_range, .. } = self;
        let noun = if *points_asked == 1 { "point" } else { "points" };
        write!(f, "{points_judged} of {points_asked} {noun} judged")?;
        for Omission { points, reason } in not_judged {
            write!(f, "; {points} {reason}")?;
        }
        if *points_outside_range > 0 {
            write!(f, "; {points_outside_range} more left out by check.alpha_min and alpha_max")?;
        }
        Ok(())
    }
}
