# Python's frames, with whichever python3 is first in PATH.
# bats file_tags=extra

load ../helpers
load ../docs/recipes

SCRIPTS=$STAGE/tests/fixtures/python

# Prints the path of python3's libpython.
libpython() {
	python3 -c 'import glob, sys, sysconfig
name = "libpython" + sysconfig.get_config_var("LDVERSION") + ".so.1.0"
print((glob.glob(f"{sys.prefix}/lib/{name}") + glob.glob(f"{sys.prefix}/lib/*/{name}"))[0])'
}

# Prints "tid, tab, Python frames" for each row of pi-stack -o tid,stack, as blocked.py writes them.
python_frames() {
	by_name '{
		frames = ""
		for (i = 1; i <= split(F["stack"], all, ";"); i++)
			if (sub(/^\[python\]/, "", all[i])) frames = frames (frames ? ";" : "") all[i]
		print F["tid"] "\t" frames }'
}

# assert_tracebacks PID: each thread but the first has the frames in the file "expected".
assert_tracebacks() {
	pi-stack "$1" -o tid,stack -w "tid!=$1" >stacks
	assert_equal "$(wc -l <expected)" 8
	assert_equal "$(python_frames <stacks | cut -f2 | sort)" "$(cut -f2 expected | sort)"
	run -0 pi-sym <stacks
	refute_output --regexp 'truncated|_PyEval_EvalFrameDefault'
}

# assert_split SAMPLES FLAG...: of that many samples of split.py, three quarters are in its major
# path, within 3 points, and at most 0.5% are impossible. Samples that share a stop count as one.
# Sets OTHERS to the samples that are outside its work, for each hundred inside.
assert_split() {
	start python3 "$SCRIPTS/split.py" 100
	# shellcheck disable=SC2016 # for awk
	pi-prof -p "$PID" --stack-size 8K -o ip,stack "${@:2}" | by_name '
		$0 == last || !/\]work@/ && !/\]m(aj|in)or/ { others += $0 != last; last = $0; next }
		{
			last = $0
			path = ""
			for (i = 1; i <= split(F["stack"], all, ";"); i++)
				if (sub(/^\[python\]/, "", all[i]) && sub(/@.*/, "", all[i])) path = path " " all[i]
			major += path ~ / major/
			minor += path ~ / minor/
			impossible += path !~ /^ <module> descend work( major( major_leaf)?| minor( minor_leaf)?)?$/
		}
		++count == '"$1"' { exit }
		END { print count, 100 * major / (major + minor), 100 * impossible / count, 100 * others / count }' >figures
	read -r count share impossible OTHERS <figures
	assert_equal "$count" "$1"
	assert_between 72 "$share" 78
	assert_between 0 "$impossible" 0.5
}

# profile WHAT FLAG...: samples busy.py, and leaves the rows in "rows" and their names in "named".
profile() {
	pi-prof -O rows "${@:2}" -- python3 "$SCRIPTS/busy.py" "$1"
	pi-sym <rows >named
}

# each_way FUNCTION: runs it with the flags for stopping, and with none too where BPF is permitted.
each_way() {
	require_perf
	"$1" --runtime stop -F 999
	! "$FIXTURES/bpf-allowed" || "$1"
}

@test "by BPF, a split of 3:1 is measured within 3 points" {
	require_bpf
	assert_split 10000 -F 4999
	assert_between 0 "$OTHERS" 5
}

@test "by stopping, a split of 3:1 is measured within 3 points" {
	require_perf
	assert_split 5500 -F 2999 --runtime stop
	# How many samples go stale depends on how long a busy machine keeps pi-prof waiting.
	assert_between 0 "$OTHERS" 50
}

@test "a blocked program's stacks are those of its own traceback, thread by thread" {
	start python3 "$SCRIPTS/blocked.py" expected
	assert_tracebacks "$PID"
	assert_equal "$(python_frames <stacks | sort)" "$(sort expected)"
	assert_equal "$(pi-stack --freeze "$PID" -o tid,stack -w "tid!=$PID" | python_frames | sort)" "$(sort expected)"
	# Native code stays where it is between two Python frames, and below the last.
	run -0 pi-sym <stacks
	assert_output --regexp 'in_qsort;[^[:space:]]*;qsort[^[:space:]]*<lambda>;block;[^[:space:]]*sem_wait'
}

