# pi-prof
# shellcheck disable=SC2016,SC2154 # awk programs; "run" sets stderr

load ../helpers

before_each() {
	require_perf
}

# Leaves named rows in "named", and messages in "errors".
profile() {
	pi-prof -O rows "$@" >out 2>errors
	pi-sym <rows >named
}

WHOLE='F["stack"] !~ /^\[truncated\]/'
# The samples that should be whole. Those in the exec have no user frames. They are many in an
# emulator, and with a counter of cycles, whose period starts at 1.
JUDGED='F["stack"] !~ /^\[truncated\];\[kernel\]/'
((SLOWNESS != 1)) || JUDGED+=' || F["event"] !~ /^cycles/'

@test "the default columns, and a quiet run" {
	profile -e cpu-clock:u -- "$FIXTURES/stacks" split 50
	assert_equal "$(head -n1 rows)" "$(rows 'pid|tid|time|comm|event|period|loc|stack')"
	assert_share 100 'F["event"] F["period"] == "cpu-clock:u1001001"' 1 rows
	run -1 grep -v truncated errors
}

# bats test_tags=brief
@test "a qsort callback without frame pointers reaches its root, however it was built" {
	for variant in '' -static $BITS_32 $SIGNED -debug-frame; do
		echo "stacks$variant"
		profile -- "$FIXTURES/stacks$variant" qsort 300
		assert_stacks compare_slowly '^_start;.*;main;run_qsort;sort_some;.*qsort.*;compare_slowly$'
		# The 32-bit memcpy pushes a register without saying so in .eh_frame.
		[[ $variant == -32 ]] || assert_share 98 "$WHOLE" "$JUDGED" rows
	done
}

# bats test_tags=extra
@test "python3, xz, C++, Rust and Go reach their roots" {
	seq 300000 | shuf >numbers
	for command in '/usr/bin/python3 -c sum(len(str(i))for(i)in(range(3*10**6)))' 'xz -T2 -c numbers' \
		"$FIXTURES/busy-cc" "$FIXTURES/busy-rs" "$FIXTURES/busy-go"; do
		echo "$command"
		set -f
		# A few in ten thousand are in a library's _init, or in a throw that is rewriting its own
		# frame. Among too few samples, two of those would be over 1%.
		# shellcheck disable=SC2086 # several words
		profile -e cpu-clock:u -F 4999 -- $command
		set +f
		assert_share 99 "$WHOLE" 1 named
		[[ $command != */busy-* ]] || assert_share 80 'F["stack"] ~ /count_?[wW]ords/' 1 named
	done
	assert_share 99 'F["stack"] ~ /^runtime.goexit[.a-z0-9]*;runtime.main;main.main;main.countWords;sort.Sort;/' \
		'F["sym"] ~ /Less$/' named
}

@test "time that is split 3:1 is measured within 3 points" {
	profile -- "$FIXTURES/stacks" split 250
	assert_between 72 "$(by_name '/three_parts/ { three += F["period"] } /one_part/ { one += F["period"] }
		END { printf "%.1f", 100 * three / (three + one) }' named)" 78
}

@test "signal frames, the vdso, PLT stubs and generated code are crossed" {
	for variant in '' $BITS_32 $SIGNED; do
		profile -- "$FIXTURES/stacks$variant" signal 200
		assert_stacks spin '^_start;.*;main;run_signal;raise_signal;.*;in_handler;spin$'
		profile -- "$FIXTURES/stacks$variant" vdso 400
		assert_share 99 "$WHOLE && F[\"stack\"] ~ /;main;run_vdso;/" 'F["loc"] ~ /vdso/ || F["sym"] ~ /plt/' named
	done
	# AArch64's frame record does not say where its frame ends, so the caller must have one too.
	profile -- "$FIXTURES/stacks${SIGNED:+-fp}" jit
	# At these offsets the code is in its loop. Before and after that it has no frame to follow.
	assert_share 99 'F["stack"] ~ /^_start;.*;main;run_jit;[^;]*$/' 'F["loc"] ~ /^\[jit\].*0(09|0b|0c|10)$/' named
}

