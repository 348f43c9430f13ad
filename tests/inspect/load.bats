# pi-ps --top, and the columns that say why the load is high.
# shellcheck disable=SC2016 # awk and shell programs

load ../helpers
load ../terminal

# Starts a process that spins on the first CPU that we may use.
start_spinner() {
	start taskset -c "$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)" "$@" "$FIXTURES/states" spin
}

require_schedstat() {
	[[ -e /proc/self/schedstat ]] || skip "the kernel does not count waits for a CPU"
}

@test "--top gives the first N of every interval, by CPU unless -s says otherwise" {
	start "$FIXTURES/process" rest
	local first=$PID
	start "$FIXTURES/process" rest
	local second=$PID
	start_spinner
	pi-ps --top 2 -i 0.3 --count 2 "$first" "$second" "$PID" >rows
	assert_equal "$(head -n 1 rows)" "$(rows 'pid|time|user|state|cpu_percent|wait_percent|rss|comm')"
	assert_equal "$(by_name '{ print F["comm"] }' rows | xargs)" 'states process states process'
	assert_equal "$(by_name '{ print F["time"] }' rows | uniq | wc -l)" 2
	kill "$PID"
	run -0 pi-ps --top 1 -i 0.01 --count 3 -s -pid -H -o pid "$first" "$second"
	assert_rows "$second" "$second" "$second"
	run -0 bash -c "pi-ps --top 1 -i 0.01 -H -o pid $first | head -n 2"
	assert_rows "$first" "$first"
	run -1 pi-ps --top 1 -i 0.01 --count 1 -w comm=other "$first"
	run -2 pi-ps --top 1 -n 1
	run -2 pi-ps --top 0
}

@test "run_wait is the kernel's count, added up over the threads" {
	require_schedstat
	start "$FIXTURES/process" threads 3
	mapfile -t files < <(printf '%s\n' "/proc/$PID/task/"*/schedstat | sort -V)
	assert_equal "${#files[@]}" 4
	agrees() {
		[[ $(pi-ps -H -o run_wait "$PID"; pi-ps -T -H -o run_wait "$PID") == "$(awk '
			function seconds(ns) { return sprintf("%d.%06d", ns / 1e9, ns % 1e9 / 1000) }
			{ sum += $2; each = each "\n" seconds($2) } END { print seconds(sum) each }' "${files[@]}")" ]]
	}
	eventually agrees
}

@test "three that spin on one CPU each wait for most of the time, and never for more than all" {
	require_schedstat
	local pids=()
	for nice in 0 0 0 19; do
		start_spinner nice -n "$nice"
		pids+=("$PID")
	done
	start "$FIXTURES/process" rest
	eventually is_in_state "$PID" S
	pi-ps -i 0.25 --count 4 -o pid,nice,cpu_percent,wait_percent "${pids[@]}" "$PID" >rows
	kill "${pids[@]}"
	assert_between 40 "$(by_name 'F["pid"] == '"${pids[0]}"' { sum += F["wait_percent"] } END { print sum / 4 }' rows)" 100
	assert_equal "$(count_rows 'F["wait_percent"] > 100 || F["wait_percent"] == "-"' rows)" 0
	assert_equal "$(count_rows "F[\"pid\"] == $PID && F[\"wait_percent\"] == \"0.00\"" rows)" 4
}

@test "fds_delta follows descriptors up and down" {
	start perl -e '$| = 1; $SIG{USR1} = sub { open $held[$_], "<", "/dev/null" for 0 .. 6 };
		$SIG{USR2} = sub { splice @held, 2 }; print "\n"; sleep 1 while 1'
	observe rows pi-ps -i 0.02 -o fds_delta "$PID"
	adds_up_to() {
		[[ $(awk '{ sum += $1 } END { print sum }' rows) == "$1" ]]
	}
	kill -USR1 "$PID"
	eventually adds_up_to 7
	kill -USR2 "$PID"
	eventually adds_up_to 2
}

@test "mem_percent is rss as a share of MemTotal" {
	start perl -e '$big = "x" x 30e6; $| = 1; print "\n"; sleep 99'
	pi-ps -o rss,mem_percent "$PID" >rows
	assert_between -0.011 "$(by_name '{ printf "%.4f", F["mem_percent"] - F["rss"] / 10.24 / '"$(
		awk '/^MemTotal/ { print $2 }' /proc/meminfo)"' }' rows)" 0.001
	assert_equal "$(count_rows 'F["rss"] > 30e6' rows)" 1
}

# Whether the table on the terminal has these commands, in this order.
lists() {
	[[ $(term capture-pane -p | awk '/^ *[0-9]+ .* (small|large|states)$/ { print $NF }' | xargs) == "$*" ]]
}

press() {
	term send-keys -l "$1"
	eventually lists "${@:2}" || fail "$(term capture-pane -p)"
}

@test "on a terminal --top is redrawn in place, keys sort it at once, and q leaves the last table" {
	start perl -e '$0 = "large"; $big = "x" x 30e6; $| = 1; print "\n"; sleep 999'
	local large=$PID
	start perl -e '$0 = "small"; $big = "x" x 5e6; $| = 1; print "\n"; sleep 999'
	local small=$PID
	start_spinner
	open_terminal
	type_in "pi-ps --top 2 -i 0.2 $small $large $PID; echo status=\$?"
	eventually lists states small
	# During a pause no interval brings new rows, so the keys alone change the table.
	press p states small
	eventually shows 'paused, by -cpu_percent'
	kill "$PID"
	press m large small
	press r states small
	press '>' large small
	press r states small
	press '<' large small
	press c states small
	press p small large
	assert_equal "$(has_shown '^ *pid +user')" 1
	term send-keys q
	eventually shows status=0
	assert_restored
	lists small large
}

@test "on a terminal a line of --top that is too long ends in +, not in another column's digit" {
	start "$FIXTURES/process" named small
	open_terminal
	type_in "pi-ps --top 1 -i 0.05 -s pid -o pid,cpu_percent,wait_percent,switch_rate,fault_rate,mem_percent,write_rate,read_rate,threads $PID"
	eventually shows "^ *$PID "
	term send-keys p
	eventually shows 'paused,'
	assert_equal "$(shows '^.{79}\+$')" 2
}

@test "on a terminal Ctrl-C and --count end --top too, and --format table is not redrawn" {
	start "$FIXTURES/process" named small
	open_terminal
	type_in "pi-ps --top 5 -i 0.05 -o pid,time,comm $PID"
	eventually shows "^ *pid +time +comm +cpu_percent"
	term send-keys C-c
	eventually shows '^(\^C)?ready> *$'
	assert_restored
	type_in "clear; pi-ps --top 5 -i 0.05 --count 3 $PID; echo counted=\$?"
	eventually shows counted=0
	lists small
	type_in "clear; pi-ps --top 5 -i 0.05 --count 3 --format table $PID; echo plain=\$?"
	eventually shows plain=0
	lists small small small
}
