#!/usr/bin/env bash
# Builds a wheel for this system and any Python from 3.11 into the directory $1, with the Python on the path.
set -euo pipefail

mkdir -p "$1"
options=(--release --out "$(cd "$1" && pwd)")
cd "$(dirname "$0")/.."
if [[ $(uname) == Linux ]]; then
    # Zig links against glibc 2.17, so the wheel also installs on the old systems that clusters have.
    python -m pip install --quiet ziglang
    options+=(--zig --compatibility manylinux2014)
fi
python -m pip install --quiet "maturin>=1.16,<2"
python -m maturin build "${options[@]}"
