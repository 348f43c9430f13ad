# pi-read on what perf records here, with perf as the oracle.
# shellcheck disable=SC2016,SC2154 # awk programs; "run" sets stderr
# bats file_tags=extra

load ../helpers
load recordings

WHOLE='^_start;.*;main;run_qsort;sort_some;.*qsort.*;compare_slowly$'

# assert_stacks_read FUNCTION PATTERN [ARGUMENT...]: as assert_stacks, for what pi-read gives.
assert_stacks_read() {
	pi-read "${@:3}" 2>errors | pi-sym >named
	assert_stacks "$1" "$2"
}

@test "the columns of pi-prof, from perf.data by default, and a quiet run" {
	record -e cpu-clock:u -c 250000 -- "$FIXTURES/stacks" split 20
	run -0 --separate-stderr pi-read -O rows
	assert_equal "$stderr" ""
	assert_equal "$(head -n1 rows)" "$(rows 'pid|tid|time|comm|event|period|loc|stack')"
	assert_share 100 'F["comm"] F["event"] F["period"] == "stackscpu-clock:u250000"' 1 rows
	assert_share 70 "F[\"loc\"] ~ /stacks@$(build_id_of "$FIXTURES/stacks")\\+0x/" 1 rows
	assert_share 100 'F["stack"] == "[truncated];" F["loc"]' 1 rows
	assert_agrees_with_perf perf.data
}

@test "each view has the columns of its live applet" {
	record -d -e page-faults -- true
	assert_equal "$(pi-read --mem | head -n1)" "$(pi-ibs -H -o help | awk '$3 { print $1 }' | paste -s)"
	assert_equal "$(pi-read --tasks | head -n1)" "$(pi-watch -H -o help | awk '$3 { print $1 }' | paste -s)"
}

@test "call chains have perf's frames, less one for a caller, and no marker" {
	record -g -- "$FIXTURES/stacks-fp" split 30
	assert_stacks_read spin 'main;run_split;(three_parts;|one_part;)?spin$'
	assert_agrees_with_perf perf.data
	run -1 grep -E 'fffffffffffff[ef]' named
	assert_share 100 'F["stack"] !~ /unknown/' 'F["sym"] == "spin"' named
	# The return address of main's call is where the instruction after it starts.
	frame=$(by_name 'F["sym"] == "spin" { print F["stack_loc"] }' named | grep -o ';[^;]*stacks-fp@[^;]*' | sed -n '$s/.*+//p')
	objdump -d "$FIXTURES/stacks-fp" | grep -B1 "^ *$(printf %x $((frame + 1))):" | grep call
}

@test "stack dumps reach their roots without frame pointers, however the program was built" {
	for variant in '' -static $BITS_32 $SIGNED -debug-frame; do
		echo "stacks$variant"
		record --call-graph dwarf -F 1000 -- "$FIXTURES/stacks$variant" qsort 150
		assert_stacks_read compare_slowly "$WHOLE"
	done
	assert_agrees_with_perf perf.data
}

@test "stack dumps cross the vdso and signal frames; one too small is marked and counted" {
	record --call-graph dwarf -F 1000 -- "$FIXTURES/stacks" vdso 200
	pi-read | pi-sym >named
	assert_share 99 'F["stack"] ~ /^_start;.*;main;run_vdso;/' 'F["loc"] ~ /^\[vdso\]@/' named
	record --call-graph dwarf,16384 -F 1000 -- "$FIXTURES/stacks" signal 150
	assert_stacks_read spin '^_start;.*;raise_signal;.*;in_handler;spin$'
	record --call-graph dwarf,1024 -F 1000 -- "$FIXTURES/stacks" deep
	assert_stacks_read spin '^\[truncated\];below_array;spin$'
	assert_regex "$(cat errors)" '[0-9]+ of [0-9]+ stacks are truncated'
	run -3 pi-read --strict
}

@test "inlined C++ frames are named by pi-sym" {
	record --call-graph dwarf,16384 -F 1000 -- "$FIXTURES/busy-cc"
	pi-read 2>errors | pi-sym -i >named
	assert_share 80 'F["stack"] ~ /^_start;.*count_?[wW]ords/' 1 named
	assert_share 30 'F["inlined"] != "-"' 'F["loc"] ~ /busy-cc@/' named
}

@test "perf record -z" {
	record -z --call-graph dwarf -F 1000 -- "$FIXTURES/stacks" qsort 200
	pi-read --records -w record~COMPRESSED >/dev/null
	assert_stacks_read compare_slowly "$WHOLE"
	assert_agrees_with_perf perf.data
}

