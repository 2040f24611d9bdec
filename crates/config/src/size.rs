//! The N that formulas may use.

use std::cell::Cell;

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
}
