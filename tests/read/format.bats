# pi-read on recordings that are made to order: what perf cannot record here, and damage.
# shellcheck disable=SC2016,SC2154 # awk programs; "run" sets stderr

load ../helpers
load recordings

# Each form that the same records can have.
FORMS=(file pipe 'file 81' 'file 83' 'pipe 81' 'pipe 83')

# in_each_form SCRIPT EXPECTED ARGUMENT...: whether or not it can seek.
in_each_form() {
	for form in "${FORMS[@]}"; do
		echo "$form"
		# shellcheck disable=SC2086 # one word or two
		assemble $form <"$1" >perf.data
		assert_equal "$(pi-read -H "${@:3}" 2>&1)" "$2"
		assert_equal "$(pi-read -H "${@:3}" <(cat perf.data) 2>&1)" "$2"
	done
}

# many COUNT [ROUND]: samples from two CPUs whose rings are drained in turn, 1000 at a time.
many() {
	event
	awk -v count="$1" -v round="$2" 'BEGIN {
		for (base = 0; base < count; base += 2000) {
			for (cpu = 1; cpu >= 0; cpu--)
				for (i = cpu; i < 2000; i += 2)
					printf "record 9 2 1 0x1010 10,10 %d000 7\n", base + i + 1
			print round
		} }'
}

@test "a record waits two rounds, equal times keep their order, and a mapping precedes its samples" {
	{
		event
		sample 1 && IP=0x1011 sample 4 && round
		IP=0x1012 sample 4 && mapping 2 /a && sample 3 && sample 6 && round
		mapping 5 /b
	} >script
	in_each_form script "$(rows '1.000000|-' '3.000000|/a:0x10' '4.000000|/a:0x11' '4.000000|/a:0x12' \
		'6.000000|/b:0x10')" -o time,loc
}

@test "without round markers, order is restored across a whole file" {
	{ many 20000 && echo 'record 9 2 1 0x1010 10,10 1 7'; } >script
	in_each_form script "$(seq -f %.6f 0 0.000001 0.0200001)" -o time
}

@test "where only forks have a time, the file's order holds" {
	{
		event 24=0x3 40=0x40100
		echo 'record 7 0 10,9 10,9 5 9,9'
		echo 'record 1 2 10,10 0x1000 0x1000 0 "/a 10,10'
		echo 'record 9 2 0x1010 10,10' && round && round && echo 'record 9 2 0x1020 10,10'
	} >script
	in_each_form script "$(rows /a:0x10 /a:0x20)" -o loc
}

@test "a record that is later than the markers allow is kept" {
	{ event && sample 2 && round && sample 3 && round && sample 4 && round && sample 1; } | assemble file >perf.data
	run -0 pi-read -H -o time
	assert_equal "$(sort <<<"$output")" "$(seq -f %.6f 4)"
}

@test "memory is flat on ten times the records, with markers and without" {
	[[ -z $SANITIZED ]] || skip "the sanitizer holds on to freed memory"
	for round in 'record 68 0' ''; do
		for count in 50000 500000; do
			many "$count" "$round" | assemble file >perf.data
			/usr/bin/time -f %M -o "peak$count" pi-read -H -o time >column
			assert_equal "$(wc -l <column)" "$count"
			sort -cn column
		done
		(($(<peak500000) < $(<peak50000) * 13 / 10)) || fail "$(<peak50000) KB became $(<peak500000) KB"
	done
}

@test "a pipe with no markers is sorted within a bound, and says what came too late for it" {
	{ many 400000 && echo 'record 9 2 1 0x1010 10,10 1 7'; } | assemble pipe >saved
	run -0 --separate-stderr pi-read -H -o time -O column <(cat saved)
	assert_equal "$stderr" "pi-read: 1 record came too late to be put in order of time"
	assert_equal "$(wc -l <column)" 400001
	grep -vx 0.000000 column | sort -cn
}

