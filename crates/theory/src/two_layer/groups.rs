//! A partition of units.

/// The label of each unit's group.
pub struct Groups(Vec<usize>);

impl Groups {
    pub fn new(units: usize) -> Self {
        Self((0..units).collect())
    }

    pub fn are_joined(&self, first: usize, second: usize) -> bool {
        self.0[first] == self.0[second]
    }

    /// Whether the units were apart before.
    pub fn join(&mut self, first: usize, second: usize) -> bool {
        let (kept, lost) = (self.0[first], self.0[second]);
        if kept != lost {
            self.0.iter_mut().filter(|label| **label == lost).for_each(|label| *label = kept);
        }
        kept != lost
    }

    /// Joins the units of an exchange, if there is one, and says whether they were apart.
    pub fn join_exchanged(&mut self, exchanged: Option<(usize, usize)>) -> bool {
        exchanged.is_some_and(|(first, second)| self.join(first, second))
    }

    pub fn members(&self) -> Vec<Vec<usize>> {
        let units = 0..self.0.len();
        let group = |label| units.clone().filter(|&unit| self.0[unit] == label).collect::<Vec<_>>();
        units.clone().map(group).filter(|group| !group.is_empty()).collect()
    }
}
