//! Works from results directories rather than from an experiment file.

use std::fmt;
use std::path::{Path, PathBuf};

use orderpar_batch::{Directory, Job, Shard};
use orderpar_report::Provenance;

use crate::train::{Keeping, provenance, require_memory};
use crate::{Error, ErrorKind, Experiment, Options, Outcome, publish};

/// The most shards that a message lists.
const MAX_LISTED: usize = 50;

/// How far a job is. It displays as a line for people.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// Examples in finished runs and in checkpoints.
    pub examples_done: u64,
    /// Examples in the whole job.
    pub examples_total: u64,
    /// Finished runs, over all cases and N.
    pub runs_done: u64,
    /// Runs in the whole job.
    pub runs_total: u64,
    /// Up to fifty shards that lack runs, if the job was split.
    pub unfinished_shards: Vec<crate::Shard>,
}

impl Status {
    pub(crate) fn new(
        counts: orderpar_batch::Status,
        unfinished_shards: Vec<crate::Shard>,
    ) -> Self {
        let orderpar_batch::Status { examples_done, examples_total, runs_done, runs_total } =
            counts;
        Self { examples_done, examples_total, runs_done, runs_total, unfinished_shards }
    }

    /// Of `job` in `directory`, where `seen` are the shards known to have started.
    fn of(job: &Job, directory: &Directory, seen: &[Shard]) -> Self {
        let most_seen = seen
            .iter()
            .max_by_key(|shard| seen.iter().filter(|other| other.count() == shard.count()).count());
        let is_unfinished = |shard: &Shard| {
            let counts = job.status(directory, *shard);
            counts.runs_done < counts.runs_total
        };
        let shards = most_seen
            .into_iter()
            .filter(|_| is_unfinished(&Shard::WHOLE))
            .flat_map(|shard| shard.siblings());
        Self::new(
            job.status(directory, Shard::WHOLE),
            shards.filter(is_unfinished).take(MAX_LISTED).map(crate::Shard).collect(),
        )
    }

    /// Whether every run is finished.
    pub fn is_complete(&self) -> bool {
        self.runs_done == self.runs_total
    }

    /// The same facts as a JSON object.
    pub fn to_json(&self) -> String {
        let status = serde_json::json!({
            "complete": self.is_complete(),
            "examples_done": self.examples_done,
            "examples_total": self.examples_total,
            "runs_done": self.runs_done,
            "runs_total": self.runs_total,
            "unfinished_shards": self.shard_names(),
        });
        format!("{status:#}")
    }

    fn shard_names(&self) -> Vec<String> {
        self.unfinished_shards.iter().map(ToString::to_string).collect()
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { examples_done, examples_total, runs_done, runs_total, .. } = *self;
        let share =
            if examples_total == 0 { 1.0 } else { examples_done as f64 / examples_total as f64 };
        write!(
            f,
            "{runs_done} of {runs_total} runs and {examples_done} of {examples_total} examples are done ({:.1}%)",
            (1000.0 * share).floor() / 10.0
        )?;
        if !self.unfinished_shards.is_empty() {
            write!(f, "; missing or unfinished shards: {}", self.shard_names().join(", "))?;
        }
        Ok(())
    }
}

/// A directory with the experiment that it was last run for.
struct Source {
    directory: Directory,
    experiment: orderpar_model::Experiment,
    job: Job,
}

impl Source {
    fn open(path: &Path) -> Result<Self, Error> {
        let directory = Directory::open(path).map_err(Error::batch)?;
        let mut experiment =
            orderpar_model::Experiment::from_file(&path.join(Directory::EXPERIMENT_FILE), &[])
                .map_err(Error::input)?;
        experiment.require_time().map_err(Error::input)?;
        experiment.name.clone_from(&directory.manifest().name);
        Ok(Self { job: Job::new(&experiment.cases), directory, experiment })
    }

    /// Refuses a shard of another experiment or another random stream.
    fn admit(&self, other: &Self) -> Result<(), Error> {
        other.directory.require_stream(self.directory.manifest().stream).map_err(Error::batch)?;
        let in_cases =
            || (!self.job.covers(&other.job)).then(|| "its cases or its N differ".to_owned());
        let Some(difference) =
            other.directory.manifest().difference(self.directory.manifest()).or_else(in_cases)
        else {
            return Ok(());
        };
        let (there, here) = (other.directory.path().display(), self.directory.path().display());
        Err(Error::new(
            ErrorKind::BadInput,
            format!(
                "{there}: holds a different experiment than {here}: {difference}; merge only shards of one job"
            ),
        ))
    }
}

/// How far the job in a results directory is. The job may be running.
pub fn status(directory: impl AsRef<Path>) -> Result<Status, Error> {
    let Source { directory, job, .. } = Source::open(directory.as_ref())?;
    Ok(Status::of(&job, &directory, &directory.shards_seen().map_err(Error::batch)?))
}

/// Gathers the runs in `directories`, and writes the results of their experiment.
///
/// The results go to `out`, or else to the one directory given, or else to the experiment's default
/// directory; the path is returned. Missing runs are an error unless `allow_partial` is set, and
/// the results are then marked as partial.
pub fn merge(
    directories: &[impl AsRef<Path>],
    out: Option<&Path>,
    allow_partial: bool,
    options: &Options,
) -> Result<(PathBuf, Outcome), Error> {
    let paths: Vec<&Path> = directories.iter().map(AsRef::as_ref).collect();
    let mut sources = paths.iter().map(|path| Source::open(path)).collect::<Result<Vec<_>, _>>()?;
    // An experiment that was extended in one directory covers those of the others.
    sources.sort_by(|a, b| b.job.seconds().total_cmp(&a.job.seconds()));
    let mut sources = sources.into_iter();
    let mut all = sources
        .next()
        .ok_or_else(|| Error::new(ErrorKind::BadInput, "merge needs at least one directory"))?;
    let mut seen = all.directory.shards_seen().map_err(Error::batch)?;
    for other in sources {
        all.admit(&other)?;
        seen.extend(other.directory.shards_seen().map_err(Error::batch)?);
        all.directory.include(other.directory);
    }
    let status = Status::of(&all.job, &all.directory, &seen);
    if !status.is_complete() && !allow_partial {
        return Err(Error::new(
            ErrorKind::BadInput,
            format!("runs are missing: {status}; finish them, or merge with --partial"),
        ));
    }
    let experiment = Experiment::new(all.experiment);
    let out = match (out, &paths[..]) {
        (Some(out), _) | (None, &[out]) => out.to_owned(),
        (None, _) => experiment.default_directory(),
    };
    let outcome = options.call(|call| {
        require_memory(&experiment.inner, &all.job, Keeping::OnDisk)?;
        // A look at a running job takes no lock, since it adds no runs.
        let target = if !status.is_complete() && paths == [&out] {
            all.directory
        } else {
            let target = Directory::claim(&out, all.directory.manifest(), Shard::WHOLE)
                .map_err(Error::batch)?;
            target
                .copy_runs(&all.directory, &all.job)
                .and_then(|()| target.save_experiment(&experiment.inner))
                .map_err(Error::batch)?;
            target
        };
        let counts = all.job.status(&target, Shard::WHOLE);
        let provenance = Provenance {
            partial: counts.runs_done < counts.runs_total,
            ..provenance(counts.examples_total, call)
        };
        publish::publish(&experiment.inner, &target, provenance, call)
    })?;
    Ok((out, outcome))
}
