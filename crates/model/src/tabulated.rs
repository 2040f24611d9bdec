//! A curve that the user gives as a table.

/// A smooth curve through given points, which is never extrapolated.
///
/// The pieces are Steffen's cubics (Astron. Astrophys. 239, 443), which do not overshoot between
/// points. A positive curve is interpolated in its logarithm, as learning curves span decades.
#[derive(Debug, Clone, PartialEq)]
pub struct TabulatedCurve {
    alphas: Vec<f64>,
    values: Vec<f64>,
    is_positive: bool,
    /// The α of the rows that have no number, in increasing order.
    blanks: Vec<f64>,
}

/// Blank rows between two values are bridged if these are at most this many times as far apart as
/// the values beside them. A column on a grid of its own is bridged, and a single lost value is not.
const WIDEST_BRIDGE: f64 = 1.5;

impl TabulatedCurve {
    /// Takes pairs (α, value), strictly increasing in α, with NaN for a row that has no number.
    pub fn new(points: Vec<(f64, f64)>) -> Self {
        let (known, blanks): (Vec<_>, Vec<_>) =
            points.into_iter().partition(|point| point.1.is_finite());
        let (alphas, values): (Vec<f64>, Vec<f64>) = known.into_iter().unzip();
        let blanks = blanks.into_iter().map(|point| point.0).collect();
        Self { alphas, is_positive: values.iter().all(|&value| value > 0.0), values, blanks }
    }

    /// Whether the numbers have stopped at `alpha` while the table's α went on.
    pub fn is_blank_at(&self, alpha: f64) -> bool {
        let right = self.alphas.partition_point(|&known| known < alpha);
        let Some(left) = right.checked_sub(1) else { return self.alphas.is_empty() };
        let next_blank = self.blanks.partition_point(|&blank| blank < self.alphas[left]);
        let end = self.alphas.get(right).copied().unwrap_or(f64::INFINITY);
        let beside = (left.saturating_sub(1)..(right + 1).min(self.alphas.len() - 1))
            .filter(|&piece| piece != left)
            .map(|piece| self.width(piece));
        self.blanks.get(next_blank).is_some_and(|&blank| blank < end)
            && end - self.alphas[left] > WIDEST_BRIDGE * beside.fold(0.0, f64::max)
    }

    /// The value at `alpha`, if the table covers it.
    pub fn at(&self, alpha: f64) -> Option<f64> {
        // Rounding in the last digits of a printed α is no extrapolation.
        let slack = 1e-9 * alpha;
        let right = self.alphas.partition_point(|&known| known < alpha - slack);
        if *self.alphas.get(right)? <= alpha + slack {
            return Some(self.values[right]);
        }
        let left = right.checked_sub(1).filter(|_| !self.is_blank_at(alpha))?;
        let (width, offset) = (self.width(left), alpha - self.alphas[left]);
        let (start, end, secant) = (self.slope(left), self.slope(right), self.secant(left));
        let t = offset / width;
        let bend = (3.0 * secant - 2.0 * start - end) + t * (start + end - 2.0 * secant);
        let height = self.height(left) + offset * (start + t * bend);
        Some(if self.is_positive { libm::exp(height) } else { height })
    }

    /// The α that have a value, in increasing order.
    pub fn alphas(&self) -> &[f64] {
        &self.alphas
    }

    /// The value at each of [`Self::alphas`].
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The curve that the points of `self` around `alpha` would give if they lay on `other`, as far as
    /// that reaches.
    pub fn resampled(&self, other: &Self, alpha: f64) -> Self {
        // A cubic piece rests on two points to either side.
        let right = self.alphas.partition_point(|&known| known < alpha);
        let near = &self.alphas[right.saturating_sub(2)..(right + 2).min(self.alphas.len())];
        let curve = Self::new(near.iter().filter_map(|&at| Some((at, other.at(at)?))).collect());
        Self { is_positive: self.is_positive && curve.is_positive, ..curve }
    }

