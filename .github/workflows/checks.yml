name: checks
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      # The oldest Rust that is supported, so that a newer clippy fails nobody's change.
      - run: rustup default 1.95.0
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/registry
            target/debug
          key: checks-${{ hashFiles('Cargo.lock', 'Cargo.toml') }}
      - run: .ci/run
