//! The saddle points at which the learning curve lingers, and the point where it ends.

use ndarray::Array1;
use orderpar_model::FastVariables;
use orderpar_model::two_layer::{Architecture, OrderParameters, TwoLayer};
use rand::{Rng, SeedableRng};
use serde::Serialize;

use super::newton::{Rest, Search, TOO_LONG};
use crate::two_layer::layout::Layout;
use crate::two_layer::linalg::largest;
use crate::{Random, TheoryError};

/// The curve is inspected at α that grow by this factor, up to a million relaxation times.
const GROWTH: f64 = 1.1;
const INSPECTIONS: i32 = 146;

/// How far from a slow point its fixed point is looked for, relative to the state.
const REACH: f64 = 0.5;

/// Order parameters this close are taken for equal, where Newton's method needs a symmetric start.
const GAPS: [f64; 2] = [0.01, 0.05];

/// A saddle point at which the learning curve lingers.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Plateau {
    /// The generalisation error at the saddle.
    pub eps_g: f64,
    /// The largest real part of an eigenvalue of the Jacobian there.
    pub lambda_u: f64,
    /// About where the curve comes to it, or is slowest near it.
    pub alpha: f64,
}

/// What the curve visits.
#[derive(Default)]
pub(super) struct Route {
    pub plateaus: Vec<Plateau>,
    /// ε_g at the stable point where it ends.
    pub end: Option<f64>,
    /// Why it has none.
    pub no_end: &'static str,
    /// Each fixed point that was found from it.
    pub rests: Vec<Rest>,
}

/// A point of the learning curve.
struct Visit {
    alpha: f64,
    coordinates: Array1<f64>,
    eps_g: f64,
    speed: f64,
}

/// The plateau that finite networks spend the longest on, before ε_g falls to `level`. If none lies
/// above that, it is the first.
///
/// Their fluctuations break any symmetry of the start, so they pass the saddle on which the theory
/// would stay, and may come to a slower one. A tiny seed stands in for them.
pub fn plateau(
    net: &TwoLayer,
    fast: FastVariables,
    level: f64,
) -> Result<Option<Plateau>, TheoryError> {
    /// The cosine that chance gives at N = 1e12.
    const SEED: f64 = 1e-6;
    let mut seeded = net.clone();
    let OrderParameters { q, r, .. } = &mut seeded.student;
    let mut random = Random::seed_from_u64(0);
    for ((i, n), overlap) in r.indexed_iter_mut() {
        if net.architecture == Architecture::Full || i == n {
            q[[i, i]] += SEED * (q[[i, i]] + SEED);
            *overlap +=
                SEED * (q[[i, i]] * net.teacher.t[[n, n]]).sqrt() * random.random_range(-0.2..0.2);
        }
    }
    let route = Route::of(&Search::new(&seeded, fast)?, level);
    let above = route.plateaus.iter().filter(|it| it.eps_g > level);
    match above.min_by(|a, b| a.lambda_u.total_cmp(&b.lambda_u)).or(route.plateaus.first()) {
        None if route.no_end == TOO_LONG => TheoryError::unavailable(TOO_LONG),
        found => Ok(found.copied()),
    }
}

impl Route {
    /// Follows the curve until it ends, or has shown a plateau and an ε_g below `level`.
    ///
    /// Wherever the order parameters move slowest, Newton's method looks for a fixed point. It is a
    /// plateau if it is unstable, ε_g is within a tenth of it, and ln ε_g changes by less than λ_u/4 per α.
    pub fn of(search: &Search, level: f64) -> Self {
        let mut route = Self { no_end: "the curve comes to no fixed point", ..Self::default() };
        if route.follow(search, level).is_none() && search.equations.are_exhausted() {
            route.no_end = TOO_LONG;
        }
        route
    }