@test "a stripped libpython in a container, at a path that only it has" {
	require_namespaces
	mkdir inside
	# shellcheck disable=SC2016 # for the container
	start unshare --pid --fork --kill-child --mount-proc bash -c \
		'mount -t tmpfs none inside && strip -o inside/libpython3.so "$1" && exec "${@:2}"' \
		container "$(libpython)" "$FIXTURES/python-library" inside/libpython3.so \
		"$(command -v python3)" "$SCRIPTS/blocked.py" expected
	assert_tracebacks "$(with_descendants "$PID" | tail -n 1)"
}

in_container() {
	pi-prof -O rows "$@" -- unshare --pid --fork --mount-proc "$FIXTURES/python-library" "$PWD/libpython3.so" \
		"$(command -v python3)" "$SCRIPTS/busy.py" family
	pi-sym <rows >named
	assert_own_functions
}

assert_own_functions() {
	local name tid
	for name in in_first in_second in_child; do
		tid=$(pi-top tid -w "comm=$name" -H -o tid <named)
		assert_share 100 "F[\"stack\"] ~ /run_as;[^;]*$name;for_a_while/" \
			"F[\"tid\"] == $tid && F[\"stack\"] ~ /for_a_while/" named
	done
}

@test "threads and forked children have their own frames, in a container and from a stripped libpython" {
	require_namespaces
	strip -o libpython3.so "$(libpython)"
	each_way in_container
}

with_family() {
	profile family "$@"
	assert_own_functions
}

@test "threads and forked children have their own frames" {
	each_way with_family
}

with_native_code() {
	profile native "$@"
	assert_share 99 'F["stack"] ~ /<module>;native;for_a_while;compress;.*deflate/' \
		'F["stack"] ~ /deflate/ && F["stack"] !~ /_PyEval_EvalFrameDefault/' named
	assert_equal "$(count_rows 'F["stack"] ~ /Py_RunMain.*;native;/' named)" 0
}

@test "Python frames take the place of the interpreter's, with the native code that they call below" {
	each_way with_native_code
}

with_callbacks() {
	profile callbacks "$@"
	assert_share 99 'F["stack"] !~ /key_of_/ || F["stack"] ~ /;(one;key_of_one|other;key_of_other)(;|$)/' \
		'F["stack"] ~ /for_a_while/' named
	assert_between 5 "$(count_rows 'F["stack"] ~ /key_of_/' named)" 1000
}

@test "calls from C into Python keep their callers" {
	each_way with_callbacks
}

with_churn() {
	profile churn "$@"
	assert_share 100 'match(F["stack"], /by_[0-9]+/) && (n = substr(F["stack"], RSTART + 3, 3)) &&
		index(F["stack"], "by_" n "@file_" n ":2;[python]made_" n "@file_" n ":1;")' \
		'F["stack"] ~ /made_.*for_a_while/' rows
	# Names that were remembered by address would be the same few throughout.
	assert_between 30 "$(grep -o 'made_[0-9]*' rows | sort -u | wc -l)" 300
}

@test "a function that takes the place of a freed one has its own name" {
	each_way with_churn
}

@test "a stop does not give a thread's work to the sleep that follows it" {
	require_perf
	profile bursts --runtime stop -e cpu-clock:u -F 999
	assert_share 85 'F["stack"] !~ /;rest(;|$)/' 1 named
}

with_deep_stack() {
	profile deep "$@" --depth 50
	assert_share 100 'F["stack"] ~ /^\[truncated\];(deep;)+for_a_while/ && split(F["stack"], all, ";") == 51' \
		'F["stack"] ~ /for_a_while/' named
}

@test "a stack that is too deep keeps its innermost frames, and says so" {
	each_way with_deep_stack
}

