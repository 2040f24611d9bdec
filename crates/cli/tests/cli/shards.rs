//! Splitting a job and merging it.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use crate::{Ended, Folder, MIXED, column};

#[test]
fn any_sharding_merges_to_the_same_bytes() {
    for engine in ["microscopic", "reduced", "plain"] {
        let folder =
            Folder::with(&MIXED.replace("runs = 37", &format!("runs = 37, engine = '{engine}'")));
        let expected = folder.curves("whole", "");

        let together: Vec<_> = (0..5)
            .map(|index| folder.start(&format!("run x.toml --out common --shard {index}/5")))
            .collect();
        for ended in together.into_iter().map(Ended::of) {
            assert_eq!(ended.code, 0, "{ended:#?}");
        }
        folder.ok("merge common");
        assert_eq!(folder.read("common/curves.csv"), expected);

        (0..3).for_each(|index| {
            drop(folder.ok(&format!("run x.toml --out 'part {index}' --shard {index}/3")))
        });
        folder.ok("run x.toml --out overlap --shard 1/2");
        folder.ok("merge 'part 2' overlap 'part 0' 'part 1' --out merged");
        assert_eq!(folder.read("merged/curves.csv"), expected);
        assert_eq!(folder.curves("merged", ""), expected);
        assert_eq!(folder.examples_computed("merged"), 0);
    }
}

/// On NFS, a file that is replaced goes stale for those who have it open.
#[test]
fn shards_that_start_together_never_replace_a_file_that_is_right() {
    let folder = Folder::with(
        "model = 'perceptron'\ntraining.eta = { file = 'eta.csv' }\ntime.alphas = [1]\n\
         simulation = { N = 20, runs = 8 }\n[[plot]]",
    );
    folder.write("eta.csv", "alpha,eta\n0,1\n0.5,2\n");
    // Opens each file as soon as it is right, and holds it while all shards and `then` do their work.
    let watch = |options: &str, name: &str, runs: u64, then: &str| {
        let mut shards: Vec<_> = (0..8)
            .map(|index| folder.start(&format!("run {options} --out out --shard {index}/8")))
            .collect();
        let path = folder.path(&format!("out/{name}"));
        let is_right =
            || fs::read_to_string(&path).is_ok_and(|text| text.contains(&format!("runs = {runs}")));
        while !is_right() && shards.iter_mut().any(|shard| shard.try_wait().unwrap().is_none()) {
            std::thread::yield_now();
        }
        assert!(is_right(), "{options}");
        let files =
            [&path, &folder.files_in("out/inputs")[0]].map(|path| File::open(path).unwrap());
        shards.into_iter().map(Ended::of).for_each(|ended| assert_eq!(ended.code, 0, "{ended:#?}"));
        folder.ok(then);
        assert_eq!(files.map(|file| file.metadata().unwrap().nlink()), [1, 1], "{options}");
    };
    watch("x.toml", "experiment.toml", 8, "status out");
    watch("x.toml --set simulation.runs=16", "experiment.toml", 16, "status out");
    watch("out/experiment.toml", "experiment.toml", 16, "merge out");
    watch("x.toml --set simulation.runs=24", "pending.toml", 24, "status out");
    assert!(folder.read("out/experiment.toml").contains("runs = 16"));

    folder.ok("merge out");
    assert_eq!(folder.read("out/curves.csv"), folder.curves("whole", "--set simulation.runs=24"));
    assert_eq!(folder.read("out/experiment.toml"), folder.read("whole/experiment.toml"));
}

/// Otherwise the shards that read a directory's copy would find it wrong, and replace it.
#[test]
fn the_copy_of_an_experiment_resolves_to_itself() {
    let folder = Folder::with("");
    for name in orderpar::presets().iter().map(|preset| preset.name()) {
        let store = |source: &str| {
            folder.call(&format!("run {source} --out {name} --shard 0/2 --time-limit 0"));
            folder.read(&format!("{name}/experiment.toml"))
        };
        assert_eq!(store(name), store(&format!("{name}/experiment.toml")), "{name}");
    }
}

#[test]
fn missing_shards_are_named_and_a_partial_result_is_marked() {
    let folder = Folder::with(MIXED);
    folder.ok("run x.toml --out out --shard 1/3");
    let status = folder.status("out");
    assert_eq!(status["unfinished_shards"], serde_json::json!(["0/3", "2/3"]));
    let share =
        status["examples_done"].as_f64().unwrap() / status["examples_total"].as_f64().unwrap();
    assert!((share - 1.0 / 3.0).abs() < 0.02);
    folder.fails("merge out", 2, "shards: 0/3, 2/3");

    folder.ok("merge out --partial");
    let summary = folder.json("out/summary.json");
    assert_eq!((&summary["partial"], &summary["verdict"]), (&true.into(), &"inconclusive".into()));
    assert!(
        column(&folder.read("out/curves.csv"), "note").iter().all(|note| note.contains("partial"))
    );
    assert_eq!(folder.curves("out", ""), folder.curves("whole", ""));
}

#[test]
fn another_experiment_or_stream_is_never_mixed_in() {
    let folder = Folder::with(MIXED);
    folder.ok("run x.toml --out a --shard 0/2");
    folder.ok("run x.toml --out seed --shard 1/2 --set simulation.seed=5");
    folder.fails("merge a seed --out out", 2, "`simulation.seed`");
    folder.write("y.toml", MIXED.replace("drift = 0.01", "drift = 0.02"));
    folder.ok("run y.toml --out case --shard 1/2");
    folder.fails("merge a case --out out", 2, "its cases or its N differ");

    let expected = folder.curves("old", "");
    let mut manifest = folder.json("old/orderpar.json");
    manifest["stream"] = 0.into();
    folder.write("old/orderpar.json", manifest.to_string());
    folder.fails("merge a old --out out", 2, "random stream");
    folder.fails("run x.toml --out old --set simulation.runs=40", 2, "random stream 0");
    assert_eq!(folder.curves("old", ""), expected);
    assert!(!folder.path("out").exists());

    manifest["format"] = 99.into();
    folder.write("old/orderpar.json", manifest.to_string());
    folder.fails("status old", 2, "newer orderpar");
}
