//! Keeps telling the observer of a call which step it is at, for as long as the step lasts.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use orderpar_model::numbers::rounded;
use orderpar_theory::interruption::Watch;
use rayon::prelude::*;

use crate::{Event, Options};

const HEARTBEAT: Duration = Duration::from_millis(250);

pub(crate) struct Progress<'a> {
    options: &'a Options,
    watch: Arc<Watch>,
    /// The step under way, unless that is training, which reports for itself.
    step: Mutex<Option<String>>,
}

impl<'a> Progress<'a> {
    pub fn new(options: &'a Options, watch: Arc<Watch>) -> Self {
        Self { options, watch, step: Mutex::default() }
    }

    pub fn tell(&self, event: Event<'_>) {
        let mut step = self.step();
        match event {
            Event::Working(text) => *step = Some(text.to_owned()),
            Event::Training(_) => *step = None,
            _ => {}
        }
        self.options.tell(event);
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
            self.options.tell(Event::Working(&format!("{step}{}", alpha.unwrap_or_default())));
        }
    }

    fn step(&self) -> MutexGuard<'_, Option<String>> {
        self.step.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
