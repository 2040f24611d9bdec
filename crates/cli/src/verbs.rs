//! What each verb does. Data goes to standard output, and all else to the console.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use orderpar::{Error, Experiment, Layout, Options, Outcome, Preset, Stored};

use crate::arguments::{Arguments, Run, Target, Verb};
use crate::console::Console;
use crate::exit::Exit;

pub struct Invocation<'a> {
    pub console: &'a Console,
    pub options: Options,
    pub layout: Layout,
}

impl Invocation<'_> {
    pub fn perform(&self, verb: Verb) -> Result<Exit, Error> {
        let options = &self.options;
        match verb {
            Verb::Run(arguments) => self.run(arguments)?,
            Verb::Check { experiments, overrides, junit } => {
                return self.check(&experiments, &overrides.set, junit.as_deref());
            }
            Verb::Theory { target, finite_size: false } => {
                self.print_curves(&load(&target)?.theory(options)?)?
            }
            Verb::Theory { target, finite_size: true } => {
                self.print_curves(&load(&target)?.finite_size_theory(options)?)?
            }
            Verb::Derive { target } => print(load_without_runs(&target)?.derivation()?.trim_end())?,
            Verb::Simulate { target, per_run } if holds_results(&target.experiment) => {
                let stored = Stored::open(&target.experiment, &target.overrides.set)?;
                if per_run {
                    self.warn_of(&stored.write_runs(io::stdout(), self.layout, options)?)
                } else {
                    self.print_curves(&stored.statistics(options)?)?
                }
            }
            Verb::Simulate { target, per_run: false } => {
                self.print_curves(&load(&target)?.simulate(options)?)?
            }
            Verb::Simulate { target, per_run: true } => {
                self.warn_of(&load(&target)?.simulate_runs(io::stdout(), self.layout, options)?)
            }
            Verb::Analyze { target, fixed_points: true, .. } => {
                load_without_runs(&target)?.fixed_points(options)?.write(io::stdout().lock())?
            }
            Verb::Analyze { target, kappa, out, .. } => {
                self.analyze(&load_without_runs(&target)?, kappa, out)?
            }
            Verb::Optimize { target, out } => self.optimize(&load(&target)?, out)?,
            Verb::Reproduce { out } => self.reproduce(&out)?,
            Verb::Status { directory, json } => {
                let status = orderpar::status(directory)?;
                print(if json { status.to_json() } else { status.to_string() })?;
            }
            Verb::Merge { directories, out, partial } => {
                let (directory, outcome) =
                    orderpar::merge(&directories, out.as_deref(), partial, options)?;
                self.print_results(&outcome, &directory)?;
            }
            Verb::Presets { name: Some(name) } => print(Preset::named(&name)?.text().trim_end())?,
            Verb::Presets { name: None } => {
                orderpar::presets().iter().try_for_each(|preset| {
                    print(format!("{:20} {}", preset.name(), preset.title()))
                })?;
            }
            Verb::Schema => print(orderpar::schema())?,
            Verb::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "orderpar", &mut script);
                print(String::from_utf8_lossy(&script).trim_end())?;
            }
        }
        Ok(Exit::Done)
    }

    fn run(&self, arguments: Run) -> Result<(), Error> {
        let target = &arguments.target;
        let experiment = match &arguments.out {
            Some(out) => Experiment::load_for(out, &target.experiment, &target.overrides.set)?,
            None => load(target)?,
        };
        let directory = arguments.out.unwrap_or_else(|| experiment.default_directory());
        let mut options = self.options.clone().checkpoint_every(arguments.checkpoint_every);
        if let Some(limit) = arguments.time_limit {
            options = options.time_limit(limit);
        }
        let Some(shard) = arguments.shard else {
            return self.print_results(&experiment.run(&directory, &options)?, &directory);
        };
        let status = experiment.run_shard(&directory, shard, &options)?;
        self.console.note(format!(
            "once all shards are done, `orderpar merge` gives the results of {}",
            directory.display()
        ));
        print(format!("shard {shard}: {status}"))
    }

    fn analyze(
        &self,
        experiment: &Experiment,
        kappa: bool,
        out: Option<PathBuf>,
    ) -> Result<(), Error> {
        let analysis = if kappa {
            experiment.analyze_kappa(&self.options)?
        } else {
            experiment.analyze(&self.options)?
        };
        let printed = analysis.write(io::stdout().lock());
        let directory = out.unwrap_or_else(|| analysis_directory(experiment));
        if let Some(last) = analysis.draw(&directory)?.last() {
            let kept =
                last.is_dir().then(|| format!("; the earlier ones are kept in {}", last.display()));
            self.console.note(format!(
                "plots: {}{}",
                directory.display(),
                kept.unwrap_or_default()
            ));
        }
        printed
    }

    fn optimize(&self, experiment: &Experiment, out: Option<PathBuf>) -> Result<(), Error> {
        let directory = out.unwrap_or_else(|| experiment.default_optimize_directory());
        let schedules = experiment.optimize(&directory, &self.options)?;
        self.console
            .note(format!("plots, and an experiment.toml to `run`: {}", directory.display()));
        schedules.write(io::stdout().lock())
    }

    fn reproduce(&self, directory: &Path) -> Result<(), Error> {
        let figures = orderpar::reproduce(directory, &self.options)?;
        self.console.note(format!("gallery: {}", directory.join("index.html").display()));
        figures.iter().try_for_each(|(preset, outcome)| {
            let verdict = if outcome.is_judged() {
                outcome.verdict().to_string()
            } else {
                "theory alone".to_owned()
            };
            print(format!("{:20} {verdict}", preset.name()))
        })
    }

    pub fn warn_of(&self, outcome: &Outcome) {
        const MAX_WARNINGS: usize = 20;
        self.console.clear();
        let warnings = outcome.warnings();
        warnings.iter().take(MAX_WARNINGS).for_each(|warning| self.console.warn(warning));
        if warnings.len() > MAX_WARNINGS {
            self.console.warn(format!("and {} more", warnings.len() - MAX_WARNINGS));
        }
    }

    fn print_curves(&self, outcome: &Outcome) -> Result<(), Error> {
        self.warn_of(outcome);
        outcome.write_csv(io::stdout().lock(), self.layout)
    }

    fn print_results(&self, outcome: &Outcome, directory: &Path) -> Result<(), Error> {
        if self.layout == Layout::Wide {
            self.print_curves(outcome)?;
            self.console.note(format!("verdict: {}", outcome.verdict()));
        } else {
            self.warn_of(outcome);
            print(outcome)?;
        }
        self.console.note(format!("report: {}", directory.join("report.html").display()));
        Ok(())
    }
}

fn load(target: &Target) -> Result<Experiment, Error> {
    Experiment::load_with(&target.experiment, &target.overrides.set)
}

/// For the verbs to which N does not matter, so that it need not suit the networks.
fn load_without_runs(target: &Target) -> Result<Experiment, Error> {
    let overrides = target.overrides.set.iter().map(String::as_str);
    Experiment::load_with(&target.experiment, overrides.chain(["simulation.runs=0"]))
}

/// A folder that only shares the name of a preset does not hide it.
fn holds_results(path: &Path) -> bool {
    let path = orderpar::expanded_path(path);
    path.is_dir()
        && (path.join("orderpar.json").exists() || Preset::named(&path.to_string_lossy()).is_err())
}

/// `results/NAME-HASH-analysis`.
fn analysis_directory(experiment: &Experiment) -> PathBuf {
    let mut path = experiment.default_directory().into_os_string();
    path.push("-analysis");
    path.into()
}

pub fn print(text: impl Display) -> Result<(), Error> {
    Ok(writeln!(io::stdout(), "{text}")?)
}
