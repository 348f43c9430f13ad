# pi-fd PATH and pi-fd :PORT, beside fuser and ss.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # scripts for inner shells; each test is a subshell; "run" sets stderr

load ../helpers

HOLD=$FIXTURES/holders

before_each() {
	require_own_pids
	mkdir files
	head -c 8192 /dev/urandom >files/data
}

# rest_in DIRECTORY: starts a process that works there.
rest_in() {
	start env -C "$1" "$FIXTURES/process" rest
}

# assert_as_fuser OPERAND FUSER-ARGUMENT...
assert_as_fuser() {
	assert_equal "$(pi-fd -q -H -o pid "$1" | sort -nu | xargs)" \
		"$(fuser "${@:2}" 2>/dev/null | xargs -n 1 | sort -nu | xargs)"
}

# start_container SCRIPT: runs it as pid 1 of its own pid, mount and network namespaces. It must print
# a line when it is ready. Sets CONTAINER to its pid as we count.
start_container() {
	local as_root=()
	((EUID == 0)) || as_root=(--map-root-user)
	unshare "${as_root[@]}" --net --mount true || skip "needs a user namespace"
	HOLD=$HOLD start unshare "${as_root[@]}" --pid --fork --mount-proc --net sh -ec "ip link set lo up; $1"
	CONTAINER=$(xargs <"/proc/$PID/task/$PID/children")
}

inside() {
	local as_root=()
	((EUID == 0)) || as_root=(--user --preserve-credentials)
	nsenter -t "$CONTAINER" "${as_root[@]}" --pid --mount --net --wd="$PWD" "$@"
}

@test "a file is found by any of its names, and not by another file's" {
	start "$FIXTURES/process" rest 9<files/data
	ln -s files/data symbolic
	ln files/data 2024.log
	for name in files/data "$PWD/files/../files/data" symbolic 2024.log "/proc/$PID/fd/9"; do
		run -0 pi-fd -q "$name"
		assert_rows 'pid|comm|use|fd|mode|type|name' "$PID|process|fd|9|r|file|$PWD/files/data"
		assert_as_fuser "$name" "$name"
	done
	mv files/data files/rotated
	: >files/data
	run -1 pi-fd -q -H files/data
	assert_output ''
	run -0 pi-fd -q -H -o pid,name files/data files/rotated
	assert_rows "$PID|$PWD/files/rotated"
}

@test "working directories, programs and mappings hold a file too" {
	cp "$FIXTURES/process" files/program
	rest_in files
	local resident=$PID
	start files/program rest
	local program=$PID
	start "$HOLD" map files/data shared
	local writer=$PID
	start "$HOLD" map files/data private
	run -0 pi-fd -q -H -o pid,use,fd,mode,type,name files files/program files/data
	assert_rows "$resident|cwd|-|-|dir|$PWD/files" "$program|exe|-|-|file|$PWD/files/program" \
		"$writer|map|-|rw|file|$PWD/files/data" "$PID|map|-|r|file|$PWD/files/data"
	for name in files files/program files/data; do
		assert_as_fuser "$name" "$name"
	done
}

@test "so do a root, and the working directory of a single thread" {
	require_root
	start "$HOLD" chroot files
	local confined=$PID
	start "$HOLD" thread-cwd files
	run -0 pi-fd -q -H -o pid,tid,use files
	assert_rows "$confined|$confined|root" "$PID|$READY|cwd"
}

@test "a descriptor is found at any number, and in a table of any size" {
	start bash -c 'for ((fd = 300; fd < 900; fd += 2)); do eval "exec $fd</dev/null"; done
		exec "$0" rest 7<files/data 301<files/data 1000<files/data' "$FIXTURES/process"
	assert_equal "$(pi-fd -q -H -o fd files/data | xargs)" '7 301 1000'
	assert_equal "$(pi-fd -q -H -o fd /dev/null -w "pid=$PID" -w 'fd>=300' | xargs)" "$(seq -s ' ' 300 2 898)"
	assert_equal "$(pi-fd -H -o fd /dev/null "$PID" -w 'fd>=300' | xargs)" "$(seq -s ' ' 300 2 898)"
}

@test "among many processes, every holder is found" {
	start "$FIXTURES/descriptors" shared-pipe 30
	start "$FIXTURES/descriptors" shared-pipe 20 9<files/data
	start "$FIXTURES/descriptors" shared-pipe 30
	assert_equal "$(pi-fd -q -H files/data | wc -l)" 21
	assert_as_fuser files/data files/data
}

@test "targets narrow a search, stdin is left alone, and its own pipeline is never the answer" {
	start "$FIXTURES/process" rest 9<files/data
	local first=$PID
	start "$FIXTURES/process" rest 9<files/data
	assert_equal "$(pi-fd -H -o pid files/data "$first")" "$first"
	assert_equal "$(echo "$PID" | pi-fd -H -o pid files/data -)" "$PID"
	assert_equal "$(echo kept | { pi-fd -q -H -o pid files/data && cat; } | xargs)" "$first $PID kept"
	run -1 env -C files pi-fd -q -H .
	# shellcheck disable=SC2094 # neither writes it
	assert_equal "$(pi-fd -q -H -o pid files/data | cat - 9<files/data | xargs)" "$first $PID"
}

