# pi-watch and pi-io on another kernel, on a whole machine, and under stricter settings.
# shellcheck shell=dash disable=SC2016 # for inner shells and awk

count_right() {
	awk -F'\t' '$3 == "exit" && split($10, word, " ") == 3 && $8 == word[3] % 256' rows | wc -l
}

for source in bpf ptrace; do
	pi-watch --source $source -O rows -- storm 50
	expect "$source: arguments and status" 50 "$(count_right)"
	expect "$source: threads that exit together" '50 5' \
		"$(pi-watch --source $source -H -o status -w status=5 -- lives stampede 50 | uniq -c | xargs)"
	expect "$source: a signal" 'sh SIGUSR1 sh' \
		"$(pi-watch --source $source -H -e signal -o comm,signal,target_comm -- sh -c 'kill -USR1 $$')"
	expect "$source: cpu_time and peak_rss" 'lives' \
		"$(pi-watch --source $source -H -o comm -w 'cpu_time>0.38' -w 'peak_rss>62M' -- lives consume)"
	for program in opens opens-32; do
		expect "$source: the failed calls of $program" \
			'ENOENT missing EBADF inner ENOENT file/below EBADF inner EBADF inner' \
			"$(pi-watch --source $source -H -e open,exec-error -o error,path -w 'path~^(missing|inner|file/)' -- $program calls)"
		rm made folder
	done
done
for source in bpf perf ptrace; do
	expect "$source: an exec from a thread, and a rename" 'exec process exec process rename renamed exit renamed' \
		"$(pi-watch --source $source -H -e exec,exit,rename -o action,comm -- process exec-from-thread process join 5)"
done

id=$(printf '%064d' 7)
mkdir v1 v2 named
mount -t cgroup -o pids pids v1
mount -t cgroup -o none,name=systemd named named
mount -t cgroup2 unified v2
mkdir -p "v1/docker/$id" named/cron.service v2/job.scope
for source in bpf perf; do
	observe pi-watch --source $source -o host,nspid,cgroup,container,unit,cwd,exe,args -e exit -w comm=sleep
	sh -c 'echo 0 >"$0"; exec /bin/unshare -upf sh -c "hostname box; exec /bin/sleep 1"' "v1/docker/$id/cgroup.procs"
	sh -c 'echo 0 >"$0"; echo 0 >named/cron.service/cgroup.procs; exec /bin/sleep 1' "v1/docker/$id/cgroup.procs"
	sh -c 'echo 0 >"$0"; echo 0 >v2/job.scope/cgroup.procs; exec /bin/sleep 1' "v1/docker/$id/cgroup.procs"
	stop_observer
	tail='/tmp /bin/busybox /bin/sleep 1'
	expect "$source: the whole machine, with cgroups v1 and v2" \
		"box 1 /docker/$id $id - $tail * /cron.service $id cron.service $tail * /job.scope $id job.scope $tail" \
		"$(grep 'sleep 1$' rows)"
done

observe pi-io -a -o type,op,calls,bytes -w 'comm~^traffic' -w 'name!~lib' -i 1h
for fixture in traffic traffic-32; do
	for mode in 'file data' pipe 'unix @name' tcp; do
		# shellcheck disable=SC2086 # a mode and its argument
		$fixture $mode >/dev/null
	done
done
stop_observer
expect "pi-io: the whole machine" \
	'2 file read 5 150 2 file write 5 1500 2 pipe read 2 300 2 pipe write 2 300 2 tcp read 6 1500 2 tcp write 4 1500 2 unix read 6 1500 2 unix write 4 1500' \
	"$(grep -E '^(file|pipe|tcp|unix)' rows | sort | uniq -c | xargs)"

echo 3 >/proc/sys/kernel/perf_event_paranoid
expect "at paranoid 3 a user gets ptrace" 'ptrace 7' "$(as_nobody pi-watch -H -e exit -o source,status -- storm exit 7)"
expect "and is told why not perf" '*perf_event_paranoid is 3*next best is --source ptrace' \
	"$(as_nobody pi-watch --source perf -- true)"
expect "or the whole machine" '*CAP_BPF*perf_event_paranoid is 3*--source ptrace' "$(as_nobody pi-watch)"
caps=+bpf,+perfmon
case $(uname -r) in
5.10.*)
	expect "the limit on locked memory is named" '*locked memory*CAP_SYS_RESOURCE*' \
		"$(as_nobody --inh-caps $caps --ambient-caps $caps pi-watch --source bpf -- true)"
	caps=$caps,+sys_resource
	;;
esac
expect "$caps are enough" 'bpf 7' \
	"$(as_nobody --inh-caps $caps --ambient-caps $caps pi-watch -H -e exit -o source,status -- storm exit 7)"
echo 1 >/proc/sys/kernel/yama/ptrace_scope
expect "Yama's level 1 allows ptrace" 'ptrace 7' "$(as_nobody pi-watch -H -e exit -o source,status -- storm exit 7)"
expect "and a keeper, which is no ancestor" 'ptrace ENOENT' \
	"$(as_nobody pi-watch -H -e open -o source,error -w path=missing -- sh -c 'cat missing 2>&-; :')"
echo 2 >/proc/sys/kernel/yama/ptrace_scope
expect "and its level 2 is named" '*ptrace_scope is 2*CAP_SYS_PTRACE*' "$(as_nobody pi-watch -- true)"
echo 0 >/proc/sys/kernel/yama/ptrace_scope
