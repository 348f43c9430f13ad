# pi-prof --wall on a whole machine, and on a thread that its cgroup holds back.
# shellcheck shell=dash disable=SC2016,SC2154 # for awk; init.sh sets PID

# queued FILE: the percent of its time that the rows give to the runqueue.
queued() {
	awk -F'\t' '{ all += $2 } $1 == "runqueue" { part += $2 } END { print int(100 * part / all) }' "$1"
}

# asleep ARGUMENT...: pi-prof's named stacks of a sleep.
asleep() {
	pi-prof --wall "$@" -w 'period>200M' -w event=off-cpu -- sleep 0.5 2>errors | pi-sym -H -o stack
}

start /bin/sh -c 'echo; exec sleep 1000'
until grep -q nanosleep "/proc/$PID/stack"; do sleep 0.1; done
sleeper=$(pi-prof -a --wall -F 49 -d 0.3 -o +syscall -w "pid=$PID" 2>errors | pi-sym -H -o syscall,stack)
kill "$PID"

case $(uname -r) in
5.10.*)
	expect "a kernel too old for the waits' BPF is named" '*takes Linux 5.15 or later*' "$(cat errors)"
	expect "pi-prof -a --wall has a sleeper's call, and its user frames" 'clock_nanosleep*;nanosleep;*' "$sleeper"
	expect "without BPF a wait has the kernel's frames too" '*;nanosleep;*do_syscall_64;*schedule*' "$(asleep)"
	;;
*)
	expect "pi-prof -a --wall has a sleeper's call, and its user and kernel frames" \
		'clock_nanosleep*;nanosleep;*do_syscall_64;*' "$sleeper"
	# Only BPF gives both the call and the kernel's frames.
	for size in 1K 64K; do
		expect "BPF is accepted with a stack of $size" '*schedule' "$(asleep --stack-size $size -o +syscall)"
	done
	;;
esac

mkdir cgroups
mount -t cgroup2 cgroup2 cgroups
echo +cpu >cgroups/cgroup.subtree_control
mkdir cgroups/starved
echo 2 >/proc/sys/kernel/perf_event_paranoid
start /bin/setpriv --reuid=65534 --regid=65534 --clear-groups sh -c 'echo; while :; do :; done'
echo "$PID" >cgroups/starved/cgroup.procs
echo 1000 1000000 >cgroups/starved/cpu.max
pi-prof --wall -d 0.5 -H -o event,period "$PID" >by-root
as_nobody pi-prof -q --wall -d 0.5 -H -o event,period "$PID" >by-user
echo max >cgroups/starved/cpu.max
kill "$PID"
umount cgroups
expect "a thread that gets next to no CPU is in the runqueue" '1 1' \
	"$(($(queued by-root) >= 80)) $(($(queued by-user) >= 80))"
