//! Everything found for one case.

use orderpar_model::Case;

use crate::{EscapeStudy, Judgement, Prediction, Scaling, Table};

/// Everything found for one case.
#[derive(Debug, Clone, Default)]
pub struct CaseResult {
    /// One for each N in increasing order, or a single one with no N for theory alone.
    pub tables: Vec<Table>,
    /// The theory at the largest N, if it was asked for.
    pub prediction: Option<Prediction>,
    /// Where the theory depends on N, that for each table but the last.
    pub smaller: Vec<Prediction>,
    /// The verdict, if there are runs and one was asked for.
    pub judgement: Option<Judgement>,
    /// The dependence on N, if there are several.
    pub scaling: Vec<Scaling>,
    /// The times of escape, if they are observed.
    pub escape: Option<EscapeStudy>,
    /// What the user should know about this case.
    pub warnings: Vec<String>,
}

impl CaseResult {
    /// Whether `case` has no paths, but they would say more of these runs than its theory does.
    pub fn could_use_paths(&self, case: &Case) -> bool {
        // Paths take ε_g from its formula, mend no caveat, and add nothing to a mean that is exact already.
        let is_sound = |table: &Table| {
            !table.is_measured && !table.tests().any(|(.., cell, _)| cell.has_caveat())
        };
        case.could_have_paths()
            && self.tables.iter().all(is_sound)
            && self.prediction.as_ref().is_some_and(|it| !it.is_exact_mean)
    }

    /// The theory of the table at this `position`.
    pub fn prediction_of(&self, position: usize) -> Option<&Prediction> {
        self.smaller.get(position).or(self.prediction.as_ref())
    }
}
