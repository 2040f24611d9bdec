//! How often each verdict comes out, over 200 seeds, for right and for wrong theories.
//!
//! It takes minutes, so it runs on request, and prints the table of `docs/verdict.md`:
//! `cargo test --release -p orderpar-tests --test calibration -- --ignored --nocapture`.

#![expect(clippy::print_stdout, reason = "the table is the result")]

use orderpar::Verdict;
use orderpar_tests::{Setup, first_case};

const SEEDS: usize = 200;

/// A name, the last α, the α at which the tail begins, and the other keys.
const MODELS: [(&str, f64, f64, &str); 4] = [
    ("Rosenblatt", 20.0, 5.0, "model = 'perceptron'\nstudent.Q = 1\ntraining.rule = 'rosenblatt'"),
    ("AdaTron", 20.0, 5.0, "model = 'perceptron'\nstudent.Q = 1\ntraining.rule = 'adatron'"),
    (
        "Y-network",
        20.0,
        10.0,
        "model = 'two-layer'\nteacher.T = 2\nstudent.w = 0.5\ntraining.second_layer = 'slow'",
    ),
    (
        "committee",
        20.0,
        10.0,
        "model = 'two-layer'\nteacher = { T = [1, 2], noise_std = 0.2 }\nstudent = { Q = 0.5, R = 0.3 }",
    ),
];

/// The counts of agree, inconclusive and disagree.
#[derive(Default)]
struct Tally([usize; 3]);

impl Tally {
    fn add(&mut self, verdict: Verdict) {
        let kinds = [Verdict::Agree, Verdict::Inconclusive, Verdict::Disagree];
        self.0[kinds.iter().position(|&kind| kind == verdict).unwrap()] += 1;
    }
}

#[test]
#[ignore = "takes minutes"]
fn verdicts_come_at_their_promised_rates() {
    println!(
        "| Model | Right, small ensemble | Right, as advised | η off by 10% | Tail exponent off by half | At the band's edge | What η moves |"
    );
    for (name, end, tail, keys) in MODELS {
        let setup = Setup::new(&format!(
            "time = {{ alpha_max = {end}, points = 10 }}\nsimulation = {{ N = 100, runs = 30, engine = 'reduced' }}\n{keys}"
        ));
        let fine = ["time.points=210", &format!("time.alpha_max={}", 1.05 * end)];
        let right = setup.learning_curve(&fine);
        let at_tail = right.iter().find(|point| point.0 >= tail).unwrap().1;
        let steeper =
            right.iter().map(|&(alpha, eps_g)| (alpha, eps_g * (eps_g / at_tail).min(1.0).sqrt()));
        let faster = setup.learning_curve(&[fine[0], fine[1], "training.eta=1.1"]);
        let shift =
            right.iter().zip(&faster).map(|(a, b)| (b.1 / a.1 - 1.0).abs()).fold(0.0, f64::max);
        let theories = [
            setup.claim("rate.csv", faster),
            setup.claim("tail.csv", steeper),
            setup.claim(
                "edge.csv",
                right
                    .iter()
                    .map(|&(alpha, eps_g)| (alpha, if alpha > 0.0 { eps_g / 1.05 } else { eps_g })),
            ),
        ];

        let mut tallies: [Tally; 5] = Default::default();
        for seed in 0..SEEDS {
            let pilot = setup.check(&[&format!("simulation.seed={seed}")]);
            tallies[0].add(pilot.verdict());
            let advice = first_case(&pilot)["advice"].take();
            let (runs, size) =
                (advice["runs"].as_u64().unwrap_or(30), advice["N"].as_u64().unwrap_or(100));
            let advised = [
                format!("simulation.seed={seed}"),
                format!("simulation.runs={runs}"),
                format!("simulation.N={size}"),
            ];
            let advised = advised.each_ref().map(String::as_str);
            tallies[1].add(setup.check(&advised).verdict());
            for (tally, theory) in tallies[2..].iter_mut().zip(&theories) {
                tally.add(setup.check(&[&advised[..], &[theory]].concat()).verdict());
            }
        }
        let cells = tallies.each_ref().map(|Tally([agree, inconclusive, disagree])| {
            format!("{agree} / {inconclusive} / {disagree}")
        });
        println!("| {name} | {} | {:.1}% |", cells.join(" | "), 100.0 * shift);

        let [pilot, advised, rate, tail, _] = tallies.map(|tally| tally.0);
        assert!(100 * pilot[2].max(advised[2]) <= SEEDS, "a right theory was rejected too often");
        assert!(10 * advised[0] >= 9 * SEEDS, "the advice did not decide");
        assert_eq!(tail[0], 0, "a wrong tail was accepted");
        // A curve that η moves by less than the tolerance does agree, by the definition of the word.
        assert!(rate[0] == 0 || shift < 0.05, "a wrong rate was accepted");
    }
}
