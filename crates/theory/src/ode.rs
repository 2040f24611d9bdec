//! Adaptive integration of ordinary differential equations.
