# Source locations, from rows to names, summaries, pictures and exports. None needs a runtime.

load ../helpers

before_each() {
	local native main='[python]<module>@/srv/app.py:9' read='[python]read@/srv/a%3Bb%40c%25.py:3'
	native=$(location_of "$FIXTURES/python-library" main)
	rows 'pid|event|period|loc|stack' \
		"1|cpu-clock|1000|$read|$native;$main;$read" \
		"1|cpu-clock|1000|$read|$native;$main;$read" \
		"1|cpu-clock|1000|[python]read@/srv/other.py:5|$native;$main;[python]read@/srv/other.py:5" \
		"1|cpu-clock|1000|$native|$native;$main;$native;+${native##*+}" \
		"1|cpu-clock|1000|[java]App.run@:0|$native;[java]App.run@:0" >samples
}

@test "pi-sym takes the function, the file and the line from the location" {
	run -0 pi-sym -l -i -o sym,object,file,line,stack,why -w 'object~^\[' <samples
	assert_rows 'sym|object|file|line|stack|why' \
		'read|[python]|/srv/a;b@c%.py|3|main;<module>;read|-' \
		'read|[python]|/srv/a;b@c%.py|3|main;<module>;read|-' \
		'read|[python]|/srv/other.py|5|main;<module>;read|-' \
		'App.run|[java]|-|-|main;App.run|no line'
	run -0 pi-sym -H -o stack -w sym=main <samples
	assert_output 'main;<module>;main;main'
	run -0 pi-sym -H -o sym '[python]f@g.py:1'
	assert_output f
}

@test "a frame does not take its object from a source location" {
	run -0 pi-sym -H -o stack < <(rows stack '[python]f@g.py:1;+0x10')
	assert_output 'f;+0x10'
}

@test "pi-top counts them by function and by line" {
	run -0 pi-top sym file line -H -o sym,line,count -n 1 < <(pi-sym -l <samples)
	assert_rows 'read|3|2'
}

# colour_of NAME: the colour of each box with that name.
colour_of() {
	grep -oP "fill=\"#\K[0-9a-f]{6}(?=\"[^>]*><title>$1)" flame.svg
}

@test "the flame graph tells the languages apart, also from a namesake and past inlined calls" {
	local locations='/bin/a+0x1;[python]read@a.py:1;/bin/a+0x2'
	rows 'stack|stack_loc' "main;inlined;read;call;read|$locations" 'main;App.run|/bin/a+0x1;[java]App.run@:0' |
		pi-plot flame >flame.svg
	grep -q '>Python<' flame.svg
	grep -q '>Java<' flame.svg
	run -0 colour_of read
	assert_equal "${#lines[@]}" 2
	refute [ "${lines[0]}" = "${lines[1]}" ]
	pi-plot flame <samples >flame.svg
	grep -q '>Python<' flame.svg
	grep -q '<title>read:3' flame.svg
}

@test "callgrind gives each its file and line, and keeps namesakes apart" {
	local input
	pi-sym <samples >named
	sed 's/main;<module>/main;inlined;<module>/' named >inlined
	for input in samples named inlined; do
		run -0 pi-export callgrind <"$input"
		assert_line --regexp '^c?f[li]=\([0-9]+\) /srv/a;b@c%\.py$'
		assert_line --regexp '^c?f[li]=\([0-9]+\) /srv/other\.py$'
		assert_line '0 3 2000 2'
		assert_line '0 5 1000 1'
		assert_line --regexp '^0 9 '
	done
}

# bats test_tags=extra
@test "pprof reads their files and lines" {
	pi-sym -i <samples | pi-export pprof >profile
	run -0 go tool pprof -top -lines -symbolize=none profile
	assert_line --regexp ' 40\.00% +read /srv/a;b@c%\.py:3$'
	assert_line --regexp ' 80\.00% +<module> /srv/app\.py:9$'
}

@test "folded stacks have their names" {
	run -0 pi-export folded < <(pi-sym <samples)
	assert_line 'main;<module>;read 3000'
}

@test "an unknown version of Python gives native frames, and one note" {
	require_perf
	run -0 pi-prof -O rows -- "$FIXTURES/python-to-come"
	assert_equal "$(grep -c 'Python 3\.99\.1 in .* gets native frames only' <<<"$output")" 1
	pi-sym <rows >named
	assert_share 100 'F["stack"] ~ /main;_PyEval_EvalFrameDefault/' 'F["sym"] == "_PyEval_EvalFrameDefault"' named
	run -0 pi-prof --runtime none -O rows -- "$FIXTURES/python-to-come"
	refute_output --partial Python
}

@test "--runtime stop samples at 99 Hz unless told, and only by time" {
	require_perf
	pi-prof --runtime stop -e cpu-clock -H -o period -O rows -- "$FIXTURES/python-to-come"
	assert_equal "$(sort -u rows)" $((1000000000 / 99))
	run -2 pi-prof --runtime stop -e page-faults -p 1
	assert_output --partial 'can only be a clock or cycles'
}
