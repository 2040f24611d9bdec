//! All the fixed points that Newton's method finds, from the curve and from random starts.

use ndarray::{Array1, Array2};
use orderpar_model::FastVariables;
use orderpar_model::two_layer::TwoLayer;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use serde::Serialize;

use super::newton::{Rest, Search, Stability};
use super::route::Route;
use crate::two_layer::linalg::largest;
use crate::two_layer::state::State;
use crate::{Random, TheoryError, budget};

/// The most random starts.
const STARTS: usize = 1000;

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
    /// The overlaps with the teacher.
    #[serde(rename = "R")]
    pub r: Vec<Vec<f64>>,
    /// The second layer, or the scalars of a typed model in the order of their names.
    pub w: Vec<f64>,
    /// The thresholds.
    pub theta: Vec<f64>,
    /// The real parts of the Jacobian's eigenvalues, in descending order.
    pub eigenvalues: Vec<f64>,
    /// The imaginary parts of the eigenvalues, if any has one.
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
    Route::of(&search, f64::NEG_INFINITY)
        .rests
        .into_iter()
        .for_each(|rest| found.add(&search, rest));
    search.equations.renew(budget::RANDOM_STARTS);
    let (mut random, mut starts) = (Random::seed_from_u64(0), 0);
    while starts < STARTS && !search.equations.are_exhausted() {
        starts += 1;
        // In a large network a symmetric start is far cheaper, and more often leads anywhere.
        let is_symmetric = random.random_bool(1.0 - 2.0 / (2.0 + net.students() as f64));
        let start = pattern(&search, is_symmetric, &mut random);
        let rest = match is_symmetric {
            true => search.symmetric_rest_near(&start, 1e-9, REACH),
            false => from_anywhere(&search, start, &mut random),
        };
        rest.into_iter().for_each(|rest| found.add(&search, rest));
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

/// In most fixed points the units fall into groups, in which each student serves all teachers alike,
/// some with the opposite sign. This is such a pattern, exactly or else blurred by a random amount.
fn pattern(search: &Search, is_exact: bool, random: &mut Random) -> State {
    let (basis, net) = (&search.equations.basis, search.equations.net);
    let (units, teachers) = (net.students(), net.teachers());
    let groups = random.random_range(1..=units.max(teachers));
    let group = |unit: usize| unit.min(groups - 1);
    let mut of_teacher = Vec::from_iter((0..teachers).map(group));
    of_teacher.shuffle(random);
    // For each group and each of two kinds of student: the sizes of A, of P's root and of w.
    let size =
        |_| [(-0.6, 1.2), (0.0, 0.7), (0.3, 1.2)].map(|(low, high)| random.random_range(low..high));
    let sizes = Vec::from_iter((0..2 * groups).map(size));
    let blur = if is_exact { 0.0 } else { 0.6 * random.random::<f64>().powi(2) };
    let mut state = basis.state(&net.student);
    let mut residuals = Array2::zeros((state.rows(), units));
    for unit in 0..units {
        let own =
            if random.random_bool(0.2) { random.random_range(0..groups) } else { group(unit) };
        let [inside, outside, weight] = sizes[2 * own + usize::from(random.random_bool(0.2))];
        let mut blurred = |value: f64| value + blur * random.sample::<f64, _>(StandardNormal);
        let served = of_teacher.iter().filter(|&&it| it == own).count().max(1) as f64;
        let shares =
            of_teacher.iter().map(|&it| blurred(f64::from(it == own) * inside / served.sqrt()));
        state.inside.row_mut(unit).assign(&Array1::from_iter(shares).dot(&basis.teacher));
        for (other, entry) in residuals.row_mut(unit).indexed_iter_mut() {
            *entry = largest(&net.teacher.t).sqrt() * blurred(f64::from(other == unit) * outside);
        }
        // The scalars of a typed model belong to no unit, and keep their start.
        let weight = net.label_scale() * blurred(weight);
        state
            .w
            .iter_mut()
            .skip(unit)
            .take(usize::from(net.typed.is_none()))
            .for_each(|w| *w = weight);
        state.theta[unit] = blurred(
            of_teacher.iter().position(|&it| it == own).map_or(0.0, |n| net.teacher.theta[n]),
        );
    }
    state.outside = residuals.dot(&residuals.t());
    // The layout drops what does not move.
    search.full.unpack(&search.full.pack(state))
}

/// Half of the starts first follow the drift for a while, which takes them to where it is slow.
fn from_anywhere(search: &Search, start: State, random: &mut Random) -> Option<Rest> {
    let (equations, layout) = (&search.equations, &search.full);
    let mut start = search.possible(layout, &layout.pack(start))?;
    if random.random() {
        let time = 10_f64.powf(random.random_range(0.0..2.5))
            / search.rates.fastest(equations.net).max(1e-9);
        start = equations.integrate(layout, (0.0, &start), &[time], &[]).states.pop()?.into();
    }
    search.rest_near(layout, &start, REACH)
}
