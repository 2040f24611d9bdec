//! The verbs and flags.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};
use orderpar::Shard;

const AFTER_HELP: &str = "\
Start with:
  orderpar run riegler-2.1                 run a preset
  orderpar presets riegler-3.2 > my.toml   copy one to edit

Exit codes: 0 done or agree, 1 disagree, 2 bad input, 3 inconclusive, 4 failure while running,
130 interrupted. Only `check` gives 1 and 3.";

const ABOUT_CHECK: &str = "\
Exit codes: 0 agree, 1 disagree, 3 inconclusive, 2 a bad file or a case without a theory.

The theory follows the file, so any rule agrees with its own. To catch a change in a rule as well,
save its curve once, and judge the runs against that:
  orderpar theory rule.toml > expected.csv
  orderpar check rule.toml --set theory.file=expected.csv";

const ABOUT_ANALYZE: &str = "\
For a perceptron:
  exponent, prefactor   eps_g ≈ prefactor · α^exponent
  plateau, decay_rate   or else its limit, or eps_g ∝ exp(−decay_rate · α)
For two layers, at student = teacher, without noise or decay (`optimize` allows for them):
  eta_c, eta_opt        the largest stable rate, and the one that converges fastest
  eps_g_exponent        eps_g ∝ exp(eps_g_exponent · α)
  lambda_1, lambda_2    the top eigenvalues outside and inside the teacher's span
  plateau, lambda_u     eps_g on the plateau on the way there, and the rate at which it is left
Along the curve, with any noise and decay:
  plateaus              each plateau that it visits, with the alpha at which it is slowest
  eps_g_final           eps_g at the stable point where it ends";

const ABOUT_OPTIMIZE: &str = "\
It minimises the theory's eps_g at time.alpha_max, for two layers or a typed model. For the best constant rate:
  orderpar optimize my.toml --set optimize.method=constant

For the best rule of all, for one or two erf units with label noise:
  orderpar optimize my.toml --set optimize.controls=rule

From a nearly symmetric start the curve may end on a plateau. Then raise time.alpha_max, or give
student.R a larger seed.";

/// Trains finite teacher-student networks, solves their theory at N = ∞, and says whether the two agree
#[derive(Debug, Parser)]
#[command(name = "orderpar", bin_name = "orderpar", version, after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub verb: Verb,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Threads to use [default: the cores this process may use]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<usize>,
    /// Vector instructions to train with; all give the same results
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    pub simd: Simd,
    /// Show no progress and no notes; warnings and errors still appear
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// Print CSV with one column for each observable
    #[arg(long, global = true)]
    pub wide: bool,
}

#[derive(Debug, Clone, Copy, Default, ValueEnum)]
pub enum Simd {
    #[default]
    Auto,
    Avx2,
    Portable,
}

#[derive(Debug, Args)]
pub struct Overrides {
    /// Set a key in every case, such as training.eta=0.5, or take it out with '!KEY'; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

#[derive(Debug, Args)]
pub struct Target {
    /// An experiment file or a preset's name
    #[arg(value_name = "EXP", value_hint = ValueHint::FilePath)]
    pub experiment: PathBuf,
    #[command(flatten)]
    pub overrides: Overrides,
}

#[derive(Debug, Args)]
pub struct Run {
    #[command(flatten)]
    pub target: Target,
    /// The results directory [default: results/NAME-HASH]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Simulate only part I of N, with I from 0; `merge` then gives the results
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Save unfinished runs this often
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    pub checkpoint_every: Duration,
    /// Save and exit with 130 if training has not ended after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<Duration>,
}

#[derive(Debug, Subcommand)]
pub enum Verb {
    /// Simulate, solve the theory, compare and write a results directory; run again to resume
    Run(Run),
    /// Compare as a CI gate: the exit code is the worst verdict
    #[command(after_help = ABOUT_CHECK)]
    Check {
        /// Experiment files, folders of them, or presets' names
        #[arg(value_name = "EXP", required = true)]
        experiments: Vec<PathBuf>,
        #[command(flatten)]
        overrides: Overrides,
        /// Also write the verdicts as JUnit XML
        #[arg(long, value_name = "FILE")]
        junit: Option<PathBuf>,
    },
    /// Print the theory alone, as CSV
    Theory {
        #[command(flatten)]
        target: Target,
        /// Add the predicted bias and spread at each N
        #[arg(long, conflicts_with = "wide")]
        finite_size: bool,
    },
    /// Print what a typed model's loss or update comes to: the pushes, the mixing and the scalars' steps
    Derive {
        #[command(flatten)]
        target: Target,
    },
    /// Print the ensemble's statistics alone, as CSV
    #[command(
        after_help = "EXP may also be a results directory, whose runs are read without training."
    )]
    Simulate {
        #[command(flatten)]
        target: Target,
        /// Print every run's values instead
        #[arg(long)]
        per_run: bool,
    },
    /// Print the behaviour at large α, as JSON: critical rates, exponents, plateaus
    #[command(after_help = ABOUT_ANALYZE)]
    Analyze {
        #[command(flatten)]
        target: Target,
        /// Print a perceptron's rule at its start against kappa = τ J·ξ/√Q instead, as CSV
        #[arg(long)]
        kappa: bool,
        /// Print the fixed points of a two-layer or typed model instead, with their eigenvalues
        #[arg(long, conflicts_with = "kappa")]
        fixed_points: bool,
        /// Where to draw the plots of a sweep or of --kappa [default: results/NAME-HASH-analysis]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Find the learning-rate schedule that ends with the least error, and print it as JSON
    #[command(after_help = ABOUT_OPTIMIZE)]
    Optimize {
        #[command(flatten)]
        target: Target,
        /// Where to write the schedule, its plots and an experiment that uses it
        /// [default: results/NAME-HASH-optimize]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Show how far the job in a results directory is
    Status {
        /// A results directory
        #[arg(value_name = "DIR")]
        directory: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Gather shards into one result
    Merge {
        /// The shards' results directories
        #[arg(value_name = "DIR", required = true)]
        directories: Vec<PathBuf>,
        /// Where to write [default: the one DIR given, else results/NAME-HASH]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Report the runs that there are, marked as partial, if some are missing
        #[arg(long)]
        partial: bool,
    },
    /// List the presets, or print one to start from
    Presets {
        /// The preset to print
        name: Option<String>,
    },
    /// Draw the data figures of Riegler's thesis and Saad's review, and later studies, into a gallery
    Reproduce {
        /// Where to write the gallery
        #[arg(long, value_name = "DIR", default_value = "results/figures")]
        out: PathBuf,
    },
    /// Print the JSON Schema of an experiment file, which describes every key
    Schema,
    /// Print completions for a shell
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number of seconds that is not negative")
}
