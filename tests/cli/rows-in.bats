# The forms of input: rows that look like headers, folded stacks and the text of perf script.
# shellcheck disable=SC2016,SC2154 # perl programs; "run" sets stderr

load ../helpers

# counts FLAG... <INPUT: pi-top's groups as "key=count", in order of key, on one line.
counts() {
	pi-top -H "$@" | awk -F'\t' '{ print $1 "=" $(NF - 1) }' | LC_ALL=C sort | paste -sd' '
}

@test "a line of names is a row if the next line does not fit below it" {
	run -0 counts 1 < <(rows size make size)
	assert_output 'make=1 size=2'
	run -0 counts < <(rows time ls)
	assert_output 'ls=1 time=1'
	run -0 counts comm < <(rows 'user|comm' 'me|vi' 'comm|size' 'me|vi')
	assert_output 'size=1 vi=2'
	run -0 counts 1 < <(rows size 12 12)
	assert_output '12=2'
}

@test "a line that could be either is named, and --input settles it" {
	run -0 --separate-stderr counts 1 < <(rows file make)
	assert_equal "$stderr" "pi-top: line 1 is taken for a header; if it is a row, give --input no-header"
	run -0 counts 1 --input no-header < <(rows file make '#1')
	assert_output '\x231=1 file=1 make=1'
	rows comm sort comm uniq comm >input
	run -0 --separate-stderr counts comm <input
	assert_equal "$stderr" "pi-top: line 3 is taken for the header again; if it is a row, give --input header
pi-top: in all, 2 lines that could be rows were not taken for rows"
	run -0 counts comm --input header <input
	assert_output 'comm=2 sort=1 uniq=1'
	run -0 --separate-stderr counts user < <(rows 'user|comm' 'me|vi' 'user|file' 'me|vi')
	assert_regex "$stderr" '^pi-top: line 3 is taken for the header of a new table'
	run -0 --separate-stderr counts 1 < <(rows a '#b')
	assert_regex "$stderr" '^pi-top: line 2 is taken for a comment'
	run -0 counts 2 --input header < <(rows 'Größe|#' '1|a' '2|a')
	assert_output 'a=2'
}

@test "tables that plainly follow one another need no note" {
	run -0 counts comm < <(rows 'user|comm' 'me|vi' 'comm|user' 'vi|me' 'comm|rss' 'ed|4' 'comm|rss' 'ed|5')
	assert_output 'ed=2 vi=2'
}

@test "a stray word in a table costs only itself" {
	run -3 counts comm < <(rows 'comm|rss' 'a|1' time 'b|2')
	assert_rows 'pi-top: line 3: 1 field, but the header has 2' 'a=1 b=1'
}

@test "rows that sort has put above the header are no title" {
	run -0 counts comm < <(rows comm vi awk bash | sort)
	assert_output 'awk=1 bash=1 vi=1'
	run -0 pi-export folded < <(rows 'a;b' 'a;w 1' stack)
	assert_rows 'a;b 1' 'a;w 1 1'
	run -0 counts user < <(printf '%s\n' 'root   7' 'USER PID' 'www    8')
	assert_output 'root=1 www=1'
	run -0 counts comm < <(rows 'Busy commands' comm vi)
	assert_rows 'pi-top: what comes before line 2 is taken for a title' 'vi=1'
}

@test "among texts, one that starts with a number stays whole" {
	run -0 counts 1 < <(rows '7 up' cola '1,2' water tea)
	assert_output '1,2=1 7 up=1 cola=1 tea=1 water=1'
	run -0 counts 2 < <(rows '  3 cola' '  1 iced tea')
	assert_output 'cola=1 iced tea=1'
}

