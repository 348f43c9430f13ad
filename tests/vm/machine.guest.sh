# Sampling a whole machine, and what changes when its kernel's settings do.
# shellcheck shell=dash disable=SC2016,SC2154 # for awk; init.sh sets PID and READY

setting() {
	echo "$2" >"/proc/sys/$1"
}

busy_on_each() {
	local cpu jobs=
	for cpu; do
		taskset -c "$cpu" stacks qsort 400 >/dev/null &
		jobs="$jobs $!"
	done
	# shellcheck disable=SC2086 # several pids
	wait $jobs
}

busy_stack() {
	pi-sym | pi-top -H -n1 -o stack -w 'stack~run_qsort;' stack
}

echo 0 >/sys/devices/system/cpu/cpu1/online
expect "one of four CPUs is offline" '0,2-3' "$(cat /sys/devices/system/cpu/online)"
observe pi-prof -a -F 199 -o +cpu -w comm=stacks
busy_on_each 0 2 3
stop_observer
expect "pi-prof -a: every online CPU" '0 2 3' "$(pi-top -H -o cpu -s cpu cpu <rows)"
expect "pi-prof -a: whole stacks" '_start;*;main;run_qsort;*' "$(busy_stack <rows)"
expect "pi-prof -C: an offline CPU is refused" '*expected a list of online CPUs*' "$(pi-prof -a -C 1 -d 0.1 2>&1)"
# An emulator interrupts only at jump targets, where no access can be told.
observe pi-ibs -a -F 199 -w comm=stacks --all-samples
busy_on_each 3
stop_observer
expect "pi-ibs -a" 'timer' "$(pi-sym <rows | pi-top -H -o source -w sym=compare_slowly source)"
expect "pi-stat -a --per-cpu" '0 2 3' "$(pi-stat -a --per-cpu -e cpu-clock -d 0.2 -H -o cpu -w 'value>0.1')"
counts=$(pi-stat --per-process -e page-faults -H -o value -w comm=true -- sh -c '/bin/true; :' 2>&1)
if exits-counted; then
	expect "pi-stat --per-process counts a child" '[1-9]*[0-9]' "$counts"
else
	expect "pi-stat --per-process names the kernel's fault" '*this kernel reports none as a child*' "$counts"
fi
expect "a command on the last CPU" '_start;*;main;run_qsort;*' "$(pi-prof -F 199 -- taskset -c 3 stacks qsort 400 2>/dev/null | busy_stack)"
echo 1 >/sys/devices/system/cpu/cpu1/online

kernel_frames() {
	as_nobody pi-prof -q -F 199 -- dd if=/dev/zero of=/dev/null bs=1M count=300 | grep -c '\[kernel\]'
}

setting kernel/perf_event_paranoid 3
for applet in pi-ibs pi-prof pi-stat; do
	expect "paranoid 3: $applet names it" '*perf_event_paranoid is 3*sysctl*CAP_SYS_ADMIN*' "$(as_nobody $applet -- true)"
done
expect "paranoid 3: doctor" 'timer 0 ptrace 1' \
	"$(as_nobody pi-doctor -H -o source,available -w 'source~^(timer|ptrace)$')"
mkdir -p /etc && echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd
expect "paranoid 3: under sudo, the caller's command is sampled" '65534 _start;*;main;run_qsort;*' \
	"$(SUDO_UID=65534 pi-prof --as-caller -F 199 -O rows -- sh -c 'id -u; stacks qsort 400 >/dev/null' && busy_stack <rows)"
rm /etc/passwd
remedy=$(as_nobody pi-ibs -- true | sed -n "s/.*run 'sudo \([^']*\)'.*/\1/p")
expect "paranoid 3: the line to paste is the remedy" 'kernel.perf_event_paranoid = 2 0' \
	"$($remedy && as_nobody pi-ibs -q -O /dev/null --all-samples -- stacks qsort 100 >/dev/null; echo $?)"
setting kernel/perf_event_paranoid 2
expect "paranoid 2: a user has user stacks" '_start;*;main;run_qsort;*' \
	"$(as_nobody pi-prof -F 199 -- stacks qsort 400 | grep -v ^pi-prof: | busy_stack)"
expect "paranoid 2: but no kernel frames" 0 "$(kernel_frames)"
expect "paranoid 2: nor the machine" '*perf_event_paranoid is 2 and must be 0*' "$(as_nobody pi-prof -a -d 0.1)"
setting kernel/perf_event_paranoid -1
expect "paranoid -1: a user has kernel frames" '[1-9]*' "$(kernel_frames)"
expect "paranoid -1: and the machine" 'cpu-clock' "$(as_nobody pi-stat -a -d 0.2 -e cpu-clock -H -o event -w 'value>0.1')"
expect "paranoid -1: and time off the CPU" 'off-cpu' \
	"$(as_nobody pi-prof -q --off-cpu -w 'period>200M' -- sleep 0.5 | grep -v ^pi-prof: |
		pi-sym -H -o event -w 'stack~nanosleep')"
setting kernel/perf_event_paranoid 2

rate=$(cat /proc/sys/kernel/perf_event_max_sample_rate)
setting kernel/perf_event_max_sample_rate 500
pi-prof -F 999 -O rows -- stacks qsort 300 2>errors
expect "a lowered sample rate is said" '*500 Hz*perf_event_max_sample_rate*' "$(cat errors)"
expect "and rows carry its period" 2000000 "$(pi-top -H -o period period <rows)"
pi-prof -c 100000 -O rows -- stacks qsort 300 2>errors
expect "throttling is counted" '*throttled*' "$(cat errors)"
setting kernel/perf_event_max_sample_rate "$rate"

start /bin/setpriv --reuid=65534 --regid=65534 --clear-groups sh -c 'echo; exec sleep 1000'
setting kernel/yama/ptrace_scope 1
expect "Yama: pi-stack names it" '*ptrace_scope is 1*' "$(as_nobody pi-stack "$PID")"
expect "Yama: pi-mem names it" '*ptrace_scope is 1*' "$(as_nobody pi-mem -p "$PID" 0x1000)"
expect "Yama: doctor names it" '*ptrace_scope is 1*' "$(as_nobody pi-doctor -H -o why -w source=attach)"
expect "Yama: root may" "$PID" "$(pi-stack -H -o pid "$PID")"
setting kernel/yama/ptrace_scope 0
expect "without Yama the owner may" "$PID" "$(as_nobody pi-stack -q -H -o pid "$PID")"

# The kernel's own boot time takes the very same step. It has only whole seconds.
start_after_boot() {
	pi-ps -H -o started "$PID" | awk -v boot="$(sed -n 's/^btime //p' /proc/stat)" '{ print $1 - boot }'
}
before=$(start_after_boot)
date -s "@$(($(date +%s) + 86400))" >/dev/null
expect "a clock step leaves the age alone" "$PID" "$(pi-ps -H -o pid -w 'elapsed<10m' "$PID")"
expect "and moves the start with the clock" '[01]' \
	"$(start_after_boot | awk -v before="$before" '{ print int($1 - before + 1) }')"
kill "$PID"

start huge
expect "hugetlb has a column of its own" '6291456 0 4194304' \
	"$(pi-maps -H -o size,rss,hugetlb --at "$READY" "$PID")"
expect "in totals too" 4194304 "$(pi-maps -H --total -o hugetlb "$PID")"
kill "$PID"

expect "a kernel thread has no arguments, and is no failure" 'kthreadd - 0' \
	"$(pi-ps -H -o comm,args 2; pi-maps -H 2 >/dev/null; echo $?)"
