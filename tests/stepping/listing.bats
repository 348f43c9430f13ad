# The AArch64 decoder against objdump's listing. Any processor can run these.
# bats file_tags=extra
# shellcheck disable=SC2016 # for perl

load ../helpers

LIBRARIES=/usr/aarch64-linux-gnu/lib

# judge FILE: sets the counts of the closing line, each in capitals.
judge() {
	"$FIXTURES/lister" "$1" >claims
	run -0 perl "$BATS_TEST_DIRNAME/listing.pl" "$1" <claims
	read -r FALSE _ UNKNOWN _ ADDRESSES _ EARLIER _ INSTRUCTIONS _ <<<"${lines[-1]}"
}

# link_function: makes the program "code", of one function whose instructions are on stdin.
link_function() {
	{
		printf '%s\n' '.globl _start' '.type _start, @function' _start:
		cat
		printf '%s\n' ret '.size _start, . - _start'
	} | aarch64-linux-gnu-as -march=armv8.8-a+sve+memtag -o code.o
	aarch64-linux-gnu-ld -o code code.o
}

# words COUNT MASK VALUE: the same scattered words in every run, with the bits of MASK as in VALUE.
words() {
	perl -e 'srand 1; printf ".inst %d\n", rand(2**32) & ~hex $ARGV[1] | hex $ARGV[2] for 1 .. $ARGV[0]' "$@"
}

@test "every instruction of the C and C++ libraries" {
	for library in libc.so.6 libm.so.6 libstdc++.so.6; do
		judge "$LIBRARIES/$library"
		assert_equal "$FALSE $UNKNOWN" '0 0'
		assert_between 1000 "$EARLIER" "$ADDRESSES"
	done
}

@test "loads and stores of every form, which no library has all of" {
	{
		words 30000 0a000000 08000000
		words 5000 3f007c00 08007c00 # exclusive, ordered, compare-and-swap
		words 5000 3f200c00 38200000 # atomic
		words 5000 be1f0000 0c000000 # vector structures
	} | link_function
	judge code
	assert_equal "$FALSE" 0
	assert_between 15000 "$EARLIER" "$ADDRESSES"
}

@test "words of any kind" {
	{
		words 60000 0 0
		words 1000 fffff01f d503201f # hints
		words 5000 5f20fc00 1e200000 # to and from floating point
	} | link_function
	judge code
	assert_equal "$FALSE" 0
	# Only SME is unknown.
	assert_between 0 "$UNKNOWN" $((INSTRUCTIONS / 10))
	assert_between 20000 "$INSTRUCTIONS" 66000
}

@test "the judge finds a wrong op, address, width, lock, step, register or text" {
	link_function <<<$'ldr x1, [x2], 8\nldadd w3, w4, [x5]'
	judge code
	assert_equal "$FALSE $EARLIER" '0 2'
	mv claims true
	for change in 's/load/store/' 's/(load \w+ )\w+/${1}8/' 's/ 8 0\t/ 4 0\t/' 's/ 4 1\t/ 4 0\t/' \
		's/(\tload.*\tload \w+ )\w+/${1}8/' 's/\t6\t/\t2\t/' 's/ldadd/ldset/' 's/load[^\t]*/none/'; do
		perl -pe "$change" true >changed
		run -0 perl "$BATS_TEST_DIRNAME/listing.pl" code <changed
		assert_line --regexp '^1 false, '
	done
}
