#!/usr/bin/env bash
# pi-prof and pi-stack beside perf and eu-stack.
# shellcheck disable=SC2016 # for later
source "$(dirname "$0")/measure.bash"

job='"$FIXTURES/stacks" timed 400'
overhead "pi-prof: qsort at 999 Hz, against alone (s)" 1.02 'pi-prof -O rows --' "$job"
overhead "pi-prof: the same with --unwind none (s)" - 'pi-prof --unwind none -O rows --' "$job"
overhead "the method: alone against alone (s)" - '' "$job"
job='"$FIXTURES/stacks" timed 4000'
compare "pi-prof: at 999 Hz against perf's DWARF mode (s)" - "pi-prof -O rows -- $job 2>/dev/null" \
	"perf record -q -N -B -e cpu-clock -F 999 --call-graph dwarf -o perf.data -- $job" own_time
report "pi-prof: its output against that perf.data (bytes)" "$(wc -c <rows)" "$(wc -c <perf.data)" \
	"$(ratio "$(wc -c <rows)" "$(wc -c <perf.data)")" 0.2

pi-prof -F 4000 -O rows -- sh -c 'for _ in $(seq "$(nproc)"); do "$0" qsort 3000 & done; wait' "$FIXTURES/stacks" 2>errors
lost=$(awk '$2 == "lost" { n += $3 } END { print n + 0 }' errors)
report "pi-prof: lost at 4 kHz on every core, against samples" "$lost" "$(wc -l <rows)" "$(ratio "$lost" "$(wc -l <rows)")" 0

start process threads 199
compare "pi-stack | pi-sym: 200 threads against eu-stack (s)" 0.333 'pi-stack $PID | pi-sym' 'eu-stack -p $PID'
longest=()
for _ in {1..7}; do
	longest+=("$(pi-stack --regs -H -o held -s -held -n1 "$PID")")
done
held=$(median "${longest[@]}")
report "pi-stack: longest hold when all 200 need a stop (s)" "$held" 0.001 "$(ratio "$held" 0.001)" 1
