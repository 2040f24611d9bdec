//! The `orderpar` command: arguments, progress, signals and exit codes around the library.

mod arguments;
mod console;
mod exit;
mod gate;
mod signals;
mod verbs;

use std::process::ExitCode;
use std::sync::Arc;

use arguments::{Arguments, Common, Simd};
use clap::Parser;
use console::Console;
use exit::Exit;
use orderpar::{ErrorKind, Layout, Options};
use signals::Signals;
use verbs::Invocation;

fn main() -> ExitCode {
    let Arguments { verb, common } = Arguments::parse();
    let console = Arc::new(Console::new(common.quiet));
    let exit = match Signals::install() {
        Ok(signals) => {
            let layout = if common.wide { Layout::Wide } else { Layout::Tidy };
            let invocation = Invocation {
                options: options(&common, &console, signals),
                console: &console,
                layout,
            };
            invocation.perform(verb).unwrap_or_else(|error| {
                match error.kind() {
                    ErrorKind::ClosedPipe => {}
                    ErrorKind::Interrupted => console.line(&error),
                    _ => console.line(format!("error: {error}")),
                }
                Exit::of_error(&error)
            })
        }
        Err(error) => {
            console.line(format!("error: cannot handle signals: {error}"));
            Exit::Failure
        }
    };
    console.clear();
    ExitCode::from(exit as u8)
}

fn options(common: &Common, console: &Arc<Console>, signals: Signals) -> Options {
    let console = Arc::clone(console);
    let simd = match common.simd {
        Simd::Auto => orderpar::Simd::Auto,
        Simd::Avx2 => orderpar::Simd::Avx2,
        Simd::Portable => orderpar::Simd::Portable,
    };
    let options =
        Options::new().simd(simd).stop_flag(Arc::clone(&signals.stop)).on_event(move |event| {
            signals.follow(event);
            console.show(event);
        });
    match common.threads {
        Some(threads) => options.threads(threads),
        None => options,
    }
}
