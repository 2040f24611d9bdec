//! Numbers for people to read. Files for programs keep every digit.

use std::fmt;

use orderpar_model::numbers::rounded;

/// Shows four significant digits, without trailing zeros.
#[derive(Debug, Clone, Copy)]
pub struct Brief(pub f64);

impl fmt::Display for Brief {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = rounded(self.0, 4) + 0.0;
        let is_plain = value == 0.0 || (1e-3..1e6).contains(&value.abs());
        f.pad(&if is_plain { value.to_string() } else { format!("{value:e}") })
    }
}