@test "the pipe format, piped and saved, and with -z" {
	for flags in -g -gz; do
		record "$flags" -o - -- "$FIXTURES/stacks-fp" split 30 | tee saved | by_us - >piped
		assert_agrees_with_perf saved
		diff piped ours
		assert_stacks_read spin 'main;run_split;' saved
	done
}

@test "a file that comes through a pipe or a FIFO gives the same rows" {
	record -g -- "$FIXTURES/stacks-fp" split 20
	pi-read >expected
	gzip <perf.data >packed
	gunzip <packed | pi-read - | diff expected -
	pi-read <(gunzip <packed) | diff expected -
	pi-read - <perf.data | diff expected -
	run -3 env TMPDIR=/absent pi-read <(cat perf.data)
	assert_output --partial "cannot copy"
}

@test "perf record --threads makes a directory" {
	for flags in -g -gz; do
		record --threads "$flags" -o threads -- sh -c '"$0" split 20 & "$0" split 20; wait' "$FIXTURES/stacks-fp"
		assert_equal "$(by_us threads | sort)" "$(by_perf threads | sort)"
		pi-read -H -o time threads | sort -cg
		assert_stacks_read spin 'main;run_split;' threads
	done
	run -3 pi-read threads/data
	assert_output --partial "give their directory"
}

@test "several events, each with its own layout" {
	record -e cpu-clock/call-graph=fp/,page-faults/period=1/ -d -- "$FIXTURES/stacks-fp" split 30
	assert_agrees_with_perf perf.data
	assert_equal "$(pi-read -H -o event)" "$(perf script -G -F event | sed 's/^ *//; s/: *$//')"
	assert_stacks_read spin 'main;run_split;' -w event~cpu-clock
}

@test "a group that its leader samples has a row for each record" {
	record -e '{cpu-clock,page-faults}:S' --no-inherit -g -- "$FIXTURES/stacks-fp" split 30
	assert_equal "$(pi-read -H | wc -l)" "$(perf report --stats | awk '$1 == "SAMPLE" { print $3; exit }')"
	assert_stacks_read spin 'main;run_split;'
	run -0 pi-read --info -H -o value -w section=group
	assert_output --regexp '^cpu-clock.*,page-faults'
}

@test "many processes on every CPU come in order of time, with their own names and files" {
	record -m 8 --sample-cpu -- sh -c 'for _ in 1 2 3 4 5 6; do "$0" split 5 & "$1" split 5 & done; wait' \
		"$FIXTURES/stacks" "$FIXTURES/stacks-fp"
	assert_agrees_with_perf perf.data
	assert_equal "$(pi-read -H -o comm,cpu)" "$(perf script -F comm,cpu 2>/dev/null | tr -d '[]' | awk '{ print $1 "\t" $2 + 0 }')"
	pi-read >rows
	assert_share 100 'F["loc"] ~ "/" F["comm"] "@"' 'F["loc"] ~ /stacks/' rows
}

@test "-w chooses by thread, cpu and time" {
	record --sample-cpu -- sh -c '"$0" split 10 & "$0" split 10; wait' "$FIXTURES/stacks"
	pi-read -o tid,cpu,time >all
	read -r tid cpu time < <(sed -n 100p all)
	assert_equal "$(pi-read -H -w "tid=$tid" -w "cpu=$cpu" -w "time>=$time" | wc -l)" \
		"$(count_rows "F[\"tid\"] == $tid && F[\"cpu\"] == $cpu && F[\"time\"] >= $time" all)"
	run -1 pi-read -H -w event=absent
	assert_output ""
}

@test "a process that was already running has its threads' names and its mappings" {
	start "$FIXTURES/stacks" spinners 2
	record -F 1000 -p "$PID" -- "$FIXTURES/stacks" split 60
	pi-read | pi-sym >named
	assert_share 70 'F["comm"] F["sym"] == "stacksspin"' 'F["loc"] !~ /^\[kernel/' named
	assert_equal "$(pi-read --tasks -H)" ""
}

@test "time is the date with perf's clock data, and else its own clock, with a note on a terminal" {
	before=$EPOCHREALTIME
	record -k mono -- "$FIXTURES/stacks" split 5
	read -r time mono < <(pi-read -H -n1 -o time,mono)
	assert_between "$before" "$time" "$EPOCHREALTIME"
	assert_equal "$mono" "$(by_perf perf.data | awk 'NR == 1 { print $3 }')"
	run -0 script -qec 'pi-read -n1' /dev/null
	refute_output --partial "own clock"
	record -- "$FIXTURES/stacks" split 5
	read -r time mono < <(pi-read -H -n1 -o time,mono)
	assert_equal "$time" "$mono"
	run -0 script -qec 'pi-read -n1 -o time' /dev/null
	assert_output --partial "own clock"
	assert_output --partial "$mono"
}

