//! The behaviour at large α, and a perceptron's rule against the aligned field.

use std::borrow::Cow;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orderpar_model::{ANALYSIS_FIELDS, Abscissa, Case, Experiment, Feature, Model, Plot};
use orderpar_report::{self as report, Findings, Profile, Purpose};
use orderpar_theory::two_layer::Wanted;
use orderpar_theory::{TheoryError, perceptron, two_layer};
use serde_json::{Value, json};

use crate::Error;
use crate::input::options::Call;
use crate::output::plot_files;
use crate::theory::memo::Memo;

/// The aligned field runs from −4 to 4 in this many steps a unit.
const KAPPA_STEPS: i32 = 40;

/// What the theory says of each case beyond its curve.
#[derive(Debug, Clone)]
pub struct Analysis {
    experiment: Arc<Experiment>,
    findings: Findings,
    purpose: Purpose,
}

impl Analysis {
    pub(crate) fn of_large_alpha(
        experiment: &Arc<Experiment>,
        call: &Call<'_>,
    ) -> Result<Self, Error> {
        let analyses = for_cases(
            experiment,
            call,
            |_| true,
            |case| analyze(case, Wanted { route: true, trapping: true }),
        )?;
        Ok(Self {
            experiment: Arc::clone(experiment),
            findings: Findings { analyses, ..Findings::default() },
            purpose: Purpose::Analysis,
        })
    }

    pub(crate) fn of_fixed_points(
        experiment: &Arc<Experiment>,
        call: &Call<'_>,
    ) -> Result<Self, Error> {
        if let Some(case) =
            experiment.cases.iter().find(|case| case.dynamics.perceptron().is_some())
        {
            let problem = format!(
                "case `{}` is a perceptron, whose limit plain `analyze` gives; drop --fixed-points",
                case.name
            );
            return Err(Error::input(experiment.error("model", problem)));
        }
        Ok(Self {
            experiment: Arc::clone(experiment),
            findings: Findings {
                analyses: for_cases(experiment, call, |_| true, fixed_points)?,
                ..Findings::default()
            },
            purpose: Purpose::FixedPoints,
        })
    }

    pub(crate) fn of_aligned_field(
        experiment: &Arc<Experiment>,
        call: &Call<'_>,
    ) -> Result<Self, Error> {
        if let Some(case) = experiment.cases.iter().find(|case| case.dynamics.two_layer().is_some())
        {
            let problem = format!(
                "case `{}` has two layers, and only a perceptron has an aligned field; drop --kappa",
                case.name
            );
            return Err(Error::input(experiment.error("model", problem)));
        }
        let profiles = for_cases(experiment, call, |_| true, profile)?;
        Ok(Self {
            experiment: Arc::clone(experiment),
            findings: Findings { profiles, ..Findings::default() },
            purpose: Purpose::Kappa,
        })
    }

    /// A number of the analysis of large α, such as `eta_c` or `prefactor`, if `case` has it.
    pub fn value(&self, case: &str, field: &str) -> Option<f64> {
        self.fields(case)?.get(field)?.as_f64()
    }

    /// A list of numbers, such as `eigenvalues`, or `kappa` and `modulation` for the aligned field.
    pub fn values(&self, case: &str, field: &str) -> Option<Vec<f64>> {
        self.fields(case)?.get(field)?.as_array()?.iter().map(Value::as_f64).collect()
    }

    /// A JSON list with an object for each case.
    pub fn to_json(&self) -> String {
        let objects = self.experiment.cases.iter().enumerate().map(|(index, case)| {
            let name = [("case".to_owned(), json!(case.name))];
            Value::Object(
                name.into_iter()
                    .chain(self.fields_at(index).unwrap_or_default().into_owned())
                    .collect(),
            )
        });
        format!("{:#}", objects.collect::<Value>())
    }

    /// Writes that list, or CSV if this is of the aligned field.
    pub fn write(&self, mut sink: impl Write) -> Result<(), Error> {
        if self.purpose == Purpose::Kappa {
            return Ok(report::write_profiles(sink, &self.experiment, &self.findings)?);
        }
        Ok(writeln!(sink, "{}", self.to_json()).and_then(|()| sink.flush())?)
    }

    fn fields(&self, case: &str) -> Option<Cow<'_, report::Analysis>> {
        self.fields_at(self.experiment.cases.iter().position(|known| known.name == case)?)
    }

    fn fields_at(&self, index: usize) -> Option<Cow<'_, report::Analysis>> {
        let Some(Some(profile)) = self.findings.profiles.get(index) else {
            return self.findings.analyses.get(index)?.as_ref().map(Cow::Borrowed);
        };
        let column = |(place, name): (usize, &str)| {
            (name.to_owned(), profile.iter().map(|point| point[place]).collect())
        };
        Some(Cow::Owned(report::PROFILE_COLUMNS.into_iter().enumerate().map(column).collect()))
    }

    /// Writes its plots as SVG and PNG, and returns their paths. Large α has plots only in a sweep.
    ///
    /// It refuses to replace a file that is not as orderpar wrote it. Earlier plots are kept in a
    /// numbered folder under `earlier`, whose path comes last.
    pub fn draw(&self, directory: &Path) -> Result<Vec<PathBuf>, Error> {
        let plots = report::planned_plots(&self.experiment, self.purpose);
        let files =
            plot_files::picture_files(&report::pictures(&self.experiment, &self.findings, &plots))?;
        let directory = orderpar_config::expanded(directory);
        let kept = orderpar_batch::write_outputs(&directory, &files).map_err(Error::batch)?;
        Ok(files.iter().map(|file| directory.join(&file.0)).chain(kept).collect())
    }
}

