//! Keeps telling the observer of a call which step it is at, for as long as the step lasts.

use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use orderpar_math::numbers::rounded;
use orderpar_theory::interruption::Watch;
use rayon::prelude::*;

const HEARTBEAT: Duration = Duration::from_millis(250);

pub(crate) struct Progress<'a> {
    observer: &'a Observer,
    watch: Arc<Watch>,
    /// The step under way, unless that is training, which reports for itself.
    step: Mutex<Option<String>>,
}

impl<'a> Progress<'a> {
    pub fn new(observer: &'a Observer, watch: Arc<Watch>) -> Self {
        Self { observer, watch, step: Mutex::default() }
    }

    pub fn tell(&self, event: Event<'_>) {
        let mut step = self.step();
        match event {
            Event::Working(text) => *step = Some(text.to_owned()),
            Event::Training(_) => *step = None,
            _ => {}
        }
        (self.observer)(event);
    }

    /// Does `work` on all `items` side by side, as a step of this `name` that counts the cases done.
    pub fn for_cases<I: Send, T: Send>(
        &self,
        name: &str,
        items: impl IndexedParallelIterator<Item = I>,
        work: impl Fn(I) -> T + Sync,
    ) -> Vec<T> {
        let (total, done) = (items.len(), Mutex::new(0));
        self.tell(Event::Working(name));
        let counted = |item| {
            orderpar_theory::interruption::heed();
            let result = work(item);
            let done = &mut *done.lock().unwrap_or_else(PoisonError::into_inner);
            *done += 1;
            *self.step() = Some(format!("{name}, {done} of {total} cases done"));
            result
        };
        items.map(counted).collect()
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
        if let Some(step) = &*self.step() {
            let alpha = self.watch.take_alpha().map(|it| format!(", at α = {}", rounded(it, 3)));
            (self.observer)(Event::Working(&format!("{step}{}", alpha.unwrap_or_default())));
        }
    }

    fn step(&self) -> MutexGuard<'_, Option<String>> {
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
    /// Some other long work has reached the step that is described. It is repeated while it lasts.
    Working(&'a str),
}

pub(crate) type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;