@test "a stack beyond the copy says so, is counted, and invents nothing" {
	profile -- "$FIXTURES/stacks" deep 40000
	assert_share 100 'F["stack"] == "[truncated];below_array;spin"' 'F["sym"] == "spin"' named
	# One that is all in the kernel, as during an exec, is no loss.
	assert_regex "$(<errors)" "^pi-prof: $(grep -F '[truncated]' rows | grep -cvF '[truncated];[kernel]') of $(count_rows 1 rows) stacks are truncated"
	profile --stack-size 64K -- "$FIXTURES/stacks" deep 40000
	assert_stacks spin '^_start;.*;main;run_deep;below_array;spin$'
	run -125 pi-prof --strict --depth 2 -O rows -- "$FIXTURES/stacks" split 50
	assert_share 100 'split(F["stack"], frames, ";") <= 3' 1 rows
}

@test "--unwind fp and none" {
	profile --unwind fp -- "$FIXTURES/stacks-fp" qsort 200
	assert_share 99 'F["stack"] ~ /compare_slowly$/' 'F["sym"] == "compare_slowly"' named
	profile --unwind fp -- "$FIXTURES/stacks-fp" split 50
	assert_share 99 'F["stack"] ~ /main;run_split;/' 'F["sym"] == "spin"' named
	profile --unwind none -- "$FIXTURES/stacks" split 50
	assert_share 100 'F["stack"] == "[truncated];spin"' 'F["sym"] == "spin"' named
	assert_equal "$(<errors)" ""
}

@test "brief processes, and libraries that take turns at one address" {
	profile -F 4000 -e cpu-clock:u -- sh -c 'for i in $(seq 30); do "$0" qsort 5; "$0-static" split 2; done' "$FIXTURES/stacks"
	assert_stacks compare_slowly '^_start;.*;main;run_qsort'
	assert_stacks spin '^_start;.*;main;run_split'
	profile -- "$FIXTURES/patterns" dlopen "$FIXTURES/plugin" "$FIXTURES/plugin-second"
	for library in plugin second; do
		assert_share 99 'F["stack"] ~ /main;run_dlopen;plugin_work$/' "F[\"loc\"] ~ /$library@/" named
	done
}

@test "--no-children" {
	profile --no-children -- sh -c 'echo $$; "$0" qsort 100; exec "$0" split 30' "$FIXTURES/stacks"
	assert_share 100 "F[\"pid\"] == $(<out)" 1 rows
}

@test "-C" {
	(($(nproc) > 1)) || skip "needs two CPUs"
	profile -C 1 -o +cpu -- sh -c 'taskset -c 0 "$0" qsort 100; taskset -c 1 "$0" split 30' "$FIXTURES/stacks"
	assert_share 100 'F["cpu"] == 1 && F["sym"] != "compare_slowly"' 1 named
	run -2 pi-prof -C 9999 -- true
}

@test "any event, with its true period" {
	profile --stack-size 2K -e page-faults -c 5 -- "$FIXTURES/patterns" touch 500
	assert_between 98 "$(count_rows 'F["stack"] ~ /main;run_touch;touch$|main;touch$/ && F["period"] == 5' named)" 102
	run -2 pi-prof -e nonsense -- true
	assert_output --partial "pi-stat --list"
}

@test "an event that has no counter here is refused" {
	! counts_cycles || skip "this machine counts cycles"
	run -125 pi-prof -e cycles -- true
	assert_output --partial "no counter for it"
}

@test "who changes this variable: in a command from its first instruction, and in a live process" {
	profile --stack-size 2K -e write:watched_counter -- "$FIXTURES/stacks" write 100
	assert_equal "$(pi-top -H -o sym,count sym <named)" "$(rows 'change_counter|100')"
	assert_stacks change_counter '^_start;.*;main;'
	profile --stack-size 2K -e access:watched_counter/8 -- "$FIXTURES/stacks" write 100
	assert_equal "$(count_rows 1 rows)" 200
	start "$FIXTURES/stacks" write 60 wait
	observe live pi-prof --stack-size 2K -e "write:$(pi-mem -H -o addr -p "$PID" watched_counter)" "$PID"
	kill -USR1 "$PID"
	wait "$OBSERVER"
	assert_equal "$(count_rows 1 live)" 60
	cp named before
	run -125 pi-prof -e write:no_such_thing -O named -- touch ran
	cmp named before
	[[ ! -e ran ]]
	assert_output --partial "is named 'no_such_thing'"
}