@test "a bad operand is named, and costs no other" {
	start "$FIXTURES/process" rest 9<files/data
	run -3 --separate-stderr pi-fd -q -H -o pid files/lost files/data
	assert_output "$PID"
	assert_regex "$stderr" "'files/lost' is not a pid or a file; if it was deleted"
	run -2 pi-fd nginx
	assert_output --partial 'select by name with --name'
	for port in 80/tcp 127.0.0.1:80; do
		run -2 pi-fd "$port"
		assert_output --partial 'a port is written as in :80'
	done
	for port in : :0 :65536 :http; do
		run -2 pi-fd "$port"
		assert_output --partial 'expected a port'
	done
	run -3 pi-fd files/data/below
	assert_output 'pi-fd: cannot look at files/data/below: Not a directory'
}

@test "the file of a Unix socket leads to its listener and what that accepted" {
	start "$FIXTURES/descriptors" unix
	ln -s server.sock link
	run -0 pi-fd -q -H -o pid,fd,state,backlog link
	assert_rows "$PID|20|LISTEN|8" "$PID|22|ESTABLISHED|-"
}

@test "a mount point means its whole file system, and a mounted file only itself" {
	require_namespaces
	mkdir disk again
	mount -t tmpfs none disk
	MOUNTED+=("$PWD/disk")
	mkdir disk/below
	cp files/data "$FIXTURES/process" disk/
	: >disk/gone
	mount --bind disk/below again
	mount --bind disk/data files/data
	MOUNTED+=("$PWD/again" "$PWD/files/data")
	rest_in again
	start disk/process rest
	start "$HOLD" map disk/data shared
	local mapper=$PID
	start "$FIXTURES/process" rest 9<disk/gone
	rm disk/gone
	start "$FIXTURES/process" rest 9</etc/passwd
	run -0 pi-fd -H -o use,name,deleted disk
	assert_rows "cwd|$PWD/again|0" "exe|$PWD/disk/process|0" "map|$PWD/disk/data|0" "fd|$PWD/disk/gone|1"
	assert_as_fuser disk -m disk
	assert_equal "$(pi-fd -H -o pid files/data)" "$mapper"
}

@test "a socket that is bound in a file system keeps it mounted" {
	require_namespaces
	mkdir disk
	mount -t tmpfs none disk
	MOUNTED+=("$PWD/disk")
	start env -C disk "$FIXTURES/descriptors" unix
	assert_equal "$(pi-fd -H -o fd -w use=fd disk | xargs)" '20 22 26'
}

@test "an overlay whose layers have devices of their own is one file system" {
	require_namespaces
	mkdir top merged
	mount -t tmpfs none top
	MOUNTED+=("$PWD/top")
	mkdir top/upper top/work
	mount -t overlay none -o lowerdir=files,upperdir=top/upper,workdir=top/work,xino=off merged ||
		skip "no overlayfs"
	MOUNTED+=("$PWD/merged")
	cp files/data merged/new
	start unshare --mount sh -c 'exec "$0" map merged/new shared 9<merged/data' "$HOLD"
	run -0 pi-fd -H -o pid,use,name merged
	assert_rows "$PID|fd|$PWD/merged/data" "$PID|map|$PWD/merged/new"
	assert_equal "$(pi-fd -H -o use merged/new)" map
	assert_equal "$(setpriv --bounding-set -sys_admin,-checkpoint_restore pi-fd -H -o use merged/new)" map
}

@test "a dead mount blocks no search" {
	mount_stalling_fs
	start bash -c 'exec "$0" map mount/file 20<mount/file' "$FIXTURES/process"
	kill -STOP "$SERVER"
	eventually is_in_state "$SERVER" T
	assert_equal "$(timeout 60 pi-fd -H -o use mount | uniq | xargs)" 'fd map'
	assert_equal "$(timeout 60 setpriv --bounding-set -sys_admin,-checkpoint_restore pi-fd -H -o pid -w use=map mount)" "$PID"
	run -3 timeout 60 pi-fd mount/file
	assert_output --partial 'its file server does not answer'
}

@test "a container's files are found by our names for them, and by its own" {
	mkdir volume private
	start_container 'mount --bind files volume; mount -t tmpfs none private; cp files/data private/
		exec "$HOLD" map private/data shared 9<volume/data'
	run -0 pi-fd -q -H -o pid,nspid,fd,name files/data
	assert_rows "$CONTAINER|1|9|$PWD/volume/data"
	for name in private private/data; do
		run -0 pi-fd -q -H -o pid,use,name,size "/proc/$CONTAINER/root$PWD/$name"
		assert_rows "$CONTAINER|map|$PWD/private/data|8192"
	done
	run -1 pi-fd -q private
}

has_settled() {
	[[ $(inside ss -Htan sport = :7000 | awk '{ print $1 }' | sort | xargs) == 'ESTAB ESTAB LISTEN TIME-WAIT' ]]
}

