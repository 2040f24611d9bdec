//! Tests that set simulation against theory.
