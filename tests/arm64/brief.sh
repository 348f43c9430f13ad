#!/usr/bin/env bash
# brief.sh BUILD DIRECTORY: the guest's part of "make test-arm64-brief". BUILD is the static one.
# What it captures for the host goes to DIRECTORY.
set -euo pipefail

tests=$(dirname "$(dirname "$0")")
export SLOWNESS=10 JOBS=2
mapfile -t tagged < <(grep -lE '^# bats .*\bbrief\b' "$tests"/*/*.bats)

SUITE=brief AS=user "$tests/run.sh" "$1" "${tagged[@]}"
AS=root "$tests/run.sh" "$1" "$tests"/arm64/{static,across}.bats
"$tests/arm64/capture.sh" "$1" "$2"
