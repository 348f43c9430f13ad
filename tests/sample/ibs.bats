# pi-ibs on the sources that every machine has.
#
# The share of samples that have an address depends on the processor. So these tests ask that every
# address is right, and ask for many only of loops that wait for memory. See also ibs-decoding.bats.
# shellcheck disable=SC2154 # "run" sets stderr
# shellcheck disable=SC2016 # awk programs

load ../helpers

before_each() {
	require_perf
}

# Leaves named rows in "named". The program has exited before pi-sym starts.
sample() {
	pi-ibs --source timer -F 2000 -o +width,locked -O rows -- "$@" >out
	pi-sym <rows >named
}

# What a fixture's function touches before and after its loop.
OUTSIDE_LOOP='F["data_sym"] ~ /^(sink|link_now|plugin_sum)$/ || F["region"] == "[stack]"'

# assert_all CONDITION AMONG: it holds for every one of at least 50 such rows from inside the loop.
assert_all() {
	assert_share 100 "$1" "($2) && !($OUTSIDE_LOOP)" named
}

# assert_touches FUNCTION OP ARRAY [FURTHER CONDITION], for every address of the function's loop.
assert_touches() {
	assert_all "F[\"op\"] == \"$2\" && F[\"data_sym\"] == \"$3\" && ${4:-1}" "F[\"sym\"] == \"$1\" && F[\"addr\"] != \"-\""
}

# The fixtures use only even words of arrays that are aligned to 16 bytes.
EVEN_WORD='F["addr"] ~ /0$/ && F["width"] == 8'

assert_hottest() {
	assert_equal "$(pi-top -H -n1 -o data_sym,sym data_sym sym <named)" "$(rows "$1")"
	run -1 grep cold_table named
}

@test "the main job, which says nothing on stderr" {
	run -0 --separate-stderr bash -c \
		'pi-ibs -- "$0" gather | pi-sym | pi-top data_sym sym' "$FIXTURES/patterns"
	assert_line -n 0 "$(rows 'data_sym|sym|count|percent')"
	assert_line -n 1 --regexp $'^hot_table\tgather\t[0-9]+\t[0-9.]+$'
	assert_equal "$stderr" ""
}

@test "gather, however the program was linked" {
	for variant in '' -no-pie -moved -static -static-pie -lld -no-id $BITS_32; do
		echo "patterns$variant"
		sample "$FIXTURES/patterns$variant" gather 240
		assert_touches gather load hot_table
		# The seeded table fits in some caches, and then few samples or none land on its load.
		assert_all 'F["data_sym"] == (F["sym"] == "gather" ? "hot_table" : "seeded_table")' \
			'F["sym"] ~ /^gather/ && F["addr"] != "-"'
		assert_hottest 'hot_table|gather'
	done
}

