//! Runs an experiment file or a preset and prints its verdict: `cargo run --example verdict -- EXP`.

#![expect(clippy::print_stdout, reason = "this is a program")]

use orderpar::{Error, Experiment, Options};

fn main() -> Result<(), Error> {
    let name = std::env::args().nth(1).unwrap_or_else(|| "riegler-2.1".to_owned());
    let experiment = Experiment::load(name)?.set(["time.points=4"])?;
    let outcome = experiment.check(&Options::new())?;
    for row in outcome.rows().filter(|row| row.observable == "eps_g") {
        println!("{} at α = {}: {:?} against {:?}", row.case, row.alpha, row.mean, row.theory);
    }
    println!("{}", outcome.verdict());
    Ok(())
}
