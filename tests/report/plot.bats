# pi-plot heat, timeline and chart
# shellcheck disable=SC2016,SC2154 # scripts for the page; "run" sets stderr

load ../helpers
load pictures

# Loads sweep up a table, and stores hit two words of the heap that lie a terabyte apart.
access_rows() {
	awk -v OFS='\t' 'BEGIN {
		print "pid", "time", "source", "op", "addr", "region", "period", "data_sym"
		for (i = 0; i < 3000; i++) {
			time = sprintf("%.3f", 100 + i / 1000)
			print 7, time, "timer", "load", sprintf("0x%x", 65536 + i * 64), "/bin/app", 3000, "table"
			print 7, time, "timer", "store", i % 2 ? "0x500000" : "0x10000500000", "[heap]", 1000, "-"
		}
		print 7, 101, "timer", "load", "-", "-", 1000, "-"
	}'
}

# cells FILE BAND: a line of column, row and hue for each.
cells() {
	query "$1" "$(group "$2")/g[@class='cells']/path" | perl -ne '($red, $blue) = map hex, /#(..)..(..)/;
		print "$1 $2 ", $blue > $red ? "blue" : "orange", "\n" while /M(\d+) (\d+)h1/g' | sort -k1,1n -k2,2n
}

legend() {
	query "$1" '//g[@class="legend"]//text/text()'
}

@test "heat: a band for each variable or region, with gaps closed and stores told apart" {
	access_rows | pi-plot heat >h.svg
	assert_equal "$(figures h.svg table)" '3000 samples, 9 ms, pid 7'
	assert_equal "$(figures h.svg '[heap]')" '3000 samples, 3 ms, pid 7'
	assert_equal "$(cells h.svg '[heap]' | cut -d' ' -f2- | sort -u)" $'0 orange\n1 orange'
	assert_equal "$(query h.svg "count(//path[@class='gaps'])")" 1
	cells h.svg table >sweep
	assert_equal "$(cut -d' ' -f3 sweep | sort -u)" blue
	sort -c -s -k2,2n sweep
	assert_between 64 "$(tail -n1 sweep | cut -d' ' -f2)" 127
	grep -q '1 more with no address' h.svg
	access_rows | shuf | pi-plot heat | cmp - h.svg
}

@test "heat: processes are kept apart, and the lightest bands share a row" {
	rows 'pid|tid|time|addr|region|count' '1|1|5|0x10|[anon]|8' '2|2|5|0x10|[anon]|4' \
		'2|3|6|0x20|/lib/a|2' '2|3|6|0x30|/lib/b|1' '2|3|6|zz|/lib/b|1' >input
	run -3 pi-plot heat -n 2 -O h.svg <input
	assert_output "pi-plot: line 6: 'zz' is not an address"
	assert_equal "$(query h.svg '//g[@id="bands"]/g/title/text()' | paste -sd'|')" \
		'[anon]|8 samples, pid 1|[anon]|4 samples, pid 2|2 others|3 samples'
	head -n5 input | pi-plot heat --by tid >h.svg
	assert_equal "$(figures h.svg 'tid 3')" '3 samples, pid 2'
}

@test "heat: memory that is no variable has a band for its type" {
	rows 'pid|time|addr|region|data_sym|data_type|count' '1|5|0x10|/bin/app|first|Order|8' \
		'1|5|0x1000|[heap]|-|Order|4' '1|6|0x2000|[heap]|-|Node|2' '1|6|0x3000|[heap]|-|-|3' >input
	titles() { query h.svg '//g[@id="bands"]/g/title/text()' | sed 's/ samples.*//' | paste -sd'|'; }
	pi-plot heat <input >h.svg
	assert_equal "$(titles)" 'first|8|Order|4|Node|2|[heap]|3'
	pi-plot heat --by data_type <input >h.svg
	assert_equal "$(titles)" 'Order|12|Node|2|[unknown]|3'
}

@test "heat: the label of a site in a stripped file keeps its address" {
	rows 'pid|time|addr|alloc_site' '1|5|0x1000|[liblzma.so.5.4.1+0x158f8]' \
		'1|5|0x2000|[liblzma.so.5.4.1+0x158e2]' '1|6|0x3000|[xz+0x1262]' | pi-plot heat >h.svg
	assert_equal "$(query h.svg '//g[@id="bands"]/g/text/text()' | paste -sd'|')" \
		'+0x158f8]|[liblzma.so.5.…|+0x158e2]|[liblzma.so.5.…|[xz+0x1262]'
}

@test "heat: a site that is hot in samples with no address is named" {
	rows 'pid|time|addr|alloc_site|count' '1|5|0x1000|drawn|29' '1|5|0x2000|hidden|1' \
		'1|6|-|drawn|10' '1|6|-|hidden|20' '2|6|-|hidden|5' '1|6|-|-|35' >input
	pi-plot heat <input >h.svg
	grep -F '>The bands leave out 25.0% of the whole, which went to hidden with no address.<' h.svg
	rows 'pid|time|addr|alloc_site|count' '1|5|0x1000|drawn|91' '1|6|-|hidden|9' | pi-plot heat >h.svg
	run -1 grep 'leave out' h.svg
}

@test "heat: a real program's hot table has the samples that pi-ibs printed" {
	require_perf
	pi-ibs -O rows --source timer -- "$FIXTURES/patterns" gather 300 >out
	pi-sym <rows | tee named | pi-plot heat >h.svg
	assert_regex "$(figures h.svg hot_table)" "^$(count_rows 'F["data_sym"] == "hot_table"' named) samples, "
}

# bars FILE: each one's label, depth, and start and end in tenths of the first one's width.
bars() {
	local i bar first='//g[@id="bars"]/g[1]'
	for ((i = 1; i <= $(query "$1" 'count(//g[@id="bars"]/g)'); i++)); do
		bar="//g[@id='bars']/g[$i]"
		query "$1" "concat($bar/text, '|', ($bar/text/@x - $first/text/@x) div 9, '|',
			round(10 * ($bar/rect/@x - $first/rect/@x) div $first/rect/@width), '|',
			round(10 * ($bar/rect/@x + $bar/rect/@width - $first/rect/@x) div $first/rect/@width),
			'|', $bar/g[@class='failed'])"
	done
}