    fn follow(&mut self, search: &Search, level: f64) -> Option<()> {
        let (equations, net) = (&search.equations, search.equations.net);
        let layout = &Layout::symmetric(net, &equations.basis, &net.student);
        let visit = |alpha: f64, coordinates: Array1<f64>| {
            let (eps_g, _) = equations.observe(&layout.unpack(&coordinates), &search.rates).ok()?;
            Some(Visit { alpha, speed: search.speed(layout, &coordinates)?, coordinates, eps_g })
        };
        let fastest = Some(search.rates.fastest(net)).filter(|&rate| rate > 0.0)?;
        let mut here = visit(0.0, layout.pack(equations.basis.state(&net.student)))?;
        let mut was_slowing = true;
        for inspection in 0..INSPECTIONS {
            let alpha = GROWTH.powi(inspection) / fastest;
            let mut solution =
                equations.integrate(layout, (here.alpha, &here.coordinates), &[alpha], &[]);
            let next = visit(alpha, solution.states.pop()?.into())?;
            let flatness = (next.eps_g / here.eps_g).abs().ln().abs() / (next.alpha - here.alpha);
            let is_slowing = next.speed < here.speed;
            if search.is_at_rest(next.speed) || inspection + 1 == INSPECTIONS {
                let rest = search.rest_near(layout, &next.coordinates, REACH);
                if rest.is_some_and(|rest| self.ends_at(search, layout, rest, &next)) {
                    break;
                }
            // No eigenvalue is large enough for a steeper stretch to count.
            } else if was_slowing && !is_slowing && flatness < 0.1 * fastest {
                let (known, state) = (self.plateaus.len(), layout.unpack(&here.coordinates));
                let plain =
                    std::iter::once_with(|| search.rest_near(layout, &here.coordinates, REACH));
                let symmetric =
                    GAPS.into_iter().map(|gap| search.symmetric_rest_near(&state, gap, REACH));
                for rest in plain.chain(symmetric).flatten() {
                    self.add(search, rest, &here, flatness);
                    if self.plateaus.len() > known {
                        break;
                    }
                }
            }
            if !self.plateaus.is_empty() && next.eps_g < level {
                break;
            }
            (here, was_slowing) = (next, is_slowing);
        }
        Some(())
    }

    /// Takes in a fixed point that was found from `visit`, and tells whether it is unstable.
    fn add(&mut self, search: &Search, rest: Rest, visit: &Visit, flatness: f64) -> bool {
        let (eps_g, stability) = (rest.eps_g, search.stability(&search.full, &rest));
        self.rests.push(rest);
        let Some(stability) = stability.filter(|it| it.unstable() > 0) else { return false };
        let lambda_u = stability.eigenvalues[0].0;
        let is_near = (visit.eps_g / eps_g - 1.0).abs() < 0.1 && flatness < 0.25 * lambda_u;
        let is_new =
            self.plateaus.last().is_none_or(|last| (last.eps_g / eps_g - 1.0).abs() > 1e-6);
        self.plateaus.extend((is_near && is_new).then_some(Plateau {
            eps_g,
            lambda_u,
            alpha: visit.alpha,
        }));
        true
    }

    /// Adds the fixed point at which the curve is at rest. Tells whether it stays there, within its `layout`.
    fn ends_at(&mut self, search: &Search, layout: &Layout, rest: Rest, visit: &Visit) -> bool {
        let distance = largest(&(layout.pack(rest.state.clone()) - &visit.coordinates));
        let stays = distance < 0.1 * (1.0 + largest(&visit.coordinates))
            && search.stability(layout, &rest).is_none_or(|it| it.unstable() == 0);
        let eps_g = rest.eps_g;
        match (stays, self.add(search, rest, visit, 0.0)) {
            (true, false) => self.end = Some(eps_g),
            (true, true) => {
                self.no_end = "a symmetry of the start keeps the curve on a saddle; break it, as with \
                               `student.R = { normal = 1e-3 }`";
            }
            (false, _) => {}
        }
        stays
    }
}
