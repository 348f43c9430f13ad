# pi-watch: what its rows say of a process.
# shellcheck disable=SC2016,SC2030,SC2031,SC2153,SC2154 # scripts for inner shells; helpers set variables

load ../helpers
load watch

check_long_arguments() {
	local words
	mapfile -t words < <(seq -f '%01023g' 200)
	"${WATCH[@]}" -H -o args_cut,args -- true "${words[@]::100}" '' '' >rows
	assert_equal "$(uniq rows | cksum)" "$(rows "0|true ${words[*]::100} '' ''" | cksum)"
	"${WATCH[@]}" -H -o args_cut,args -- true "${words[@]}" >rows
	local expected="0|true ${words[*]}"
	[[ $SOURCE == ptrace ]] || expected="1|${expected:2:128*1024} [truncated]"
	assert_equal "$(uniq rows | cksum)" "$(rows "$expected" | cksum)"
}
@test "bpf: long arguments are whole, or marked as cut" { with bpf check_long_arguments; }
@test "ptrace: long arguments are whole, or marked as cut" { with ptrace check_long_arguments; }

@test "perf: long arguments are whole" {
	use_source perf
	make_gate
	observe rows "${WATCH[@]}" -e exec -o args -- sh -c 'read -r _ <in' $(seq -f '%01023g' 200)
	eventually grep -q '0200$' rows
	go
	wait "$OBSERVER"
	assert_equal "$(wc -w <rows)" 207
}

check_unusual_execs() {
	printf '#!/bin/sh\n' >script
	chmod +x script
	local job='"$0/process$1" exec-from-thread true; "$0/lives" memfd /bin/true; ./script x; ./absent; :'
	"${WATCH[@]}" -O rows -e exec -o comm,exe,args -- sh -c "$job" "$FIXTURES" "$BITS_32" 2>/dev/null
	# What a kernel calls a memfd's program depends on its age.
	assert_regex "$(cut -f1 rows | xargs)" "^comm sh process$BITS_32 true lives ([0-9]+|memfd:copy) script\$"
	[[ $SOURCE == perf ]] || assert_equal "$(tail -n2 rows | cut -f2,3)" \
		"$(rows '/memfd:copy|/bin/true' "$(realpath /bin/sh)|/bin/sh ./script x")"
	run -127 "${WATCH[@]}" -- ./absent
	assert_output "pi-watch: cannot run ./absent: No such file or directory"
}
@test "bpf: unusual execs are all seen, and a failed one is not" { with bpf check_unusual_execs; }
@test "perf: unusual execs are all seen, and a failed one is not" { with perf check_unusual_execs; }
@test "ptrace: unusual execs are all seen, and a failed one is not" { with ptrace check_unusual_execs; }

check_code_or_signal() {
	local watch=("${WATCH[@]}" -q -H -e exit -o 'status,code,signal,core')
	run -139 "${watch[@]}" -- sh -c 'exit 139'
	assert_rows '139|139|-|0'
	run -137 "${watch[@]}" -- sh -c 'kill -KILL $$'
	assert_rows 'SIGKILL|-|SIGKILL|0'
	run -139 "${watch[@]}" -- sh -c 'ulimit -c 0; kill -SEGV $$'
	assert_output --regexp $'^SIGSEGV\t-\tSIGSEGV\t[01]$'
}
@test "bpf: an exit code is not a signal" { with bpf check_code_or_signal; }
@test "perf: an exit code is not a signal" { with perf check_code_or_signal; }
@test "ptrace: an exit code is not a signal" { with ptrace check_code_or_signal; }

