//! Files as editors and spreadsheets save them.

use std::fs;

use orderpar_model::{Experiment, InputError, Schedule};

const EXPERIMENT: &str = "title = 'Обучение 学習'\nmodel = 'two-layer'\ntime.alpha_max = 10\n\
                          training.eta = { file = 'my rates.csv' }\n";
const CLEAN: &str = "alpha,eta\n0,1.5\n2.5,0.25\n";

fn read(experiment: &[u8], table: &[u8]) -> Result<Experiment, InputError> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("my rates.csv"), table).unwrap();
    fs::write(folder.path().join("an experiment.toml"), experiment).unwrap();
    orderpar_config::from_file(&folder.path().join("an experiment.toml"), &[])
}

fn rates(experiment: &Experiment) -> Vec<Schedule> {
    experiment.cases[0].dynamics.two_layer().unwrap().training.eta.clone()
}

fn clean_rates() -> Vec<Schedule> {
    vec![Schedule::Steps([(0.0, 1.5), (2.5, 0.25)].into())]
}

fn encodings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{FEFF}{text}");
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    vec![
        marked.clone().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
    ]
}

#[test]
fn any_encoding_and_line_end_reads_the_same() {
    for (experiment, table) in encodings(EXPERIMENT).iter().zip(encodings(CLEAN)) {
        let experiment = read(experiment, &table).unwrap();
        assert_eq!(
            (experiment.title.as_str(), rates(&experiment)),
            ("Обучение 学習", clean_rates())
        );
    }
    let latin = read(b"model = 'perceptron'\ntitle = 'caf\xe9'", b"").unwrap_err().to_string();
    assert!(latin.contains("line 2; save it as UTF-8"), "{latin}");
}

#[test]
fn a_stray_byte_does_harm_only_below_a_title() {
    let table = [b"Caf\xe9\n# 5 \xb5s\n", "α,η\n0,1.5\n2.5,0.25".as_bytes()].concat();
    assert_eq!(rates(&read(EXPERIMENT.as_bytes(), &table).unwrap()), clean_rates());
    let unmarked: Vec<u8> = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (table, line) in [(&b"alpha,eta,why\n0,1.5,caf\xe9"[..], 2), (&unmarked, 1)] {
        let message = read(EXPERIMENT.as_bytes(), table).unwrap_err().to_string();
        assert!(message.contains(&format!("line {line}; save it as UTF-8")), "{message}");
    }
}

#[test]
fn any_dialect_of_a_table_reads_the_same() {
    for table in [
        "alpha;eta\n0;1,5\n2,5;0,25\n",
        "sep=;\nAlpha;ETA;\n0;1,5;\n;;\n2,5;2,5E-01;\n",
        "α\tη\n0\t1.5\n2.5\t0.25",
        "  alpha    eta\n  0   1.5\n 2.5  0.25 # annealed\n",
        "Rate against alpha, second try\n\n# from the fit\nalpha, eta\n\n0, 1.5\n# later\n2.5, 0.25\n\n",
        "# rates by alpha\n# alpha eta\n0.0e+00 1.5e+00\n2.5e+00 2.5e-01\n",
        "\"\",\"eta\",\"alpha\",\"why\"\n\"1\",\"0,25\",\"2,5\",\"a, b\"\n\"2\",\"1,5\",\"0\",\"\"\n",
        "0\t1.5\n2.5\t0.25\n",
        "Run 3 of 5\n# the rate\n0,0 1,5\n2,5 0,25\n",
        "# # alpha,eta\n0,1.5\n2.5,0.25\n",
        "# alpha eta\n0,1.5\n2.5,0.25\n",
        "N,1000\nseed,4\nalpha,eta\n[1],[1/s]\n0,1.5\n2.5,0.25\n",
        "@ title \"alpha 2\"\n@type xy\n0 1.5\n2.5 0.25\n&\n",
        "alpha,eta\n0,1.5,nan,7\n2.5,0.25,NA,8\n",
        "\"alpha\",\"eta\"\n0,15*^-1\n2.5,2.5D-01\n",
        "\"alpha\" \"eta\"\n\"1\" 0 1.5\n\"2\" 2.5 0.25\n",
        "alpha,other,alpha,eta\n1,7,0,1.5\n2,7,2.5,0.25\n3,7,,\n",
        "eta,alpha,alpha,other\n1.5,0,1,7\n0.25,2.5,2,7\n",
        "alpha,eta\r0,1.5\ralpha,eta\r2.5,0.25\r\u{1A}",
    ] {
        let experiment = read(EXPERIMENT.as_bytes(), table.as_bytes()).expect(table);
        assert_eq!(rates(&experiment), clean_rates(), "{table}");
    }
}

