#!/usr/bin/env bash
# Runs libFuzzer on each target that is named, or on all, for some seconds each. It needs a C++ compiler.
#
#   scripts/fuzz.sh SECONDS [TARGET...]
#
# An input that fails is written to tests/fuzz/TARGET/, where `cargo test --bins fuzz` runs it from then on.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:?usage: scripts/fuzz.sh SECONDS [TARGET...]}
shift
(($# > 0)) || set -- tests/fuzz/*
built="${CARGO_TARGET_DIR:-target}/quick/scaleguard"
work="${CARGO_TARGET_DIR:-target}/tmp/fuzz"

# These flags reach only this crate, so the fuzzer is guided by our own code.
cargo rustc --locked --profile quick --features fuzz -- \
  -C opt-level=1 -C overflow-checks=on \
  -C passes=sancov-module \
  -C llvm-args=-sanitizer-coverage-level=3 \
  -C llvm-args=-sanitizer-coverage-inline-8bit-counters \
  -C llvm-args=-sanitizer-coverage-pc-table \
  -C llvm-args=-sanitizer-coverage-trace-compares
mkdir -p "$work"
mv "$built" "$work/fuzzer"

status=0
for path in "$@"; do
  target=${path##*/}
  mkdir -p "$work/corpus/$target"
  seeds=("tests/fuzz/$target")
  [[ $target != manifests ]] || seeds+=(tests/cases)
  FUZZ_TARGET=$target RAYON_NUM_THREADS=1 "$work/fuzzer" -max_total_time="$seconds" -max_len=4096 -timeout=5 -dict=scripts/fuzz.dict \
    -artifact_prefix="tests/fuzz/$target/" "$work/corpus/$target" "${seeds[@]}" || status=1
done
exit "$status"
