# pi-top
# shellcheck disable=SC2154 # "run" sets stderr
# shellcheck disable=SC2094 # a file is read twice, and never written

load ../helpers

samples() {
	rows 'pid|sym|op|latency|period' '1|f|load|10|100' '1|g|store|-|500' '2|f|load|30|100' '2|f|store|-|300' '2|-|load|5|1000'
}

@test "groups are ranked, with percent weighted by period" {
	run -0 pi-top sym < <(samples)
	assert_rows 'sym|count|percent' '-|1|50.00' 'f|3|25.00' 'g|1|25.00'
	run -0 pi-top op,pid -n 2 < <(samples)
	assert_rows 'op|pid|count|percent' 'load|2|2|55.00' 'store|1|1|25.00'
}

@test "counts agree with sort and uniq" {
	seq 20000 | awk '{ print $1 "\tk" $1 * $1 % 1009 }' >input
	assert_equal "$(pi-top -H -o count,2 2 <input | sort)" \
		"$(cut -f2 input | sort | uniq -c | awk '{ print $1 "\t" $2 }' | sort)"
}

@test "its own output groups again, by count" {
	run -0 pi-top op < <(samples | cut -f1-3 | pi-top sym op)
	assert_rows 'op|count|percent' 'load|3|60.00' 'store|2|40.00'
	assert_equal "$(samples | pi-top sym op --sum period | pi-top op)" "$(samples | pi-top op)"
	assert_equal "$(samples | pi-top op period | pi-top op)" "$(samples | pi-top op)"
}

@test "--sum adds exactly, ranks, and leaves the unknown unknown" {
	run -0 pi-top sym --sum latency --sum period < <(samples)
	assert_rows 'sym|count|percent|latency|period' 'f|3|88.89|40|500' '-|1|11.11|5|1000' 'g|1|0.00|-|500'
	run -0 pi-top -H comm --sum rss,cpu_time < <(rows 'comm|rss|cpu_time' \
		'a|18446744073709551615|0.1' 'a|1|0.200000')
	assert_rows 'a|2|100.00|18446744073709551616|0.300000'
}

@test "-w picks input rows, or groups by their results" {
	run -0 pi-top -H sym -w op=store < <(samples)
	assert_rows 'g|1|62.50' 'f|1|37.50'
	run -0 pi-top -H sym -w 'count>1' < <(samples)
	assert_rows 'f|3|25.00'
	run -1 pi-top -H sym -w op=prefetch < <(samples)
	run -2 pi-top -H sym -w op=none < <(samples)
}

@test "with no column it takes the most telling ones" {
	assert_equal "$(samples | pi-top)" "$(samples | pi-top sym)"
	run -0 pi-top -H < <(printf '%s\n' sleep time sleep size)
	assert_rows 'sleep|2|50.00' 'size|1|25.00' 'time|1|25.00'
}

@test "a header that sort has moved, and tables with other orders, change nothing" {
	assert_equal "$(samples | sort | pi-top sym)" "$(samples | pi-top sym)"
	run -0 pi-top -H sym < <(rows 'pid|sym' '1|f' 'sym|pid|op' 'f|2|load' 'g|2|load')
	assert_rows 'f|2|66.67' 'g|1|33.33'
	run -0 pi-top -H comm < <(seq 300000 | sed 's/$/\tx/' && rows 'pid|comm' '1|x')
	assert_rows 'x|300001|100.00'
}

@test "a missing column names the applet that adds it" {
	run -2 pi-top data_sym < <(samples)
	assert_output "pi-top: the input has no column 'data_sym'; pi-sym adds it"
	run -2 pi-top sym < <(samples | tail -n +2)
	assert_output --partial "without a header, columns go by number"
	run -2 pi-top sym --sum op < <(samples)
}