@test "Python that a script starts later is recognised, and named after it has gone" {
	require_bpf
	printf '#!/bin/sh\nexec python3 %q 0.6\n' "$SCRIPTS/split.py" >service
	chmod +x service
	pi-prof -O rows -- ./service
	pi-sym -l -i <rows >named
	assert_share 100 "F[\"file\"] == \"$SCRIPTS/split.py\" && F[\"line\"] >= 9 && F[\"line\"] <= 12" \
		'F["sym"] == "major_leaf" && F["line"] != "-"' named
}

@test "time off the CPU has Python's frames" {
	require_bpf
	profile naps --off-cpu
	assert_between 10 "$(count_rows 'F["stack"] ~ /<module>;naps;/' named)" 1000
}

@test "a process's first wait has Python's frames, though no sample came before it and it is read late" {
	require_bpf
	# shellcheck disable=SC2016 # for the inner shell
	observe rows pi-prof --off-cpu -- bash -c 'python3 "$0" late_nap & until [[ -e go ]]; do sleep 0.01; done; wait' "$SCRIPTS/busy.py"
	eventually test -d begun
	# The shell's rows show that pi-prof has read this far, and then that it has acted on that.
	for _ in 1 2; do
		eventually pi-rows rows -w "time>$(date +%s.%N)"
	done
	kill -STOP "$OBSERVER"
	touch go
	eventually test -d ended
	kill -CONT "$OBSERVER"
	wait "$OBSERVER"
	pi-sym -w 'stack~<module>;late_nap;.*sleep' <rows
}

@test "with neither BPF nor a stop there are native frames only, and a terminal is told of the flag" {
	require_ordinary_user
	require_perf
	run -0 script -qec "pi-prof -O rows -- python3 $SCRIPTS/busy.py native" /dev/null
	assert_equal "$(grep -c -e '--runtime stop' <<<"$output")" 1
	assert_equal "$(count_rows 'F["stack"] ~ /\[python\]/' rows)" 0
	run -0 pi-prof -O rows -- python3 "$SCRIPTS/busy.py" native
	refute_output --partial 'runtime stop'
}

@test "--runtime none gives the interpreter's own frames" {
	require_perf
	profile native --runtime none
	assert_share 100 'F["stack"] ~ /_PyEval_EvalFrameDefault/' 'F["stack"] ~ /^_start.*deflate/' named
	start python3 "$SCRIPTS/blocked.py" expected
	pi-stack --runtime none -o +gil "$PID" >>rows
	run -1 grep -F '[python]' rows
	assert_equal "$(pi-stack --runtime none -H -o gil "$PID" | sort -u)" -
}

@test "a running thread is stopped for its frames" {
	start python3 "$SCRIPTS/split.py" 100
	is_at_work() {
		pi-stack "$PID" -o stack | pi-sym | grep -E '<module>;descend;work;(major;major|minor;minor)_leaf'
	}
	eventually is_at_work
}

@test "pi-stack says who holds the GIL, and who waits for it" {
	python3 -c 'import sys; sys.exit(not getattr(sys, "_is_gil_enabled", lambda: True)())' ||
		skip "this Python has no GIL"
	start python3 "$SCRIPTS/busy.py" hog
	is_hogged() {
		pi-stack "$PID" -s tid -o syscall,gil,owner >threads
		[[ $(<threads) == "$(rows 'syscall|gil|owner' "$PAUSE|1|-" "futex|0|$PID")" ]]
	}
	eventually is_hogged || fail "$(<threads)"
	assert_equal "$(pi-stack --freeze "$PID" -H -o tid -w gil=1)" "$PID"
	start python3 "$SCRIPTS/blocked.py" expected
	is_free() {
		[[ $(pi-stack "$PID" -H -o gil | sort -u) == 0 ]]
	}
	eventually is_free
}

@test "the cookbook finds a Python program's hot function" {
	require_perf
	start python3 "$SCRIPTS/split.py" 100
	pid=$PID run -0 bash -e -c "$(recipe 'Where does a Python program spend its time?' | sed 's/-d 10/-n 100/')"
	assert_output --regexp 'major_leaf.*split\.py'
	assert_output --regexp '<module>;descend'
	grep -q '>Python<' python.svg
}
