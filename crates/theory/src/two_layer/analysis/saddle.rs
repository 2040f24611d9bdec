//! The saddle point behind a plateau of the learning curve.

use ndarray::{Array1, Array2};
use orderpar_math::roots::{NewtonStep, newton};
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::{FastVariables, Feature};

use crate::two_layer::availability::available_equations;
use crate::two_layer::differences::jacobian;
use crate::two_layer::equations::Equations;
use crate::two_layer::layout::Layout;
use crate::two_layer::linalg::{growth_rate, largest, solve_least_norm};
use crate::two_layer::rates::Rates;
use crate::{TheoryError, budget};

/// The curve is inspected at α that grow by this factor, up to a million relaxation times.
const GROWTH: f64 = 1.2;
const INSPECTIONS: i32 = 76;
const TOO_LONG: &str = "the search for a plateau would take too long for this network";

/// A saddle point at which the learning curve lingers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Plateau {
    /// The generalisation error at the saddle.
    pub eps_g: f64,
    /// The largest real part of an eigenvalue of the Jacobian there.
    pub lambda_u: f64,
}

/// A point of the learning curve.
struct Visit {
    alpha: f64,
    coordinates: Array1<f64>,
    eps_g: f64,
    speed: f64,
}

struct Search<'a> {
    equations: Equations<'a>,
    /// How smooth the drift is, relative to its terms.
    precision: f64,
    rates: Rates,
    /// The coordinates that the curve moves in.
    symmetric: Layout,
    full: Layout,
}

/// The first plateau that the start leads to, if there is one.
///
/// Wherever the order parameters move slowest, Newton's method looks for a fixed point. It counts
/// if it is unstable, ε_g is within a tenth of it, and ln ε_g changes by less than λ_u/10 per α.
pub fn plateau(net: &TwoLayer, fast: FastVariables) -> Result<Option<Plateau>, TheoryError> {
    net.supports(Feature::Analysis(fast)).map_err(TheoryError::Unavailable)?;
    let mut equations = available_equations(net, fast)?;
    if net.schedules().iter().any(|(_, schedule)| schedule.constant().is_none()) {
        return TheoryError::unavailable("a plateau has no fixed height under a schedule");
    }
    let full = Layout::full(net, &equations.basis);
    let size = full.slots().len() as f64;
    let seconds = 2.0 * size * equations.cost(full.pairs().len()) + 2e-9 * size.powi(3);
    if 5.0 * seconds > budget::PLATEAU {
        return TheoryError::unavailable(TOO_LONG);
    }
    let symmetric = Layout::symmetric(net, &equations.basis, &net.student);
    // The curve only has to lead Newton's method to the right place.
    let precision = equations.tolerance;
    (equations.tolerance, equations.allowance) = (precision.max(1e-8), budget::PLATEAU);
    let search = Search { equations, precision, rates: Rates::at(net, 0.0), symmetric, full };
    match search.run() {
        None if search.equations.are_exhausted() => TheoryError::unavailable(TOO_LONG),
        found => Ok(found),
    }
}

impl Search<'_> {
    fn run(&self) -> Option<Plateau> {
        let (net, layout) = (self.equations.net, &self.symmetric);
        let fastest = Some(self.rates.fastest(net)).filter(|&rate| rate > 0.0)?;
        let mut here = self.visit(0.0, layout.pack(self.equations.basis.state(&net.student)))?;
        let (first_eps_g, mut was_slowing) = (here.eps_g, true);
        for inspection in 0..INSPECTIONS {
            let alpha = GROWTH.powi(inspection) / fastest;
            let mut solution =
                self.equations.integrate(layout, (here.alpha, &here.coordinates), &[alpha], &[]);
            let next = self.visit(alpha, solution.states.pop()?.into())?;
            if next.eps_g < 1e-7 * first_eps_g.max(1e-5) {
                return None;
            }
            let flatness = (next.eps_g / here.eps_g).ln().abs() / (next.alpha - here.alpha);
            if self.is_at_rest(&next) || inspection + 1 == INSPECTIONS {
                return self.saddle_near(&next, flatness);
            }
            let is_slowing = next.speed < here.speed;
            // No eigenvalue is large enough for a steeper stretch to count.
            if was_slowing && !is_slowing && flatness < 0.1 * fastest {
                let found = self.saddle_near(&here, flatness);
                if found.is_some() {
                    return found;
                }
            }
            (here, was_slowing) = (next, is_slowing);
        }
        None
    }

    fn visit(&self, alpha: f64, coordinates: Array1<f64>) -> Option<Visit> {
        let drift = self.equations.drift(&self.symmetric, &coordinates, &self.rates).ok()?;
        let state = self.symmetric.unpack(&coordinates);
        let (eps_g, _) = self.equations.observe(&state, &self.rates).ok()?;
        Some(Visit { alpha, coordinates, eps_g, speed: drift.dot(&drift).sqrt() })
    }

    fn jacobian(&self, layout: &Layout, point: &Array1<f64>) -> Option<Array2<f64>> {
        let steps = point.mapv(|x| (0.1 * self.precision.sqrt()).max(1e-5) * (1.0 + x.abs()));
        jacobian(|x| self.equations.drift(layout, x, &self.rates), point, &steps).ok()
    }

    fn saddle_near(&self, visit: &Visit, flatness: f64) -> Option<Plateau> {
        let root = self.fixed_point(visit)?;
        let state = self.symmetric.unpack(&root.coordinates);
        // At a unit that is exactly zero, a kink leaves the drift without a Jacobian.
        let lengths = self.equations.basis.order_parameters(&state).q.into_diag();
        if !self.equations.net.unit.is_smooth() && lengths.iter().any(|&q| q < 1e-4) {
            return None;
        }
        let jacobian = self.jacobian(&self.full, &self.full.pack(state))?;
        let lambda_u = growth_rate(&jacobian)?;
        let is_unstable = lambda_u > 1e3 * self.precision * largest(&jacobian);
        let is_near = (visit.eps_g / root.eps_g - 1.0).abs() < 0.1 && flatness < 0.1 * lambda_u;
        (is_unstable && is_near).then_some(Plateau { eps_g: root.eps_g, lambda_u })
    }

    /// Newton's method with steps of least norm, since fixed points may come in families. The drift
    /// need not fall at every step: a plateau is a curved valley, and a long step climbs its side.
    fn fixed_point(&self, from: &Visit) -> Option<Visit> {
        let start = &from.coordinates;
        let root = newton(start.clone(), 20, |point| {
            let has_strayed = largest(&(point - start)) > 0.5 * (1.0 + largest(start));
            let drift = self
                .equations
                .drift(&self.symmetric, point, &self.rates)
                .ok()
                .filter(|_| !has_strayed)?;
            let step = solve_least_norm(&self.jacobian(&self.symmetric, point)?, &drift, 1e-8)?;
            let size = largest(&step) / (1.0 + largest(point));
            Some(NewtonStep {
                correction: (0.1 / size).min(1.0) * step,
                is_last: size < 0.1 * self.precision.sqrt(),
            })
        })?;
        self.visit(from.alpha, root).filter(|root| self.is_at_rest(root))
    }

    fn is_at_rest(&self, visit: &Visit) -> bool {
        visit.speed < 10.0 * self.equations.tolerance * self.rates.fastest(self.equations.net)
    }
}
