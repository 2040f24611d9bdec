//! What was derived from a typed model.

use crate::{Error, Experiment};

impl Experiment {
    /// What one example adds to each vector and each scalar of a typed model, as formulas: the pushes, the mixing and
    /// the scalars' steps. With several cases, each has its name as a heading.
    pub fn derivation(&self) -> Result<String, Error> {
        let cases = &self.inner.cases;
        let typed = Vec::from_iter(cases.iter().filter_map(|case| {
            let network = case.dynamics.two_layer()?;
            let text = network.typed.as_ref()?.derivation(&network.training);
            Some(if cases.len() > 1 { format!("# {}\n{text}", case.name) } else { text })
        }));
        if typed.is_empty() {
            let problem =
                "`model` is built in, so nothing is derived; this is for `model = \"custom\"`";
            return Err(Error::bad_input(format!("{}: {problem}", self.inner.source)));
        }
        Ok(typed.join("\n"))
    }
}