@test "the default columns, in order of time" {
	local before=$EPOCHREALTIME
	pi-ibs --source timer -c 500000 -- "$FIXTURES/patterns" threads 50 >rows
	assert_equal "$(head -n1 rows)" \
		"$(rows 'pid|tid|time|comm|source|op|addr|region|data|loc|level|latency|period')"
	assert_share 100 "F[\"time\"] > $before && F[\"time\"] < $EPOCHREALTIME && NF == 13 &&
		F[\"source\"] F[\"level\"] F[\"latency\"] F[\"period\"] == \"timer--500000\"" 1 rows
	tail -n +2 rows | cut -f3 | sort -c
}

@test "loc is the instruction that made the access, as objdump has it" {
	sample "$FIXTURES/patterns" gather 100
	assert_touches gather load hot_table "$EVEN_WORD"
	local loc
	loc=$(pi-top -H -n1 -o loc loc <rows)
	assert_equal "${loc%+*}" "$FIXTURES/patterns@$(build_id_of "$FIXTURES/patterns")"
	run -0 objdump -d --no-show-raw-insn --start-address="${loc##*+}" "$FIXTURES/patterns"
	assert_regex "$(grep -m1 -P '^ +[0-9a-f]+:\t' <<<"$output")" '(add|mov) +\(%r..,%r..,8\)|ldr.x[0-9]+, \[x[0-9]+, x[0-9]+, lsl #3'
}

@test "stream" {
	sample "$FIXTURES/patterns" stream 200
	assert_touches stream load hot_table "$EVEN_WORD"
	assert_hottest 'hot_table|stream'
}

@test "store" {
	sample "$FIXTURES/patterns" store 200
	assert_touches store store hot_table "$EVEN_WORD"
	assert_hottest 'hot_table|store'
}

@test "pointer chase; an address that was overwritten is not invented" {
	sample "$FIXTURES/patterns" chase 150
	assert_touches chase load chain "$EVEN_WORD"
	blind='F["op"] F["addr"] F["region"] F["data"] == "load---"'
	# An interrupt that lands on the load comes before it has overwritten anything.
	[[ $HOSTTYPE == x86_64 ]] || blind+=" || F[\"data_sym\"] == \"chain\" && $EVEN_WORD"
	assert_all "$blind" 'F["sym"] == "chase_blind"'
}

@test "rep movs, and a locked update relative to the instruction pointer" {
	sample "$FIXTURES/patterns" forms 200
	assert_all 'F["op"] F["data_sym"] ~ /^(loadcopy_from|storecopy_to)$/' 'F["sym"] == "copy" && F["addr"] != "-"'
	assert_touches count_atomically store shared_counter 'F["locked"] F["width"] == 14'
}

@test "several threads, each with its own name and data" {
	sample "$FIXTURES/patterns" threads 100
	for i in 0 1 2; do
		assert_all "F[\"data_sym\"] == \"thread_table_$i\" && F[\"tid\"] != F[\"pid\"]" \
			"F[\"sym\"] == \"gather_own\" && F[\"addr\"] != \"-\" && F[\"comm\"] == \"worker-$i\""
	done
}

@test "a forked child, and a program that a shell has run" {
	sample sh -c 'echo $$; "$0" fork 150; true' "$FIXTURES/patterns"
	assert_touches gather load hot_table "F[\"pid\"] != $(<out) && F[\"comm\"] == \"patterns\""
	assert_hottest 'hot_table|gather'
}

@test "equal addresses in two processes stay each its own anonymous memory" {
	sample "$FIXTURES/patterns" twins 100
	assert_equal "$(cut -d' ' -f2 out | uniq | wc -l)" 1
	while read -r pid table; do
		pi-sym -w "addr>=$table" -w "addr<$(printf %x $((table + (32 << 20))))" <rows >inside
		assert_share 100 'F["region"] F["data"] == "[anon]-"' "F[\"pid\"] == $pid" inside
	done <out
}

@test "the heap, and memory that mremap moved without a record" {
	sample "$FIXTURES/patterns" heap 100
	assert_touches gather_own load - 'F["region"] == "[heap]"'
	sample "$FIXTURES/patterns" remap 600
	assert_share 50 'F["region"] == "[anon]"' 'F["addr"] ~ /^0x1[01]......$/' named
	assert_share 100 'F["region"] ~ /^(\[anon\]|-)$/' 'F["addr"] ~ /^0x1[01]......$/' named
}

@test "libraries that take turns at one address, and plain memory after them" {
	sample "$FIXTURES/patterns" dlopen "$FIXTURES/plugin" "$FIXTURES/plugin-second"
	assert_all 'F["data_sym"] == "first_table"' 'F["loc"] F["sym"] ~ /plugin@.*plugin_work/ && F["addr"] != "-"'
	assert_all 'F["data_sym"] == "second_table"' 'F["loc"] F["sym"] ~ /second@.*plugin_work/ && F["addr"] != "-"'
	assert_all 'F["region"] F["data"] == "[anon]-"' 'F["sym"] == "gather_own" && F["addr"] != "-"'
	assert_share 99 'F["region"] F["data"] == "[anon]-"' 'F["sym"] == "gather_own"' named
}

@test "with -o +stack, each access has its callers, in threads and children too" {
	for mode in threads fork; do
		pi-ibs --source timer -F 2000 -o +stack -O rows -- "$FIXTURES/patterns" $mode 200 2>errors
		pi-sym <rows >named
		assert_share 100 'F["stack"] ~ /^(_start;.*;main;run_gather;gather(_seeded)?|'"$THREAD_ROOT"';start_thread;thread_main;work_on;gather_own)$/' \
			'F["sym"] ~ /^gather/' named
	done
}

@test "a stripped program's functions are found by .eh_frame" {
	strip -o stripped "$FIXTURES/patterns"
	sample ./stripped gather 100
	assert_equal "$(pi-top -H -n1 -o sym sym <named)" "[stripped+$(address_of "$FIXTURES/patterns" gather)]"
	cp "$FIXTURES/patterns" stripped
	pi-sym <rows >named
	assert_touches gather load hot_table
}

@test "rows outlive their program: a path with odd characters, removed and put back" {
	local path=$'a@b;c%d\te+0x1'
	cp "$FIXTURES/patterns" "$path"
	sample "./$path" gather 100
	assert_regex "$(pi-top -H -n1 loc <rows)" '/a%40b%3Bc%25d\\te\+0x1@[0-9a-f]+\+0x'
	cp "$FIXTURES/patterns-lld" "$path"
	assert_equal "$(pi-sym -w 'loc~a%40b' <rows | pi-top -H -o sym sym)" -
	cp "$FIXTURES/patterns" "$path"
	shuf rows | pi-sym | pi-top data_sym sym >top
	assert_equal "$(<top)" "$(pi-top data_sym sym <named)"
}

@test "the vdso and generated code have locations" {
	pi-ibs --source timer --all-samples -- "$FIXTURES/patterns" vdso 300 >rows
	assert_regex "$(grep -m1 -o '\[vdso\]@.*' rows)" '^\[vdso\]@[0-9a-f]+\+0x'
	pi-sym -w 'loc~vdso' <rows | pi-top -H -o sym sym >names
	run -1 grep -x -e - names
	pi-ibs --source timer --all-samples -- "$FIXTURES/patterns" jit 400 >rows
	assert_share 50 'F["loc"] ~ "^\\[jit\\]@" F["pid"] "\\.[0-9]+\\+0x" && F["addr"] == "-"' 1 rows
}

@test "a loop that touches no memory gives no access" {
	pi-ibs --source timer --all-samples -- "$FIXTURES/patterns" compute 200 | pi-sym >named
	assert_all 'F["op"] F["addr"] == "--"' 'F["sym"] == "compute"'
}

@test "attaching covers threads and children from before and after, each once" {
	start "$FIXTURES/patterns" attach 200
	observe rows pi-ibs --source timer -F 1000 --all-samples -p "$PID"
	kill -USR1 "$PID"
	finish "$OBSERVER"
	assert_equal "$status$(<rows.err)" 0
	pi-sym <rows >named
	for comm in worker-0 worker-1 old-child new-child; do
		assert_between 150 "$(count_rows "F[\"comm\"] == \"$comm\" && F[\"sym\"] == \"gather_own\"" named)" 300
		assert_between 100 "$(count_rows "F[\"comm\"] == \"$comm\" && F[\"data_sym\"] ~ /table/" named)" 300
		assert_all 'F["data_sym"] ~ /table/' "F[\"comm\"] F[\"sym\"] == \"${comm}gather_own\" && F[\"addr\"] != \"-\""
	done
}

@test "more threads than the soft limit has descriptors" {
	(($(ulimit -Hn) > 300 * 2 * $(nproc --all) + 100)) || skip "the hard limit on descriptors is too low"
	start "$FIXTURES/patterns" attach 100 300
	run -3 prlimit --nofile=100 pi-ibs -d 1 "$PID"
	assert_output --partial "the limit is 100; raise 'ulimit -Hn'"
	observe rows prlimit --nofile=100: pi-ibs --all-samples "$PID"
	kill -USR1 "$PID"
	wait "$OBSERVER"
	assert_between 30 "$(count_rows 'F["comm"] == "worker-0"' rows)" 200
}

@test "a deleted program whose first thread has exited" {
	cp "$FIXTURES/patterns" doomed
	start ./doomed leaderless 400
	eventually is_in_state "$PID" Z
	rm doomed
	observe rows pi-ibs --source timer "$PID"
	kill -USR1 "$PID"
	wait "$OBSERVER"
	cp "$FIXTURES/patterns" doomed
	pi-sym <rows >named
	assert_touches gather_own load hot_table
}

@test "faults: each first touch once, with its exact address" {
	pi-ibs --source faults -o +width,page,cacheline,cpu -- "$FIXTURES/patterns" touch 300 | pi-sym >named
	assert_equal "$(count_rows 'F["sym"] == "touch" && F["data_sym"] == "hot_table"' named)" 300
	assert_touches touch store hot_table 'F["period"] F["width"] == 18 && F["page"] == F["cacheline"] &&
		F["addr"] == substr(F["page"], 1, length(F["page"]) - 1) 8 && F["cpu"] ~ /^[0-9]+$/'
	assert_share 100 'F["loc"] ~ /^(\/.*|\[vdso\])@[0-9a-f]+\+0x/' 1 named
	assert_regex "$(pi-top -H loc -w 'loc~ld-linux' -w 'data~ld-linux' -n1 <named)" ld-linux
	pi-ibs --source faults -c 10 -- "$FIXTURES/patterns" touch 1000 | pi-sym >named
	assert_between 97 "$(count_rows 'F["sym"] == "touch" && F["period"] == 10' named)" 102
}

# Lets the fixture fault once more, and waits until it has.
cue() {
	kill -CONT "$PID"
	kill -USR1 "$PID"
	eventually is_in_state "$PID" T
}

@test "rows printed and records lost add up exactly" {
	(($(uname -r | cut -d. -f1) >= 6)) || skip "before Linux 6.0 the last losses cannot be counted"
	start "$FIXTURES/patterns" touch-on-cue 5000
	cue
	observe rows pi-ibs --source faults --ring-size 16K --strict "$PID"
	kill -STOP "$OBSERVER"
	eventually is_in_state "$OBSERVER" T
	cue
	kill -TERM "$OBSERVER"
	kill -CONT "$OBSERVER"
	finish "$OBSERVER"
	assert_equal "$status" 3
	assert_equal "$(<rows.err)" \
		"pi-ibs: lost $((5000 - $(count_rows 1 rows))) records that came faster than they were read"
	assert_share 100 'F["data"] != "-"' 1 rows
}

@test "the period grows after a loss and shrinks when calm, and rows carry the true one" {
	start "$FIXTURES/patterns" touch-on-cue 1000
	cue
	observe rows pi-ibs --source faults -o time,period "$PID"
	kill -STOP "$OBSERVER"
	for _ in {1..10}; do cue; done
	kill -CONT "$OBSERVER"
	last_period_is() {
		cue
		[[ $(tail -n1 rows | cut -f2) == "$1" ]]
	}
	eventually last_period_is 2
	local from=$EPOCHREALTIME
	cue
	local to=$EPOCHREALTIME
	eventually last_period_is 1
	assert_between 998 "$(pi-top -H -o period time --sum period -w "time>$from" -w "time<$to" <rows |
		awk '{ sum += $1 } END { print sum }')" 1002
	kill -TERM "$OBSERVER"
	wait "$OBSERVER"
}

