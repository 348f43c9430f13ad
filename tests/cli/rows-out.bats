# What every applet's output has in common. pi-sym passes rows on, so it serves to feed the writer.

load ../helpers

sample() {
	rows 'pid|comm|rss|status|elapsed|started|loc' \
		'3|b c|104857600|0|0.004000|1700000000.500000|-' \
		'10|a|2048|SIGSEGV|90.000000|1700000100.000000|-' \
		'2|\x2d|-|2|-|-|-'
}

pids_where() {
	sample | pi-sym -H -o pid "$@" | xargs
}

@test "an applet runs by its link or by its name" {
	assert_equal "$(procinspect ps -H -o pid $$)" $$
	assert_equal "$(pi-ps -H -o pid $$)" $$
	run -2 procinspect nonsense
	assert_output --partial "no applet 'nonsense'"
}

@test "odd bytes in a name and in arguments leave one line that reads back" {
	local name=$'a) R 1\n\t(b\\\xff'
	start "$FIXTURES/process" named "$name" '' "it's" $'\e[0m\xc2\x9b' é a=b
	run -0 pi-ps -H -o ppid,comm,args "$PID"
	assert_equal "${#lines[@]}" 1
	IFS=$'\t' read -r ppid comm args <<<"$output"
	assert_equal "$ppid $comm" "$BASHPID "'a) R 1\n\t(b\\\xff'
	assert_regex "$args" '\\x1b\[0m\\xc2\\x9b. é a=b$'
	eval "set -- $(printf '%b' "$args")"
	assert_equal "$#|$3|$4|$5" "8|$name||it's"
}

@test "a text that is a dash differs from the unknown" {
	start "$FIXTURES/process" named -
	assert_equal "$(pi-ps -H -o comm "$PID")" '\x2d'
	assert_equal "$(pi-ps --json -o comm "$PID")" '{"comm":"-"}'
	run -1 pi-ps -w comm=- "$PID"
	run -0 pi-ps -w 'comm=\x2d' "$PID"
}

@test "in a pipe the environment changes nothing" {
	start "$FIXTURES/process" rest "$(printf 'x%.0s' {1..300})"
	eventually is_in_state "$PID" S
	assert_equal "$(env -i COLUMNS=20 TZ=Asia/Tokyo LC_ALL=de_DE.UTF-8 "$(command -v pi-ps)" "$PID")" \
		"$(pi-ps "$PID")"
	assert_regex "$(pi-ps "$PID")" 'x{300}$'
}

@test "-o chooses, adds and lists columns" {
	run -0 pi-sym -n1 -o comm,PID < <(sample)
	assert_rows 'comm|pid' 'b c|3'
	assert_equal "$(pi-maps -n1 -o +machine $$ | cut -f9 | xargs)" "machine $(uname -n)"
	run -0 pi-maps -o help
	assert_line "$(rows 'size|bytes|1|size in bytes')"
	run -2 pi-maps -o nonsense $$
	assert_output --partial "no column 'nonsense'; the columns are pid start"
}

@test "-w compares by type, with units" {
	assert_equal "$(pids_where -w 'pid>2')" "3 10"
	assert_equal "$(pids_where -w 'rss >= 100M')" 3
	assert_equal "$(pids_where -w 'rss<100M')" 10
	assert_equal "$(pids_where -w 'elapsed<=4ms')" 3
	assert_equal "$(pids_where -w 'elapsed=1.5m')" 10
	assert_equal "$(pids_where -w 'started>1700000000.499999' -w 'pid!=10')" 3
	assert_equal "$(TZ=UTC pids_where -w 'started>2023-11-14 22:14')" 10
	assert_equal "$(pids_where -w 'comm=b c')" 3
	assert_equal "$(pids_where -w 'comm~^[ab]')" "3 10"
	assert_equal "$(pids_where -w 'comm!~a')" "3 2"
}

@test "-w: the unknown matches only a dash, and a text is unequal to every number" {
	assert_equal "$(pids_where -w rss=-)" 2
	assert_equal "$(pids_where -w rss!=-)" "3 10"
	assert_equal "$(pids_where -w rss!=2048)" 3
	assert_equal "$(pids_where -w 'rss!~x')" "3 10"
	assert_equal "$(pids_where -w status!=0)" "10 2"
	assert_equal "$(pids_where -w 'status>0')" 2
	assert_equal "$(pids_where -w status=SIGSEGV)" 10
}

@test "a bad -w is a usage error that names the cause, and one that matches nothing is status 1" {
	run -2 pi-ps -w 'rss>lots' $$
	assert_output --partial "expected a size"
	run -2 pi-ps -w 'elapsed>5G' $$
	run -2 pi-ps -w rss $$
	run -2 pi-ps -w 'comm~(' $$
	run -2 pi-ps -w 'comm=' $$
	run -1 pi-ps -o pid -w pid=0 $$
	assert_output pid
}

