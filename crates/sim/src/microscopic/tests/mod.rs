//! The engine against the rules as one would first write them, on the same random numbers.

mod plain;

use orderpar_model::{Engine, Model};

use super::source::LabelNoise;
use super::training_set::TrainingSet;
use super::*;
use crate::random::CHUNK;
use crate::simd::levels;
use crate::tests::{ensemble, microscopic_settings, settings, simulate};

type Vector = Vec<f64>;

/// All that is random in one example.
#[derive(PartialEq)]
struct Draw {
    alpha: f64,
    /// One for each branch.
    inputs: Vec<Vector>,
    drift: Vector,
    noise: f64,
    chance: f64,
}

impl Draw {
    /// The example in `slot` of the banks' next block, whose noise is at `place`.
    fn read(banks: &[Bank], size: usize, slot: usize, noise: &LabelNoise, place: usize) -> Self {
        let input = |bank: &Bank, slot: usize| -> Vector {
            (0..size).map(|i| bank.next[i / 8].0[8 * slot + i % 8].into()).collect()
        };
        Self {
            alpha: 0.0,
            inputs: banks.iter().map(|bank| input(bank, slot)).collect(),
            drift: input(&banks[0], slot | 1),
            noise: noise.normals[place],
            chance: noise.chances[place],
        }
    }
}

fn banks(ensemble: &Ensemble) -> Vec<Bank> {
    (0..Wiring::of(&ensemble.dynamics).branches)
        .map(|_| Bank::new(levels()[0], ensemble.size))
        .collect()
}

/// The initial vectors of each branch in run zero.
fn start(ensemble: &Ensemble) -> Vec<Vec<Vector>> {
    let flatten =
        |vector: Vec<kernels::Octet>| vector.iter().flat_map(|o| o.0).take(ensemble.size).collect();
    let branch = |branch| {
        let vectors = vectors::initial_vectors(ensemble, 0, branch, levels()[0]).unwrap();
        vectors.into_iter().map(flatten).collect()
    };
    (0..Wiring::of(&ensemble.dynamics).branches).map(branch).collect()
}

/// The examples that run zero learns.
fn draws(ensemble: &Ensemble) -> Vec<Draw> {
    let (size, mut banks) = (ensemble.size, banks(ensemble));
    let mut source = Source::new(std::slice::from_ref(ensemble), 0, levels()[0]);
    let per_block = source.examples_per_block() as usize;
    let draw = |number: usize| {
        if number.is_multiple_of(per_block) {
            source.draw(number as u64, &mut banks);
        }
        let slot = number % per_block * (SLOTS / per_block);
        let draw = Draw::read(&banks, size, slot, &source.noise, number % CHUNK);
        Draw { alpha: number as f64 / size as f64, ..draw }
    };
    (0..ensemble.examples() as usize).map(draw).collect()
}

/// The training set of run zero, which is stored if it fits in `room`. It is empty if there is none.
fn whole_set(ensemble: &Ensemble, room: f64) -> Vec<Draw> {
    let Some(mut set) = TrainingSet::new(ensemble, 0, levels()[0], room) else {
        return Vec::new();
    };
    let (mut banks, mut noise) = (banks(ensemble), LabelNoise::default());
    let indices = 0..set.count();
    let example = |index| {
        set.load(index, 0, &mut banks, &mut noise, 0);
        Draw::read(&banks, ensemble.size, 0, &noise, 0)
    };
    indices.map(example).collect()
}

fn assert_matches_the_plain_rule(setting: &str, size: usize, steps: &[u64]) {
    let ensemble = ensemble(setting, Engine::Microscopic, size, steps);
    let (start, draws, set) = (start(&ensemble), draws(&ensemble), whole_set(&ensemble, 0.0));
    let expected = match &ensemble.dynamics.model {
        Model::Perceptron(model) => plain::perceptron(model, &start[0], &draws, &set),
        Model::TwoLayer(model) => plain::two_layer(model, &start, &draws, &set),
    };
    let records = simulate(&ensemble, 0..1);
    assert_eq!(records.len(), steps.len() * expected.len());
    for (value, plain) in records[records.len() - expected.len()..].iter().zip(&expected) {
        assert!((value - plain).abs() < 1e-10, "N = {size}, {setting}: {value} against {plain}");
    }
}

/// The plain natural gradient solves the dense KN × KN system at every step.
#[test]
fn second_order_rules_and_training_sets_match_the_plain_rule() {
    for setting in microscopic_settings() {
        assert_matches_the_plain_rule(&setting, 15, &[0, 3, 70]);
        assert_matches_the_plain_rule(&setting, 43, &[0, 1, 6, 50]);
    }
}

const TREE_WITH_SET: &str = "model = 'two-layer'; network.architecture = 'tree'; teacher = { hidden = 2, noise_std = 1 }; data.training_set = 0.5";

#[test]
fn a_stored_set_and_a_regenerated_one_are_the_same() {
    let ensemble = ensemble(TREE_WITH_SET, Engine::Microscopic, 45, &[0]);
    let stored = whole_set(&ensemble, f64::INFINITY);
    assert!(stored.len() == 23 && stored == whole_set(&ensemble, 0.0));
}

/// Eleven checks at five standard errors: a false alarm has probability about 1e-5.
#[test]
fn examples_are_picked_evenly_and_with_replacement() {
    let ensemble = ensemble(TREE_WITH_SET, Engine::Microscopic, 20, &[0, 20_000]);
    let set = whole_set(&ensemble, 0.0);
    let index = |draw: Draw| {
        let is_same = |stored: &Draw| (&stored.inputs, stored.noise) == (&draw.inputs, draw.noise);
        set.iter().position(is_same).expect("every example is from the set, with its own noise")
    };
    let picks: Vec<usize> = draws(&ensemble).into_iter().map(index).collect();
    let is_a_tenth = |count: usize| (count as f64 - 2000.0).abs() < 5.0 * f64::sqrt(1800.0);
    assert!((0..10).all(|index| is_a_tenth(picks.iter().filter(|&&pick| pick == index).count())));
    assert!(is_a_tenth(picks.windows(2).filter(|pair| pair[0] == pair[1]).count()));
}

#[test]
fn every_setting_matches_the_plain_rule() {
    for setting in settings() {
        assert_matches_the_plain_rule(&setting, 9, &[0, 3, 45]);
        assert_matches_the_plain_rule(&setting, 40, &[0, 201]);
        assert_matches_the_plain_rule(&setting, 777, &[0, 1, 6, 330]);
    }
}

#[test]
fn other_input_laws_match_the_plain_rule() {
    for law in ["binary", "uniform"] {
        for setting in settings().filter(|setting| !setting.contains("rosenblatt")) {
            assert_matches_the_plain_rule(
                &format!("{setting}; data.inputs = '{law}'"),
                101,
                &[0, 99],
            );
        }
    }
}

#[test]
fn the_vectors_are_dense() {
    let setting = "model = 'two-layer'; teacher.hidden = 2; data.inputs = 'binary'";
    let start = start(&ensemble(setting, Engine::Microscopic, 10_000, &[0]));
    for vector in &start[0] {
        // A random direction has N Σ x⁴ = 3 ± 0.05, and an axis has N.
        let kurtosis = 10_000.0 * vector.iter().map(|x| x.powi(4)).sum::<f64>();
        assert!((kurtosis - 3.0).abs() < 0.3);
    }
}
