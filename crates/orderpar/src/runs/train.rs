//! Has the runs of an experiment computed.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use orderpar_batch::{Control, Directory, Job, Manifest, MemoryStore, Shard, Store, execute};
use orderpar_model::perceptron::Perceptron;
use orderpar_model::two_layer::TwoLayer;
use orderpar_model::{Case, Engine, Experiment};
use orderpar_report::Provenance;
use orderpar_theory::TheoryError;

use crate::input::options::Call;
use crate::runs::kept_runs::KeptRuns;
use crate::runs::memory::{Keeping, require_memory};
use crate::theory::built_in;
use crate::{Error, ErrorKind, Event};

/// A job of fewer seconds finds a fault in a formula about as soon as a trial of the theory would.
const WORTH_A_TRIAL: f64 = 10.0;

/// A wait from which a faster engine is worth a mention.
const LONG_SECONDS: f64 = 30.0;
/// Trying more custom rules than this would delay the training.
const MAX_RULES_TRIED: usize = 8;

/// Each record goes through the whole training set, which at this size takes a week or more.
const MAX_SET_SIZE: f64 = 1e13;

/// Trains the cases that `needs_runs` picks, and keeps their runs in memory.
pub(crate) fn in_memory(
    experiment: &Experiment,
    needs_runs: fn(&Case) -> bool,
    call: &Call<'_>,
) -> Result<(KeptRuns, Provenance), Error> {
    experiment.require_time().map_err(Error::input)?;
    let job = Job::new(experiment.cases.iter().filter(|case| needs_runs(case)));
    require_finishable(experiment, needs_runs)?;
    require_memory(experiment, &job, Keeping::InMemory)?;
    if job.seconds() > WORTH_A_TRIAL {
        try_formulas(experiment, needs_runs)?;
        suggest_reduced_engine(experiment, call);
    }
    let store = MemoryStore::default();
    let provenance = train(experiment, &job, &store, Shard::WHOLE, call)?;
    Ok((KeptRuns::Memory(Arc::new(store)), provenance))
}

/// Trains what the results directory at `path` lacks of `shard`.
pub(crate) fn into_directory(
    experiment: &Experiment,
    path: &Path,
    shard: Shard,
    call: &Call<'_>,
) -> Result<(Directory, Provenance), Error> {
    let (directory, job) = prepare(experiment, path, shard, call)?;
    let provenance =
        train(experiment, &job, &directory, shard, call).map_err(|it| resumable(it, path))?;
    Ok((directory, provenance))
}

/// Claims the results directory at `path` for `shard`, and stores the experiment and its split there.
pub(crate) fn prepare(
    experiment: &Experiment,
    path: &Path,
    shard: Shard,
    call: &Call<'_>,
) -> Result<(Directory, Job), Error> {
    experiment.require_time().map_err(Error::input)?;
    let job = Job::new(&experiment.cases);
    require_finishable(experiment, |_| true)?;
    require_memory(experiment, &job, Keeping::on_disk(shard))?;
    call.tell(Event::Working("preparing"));
    try_formulas(experiment, |_| true)?;
    let directory =
        Directory::claim(path, &Manifest::new(experiment), shard).map_err(Error::batch)?;
    require_related(experiment, &directory)?;
    directory.settle_assignment(&job, shard.count()).map_err(Error::batch)?;
    let status = job.status(&directory, shard);
    if status.runs_done < status.runs_total {
        directory.require_stream(orderpar_sim::STREAM_VERSION).map_err(Error::batch)?;
        suggest_reduced_engine(experiment, call);
        for file in directory.damaged() {
            let loss = "is cut short or damaged; the work lost there is done again";
            call.tell(Event::Notice(&format!("{} {loss}", file.display())));
        }
    }
    call.tell_kept(directory.save_experiment(experiment))?;
    Ok((directory, job))
}

/// Trains what `runs` lacks of a further look, and adds that to the `facts` of the call.
pub(crate) fn further(
    experiment: &Experiment,
    runs: &KeptRuns,
    facts: &mut Provenance,
    call: &Call<'_>,
) -> Result<(), Error> {
    let (job, store) = (Job::new(&experiment.cases), runs.store()?);
    require_memory(
        experiment,
        &job,
        runs.directory().map_or(Keeping::InMemory, |_| Keeping::OnDisk),
    )?;
    let status = job.status(&*store, Shard::WHOLE);
    if let Some(directory) = runs.directory().filter(|_| status.runs_done < status.runs_total) {
        directory.require_stream(orderpar_sim::STREAM_VERSION).map_err(Error::batch)?;
    }
    let more = train(experiment, &job, &*store, Shard::WHOLE, call)?;
    facts.examples_total = more.examples_total;
    facts.examples_computed += more.examples_computed;
    facts.simulation_seconds += more.simulation_seconds;
    Ok(())
}

/// Says of an interruption that the work is saved in the directory at `path`.
pub(crate) fn resumable(error: Error, path: &Path) -> Error {
    if error.kind() != ErrorKind::Interrupted {
        return error;
    }
    Error::new(
        error.kind(),
        format!("{error} and saved in {}; the same command resumes", path.display()),
    )
}

