#!/usr/bin/env bash
# Installs the committed code in both ways that users can, and runs each binary in an empty folder.
# The first installation is kept in the new directory $1, an absolute path, if that is given.
set -euo pipefail

repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# The dependencies are the same in every build, so they are compiled once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$repository/target}

try_installed() {
    mkdir "$1/empty"
    (cd "$1/empty" && "$1/bin/orderpar" run riegler-2.1 | grep -x 'verdict: agree')
}

cd "$work"
cargo install --quiet --locked --git "file://$repository" --root "${1:-$work/from-git}" orderpar-cli
try_installed "${1:-$work/from-git}"

# Installing from the packages compiles them all, so `cargo package` need not.
(cd "$repository" && cargo package --quiet --locked --workspace --no-verify --target-dir "$work/built")
patches=()
for package in "$work"/built/package/orderpar-*.crate; do
    tar -xzf "$package"
    folder=$(basename "$package" .crate)
    case ${folder%-*} in
        orderpar-cli) cli=$folder ;;
        orderpar-tests | orderpar-benches) ;;
        # The packages name one another as a registry would serve them.
        *) patches+=(--config "patch.crates-io.${folder%-*}.path='$work/$folder'") ;;
    esac
done
cargo install --quiet --path "$cli" --root "$work/from-packages" "${patches[@]}"
try_installed "$work/from-packages"