@test "a watchpoint names the instruction that stores, and refuses a range that no register covers" {
	profile --stack-size 2K -e write:watched_counter -- "$FIXTURES/stacks" write 1
	run -0 pi-sym -H -o insn <named
	assert_output --regexp '^(str .*\[|(mov|add|inc)q? .*\(%rip\) <watched_counter>$)'
	for range in watched_counter+4/8 watched_counter/3; do
		run -125 pi-prof -e "write:$range" -- "$FIXTURES/stacks" write 1
		assert_output --partial 'the length must be 1, 2, 4 or 8, and the address a multiple of it'
	done
}

# bats test_tags=brief
@test "a watchpoint is given up where it would make an atomic retry for ever" {
	require_arm64 'exclusive loads and stores'
	run -125 --separate-stderr pi-prof --stack-size 2K -e write:watched_counter -O rows -- "$FIXTURES/stacks" exclusive 100
	assert_output 101
	assert_regex "$stderr" 'the watch ends here: process [0-9]+ uses ldxr and stxr'
	assert_equal "$(pi-sym -H -o sym <rows | xargs)" 'change_counter add_exclusively'
}

@test "kernel frames join the user stack" {
	require_root
	profile -- dd if=/dev/zero of=/dev/null bs=1M count=$((10000 / SLOWNESS))
	assert_share 95 "$WHOLE"' && F["stack"] ~ /read;.*[sS]yscall.*;vfs_read;/' 'F["stack"] ~ /vfs_read;/' named
	assert_regex "$(grep -m1 -o '\[kernel\]@[^;]*' rows)" "^\[kernel\]@$(tr -d - </proc/sys/kernel/random/boot_id)\+0xffff"
}

@test "--off-cpu weighs a stack by the time blocked, and --wall adds the time on the CPU" {
	require_root
	profile --off-cpu -- "$FIXTURES/stacks" nap
	assert_equal "$(pi-top -H -o event,count event -w 'stack~^_start;.*run_nap;take_nap;.*schedule' -w 'period>=99000000' <named)" \
		"$(rows 'off-cpu|3')"
	assert_equal "$(count_rows 'F["event"] != "off-cpu"' rows)" 0
	profile --wall -- "$FIXTURES/stacks" nap 200
	assert_between 300 "$(by_name '/take_nap/ { sum += F["period"] } END { print int(sum / 1e6 + 1) }' named)" 30000
	assert_between 150 "$(by_name '/one_part/ && F["event"] == "cpu-clock" { sum += F["period"] } END { print int(sum / 1e6) }' named)" 300
}

# bats test_tags=alone
@test "without privilege: user stacks, and a refusal of the kernel's that names the remedy" {
	require_ordinary_user
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs kernel.perf_event_paranoid 2"
	run -125 pi-prof -e context-switches -- touch ran
	assert_output --regexp "perf_event_paranoid is 2 and must be 1 or less.*CAP_PERFMON"
	assert [ ! -e ran ]
	run -0 script -qec "pi-prof -O rows -- '$FIXTURES/stacks' split 30" /dev/null
	assert_output --partial "sampling user code only"
	run -1 grep kernel rows
	run -0 prlimit --memlock=0 pi-prof -n1 -- "$FIXTURES/stacks" split 30
}

@test "attaching to many threads, and --keep" {
	cp "$FIXTURES/patterns" program
	start ./program attach 100 300
	observe rows prlimit --nofile=100: pi-prof --keep kept "$PID"
	kill -USR1 "$PID"
	wait "$OBSERVER"
	rm program
	pi-sym --debug-dir kept <rows >named
	for comm in worker-0 worker-1 new-child; do
		assert_share 99 "$WHOLE" "F[\"comm\"] == \"$comm\" && F[\"sym\"] == \"gather_own\"" named
	done
}
