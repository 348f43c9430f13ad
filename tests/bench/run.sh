#!/usr/bin/env bash
# run.sh BUILD [NAME...]: runs tests/bench/NAME.bench.sh, or all of them, each in a pid namespace.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
shift
namespace=(unshare --pid --fork --kill-child --mount-proc)
((EUID == 0)) || namespace+=(--user --map-current-user)
export PATH="$build/bin:$PATH" FIXTURES="$build/tests" LC_ALL=C
# No index that the user has saved may help.
export XDG_CACHE_HOME=/nonexistent
# A new pid namespace may show a higher limit than that which binds it.
PID_MAX=$(</proc/sys/kernel/pid_max)
export PID_MAX

(($#)) || set -- "$here"/*.bench.sh
printf '%-58s %9s %9s %7s %7s %9s %9s\n' work ours peer ratio target our-cpu peer-cpu
for name in "$@"; do
	scratch=$(mktemp -d)
	status=0
	(cd "$scratch" && "${namespace[@]}" bash "$here/$(basename "$name" .bench.sh).bench.sh") || status=$?
	rm -rf "$scratch"
	((status == 0)) || exit "$status"
done
