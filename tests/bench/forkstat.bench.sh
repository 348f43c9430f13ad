#!/usr/bin/env bash
# pi-watch beside forkstat, which listens to a whole machine and so runs in a guest.
source "$(dirname "$0")/measure.bash"

KERNELS=6.1 CPUS=2 "$(dirname "$0")/../vm/run.sh" "$FIXTURES/.." forkstat.sh >guest
read -r _ commands ours peer named < <(grep ^figures guest)
report "pi-watch bpf: CPU time against forkstat's, emulated (ms)" "$ours" "$peer" "$(ratio "$ours" "$peer")" 0.25
report "forkstat: commands with their arguments, against all" "$named" "$commands" "$(ratio "$named" "$commands")" -
