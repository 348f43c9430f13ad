# What the command notices of pi-alloc, and what pi-alloc says when it cannot see.
# shellcheck disable=SC2016 # for the shells that are launched

load ../helpers
load alloc

@test "the heap's layout, errno, dlerror, descriptors, threads and signals are unchanged" {
	"$HEAP" layout >alone
	assert_between 30 "$(wc -l <alone)" 50
	for period in 1 100 512K; do
		pi-alloc -c $period -O rows -- "$HEAP" layout >observed
		diff alone observed
	done
}

@test "the hooks have no cancellation point, even when they wait for us" {
	exactly --ring-size 1 -- "$HEAP" cancelled
	assert_held leak_first 1000000 100000
}

@test "the exit status is the command's" {
	run -7 pi-alloc -O rows -- sh -c 'exit 7'
	run -127 pi-alloc -O rows -- ./none
	assert_output 'pi-alloc: cannot run ./none: No such file or directory'
}

@test "the command and its later children run on if we are killed" {
	await_demand 2000000 --ring-size 1
	kill -KILL "$PID"
	finish "$PID"
	kill -USR1 "$TARGET"
	eventually grep -x 'done' out
	assert_equal "$(<messages)" ''
}

@test "the command runs on if we stall, and the loss is counted" {
	await_demand 2000000 --ring-size 1
	kill -STOP "$PID"
	kill -USR1 "$TARGET"
	eventually grep -x 'done' out
	kill -CONT "$PID"
	wait "$PID"
	assert_between 3900000 "$(awk '$2 == "lost" { print $3 }' messages)" 4000100
}

@test "nothing is lost if both are stopped while the command waits for us" {
	await_demand 2000000 --ring-size 1
	kill -STOP "$PID"
	eventually is_in_state "$PID" T
	kill -USR1 "$TARGET"
	eventually pi-ps "$TARGET" -w syscall~nanosleep
	kill -STOP "$TARGET"
	sleep 1.5
	kill -CONT "$TARGET" "$PID"
	wait "$PID"
	assert_equal "$(<messages)" ''
}

@test "the command runs on if our reader stalls" {
	mkfifo rows
	exec {reader}<>rows
	await_demand 2000000 -e alloc -o +addr
	kill -USR1 "$TARGET"
	eventually grep -x 'done' out
	exec {reader}<&-
}

@test "a command that overwrites its channel is reported, and both of us survive" {
	run -0 pi-alloc -c 1 -O rows -- "$HEAP" scribble
	assert_output --partial 'malformed record'
}

@test "a limit on file size is reported, and does not end the command" {
	run -0 pi-alloc -O rows -- sh -c 'ulimit -f 100; exec "$0" leak 1 1' "$HEAP"
	assert_output --partial '1 program could not share memory with us'
}

@test "a static or 32-bit command is refused, and -p is told to launch" {
	run -125 pi-alloc -- "$FIXTURES/heap-static"
	assert_output --regexp '^pi-alloc: cannot observe allocations: .*heap-static is linked statically'
	if [[ $BITS_32 ]]; then
		run -125 pi-alloc -- "$FIXTURES/heap-32"
		assert_output --partial 'is 32-bit'
	fi
	printf '#!%s\n' "$FIXTURES/heap-static" >script
	chmod +x script
	PATH=$PWD:$PATH run -125 pi-alloc -- script
	assert_output --partial 'linked statically'
	run -3 pi-alloc -p $$
	assert_output --partial 'launch the command'
	run -2 pi-alloc -e peak -i 1 -- true
}

@test "a set-uid command is refused" {
	require_root
	cp "$HEAP" privileged
	chown 65534 privileged
	chmod u+s privileged
	[[ $(findmnt -no OPTIONS -T .) != *nosuid* ]] || skip "this file system ignores set-uid"
	run -125 pi-alloc -- ./privileged leak 1 1
	assert_output --partial 'is set-uid'
}

# bats test_tags=extra
@test "a Go command is refused" {
	run -125 pi-alloc -- "$FIXTURES/busy-go"
	assert_output --partial 'is a Go program'
}