@test "no stray line, wherever it stands, costs folded stacks more than itself" {
	for stray in time 'pid|comm' 'stack|count' 'a|b|c' 'count, as follows' $'\x01\r x'; do
		for at in 1 2 3; do
			[[ $stray$at != 'stack|count1' ]] || continue # that is a table
			rows 'a;b 1' 'a;c 2' 'a 4' | STRAY=$(rows "$stray") awk -v at=$at 'NR == at { print ENVIRON["STRAY"] } 1' >input
			run -3 --separate-stderr pi-export folded <input
			assert_equal "$stray@$at: ${lines[*]}" "$stray@$at: a;b 1 a;c 2 a 4"
			assert_equal "$stderr" "pi-export: line $at: a folded stack ends in a blank and a number"
		done
	done
	run -3 --separate-stderr pi-export folded < <(seq -f 'warning %g: no symbols' 30 && echo 'a;b 1')
	assert_output 'a;b 1'
}

@test "folded stacks may have a tab, and rows may follow them" {
	run -0 pi-export folded < <(rows 'a;b c|2' 'a|3' 'a 1')
	assert_rows 'a;b c 2' 'a 4'
	run -0 pi-export folded < <(rows 'a;b 2' 'pid|stack' '7|a;b')
	assert_output 'a;b 3'
	run -0 pi-export folded < <(rows 'a;b|700' 'a;b|800' 'stack|pid')
	assert_output 'a;b 2'
	run -0 counts stack < <(rows 'a;b 2' 'a;b 3')
	assert_output 'a;b=5'
	run -2 pi-export folded < <(printf '%s\n' 'COMMAND PID' 'bash     12')
}

@test "of two counts the second is used, and the first for --diff" {
	rows 'a;f 2 x 3 0' 'a;g 1 4' >two
	run -0 --separate-stderr pi-export folded <two
	assert_rows 'a;f 2 x 0' 'a;g 4'
	assert_regex "$stderr" '^pi-export: the stacks have two counts, and the second is used'
	# shellcheck disable=SC2094 # both are read
	run -0 pi-top -qH -o sym,before_percent,percent -s sym --callees a --diff two <two
	assert_rows 'f 2 x|75.00|0.00' 'g|25.00|100.00'
	run -0 counts stack --input folded <two
	assert_output 'a;f 2 x 3=0 a;g 1=4'
	run -0 counts stack < <(rows 'a;worker 1 5' 'a;worker 2 6' 'a;b 7')
	assert_output 'a;b=7 a;worker 1=5 a;worker 2=6'
	run -0 counts stack < <(rows 'tid|stack' '7|a' | pi-export folded --by tid --reverse)
	assert_output 'a;tid 7=1'
}

@test "perf script: threads, periods, and names of every shape" {
	rows '# captured on: Monday' 'pool 1 worker 70/71 [003] 5.250000:    400 cycles:u: ' \
		'|ffffffff81000010 read+0x1 ([kernel.kallsyms])' '|  12a0 [unknown] (/lib/libz.so.1)' \
		'|  11f0 step (inlined)' '  main.c:12' '|  11f0 f<[u8; 2]>(void (*)(int))+0x20 (/my (old) app (deleted))' '' \
		'app 70/70 [000] 5.3: PERF_RECORD_EXIT(70:70):(1:1)' \
		'app 70/70 [000] 5.500000:    100 cycles:u: ' '            1100 main+0x4 (app)' '' \
		'      dd 9/9 [001] 6.000000:    7 cycles:u:  7f0012 copy+0x2 (/bin/dd)' >input
	run -0 --separate-stderr pi-top -H -o pid,tid,cpu,time,comm,event,sym,stack,period pid,tid,cpu,time,comm,event,sym,stack --sum period <input
	assert_rows '70|71|3|5.250000|pool 1 worker|cycles:u|read|f<[u8%3B 2]>(void (*)(int));step;[libz.so.1];read|400' \
		'70|70|0|5.500000|app|cycles:u|main|main|100' '9|9|1|6.000000|dd|cycles:u|copy|copy|7'
	assert_equal "$stderr" "pi-top: left out 1 record other than samples"
}

@test "perf script: a source line below each frame" {
	run -0 pi-export folded < <(rows 'sh 5 1.5: 7 cycles: ' '|10 d (/x)' '  x.c:4' '|20 c (/x)' '  x.c:3 (inlined)' \
		'|30 b (/x)' '  x.c:2' '|40 a (/x)' '  ??:0' '')
	assert_output 'a;b;c;d 7'
}

