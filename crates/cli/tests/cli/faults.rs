//! Damaged files, full disks and closed pipes.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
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

/// A limit on the size of files fails a write as a full disk does: among the runs at 2 KiB, and
/// among the results at 60 KiB.
#[test]
fn a_full_disk_exits_4_and_keeps_earlier_results() {
    let folder = Folder::with(MIXED);
    let earlier = folder.curves("out", "--set simulation.runs=30");
    for limit in [2, 60] {
        let ended = Ended::of(
            folder.start_shell(&format!("ulimit -f {limit}; orderpar run x.toml --out out")),
        );
        assert!(ended.code == 4 && ended.err.contains("cannot write"), "{ended:#?}");
        assert_eq!(folder.read("out/curves.csv"), earlier);
    }
    assert_eq!(folder.curves("out", ""), folder.curves("whole", ""));
    if std::path::Path::new("/dev/full").exists() {
        folder.fails("theory x.toml > /dev/full", 4, "cannot write");
    }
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