@test "periods of two units get a note, and a negative weight is a bad line" {
	rows 'event|period|sym|bytes' 'task-clock|30|f|1' 'off-cpu|10|g|-2' 'cycles|60|h|3' >input
	run -0 --separate-stderr pi-top sym <input
	assert_equal "$stderr" "pi-top: rows of nanoseconds and of cycles are added together; -w can choose one event"
	run -3 pi-top --strict sym <input
	run -0 pi-top -H sym -w 'event!=cycles' <input
	assert_rows 'f|1|75.00' 'g|1|25.00'
	run -0 pi-top -H sym --sum bytes -o sym,bytes <input
	assert_rows 'h|3' 'f|1' 'g|-2'
	run -3 pi-top -H sym < <(rows 'sym|count' 'f|2' 'g|-1')
	assert_rows "pi-top: line 3: '-1' is not a number of 0 or more" 'f|2|100.00'
}

@test "a bad number costs its own line" {
	run -3 --separate-stderr pi-top -H sym < <(rows 'sym|period' 'f|1' 'f|1,5' 'g|3')
	assert_rows 'g|1|75.00' 'f|1|25.00'
	assert_equal "$stderr" "pi-top: line 3: '1,5' is not a number"
}

@test "control characters in the input never reach the output" {
	run -0 pi-top -H comm < <(printf 'comm\n\033[2Jé\377 and more text\n')
	assert_rows '\x1b[2Jé\xff and more text|1|100.00'
}

@test "a terminal shows the numbers first, and empty input is no failure" {
	run -0 pi-top --format table -n1 sym < <(samples)
	assert_output $'count  percent  sym\n    1    50.00  -'
	run -0 pi-top sym </dev/null
	assert_output ""
}

@test "texts that happen to be names of columns are rows" {
	run -0 pi-top -H -o comm,count comm < <(rows 'comm|user' 'time|user' 'comm|comm' 'a|b')
	assert_rows 'a|1' 'comm|1' 'time|1'
	assert_equal "$(samples | sort | pi-top)" "$(samples | pi-top)"
}

@test "--avg and --max pass over the unknown, and leave the weight alone" {
	run -0 pi-top sym --max latency --avg latency,period < <(samples)
	assert_rows 'sym|count|percent|avg_latency|avg_period|max_latency' '-|1|50.00|5.00|1000.00|5' \
		'f|3|25.00|20.00|166.67|30' 'g|1|25.00|-|500.00|-'
	run -0 pi-top -H comm --max nice --avg nice,cpu_time --max cpu_time < <(rows 'comm|nice|cpu_time' \
		'a|-7|0.1' 'a|-|-' 'a|-2|0.000003')
	assert_rows 'a|3|100.00|-4.50|0.050002|-2|0.100000'
	run -2 pi-top sym --avg op < <(samples)
	assert_output "pi-top: --avg op: that is no number"
}

@test "-w and -s take a mean, and -w its column's rows" {
	run -0 pi-top -H -o sym --avg latency -s -avg_latency -w 'avg_latency>0' sym < <(samples)
	assert_rows f -
	run -0 pi-top -H -o sym,avg_latency --avg latency -w 'latency>10' sym < <(samples)
	assert_rows 'f|30.00'
	run -0 pi-top --json -n1 --avg latency --max latency < <(rows 'user|latency' 'a|1' 'a|2')
	assert_output '{"user":"a","count":2,"percent":100.00,"avg_latency":1.50,"max_latency":2}'
}

@test "--min-percent keeps the shares of the rest" {
	run -0 pi-top -H op pid --min-percent 15% < <(samples)
	assert_rows 'load|2|2|55.00' 'store|1|1|25.00' 'store|2|1|15.00'
	run -2 pi-top sym --min-percent 101 < <(samples)
	assert_output --partial "expected a percentage from 0 to 100"
}

before_and_after() {
	rows 'sym|period' 'same|20' 'shrank|50' 'gone|20' 'grew|10' >before
	rows 'period|sym' '40|same' '70|shrank' '80|grew' '10|new' >after
}

@test "--diff gives both shares, the greatest change first" {
	before_and_after
	run -0 pi-top sym --diff before <after
	assert_rows 'sym|count|percent|before_percent|change' 'grew|1|40.00|10.00|30.00' \
		'gone|0|0.00|20.00|-20.00' 'shrank|1|35.00|50.00|-15.00' 'new|1|5.00|0.00|5.00' \
		'same|1|20.00|20.00|0.00'
	run -0 pi-top -H -o sym,period --sum period --diff <(cat before) --min-percent 20 -w 'change<=0' <after
	assert_rows 'gone|-' 'shrank|70' 'same|40'
}

