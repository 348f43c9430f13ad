# The decoder's claims about a timer's samples, against programs that are single-stepped.

load ../helpers

before_each() {
	JUDGE=$BATS_TEST_DIRNAME/judge-$(uname -m).pl
	JUMPS=$STAGE/tests/fixtures/stepping/jumps.c
}

# step STEPS COMMAND...
step() {
	"$FIXTURES/stepper" "$@" 3>>steps >/dev/null
}

# step_builds COMPILER FLAGS...: steps through a build of jumps.c with each set of flags.
step_builds() {
	local flags
	for flags in "${@:2}"; do
		# shellcheck disable=SC2086 # several words
		$1 -D_GNU_SOURCE -w $flags -Wl,-z,now -o "jumps${flags// /}" "$JUMPS"
		step all "./jumps${flags// /}"
	done
}

# Fails on any false claim, and unless the decoder gave at least that many addresses.
assert_all_true() {
	run -0 perl "$JUDGE" steps
	assert_output --regexp '^0 false, '
	read -r _ _ addresses _ <<<"$output"
	assert_between "$1" "$addresses" 1000000
}

@test "switches and computed gotos by gcc" {
	step_builds gcc -O0 -O2 -Os '-O2 -fuse-ld=lld' '-O2 -fno-pie -no-pie -fuse-ld=gold' '-O2 -static'
	assert_all_true 1000
}

@test "switches and computed gotos by clang" {
	step_builds clang -O0 '-O2 -fuse-ld=lld' '-O3 -fno-pie -no-pie' '-O2 -Wl,-z,pack-relative-relocs'
	assert_all_true 700
}

@test "32-bit x86, the large code model and retpolines" {
	require_x86 these
	step_builds gcc '-m32 -O0' '-m32 -O2' '-m32 -O2 -fno-pie -no-pie' '-O2 -mcmodel=large' \
		'-O2 -mindirect-branch=thunk -fcf-protection=none -fjump-tables'
	step_builds clang '-m32 -O1 -fuse-ld=lld' '-O2 -mretpoline'
	assert_all_true 1000
}

@test "AArch64's signed returns, marked labels and other code models" {
	require_arm64 these
	step_builds gcc '-O2 -mbranch-protection=standard' '-O2 -mcmodel=tiny'
	step_builds clang '-O2 -mbranch-protection=standard'
	assert_all_true 500
}

@test "exceptions" {
	step_builds g++ -O2
	assert_all_true 500
}

@test "installed programs" {
	seq 300000 | shuf >numbers
	step 20000 sort --parallel=1 numbers
	step 20000 xz -T1 -c numbers
	# shellcheck disable=SC2016 # for perl
	step 40000 perl -ne '$h{$_}++; s/(\d)(\d+)/$2$1/; $t .= sprintf "%x", $_' numbers
	assert_all_true 1000
}

@test "the judge finds a wrong instruction, address, width, op or lock, and a missed access" {
	step_builds gcc -O2
	awk -F '\t' '$3 ~ /^load [^ ]+ [^0][^ ]* 0 8 0$/' steps >true
	# shellcheck disable=SC2016 # for awk
	for change in '$2 = 1' '$3 = 1' '$5 = 4' '$1 = "store"' '$6 = 1' '$0 = "none"'; do
		head -n 1 true | cut -f 3 | awk "{ $change; print }" >claim
		paste <(head -n 1 true | cut -f 1,2) claim <(head -n 1 true | cut -f 4-) >steps
		run -0 perl "$JUDGE" steps
		assert_line --regexp '^1 false, '
	done
}
