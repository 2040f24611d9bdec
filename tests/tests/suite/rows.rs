//! Inputs from a file: its formats, its faults, and the verdict with its Gaussian twin.

use ndarray::Array2;
use orderpar::{ErrorKind, Experiment, Options, Verdict};
use orderpar_tests::{Setup, assert_ends, gaussian_rows, npy, rows_of, saved};

const FILE: &str = "model = 'two-layer'
    data.file = 'rows'
    teacher.hidden = 2
    student = { Q = 0.5, R = 0.2 }
    training.eta = 0.5
    time = { alpha_max = 8, points = 4 }";

fn on(rows: &Array2<f64>) -> Setup {
    Setup::new(FILE).with("rows", saved(rows))
}

/// Each verdict here is false with a chance under 1%.
#[test]
fn many_white_rows_agree_and_other_rows_are_told_why_not() {
    let check = |shape, scale: fn(usize, usize) -> f64| {
        on(&gaussian_rows(shape, 0, scale)).check(&["simulation.budget=5"])
    };
    assert_ends(
        &check((15_000, 150), |_, _| 3.0),
        Verdict::Agree,
        "less their mean and divided by 3",
    );
    assert_ends(
        &check((15_000, 150), |row, _| [1.0, 4.0][row % 2]),
        Verdict::Disagree,
        "lengths are unequal",
    );
    assert_ends(&check((450, 150), |_, _| 1.0), Verdict::Disagree, "memorised, with p/N = 3.0");
}

#[test]
fn a_gap_from_a_steep_spectrum_is_not_put_down_to_the_rows() {
    let rows = gaussian_rows((10_000, 30), 0, |_, column| 1.0 / (1.0 + column as f64));
    let outcome = on(&rows).check(&["training.eta=1.5", "simulation.runs=1000"]);
    assert_ends(&outcome, Verdict::Inconclusive, "Gaussian inputs of the same spectrum");
}

#[test]
fn every_format_gives_the_same_runs() {
    let rows = gaussian_rows((40, 12), 1, |_, _| 20.0).mapv(|it| (it + 128.0).round());
    let lines = |delimiter: &str| {
        let line = |row: ndarray::ArrayView1<f64>| {
            row.map(f64::to_string).to_vec().join(delimiter) + "\r\n"
        };
        String::from_iter(rows.outer_iter().map(line))
    };
    let names = String::from_iter((0..12).map(|column| format!(",pixel {column}")));
    let indexed = String::from_iter(
        lines(",").lines().enumerate().map(|(index, line)| format!("{index},{line}\n")),
    );
    let files = [
        npy("|u1", false, "(40, 12)", rows.iter().map(|&it| it as u8)),
        npy(">f4", true, "(40, 12)", rows.t().iter().flat_map(|&it| (it as f32).to_be_bytes())),
        npy(
            "<i8",
            false,
            "(40, 12)",
            rows.iter().flat_map(|&it| (it as i64 + (1 << 40)).to_le_bytes()),
        ),
        format!("\u{feff}{}", lines(";")).into(),
        format!("# from numpy.savetxt\n{}", lines(" ")).into(),
        format!("{names}\n{indexed}").into(),
    ];
    let runs = |setup: Setup| {
        let outcome = setup.load(&["simulation.runs=2"]).simulate(&Options::new()).unwrap();
        Vec::from_iter(rows_of(&outcome, "eps_g").map(|row| row.mean.unwrap()))
    };
    let expected = runs(on(&rows));
    for (index, bytes) in files.into_iter().enumerate() {
        assert_eq!(runs(Setup::new(FILE).with("rows", bytes)), expected, "file {index}");
    }
}

#[test]
fn a_faulty_matrix_gets_its_place_and_a_remedy() {
    let mut holed = gaussian_rows((20, 8), 0, |_, _| 1.0);
    holed[[4, 2]] = f64::NAN;
    for (bytes, words) in [
        (saved(&holed), "NaN in row 5, column 3"),
        (b"1,2,3\n4,5\n".to_vec(), "2 entries in line 2"),
        (b"1,2,3\n4,inf,6\n".to_vec(), "inf in line 2, column 2"),
        (b"1,2,3\n,,\n#N/A,5,6\n".to_vec(), "`#N/A` in line 3, column 1"),
        (b",2.5,3\n4,5,6\n".to_vec(), "nothing in line 1, column 1"),
        (npy("|O", false, "(3,)", []), "array of objects"),
        (npy("<f8", false, "(2, 2, 2)", [0; 64]), "reshape"),
        (npy("<f8", false, "(20, 8)", [0; 64]), "ends before its last row"),
        (npy("<f8", false, "(2, 1000000)", []), "limit of 4096"),
    ] {
        let error = Experiment::load(Setup::new(FILE).with("rows", bytes).path("experiment.toml"))
            .unwrap_err();
        let message = error.to_string();
        assert!(
            error.kind() == ErrorKind::BadInput
                && message.contains("data.file")
                && message.contains(words),
            "{message}"
        );
    }
}
