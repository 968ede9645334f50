# The README's two commands, as a new user runs them on each system.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  readme:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      HF_HOME: ${{ github.workspace }}/build/models
      KEYCLIPS_DEVICE: cpu # a hosted Mac's virtual GPU cannot run the models
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: actions/cache@v4
        with:
          path: build/models
          key: models-${{ runner.os }}-${{ hashFiles('src/keyclips/models/catalogue.py') }}
      - if: runner.os == 'Linux'
        run: sudo apt-get update -q && sudo apt-get install -y -q ffmpeg espeak-ng strace
      - if: runner.os == 'macOS'
        run: brew install ffmpeg espeak-ng
      - if: runner.os == 'Windows'
        run: choco install --no-progress ffmpeg
      - run: python scripts/dev.py demo
      # With CI set, a test fails for lack of a program that only some systems have.
      - run: CI='' python scripts/dev.py test
        shell: bash
