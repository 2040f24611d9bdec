//! A caller's function in place of the built-in theory.

use orderpar_report::write_theory;

use crate::theory::predict;
use crate::{Error, Experiment, Table};

/// What error messages call its table.
const NAME: &str = "<theory>";

impl Experiment {
    /// A copy whose theory is `eps_g`, a function of a case's name and α.
    ///
    /// It is called at once, at every α from zero to the last that a verdict or a plot reads. A NaN
    /// within the judged range rules out [`Verdict::Agree`](crate::Verdict::Agree).
    pub fn with_theory(&self, mut eps_g: impl FnMut(&str, f64) -> f64) -> Result<Self, Error> {
        self.inner.require_time().map_err(Error::input)?;
        let points = self.inner.cases.iter().flat_map(|case| {
            predict::all_alphas(case).into_iter().map(|alpha| (case.name.as_str(), alpha))
        });
        let mut csv = Vec::new();
        write_theory(&mut csv, points.map(|(case, alpha)| (case, alpha, eps_g(case, alpha))))?;
        self.with_theory_table(csv)
    }

    /// A copy whose theory is a table with these `contents`, as for the key `theory.file`.
    pub fn with_theory_table(&self, contents: impl AsRef<[u8]>) -> Result<Self, Error> {
        let overrides =
            ["!theory.start_alpha", "!theory.columns", &format!("theory.file='{NAME}'")];
        self.set_with(overrides, &[Table::new(NAME, contents)])
    }
}
