# pi-ps
# shellcheck disable=SC2016,SC2154 # scripts for inner shells; "run" sets stderr

load ../helpers

# The given columns of PID, with spaces between.
ours() {
	pi-ps -H -o "$1" "$PID" | tr '\t' ' '
}

procps() {
	local column options=()
	for column in ${1//,/ }; do
		options+=(-o "$column=")
	done
	ps -ww "${options[@]}" -q "$PID" | xargs
}

at_rest() {
	start "$@"
	eventually is_in_state "$PID" S
}

@test "the default columns" {
	run -0 pi-ps $$
	assert_line -n 0 "$(rows 'pid|ppid|user|state|threads|rss|cpu_time|started|comm|args')"
}

@test "values agree with procps" {
	at_rest setsid nice -n 7 chrt --batch 0 taskset -c 0 "$FIXTURES/process" rest an argument
	assert_equal "$(ours ppid,user,uid,ruser,ruid,group,gid,rgroup,rgid,pgid,session,state,threads,comm,args)" \
		"$(procps ppid,user,uid,ruser,ruid,group,gid,rgroup,rgid,pgid,sid,s,nlwp,comm,args)"
	assert_equal "$(ours nice,priority,cpu,minor_faults,major_faults,oom_score,exe)" \
		"$(procps ni,priority,psr,min_flt,maj_flt,oom,exe)"
	assert_equal "$(ours vsz,rss,peak_rss,swap)" "$(procps vsz,rss | awk '{ print $1 * 1024, $2 * 1024, $2 * 1024, 0 }')"
	assert_equal "$(ours pid_ns,mnt_ns,net_ns,uts_ns,ipc_ns,user_ns,cgroup_ns)" \
		"$(procps pidns,mntns,netns,utsns,ipcns,userns,cgroupns)"
	assert_equal "$(ours read_chars,write_chars,read_bytes,write_bytes)" "$(procps rchars,wchars,rbytes,wbytes)"
	assert_equal "$(ours policy,affinity,tty,cwd,host,nspid)" "batch 0 - $PWD $(uname -n) $PID"
	assert_equal "$(ours fds)" "$(find "/proc/$PID/fd/" -mindepth 1 | wc -l)"
	assert_between -1 $(($(date -d "$(procps lstart)" +%s) - $(ours started | cut -d. -f1))) 1
	assert_between 1 "$(ours uss)" "$(ours pss)"
	assert_between 1 "$(ours pss)" "$(ours rss)"
}

@test "a terminal's name" {
	run -0 script -qec 'tty; pi-ps -H --format tsv -o tty $$' /dev/null
	assert_equal "${lines[0]}" "/dev/${lines[1]}"
}

@test "the system call by name, 32-bit too, and none while it runs" {
	for fixture in process ${BITS_32:+process-32}; do
		at_rest "$FIXTURES/$fixture" rest
		assert_equal "$(ours syscall)" "$PAUSE"
	done
	assert_equal "$(ours wchan)" "$(sed 's/^0$/-/' "/proc/$PID/wchan")"
	start "$FIXTURES/states" spin
	eventually pi-ps -w syscall=- -w 'cpu_time>0' "$PID"
	kill -STOP "$PID"
	eventually is_in_state "$PID" T
	assert_equal "$(ours syscall)" -
}

@test "rewritten titles, empty arguments and a megabyte of them" {
	start perl -e '$0 = "a: b c"; $| = 1; print "\n"; sleep 99' padding padding
	assert_equal "$(ours args)" "'a: b c'"
	start "$FIXTURES/states" overrun
	assert_equal "$(ours args)" "'$FIXTURES/states overrun-end'"
	start bash -c 'exec -a "" "$0" rest "" x ""' "$FIXTURES/process"
	assert_equal "$(ours args)" "'' rest '' x ''"
	local long
	long=$(printf '%0100000d' 7)
	start "$FIXTURES/process" rest "$long"{,,,,,,,,,}
	assert_equal "$(ours args | cut -d' ' -f3- | cksum)" "$(echo "$long"{,,,,,,,,,} | cksum)"
}

@test "a zombie has a row, with nothing invented" {
	start "$FIXTURES/process" zombie
	run -0 pi-ps -H -o state,rss,comm,args,exe,pss,peak_rss "$READY"
	assert_rows 'Z|0|process|-|-|-|-'
}

@test "fields after ten thousand groups, and ids above 2^31" {
	require_root
	start "$FIXTURES/states" groups
	assert_equal "$(ours rgid,group,ruid,user,nspid)" "3000000001 3000000002 3000000003 3000000004 $PID"
}

@test "what may not be read is unknown, and is no failure" {
	require_root
	at_rest "$FIXTURES/process" rest
	run -0 as_nobody pi-ps -H -o user,comm,exe,cwd,fds,pss,read_bytes,syscall,net_ns,host "$PID"
	assert_rows 'root|process|-|-|-|-|-|-|-|-'
}

@test "-T has a row for each thread, and a process has its threads' switches" {
	asleep "$FIXTURES/states" signals
	run -0 pi-ps -H -T -o pid,tid,comm "$PID"
	assert_rows "$PID|$PID|states" "$PID|$READY|second"
	assert_equal "$(ours voluntary_switches)" \
		"$(awk '/^voluntary/ { n += $2 } END { print n }' "/proc/$PID/task/"*/status)"
	pi-ps -T "$PID" | pi-maps -n1
}

@test "--tree puts parents first, --descendants finds them, and a terminal draws them" {
	require_own_pids
	start sh -c 'sh -c "$0 named deep & wait" >deep & $0 named shallow & wait' "$FIXTURES/process"
	eventually test -s deep
	run -0 pi-ps -H --tree --descendants -o depth,comm "$PID"
	assert_rows '0|sh' '1|sh' '2|deep' '1|shallow'
	run -0 pi-ps -H --tree --descendants --format table -o comm "$PID"
	assert_rows sh '`- sh' '  `- deep' '`- shallow'
	assert_equal "$(pi-ps -H --tree -o depth --name 'deep|shallow' | xargs)" "0 0"
	pi-ps -H --descendants -o pid "$PID" | sort -cn
	pi-ps --tree | by_name 'F["depth"] != (F["ppid"] in depth ? depth[F["ppid"]] + 1 : 0) { exit 1 }
		{ depth[F["pid"]] = F["depth"] }'
}

@test "who is leaking memory" {
	require_own_pids
	start "$FIXTURES/memory" kinds
	start "$FIXTURES/memory" grow
	observe rows pi-ps -i 0.05 -w 'rss_delta>0' --name '^memory$' -o pid,rss_delta
	kill -USR1 "$PID"
	has_grown() {
		pi-top pid --sum rss_delta -w 'rss_delta>=4M' -w 'rss_delta<5M' <rows >top
	}
	eventually has_grown
	kill -INT "$OBSERVER"
	finish "$OBSERVER"
	assert_equal "$status $(tail -n +2 top | cut -f1)" "0 $PID"
}

@test "-i: rates belong to the interval, and it ends with --count or with its targets" {
	start "$FIXTURES/states" spin
	local spinner=$PID
	at_rest "$FIXTURES/process" rest
	pi-ps -i 0.2 --count 3 -o +cpu_time,started,elapsed "$spinner" "$PID" >rows
	assert_equal "$(head -n1 rows)" \
		"$(rows 'pid|time|cpu_percent|rss|rss_delta|fault_rate|switch_rate|read_rate|write_rate|comm|cpu_time|started|elapsed')"
	assert_equal "$(count_rows "F[\"pid\"] == $PID && F[\"cpu_percent\"] F[\"rss_delta\"] F[\"switch_rate\"] == \"0.0000.00\"" rows)" 3
	# However busy the machine, the share must account for the CPU time that was used.
	# A row is measured after its time, and before its elapsed is read. started is cut to 0.01 s.
	by_name 'F["comm"] == "states" { read_by = F["started"] + 0.01 + F["elapsed"]; share = F["cpu_percent"] / 100
		if (n++) { least += share * (F["time"] - was_read_by); most += share * (read_by - time); used += F["cpu_time"] - cpu }
		time = F["time"]; was_read_by = read_by; cpu = F["cpu_time"] }
		END { print least - 0.04, used, most + 0.04 }' rows >bounds
	read -r least used most <bounds
	assert_between "$least" "$used" "$most"
	observe later pi-ps -i 0.02 "$PID"
	kill "$PID"
	finish "$OBSERVER"
	assert_equal "$status$(<later.err)" 0
}

