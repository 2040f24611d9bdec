//! Numbers for people to read. Files for programs keep every digit.

use std::fmt;

use orderpar_math::numbers::rounded;

/// Shows four significant digits, without trailing zeros.
#[derive(Debug, Clone, Copy)]
pub struct Brief(pub f64);

/// Shows a value to the second digit of the uncertainty that follows it, and never less than
/// [`Brief`] does.
#[derive(Debug, Clone, Copy)]
pub struct Precise(pub f64, pub f64);

/// Shows the α of a record, which is a ratio of whole numbers, to the six digits that tell it apart.
#[derive(Debug, Clone, Copy)]
pub struct Alpha(pub f64);

/// A spread below this share of a value is round-off, and earns it no more digits.
const ROUND_OFF: f64 = 1e-13;

impl fmt::Display for Brief {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&shown(self.0, 4))
    }
}

impl fmt::Display for Alpha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        rounded(self.0, 6).fmt(f)
    }
}

impl fmt::Display for Precise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(value, uncertainty) = *self;
        let decade = |number: f64| number.abs().log10().floor();
        let is_known = uncertainty > ROUND_OFF * value.abs();
        let digits = if is_known { decade(value) - decade(uncertainty) + 2.0 } else { 0.0 };
        f.pad(&shown(value, digits.max(4.0) as usize))
    }
}

fn shown(value: f64, digits: usize) -> String {
    let value = rounded(value, digits) + 0.0;
    let is_plain = value == 0.0 || (1e-3..1e6).contains(&value.abs());
    if is_plain { value.to_string() } else { format!("{value:e}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_has_the_digits_that_its_error_needs() {
        for (value, error, expected) in [
            (0.123_456_789, 2.1e-6, "0.1234568"),
            (1_234.567_89, 0.031, "1234.568"),
            (1.234_567_89e-7, 5e-12, "1.234568e-7"),
            (0.123_456_789, 0.02, "0.1235"),
            (0.123_456_789, 1e-17, "0.1235"),
            (0.123_456_789, f64::NAN, "0.1235"),
            (0.0, 1e-9, "0"),
        ] {
            assert_eq!(Precise(value, error).to_string(), expected);
        }
    }
}
