//! The `orderpar` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    orderpar_cli::main(std::env::args_os()).into()
}
