#!/usr/bin/env bash
# Tries slurm-submit.sh on a throwaway one-node Slurm on 127.0.0.1. One task is cancelled in the
# middle of its work and requeued; the merged curves must equal those of one uninterrupted run.
#
# Needs root, and Debian's slurmctld, slurmd, slurm-client and munge. Set ORDERPAR if the binary is
# not on the PATH.
set -euo pipefail

scripts=$(dirname "$(realpath "$0")")
ORDERPAR=$(realpath "$(command -v "${ORDERPAR:-orderpar}")")
work=$(mktemp -d)
export ORDERPAR SLURM_CONF=$work/slurm.conf
daemons=()

finish() {
    local status=$?
    ((status == 0)) || tail -n 20 "$work"/*.log "$work"/*/logs/*.log >&2 || true
    scancel --user="$(id -un)" 2>/dev/null || true
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$work"
    exit "$status"
}
trap finish EXIT

# Waits up to five minutes for a command to succeed.
await() {
    local deadline=$((SECONDS + 300))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "gave up waiting for: $*" >&2; return 1; }
        sleep 0.1
    done
}

cd "$work"
chmod 755 .
mkdir state spool
(umask 077 && head -c 128 /dev/urandom >munge.key)
munged --foreground --force --key-file="$work/munge.key" --socket="$work/munge.socket" \
    --pid-file="$work/munge.pid" --seed-file="$work/munge.seed" 2>munge.log &
daemons+=($!)
await test -S munge.socket

host=$(hostname -s)
cat >slurm.conf <<EOF
ClusterName=trial
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
MpiDefault=none
NodeName=$host NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES State=UP
EOF
slurmctld -D >slurmctld.log 2>&1 &
daemons+=($!)
slurmd -D >slurmd.log 2>&1 &
daemons+=($!)
node_is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }
await node_is_idle

cat >'my experiment.toml' <<EOF
model = "two-layer"
teacher = { hidden = 2, noise_std = 0.3 }
student = { R = 0.3 }
time = { alpha_max = 400, points = 10 }
simulation = { N = 2000, runs = 12 }
EOF
results="$work/100% \$(results)"
ids=$("$scripts/slurm-submit.sh" 'my experiment.toml' "$results" 3 --cpus-per-task=1 -- --set training.eta=0.5)
task=${ids% *}_0

task_is_training() { grep -qs training "$results/logs/shard-0.log"; }
await task_is_training
scontrol requeue "$task"
task_has_saved() { grep -qs 'the same command resumes' "$results/logs/shard-0.log"; }
await task_has_saved
# A requeued job would otherwise wait two minutes.
release() { scontrol update JobId="$task" StartTime=now 2>/dev/null; }
await release
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
await queue_is_empty

cat "$results/logs/shard-0.log" "$results/logs/merge.log"
"$ORDERPAR" run --quiet 'my experiment.toml' --set training.eta=0.5 --out whole >/dev/null
cmp whole/curves.csv "$results/curves.csv"
echo "the merged curves equal those of one run"