@test "a port's sockets are those of ss, and its holders those of fuser" {
	start_container 'exec "$HOLD" port 7000'
	eventually has_settled
	run -0 inside pi-fd :7000
	assert_line -n 0 "$(rows 'pid|comm|fd|mode|type|state|name')"
	run -0 inside pi-fd -H -o pid,type,state,recv_queue,backlog :7000
	assert_rows '1|tcp|LISTEN|1|7' '1|udp|UNCONNECTED|0|-' '1|tcp|ESTABLISHED|0|-' '-|tcp|ESTABLISHED|0|-'
	assert_equal "$(inside pi-fd -H -o name -w 'state~.' :7000 | sort)" \
		"$(inside ss -Htuan sport = :7000 | awk '{ print $5 ($6 ~ /\*/ ? "" : "->" $6) }' | sort)"
	assert_equal "$(inside pi-fd -H -o recv_queue,backlog -w state=LISTEN :7000 | xargs)" \
		"$(inside ss -Htln sport = :7000 | awk '{ print $2, $3 }')"
	assert_equal "$(inside pi-fd -H -o pid -w 'pid!=-' :7000 | uniq)" "$(inside fuser 7000/tcp 2>/dev/null | xargs)"
	assert_equal "$(inside pi-fd -H -o pid,state -w state=TIME_WAIT :7000 | xargs)" '- TIME_WAIT'
	assert_equal "$(inside pi-fd -H -o pid :7000 | inside pi-ps -H -o comm -)" holders
	run -1 inside pi-fd -H :7001
}

@test "a container's port is found from outside" {
	start_container 'exec "$HOLD" port 7000'
	eventually has_settled
	namespace=$(stat -Lc %i "/proc/$CONTAINER/ns/net")
	run -0 pi-fd -q -H -o pid,nspid,type,state -w "net_ns=$namespace" :7000
	assert_rows "$CONTAINER|1|tcp|LISTEN" "$CONTAINER|1|udp|UNCONNECTED" "$CONTAINER|1|tcp|ESTABLISHED" '-|-|tcp|ESTABLISHED'
}

@test "a socket whose holder is in another pid namespace still has a row" {
	start_container 'exec "$HOLD" port 7000'
	run -0 inside unshare --pid --fork --mount-proc pi-fd -H -o pid,fd,uid,backlog,name -w state=LISTEN :7000
	assert_rows '-|-|0|7|127.0.0.1:7000'
}

@test "a socket of another user still has a row, with that user" {
	require_root
	start_container 'exec setpriv --reuid=1 "$HOLD" port 7000'
	run -0 --separate-stderr inside setpriv --reuid=65534 pi-fd -H -o pid,user,state -w type=udp :7000
	assert_rows "-|$(id -un 1)|UNCONNECTED"
	assert_regex "$stderr" 'skipped 1 process'
	run -3 inside setpriv --reuid=65534 pi-fd --strict :7000
}

@test "allocated is what du counts, not the size" {
	truncate -s 1G files/data
	sync files/data
	start "$FIXTURES/process" rest 9<files/data
	assert_equal "$(pi-fd -H -o size,allocated -w fd=9 "$PID" | xargs)" "$((1 << 30)) $(du -B1 files/data | cut -f1)"
}

@test "--once gives each file one row, a descriptor's if it has any" {
	cp files/data files/mapped
	start "$HOLD" map files/data shared
	start "$HOLD" map files/mapped shared
	local mapper=$PID
	start "$FIXTURES/process" rest 8<files/data 9<files/data
	local first=$PID
	start "$FIXTURES/process" rest 9<files/data
	rm files/data files/mapped
	run -0 pi-fd -q -a --all-uses -H -o use -w "name~^$PWD/files/"
	assert_rows map map fd fd fd
	run -0 pi-fd -q -a --all-uses --once -H -o pid,use,name,deleted -w "name~^$PWD/files/"
	assert_rows "$first|fd|$PWD/files/data|1" "$mapper|map|$PWD/files/mapped|1"
	assert_equal "$(pi-fd -q -a --once -H -o pid -w "name=$PWD/files/data" -w "pid!=$first")" "$PID"
}

@test "the size of a deleted file that is only mapped is known to root" {
	require_root
	sync files/data
	allocated=$(du -B1 files/data | cut -f1)
	start "$HOLD" map files/data shared
	rm files/data
	run -0 pi-fd --all-uses -H -o use,size,allocated -w deleted=1 -w use=map "$PID"
	assert_rows "map|8192|$allocated"
}

@test "an ordinary user is told why that size is unknown" {
	require_ordinary_user
	start "$HOLD" map files/data shared
	assert_equal "$(pi-fd -H -o size files/data "$PID")" 8192
	rm files/data
	run -0 --separate-stderr pi-fd --all-uses -H -o type,allocated -w deleted=1 -w use=map "$PID"
	assert_rows 'file|-'
	assert_regex "$stderr" CAP_CHECKPOINT_RESTORE
}