@test "perf script: tracepoints, few fields, and a stray line" {
	run -3 pi-export folded < <(rows 'Failed to open /x' 'sh 5 [000] 1.5: raw_syscalls:sys_exit: NR 0 = 3' '|10 b (/x)' '|20 a (/x)' '')
	assert_rows 'pi-export: line 1: not a sample of perf script, nor a frame of one' 'a;b 1'
	run -0 pi-export folded --by comm < <(rows 'sh 5 ' '|10 b' '|20 a' '' 'sh 5 ' '|20 a')
	assert_rows 'sh;a;b 1' 'sh;a 1'
	run -3 pi-export folded < <(rows 'sh 5 1.5: cycles: ' '|10 b (/x)' | tr '\n' '\r')
	assert_output --partial 'bare carriage returns'
}

@test "perf script: fields that were left out" {
	local columns=tid,comm,event,sym
	# The formats of perf for each field.
	flat() {
		printf '%16s %s %16x %s\n' 'pool worker' "$1" 0x401234 work 'pool worker' "$1" 0x401238 work
	}
	read_as() {
		run -0 pi-top -H -o "$columns,$1" "$columns" "${@:3}"
		assert_rows "$2"
	}
	read_as count '5|pool worker|-|work|2' < <(flat '    5 ')
	read_as count '-|pool worker|-|work|2' < <(flat '')
	read_as count '-|pool worker|-|work|2' < <(flat '1.500000: ')
	read_as count '5|pool worker|cycles|work|2' < <(flat '    5 U     1.500000: cycles: ')
	read_as period '5|pool worker|cycles|work|14' --sum period < <(flat '    5          7 cycles: ')
	read_as period '5|pool worker|-|work|14' --sum period < <(flat '    5 1.500000:          7 ')
	read_as period '5|pool worker|-|work|14' --sum period < <(flat '    4/5              7 ')
	read_as count '-|Worker 3|-|work|1' < <(printf '%16s  %16x work\n' 'Worker 3' 0x401234)
	read_as count '24596|Worker 3|cycles|work|1' < <(printf '%16s 24596 cycles:  %16x work\n' 'Worker 3' 0x401234)
	read_as count '24596|Worker 3|cycles|work|1' < <(rows 'Worker 3 24596 cycles: ' '|10 work')
	read_as count '5|sh|cycles|[sh]|1' <<<'sh 5 1.5: cycles: 401234 [unknown] (/bin/sh) ilen: 1 insn: c3'
	read_as period '-|sh|cycles|work|7' --sum period < <(rows 'sh 1.500000:          7 cycles: ' '|10 work')
	read_as period '-|sh|cycles|work|7' --sum period < <(rows 'sh          7 cycles: ' '|10 work')
	read_as period '5|sh|-|work|7' --sum period < <(rows 'sh     5          7 ' '|10 work')
}

@test "perf script: a padded line of ps is no sample" {
	printf '%7s %-8s %-15s %5s\n' PID USER COMMAND RSS 812 www-data sh 1500 >table
	run -2 pi-top stack <table
	assert_output --partial "no column 'stack'"
}

# bats test_tags=extra
@test "perf script: a real recording has the shares of perf report" {
	require_perf
	perf record -q -N --no-bpf-event -e cpu-clock:u -c 1000000 -g --user-callchains -o perf.data -- "$FIXTURES/contention" packed 100
	perf report -i perf.data --stdio -q -n --no-children -g none --sort sym 2>/dev/null |
		awk '$4 ~ /^count_/ { print $4 "=" $2 }' | sort | paste -sd' ' >expected
	assert_regex "$(<expected)" '^count_hits=[0-9]+ count_misses=[0-9]+$'
	for flags in --header -G -F+pid,-period -Fcomm,tid,ip,sym; do
		assert_equal "$(perf script -i perf.data "$flags" 2>/dev/null | counts sym -w 'sym~^count_')" "$(<expected)"
	done
	run -3 pi-top sym <perf.data
	assert_output 'pi-top: line 1: the input is a perf.data; pi-read makes rows of it'
}
