#!/usr/bin/env bash
# Submits an experiment as a Slurm job array, and a job that merges it afterwards.
#
#   slurm-submit.sh EXP DIR SHARDS [sbatch option]... [-- orderpar option...]
#
# Prints the two job ids. DIR must be on a file system that all nodes share. Submitting again
# resumes. Set ORDERPAR if the binary is not on the PATH.
#
# Before bash 4.4, `set -u` takes an empty array for an unset one. Hence ${list[@]+"${list[@]}"}.
set -euo pipefail

refuse() {
    printf '%s: %s\n' "${0##*/}" "$1" >&2
    exit 2
}

# Becomes the command given, with a thread for each of the job's CPUs unless it has --threads.
exec_with_threads() {
    local word
    for word in "$@"; do
        [[ $word != --threads=* ]] || exec "$@"
    done
    exec "$@" ${SLURM_CPUS_PER_TASK:+"--threads=$SLURM_CPUS_PER_TASK"}
}

# Slurm runs this same file for each task, so no user text is ever pasted into a script.
run_shard() {
    local orderpar=$1 directory=$2 shards=$3 status=0 out_of_time=false
    shift 3
    exec_with_threads "$orderpar" run "$directory/experiment.toml" --out "$directory" \
        --shard "$SLURM_ARRAY_TASK_ID/$shards" "$@" &
    local child=$!
    trap 'out_of_time=true; kill -USR1 "$child" 2>/dev/null || true' USR1
    trap 'kill -TERM "$child" 2>/dev/null || true' TERM
    # A signal ends `wait` early, while the child is still saving.
    while kill -0 "$child" 2>/dev/null; do wait "$child" || true; done
    wait "$child" || status=$?
    if $out_of_time && ((status == 130)); then
        scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    fi
    return "$status"
}

# Sets `array` and `cpus` from the options before `--`, and adds all but the array to `for_sbatch`.
# Like sbatch, it takes -c8, -c 8, -vc8, --cpus-per-task 8, and a long name cut short.
read_sbatch_options() {
    local long='^(--[^=]+)(=(.*))?$' short='^(-[HOQsvW]*)([ac])(.*)$' name value words
    while (($#)); do
        name='' value='' words=1
        if [[ $1 =~ $long ]]; then
            name=${BASH_REMATCH[1]} value=${BASH_REMATCH[3]}
            [[ -n ${BASH_REMATCH[2]} ]] || value=${2-} words=2
        elif [[ $1 =~ $short ]]; then
            name=-${BASH_REMATCH[2]} value=${BASH_REMATCH[3]}
            [[ -n $value ]] || value=${2-} words=2
            [[ $name != -a || ${BASH_REMATCH[1]} == - ]] || for_sbatch+=("${BASH_REMATCH[1]}")
        elif [[ $1 == -J ]]; then
            name=--job-name words=2
        fi
        case $name in
            -a | --ar | --arr | --arra | --array) array=$value name=--array ;;
            -c | --cpus-per-t | --cpus-per-ta | --cpus-per-tas | --cpus-per-task) cpus=$value ;;
            # Their values are free text, which may look like an option.
            --job-name | --comment) ;;
            *) words=1 ;;
        esac
        ((words <= $#)) || refuse "$1 needs a value"
        [[ $name == --array ]] || for_sbatch+=("${@:1:words}")
        shift "$words"
    done
}

# Hands each option after `--` to the calls that take it: the check, the shards and the merge.
read_orderpar_options() {
    local option
    while (($#)); do
        option=$1
        shift
        case $option in
            --set | --threads | --simd | --checkpoint-every | --time-limit)
                (($#)) || refuse "$option needs a value"
                option=$option=$1
                shift
                ;;
        esac
        case $option in
            --out | --out=* | --shard | --shard=*)
                refuse "${option%%=*} follows from DIR and SHARDS; leave it out"
                ;;
            --threads=*) threads=${option#*=} ;;
            # The check writes these into the directory's copy of the experiment.
            --set=*) for_check+=("$option") ;;
            --simd=* | --quiet | -q | --wide) for_shards+=("$option") for_merge+=("$option") ;;
            --partial) for_merge+=("$option") ;;
            *) for_shards+=("$option") ;;
        esac
    done
}

