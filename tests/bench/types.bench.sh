#!/usr/bin/env bash
# How many accesses get a field, how many fields are wrong, what that costs, and what a suggestion gains.
source "$(dirname "$0")/measure.bash"
source "$(dirname "$0")/../types/truth.bash"

export DEBUGINFOD_URLS=
sources=$(dirname "$0")/../fixtures

# named TITLE MOST OBJECT COMMAND...: the accesses by that object's code, outside the stack, that get no
# field. The reasons follow, each with its share.
named() {
	local title=$1 most=$2 object=$3 all unnamed
	shift 3
	pi-ibs -q --source timer -F 2000 -O samples -- "$@" >/dev/null
	# Only the first thread's stack is a region of its own.
	pi-sym -H -o field,why,region,insn -w "loc~$object" <samples |
		awk -F'\t' '$3 != "[stack]" && $2 != "unnamed stack slot" && $4 !~ /^(push|pop)|\(%rsp/' >fields
	all=$(wc -l <fields)
	unnamed=$(awk -F'\t' '$1 == "-"' fields | wc -l)
	report "pi-sym --fields: $title, no field against all" "$unnamed" "$all" "$(ratio "$unnamed" "$all")" "$most"
	awk -F'\t' -v all="$all" '$1 == "-" { n[$2]++ }
		END { for (why in n) if (n[why] * 200 >= all) printf "    %.3f  %s\n", n[why] / all, why }' fields | sort -rn
}

named CPython 0.2 . /usr/bin/python3 "$sources/workloads/objects.py"
named "CPython's debug build" 0.2 . /usr/bin/python3-dbg "$sources/workloads/objects.py"
for compiler in g++ clang++; do
	$compiler -std=c++17 -O2 -g -o containers "$sources/workloads/containers.cc"
	named "$compiler" 0.25 . ./containers
done
rustc -O -g -o containers "$sources/workloads/containers.rs"
named Rust 0.25 . ./containers
javac -d . "$sources/workloads/Garbage.java"
for collector in Serial G1; do
	named "libjvm, $collector" 0.2 libjvm /usr/bin/java "-XX:+Use${collector}GC" -Xmx400m Garbage
done

awk 'NR == 1 { print; next } /libjvm/ { rows[n++] = $0 } END { for (i = 0; i < 1000000; i++) print rows[i % n] }' \
	samples >million
ROUNDS=$((ROUNDS < 3 ? ROUNDS : 3)) compare "pi-sym --fields: 1M rows of libjvm against -l -i (s)" 2 \
	'pi-sym --fields <million' 'pi-sym -l -i <million'

for way in {gcc,clang,g++,clang++}' -O'{2,3} 'rustc -C opt-level='{2,3}; do
	# shellcheck disable=SC2086 # words
	build_shop $way
	trace_shop >accesses
	# shellcheck disable=SC2119 # it takes flags, and none is needed here
	judge <accesses
done >verdicts
wrong=$(count_verdicts wrong verdicts)
judged=$(count_verdicts 'wrong|right' verdicts)
report "pi-sym --fields: wrong fields, against those judged" "$wrong" "$judged" "$(ratio "$wrong" "$judged")" 0.01

# gain MODE TYPE ROUNDS: builds the fixture again with the members in the suggested order.
gain() {
	local members
	pi-ibs -q -O samples -- "$FIXTURES/layouts" "$1" "$3" >/dev/null
	members=$(pi-layout -q --suggest -H -o field,size "$2" <samples | awk -F'\t' '
		FNR == NR { name = $0; sub(/\[.*/, "", name); sub(/.* /, "", name); declared[name] = $0; next }
		$1 == "(padding)" { printf "char padding%d[%d]; ", FNR, $2 }
		sub(/^[A-Za-z]*\./, "", $1) { sub(/\[]/, "", $1); printf "%s; ", declared[$1] }' \
		<(sed -n "/define ${2^^}_MEMBERS/,/^#endif/s/^\t\(.*\);.*/\1/p" "$sources/layouts.c") -)
	gcc -O2 -g -pthread -D"${2^^}_MEMBERS=$members" -o suggested "$sources/layouts.c"
	compare "pi-layout --suggest: $1 members, against as written (s)" 0.8 "./suggested $1 $3" \
		"$FIXTURES/layouts $1 $3" own_time
}

gain scattered Order 40
gain shared Stats 10
