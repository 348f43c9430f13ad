# Running the fixtures that record their own types, and judging the fields that pi-sym gives them.
# The tests and the benchmark both load it.

TYPES_HERE=$(dirname "${BASH_SOURCE[0]}")

# build_shop COMPILER FLAG...: builds the fixture in that compiler's language, as ./shop.
build_shop() {
	local source=$TYPES_HERE/../fixtures/types/shop
	case $1 in
	*rustc) "$@" -g -A warnings -o shop "$source.rs" ;;
	*go) GOCACHE=$PWD/go-cache CGO_ENABLED=0 "$1" build "${@:2}" -o shop "$source.go" ;;
	*++) "$@" -std=c++17 -g -Wl,--build-id -o shop "$source.cc" ;;
	*) "$@" -g -Wl,--build-id -o shop "$source.c" ;;
	esac
}

# Prints a row for every access that ./shop's own code makes outside the stack in a few rounds.
# Valgrind sees each one, so the rows owe nothing to our sampler or to the processor.
trace_shop() {
	local truth end
	truth=$(nm shop | awk '$3 ~ /^(_ZL5)?truth(\.|$)/ { print $1 }')
	end=$(nm -n shop | awk 'END { print $1 }')
	# Its reader of DWARF is older than some compilers.
	strip -o stripped shop
	valgrind -q --tool=lackey --trace-mem=yes --log-fd=1 ./stripped 2 |
		perl -ne 'BEGIN { ($truth, $end, $path) = splice @ARGV; print "addr\tloc\tdata\n" }
			if (/^ready (\S+)/) { $bias = hex($1) - hex($truth); next }
			next unless defined $bias && /^(I | [LSM]) (\w+),/;
			$at = hex $2;
			$ip = $at - $bias, next if $1 eq "I ";
			next if $ip < 0 || $ip >= hex $end || $at >> 28 == 0x1ff || $at >> 28 == 0xfe;
			printf "0x%x\t%s+0x%x\t%s\n", $at, $path, $ip,
				$at - $bias < hex $end ? sprintf("%s+0x%x", $path, $at - $bias) : "-"' \
			"$truth" "$end" "$PWD/shop"
}

# Reads rows of accesses to the heap, and prints judge.pl's verdict on each that has an address.
judge() {
	pi-sym --fields --short -H -o addr,loc,field -w 'addr>0' -w data=- "$@" |
		"$TYPES_HERE/judge.pl" truth
}

# count_verdicts PATTERN FILE
count_verdicts() {
	awk -F'\t' -v pattern="^($1)\$" '$1 ~ pattern { n++ } END { print n + 0 }' "$2"
}

# assert_verdicts FILE PERCENT: at most 1% of the fields that can be judged are wrong, by accesses and
# by instructions, and at least PERCENT of the accesses to recorded objects have one.
assert_verdicts() {
	local right wrong unnamed file
	cut -f1,2 "$1" | sort -u >distinct
	for file in distinct "$1"; do
		right=$(count_verdicts right "$file")
		wrong=$(count_verdicts wrong "$file")
		((right >= 10 && wrong * 99 <= right)) ||
			fail "$wrong wrong, $right right in $file: $(awk '/^wrong/ && !seen[$0]++' "$1")"
	done
	unnamed=$(awk -F'\t' '$1 == "unnamed" && $4 != "-" { n++ } END { print n + 0 }' "$1")
	((right * 100 >= (right + unnamed) * $2)) || fail "only $right right, and $unnamed unnamed"
}
