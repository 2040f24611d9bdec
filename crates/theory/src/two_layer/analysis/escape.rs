//! How fast a committee can leave its symmetric plateau at a constant rate.
//!
//! On the plateau R is zero across, and the other three drifts vanish. Its rate η rises with P across, so
//! that is varied: its own equation gives η, and Newton's method solves the two along.

use std::convert::Infallible;

use ndarray::{Array1, array};
use orderpar_math::roots::{NewtonStep, newton, refine_grid_minimum};

use super::committee::{Committee, Exchangeable};
use crate::two_layer::differences::jacobian;
use crate::two_layer::linalg::{largest, solve};

/// The equations at one symmetric state.
pub(super) struct Balance {
    /// R along, P along and P across.
    pub state: [f64; 3],
    /// The drifts of the first two, in units that are of order one.
    residuals: Array1<f64>,
    /// The rate at which P across stands still.
    pub eta: f64,
    /// The rate at which a small R across grows.
    pub growth: f64,
}

impl Committee {
    /// The plateau that is left fastest.
    pub fn fastest_escape(&self) -> Option<Balance> {
        // For a vanishing rate P = 0 and r² = 1/(K(2K − 1)) (Saad and Solla 1995).
        let mut unknowns = array![(self.units / (2.0 * self.units - 1.0)).sqrt(), 0.0];
        let (mut gaps, mut roots, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for gap in (0..40).map(|k| 0.003 * 1.2_f64.powi(k)) {
            let Some((root, balance)) = self.fixed_point(gap, unknowns.clone()) else { break };
            unknowns.clone_from(&root);
            gaps.push(gap);
            roots.push(root);
            values.push(-balance.growth);
            if -balance.growth > 0.5 * values.iter().copied().fold(0.0, f64::min) {
                break;
            }
        }
        let at = |gap: f64| {
            let nearest =
                gaps.partition_point(|&known| known < gap).min(roots.len().checked_sub(1)?);
            Some(self.fixed_point(gap, roots[nearest].clone())?.1)
        };
        let value = |gap: f64| at(gap).map_or(f64::INFINITY, |balance| -balance.growth);
        (gaps.len() > 2).then(|| at(refine_grid_minimum(value, &gaps, &values, 30).0))?
    }

    /// Solves for R and P parallel to (1, …, 1) by Newton's method, with the perpendicular P fixed at `gap`.
    fn fixed_point(&self, gap: f64, guess: Array1<f64>) -> Option<(Array1<f64>, Balance)> {
        let balance =
            |x: &Array1<f64>| self.balance(x[0], Exchangeable { along: x[1], across: gap });
        let residuals = |x: &Array1<f64>| Ok::<_, Infallible>(balance(x).residuals);
        let root = newton(guess, 30, |x| {
            let Ok(slopes) = jacobian(residuals, x, &array![1e-6, 1e-6]);
            let correction = solve(&slopes, &balance(x).residuals)?;
            Some(NewtonStep { is_last: largest(&correction) < 1e-8, correction })
        })?;
        let found = balance(&root);
        (found.eta > 0.0 && found.growth > 0.0).then_some((root, found))
    }

    fn balance(&self, r: f64, outside: Exchangeable) -> Balance {
        let terms = self.terms(Exchangeable { along: r, across: 0.0 }, outside);
        let eta = 2.0 * terms.decay.across * outside.across / terms.kick.across;
        let drifts = array![
            terms.source - terms.decay.along * r,
            2.0 * terms.decay.along * outside.along - eta * terms.kick.along
        ];
        Balance {
            state: [r, outside.along, outside.across],
            residuals: drifts * terms.scale.along / self.units,
            eta,
            growth: eta * (terms.specialisation - terms.decay.across),
        }
    }
}
