#!/usr/bin/env bash
# Drawing and exporting a million rows. For pi-plot, the "peer" is the limit that it must keep to.
source "$(dirname "$0")/measure.bash"

# stack_rows STACKS: rows that pick, unevenly, among so many stacks of 10 to 30 frames; or with 0,
# that nearly all differ. A stack is a walk through 5,000 functions that each call four others.
stack_rows() {
	awk -v OFS='\t' -v stacks="$1" '
	function walk(    text, at, depth) {
		text = "_start;main"
		for (depth = 8 + int(21 * rand()); depth--; text = text name[at])
			at = (at * 7 + 1 + 997 * int(4 * rand() ^ (stacks ? 3 : 1))) % 5000
		return text
	}
	BEGIN {
		for (i = 0; i < 5000; i++)
			name[i] = ";module_" i % 40 "_function_" i
		for (i = 0; i < stacks; i++)
			known[i] = walk()
		print "pid", "tid", "time", "comm", "event", "period", "stack"
		for (i = 0; i < 1000000; i++)
			print 4242, 4242 + i % 8, sprintf("%.6f", 1.8e9 + i / 1000), "server", "cpu-clock", 1001001,
				stacks ? known[int(stacks * rand() ^ 2)] : walk()
	}'
}

median_time() {
	local round times=()
	sync rows # or writing them out would take one of the cores
	for ((round = 0; round < ROUNDS; round++)); do
		times+=("$(wall_time "$1")")
	done
	median "${times[@]}"
}

# within TITLE LIMIT FIGURE
within() {
	report "$1" "$3" "$2" "$(ratio "$3" "$2")" 1
}

flame() {
	within "pi-plot flame: 1M $1 (s)" 2 "$(median_time "pi-plot flame <$2")"
	within "pi-plot flame: its memory (MB)" 100 "$(peak_memory "pi-plot flame -O flame.svg <$2")"
	within "pi-plot flame: its file (MB)" 5 "$(ratio "$(wc -c <flame.svg)" 1000000)"
}

stack_rows 100000 >rows
flame "rows of $(pi-export folded <rows | wc -l) stacks" rows
for format in pprof callgrind; do
	compare "pi-export $format: the same rows, against pi-top stack (s)" 2 \
		"pi-export $format <rows" 'pi-top stack <rows'
done
stack_rows 0 >rows
flame "rows of $(pi-export folded <rows | wc -l) stacks" rows

awk -v OFS='\t' 'BEGIN {
	print "pid", "time", "op", "addr", "region", "period"
	for (i = 0; i < 1000000; i++)
		print 4242, sprintf("%.6f", 1.8e9 + i / 1000), i % 3 ? "load" : "store",
			sprintf("0x7f3c%08x", 2e9 * rand()), "/data/" int(20 * rand() ^ 3), 1001001
}' >rows
within "pi-plot heat: 1M scattered accesses (s)" 2 "$(median_time 'pi-plot heat <rows')"
within "pi-plot heat: its memory (MB)" 100 "$(peak_memory 'pi-plot heat <rows')"
