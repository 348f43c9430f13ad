#!/usr/bin/env bash
# run.sh BUILD FILE.bats...: runs the tests of these files, and closes with their count.
#
# Several files run at once, each in its own pid namespace. There a scan sees only that file's
# processes, and nothing outlives it. Tests with the tag "alone" run last, one at a time.
#
#   SUITE=core     leaves out the tests with the tag "extra", and SUITE=extra runs only those
#   SUITE=brief    runs only the tests with that tag
#   AS=root|user   has root run them only as itself, or only as an ordinary user. By default it
#                  runs the core suite as itself, and the whole suite as both in turn, as AS=both does
#   JOBS=N         is how many files run at once
#   ONLY=PATTERN   picks tests by their names
#   SLOWNESS=N     multiplies the time after which a test or a wait is given up, for an emulator
#   RUNTIME=DIR    is a language's installation, whose bin/ comes before the system's in PATH
set -uo pipefail

tests=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
shift
# shellcheck source=runner/reports.bash
. "$tests/runner/reports.bash"
: "${SUITE:=all}" "${SLOWNESS:=1}" "${JOBS:=$(($(nproc) + 1))}"
case $SUITE,${AS:-} in
core, | brief, | *,root) users=(root) ;;
*,user) users=(user) ;;
all, | extra, | *,both) users=(root user) ;;
*) echo "run.sh: SUITE is core, extra, brief or all, and AS is root, user or both" >&2 && exit 2 ;;
esac
((EUID == 0)) || users=(user)

# Copies what the tests need to where any user can reach it, wherever the checkout is.
make_stage() {
	mkdir -p "$stage"/{build,results,withheld}
	cp -a "$build/bin" "$build/tests" "$stage/build/"
	cp -a "$tests" "$tests/../man" "$tests/../completions" "$stage/"
	[[ ! -d $tests/../../shared/captures ]] || cp -a "$tests/../../shared/captures" "$stage/"
	[[ ! ${RUNTIME:-} ]] || cp -aH "$RUNTIME" "$stage/runtime"
	chmod -R u+w,a+rX "$stage"
}

# Makes the programs that only test-all installs fail, so that no core test comes to rely on one.
withhold_extra_programs() {
	local program
	# shellcheck disable=SC2016 # for the script
	printf '#!/bin/sh\necho "${0##*/} is not for the core suite: tag this test extra" |
		tee -a "$FAULTS.withheld" >&2\nexit 127\n' | install -m 755 /dev/stdin "$stage/withhold"
	sed -n 's/ [^ ]*\[[^ ]*//g; s/^test-all //p' "$tests/packages.txt" | xargs dpkg-query -L 2>/dev/null |
		sed -nE 's,^(/usr)?/s?bin/,,p' | sort -u | while read -r program; do
		ln -s ../withhold "$stage/withheld/$program"
	done
}

# run_bats USER DIRECTORY ARGUMENT...
run_bats() {
	local become=()
	[[ $EUID$1 != 0user ]] || become=(setpriv --reuid="$user_id" --regid=65534 --clear-groups)
	# The shell stays as pid 1, to reap orphans.
	"${namespace[@]}" "${become[@]}" env -i --default-signal \
		PATH="$stage/build/bin:$stage/withheld:${RUNTIME:+$stage/runtime/bin:}/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin" \
		SHELL=/bin/bash HOME="$2/tmp" TMPDIR="$2/tmp" LC_ALL=C BATS_TEST_TIMEOUT=$((120 * SLOWNESS)) \
		STAGE="$stage" SOURCE="$tests/.." FAULT_DIRECTORY="$2/faults" OWN_PIDS="${namespace:+1}" \
		SANITIZED="${SANITIZED:-}" SLOWNESS="$SLOWNESS" SOAK_SECONDS="${SOAK_SECONDS:-}" \
		bash -c 'bats --tap --timing --print-output-on-failure "$@"; exit' bats "${@:3}" </dev/null
}

# run_file USER TAGS FILE: prints the file's results in one piece, and keeps them for the count.
run_file() {
	local job fault
	job=$(mktemp -d "$stage/job.XXX")
	chmod 755 "$job"
	mkdir -m 1777 "$job"/{tmp,faults}
	{
		echo "# $3, as $1"
		run_bats "$1" "$job" --filter-tags "$2" ${ONLY:+--filter "($ONLY)"} "$3" >"$job/tap" 2>&1 ||
			grep -q '^not ok' "$job/tap" || echo "not ok $3: bats failed"
		cat "$job/tap"
		# A test takes away the faults that it has failed for. These came after their test's end.
		real_faults "$job"/faults/* | while read -r fault; do
			echo "not ok $3: a fault outside a test, or after its end: ${fault##*/}"
			sed 's/^/# /' "$fault"
		done
	} >"$job/result"
	! grep -qE '^(not )?ok ' "$job/result" || flock "$stage/results" cat "$job/result"
	mv "$job/result" "$(mktemp "$stage/results/XXXXXX")"
	rm -rf --one-file-system "$job" 2>/dev/null
}

# run_files USER TAGS JOBS FILE...
# It is a subshell, since "wait -n" would return at once for a job that an earlier call left.
run_files() (
	local file running=0
	for file in "${@:4}"; do
		((running++ < $3)) || wait -n
		run_file "$1" "$2" "$file" &
	done
	wait
)

count() {
	cat "$stage"/results/* | grep -c "$1"
}

stage=$(mktemp -d)
trap 'wait; rm -rf --one-file-system "$stage"' EXIT
make_stage
cd "$stage" || exit 1

namespace=(unshare --pid --fork --kill-child --mount-proc)
((EUID == 0)) || namespace+=(--user --map-current-user)
if ! "${namespace[@]}" true 2>/dev/null; then
	echo "# no pid namespace is to be had here, so the tests that scan will be skipped"
	namespace=()
fi

suite_tags=
[[ $SUITE == all ]] || suite_tags=,$SUITE
if [[ $SUITE == core ]]; then
	suite_tags=,\!extra
	withhold_extra_programs
fi

# The largest start first, so that no long file is left to run by itself.
names=$(find "${@:?no test file is named}" -name '*.bats' -printf '%s %p\n' | sort -rn | cut -d' ' -f2-) || exit 1
mapfile -t files <<<"$names"
mapfile -t files_with_alone < <(grep -lE '^# bats .*\balone\b' "${files[@]}")
for user in "${users[@]}"; do
	user_id=65534
	run_files "$user" "!alone$suite_tags" "$JOBS" "${files[@]}"
	# The kernel counts locked memory by user, so these get one that nothing else has used.
	user_id=65533
	run_files "$user" "alone$suite_tags" 1 "${files_with_alone[@]}"
done

skipped=$(count '^ok .* # skip')
passed=$(($(count '^ok ') - skipped))
failed=$(count '^not ok ')
awk 'FNR == 1 { title = substr($0, 3) } sub(/^not ok [0-9]* ?/, "") { print "# failed: " title ": " $0 }' results/*
sed -n 's/^ok .* # skip */skipped: /p' results/* | sort | uniq -c | sed 's/^ */# /'
if [[ $SUITE == core ]] && grep -qE '^# bats .*\bextra\b' "${files[@]}"; then
	echo "# the tests with the tag \"extra\" were left to make test-all"
fi
echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0 && passed > 0))
