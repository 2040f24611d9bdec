//! Ctrl-C, SIGTERM and SIGUSR1.
//!
//! While networks train, a signal asks the library to save and return. At any other time there is
//! nothing to save, as every file is written aside and renamed, so it ends the process at once.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use orderpar::Event;
use signal_hook::{consts, flag};

use crate::exit::Exit;

#[cfg(unix)]
const STOPPING: &[i32] = &[consts::SIGINT, consts::SIGTERM, consts::SIGUSR1];
#[cfg(not(unix))]
const STOPPING: &[i32] = &[consts::SIGINT, consts::SIGTERM];

pub struct Signals {
    pub stop: Arc<AtomicBool>,
    may_exit_at_once: Arc<AtomicBool>,
}

impl Signals {
    pub fn install() -> io::Result<Self> {
        let signals =
            Self { stop: Arc::default(), may_exit_at_once: Arc::new(AtomicBool::new(true)) };
        for &signal in STOPPING {
            flag::register_conditional_shutdown(
                signal,
                Exit::Interrupted as i32,
                Arc::clone(&signals.may_exit_at_once),
            )?;
            flag::register(signal, Arc::clone(&signals.stop))?;
        }
        // With a handler, a write past the limit on file size fails like one to a full disk.
        #[cfg(unix)]
        flag::register(consts::SIGXFSZ, Arc::default())?;
        Ok(signals)
    }

    pub fn follow(&self, event: Event<'_>) {
        let is_training = matches!(event, Event::Training(_));
        self.may_exit_at_once.store(!is_training, Ordering::SeqCst);
        // A signal that came as the last run ended has stopped nothing yet.
        if matches!(event, Event::Working(_) | Event::Stage(_)) && self.stop.load(Ordering::SeqCst)
        {
            std::process::exit(Exit::Interrupted as i32);
        }
    }
}
