#!/usr/bin/env bash
# pi-ps, pi-maps and pi-fd beside procps, busybox and lsof, at full size and at a tenth of it.
# shellcheck disable=SC2016 # for later
source "$(dirname "$0")/measure.bash"

stop() {
	kill "$PID"
	wait "$PID" || true
	while pi-ps -q --name '^(memory|descriptors)$' >/dev/null; do sleep 0.1; done
}

hundred_times() {
	wall_time "for _ in {1..100}; do $1; done"
}

median_time() {
	local times=()
	for _ in {1..7}; do times+=("$(wall_time "$1")"); done
	median "${times[@]}"
}

# scaling TITLE COMMAND SMALL-TIME: ten times the work may take ten times as long.
scaling() {
	local full
	full=$(median_time "$2")
	report "$1: full size against a tenth (s)" "$full" "$3" "$(ratio "$full" "$3")" 10
}

ps='pi-ps -o pid,ppid,user,state,rss,comm,args'
start memory crowd 500
small=$(median_time "$ps")
stop
start memory crowd 5000
compare "pi-ps: 5,000 processes against ps (s)" 0.4 "$ps" 'ps -eww -o pid,ppid,user,state,rss,comm,args'
compare "pi-ps: the same against busybox ps (s)" 1 "$ps" 'busybox ps -o pid,ppid,user,stat,rss,comm,args'
pinned="taskset -c $(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)"
compare "pi-ps: the same, both pinned to one core (s)" 0.9 \
	"$pinned $ps" "$pinned busybox ps -o pid,ppid,user,stat,rss,comm,args"
memory=$(peak_memory "$ps")
report "pi-ps: its peak memory against 8 (MB)" "$memory" 8 "$(ratio "$memory" 8)" 1
compare "pi-ps: one pid among them against ps -q, 100 times (s)" 1 \
	"$ps $PID" "ps -o pid,ppid,user,state,rss,comm,args -q $PID" hundred_times
scaling pi-ps "$ps" "$small"
stop

start memory many 5000
small=$(median_time 'pi-maps -o +rss $PID')
stop
start memory many 50000
compare "pi-maps: 50,000 mappings against pmap (s)" 0.5 'pi-maps $PID' 'pmap $PID'
compare "pi-maps: with rss against pmap -x (s)" 0.6 'pi-maps -o +rss $PID' 'pmap -x $PID'
scaling pi-maps 'pi-maps -o +rss $PID' "$small"
stop

start descriptors many 5000
small=$(median_time 'pi-fd -q -a --peers')
stop
start descriptors many 50000
compare "pi-fd: 50,000 descriptors with peers against lsof +E (s)" 0.5 'pi-fd -q -a --peers' 'lsof -w -n -P +E'
scaling pi-fd 'pi-fd -q -a --peers' "$small"
stop
