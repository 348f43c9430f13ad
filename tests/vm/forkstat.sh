# The CPU time that pi-watch and forkstat take to watch a storm on the whole machine. Emulation
# makes both slow, so the storm is small and only the ratio counts. Starting up is left out.
# shellcheck shell=dash disable=SC2016 # for awk

COMMANDS=2000

cpu_ns() {
	cut -d' ' -f1 "/proc/$OBSERVER/schedstat"
}

# Prints the milliseconds that an observer takes, and how many exits it gave with their arguments.
measure() {
	local before
	observe "$@"
	before=$(cpu_ns)
	storm $COMMANDS
	sleep 1
	echo $((($(cpu_ns) - before) / 1000000)) >spent
	stop_observer
	echo "$(cat spent) $(grep 'exit.*storm exit [0-9]' rows | grep -o 'storm exit.*' | sort -u | wc -l)"
}

read -r ours named <<END
$(measure pi-watch --source bpf)
END
echo "figures $COMMANDS $ours $(measure forkstat -l -e exec,exit)"
expect "pi-watch named every command" "$COMMANDS" "$named"
