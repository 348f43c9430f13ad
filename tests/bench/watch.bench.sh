#!/usr/bin/env bash
# pi-watch in a storm of short commands. forkstat listens to the whole machine, so the comparison
# with it is in a guest, in forkstat.bench.sh.
# shellcheck disable=SC2016 # for later
source "$(dirname "$0")/measure.bash"

COMMANDS=20000
storm='"$FIXTURES/storm" $COMMANDS'

# Runs a storm of so many commands. Prints the watcher's own CPU seconds and peak MB.
watch_storm() {
	pi-watch --strict --source "$1" -O rows -- sh -c '"$0" "$1"; cat /proc/$PPID/stat /proc/$PPID/status' \
		"$FIXTURES/storm" "$2" | awk -v tick="$(getconf CLK_TCK)" '
		NR == 1 { cpu = ($14 + $15) / tick } /^VmHWM/ { print cpu, $2 / 1024 }'
}

# Counts the commands that lack exactly one exec and one exit with the right arguments and status.
report_wrong() {
	local wrong
	wrong=$(awk -F'\t' -v count="$2" '$10 ~ /^storm exit / { seen[$10]++; has[$3, $10, $8] }
		END { for (i = 0; i < count; i++) { args = "storm exit " i
			wrong += !(seen[args] == 2 && ("exec", args, "-") in has && ("exit", args, i % 256) in has) }
		print wrong }' rows)
	report "pi-watch $1: commands wrong or missed, against all" "$wrong" "$2" "$(ratio "$wrong" "$2")" 0
}

report_limit() {
	report "$1" "$2" "$3" "$(ratio "$2" "$3")" 1
}

bench_ptrace() {
	watch_storm ptrace $COMMANDS >/dev/null
	report_wrong ptrace $COMMANDS
	COMMANDS=4000 ROUNDS=3 compare "pi-watch ptrace: a storm, against strace (s)" - \
		"pi-watch --source ptrace -O rows -- $storm" \
		"strace -f --seccomp-bpf -e trace=execve -s 4096 -o rows $storm"
	COMMANDS=4000 ROUNDS=3 compare "pi-watch ptrace: a storm, watched against alone (s)" - \
		"pi-watch --source ptrace -O rows -- $storm" "$storm"
}

# Both write a row for each call to a file.
compare_opens() {
	compare "pi-watch ptrace: $1, against strace (s)" 1 "pi-watch --source ptrace -e open -O rows -- $2" \
		"strace -f --seccomp-bpf -e trace=open,openat,openat2,creat -o rows $2"
}

bench_open() {
	compare_opens '20,000 opens' '"$FIXTURES/opens" repeat 20000'
	compare_opens 'the opens of 1,000 commands' '"$FIXTURES/storm" 1000'
	compare "pi-watch ptrace: their failed execs, against strace (s)" 1 \
		'pi-watch --source ptrace -e exec-error -O rows -- "$FIXTURES/storm" 1000' \
		'strace -f --seccomp-bpf -Z -e trace=execve,execveat -o rows "$FIXTURES/storm" 1000'
	! "$FIXTURES/bpf-allowed" || compare "pi-watch bpf: 20,000 opens, against strace (s)" 1 \
		'pi-watch --strict --source bpf -e open -O rows -- "$FIXTURES/opens" repeat 20000' \
		'strace -f --seccomp-bpf -e trace=open,openat,openat2,creat -o rows "$FIXTURES/opens" repeat 20000'
}

bench_cost() {
	local starts=() restarts=() round
	for ((round = 0; round < 15; round++)); do
		# The kernel makes an attach wait for the grace period of a recent detach.
		sleep 0.2
		starts+=("$(wall_time 'pi-watch --source bpf -- true')")
		restarts+=("$(wall_time 'pi-watch --source bpf -- true')")
	done
	report_limit "pi-watch bpf: start to end for true, against the limit (s)" "$(median "${starts[@]}")" 0.1
	report_limit "pi-watch bpf: the same, right after another run (s)" "$(median "${restarts[@]}")" 0.1
	overhead "pi-watch bpf: a storm, against alone (s)" 1.05 'pi-watch --source bpf -O rows --' \
		"$(timed '"$FIXTURES/storm" 400')"
	compare "pi-watch bpf: a whole storm, start to end (s)" - \
		"pi-watch --source bpf -O rows -- $storm" "$storm"
}

bench_size() {
	local start=$EPOCHREALTIME cpu short long wall
	read -r cpu short < <(watch_storm bpf $COMMANDS)
	wall=$(awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print end - start }')
	report_wrong bpf $COMMANDS
	report "pi-watch bpf: its CPU time, against the storm's length (s)" "$cpu" "$wall" "$(ratio "$cpu" "$wall")" -
	read -r _ long < <(watch_storm bpf $((10 * COMMANDS)))
	report_wrong bpf $((10 * COMMANDS))
	report_limit "pi-watch bpf: peak memory, against the limit (MB)" "$long" 32
	report "pi-watch bpf: peak memory, 200,000 against 20,000 (MB)" "$long" "$short" "$(ratio "$long" "$short")" 1.02
}

for part in ${PARTS:-ptrace open cost size}; do
	if [[ $part == ptrace || $part == open ]] || "$FIXTURES/bpf-allowed"; then
		"bench_$part"
	else
		echo "pi-watch bpf: $part not measured, since BPF is not permitted"
	fi
done
