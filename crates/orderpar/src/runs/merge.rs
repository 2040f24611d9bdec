//! Gathers shards into one result.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use orderpar_batch::{Directory, Job, Shard};
use orderpar_config::expanded;
use orderpar_report::Provenance;

use crate::output::publish;
use crate::runs::memory::{Keeping, require_memory};
use crate::runs::stored_job::StoredJob;
use crate::runs::train::{provenance, require_related};
use crate::{Error, Event, Options, Outcome, Status};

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
    let paths: Vec<PathBuf> = directories.iter().map(expanded).collect();
    let mut sources =
        paths.iter().map(|path| StoredJob::open(path)).collect::<Result<Vec<_>, _>>()?;
    // An experiment that was extended in one directory covers those of the others.
    sources.sort_by(|a, b| b.job.seconds().total_cmp(&a.job.seconds()));
    let mut sources = sources.into_iter();
    let mut all =
        sources.next().ok_or_else(|| Error::bad_input("merge needs at least one directory"))?;
    let mut seen = all.directory.shards_seen().map_err(Error::batch)?;
    for other in sources {
        all.admit(&other)?;
        seen.extend(other.directory.shards_seen().map_err(Error::batch)?);
        all.directory.include(other.directory);
    }
    let status = Status::of(&all.job, &all.directory, &seen);
    // Shards take the first look, and the merge takes or resumes any further ones.
    let first_look = Status::of(&Job::new(&all.experiment.inner.cases), &all.directory, &seen);
    if !first_look.is_complete() && !allow_partial {
        return Err(Error::bad_input(format!(
            "runs are missing: {first_look}; finish them, or merge with --partial"
        )));
    }
    let (experiment, is_partial) = (all.experiment, allow_partial && !status.is_complete());
    let out = match (out, &paths[..]) {
        (Some(out), _) => expanded(out),
        (None, [only]) => only.clone(),
        (None, _) => experiment.default_directory(),
    };
    let outcome = options.call(|call| {
        require_memory(&experiment.inner, &all.job, Keeping::Merging)?;
        call.tell(Event::Working("gathering the runs"));
        // A look at a running job takes no lock, since it adds no runs.
        let target = if is_partial && paths == std::slice::from_ref(&out) {
            all.directory
        } else {
            let target = Directory::claim(&out, all.directory.manifest(), Shard::WHOLE)
                .map_err(Error::batch)?;
            require_related(&experiment.inner, &target)?;
            target.copy_runs(&all.directory, &all.job).map_err(Error::batch)?;
            call.tell_kept(target.save_experiment(&experiment.inner))?;
            target
        };
        let (counts, target) = (all.job.status(&target, Shard::WHOLE), Arc::new(target));
        let provenance = Provenance {
            partial: is_partial && counts.runs_done < counts.runs_total,
            ..provenance(counts.examples_total, call)
        };
        let outcome = publish::publish(&experiment.inner, &target, provenance, call)?;
        // Shards of an unfinished job may be running or queued, and need its files.
        if !is_partial {
            target.tidy().map_err(Error::batch)?;
        }
        Ok(outcome)
    })?;
    Ok((out, outcome))
}
