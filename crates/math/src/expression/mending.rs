//! The value and the slope of a formula at a point where its plain evaluation gives none.
//!
//! People write `ln(1 + exp(100*x))`, which overflows on the way, `sin(x)/x`, which is 0/0 at one
//! point, and smooth functions made of several `max` and `abs`, whose slopes at the joint do not add up.

use super::{System, wide};

/// The distances from which a limit is taken, relative to an argument of at least one. The first is the
/// least at which (1 − cos x)/x² keeps half its digits, and the others are for steep functions.
const DISTANCES: [f64; 3] = [1e-4, 1e-6, 1e-9];

/// Values this close, relative to their size plus one, count as one limit. Extrapolating them leaves
/// an error of about its square.
const SETTLED: f64 = 1e-3;

/// Each argument moves by this factor times the one before it, on two lines through the point.
const DIRECTIONS: [f64; 2] = [0.618, -0.414];

impl System {
    /// [`Self::at`], with each result that is not finite replaced by its true value, up to the first that has
    /// none. Where the limits from the two sides differ, that is their mean.
    pub fn mended_at(&self, arguments: &[f64]) -> Vec<f64> {
        let mut results = self.without_overflow(arguments);
        for (index, result) in results.iter_mut().enumerate().filter(|it| !it.1.is_finite()) {
            let at = |point: &[f64]| finite(self.without_overflow(point)[index]);
            let is_regular = arguments.iter().all(|argument| argument.is_finite());
            let Some(limit) = is_regular.then(|| limit(&at, arguments)).flatten() else { break };
            *result = limit;
        }
        results
    }

    fn without_overflow(&self, arguments: &[f64]) -> Vec<f64> {
        let (mut results, _) = self.at(arguments);
        let are_finite = |values: &[f64]| values.iter().all(|value| value.is_finite());
        if !are_finite(&results) && are_finite(arguments) {
            let wide = wide::evaluate(&self.graph.terms, arguments);
            for (result, &id) in results.iter_mut().zip(&self.results) {
                *result = finite(*result).or(finite(wide[id])).unwrap_or(*result);
            }
        }
        results
    }
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

/// The limit of `function` at `point`, if it has the same one along two lines.
fn limit(function: &dyn Fn(&[f64]) -> Option<f64>, point: &[f64]) -> Option<f64> {
    let settled = |a: f64, b: f64| ((a - b).abs() <= SETTLED * (1.0 + a.abs())).then_some((a, b));
    let at = |step: f64, direction: f64| {
        let steps = std::iter::successors(Some(step), |step| Some(step * direction));
        let moved = point.iter().zip(steps).map(|(x, step)| x + step * x.abs().max(1.0));
        function(&Vec::from_iter(moved))
    };
    let from_one_side = |step: f64, direction: f64| {
        let (near, far) = settled(at(step, direction)?, at(2.0 * step, direction)?)?;
        Some(2.0 * near - far)
    };
    DISTANCES.into_iter().find_map(|step| {
        let along = |line| Some(0.5 * (from_one_side(step, line)? + from_one_side(-step, line)?));
        Some(settled(along(DIRECTIONS[0])?, along(DIRECTIONS[1])?)?.0)
    })
}

#[cfg(test)]
mod tests {
    use crate::expression::{Expression, Function};
    use crate::lanes::Response;

    fn mended(text: &str, x: f64, y: f64) -> (f64, f64) {
        let expression = Expression::parse(text, &["x", "y"]).unwrap();
        let Response { value, slope } = Function::with_slope(&expression, 2).mended_at(&[x, y]);
        (value, slope)
    }

    #[test]
    fn a_finite_value_and_slope_are_found_however_they_are_written() {
        for (text, x, value, slope) in [
            ("ln(1 + exp(100*x))/100", 9.0, 9.0, 1.0),
            ("1/(1 + exp(-x))", -800.0, 0.0, 0.0),
            ("(exp(x) - exp(-x))/(exp(x) + exp(-x))", -900.0, -1.0, 0.0),
            ("max(exp(x), 2)/exp(x) + ln(exp(-x))", 800.0, -799.0, -1.0),
            ("exp(-x^2)/erfc(x)", 30.0, 53.203_123_68, 1.771_472_4),
            ("sin(x)/x", 0.0, 1.0, 0.0),
            ("(exp(x) - 1)/x", 0.0, 1.0, 0.5),
            ("x*sin(y - 2)/(y - 2)", 3.0, 3.0, 1.0),
            ("max(-y*x, 0) + ln(1 + exp(-abs(y*x)))", 0.0, 2.0_f64.ln(), -1.0),
            ("max(x, 0) + min(exp(x) - 1, 0)", 0.0, 0.0, 1.0),
            ("sign(x)*(1 - exp(-abs(x)))", 0.0, 0.0, 1.0),
            ("(x > 1)*x + (x < 1)*x + (x == 1)", 1.0, 1.0, 1.0),
            ("acos(y/2 + 1e-15) + sqrt(2 - y - 1e-15)", 1.0, 0.0, 0.0),
            ("abs(max(x, 0))", -1.0, 0.0, 0.0),
        ] {
            let found = mended(text, x, 2.0);
            let gap = (found.0 - value).abs() + (found.1 - slope).abs();
            assert!(gap < 1e-6, "{text} gives {found:?}");
        }
    }

    #[test]
    fn what_has_no_finite_value_gets_none() {
        for (text, x) in
            [("1/x", 0.0), ("ln(abs(x))", 0.0), ("sqrt(x)", -1.0), ("x/y", 0.0), ("exp(x)", 800.0)]
        {
            assert!(!mended(text, x, 0.0).0.is_finite(), "{text}");
        }
        assert!(!mended("sqrt(x)", 0.0, 0.0).1.is_finite());
    }
}
