#!/usr/bin/env bash
# Naming addresses, beside llvm-symbolizer.
source "$(dirname "$0")/measure.bash"
source "$(dirname "$0")/../sym/oracle.bash"

export DEBUGINFOD_URLS=
libc=$(pi-maps -H -o path -w 'path~/libc\.so' -n1 $$)
libjvm=/usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so

# lines_and_inlines NAME FILE
lines_and_inlines() {
	local our_line="pi-sym -l -i -e $2 <$1" peer="llvm-symbolizer -e $2 <$1"
	random_addresses "$2" 100000 >"$1"
	compare "pi-sym: 100k lines and inlines in $1 (s)" 0.5 "$our_line" "$peer"
	ROUNDS=1 compare "pi-sym: the same (MB)" 0.5 "$our_line" "$peer" peak_memory
	differ=$(disagreements "$2" "$1" | wc -l)
	report "pi-sym: answers that differ from llvm's, of all" "$differ" 100000 "$(ratio "$differ" 100000)" 0.001
}

lines_and_inlines glibc "$libc"
ROUNDS=$((ROUNDS < 3 ? ROUNDS : 3)) lines_and_inlines libjvm "$libjvm"
compare "pi-sym: one name in libjvm (s)" 0.05 "pi-sym -e $libjvm $(head -n 1 libjvm)" \
	"llvm-symbolizer -e $libjvm $(head -n 1 libjvm)"

# With nothing to lead to its debug file.
objcopy -R .note.gnu.build-id -R .gnu_debuglink "$libjvm" symbols-only
compare "pi-sym: 100k C++ names, symbol table only (s)" 0.2 'pi-sym -e symbols-only <libjvm' \
	'llvm-symbolizer -e symbols-only <libjvm'
compare "pi-sym: the same against llvm-symbolizer 19 (s)" 0.2 'pi-sym -e symbols-only <libjvm' \
	'llvm-symbolizer-19 -e symbols-only <libjvm'

id=$(readelf -n "$libc" | awk '/Build ID/ { print $3 }')
objcopy --strip-debug -R .note.gnu.build-id "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" c-symbols-only
compare "pi-sym: 100k C names, symbol table only (s)" 0.2 'pi-sym -e c-symbols-only <glibc' \
	'llvm-symbolizer -e c-symbols-only <glibc'

awk -v OFS='\t' -v libc="$libc@$id+" '{ places[NR] = libc $1 } END {
	print "pid", "tid", "time", "comm", "source", "op", "addr", "region", "data", "loc", "level", "latency", "period"
	for (i = 0; i < 1000000; i++)
		print 4242, 4242 + i % 8, sprintf("%.6f", 1.8e9 + i / 1000), "server", "timer", "load",
			sprintf("0x7f3c%08x", i * 64), "[heap]", i % 4 ? "-" : places[1 + i % 100],
			places[1 + int(5000 * rand() ^ 3)], "-", "-", 1001001
}' glibc >rows
# The peer is the second that a million rows may take.
measure_rows() {
	[[ $1 ]] && wall_time "$1" || echo 1
}
one_core="taskset -c $(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)"
compare "pi-sym: 1M sample rows on one core (s)" 1 "$one_core pi-sym <rows" '' measure_rows
compare "pi-sym: the same with -l -i (s)" - "$one_core pi-sym -l -i <rows" '' measure_rows

# cycle COUNT: 500,000 rows that go round that many small objects.
cycle() {
	mkdir "$1"
	perl -e 'link "small", "$ARGV[0]/$_" or die for 1 .. $ARGV[0]' "$1"
	awk -v count="$1" -v here="$PWD" -v main="$(nm small | awk '$3 == "main" { print $1 }')" \
		'BEGIN { for (i = 0; i < 500000; i++) print here "/" count "/" 1 + i % count "+0x" main }' >"rows-$1"
}
cp "$FIXTURES/server" small
for count in 250 260 2600; do cycle $count; done
compare "pi-sym: rows that cycle over 260 objects against 250 (s)" 1.2 'pi-sym <rows-260' 'pi-sym <rows-250'
compare "pi-sym: over 2,600 against 250 (s)" 10 'pi-sym <rows-2600' 'pi-sym <rows-250'
