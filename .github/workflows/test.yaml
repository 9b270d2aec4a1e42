# Runs all that a commit must pass: the linters, the tests, and the upgrade from each earlier release.
name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade test builds the earlier releases from the history.
          fetch-depth: 0
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Let the tests install their programs with conda, and run the image under bubblewrap
        run: |
          echo "$CONDA/condabin" >> "$GITHUB_PATH"
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
