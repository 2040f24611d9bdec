//! How a call runs. None of it changes a result.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use orderpar_batch::BatchError;
use orderpar_model::InputError;
use orderpar_theory::interruption::{stop_this_thread_at, unless_stopped};

use crate::output::progress::{Event, Observer, Progress};
use crate::theory::memo::Recent;
use crate::{Error, ErrorKind};

/// More threads than this would exhaust the system before they did any work.
const MAX_THREADS: usize = 4096;

/// The vector instructions to train with. All give the same bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Simd {
    /// The best that this CPU has.
    #[default]
    Auto,
    /// AVX2, which the CPU must have.
    Avx2,
    /// The instructions that every CPU of this architecture has.
    Portable,
}

/// One of the equally costly parts of a job. It parses from `I/N`, with I from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard(pub(crate) orderpar_batch::Shard);

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        orderpar_batch::Shard::from_str(text)
            .map(Self)
            .map_err(|error| Error::bad_input(error.to_string()))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The resources of a call, and the means to watch and stop it. Calls with the same options, or with
/// clones of them, share the latest results of the theory.
#[derive(Clone)]
pub struct Options {
    threads: usize,
    simd: Simd,
    pub(crate) checkpoint_every: Duration,
    time_limit: Option<Duration>,
    stop: Arc<AtomicBool>,
    observer: Observer,
    pub(crate) recent: Arc<Recent>,
}

impl Options {
    /// All cores, the best vector instructions, a checkpoint a minute and no time limit.
    pub fn new() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            simd: Simd::Auto,
            checkpoint_every: Duration::from_secs(60),
            time_limit: None,
            stop: Arc::default(),
            observer: Arc::new(|_| {}),
            recent: Arc::default(),
        }
    }

    /// Uses this many threads.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Uses these vector instructions.
    #[must_use]
    pub fn simd(self, simd: Simd) -> Self {
        Self { simd, ..self }
    }

    /// Saves unfinished runs to the results directory this often.
    #[must_use]
    pub fn checkpoint_every(self, interval: Duration) -> Self {
        Self { checkpoint_every: interval, ..self }
    }

    /// Interrupts training this long after the call began.
    #[must_use]
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Interrupts the call, whatever it is doing, within two seconds of `flag` being set.
    #[must_use]
    pub fn stop_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: flag, ..self }
    }

    /// Tells `observer` each [`Event`].
    #[must_use]
    pub fn on_event(self, observer: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Arc::new(observer), ..self }
    }

    pub(crate) fn tell(&self, event: Event<'_>) {
        (self.observer)(event);
    }

    /// Does `work` on a pool of its own.
    pub(crate) fn call<T: Send>(
        &self,
        work: impl FnOnce(&Call<'_>) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        if !(1..=MAX_THREADS).contains(&self.threads) {
            let problem =
                format!("--threads must be from 1 to {MAX_THREADS}, not {}", self.threads);
            return Err(Error::input(InputError::new(problem).at("threads")));
        }
        let simd = match self.simd {
            Simd::Auto => orderpar_sim::Simd::Auto,
            Simd::Avx2 => orderpar_sim::Simd::Avx2,
            Simd::Portable => orderpar_sim::Simd::Portable,
        };
        let simd_name = simd.level_name().map_err(|error| Error::bad_input(error.to_string()))?;
        let (stop, progress) = (Arc::clone(&self.stop), Progress::new(&self.observer));
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads)
            .stack_size(8 << 20)
            .start_handler(move |_| stop_this_thread_at(Arc::clone(&stop)))
            .build();
        let pool = pool.map_err(|error| {
            Error::new(
                ErrorKind::Failure,
                format!("cannot start {} threads: {error}", self.threads),
            )
        })?;
        let call = Call { options: self, progress, simd, simd_name, began: Instant::now() };
        let outcome = call.progress.during(|| unless_stopped(|| pool.install(|| work(&call))));
        outcome.unwrap_or_else(|| Err(Error::new(ErrorKind::Interrupted, "interrupted")))
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("threads", &self.threads)
            .field("simd", &self.simd)
            .finish_non_exhaustive()
    }
}

/// The checked options of a call that is under way.
pub(crate) struct Call<'a> {
    pub options: &'a Options,
    pub progress: Progress<'a>,
    pub simd: orderpar_sim::Simd,
    pub simd_name: &'static str,
    pub began: Instant,
}

impl Call<'_> {
    /// Says where a `write` has kept the files that it would have lost, if there were any.
    pub fn tell_kept(&self, write: Result<Option<PathBuf>, BatchError>) -> Result<(), Error> {
        if let Some(folder) = write.map_err(Error::batch)? {
            let text = format!(
                "the earlier or edited files that this replaces are kept in {}",
                folder.display()
            );
            self.tell(Event::Notice(&text));
        }
        Ok(())
    }

    pub fn is_stopped(&self) -> bool {
        self.options.stop.load(Ordering::Relaxed)
    }

    /// Whether training should stop, which the time limit decides too.
    pub fn should_stop(&self) -> bool {
        self.is_stopped()
            || self.options.time_limit.is_some_and(|limit| self.began.elapsed() >= limit)
    }

    pub fn tell(&self, event: Event<'_>) {
        self.progress.tell(event);
    }
}
