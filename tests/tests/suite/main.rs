//! Simulation against theory, and the library as a program uses it. One program, since each takes seconds to link.
//!
//! The ignored tests are the large versions, which `.ci/full` runs.

mod agreement;
mod averages;
mod blocks;
mod bumps;
mod calibration;
mod claims;
mod coverage;
mod data;
mod defaults;
mod definitions;
mod diffusion;
mod finite_size;
mod formulas;
mod hostile;
mod inputs;
mod interruption;
mod keys;
mod library;
mod plots;
mod random_experiments;
mod review;
mod rows;
mod typed;
mod verdict;