@test "the files of a directory are merged, and one that is cut short costs only its own end" {
	mkdir dir
	{ event && ID=0 mapping 0 /a && echo 'feature 24 1'; } | assemble file >dir/data
	{ sample 1 && sample 4; } | assemble pipe 83 | tail -c +17 >dir/data.0
	: >dir/data.1
	{ sample 2 && sample 3 && sample 5; } | assemble pipe | tail -c +17 | head -c -1 >dir/data.10
	run -3 --separate-stderr pi-read -H -o time,loc dir
	assert_rows {1,2,3,4}'.000000|/a:0x10'
	assert_equal "$stderr" "pi-read: dir/data.10: at offset 96: truncated: the data ends inside a record"
}

@test "attributes of any size" {
	for size in 64 72 96 136 144 400; do
		{ ATTR_SIZE=$size event && ATTR_SIZE=$size event 8=2 && sample 1 && ID=2 sample 2; } >script
		in_each_form script "$(rows cpu-clock page-faults)" -o event
	done
}

@test "every field of a sample is skipped rightly" {
	# Group reads with all their parts, a branch stack with an index and counters, and all registers.
	{
		event 0=4: 24=0x1ffbfff 32=0x1f 40=0x50000 72=0xa0000 80=0x3 96=0x7
		text_feature 9 GenuineIntel,6,143,8
		echo "record 9 0x4002 1 0x1010 10,11 5000000000 0xadd0 1 1 3,0 77" \
			"2 9 9 9 9 9 9 9 9  2 $IN_USER 0x1010  12: 9: 9  2 9 9 9 9 9 9 9 9 9" \
			"2 9 9  16 9 9 16  42,9 0x10668100842 9  2 9 9 9  0xf00d 9 9 9  8 9"
	} >script
	in_each_form script "$(rows '10|11|5.000000|3|77|0xadd0|42|L3|0xf00d|pebs')" \
		--mem -o pid,tid,time,cpu,period,addr,latency,level,phys,source
}

@test "what a sample lacks is unknown, and a fixed period comes from the event" {
	{ event 24=0x1 16=500 && echo 'record 9 2 0x1010'; } >script
	in_each_form script "$(rows '-|-|-|-|cpu-clock|500|-|[truncated];[unknown]|0x1010|-|-')" -o +ip,cpu,mono
	{ event 24=0x1 16=500 40=0x400 && echo 'record 9 2 0x1010'; } >script
	in_each_form script - -o period
}

@test "an event is found by its id where there is no identifier, and a made-up record has the first" {
	{
		event 24=0xc7 && event 24=0x1c7 8=2
		echo 'record 3 0 10,10 "early 0 0 0 0'
		echo 'record 9 2 0x1010 10,10 1 1 3,0'
		echo 'record 3 0 10,10 "late 10,10 2 2 0'
		echo 'record 9 2 0x1010 10,10 3 2 4,0 9'
	} >script
	in_each_form script "$(rows 'early|cpu-clock|3|-' 'late|page-faults|4|9')" -o comm,event,cpu,period
}

@test "unknown records are skipped, and so are the payloads that a size leaves out" {
	{
		event && sample 1
		echo 'record 200 0 1 2 3:' && side 1 40 0 1 2
		echo 'record 66 0 16:' && echo 'bytes 9 9'
		echo 'record 71 0 8 0 0 0 0' && echo 'bytes 9'
		sample 2
	} >script
	for form in file pipe; do
		assemble "$form" <script >perf.data
		run -0 pi-read -H -o time
		assert_rows 1.000000 2.000000
		run -0 pi-read --records -H -o record,size -w record!=ATTR
		assert_rows 'SAMPLE|48' '200|28' '40|48' 'TRACING_DATA|12' 'AUXTRACE|48' 'SAMPLE|48'
	done
}

