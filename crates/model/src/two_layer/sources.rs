//! Where an example and its label come from.

use crate::Schedule;

/// Each example draws one source, by the shares.
#[derive(Debug, Clone, PartialEq)]
pub enum Sources {
    /// There is one: the teacher labels every input.
    Teacher,
    /// A Gaussian mixture. The teacher's vectors serve as axes only.
    Clusters(Vec<Cluster>),
    /// The teacher's units label under several second layers.
    Tasks(Vec<Task>, Heads),
}

/// Inputs around one mean, all with one label.
#[derive(Debug, Clone, PartialEq)]
pub struct Cluster {
    /// μ: the inputs have the mean Σ μ_n B_n.
    pub mean: Vec<f64>,
    /// Before any noise.
    pub label: f64,
    /// In proportion to the others'.
    pub share: Schedule,
}

/// One way to label the inputs.
#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    /// The teacher's second layer.
    pub v: Vec<f64>,
    /// In proportion to the others'.
    pub share: Schedule,
}

/// The student's second layers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Heads {
    /// One serves all tasks.
    Shared,
    /// Each task has its own.
    Separate,
}

impl Sources {
    /// The clusters, if there are any.
    pub fn clusters(&self) -> &[Cluster] {
        if let Self::Clusters(clusters) = self { clusters } else { &[] }
    }

    /// The tasks, if there are any.
    pub fn tasks(&self) -> &[Task] {
        if let Self::Tasks(tasks, _) = self { tasks } else { &[] }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        (self.clusters().len() + self.tasks().len()).max(1)
    }

    /// Whether each task has a second layer of its own in the student.
    pub fn have_separate_heads(&self) -> bool {
        matches!(self, Self::Tasks(_, Heads::Separate))
    }

    /// The number of the student's second layers.
    pub fn heads(&self) -> usize {
        if self.have_separate_heads() { self.count() } else { 1 }
    }

    /// The second layer that answers for `source`.
    #[inline]
    pub fn head(&self, source: usize) -> usize {
        if self.have_separate_heads() { source } else { 0 }
    }

    /// The share of each cluster or task, as it was written.
    pub fn schedules(&self) -> impl Iterator<Item = &Schedule> + Clone {
        let of_clusters = self.clusters().iter().map(|cluster| &cluster.share);
        of_clusters.chain(self.tasks().iter().map(|task| &task.share))
    }

    /// The chance of each source at `alpha`, unless all shares are zero there. If that holds at the
    /// very point of a switch only, the chances are those just after it.
    pub fn try_chances(&self, alpha: f64) -> Option<Vec<f64>> {
        if *self == Self::Teacher {
            return Some(vec![1.0]);
        }
        let at = |alpha: f64| {
            let mut shares = Vec::from_iter(self.schedules().map(|share| share.at(alpha).max(0.0)));
            let total: f64 = shares.iter().sum();
            shares.iter_mut().for_each(|share| *share /= total);
            (total > 0.0 && total.is_finite()).then_some(shares)
        };
        at(alpha).or_else(|| at(alpha + 1e-12 * alpha.max(1.0)))
    }

    /// The chance of each source at any α. Beyond the last one, where no reader has checked them, they may be equal
    /// for want of better.
    pub fn chances(&self, alpha: f64) -> Vec<f64> {
        self.try_chances(alpha).unwrap_or_else(|| vec![1.0 / self.count() as f64; self.count()])
    }

    /// The α in (0, `end`) at which the chances jump.
    pub fn switches(&self, end: f64) -> Vec<f64> {
        /// Less than this is the slope of a schedule with a kink, or one step of a fine table.
        const LEAST_JUMP: f64 = 0.05;
        let mut points = Vec::from_iter(self.schedules().flat_map(|share| share.breakpoints(end)));
        points.sort_by(f64::total_cmp);
        points.dedup_by(|later, earlier| *later - *earlier <= 1e-9 * *later);
        points.retain(|&alpha| {
            let [before, after] = [-1e-9, 1e-9].map(|shift| self.chances(alpha * (1.0 + shift)));
            before.iter().zip(after).any(|(before, after)| (before - after).abs() >= LEAST_JUMP)
        });
        points
    }
}
