#!/usr/bin/env bash
# Lines and inlined calls beside the fastest symbolizers, from DWARF and from a saved index.
source "$(dirname "$0")/measure.bash"
source "$(dirname "$0")/../sym/oracle.bash"

export DEBUGINFOD_URLS='' XDG_CACHE_HOME=$PWD/cache
libc=$(pi-maps -H -o path -w 'path~/libc\.so' -n1 $$)
libjvm=/usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so
few=$((ROUNDS < 3 ? ROUNDS : 3))
one_core="taskset -c $(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)"

debug_file() {
	readelf -n "$1" | awk '/Build ID/ { print "/usr/lib/debug/.build-id/" substr($3, 1, 2) "/" substr($3, 3) ".debug" }'
}

# within_memory TITLE MB COMMAND
within_memory() {
	local peak
	peak=$(peak_memory "$3")
	report "$1" "$peak" "$2" "$(ratio "$peak" "$2")" 1
}

# from_dwarf NAME FILE TARGET
from_dwarf() {
	local our_line="pi-sym -l -i -e $2 <$1" gimli
	gimli="$FIXTURES/gimli-peer $(debug_file "$2") <$1"
	random_addresses "$2" 100000 >"$1"
	compare "pi-sym: 100k in $1 against gimli (s)" "$3" "$our_line" "$gimli"
	compare "pi-sym: the same on one core (s)" - "$one_core $our_line" "$one_core $gimli"
	compare "pi-sym: the same against llvm-symbolizer 19 (s)" - "$our_line" "llvm-symbolizer-19 -e $2 <$1"
	compare "pi-sym: lines alone against libdw, on one core (s)" - \
		"$one_core pi-sym -o file,line -e $2 <$1" "$one_core $FIXTURES/libdw-peer $(debug_file "$2") <$1"
}

from_dwarf glibc "$libc" 0.6
ROUNDS=$few from_dwarf libjvm "$libjvm" 0.25
within_memory "pi-sym: 100k in libjvm, against the limit (MB)" 350 "pi-sym -l -i -e $libjvm <libjvm"

all_columns="pi-sym -o +file,line,inlined,inlined_at -e $libjvm"
$all_columns <libjvm >expected
ROUNDS=$few compare "pi-sym --index: libjvm against llvm-gsymutil 19 (s)" 1 \
	"rm -rf cache && pi-sym --index -e $libjvm </dev/null" \
	"llvm-gsymutil-19 --quiet --convert $(debug_file "$libjvm") -o libjvm.gsym"
our_size=$(find cache -type f -printf '%s') their_size=$(stat -c %s libjvm.gsym)
report "pi-sym --index: its file (MB)" $((our_size >> 20)) $((their_size >> 20)) "$(ratio "$our_size" "$their_size")" -
differ=$($all_columns <libjvm | diff expected - | grep -c '^>' || true)
report "pi-sym, indexed: answers that differ from DWARF's, of all" "$differ" 100000 "$(ratio "$differ" 100000)" 0

head -n 100 libjvm >hundred
sed 's/$/ libjvm.gsym/' hundred >hundred-in-gsym
sed 's/$/ libjvm.gsym/' libjvm >all-in-gsym
gsym='llvm-gsymutil-19 --addresses-from-stdin'
compare "pi-sym, indexed: 100 against llvm-gsymutil (s)" 1 "pi-sym -l -i -e $libjvm <hundred" "$gsym <hundred-in-gsym"
within_memory "pi-sym, indexed: the same, against the limit (MB)" 30 "pi-sym -l -i -e $libjvm <hundred"
ROUNDS=$few compare "pi-sym, indexed: 100k against gimli (s)" 0.05 "pi-sym -l -i -e $libjvm <libjvm" \
	"$FIXTURES/gimli-peer $(debug_file "$libjvm") <libjvm"
ROUNDS=$few compare "pi-sym, indexed: 100k against llvm-gsymutil (s)" - "pi-sym -l -i -e $libjvm <libjvm" "$gsym <all-in-gsym"