@test "-i: I/O rates" {
	spawn cat /dev/zero >/dev/null
	run -0 pi-ps -i 0.1 -n 1 -w 'read_char_rate>1M' -w 'write_char_rate>1M' -w write_rate=0 "$PID"
}

@test "what runs in that container" {
	require_namespaces
	local id=3f4e0123456789abcdef0123456789abcdef0123456789abcdef0123456789ab
	mkdir cgroups
	mount -t cgroup -o none,name=procinspect-test none cgroups || skip "no named cgroup hierarchies"
	MOUNTED+=("$PWD/cgroups")
	mkdir -p "cgroups/docker-$id.scope"
	start sh -c 'echo $$ >"$1/cgroup.procs"; exec unshare -pfu --kill-child sh -c "hostname web; exec $0 rest"' \
		"$FIXTURES/process" "cgroups/docker-$id.scope"
	run -0 pi-ps -H --container 3f4e -o container,host,nspid,comm --name process
	local by_directory
	by_directory=$(pi-ps -H --cgroup "$PWD/cgroups/docker-$id.scope" -o comm | xargs)
	kill -KILL "$PID"
	eventually rmdir "cgroups/docker-$id.scope" 2>/dev/null
	assert_rows "$id|web|1|process"
	assert_equal "$by_directory" "unshare process"
	run -1 pi-ps --container 3f4e
}

