//! A rate, decay or noise level as a function of α.

use std::sync::Arc;

use orderpar_math::expression::Expression;

/// A parameter that may change during learning. Example number t, from zero, sees α = t/N.
#[derive(Debug, Clone, PartialEq)]
pub enum Schedule {
    /// One value at every α.
    Constant(f64),
    /// An expression whose one variable is α.
    Formula(Expression),
    /// Pairs (α, value), increasing in α from zero. Each value holds until the next α.
    Steps(Arc<[(f64, f64)]>),
}

impl Schedule {
    /// The value at `alpha`.
    #[inline]
    pub fn at(&self, alpha: f64) -> f64 {
        match self {
            Self::Constant(value) => *value,
            Self::Formula(formula) => formula.evaluate_mended(&[alpha]),
            Self::Steps(steps) => {
                steps[steps.partition_point(|&(start, _)| start <= alpha).saturating_sub(1)].1
            }
        }
    }

    /// The value, if it never changes.
    #[inline]
    pub fn constant(&self) -> Option<f64> {
        match self {
            Self::Constant(value) => Some(*value),
            Self::Formula(_) | Self::Steps(_) => None,
        }
    }

    /// Whether the value is zero at every α.
    pub fn is_zero(&self) -> bool {
        self.constant() == Some(0.0)
    }

    /// The α in (0, `end`) with a jump or a kink, in increasing order.
    ///
    /// They are right to about 1e-15, relative, so a value taken exactly there may belong to either
    /// side: evaluate a little inside the piece that you mean.
    pub fn breakpoints(&self, end: f64) -> Vec<f64> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Formula(formula) => formula.breakpoints(&[0.0], 0, 0.0, end),
            Self::Steps(steps) => {
                steps.iter().map(|step| step.0).filter(|&at| 0.0 < at && at < end).collect()
            }
        }
    }

    /// The [`Self::breakpoints`], and the turns of smooth bumps, in no order.
    pub fn stops(&self, end: f64) -> Vec<f64> {
        match self {
            Self::Formula(formula) => formula.stops(&[0.0], 0, end),
            Self::Constant(_) | Self::Steps(_) => self.breakpoints(end),
        }
    }
}

/// The stops of all the named schedules and `others`, in increasing order and without repeats.
pub(crate) fn all_stops(
    schedules: &[(String, &Schedule)],
    others: impl IntoIterator<Item = f64>,
    end: f64,
) -> Vec<f64> {
    let own = schedules.iter().flat_map(|(_, schedule)| schedule.stops(end));
    let mut points: Vec<f64> = own.chain(others).collect();
    points.sort_by(f64::total_cmp);
    points.dedup_by(|later, earlier| *later - *earlier <= 1e-13 * *later);
    points
}
