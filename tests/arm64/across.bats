# Each build reads what capture.sh took on the other processor.
# shellcheck disable=SC2016,SC2154 # awk programs; "run" sets stderr

load ../helpers

OTHER=$FIXTURES/other-machine
SORTING='^_start;.*;main;run_qsort;sort_some;.*qsort.*;compare_slowly$'

before_each() {
	assert [ "$(<"$OTHER/machine")" != "$HOSTTYPE" ]
}

require_samples() {
	[[ ! -e $OTHER/no-perf ]] || skip "perf events are forbidden on the other machine"
}

@test "its rows are named, and 99% of their stacks are whole without frame pointers" {
	require_samples
	pi-sym -o sym,stack --debug-dir "$OTHER/objects" <"$OTHER/prof.rows" >named
	assert_share 99 'F["stack"] !~ /^\[truncated\]/' 1 named
	assert_stacks compare_slowly "$SORTING"
}

@test "its accesses get the same data, fields and instructions" {
	require_samples
	pi-sym --fields --asm -o sym,data_sym,field,insn -w sym=gather --debug-dir "$OTHER/objects" \
		<"$OTHER/ibs.rows" >named
	diff "$OTHER/ibs.named" named
	assert_share 100 'F["insn"] != "-"' 1 named
	assert_equal "$(pi-top -H -n1 -o field field -w field!=- <named)" 'hot_table[]'
}

@test "its accesses to the heap get their member" {
	require_samples
	pi-sym --fields -w sym=walk --debug-dir "$OTHER/objects" <"$OTHER/heap.rows" >named
	assert_equal "$(pi-top -H -n1 -o field field <named)" node.next
}

@test "the stack dumps of its perf.data are unwound, through signal frames and the vdso" {
	require_samples
	pi-read -q --debug-dir "$OTHER/perf-cache" "$OTHER/perf.data" >rows
	diff "$OTHER/perf.rows" rows
	pi-sym -o pid,sym,loc,stack --debug-dir "$OTHER/perf-cache" <rows >named
	assert_stacks compare_slowly "$SORTING"
	assert_stacks spin '^_start;.*;main;run_signal;raise_signal;.*raise;.*;in_handler;spin$'
	# The other two programs enter the vdso as well, to see if their time is up.
	reader=$(pi-top -H -n1 -o pid pid -w 'loc~vdso' <named)
	assert_share 99 'F["stack"] ~ /^_start;.*;main;run_vdso;.*clock_gettime[^;]*;[^;]*/' \
		"F[\"loc\"] ~ /vdso/ && F[\"pid\"] == $reader" named
	assert_share 99 'F["stack"] ~ /^_start;.*;main;run_/' 'F["loc"] ~ /vdso/' named
}

@test "its signal frames are crossed without its vdso" {
	require_samples
	cp -r "$OTHER/perf-cache" cache
	rm -r 'cache/[vdso]'
	pi-read -q --debug-dir cache "$OTHER/perf.data" | pi-sym -q -o sym,stack --debug-dir cache >named
	assert_stacks spin '^_start;.*;main;run_signal;raise_signal;.*raise;.*;in_handler;spin$'
}

@test "its core gives the same threads, calls, locks and stacks" {
	[[ ! -e $OTHER/no-cores ]] || skip "the other machine's kernel writes no core to the working directory"
	pi-stack --strict --root "$OTHER/root" "$OTHER/core" >rows
	diff "$OTHER/core.rows" rows
	mapfile -t directories < <(find "$OTHER/root" -type f -printf '--debug-dir\n%h\n')
	run -0 pi-sym -H -o signal,data_sym,stack "${directories[@]}" <rows
	assert_line -n 0 --regexp $'^SIGABRT\t-\t[^;]*;[^;]*;work;write_badly;.*;on_fault[^;]*;abort;'
	assert_line --regexp $'^-\theld_lock\t_start;.*;main;wait_for_lock;'
	assert_equal "$(count_rows 'F["syscall"] == "futex" && F["owner"] != "-"' rows)" 2
}

@test "frames that are read from the code of its C library are those of the unwind rules" {
	[[ $(<"$OTHER/machine") == aarch64 ]] || skip "only AArch64's frames are read from code"
	"$FIXTURES/unit-frames" "$(find "$OTHER/root" -name libc.so.6)"
}
