//! The keys of stored work never change once they are released.

use orderpar_model::{Controls, Optimize, digest};
use orderpar_tests::in_repository;

#[test]
fn every_released_experiment_keeps_its_keys() {
    let pinned = std::fs::read_to_string(in_repository("tests/reference/keys.txt")).unwrap();
    let pinned: Vec<_> = pinned.lines().skip(1).filter_map(|line| line.split_once(' ')).collect();
    assert!(pinned.len() >= 37);
    let found = |&(_, file): &(&str, &str)| {
        let experiment = orderpar_config::from_file(&in_repository(file), &[]).unwrap();
        let keys = experiment
            .cases
            .iter()
            .flat_map(|case| case.simulation.sizes.iter().map(|&size| case.ensemble(size).key()));
        format!("{} {file}", digest(keys.collect::<String>()))
    };
    let changed = pinned.iter().map(|pin| (pin.0, found(pin))).filter(|it| !it.1.starts_with(it.0));
    assert_eq!(Vec::from_iter(changed.map(|it| it.1)), Vec::<String>::new());
}

#[test]
fn the_default_directories_keep_their_names() {
    let experiment = orderpar::Experiment::load("optimal-rate").unwrap();
    assert!(experiment.default_directory().ends_with("optimal-rate-e8db28e6"));
    let bounded = experiment.set(["optimize.eta_max=5"]).unwrap();
    assert!(bounded.default_optimize_directory().ends_with("optimal-rate-3bfab239-optimize"));
}

#[test]
fn a_search_keeps_the_words_of_its_key() {
    let file = in_repository("crates/orderpar/presets/optimal-rate.toml");
    let search = orderpar_config::from_file(&file, &[]).unwrap().cases.remove(0).optimize.unwrap();
    for (controls, word) in [
        (Controls::Eta, "Eta"),
        (Controls::EtaPerUnit, "EtaPerUnit"),
        (Controls::EtaAndDecay, "EtaAndDecay"),
        (Controls::Rule, "Rule"),
    ] {
        assert!(
            Optimize { controls, ..search.clone() }
                .key()
                .contains(&format!(r#""controls":"{word}""#))
        );
    }
}
