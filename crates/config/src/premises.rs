//! What is read first, because the keys of a model depend on it.

use orderpar_model::Init;

/// What the keys of a model are read against.
pub(crate) struct Premises {
    /// The seed of drawn values.
    pub seed: u64,
    /// A shared start counts as random until it has been drawn.
    pub init: Init,
    /// The last α.
    pub end: f64,
}