/// Refuses a directory whose experiment has no case in common with this one. Its manifest cannot tell,
/// since that leaves cases out. A directory that is named after the experiment is always its own.
pub(crate) fn require_related(experiment: &Experiment, directory: &Directory) -> Result<(), Error> {
    let (path, latest) = (directory.path(), directory.latest_experiment());
    let prefix = format!("{}-", experiment.name);
    let is_own = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix))
        || orderpar_batch::holds(&latest, experiment.resolved.toml.as_bytes());
    let Some(other) = (!is_own).then(|| orderpar_config::from_file(&latest, &[]).ok()).flatten()
    else {
        return Ok(());
    };
    let is_shared = |old: &Case| {
        experiment.cases.iter().any(|it| it.group == old.group || it.dynamics == old.dynamics)
    };
    if other.cases.iter().any(is_shared) {
        return Ok(());
    }
    Err(Error::bad_input(format!(
        "{}: holds a different experiment, `{}`, which has no case in common with this one; use another \
         directory",
        path.display(),
        other.title
    )))
}

fn require_finishable(experiment: &Experiment, needs_runs: fn(&Case) -> bool) -> Result<(), Error> {
    for case in experiment.cases.iter().filter(|case| case.has_runs() && needs_runs(case)) {
        let size = case.simulation.largest_size() as f64;
        if case.dynamics.data.training_set.is_some_and(|ratio| ratio * size > MAX_SET_SIZE) {
            let problem = format!(
                "times N exceeds the limit of {MAX_SET_SIZE:e} examples in case `{}`; lower it, \
                 or remove it, since so large a set acts as fresh examples",
                case.name
            );
            return Err(Error::input(experiment.error("data.training_set", problem)));
        }
    }
    Ok(())
}

/// The theory meets every argument, so it finds a fault in a user's formula before hours of runs do.
fn try_formulas(experiment: &Experiment, needs_runs: fn(&Case) -> bool) -> Result<(), Error> {
    let cases = || experiment.cases.iter().filter(|case| needs_runs(case));
    let is_custom = |case: &&Case| {
        case.theory.file.is_none()
            && case.dynamics.perceptron().and_then(Perceptron::custom_rule).is_some()
    };
    for case in cases().filter(is_custom).take(MAX_RULES_TRIED) {
        if let Err(error @ TheoryError::Modulation(_)) = built_in::curve(case, &case.alphas, None) {
            return Err(Error::theory(experiment, case, error));
        }
    }
    let has_formulas = |case: &&Case| case.dynamics.two_layer().is_some_and(TwoLayer::has_formulas);
    for case in cases().filter(has_formulas).take(MAX_RULES_TRIED) {
        built_in::check_formulas(case).map_err(|error| Error::theory(experiment, case, error))?;
    }
    Ok(())
}

/// Computes what `store` lacks of one shard of `job`.
fn train(
    experiment: &Experiment,
    job: &Job,
    store: &dyn Store,
    shard: Shard,
    call: &Call<'_>,
) -> Result<Provenance, Error> {
    let before = job.status(store, shard);
    if before.runs_done == before.runs_total {
        return Ok(provenance(before.examples_total, call));
    }
    let control = Control {
        simd: call.simd,
        shard,
        checkpoint_every: call.options.checkpoint_every,
        should_stop: &|| call.should_stop(),
        progress: &|fraction| call.tell(Event::Training(fraction)),
    };
    let began = Instant::now();
    call.tell(Event::Training(0.0));
    let execution = execute(job, store, &control);
    call.tell(Event::TrainingEnded);
    let execution = execution.map_err(|error| Error::training(experiment, error))?;
    if execution.checkpoints_lost > 0 {
        call.tell(Event::Notice("a checkpoint could not be restored, so its runs began again"));
    }
    if !execution.is_complete {
        let done = before.examples_done.saturating_add(execution.examples) as f64
            / before.examples_total.max(1) as f64;
        return Err(Error::new(
            ErrorKind::Interrupted,
            format!("interrupted with {:.1}% of the examples done", 100.0 * done),
        ));
    }
    Ok(Provenance {
        examples_computed: execution.examples,
        simulation_seconds: began.elapsed().as_secs_f64(),
        ..provenance(before.examples_total, call)
    })
}

/// The facts of a call that has trained nothing.
pub(crate) fn provenance(examples_total: u64, call: &Call<'_>) -> Provenance {
    Provenance {
        examples_total,
        threads: rayon::current_num_threads(),
        simd: call.simd_name.to_owned(),
        stream_version: orderpar_sim::STREAM_VERSION,
        ..Provenance::default()
    }
}

fn suggest_reduced_engine(experiment: &Experiment, call: &Call<'_>) {
    let could_be_reduced =
        |case: &&Case| case.simulation.engine == Engine::Microscopic && case.is_reducible();
    let mut cases: Vec<Case> = experiment.cases.iter().filter(could_be_reduced).cloned().collect();
    let seconds = |cases: &[Case]| Job::new(cases).seconds() / rayon::current_num_threads() as f64;
    let microscopic = seconds(&cases);
    if microscopic < LONG_SECONDS {
        return;
    }
    cases.iter_mut().for_each(|case| case.simulation.engine = Engine::Reduced);
    let gain = microscopic / seconds(&cases);
    if gain > 2.0 {
        call.tell(Event::Notice(&format!(
            "this will take about {:.0} min; the reduced engine has the same law and would be \
             about {gain:.0} times faster: --set simulation.engine=reduced",
            (microscopic / 60.0).ceil()
        )));
    }
}
