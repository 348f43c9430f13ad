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

echo "$(measure pi-watch --source bpf) $(measure forkstat -l -e exec,exit)" | awk -v all=$COMMANDS '{
	printf "# of %d commands: pi-watch took %d ms and named %d, forkstat %d ms and %d; ratio %.3f, target 0.25\n",
		all, $1, $2, $3, $4, $1 / $3 }' >ratio
cat ratio
expect "pi-watch named every command" "*named $COMMANDS,*" "$(cat ratio)"
