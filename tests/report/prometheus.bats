# pi-export prometheus
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers
load pictures

samples_of() {
	pi-export prometheus "$@" | sed '/^#/d'
}

@test "quantities are gauges with their units, and the other columns labels" {
	run -0 pi-export prometheus < <(rows 'pid|comm|rss' '1|a|4096' '2|-|-')
	assert_output - <<-END
		# HELP procinspect_rows number of rows that the row stands for
		# TYPE procinspect_rows gauge
		procinspect_rows{pid="1",comm="a"} 1
		procinspect_rows{pid="2"} 1
		# HELP procinspect_rss_bytes resident memory
		# TYPE procinspect_rss_bytes gauge
		procinspect_rss_bytes{pid="1",comm="a"} 4096
	END
	run -0 samples_of --prefix db < <(rows 'cpu_time|started|read_bytes|read_rate|max_rss|self_count' '1.500000|17.25|1|2|3|4')
	assert_rows 'db_rows 1' 'db_cpu_time_seconds 1.5' 'db_started_timestamp_seconds 17.25' 'db_read_bytes 1' \
		'db_read_rate_bytes_per_second 2' 'db_max_rss_bytes 3' 'db_self_rows 4'
}

@test "rows with the same labels make one series, whatever the order of their columns" {
	rows 'pid|user|comm|rss|max_fds|nice' '1|u|a|10|3|0' '2|u|a|5|7|5' 'pid|comm|user|nice|rss|max_fds' '3|a|u|0|1|4' '4|b|u|2|1|1' >input
	run -0 --separate-stderr samples_of --by comm,user <input
	assert_rows 'procinspect_rows{user="u",comm="a"} 3' 'procinspect_rows{user="u",comm="b"} 1' \
		'procinspect_rss_bytes{user="u",comm="a"} 16' 'procinspect_rss_bytes{user="u",comm="b"} 1' \
		'procinspect_max_fds{user="u",comm="a"} 7' 'procinspect_max_fds{user="u",comm="b"} 1' \
		'procinspect_nice{user="u",comm="b"} 2'
	assert_regex "$stderr" 'nice does not add up, and is left out of 1 series'
}

@test "the latest snapshot holds, and events add up" {
	run -0 samples_of < <(rows 'time|comm|rss' '10|a|1' '30|a|2' '30|a|3' '20|a|100')
	assert_rows 'procinspect_rows{comm="a"} 2' 'procinspect_rss_bytes{comm="a"} 5'
	run -0 samples_of < <(rows 'time|action|status' '10|exit|1' '30|exit|1')
	assert_output 'procinspect_rows{action="exit",status="1"} 2'
}

@test "a note says if what pi-alloc saw held at several times is added" {
	rows 'pid|time|comm|event|period' '1|10|a|live|5' '2|11|a|live|5' '1|20|a|live|5' >input
	run -0 --separate-stderr pi-export prometheus --by comm <input
	assert_regex "$stderr" 'held at several times is added together'
	run -0 pi-export prometheus --by comm,time --strict <input
	run -0 samples_of --by comm -w 'time<20' <input
	assert_rows 'procinspect_rows{comm="a"} 2' 'procinspect_period{comm="a"} 10'
}

@test "pi-top's keys are labels, and its total is no series" {
	run -0 samples_of < <(rows 'pid|nice' '1|5' '2|5' | pi-top nice --distinct pid --total)
	assert_rows 'procinspect_rows{nice="5"} 2' 'procinspect_percent{nice="5"} 100' 'procinspect_distinct_pid{nice="5"} 2'
	run -0 samples_of < <(rows 'user|rss' 'u|5' | pi-top user --sum rss --max rss -o user,rss,max_rss,count,percent)
	assert_line 'procinspect_rss_bytes{user="u"} 5'
	assert_line 'procinspect_max_rss_bytes{user="u"} 5'
}

@test "beside a pid, arguments are a label only on request, and a terminal is told of --by" {
	rows 'pid|args' '1|a --token=x' >input
	run -0 samples_of <input
	assert_output 'procinspect_rows{pid="1"} 1'
	run -0 samples_of < <(pi-top pid args <input)
	assert_line 'procinspect_rows{pid="1",args="a --token=x"} 1'
	run -0 samples_of < <(rows 'args|rss' 'a|1')
	assert_line 'procinspect_rss_bytes{args="a"} 1'
	run -0 script -qec 'pi-export prometheus <input' /dev/null
	assert_output --partial 'pid is a label'
	run -0 script -qec 'pi-export prometheus --by pid <input' /dev/null
	refute_output --partial 'pid is a label'
}

@test "labels are escaped, and secrets masked on request" {
	run -0 samples_of --redact --by pid,comm,args < <(rows 'pid|comm|args' '1|"b\\c\n"|a --token=x')
	assert_output 'procinspect_rows{pid="1",comm="\"b\\c\\n\"",args="a '\''--token=***'\''"} 1'
}

@test "bad input is named, and costs only itself" {
	run -3 --separate-stderr samples_of < <(rows 'comm|rss' 'a|1,5' 'b|2')
	assert_rows 'procinspect_rows{comm="b"} 1' 'procinspect_rss_bytes{comm="b"} 2'
	assert_equal "$stderr" "pi-export: line 2: '1,5' is not a number"
	run -3 --separate-stderr samples_of < <(rows 'pid|rss|rss_bytes' '1|2|3')
	assert_regex "$stderr" "'rss_bytes' is left out, since another is also called procinspect_rss_bytes"
	run -2 pi-export prometheus < <(rows '1|2')
	assert_output --partial 'the input has no header'
	for arguments in 'prometheus --by absent' 'prometheus --prefix 1a' 'prometheus --prefix a-b' 'folded --prefix a'; do
		# shellcheck disable=SC2086 # several words
		run -2 pi-export $arguments < <(rows 'pid|stack' '1|f')
	done
	run -0 pi-export prometheus </dev/null
	assert_output ''
}

# promtool passes over a series that comes twice, though the collector does not.
assert_accepted() {
	pi-export prometheus -q "$@" >file.prom
	assert grep -q '^procinspect_' file.prom
	run -0 promtool check metrics <file.prom
	assert_output ''
	assert_equal "$(sed -n '/^#/!s/ [^ ]*$//p' file.prom | sort | uniq -d)" ''
}

# bats test_tags=extra
@test "promtool accepts every column of the registry, real rows and odd names" {
	procinspect --complete rows -o '' | sed 1d | cut -f1 | grep -vx 'count\|percent\|delta' >names
	assert_accepted < <(paste -s names && sed 's/.*/1/' names | paste -s)
	assert_accepted < <(pi-ps -q -o "$(pi-ps -H -o help | cut -f1 | paste -sd,)" $$)
	assert_accepted --by type < <(pi-fd $$ -o +position)
	assert_accepted < <(pi-ps $$ | pi-top user --sum rss --avg cpu_time --min started --max pid --distinct args --total)
	assert_accepted < <(ps -o pid,%cpu,rss,time,comm -p $$)
	assert_accepted < <(stack_rows)
	assert_accepted < <(rows 'pid|comm|le|__name__|in/out|jobs_total' && printf '1\t%s\tx\ty\t1\t2\n' "${ODD_NAMES[@]}")
}
