//! The keys of stored work are those of the first release.

use orderpar_model::digest;
use orderpar_tests::in_repository;

#[test]
fn every_released_experiment_keeps_its_keys() {
    let pinned = std::fs::read_to_string(in_repository("tests/reference/keys.txt")).unwrap();
    let pinned: Vec<_> = pinned.lines().skip(1).filter_map(|line| line.split_once(' ')).collect();
    assert!(pinned.len() >= 37);
    for (expected, file) in pinned {
        let experiment = orderpar_config::from_file(&in_repository(file), &[]).unwrap();
        let keys = experiment
            .cases
            .iter()
            .flat_map(|case| case.simulation.sizes.iter().map(|&size| case.ensemble(size).key()));
        assert_eq!(digest(keys.collect::<String>()), expected, "{file}");
    }
}

#[test]
fn the_default_directories_keep_their_names() {
    let experiment = orderpar::Experiment::load("optimal-rate").unwrap();
    assert!(experiment.default_directory().ends_with("optimal-rate-e8db28e6"));
    assert!(experiment.default_optimize_directory().ends_with("optimal-rate-3bfab239-optimize"));
}