@test "--mem gives page faults with perf's addresses, and the object or region that they touched" {
	record -d -e page-faults:u -c 1 -- env "$FIXTURES/stacks" write 1
	assert_equal "$(pi-read --mem -H -o addr)" "$(perf script -F addr | awk '{ print "0x" $1 }')"
	pi-read --mem >rows
	assert_share 100 'F["source"] == "faults"' 1 rows
	grep -q "stacks@$(build_id_of "$FIXTURES/stacks")+0x" <(pi-read --mem -H -o data)
	pi-read --mem -w 'region=[stack]' >/dev/null
}

@test "--mem unwinds a page fault, and its stack ends in loc" {
	# The ring holds the whole run. A full one would lose mappings.
	record --per-thread -m 4M -T -d -e page-faults:u -c 1 --call-graph dwarf -- env env "$FIXTURES/stacks" write 1
	pi-read --mem -o +stack,base 2>errors | pi-sym >named
	assert_share 100 'F["base"] == "-" && F["stack_loc"] ~ ("[+]" substr(F["loc"], match(F["loc"], /0x[0-9a-f]+$/)) "$")' 1 named
	grep -q '_start;.*_dl_relocate_object' named
}

@test "--mem says so when no sample shows an access" {
	record --call-graph dwarf -- "$FIXTURES/stacks" split 5
	run -1 --separate-stderr pi-read --mem -H
	assert_output ""
	assert_regex "$stderr" "no sample shows a memory access"
	assert_equal "$(pi-read --mem --all-samples -H -o ip)" "$(pi-read -H -o ip)"
}

@test "--tasks follows a shell's children" {
	record -- sh -c '"$0" split 5; :' "$FIXTURES/stacks"
	run -0 pi-read --tasks -H -o action,comm
	assert_rows 'exec|sh' 'fork|sh' 'exec|stacks' 'exit|stacks' 'exit|sh'
	read -r ppid elapsed < <(pi-read --tasks -H -o ppid,elapsed -w action=exit -w comm=stacks)
	assert_equal "$ppid" "$(pi-read --tasks -H -o pid -n1)"
	assert_between 0.015 "$elapsed" 100
}

@test "--records has perf's count of each type, at offsets that follow one another" {
	record -- "$FIXTURES/stacks" split 10
	assert_equal "$(pi-read --records | pi-top -H record -o record,count | sort)" \
		"$(perf report --stats | awk '/ stats:/ { n++ } n == 1 && $2 == "events:" && $1 != "TOTAL" { print $1 "\t" $3 }' | sort)"
	while read -r offset size; do
		((offset == ${next:-offset})) || fail "a record at $offset, and not at $next"
		next=$((offset + size))
	done < <(pi-read --records -H -o offset,size)
}

@test "--info has the machine, the command, the events and the build ids" {
	record -e page-faults:u -c 3 -- "$FIXTURES/stacks" split 1
	run -0 pi-read --info
	assert_line "$(rows "machine|host|$(uname -n)")"
	assert_line "$(rows "machine|kernel|$(uname -r)")"
	assert_line "$(rows "machine|cpus_online|$(getconf _NPROCESSORS_ONLN)")"
	assert_line "$(rows "machine|memory|$(($(awk '/MemTotal/ { print $2 }' /proc/meminfo) * 1024))")"
	assert_line --regexp '^recording.command.*perf.* record .* split 1$'
	assert_line --regexp '^event.page-faults:u.type=1 config=0x2 period=3 .*fields=ip,tid,time'
	assert_equal "$(pi-read --info -H -o value,key -w section=build_id | tr '\t' ' ' | sort)" \
		"$(perf buildid-list | tr -s ' ' | sort)"
}

@test "a program that was rebuilt is unwound from perf's cache, --root or --debug-dir, or not at all" {
	for flags in --buildid-all --buildid-mmap; do
		cp "$FIXTURES/stacks" program
		record "$flags" --call-graph dwarf -F 1000 -- ./program qsort 150
		mkdir -p "root$PWD" kept
		cp program "root$PWD/"
		mv program kept/
		cp "$FIXTURES/stacks-fp" program
		[[ $flags == --buildid-mmap ]] || assert_stacks_read compare_slowly "$WHOLE"
		rm -rf .debug
		pi-read 2>errors | pi-sym >named
		assert_share 100 "F[\"sym\"] == \"-\" && F[\"loc\"] ~ /@$(build_id_of kept/program):0x/" 'F["loc"] ~ /program/' named
		for place in '--root root' '--debug-dir kept'; do
			# shellcheck disable=SC2086 # two words
			pi-read $place 2>errors | pi-sym $place >named
			assert_share 99 "F[\"stack\"] ~ /$WHOLE/" 'F["sym"] == "compare_slowly"' named
		done
	done
}

