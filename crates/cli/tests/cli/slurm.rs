//! `scripts/slurm-submit.sh` against a mock `sbatch`, and a job's limit on memory.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::{Ended, Folder};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/slurm-submit.sh");

const SMALL: &str = "
model = 'perceptron'
time = { alpha_max = 2, points = 2 }
simulation = { N = 20, runs = 9 }
[[plot]]
";

/// Records its arguments, and runs the job at once: for an array, the tasks that `TASKS` lists.
const SBATCH: &str = r#"#!/usr/bin/env bash
job=merge tasks=none
[[ $2 == --job-name=orderpar-merge ]] || job=array tasks=${TASKS-0 1 2}
printf '%s\n' "$@" ${SBATCH_ARRAY_INX:+"--array=$SBATCH_ARRAY_INX"} >"$job.sbatch"
while [[ $1 != */slurm-submit.sh ]]; do shift; done
for task in $tasks; do
    JOB=$job SLURM_ARRAY_TASK_ID=$task "$@" >>"$job.log" 2>&1 || echo "$job $task" >>failed
done
[[ -z ${SILENT-} ]] || exit 0
[[ $job == array ]] && echo "41;cluster" || echo "42;cluster"
"#;

const SCONTROL: &str = "#!/bin/sh\necho \"$@\" >scontrol\n";

/// Records the arguments of the last call in each job.
const ORDERPAR: &str = r#"#!/usr/bin/env bash
printf '%s\n' "$@" >"${JOB:-check}.orderpar"
exec orderpar "$@"
"#;

