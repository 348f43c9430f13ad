# pi-export. Each format is read by the program that it is for.
# shellcheck disable=SC2016,SC2154 # awk and jq programs; "run" sets stderr

load ../helpers
load pictures

PROGRAM=$FIXTURES/stacks

# Leaves a real profile in "rows", and with names in "named". Sets COUNT and WEIGHT.
profile() {
	require_perf
	pi-prof -O rows -e cpu-clock -- "$PROGRAM" split 100 >out 2>errors
	pi-sym "$@" <rows >named
	COUNT=$(count_rows 1 rows)
	WEIGHT=$(weight_where 1)
}

weight_where() {
	by_name "$1"' { sum += F["period"] } END { printf "%.0f", sum }' named
}

# known_rows PROGRAM: samples at its real addresses; of 10 ms, 6 are its own and 3 in a library.
known_rows() {
	local main three one
	main=$(location_of "$1" main 4) three=$(location_of "$1" three_parts 4) one=$(location_of "$1" one_part 4)
	rows 'event|period|count|stack' "cpu-clock|1000000|${2:-600}|$main;$three" \
		"cpu-clock|1000000|300|$main;/lib/libc.so.6@ab+0x10;$one;/lib/libc.so.6@ab+0x20" \
		"cpu-clock|1000000|100|$main"
}

pprof() {
	go tool pprof -symbolize=none "$@"
}

# Prints flat, cumulative and name.
pprof_top() {
	pprof -top -nodefraction=0 -unit=ns "$@" | sed -nE 's/^ *([0-9]+)(ns)? +\S+% +\S+% +([0-9]+)(ns)? +\S+% +/\1 \3 /p'
}

# Prints the first cost and the name of each function, and of the total.
annotate() {
	callgrind_annotate --threshold=100 --show-percs=no --auto=no "$@" 2>warnings |
		sed -nE 's/,//g; s/ \[[^]]*\]$//; s/^ *([0-9]+) +([0-9]+ +)?([^ :]*:)?/\1 /p'
	[[ ! -s warnings ]] || cat warnings
}

@test "folded: a line for each stack, which pi-plot reads back" {
	run -0 pi-export folded < <(stack_rows)
	assert_output "$(printf '%s\n' 'main;parse;read 4000000' 'main;parse 1000000' \
		'main;draw;draw;fill 4000000' 'main;draw;read 1000000')"
	run -0 pi-export folded --by comm --reverse -w 'period>2M' < <(stack_rows)
	assert_output 'read;parse;main;app 4000000'
	rows 'count|stack' '2|#private;f<[u8%3B 2]>' '1|a 12' '1|-' "${ODD_NAMES[@]/#/3|}" >input
	tooltips() { pi-plot flame | query - '//g/title' | sort; }
	assert_equal "$(pi-export folded <input | tooltips)" "$(tooltips <input)"
}

@test "folded: many stacks, which repeat or do not, add up as in awk" {
	awk 'BEGIN { print "count\tstack"
		srand(1)
		for (i = 0; i < 60000; i++) {
			n = int(30000 * rand() ^ 4)
			for (stack = "f" n % 300; n; n = int(n / 2)) stack = stack ";f" n % 7 ";g;h"
			print i % 5 "\t" stack } }' >input
	assert_equal "$(pi-export folded <input | sort | cksum)" \
		"$(awk 'NR > 1 { sum[$2] += $1 } END { for (stack in sum) print stack, sum[stack] }' input | sort | cksum)"
}

# bats test_tags=extra
@test "folded: a real profile keeps its total in flamegraph.pl" {
	profile
	# Debian ships it with Devel::NYTProf.
	pi-export folded <named | perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl >f.svg 2>warnings
	assert_equal "$(sed -nE 's/,//g; s/.*<title>all \(([0-9]+) samples.*/\1/p' f.svg)" "$WEIGHT"
	assert_equal "$(cat warnings)" ''
}

# bats test_tags=extra
@test "pprof: values, labels and times" {
	stack_rows | pi-export pprof >p.gz
	gzip -t p.gz
	assert_equal "$(pprof_top p.gz | paste -sd,)" \
		'5000000 5000000 read,4000000 4000000 fill,1000000 5000000 parse,0 5000000 draw,0 10000000 main'
	assert_equal "$(pprof_top -tagfocus comm=worker p.gz | grep main)" '0 5000000 main'
	assert_equal "$(pprof_top -tagfocus tid=7 p.gz | grep read)" '4000000 4000000 read'
	run -0 pprof -top -sample_index=samples p.gz
	assert_line --regexp '^Duration: 400ms, Total samples = 5 *$'
	rows 'cpu|stack' '0|a' '1|b' | pi-export pprof --by cpu >p.gz
	assert_equal "$(pprof_top -tagfocus cpu=0 p.gz)" '1 1 a'
}

