//! The `orderpar` command: arguments, progress, signals and exit codes around the library.
//!
//! The binary and the Python package both start it here. It has no stable interface.

mod arguments;
mod console;
mod exit;
mod gate;
mod signals;
mod verbs;

use std::ffi::OsString;
use std::sync::Arc;

use arguments::{Arguments, Common, Simd};
use clap::Parser;
use console::Console;
use exit::Exit;
use orderpar::{ErrorKind, Layout, Options};
use signals::Signals;
use verbs::Invocation;

/// Runs the command with these `arguments`, of which the first is its name, and returns its exit code.
/// It takes over the signals, and may end the process.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Arguments { verb, common } = Arguments::parse_from(arguments);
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
    exit as u8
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
