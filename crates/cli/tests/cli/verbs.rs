//! What each verb prints, writes and exits with.

use crate::{Folder, MIXED, column};

const HEBB: &str =
    "model = 'perceptron'\ntime = { alphas = [0.5, 2] }\nsimulation = { N = 301, runs = 200 }\n";

#[test]
fn the_main_job_agrees_and_leaves_its_results() {
    let folder = Folder::with("");
    assert!(folder.ok("run riegler-2.1").ends_with("verdict: agree\n"));
    let [directory] = &folder.files_in("results")[..] else { panic!("expected one directory") };
    assert!(directory.file_name().unwrap().to_string_lossy().starts_with("riegler-2.1-"));
    let read = |name: &str| std::fs::read(directory.join(name)).unwrap();
    assert!(read("eps_g.png").starts_with(b"\x89PNG") && read("eps_g.svg").starts_with(b"<svg"));
    assert!(read("summary.json").starts_with(b"{\n  \"verdict\": \"agree\""));
    assert!(String::from_utf8(read("report.html")).unwrap().contains("<svg"));
    let curves = String::from_utf8(read("curves.csv")).unwrap();
    let header = "case,N,alpha,observable,theory,mean,sem,std,median,predicted_bias,predicted_std,theory_error,runs,diverged,note,alpha_asked,predicted_median\n";
    assert!(curves.starts_with(header));
    assert_eq!(column(&curves, "runs"), vec!["100"; 4 * 21 * 5]);
}

#[test]
fn the_bytes_do_not_depend_on_threads_or_instructions() {
    for engine in ["microscopic", "reduced"] {
        let folder = Folder::with(MIXED);
        let curves = |out, options| {
            folder.curves(out, &format!("--set simulation.engine={engine} {options}"))
        };
        let plain = curves("a", "--threads 1");
        assert_eq!(curves("b", "--threads 2"), plain);
        assert_eq!(curves("c", "--threads 7 --simd portable"), plain);
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            assert_eq!(curves("d", "--simd avx2"), plain);
        }
        assert_ne!(curves("e", "--set simulation.seed=1"), plain);
    }
}

#[test]
fn theory_and_simulate_fill_their_own_columns() {
    let folder = Folder::with(HEBB);
    let theory = folder.ok("theory x.toml");
    let exact = (std::f64::consts::FRAC_PI_2 / 0.5).sqrt().atan() / std::f64::consts::PI;
    assert!((column(&theory, "theory")[0].parse::<f64>().unwrap() - exact).abs() < 1e-8);
    assert_eq!(
        ["alpha", "N", "mean", "runs"].map(|name| column(&theory, name).remove(0)),
        ["0.5", "", "", ""]
    );
    assert!(
        column(&folder.ok("theory x.toml --finite-size"), "predicted_std")
            .iter()
            .all(|std| std.parse::<f64>().unwrap() > 0.0)
    );

    let ensemble = folder.ok("simulate x.toml");
    assert_eq!(column(&ensemble, "alpha")[0], (151.0 / 301.0).to_string());
    assert_eq!(column(&ensemble, "theory")[0], "");
    let runs = folder.ok("simulate x.toml --per-run");
    assert!(runs.starts_with("case,N,run,alpha,observable,value\n"));
    let first: f64 =
        column(&runs, "value").iter().step_by(10).map(|value| value.parse::<f64>().unwrap()).sum();
    assert!((first / 200.0 - column(&ensemble, "mean")[0].parse::<f64>().unwrap()).abs() < 1e-14);

    let wide = folder.ok("simulate x.toml --wide");
    assert!(wide.starts_with("case,N,alpha,eps_g,eps_p,rho,Q,R\n"));
    assert_eq!(column(&wide, "Q")[1], column(&ensemble, "mean")[8]);
}

