# pi-fd
# shellcheck disable=SC2016,SC2153,SC2154 # scripts for inner shells; helpers set variables

load ../helpers

# The fixture's own descriptors start at 20.
ours() {
	run -0 pi-fd -H -w 'fd>=20' -w 'fd<200' -o "$@" "$PID"
}

@test "every kind of descriptor" {
	start "$FIXTURES/descriptors" kinds
	assert_equal "$(pi-fd "$PID" | head -n1)" "$(rows 'pid|comm|fd|mode|type|name')"
	ours fd,mode,type,position,size,deleted,flags -w 'fd<36'
	assert_rows '20|w|file|10|10|0|append' '21|r|file|4|10|0|nonblock' '22|rw|file|3|3|1|-' '23|rw|file|0|0|0|-' \
		'24|-|dir|-|-|0|path' '25|r|char|-|-|0|-' '26|r|fifo|-|-|0|nonblock' '27|w|fifo|-|-|0|-' \
		'28|r|pipe|-|-|0|-' '29|w|pipe|-|-|0|-' '30|rw|eventfd|-|-|0|-' '31|rw|epoll|-|-|0|-' \
		'32|rw|pidfd|-|-|0|-' '33|rw|memfd|0|100|0|-' '34|rw|netlink|-|-|0|-' '35|rw|tcp|-|-|0|-'
	ours name -w 'type~file|memfd'
	assert_rows "$PWD/log" "$PWD/log" "$PWD/gone" "$PWD/odd\\n (deleted)" /memfd:scratch
	ours target,protocol,local_port -w 'type~pidfd|netlink'
	assert_rows "$PID|-|-" "-|route|$READY"
}

@test "a packet socket" {
	require_root
	start "$FIXTURES/descriptors" kinds
	assert_equal "$(pi-fd -H -o type,protocol -w fd=36 "$PID")" "$(rows 'packet|0x0')"
}

@test "numbers, modes and inodes agree with lsof" {
	start "$FIXTURES/descriptors" kinds
	ours fd,mode,inode -w 'type~^(file|pipe|fifo|char|memfd)$'
	assert_output "$(lsof -w -n -P -a -p "$PID" -d 20-23,25-29,33 -F fai |
		awk -v OFS='\t' '{ key = substr($0, 1, 1); value[key] = substr($0, 2) }
			key == "i" { print value["f"], value["a"] == "u" ? "rw" : value["a"], value["i"] }')"
}

@test "who has this file open" {
	require_own_pids
	start "$FIXTURES/descriptors" kinds
	run -0 pi-fd -q -a -H -o pid,fd -w "name=$PWD/log"
	assert_rows "$PID|20" "$PID|21"
}

@test "who holds the other end of a pipe or FIFO: not one who shares this end" {
	require_own_pids
	mkfifo between
	spawn sh -c 'exec sleep 999 <between'
	local reader=$PID
	start sh -c 'exec "$0" rest 7>between 8>&7' "$FIXTURES/process"
	eventually pi-ps -w comm=sleep "$reader"
	run -0 pi-fd -H --peers -o peer_pid,peer_fd,peer_comm -w fd=7 "$PID"
	assert_rows "$reader|0|sleep"
	start "$FIXTURES/descriptors" kinds
	ours fd,peer_fd,peers --peers -w 'fd>=25' -w 'fd<30'
	assert_rows '25|-|0' '26|27|1' '27|26|1' '28|29|1' '29|28|1'
	assert_equal "$(pi-fd --peers -n1 "$PID" | head -n1 | cut -f7-)" "$(rows 'peer_pid|peer_fd|peer_comm')"
}

@test "rows stay bounded when a thousand processes share a pipe" {
	require_own_pids
	start "$FIXTURES/descriptors" shared-pipe 999
	run -0 --separate-stderr pi-fd -H --peers -o fd,peer_fd,peers -w 'fd>=20' -w 'fd<22' --name '^descriptors$'
	assert_equal "$(sort <<<"$output" | uniq -c | xargs)" "16000 20 21 1000 16000 21 20 1000"
	assert_regex "$stderr" "listed only 16 peers for 2000 descriptors"
	ours peer_pid --peers --max-peers 5000 -w fd=20
	assert_equal "${#lines[@]}" 1000
}

@test "Unix sockets: peers, a client that is not yet accepted, and an odd name" {
	require_own_pids
	start "$FIXTURES/descriptors" unix
	ours fd,protocol,state,local_addr,remote_addr,recv_queue,peer_fd --peers -w 'fd<26'
	assert_rows '20|stream|LISTEN|server.sock|-|2|-' '21|stream|ESTABLISHED|-|server.sock|0|22' \
		'22|stream|ESTABLISHED|server.sock|-|5|21' '23|stream|PENDING|-|server.sock|0|-' \
		'24|stream|PENDING|-|server.sock|0|-' "25|seqpacket|LISTEN|@a\\nb c\\x00$READY|-|0|-"
	ours fd,name,peer_fd --peers -w protocol=dgram
	assert_rows '26|mailbox|27' '27|->mailbox|26'
}