@test "ages are right in a time namespace" {
	require_root
	unshare -T true || skip "no time namespaces"
	start "$FIXTURES/process" rest
	run -0 unshare -T --boottime 100000 -f pi-ps -H -o started,elapsed "$PID"
	assert_between -1 "$(awk -v outside="$(ours started)" '{ printf "%.2f", $1 - outside }' <<<"$output")" 1
	assert_between 0 "$(cut -f2 <<<"$output")" 100
}

@test "a large scan is whole and in order, and reads only what the columns need" {
	require_own_pids
	start "$FIXTURES/memory" crowd 500
	assert_equal "$(pi-ps -H -o pid,ppid,args --name '^memory$' | tr '\t' ' ')" \
		"$(ps -ww -o pid=,ppid=,args= -C memory | awk '{ $1 = $1 } 1')"
	assert_equal "$(prlimit --nofile=20 pi-ps -H -o pid --name '^memory$' | wc -l)" 501
	assert_equal "$(count_opens cmdline pi-ps -o pid,comm)" 0
	assert_equal "$(count_opens cmdline pi-ps -w "pid=$PID")" 1
	assert_equal "$(count_opens passwd pi-ps -o pid,uid)" 0
	assert_equal "$(count_opens passwd pi-ps -o user)" "$(count_opens passwd pi-ps -o user 1 "$PID")"
}

@test "a large scan gives each process its own user" {
	require_root
	require_own_pids
	start "$FIXTURES/memory" crowd 100
	start setpriv --euid=65534 "$FIXTURES/memory" crowd 100
	start "$FIXTURES/memory" crowd 100
	assert_equal "$(pi-ps -H -o pid,uid --name '^memory$' | tr '\t' ' ')" \
		"$(ps -o pid=,euid= -C memory | awk '{ $1 = $1 } 1')"
	assert_equal "$(pi-ps -H -o pid -u 65534 | wc -l)" 101
}