#[test]
fn check_exits_with_the_worst_of_its_files() {
    let folder = Folder::with(HEBB);
    folder.write("wrong.csv", "alpha;eps_g\n0;0,5\n3;0,4\n");
    folder.write("wrong.toml", format!("{HEBB}theory.file = 'wrong.csv'"));
    folder.write("few.toml", HEBB.replace("runs = 200", "runs = 3"));
    folder.write("bad.toml", format!("{HEBB}training.etta = 1"));
    for (files, code) in [
        ("x.toml", 0),
        ("x.toml few.toml", 3),
        ("few.toml wrong.toml", 1),
        ("bad.toml wrong.toml", 2),
    ] {
        assert_eq!(folder.call(&format!("check {files}")).code, code, "{files}");
    }
    assert!(folder.call("check few.toml").out.contains("would decide: --set simulation.runs="));
    assert!(folder.ok("run wrong.toml --out wrong").ends_with("verdict: disagree\n"));

    assert_eq!(folder.call("check . --junit reports/junit.xml").code, 2);
    let xml = folder.read("reports/junit.xml");
    assert!(
        xml.contains("<testsuites name=\"orderpar\" tests=\"4\" failures=\"2\" errors=\"1\" time="),
        "{xml}"
    );
    assert!(
        ["type=\"disagree\"", "type=\"inconclusive\"", "training.etta"]
            .iter()
            .all(|part| xml.contains(part))
    );
}

#[test]
fn a_saved_theory_catches_a_changed_rule() {
    let folder =
        Folder::with(&format!("{HEBB}sweep = {{ 'teacher.flip_probability' = [0, 0.1] }}"));
    for layout in ["", "--wide"] {
        folder.write("saved.csv", folder.ok(&format!("theory x.toml {layout}")));
        let check = "check x.toml --set theory.file=saved.csv";
        folder.ok(check);
        assert_eq!(folder.call(&format!("{check} --set teacher.weight_overlap=0.5")).code, 1);
        folder.fails(
            &format!("{check} --set teacher.flip_probability=0"),
            2,
            "none named `default`",
        );
    }
}

#[test]
fn without_a_theory_run_simulates_and_check_refuses() {
    let folder = Folder::with(
        "model = 'two-layer'\nteacher.hidden = 5\ntraining = { eta = 0.2, second_layer = 'fast' }\n\
         time.alphas = [1]\nsimulation = { N = 50, runs = 4 }",
    );
    folder.fails("check x.toml", 2, "has no theory");
    folder.fails("theory x.toml", 2, "has no theory");
    folder.fails("run x.toml --out out", 0, "warning: no theory");
    let curves = folder.read("out/curves.csv");
    assert!(column(&curves, "theory")[0].is_empty() && !column(&curves, "mean")[0].is_empty());
    assert!(column(&curves, "note")[0].starts_with("no theory"));
}

#[test]
fn bad_input_exits_2_from_every_verb() {
    let folder = Folder::with(HEBB);
    for verb in ["run", "check", "theory", "simulate", "analyze", "optimize"] {
        folder.fails(
            &format!("{verb} x.toml --set training.etta=1"),
            2,
            "did you mean `training.eta`?",
        );
        folder.fails(
            &format!("{verb} x.toml --set training.eta=-1"),
            2,
            "`training.eta` must be finite and not negative",
        );
        folder.fails(
            &format!("{verb} x.toml --set student.R=1"),
            2,
            "`student.R` is an overlap that no vectors can have",
        );
        folder.fails(&format!("{verb} reigler-2.1"), 2, "did you mean `riegler-2.1`?");
    }
    for verb in ["run", "check", "theory", "simulate", "analyze"] {
        folder.fails(&format!("{verb} x.toml --set training.rule=custom --set 'training.modulation=sqrt(1 - kappa)'"), 2, "NaN at kappa =");
    }
    folder.fails("run x.toml --set simulation.N=1e13", 2, "`simulation.N`: the job needs about");
    folder.fails(
        "simulate x.toml --set simulation.runs=1e12",
        2,
        "`simulation.runs`: the job needs about",
    );
    folder.fails("run x.toml --threads 0", 2, "--threads");
    folder.fails("run x.toml --shard 2/2", 2, "I from 0");
    folder.fails("status .", 2, "not a results directory");
    assert!(!folder.path("results").exists());
}

#[test]
fn analyze_prints_constants_and_draws_a_sweep() {
    let folder = Folder::with(
        "model = 'perceptron'\ntraining = { rule = 'custom', modulation = 'kappa <= 0' }",
    );
    let analysis: serde_json::Value = serde_json::from_str(&folder.ok("analyze x.toml")).unwrap();
    assert_eq!(analysis[0]["case"], "default");
    assert!((analysis[0]["prefactor"].as_f64().unwrap() - 0.278_069).abs() < 1e-4);
    assert!(!folder.path("results").exists());

    let profile = folder.ok("analyze x.toml --kappa --out rule");
    assert!(profile.starts_with("case,kappa,modulation,p_correct\ndefault,-4,1,"));
    assert!(folder.path("rule/modulation.png").exists());

    folder.write(
        "y.toml",
        "model = 'two-layer'\nsweep = { 'teacher.T' = [1, 2], 'training.eta' = [1, 5] }",
    );
    folder.ok("analyze y.toml --out sweep");
    for plot in ["rates-against-teacher.T", "spectrum-against-training.eta", "phase-diagram"] {
        assert!(folder.path(&format!("sweep/{plot}.svg")).exists(), "{plot}");
    }
}