@test "--diff takes a saved table's shares as they stand, on either side" {
	before_and_after
	pi-top sym <before >before.top
	pi-top sym <after >after.top
	expected=$(pi-top sym --diff before <after)
	assert_equal "$(pi-top sym --diff before.top <after)" "$expected"
	assert_equal "$(pi-top sym --diff before.top <after.top)" "$expected"
	assert_equal "$(pi-top sym --diff <(cat before.top before.top) <after)" "$expected"
	run -0 pi-top -H -o sym,before_percent -w 'before_percent>0' --diff <(head -n2 before.top) <after
	assert_rows 'shrank|50.00'
	assert_equal "$(pi-top -w 'sym~^s' --diff before.top <after)" "$(pi-top -w 'sym~^s' --diff before <after)"
}

@test "--fail-above names what has grown, whatever is shown" {
	before_and_after
	run -0 pi-top sym --diff before --fail-above 30 <after
	run -3 --separate-stderr pi-top -H -o sym -s change -n1 sym --diff before --fail-above 4.5 <after
	assert_output gone
	assert_equal "$stderr" "pi-top: 10.00% grew to 40.00%, by more than 4.5: grew
pi-top: 0.00% grew to 5.00%, by more than 4.5: new"
	run -2 pi-top sym --fail-above 5 <after
}

@test "a comparison with nothing fails, and a message names the file that it is about" {
	before_and_after
	rows sym >only-header
	for empty in /dev/null only-header; do
		run -3 pi-top sym --diff before --fail-above 5 <"$empty"
		assert_output "pi-top: the input has nothing to compare"
	done
	run -3 pi-top sym --diff /dev/null <after
	assert_output "pi-top: /dev/null: there is nothing to compare with"
	run -3 pi-top sym --diff absent <after
	assert_output "pi-top: cannot read absent: No such file or directory"
	rows 'pid|loc' '1|-' >unnamed
	run -2 pi-top sym --diff unnamed <after
	assert_output "pi-top: unnamed: the input has no column 'sym'; pi-sym adds it"
	rows 'f|many' >>before
	run -3 pi-top sym --diff before <after
	assert_line "pi-top: before: line 6: 'many' is not a number"
	assert_line --partial $'grew\t1\t40.00\t10.00'
}

timed() {
	rows 'time|pid|sym' '1700000039.999999|1|f' '1700000040.000000|1|g' '1700000050|1|g' '1700000099.5|2|f' \
		'1700000220.25|2|h'
}

@test "-i gives a table for each window, from rows in any order" {
	timed >input
	run -0 pi-top -i 1m sym <input
	assert_rows 'time|sym|count|percent' '1699999980.000000|f|1|100.00' '1700000040.000000|g|2|66.67' \
		'1700000040.000000|f|1|33.33' '1700000220.000000|h|1|100.00'
	sort -k3 input >sorted
	assert_equal "$(pi-top -i 60 <sorted)" "$output"
	assert_equal "$(pi-top sym <<<"$output")" "$(pi-top sym <input)"
	run -0 pi-top -i 60 sym pid <input
	assert_line -n 0 "$(rows 'pid|time|sym|count|percent')"
}

@test "rows that hop between many windows add up as they do in order" {
	awk -v OFS='\t' 'BEGIN { print "time", "tid", "sym", "stack"
		srand(1)
		for (i = 0; i < 5000; i++) {
			time = int(300 * rand() ^ 3)
			sym = "f" int(20 * rand())
			print time, i % 7, sym, "main;" sym
		} }' >input
	expected=$(awk -v OFS='\t' 'NR > 1 { key = $1 ".000000" OFS $3; rows[key]++; tids[key] += !seen[key, $2]++ }
		END { for (key in rows) print key, rows[key], tids[key] }' input | sort)
	assert_equal "$(pi-top -H -i 1 sym --distinct tid <input | cut -f1-3,5 | sort)" "$expected"
	assert_equal "$(pi-top -H -i 1 --inclusive -o time,sym,count <input | grep -v main | sort)" "$(cut -f1-3 <<<"$expected")"
	assert_equal "$(pi-top -H -i 1 sym --total --sum tid <input | awk '/total/ { sum += $5 } END { print sum }')" \
		"$(awk '{ sum += $2 } END { print sum }' input)"
}

