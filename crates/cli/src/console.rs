//! Standard error: progress, notes, warnings and errors.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use orderpar::Event;

/// The resolution of the bar.
const STEPS: u64 = 10_000;

/// In a log, the first line of progress comes after this long, and each later one after twice the
/// time so far, up to [`LONGEST_SILENCE`].
const FIRST_LINE: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(600);

pub struct Console {
    is_quiet: bool,
    activity: Mutex<Activity>,
}

enum Activity {
    None,
    Bar(ProgressBar),
    Spinner(ProgressBar),
    /// In place of those two, when standard error is not a terminal.
    TrainingLog(Log),
    StepLog(Log),
}

/// Spaces out lines of progress.
struct Log {
    began: Instant,
    next_line: Duration,
}

impl Log {
    fn new() -> Self {
        Self { began: Instant::now(), next_line: FIRST_LINE }
    }

    /// The time so far, if a line is due.
    fn due(&mut self) -> Option<Duration> {
        let elapsed = Some(self.began.elapsed()).filter(|&elapsed| elapsed >= self.next_line)?;
        self.next_line = elapsed + (2 * elapsed).min(LONGEST_SILENCE);
        Some(elapsed)
    }
}

impl Console {
    pub fn new(is_quiet: bool) -> Self {
        Self { is_quiet, activity: Mutex::new(Activity::None) }
    }

    pub fn note(&self, text: impl Display) {
        if !self.is_quiet {
            self.line(text);
        }
    }

    pub fn warn(&self, text: impl Display) {
        self.line(format!("warning: {text}"));
    }

    /// Prints even when quiet, on a line free of any bar.
    pub fn line(&self, text: impl Display) {
        self.clear();
        print_line(text);
    }

    pub fn clear(&self) {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    pub fn show(&self, event: Event<'_>) {
        match event {
            _ if self.is_quiet => {}
            Event::Stage(text) => self.line(text),
            Event::Notice(text) => self.line(format!("note: {text}")),
            _ => self.activity.lock().unwrap_or_else(PoisonError::into_inner).show(event),
        }
    }
}

impl Activity {
    fn clear(&mut self) {
        if let Self::Bar(bar) | Self::Spinner(bar) = std::mem::replace(self, Self::None) {
            bar.finish_and_clear();
        }
    }

    fn show(&mut self, event: Event<'_>) {
        match (event, &mut *self) {
            (Event::Training(fraction), Self::Bar(bar)) => {
                bar.set_position((fraction * STEPS as f64) as u64)
            }
            (Event::Training(fraction), Self::TrainingLog(log)) => {
                if fraction > 1e-12
                    && let Some(elapsed) = log.due()
                {
                    let left = HumanDuration(elapsed.mul_f64((1.0 - fraction) / fraction));
                    print_line(format!("training: {:.0}%, about {left} left", 100.0 * fraction));
                }
            }
            (Event::Training(_), _) => {
                self.clear();
                *self = if io::stderr().is_terminal() {
                    Self::Bar(styled(
                        ProgressBar::new(STEPS),
                        "training {wide_bar} {percent:>3}%, about {eta} left",
                    ))
                } else {
                    Self::TrainingLog(Log::new())
                };
            }
            (Event::Working(step), Self::Spinner(spinner)) => spinner.set_message(step.to_owned()),
            (Event::Working(step), Self::StepLog(log)) => {
                if log.due().is_some() {
                    print_line(step);
                }
            }
            (Event::Working(step), _) => {
                self.clear();
                *self = if io::stderr().is_terminal() {
                    Self::Spinner(spinner(step))
                } else {
                    Self::StepLog(Log::new())
                };
            }
            _ => self.clear(),
        }
    }
}

fn spinner(step: &str) -> ProgressBar {
    let spinner = styled(ProgressBar::new_spinner(), "{spinner} {wide_msg} {elapsed}")
        .with_message(step.to_owned());
    spinner.enable_steady_tick(Duration::from_millis(150));
    spinner
}

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    bar.with_style(ProgressStyle::with_template(template).expect("the template is valid"))
}

/// A closed standard error is no reason to lose a result.
fn print_line(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}