@test "timeline: bars are under their parents, and failures are marked" {
	build_rows | pi-plot timeline --redact >t.svg
	run -0 bars t.svg
	assert_output "$(printf '%s\n' 'make all|0|0|10|exit 2' 'cc a.c|1|1|5|' 'as a.s|2|2|3|' \
		"cc b.c '--token=***'|1|6|8|SIGSEGV" 'cache|2|7|10|')"
	assert_equal "$(legend t.svg | paste -sd,)" 'cc ×2: 4 s,make ×1: 4 s,cache ×1: 3 s,as ×1: 1 s,failed ×2'
	assert_equal "$(figures t.svg cache)" 'pid 13, >3 s, no exit seen'
	build_rows | sort -r | pi-plot timeline --redact | cmp - t.svg
}

@test "timeline: exits alone will do, and a limit keeps the failures" {
	build_rows | pi-plot timeline -w action=exit >t.svg
	assert_equal "$(bars t.svg | cut -d'|' -f2-4 | paste -sd' ')" '0|0|10 1|1|5 2|2|3 1|6|8'
	build_rows | pi-plot timeline -n 2 >t.svg
	assert_equal "$(bars t.svg | cut -d'|' -f5 | paste -sd,)" 'exit 2,SIGSEGV'
	grep -q '3 short ones are left out' t.svg
}

@test "timeline: parents that make a cycle lose no process" {
	rows 'pid|ppid|time|action' '1|2|5|exec' '2|1|5|exec' '3|3|6|exec' '4|1|x|exec' >input
	run -3 pi-plot timeline -O t.svg <input
	assert_output "pi-plot: line 5: 'x' is not a time in seconds"
	assert_equal "$(query t.svg 'count(//g[@id="bars"]/g)')" 3
}

@test "timeline: a real job" {
	pi-watch -O rows -- sh -c '/bin/true; (/bin/false; :); :'
	pi-plot timeline <rows >t.svg
	assert_equal "$(bars t.svg | sed 's/ -c[^|]*//' | cut -d'|' -f1,2,5 | paste -sd,)" \
		'sh|0|,true|1|,sh|1|,false|2|exit 1'
}

