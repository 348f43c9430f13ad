# pi-prof --wall and --off-cpu. The judges are the fixture's own clocks, and schedstat.
# shellcheck disable=SC2016 # awk programs

load ../helpers
load ../servers

before_each() {
	require_perf
	[[ -e /proc/self/schedstat ]] || skip "this kernel has no schedstat"
}

# Runs a command that may use perf events as we may, but no BPF.
without_bpf() {
	setpriv --bounding-set=-bpf,-sys_admin "$@"
}

# time_in AWK-CONDITION [FILE]: the milliseconds that such rows stand for.
time_in() {
	by_name "$1"' { sum += F["period"] } END { printf "%.1f", sum / 1e6 }' "${2:-named}"
}

# Each thread in "clocks" has its wall time within 3%, and its time in the runqueue within 5% or 1 ms.
assert_accounts() {
	local tid name least most least_queued most_queued
	assert [ -s clocks ]
	while read -r tid name least most least_queued most_queued; do
		echo "$name"
		assert_between $((least * 97 / 10 ** 8)) "$(time_in "F[\"tid\"] == $tid")" $((most * 103 / 10 ** 8))
		assert_between "$(awk "BEGIN { print $least_queued * 0.95e-6 - 1 }")" \
			"$(time_in "F[\"tid\"] == $tid && F[\"event\"] == \"runqueue\"")" \
			"$(awk "BEGIN { print $most_queued * 1.05e-6 + 1 }")"
	done <clocks
}

# assert_time_share PERCENT CONDITION AMONG: of the time where AMONG holds, CONDITION holds in so much.
assert_time_share() {
	local part whole
	part=$(time_in "($2) && ($3)")
	whole=$(time_in "$3")
	((${whole%.*} > 0 && ${part%.*} * 100 >= ${whole%.*} * $1)) || fail "$part of $whole ms have $2"
}

assert_mix() {
	assert_accounts
	assert_equal "$(pi-top -H -n1 -o data_sym data_sym -w 'waits_on!=-' <named)" planted_lock
	assert_time_share 100 'F["syscall"] == "futex" && F["stack"] ~ /contend;/' 'F["data_sym"] == "planted_lock"'
	assert_time_share 80 'F["syscall"] == "clock_nanosleep" && F["futex"] == "-"' \
		'F["comm"] == "sleeps" && F["event"] == "off-cpu"'
	assert_time_share 100 'F["syscall"] F["futex"] F["waits_on"] == "---"' 'F["event"] == "cpu-clock"'
	# Two loops and a thread that cannot preempt them share one CPU.
	assert_time_share 35 'F["event"] == "runqueue"' 'F["comm"] == "computes"'
	assert_time_share 25 'F["event"] == "runqueue"' 'F["comm"] == "fidgets"'
}

@test "threads that compute, sleep, contend and share a CPU add up, and the planted lock is first" {
	pi-prof --wall -o +syscall,waits_on,futex -O rows -- "$FIXTURES/waiting" mix 1200 >clocks 2>errors
	pi-sym <rows >named
	assert_mix
	if "$FIXTURES/bpf-allowed"; then
		# A stack that is read late lacks the scheduler's frames, and on AArch64 ends in their caller.
		assert_time_share 90 'F["stack"] ~ /;run_worker;compute;.*(schedule|do_notify_resume)$/ && F["syscall"] == "-"' \
			'F["comm"] == "computes" && F["event"] == "runqueue" && F["stack"] ~ /;compute;/'
		assert_time_share 60 'F["stack"] ~ /;run_worker;fidget;/' 'F["comm"] == "fidgets" && F["event"] == "runqueue"'
		run -1 grep -v truncated errors
	else
		assert_regex "$(<errors)" 'stacks are sampled from /proc, and [0-9]+% of the waiting has none.*CAP_BPF'
	fi
}

