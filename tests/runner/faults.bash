# Catches the failures that bats would miss: those inside a pipe or a substitution, and a
# sanitizer's report from any process. runner.bats shows each being caught.
#
# A failure that cannot end the test itself is written to a file whose name starts with $FAULTS.
# The test fails at its end if there is such a file.

export FAULTS=$FAULT_DIRECTORY/test-${BATS_TEST_NUMBER:-none}
export ASAN_OPTIONS=exitcode=99:log_path=$FAULTS.sanitizer
export UBSAN_OPTIONS=$ASAN_OPTIONS:print_stacktrace=1

# BASH_ENV gives pipefail to every bash that a test starts. "sh" has no pipefail.
set -o pipefail
export BASH_ENV=$STAGE/tests/runner/pipefail.bash

# Takes the statuses of a pipeline that failed in a subshell. A writer that was ended by SIGPIPE,
# because its reader had seen enough, is no fault.
note_fault() {
	local file=${BASH_SOURCE[1]/#"$BATS_TEST_SOURCE"/$BATS_TEST_FILENAME}
	[[ " $*" =~ ^( (0|141))+$ ]] ||
		echo "${file##*/}, line ${BASH_LINENO[0]}: status $* in a substitution or subshell" >>"$FAULTS.shell"
}

# Bash runs the ERR trap in subshells too, even where it goes on to ignore their status.
catch_faults() {
	ERROR_HANDLERS=(bats_error_trap note_fault)
	trap '"${ERROR_HANDLERS[BASHPID != $$]}" "${PIPESTATUS[@]}"' ERR
}

assert_no_faults() {
	[[ ${ERROR_HANDLERS:-} ]] || fail "this file has its own setup: rename that to before_each" || return
	compgen -G "$FAULTS.*" >/dev/null && [[ $(real_faults "$FAULTS".*) ]] || return 0
	cat "$FAULTS".*
	rm -f "$FAULTS".*
	return 1
}
