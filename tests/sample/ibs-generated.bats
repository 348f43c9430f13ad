# pi-ibs in generated code that a perf map or a jitdump describes. tests/runtimes has the JVM's.

load ../helpers

before_each() {
	require_perf
}

# sample MODE MILLISECONDS FLAG...: starts the fixture with a /tmp of its own, and pi-ibs on it.
# Sets LINES_AT to the address of its data.
sample() {
	require_namespaces
	[[ $(uname -m) == x86_64 ]] || skip "the fixture generates x86-64 code"
	mkdir -m 1777 tmp
	cp "$FIXTURES/mapped-jit" tmp
	spawn unshare -m sh -c 'mount --bind tmp /tmp && exec /tmp/mapped-jit "$@"' sh "$1" "$2" >said
	eventually grep -qx "$PID" said
	LINES_AT=$(head -n 1 said)
	observe rows pi-ibs --source timer -F 999 "${@:3}" -p "$PID"
	kill -USR1 "$PID"
}

name_rows() {
	eventually grep -qx 'done' said
	kill -INT "$OBSERVER"
	finish "$OBSERVER"
	pi-sym <rows >named
}

address() {
	printf '0x%x' $((LINES_AT + $1))
}

@test "false sharing in mapped code is found by offset and function" {
	(($(nproc) > 1)) || skip "false sharing needs two CPUs"
	sample sharing 400 --sharing
	name_rows
	assert_share 100 "F[\"addr\"] F[\"op\"] F[\"width\"] == \"$(address 8)store8\"" 'F["sym"] == "count_left"' named
	assert_share 100 "F[\"addr\"] == \"$(address 16)\"" 'F["sym"] == "count_right"' named
	run -0 pi-top -qH --sharing -n1 -o cacheline,sharing,fields,syms <named
	assert_output --regexp "^$LINES_AT"$'\tfalse\t\\+8,\\+16\tcount_(left,count_right|right,count_left)$'
}

@test "a forked child's generated code is located as its own" {
	sample forked 100 --all-samples
	name_rows
	child=$(sed -n 's/^child //p' said)
	assert_share 90 "index(F[\"loc\"], \"[jit]@$child.$(cut -d' ' -f22 "/proc/$child/stat")+\")" "F[\"pid\"] == $child" rows
}

@test "an instruction that another function jumps to has no known predecessor" {
	sample entered 200 --all-samples
	name_rows
	assert_share 100 'F["addr"] == "-"' 'F["sym"] == "entered_from_near"' named
	assert_share 100 'F["addr"] == "-"' 'F["sym"] == "entered_from_afar"' named
	assert_share 50 "F[\"addr\"] == \"$(address 8)\"" 'F["sym"] == "not_entered"' named
}

@test "code that is patched is decoded by the bytes that it had" {
	sample patched 400
	eventually grep -q "$(address 8)" rows
	kill -USR1 "$PID"
	name_rows
	run -0 pi-top -qH -o addr -s addr -w sym=patched addr <named
	assert_rows "$(address 8)" "$(address $((64 + 16)))"
}

@test "--runtime none leaves generated code undecoded" {
	sample sharing 100 --all-samples --runtime none
	name_rows
	assert_share 100 'F["addr"] == "-"' 'F["sym"] ~ /^count_/' named
}

@test "code whose process has ended before it is read is reported as that" {
	[[ $(uname -m) == x86_64 ]] || skip "the fixture generates x86-64 code"
	# shellcheck disable=SC2016 # for the shell
	run -0 pi-ibs --source timer -F 999 -O rows -- \
		sh -c 'kill -STOP $PPID; "$0" replace; kill -CONT $PPID' "$FIXTURES/jitdump"
	assert_output --partial 'its process had ended, before it was read'
	refute_output --partial 'no runtime, jitdump or perf map'
}

# bats test_tags=extra
@test "a jitdump gives the extents, and names the accesses of node's JavaScript" {
	cat >walk.js <<-'END'
		const table = new Int32Array(1 << 22)
		function scatter() { for (let i = 0; i < 1e5; i++) table[(i * 1031) & 0x3fffff] = i }
		console.log('ready')
		for (;;) scatter()
	END
	spawn node --perf-prof --no-turbo-inlining walk.js >said
	eventually grep -q ready said
	pi-ibs -q --source timer -F 1999 -o +width -O rows -w 'loc~scatter' -n 300 -d 60 -p "$PID"
	pi-sym <rows >named
	assert_share 50 'F["addr"] != "-" && F["op"] F["width"] == "store4"' 'F["sym"] ~ /scatter/' named
}
