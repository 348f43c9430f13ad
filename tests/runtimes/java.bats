# HotSpot's frames, on whichever JDK is first in PATH.
# bats file_tags=extra

load ../helpers
load ../docs/recipes

# A JVM names its file in /tmp by its pid, which other namespaces have too.
JAVA=(java -cp "$FIXTURES/java" "-Djava.library.path=$FIXTURES/java" -XX:+PerfDisableSharedMem)
WORKING='F["stack"] ~ /Busy\.turn/'
IS_WHOLE='F["stack"] !~ /\[truncated\]|\[jit|\[unknown\]/'

# profile JAVA-ARGUMENT...: the JVM has exited by the time that its rows are named. The last argument
# is milliseconds. An emulator gets more of them, and as many samples.
profile() {
	require_perf
	pi-prof -q -F $((999 / SLOWNESS)) -O rows -- "${JAVA[@]}" "${@:1:$#-1}" $((${!#} * SLOWNESS)) >/dev/null
	pi-sym <rows >named
}

# frame METHOD COMMENT: a pattern for the location of the line of Busy.java that has that comment.
frame() {
	printf '\\[java\\]Busy.%s@Busy.java:%s' "$1" \
		"$(grep -n "// $2\$" "$STAGE/tests/fixtures/java/Busy.java" | cut -d: -f1)"
}

assert_chain() {
	assert_share "$1" "F[\"stack\"] ~ /$(frame chain 'calls outer');$(frame outer 'calls middle');$(
		frame middle 'calls leaf');$(frame leaf 'in leaf')\$/" 'F["stack"] ~ /Busy\.chain/' rows
}

# Prints the version's number, such as 17.
major() {
	java -XX:+PerfDisableSharedMem -version 2>&1 | awk -F'[".]' 'NR == 1 { print $2 }'
}

# Of the samples from the first in main() on, at least 95% are whole and named. Before main(), some
# builds of the JVM have a frame that is larger than any copy of a stack.
assert_whole() {
	awk -v main="$1.main" 'NR == 1 || (is_in_main = is_in_main || index($0, main))' named >run
	assert_share 95 "$IS_WHOLE" 1 run
}

@test "a plain program's samples are whole and named, after it has exited" {
	profile Busy mixed 500
	assert_whole Busy
	assert_share 99 'F["stack"] ~ /start_thread;.*JavaMain;.*;Busy.main;Busy.work;Busy.turn;/' \
		"$IS_WHOLE"' && F["stack"] ~ /Busy\.mixed/' named
	assert_share 50 'F["stack"] ~ /;Busy.mixed;java\.(util|lang)\./' "$WORKING" named
}

@test "inlined methods have their lines, through JNI and back" {
	profile Busy native 300
	assert_chain 75
	assert_share 95 'F["stack"] ~ /;Busy.turn;Busy.nativeCall;Java_Busy_nativeCall;call_back;jni_CallStaticVoidMethod;.*;Busy.calledBack;Busy.chain/' \
		'F["stack"] ~ /Busy\.chain/' named
}

@test "interpreted methods have their lines" {
	profile -Xint Busy chain 150
	assert_chain 90
}

@test "-XX:+DebugNonSafepoints places the instructions that have no safepoint near them" {
	profile -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints Busy stubs 200
	assert_share 90 'F["stack"] ~ /;Busy.turn;Busy.stubs;/' "$WORKING"' && F["sym"] ~ /^StubRoutines/' named
}

@test "a stub leads to its callers, and to no method that did not call it" {
	profile Busy stubs 200
	assert_share 95 'F["stack"] ~ /;Busy.main;Busy.work;/' 'F["sym"] ~ /^StubRoutines/' named
	assert_share 100 'F["stack"] !~ /String\.hashCode/' "$WORKING"' && F["sym"] ~ /^StubRoutines/' named
}

# The last flags leave one method to the interpreter, so that calls go through adapters.
@test "frames that are half made or half gone lose no caller" {
	for flags in -Xint -XX:TieredStopAtLevel=3 -XX:-Inline \
		'-XX:CompileCommand=quiet -XX:CompileCommand=exclude,Busy::lambda*'; do
		# shellcheck disable=SC2086 # words
		profile $flags Busy calls 200
		assert_share 100 'F["stack"] ~ /;Busy.main;Busy.work;Busy.turn;Busy.calls;Busy.fibonacci/' \
			"$IS_WHOLE"' && F["stack"] ~ /Busy\.fibonacci/' named
		assert_whole Busy
	done
}

@test "code that is freed and replaced keeps its own name" {
	profile Churn 10 60
	assert_share 100 'index(F["stack"], "Churn$" F["comm"] ".")' 'F["comm"] ~ /^Gen/ && F["stack"] ~ /Churn.Gen[0-9]+\./' named
	assert_between 3 "$(pi-top -qH -w 'comm~^Gen' -w 'sym~spin$' comm <named | wc -l)" 10
}

@test "samples that are read after their code was replaced never get the successor's name" {
	require_perf
	# shellcheck disable=SC2016 # for the shell
	spawn pi-prof -q -F 499 -O rows -- sh -c 'exec "$@" >generations' sh "${JAVA[@]}" Churn 999 40
	eventually grep -qs 'Churn.Gen...\.spin' rows
	for _ in 1 2; do
		kill -STOP "$PID"
		eventually grep -qx $(($(wc -l <generations) + 4)) generations
		kill -CONT "$PID"
		eventually grep -qx $(($(wc -l <generations) + 2)) generations
	done
	kill -TERM "$PID"
	finish "$PID"
	assert_equal "$(by_name 'F["comm"] ~ /^Gen/ && F["stack"] ~ /Churn.Gen[0-9]+\./ &&
		!index(F["stack"], "Churn$" F["comm"] ".")' rows)" ''
}

@test "a running JVM is profiled by its pid, and the cookbook's recipe names its methods" {
	require_perf
	start "${JAVA[@]}" Busy chain 100000
	export pid=$PID
	run -0 bash -e -c "$(recipe 'Where does a Java service spend its time?' | sed 's/-d [0-9]*/-d 1/')"
	assert_output --regexp $'Busy\\.(leaf|middle|chain)\tBusy.java\t[0-9]+'
	grep -q 'Busy.work' java.svg
}

@test "a virtual thread's stack leads to its carrier's root" {
	(($(major) >= 21)) || skip "virtual threads came with JDK 21"
	profile Busy virtual 300
	assert_share 90 'F["stack"] ~ /start_thread;.*ForkJoinWorkerThread.run;.*Continuation.enter;.*Busy.chain/' \
		'F["stack"] ~ /Busy\.chain/' named
}

# Each prints "THREAD METHOD FILE:LINE" for the fixture's threads, innermost frame first. Before
# JDK 15, jstack adds an address to the name of a lambda's class, which the class does not hold.
frames_by_jstack() {
	jstack -J-XX:+PerfDisableSharedMem -J-Dfile.encoding=UTF-8 -J-Dstdout.encoding=UTF-8 "$1" |
		perl -ne '$thread = $1 if /^"(.*?)"/; next if $thread !~ /^t-/ || !/^\tat (.*)\((?:.*\/)?(.*)\)/;
			($method, $place) = ($1, $2); $method =~ s/\/(0x)?[0-9a-f]+\././ if '"$(major)"' < 15;
			print "$thread $method ", $place =~ /:/ ? $place : "-", "\n"' | sort -s -k1,1
}

frames_by_pi_stack() {
	pi-stack -H -o comm,stack -w 'comm~^t-' "$1" |
		perl -F'[\t;\n]' -e 'for (reverse @F) { ($method, $place, $line) = /^\[java\](.*\..*)@(.*:(\d+))$/ or next;
			print "$F[0] $method ", $line ? $place : "-", "\n" }' | sort -s -k1,1
}

@test "a blocked JVM's stacks equal jstack's, and reach their roots" {
	start "${JAVA[@]}" -Xbatch Blocked
	frames_by_pi_stack "$PID" >ours
	pi-stack "$PID" | pi-sym >named
	# The first thread is the launcher's, whose _start has no unwind rule in some builds.
	assert_equal "$(by_name 'F["tid"] != F["pid"] && '"!($IS_WHOLE)" named)" ''
	frames_by_jstack "$PID" >theirs
	assert_equal "$(cut -d' ' -f1 theirs | uniq | wc -l)" 6
	diff theirs ours
	pi-stack --runtime none "$PID" >native 2>/dev/null
	run -1 grep -F '[java]' native
	# Killed outright, it would leave jstack's socket in /tmp, in the way of another user's JVM.
	kill "$PID"
	finish "$PID"
}

@test "a version or a layout that is not known gives native frames and one note" {
	for disguise in 'version:is HotSpot 99, and we know 11 to 25' 'layout:lacks CodeBlob::_frame_size'; do
		start "${JAVA[@]}" Disguised "${disguise%%:*}"
		pi-stack "$PID" >rows 2>errors
		assert_equal "$(grep -c 'no Java frames' errors)" 1
		assert_regex "$(<errors)" "no Java frames: .*libjvm.so ${disguise#*:}"
		run -1 grep -F '[java]' rows
		grep -q 'libjvm.so.*\[jit\]\|\[jit\].*libjvm.so' rows
	done
}

@test "false sharing is found by offset and method" {
	require_perf
	(($(nproc) > 1)) || skip "false sharing needs two CPUs"
	pi-ibs -q --source timer -F 999 --sharing -o +stack -O rows -- "${JAVA[@]}" -XX:+UseG1GC Sharing 1000
	pi-sym <rows >named
	left=$(pi-top -qH -n1 -o addr -w sym=Sharing.countLeft -w op=store addr <named)
	assert_share 80 "F[\"addr\"] == \"$(printf 0x%x $((left + 4)))\"" 'F["sym"] F["op"] == "Sharing.countRightstore"' named
	assert_share 95 'F["stack"] ~ /start_thread;.*java.lang.Thread.run;.*Sharing.countLeft$/' 'F["sym"] == "Sharing.countLeft"' named
	run -0 pi-top -qH --sharing -n1 -o sharing,threads,fields,syms <named
	assert_output --regexp "^false	2	\\+$((left % 64)),\\+$((left % 64 + 4))	Sharing.count(Left|Right),"
	assert_output --partial Sharing.countLeft
	assert_output --partial Sharing.countRight
}
