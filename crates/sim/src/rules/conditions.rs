//! What decides how an example is drawn: the variances, the chances of the sources and the drift.

use orderpar_model::two_layer::{Stage, TwoLayer};

/// The schedules of the data at one example. A whole batch has those of its first.
#[derive(Debug, Clone)]
pub(crate) struct Conditions {
    /// √λ of each block.
    pub scales: Vec<f64>,
    /// An example comes from the first source whose bound is above a uniform chance.
    pub bounds: Vec<f64>,
    /// 1 − bδ/N and √(1 − (1 − bδ/N)²).
    pub drift: (f64, f64),
    stage: Stage,
    size: f64,
    varies: bool,
}

impl Conditions {
    /// The values at the first example.
    pub fn new(model: &TwoLayer, size: usize, stage: Stage) -> Self {
        let varies =
            model.data_schedules().iter().any(|(_, schedule)| schedule.constant().is_none());
        let mut conditions = Self {
            scales: Vec::new(),
            bounds: Vec::new(),
            drift: (1.0, 0.0),
            stage,
            size: size as f64,
            varies,
        };
        conditions.evaluate(model, 0);
        conditions
    }

    /// Moves to example number `example`, from zero.
    #[inline(always)]
    pub fn move_to(&mut self, model: &TwoLayer, example: u64) {
        if self.varies {
            self.evaluate(model, example);
        }
    }

    /// The source of an example with this uniform `chance`.
    pub fn source(&self, chance: f64) -> usize {
        self.bounds.iter().filter(|&&bound| bound <= chance).count()
    }

    fn evaluate(&mut self, model: &TwoLayer, example: u64) {
        let batch = model.training.batch;
        let alpha = (example - example % batch) as f64 / self.size;
        self.scales.clear();
        self.scales.extend(
            model.spectrum.blocks().iter().map(|block| block.variance_at(alpha, self.stage).sqrt()),
        );
        self.bounds = model.sources.chances(alpha);
        // Round-off in the sum must not leave room for a source that has no chance.
        let last = self.bounds.iter().rposition(|&chance| chance > 0.0).unwrap_or(0);
        self.bounds[last] = f64::INFINITY;
        (1..self.bounds.len()).for_each(|source| self.bounds[source] += self.bounds[source - 1]);
        self.drift = super::turn(model.teacher.drift.at(alpha) * batch as f64 / self.size);
    }
}
