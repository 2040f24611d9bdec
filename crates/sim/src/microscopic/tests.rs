//! The engine against the plain one, on the same random numbers.

use ndarray::{Array1, Array2, s};
use orderpar_kernels::block::WIDTH;
use orderpar_kernels::noise::LabelNoise;
use orderpar_kernels::random::CHUNK;
use orderpar_kernels::simd::levels;
use orderpar_kernels::weights::Arithmetic;
use orderpar_kernels::{line, vectors};
use orderpar_model::{Engine, Precision};

use super::arithmetic::arithmetic;
use super::training_set::TrainingSet;
use super::walk::Walk;
use super::*;
use crate::plain::{self, Example, Start};
use crate::settings::{
    DEEP_SIZE, adaptive_settings, averaged_settings, deep_settings, ensemble, general_settings,
    microscopic_settings, real_settings, settings, structured_settings, structured_vector_settings,
    tested_settings, typed_settings, unit_settings,
};
use crate::streams::Purpose;

/// The example in `slot` of the branches' next block, whose noise is at `place`.
fn read(
    branches: &[Weights],
    size: usize,
    slot: usize,
    noise: &LabelNoise,
    place: usize,
) -> Example {
    let component = |weights: &Weights, slot: usize, i: usize| {
        weights.next.segments[i / WIDTH].0[slot][i % WIDTH].into()
    };
    Example {
        inputs: Array2::from_shape_fn((branches.len(), size), |(weights, i)| {
            component(&branches[weights], slot, i)
        }),
        drift: Array1::from_shape_fn(size, |i| component(&branches[0], slot | 1, i)),
        noise: noise.normals[place],
        chance: noise.chances[place],
        pick: 0.0,
        normals: Array1::zeros(0),
        teacher_fields: None,
    }
}

/// Gives `example` the tokens from `slot` on, and the random variables of example `number` of the run or a `test`.
fn add_typed(
    example: &mut Example,
    ensemble: &Ensemble,
    weights: &mut Weights,
    slot: usize,
    (number, test): (u64, Option<u64>),
) {
    let Some(rule) = ensemble.dynamics.typed() else { return };
    example.inputs = Array2::zeros((0, ensemble.size));
    weights.for_each_block(|weights| {
        for slot in (slot..SLOTS).take(rule.tokens() - example.inputs.nrows()) {
            example
                .inputs
                .push_row(entries(&weights.next.input(levels()[0], slot), ensemble.size).view())
                .unwrap();
        }
    });
    let mut normals = typed::Normals::new(rule, Purpose::Labels.stream(ensemble, 0), levels()[0]);
    example.normals = (0..rule.normals()).map(normals.of(number, test)).collect();
}

fn branches(ensemble: &Ensemble) -> Vec<Weights> {
    let wiring = Wiring::of(&ensemble.dynamics);
    (0..wiring.branches).map(|_| Weights::new(levels()[0], ensemble.size, wiring.slots())).collect()
}

fn entries(vector: &[line::Octet], size: usize) -> Array1<f64> {
    vectors::entries(vector).take(size).collect()
}

/// The initial vectors of run zero.
fn start(ensemble: &Ensemble) -> Start {
    let (wiring, size, level) = (Wiring::of(&ensemble.dynamics), ensemble.size, levels()[0]);
    let real = RealInputs::new(ensemble, 0, level).unwrap();
    let image = real.as_ref().and_then(|real| Some(&real.source.as_ref()?.axes));
    let mut layers = [(); 2].map(|()| Array2::zeros((0, size)));
    for branch in 0..wiring.branches {
        let vectors = orientation::initial_vectors(ensemble, (0, image), branch, level).unwrap();
        for (index, vector) in vectors.iter().enumerate() {
            layers[usize::from(index >= wiring.teachers)]
                .push_row(entries(vector, size).view())
                .unwrap();
        }
    }
    let axes = |block| {
        orientation::axes(ensemble, (0, None), block, (wiring.teachers, wiring.teachers), level)
    };
    let [teacher, student] = layers;
    Start { teacher, student, axes: joined(ensemble, (0..wiring.blocks).map(axes)) }
}

/// A row for each teacher unit, from its vector in each block.
fn joined(ensemble: &Ensemble, blocks: impl Iterator<Item = Vec<vectors::Vector>>) -> Array2<f64> {
    let mut rows = Array2::zeros((Wiring::of(&ensemble.dynamics).teachers, ensemble.size));
    for (block, vectors) in blocks.enumerate() {
        let place = crate::start::components(ensemble, block);
        for (mut row, vector) in rows.outer_iter_mut().zip(vectors) {
            row.slice_mut(s![place.clone()]).assign(&entries(&vector, place.len()));
        }
    }
    rows
}

/// Without a shaper it gives the white inputs, which the plain engine shapes itself.
fn white_feed(ensemble: &Ensemble) -> Feed {
    Feed::new(
        std::slice::from_ref(ensemble),
        0,
        (None, RealInputs::new(ensemble, 0, levels()[0]).unwrap()),
        levels()[0],
    )
}