@test "a chain loses its markers and its stray end, and shows a gap" {
	{
		event 24=$((FIELDS | CHAIN)) && mapping 1 /a
		MODE=$KERNEL IP=0xffff800000000010 sample 2 6 "$IN_KERNEL" 0xffff800000000010 0xffff800000000021 "$IN_USER" 0x1010 0x1021
		sample 3 5 "$IN_USER" 0x1010 0x9999 0x1031 0x9999
		sample 4 4 "$IN_USER" 0x1010 0x1021 0
		# shellcheck disable=SC2046 # one word each
		sample 5 128 "$IN_USER" $(yes 0x1010 | head -n 127)
	} | assemble file >perf.data
	run -0 pi-read -H -o stack
	assert_line -n 0 '/a:0x20;:0x10;[kernel]+0xffff800000000020;+0xffff800000000010'
	assert_line -n 1 '[truncated];/a:0x30;[unknown];/a:0x10'
	assert_line -n 2 '/a:0x20;:0x10'
	assert_line -n 3 --partial '[truncated];/a:0xf;:0xf;'
}

@test "a guest's address is not looked up in its host, and a late interrupt's goes by its half" {
	{
		event && mapping 1 /a
		MODE=5 sample 2 && MODE=4 IP=0xffff800000000010 sample 3 && IP=0xffff800000000010 sample 4
	} >script
	in_each_form script "$(rows - - '[kernel]+0xffff800000000010')" -o loc
}

@test "deferred user frames join each sample that waits for them, in order of time" {
	waiting() { MODE=$KERNEL IP=0xffff800000000010 sample "$1" 4 "$IN_KERNEL" 0xffff800000000010 "$DEFERRED" "$2"; }
	{
		event 24=$((FIELDS | CHAIN)) && mapping 1 /a
		side 6 22 0 0x1500 2 0x1010 0x1021
		waiting 2 0x1500 && TID=11 waiting 3 0x1500 && waiting 4 0x1500
		TID=11 sample 5 2 "$IN_USER" 0x1030 && round && round && round
		waiting 7 0x1600 && round && sample 8 2 "$IN_USER" 0x1030 && round && round
		side 9 22 0 0x1600 1 0x1040
	} >script
	top='[kernel]+0xffff800000000010'
	in_each_form script "$(rows "10|/a:0x20;:0x10;$top" "11|[truncated];$top" "10|/a:0x20;:0x10;$top" \
		'11|/a:0x30' "10|/a:0x40;$top" '10|/a:0x30')" -o tid,stack
}

@test "build ids: short ones, padded ones, in a mapping, and none where a path had two" {
	id() { echo "67: $(($1 | 44 << 16)): -1: $2 0 $3 \"$4"; }
	{
		event
		echo "feature 2 $(id 0x8002 0x0201 0,2 /sized) $(id 2 0x0807060504030201 0 /padded)" \
			"$(id 2 1 0 /twice) $(id 2 2 0 /twice)"
		mapping 1 /sized && sample 2 && mapping 3 /padded && sample 4 && mapping 5 /twice && sample 6
		side 7 10 0x4002 10,10 0x1000 0x1000 0 20,0xab 0 0,0xcd000000 5,2 '"/own' && sample 8
	} >script
	in_each_form script "$(rows /sized@0102:0x10 /padded@0102030405060708:0x10 /twice:0x10 \
		/own@ab000000000000000000000000000000000000cd:0x10)" -o loc
}

@test "a vdso of another machine is not taken for ours" {
	{ event && text_feature 3 elsewhere && mapping 1 '[vdso]' && sample 2; } | assemble file >perf.data
	run -0 pi-read -H -o loc
	assert_output '[vdso]:0x10'
}

@test "the stack dump of a RISC-V machine is not unwound as ours" {
	{
		event 24=$((FIELDS | 0x3000)) 80=0x1ff && text_feature 6 riscv64 && mapping 1 /a
		sample 2 2 0 0 0 0 0 0 0x5000 0x5000 0x1050 16 0 0x1061 16
	} | assemble file >perf.data
	run -0 --separate-stderr pi-read -H -o stack
	assert_output '[truncated];/a:0x10'
	assert_regex "$stderr" "riscv64 cannot be unwound"
}

