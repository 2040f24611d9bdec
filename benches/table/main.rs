//! Prints the tables of `docs/performance.md`: `cargo bench -p orderpar-benches`.
//!
//! Name some of `targets`, `others`, `features`, `shares`, `threads`, `theory` and `solvers` after `--` to print only
//! those.

#![expect(clippy::print_stdout, reason = "the tables are the benchmark's result")]

mod baseline;
mod binary;
mod limits;
mod shares;
mod solvers;
mod timing;
mod work;

use binary::{Binary, Job};
use orderpar_sim::Simd;
use timing::least;
use work::Work;

/// Each figure is the least time of this many.
const ROUNDS: usize = 7;

type Printer = fn(&Binary);

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let tables: [(&str, Printer); 7] = [
        ("targets", |binary| ratios(binary, &work::targets())),
        ("others", |binary| ratios(binary, &work::others())),
        ("features", features),
        ("shares", |_| shares()),
        ("threads", threads),
        ("theory", theory),
        ("solvers", solvers::print),
    ];
    let names = tables.map(|(name, _)| name);
    assert!(chosen.iter().all(|name| names.contains(&name.as_str())), "the tables are {names:?}");
    let binary = Binary::build();
    for (name, print) in tables {
        if chosen.is_empty() || chosen.iter().any(|chosen| chosen == name) {
            println!("\n## {name}\n");
            print(&binary);
        }
    }
}

fn header(titles: &[&str]) {
    println!("| {} |\n| --- |{}", titles.join(" | "), " --: |".repeat(titles.len() - 1));
}

/// Three significant digits, or all that come before the point.
fn rounded(value: f64) -> String {
    let decimals = [100.0, 10.0].iter().filter(|&&limit| value < limit).count();
    format!("{value:.decimals$}")
}

fn nanoseconds(seconds: f64) -> String {
    rounded(1e9 * seconds)
}

/// Examples per second on one thread, as multiples of the baseline's.
fn ratios(binary: &Binary, rows: &[Work]) {
    let best = Simd::Auto.level_name().expect("some level always exists");
    let best_title = format!("Ratio, best level ({best})");
    header(&["Work (K, N)", "Baseline, ns", "orderpar, ns", &best_title, "Ratio, AVX2", "Target"]);
    for work in rows {
        let job = Job::new(work, 1);
        let has_wider = best == "avx512";
        let [plain, fastest, avx2] = least(
            ROUNDS,
            [
                &|| baseline::time(work.units, work.size),
                &|| binary.per_example(&job, "auto"),
                &|| {
                    if has_wider { binary.per_example(&job, "avx2") } else { f64::INFINITY }
                },
            ],
        );
        let avx2 = if best == "avx2" { fastest } else { avx2 };
        println!(
            "| {} | {} | {} | {} | {} | {} |",
            work.name,
            nanoseconds(plain),
            nanoseconds(fastest),
            rounded(plain / fastest),
            if avx2.is_finite() { rounded(plain / avx2) } else { String::new() },
            work.target.map(|target| target.to_string()).unwrap_or_default(),
        );
    }
}

/// The time for one example, as a multiple of that of a plain committee on the same engine.
fn features(binary: &Binary) {
    header(&["K = M = 2, N = 1000, with", "Microscopic", "Reduced"]);
    for (name, keys) in work::features() {
        let [microscopic, reduced] = ["", work::REDUCED].map(|engine| {
            let plain = Work::committee("", 2, 1000, engine);
            let jobs = [Job::new(&plain, 1), Job::new(&plain.varied(1000, keys), 1)];
            let time = |job: usize| binary.per_example(&jobs[job], "auto");
            let [without, with] = least(ROUNDS, [&|| time(0), &|| time(1)]);
            with / without
        });
        println!("| {name} | {microscopic:.2} | {reduced:.2} |");
    }
}

fn shares() {
    let parts = ["Random numbers", "Arithmetic", "Memory"].map(|part| [part, "At peak, ns"]);
    header(&[&["Work (K, N)"], parts.as_flattened()].concat());
    let extremes = [(2, 100), (2, 100_000)]
        .map(|(units, size)| Work::committee("Gaussian inputs", units, size, ""));
    for work in work::gaussian().iter().chain(&extremes).chain(&work::reduced()) {
        let parts = shares::measure(work, 10 * ROUNDS);
        let total: f64 = parts.iter().map(|part| part.measured).sum();
        let cells = parts.map(|part| {
            let (share, at_peak) = (100.0 * part.measured / total, part.at_peak.map(nanoseconds));
            let time = nanoseconds(part.measured);
            format!("{share:.0}% ({time} ns) | {}", at_peak.unwrap_or_default())
        });
        println!("| {} | {} |", work.name, cells.join(" | "));
    }
}

/// The speed of two threads and of two processes, as multiples of one thread's.
fn threads(binary: &Binary) {
    header(&["Work (K, N)", "Two threads", "Two processes"]);
    let [_, small, _, large] = work::gaussian();
    for work in [small, large, work::reduced()[1].clone()] {
        let (whole, half) = (Job::new(&work, 2), Job::new(&work, 1));
        let time = |job, threads, processes| {
            binary.time("simulate", job, &["--threads", threads], processes)
        };
        let [one, threads, processes] = least(
            ROUNDS,
            [&|| time(&whole, "1", 1), &|| time(&whole, "2", 1), &|| time(&half, "1", 2)],
        );
        println!("| {} | {} | {} |", work.name, rounded(one / threads), rounded(one / processes));
    }
}

fn theory(binary: &Binary) {
    header(&["Work", "Seconds", "Baseline examples at (2, 1000)", "Target"]);
    let job = Job::from_text(&work::theory(), 0.0);
    let [plain, time] = least(
        ROUNDS,
        [&|| baseline::time(2, 1000), &|| binary.time("theory", &job, &["--threads", "1"], 1)],
    );
    println!("| Theory, erf, K = M = 8, to α = 1000 | {time:.3} | {:.0} | 70000 |", time / plain);
}