assert_stacks_at_switches() {
	pi-sym <rows >named
	assert_accounts
	assert_time_share 60 'F["stack"] ~ /;run_worker;compute;.*schedule$/' 'F["comm"] == "computes" && F["event"] == "runqueue"'
	assert_time_share 99 'F["stack"] ~ /;run_worker;.*nanosleep;.*schedule$/' 'F["comm"] == "sleeps" && F["event"] == "off-cpu"'
}

# Other tests' threads could preempt these so often that glances rightly take over.
# bats test_tags=alone
@test "without BPF, a sample at each switch gives the whole stack" {
	require_root
	without_bpf pi-prof --wall -O rows -- "$FIXTURES/waiting" mix 800 >clocks
	assert_stacks_at_switches
}

# bats test_tags=alone
@test "without BPF, a stall of our own is not taken for a storm" {
	require_root
	without_bpf pi-prof --wall --ring-size 32M -O rows -- \
		sh -c '"$0" mix 800 & sleep 0.3; kill -STOP $PPID; sleep 0.15; kill -CONT $PPID; wait' \
		"$FIXTURES/waiting" >clocks
	assert_stacks_at_switches
}

@test "without BPF, glances take over in a storm" {
	require_root
	run -0 without_bpf pi-prof --wall -O rows -- "$FIXTURES/waiting" storm 500
	assert_line --partial 'their stacks are sampled from /proc'
}

@test "waits that began before the observation, or outlast it, count for their part inside it" {
	start "$FIXTURES/waiting" stuck
	eventually grep -q futex "/proc/$PID/task/"*/wchan
	eventually is_in_state "$PID" S
	sleep 0.3
	for flag in --wall --off-cpu; do
		before=${EPOCHREALTIME/./}
		observe "rows$flag" pi-prof "$flag" -o +syscall,waits_on,futex "$PID"
		began=${EPOCHREALTIME/./}
		sleep 0.2
		[[ $flag != --wall ]] || kill -USR1 "$PID"
		sleep 0.2
		ended=${EPOCHREALTIME/./}
		kill -TERM "$OBSERVER"
		finish "$OBSERVER"
		after=${EPOCHREALTIME/./}
		pi-sym <"rows$flag" >named
		for comm in stuck waiting; do
			assert_between $(((ended - began) / 1000)) "$(time_in "F[\"comm\"] == \"$comm\"")" $(((after - before) / 1000))
		done
		assert_equal "$(pi-top -H -o event,syscall,data_sym,futex,count event syscall data_sym futex -w comm=stuck -w 'stack~;wait_for_ever;' <named)" \
			"$(rows "off-cpu|futex|planted_lock|$(pi-mem -H -n1 -o addr -p "$PID" planted_lock)|1")"
		assert_equal "$(count_rows 'F["event"] F["syscall"] == "off-cpu'"$PAUSE"'" && F["stack"] ~ /;wait_after_go;/' named)" 1
		if "$FIXTURES/bpf-allowed"; then
			assert_time_share 99 'F["stack"] ~ /start_thread;wait_for_ever;.*;(do_syscall_64|el0_svc);/' 'F["comm"] == "stuck"'
		fi
		[[ $flag != --wall ]] || assert_between 200 "$(time_in 'F["syscall"] == "rt_sigtimedwait"')" $(((ended - before) / 1000))
	done
}

@test "a glance works out the frame pointer, but not that of a frame whose size varies" {
	local limit=()
	((EUID != 0)) || limit=(without_bpf)
	require_x86 "a pause() that does not save the frame pointer"
	"${limit[@]}" pi-prof -q --off-cpu -o +syscall -O rows -- "$FIXTURES/framed"
	pi-sym <rows >named
	assert_time_share 100 'F["stack"] ~ /;start_thread;run_waiter;plain;[^;]*pause'"$SHARED_ENTRY"'$/' \
		'F["syscall"] == "pause" && F["comm"] == "plain"'
	assert_time_share 100 'F["stack"] ~ /;start_thread;run_waiter;switching;[^;]*pause'"$SHARED_ENTRY"'$/' \
		'F["syscall"] == "pause" && F["comm"] == "switching"'
	assert_time_share 100 'F["stack"] ~ /^\[truncated\];varying;[^;]*pause'"$SHARED_ENTRY"'$/' \
		'F["syscall"] == "pause" && F["comm"] == "varying"'
}

