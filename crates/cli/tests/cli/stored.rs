//! Jobs that earlier releases left unfinished. Each sample is as its release wrote it.

use crate::{Folder, column};

/// With a copy of a `sample` as `old`.
fn with_sample(sample: &str) -> Folder {
    let (folder, data) = (Folder::with(""), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data"));
    assert!(folder.start_shell(&format!("cp -R '{data}/{sample}' old")).wait().unwrap().success());
    folder
}

fn examples_left(folder: &Folder) -> u64 {
    let status = folder.status("old");
    let [done, total] = ["examples_done", "examples_total"].map(|it| status[it].as_u64().unwrap());
    assert!(0 < done && done < total && status["runs_done"] != 0);
    total - done
}

/// A job from scratch gives the same means, within the round-off of single precision.
fn assert_as_from_scratch(folder: &Folder) {
    folder.ok("run old/experiment.toml --out new");
    let [old, new] =
        ["old", "new"].map(|it| column(&folder.read(&format!("{it}/curves.csv")), "mean"));
    assert_eq!(old.len(), new.len());
    for (old, new) in old.into_iter().zip(new).filter(|(old, new)| old != new) {
        let gap = old.parse::<f64>().unwrap() - new.parse::<f64>().unwrap();
        assert!(gap.abs() < 1e-5, "{old} against {new}");
    }
}

/// The sample has finished runs and checkpoints of both engines.
#[test]
fn a_whole_job_of_format_1_resumes() {
    let folder = with_sample("format-1");
    let left = examples_left(&folder);
    folder.ok("run old/experiment.toml --out old");
    assert_eq!(folder.examples_computed("old"), left);
    assert_as_from_scratch(&folder);
}

/// Shard 0 is finished and shard 1 has a checkpoint. The cases differ in cost and have runs left over,
/// and the ε_g of some is now audited. In format 1, the flips at the top reach the perceptron alone.
#[test]
fn the_unfinished_shards_of_either_format_finish_their_job() {
    for (sample, has_flips) in [("format-1-shards", false), ("format-2-shards", true)] {
        let folder = with_sample(sample);
        examples_left(&folder);
        assert_eq!(folder.status("old")["unfinished_shards"], serde_json::json!(["1/3", "2/3"]));
        for shard in [1, 2] {
            let ended =
                folder.call(&format!("run old/experiment.toml --out old --shard {shard}/3"));
            assert!(ended.code == 0 && !ended.err.contains("checkpoint"), "{ended:#?}");
        }
        folder.ok("merge old");
        assert_as_from_scratch(&folder);
        let curves = folder.read("old/curves.csv");
        let last = |name| {
            let row = curves.lines().rfind(|it| it.starts_with("erf,") && it.contains(name));
            row.unwrap().split(',').nth(5).unwrap()
        };
        assert_eq!(last(",eps_g,") != last(",eps_p,"), has_flips, "{sample}");
    }
}

#[test]
fn a_shard_owns_the_runs_that_are_stored_as_its_own() {
    let folder =
        Folder::with("model = 'perceptron'\ntime.alphas = [1]\nsimulation = { N = 20, runs = 5 }");
    folder.ok("run x.toml --out out --shard 0/2");
    let file = &folder.files_in("out/shards")[0];
    let other = std::fs::read_to_string(file).unwrap().replace("\"each\":2", "\"each\":1");
    std::fs::write(file, other).unwrap();
    assert_eq!(folder.status("out")["unfinished_shards"], serde_json::json!([]));
}

/// The sample has a schedule in UTF-16 without a byte-order mark, and a theory in Windows-1252 whose
/// cases are told apart by an accent. It was stopped before any run.
#[test]
fn the_tables_of_format_1_still_open() {
    let folder = with_sample("format-1-encodings");
    assert_eq!(folder.status("old")["runs_total"], 8);
    folder.ok("run old/experiment.toml --out old");
    let curves = folder.read("old/curves.csv");
    assert!(curves.contains("café,50,1,eps_g,0.25,") && curves.contains("cafè,50,1,eps_g,0.5,"));
    assert!(curves.contains(",2,eta,,0.25,"), "{curves}");
}
