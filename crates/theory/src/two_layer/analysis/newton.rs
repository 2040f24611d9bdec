//! Newton's method for a state at which the drift vanishes, and the stability of that state.

use ndarray::{Array1, Array2, Axis};
use orderpar_math::roots::{NewtonStep, newton};
use orderpar_math::work;
use orderpar_model::two_layer::{Constraint, OrderParameters, Plasticity, TwoLayer};
use orderpar_model::{FastVariables, Feature};

use crate::two_layer::availability::available_equations;
use crate::two_layer::differences::jacobian;
use crate::two_layer::equations::Equations;
use crate::two_layer::layout::Layout;
use crate::two_layer::linalg::{
    eigenvalues, largest, solve_least_norm, symmetric_eigen, symmetric_eigenvalues,
};
use crate::two_layer::rates::Rates;
use crate::two_layer::state::State;
use crate::{TheoryError, budget};

pub(super) const TOO_LONG: &str =
    "the search for fixed points would take too long for this network";

/// Roots of a flat drift are approached only linearly, which takes this many steps.
const ITERATIONS: usize = 50;

/// The longest step, relative to the state. A plateau is a curved valley, and a long step climbs its side.
const LONGEST_STEP: f64 = 0.1;

/// The equations of a network without schedules.
pub(super) struct Search<'a> {
    pub equations: Equations<'a>,
    /// How smooth the drift is, relative to its terms.
    precision: f64,
    pub rates: Rates,
    pub full: Layout,
}

/// A fixed point.
#[derive(Debug, Clone)]
pub(super) struct Rest {
    pub state: State,
    pub eps_g: f64,
    pub student: OrderParameters,
}

/// The eigenvalues of a Jacobian.
pub(super) struct Stability {
    /// Real and imaginary parts, with the largest real part first.
    pub eigenvalues: Vec<(f64, f64)>,
    /// A real part below this is not told from zero.
    pub resolution: f64,
}

impl Stability {
    pub fn unstable(&self) -> usize {
        self.eigenvalues.iter().filter(|it| it.0 > self.resolution).count()
    }

    pub fn neutral(&self) -> usize {
        self.eigenvalues.iter().filter(|it| it.0.hypot(it.1) <= self.resolution).count()
    }
}

impl<'a> Search<'a> {
    pub fn new(net: &'a TwoLayer, fast: FastVariables) -> Result<Self, TheoryError> {
        net.supports(Feature::Analysis(fast)).map_err(TheoryError::Unavailable)?;
        let mut equations = available_equations(net, fast)?;
        if !net.is_steady() {
            return TheoryError::unavailable("a plateau has no fixed height under a schedule");
        }
        let full = Layout::full(net, &equations.basis);
        let size = full.slots().len() as f64;
        // Newton's method takes some five steps, each with a Jacobian and its singular values.
        let drifts = 10.0 * size;
        let solving = 5.0 * work::PRODUCT * size.powi(3);
        if drifts * equations.cost(&full, budget::PLATEAU / drifts) + solving > budget::PLATEAU {
            return TheoryError::unavailable(TOO_LONG);
        }
        // A curve only has to lead Newton's method to the right place.
        let precision = equations.tolerance;
        (equations.tolerance, equations.allowance) = (precision.max(1e-8), budget::PLATEAU);
        Ok(Self { equations, precision, rates: Rates::at(net, 0.0), full })
    }

    /// The length of the drift.
    pub fn speed(&self, layout: &Layout, point: &Array1<f64>) -> Option<f64> {
        let drift = self.equations.drift(layout, point, &self.rates).ok()?;
        Some(drift.dot(&drift).sqrt())
    }

    pub fn is_at_rest(&self, speed: f64) -> bool {
        speed < 10.0 * self.equations.tolerance * self.rates.fastest(self.equations.net)
    }

    /// The fixed point that Newton's method finds in `layout` from `start`, within `reach` times its
    /// size. Steps have the least norm, since fixed points may come in families.
    pub fn rest_near(&self, layout: &Layout, start: &Array1<f64>, reach: f64) -> Option<Rest> {
        let root = newton(start.clone(), ITERATIONS, |point| {
            let has_strayed = largest(&(point - start)) > reach * (1.0 + largest(start));
            let drift =
                self.equations.drift(layout, point, &self.rates).ok().filter(|_| !has_strayed)?;
            let jacobian = self.jacobian(layout, point)?;
            let step = self.equations.charge(|| solve_least_norm(&jacobian, &drift, 1e-8))?;
            let scale = 1.0 + largest(point);
            let next = point - (LONGEST_STEP * scale / largest(&step)).min(1.0) * step;
            let correction = point - self.possible(layout, &next)?;
            let is_last = largest(&correction) < 0.1 * self.precision.sqrt() * scale;
            Some(NewtonStep { correction, is_last })
        })?;
        let state = layout.unpack(&root);
        let (eps_g, student) = self.equations.observe(&state, &self.rates).ok()?;
        let net = self.equations.net;
        let can_vanish = !net.teacher.has_noise() && !net.training.decays();
        let is_zero = can_vanish && eps_g.abs() < 10.0 * self.precision * net.label_scale().powi(2);
        let eps_g = if is_zero { 0.0 } else { eps_g };
        self.is_at_rest(self.speed(layout, &root)?).then_some(Rest { state, eps_g, student })
    }

