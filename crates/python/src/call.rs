//! Runs a long call on a thread of its own, while this one shows progress and listens for Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use orderpar::{Error, Event, Options};
use pyo3::prelude::*;

use crate::errors::raised;

/// How often signals are checked and progress is shown.
const POLL: Duration = Duration::from_millis(50);

/// The stack of a process's main thread, on which the command reads an experiment.
const STACK_BYTES: usize = 8 << 20;

/// What has happened since Python was last told.
#[derive(Default)]
struct News {
    /// The step under way, and the fraction of it that is done.
    step: Option<(String, Option<f64>)>,
    notes: Vec<String>,
}

impl News {
    fn add(&mut self, event: Event<'_>) {
        match event {
            Event::Training(fraction) => self.step = Some(("training".to_owned(), Some(fraction))),
            Event::Working(step) | Event::Stage(step) => self.step = Some((step.to_owned(), None)),
            Event::Advancing(step, share) => self.step = Some((step.to_owned(), Some(share))),
            Event::Notice(text) => self.notes.push(text.to_owned()),
            _ => {}
        }
    }

    fn tell(self, monitor: &Bound<'_, PyAny>) -> PyResult<()> {
        self.notes.iter().try_for_each(|note| monitor.call_method1("note", (note,)).map(drop))?;
        self.step.map_or(Ok(()), |step| monitor.call_method1("show", step).map(drop))
    }
}

/// Does `work` without the GIL. `monitor` is an `orderpar._monitor.Monitor`.
///
/// An exception, such as that of Ctrl-C, stops the work, and is raised once that has saved and ended.
pub fn call<T: Send>(
    monitor: &Bound<'_, PyAny>,
    work: impl FnOnce(&Options) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let py = monitor.py();
    let (stop, news) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(News::default())));
    let inbox = Arc::clone(&news);
    let mut options = Options::new()
        .stop_flag(Arc::clone(&stop))
        .on_event(move |event| inbox.lock().unwrap_or_else(PoisonError::into_inner).add(event));
    if let Some(threads) = monitor.getattr("threads")?.extract()? {
        options = options.threads(threads);
    }
    let tell = || {
        let latest = std::mem::take(&mut *news.lock().unwrap_or_else(PoisonError::into_inner));
        latest.tell(monitor)
    };
    let (waiting, is_done) = (thread::current(), AtomicBool::new(false));
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
            let outcome = work(&options);
            is_done.store(true, Ordering::Release);
            waiting.unpark();
            outcome
        })?;
        let mut attended = Ok(());
        // A panic ends the thread without a word.
        while attended.is_ok() && !is_done.load(Ordering::Acquire) && !worker.is_finished() {
            py.detach(|| thread::park_timeout(POLL));
            attended = py.check_signals().and_then(|()| tell());
        }
        stop.store(attended.is_err(), Ordering::Relaxed);
        let outcome =
            py.detach(|| worker.join()).unwrap_or_else(|it| std::panic::resume_unwind(it));
        attended.and_then(|()| tell())?;
        outcome.map_err(raised)
    })
}
