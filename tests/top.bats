# pi-top
# shellcheck disable=SC2154 # "run" sets stderr

load helpers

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
	run -1 pi-top -H sym -w op=none < <(samples)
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
