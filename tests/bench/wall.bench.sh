#!/usr/bin/env bash
# How much pi-prof --wall slows PostgreSQL under pgbench, with every core busy.
source "$(dirname "$0")/measure.bash"
source "$(dirname "$0")/../servers.bash"

# A commit that waits for the disk would hide the cost.
start_postgres -c fsync=off -c synchronous_commit=off -c autovacuum=off
pgbench=("$POSTGRES_BIN/pgbench" -h "$POSTGRES_FOLDER" -p "$POSTGRES_PORT" -U postgres)
"${pgbench[@]}" -i -q -s 4 postgres 2>/dev/null
PAIRS=$((PAIRS < 151 ? PAIRS : 151))
: >errors

# load FLAG...: prints the milliseconds for each transaction of eight clients.
load() {
	"${pgbench[@]}" -n -c 8 -j 2 -T 1 "$@" postgres | awk '$1 == "tps" { print 1000 / $3 }'
}

# Runs a command while the server is profiled at the defaults.
profiled() {
	: >rows
	pi-prof --wall "$POSTGRES" >>rows 2>>errors &
	until [[ -s rows ]]; do
		kill -0 $!
		sleep 0.01
	done
	"$@"
	kill $!
	wait $! || true
}

overhead "pi-prof --wall: pgbench, against alone (ms)" 1.10 profiled load
overhead "pi-prof --wall: pgbench -S, against alone (ms)" 1.10 profiled 'load -S'
lost=$(awk '$2 == "lost" { n++ } END { print n + 0 }' errors)
report "pi-prof --wall: losses, against runs" "$lost" $((2 * PAIRS)) "$(ratio "$lost" $((2 * PAIRS)))" 0
