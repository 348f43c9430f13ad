# pi-plot flame, and what all pictures share
# shellcheck disable=SC2016,SC2154 # scripts for the page; "run" sets stderr

load ../helpers
load pictures

# place FILE NAME: the box's start and width in percent, and its depth.
place() {
	local box all
	box="$(group "$2")/rect" all="$(group all)/rect"
	query "$1" "concat(round(100 * ($box/@x - $all/@x) div $all/@width), ' ',
		round(100 * $box/@width div $all/@width), ' ', ($all/@y - $box/@y) div 16)"
}

@test "boxes are as wide as their periods, and above their callers" {
	stack_rows | pi-plot flame --title 'A <title>' >f.svg
	assert_equal "$(place f.svg draw)" '0 50 2'
	assert_equal "$(place f.svg fill)" '0 40 4'
	assert_equal "$(place f.svg parse)" '50 50 2'
	assert_equal "$(figures f.svg all)" '5 samples, 10 ms, 100.00%'
	assert_equal "$(figures f.svg parse)" '2 samples, 5 ms, 50.00%'
	assert_equal "$(query f.svg 'string(//text[@id="title"])')" 'A <title>'
	stack_rows | sort | pi-plot flame --title 'A <title>' | cmp - f.svg
}

@test "--reverse, --by, -w and --min-percent" {
	stack_rows | pi-plot flame --reverse >f.svg
	assert_equal "$(place f.svg read)" '50 50 -1'
	stack_rows | pi-plot flame --by comm,tid >f.svg
	assert_equal "$(place f.svg 'tid 8')" '50 50 2'
	stack_rows | pi-plot flame -w comm=worker >f.svg
	assert_equal "$(place f.svg fill)" '0 80 4'
	stack_rows | pi-plot flame --min-percent 45 >f.svg
	assert_equal "$(query f.svg 'count(//g[@id="frames"]/g)')" 4
	grep -q 'Boxes of up to 40% are left out' f.svg
	run -1 pi-plot flame -w comm=none < <(stack_rows)
}

@test "stacks end in the field where that is known, or in the columns of --leaf" {
	rows 'stack|stack_loc|field|region' \
		'main;copy|/bin/app+0x10;/lib/libc.so.6+0x20|Order.price|[heap]' \
		'main;copy|/bin/app+0x10;/lib/libc.so.6+0x20|Pair<[u8; 2]>.a|[heap]' \
		'main;copy|/bin/app+0x10;/lib/libc.so.6+0x20|-|[anon]' \
		'main;sum|/bin/app+0x10;+0x30|Node.next|[heap]' >accesses
	pi-plot flame <accesses >f.svg
	assert_equal "$(place f.svg copy), $(place f.svg Order.price)" '0 75 2, 0 25 3'
	assert_equal "$(place f.svg 'Pair<[u8; 2]>.a'), $(place f.svg Node.next)" '25 25 3, 75 25 3'
	assert_equal "$(query f.svg 'count(//g[@id="frames"]/g)')" 7
	assert_equal "$(query f.svg '//g[@class="legend"]/g/text/text()' | paste -sd,)" 'function,in a library,data'
	pi-plot flame --reverse <accesses >f.svg
	assert_equal "$(place f.svg Node.next), $(place f.svg sum)" '0 25 -1, 0 25 -2'
	pi-plot flame --leaf region,field -w 'stack~copy' <accesses >f.svg
	assert_equal "$(place f.svg '[heap]'), $(place f.svg Order.price)" '33 67 3, 33 33 4'
	run -2 pi-plot flame --leaf absent <accesses
	assert_output --partial absent
	run -2 pi-plot heat --leaf field <accesses
	assert_output --partial 'heat takes no --leaf'
}

