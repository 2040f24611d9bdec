//! Standard error: progress, notes, warnings and errors.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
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
    step: Mutex<Option<Step>>,
}

/// The step under way.
struct Step {
    name: String,
    /// Absent where a line cannot be redrawn.
    bar: Option<ProgressBar>,
    began: Instant,
    next_line: Duration,
    /// When a share of it was first known to be done, and that share. Stored work is done at once, and says
    /// nothing of the pace.
    first_share: Option<(Instant, f64)>,
}

impl Console {
    pub fn new(is_quiet: bool) -> Self {
        Self { is_quiet, step: Mutex::default() }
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
        *self.step() = None;
    }

    pub fn show(&self, event: Event<'_>) {
        match event {
            _ if self.is_quiet => {}
            Event::Stage(text) => self.line(text),
            Event::Notice(text) => self.line(format!("note: {text}")),
            Event::Training(share) => self.advance("training", Some(share)),
            Event::Advancing(name, share) => self.advance(name, Some(share)),
            Event::Working(name) => self.advance(name, None),
            _ => self.clear(),
        }
    }

    fn advance(&self, name: &str, share: Option<f64>) {
        let mut step = self.step();
        // Searches report from within, under changing names, and are one step to whoever waits.
        step.take_if(|it| it.name != name && (share.is_some() || it.first_share.is_some()));
        step.get_or_insert_with(Step::new).show(name, share);
    }

    fn step(&self) -> MutexGuard<'_, Option<Step>> {
        self.step.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Step {
    fn new() -> Self {
        // A dumb terminal cannot draw a bar either.
        let bar = (!ProgressDrawTarget::stderr().is_hidden()).then(|| {
            let bar = ProgressBar::new(STEPS).with_style(style("{spinner} {wide_msg} {elapsed}"));
            bar.enable_steady_tick(Duration::from_millis(150));
            bar.with_finish(ProgressFinish::AndClear)
        });
        Self {
            name: String::new(),
            bar,
            began: Instant::now(),
            next_line: FIRST_LINE,
            first_share: None,
        }
    }

    fn show(&mut self, name: &str, share: Option<f64>) {
        name.clone_into(&mut self.name);
        if let (Some(share), None) = (share, self.first_share) {
            self.first_share = Some((Instant::now(), share));
            self.bar.iter().for_each(|bar| bar.set_style(style("{bar:30} {wide_msg}")));
        }
        let elapsed = self.began.elapsed();
        if let Some(bar) = &self.bar {
            bar.set_position((share.unwrap_or(0.0) * STEPS as f64) as u64);
            bar.set_message(share.map_or(name.to_owned(), |share| self.outlook(share)));
        } else if elapsed >= self.next_line {
            self.next_line = elapsed + (elapsed / 20).clamp(LINE_SPACING.0, LINE_SPACING.1);
            let so_far = || format!("{name} ({} s)", elapsed.as_secs());
            print_line(share.map_or_else(so_far, |share| self.outlook(share)));
        }
    }

    /// The step's name, its `share` done and, once it has a pace, the time left.
    fn outlook(&self, share: f64) -> String {
        let left = self.first_share.and_then(|(since, first)| {
            let seconds = since.elapsed().as_secs_f64() * (1.0 - share) / (share - first);
            Some(format!(
                ", about {} left",
                HumanDuration(Duration::try_from_secs_f64(seconds).ok()?)
            ))
        });
        format!("{}: {:.0}%{}", self.name, (100.0 * share).floor(), left.unwrap_or_default())
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

/// A closed standard error is no reason to lose a result.
fn print_line(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}
