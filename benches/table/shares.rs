//! Where the time goes, measured on the engines' own tasks.

use orderpar_model::{Engine, Ensemble};
use orderpar_sim::{Simd, Task, cost};

use crate::limits;
use crate::timing::{least, seconds};
use crate::work::Work;

/// What fits in the first-level cache of any current core, with room to spare.
const CACHE_BYTES: usize = 24_000;

/// The seconds for one example, and those of the part's bare work at the core's peak rate.
pub struct Part {
    pub measured: f64,
    pub at_peak: Option<f64>,
}

/// A few milliseconds of work: short, so that some rounds run undisturbed.
struct Probe(Ensemble);

impl Probe {
    fn new(work: &Work) -> Self {
        let ensemble = work.ensembles(work.size as u64).remove(0);
        let cost = cost(&ensemble);
        let examples = (3e-3 / cost.seconds_per_example) as u64 / cost.runs_per_task;
        Self(Ensemble { steps: vec![0, examples.next_multiple_of(512)], ..ensemble })
    }

    fn time(&self, work: fn(Task)) -> f64 {
        let runs = cost(&self.0).runs_per_task;
        let task = Task::start(std::slice::from_ref(&self.0), 0..runs, Simd::Auto);
        let task = task.expect("the task is valid");
        seconds(|| work(task)) / (runs * self.0.examples()) as f64
    }

    fn all(&self) -> f64 {
        self.time(|mut task| _ = task.advance(u64::MAX).expect("backpropagation cannot fail"))
    }

    fn draws(&self) -> f64 {
        self.time(Task::draw_only)
    }

    /// The time of the draws, and of all the rest.
    fn split(&self, rounds: usize) -> (f64, f64) {
        let [all, draws] = least(rounds, [&|| self.all(), &|| self.draws()]);
        (draws, all - draws)
    }
}

/// Random numbers, arithmetic and memory.
///
/// Arithmetic is what the rest would take if the weights never left the first-level cache: a
/// straight line through two small N. Memory is what remains.
pub fn measure(work: &Work, rounds: usize) -> [Part; 3] {
    let probe = Probe::new(work);
    let (draws, rest) = probe.split(rounds);
    if probe.0.engine == Engine::Reduced {
        return [draws, rest, 0.0].map(|measured| Part { measured, at_peak: None });
    }
    // A component takes 4 bytes in each of 3K arrays, and in each of 8 inputs.
    let large = CACHE_BYTES / (12 * work.units + 32) / 32 * 32;
    let small = large / 4;
    let [low, high] = [small, large].map(|size| Probe::new(&work.varied(size, "")).split(rounds).1);
    let slope = (high - low) / (large - small) as f64;
    let arithmetic = (low + slope * (work.size - small) as f64).min(rest);

    let uniform = Probe::new(&work.varied(work.size, "data.inputs = 'uniform'"));
    let weights = 12 * work.units * work.size;
    let [bits, multiply_add, read] =
        least(rounds, [&|| uniform.draws(), &limits::multiply_add, &|| limits::read(weights)]);
    // Each block of four examples reads all the arrays and writes the student's steps.
    let traffic = 4.0 / 3.0 * weights as f64 / 4.0;
    [
        Part { measured: draws, at_peak: Some(bits) },
        Part {
            measured: arithmetic,
            at_peak: Some(multiply_add * (3 * work.units * work.size) as f64),
        },
        Part { measured: rest - arithmetic, at_peak: Some(read * traffic) },
    ]
}
