# pi-rows, and the forms of a time in -w
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers

# Three tables: the second has another order, and the third a new column and no comm.
before_each() {
	rows 'pid|rss|comm' '1|2048|a' '2|100|b' 'pid|rss|comm' '3|4096|c' 'comm|pid|rss' 'd|4|300' \
		'pid|rss|args' '5|3072|e --password=x' >log
}

@test "tables are read as one, and a new column goes at the end under a new header" {
	run -0 pi-rows log
	assert_rows 'pid|rss|comm' '1|2048|a' '2|100|b' '3|4096|c' '4|300|d' 'pid|rss|comm|args' '5|3072|-|e --password=x'
	run -0 pi-rows log -o args,pid -w 'rss>=3K' --redact
	assert_rows 'args|pid' '-|3' "e '--password=***'|5"
	run -0 pi-rows log -w pid=5 --redact
	assert_rows 'pid|rss|comm|args' "5|3072|-|e '--password=***'"
}

@test "-s and -n apply across tables, files and stdin" {
	run -0 pi-rows log -s -rss -n 3
	assert_rows 'pid|rss|comm|args' '3|4096|c|-' '5|3072|-|e --password=x' '1|2048|a|-'
	run -0 pi-rows -H -o pid -s rss -n 4 log - <(rows 'rss|pid' '200|7') < <(rows 'pid|rss' '6|1')
	assert_rows 6 2 7 4
	run -0 pi-rows -H -o pid -n 6 log log
	assert_rows 1 2 3 4 5 1
}

@test "sorting agrees with sort, in bounded memory or not" {
	seq 5000 | awk '$1 % 100 == 1 { print "pid\trss" } { print $1 "\t" $1 * $1 % 10007 }' >many
	assert_equal "$(pi-rows -H -s -rss,pid many)" "$(grep -v pid many | sort -k2,2nr -k1,1n)"
	assert_equal "$(pi-rows -H -s rss -n 7 many)" "$(grep -v pid many | sort -k2,2n | sed -n 1,7p)"
}

@test "a test may name a column that only a later table has, also through a pipe" {
	run -0 pi-rows -H -w 'args~^e' -o pid < <(cat log)
	assert_output 5
	run -0 pi-rows -H -w args=- -o pid log
	assert_rows 1 2 3 4
	run -0 pi-rows -H -w 'score>1' -o pid log <(rows 'pid|score' '8|1' '9|2')
	assert_output 9
}

@test "a column that no table has is a usage error, not good news" {
	for flags in '-w pss>1' '-s pss' '-w rs>1' '-o pid,rs'; do
		# shellcheck disable=SC2086 # several words
		run -2 --separate-stderr pi-rows log $flags
		assert_output ''
		assert_regex "$stderr" "no column '(pss|rs)'; the columns are pid rss comm"
	done
	run -2 pi-rows -w 'rss>1' < <(rows '1|2')
	assert_output --partial 'without a header, columns go by number'
	run -2 pi-rows log -w 'rss>big'
}

@test "nothing at all is printed when nothing matches, in any format" {
	for flags in --format={tsv,table,json} '-s rss'; do
		# shellcheck disable=SC2086 # several words
		run -1 pi-rows log -w 'rss>1G' $flags
		assert_output ''
	done
	run -1 script -qec "pi-rows log -w 'rss>1G'" /dev/null
	assert_output ''
	run -0 pi-rows /dev/null <(rows 'pid|rss')
	assert_output ''
	echo stale >out
	run -1 pi-rows log -w 'rss>1G' -O out
	assert_equal "$(<out)" ''
}

@test "formats show saved rows as their applet would have" {
	pi-ps -o pid,ppid,user,started,args $$ >saved
	for format in tsv table json; do
		assert_equal "$(pi-rows saved --format $format -o pid,ppid,user,args)" \
			"$(pi-ps -o pid,ppid,user,args --format $format $$)"
	done
	run -0 pi-rows --format table -o max_rss -w 'max_rss>=4K' < <(pi-top pid --max rss <log)
	assert_output $'max_rss\n   4.0K'
	assert_equal "$(pi-rows -H -n 1 -o machine log)" "$(uname -n)"
	assert_equal "$(pi-rows -H -o pid -w machine=far log <(rows 'pid|machine' '9|far'))" 9
}

