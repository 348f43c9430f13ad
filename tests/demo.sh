#!/usr/bin/env bash
# The main job, on the installed perl as it changes case and searches a long text.
set -euo pipefail

# shellcheck disable=SC2016 # the variables are perl's
program='$_ = "The quick brown fox 123 " x 1e5; for $i (1 .. 100) { $u = uc; /\W\W/; /zebra/i }'
rows=$(mktemp)
trap 'rm -f "$rows"' EXIT

if ! pi-ibs -O "$rows" -- perl -e "$program"; then
	cat >&2 <<'END'

The demo needs perf events, and the line above says why it could not have them. To allow them:
  on a machine:    sudo sysctl kernel.perf_event_paranoid=2
  in a container:  docker run --cap-add PERFMON ...
END
	exit 1
fi
echo
echo '$ pi-ibs -- perl ... | pi-sym | pi-top region data_sym sym -n 8'
pi-sym <"$rows" | pi-top region data_sym sym -n 8 --format table
echo
echo '$ pi-ibs -- perl ... | pi-sym | pi-top data_sym sym -w data_sym!=- -n 5'
pi-sym <"$rows" | pi-top data_sym sym -w 'data_sym!=-' -n 5 --format table
echo
echo 'Heap memory has no names. A function that was stripped of its name is [file+start].'
