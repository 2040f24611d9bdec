//! Why the equations of motion do not hold at a state.

use std::fmt;

/// Why the equations do not hold at a state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Refusal(pub &'static str);

impl Refusal {
    pub const DIVERGENCE: Self = Self(crate::DIVERGENCE);
}

impl std::error::Error for Refusal {}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}
