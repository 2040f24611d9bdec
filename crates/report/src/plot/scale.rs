//! The range of an axis, its ticks, and the map from values to positions.

use super::Label;
use super::figure::Axis;

/// Positive values that span more than this ratio get a logarithmic axis.
const WIDE_RATIO: f64 = 20.0;

#[derive(Debug, Clone, Copy)]
pub(super) struct Scale {
    log: bool,
    is_whole: bool,
    /// The ends, as logarithms on a logarithmic axis.
    low: f64,
    high: f64,
}

/// A minor tick has no label.
pub(super) struct Tick {
    pub fraction: f64,
    pub label: Option<Label>,
}

impl Scale {
    /// The scale of an axis whose range is settled.
    pub fn of(axis: &Axis) -> Self {
        Self::holding(axis, std::iter::empty(), 0.0)
    }

    /// Holds all `values`, with `padding` times their extent to spare at each end.
    pub fn holding(axis: &Axis, values: impl Iterator<Item = f64> + Clone, padding: f64) -> Self {
        let extent = |values: &mut dyn Iterator<Item = f64>| {
            let finite = values.filter(|value| value.abs() < 1e300);
            finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
                (low.min(value), high.max(value))
            })
        };
        let (least, most) = axis.range.unwrap_or_else(|| extent(&mut values.clone()));
        let log = axis.log.unwrap_or(least > 0.0 && most > WIDE_RATIO * least)
            && most > 0.0
            && axis.range.is_none_or(|range| range.0 > 0.0);
        let place = |value: f64| if log { value.log10() } else { value };
        let is_whole = axis.is_whole;
        if let Some((low, high)) = axis.range {
            return Self { log, is_whole, low: place(low), high: place(high) };
        }
        let (low, high) = match extent(&mut values.map(place)) {
            (low, high) if low > high => (0.0, 1.0),
            (low, high) if high - low <= 1e-9 * high.abs() + 1e-290 => {
                let half = if low == 0.0 || log { 0.5 } else { 0.1 * low.abs() };
                (low - half, high + half)
            }
            extent => extent,
        };
        let margin = padding * (high - low);
        let starts_near_zero = !log && 0.0 < low && low < 0.2 * high;
        let low = if starts_near_zero { (low - margin).min(0.0) } else { low - margin };
        // The ends must survive being turned back from logarithms.
        let high = high + margin;
        let (low, high) = if log { (low.max(-320.0), high.min(305.0)) } else { (low, high) };
        Self { log, is_whole, low, high }
    }

    pub fn is_log(&self) -> bool {
        self.log
    }

    /// The values at its two ends.
    pub fn range(&self) -> (f64, f64) {
        let value = |place: f64| if self.log { 10_f64.powf(place) } else { place };
        (value(self.low), value(self.high))
    }

    /// Whether `value` lies on it, or would touch its end.
    pub fn shows(&self, value: f64) -> bool {
        (-0.01..=1.01).contains(&self.fraction(value))
    }

    /// Zero at the lower end and one at the upper. NaN for a value that the axis cannot show.
    pub fn fraction(&self, value: f64) -> f64 {
        let place = if self.log { value.log10() } else { value };
        let fraction = (place - self.low) / (self.high - self.low);
        if fraction.is_finite() { fraction.clamp(-100.0, 100.0) } else { f64::NAN }
    }

    /// How far along the axis any `value` lies, with those beyond it at its nearer end.
    pub fn nearest_fraction(&self, value: f64) -> f64 {
        let place = if self.log { value.max(0.0).log10() } else { value };
        ((place - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// Round values, of which at most about `count` have labels.
    pub fn ticks(&self, count: f64) -> Vec<Tick> {
        let (low, high) = self.range();
        let ticks = if self.log && self.high - self.low >= 0.7 {
            self.decade_ticks(count)
        } else {
            let step = (high - low) / count;
            even_ticks(low, high, if self.is_whole { step.max(1.0) } else { step })
        };
        let is_wanted = |value: f64| !self.is_whole || (value - value.round()).abs() < 1e-6;
        let ticks = ticks
            .into_iter()
            .filter(|tick| is_wanted(tick.0))
            .map(|(value, label)| Tick { fraction: self.fraction(value), label });
        ticks.filter(|tick| (-1e-9..=1.0 + 1e-9).contains(&tick.fraction)).collect()
    }

    fn decade_ticks(&self, count: f64) -> Vec<(f64, Option<Label>)> {
        let span = self.high - self.low;
        let stride = (span / (count + 1.0)).ceil() as i32;
        let is_plain = self.low > -3.0 && self.high < 4.7;
        let mut ticks = Vec::new();
        for exponent in self.low.floor() as i32..=self.high.ceil() as i32 {
            for digit in 1..=(if span < 10.0 { 9 } else { 1 }) {
                let value: f64 = format!("{digit}e{exponent}").parse().unwrap_or(f64::NAN);
                let is_labelled = if digit == 1 {
                    exponent % stride == 0
                } else {
                    span < 2.0 && matches!(digit, 2 | 5)
                };
                let label = if is_plain {
                    Label::plain(&value.to_string())
                } else {
                    Label::power_of_ten(&digit.to_string(), exponent)
                };
                ticks.push((value, is_labelled.then_some(label)));
            }
        }
        ticks
    }
}

/// Labels at the least round distance that is no less than `rough`.
fn even_ticks(low: f64, high: f64, rough: f64) -> Vec<(f64, Option<Label>)> {
    let exponent = rough.log10().floor();
    let unit = 10_f64.powf(exponent);
    let (multiple, parts) = [(1.0, 5), (2.0, 4), (5.0, 5)]
        .into_iter()
        .find(|step| step.0 * unit >= rough)
        .unwrap_or((10.0, 5));
    let decimals =
        |from: f64| (from - exponent - f64::from(multiple == 10.0)).clamp(0.0, 17.0) as usize;
    let magnitude = low.abs().max(high.abs()).log10().floor();
    let label = |value: f64| {
        let signed = |text: String| text.replace('-', "−");
        if value == 0.0 {
            Label::plain("0")
        } else if (-3.0..6.0).contains(&magnitude) {
            Label::plain(&signed(format!("{value:.*}", decimals(0.0))))
        } else {
            Label::power_of_ten(
                &signed(format!("{:.*}", decimals(magnitude), value / 10_f64.powf(magnitude))),
                magnitude as i32,
            )
        }
    };
    let minor = multiple * unit / f64::from(parts);
    let indices = ((low / minor).floor() as i64..=(high / minor).ceil() as i64).take(200);
    indices
        .map(|index| {
            (
                index as f64 * minor,
                (index % i64::from(parts) == 0).then(|| label(index as f64 * minor)),
            )
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: &[f64]) -> Vec<String> {
        labels_on(&Axis::default(), values)
    }

    fn labels_on(axis: &Axis, values: &[f64]) -> Vec<String> {
        let ticks = Scale::holding(axis, values.iter().copied(), 0.0).ticks(6.0);
        let plain = |label: Label| {
            label
                .svg(10.0, f64::INFINITY)
                .split(['<', '>'])
                .step_by(2)
                .collect::<Vec<_>>()
                .join("^")
        };
        ticks.into_iter().filter_map(|tick| tick.label).map(plain).collect()
    }

    #[test]
    fn a_count_has_whole_ticks() {
        let axis = Axis { is_whole: true, ..Axis::default() };
        assert_eq!(labels_on(&axis, &[1.0, 3.0]), ["1", "2", "3"]);
        assert_eq!(labels_on(&axis, &[2.0, 20.0]), ["0", "5", "10", "15", "20"]);
    }

    #[test]
    fn ticks_are_round_in_any_range() {
        assert_eq!(labels(&[0.0, 20.0]), ["0", "5", "10", "15", "20"]);
        assert_eq!(labels(&[-0.11, 0.1]), ["−0.10", "−0.05", "0", "0.05", "0.10"]);
        assert_eq!(labels(&[0.008, 0.5]), ["0.01", "0.02", "0.05", "0.1", "0.2", "0.5"]);
        assert_eq!(labels(&[1e-4, 0.1]), ["10^−4^", "10^−3^", "10^−2^", "10^−1^"]);
        for odd in [
            &[][..],
            &[3.0],
            &[0.0],
            &[f64::NAN, f64::INFINITY],
            &[-1e299, 1e299],
            &[1e-310, 1e299],
            &[1.0, 1.0 + 1e-8],
        ] {
            assert!((2..=9).contains(&labels(odd).len()), "{odd:?}: {:?}", labels(odd));
        }
    }
}
