//! The theory of two-layer networks.
