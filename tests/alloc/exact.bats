# pi-alloc -c 1 on heaps whose every byte is known.
# shellcheck disable=SC2016 # for the shells that are launched

load ../helpers
load alloc

@test "the malloc family is counted to the byte, and failed calls are not" {
	for program in heap heap-fp; do
		exactly -- "$FIXTURES/$program" family
		assert_held leak_by_resizing 7870 6
		assert_held leak_aligned 5152 5
		assert_held _start 13022 11
	done
}

@test "the columns are pi-prof's, and loc is the call of the allocator" {
	before=$EPOCHSECONDS
	pi-alloc -c 1 -- "$HEAP" leak 3 100 >rows
	assert_equal "$(head -n 1 rows)" "$(rows 'pid|tid|time|comm|event|period|loc|stack')"
	run -0 pi-sym -l -H -o comm,event,period,sym,line,stack <rows
	line=$(grep -n '^LEAKER(leak_first)' "$STAGE/tests/fixtures/heap.c" | cut -d: -f1)
	assert_output --regexp "^heap	live	300	leak_first	$line	_start;.*;main;(run_mode;)?leak;leak_first$"
	assert_between "$before" "$(by_name 'F["pid"] == F["tid"] { print F["time"] }' rows)" $((EPOCHSECONDS + 1))
}

@test "anonymous mappings are counted through munmap, mremap and MAP_FIXED, even when sampling" {
	for period in 1 1G; do
		exactly -c $period -- "$HEAP" mappings
		assert_held leak_mappings $((10 << 20)) 4
	done
}

@test "threads that free and resize each other's blocks leave only their leaks" {
	exactly -- "$HEAP" threads
	assert_held leak_in_thread 4000000 2000
	run -0 pi-top -H tid --sum blocks -o blocks < <(pi-sym -w sym=leak_in_thread <rows)
	assert_rows 500 500 500 500
}

@test "children by fork, _Fork, exec and posix_spawn each have their own blocks" {
	exactly -- "$HEAP" children
	run -0 pi-sym -H -o period,blocks -w sym=leak_first -s blocks <rows
	assert_rows '100|1' '200|2' '300|3' '400|4' '500|5' '600|6'
	assert_equal "$(pi-sym -H -o pid -w sym=leak_first <rows | sort -u | wc -l)" 6
	# An exec gave this one back, though it was allocated.
	assert_held leak_second 0 0
	exactly -e alloc -- "$HEAP" children
	assert_held leak_second 100 1
}

@test "execveat frees everything, unless it fails" {
	cat >replace.c <<-'END'
		#define _GNU_SOURCE
		#include <dlfcn.h>
		#include <errno.h>
		#include <fcntl.h>
		#include <stdlib.h>
		#include <unistd.h>
		void *before_exec(void) { return malloc(1000); }
		int main(int count, char **words) {
			int (*run)(int, char *, char **, char **, int) = dlsym(RTLD_DEFAULT, "execveat");
			return !before_exec() || run(AT_FDCWD, words[1], words + 1, environ, 0) != -1 || errno != ENOENT;
		}
	END
	cc -o replace replace.c -ldl
	exactly -- ./replace "$HEAP" leak 7 10
	assert_held leak_first 70 7
	assert_held before_exec 0 0
	exactly -- ./replace ./missing
	assert_held before_exec 1000 1
}

@test "a fork beside a thread that allocates loses nothing of the child" {
	exactly -- "$HEAP" busy-forks
	assert_held leak_first 500 50
}

@test "a library that takes an unloaded one's place has its own names and rules" {
	exactly -- "$HEAP" plugins "$FIXTURES"/heap-plugin-{a,b,a}.so
	assert_held 'main;(run_mode;)?plugins;leak_in_a' 1440 60
	assert_held 'main;(run_mode;)?plugins;leak_in_b' 2640 30
}

@test "dlopen still searches by its caller's run path" {
	mkdir lib
	cp "$FIXTURES/heap-plugin-a.so" lib
	cc -O2 -D_GNU_SOURCE -w -fno-builtin -Wl,-rpath,"$PWD/lib" -o heap "$STAGE/tests/fixtures/heap.c" -pthread -ldl
	exactly -- ./heap plugins heap-plugin-a.so
	assert_held leak_in_a 720 30
}

@test "the blocks of a command that crashes or is killed are all there" {
	ulimit -c 0
	for signal in 9 11 6; do
		run -$((128 + signal)) pi-alloc -c 1 -o +blocks -O rows -- "$HEAP" die $signal
		assert_output ''
		assert_held leak_first 100000 1000
	done
}

@test "a block that is freed during exit is not held" {
	exactly -- "$HEAP" at-exit
	assert_held leak_first 100 1
}

@test "stacks are whole through signal handlers and alloca, and end at a coroutine's start" {
	pi-alloc -c 1 -o +blocks -O rows -- "$HEAP" stacks 3 2>messages
	assert_held '_start;.*;stacks;raise;.*;leak_in_handler;leak_first' 1000 100
	assert_held '_start;.*;stacks;descend;descend;descend;descend;leak_second' 500 50
	assert_held '_start;.*;stacks;descend;descend;descend;descend;descend;leak_second' 500 50
	assert_held 'leak_in_coroutine;leak_third' 1000 100
}

@test "a stack is whole through a large frame, and through a signed return address" {
	exactly -- "$FIXTURES/heap-large$SIGNED"
	assert_held '_start;.*;main' 40000 10
}

