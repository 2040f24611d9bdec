//! The `orderpar` command.

fn main() {}
