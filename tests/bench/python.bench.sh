#!/usr/bin/env bash
# How much pi-prof slows Python.
# shellcheck disable=SC2016 # for later
source "$(dirname "$0")/measure.bash"

cat >job.py <<'END'
import sys, time

def leaf():
    total = 0
    for i in range(40):
        total += i

def work():
    # By its first samples, pi-prof has recognised it.
    while time.process_time() < 0.03:
        leaf()
    start = time.perf_counter()
    for _ in range(25000):
        leaf()
    print(time.perf_counter() - start)

# Twenty different functions, as deep as a request in a framework.
for depth in range(20):
    exec(f"def level_{depth}(): {f'level_{depth - 1}' if depth else 'work'}()")
level_19()
END

# These runs are longer than others, so that each has several samples at 99 Hz.
PAIRS=$((PAIRS / 2 + 1))
job='/usr/bin/python3 job.py'
overhead "the timer alone: Python at 999 Hz with no stacks (s)" - 'pi-prof --unwind none --runtime none -O rows --' "$job"
if "$FIXTURES/bpf-allowed"; then
	overhead "pi-prof: Python by BPF at 999 Hz, against alone (s)" 1.03 'pi-prof -O rows --' "$job"
	grep -q level_19 rows
fi
overhead "pi-prof: Python with --runtime stop, against alone (s)" 1.05 'pi-prof --runtime stop -O rows --' "$job"
grep -q level_19 rows
