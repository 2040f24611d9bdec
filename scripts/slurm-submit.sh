#!/usr/bin/env bash
# Submits an experiment as a Slurm job array, and a job that merges it afterwards.
#
#   slurm-submit.sh EXP DIR SHARDS [sbatch option]... [-- orderpar option...]
#
# Prints the two job ids. DIR must be on a file system that all nodes share. Submitting again
# resumes. Set ORDERPAR if the binary is not on the PATH.
set -euo pipefail

# Slurm runs this same file for each task, so no user text is ever pasted into a script.
run_shard() {
    local orderpar=$1 directory=$2 shards=$3 status=0 out_of_time=false
    "$orderpar" run "$directory/experiment.toml" --out "$directory" \
        --shard "$SLURM_ARRAY_TASK_ID/$shards" &
    local child=$!
    trap 'out_of_time=true; kill -USR1 "$child"' USR1
    trap 'kill -TERM "$child" 2>/dev/null || true' TERM
    # A signal ends `wait` early, while the child is still saving.
    while kill -0 "$child" 2>/dev/null; do wait "$child" || true; done
    wait "$child" || status=$?
    if $out_of_time && ((status == 130)); then
        scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    fi
    return "$status"
}

submit() {
    local experiment=$1 directory=$2 shards=$3 orderpar status=0 sbatch_options=()
    shift 3
    while (($#)) && [[ $1 != -- ]]; do
        sbatch_options+=("$1")
        shift
    done
    (($#)) && shift
    orderpar=$(realpath "$(command -v "${ORDERPAR:-orderpar}")")

    # This checks the file now, and fixes a copy that later edits cannot change under the queue.
    local message
    message=$("$orderpar" run --quiet --time-limit 0 --out "$directory" "$@" -- "$experiment" 2>&1) || status=$?
    if ((status != 130)); then
        printf '%s\n' "$message" >&2
        return "$status"
    fi
    directory=$(realpath -- "$directory")
    mkdir -p "$directory/logs"

    local logs=${directory//%/%%}/logs script array merge
    script=$(realpath "$0")
    array=$(sbatch --parsable --job-name=orderpar --array="0-$((shards - 1))" --requeue \
        --signal=B:USR1@30 --open-mode=append --output="$logs/shard-%a.log" \
        "${sbatch_options[@]}" "$script" --shard "$orderpar" "$directory" "$shards")
    # After any end, so that the log names the shards that failed.
    merge=$(sbatch --parsable --job-name=orderpar-merge --output="$logs/merge.log" \
        "${sbatch_options[@]}" --dependency="afterany:${array%%;*}" \
        "$script" --merge "$orderpar" "$directory")
    printf '%s %s\n' "${array%%;*}" "${merge%%;*}"
}

if [[ ${1:-} == --shard ]]; then
    run_shard "${@:2}"
elif [[ ${1:-} == --merge ]]; then
    exec "$2" merge "$3"
elif (($# >= 3)) && [[ $3 =~ ^[1-9][0-9]*$ ]]; then
    submit "$@"
else
    echo "usage: ${0##*/} EXP DIR SHARDS [sbatch option]... [-- orderpar option...]" >&2
    exit 2
fi