#[test]
fn each_kind_of_search_keeps_its_schedule_and_warns_of_a_trap() {
    let folder = Folder::with(
        "model = 'two-layer'\nteacher.hidden = 2\ntime.alpha_max = 2\nsweep = { 'training.eta' = [1, 2] }",
    );
    let ended = folder.call("optimize x.toml --set optimize.method=constant");
    assert_eq!((ended.code, ended.err.matches("symmetric manifold").count()), (0, 1), "{ended:#?}");
    let found: serde_json::Value = serde_json::from_str(&ended.out).unwrap();
    assert!(found[0]["eta"].is_f64() && found[0]["eta"] == found[1]["eta"]);
    folder.ok("optimize x.toml");
    assert_eq!(folder.files_in("results").len(), 2);
}

#[test]
fn every_preset_is_an_ordinary_file() {
    let folder = Folder::with("");
    let listing = folder.ok("presets");
    let names: Vec<&str> = listing.lines().map(|line| line.split(' ').next().unwrap()).collect();
    let shipped =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../orderpar/presets")).unwrap();
    assert_eq!(names.len(), shipped.count());
    for name in names {
        let text = folder.ok(&format!("presets {name}"));
        assert!(text.starts_with("# "), "{name} says nothing of its choices");
        let from_preset = orderpar::Experiment::load(name).unwrap();
        assert!(from_preset.cases().eq(orderpar::Experiment::from_toml(&text).unwrap().cases()));
    }
}

#[test]
fn schema_and_completions_know_the_keys_and_verbs() {
    let folder = Folder::with("");
    let schema: serde_json::Value = serde_json::from_str(&folder.ok("schema")).unwrap();
    let check = &schema["properties"]["case"]["items"]["properties"]["check"];
    assert_eq!(
        (&check["additionalProperties"], &check["properties"]["tolerance"]["default"]),
        (&false.into(), &0.05.into())
    );
    assert!(folder.ok("completions bash").contains("--checkpoint-every"));
}

#[test]
fn a_users_text_stays_text() {
    let folder = Folder::with(&format!(
        "title = '</script><b>&'\n{HEBB}[[case]]\nname = '=1+1'\n[[case]]\nname = '<i>\"x\", y'"
    ));
    let curves = folder.curves("out", "");
    assert_eq!(
        [&column(&curves, "case")[0], &column(&curves, "case")[10]],
        ["'=1+1", "<i>\"x\", y"]
    );
    folder.ok("check x.toml --junit out/junit.xml");
    for name in ["report.html", "eps_g.svg", "junit.xml"] {
        let text = folder.read(&format!("out/{name}"));
        assert!(
            text.contains("&lt;/script&gt;&lt;b&gt;&amp;")
                && text.contains("&lt;i&gt;&quot;x&quot;"),
            "{name}"
        );
        assert!(
            !text.contains("<b>") && !text.contains("<i>") && !text.contains("</script>"),
            "{name}"
        );
    }
}

#[test]
fn optimize_answers_each_case_by_its_own_theory() {
    let folder = Folder::with(
        "model = 'two-layer'
        student.R = 0.3
        time.alpha_max = 2
        training = { second_layer = 'fast', eta_w = 0.5 }
        optimize = { method = 'constant', eta_max = 2 }
        [[case]]
        name = 'same'
        sweep = { 'training.eta' = [1] }
        [[case]]
        name = 'same'
        theory.fast_variables = 'mean-field'
        sweep = { 'training.eta' = [2] }",
    );
    let found: serde_json::Value =
        serde_json::from_str(&folder.ok("optimize x.toml --out best")).unwrap();
    let promised = [0, 1].map(|case| found[case]["eps_g"].as_f64().unwrap());
    let replayed =
        column(&folder.ok("theory best/experiment.toml --wide --set time.points=1"), "eps_g");
    for (promised, replayed) in promised.iter().zip([&replayed[1], &replayed[3]]) {
        assert!((replayed.parse::<f64>().unwrap() / promised - 1.0).abs() < 1e-6);
    }
    assert!((promised[0] / promised[1] - 1.0).abs() > 0.01, "{promised:?}");
}