check_core() {
	[[ $(</proc/sys/kernel/core_pattern) != [/\|@]* ]] || skip "a core would be left outside the test's directory"
	[[ $(ulimit -Hc) == unlimited ]] || skip "cores are limited here"
	run -139 "${WATCH[@]}" -q -H -e exit -o status,core -- sh -c 'ulimit -c unlimited; kill -SEGV $$'
	assert_rows 'SIGSEGV|1'
	run -139 "${WATCH[@]}" -q -H -e exit -o status,core -- sh -c 'ulimit -c 0; kill -SEGV $$'
	assert_rows 'SIGSEGV|0'
}
@test "bpf: core is what the parent is told" { with bpf check_core; }
@test "perf: core is what the parent is told" { with perf check_core; }
@test "ptrace: core is what the parent is told" { with ptrace check_core; }

check_resources() {
	"${WATCH[@]}" -H -e exit,rename -o cpu_time,peak_rss -- sh -c '"$0" consume; :' "$FIXTURES/lives" >rows
	local cpu rss parent_cpu parent_rss
	read -r cpu rss parent_cpu parent_rss < <(xargs <rows)
	assert_between 0.38 "$cpu" 3
	assert_between $((62 << 20)) "$rss" $((80 << 20))
	assert_between 0 "$parent_cpu" 0.3
	assert_between 100000 "$parent_rss" $((60 << 20))
}
@test "bpf: cpu_time and peak_rss are of all the process's threads, and of none of its children" { with bpf check_resources; }
@test "ptrace: cpu_time and peak_rss are of all the process's threads, and of none of its children" { with ptrace check_resources; }

check_signal_row() {
	mkfifo ready
	run -0 "${WATCH[@]}" -O rows -e signal -o pid,comm,signal,target,target_comm -- sh -c \
		'"$0" rest >ready & read -r _ <ready; kill -USR2 $!; wait; echo "$$|sh|SIGUSR2|$!|process"' "$FIXTURES/process"
	assert_equal "$(tail -n +2 rows)" "$(rows "${lines[-1]}")"
	run -142 "${WATCH[@]}" -e signal -- perl -e 'alarm 1; 1 while 1'
	assert_equal "$(by_name '{ print F["pid"], F["comm"], F["signal"] }' <<<"$output")" "- - SIGALRM"
}
@test "bpf: a signal row names sender, target and signal" { with bpf check_signal_row; }
@test "ptrace: a signal row names sender, target and signal" { with ptrace check_signal_row; }

@test "bpf: a signal from outside the targets is seen" {
	use_source bpf
	start "$FIXTURES/process" rest
	observe rows "${WATCH[@]}" -e signal -o pid,signal,target "$PID"
	kill -KILL "$PID"
	wait "$OBSERVER"
	local sender=$BASHPID
	assert_equal "$(tail -n +2 rows)" "$(rows "$sender|SIGKILL|$PID")"
}

check_exe_and_cwd() {
	mkdir -p $'a\tb/gone'
	cp "$(command -v head)" 'head (deleted)'
	make_gate
	observe rows "${WATCH[@]}" -e exec -o exe,cwd -w 'comm~^head' -- \
		sh -c 'cd a*/gone; rmdir ../gone; exec "$0/head (deleted)" -n1 "$0/in"' "$PWD"
	eventually grep -q head rows
	go
	wait "$OBSERVER"
	assert_equal "$(tail -n +2 rows)" "$(rows "$(pwd -P)/head (deleted)|$(pwd -P)/a\\tb/gone")"
}
@test "bpf: exe and cwd, with awkward names and after their removal" { with bpf check_exe_and_cwd; }
@test "perf: exe and cwd, with awkward names and after their removal" { with perf check_exe_and_cwd; }
@test "ptrace: exe and cwd, with awkward names and after their removal" { with ptrace check_exe_and_cwd; }

check_own_host() {
	require_namespaces
	mkfifo trap
	held -o host,comm -w comm=head -- unshare -um sh -c \
		'hostname inner; [ ! -f /etc/hostname ] || mount --bind trap /etc/hostname; exec "$@"' sh
	assert_equal "$(tail -n +2 rows)" "$(rows 'inner|head' 'inner|head')"
}
@test "bpf: host is the process's own, whatever its /etc/hostname is" { with bpf check_own_host; }
@test "perf: host is the process's own, whatever its /etc/hostname is" { with perf check_own_host; }
@test "ptrace: host is the process's own, whatever its /etc/hostname is" { with ptrace check_own_host; }

