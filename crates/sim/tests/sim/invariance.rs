//! A run's bytes depend on its ensemble and its index, and on nothing else.

use std::slice::from_ref;

use orderpar_kernels::snapshot::BadSnapshot;
use orderpar_model::{Engine, Ensemble, Precision, Quantity};
use orderpar_sim::{
    Networks, STREAM_VERSION, Simd, Task, cost, format_1_seconds_per_example, round_off,
    shares_inputs,
};
use proptest::prelude::*;

use super::{
    DEEP_SIZE, ENGINES, adaptive_settings, averaged_settings, deep_settings, ensemble, finish,
    general_settings, last_row, microscopic_settings, mixing_settings, real_settings, seeded,
    settings, simulate, structured_settings, structured_vector_settings, tested_settings,
    typed_settings, unit_settings,
};

/// Records in the middle of blocks and batches, and an end that is in the middle of both.
const STEPS: [u64; 7] = [0, 1, 2, 7, 64, 130, 203];

fn in_double(ensemble: &Ensemble) -> Ensemble {
    Ensemble { precision: Precision::Double, ..ensemble.clone() }
}

fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| value.to_bits()).collect()
}

/// The settings that format 1 could store, on every engine that supports them.
fn first_ensembles() -> impl Iterator<Item = (String, Ensemble)> {
    ensembles(
        settings().chain(general_settings()).chain(structured_settings()).chain(mixing_settings()),
        microscopic_settings()
            .filter(|it| it.contains("training_set"))
            .chain(tested_settings())
            .chain(structured_vector_settings()),
    )
}

fn all_ensembles() -> impl Iterator<Item = (String, Ensemble)> {
    let later = ensembles(
        typed_settings().chain(averaged_settings()),
        adaptive_settings().chain(real_settings()),
    );
    first_ensembles().chain(later)
}

fn ensembles(
    for_all: impl Iterator<Item = String>,
    for_vectors: impl Iterator<Item = String>,
) -> impl Iterator<Item = (String, Ensemble)> {
    let on_all = for_all.flat_map(|setting| ENGINES.map(|engine| (setting.clone(), engine)));
    let on_vectors = [Engine::Microscopic, Engine::Plain];
    let on_two = for_vectors.flat_map(move |it| on_vectors.map(|engine| (it.clone(), engine)));
    on_all.chain(on_two).map(|(setting, engine)| {
        (format!("{engine:?} {setting}"), ensemble(&setting, engine, 21, &STEPS))
    })
}

#[test]
fn levels_chopping_and_saving_change_nothing() {
    let levels: Vec<Simd> = [Simd::Portable, Simd::Auto, Simd::Avx2]
        .into_iter()
        .filter(|simd| simd.level_name().is_ok())
        .collect();
    let on_vectors = all_ensembles().filter(|it| it.1.engine == Engine::Microscopic);
    let deep = deep_settings()
        .map(|it| (it.clone(), ensemble(&it, Engine::Microscopic, DEEP_SIZE, &[0, 1, 6, 290])));
    for (name, ensemble) in
        all_ensembles().chain(on_vectors.map(|it| (it.0, in_double(&it.1)))).chain(deep)
    {
        let runs = 5..5 + cost(&ensemble).runs_per_task;
        let expected = bits(&simulate(&ensemble, runs.clone()));
        let mut task = Task::start(from_ref(&ensemble), runs.clone(), Simd::Portable).unwrap();
        let mut done = 0;
        for (&simd, steps) in levels.iter().cycle().zip([0, 5, 1, 30].into_iter().cycle()) {
            task = Task::restore(from_ref(&ensemble), runs.clone(), simd, &task.save()).unwrap();
            assert_eq!(task.examples_done(), done);
            if task.is_finished() {
                break;
            }
            done += task.advance(steps).unwrap();
        }
        assert_eq!(done, (runs.end - runs.start) * ensemble.examples());
        assert_eq!(bits(&task.into_records()[0]), expected, "{name}");
    }
}

#[test]
fn long_vectors_give_the_same_bytes_on_every_level() {
    let setting = "model = 'two-layer'; teacher.hidden = 3; student.hidden = 5; training.eta = 0.3";
    let ensemble = ensemble(setting, Engine::Microscopic, 1777, &[0, 9, 22]);
    for ensemble in [in_double(&ensemble), ensemble] {
        let portable = finish(Task::start(from_ref(&ensemble), 0..1, Simd::Portable).unwrap());
        assert_eq!(bits(&portable[0]), bits(&simulate(&ensemble, 0..1)));
    }
}

