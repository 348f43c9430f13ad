# The cookbook's recipes for who has a file, a port or a lock, against real servers.
# bats file_tags=extra
# shellcheck disable=SC2016,SC2030,SC2031 # scripts for inner shells; each test is a subshell

load ../helpers
load ../servers
load recipes

before_each() {
	require_own_pids
}

@test "where nginx, redis and PostgreSQL listen" {
	start_nginx
	start_redis
	start_postgres
	assert_equal "$(ask_nginx /) $(ask_redis echo hi) $(ask_postgres -c 'SELECT 1 + 1')" 'hello hi 2'
	pid=$NGINX run -0 follow_recipe 'Where does a server listen?'
	assert_rows 'type|name' "tcp|127.0.0.1:$NGINX_PORT" "unix|$NGINX_SOCKET"
	pid=$REDIS run -0 follow_recipe 'Where does a server listen?'
	assert_rows 'type|name' "tcp|127.0.0.1:$REDIS_PORT" "unix|$REDIS_SOCKET"
	pid=$POSTGRES run -0 follow_recipe 'Where does a server listen?'
	assert_rows 'type|name' "tcp|127.0.0.1:$POSTGRES_PORT" "unix|$PWD/postgres/.s.PGSQL.$POSTGRES_PORT"
}

# field N: that field of each row of the last "run", on one line.
field() {
	tail -n +2 <<<"$output" | cut -f "$1" | xargs
}

nginx_pids() {
	with_descendants "$NGINX" | sort -n | xargs
}

@test "who has nginx's log, once it has been rotated" {
	start_nginx
	mv nginx/access.log nginx/access.log.1
	ln -s nginx logs
	file=logs/access.log.1 run -0 --separate-stderr follow_recipe 'Who has this file?'
	assert_equal "$(field 1)" "$(nginx_pids)"
	assert_equal "$(field 1)" "$(fuser logs/access.log.1 2>/dev/null | xargs)"
	assert_line -n 2 --regexp $'\tw\tfile\t.*/access.log.1\t.*worker process'
}

@test "who has PostgreSQL's port: the server and its backend, but not the client" {
	start_postgres
	mkfifo queries
	start bash -c '{ echo "SELECT pg_backend_pid();"; cat queries; } | "$@"' - \
		"$POSTGRES_BIN/psql" -XqAt -h 127.0.0.1 -p "$POSTGRES_PORT" -U postgres
	# It closes its own copy of the connection after the fork.
	eventually is_in_state "$POSTGRES" S
	port=$POSTGRES_PORT run -0 --separate-stderr follow_recipe 'Who has this port?'
	assert_equal "$(field 1,3)" "$POSTGRES LISTEN $READY ESTABLISHED"
	assert_equal "$(field 1)" "$(fuser "$POSTGRES_PORT/tcp" 2>/dev/null | xargs)"
	assert_line -n 2 --partial 'postgres: postgres postgres 127.0.0.1'
}

@test "a redis that has stopped has connections waiting" {
	start_redis --tcp-backlog 9
	kill -STOP "$REDIS"
	eventually is_in_state "$REDIS" T
	exec 7<>"/dev/tcp/127.0.0.1/$REDIS_PORT" 8<>"/dev/tcp/127.0.0.1/$REDIS_PORT"
	eventually pi-fd -w recv_queue=2 "$REDIS"
	port=$REDIS_PORT run -0 --separate-stderr follow_recipe 'Does it keep up with new connections?'
	assert_rows 'name|recv_queue|backlog' "127.0.0.1:$REDIS_PORT|2|9"
}

@test "who has the lock on a redis cluster's file" {
	start_redis --cluster-enabled yes
	spawn flock redis/nodes.conf true
	eventually grep -E 'lock_inode_wait|flock' "/proc/$PID/wchan"
	file=redis/nodes.conf run -0 --separate-stderr follow_recipe 'Who has this lock, and who waits for it?'
	assert_equal "$(field 1-3)" "$REDIS flock:write - $PID waiting:flock:write $REDIS"
}

allocated_on() {
	by_name 'F["device"] == "'"$1"'" { sum = F["allocated"] } END { print sum + 0 }' <<<"$output"
}

@test "a deleted log that three processes of nginx hold is counted once" {
	start_nginx
	eventually test -s nginx/access.log
	head -c 3M /dev/urandom >>nginx/access.log
	sync nginx/access.log
	allocated=$(du -B1 nginx/access.log | cut -f1)
	device=$(stat -c %Hd:%Ld nginx/access.log)
	# Whatever started the tests may have left us a deleted file too.
	run --separate-stderr follow_recipe 'How much would come back on each file system?'
	before=$(allocated_on "$device")
	rm nginx/access.log
	run -0 --separate-stderr follow_recipe 'Why is the disk full, when du finds nothing?'
	assert_line --regexp "^$NGINX.nginx.fd.[0-9]+.$allocated.$PWD/nginx/access.log\$"
	assert_equal "$(grep -c access.log <<<"$output")" 1
	run -0 --separate-stderr follow_recipe 'How much would come back on each file system?'
	assert_equal "$(allocated_on "$device")" $((before + allocated))
}

@test "a file system can be unmounted once the redis that is named has gone" {
	local as_root=() enter=()
	((EUID == 0)) || as_root=(--map-root-user) enter=(--user --preserve-credentials)
	unshare "${as_root[@]}" --mount true || skip "needs a user namespace"
	mkdir disk
	start unshare "${as_root[@]}" --mount sh -c 'mount -t tmpfs none disk && exec "$0" rest' "$FIXTURES/process"
	unmount=(nsenter -t "$PID" "${enter[@]}" --mount umount "$PWD/disk")
	export mount_point=/proc/$PID/root$PWD/disk
	start_redis --dir "$mount_point" --appendonly yes
	run ! "${unmount[@]}"
	assert_output --partial busy
	run -0 --separate-stderr follow_recipe 'Why can I not unmount it?'
	assert_equal "$(field 1,3)" "$REDIS fd $REDIS cwd"
	kill "$REDIS"
	finish "$REDIS"
	run -1 follow_recipe 'Why can I not unmount it?'
	"${unmount[@]}"
}