/// What picks the source of an example in run zero; see [`Shaper::pick`].
fn pick(ensemble: &Ensemble, index: u64, test: Option<u64>) -> f64 {
    let engine = Microscopic::new(std::slice::from_ref(ensemble), 0, levels()[0]).unwrap();
    engine.feed.shaper.map_or(0.0, |shaper| shaper.pick(index, test))
}

/// The examples that run zero learns.
fn draws(ensemble: &Ensemble) -> Vec<Example> {
    let (size, mut branches) = (ensemble.size, branches(ensemble));
    let mut feed = white_feed(ensemble);
    let is_structured = Wiring::of(&ensemble.dynamics).has_structure;
    let walk = is_structured.then(|| Walk::new(ensemble, 0, levels()[0]).unwrap());
    let mut set = TrainingSet::new(ensemble, 0, levels()[0], 0.0);
    let per_block = feed.fresh.examples_per_block() as usize;
    let draw = |number: usize| {
        if number.is_multiple_of(per_block) {
            feed.draw(number as u64, &mut branches).unwrap();
        }
        let slot = number % per_block * (SLOTS / per_block);
        let mut example = read(&branches, size, slot, &feed.noise, number % CHUNK);
        add_typed(&mut example, ensemble, &mut branches[0], slot, (number as u64, None));
        if let Some(real) = feed.real.as_ref().filter(|real| real.source.is_some()) {
            let units = 0..Wiring::of(&ensemble.dynamics).teachers;
            example.teacher_fields =
                Some(units.map(|unit| real.teacher_field(number as u64, unit)).collect());
        }
        if let Some(walk) = &walk {
            let step = number as u64;
            example.pick = pick(ensemble, set.as_mut().map_or(step, |set| set.pick(step)), None);
            example.drift = joined(ensemble, walk.normals(step).into_iter()).into_iter().collect();
        }
        example
    };
    (0..ensemble.examples() as usize).map(draw).collect()
}

/// The training set of run zero, which is stored if it fits in `room`. It is empty if there is none.
fn whole_set(ensemble: &Ensemble, room: f64) -> Vec<Example> {
    let Some(mut set) = TrainingSet::new(ensemble, 0, levels()[0], room) else {
        return Vec::new();
    };
    let (mut branches, mut noise) = (branches(ensemble), LabelNoise::default());
    let indices = 0..set.count();
    let example = |index| {
        set.load(index, 0, &mut branches, &mut noise, 0);
        Example {
            pick: pick(ensemble, index, None),
            ..read(&branches, ensemble.size, 0, &noise, 0)
        }
    };
    indices.map(example).collect()
}

/// The rows of run zero. A whole task would compile the other engines into these tests too.
fn simulate(ensemble: &Ensemble) -> Vec<f64> {
    let mut engine = Microscopic::new(std::slice::from_ref(ensemble), 0, levels()[0]).unwrap();
    let (mut records, mut position) = ([Records::new(ensemble, 0..1, levels()[0])], 0);
    for &step in &ensemble.steps {
        engine.learn(std::mem::replace(&mut position, step)..step).unwrap();
        while engine.review(step, 1000).unwrap() > 0 {}
        engine.record(step as f64 / ensemble.size as f64, &mut records);
    }
    records[0].rows()[0].clone()
}

fn assert_matches_the_plain_rule(setting: &str, size: usize, steps: &[u64]) {
    let ensemble = ensemble(setting, Engine::Microscopic, size, steps);
    let mut network = plain::network(&ensemble.dynamics, start(&ensemble));
    for (step, example) in draws(&ensemble).iter().enumerate() {
        network.learn(example, step as u64).unwrap();
    }
    let set = whole_set(&ensemble, 0.0);
    let total_loss: f64 = set.iter().map(|example| network.loss(example, None).unwrap()).sum();
    let training = ensemble.set_size().map(|count| total_loss / count as f64);
    let mut last = Records::new(&ensemble, 0..1, orderpar_kernels::simd::levels()[0]);
    let alpha = ensemble.examples() as f64 / size as f64;
    let (mut feed, mut branches, test) =
        (white_feed(&ensemble), branches(&ensemble), Some(ensemble.examples()));
    let test_error = |index: u64| {
        let place = index as usize % feed.per_block;
        feed.draw_tests(ensemble.examples(), index - place as u64, &mut branches);
        let slot = place * SLOTS / feed.per_block;
        let mut white = read(&branches, size, slot, &feed.noise, 0);
        add_typed(&mut white, &ensemble, &mut branches[0], slot, (index, test));
        network.loss(&Example { pick: pick(&ensemble, index, test), ..white }, test).unwrap()
    };
    let count = ensemble.dynamics.data.test_examples;
    let test = (count > 0).then_some((0..count).map(test_error).sum::<f64>() / count as f64);
    network.record(
        alpha,
        (Reviewed { training, test }, feed.real.as_ref().map(|real| real as _)),
        &mut last,
    );
    let expected = &last.rows()[0];
    for precision in [Precision::Auto, Precision::Double] {
        let ensemble = Ensemble { precision, ..ensemble.clone() };
        let records = simulate(&ensemble);
        assert_eq!(records.len(), ensemble.steps.len() * expected.len());
        // The engine shapes its inputs in `f32` at any precision.
        let has_single = Wiring::of(&ensemble.dynamics).has_structure
            || arithmetic(&ensemble) != Arithmetic::Double;
        let tolerance = if has_single { 1e-5 } else { 1e-10 };
        for (value, plain) in records[records.len() - expected.len()..].iter().zip(expected) {
            assert!(
                (value - plain).abs() < tolerance,
                "N = {size}, {precision:?}, {setting}: {value} against {plain}"
            );
        }
    }
}