@test "--diff compares shares, and shows what has gone" {
	printf '%s\n' 'main;gone 20' 'main;same 50' 'main;slow 30' >before
	printf '%s\n' 'main;new 2' 'main;same 5' 'main;slow 3' | pi-plot flame --diff before >f.svg
	assert_equal "$(figures f.svg gone)" '0 samples, 0.00%, was 20.00% (-20.00)'
	assert_equal "$(figures f.svg new)" '2 samples, 20.00%, was 0.00% (+20.00)'
	assert_equal "$(place f.svg gone), $(place f.svg new), $(place f.svg same)" '0 10 2, 10 10 2, 20 50 2'
	for pair in 'new|share grew' 'gone|share shrank' 'same|no change'; do
		assert_equal "$(query f.svg "string($(group "${pair%|*}")/@fill)")" \
			"$(query f.svg "string(//g[@class='legend']/g[starts-with(text, '${pair#*|}')]/@fill)")"
	done
	run -3 pi-plot flame --diff absent <before
	assert_output 'pi-plot: cannot read absent: No such file or directory'
	run -3 pi-plot flame --diff /dev/null <before
	assert_output 'pi-plot: /dev/null has no rows to compare with'
}

@test "--absolute compares weights, and leaves grey what is within the sampling error" {
	timed() {
		rows 'stack|event|period|count' "main;slow|cpu-clock|1000000|$1" "main;same|cpu-clock|1000000|$2" \
			"main;fast|cpu-clock|1000000|$3"
	}
	timed 100 95 300 >before
	timed 300 105 100 | pi-plot flame --diff before --absolute >f.svg
	assert_equal "$(figures f.svg slow)" '300 samples, 300 ms, was 100 ms (+200 ms ± 65.8 ms)'
	assert_equal "$(place f.svg fast), $(place f.svg same), $(place f.svg slow)" '0 40 2, 40 20 2, 60 40 2'
	for pair in 'slow|grew, by up to 200 ms' 'fast|shrank' 'same|within the sampling error'; do
		assert_equal "$(query f.svg "string($(group "${pair%|*}")/@fill)")" \
			"$(query f.svg "string(//g[@class='legend']/g[text = '${pair#*|}']/@fill)")"
	done
	timed 400 190 600 | pi-plot flame --diff before --diff <(timed 300 95 300) --absolute >f.svg
	assert_equal "$(figures f.svg slow)" '400 samples, 400 ms, was 200 ms (+200 ms ± 73.6 ms)'
	run -3 pi-plot flame --diff before --absolute <<<'main;slow 3'
	assert_output --regexp '^pi-plot: cannot compare the earlier nanoseconds with counts'
	run -3 pi-plot flame --diff before --absolute </dev/null
	run -2 pi-plot flame --absolute <before
}

@test "folded stacks, with blanks and digits in names, and a bad line that costs only itself" {
	printf '%s\r\n' 'Profile of a run' '' 'start;a 12 b 3' '# a remark' 'start;no count' \
		'start;f<[u8%3B 2]>  0.5 ' '12 0.5' >folded
	run -3 --separate-stderr pi-plot flame -O f.svg <folded
	assert_equal "$stderr" "$(printf 'pi-plot: line %d: a folded stack ends in a blank and a number\n' 1 5)"
	assert_equal "$(figures f.svg 'a 12 b')" '3 samples, 75.00%'
	assert_equal "$(figures f.svg 'f<[u8; 2]>')" '0.5 samples, 12.50%'
	assert_equal "$(figures f.svg 12)" '0.5 samples, 12.50%'
	{ echo 'Run number 3' && rows 'stack|count' 'a;b|3'; } | pi-plot flame >f.svg
	assert_equal "$(figures f.svg all)" '3 samples, 100.00%'
}

@test "locations get their objects back, and colour the names beside them" {
	rows stack '/a/app@ab+0x1;+0x2' '/b/lib@cd+0x1;+0x2' - | pi-plot flame >f.svg
	assert_equal "$(place f.svg app+0x2), $(place f.svg lib+0x2)" '33 33 2, 67 33 2'
	assert_equal "$(place f.svg '[unknown]')" '0 33 1'
	rows 'stack|stack_loc' 'main;read;sys|/app+0x1;/libc.so.6@ab+0x1;[kernel]@cd+0x1' | pi-plot flame >f.svg
	assert_equal "$(query f.svg '//g[@class="legend"]//text/text()')" $'function\nin a library\nin the kernel'
}

# bats test_tags=extra
@test "in Chromium a click zooms, and Escape or the link undoes it" {
	require_program chromium
	{ stack_rows && rows '7|7|101|app|cpu-clock|10000|main;parse;tiny_function'; } | pi-plot flame >f.svg
	width() { echo "print=Math.round(100 * box('$1').getBoundingClientRect().width / \$('#frames').getBBox().width)"; }
	run -0 browse f.svg layout click=parse "$(width parse)" "$(width draw)" "$(width main)" \
		'click=#reset' "$(width parse)" click=fill "$(width fill)" key=Escape "$(width fill)" \
		click=parse click=tiny_function 'print=box("tiny_function").querySelector("text").textContent' \
		hover=main 'print=$("#details").textContent' layout
	assert_output "$(printf '%s\n' 100 0 100 50 100 40 tiny_function '6 samples, 10 ms, 100.00%: main')"
}

# bats test_tags=extra
@test "in Chromium a search marks boxes, and counts recursion once" {
	require_program chromium
	{ stack_rows && rows '7|7|101|app|cpu-clock|10000000|operator[](int'; } | pi-plot flame >f.svg
	found='print=$("#found").textContent + " " + [...$("#frames").children].filter(group =>
		getComputedStyle(group.children[1]).fill != getComputedStyle(group).fill).length'
	run -0 browse 'f.svg?s=fill' "$found" key=Escape "$found" key=/ type=draw "$found" \
		'type=|^re' "$found" key=Escape 'click=#search' 'type=[](' "$found" layout
	assert_output "$(printf '%s\n' 'found: 20.00% 1' ' 0' 'found: 25.00% 2' 'found: 45.00% 4' 'found: 50.00% 1')"
}

# bats test_tags=extra
@test "in Chromium names are text, whatever they contain" {
	require_program chromium
	rows stack "${ODD_NAMES[@]}" | pi-plot flame --title "${ODD_NAMES[0]}" >f.svg
	run -0 browse f.svg "click=${ODD_SHOWN[0]}" key=Escape layout \
		'print=document.querySelectorAll("script").length' \
		'print=[...$("#frames").querySelectorAll("text")].map(text => text.textContent).join("\n")'
	assert_output "$(printf '%s\n' 1 all "${ODD_SHOWN[@]}")"
}

@test "many stacks, long names and endless depth stay under 5 MB, with the total kept" {
	awk 'BEGIN { long = sprintf("%300s", ""); gsub(/ /, "<", long)
		for (i = 0; i < 10000; i++) print "main;f" i % 100 ";" long i ";g;h", 1
		printf "deep"; for (i = 0; i < 200000; i++) printf ";r"; print " 10000" }' |
		pi-plot flame >f.svg
	assert_between 1000000 "$(wc -c <f.svg)" 4999999
	assert_equal "$(figures f.svg all)" '20000 samples, 100.00%'
	assert_equal "$(figures f.svg f99)" '100 samples, 0.50%'
}