@test "IBS that hides as cycles:P is known by the CPU and the precision" {
	hidden() {
		event 0=0: 24=$((FIELDS | 0xc008)) "40=$2" && text_feature 9 "$1"
		echo 'record 9 0x4002 1 0x1010 10,10 1 0xadd0 7 250 0x1a29081042'
		echo 'record 9 0x4002 1 0x1010 10,10 2 0 7 0 0x1e05080021'
	}
	hidden AuthenticAMD,26,68,0 0x50000 >script
	in_each_form script "$(rows 'ibs|load|0xadd0|RAM|250|0')" --mem -o source,op,addr,level,latency,locked
	hidden AuthenticAMD,26,68,0 0x40000 >script
	in_each_form script - --mem -o source
	hidden GenuineIntel,6,85,4 0x50000 >script
	in_each_form script pebs --mem -o source
}

@test "losses and throttling are counted, but not what a filter dropped" {
	{
		event && mapping 1 /a && side 2 2 0 1 5 && side 3 2 0 1 6 && side 4 13 0 3 && side 4 13 0x8000 50
		side 5 5 0 0 1 1 && sample 6
	} | assemble file >perf.data
	run -0 --separate-stderr pi-read -H -o loc
	assert_output /a:0x10
	assert_regex "$stderr" 'lost 11 records.*lost 3 samples.*throttled the recording 1 time'
}

@test "a file that is cut anywhere gives every whole record, an offset and status 3" {
	{ event && text_feature 3 host && sample 1 && sample 2 && sample 3; } | assemble file >whole
	first=$(($(pi-read --records -H -o offset -n1 whole)))
	for ((size = 8; size < $(stat -c %s whole); size += 11)); do
		head -c "$size" whole >perf.data
		whole=$((size < first ? 0 : (size - first) / 48))
		run -3 --separate-stderr pi-read -H
		assert_equal "${#lines[@]}" $((whole > 3 ? 3 : whole))
		assert_regex "$stderr" truncated
		((size < first || whole >= 3)) || assert_regex "$stderr" "at offset $((first + whole * 48)): "
	done
}

@test "a pipe that is cut inside a record, a payload or a chunk says so after its rows" {
	{ event && sample 1 && sample 2; } | assemble pipe | head -c -5 >perf.data
	run -3 pi-read -H -o time
	assert_rows 1.000000 'pi-read: perf.data: at offset 208: truncated: the data ends inside a record'
	{ event && sample 1 && echo 'record 71 0 -1 0 0 0 0'; } | assemble pipe >perf.data
	run -3 pi-read -H -o time
	assert_rows 1.000000 "pi-read: perf.data: at offset 208: truncated: the data ends inside a record's payload"
	{ event && sample 1 && echo "bytes 9,$((48 << 16))"; } | assemble pipe 81 >perf.data
	run -3 pi-read -H -o time
	assert_line -n 0 1.000000
	assert_line -n 1 --partial 'inside a compressed record'
}

@test "a record of size 0 ends the reading, and so does a chunk that is not zstd" {
	for damage in 'bytes 9,0|claims a size of 0' 'record 81 0 1 2 3|cannot decompress' \
		'record 83 0 99 1|too short for what it holds'; do
		{ event && sample 1 && echo "${damage%|*}" && sample 2; } | assemble file >perf.data
		run -3 --separate-stderr pi-read -H -o time
		assert_output 1.000000
		assert_regex "$stderr" "at offset 304: .*${damage#*|}"
	done
}

@test "a sample that is too short, or of no event, costs only itself" {
	for bad in 'sample 2 0x7fffffffffffffff 1|too short for its fields' 'ID=9 sample 2 0|an event that the header lacks'; do
		{ event 24=$((FIELDS | CHAIN)) && event && sample 1 0 && eval "${bad%|*}" && sample 3 0; } | assemble file >perf.data
		run -3 --separate-stderr pi-read -H -o time
		assert_rows 1.000000 3.000000
		assert_regex "$stderr" "at offset [0-9]+: .*${bad#*|}; 1 record skipped"
	done
}