@test "a stack that is too deep is marked and counted" {
	run -0 pi-alloc -c 1 -o +blocks -O rows -- "$HEAP" stacks 1500
	assert_output --partial 'stacks are truncated'
	assert_held '\[truncated\];descend;.*;leak_second' 1000 100
	assert_equal "$(pi-sym -H -o stack -w sym=leak_second <rows | awk -F';' '{ print (NF > 1000 && NF <= 1025) }' | sort -u)" 1
}

@test "an allocator whose functions call each other has each block counted once" {
	exactly -e alloc -- sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"' "$FIXTURES/heap-nesting.so" "$HEAP" nested 1000
	assert_held leak_nested 400000 2000
}

@test "every form of new and delete is seen, and exhaustion is as without us" {
	"$FIXTURES/heap-operators" >alone
	exactly -- "$FIXTURES/heap-operators" >observed
	diff alone observed
	grep -x 'thrown after 3' observed
	assert_held leak_by_new 9216 8
	assert_held delete_all 0 0
	# That leaves the buffer of stdout, and not libstdc++'s pool for exceptions.
	assert_equal "$(count_rows 'F["period"] > 20000' rows)" 0
	exactly -e alloc -- "$FIXTURES/heap-operators"
	assert_held delete_all 96 12
}

@test "a program's own operator new stays in use" {
	"$FIXTURES/heap-operators-own" >alone
	exactly -- "$FIXTURES/heap-operators-own" >observed
	diff alone observed
	grep -x '18 own calls' observed
	assert_held leak_by_new $((9216 + 4 * 16)) 8
}

@test "a C program can load a plug-in in C++" {
	exactly -- "$HEAP" plugins "$FIXTURES/heap-operators.so" >observed
	grep -x 'thrown after 3' observed
	assert_held leak_by_new 9216 8
	assert_held delete_all 0 0
}

@test "jemalloc's functions work without a jemalloc" {
	exactly -- "$HEAP" jemalloc
	assert_held leak_by_jemalloc 5300 2
}

# bats test_tags=extra
@test "jemalloc and tcmalloc stay the allocator, and their own mappings are not counted" {
	for name in libjemalloc.so.2 libtcmalloc_minimal.so.4; do
		cxx=(c++ -std=c++17 -O2 -w -fno-builtin -fno-optimize-sibling-calls -D_GNU_SOURCE "-Wl,--no-as-needed" "-l:$name")
		"${cxx[@]}" -o operators "$STAGE/tests/fixtures/alloc/operators.cc"
		cc "${cxx[@]:2}" -o heap "$STAGE/tests/fixtures/heap.c"
		./operators >alone 2>&1
		pi-alloc -c 1 -o +blocks -O rows -- ./operators >observed 2>&1
		diff <(grep -v 'large alloc' alone) <(grep -v 'large alloc' observed)
		assert_held leak_by_new 9216 8
		assert_held delete_all 0 0
		exactly -- ./heap threads
		assert_held leak_in_thread 4000000 2000
		assert_equal "$(count_rows 'F["period"] >= 1048576' rows)" 0
		exactly -- ./heap jemalloc
		assert_held leak_by_jemalloc 5300 2
		# The sizes that it rounds to tell which allocator served the program.
		exactly -- ./heap layout >observed
		diff <(./heap layout | sed -n '2,11s/^[^ ]* //p') <(sed -n '2,11s/^[^ ]* //p' observed)
	done
}

# bats test_tags=extra
@test "Rust's default allocator is seen" {
	exactly -- "$FIXTURES/heap-rs"
	assert_held leak_vectors 100000 100
}

@test "-e peak gives what was held at the high point, and -e alloc all" {
	exactly -e peak -- "$HEAP" peak
	run -0 pi-sym -H -o event,sym,period,blocks -s sym <rows
	assert_rows 'peak|leak_first|3000|3' 'peak|leak_second|50000|1'
	exactly -e alloc -- "$HEAP" peak
	assert_held leak_second 50000 1
	assert_held leak_third 80000 5
	exactly -- "$HEAP" peak
	assert_held _start 43000 7
}

@test "size, addr and lifetime give a row for each block" {
	exactly -o +size,addr -- "$HEAP" leak 5 100
	assert_equal "$(count_rows 'F["size"] == 100 && F["period"] == 100 && F["blocks"] == 1' rows)" 5
	assert_equal "$(by_name '{ print F["addr"] }' rows | sort -u | grep -c '^0x.*0$')" 5
	for event in alloc peak; do
		exactly -e $event -o +lifetime,size -- "$HEAP" peak
		assert_between 0.05 "$(by_name 'F["size"] == 50000 { print F["lifetime"] }' rows)" 30
		assert_equal "$(count_rows 'F["size"] == 1000 && F["lifetime"] >= 0.05' rows)" 3
	done
	exactly -e alloc -o +lifetime,size -- "$HEAP" peak
	# This one was freed before the next was allocated.
	by_name 'F["size"] == 40000 { end = F["time"] + F["lifetime"] } F["size"] == 50000 { next_start = F["time"] }
		END { exit !(end > 0 && end <= next_start + 0.000002) }' rows
}

# bats test_tags=extra
@test "heaptrack finds as many blocks of each size in a real program" {
	seq 20000 >numbers
	program=(jq -s 'map(tostring) | group_by(length) | length' numbers)
	heaptrack -o track "${program[@]}" >/dev/null 2>&1
	heaptrack_print -f track.* -H sizes >/dev/null
	exactly -e alloc -o +size -- "${program[@]}" >/dev/null
	# heaptrack loads libstdc++ into the program, whose pool is the one block of 72704 bytes.
	diff <(awk '$1 != 72704 { print $1, $2 }' sizes) <(by_name '{ print F["size"] }' rows | sort -n | uniq -c | awk '{ print $2, $1 }')
	assert_between 20000 "$(wc -l <rows)" 1e9
}