# bats test_tags=extra
@test "pprof: a real profile keeps its totals, lines and build id, with inlined calls too" {
	for flags in -l -li; do
		profile "$flags"
		pi-export pprof <named >p.gz
		assert_equal "$(pprof_top p.gz | awk '{ sum += $1 } END { printf "%.0f", sum }')" "$WEIGHT"
		assert_equal "$(pprof_top p.gz | awk '$3 == "three_parts" { print $2 }')" \
			"$(weight_where 'F["stack"] ~ /three_parts/')"
		run -0 pprof -top -sample_index=samples p.gz
		assert_line --regexp "Total samples = $COUNT *\$"
		assert_line "Build ID: $(build_id_of "$PROGRAM")"
		line=$(pi-top -H -n1 -w 'file~stacks.c$' line <named | cut -f1)
		assert_equal "$(pprof_top -lines p.gz | awk "/stacks.c:$line\$/"' { sum += $1 } END { printf "%.0f", sum }')" \
			"$(weight_where "F[\"file\"] ~ /stacks.c\$/ && F[\"line\"] == $line")"
	done
}

# bats test_tags=extra
@test "pprof: it can name the addresses itself" {
	known_rows "$PROGRAM" | pi-export pprof >p.gz
	run -0 pprof_top -symbolize=local p.gz
	assert_line --regexp '^[0-9]+ 600000000 three_parts$'
	assert_line '0 300000000 one_part'
	known_rows "$PROGRAM" | pi-sym -l | pi-export pprof >p.gz
	run -0 pprof_top -symbolize=force -lines p.gz
	assert_line --regexp '^0 300000000 one_part .*\.[ch]:[1-9][0-9]*$'
}

# bats test_tags=extra
@test "pprof and callgrind: rows with no stack, odd names, and fractions that add up" {
	rows 'source|period|sym|loc' 'ibs|16|f|/app+0x10' 'ibs|32|-|/app+0x20' 'ibs|64|-|-' >input
	pi-export pprof <input >p.gz
	assert_equal "$(pprof_top p.gz | paste -sd,)" '64 64 [unknown],32 32 app+0x20,16 16 f'
	pi-export callgrind <input >out
	assert_equal "$(annotate out | paste -sd,)" '112 PROGRAM TOTALS,64 [unknown],32 app+0x20,16 f'
	rows stack 'ns::f<a%3Bb>(int)' "${ODD_NAMES[@]:0:3}" >input
	pi-export pprof <input >p.gz
	pi-export callgrind <input >out
	for name in 'ns::f<a;b>(int)' "${ODD_SHOWN[@]:0:3}"; do
		pprof -raw p.gz | grep -F " $name "
		annotate out | grep -xF "1 $name"
	done
	seq -f 'f%g 0.4' 10 | pi-export pprof >p.gz
	pprof -top p.gz | grep 'of 4 total'
	run -3 pi-export pprof -O p.gz < <(printf '%s\n' 'a 5' 'b 9223372036854775807' 'c -1')
	assert_equal "${#lines[@]} $(pprof_top p.gz)" '2 5 5 a'
}

# bats test_tags=extra
@test "pprof and callgrind: many rows of deep stacks add up as in awk, by label and by line too" {
	awk -v OFS='\t' 'BEGIN { print "tid", "period", "file", "line", "stack"
		srand(1)
		for (i = 0; i < 80000; i++) {
			n = int(70 * rand() ^ 2)
			print 1 + i % 3, 1 + i % 5, "a.c", 1 + i % 2, stacks[n] ? stacks[n] : stacks[n] = chain(n)
		} }
		function chain(n) { return n ? chain(n - 1) ";f" n : "f0" }' >input
	own() { awk "NR > 1 && $1"' { sub(/.*;/, "", $5); sum[$5] += $2 } END { for (f in sum) print sum[f], f }' input | sort; }
	pi-export pprof <input >p.gz
	assert_equal "$(pprof_top -nodecount=100 -tagfocus tid=2 p.gz | cut -d' ' -f1,3 | sort)" "$(own '$1 == 2')"
	assert_equal "$(pprof_top -nodecount=300 -lines p.gz | sed -n 's/ [0-9]* \(.*\) a.c:2$/ \1/p' | sort)" "$(own '$4 == 2')"
	pi-export callgrind <input >out
	assert_equal "$(annotate out | grep ' f' | sort)" "$(own 1)"
}

# bats test_tags=extra
@test "callgrind: own and inclusive costs, with recursion counted once" {
	stack_rows | pi-export callgrind >out
	assert_equal "$(annotate out | paste -sd,)" '10000000 PROGRAM TOTALS,5000000 read,4000000 fill,1000000 parse'
	run -0 annotate --inclusive=yes out
	assert_equal "$(sort -k2 <<<"$output" | paste -sd,)" \
		'10000000 PROGRAM TOTALS,10000000 [all],5000000 draw,4000000 fill,10000000 main,5000000 parse,5000000 read'
}

