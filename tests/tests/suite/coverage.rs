//! `docs/coverage.md` says what the code supports.

use orderpar_model::{Engine, Feature};
use orderpar_tests::{Setup, in_repository};

/// The cells of each row of the page's first table, below its header.
fn rows() -> Vec<Vec<String>> {
    let page = std::fs::read_to_string(in_repository("docs/coverage.md")).unwrap();
    let table =
        page.lines().skip_while(|line| !line.starts_with('|')).take_while(|it| it.starts_with('|'));
    let cells =
        |line: &str| line.trim_matches('|').split('|').map(|it| it.trim().to_owned()).collect();
    table.skip(2).map(cells).collect()
}

/// Each row names an example, as overrides in backticks, and then answers yes or no for each feature.
#[test]
fn the_table_is_what_a_problem_supports_and_what_the_verbs_do() {
    assert!(rows().len() >= 10);
    for row in rows() {
        let overrides: Vec<&str> = row[1].split('`').skip(1).step_by(2).collect();
        let setup = Setup::new(
            "model = 'two-layer'
            student = { Q = 0.5, R = 0.1 }
            time.alphas = [0.1]
            simulation = { N = 300, runs = 1 }",
        );
        let owned: Vec<String> = overrides.iter().map(|&it| it.to_owned()).collect();
        let experiment =
            orderpar_config::from_file(&setup.path("experiment.toml"), &owned).unwrap();
        let (case, fast) = (&experiment.cases[0], experiment.cases[0].theory.fast_variables);
        let features = [
            Feature::Engine(Engine::Reduced),
            Feature::Curve(fast),
            Feature::Fluctuations,
            Feature::Diffusion,
            Feature::Analysis(fast),
            Feature::Optimize(fast),
        ];
        assert_eq!(row.len(), 2 + features.len());
        for (feature, cell) in features.into_iter().zip(&row[2..]) {
            let answer = if case.dynamics.supports(feature).is_ok() { "yes" } else { "no" };
            assert!(cell.starts_with(answer), "{}: {feature:?} is {answer}", row[0]);
        }

        let options = orderpar::Options::new();
        assert_eq!(
            setup.load(&overrides).theory(&options).is_ok(),
            row[3].starts_with("yes"),
            "{}",
            row[0]
        );
        for engine in ["simulation.engine=microscopic", "simulation.engine=plain"] {
            setup.load(&[&overrides[..], &[engine]].concat()).simulate(&options).unwrap();
        }
    }
}
