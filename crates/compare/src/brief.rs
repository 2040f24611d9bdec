//! Numbers for people to read. Files for programs keep every digit.

use std::fmt;

/// Shows four significant digits, without trailing zeros.
#[derive(Debug, Clone, Copy)]
pub struct Brief(pub f64);

impl fmt::Display for Brief {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rounded = format!("{:.3e}", self.0).parse().unwrap_or(self.0) + 0.0;
        let is_plain = rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs());
        f.pad(&if is_plain { rounded.to_string() } else { format!("{rounded:e}") })
    }
}
