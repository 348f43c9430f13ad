# Generated code that a jitdump names.
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers
load ../docs/recipes

before_each() {
	require_perf
}

# profile ARGUMENT...: leaves in "named" the rows of generated code, named after the dump has gone.
profile() {
	pi-prof -e cpu-clock:u -O rows -- "$FIXTURES/jitdump" "$@" 2>messages
	rm jit-*.dump
	pi-sym -q -l -o +object -w 'object=[jit]' <rows >named
}

# assert_phase CALLER NAME LINE
assert_phase() {
	assert_share 100 "F[\"sym\"] == \"$2\"" "F[\"stack\"] ~ /;$1;/" named
	assert_share 100 "F[\"file\"] F[\"line\"] ~ /^(loop.src$3|a.src[12])\$/" "F[\"stack\"] ~ /;$1;/" named
	assert_share 90 "F[\"line\"] == $3" "F[\"stack\"] ~ /;$1;/" named
}

write_script() {
	cat >'hot path.js' <<-'END'
		function crunch(count) {
			let sum = 0
			for (let i = 0; i < count; i++) sum = (sum * 31 + i) | 0
			return sum
		}
		const batch = [() => crunch(1e6)]
		console.log('ready')
		while (process.cpuUsage().user < process.argv[2] * 1e6) batch[0]()
	END
}

@test "code that is replaced or moved has the name and the line that it had at the time" {
	profile replace
	assert_phase run_first 'first; or@best' 10
	assert_phase run_second second 20
	assert_phase run_moved second 20
}

@test "by another clock, code that has replaced other code gets no name" {
	profile replace 1
	assert_share 100 'F["sym"] ~ /^(first; or@best|-)$/' 'F["stack"] ~ /;run_first;/' named
	assert_share 100 'F["sym"] == "-"' 'F["stack"] ~ /;run_(second|moved);/' named
}

@test "a damaged dump keeps the names from before the damage, and gives none after it" {
	profile damage
	assert_phase run_first first 10
	assert_share 100 'F["sym"] == "-"' 'F["stack"] ~ /;run_second;/' named
	assert_equal "$(grep -c 'jitdump is damaged' messages)" 1
}

@test "records that are still in the process's buffer are read, and --runtime none reads nothing" {
	start "$FIXTURES/jitdump" forever
	[[ ! -s jit-$PID.dump ]]
	run -0 pi-prof -q -H -e cpu-clock:u -n 1 -w 'loc~:10$' -o loc "$PID"
	assert_output '[jit]first@loop.src:10'
	run -0 pi-stack -H -o stack "$PID"
	assert_output --regexp ';\[jit\]first@(loop|a)\.src:[0-9]+$|/jitdump@[^;]*(;\+0x[0-9a-f]+)*$'
	run -0 pi-prof -q -H -e cpu-clock:u -n 1 -w 'loc~^.jit' -o loc --runtime none "$PID"
	assert_output --regexp "^\[jit\]@$PID\.[0-9]+\+0x[0-9a-f]+$"
}

# bats test_tags=extra
@test "node's functions have one name each, their script and their lines, also in a pipe" {
	write_script
	pi-prof -e cpu-clock:u -- node --perf-prof 'hot path.js' 0.6 2>messages | pi-sym -q -l -o +object >named
	assert_share 90 'F["sym"] ~ /^(crunch|\(anonymous hot path.js:[16]\))$/' 'F["object"] ~ /^\[j/' named
	assert_share 90 "F[\"file\"] F[\"line\"] == \"$PWD/hot path.js3\"" 'F["object"] ~ /^\[j/' named
	run -1 grep -e --perf-prof messages
}

# bats test_tags=extra
@test "a node that names nothing gets its flag in one line" {
	write_script
	run -0 --separate-stderr pi-prof -e cpu-clock:u -O rows -- node 'hot path.js' 0.3
	assert_equal "$(grep -c -e 'node .* --perf-prof' <<<"$stderr")" 1
}

# bats test_tags=extra
@test "a node that writes a perf map gets no advice" {
	require_namespaces
	write_script
	mkdir -m 1777 tmp
	cp "$STAGE/build/bin/procinspect" 'hot path.js' tmp
	run -0 unshare -m sh -c 'mount --bind tmp /tmp && cd /tmp &&
		./procinspect prof -e cpu-clock:u -O rows -- node --perf-basic-prof "hot path.js" 0.3'
	refute_output --partial ' --perf-prof'
}

# bats test_tags=extra
@test "the cookbook finds where a node server spends its time" {
	write_script
	sed -i 's/process.argv\[2\]/0.6/' 'hot path.js'
	mv 'hot path.js' server.js
	run -0 follow_recipe 'Where does a node program spend its time?'
	assert_line --regexp "^(crunch|\(anonymous server.js:[16]\))	$PWD/server.js	3	"
	xmllint --noout node.svg
}