    fn height(&self, point: usize) -> f64 {
        if self.is_positive { libm::log(self.values[point]) } else { self.values[point] }
    }

    fn width(&self, piece: usize) -> f64 {
        self.alphas[piece + 1] - self.alphas[piece]
    }

    fn secant(&self, piece: usize) -> f64 {
        (self.height(piece + 1) - self.height(piece)) / self.width(piece)
    }

    /// The slope of the parabola through three points, limited so that each piece is monotonic.
    fn slope(&self, point: usize) -> f64 {
        let pieces = self.alphas.len() - 1;
        if pieces == 1 {
            return self.secant(0);
        }
        let first = point.clamp(1, pieces - 1) - 1;
        let curvature = (self.secant(first + 1) - self.secant(first))
            / (self.width(first) + self.width(first + 1));
        let from_middle = 2.0 * self.alphas[point] - self.alphas[first] - self.alphas[first + 1];
        let parabola = self.secant(first) + curvature * from_middle;
        let beside = [point.saturating_sub(1), point.min(pieces - 1)];
        beside.into_iter().fold(parabola, |slope, piece| {
            let bound = 2.0 * self.secant(piece);
            slope.clamp(bound.min(0.0), bound.max(0.0))
        })
    }
}

/// A spreadsheet runs a cell that begins like a formula; an apostrophe keeps it text. Text that
/// looks escaped already gets one too, so that no two texts share a cell.
pub fn inert_cell(text: &str) -> String {
    let rest = text.trim_start_matches('\'');
    let is_formula =
        rest.trim_start().starts_with(['=', '+', '-', '@']) || rest.starts_with(['\t', '\r']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sampled(function: impl Fn(f64) -> f64) -> TabulatedCurve {
        TabulatedCurve::new(
            (2..=40).map(|i| 0.5 * f64::from(i)).map(|x| (x, function(x))).collect(),
        )
    }

    /// An end piece is a parabola, whose error is at most h³|f‴|/(9√3): 6e-4 for the logarithm of the
    /// second function. Straight lines would err by 3e-3.
    #[test]
    fn smooth_curves_are_met_between_the_points() {
        let functions: [fn(f64) -> f64; 3] = [|x| (-x).exp(), |x| 1.0 / (2.0 + x), |x| x * x - 9.0];
        for function in functions {
            let curve = sampled(function);
            for alpha in [1.2, 7.77, 19.9] {
                assert!((curve.at(alpha).unwrap() / function(alpha) - 1.0).abs() < 6e-4);
            }
        }
    }

    #[test]
    fn blank_rows_are_bridged_only_in_a_column_with_its_own_grid() {
        let with_blanks =
            |is_blank: fn(f64) -> bool| sampled(|x| if is_blank(x) { f64::NAN } else { x * x });
        let sparse = with_blanks(|x| x.fract() > 0.0);
        assert!((sparse.at(7.5).unwrap() - 56.25).abs() < 0.01 && !sparse.is_blank_at(7.5));
        for failed in [with_blanks(|x| x == 7.5), with_blanks(|x| x > 7.0)] {
            assert_eq!((failed.at(7.0), failed.at(7.4)), (Some(49.0), None));
            assert!(failed.is_blank_at(7.4) && !failed.is_blank_at(0.5));
        }
        assert!(
            with_blanks(|_| true).is_blank_at(7.4) && !with_blanks(|_| false).is_blank_at(21.0)
        );
    }

    #[test]
    fn a_step_is_not_overshot_and_the_ends_are_not_passed() {
        let curve = sampled(|x| f64::from(x > 5.2));
        assert!(
            (100..2000).all(|i| (0.0..=1.0).contains(&curve.at(f64::from(i) / 100.0).unwrap()))
        );
        assert_eq!((curve.at(0.99), curve.at(20.01)), (None, None));
    }
}