@test "an allocator that is built in is reported" {
	run -0 pi-alloc -O rows -- "$FIXTURES/heap-own" leak 1 1
	assert_output --partial 'heap-own has an allocator built in'
	run -125 pi-alloc --strict -O rows -- "$FIXTURES/heap-own" leak 1 1
}

@test "a descendant that cannot be seen is named, once" {
	cp "$FIXTURES/heap-static" static
	run -0 pi-alloc -O rows -- sh -c './static; ./static; env -i "$0" leak 1 1' "$HEAP"
	assert_equal "${#lines[@]}" 2
	assert_line --regexp 'missing from the rows: .*/static is linked statically'
	assert_line --regexp 'missing from the rows: .*/heap was run without our variables'
}

@test "a static program that is run by a descriptor is named, and a dynamic one is followed" {
	cat >by.c <<-'END'
		#define _GNU_SOURCE
		#include <dlfcn.h>
		#include <fcntl.h>
		#include <limits.h>
		#include <string.h>
		#include <sys/mman.h>
		#include <sys/sendfile.h>
		#include <unistd.h>
		int main(int count, char **words) {
			int (*run)(int, char *, char **, char **, int) = dlsym(RTLD_DEFAULT, "execveat");
			int file = openat(open("in", O_PATH), words[2], O_RDONLY), copy = memfd_create("copy", 0);
			if (!strcmp(words[1], "file"))
				fexecve(dup2(file, 123), words + 2, environ);
			if (!strcmp(words[1], "empty"))
				run(file, "", words + 2, environ, AT_EMPTY_PATH);
			if (!strcmp(words[1], "directory"))
				run(open("in", O_PATH), words[2], words + 2, environ, 0);
			if (!strcmp(words[1], "memory") && sendfile(copy, file, NULL, INT_MAX) > 0)
				fexecve(copy, words + 2, environ);
			return 9;
		}
	END
	cc -o by by.c -ldl
	mkdir in
	cp "$FIXTURES/heap-static" "$HEAP" by.c in
	for way in file empty directory; do
		run -0 pi-alloc -O rows -- ./by $way heap-static leak 7 10
		assert_output "pi-alloc: memory is missing from the rows: $(pwd -P)/in/heap-static is linked statically, so it loads no library"
		exactly -- ./by $way heap leak 7 10
		assert_held leak_first 70 7
	done
	run -0 pi-alloc -O rows -- sh -c 'for i in 1 2; do ./by memory heap-static leak 7 10; done'
	assert_output 'pi-alloc: memory is missing from the rows: /memfd:copy (deleted) never loaded our library, and may be linked statically'
	run -0 pi-alloc -c 1 -o +blocks -O rows -- ./by memory heap leak 7 10
	refute_output --partial missing
	assert_equal "$(count_rows 'F["period"] == 70 && F["blocks"] == 7' rows)" 1
	# An exec that fails hides nothing.
	run -9 pi-alloc -O rows -- ./by memory by.c
	assert_output ''
}

@test "a shell that system or popen runs without our variables is named" {
	for call in 'system("true")' 'pclose(popen("true", "r"))'; do
		printf '#include <%s.h>\n' stdio stdlib >shell.c
		echo "int main(void) { return clearenv() || $call; }" >>shell.c
		cc -o shell shell.c
		run -0 pi-alloc -O rows -- ./shell
		assert_output --partial 'missing from the rows: /bin/sh was run without our variables'
	done
}

@test "a descendant that becomes another user is followed" {
	require_root
	TMPDIR=/tmp exactly -- setpriv --reuid=65534 --regid=65534 --clear-groups "$HEAP" leak 7 10
	assert_held leak_first 70 7
}

@test "a descendant in a pid namespace has our pid for it, and no tid" {
	require_namespaces
	exactly -- unshare --pid --fork "$HEAP" leak 7 10
	run -0 pi-sym -H -o tid,period -w sym=leak_first -w 'pid>1' <rows
	assert_rows '-|70'
}

