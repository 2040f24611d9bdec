//! The plots of an outcome, for a program to show or to draw in its own way.

use std::borrow::Cow;
use std::sync::Arc;

use orderpar_model::{Abscissa, Plot};
use orderpar_report::{self as report, Findings};
use serde_json::json;

use crate::input::choice::choose;
use crate::input::options::Call;
use crate::judge::evaluate::{Evaluation, Goal};
use crate::theory::analysis;
use crate::{Error, Event, Options, Outcome};

/// One plot.
#[derive(Debug, Clone)]
pub struct Figure(report::Figure);

impl Figure {
    /// The stem of its files in a results directory.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// How to read it.
    pub fn caption(&self) -> &str {
        &self.0.caption
    }

    /// The picture that the command draws.
    pub fn to_svg(&self) -> String {
        self.0.draw().svg
    }

    /// The axes, series and legend as JSON, which the Python package draws. The fields may change between versions.
    pub fn to_json(&self) -> String {
        json!(self.0).to_string()
    }
}

impl Outcome {
    /// The names of the experiment's plots: its own first, or else those that are chosen for it.
    pub fn plots(&self) -> Vec<String> {
        self.planned().into_iter().map(|plot| plot.name).collect()
    }

    /// The names of the plots that the experiment asks for itself.
    pub fn own_plots(&self) -> impl Iterator<Item = &str> {
        self.experiment.plots.iter().map(|plot| plot.name.as_str())
    }

    /// The plot of this `name`, or else a new one, with the `keys` of a `[[plot]]` laid over it, such
    /// as `y = "Q_1_1"`. It solves what the outcome lacks for that.
    pub fn figure(
        &self,
        name: Option<&str>,
        keys: &str,
        options: &Options,
    ) -> Result<Figure, Error> {
        let cases = &self.experiment.cases;
        let base = match name {
            Some(_) => {
                let mut planned = self.planned();
                planned.swap_remove(choose("name", name, planned.iter().map(|plot| &plot.name))?)
            }
            None => Plot::new("plot", Abscissa::Alpha, Vec::new(), (0..cases.len()).collect()),
        };
        let plot = orderpar_config::changed_plot(base, keys, cases).map_err(Error::input)?;
        self.remembering(options).call(|call| self.draw(&plot, call))?.ok_or_else(|| {
            let problem = "this result has no values to show there; choose others, or for a plot \
                           against N `run` a list of N";
            Error::input(self.experiment.error("plot.y", problem))
        })
    }

    /// The verdict, the short tables and the first plot, as HTML to put into a page.
    pub fn to_html(&self, options: &Options) -> Result<String, Error> {
        let figure = self.remembering(options).call(|call| {
            self.planned().iter().find_map(|plot| self.draw(plot, call).transpose()).transpose()
        })?;
        let picture = figure.map(|figure| figure.0.draw());
        Ok(report::notebook_fragment(&self.experiment, &self.findings, picture.as_ref()))
    }

    /// These `options`, with what the theory has computed for this outcome in place of their own.
    fn remembering(&self, options: &Options) -> Options {
        let mut options = options.clone();
        options.recent = Arc::clone(&self.theory);
        options
    }

    fn planned(&self) -> Vec<Plot> {
        report::plots_for(&self.experiment, &self.findings)
    }

    fn draw(&self, plot: &Plot, call: &Call<'_>) -> Result<Option<Figure>, Error> {
        let findings = self.findings_for(plot, call)?;
        Ok(report::figure(&self.experiment, &findings, plot).map(Figure))
    }

    /// The findings, with the fine curves and the analyses that `plot` draws.
    fn findings_for(&self, plot: &Plot, call: &Call<'_>) -> Result<Cow<'_, Findings>, Error> {
        let experiment = &self.experiment;
        let covers = |known: &Plot| {
            let has_curves = known.draws_curves(&experiment.cases) && plot.x == Abscissa::Alpha;
            (has_curves || (known.x == plot.x && plot.y.iter().all(|name| known.y.contains(name))))
                && plot.cases.iter().all(|index| known.cases.binary_search(index).is_ok())
        };
        if self.plots.iter().any(covers) {
            return Ok(Cow::Borrowed(&self.findings));
        }
        let (mut findings, plots) = (self.findings.clone(), std::slice::from_ref(plot));
        analysis::add_for_plots(experiment, plots, &mut findings, (self.runs.memo(call), call))?;
        if !plot.draws_curves(&experiment.cases) {
            return Ok(Cow::Owned(findings));
        }
        call.tell(Event::Working("solving the theory"));
        let evaluation = Evaluation::new(experiment, &self.runs, Goal::Report(plots), call)?;
        for &index in &plot.cases {
            let result = &mut findings.cases[index];
            let predictions = result.smaller.iter_mut().chain(&mut result.prediction);
            for (part, coarse) in experiment.cases[index].parts().iter().zip(predictions) {
                let fine = evaluation.prediction(index, part)?;
                (coarse.alphas, coarse.rows) = (fine.alphas, fine.rows);
            }
        }
        Ok(Cow::Owned(findings))
    }
}
