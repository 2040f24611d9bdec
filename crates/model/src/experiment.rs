//! A checked experiment: its cases, each with everything resolved.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{
    Dynamics, Engine, Ensemble, Feature, InputError, Model, Observables, Optimize, Plot, Precision,
    TabulatedCurve,
};

/// The contents of an experiment file, with cases and sweeps expanded.
#[derive(Debug, Clone)]
pub struct Experiment {
    /// The preset's name, or the file's without its extension.
    pub name: String,
    /// The file or preset, as error messages call it.
    pub source: String,
    /// The heading of the report.
    pub title: String,
    /// At least one, with distinct names.
    pub cases: Vec<Case>,
    /// The plots that the file asks for.
    pub plots: Vec<Plot>,
    /// What a results directory keeps of the file.
    pub resolved: Resolved,
}

/// An experiment in a form that runs again from a results directory.
#[derive(Debug, Clone)]
pub struct Resolved {
    /// The file, with overrides applied and defaults written out.
    pub toml: String,
    /// The CSV files that it refers to, by relative path.
    pub files: BTreeMap<String, Arc<[u8]>>,
    /// The keys outside cases and sweeps that shape the runs and differ from their defaults. Two
    /// experiments may share a results directory when these are equal.
    pub identity: BTreeMap<String, String>,
}

/// One setting of all parameters.
#[derive(Debug, Clone)]
pub struct Case {
    /// As it appears in the results.
    pub name: String,
    /// The name of the `[[case]]` that it comes from, or nothing.
    pub group: String,
    /// Each swept key, and its part of the name, such as `eta=0.5`.
    pub swept: Vec<(String, String)>,
    /// Every key that is in force with a plain number as its value.
    pub numbers: BTreeMap<String, f64>,
    /// How the networks learn.
    pub dynamics: Arc<Dynamics>,
    /// The α asked for, strictly increasing. Empty if the file has no `time`.
    pub alphas: Vec<f64>,
    /// How many networks to train, and how large.
    pub simulation: Simulation,
    /// Where the theory comes from.
    pub theory: TheoryOptions,
    /// What is reported at each α.
    pub observables: Observables,
    /// Whether each run's hidden units are matched to the theory's before averaging.
    pub align: bool,
    /// The crossing to time in each run.
    pub escape: Option<Escape>,
    /// How the verdict is reached.
    pub check: Check,
    /// How the best schedule is sought, if this is a two-layer network on fresh examples.
    pub optimize: Option<Optimize>,
    /// The case at each of its N alone, if its theory depends on N: through a formula, or through
    /// the size of a batch. The other fields are then those at the largest N.
    pub by_size: Vec<Case>,
}

/// The `simulation` table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Simulation {
    /// The values of N, strictly increasing.
    pub sizes: Vec<usize>,
    /// Runs at each N; zero for a case with theory alone.
    pub runs: u64,
    /// The root of every random stream.
    pub seed: u64,
    /// How a network is simulated.
    pub engine: Engine,
    /// In what arithmetic.
    pub precision: Precision,
}

/// The `theory` table.
#[derive(Debug, Clone)]
pub struct TheoryOptions {
    /// How variables with steps of order one are treated.
    pub fast_variables: FastVariables,
    /// How the equations of a training set are closed.
    pub closure: Closure,
    /// How the bias and the spread at finite N are predicted.
    pub fluctuations: FluctuationTheory,
    /// How many paths the diffusion takes.
    pub paths: usize,
    /// Start from the ensemble's mean at the recorded α nearest to this.
    pub start_alpha: Option<f64>,
    /// The user's curve for each observable that has one, in place of the built-in theory.
    pub file: Option<Vec<Option<TabulatedCurve>>>,
    /// The columns of numbers in the user's table that are no observable.
    pub unread_columns: Vec<String>,
}

/// The theory of a training set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Closure {
    /// The dynamical mean-field theory, which is the limit N → ∞, or a solution in closed form.
    MeanField,
    /// The dynamical replica theory, which approximates it at a cost linear in α.
    Replica,
}

/// How the theory treats a variable whose step is of order one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FastVariables {
    /// Average over its stationary law, which is the limit N → ∞.
    Exact,
    /// Hold it at the minimum of ε_g, where its mean step vanishes, as in Riegler 1997, (3.67). The
    /// file calls this "mean-field".
    AtMinimum,
}

/// How the bias and the spread at finite N are predicted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FluctuationTheory {
    /// To order 1/N, from the equations linearised around the curve.
    Linear,
    /// From paths of the order parameters, which keep the noise inside the nonlinear equations.
    Diffusion,
    /// Not at all.
    None,
}

/// A level that an observable crosses when a run leaves a plateau.
#[derive(Debug, Clone, Copy)]
pub struct Escape {
    /// An index into [`Observables::names`].
    pub observable: usize,
    /// The value to cross, from either side.
    pub level: f64,
}

