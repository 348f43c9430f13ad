#!/usr/bin/env bash
# The main job, on the installed Python as it runs an ordinary script. Its types are in python3-dbg.
set -euo pipefail

python=/usr/bin/python3
[[ -x $python ]] || python=python3
script=$(dirname "$0")/fixtures/workloads/objects.py
rows=$(mktemp)
trap 'rm -f "$rows"' EXIT

if ! pi-ibs -O "$rows" -- "$python" "$script"; then
	cat >&2 <<'END'

The demo needs perf events, and the line above says why it could not have them. To allow them:
  on a machine:    sudo sysctl kernel.perf_event_paranoid=2
  in a container:  docker run --cap-add PERFMON ...
END
	exit 1
fi
echo
echo '$ pi-ibs -- python3 objects.py | pi-sym --fields | pi-top field sym -n 10'
pi-sym --fields <"$rows" | pi-top field sym -n 10 --format table
echo
echo '$ pi-ibs -- python3 objects.py | pi-layout PyObject PyGC_Head'
pi-layout PyObject PyGC_Head <"$rows" ||
	echo "Heap data is named from debug information. For this demo, install Python's."
