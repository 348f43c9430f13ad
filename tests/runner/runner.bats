# tests/run.sh itself, on fixtures/planted.bats and on smaller files that are written here.

load ../helpers

# run_tests STATUS FILE...: passes on SUITE and ONLY. Runs them once, unless AS is set.
run_tests() {
	mkdir -p build
	ln -sf "$STAGE"/build/{bin,tests} build/
	AS=${AS-root} run "-$1" "$STAGE/tests/run.sh" build "${@:2}"
}

# write_tests FILE LINE...
write_tests() {
	printf '%s\n' "load $STAGE/tests/helpers" "${@:2}" >"$1"
}

@test "a failure in a pipe or a substitution, or a sanitizer's report, fails its own test and no other" {
	run_tests 1 tests/fixtures/planted.bats
	assert_equal "$(grep -cE '^not ok [0-9]+ fails: ' <<<"$output")" 13
	assert_equal "$(grep -cE '^ok [0-9]+ passes: ' <<<"$output")" 6
	assert_line --regexp 'planted.bats.*, line [0-9]+: status 2 0 in a substitution'
	assert_line --partial 'LeakSanitizer: detected memory leaks'
	assert_line --partial 'AddressSanitizer: heap-buffer-overflow'
	assert_line --partial 'runtime error: signed integer overflow'
	assert_line '# 1 skipped: the planted reason'
	assert_equal "${lines[-1]}" '6 passed, 13 failed, 1 skipped'
}

@test "a sanitizer's report outside any test fails the run" {
	write_tests late.bats "teardown_file() { '$FIXTURES/faulty' leak </dev/null || true; }" '@test "fine" { :; }'
	run_tests 1 "$PWD/late.bats"
	assert_line --partial 'LeakSanitizer: detected memory leaks'
	assert_equal "${lines[-1]}" '1 passed, 1 failed, 0 skipped'
}

@test "a file that is missing, is broken or replaces setup fails the run" {
	write_tests fine.bats '@test "fine" { :; }'
	write_tests twice.bats '@test "same" { :; }' '@test "same" { :; }'
	write_tests own.bats 'setup() { :; }' '@test "unguarded" { :; }'
	run_tests 1 "$PWD"/{fine,absent}.bats
	run_tests 1 "$PWD"/{fine,twice,own}.bats
	assert_line --partial 'rename that to before_each'
	assert_equal "${lines[-1]}" '1 passed, 2 failed, 0 skipped'
}

@test "the core suite leaves out the extra tests, and a test that runs alone comes last" {
	SUITE=core ONLY='^passes: (alone|extra|a sound)' run_tests 0 tests/fixtures/planted.bats
	assert_equal "$(sed -nE 's/^ok [0-9]+ passes: (.*) in [0-9]+ms$/\1/p' <<<"$output")" $'a sound filter\nalone'
	SUITE=extra ONLY='^passes: (alone|extra|a sound)' run_tests 0 tests/fixtures/planted.bats
	assert_equal "$(sed -nE 's/^ok [0-9]+ passes: (.*) in [0-9]+ms$/\1/p' <<<"$output")" extra
}

@test "tests that run alone do not overlap, whichever file ended last before them" {
	local alone=('# bats test_tags=alone' "@test alone { mkdir '$PWD/lock'; sleep 0.5; rmdir '$PWD/lock'; }")
	write_tests first.bats '@test "ends after the next file" { sleep 0.5; }' "${alone[@]}"
	write_tests second.bats '@test quick { :; }' "${alone[@]}"
	JOBS=2 run_tests 0 "$PWD"/{first,second}.bats
	assert_equal "${lines[-1]}" '4 passed, 0 failed, 0 skipped'
}

@test "root runs the whole suite again as an ordinary user" {
	require_root
	# shellcheck disable=SC2016 # for that test
	write_tests who.bats '@test "who" { echo "# uid $EUID" >&3; }'
	chmod a+x "$BATS_RUN_TMPDIR"
	AS='' run_tests 0 "$PWD/who.bats"
	assert_equal "$(grep '^# uid' <<<"$output" | xargs)" '# uid 0 # uid 65534'
	AS=nobody run_tests 2 "$PWD/who.bats"
}

# bats test_tags=extra
@test "a core test cannot use a program that only test-all installs" {
	dpkg-query -L valgrind >/dev/null || skip "valgrind is not installed as a Debian package"
	write_tests heavy.bats '@test "heavy" { valgrind --version || true; }'
	run_tests 0 "$PWD/heavy.bats"
	SUITE=core run_tests 1 "$PWD/heavy.bats"
	assert_line --partial 'valgrind is not for the core suite'
}