# Completes `array`, whose indices are the shards to run, and refuses one that is no shard.
settle_array() {
    local all=0-$((shards - 1)) number='([0-9]{1,9})' first last step
    local range="^$number(-$number(:$number)?)?(,(.+))?\$" limit='^[^%]*(%[0-9]+)?$'
    [[ -n ${array%%\%*} ]] || array=$all$array
    local rest=${array%%\%*} remedy="use indices from 0 to $((shards - 1)), as in --array=$all%8"
    [[ $rest != \[*\] ]] || rest=${rest:1:${#rest}-2}
    [[ $array =~ $limit ]] || refuse "cannot read --array=$array; $remedy"
    while [[ -n $rest ]]; do
        [[ $rest =~ $range ]] || refuse "cannot read --array=$array; $remedy"
        first=$((10#${BASH_REMATCH[1]})) step=$((10#${BASH_REMATCH[5]:-1}))
        last=$((10#${BASH_REMATCH[3]:-$first})) rest=${BASH_REMATCH[7]}
        ((first <= last && step > 0)) || refuse "cannot read --array=$array; $remedy"
        ((last - (last - first) % step < shards)) ||
            refuse "--array=$array goes beyond the $shards shards; raise SHARDS, or $remedy"
    done
}

submit() {
    local experiment=$1 directory=$2 shards=$3 array=${SBATCH_ARRAY_INX:-} cpus='' threads=''
    local given=() for_sbatch=() for_check=() for_shards=() for_merge=()
    shift 3
    # sbatch would make an array of the merge job too.
    unset SBATCH_ARRAY_INX
    while (($#)) && [[ $1 != -- ]]; do
        given+=("$1")
        shift
    done
    (($# == 0)) || shift
    read_sbatch_options ${given[@]+"${given[@]}"}
    read_orderpar_options "$@"
    settle_array
    if [[ -n $threads$cpus ]]; then
        for_shards+=("--threads=${threads:-$cpus}")
        for_merge+=("--threads=${threads:-$cpus}")
    fi

    local orderpar message status=0
    orderpar=$(command -v "${ORDERPAR:-orderpar}") ||
        refuse "cannot find ${ORDERPAR:-orderpar}; set ORDERPAR to the path of the binary"
    orderpar=$(realpath -- "$orderpar")
    # orderpar rejects a bad option before it comes to --help, which is better now than in the queue.
    "$orderpar" run --shard "0/$shards" ${for_shards[@]+"${for_shards[@]}"} --help >/dev/null

    # This checks the file now, and fixes a copy that later edits cannot change under the queue.
    # It counts memory for one thread, since this node's cores say nothing about the job's.
    message=$("$orderpar" run --quiet --time-limit 0 --threads="${threads:-1}" --out="$directory" \
        ${for_check[@]+"${for_check[@]}"} -- "$experiment" 2>&1) || status=$?
    if ((status != 130)); then
        printf '%s\n' "$message" >&2
        return "$status"
    fi
    directory=$(realpath -- "$directory")
    mkdir -p "$directory/logs"

    local logs=${directory//\%/%%}/logs script tasks merge
    script=$(realpath -- "$0")
    tasks=$(sbatch --parsable --job-name=orderpar --array="$array" --requeue \
        --signal=B:USR1@30 --open-mode=append --output="$logs/shard-%a.log" \
        ${for_sbatch[@]+"${for_sbatch[@]}"} \
        "$script" --shard "$orderpar" "$directory" "$shards" ${for_shards[@]+"${for_shards[@]}"})
    # --test-only submits nothing, and -Q keeps the id from us.
    if [[ -z $tasks ]]; then
        printf '%s: sbatch gave no job id, so no merge job follows; once any shards are done, run: orderpar merge %q\n' \
            "${0##*/}" "$directory" >&2
        return
    fi
    # After any end, so that the log names the shards that failed.
    merge=$(sbatch --parsable --job-name=orderpar-merge --output="$logs/merge.log" \
        ${for_sbatch[@]+"${for_sbatch[@]}"} --dependency="afterany:${tasks%%;*}" \
        "$script" --merge "$orderpar" "$directory" ${for_merge[@]+"${for_merge[@]}"})
    printf '%s %s\n' "${tasks%%;*}" "${merge%%;*}"
}

if [[ ${1:-} == --shard ]]; then
    shift
    run_shard "$@"
elif [[ ${1:-} == --merge ]]; then
    orderpar=$2
    shift 2
    exec_with_threads "$orderpar" merge "$@"
elif (($# >= 3)) && [[ $3 =~ ^[1-9][0-9]*$ ]]; then
    submit "$@"
else
    echo "usage: ${0##*/} EXP DIR SHARDS [sbatch option]... [-- orderpar option...]" >&2
    exit 2
fi
