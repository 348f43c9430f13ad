# What habit types, and what a terminal of 80 columns shows.
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers

# answers COMMAND OURS: the command is refused in one line, which has our spelling.
answers() {
	# shellcheck disable=SC2086 # several words
	run -2 --separate-stderr $1
	assert_output ''
	[[ ${#stderr_lines[@]} == 1 && $stderr == *"$2"* ]] || fail "$1: $stderr"
}

@test "the spellings of ps, lsof and addr2line each get ours in one line" {
	answers 'pi-ps aux' 'ours is pi-ps, with no operand'
	answers 'pi-ps -aux' 'ours is pi-ps, with no operand'
	answers 'pi-ps -ef' 'ours is pi-ps, with no flag'
	answers 'pi-ps auxf' 'ours is pi-ps --tree'
	answers 'pi-ps -eLf' 'ours is pi-ps -T'
	answers 'pi-ps -eo pid,cmd' 'ours is pi-ps -o'
	answers 'pi-ps -C nginx' "ours is pi-ps --name '^nginx$'"
	answers 'pi-ps -fp 42' 'ours is pi-ps 42'
	answers 'pi-fd -i :80' 'ours is pi-fd :80'
	answers 'pi-fd -nP -iTCP:80' 'ours is pi-fd :80'
	answers 'pi-sym -Cfe program 0x10' 'ours is pi-sym -l -e program'
	answers 'pi-sym -Cfie program' 'ours is pi-sym -l -i -e program'
	answers 'pi-sym -Cfe' 'ours is pi-sym -l -e FILE'
	answers 'pi-sym -e program -C -f' 'ours is pi-sym -l -e FILE'
}

@test "so do ps's columns, and a rate without an interval" {
	answers 'pi-ps -o pid,%cpu' 'cpu_percent is of an interval, so give pi-ps -i 1'
	answers 'pi-ps -i 1 -s -%CPU' 'ours is cpu_percent'
	answers 'pi-ps -o cmd' 'ours is args'
	answers 'pi-ps -w etime>1h' 'ours is elapsed'
	answers 'pi-ps --sort=-%mem' 'ours is mem_percent'
	answers 'pi-ps -o pid=' 'ours is pid, and -H leaves out the header'
	answers 'pi-ps -s -cpu_percent' 'give pi-ps -i 1 or --top 10'
	answers 'pi-ps -w fds_delta>0' 'give pi-ps -i 1'
	answers 'pi-fd -a -o +cmd' 'ours is args'
}

# on_terminal WIDTH COMMAND: leaves what it shows in the file "screen".
on_terminal() {
	script -qec "stty cols $1 rows 24; { $2; } 2>/dev/null" /dev/null </dev/null | tr -d '\r' >screen
}

fits() {
	on_terminal 80 "$1"
	(($(wc -l <screen) > 1 && $(wc -L <screen) <= 80)) || fail "$1:"$'\n'"$(head screen)"
}

heading() {
	head -n 1 screen | xargs
}

@test "default tables fit 80 columns" {
	start "$FIXTURES/process" named a-long-name-too "$(printf '%0200d' 0)"
	cp "$STAGE"/tests/release/1/rows/* .
	for command in pi-ps{,' -T',' --tree',' -i 0.01 --count 1',' -T -i 0.01 --count 1'} \
		'pi-ps -T -i 0.01 --count 1 --top 3 --format table' pi-maps{,' --total',' --pages'} \
		pi-fd{,' --peers',' --all-uses',' . --peers'} pi-info pi-stack{,' --regs'}; do
		fits "$command $PID"
	done
	for command in "pi-stack $PID | pi-sym" pi-read{,' --mem',' --tasks',' --records'} \
		'pi-sym <'{ibs,prof}.tsv 'pi-watch -- sleep 0' 'pi-watch -e signal,exit -- sleep 0' \
		'pi-alloc -c 1 -- sleep 0'; do
		fits "$command"
	done
}

@test "so do those of the samplers" {
	require_perf
	fits "pi-ibs --source faults -- sleep 0"
	fits "pi-prof -e page-faults -c 1 -- sleep 0"
	fits "pi-stat -- sleep 0"
}

@test "and those of a machine with long pids, names and lives" {
	rows 'pid|tid|ppid|user|state|threads|rss|cpu_time|started|comm|args' \
		"4194303|4194303|4194302|systemd-network|S|1024|999999999|8640000|1700000000|systemd-network|$(printf '%099d' 0)" >saved
	fits 'pi-rows saved'
}

@test "only default columns make room, only on a narrow terminal, and never in a pipe" {
	start "$FIXTURES/process" rest "$(printf '%0200d' 0)"
	local all='pid ppid user state threads rss cpu_time started comm args'
	on_terminal 80 "pi-ps $PID"
	assert_regex "$(heading)" '^pid (ppid )?user state rss cpu_time comm args$'
	on_terminal 80 "pi-ps $PID -s started -w threads=1"
	assert_regex "$(heading)" 'threads .* started'
	on_terminal 80 "pi-ps $PID -o ${all// /,}"
	assert_equal "$(heading)" "$all"
	on_terminal 132 "pi-ps $PID"
	assert_equal "$(heading)" "$all"
	on_terminal 80 "pi-ps $PID --format table | cat"
	assert_equal "$(heading)" "$all"
}
