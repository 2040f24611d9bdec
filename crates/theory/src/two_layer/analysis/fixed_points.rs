//! All the fixed points that Newton's method finds, from the curve and from random starts.

use ndarray::{Array1, Array2};
use orderpar_model::FastVariables;
use orderpar_model::two_layer::TwoLayer;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use serde::Serialize;

use super::newton::{Rest, Search, Stability};
use super::route::Route;
use crate::two_layer::linalg::largest;
use crate::{TheoryError, budget};

/// The most random starts, and the steps that one takes on average.
const STARTS: usize = 1000;
const STEPS_PER_START: f64 = 30.0;

/// How far Newton's method may go from a random start, relative to the state.
const REACH: f64 = 10.0;

/// Order parameters that differ by less are the same.
const SAME: f64 = 1e-3;

/// The fixed points of one network.
#[derive(Debug, Clone, Serialize)]
pub struct FixedPoints {
    /// By decreasing ε_g.
    pub fixed_points: Vec<FixedPoint>,
    /// How many random starts were tried. No search of this kind is sure to be complete.
    pub starts: usize,
}

/// A state at which the drift vanishes.
#[derive(Debug, Clone, Serialize)]
pub struct FixedPoint {
    /// The generalisation error.
    pub eps_g: f64,
    /// The student's overlaps, by rows.
    #[serde(rename = "Q")]
    pub q: Vec<Vec<f64>>,
    /// Those with the teacher.
    #[serde(rename = "R")]
    pub r: Vec<Vec<f64>>,
    /// The second layer.
    pub w: Vec<f64>,
    /// The thresholds.
    pub theta: Vec<f64>,
    /// The real parts of the Jacobian's eigenvalues, in descending order.
    pub eigenvalues: Vec<f64>,
    /// Their imaginary parts, if any has one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub frequencies: Vec<f64>,
    /// How many are positive.
    pub unstable: usize,
    /// How many are zero. Such a point may stand for a family with the same ε_g.
    pub neutral: usize,
}

/// The fixed points, once for all permutations and flips of the units.
pub fn fixed_points(net: &TwoLayer, fast: FastVariables) -> Result<FixedPoints, TheoryError> {
    let mut search = Search::new(net, fast)?;
    let mut found = Found::default();
    Route::of(&search, usize::MAX).rests.into_iter().for_each(|rest| found.add(&search, rest));
    search.equations.allowance += budget::PLATEAU;
    let affordable = budget::PLATEAU / (STEPS_PER_START * search.seconds_per_step);
    let (mut random, mut starts) = (Random::seed_from_u64(0), 0);
    while starts < STARTS.min(affordable as usize) && !search.equations.are_exhausted() {
        starts += 1;
        let start = random_start(&search, &mut random);
        if let Some(rest) = start.and_then(|start| search.rest_near(&search.full, &start, REACH)) {
            found.add(&search, rest);
        }
    }
    let mut fixed_points = found.points;
    fixed_points.sort_by(|a, b| b.eps_g.total_cmp(&a.eps_g));
    Ok(FixedPoints { fixed_points, starts })
}

#[derive(Default)]
struct Found {
    points: Vec<FixedPoint>,
    /// Of each point that was met: numbers that no relabelling of the units changes.
    invariants: Vec<Vec<f64>>,
}

impl Found {
    fn add(&mut self, search: &Search, rest: Rest) {
        let student = &rest.student;
        let parts = [
            student.q.diag().to_vec(),
            Vec::from_iter(student.q.iter().copied()),
            Vec::from_iter(student.r.iter().copied()),
            student.w.clone(),
            student.theta.clone(),
        ];
        let sizes = parts.into_iter().flat_map(|mut part| {
            part.iter_mut().for_each(|it| *it = it.abs());
            part.sort_by(f64::total_cmp);
            part
        });
        let invariants = Vec::from_iter(sizes.chain([rest.eps_g]));
        let is_same = |known: &Vec<f64>| {
            known.iter().zip(&invariants).all(|(a, b)| (a - b).abs() <= SAME * (1.0 + a.abs()))
        };
        if self.invariants.iter().any(is_same) {
            return;
        }
        self.invariants.push(invariants);
        let Some(stability) = search.stability(&search.full, &rest) else { return };
        let point = FixedPoint::new(&rest, &stability);
        let is_family = |known: &FixedPoint| {
            known.neutral.min(point.neutral) > 0
                && known.unstable == point.unstable
                && (known.eps_g - point.eps_g).abs() <= 1e-6 * known.eps_g.abs() + 1e-10
        };
        if !self.points.iter().any(is_family) {
            self.points.push(point);
        }
    }
}

impl FixedPoint {
    fn new(Rest { eps_g, student, .. }: &Rest, stability: &Stability) -> Self {
        let rows = |matrix: &Array2<f64>| matrix.outer_iter().map(|row| row.to_vec()).collect();
        let (eigenvalues, frequencies): (Vec<f64>, Vec<f64>) =
            stability.eigenvalues.iter().copied().unzip();
        Self {
            eps_g: *eps_g,
            q: rows(&student.q),
            r: rows(&student.r),
            w: student.w.clone(),
            theta: student.theta.clone(),
            eigenvalues,
            frequencies: if largest(&frequencies) > stability.resolution {
                frequencies
            } else {
                Vec::new()
            },
            unstable: stability.unstable(),
            neutral: stability.neutral(),
        }
    }
}

/// In most fixed points each unit serves some of the teacher's units alike, and some units are twins.
/// So a start is such a pattern, blurred by a random amount. Half of them then follow the drift for a
/// while, which takes them to where it is slow.
fn random_start(search: &Search, random: &mut Random) -> Option<Array1<f64>> {
    let (equations, layout, net) = (&search.equations, &search.full, search.equations.net);
    let (units, teachers, scale) = (net.students(), net.teachers(), largest(&net.teacher.t).sqrt());
    let mut state = equations.basis.state(&net.student);
    let (blur, mut residuals) =
        (0.6 * random.random::<f64>().powi(2), Array2::zeros((state.rows(), units)));
    let normal = |random: &mut Random| random.sample::<f64, _>(StandardNormal);
    for unit in 0..units {
        let sign = if random.random_bool(0.25) { -1.0 } else { 1.0 };
        let served = Array1::from_shape_simple_fn(teachers, || f64::from(random.random::<bool>()));
        let shares = served * sign * random.random_range(0.3..1.2) / (teachers as f64).sqrt();
        let inside =
            shares.mapv(|share| share + blur * normal(random)).dot(&equations.basis.teacher);
        state.inside.row_mut(unit).assign(&inside);
        residuals.row_mut(unit).map_inplace(|it| *it = blur * scale * normal(random));
        state.w[unit] =
            net.label_scale() * (sign * random.random_range(0.3..1.2) + blur * normal(random));
        state.theta[unit] =
            net.teacher.theta[random.random_range(0..teachers)] + blur * normal(random);
    }
    state.outside = residuals.dot(&residuals.t());
    // The layout drops what does not move.
    let start = search.possible(layout, &layout.pack(state))?;
    if random.random() {
        return Some(start);
    }
    let time = 10_f64.powf(random.random_range(0.0..2.5)) / search.rates.fastest(net).max(1e-9);
    equations.integrate(layout, (0.0, &start), &[time], &[]).states.pop().map(Array1::from)
}
