//! What a `[[plot]]` asks to see.

use orderpar_math::expression::Expression;

use crate::Case;

/// What `y` may be against the aligned field.
pub const KAPPA_FIELDS: [&str; 3] = ["modulation", "p_correct", "p_wrong"];

/// The `y` that stands for the times of escape: against α their distribution, and else their centre.
pub const ESCAPE_FIELD: &str = "escape";

/// The results of the analysis of large α that `y` may be against a key.
pub const ANALYSIS_FIELDS: [&str; 21] = [
    "exponent",
    "prefactor",
    "plateau",
    "decay_rate",
    "critical_assumed_flip_probability",
    "critical_assumed_weight_overlap",
    "no_learning_assumed_flip_probability",
    "no_learning_assumed_weight_overlap",
    "eta_c",
    "eta_opt",
    "lambda_1",
    "lambda_2",
    "lambda_u",
    "eps_g_exponent",
    "eps_g_final",
    "eigenvalues",
    "escape_rate",
    "escape_eta",
    "escape_exponent",
    "trapping_time",
    "diagonal",
];

/// One figure.
#[derive(Debug, Clone)]
pub struct Plot {
    /// The stem of its files.
    pub name: String,
    /// The plot's heading.
    pub title: Option<String>,
    /// What runs along the horizontal axis.
    pub x: Abscissa,
    /// What takes the place of α on that axis.
    pub clock: Option<Clock>,
    /// The observables or fields to draw.
    pub y: Vec<String>,
    /// What is drawn of an observable; by default, the statistic that is judged.
    pub shown: Option<Shown>,
    /// Indices of the cases to draw.
    pub cases: Vec<usize>,
    /// Where an observable is read when `x` is not α; by default, at the last α.
    pub alpha: Option<f64>,
    /// The horizontal axis.
    pub x_axis: AxisOptions,
    /// The vertical axis.
    pub y_axis: AxisOptions,
    /// What a plot that the file did not ask for leaves out, to stay legible.
    pub omission: Option<String>,
}

/// What runs along the horizontal axis.
#[derive(Debug, Clone, PartialEq)]
pub enum Abscissa {
    /// Time.
    Alpha,
    /// The input dimension.
    Size,
    /// A perceptron's aligned field.
    Kappa,
    /// A key of the file, such as `training.eta`.
    Key(String),
}

/// A rescaled time.
#[derive(Debug, Clone)]
pub struct Clock {
    /// As the user wrote it.
    pub text: String,
    /// In alpha, N, and then the `constants`.
    pub formula: Expression,
    /// Names under `define`.
    pub constants: Vec<String>,
}

impl Clock {
    /// Its reading at `alpha` in a `case` at N = `size`.
    pub fn at(&self, case: &Case, size: usize, alpha: f64) -> f64 {
        let numbers = &case.at(size).numbers;
        let constants = self
            .constants
            .iter()
            .map(|name| numbers.get(&format!("define.{name}")).copied().unwrap_or(f64::NAN));
        self.formula.evaluate(&Vec::from_iter([alpha, size as f64].into_iter().chain(constants)))
    }
}

/// What is drawn of an observable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    /// The ensemble's mean, beside the theory.
    Mean,
    /// The median over the runs, beside the theory.
    Median,
    /// The spread from run to run, beside the predicted one.
    Std,
    /// N times its variance, on which all N collapse while the order 1/N holds.
    Collapse,
    /// N times the mean's distance from the limit, on which they collapse too.
    Bias,
    /// A few single runs, beside the theory.
    Runs,
}

impl Shown {
    /// Whether it is an effect of finite size, and not the observable itself.
    pub fn is_correction(self) -> bool {
        self.is_spread() || self == Self::Bias
    }

    /// Whether it is a measure of the spread, and not of the centre.
    pub fn is_spread(self) -> bool {
        matches!(self, Self::Std | Self::Collapse)
    }
}

/// The user's choices for an axis; what is absent follows from the data.
#[derive(Debug, Clone, Default)]
pub struct AxisOptions {
    /// The text beside it.
    pub label: Option<String>,
    /// Whether it is logarithmic.
    pub log: Option<bool>,
    /// The two ends of the axis.
    pub range: Option<(f64, f64)>,
}

impl Plot {
    /// Whether it draws an observable of any of its cases, which are among `all`, against α.
    pub fn draws_curves(&self, all: &[Case]) -> bool {
        let mut cases = self.cases.iter().map(|&index| &all[index]);
        self.x == Abscissa::Alpha
            && cases.any(|case| self.y.iter().any(|name| case.observables.index(name).is_some()))
    }

    /// A plot of `cases` with every option at its default.
    pub fn new(name: &str, x: Abscissa, y: Vec<String>, cases: Vec<usize>) -> Self {
        Self {
            name: name.to_owned(),
            title: None,
            x,
            clock: None,
            y,
            shown: None,
            cases,
            alpha: None,
            x_axis: AxisOptions::default(),
            y_axis: AxisOptions::default(),
            omission: None,
        }
    }
}
