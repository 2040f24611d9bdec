//! A user's own theory, as other programs and orderpar itself write it.

use crate::{Folder, column};

const HEBB: &str = "
model = 'perceptron'
time = { alphas = [1, 2, 4] }
simulation = { engine = 'reduced' }
theory = { file = 'own.dat' }
";

/// The values are those of Hebb's rule: ρ = (1 + π/(2α))^(−1/2) and ε_g = arccos(ρ)/π.
#[test]
fn a_table_of_another_program_agrees() {
    for (table, options) in [
        ("1.0e+00\t2.856343e-01\n2.0e+00\t2.308235e-01\n4.0e+00\t1.781867e-01\n", ""),
        ("\"alpha\",\"eps_g\"\n1,2.85634*^-1\n2,2.30823*^-1\n4,1.78187*^-1\n", ""),
        ("# # alpha,eps_g\n1,0.285634\n2,0.230823\n4,0.178187\n", ""),
        (
            "# another program\n# steps / N, eg, et\n\
             1, 0.285634, nan, 0.5\n2, 0.230823, nan, 0.5\n4, 0.178187, nan, 0.5\n",
            "--set 'theory.columns={ alpha = 1, eps_g = \"eg\" }'",
        ),
        (
            "alpha,eps_g,alpha,rho\n1,0.285634,0.75,0.568476\n2,0.230823,1.5,0.698908\n\
             4,0.178187,3,0.810149\n,,4.5,0.860961\n",
            "--set 'check.observables=[\"eps_g\", \"rho\"]'",
        ),
    ] {
        let folder = Folder::with(HEBB);
        folder.write("own.dat", table);
        folder.ok(&format!("check x.toml {options}"));
    }
}

#[test]
fn what_theory_prints_reads_back_with_any_case_name() {
    let names =
        ["#1", "%", "//", "=a", "'=a", "a", " a", "'a'", "a #1", "1,5", "x\ny", "\"", "1 2 3"];
    let mut text =
        "model = 'perceptron'\ntime.alphas = [0, 1]\nsimulation.N = [50, 99]\n".to_owned();
    for (index, name) in names.iter().enumerate() {
        text += &format!("[[case]]\nname = {name:?}\nteacher.flip_probability = 0.0{index:02}\n");
    }
    let folder = Folder::with(&text);
    let printed = folder.ok("theory x.toml");
    for layout in ["", "--wide", "--finite-size"] {
        folder.write("own.csv", folder.ok(&format!("theory x.toml {layout}")));
        let read_back = folder.ok("theory x.toml --set theory.file=own.csv");
        assert_eq!(column(&read_back, "theory"), column(&printed, "theory"), "{layout}");
    }
}

#[test]
fn a_long_sweep_reads_back() {
    let folder = Folder::with(
        "model = 'perceptron'
        time = { alpha_max = 2, points = 10 }
        sweep = { 'training.eta' = { from = 0.1, to = 1, points = 200 } }",
    );
    let printed = folder.ok("theory x.toml");
    folder.write("own.csv", &printed);
    let read_back = folder.ok("theory x.toml --set theory.file=own.csv");
    assert_eq!(column(&read_back, "theory"), column(&printed, "theory"));
}