# The mean milliseconds that a sample on the CPU stands for.
clock_period() {
	by_name 'F["event"] == "cpu-clock" { sum += F["period"]; n++ } END { printf "%.2f", sum / n / 1e6 }' rows
}

@test "a storm lowers the default rate, and the time still adds up" {
	require_bpf
	pi-prof --wall -O rows -- "$FIXTURES/waiting" storm 2000 >clocks 2>errors
	cp rows named
	assert_accounts
	run -1 grep lost errors
	assert_between 3 "$(clock_period)" 16
}

@test "a storm of switches is sampled without bias, and loses nothing" {
	require_bpf
	pi-prof --wall -F 999 -O rows -- "$FIXTURES/waiting" storm 2000 >clocks 2>errors
	pi-sym <rows >named
	assert_accounts
	run -1 grep lost errors
	read -r rare frequent <errors
	# One wait in 500 is the rare kind, so a choice by count would give it next to nothing.
	truth=$((100 * rare / (rare + frequent)))
	assert_between $((truth - 10)) "$(by_name '/;wait_rarely;/ { rare += F["period"] } /;wait_often;/ { often += F["period"] }
		END { printf "%.1f", 100 * rare / (rare + often) }' named)" $((truth + 10))
	assert_time_share 90 'F["stack"] != "-"' 'F["comm"] == "asks"'
	# The rows keep to the rate however many the switches are.
	assert_between 100 "$(count_rows 1 rows)" $((30000 * $(nproc)))
	assert_between 0.5 "$(clock_period)" 2
}

has_rows() {
	(($(wc -l <"$2") > $1))
}

@test "a wait that begins in a storm and outlasts the observation has its stack" {
	require_bpf
	spawn "$FIXTURES/waiting" storm 100000
	observe rows pi-prof --wall -F 999 "$PID"
	# By then the allowance is used up, and waits are sampled.
	eventually has_rows 3000 rows
	kill -STOP "$PID"
	for task in "/proc/$PID/task/"*; do
		eventually is_in_state "${task##*/}" T
	done
	sleep 0.3
	kill -TERM "$OBSERVER"
	finish "$OBSERVER"
	run -1 grep lost rows.err
	pi-sym <rows >named
	assert_time_share 100 'F["stack"] ~ /;start_thread;run_worker;.*do_signal_stop/' \
		'F["comm"] == "asks" && F["event"] == "off-cpu" && F["period"] > 250000000'
}

@test "lost records of switches are reported, and schedstat fills the gap" {
	local limit=()
	((EUID != 0)) || limit=(without_bpf)
	"${limit[@]}" pi-prof --wall --ring-size 16K --stack-size 1K -O rows -- \
		sh -c '"$0" storm 1500 & sleep 0.3; kill -STOP $PPID; sleep 0.4; kill -CONT $PPID; wait' \
		"$FIXTURES/waiting" >clocks 2>errors
	assert_regex "$(<errors)" 'lost (at least )?[0-9]+ record'
	cp rows named
	assert_accounts
}

@test "--off-cpu has a row for each block, its system call, and no preemption" {
	pi-prof --off-cpu -o +syscall -O rows -- "$FIXTURES/waiting" mix 300 >clocks
	pi-sym <rows >named
	assert_equal "$(count_rows 'F["event"] != "off-cpu"' rows)" 0
	# The timer of these 150 ms starts before the wait does.
	assert_equal "$(count_rows 'F["syscall"] == "clock_nanosleep" && F["period"] >= 140e6 && F["stack"] ~ /;run_worker;/ && F["stack"] !~ /;(doze|contend|fidget);/' named)" 7
	assert_equal "$(count_rows 'F["stack"] ~ /;compute;/ && F["stack"] !~ /fault/' named)" 0
}