# curve FILE LABEL: its path, with each height as a value on the axis, which starts at 0.
curve() {
	local axis='(//g[@class="axis"])[1]'
	query "$1" "string($(group "$2")/path/@d)" | BOTTOM=$(query "$1" "string($axis/text[1]/@y)") \
		NEXT=$(query "$1" "string($axis/text[2]/@y)") STEP=$(query "$1" "string($axis/text[2])") \
		perl -pe 's/(?:([ML])[\d.]+ |(V))([\d.]+)/sprintf "%s%.0f ", $1 || $2,
			abs($ENV{BOTTOM} - 4 - $3) * $ENV{STEP} \/ ($ENV{BOTTOM} - $ENV{NEXT})/ge; s/ $//'
}

memory_rows() {
	rows 'pid|time|rss|comm' '1|10|1048576|a' '2|10|2097152|a' '3|10|1048576|b' '1|11|3145728|a' \
		'2|11|-|a' '1|12|2097152|a' '1|13|2097152|a' '1|20|8388608|a'
}

@test "chart: a line for each process, on an axis with its unit, broken where readings are missing" {
	memory_rows | pi-plot chart rss >c.svg
	assert_equal "$(legend c.svg | paste -sd,)" 'a pid 1,a pid 2,b pid 3'
	assert_equal "$(curve c.svg 'a pid 1')" 'M1 L3 L2 L2 M8'
	assert_equal "$(curve c.svg 'a pid 2')" M2
	assert_equal "$(query c.svg '//g[@class="axis"]/text[last()]/text()' | paste -sd,)" 'rss (MiB),time (s)'
	memory_rows | shuf | pi-plot chart rss --by comm -n 1 >c.svg
	assert_equal "$(curve c.svg a)" 'M3 L3 L2 L2 M8'
	grep -q 'The 1 lowest of 2 lines are left out' c.svg
	run -2 pi-plot chart comm < <(memory_rows)
	assert_output "pi-plot: cannot chart 'comm', which is no number"
}

@test "chart: one peak among a hundred thousand readings is drawn" {
	awk 'BEGIN { print "pid\ttime\tcalls"
		for (i = 0; i < 200000; i++) print i % 2 "\t" int(i / 2) "\t" (i == 77777 ? 88 : 1) }' |
		pi-plot chart calls >c.svg
	assert_equal "$(curve c.svg 'pid 1' | tr ' ' '\n' | grep -E 'M|V88')" $'M1\nV88'
	assert_between 1000 "$(wc -c <c.svg)" 100000
}

@test "chart: real rows of pi-ps and pi-stat, whose events have a panel each" {
	spawn sleep 100
	pi-ps -i 0.01 --count 3 "$PID" | pi-plot chart switch_rate >c.svg
	assert_equal "$(query c.svg 'count(//circle)')" 3
	grep -qF 'switch_rate (count/s)' c.svg
	require_perf
	pi-stat -i 0.02 -e task-clock,page-faults -- sleep 0.1 | pi-plot chart value >c.svg
	assert_regex "$(query c.svg '//g[@class="axis"]/text[last()]/text()' | grep -v ^time | paste -sd,)" \
		'^task-clock \((µ|m|)s\),page-faults \(count\)$'
}

# bats test_tags=extra
@test "in Chromium each is well formed, with odd names as text and no text on another" {
	require_program chromium
	{
		rows 'pid|ppid|time|action|addr|value|status|elapsed|data_sym|comm'
		for i in "${!ODD_NAMES[@]}"; do
			rows "$((i + 1))|$i|$((i + 5))|exit|0x7ffc1234567$i|-$i|SIGSEGV|1|${ODD_NAMES[i]}|${ODD_NAMES[i]}"
		done
	} >input
	for kind in heat 'timeline --width 600' 'chart value --by comm'; do
		# shellcheck disable=SC2086 # flags
		pi-plot $kind <input >p.svg
		run -0 browse p.svg layout 'print=document.querySelectorAll("script").length' \
			'print=[...document.querySelectorAll("g > title")].map(title => title.textContent).join("\n")'
		assert_line -n 0 0
		for name in "${ODD_SHOWN[@]}"; do
			assert_line "$name"
		done
	done
}