#[test]
fn two_blocks_to_a_pass_match_the_plain_rule() {
    for setting in deep_settings() {
        assert_eq!(
            arithmetic(&ensemble(&setting, Engine::Microscopic, DEEP_SIZE, &[0])),
            Arithmetic::Deep
        );
        assert_matches_the_plain_rule(&setting, DEEP_SIZE, &[0, 1, 6, 12, 275]);
    }
}

/// A pass takes its rows in ones, twos and threes, and a student that is left over may go with a teacher.
#[test]
fn every_grouping_of_rows_matches_the_plain_rule() {
    let few = (1..=7).flat_map(|students| (1..=3).map(move |teachers| (students, teachers)));
    for (students, teachers) in few.chain([(33, 32)]) {
        let setting = format!(
            "model = 'two-layer'; student = {{ hidden = {students}, init = 'random' }}; \
             teacher.hidden = {teachers}; training.eta = 0.1"
        );
        // At the second N, a few rows are updated in a pass of their own.
        for size in [99, 530] {
            assert_matches_the_plain_rule(&setting, size, &[0, 6, 35]);
        }
    }
}

#[test]
fn second_order_rules_and_training_sets_match_the_plain_rule() {
    for setting in microscopic_settings().chain(tested_settings()) {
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
    let index = |draw: Example| {
        let is_same =
            |stored: &Example| (&stored.inputs, stored.noise) == (&draw.inputs, draw.noise);
        set.iter().position(is_same).expect("every example is from the set, with its own noise")
    };
    let picks: Vec<usize> = draws(&ensemble).into_iter().map(index).collect();
    let is_a_tenth = |count: usize| (count as f64 - 2000.0).abs() < 5.0 * f64::sqrt(1800.0);
    assert!((0..10).all(|index| is_a_tenth(picks.iter().filter(|&&pick| pick == index).count())));
    assert!(is_a_tenth(picks.windows(2).filter(|pair| pair[0] == pair[1]).count()));
}

#[test]
fn every_setting_matches_the_plain_rule() {
    for setting in settings().chain(unit_settings()).chain(general_settings()) {
        assert_matches_the_plain_rule(&setting, 10, &[0, 3, 45]);
        assert_matches_the_plain_rule(&setting, 40, &[0, 201]);
        assert_matches_the_plain_rule(&setting, 777, &[0, 1, 6, 330]);
    }
}

#[test]
fn every_structure_matches_the_plain_rule() {
    for setting in structured_settings().chain(structured_vector_settings()) {
        assert_matches_the_plain_rule(&setting, 20, &[0, 3, 45]);
        assert_matches_the_plain_rule(&setting, 77, &[0, 1, 6, 130]);
    }
}

#[test]
fn every_typed_model_matches_the_plain_rule() {
    for setting in typed_settings() {
        assert_matches_the_plain_rule(&setting, 20, &[0, 3, 145]);
        assert_matches_the_plain_rule(
            &format!("{setting}; observe.test_examples = 7"),
            530,
            &[0, 1, 6, 70],
        );
    }
}

#[test]
fn adam_averages_and_real_inputs_match_the_plain_rule() {
    for setting in adaptive_settings().chain(averaged_settings()).chain(real_settings()) {
        assert_matches_the_plain_rule(&setting, 20, &[0, 3, 72]);
        assert_matches_the_plain_rule(&setting, 530, &[0, 1, 6, 72]);
    }
}

#[test]
fn more_units_than_inputs_match_the_plain_rule() {
    for init in ["shared", "random"] {
        let setting = format!(
            "model = 'two-layer'; teacher.hidden = 2; student = {{ hidden = 9, w = 0.1, init = '{init}' }}; simulation.N = 3"
        );
        assert_matches_the_plain_rule(&setting, 3, &[0, 3, 72]);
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
    for vector in start.teacher.outer_iter().chain(start.student.outer_iter()) {
        // A random direction has N Σ x⁴ = 3 ± 0.05, and an axis has N.
        let kurtosis = 10_000.0 * vector.iter().map(|x| x.powi(4)).sum::<f64>();
        assert!((kurtosis - 3.0).abs() < 0.3);
    }
}