# bats test_tags=extra
@test "callgrind: a real profile keeps its total, and annotates the source" {
	profile -l
	pi-export callgrind <named >out
	assert_equal "$(annotate out | awk '!/PROGRAM TOTALS/ { sum += $1 } END { printf "%.0f", sum }')" "$WEIGHT"
	run -0 annotate --inclusive=yes out
	assert_line "$WEIGHT PROGRAM TOTALS"
	assert_line "$(weight_where 'F["stack"] ~ /;main(;|$)/') main"
	printf '%s\n' first second third >source.c
	rows 'stack|file|line|count' 'main;f|source.c|2|7' 'main;f|inlined.h|3|2' 'main|source.c|3|1' |
		pi-export callgrind >out
	run -0 callgrind_annotate --show-percs=no out source.c
	assert_line --regexp '^ *7 +second$'
	assert_line --regexp '^ *1 +third$'
	refute_output --partial 'uninitialized'
}

# Prints own seconds, calls and name.
flat_profile() {
	gprof -b -p "$@" | awk '$1 ~ /^[0-9.]+$/ { print $3, (NF > 4 ? $4 : "-"), $NF }'
}

@test "gmon: gprof has each function's time and callers, in 64 and 32 bits" {
	for program in "$PROGRAM" "$PROGRAM-static" ${BITS_32:+"$PROGRAM-32"}; do
		known_rows "$program" | pi-export gmon "$program" >gmon.out
		assert_equal "$(flat_profile "$program" | paste -sd,)" '0.60 600 three_parts,0.30 300 one_part,0.10 - main'
		run -0 gprof -b -q "$program"
		assert_line --regexp '^\[1\] +100.0 +0.10 +0.90 +main '
	done
}

@test "gmon: more than a bin holds, and events that are no time" {
	known_rows "$PROGRAM" 200000 | pi-export gmon >gmon.out
	assert_equal "$(flat_profile "$PROGRAM" | head -n1)" '200.00 200000 three_parts'
	rows 'source|period|loc' "ibs|300|$(location_of "$PROGRAM" main 4)" "ibs|100|$(location_of "$PROGRAM" main 4)" |
		pi-export gmon >gmon.out
	run -0 gprof -b "$PROGRAM"
	assert_line --partial 'Each sample counts as 1 samples'
	assert_line --regexp '^100.00 +2.00 +2.00 +main$'
}

@test "gmon: a real profile keeps its total, or says what it cannot hold" {
	profile -i
	run -0 pi-export gmon "$PROGRAM" -O gmon.out <named
	inside=$(count_rows 'index(F["stack"], "/stacks@")' rows)
	((inside == COUNT)) || assert_output "pi-export: $((COUNT - inside)) of $COUNT samples have no frame in the program, and are left out"
	# gprof prints hundredths of a second.
	assert_between -0.011 "$(gprof -b -p "$PROGRAM" | awk -v due="$(weight_where 'index(F["stack_loc"], "/stacks@")')" \
		'$1 ~ /^[0-9.]+$/ { sum = $2 } END { printf "%.4f", sum - due / 1e9 }')" 0.011
	run -3 pi-export gmon --strict -O gmon.out < <(known_rows "$PROGRAM" && rows 'cpu-clock|1|1|[kernel]@ab+0x1')
	assert_output --partial '1 of 1001 samples have no frame in the program'
	run -3 pi-export gmon "$PROGRAM-static" <rows
	assert_output --partial 'no sample is in'
	run -3 pi-export gmon < <(stack_rows)
	assert_output --partial 'the input has no locations'
	run -3 pi-export gmon named <rows
	assert_output 'pi-export: cannot read named: not an ELF file'
}

@test "trace: a slice for each process, and an instant for each exec" {
	build_rows | shuf | pi-export trace --redact >t.json
	run -0 jq -r '.traceEvents[] | select(.cat // "" | startswith("process")) |
		[.ph, .pid, .name, .ts, .dur, .cat, .args.ppid, .args.status] | join(" ")' t.json
	assert_output "$(printf '%s\n' 'X 10 make 100000000 10000000 process,failed 1 2' \
		'X 11 cc 101000000 4000000 process 10 0' 'X 12 as 102000000 1000000 process 11 0' \
		'X 11 cc 106000000 2000000 process,failed 10 SIGSEGV' 'B 13 cache 107000000  process 11 ')"
	assert_equal "$(jq '[.traceEvents[] | select(.ph == "i" and .name == "exec")] | length' t.json)" 5
	refute grep -q hunter2 t.json
	assert_equal "$(pi-export trace </dev/null | jq -c .traceEvents)" '[]'
}