@test "-s sorts by type, by a hidden column too, with the unknown last; -n follows it" {
	assert_equal "$(pids_where -s pid)" "2 3 10"
	assert_equal "$(pids_where -s rss)" "10 3 2"
	assert_equal "$(pids_where -s -rss)" "3 10 2"
	assert_equal "$(pids_where -s loc,-pid -n 2)" "10 3"
	assert_equal "$( (rows 'pid|loc' && seq 5000 | shuf | sed 's/$/\t-/') | pi-sym -H -o pid -s -pid -n 3 | xargs)" \
		"5000 4999 4998"
}

@test "JSON has numbers and nulls, and jq reads any name" {
	run -0 pi-sym --json -o pid,comm,rss,status,elapsed < <(sample)
	assert_line -n 1 '{"pid":10,"comm":"a","rss":2048,"status":"SIGSEGV","elapsed":90.000000}'
	assert_line -n 2 '{"pid":2,"comm":"-","rss":null,"status":2,"elapsed":null}'
	start "$FIXTURES/process" named $'"\\\t\x01é\xff'
	assert_equal "$(pi-ps --json "$PID" | jq -r .comm)" $'"\\\t\x01é\\xff'
	assert_equal "$(pi-maps --json -n1 "$PID" | jq -r '.start | type')" string
}

@test "a table has aligned columns, units, local time and short locations" {
	run -0 env TZ=UTC pi-sym --format table -o comm,rss,elapsed,started,loc < <(
		sample | sed '2s|-$|/no/such/libx.so@ab12+0x10|; 3s/\ta\t/\t日本\t/')
	assert_output - <<'END'
comm   rss  elapsed              started  loc
b c   100M    4.0ms  2023-11-14 22:13:20  libx.so+0x10
日本  2.0K    1m30s  2023-11-14 22:15:00  -
\x2d     -        -                    -  -
END
}

@test "a terminal gets a table that fits its width" {
	start "$FIXTURES/process" rest "$(printf 'x%.0s' {1..300})"
	run -0 script -qec "stty cols 50 rows 10; pi-ps -o pid,rss,args $PID" /dev/null
	assert_regex "${lines[1]}" "^ *$PID +[0-9.]+[KM]  /.*\\+"$'\r$'
	assert_equal "${#lines[1]}" 51
}

@test "on a terminal a stack keeps its inner frames, and doctor's words are all there" {
	rows 'stack' "$(seq -s';' -f 'frame%g' 40)" >stacks
	run -0 script -qec "stty cols 50 rows 10; pi-top stack <stacks" /dev/null
	assert_line -n 1 --regexp $' \\+[^ ]*;frame39;frame40\r$'
	script -qec "stty cols 60 rows 10; pi-doctor -o source,remedy" /dev/null | tr -d '\r' >screen
	assert_equal "$(awk 'length > 60' screen)" ''
	assert_equal "$(xargs -d '\n' <screen | tr -s ' ')" "$(pi-doctor -o source,remedy | tr '\t\n' '  ' | sed 's/ $//')"
}

@test "-O replaces a file, but a refused run leaves it alone" {
	seq 1000 >out
	run -2 pi-ps -O out -o nonsense $$
	# shellcheck disable=SC2094 # the very mistake
	run -2 pi-sym -O out <out
	assert_equal "$(wc -l <out)" 1000
	run -0 pi-ps -O out -o pid $$
	assert_output ""
	assert_equal "$(xargs <out)" "pid $$"
	run -3 pi-ps -O no/such/file $$
}

@test "a failed write is a failure, in every applet" {
	for command in "pi-ps $$" "pi-maps $$" "pi-sym" "pi-top comm" "pi-ps --help"; do
		run -3 bash -c "$command >/dev/full" < <(sample)
		assert_output --partial "No space left on device"
	done
	run -3 bash -c "pi-ps $$ >&-"
}

@test "a filter passes a row on at once" {
	coproc pi-sym 3>&-
	rows 'pid|loc' '1|-' >&"${COPROC[1]}"
	read -r -t 30 _ <&"${COPROC[0]}"
	read -r -t 30 line <&"${COPROC[0]}"
	assert_equal "$line" "$(rows '1|-|-')"
}

@test "an idle filter ends quietly when its reader leaves, even with SIGPIPE ignored" {
	mkfifo in
	exec 8<>in
	for disposition in - ''; do
		rows 'pid|loc' >&8
		run -0 timeout 30 bash -c "trap '$disposition' PIPE; pi-sym <in | head -1"
		assert_rows 'pid|loc|sym'
	done
}

@test "bad flags are usage errors" {
	run -2 pi-ps -Z
	assert_line -n 0 "pi-ps: unknown flag -Z"
	run -2 pi-ps --js
	assert_line -n 0 "pi-ps: unknown flag --js; did you mean --json?"
	run -2 pi-ps -n
	assert_line -n 0 "pi-ps: -n needs an argument: N"
	run -2 pi-ps -n -1
	run -2 pi-ps --format=xml
	assert_line -n 0 "pi-ps: --format 'xml': expected one of auto tsv table json"
}
