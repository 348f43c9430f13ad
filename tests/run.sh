#!/usr/bin/env bash
# run.sh BUILD [BATS ARGUMENT...]: runs the tests, and closes with their count.
#
# They run in a pid namespace, where a scan sees only their own processes and nothing outlives
# them. Root runs them a second time as an ordinary user. AS=root or AS=user picks one.
set -uo pipefail

tests=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
shift

# A copy that any user can reach, wherever the checkout is.
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/build"
cp -a "$build/bin" "$build/tests" "$stage/build/"
cp -a "$tests" "$tests/../man" "$tests/../completions" "$stage/"
[[ -d $tests/../../shared/captures ]] && cp -a "$tests/../../shared/captures" "$stage/"
chmod -R u+w,a+rX "$stage"
mkdir -m 1777 "$stage/tmp"
cd "$stage" || exit 1
(($#)) || set -- tests

namespace=(unshare --pid --fork --kill-child --mount-proc)
((EUID == 0)) || namespace+=(--user --map-current-user)
if ! "${namespace[@]}" true 2>/dev/null; then
	echo "# no pid namespace is to be had here, so the tests that scan will be skipped"
	namespace=()
fi

failed_runs=0
run_bats() {
	local title=$1
	shift
	echo "# as $title"
	# The shell stays as pid 1, to reap orphans.
	"${namespace[@]}" "$@" env -i PATH="$stage/build/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin" \
		SHELL=/bin/sh HOME="$stage/tmp" TMPDIR="$stage/tmp" LC_ALL=C STAGE="$stage" SOURCE="$tests/.." OWN_PIDS="${namespace:+1}" \
		SANITIZED="${SANITIZED:-}" SOAK_SECONDS="${SOAK_SECONDS:-}" \
		ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
		BATS_TEST_TIMEOUT=120 bash -c 'bats --tap "$@"; exit' bats "${arguments[@]}" </dev/null |
		tee -a "$stage/results" || failed_runs=$((failed_runs + 1))
}

arguments=("$@")
if ((EUID != 0)); then
	run_bats "$(id -un)"
else
	[[ ${AS:-} == user ]] || run_bats root
	[[ ${AS:-} == root ]] || run_bats nobody setpriv --reuid=65534 --regid=65534 --clear-groups
fi

skipped=$(grep -c '^ok .* # skip' "$stage/results")
passed=$(($(grep -c '^ok ' "$stage/results") - skipped))
failed=$(grep -c '^not ok ' "$stage/results")
echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0 && failed_runs == 0 && passed > 0))