@test "a feature that lies about its size costs only itself" {
	{ event && echo 'feature 3 0xffffffff: "host' && text_feature 4 6.1 && echo 'feature 11 0xffffffff:' && sample 1; } >script
	for form in file pipe; do
		assemble "$form" <script >perf.data
		run -3 --separate-stderr pi-read --info -H -w section=machine
		assert_rows 'machine|kernel|6.1'
		assert_regex "$stderr" malformed
	done
}

@test "no size in the header is trusted" {
	{ event && text_feature 3 host && sample 1; } | assemble file >whole
	# The attr entry's size, the two tables, the attr's own size, its ids, and the feature's place.
	for offset in 16 24 32 40 48 116 240 248 304 312; do
		for bytes in '\377\377\377\377\377\377\377\377' '\0\0\0\0\0\0\0\100' '\360\377\377\177\0\0\0\0'; do
			[[ $offset$bytes != 116\\0* ]] || continue
			cp whole perf.data
			overwrite perf.data "$offset" "$bytes"
			run -3 --separate-stderr pi-read
			assert_regex "$stderr" "^pi-read: perf.data: at offset [0-9]+: "
		done
	done
}

@test "what is not a perf.data that we can read is called by its name" {
	mkdir bare
	for case in '|empty' 'hello, world, at length|not a perf.data file' '2ELIFREP\0\0\0\0\0\0\0\150|big-endian' \
		'PERFFILE\150\0\0\0\0\0\0\0|version 1' '\037\213\010|an archive' 'PERFILE2\30\0\0\0\0\0\0\0|impossible size'; do
		: >perf.data
		overwrite perf.data 0 "${case%|*}"
		run -3 --separate-stderr pi-read
		assert_output ""
		assert_regex "$stderr" "^pi-read: perf.data: .*${case#*|}"
	done
	run -3 pi-read absent
	assert_output "pi-read: cannot read absent: No such file or directory"
	run -3 pi-read bare
	assert_output "pi-read: cannot read bare/data: No such file or directory"
}

@test "usage errors, and the recording is never the output" {
	{ event && sample 1; } | assemble file | tee copy >perf.data
	run -2 pi-read --mem --tasks
	run -2 pi-read --all-samples
	run -2 pi-read perf.data copy
	run -2 pi-read -O perf.data
	cmp perf.data copy
	run -2 script -qec 'pi-read -' /dev/null
	run -3 pi-read --root absent
}

@test "rows leave while a pipe is open, and the first Ctrl-C waits for its end" {
	mkfifo input
	{ event && sample 1 && round && sample 2 && round; } | assemble pipe >start
	exec 5<>input
	cat start >&5
	observe out sh -c 'exec pi-read -H -o time - <input 5>&-'
	assert_equal "$(<out)" 1.000000
	kill -INT "$OBSERVER"
	sample 3 | assemble pipe | tail -c +17 >&5
	exec 5>&-
	finish "$OBSERVER"
	assert_equal "$status $(<out)$(<out.err)" "0 $(seq -f %.6f 3)"
}

@test "a reader that leaves ends it quietly, also while it waits" {
	mkfifo input
	exec 5<>input
	{ event && sample 1 && round && round; } | assemble pipe >&5
	run -0 timeout 60 bash -c 'pi-read -H -o time input | head -n1'
	assert_output 1.000000
}

@test "a terminal is shown the progress of a long read" {
	many 4000 'record 68 0' | assemble pipe >saved
	mkfifo input
	exec 5<>input
	spawn sh -c "exec script -qfec 'pi-read -O rows input' screen 5>&- >/dev/null"
	cat saved >&5
	is_shown() { tail -c +161 saved >&5 && grep -qs 'reading: [0-9]* MiB' screen; }
	eventually is_shown
}