@test "with no build id, a file is named only while it is the one that was mapped" {
	objcopy -R .note.gnu.build-id "$FIXTURES/stacks" program
	record --call-graph dwarf -F 1000 -- ./program qsort 150
	assert_stacks_read compare_slowly "$WHOLE"
	touch -d '-1 minute' perf.data
	cp "$FIXTURES/stacks-fp" program
	pi-read 2>errors | pi-sym -o +why >named
	assert_share 100 'F["sym"] == "-" && F["why"] ~ /no build id/' 'F["loc"] ~ /program/' named
}

# Other tests' BPF programs would run in its system calls, and have no names once they are gone.
# bats test_tags=alone
@test "this boot's kernel is named only for a recording of this boot" {
	require_root
	record -g -- dd if=/dev/zero of=/dev/null count=1000000 status=none
	pi-read | pi-sym >named
	assert_share 99 'F["sym"] != "-"' 'F["loc"] ~ /^\[kernel/' named
	id=$(perf buildid-list | awk '/kernel.kallsyms/ { print $1 }')
	text=$(pi-read --records -H -o offset -w 'detail~kallsyms')
	cp perf.data older
	touch -d 2001-01-01 older
	cp perf.data moved
	overwrite moved $((text + 32)) '\1'
	for file in older moved; do
		pi-read "$file" | pi-sym >named
		assert_share 100 "F[\"sym\"] == \"-\" && F[\"loc\"] ~ /@$id\\+/" 'F["loc"] ~ /^\[kernel/' named
	done
}

@test "chains that this kernel defers have their user frames" {
	require_perf
	"$FIXTURES/deferring" >perf.data || skip "needs Linux 6.19, and the right to sample the kernel"
	(($(pi-read --records -H -w record=CALLCHAIN_DEFERRED | wc -l) > 0))
	pi-read --root / | pi-sym >named
	assert_share 90 'F["stack"] ~ /main;fill_some;\[kernel/' 'F["loc"] ~ /^\[kernel/' named
}

@test "generated code is named from its perf map" {
	record -- "$FIXTURES/stacks" jit
	read -r pid ip < <(pi-read -H -o pid,ip -w 'loc~^\[jit\]@' -n1)
	mkdir -p root/tmp
	printf '%x 1000 made on the fly\n' $((ip & ~4095)) >"root/tmp/perf-$pid.map"
	pi-read | pi-sym --root root >named
	assert_share 90 'F["sym"] == "made on the fly"' 1 named
}

@test "what perf lost is reported, and the samples after it keep their locations" {
	require_perf
	mkfifo ready
	HOME=$PWD spawn "${PERF_RECORD[@]}" -m 1 -g -F 4000 -- \
		sh -c 'exec "$0" spinners >ready' "$FIXTURES/stacks"
	read -r -t 60 _ <>ready
	target=$(pgrep -P "$PID")
	STARTED+=("$target")
	microseconds() { echo $((10#$(pi-ps -H -o cpu_time "$target" | tr -d .))); }
	has_run() { (($(microseconds) > $1)); }
	has_lost() { [[ $(pi-read --records -H -w record=LOST 2>/dev/null || true) ]]; }
	kill -STOP "$PID"
	eventually is_in_state "$PID" T
	eventually has_run $(($(microseconds) + 200000))
	kill -CONT "$PID"
	eventually has_lost
	eventually has_run $(($(microseconds) + 200000))
	kill -KILL "$target"
	finish "$PID"
	run -0 --separate-stderr pi-read -O rows
	lost=$(perf script --show-lost-events -G | awk '/PERF_RECORD_LOST / { n += $NF } END { print n }')
	assert_regex "$stderr" "lost $lost records"
	(head -n1 rows && tail -n 100 rows) >last
	assert_share 100 'F["loc"] != "-"' 1 last
	run -3 pi-read --strict
}

@test "a recorder that was killed leaves its whole records, and status 3" {
	require_perf
	start "$FIXTURES/stacks" spinners
	HOME=$PWD spawn "${PERF_RECORD[@]}" -m 4 -F 4000 -p "$PID"
	has_grown() { [[ -e perf.data ]] && (($(stat -c %s perf.data) > 40000)); }
	eventually has_grown
	kill -KILL "$PID"
	finish "$PID"
	run -3 --separate-stderr pi-read -O rows
	assert_regex "$stderr" "at offset [0-9]+: unfinished"
	pi-sym <rows >named
	assert_share 80 'F["sym"] == "spin"' 1 named
}
