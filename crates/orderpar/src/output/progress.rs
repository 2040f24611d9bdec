//! Keeps telling the observer of a call which step it is at, for as long as the step lasts.

use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use orderpar_theory::Gauge;
use rayon::prelude::*;

const HEARTBEAT: Duration = Duration::from_millis(250);

pub(crate) struct Progress<'a> {
    observer: &'a Observer,
    /// The step under way, unless that is training, which reports for itself.
    step: Mutex<Option<(String, Gauge)>>,
}

impl<'a> Progress<'a> {
    pub fn new(observer: &'a Observer) -> Self {
        Self { observer, step: Mutex::default() }
    }

    pub fn tell(&self, event: Event<'_>) {
        let mut step = self.step();
        match event {
            Event::Working(text) => *step = Some((text.to_owned(), Gauge::default())),
            Event::Training(_) => *step = None,
            _ => {}
        }
        (self.observer)(event);
    }

    /// Does `work` on all `items` side by side, as a step of this `name` in which they have equal shares.
    /// Without items there is no step.
    pub fn for_cases<I: Send, T: Send>(
        &self,
        name: &str,
        items: Vec<I>,
        work: impl Fn(I) -> T + Sync,
    ) -> Vec<T> {
        let (gauge, share) = (Gauge::default(), 1.0 / items.len() as f64);
        if !items.is_empty() {
            self.tell(Event::Working(name));
            *self.step() = Some((name.to_owned(), gauge.clone()));
        }
        let gauged = |item| {
            orderpar_theory::interruption::heed();
            gauge.part(share, || work(item))
        };
        items.into_par_iter().map(gauged).collect()
    }

    /// Does `work`, while another thread repeats the step under way.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            let (_is_working, ended) = mpsc::channel::<()>();
            let beat = move || {
                while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                    self.repeat();
                }
            };
            // Where no thread can be had, the work is still worth doing.
            let _ = std::thread::Builder::new().spawn_scoped(scope, beat);
            work()
        })
    }

    fn repeat(&self) {
        // The lock is held, so that this cannot arrive after the event that ends the step.
        if let Some((step, gauge)) = &*self.step() {
            (self.observer)(match gauge.share() {
                0.0 => Event::Working(step),
                share => Event::Advancing(step, share),
            });
        }
    }

    fn step(&self) -> MutexGuard<'_, Option<(String, Gauge)>> {
        self.step.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What a call tells its observer while it runs.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Something that is better known before the work is done.
    Notice(&'a str),
    /// This fraction of the training is done. It comes often, and from any thread.
    Training(f64),
    /// Training is over, and what it gave has been saved.
    TrainingEnded,
    /// The next part of a call with many parts begins.
    Stage(&'a str),
    /// Some other long work has reached the step that is described. It is repeated while it lasts, until
    /// some share of it is known to be done.
    Working(&'a str),
    /// This share of that step is done. It is repeated too, and never falls.
    Advancing(&'a str, f64),
}

pub(crate) type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;