@test "children, brief processes and an exec by a second thread are all accounted for" {
	before=${EPOCHREALTIME/./}
	pi-prof --wall -O rows -- sh -c 'echo $$; for i in 1 2 3 4 5; do sleep 0.02; done; exec "$0" exec 0.2' "$FIXTURES/waiting" >out
	after=${EPOCHREALTIME/./}
	assert_between 490 "$(time_in "F[\"tid\"] == $(<out)" rows)" $(((after - before) / 1000))
	assert_equal "$(by_name "F[\"pid\"] != $(<out)"' { sum[F["pid"]] += F["period"] }
		END { for (pid in sum) n += sum[pid] >= 2e7; print n }' rows)" 5
	# A wait that begins just after an exec has its stack too.
	pi-prof --wall -o +syscall -O named -- sleep 0.5
	assert_time_share 90 'F["syscall"] ~ /nanosleep/ && F["stack"] != "-"' 'F["event"] == "off-cpu" && F["period"] > 4e8'
	pi-prof --wall --no-children -O rows -- sh -c 'echo $$; sleep 0.1; :' >out
	assert_equal "$(pi-top -H -o pid pid <rows)" "$(<out)"
}

# bats test_tags=extra
@test "PostgreSQL under pgbench loses no record, and each of its threads adds up" {
	require_bpf
	start_postgres -c fsync=off
	pgbench=("$POSTGRES_BIN/pgbench" -h "$POSTGRES_FOLDER" -p "$POSTGRES_PORT" -U postgres)
	"${pgbench[@]}" -i -q postgres
	observe rows pi-prof --wall -o +syscall "$POSTGRES"
	before=${EPOCHREALTIME/./}
	"${pgbench[@]}" -n -c 8 -j 2 -T 2 postgres >report
	after=${EPOCHREALTIME/./}
	kill -TERM "$OBSERVER"
	finish "$OBSERVER"
	run -1 grep -v truncated rows.err
	pi-sym <rows >named
	# The postmaster was there throughout, and the eight backends for all but the time to connect.
	least=$(awk '/^initial connection time/ { printf "%.0f", (1950 - $5) * 1e6 }' report)
	assert_between $(((after - before) / 1000)) "$(time_in "F[\"tid\"] == $POSTGRES")" 60000
	assert_equal "$(by_name '{ sum[F["tid"]] += F["period"] } /PostgresMain/ { serves[F["tid"]] }
		END { for (tid in serves) n += sum[tid] > '"$least"' && sum[tid] < 1030 * '$((after - before))'; print n }' named)" 8
	assert_time_share 90 'F["stack"] ~ /^_start;/' 1
}

# bats test_tags=extra
@test "a wait in Python has Python's frames" {
	printf '%s\n' 'import time' 'def nap():' '    time.sleep(0.05)' 'for _ in range(20):' '    nap()' >naps.py
	pi-prof --wall -o +syscall -O rows -- /usr/bin/python3 naps.py
	pi-sym <rows >named
	assert_time_share 50 'F["stack"] ~ /;nap;/' 'F["syscall"] ~ /sleep|select/'
}

@test "-C counts a wait for the CPU that the thread left" {
	(($(nproc) > 1)) || skip "needs two CPUs"
	pi-prof --wall -C 1 -o +cpu -O named -- taskset -c 0 sh -c 'sleep 0.2; exec taskset -c 1 sleep 0.1'
	assert_equal "$(count_rows 'F["cpu"] != 1' named)" 0
	assert_equal "$(pi-top -H -o comm,count comm -w event=off-cpu -w comm=sleep -w 'period>90000000' <named)" "$(rows 'sleep|1')"
}