@test "a real profile has the samples that pi-prof printed" {
	require_perf
	pi-prof -O rows -- "$FIXTURES/stacks" split 100 >out 2>errors
	pi-sym <rows | tee named | pi-plot flame >f.svg
	assert_regex "$(figures f.svg all)" "^$(count_rows 1 named) samples, "
	assert_regex "$(figures f.svg three_parts)" \
		"^$(count_rows 'F["stack"] ~ /^_start;.*;three_parts(;|$)/' named) samples, "
}

@test "events of different units are not mixed in silence" {
	rows 'event|period|stack' 'cpu-clock:u|5|a' 'off-cpu|5|b' 'page-faults|5|c' >input
	run -3 pi-plot flame --strict -O f.svg <input
	assert_output --partial 'rows of nanoseconds and of page-faults are added together'
	run -0 pi-plot flame --strict -O f.svg -w 'event!=page-faults' <input
	assert_equal "$(figures f.svg all)" '2 samples, 10 ns, 100.00%'
}

# hue FILE NAME: which of its colour's green and blue is the greater, and whether red beats both.
hue() {
	local fill
	fill=$(query "$1" "string($(group "$2")/@fill)")
	echo "$((16#${fill:3:2} > 16#${fill:5:2}))$((16#${fill:1:2} > 16#${fill:5:2}))"
}

