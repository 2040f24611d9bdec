//! Everything found for one case.

use crate::{EscapeStudy, Judgement, Prediction, Scaling, Table};

/// Everything found for one case.
#[derive(Debug, Clone, Default)]
pub struct CaseResult {
    /// One for each N in increasing order, or a single one with no N for theory alone.
    pub tables: Vec<Table>,
    /// The theory, if it was asked for.
    pub prediction: Option<Prediction>,
    /// The verdict, if there are runs and one was asked for.
    pub judgement: Option<Judgement>,
    /// The dependence on N, if there are several.
    pub scaling: Vec<Scaling>,
    /// The times of escape, if they are observed.
    pub escape: Option<EscapeStudy>,
    /// What the user should know about this case.
    pub warnings: Vec<String>,
}
