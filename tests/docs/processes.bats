# The cookbook's recipes for finding, ending and watching processes, against real servers.
# bats file_tags=extra
# shellcheck disable=SC2016 # awk and perl programs

load ../helpers
load ../servers
load recipes

before_each() {
	require_own_pids
}

# Follows a recipe with shorter intervals, and leaves its rows in the file "answer".
follow_quickly() {
	bash -e -c "$(recipe "$1" | sed 's/-i 10/-i 0.1/; s/--top 5/& -i 0.2/')" >answer </dev/null
}

@test "is nginx up, what does it map, and ending whoever has its port" {
	run -0 follow_recipe 'Is it up?'
	assert_output 'nginx is down'
	start_nginx
	start_redis
	run -0 follow_recipe 'Is it up?'
	assert_output ''
	follow_quickly 'Can I go on from ps and grep?'
	assert_equal "$(by_name '{ print F["pid"] }' answer | sort -n)" "$(with_descendants "$NGINX" | sort -n)"
	# Nobody has port 1, and with no port at all pi-fd fails.
	port=1 run -1 follow_recipe 'How do I end whoever listens on a port?'
	port='' run -1 follow_recipe 'How do I end whoever listens on a port?'
	assert_equal "$(ask_nginx /) $(ask_redis ping)" 'hello PONG'
	port=$NGINX_PORT run -0 follow_recipe 'How do I end whoever listens on a port?'
	wait "$NGINX"
	run -0 follow_recipe 'Is it up?'
	assert_output 'nginx is down'
	assert_equal "$(ask_redis ping)" PONG
}

# open_session PSQL-FLAG...: a client that stays until the test ends.
open_session() {
	spawn "$POSTGRES_BIN/psql" -Xq -h "$POSTGRES_FOLDER" -p "$POSTGRES_PORT" -U postgres "$@" &>/dev/null
}

# has_sessions STATE,...: as PostgreSQL tells of its other clients.
has_sessions() {
	[[ $(ask_postgres -c "SELECT string_agg(state, ',' ORDER BY state) FROM pg_stat_activity
		WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()") == "$1" ]]
}

@test "ending PostgreSQL's forgotten transactions, and finding the query that loads the machine" {
	start_postgres
	open_session -c BEGIN -c '\! sleep 1000'
	open_session -c 'SELECT 1' -c '\! sleep 1000'
	eventually has_sessions 'idle,idle in transaction'
	eventually pgrep -f 'postgres: .* idle in transactio[n]'
	run -0 follow_recipe 'How do I end the processes that match?'
	eventually has_sessions idle

	open_session -c 'DO $$ BEGIN LOOP END LOOP; END $$'
	eventually has_sessions active,idle
	local busy
	busy=$(ask_postgres -c "SELECT pid FROM pg_stat_activity WHERE query LIKE 'DO%'")
	follow_quickly 'Why is the load high?'
	kill "$busy"
	assert_equal "$(count_rows 1 answer)" 15
	assert_equal "$(by_name '{ cpu[F["pid"]] += F["cpu_percent"] } END { for (pid in cpu) print cpu[pid], pid }' answer |
		sort -rn | awk 'NR == 1 { print $2 }')" "$busy"
	assert_equal "$(count_rows "F[\"pid\"] == $busy && F[\"state\"] == \"R\" && F[\"cpu_percent\"] < 150" answer)" 3
}

@test "a client that never closes its connections to redis" {
	start_redis
	start perl -MIO::Socket::INET -e '$0 = "leaker"; $| = 1; for (1 .. 900) {
		push @held, IO::Socket::INET->new("127.0.0.1:$ARGV[0]"); print "\n" if $_ == 10;
		select undef, undef, undef, 0.05 } sleep 99' "$REDIS_PORT"
	finds_both() {
		follow_quickly 'Who leaks descriptors?'
		[[ $(by_name 'FNR <= 3 && F["fds_delta"] > 1 { print F["pid"] }' answer | sort -n | xargs) == "$REDIS $PID" ]]
	}
	eventually finds_both || fail "$(<answer)"
	pid=$REDIS follow_quickly 'What kind of descriptor does it leak?'
	assert_equal "$(sed -n 2p answer | cut -f1-3)" "$(rows "tcp|ESTABLISHED|$REDIS_PORT")"
}
