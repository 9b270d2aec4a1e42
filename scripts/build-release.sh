#!/usr/bin/env bash
# Builds target/TRIPLE/release/scaleguard with profile-guided optimisation: once to record what runs, and once more with that record.
#
#   scripts/build-release.sh [TRIPLE]
#
# It needs curl, and the llvm-profdata of rustc's own LLVM: `rustup component add llvm-tools`, or one on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

target=${1:-$(rustc --print host-tuple)}
program=$(mkdir -p "${CARGO_TARGET_DIR:-target}" && cd "$_" && pwd)/$target/release/scaleguard
PATH="$(rustc --print target-libdir)/../bin:$PATH"
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT

# Status 1 is for findings, and some of the cases cannot be read on purpose.
lint() {
  "$program" lint "$@" >/dev/null 2>&1 || (($? <= 2))
}

train_the_commands() {
  "$program" lint examples/shop/fixed --format json >/dev/null
  for case in tests/cases/*/*; do
    lint "$case"
  done
  for format in text json sarif; do
    lint . --format "$format"
  done
  "$program" simulate examples/swings/before --suggest >/dev/null
}

train_the_webhook() {
  local top=$PWD
  (cd "$work" && exec "$program" serve --dev --shutdown-delay 1s --objects "$top/examples/shop/fixed" 2>"$work/log") &
  curl --silent --fail --retry 10 --retry-all-errors --retry-delay 1 http://127.0.0.1:8080/readyz >/dev/null || { cat "$work/log" >&2 && return 1; }
  for request in tests/fuzz/reviews/*; do
    printf '{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": %s}' "$(<"$request")" |
      curl --silent --show-error --fail --fail-early --cacert "$work/certs-dev/ca.crt" --json @- 'https://127.0.0.1:8443/validate?[1-2000]' >/dev/null
  done
  # It writes its record when it exits.
  kill $!
  wait $!
}

RUSTFLAGS="-C profile-generate" cargo build --release --locked --target "$target"
export LLVM_PROFILE_FILE="$work/records/%m.profraw"
train_the_commands
train_the_webhook
llvm-profdata merge --output "$work/merged.profdata" "$work/records"
RUSTFLAGS="-C profile-use=$work/merged.profdata" cargo build --release --locked --target "$target"
