name: wheels
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, macos-15-intel, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - run: rustup default 1.95.0
      - run: scripts/build-wheel.sh dist
      - run: pip install dist/orderpar-*.whl
      - run: orderpar run riegler-2.1 && orderpar check riegler-2.1
        working-directory: ${{ runner.temp }}
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.system }}
          path: dist
  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: pipx run "maturin>=1.16,<2" sdist --out dist
      - uses: actions/upload-artifact@v6
        with: { name: sdist, path: dist }
