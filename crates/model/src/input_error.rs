//! The error for bad input.

/// Bad input, with the place, the cause and the remedy.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct InputError {
    message: String,
    key: Option<String>,
}

impl InputError {
    /// An error whose `message` already says where it arose.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), key: None }
    }

    /// Blames `key`.
    #[must_use]
    pub fn at(self, key: &str) -> Self {
        Self { key: Some(key.to_owned()), ..self }
    }

    /// The key that is to blame, such as `training.eta`, if one is.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }
}