/// Adds to `findings` what `plots` draw of the analysis and of the aligned field.
pub(crate) fn add_for_plots(
    experiment: &Experiment,
    plots: &[Plot],
    findings: &mut Findings,
    (memo, call): (Memo<'_>, &Call<'_>),
) -> Result<(), Error> {
    if plots.is_empty() {
        return Ok(());
    }
    let draws = |plot: &Plot, fields: &[&str]| {
        matches!(plot.x, Abscissa::Key(_))
            && plot.y.iter().any(|name| fields.contains(&name.as_str()))
    };
    let is_in = |index: usize, is_kind: &dyn Fn(&Plot) -> bool| {
        plots.iter().any(|plot| is_kind(plot) && plot.cases.binary_search(&index).is_ok())
    };
    let any_draws = |fields: &[&str]| plots.iter().any(|plot| draws(plot, fields));
    let wanted = Wanted {
        route: any_draws(&["plateau", "lambda_u", "eps_g_final"]),
        trapping: any_draws(&["trapping_time"]),
    };
    findings.analyses = for_cases(
        experiment,
        call,
        |index| is_in(index, &|plot| draws(plot, &ANALYSIS_FIELDS)),
        |case| {
            let as_text = || Ok::<_, TheoryError>(json!(analyze(case, wanted)?).to_string());
            let text = memo.get(case, ("analysis", wanted.route, wanted.trapping), as_text)?;
            Ok(serde_json::from_str(&text).expect("the text was written from such fields"))
        },
    )?;
    findings.profiles = for_cases(
        experiment,
        call,
        |index| is_in(index, &|plot| plot.x == Abscissa::Kappa),
        profile,
    )?;
    Ok(())
}

fn for_cases<T: Send>(
    experiment: &Experiment,
    call: &Call<'_>,
    is_wanted: impl Fn(usize) -> bool + Sync,
    compute: impl Fn(&Case) -> Result<T, TheoryError> + Sync,
) -> Result<Vec<Option<T>>, Error> {
    let cases = &experiment.cases;
    let wanted = Vec::from_iter((0..cases.len()).filter(|&index| is_wanted(index)));
    let found =
        call.progress.for_cases("analysing", wanted.clone(), |index| compute(&cases[index]));
    let mut all = Vec::from_iter(cases.iter().map(|_| None));
    for (index, found) in wanted.into_iter().zip(found) {
        all[index] = Some(found.map_err(|error| Error::theory(experiment, &cases[index], error))?);
    }
    Ok(all)
}

fn analyze(case: &Case, wanted: Wanted) -> Result<report::Analysis, TheoryError> {
    let fast = case.theory.fast_variables;
    let support = case.dynamics.supports(Feature::Analysis(fast)).map_err(TheoryError::Unavailable);
    let fields = match &case.dynamics.model {
        // A committee has its escape even where it is too wide for the rest.
        Model::TwoLayer(network) if case.dynamics.data.is_fresh() => {
            two_layer::analyze(network, fast, wanted).map(|analysis| json!(analysis))
        }
        Model::TwoLayer(_) => support.map(|()| Value::Null),
        Model::Perceptron(model) => {
            support.and_then(|()| perceptron::analyze(model)).map(|analysis| json!(analysis))
        }
    };
    let fields = match fields {
        Err(TheoryError::Unavailable(reason)) => json!({ "note": format!("no theory: {reason}") }),
        other => other?,
    };
    Ok(fields.as_object().cloned().unwrap_or_default())
}

fn fixed_points(case: &Case) -> Result<report::Analysis, TheoryError> {
    let (fast, network) =
        (case.theory.fast_variables, case.dynamics.two_layer().expect("perceptrons are refused"));
    let support = case.dynamics.supports(Feature::Analysis(fast)).map_err(TheoryError::Unavailable);
    let fields = match support.and_then(|()| two_layer::fixed_points(network, fast)) {
        Err(TheoryError::Unavailable(reason)) => {
            json!({ "fixed_points": [], "note": format!("no theory: {reason}") })
        }
        found => json!(found?),
    };
    Ok(fields.as_object().cloned().unwrap_or_default())
}

fn profile(case: &Case) -> Result<Profile, TheoryError> {
    let Some(model) = case.dynamics.perceptron() else { return Ok(Profile::new()) };
    let kappas: Vec<f64> = (-4 * KAPPA_STEPS..=4 * KAPPA_STEPS)
        .map(|step| f64::from(step) / f64::from(KAPPA_STEPS))
        .collect();
    let points = perceptron::kappa_profile(model, &kappas)?;
    Ok(points.iter().map(|point| [point.kappa, point.modulation, point.p_correct]).collect())
}