@test "running, waiting for a CPU and blocked each have a tower, a colour and a key" {
	rows 'event|period|stack' 'cpu-clock|10|main;both' 'cpu-clock|10|main;compute' 'runqueue|20|main;both' \
		'runqueue|10|main;starve' 'off-cpu|50|main;sleep' >input
	for flag in --reverse --strict; do
		pi-plot flame "$flag" <input >f.svg
		assert_equal "$(figures f.svg '[running]')" '2 samples, 20 ns, 20.00%'
		assert_equal "$(figures f.svg '[waiting for a CPU]')" '2 samples, 30 ns, 30.00%'
		assert_equal "$(figures f.svg '[blocked]')" '1 sample, 50 ns, 50.00%'
		assert_equal "$(hue f.svg compute) $(hue f.svg starve) $(hue f.svg sleep)" '11 01 00'
		assert_equal "$(query f.svg "count($(group both))")" 2
		assert_equal "$(query f.svg 'count(//text[. = "running" or . = "waiting for a CPU" or . = "blocked"])')" 3
	done
	assert_equal "$(place f.svg starve)" '90 10 3'
	# Rows of one state are drawn as any others are.
	pi-plot flame -w event=off-cpu <input >f.svg
	assert_equal "$(place f.svg sleep)" '0 100 2'
}

@test "a missing column names what adds it, and leaves the output file alone" {
	echo mine >f.svg
	for case in 'flame|stack|pi-prof' 'heat|addr|pi-ibs' 'timeline|action|pi-watch' 'chart rss|time|pi-ps -i'; do
		IFS='|' read -r kind column adder <<<"$case"
		# shellcheck disable=SC2086 # an operand
		run -2 pi-plot $kind -O f.svg < <(pi-ps $$)
		assert_output --regexp "^pi-plot: the input has no column '$column'; .*$adder"
	done
	run -3 pi-plot flame -O f.svg < <(pi-ps --json $$)
	assert_equal "$(cat f.svg)" mine
}

@test "what does not fit is a usage error, and no rows make an empty picture" {
	for arguments in '' pie 'flame rows.tsv' 'heat --reverse' 'flame -n 3' chart 'flame --width 5' 'flame -o pid'; do
		# shellcheck disable=SC2086 # several words
		run -2 pi-plot $arguments </dev/null
	done
	run -2 script -qec 'pi-plot flame </dev/null' /dev/null
	assert_output --partial 'not for a terminal'
	for kind in flame heat timeline 'chart rss'; do
		# shellcheck disable=SC2086 # an operand
		pi-plot $kind </dev/null >f.svg
		assert_regex "$(query f.svg 'string(//g[@class="remark"])')" '(^| )0 '
		refute grep -qE '"-?(nan|inf)' f.svg
	done
	run -3 bash -c 'echo a 1 | pi-plot flame >/dev/full'
}

@test "Ctrl-C on the pipeline still gives the picture" {
	mkfifo input
	pi-plot flame <input >f.svg 3>&- &
	plot=$!
	exec {feed}>input
	# More than a pipe holds, so by the end of it the reading has begun.
	head -n 100000 < <(yes 'a;b 1') >&"$feed"
	kill -INT "$plot"
	echo 'c 5' >&"$feed"
	exec {feed}>&-
	wait "$plot"
	assert_equal "$(figures f.svg all)" '100005 samples, 100.00%'
}