# bats test_tags=alone
@test "rings shrink when locked memory is short" {
	require_ordinary_user
	(($(</proc/sys/kernel/perf_event_paranoid) >= 0)) || skip "locked memory is not limited here"
	run -0 prlimit --memlock=0 pi-ibs --ring-size 256M -n1 -H -o source --all-samples -- "$FIXTURES/patterns" compute 50
	assert_output --regexp '^(timer|ibs|pebs)$'
	start "$FIXTURES/process" rest
	observe first prlimit --memlock=0 pi-ibs "$PID"
	run -3 prlimit --memlock=0 pi-ibs -d 0.1 "$PID"
	assert_output --partial kernel.perf_event_mlock_kb
}

@test "times are right in a time namespace" {
	require_root
	unshare -T true || skip "no time namespaces"
	local before=$EPOCHREALTIME
	unshare -T --monotonic 100000 --boottime 5000 -f pi-ibs -- "$FIXTURES/patterns" gather 400 >rows
	assert_share 100 "F[\"time\"] > $before && F[\"time\"] < $EPOCHREALTIME" 1 rows
}

# Prints the distinct locations of accesses in an object that objdump does not show touching memory.
accesses_that_objdump_denies() {
	objdump -d --no-show-raw-insn "$1" | sed 's/<.*//' | awk -F'[:\t]+' -v object="$1@" '
		FNR == NR { sub(/^ */, "0x", $1); if ($2 ~ /\(|%[d-g]s|^(push|pop|leave|ld|st[^cd]|cas|swp|dc$)/ && $2 !~ /^lea |nop/) touches[$1]; next }
		index($0, object) == 1 { n++; sub(/.*\+/, ""); if (!($0 in touches)) print }
		END { if (!n) print "no access is in", object }' - <(pi-top -H -o loc loc <rows)
}

@test "in sort, xz and perl as installed, each access is at an instruction that touches memory" {
	seq 400000 | shuf >numbers
	for command in 'sort numbers numbers numbers' 'xz -c -3 numbers' 'perl -ne $h{$_}++ numbers'; do
		# shellcheck disable=SC2086 # several words
		pi-ibs --source timer -F 4000 -O rows -- $command >/dev/null
		assert_share 100 'F["loc"] ~ /^(\/|\[vdso\]@)/' 1 rows
		assert_between 1 "$(count_rows 'F["region"] != "-"' rows)" 1e9
		# The program or library that has the hottest instruction.
		object=$(pi-top -H -n1 -o loc loc <rows)
		assert_equal "$(accesses_that_objdump_denies "${object%@*}")" ''
		# shellcheck disable=SC2086 # several words
		pi-ibs --source timer -F 4000 --all-samples -O rows -- $command >/dev/null
		# Where misses are slow, xz is mostly in one load that overwrites its own index.
		assert_share 15 'F["op"] != "-"' 1 rows
		assert [ "$(count_rows 'F["addr"] != "-"' rows)" -ge 100 ]
		# Memory that mremap moved just before the exit has no region.
		assert_share 50 'F["region"] != "-"' 'F["addr"] != "-"' rows
	done
}

@test "--keep saves the objects, by which rows are named after they have gone" {
	cp "$FIXTURES/patterns" doomed
	id=$(build_id_of doomed)
	pi-ibs --source faults --keep kept -- ./doomed touch 100 >rows
	cmp doomed "kept/.build-id/${id:0:2}/${id:2}"
	rm doomed
	pi-sym <rows >without
	assert_equal "$(count_rows 'F["sym"] == "touch"' without)" 0
	pi-sym --debug-dir kept -l <rows >named
	assert_equal "$(count_rows 'F["sym"] F["data_sym"] == "touchhot_table" && F["line"] != "-"' named)" 100
	assert_equal "$(find kept -name '.partial*')" ''
}

@test "--keep says what it cannot keep, and keeps a private file private" {
	run -0 pi-ibs --source faults --keep kept -O rows -- "$FIXTURES/patterns-no-id" touch 1
	assert_output "pi-ibs: cannot keep $FIXTURES/patterns-no-id, for want of a build id"
	install -m 700 "$FIXTURES/patterns" private
	id=$(build_id_of private)
	pi-ibs --source faults --keep kept -O rows -- ./private touch 1
	assert_equal "$(stat -c %a "kept/.build-id/${id:0:2}/${id:2}")" 600
	run -125 pi-ibs --source faults --keep rows/kept -- touch ran
	assert_output --partial 'cannot keep objects in rows/kept'
	[[ ! -e ran ]]
}

@test "memory that has moved onto an unmapped file is not taken for that file" {
	sample "$FIXTURES/patterns" remap 600 "$FIXTURES/process"
	assert_share 80 'F["region"] == "[anon]"' 'F["addr"] ~ /^0x1[01]......$/' named
}

@test "a program that is mostly generated code is not passed over in silence" {
	run -125 pi-ibs --source timer --strict -O rows -- "$FIXTURES/patterns" jit 200
	assert_output --regexp '^pi-ibs: [0-9]+ of [0-9]+ samples have no rows'
}

@test "a real-time signal is passed on to the command" {
	start pi-ibs -O rows -- sh -c 'trap "exit 9" RTMIN; echo; while :; do sleep 0.01; done'
	kill -RTMIN "$PID"
	finish "$PID"
	assert_equal "$status" 9
}