#[test]
fn a_run_is_the_same_in_any_lane_and_any_company() {
    for (name, ensemble) in all_ensembles().filter(|(_, e)| e.engine == Engine::Reduced) {
        let parts = [0..1, 1..4, 4..11, 11..23].map(|runs| simulate(&ensemble, runs));
        assert_eq!(bits(&parts.concat()), bits(&simulate(&ensemble, 0..23)), "{name}");
    }
}

#[test]
fn sharing_a_task_changes_nothing() {
    let runaway =
        "model = 'two-layer'; network.activation = 'linear'; training.eta = 500".to_owned();
    let mut groups: Vec<Vec<Ensemble>> = Vec::new();
    for setting in [runaway]
        .into_iter()
        .chain(microscopic_settings())
        .chain(settings())
        .chain(general_settings())
        .chain(structured_settings())
        .chain(structured_vector_settings())
        .chain(typed_settings())
        .chain(adaptive_settings())
        .chain(averaged_settings())
        .chain(real_settings())
    {
        let ensemble = ensemble(&setting, Engine::Microscopic, 21, &STEPS);
        match groups.iter_mut().find(|group| shares_inputs(&group[0], &ensemble)) {
            Some(group) => group.push(ensemble),
            None => groups.push(vec![ensemble]),
        }
    }
    // Plain, with drift, trees of two sizes, two training sets, and the records of six batch sizes.
    assert!(groups.len() >= 10 && groups[0].len() > 30);
    // Every kind of arithmetic, with one teacher.
    let kinds =
        deep_settings().take(2).chain(["model = 'two-layer'; teacher.hidden = 3".to_owned()]);
    let kinds = kinds.map(|it| ensemble(&it, Engine::Microscopic, DEEP_SIZE, &STEPS));
    groups.push(kinds.flat_map(|it| [in_double(&it), it]).collect());
    for group in groups {
        let mut task = Task::start(&group, 3..4, Simd::Auto).unwrap();
        task.advance(100).unwrap();
        let task = Task::restore(&group, 3..4, Simd::Auto, &task.save()).unwrap();
        for (ensemble, records) in group.iter().zip(finish(task)) {
            assert_eq!(bits(&records), bits(&simulate(ensemble, 3..4)));
        }
    }
}

#[test]
fn recording_does_not_disturb_a_run_beyond_round_off() {
    let precisions =
        |(name, it): (String, Ensemble)| [(name.clone(), in_double(&it), 1e-9), (name, it, 1e-4)];
    for (name, often, round_off) in all_ensembles().flat_map(precisions) {
        let once = Ensemble { steps: vec![0, often.examples()], ..often.clone() };
        let (often, once) = (last_row(&often, 0), last_row(&once, 0));
        for (a, b) in often.iter().zip(once) {
            assert!((a - b).abs() < round_off, "{name}");
        }
    }
}

/// A weighted sum of the order parameters on each fast engine, in double precision. Another draw would
/// move it by far more than round-off. The plain engine takes the platform's maths library.
fn fingerprints(ensembles: impl Iterator<Item = (String, Ensemble)>) -> [f64; 2] {
    let mut sums = [0.0; 2];
    for (_, ensemble) in ensembles.filter(|it| it.1.engine != Engine::Plain) {
        let (records, recorded) =
            (simulate(&in_double(&ensemble), 1..2), ensemble.dynamics.recorded());
        let values = records[..ensemble.rows_length()].iter().zip(recorded.iter().cycle());
        for (index, (value, _)) in values.enumerate().filter(|it| !it.1.1.is_generalization_error())
        {
            sums[usize::from(ensemble.engine == Engine::Reduced)] += value * (index as f64).sin();
        }
    }
    sums
}

