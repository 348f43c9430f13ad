#!/usr/bin/env bash
# Work whose cost could grow faster than its size, at a large size and at ten times that.
source "$(dirname "$0")/measure.bash"

# within TITLE FIGURE LIMIT
within() {
	report "$1" "$2" "$3" "$(ratio "$2" "$3")" 1
}

# once TITLE TARGET OURS PEER: for work that is too long to repeat.
once() {
	local ours peer
	peer=$(wall_time "$4") ours=$(wall_time "$3")
	report "$1" "$ours" "$peer" "$(ratio "$ours" "$peer")" "$2"
}

# forks KIND CHILDREN, of a process with 20,000 mappings.
# To find build ids, perf would itself copy them all at each fork, and need gigabytes.
forks() {
	local job="\"\$FIXTURES/throng\" $1 20000 $2"

	once "pi-prof: $2 $1, against perf record (s)" 1 \
		"/usr/bin/time -f %M -o peak pi-prof -O rows -- $job 2>notes" \
		"perf record -q --no-buildid -g -F 999 -o perf.data -- $job"
	within "pi-prof: its memory (MB)" "$(ratio "$(<peak)" 1024)" 40
}

threads() {
	local job="\"\$FIXTURES/throng\" threads $1"

	once "pi-watch ptrace: $1 live threads, against alone (s)" 5 \
		"pi-watch --source ptrace -O rows -- $job" "$job"
}

# sharing THREADS: each has a core and gives 999 samples a second, as hardware does by default.
sharing() {
	local count=1000000

	awk -v OFS='\t' -v threads="$1" -v rows="$count" 'BEGIN {
		print "pid", "tid", "time", "cpu", "source", "op", "addr", "width", "period", "sym"
		for (i = 0; i < rows; i++)
			print 4242, 5000 + i % threads, sprintf("%.6f", 1.8e9 + i / threads / 999),
				i % threads, "ibs", rand() < 0.5 ? "load" : "store",
				sprintf("0x%x", 4096 + i % threads % 16 * 4), 4, 1000, "count_" int(4 * rand())
	}' >rows
	within "pi-top --sharing: $1 threads, against 256 cores' pace (s)" \
		"$(wall_time 'pi-top --sharing <rows')" "$(ratio "$count" $((256 * 999)))"
}

# windows COUNT, each of one row. The peer makes as many groups in one table.
windows() {
	awk -v OFS='\t' -v rows="$1" 'BEGIN {
		print "time", "comm"
		for (i = 0; i < rows; i++)
			print 1800000000 + i, "server"
	}' >rows
	ROUNDS=1 compare "pi-top -i: $1 windows, against as many groups (MB)" 4 \
		'pi-top -i 1 comm <rows' 'pi-top time comm <rows' peak_memory
}

forks failed-execs 1000
forks failed-execs 10000
forks spawns 2000
forks spawns 20000
threads 8000
# Each thread takes a pid of the machine's too, so half are left for others.
threads $((PID_MAX / 2 < 80000 ? PID_MAX / 2 : 80000))
sharing 256
sharing 2560
windows 200000
windows 2000000
