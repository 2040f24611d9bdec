//! How much to compute. Costs come from a formula and never from a clock, so that the result is the
//! same on every machine. They are in rough seconds on one core.

use super::JOINED;
use super::learner::Learner;

/// What any curve may cost, if that makes it more accurate.
const SHORT_SECONDS: f64 = 1.4;
/// What no curve may exceed.
const MOST_SECONDS: f64 = 15.0;
/// The numbers that one replica may hold in memory.
const MOST_NUMBERS: f64 = 2.5e7;
/// The visits in a unit of α, over all replicas, that give errors of about 1.5%.
const GOOD_TOTAL: f64 = 1.2e5;
const LARGEST_TOTAL: f64 = 1e6;
/// Below these sizes of a population, its errors are no longer of first order.
const LEAST_SIZE: f64 = 800.0;
const LEAST_EXAMPLES: f64 = 200.0;
const LEAST_REPLICAS: usize = 8;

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
    pub fn new<L: Learner>(learner: &L, ratio: f64) -> Self {
        let (students, teachers) = learner.start().inside.dim();
        let (kick_seconds, row_seconds) = learner.seconds();
        Self {
            ratio,
            students: students as f64,
            teachers: teachers as f64,
            probed: L::PROBED,
            kick_seconds,
            row_seconds,
        }
    }

    pub fn least_size(&self) -> f64 {
        LEAST_SIZE.max(LEAST_EXAMPLES / self.ratio)
    }

    /// Whether the cheapest plan reaches `alpha` in so many `cells`.
    pub fn affords(&self, alpha: f64, cells: usize) -> bool {
        let replica = self.least_size() * self.visit_seconds(alpha) + self.grid_seconds(cells);
        LEAST_REPLICAS as f64 * replica <= MOST_SECONDS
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
        let (least, populations) = (LEAST_REPLICAS as f64, JOINED[0] as f64);
        let visits = self.visit_seconds(end).max(1e-12);
        // A short window has few visits, unless the size makes up for it.
        let most = LARGEST_TOTAL / end.clamp(1e-6, 1.0);
        let wanted = (SHORT_SECONDS / visits).clamp(GOOD_TOTAL / populations, most / populations);
        let total = wanted.min((MOST_SECONDS - least * self.grid_seconds(cells)) / visits);

        // Finer steps, then more replicas, for as long as they add little to the cost.
        let spare = 0.25 * total * visits;
        let is_cheap = |parts: &usize| least * self.grid_seconds(parts * cells) <= spare;
        let parts = (2..=4).rev().find(is_cheap).unwrap_or(1);
        let grid = self.grid_seconds(parts * cells);
        let largest = MOST_NUMBERS / self.numbers(end);
        let replicas = (spare / grid)
            .min(3.0 * least)
            .max(total / largest)
            .min(MOST_SECONDS / (grid + visits * self.least_size()))
            .min(total / self.least_size())
            .max(least)
            .floor();
        let size = (total / replicas).min((MOST_SECONDS / replicas - grid) / visits).min(largest);
        Plan {
            ratio: self.ratio,
            replicas: replicas as usize,
            size: size.max(self.least_size()),
            parts,
        }
    }

    /// The cost of a replica's visits and probes up to `alpha`, over the size of a population.
    fn visit_seconds(&self, alpha: f64) -> f64 {
        let (units, rows) = (self.students, self.students * alpha / self.ratio);
        let visit = 5e-8
            + units * (self.kick_seconds + 1e-8 * units + 2e-9 * self.teachers)
            + 0.2 * self.teachers * self.kick_seconds
            + (units + 1.0) * rows * (4e-9 + 5e-11 * rows);
        (JOINED[0] * JOINED.len()) as f64 * (1.0 + self.probed) * alpha * visit
    }

    /// The cost of a replica's kernels and rows.
    fn grid_seconds(&self, cells: usize) -> f64 {
        let rows = self.students * (JOINED[0] * cells) as f64;
        let observations = JOINED.iter().sum::<usize>() * cells.min(60);
        rows * rows * (3.5e-10 * rows + 1e-8 * self.students)
            + observations as f64 * self.row_seconds
    }

    /// The numbers that a replica holds, over the size of a population.
    fn numbers(&self, alpha: f64) -> f64 {
        let units = self.students;
        let visit = units * (units * (0.5 * alpha / self.ratio + 2.0) + 6.0) + self.teachers + 4.0;
        JOINED[0] as f64 * alpha * visit
    }
}
