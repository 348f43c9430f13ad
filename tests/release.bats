# Every release's promises still hold. Each has a folder in release/; see release/record.sh.

load helpers
load release/transcript

# check lists|rows TRANSCRIPT: replays that transcript of each release.
check() {
	local release
	for release in "$BATS_TEST_DIRNAME"/release/*/; do
		cd "$(mktemp -d "$BATS_TEST_TMPDIR/release.XXXXXX")" || return
		unpack_release "$release"
		start ./program wait
		grep -q '^\$ ' "$2" || fail "$release$2 has no commands"
		pid=$PID replay "$2" >actual 3>&-
		broken_promises "$1" "$2" actual >broken
		[[ ! -s broken ]] || fail "$release$2:"$'\n'"$(<broken)"
	done
}

@test "every released applet and flag is still there" {
	check lists flags.txt
}

@test "every released column is still on offer, with its type" {
	check lists columns.txt
}

@test "default headers are as released" {
	check rows headers.txt
}

@test "exit statuses are as released" {
	check rows statuses.txt
}

@test "the headers and statuses of the applets that need perf events are as released" {
	require_perf
	check rows needs-perf.txt
}

@test "the header and statuses of pi-io are as released" {
	require_bpf
	check rows needs-bpf.txt
}

@test "rows and objects that a release saved give the same answers" {
	check rows answers.txt
}

@test "a plug-in that is built against a released header gives the same rows" {
	check rows plugin.txt
}

@test "the comparison allows additions, and nothing else" {
	rows '$ x' 'a|b' '1|-' >promised
	compare() {
		rows '$ x' "${@:2}" >actual
		broken_promises "$1" promised actual
	}
	assert_equal "$(compare rows 'a|b' '1|known')" ''
	assert_equal "$(compare lists 'new' '1|-' 'a|b')" ''
	assert [ -n "$(compare lists 'a|b')" ]
	assert [ -n "$(compare rows 'a|b')" ]
	assert [ -n "$(compare rows 'a|b' '-|-')" ]
	assert [ -n "$(compare rows 'a|b' '1.0|-')" ]
	assert [ -n "$(compare rows 'b|a' '1|-')" ]
	assert [ -n "$(compare rows 'a|b|c' '1|-|-')" ]
	assert [ -n "$(compare rows 'a|b' '1|-' '[exit 3]')" ]
}