@test "a command line that blocks costs only itself" {
	mount_stalling_fs
	start "$FIXTURES/memory" crowd 200
	start "$FIXTURES/memory" stuck mount/file "$(printf '%010000d' 0)"
	local stuck=$PID
	start "$FIXTURES/memory" crowd 100
	lock_memory_of "$stuck"
	run -0 --separate-stderr timeout 60 pi-ps -H -o pid,args --name '^memory$'
	assert_equal "${#lines[@]} $(grep -v crowd <<<"$output")" "303 $(rows "$stuck|-")"
	assert_regex "$stderr" "^pi-ps: process $stuck has kept its memory locked"
	run -0 pi-ps -H -o comm "$stuck"
	assert_output memory
	run -3 timeout 60 pi-maps --strict --total "$stuck"
}

@test "--redact masks secrets in args, in any applet" {
	masks() {
		assert_equal "$(printf 'args\tloc\n%s\t-\n' "$1" | pi-sym -H -o args --redact)" "${2:-$1}"
	}
	masks "app --password=a --api-key 'b c' --verbose" "app '--password=***' --api-key '***' --verbose"
	masks "env 'DB_PASS=a b' -Dapp.authToken=x run" "env 'DB_PASS=***' '-Dapp.authToken=***' run"
	masks "psql postgres://me:p@ss@db:5432/x" "psql 'postgres://me:***@db:5432/x'"
	masks "curl -H 'Authorization: Bearer abc' -u me:pw 'http://h/?token=a&n=1'" \
		"curl -H 'Authorization: ***' -u 'me:***' 'http://h/?token=***&n=1'"
	masks "sh -c 'mysql -phunter2 db; x ghp_0123456789abcdefghij'" "sh -c 'mysql -p*** db; x ***'"
	masks "/usr/bin/redis-cli -p 6379 -a 'x y' ping" "/usr/bin/redis-cli -p 6379 -a '***' ping"
	masks "sh -c 'ls -a d; redis-cli -a  x get k'" "sh -c 'ls -a d; redis-cli -a  *** get k'"
	masks "sshpass -p x ssh -p 22 h" "sshpass -p '***' ssh -p 22 h"
	masks "ldapsearch -D me -wx -b base" "ldapsearch -D me '-w***' -b base"
	masks "docker login -p x" "docker login -p '***'"
	masks "smbclient -U me%x" "smbclient -U 'me%***'"
	masks "openssl enc -k x -kfile f -passin pass:x" "openssl enc -k '***' -kfile f -passin '***'"
	masks "docker run -p 80:80 image mysql -p db"
	masks "ssh -p22 --key-file k --author=me --keyboard us http://h:80/a@b -u 1:1 PWD=/"
	start "$FIXTURES/process" rest --token abc
	run -1 pi-ps --redact -w 'args~abc' "$PID"
}

@test "-i with no end sorts each interval, and Ctrl-C ends it though its targets came by a pipe" {
	start "$FIXTURES/process" rest
	run -0 timeout 30 pi-ps -H -i 0.01 -s -pid -n 4 -o pid $$ "$PID"
	assert_rows "$PID" $$ "$PID" $$
	observe rows bash -c "exec pi-ps -i 0.01 - < <(echo $PID)"
	eventually grep -q "^$PID" rows
	kill -INT "$OBSERVER"
	finish "$OBSERVER"
	assert_equal "$status" 0
}

@test "SIGTERM ends an applet whose reader has stalled" {
	mkfifo stalled
	exec 8<>stalled
	head -c 65536 /dev/zero >&8
	spawn pi-ps -O stalled $$
	eventually pi-ps -w 'wchan~pipe' -o pid "$PID"
	kill -TERM "$PID"
	finish "$PID"
	assert_equal "$status" 143
}

@test "empty arguments after a program's name are real" {
	spawn yes '' '' >/dev/null
	eventually pi-ps -w "args=yes '' ''" "$PID"
}
