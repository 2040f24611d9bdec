//! Interval arithmetic: bounds on an expression while its variables range over a box.

use std::f64::consts::{FRAC_PI_2, TAU};

use super::tree::{Binary, Unary};

/// A range that holds every value taken, up to round-off.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    const EVERYTHING: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    pub fn point(x: f64) -> Self {
        Self::between(x, x)
    }

    pub fn between(a: f64, b: f64) -> Self {
        if a.is_nan() || b.is_nan() {
            Self::EVERYTHING
        } else {
            Self { low: a.min(b), high: a.max(b) }
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn is_point(self) -> bool {
        self.low == self.high
    }

    pub fn holds_zero(self) -> bool {
        self.low <= 0.0 && 0.0 <= self.high
    }

    /// Whether the two ranges meet without both standing still.
    pub fn may_cross(self, other: Self) -> bool {
        self.low <= other.high && other.low <= self.high && !(self.is_point() && other.is_point())
    }

    fn monotonic(self, function: impl Fn(f64) -> f64) -> Self {
        Self::between(function(self.low), function(self.high))
    }

    /// For a function that is monotonic on each side of zero.
    fn monotonic_by_side(self, function: impl Fn(f64) -> f64) -> Self {
        let ends = self.monotonic(&function);
        if self.holds_zero() {
            ends.union(Self::between(function(-0.0), function(0.0)))
        } else {
            ends
        }
    }

    /// For a sine wave of period 2π with a maximum at `crest`.
    fn wave(self, function: impl Fn(f64) -> f64, crest: f64) -> Self {
        let passes = |phase: f64| ((self.low - phase) / TAU).ceil() * TAU + phase <= self.high;
        let ends = self.monotonic(function);
        Self {
            low: if passes(crest + TAU / 2.0) { -1.0 } else { ends.low.max(-1.0) },
            high: if passes(crest) { 1.0 } else { ends.high.min(1.0) },
        }
    }

    pub fn unary(self, operation: Unary) -> Self {
        let function = |x| operation.apply(x);
        match operation {
            Unary::Square | Unary::Abs => self.monotonic_by_side(function),
            Unary::Sqrt | Unary::Ln => self.monotonic(|x| function(x.max(0.0))),
            Unary::Sin => self.wave(function, FRAC_PI_2),
            Unary::Cos => self.wave(function, 0.0),
            Unary::Asin | Unary::Acos => self.monotonic(|x| function(x.clamp(-1.0, 1.0))),
            Unary::Hermite(degree) => {
                let next = |(lower, value): (Self, Self), k: u8| {
                    let back = lower.binary(Binary::Multiply, Self::point(k.into()));
                    (value, self.binary(Binary::Multiply, value).binary(Binary::Subtract, back))
                };
                (0..degree).fold((Self::point(0.0), Self::point(1.0)), next).1
            }
            _ => self.monotonic(function),
        }
    }

    pub fn binary(self, operation: Binary, other: Self) -> Self {
        let along = |b: f64| self.monotonic(|a| operation.apply(a, b));
        let corners = || along(other.low).union(along(other.high));
        match operation {
            Binary::Divide if other.holds_zero() && !other.is_point() => Self::EVERYTHING,
            Binary::Power if other.is_point() && other.low.fract() == 0.0 => {
                self.monotonic_by_side(|a| operation.apply(a, other.low))
            }
            Binary::Power if self.low < 0.0 => Self::EVERYTHING,
            Binary::Equal | Binary::NotEqual if self.may_cross(other) => Self::between(0.0, 1.0),
            _ => corners(),
        }
    }
}