/// If this fails, runs that a release has stored can no longer be mixed with new ones: raise
/// `STREAM_VERSION` along with the values.
#[test]
fn the_stream_is_pinned() {
    let other_laws =
        ["binary", "uniform"].map(|law| format!("model = 'two-layer'; data.inputs = '{law}'"));
    let found = [
        fingerprints(ensembles(settings(), microscopic_settings().chain(other_laws))),
        fingerprints(ensembles(unit_settings().chain(general_settings()), tested_settings())),
        fingerprints(ensembles(structured_settings(), structured_vector_settings())),
    ];
    let pinned =
        [[145.03650835, 114.77671411], [71.95743662, 38.12255356], [5.82895123, -1.59238618]];
    let mut pairs = found.as_flattened().iter().zip(pinned.as_flattened());
    assert!(STREAM_VERSION == 1 && pairs.all(|(a, b)| (a - b).abs() < 1e-7), "{found:?}");
}

/// The values are those of the last release that wrote format 1.
#[test]
fn the_costs_of_format_1_are_pinned() {
    let costs = first_ensembles().map(|it| format_1_seconds_per_example(&it.1).to_bits());
    assert_eq!(
        costs.fold(0, |digest: u64, bits| digest.rotate_left(5) ^ bits),
        13480297343345365974
    );
}

fn half_done(engine: Engine) -> (Ensemble, Vec<u8>) {
    let setting = "model = 'perceptron'; training.rule = 'optimal'; teacher.flip_probability = 0.1";
    let ensemble = ensemble(setting, engine, 5, &STEPS);
    let mut task = Task::start(from_ref(&ensemble), 0..1, Simd::Auto).unwrap();
    task.advance(64).unwrap();
    (ensemble, task.save())
}

#[test]
fn the_state_of_another_task_or_a_part_of_one_is_refused() {
    for engine in ENGINES {
        let (ensemble, bytes) = half_done(engine);
        let refuses = |ensemble: &Ensemble, runs, bytes: &[u8]| {
            Task::restore(from_ref(ensemble), runs, Simd::Auto, bytes).err()
                == Some(BadSnapshot.into())
        };
        assert!(!refuses(&ensemble, 0..1, &bytes));
        assert!(refuses(&ensemble, 1..2, &bytes));
        assert!(refuses(&Ensemble { seed: 1, ..ensemble.clone() }, 0..1, &bytes));
        assert!(refuses(&ensemble, 0..1, &[&bytes[..], &[0]].concat()));
        // One part is a whole state of format 1.
        let parts = (0..bytes.len()).filter(|&length| !refuses(&ensemble, 0..1, &bytes[..length]));
        assert_eq!(parts.count(), 1);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damaged_bytes_never_panic_or_hang(
        engine in 0..2_usize,
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..6),
    ) {
        let (ensemble, mut bytes) = half_done(ENGINES[engine]);
        for (place, value) in damage {
            *place.get_mut(&mut bytes) = value;
        }
        if let Ok(task) = Task::restore(from_ref(&ensemble), 0..1, Simd::Auto, &bytes) {
            prop_assert_eq!(finish(task)[0].len(), ensemble.run_length());
        }
    }
}

#[test]
fn the_networks_of_a_finished_task_have_its_last_record() {
    for (name, ensemble) in all_ensembles() {
        let mut task = Task::start(from_ref(&ensemble), 0..1, Simd::Auto).unwrap();
        task.advance(u64::MAX).unwrap();
        let Some(Networks { teacher, students }) = task.networks() else {
            assert_eq!(ensemble.engine, Engine::Reduced, "{name}");
            continue;
        };
        let ((student, scalars), recorded) = (&students[0], ensemble.dynamics.recorded());
        let (q, r) = (student.dot(&student.t()), student.dot(&teacher.t()));
        let row = &task.into_records()[0][ensemble.rows_length() - recorded.len()..];
        for (&quantity, value) in recorded.iter().zip(row) {
            let found = match quantity {
                Quantity::Q => q[[0, 0]],
                Quantity::R => r[[0, 0]],
                Quantity::StudentOverlap(i, k) => q[[i, k]],
                Quantity::TeacherOverlap(i, n) => r[[i, n]],
                Quantity::Weight(i) => scalars[i],
                Quantity::Threshold(i) => scalars[scalars.len() - student.nrows() + i],
                _ => continue,
            };
            // A perceptron's record takes B·B for one, which a drift in single precision keeps to round-off.
            let allowed = (1e-9 + 10.0 * round_off(&ensemble)) * (1.0 + value.abs());
            assert!((found - value).abs() < allowed, "{name}: {quantity} is {found}, not {value}");
        }
        assert_eq!(students.len() == 2, recorded.contains(&Quantity::EpsAvg), "{name}");
    }
}
