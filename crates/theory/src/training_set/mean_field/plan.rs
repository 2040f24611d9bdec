//! How much to compute. The sizes must be chosen before the work is done, so its operations are
//! counted in advance, in the seconds of [`work`].

use orderpar_math::work::{self, EVALUATION, PRODUCT};

use crate::budget;
use crate::training_set::description::Description;

/// The numbers that one replica may hold in memory.
const MOST_NUMBERS: f64 = 2.5e7;
/// The visits in a unit of α, over all replicas, that give errors of about 1.5%.
const GOOD_TOTAL: f64 = 1.2e5;
/// The visits that give errors of about 0.5%, beyond which the error of the step dominates.
const LARGEST_TOTAL: f64 = 1e6;
/// Below these sizes of a population, its errors are no longer of first order.
const LEAST_SIZE: f64 = 800.0;
const LEAST_EXAMPLES: f64 = 200.0;
/// With fewer replicas, Student's interval is much wider than the normal one.
const LEAST_REPLICAS: usize = 8;
/// With more, it gains next to nothing, so they are added only if memory calls for them.
const MOST_CHEAP_REPLICAS: f64 = 24.0;
/// The share of the cost of the visits that finer steps, or more replicas, may add.
const SPARE_SHARE: f64 = 0.25;
/// The most parts that a cell is cut into. The kernels cost their cube.
const MOST_PARTS: usize = 4;

pub struct Plan {
    pub ratio: f64,
    pub replicas: usize,
    /// The visits in a unit of α, for each population.
    pub size: f64,
    /// Into how many parts each of the pilot's cells is cut.
    pub parts: usize,
}

pub struct Costs {
    pub ratio: f64,
    students: f64,
    teachers: f64,
    probed: f64,
    kick_seconds: f64,
    row_seconds: f64,
}

impl Costs {
    pub fn new<L: Description>(description: &L, ratio: f64) -> Self {
        let (students, teachers) = description.start().inside.dim();
        Self {
            ratio,
            students: students as f64,
            teachers: teachers as f64,
            probed: L::PROBED,
            kick_seconds: description.kick_seconds(),
            row_seconds: work::trial(budget::MEAN_FIELD, || description.first_row()),
        }
    }

    pub fn least_size(&self) -> f64 {
        LEAST_SIZE.max(LEAST_EXAMPLES / self.ratio)
    }

    /// Whether the cheapest plan reaches `alpha` in so many `cells`.
    pub fn affords(&self, alpha: f64, cells: usize) -> bool {
        let replica = self.least_size() * self.visit_seconds(alpha) + self.grid_seconds(cells);
        LEAST_REPLICAS as f64 * replica <= budget::MEAN_FIELD
            && self.least_size() * self.numbers(alpha) <= MOST_NUMBERS
    }

    /// How far towards `end` the visits alone can be afforded.
    pub fn reach(&self, end: f64) -> f64 {
        let shorter = std::iter::successors(Some(end), |alpha| Some(0.98 * alpha));
        let mut worthwhile = shorter.take_while(|&alpha| alpha > 1e-6 * end.min(1.0));
        worthwhile.find(|&alpha| self.affords(alpha, 0)).unwrap_or(0.0)
    }

    /// The plan for so many `cells` up to `end`, which [`Self::affords`] allows.
    pub fn plan(&self, end: f64, cells: usize) -> Plan {
        let visits = self.visit_seconds(end).max(1e-12);
        let total = self.total_size(end, visits, cells);
        // Finer steps, then more replicas, for as long as they add little to the cost.
        let spare = SPARE_SHARE * total * visits;
        let is_cheap =
            |parts: &usize| LEAST_REPLICAS as f64 * self.grid_seconds(parts * cells) <= spare;
        let parts = (2..=MOST_PARTS).rev().find(is_cheap).unwrap_or(1);
        let grid = self.grid_seconds(parts * cells);

        let (least_size, largest_size) = (self.least_size(), MOST_NUMBERS / self.numbers(end));
        let cheap_replicas = (spare / grid).min(MOST_CHEAP_REPLICAS);
        let wanted = cheap_replicas.max(total / largest_size);
        let possible = (budget::MEAN_FIELD / (grid + visits * least_size)).min(total / least_size);
        let replicas = wanted.min(possible).max(LEAST_REPLICAS as f64).floor();

        let affordable_size = (budget::MEAN_FIELD / replicas - grid) / visits;
        let size = (total / replicas).min(affordable_size).min(largest_size).max(least_size);
        Plan { ratio: self.ratio, replicas: replicas as usize, size, parts }
    }

    /// The sum of the sizes of one population from each replica, each of which costs `visits`.
    fn total_size(&self, end: f64, visits: f64, cells: usize) -> f64 {
        let populations = JOINED[0] as f64;
        // A short window has few visits, unless the size makes up for it.
        let most = LARGEST_TOTAL / end.clamp(1e-6, 1.0);
        let wanted =
            (budget::SHORT_MEAN_FIELD / visits).clamp(GOOD_TOTAL / populations, most / populations);
        wanted.min((budget::MEAN_FIELD - LEAST_REPLICAS as f64 * self.grid_seconds(cells)) / visits)
    }

    /// The cost of a replica's visits and probes up to `alpha`, over the size of a population.
    fn visit_seconds(&self, alpha: f64) -> f64 {
        let (units, rows) = (self.students, self.students * alpha / self.ratio);
        // The random numbers, each unit's kick and fields, the teacher's label, and the
        // echo of the `rows` earlier visits, whose triangular solve is quadratic in their number.
        let visit = 2.5 * EVALUATION
            + units * (self.kick_seconds + PRODUCT * (10.0 * units + 2.0 * self.teachers))
            + 0.2 * self.teachers * self.kick_seconds
            + (units + 1.0) * rows * PRODUCT * (4.0 + 0.05 * rows);
        (JOINED[0] * JOINED.len()) as f64 * (1.0 + self.probed) * alpha * visit
    }

    /// The cost of a replica's kernels and rows.
    fn grid_seconds(&self, cells: usize) -> f64 {
        let rows = self.students * (JOINED[0] * cells) as f64;
        let observations = JOINED.iter().sum::<usize>() * cells.min(60);
        // The triangular kernels have a row for each unit and step.
        rows * rows * PRODUCT * (0.35 * rows + 10.0 * self.students)
            + observations as f64 * self.row_seconds
    }

    /// The numbers that a replica holds, over the size of a population.
    fn numbers(&self, alpha: f64) -> f64 {
        let units = self.students;
        let visit = units * (units * (0.5 * alpha / self.ratio + 2.0) + 6.0) + self.teachers + 4.0;
        JOINED[0] as f64 * alpha * visit
    }
}

/// How many populations each run of a level joins, which is also its steps in a cell.
pub(super) const JOINED: [usize; 3] = [4, 2, 1];