@test "trace: machines are kept apart, and names are text" {
	rows 'machine|pid|time|action|signal|comm' "a|5|1|exec|-|${ODD_NAMES[1]}" "b|5|2|exec|-|${ODD_NAMES[2]}" \
		'b|-|3|signal|SIGINT|-' | pi-export trace >t.json
	run -0 jq -r '.traceEvents[] | select(.ph == "B" or .name == "signal") | "\(.pid) \(.args.signal // .name)"' t.json
	assert_output "$(printf '%s\n' '4194304 SIGINT' "5 ${ODD_SHOWN[1]}" "4194309 ${ODD_SHOWN[2]}")"
}

@test "trace: a real job's slices add up to its elapsed times" {
	pi-watch -O rows -e fork,exec,exit -- sh -c 'for i in 1 2 3; do /bin/true; done; (/bin/false; :); :'
	assert_equal "$(pi-export trace <rows | jq -r '[.traceEvents[] | select(.ph == "X") | .dur] | "\(length) \(add)"')" \
		"$(by_name 'F["action"] == "exit" { n++; sum += F["elapsed"] } END { printf "%d %.0f", n, sum * 1e6 }' rows)"
}

# The edges as Graphviz lays them out, by the texts that it draws.
edges() {
	dot -Tjson | jq -r 'def drawn: [._ldraw_[]?.text // empty] | join(" "); .objects as $nodes | .edges[]? |
		"\($nodes[.tail] | drawn) \(.dir // "to") \($nodes[.head] | drawn): \(drawn)"' | sort
}

has_two_children() {
	(($(pgrep -c -P "$PID" -x "$1" || true) == 2))
}

# bats test_tags=extra
@test "dot: pi-ps as a tree" {
	spawn sh -c 'sleep 100 & sleep 100 & wait'
	eventually has_two_children sleep
	pi-ps --descendants "$PID" | pi-export dot >graph
	assert_equal "$(edges <graph)" "$(pgrep -P "$PID" | sed "s/.*/sh $PID to sleep &: /" | sort)"
	assert_equal "$(dot -Tplain graph | grep -c ^node)" 3
	rows 'pid|ppid|comm|args' "1|0|&lt;${ODD_NAMES[1]}|$(printf '&%.0s' {1..20000})" "2|1|${ODD_NAMES[2]}|\\\\" |
		pi-export dot >graph
	assert_equal "$(edges <graph)" "&lt;${ODD_SHOWN[1]} 1 to ${ODD_SHOWN[2]} 2: "
}

# bats test_tags=extra
@test "dot: who talks to whom, with each connection once" {
	rows 'pid|comm|fd|mode|type|peer_pid|peer_fd|peer_comm' '1|web|3|rw|tcp|2|7|db' '1|web|4|rw|tcp|2|8|db' \
		'2|db|7|rw|tcp|1|3|web' '2|db|8|rw|tcp|1|4|web' '3|log|0|r|pipe|2|1|db' '4|idle|0|r|file|-|-|-' >input
	assert_equal "$(pi-export dot <input | edges)" $'db 2 to log 3: pipe\nweb 1 both db 2: tcp ×2'
	run -2 pi-export dot < <(pi-fd $$)
	assert_output "pi-export: the input has no column 'peer_pid'; pi-fd --peers adds it"
	require_own_pids
	spawn sh -c 'sleep 100 | cat'
	eventually has_two_children 'sleep|cat'
	pi-ps --descendants "$PID" | pi-fd --peers -w 'peer_comm~^(cat|sleep)$' -w 'fd<2' | pi-export dot | edges >found
	assert_equal "$(cat found)" "sleep $(pgrep -P "$PID" sleep) to cat $(pgrep -P "$PID" cat): pipe"
}

@test "a missing column is named, and binary formats stay off a terminal" {
	for format in folded pprof callgrind gmon; do
		run -2 pi-export "$format" < <(pi-ps $$)
		assert_output --regexp "^pi-export: the input has no column 'stack'; pi-prof"
	done
	run -2 script -qec 'echo a 1 | pi-export pprof' /dev/null
	assert_output --partial 'not for a terminal'
	run -0 script -qec 'echo a 1 | pi-export folded' /dev/null
}

# bats test_tags=extra
@test "dot: characters that XML forbids leave the SVG valid" {
	printf 'pid\tppid\tcomm\targs\n2\t1\ta\xef\xbf\xbeb\t\xef\xbf\xbf\n' | pi-export dot | dot -Tsvg >d.svg
	xmllint --nonet --noout d.svg
	grep -qF 'a\xef\xbf\xbeb' d.svg
}
