# pi-top on a terminal, which is tmux's. Rows reach it through a FIFO that the test holds as fd 8.
# shellcheck disable=SC2016 # lines for the terminal's shell

load ../helpers
load ../terminal

before_each() {
	open_terminal
	mkfifo in
	exec 8<>in
}

# Starts pi-top on three rows, and waits for its picture. Sets TOP.
start_top() {
	rows sym f f g >&8
	type_in "sh -c 'echo \$\$ >pid; ulimit -c 0; exec ${2:-} pi-top ${1:-} sym <in'; echo status=\$?"
	eventually shows '^cumulative: 3 rows'
	TOP=$(<pid)
}

@test "the table is redrawn in place, with bars, and the final one takes its place" {
	start_top
	shows '^ +2 +66.67  #{7} {5}f$'
	rows g g g g g >&8
	eventually shows '^ +6 +75.00  #{8} {4}g$'
	assert_equal "$(has_shown '^count +percent')" 1
	exec 8>&-
	eventually shows status=0
	assert_restored
	assert_equal "$(term capture-pane -p | grep -A3 '^count')" \
		$'count  percent  sym\n    6    75.00  g\n    2    25.00  f\nstatus=0'
}

@test "bars are blocks in UTF-8, and the flags for rows apply" {
	start_top '-o sym -s -sym -n1' 'env LC_ALL=C.UTF-8'
	assert_equal "$(term capture-pane -p | tail -n2)" $'sym  bar\ng    ███▎'
}

@test "the total stays on the screen below more groups than fit" {
	start_top --total
	seq -f 'g%g' 200 >&8
	eventually shows '^ +203 +100.00  #+  \[total\]$'
	shows '^cumulative: 203 rows'
}

@test "p holds the picture while rows are counted, and r forgets them" {
	start_top
	term send-keys p
	eventually shows '^paused, cumulative: 3 rows'
	# More than a pipe holds, so that some have been read by the time that all are written.
	head -n 100000 < <(yes h) >&8
	# The picture is redrawn meanwhile, as its return after an erasure shows.
	printf '\033[2J\033[Herased\n' >"$TTY"
	eventually shows ^erased
	eventually shows '^paused, cumulative: 3 rows'
	term send-keys Space
	eventually shows '^cumulative: 100003 rows'
	term send-keys r
	eventually shows '^cumulative: 0 rows'
	rows i >&8
	exec 8>&-
	eventually shows status=0
	shows '^ +1 +100.00  i$'
}

@test "c switches to the recent rows, and back" {
	start_top
	term send-keys c
	eventually shows '^recent: 0 rows'
	rows h >&8
	eventually shows '^ +1 +100.00  #+  h$'
	term send-keys c
	eventually shows '^cumulative: 4 rows'
}

@test "q prints the final table and ends a pipeline whose input is still open" {
	rows 'loc|comm' '-|f' >&8
	type_in 'bash -c "pi-sym <in | pi-top comm"; echo status=$?'
	eventually shows '^cumulative: 1 row'
	term send-keys x Up q
	eventually shows ^status=0
	assert_restored
	shows '^ +1 +100.00  f$'
}

@test "Ctrl-C on a real pipeline prints the final table" {
	require_perf
	type_in "pi-ibs --source timer -- '$FIXTURES/patterns' gather 60000 | pi-sym | pi-top -n3 data_sym"
	eventually shows '#  +hot_table$'
	term send-keys C-c
	eventually shows '^ready> ?$'
	assert_restored
	shows '^ +[0-9]+ +[0-9.]+  hot_table$'
}

@test "a second Ctrl-C restores the terminal" {
	start_top
	interrupt() {
		term send-keys C-c
		shows '^ready> ?$'
	}
	eventually interrupt
	assert_restored
}

@test "so does any signal that can be caught" {
	for signal in TERM HUP QUIT USR1 ABRT RTMIN; do
		start_top
		kill -s $signal "$TOP"
		eventually shows "status=$((128 + $(kill -l $signal)))"
		assert_restored
	done
}

@test "Ctrl-Z gives the terminal back, the background leaves it alone, and fg takes it again" {
	start_top
	term send-keys C-z
	eventually is_in_state "$TOP" T
	eventually shows status=148
	assert_restored
	type_in bg
	head -n 100000 < <(yes h) >&8
	type_in 'sleep 1; echo slept=$?'
	eventually shows slept=0
	assert_restored
	type_in fg
	eventually shows '^cumulative: 100003 rows'
	term send-keys q
	eventually shows '^100000 +100.00  h$'
	eventually shows '^ready> ?$'
	assert_restored
}

@test "what others print meanwhile is kept, whole" {
	start_top
	seq -f 'message %.0f' 40 >"$TTY"
	printf 'half' >"$TTY"
	seq -f 'k%.0f' 30 >&8
	eventually shows '^cumulative: 33 rows'
	echo ' a line' >"$TTY"
	rows 'a|b' >&8
	eventually shows '^pi-top: line 35: 2 fields'
	term send-keys q
	eventually shows status=3
	assert_equal "$(has_shown '^message [0-9]+$') $(has_shown '^half a line$') $(has_shown '^pi-top: line 35')" "40 1 1"
}

@test "it follows the size of the window" {
	start_top
	rows "$(printf 'x%.0s' {1..200})"{,,} k{1..30} >&8
	eventually shows 'x{51}\+$'
	term resize-window -x 120 -y 30
	eventually shows 'x{86}\+$'
	assert_equal "$(shows '^ +[0-9]+ +[0-9.]+ ')" 25
	term resize-window -x 20 -y 2
	exec 8>&-
	eventually has_shown status=0
	assert_restored
}

@test "the views of stacks are live too" {
	rows stack 'main;f' 'main;g' >&8
	type_in 'pi-top --tree <in'
	eventually shows '50.00  #{5} .* `- g$'
}

@test "--batch, a dumb terminal and -i draw nothing, and leave the keys to the shell" {
	for command in 'pi-top --batch' 'TERM=dumb pi-top' 'pi-top -i 1h'; do
		type_in "clear; { printf 'sym\nf\n'; sleep 1; stty -g </dev/tty >modes; } | $command sym; echo status=\$?"
		eventually test -s modes
		eventually shows status=0
		assert_equal "$(<modes)" "$MODES"
		shows '1 +100.00  f$'
		rm modes
	done
}