assert_inet_rows() {
	read -r server client udp <<<"$READY"
	assert_rows "20|tcp6|LISTEN|[::ffff:127.0.0.1]:$server|0|-|-" \
		"21|tcp|ESTABLISHED|127.0.0.1:$client->127.0.0.1:$server|0|$PID|22" \
		"22|tcp6|ESTABLISHED|[::ffff:127.0.0.1]:$server->[::ffff:127.0.0.1]:$client|5|$PID|21" \
		"23|udp|UNCONNECTED|127.0.0.1:$udp|0|$PID|24"
}

INET=(-H --peers -w 'fd>=20' -w 'fd<24' -o 'fd,protocol,state,name,recv_queue,peer_pid,peer_fd')

require_ipv6() {
	[[ -e /proc/net/tcp6 ]] || skip "no IPv6"
}

@test "TCP and UDP peers, across address families, as ss has them" {
	require_own_pids
	require_ipv6
	start "$FIXTURES/descriptors" inet
	run -0 pi-fd "${INET[@]}" "$PID"
	assert_inet_rows
	ours recv_queue,name -w state=ESTABLISHED -w type=tcp -s name
	assert_output "$(ss -Htn state established "( sport = $server or sport = $client )" |
		awk '{ print $1 "\t" $3 "->" $4 }' | sort -k2)"
}

@test "who has this port" {
	require_own_pids
	require_ipv6
	start "$FIXTURES/descriptors" inet
	run -0 pi-fd -q -a -H -o pid,comm,fd -w "local_port=${READY%% *}" -w state=LISTEN
	assert_rows "$PID|descriptors|20"
}

@test "the same ports in two network namespaces are never paired" {
	require_namespaces
	require_ipv6
	start "$FIXTURES/descriptors" inet 7000
	start "$FIXTURES/descriptors" inet 7000
	run -0 pi-fd "${INET[@]}" -w "pid=$PID" --name '^descriptors$'
	assert_inet_rows
	# Without CAP_SYS_ADMIN there is no way in, and the tables in /proc serve.
	run -0 setpriv --bounding-set -sys_admin --inh-caps -sys_admin pi-fd "${INET[@]}" "$PID"
	assert_inet_rows
}

@test "a socket is found in its own namespace when its holder has left that" {
	require_namespaces
	require_ipv6
	start "$FIXTURES/descriptors" inet 7000 leave
	eventually pi-ps -w "ppid=$PID" -w fds=3
	run -0 pi-fd "${INET[@]}" "$PID"
	assert_inet_rows
}

@test "each table of descriptors is listed once, however many threads" {
	start "$FIXTURES/descriptors" threads 200
	run -0 pi-fd -H -o tid,fd -w 'fd~^(1|20)$' "$PID"
	assert_rows "$PID|1" "$READY|1" "$READY|20"
}

@test "a process whose first thread has exited still has descriptors" {
	start "$FIXTURES/process" leaderless 9</dev/null
	eventually is_in_state "$PID" Z
	assert_equal "$(pi-fd -H -o name -w fd=9 "$PID")" /dev/null
}

@test "the work does not grow with the limit on descriptors, and no name is looked up" {
	require_own_pids
	require_ipv6
	start prlimit --nofile="$(ulimit -Hn)" "$FIXTURES/descriptors" inet
	strace -f -qq -o trace pi-fd "$PID" >/dev/null
	assert_between 1 "$(grep -c readlinkat trace)" 100
	run -1 grep -E 'resolv.conf|/etc/(hosts|services)|AF_INET[6]?, SOCK' trace
}

@test "a dead mount blocks nothing" {
	mount_stalling_fs
	start bash -c 'exec "$0" map mount/file 20<mount/file' "$FIXTURES/process"
	kill -STOP "$SERVER"
	eventually is_in_state "$SERVER" T
	run -0 timeout 60 pi-fd -H --peers -o type,name,size,position,deleted -w fd=20 "$PID"
	assert_rows "file|$PWD/mount/file|1048576|0|0"
	run -0 timeout 60 pi-maps -H -o kind,deleted -w 'path~mount/file' "$PID"
	assert_rows 'file|0'
}

@test "a socket that is newer than the first target on stdin is found" {
	start "$FIXTURES/descriptors" unix
	coproc pi-fd -H -o state -w fd=20 3>&-
	echo "$PID" >&"${COPROC[1]}"
	read -r -t 30 _ <&"${COPROC[0]}"
	rm server.sock mailbox
	kill "$PID"
	finish "$PID"
	start "$FIXTURES/descriptors" unix
	echo "$PID" >&"${COPROC[1]}"
	read -r -t 30 state <&"${COPROC[0]}"
	assert_equal "$state" LISTEN
}

@test "a file that lives on under another name keeps the one that it was opened by" {
	start "$FIXTURES/process" rest 9>first
	ln first second
	rm first
	assert_equal "$(pi-fd -H -o name,deleted -w fd=9 "$PID")" "$(rows "$PWD/first|0")"
}
