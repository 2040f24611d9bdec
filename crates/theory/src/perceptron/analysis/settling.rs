//! What the schedules do at large α.

use orderpar_model::perceptron::Perceptron;

use crate::perceptron::timeline::{controls, just_after};

/// The α at which a schedule counts as having reached its limit.
pub(super) const LATE: f64 = 1e30;
/// Jumps are looked for up to here.
const HORIZON: f64 = 1e12;

pub(super) struct Settling {
    /// Zero if there is none.
    pub last_breakpoint: f64,
    /// An α after which the equations no longer depend on α.
    pub constant_from: Option<f64>,
}

impl Settling {
    /// Fails, with the reason, if a schedule leaves its range or never stops going up and down.
    pub fn of(perceptron: &Perceptron) -> Result<Self, String> {
        for (key, values) in controls(perceptron, &probes(1e6, HORIZON)) {
            // An experiment's schedules are only checked up to its last α.
            let range = match key.trim_start_matches("assumed_") {
                "flip_probability" => 0.0..=0.5,
                "weight_overlap" => 0.0..=1.0,
                "modulation" => f64::MIN..=f64::MAX,
                _ => 0.0..=f64::MAX,
            };
            if !values.iter().all(|value| range.contains(value)) {
                return Err(format!("{key} leaves its range at large alpha"));
            }
            let rises: Vec<bool> = values
                .windows(2)
                .filter(|pair| (pair[1] - pair[0]).abs() > 1e-9 * pair[0].abs())
                .map(|pair| pair[1] > pair[0])
                .collect();
            if rises.windows(2).filter(|pair| pair[0] != pair[1]).count() > 4 {
                return Err(format!("{key} keeps oscillating, so eps_g has no law at large alpha"));
            }
        }
        let last_breakpoint = perceptron.breakpoints(HORIZON).pop().unwrap_or(0.0);
        let is_constant_from = |&alpha: &f64| {
            let controls = controls(perceptron, &probes(just_after(alpha).max(1e-3), LATE));
            controls.iter().all(|(_, values)| values.iter().all(|value| *value == values[0]))
        };
        let constant_from =
            [last_breakpoint, last_breakpoint + 1e4].into_iter().find(is_constant_from);
        Ok(Self { last_breakpoint, constant_from })
    }
}

/// A geometric sequence whose ratio keeps in step with no likely period.
fn probes(first: f64, last: f64) -> Vec<f64> {
    std::iter::successors(Some(first), |alpha| Some(1.371 * alpha))
        .take_while(|&alpha| alpha <= last)
        .collect()
}