#[test]
fn the_key_columns_names_them() {
    for (columns, table) in [
        ("['run', 'alpha', 'eta']", "7 0 1.5\n7 2.5 0.25"),
        ("['alpha', 'eta']", "eta,t\n0,1.5\n2.5,0.25"),
        ("{ alpha = 2, eta = 1 }", "1.5,0\n0.25,2.5"),
        ("{ alpha = 'steps / N', eta = 'LR' }", "# mine\n# lr, steps / N\n1.5, 0, 9\n0.25, 2.5, 9"),
        ("{ alpha = 1 }", "t,x,eta\n(1),(m),(1)\n0,9,1.5\n2.5,9,0.25"),
        ("{ eta = 'new' }", "alpha,eta,new\n0,9,1.5\n2.5,9,0.25"),
    ] {
        let text = EXPERIMENT.replace(" }", &format!(", columns = {columns} }}"));
        let experiment = read(text.as_bytes(), table.as_bytes()).expect(table);
        assert_eq!(rates(&experiment), clean_rates(), "{table}");
    }
    for (columns, expected) in [
        ("{ eta = 3 }", "no column 3"),
        ("{ eta = 'lr' }", "no column `lr`"),
        ("2", "must be a list"),
    ] {
        let text = EXPERIMENT.replace(" }", &format!(", columns = {columns} }}"));
        let message = read(text.as_bytes(), CLEAN.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_file_may_give_each_unit_its_rate() {
    let experiment = format!("{EXPERIMENT}teacher.hidden = 2");
    let rates = rates(&read(experiment.as_bytes(), b"alpha,eta_2,eta_1\n0,2,1\n").unwrap());
    assert_eq!([rates[0].at(5.0), rates[1].at(5.0)], [1.0, 2.0]);
}

#[test]
fn an_ambiguous_table_is_refused_with_the_cause() {
    for (table, expected) in [
        ("alpha,eta\n0,1,5\n", "more cells in line 2"),
        ("alpha;eta\n0;1,5\n1.000;0,25\n", "use one decimal mark"),
        ("alpha,eta\n0,1\n\"1,000\",2\n", "decimals or thousands"),
        ("alpha,eta\n0,1\n2,n/a\n", "`n/a` under `eta` in line 3"),
        ("alpha,eta\n0,1\n2,\n", "empty cell in line 3"),
        ("alpha,eta\n0,1\n0,2\n", "two values at alpha = 0"),
        ("alpha,eta\n1,1\n", "must be for alpha = 0"),
        ("alpha,eta\n0,-1\n", "not negative"),
        ("alpha,rate\n0,1\n", "its columns are alpha, rate"),
        ("0,1,1\n2,1,1\n", "no column `alpha`"),
        ("t,eta\n0,1\n", "its columns are t, eta"),
        ("alpha,eta\nzero,1\n2,1\n3,1", "`zero` under `alpha` in line 2"),
        ("0,fast\n2,1\n3,1", "`fast` under `eta` in line 1"),
        ("alpha,eta\n0,1\n,2", "empty cell in line 3"),
        ("alpha,eta\n0s,1x", "line 2 reads `0s,1x`"),
        ("", "no rows of numbers"),
    ] {
        let message = read(EXPERIMENT.as_bytes(), table.as_bytes()).expect_err(table).to_string();
        assert!(
            message.contains(expected) && message.contains("training.eta"),
            "{table}\n{message}"
        );
    }
}

#[test]
fn a_file_over_the_limit_is_refused() {
    let message = read(&vec![b' '; (16 << 20) + 1], b"").unwrap_err().to_string();
    assert!(message.contains("16 MiB"), "{message}");
}
