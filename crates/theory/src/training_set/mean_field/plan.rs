//! How much to compute. Costs come from a formula and never from a clock, so that the result is the
//! same on every machine. They are in rough seconds on one core.

use super::JOINED;
use super::learner::Learner;

/// What any curve may cost, if that makes it more accurate.
const SHORT_SECONDS: f64 = 1.5;
/// What no curve may exceed.
const MOST_SECONDS: f64 = 18.0;
/// The numbers that one replica may hold in memory.
const MOST_NUMBERS: f64 = 2.5e7;
/// The visits in a unit of α, over all replicas, that give errors of about 1.5%.
const GOOD_TOTAL: f64 = 1.2e5;
const LARGEST_TOTAL: f64 = 1e6;
/// Below these sizes of a population, its errors are no longer of first order.
const LEAST_SIZE: f64 = 800.0;
const LEAST_EXAMPLES: f64 = 200.0;
const LEAST_REPLICAS: usize = 8;
const MOST_REPLICAS: usize = 64;
/// The examples probed for ε_t, as a fraction of the visits.
const PROBED: f64 = 0.5;

pub struct Plan {
    pub ratio: f64,
    pub replicas: usize,
    /// The visits in a unit of α, for each population.
    pub size: f64,
    /// The steps between two nodes at the coarsest level.
    pub refinement: usize,
    /// The examples probed at a node, for each population.
    pub probes: usize,
}

pub struct Costs {
    pub ratio: f64,
    students: f64,
    teachers: f64,
    kick_seconds: f64,
    row_seconds: f64,
}

impl Costs {
    pub fn new(learner: &impl Learner, ratio: f64) -> Self {
        let (students, teachers) = learner.start().inside.dim();
        let (kick_seconds, row_seconds) = learner.seconds();
        Self {
            ratio,
            students: students as f64,
            teachers: teachers as f64,
            kick_seconds,
            row_seconds,
        }
    }

    pub fn least_size(&self) -> f64 {
        LEAST_SIZE.max(LEAST_EXAMPLES / self.ratio)
    }

    /// Whether the cheapest plan reaches `alpha` in so many `cells` between nodes.
    pub fn affords(&self, alpha: f64, cells: usize) -> bool {
        let replica = self.least_size() * self.visit_seconds(alpha) + self.grid_seconds(cells, 1);
        LEAST_REPLICAS as f64 * replica <= MOST_SECONDS
            && self.least_size() * self.numbers(alpha) <= MOST_NUMBERS
    }

    /// The plan for `nodes` that [`Self::affords`] allows.
    pub fn plan(&self, nodes: &[f64]) -> Plan {
        let (cells, end) = (nodes.len() - 1, nodes[nodes.len() - 1]);
        let visits = self.visit_seconds(end);
        let wanted = (SHORT_SECONDS / visits).clamp(GOOD_TOTAL / 4.0, LARGEST_TOTAL / 4.0);
        // Finer steps, then more replicas, for as long as they add little to the cost.
        let spare = 0.3 * (wanted * visits).min(0.6 * MOST_SECONDS);
        let least = LEAST_REPLICAS as f64;
        let is_cheap = |&refinement: &usize| least * self.grid_seconds(cells, refinement) <= spare;
        let refinement = (2..=4).rev().find(is_cheap).unwrap_or(1);
        let grid = self.grid_seconds(cells, refinement);
        let largest = MOST_NUMBERS / self.numbers(end);
        let for_accuracy = (spare / grid).min(2.0 * least).max(wanted / largest);
        let affordable = MOST_SECONDS
            / (grid + visits * self.least_size().max(largest.min(wanted / for_accuracy) / 2.0));
        let replicas = (for_accuracy.min(affordable) as usize).clamp(LEAST_REPLICAS, MOST_REPLICAS);

        let size = ((MOST_SECONDS / replicas as f64 - grid) / visits)
            .min(wanted / replicas as f64)
            .min(largest)
            .max(self.least_size());
        let probes = (PROBED * size * end / cells.max(1) as f64).max(0.1 * size) as usize;
        Plan { ratio: self.ratio, replicas, size, refinement, probes }
    }

    /// The cost of a replica's visits and probes up to `alpha`, over the size of a population.
    fn visit_seconds(&self, alpha: f64) -> f64 {
        let (units, rows) = (self.students, self.students * alpha / self.ratio);
        let visit = 5e-8
            + units * (self.kick_seconds + 1e-8 * units + 2e-9 * self.teachers)
            + 0.2 * self.teachers * self.kick_seconds
            + (units + 1.0) * rows * (4e-9 + 5e-11 * rows);
        (JOINED[0] * JOINED.len()) as f64 * (1.0 + PROBED) * alpha * visit
    }

    /// The cost of a replica's kernels and rows.
    fn grid_seconds(&self, cells: usize, refinement: usize) -> f64 {
        let rows = self.students * (JOINED[0] * refinement * cells) as f64;
        let runs: usize = JOINED.iter().sum();
        rows * rows * (2e-10 * rows + 1e-8 * self.students)
            + (runs * cells) as f64 * self.row_seconds
    }

    /// The numbers that a replica holds, over the size of a population.
    fn numbers(&self, alpha: f64) -> f64 {
        let units = self.students;
        let visit = units * (units * (0.5 * alpha / self.ratio + 2.0) + 6.0) + self.teachers + 4.0;
        JOINED[0] as f64 * alpha * visit
    }
}
