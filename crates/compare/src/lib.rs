//! Internal to orderpar: ensemble statistics, finite-size fits and the verdict.
