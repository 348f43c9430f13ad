#!/usr/bin/env bash
# What pi-io adds to a system call, in its targets and in everyone else.
# shellcheck disable=SC2016 # for later
source "$(dirname "$0")/measure.bash"

if ! "$FIXTURES/bpf-allowed"; then
	echo "pi-io: not measured, since BPF is not permitted"
	exit
fi

# Runs a command while pi-io observes another, which is idle.
beside() {
	coproc pi-io -O /dev/null -- sh -c 'echo; read -r _; :'
	local observer=$!
	read -r _ <&"${COPROC[0]}"
	"$@"
	echo >&"${COPROC[1]}"
	wait "$observer"
}

write='"$FIXTURES/traffic" timed write' other='"$FIXTURES/traffic" timed getppid'
compare "pi-io: a target's write, counted against alone (ns)" - "pi-io -O rows -- $write" "$write" own_time
compare "pi-io: a bystander's write, against alone (ns)" - "beside $write" "$write" own_time
compare "pi-io: anyone's getppid, against alone (ns)" - "beside $other" "$other" own_time
