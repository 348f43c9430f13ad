# Fields are judged by what fixtures record of their own memory, which owes nothing to the analysis.

load ../helpers
load truth

# Judges every access of the fixture, as built in each of the given ways.
assert_traced() {
	local way
	for way; do
		echo "$way"
		# shellcheck disable=SC2086 # words
		build_shop $way
		trace_shop >accesses
		judge <accesses >verdicts
		assert_verdicts verdicts 75
	done
}

# Judges the samples of the running fixture. Its share of named ones depends on the processor.
assert_sampled() {
	require_perf
	build_shop "$@"
	start ./shop
	pi-ibs -q -F 4000 -n 8000 -p "$PID" >samples
	kill "$PID"
	judge <samples >verdicts
	assert_verdicts verdicts 25
}

@test "the judge tells a wrong member, a wrong type and a false claim from a right one" {
	printf '%s\n' 'type Base 8' 'member Base count 0 8 -' 'type Left 16' 'member Left base 0 8 Base' \
		'member Left size 8 8 -' 'type Right 8' 'member Right base 0 8 Base' 'object 0x1000 32 Left' >truth
	run -0 "$TYPES_HERE/judge.pl" truth < <(rows '0x1010||Left.base.count' '0x1010||Base.count' \
		'0x1018||Left.base.count' '0x1010||Right.base.count' '0x1018||long[]' '0x1020||Left.size' \
		'0x1020||Other.link' '0x1000||-')
	assert_equal "$(cut -f1 <<<"$output" | xargs)" 'right right wrong wrong wrong wrong unjudged unnamed'
}

@test "the fields of live samples in C are right" {
	assert_sampled gcc -O2
}

@test "the fields of live samples in C++ are right" {
	assert_sampled g++ -O2
}

# bats test_tags=extra
@test "the fields of live samples in Go are right" {
	assert_sampled go
}

# bats test_tags=extra
@test "every access in C is right, from gcc" {
	assert_traced 'gcc -O2' 'gcc -O3' 'gcc -O2 -flto' 'gcc -Os -no-pie' 'gcc -O3 -funroll-loops -fno-omit-frame-pointer'
}

# bats test_tags=extra
@test "every access in C is right, from clang" {
	assert_traced 'clang -O2' 'clang -O3' 'clang -O2 -flto -fuse-ld=lld' 'clang -O0'
}

# bats test_tags=extra
@test "every access in C++ is right, from g++" {
	assert_traced 'g++ -O2' 'g++ -O3 -flto' 'g++ -O3 -gsplit-dwarf -fdebug-types-section'
}

# bats test_tags=extra
@test "every access in C++ is right, from clang++" {
	assert_traced 'clang++ -O2' 'clang++ -O3'
}

# bats test_tags=extra
@test "every access in Rust is right, and so are a static enum's cases" {
	assert_traced 'rustc -C opt-level=2' 'rustc -C opt-level=3'
	truth=$(address_of shop truth)
	run -0 pi-sym -H -e shop -o field "$truth" "$(printf %x $((truth + 8)))" "$(printf %x $((truth + 16)))"
	assert_output $'truth.(tag)\ntruth.{Circle.radius|Rectangle.width}\ntruth.Rectangle.height'
}

# bats test_tags=extra
@test "a heap member of the installed CPython is named, with its debug package" {
	require_perf
	start /usr/bin/python3 -c $'import gc\nx = [[i] for i in range(99999)]\nprint(flush=True)\nwhile True: gc.collect()'
	pi-ibs -q -F 2000 -n 1000 -p "$PID" >samples
	pi-sym --fields <samples >named
	assert [ "$(count_rows 'F["field"] == "PyGC_Head._gc_next"' named)" -gt 0 ]
	assert_share 50 'F["field"] != "-"' 'F["region"] != "[stack]"' named
}

# bats test_tags=extra
@test "the page faults in perf's recording get the fields that the fixture recorded" {
	require_perf
	require_program perf
	printf '%s\n' '#include "truth.h"' 'typedef struct Page { long cold, hot; char rest[4080]; } Page;' \
		'Page *pages; enum { COUNT = 4096 };' \
		'void set_up(void) { pages = calloc(COUNT, sizeof(Page)); record(pages, COUNT * sizeof(Page), "Page");' \
		'	TYPE(Page); MEMBER(Page, cold, -); MEMBER(Page, hot, -); ARRAY(Page, rest, char); }' \
		'long work(void) { for (int i = 0; i < COUNT; i++) pages[i].hot = i; return 0; }' \
		'int main(int argc, char **argv) { prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); return run(argc, argv, set_up, work); }' >pages.c
	gcc -O2 -g -Wl,--build-id -I "$STAGE/tests/fixtures/types" -include sys/prctl.h -o pages pages.c
	perf record -q -N --no-bpf-event -e page-faults:u -d -c 1 -o perf.data -- ./pages 1
	pi-read -q --mem perf.data | judge >verdicts
	assert_equal "$(count_verdicts wrong verdicts)" 0
	assert [ "$(count_verdicts right verdicts)" -ge 1000 ]
}
