//! Standard error: progress, notes, warnings and errors.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use orderpar::Event;

/// The resolution of the bar.
const STEPS: u64 = 10_000;

/// In a log, the first line of progress comes after this long.
const FIRST_LINE: Duration = Duration::from_secs(2);

/// Later lines are a twentieth of the time so far apart, within these bounds. A day's job then
/// leaves under 400 lines.
const LINE_SPACING: (Duration, Duration) = (Duration::from_secs(3), Duration::from_secs(300));

pub struct Console {
    is_quiet: bool,
    activity: Mutex<Activity>,
}

enum Activity {
    None,
    Bar(ProgressBar),
    Spinner(ProgressBar),
    /// In place of those two, where a line cannot be redrawn.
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
        self.next_line = elapsed + (elapsed / 20).clamp(LINE_SPACING.0, LINE_SPACING.1);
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
                if let Some(elapsed) = log.due() {
                    let left =
                        HumanDuration(elapsed.mul_f64((1.0 - fraction) / fraction.max(1e-12)));
                    print_line(format!("training: {:.0}%, about {left} left", 100.0 * fraction));
                }
            }
            (Event::Training(_), _) => {
                self.clear();
                *self = if can_redraw() {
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
                if let Some(elapsed) = log.due() {
                    print_line(format!("{step} ({} s)", elapsed.as_secs()));
                }
            }
            (Event::Working(step), _) => {
                self.clear();
                *self = if can_redraw() {
                    Self::Spinner(spinner(step))
                } else {
                    Self::StepLog(Log::new())
                };
            }
            _ => self.clear(),
        }
    }
}

/// Whether standard error is a terminal that can draw a bar, which a dumb one cannot.
fn can_redraw() -> bool {
    !ProgressDrawTarget::stderr().is_hidden()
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