/// The `check` table.
#[derive(Debug, Clone)]
pub struct Check {
    /// Indices into [`Observables::names`].
    pub observables: Vec<usize>,
    /// The relative difference that counts as agreement, in value or in α.
    pub tolerance: f64,
    /// The absolute difference that counts as agreement.
    pub absolute: f64,
    /// The chance that all intervals hold their true values at once.
    pub confidence: f64,
    /// What is compared with the theory.
    pub statistic: Statistic,
    /// The first α that is judged.
    pub alpha_min: f64,
    /// The last α that is judged.
    pub alpha_max: f64,
    /// The share of the points asked for that must be judged for `agree`.
    pub coverage: f64,
}

/// The centre of an ensemble.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Statistic {
    /// With Student's interval, and the predicted bias.
    Mean,
    /// With an interval of order statistics, and no bias.
    Median,
}

impl Experiment {
    /// An error about the experiment as a whole, found after it was read.
    pub fn error(&self, key: &str, problem: impl std::fmt::Display) -> InputError {
        InputError::new(format!("{}: `{key}`: {problem}", self.source))
    }

    /// Refuses a file without `time`, which only the analysis of large α can do without.
    pub fn require_time(&self) -> Result<(), InputError> {
        match self.cases.iter().find(|case| case.alphas.is_empty()) {
            None => Ok(()),
            Some(case) => Err(self.error(
                "time.alpha_max",
                format!("missing in case `{}`; add `time = {{ alpha_max = 20 }}`", case.name),
            )),
        }
    }
}

impl Simulation {
    /// The N at which a case is judged.
    pub fn largest_size(&self) -> usize {
        self.sizes[self.sizes.len() - 1]
    }
}

impl Case {
    /// Whether any network is trained, or the case is theory alone.
    pub fn has_runs(&self) -> bool {
        self.simulation.runs > 0
    }

    /// Whether the paths of the diffusion predict its runs.
    pub fn has_paths(&self) -> bool {
        self.theory.fluctuations == FluctuationTheory::Diffusion
    }

    /// Whether they could, in place of the linear theory that it has.
    pub fn could_have_paths(&self) -> bool {
        self.theory.fluctuations == FluctuationTheory::Linear
            && self.theory.start_alpha.is_none()
            && self.dynamics.supports(Feature::Diffusion).is_ok()
    }

    /// The case as it is at N = `size`.
    pub fn at(&self, size: usize) -> &Self {
        self.by_size.iter().find(|part| part.simulation.sizes == [size]).unwrap_or(self)
    }

    /// The parts that each have one theory: [`Self::by_size`], or else the whole.
    pub fn parts(&self) -> &[Self] {
        if self.by_size.is_empty() { std::slice::from_ref(self) } else { &self.by_size }
    }

    /// Whether all its N approach one curve, at the same α. A batch may then grow in proportion to N.
    pub fn has_one_limit(&self) -> bool {
        let limit = |case: &Self| {
            let mut dynamics = (*case.dynamics).clone();
            let share = (dynamics.batch() > 1)
                .then(|| dynamics.batch() as f64 / case.simulation.largest_size() as f64);
            if let Model::TwoLayer(network) = &mut dynamics.model {
                (network.training.batch, network.training.batch_dimension) = (1, 0);
            }
            (dynamics, share, case.alphas.clone())
        };
        self.by_size.iter().all(|part| limit(part) == limit(self))
    }

    /// The α at which the theory alone is reported: those asked for, or the nearest whole batches.
    pub fn theory_alphas(&self) -> Vec<f64> {
        if self.dynamics.batch() == 1 {
            return self.alphas.clone();
        }
        let size = self.simulation.largest_size();
        self.reported_steps(size).into_iter().map(|steps| steps as f64 / size as f64).collect()
    }

    /// The examples in the whole batches nearest to each α asked for at N = `size`, without repeats.
    pub fn reported_steps(&self, size: usize) -> Vec<u64> {
        let (alphas, batch) = (&self.at(size).alphas, self.at(size).dynamics.batch());
        let nearest = |alpha: &f64| (alpha * size as f64 / batch as f64).round() as u64;
        let mut steps: Vec<u64> =
            alphas.iter().map(|it| nearest(it).saturating_mul(batch)).collect();
        steps.dedup();
        steps
    }

    /// The runs of this case at N = `size`. They record their start even if it is not reported.
    pub fn ensemble(&self, size: usize) -> Ensemble {
        let later = self.reported_steps(size).into_iter().filter(|&steps| steps > 0);
        Ensemble {
            dynamics: Arc::clone(&self.at(size).dynamics),
            engine: self.simulation.engine,
            precision: self.simulation.precision,
            size,
            seed: self.simulation.seed,
            steps: std::iter::once(0).chain(later).collect(),
        }
    }
}