@test "a descendant in a network namespace is named as missing" {
	require_namespaces
	run -0 pi-alloc -O rows -- unshare --net "$HEAP" leak 7 10
	assert_output --regexp 'missing from the rows: .*/heap was run .* in another network namespace'
}

@test "the library is kept only in a directory that others cannot write to" {
	mkdir -p open/procinspect-$EUID own
	chmod 777 open/procinspect-$EUID
	TMPDIR=$PWD/open run -0 pi-alloc -O rows -- printenv LD_PRELOAD
	refute_output --partial "$PWD"
	TMPDIR=$PWD/own run -0 pi-alloc -O rows -- printenv LD_PRELOAD
	assert_output --regexp "^$PWD/own/procinspect-$EUID/alloc-[0-9a-f]+.so$"
	# It needs no other library, a sanitizer's least of all. A damaged copy is replaced.
	refute_regex "$(readelf -dW --dyn-syms "$output")" 'NEEDED|san_'
	echo damaged >"$output"
	TMPDIR=$PWD/own exactly -- "$HEAP" leak 7 10
	assert_held leak_first 70 7
}

@test "it needs no perf events" {
	LSAN_OPTIONS=detect_leaks=0 strace -f -qq -o trace -e trace=perf_event_open,bpf,ptrace -e signal=none \
		pi-alloc -c 1 -o +blocks -O rows -- "$HEAP" leak 7 10
	assert_held leak_first 70 7
	# strace writes "???(" for a thread that ends with its process as it enters any call.
	run -1 grep -E 'perf_event_open|bpf|ptrace' trace
}

@test "a command with AddressSanitizer runs, and its blocks are seen" {
	gcc -O2 -D_GNU_SOURCE -w -fno-builtin -fsanitize=address -o heap "$STAGE/tests/fixtures/heap.c" -pthread -ldl
	exactly -- env LSAN_OPTIONS=detect_leaks=0 ./heap leak 7 10
	assert_held leak_first 70 7
}

# same_results COMMAND...
same_results() {
	"$@" >alone
	assert [ -s alone ]
	for period in 512K 1; do
		pi-alloc -c $period -e alloc -O rows -- "$@" >observed 2>messages
		cmp alone observed
		assert_equal "$(<messages)" ''
	done
	assert_between 50 "$(wc -l <rows)" 1e9
}

@test "a shell script and a compiler give the same results" {
	same_results bash -c 'for i in {1..20}; do echo "$(seq $i | sort -r | tr -d "\n")"; done; (exit 3); echo $?'
	same_results gcc -O2 -D_GNU_SOURCE -S -o - "$STAGE/tests/fixtures/heap-use.c"
	assert_between 50 "$(count_rows 'F["comm"] == "cc1"' rows)" 1e9
}

# bats test_tags=extra
@test "CPython gives the same results" {
	same_results python3 -c 'import os, sys
table = {str(i): [i] * (i % 200) for i in range(50000)}
if not os.fork(): os._exit(len(table) % 256)
print(sum(map(sum, table.values())), os.wait()[1], os.system("exit 2"))'
}

# bats test_tags=extra
@test "redis-server gives the same results, and its keys are what it holds" {
	ask() { redis-cli -s socket "$@"; }
	for observer in env 'pi-alloc -O rows --' 'pi-alloc -c 1 -O exact --'; do
		# shellcheck disable=SC2086 # words
		spawn $observer redis-server --port 0 --unixsocket socket --save '' --logfile log --enable-debug-command yes
		eventually ask ping
		ask debug populate 50000 key 1000
		ask bgsave
		ask debug digest >>digests
		ask info memory | tr -d '\r' | sed -n 's/^used_memory://p' >used
		ask shutdown nosave
		wait "$PID"
		rm -f dump.rdb
	done
	assert_equal "$(uniq -c digests | awk '{ print $1, length($2) }')" '3 40'
	# Redis counts the sizes that jemalloc rounds up to.
	assert_between 0.9 "$(by_name '{ all += F["period"] } END { print all / '"$(<used)"' }' exact)" 1.02
	assert_between 0.5 "$(by_name '{ all += F["period"] } END { print all / '"$(<used)"' }' rows)" 1.5
}