@test "-n and -s apply within each window, and people get a header for each" {
	timed >input
	run -0 pi-top -i 60 -H -o sym -n1 sym <input
	assert_rows f g h
	run -0 pi-top -i 60 -H -o sym -n1 -s count sym <input
	assert_rows f f h
	run -0 pi-top -i 60 --format table -o count,sym -n1 sym <input
	assert_output $'count  sym\n    1  f\ncount  sym\n    2  g\ncount  sym\n    1  h'
}

@test "-i prints a stream's window while the stream is open, even if it is idle" {
	mkfifo in
	exec 8<>in
	rows 'time|sym' '100.0|f' '100.1|f' >&8
	observe out bash -c 'exec pi-top -i 0.5 sym <in 8>&-'
	eventually grep -q ^100 out
	rows '200.0|g' >&8
	exec 8>&-
	finish "$OBSERVER"
	assert_equal "$status $(<out)" "0 $(rows 'time|sym|count|percent' '100.000000|f|2|100.00' '200.000000|g|1|100.00')"
}

@test "-i goes by the clock where a stream has no time, and refuses a file with none" {
	first=$(date +%s)
	run -0 pi-top -H -i 1 -o time sym < <(rows sym f)
	assert_between "$first" "$output" "$(date +%s)"
	samples >input
	run -2 pi-top -i 1 sym <input
	assert_output --partial "the input has no column 'time'; pi-prof,"
	run -3 --separate-stderr pi-top -H -i 1 sym < <(rows 'time|sym' '12:00|f' '5|g')
	assert_rows '5.000000|g|1|100.00'
	assert_equal "$stderr" "pi-top: line 2: '12:00' is not a time in seconds"
}

@test "-i keeps every sample of a live profile" {
	require_perf
	pi-prof -q -- "$FIXTURES/stacks" split 150 2>/dev/null | pi-sym | tee named | pi-top -i 100ms sym >windows
	assert_between 5 "$(pi-top -H time <windows | wc -l)" 1000
	assert_equal "$(pi-top -o sym,count -s sym sym <windows)" "$(pi-top -o sym,count -s sym sym <named)"
}

@test "flags that do not go together are refused" {
	for flags in '--tree --inclusive' '--callers f --callees f' '--inclusive --sum period' \
		'--tree --diff x' '--sharing --diff x' '--within 1' '-i 1 time' '--avg latency,latency'; do
		# shellcheck disable=SC2086 # several words
		run -2 --separate-stderr pi-top $flags < <(rows 'time|stack|latency|period' '1|f|1|1')
		assert_output ""
	done
}

@test "the manual has the columns of every view" {
	for flags in '-i 1' '--diff x' '--diff x --absolute' --inclusive --tree --sharing; do
		# shellcheck disable=SC2086 # several words
		for column in $(pi-top $flags -H -o help | cut -f1 | grep -vx machine); do
			grep -qE "^\.It Cm (.* )?$column( |$)" "$STAGE/man/pi-top.1" || fail "$flags -o $column"
		done
	done
}

@test "snapshots of held memory that are added together are said to be" {
	rows 'pid|time|event|period|stack' '1|10|live|5|a' '2|11|live|5|a' >once
	rows '1|12|live|7|a' | cat once - >twice
	run -0 pi-top -H -o count stack <once
	assert_output 2
	run -0 pi-top -H -o count time <twice
	assert_output $'1\n1\n1'
	for report in 'pi-top stack' 'pi-plot flame' 'pi-export pprof'; do
		run -0 "${report% *}" "${report#* }" -O out <twice
		assert_output --partial 'what was held at several times is added together'
	done
}