fn cluster() -> Folder {
    let folder = Folder::with(SMALL);
    let mocks = [("bin/sbatch", SBATCH), ("bin/scontrol", SCONTROL), ("bin/recorder", ORDERPAR)];
    for (name, text) in mocks {
        folder.write(name, text);
        fs::set_permissions(folder.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    folder
}

fn try_submit(folder: &Folder, variables: &str, arguments: &str) -> Ended {
    Ended::of(folder.start_shell(&format!(
        "unset SLURM_CPUS_PER_TASK SBATCH_ARRAY_INX
         PATH=$PWD/bin:$PATH ORDERPAR=recorder {variables} '{SCRIPT}' x.toml {arguments}"
    )))
}

fn submit(folder: &Folder, variables: &str, arguments: &str) {
    let ended = try_submit(folder, variables, arguments);
    assert_eq!((ended.code, ended.out.as_str()), (0, "41 42\n"), "{arguments}: {ended:#?}");
}

/// The arguments that a mock recorded in the file `name`, as far as they begin with `start`.
fn recorded(folder: &Folder, name: &str, start: &str) -> Vec<String> {
    folder.read(name).lines().filter(|line| line.starts_with(start)).map(str::to_owned).collect()
}

#[test]
fn a_submission_gives_the_bytes_of_one_run_and_extends_a_finished_job() {
    let folder = cluster();
    submit(&folder, "", "out 3");
    assert_eq!(folder.read("out/curves.csv"), folder.curves("whole", ""));
    assert_eq!(recorded(&folder, "array.sbatch", "--array"), ["--array=0-2"]);
    assert_eq!(recorded(&folder, "merge.sbatch", "--dep"), ["--dependency=afterany:41"]);

    submit(&folder, "", "out 3 -- --set simulation.runs=20");
    assert_eq!(folder.read("out/curves.csv"), folder.curves("whole", "--set simulation.runs=20"));
    assert_eq!(folder.read("out/experiment.toml"), folder.read("whole/experiment.toml"));
    assert!(!folder.path("failed").exists() && !folder.path("out/pending.toml").exists());
}

#[test]
fn each_option_reaches_the_verbs_that_take_it() {
    let folder = cluster();
    let options = "--checkpoint-every 7 --time-limit=900 --simd portable -q --partial --threads 2 \
                   --set simulation.seed=4";
    submit(&folder, "", &format!("out 3 -c 5 --time 1:00 -- {options}"));
    assert_eq!(
        recorded(&folder, "array.orderpar", "-")[2..],
        ["--checkpoint-every=7", "--time-limit=900", "--simd=portable", "-q", "--threads=2"]
    );
    assert_eq!(
        recorded(&folder, "merge.orderpar", "-"),
        ["--simd=portable", "-q", "--partial", "--threads=2"]
    );
    for job in ["array.sbatch", "merge.sbatch"] {
        assert!(folder.read(job).contains("\n-c\n5\n--time\n1:00\n"));
    }
    assert_eq!(folder.read("out/curves.csv"), folder.curves("whole", "--set simulation.seed=4"));
}

#[test]
fn the_cpus_of_a_task_become_threads() {
    for (variables, options) in [
        ("", "--cpus-per-task=3"),
        ("", "--cpus-per-task 3"),
        ("", "--cpus-per-t=3"),
        ("", "-c7 -c3"),
        ("", "-Qc 3"),
        ("", "-c 3 -J -c7 --comment -c7 --cpus-per-gpu=7"),
        ("SLURM_CPUS_PER_TASK=3", ""),
        ("SLURM_CPUS_PER_TASK=7", "-c3"),
        ("SLURM_CPUS_PER_TASK=7", "-- --threads=3"),
    ] {
        let folder = cluster();
        submit(&folder, variables, &format!("out 3 {options}"));
        assert_eq!(recorded(&folder, "array.orderpar", "--threads"), ["--threads=3"], "{options}");
        assert_eq!(folder.json("out/summary.json")["threads"], 3, "{options}");
    }
}

#[test]
fn an_array_of_the_users_is_kept_from_the_merge() {
    for (variables, options, array) in [
        ("", "--array=0-63%8", "0-63%8"),
        ("", "--array 0-63%8", "0-63%8"),
        ("", "--arr=0-63%8", "0-63%8"),
        ("", "-a 0-63%8", "0-63%8"),
        ("", "-Qa0-63%8", "0-63%8"),
        ("", "--array=%8", "0-63%8"),
        ("", "--array=3,08-9,0-64:7", "3,08-9,0-64:7"),
        ("SBATCH_ARRAY_INX=0-63%8", "", "0-63%8"),
    ] {
        let folder = cluster();
        submit(&folder, &format!("TASKS= {variables}"), &format!("out 64 {options} --mem=1G"));
        assert_eq!(recorded(&folder, "array.sbatch", "--ar"), [format!("--array={array}")]);
        let merge = folder.read("merge.sbatch");
        assert!(!merge.contains(array) && merge.contains("\n--mem=1G\n"), "{options}: {merge}");
        assert_eq!(merge.contains("\n-Q\n"), options.starts_with("-Q"));
    }
}

#[test]
fn a_mistake_is_refused_before_anything_is_queued() {
    let folder = cluster();
    for (options, expected) in [
        ("--array=1-3", "use indices from 0 to 2"),
        ("-a 0,7%2", "goes beyond the 3 shards"),
        ("--array=0-2:0", "cannot read --array"),
        ("'--array=x[$(touch ran)]'", "cannot read --array"),
        ("--array", "needs a value"),
        ("-- --set", "needs a value"),
        ("-- --out elsewhere", "leave it out"),
        ("-- --shard=0/2", "leave it out"),
        ("-- --junit=x.xml", "--junit"),
        ("-- --time-limit soon", "--time-limit"),
        ("-- --threads 0", "--threads"),
        ("-- --set simulation.run=3", "simulation.run"),
    ] {
        let ended = try_submit(&folder, "", &format!("out 3 {options}"));
        assert!(ended.code == 2 && ended.err.contains(expected), "{options}: {ended:#?}");
        assert!(["array.sbatch", "out", "ran"].iter().all(|name| !folder.path(name).exists()));
    }
}

/// As under `--test-only`, or `-Q` in some versions.
#[test]
fn no_merge_is_queued_without_the_id_of_the_array() {
    let folder = cluster();
    let ended = try_submit(&folder, "TASKS= SILENT=1", "out 3 --test-only");
    assert!(
        folder.path("array.sbatch").exists() && !folder.path("merge.sbatch").exists(),
        "{ended:#?}"
    );
}

#[test]
fn a_users_text_stays_text() {
    let folder = cluster();
    let text = "-100% $(touch ran) `touch ran`; \"*\"";
    submit(&folder, "", &format!("'{text}' 3 '--comment={text}' -- --set 'title={text}'"));
    assert_eq!(folder.read(&format!("{text}/curves.csv")), folder.curves("whole", ""));
    assert!(folder.read(&format!("{text}/experiment.toml")).contains("$(touch ran) `touch ran`"));
    assert_eq!(recorded(&folder, "merge.sbatch", "--comment"), [format!("--comment={text}")]);
    assert!(recorded(&folder, "array.sbatch", "--output")[0].contains("/-100%% $(touch"));
    assert!(!folder.path("ran").exists());
}

#[test]
fn a_task_that_runs_out_of_time_saves_and_requeues_itself() {
    let folder = cluster();
    // Hours of work, so the task can end only by being stopped.
    folder.fails("run x.toml --out out --time-limit 0 --set time.alpha_max=1e10", 130, "resumes");
    let task = folder.start_shell(&format!(
        "PATH=$PWD/bin:$PATH SLURM_ARRAY_JOB_ID=41 SLURM_ARRAY_TASK_ID=1 \
         exec '{SCRIPT}' --shard orderpar out 3 --checkpoint-every=0"
    ));
    folder.await_checkpoint("out");
    assert_eq!(Ended::of(folder.start_shell(&format!("kill -USR1 {}", task.id()))).code, 0);
    let ended = Ended::of(task);
    assert!(ended.code == 130 && ended.err.contains("saved"), "{ended:#?}");
    assert_eq!(folder.read("scontrol"), "requeue 41_1\n");
}

/// Slurm limits the job's control group, and runs each task in one further down. The tree here is a
/// mock, which the command sees in a mount namespace of its own.
#[cfg(target_os = "linux")]
#[test]
fn the_least_memory_limit_above_the_process_counts() {
    // The records take 0.3 GiB. With no time, a job that is accepted ends at once with 130.
    const JOB: &str = "run x.toml --time-limit 0 --set simulation.runs=1e5 --set time.points=200 \
                       --set time.alpha_max=100";
    if Ended::of(cluster().start_shell("unshare -rm true")).code != 0 {
        return;
    }
    let versions = [
        ("0::", "cgroup2 none rw", "memory.max", "memory.current", "max"),
        (
            "4:memory:",
            "cgroup none rw,memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "9223372036854771712",
        ),
    ];
    for (controller, mount, limit_file, usage_file, unlimited) in versions {
        let folder = cluster();
        folder.write("cgroup", format!("{controller}/job/step/task\n"));
        let root = folder.path("tree");
        folder.write("mountinfo", format!("1 1 0:1 / {} rw - {mount}\n", root.display()));
        let set_limit = |group: &str, limit: &str| {
            folder.write(&format!("tree/{group}/{limit_file}"), limit);
            folder.write(&format!("tree/{group}/{usage_file}"), "0");
            folder.write(&format!("tree/{group}/memory.stat"), "anon 0\ntotal_rss 0\n");
        };
        let call = |options: &str| {
            Ended::of(folder.start_shell(&format!(
                "unshare -rm bash -ec 'mount --bind cgroup /proc/$$/cgroup
                 mount --bind mountinfo /proc/$$/mountinfo; exec orderpar {JOB} {options}'"
            )))
        };
        set_limit("", unlimited);
        set_limit("job", &(1 << 27).to_string());
        set_limit("job/step", &(1 << 30).to_string());
        set_limit("job/step/task", unlimited);
        let refused = call("");
        let parts = ["simulation.runs", "is 0.125 GiB", "--mem"];
        assert!(
            refused.code == 2 && parts.iter().all(|part| refused.err.contains(part)),
            "{refused:#?}"
        );
        // A shard never reads the records back.
        assert_eq!(call("--shard 0/2").code, 130);
        set_limit("job", &(1 << 30).to_string());
        assert_eq!(call("").code, 130);
    }
}
