//! Prints the tables of `docs/performance.md`: `cargo bench -p orderpar-benches`.
//!
//! Name some of `peers`, `others`, `features`, `typed`, `inputs`, `shares`, `threads`, `solvers`, `jobs` and `scipy` after
//! `--` to print only those.
//! If `ORDERPAR_OTHER` is the path of another build, `other-build` and `other-theory` set the two side by side.

#![expect(clippy::print_stdout, reason = "the tables are the benchmark's result")]

mod baseline;
mod binary;
mod jobs;
mod limits;
mod peers;
mod shares;
mod solvers;
mod timing;
mod work;

use binary::{Binary, Job};
use orderpar_sim::Simd;
use peers::{PEERS, Python};
use timing::least;
use work::Work;

/// Each figure is the least time of this many.
const ROUNDS: usize = 3;

const AVX2: &[&str] = &["--simd", "avx2"];
const DOUBLE: &[&str] = &["--set", "simulation.precision=double"];

type Printer = fn(&Binary);

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let tables: [(&str, Printer); 12] = [
        ("peers", peers),
        ("others", others),
        ("features", features),
        ("typed", typed),
        ("inputs", inputs),
        ("shares", |_| shares()),
        ("threads", threads),
        ("solvers", solvers::print),
        ("jobs", jobs::print),
        ("scipy", jobs::beside_scipy),
        ("other-build", other_build),
        ("other-theory", other_theory),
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

/// A cell stays empty where nothing was measured.
fn row(name: &str, values: impl IntoIterator<Item = f64>) {
    let cell = |value: f64| if value.is_normal() { rounded(value) } else { String::new() };
    println!("| {name} | {} |", Vec::from_iter(values.into_iter().map(cell)).join(" | "));
}

/// The seconds for one example on AVX2, if the CPU has something better.
fn on_avx2(binary: &Binary, job: &Job) -> f64 {
    if Simd::Auto.level_name() == Ok("avx512") {
        binary.per_example(job, AVX2)
    } else {
        f64::INFINITY
    }
}

/// The nanoseconds of every program, and the speed as a multiple of the fastest peer's.
fn peers(binary: &Binary) {
    let python = Python::install();
    let ours = [
        "Plain Rust, f64",
        "`auto`",
        "`double`",
        "`auto`, AVX2",
        "Ratio, `auto`",
        "Ratio, `double`",
    ];
    header(&[&["K, N"], &PEERS.map(|peer| peer[0])[..], &ours].concat());
    for work in work::gaussian() {
        let (job, Work { units, size, .. }) = (Job::new(&work, 1), work);
        let times @ [.., auto, double, _] = least(
            ROUNDS,
            [
                &|| python.time(&PEERS[0][1..], units, size),
                &|| python.time(&PEERS[1][1..], units, size),
                &|| python.time(&PEERS[2][1..], units, size),
                &|| baseline::time(units, size),
                &|| binary.per_example(&job, &[]),
                &|| binary.per_example(&job, DOUBLE),
                &|| on_avx2(binary, &job),
            ],
        );
        let fastest = times[..=PEERS.len()].iter().copied().fold(f64::INFINITY, f64::min);
        row(
            &format!("{units}, {size}"),
            times.map(|time| 1e9 * time).into_iter().chain([fastest / auto, fastest / double]),
        );
    }
}

/// The nanoseconds for one example, and the speed as a multiple of the plain program's.
fn others(binary: &Binary) {
    header(&["Work (K, N)", "`auto`", "`double`", "Ratio to plain Rust"]);
    for work in work::others() {
        let job = Job::new(&work, 1);
        let [plain, auto, double] = least(
            ROUNDS,
            [&|| baseline::time(work.units, work.size), &|| binary.per_example(&job, &[]), &|| {
                binary.per_example(&job, DOUBLE)
            }],
        );
        row(&work.name, [1e9 * auto, 1e9 * double, plain / auto]);
    }
}

/// The time for one example, as a multiple of that of a plain committee on the same engine.
fn features(binary: &Binary) {
    header(&["K = M = 2, N = 1000, with", "Microscopic", "Reduced"]);
    for (name, keys) in work::features() {
        let [microscopic, reduced] = ["", work::REDUCED].map(|engine| {
            let plain = Work::committee("", 2, 1000, engine);
            let jobs = [Job::new(&plain, 1), Job::new(&plain.varied(1000, keys), 1)];
            let time = |job: usize| binary.per_example(&jobs[job], &[]);
            let [without, with] = least(ROUNDS, [&|| time(0), &|| time(1)]);
            with / without
        });
        println!("| {name} | {microscopic:.2} | {reduced:.2} |");
    }
}

/// The nanoseconds for one example of a typed model, and its speed as a multiple of another program's.
fn typed(binary: &Binary) {
    let python = Python::install();
    header(&["Typed model (K, N), beside", "Other, ns", "Typed, ns", "Ratio"]);
    for (engine, keys) in [("microscopic", ""), ("reduced", work::REDUCED)] {
        let works = [Work::committee("", 2, 1000, keys), Work::typed("committee", keys)];
        let jobs = works.each_ref().map(|work| Job::new(work, 1));
        let time = |job: usize| binary.per_example(&jobs[job], &[]);
        let [built_in, typed] = least(ROUNDS, [&|| time(0), &|| time(1)]);
        row(
            &format!("{}, the built-in one on the {engine} engine", works[1].name),
            [1e9 * built_in, 1e9 * typed, built_in / typed],
        );
    }
    for model in ["softmax", "autoencoder"] {
        let work = Work::typed(model, "");
        let (job, peer) = (Job::new(&work, 1), |precision| {
            python.seconds("numba_typed.py", [model, precision, "1000"])
        });
        let [single, double, typed] = least(
            ROUNDS,
            [&|| peer("float32"), &|| peer("float64"), &|| binary.per_example(&job, &[])],
        );
        let numba = single.min(double);
        row(&format!("{}, numba", work.name), [1e9 * numba, 1e9 * typed, numba / typed]);
    }
}

/// The nanoseconds for one example of Adam and of latent inputs, beside the faster of two peers.
fn inputs(binary: &Binary) {
    let python = Python::install();
    header(&["Work (K, N), beside", "First, ns", "Second, ns", "orderpar, ns", "Ratio"]);
    let latent = "data.latent = { map = 'sign(x)', ratio = 0.25 }";
    for (name, keys, beside, peers) in [
        (
            "Adam",
            "training.rule = 'adam'",
            "numba in f32 and f64",
            [["numba_adam", "float32"], ["numba_adam", "float64"]],
        ),
        (
            "Latent inputs, D = N/4",
            latent,
            "numba and JAX in f32",
            [["numba_latent", "float32"], ["jax_latent", "float32"]],
        ),
    ] {
        let work = Work::committee(name, 2, 1000, keys);
        let (job, peer) = (Job::new(&work, 1), |index: usize| python.time(&peers[index], 2, 1000));
        let [first, second, own] =
            least(ROUNDS, [&|| peer(0), &|| peer(1), &|| binary.per_example(&job, &[])]);
        row(
            &format!("{}, {beside}", work.name),
            [1e9 * first, 1e9 * second, 1e9 * own, first.min(second) / own],
        );
    }
}

fn shares() {
    let parts = ["Random numbers", "Arithmetic", "Memory"].map(|part| [part, "At peak, ns"]);
    header(&[&["Work (K, N)"], parts.as_flattened()].concat());
    let on_vectors = [(1, 1000), (4, 784), (8, 10_000), (2, 100), (2, 100_000)]
        .map(|(units, size)| Work::committee("Gaussian inputs", units, size, ""));
    for work in
        on_vectors.iter().chain([&Work::committee("Reduced engine", 2, 1000, work::REDUCED)])
    {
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
    let [_, small, _, _, large, ..] = work::gaussian();
    for work in [small, large, Work::committee("Reduced engine", 2, 1000, work::REDUCED)] {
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

fn other_binary() -> Option<Binary> {
    let path = std::env::var_os("ORDERPAR_OTHER");
    if path.is_none() {
        println!("ORDERPAR_OTHER is not set.");
    }
    path.map(|path| Binary(path.into()))
}

/// The speed of this build's theory as a multiple of another's.
fn other_theory(binary: &Binary) {
    let Some(other) = other_binary() else { return };
    header(&["Work", "Other, s", "This, s", "Ratio"]);
    for (name, text, is_finite) in work::slow_theories() {
        let time = |binary| solvers::seconds_of_theory(binary, &text, is_finite);
        let [theirs, ours] = least(1, [&|| time(&other), &|| time(binary)]);
        row(name, [theirs, ours, theirs / ours]);
    }
}

/// The speed of this build as a multiple of another's, on the best level and on AVX2.
fn other_build(binary: &Binary) {
    let Some(other) = other_binary() else { return };
    header(&["Work (K, N)", "Other, ns", "This, ns", "Ratio", "Ratio, AVX2"]);
    for work in work::gaussian().into_iter().chain(work::others()) {
        let job = Job::new(&work, 1);
        let [theirs, ours, their_avx2, our_avx2] = least(
            ROUNDS,
            [
                &|| other.per_example(&job, &[]),
                &|| binary.per_example(&job, &[]),
                &|| on_avx2(&other, &job),
                &|| on_avx2(binary, &job),
            ],
        );
        row(&work.name, [1e9 * theirs, 1e9 * ours, theirs / ours, their_avx2 / our_avx2]);
    }
}
