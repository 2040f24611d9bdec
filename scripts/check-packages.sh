#!/usr/bin/env bash
# Builds the committed code as users get it: as a wheel from a git URL, and as published crates.
# The wheel is kept in the new directory $1, an absolute path, if that is given.
set -euo pipefail

repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
wheels=${1:-$work/wheels}
# The dependencies are the same in every build, so they are compiled once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$repository/target}
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1
cd "$work"

python3 -m venv empty
empty/bin/pip wheel --no-deps --wheel-dir "$wheels" "git+file://$repository"

# From here the wheel is on its own: no Rust, and nothing else on the path.
alone() { PATH=$work/empty/bin "$@"; }
alone pip install --only-binary :all: "$wheels"/orderpar-*.whl
alone orderpar run riegler-2.1 --out from-command | grep -x 'verdict: agree'
alone python -c 'import orderpar; orderpar.Experiment.load("riegler-2.1").run("from-python").plot().savefig("a.pdf")'
cmp from-command/curves.csv from-python/curves.csv
# The binary that cargo builds simulates the same bytes. After the tests it is there already.
(cd "$repository" && cargo test --quiet --locked --workspace --no-run)
alone orderpar simulate from-python --per-run >wheel.csv
"$CARGO_TARGET_DIR/debug/orderpar" simulate riegler-2.1 --per-run | cmp - wheel.csv

(cd "$repository" && cargo package --quiet --locked --no-verify --target-dir "$work/built")
patches=()
for package in built/package/orderpar-*.crate; do
    tar -xzf "$package"
    folder=$(basename "$package" .crate)
    # The packages name one another as a registry would serve them.
    case ${folder%-*} in
        orderpar-cli) cli=$folder ;;
        *) patches+=(--config "patch.crates-io.${folder%-*}.path='$work/$folder'") ;;
    esac
done
cargo check --quiet --manifest-path "$cli/Cargo.toml" "${patches[@]}"
