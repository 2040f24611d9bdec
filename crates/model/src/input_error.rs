//! The error for bad input.

/// Bad input, with the place, the cause and the remedy.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct InputError {
    message: String,
}

impl InputError {
    /// An error whose `message` already says where it arose.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into() }
    }
}
