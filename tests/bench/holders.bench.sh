#!/usr/bin/env bash
# pi-fd PATH beside fuser. The descriptors are in a few processes, and then in many.
source "$(dirname "$0")/measure.bash"

: >sought
start process rest 9<sought
holder=$PID
for processes in 10 500; do
	start descriptors many 50000 "$processes"
	[[ $(pi-fd -q -H -o pid sought) == "$holder" && $(fuser sought 2>/dev/null) == *" $holder" ]]
	compare "pi-fd PATH: 50,000 descriptors in $processes against fuser (s)" 0.5 \
		'pi-fd -q sought' 'fuser sought 2>&1'
	kill "$PID"
	wait "$PID" || true
	while pi-ps -q --name '^descriptors$' >/dev/null; do sleep 0.1; done
done
