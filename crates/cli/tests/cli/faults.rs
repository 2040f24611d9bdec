//! Damaged files, full disks, lesser file systems and closed pipes.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::batch::LONG;
use crate::{BINARY, Ended, Folder, MIXED};

const DAMAGES: [fn(&mut Vec<u8>); 3] = [
    |bytes| bytes.truncate(bytes.len() - 9),
    |bytes| {
        let middle = bytes.len() / 2;
        bytes[middle] ^= 0x10;
    },
    |bytes| bytes.fill(0),
];

fn damage(folder: &Folder, part: &str, damage: fn(&mut Vec<u8>)) {
    for path in folder.files_in(part) {
        let mut bytes = fs::read(&path).unwrap();
        if bytes.len() > 9 {
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
    }
}

#[test]
fn damaged_runs_are_detected_and_redone() {
    let folder = Folder::with(MIXED);
    let expected = folder.curves("out", "");
    for kind in DAMAGES {
        damage(&folder, "out/runs", kind);
        folder.fails("run x.toml --out out", 0, "damaged");
        assert!(folder.examples_computed("out") > 0);
        assert_eq!(folder.read("out/curves.csv"), expected);
    }
}

#[test]
fn a_damaged_checkpoint_is_detected_and_its_work_redone() {
    let folder = Folder::with(&LONG.replace("runs = 6", "runs = 2"));
    let expected = folder.curves("whole", "");
    for (out, kind) in ["a", "b", "c"].into_iter().zip(DAMAGES) {
        let mut child =
            folder.start(&format!("run x.toml --out {out} --threads 1 --checkpoint-every 0"));
        folder.await_checkpoint(out);
        child.kill().and_then(|()| child.wait()).unwrap();
        damage(&folder, &format!("{out}/checkpoints"), kind);
        folder.fails(&format!("run x.toml --out {out}"), 0, "damaged");
        assert_eq!(folder.read(&format!("{out}/curves.csv")), expected);
    }
}

/// A limit on the size of files fails a write as a full disk does: at once at 0 KiB, among the runs
/// at 2 KiB, and among the results at 60 KiB.
#[test]
fn a_full_disk_exits_4_and_keeps_earlier_results() {
    let folder = Folder::with(MIXED);
    folder.ok("run x.toml --out out --set simulation.runs=30");
    let results = || {
        ["experiment.toml", "curves.csv", "summary.json", "report.html"]
            .map(|name| folder.read(&format!("out/{name}")))
    };
    let earlier = results();
    for limit in [0, 2, 60] {
        let ended = Ended::of(
            folder.start_shell(&format!("ulimit -f {limit}; orderpar run x.toml --out out")),
        );
        assert!(ended.code == 4 && ended.err.contains("cannot write"), "{ended:#?}");
        assert!(results() == earlier, "at {limit} KiB");
    }
    assert_eq!(folder.curves("out", ""), folder.curves("whole", ""));
    assert_eq!(folder.read("out/experiment.toml"), folder.read("whole/experiment.toml"));
    if Path::new("/dev/full").exists() {
        folder.fails("theory x.toml > /dev/full", 4, "cannot write");
    }
}

/// Calls orderpar under strace, which writes `trace`.
fn traced(folder: &Folder, options: &str, arguments: &str) -> Ended {
    Ended::of(folder.start_shell(&format!("strace -f -y -o trace {options} orderpar {arguments}")))
}

#[test]
#[ignore = "needs strace"]
fn under_strace_every_new_name_is_followed_by_a_sync_of_its_folder() {
    let folder = Folder::with(
        "model = 'perceptron'\ntraining.eta = { file = 'eta.csv' }\ntime.alphas = [2000]\n\
         simulation = { N = 2000, runs = 2, engine = 'reduced' }\n[[plot]]",
    );
    folder.write("eta.csv", "alpha,eta\n0,1\n0.5,2\n");
    let root = folder.path("").canonicalize().unwrap();
    let calls = "-z -e 'trace=/^(rename|link|mkdir|open|fsync)'";
    let arguments = "run x.toml --out new/out --checkpoint-every 0 --threads 1";
    let ended = traced(&folder, calls, arguments);
    assert_eq!(ended.code, 0, "{ended:#?}");

    let (mut unsynced, mut synced) = (BTreeSet::new(), BTreeSet::new());
    for line in folder.read("trace").lines() {
        let call = line.split_whitespace().nth(1).unwrap();
        let is_new_chunk = line.contains("O_CREAT") && line.contains(".chunk");
        if call.starts_with("fsync") {
            synced.extend(unsynced.take(Path::new(line.split(['<', '>']).nth(1).unwrap())));
        } else if is_new_chunk
            || ["rename", "link", "mkdir"].iter().any(|new| call.starts_with(new))
        {
            let name = line.rsplit('"').nth(1).unwrap();
            unsynced.insert(root.join(name).parent().unwrap().to_owned());
        }
    }
    assert!(unsynced.is_empty(), "{unsynced:?}");
    for name in ["", "inputs", "runs", "checkpoints"] {
        assert!(synced.contains(&root.join("new/out").join(name)), "{name}: {synced:?}");
    }
}

/// Files are synced with `fdatasync`, so failing `fsync` touches only the folders.
#[test]
#[ignore = "needs strace"]
fn under_strace_a_folder_that_cannot_be_synced_is_no_failure_but_a_broken_disk_is() {
    let folder = Folder::with(MIXED);
    for (error, code) in [("EINVAL", 0), ("EOPNOTSUPP", 0), ("EIO", 4), ("ENOSPC", 4)] {
        let options = format!("-e trace=fsync -e inject=fsync:error={error}");
        let ended = traced(&folder, &options, &format!("run x.toml --out {error}"));
        assert_eq!(ended.code, code, "{error}: {ended:#?}");
        assert!(folder.read("trace").contains("INJECTED"));
    }
}

#[test]
#[ignore = "needs strace"]
fn under_strace_a_file_system_without_locks_is_named_with_a_remedy_that_works() {
    let folder = Folder::with(MIXED);
    folder.ok("run x.toml --out out --shard 0/2");
    let call = |fault: &str, arguments: &str| {
        let lock = folder.path("out/locks/all").canonicalize().unwrap();
        traced(&folder, &format!("-P '{}' -e inject={fault}", lock.display()), arguments)
    };
    for error in ["ENOLCK", "ENOSYS", "EOPNOTSUPP"] {
        let ended = call(&format!("fcntl:error={error}"), "run x.toml --out out");
        let parts = ["does not support locks", "give --out a directory on one that does"];
        assert!(ended.code == 4 && parts.iter().all(|part| ended.err.contains(part)), "{ended:#?}");
    }
    let remedy = folder.start_shell("cp -R out local; orderpar run x.toml --out local");
    assert_eq!(Ended::of(remedy).code, 0);
    assert_eq!(folder.read("local/curves.csv"), folder.curves("whole", ""));

    // Some systems say so when another node holds the lock.
    let ended = call("fcntl:error=EACCES", "run x.toml --out out");
    assert!(ended.code == 4 && ended.err.contains("another process is working"), "{ended:#?}");
}

#[test]
fn a_read_only_directory_exits_4() {
    let folder = Folder::with(MIXED);
    let earlier = folder.curves("out", "");
    let set_mode = |name: &str, mode| {
        fs::set_permissions(folder.path(name), fs::Permissions::from_mode(mode)).unwrap()
    };
    set_mode("", 0o755);
    set_mode("out", 0o555);
    let mut command = Command::new(BINARY);
    // Permissions do not bind root, so root runs a copy as nobody.
    if fs::metadata(folder.path("out")).unwrap().uid() == 0 {
        assert!(
            Command::new("cp").arg(BINARY).arg(folder.path("orderpar")).status().unwrap().success()
        );
        command = Command::new(folder.path("orderpar"));
        command.uid(65534);
    }
    command
        .args(["run", "x.toml", "--out", "out", "--set", "simulation.runs=40"])
        .current_dir(folder.path(""));
    let ended = Ended::of(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    set_mode("out", 0o755);
    assert!(ended.code == 4 && ended.err.contains("cannot write out"), "{ended:#?}");
    assert_eq!(folder.read("out/curves.csv"), earlier);
}

#[test]
fn a_closed_pipe_ends_quietly_and_keeps_the_verdict() {
    let folder = Folder::with(MIXED);
    for (arguments, code) in [
        ("simulate x.toml --per-run", 0),
        ("theory x.toml", 0),
        ("presets", 0),
        ("check x.toml --set simulation.runs=2", 3),
    ] {
        let mut child =
            folder.start_shell(&format!("sleep 0.1; exec orderpar --quiet {arguments}"));
        drop(child.stdout.take());
        let ended = Ended::of(child);
        assert!(
            ended.code == code && ended.err.lines().all(|line| line.starts_with("warning:")),
            "{arguments}: {ended:#?}"
        );
    }
}
