//! Timings against a plain baseline.