@test "rows with no header go by number, and a header that sort has moved is found" {
	run -0 pi-rows -w '2>5' -s -2 < <(rows 'a|10' 'b|2' 'c|30')
	assert_rows 'c|30' 'a|10'
	run -0 pi-rows -w 'rss>1K' < <(head -n 3 log | sort)
	assert_rows 'pid|rss|comm' '1|2048|a'
}

@test "a bad file or line is named, and costs only itself" {
	rows 'pid|rss' '6|1|2' '7|3' >bad
	gzip -k bad
	run -3 --separate-stderr pi-rows -H -o pid absent bad bad.gz . log
	assert_rows 7 1 2 3 4 5
	assert_equal "$stderr" "pi-rows: cannot read absent: No such file or directory
pi-rows: bad: line 2: 3 fields, but the header has 2
pi-rows: bad.gz: line 1: the input is compressed; unpack it first
pi-rows: .: cannot read the input: Is a directory"
}

@test "a number that cannot be read is a bad line, not a row that does not match" {
	rows 'pid|rss' '1|2,048' '2| 4096 ' '3|-' >typed
	run -3 pi-rows -H -w 'rss>1K' typed
	assert_rows "pi-rows: typed: line 2: '2,048' is not a number" '2|4096'
	run -3 pi-rows -s rss typed
	run -0 pi-rows -H -o pid typed
	assert_rows 1 2 3
	run -0 pi-rows -H -o pid -s pid < <(pi-top pid --total <typed)
	assert_rows 1 2 3 '[total]'
}

@test "no input is overwritten" {
	cp log second
	run -2 pi-rows log second -O second
	assert_output --partial 'the output file is also the input'
	cmp log second
}

@test "a stream's rows are passed on while it is open" {
	mkfifo in
	exec 8<>in
	rows 'pid|rss' '1|5' '2|50' >&8
	observe out bash -c "exec pi-rows -w 'rss>9' <in 8>&-"
	exec 8>&-
	finish "$OBSERVER"
	assert_equal "$status $(<out)" "0 $(rows 'pid|rss' '2|50')"
}

# Writes a row for a quarter past each hour of three days, with its local time as comm.
every_hour() {
	rows 'time|comm'
	for day in yesterday today tomorrow; do
		printf "$(date -d $day +%F) %02d:15\n" {0..23} | date -f - "+%s	$day-%H"
	done
}

# picked TEST...: the first and the last of those hours that pass.
picked() {
	pi-rows -H -o comm "${@/#/-w}" hours | sed -n '1p;$p' | xargs
}

@test "a time of day is the last such time, and a span never runs backwards" {
	set_clock 09:30
	every_hour >hours
	assert_equal "$(picked 'time>03:00')" 'today-03 tomorrow-23'
	assert_equal "$(picked 'time>23:00' 'time<3:00')" 'yesterday-23 today-02'
	assert_equal "$(picked 'time>=09:00' 'time<11:00')" 'today-09 today-10'
	assert_equal "$(picked 'time<11:00' 'time>=09:00')" 'today-09 today-10'
	assert_equal "$(picked 'time>10:00' 'time<12:00')" 'yesterday-10 yesterday-11'
	assert_equal "$(picked 'time>03:15:00.001' 'time<=05:15:00')" 'today-04 today-05'
}

@test "a time ago, and days by name" {
	set_clock 09:30
	every_hour >hours
	assert_equal "$(picked 'time>-1h' 'time<now')" 'today-09 today-09'
	assert_equal "$(picked 'time>-1d' 'time<-2h30m')" 'yesterday-10 today-06'
	assert_equal "$(picked 'time>yesterday 03:00' 'time<today')" 'yesterday-03 yesterday-23'
	assert_equal "$(picked "time>$(date +%F)" "time<$(date +%F)T02:00")" 'today-00 today-01'
	assert_equal "$(pi-ps -H -o pid -w 'started>-1d' $$)" $$
	for time in 25:00 03:60 03:00: 03:00:99 3h -h -1x -1h30 'today 3' tomorrow; do
		run -2 pi-rows hours -w "time>$time"
		assert_output --partial "03:00 or -1h"
	done
}