@test "--min and --distinct pass over the unknown" {
	run -0 pi-top sym --max latency --min latency --distinct pid,op,latency < <(samples)
	assert_rows 'sym|count|percent|min_latency|max_latency|distinct_pid|distinct_op|distinct_latency' \
		'-|1|50.00|5|5|1|1|1' 'f|3|25.00|10|30|2|2|2' 'g|1|25.00|-|-|1|1|0'
	seq 20000 | awk '{ print $1 "\tk" $1 % 13 "\tv" $1 * $1 % 1009 }' >input
	assert_equal "$(pi-top -H -o 2,distinct_3 2 --distinct 3 <input | sort)" \
		"$(cut -f2,3 input | sort -u | cut -f1 | uniq -c | awk '{ print $2 "\t" $1 }')"
}

@test "--total is of all the rows, and comes last whatever is shown" {
	run -0 pi-top pid sym --total --sum period --avg latency --min latency --distinct op -s period -n 1 < <(samples)
	assert_rows 'pid|sym|count|percent|period|avg_latency|min_latency|distinct_op' '1|f|1|5.00|100|10.00|10|1' \
		'-|[total]|5|100.00|2000|15.00|5|2'
	run -0 pi-top -H pid --total -w op=load < <(samples)
	assert_rows '2|2|91.67' '1|1|8.33' '[total]|3|100.00'
	run -0 pi-top -H --inclusive --total -o sym,count,percent <<<$'a;b 3\na 1'
	assert_rows 'a|4|100.00' 'b|3|75.00' '[total]|4|100.00'
	timed >input
	run -0 pi-top -H -i 60 --total -o sym,count -w 'count>1' sym <input
	assert_rows '[total]|1' 'g|2' '[total]|3' '[total]|1'
	run -2 pi-top --sharing --total <input
}

@test "a total is not counted again, and a key that looks like one is" {
	assert_equal "$(samples | pi-top sym op --sum period --total | pi-top op)" "$(samples | pi-top op)"
	assert_equal "$(pi-top stack --total <<<'a;b 3' | pi-export folded)" 'a;b 3'
	run -0 pi-top -H comm < <(rows 'pid|comm' '1|[total]' | pi-top comm --total)
	assert_rows '\x5btotal]|1|100.00'
}

@test "a file in place of a column gets a message, whatever stdin is" {
	samples | tee saved >saved.tsv
	mkfifo idle
	exec 8<>idle
	for stdin in /dev/null saved idle; do
		run -2 timeout 60 pi-top sym saved.tsv <"$stdin"
		assert_line -n 0 "pi-top: 'saved.tsv' is a file, not a column; rows come on stdin: pi-top COLUMN... <saved.tsv"
	done
	for stdin in /dev/null saved; do
		for file in saved /absent/log; do
			run -2 pi-top "$file" <"$stdin"
			assert_line -n 0 --partial "'$file' is a file"
		done
	done
	run -2 script -qec 'pi-top saved' /dev/null
	assert_output --partial "'saved' is a file"
	run -2 pi-top sym --diff saved saved.tsv <saved
	assert_output --partial 'each earlier run takes a --diff'
	touch sym
	run -0 pi-top -H saved sym < <(rows 'saved|sym' 'a|b')
	assert_rows 'a|b|1|100.00'
}

@test "a terminal shows periods in their unit, and a pipe their number" {
	rows 'event|period|sym' 'cpu-clock|1200000000|f' 'off-cpu|1632106|f' 'off-cpu|900000000|g' >waits
	run -0 script -qec 'pi-top sym --sum period --min period --total -s period <waits' /dev/null
	assert_equal "$(tr -d '\r' <<<"$output" | xargs)" \
		'count percent period min_period sym 1 42.82 900ms 900ms g 2 57.18 1.20s 1.6ms f 3 100.00 2.10s 1.6ms [total]'
	assert_equal "$(pi-top -H -o period -n 1 sym --sum period <waits)" 1201632106
	for case in 'event|live|1.1G' 'source|timer|1.20s' 'event|cycles|1201632106'; do
		IFS='|' read -r column event shown <<<"$case"
		run -0 pi-top -H --format table -o period sym --sum period < <(rows "$column|period|sym" "$event|1201632106|f")
		assert_output "$shown"
	done
	rows 'page-faults|1|f' >>waits
	run -0 pi-top -qH --format table -o period -n 1 sym --sum period <waits
	assert_output 1201632107
}