    /// The fixed point near `state` made symmetric: order parameters within the `gap` of each other become equal,
    /// and stay so. A saddle with many slow directions is missed from any other start.
    pub fn symmetric_rest_near(&self, state: &State, gap: f64, reach: f64) -> Option<Rest> {
        let (net, basis) = (self.equations.net, &self.equations.basis);
        let mut student = basis.order_parameters(state);
        let (own, others) =
            student.q.indexed_iter_mut().partition::<Vec<_>, _>(|((i, k), _)| i == k);
        for entries in [own, others] {
            level(entries.into_iter().map(|it| it.1), gap);
        }
        level(&mut student.r, gap);
        level(student.w.iter_mut().filter(|_| net.training.second_layer != Plasticity::Fixed), gap);
        level(
            student.theta.iter_mut().filter(|_| net.training.thresholds != Plasticity::Fixed),
            gap,
        );
        let layout = Layout::symmetric(net, basis, &student);
        let start = self.possible(&layout, &layout.pack(basis.state(&student)))?;
        self.rest_near(&layout, &start, reach)
    }

    /// The nearest coordinates that vectors can have, at the lengths that a constraint holds.
    pub fn possible(&self, layout: &Layout, point: &Array1<f64>) -> Option<Array1<f64>> {
        let (net, mut state) = (self.equations.net, layout.unpack(point));
        let (values, axes) = symmetric_eigen(&state.outside)?;
        if values[0] < 0.0 {
            state.outside =
                (&axes * &values.mapv(|it| it.max(0.0)).insert_axis(Axis(0))).dot(&axes.t());
        }
        if net.training.constraint == Constraint::Sphere {
            state.rescale(&net.student.q.diag().to_vec());
        }
        Some(layout.pack(state))
    }

    fn jacobian(&self, layout: &Layout, point: &Array1<f64>) -> Option<Array2<f64>> {
        let step = (0.1 * self.precision.sqrt()).max(1e-5);
        let at = |point: &Array1<f64>| {
            let steps = point.mapv(|x| step * (1.0 + x.abs()));
            jacobian(|x| self.equations.drift(layout, x, &self.rates), point, &steps).ok()
        };
        let state = layout.unpack(point);
        let room = 3.0 * step * (1.0 + largest(&state.outside));
        if self.equations.averages().are_analytic()
            || symmetric_eigenvalues(&state.outside)?[0] >= room
        {
            return at(point);
        }
        // The averages end where P is singular. So the differences are taken at two distances inside,
        // and extrapolated: in the distance or, at a kink, in its root.
        let inside = |distance: f64| {
            let outside = &state.outside + distance * Array2::eye(state.rows());
            at(&layout.pack(State { outside, ..state.clone() }))
        };
        let farther = if self.equations.net.has_smooth_steps() { 2.0 } else { 4.0 };
        Some(2.0 * inside(room)? - inside(farther * room)?)
    }

    /// The spectrum of `rest` within `layout`. At a unit that is exactly zero, a kink leaves the drift without any.
    pub fn stability(&self, layout: &Layout, rest: &Rest) -> Option<Stability> {
        let is_smooth = self.equations.net.has_smooth_steps();
        if !is_smooth && rest.student.q.diag().iter().any(|&q| q < 1e-4) {
            return None;
        }
        let jacobian = self.jacobian(layout, &layout.pack(rest.state.clone()))?;
        let mut eigenvalues = eigenvalues(&jacobian)?;
        eigenvalues.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1)));
        // A root that is approached linearly is known to the root of the precision, and so is a rate of zero.
        let resolution =
            (1e3 * self.precision).max(if is_smooth { 1e-6 } else { 1e-4 }) * largest(&jacobian);
        Some(Stability { eigenvalues, resolution })
    }
}

/// Gives the mean size to each run of `values` whose sizes follow one another within the `gap`.
fn level<'a>(values: impl IntoIterator<Item = &'a mut f64>, gap: f64) {
    let mut values = Vec::from_iter(values);
    values.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
    for run in values.chunk_by_mut(|a, b| b.abs() - a.abs() <= gap) {
        // A run that reaches down to zero has no sign to keep.
        let is_signed = run[0].abs() > 0.5 * gap;
        let total: f64 = run.iter().map(|it| if is_signed { it.abs() } else { **it }).sum();
        let mean = total / run.len() as f64;
        run.iter_mut().for_each(|it| **it = if is_signed { mean.copysign(**it) } else { mean });
    }
}
