//! The N that formulas may use.

use std::cell::Cell;

use orderpar_math::expression::{Expression, ParseError};

/// The N for which a case is being read.
#[derive(Debug, Default)]
pub(crate) struct Size {
    value: Cell<usize>,
    is_used: Cell<bool>,
}

impl Size {
    pub fn set(&self, size: usize) {
        self.value.set(size);
    }

    pub fn get(&self) -> usize {
        self.value.get()
    }

    /// N, for something that makes the theory depend on it.
    pub fn require(&self) -> usize {
        self.is_used.set(true);
        self.get()
    }

    /// What `read` gives at another `size`.
    pub fn with<T>(&self, size: usize, read: impl FnOnce() -> T) -> T {
        let own = self.value.replace(size);
        let found = read();
        self.set(own);
        found
    }

    /// Whether any formula so far has had `N` in it.
    pub fn is_used(&self) -> bool {
        self.is_used.get()
    }

    /// The formula `text` in `variables`, with this size in place of `N`.
    pub fn parse(
        &self,
        text: &str,
        variables: &[impl AsRef<str>],
    ) -> Result<Expression, ParseError> {
        let (expression, is_used) =
            Expression::parse_with(text, variables, ("N", self.get() as f64))?;
        self.is_used.set(self.is_used() || is_used);
        Ok(expression)
    }

    /// The value of `text`, if it is a formula in `N` and nothing else.
    pub fn evaluate(&self, text: &str) -> Option<f64> {
        let parsed = Expression::parse_with(text, &[""; 0], ("N", self.get() as f64)).ok()?;
        parsed.0.constant().filter(|_| parsed.1)
    }
}