check_brief_host() {
	require_namespaces
	run -0 "${WATCH[@]}" -H -e exit -o host -w comm=hostname -- sh -c 'for i in 1 2 3; do unshare -u hostname box$i; done'
	assert_rows box1 box2 box3
}
@test "bpf: host is right for a container that lives a moment" { with bpf check_brief_host; }
@test "ptrace: host is right for a container that lives a moment" { with ptrace check_brief_host; }

# Sets GROUP to a new cgroup below our own, and GROUP_PATH to its name in /proc.
make_cgroup() {
	local mount own
	mount=$(findmnt -nt cgroup2 -o TARGET --first-only || true)
	own=$(sed -n 's/^0:://p' /proc/self/cgroup)
	[[ $mount ]] || skip "no cgroup2 is mounted here"
	GROUP=$(mktemp -d "$mount${own%/}/pi-watch.XXXXXX") || skip "no cgroup can be made here"
	GROUP_PATH=${GROUP#"$mount"}
	echo "$GROUP" >>"$BATS_FILE_TMPDIR/cgroups"
}

teardown_file() {
	local group
	touch "$BATS_FILE_TMPDIR/cgroups"
	while read -r group; do
		eventually find "$group" -depth -type d -delete
	done <"$BATS_FILE_TMPDIR/cgroups"
}

check_joined_cgroup() {
	require_root
	make_cgroup
	local id outer
	id=$(printf 'c%.0s' {1..64}) outer=$(printf '0%.0s' {1..64})
	local path container unit
	while read -r path container unit; do
		mkdir -p "$GROUP/$path"
		rm -f in rows
		held -o comm,cgroup,container,unit -w comm=head -- \
			sh -c '(echo 0 >"$0/cgroup.procs"; exec "$@"); :' "$GROUP/$path" </dev/null
		assert_equal "$(tail -n +2 rows | uniq -c | xargs)" "2 head $GROUP_PATH/$path $container $unit"
	done <<-EOF
		a.service/docker/$id $id a.service
		docker-$id.scope $id docker-$id.scope
		crio-$id.scope $id crio-$id.scope
		cri-containerd-$id.scope $id cri-containerd-$id.scope
		libpod-$id.scope/container $id libpod-$id.scope
		docker-$outer.scope/docker/$id $id docker-$outer.scope
	EOF
	mkdir -p "$GROUP/libpod-conmon-$id.scope"
	rm in rows
	held -o comm,container -w comm=head -- sh -c 'echo 0 >"$0/cgroup.procs"; exec "$@"' "$GROUP/libpod-conmon-$id.scope"
	refute grep -q "$id" rows
}
@test "bpf: the cgroup that a child joins is read at exec and kept for exit, with its container and unit" { with bpf check_joined_cgroup; }
@test "perf: the cgroup that a child joins is read at exec and kept for exit, with its container and unit" { with perf check_joined_cgroup; }
@test "ptrace: the cgroup that a child joins is read at exec and kept for exit, with its container and unit" { with ptrace check_joined_cgroup; }

check_cgroup_namespace() {
	require_namespaces
	make_cgroup
	mkdir "$GROUP/inner"
	run -0 sh -c 'echo 0 >"$0/cgroup.procs"; exec unshare -C "$@"' "$GROUP" "${WATCH[@]}" -H -e exec -o cgroup -- \
		sh -c 'echo 0 >"$0/inner/cgroup.procs"; exec true' "$GROUP"
	assert_rows / /inner
}
@test "bpf: cgroup is what /proc shows us, in a cgroup namespace too" { with bpf check_cgroup_namespace; }
@test "ptrace: cgroup is what /proc shows us, in a cgroup namespace too" { with ptrace check_cgroup_namespace; }
