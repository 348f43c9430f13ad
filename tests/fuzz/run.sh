#!/usr/bin/env bash
# run.sh BUILD [NAME...]: runs the fuzz targets, or all of them, from seeds/NAME and generated seeds.
#
# By default each makes a few thousand tries from a fixed seed. With FUZZ_SECONDS it goes on for
# that long, and BUILD/corpus keeps what it learns. An input that fails is saved in BUILD/failures;
# once the fault is mended, a small one belongs in seeds/.
set -uo pipefail

here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
shift
(($#)) || set -- "$here"/*.c
namespace=(unshare --pid --fork --kill-child --mount-proc)
((EUID == 0)) || namespace+=(--user --map-current-user)
"${namespace[@]}" true 2>/dev/null || namespace=()
mkdir -p "$build/failures"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit

# make_objects DIRECTORY SOURCE...: small programs with no C library, so that most of each file is
# what we parse.
make_objects() {
	local flags n=0 sources=("${@:2}")
	for flags in 'gcc -gdwarf-4' 'gcc -gdwarf-5 -gz' 'gcc -g -m32 -fno-asynchronous-unwind-tables' \
		'clang -gdwarf-5 -fuse-ld=lld' 'clang -g -gsplit-dwarf=single -fuse-ld=lld'; do
		$flags -O2 -nostdlib -shared -fPIC -Wl,--build-id,-z,noseparate-code,-z,norelro \
			-o "$1/$((n += 1))" "${sources[@]/#/$here/../fixtures/}" || exit
	done
}

# make_cores DIRECTORY: gdb's cores of a program with no C library and a small stack, plain and
# compressed, and the kernel's if it writes them to the working directory.
make_cores() {
	local flags n=0
	for flags in '-static-pie -Wl,--build-id' '-m32 -static -Wl,--build-id=none'; do
		# shellcheck disable=SC2086 # several flags
		gcc $flags -nostdlib -o "crash$((n += 1))" -x c - \
			<<<'void fail(void) { *(volatile int *)8 = 0; } void _start(void) { fail(); }' || exit
		gdb -nx -batch -ex 'set exec-wrapper env -i prlimit --stack=16384' -ex run \
			-ex "gcore $1/gdb$n" "./crash$n" &>/dev/null
		zstd -q "$1/gdb$n" || exit
		[[ $(</proc/sys/kernel/core_pattern) == core* ]] || continue
		(cd "$1" && env -i prlimit --stack=16384 --core=unlimited: "../crash$n"; :) 2>/dev/null
	done
}

# libelf 0.188 leaks a malformed table of section names.
echo leak:libelf.so >suppressions
export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
export LSAN_OPTIONS=suppressions=$scratch/suppressions

passed=0 failed=0
for name in "$@"; do
	name=$(basename "$name" .c)
	mkdir "$name"
	cp "$here/seeds/$name"/* "$name" 2>/dev/null
	effort=(-seed=1 -runs=20000)
	case $name in
	elf | unwind) make_objects "$name" sym/{library,program}.c ;;
	index)
		make_objects "$name" sym/{library,program}.c
		effort=(-seed=1 -runs=10000)
		;;
	arm64)
		clang --target=aarch64-linux-gnu -march=armv8.1-a -nostdlib -static -fuse-ld=lld \
			-Wl,-Ttext=0x10000,-e,0x10000,--oformat=binary -o "$name/1" "$here/switches.s" || exit
		effort=(-seed=1 -runs=10000)
		;;
	hotspot) effort=(-seed=1 -runs=3000) ;;
	core)
		make_cores "$name"
		effort=(-seed=1 -runs=10000)
		;;
	types)
		make_objects "$name" types/{forms,hidden}.c
		clang --target=aarch64-linux-gnu -g -O2 -nostdlib -shared -fPIC -fuse-ld=lld -Wl,-z,norelro \
			-o "$name/arm64" "$here"/../fixtures/types/{forms,hidden}.c || exit
		effort=(-seed=1 -runs=5000)
		;;
	esac
	if [[ ${FUZZ_SECONDS:-} ]]; then
		mkdir -p "$build/corpus/$name"
		effort=(-max_total_time="$FUZZ_SECONDS" "$build/corpus/$name")
	fi
	if "${namespace[@]}" bash -c '"$@"; exit' fuzz \
		"$build/fuzz-$name" -timeout=30 -malloc_limit_mb=4200 -rss_limit_mb=4200 -close_fd_mask=2 \
		-artifact_prefix="$build/failures/$name-" "${effort[@]}" "$name" >log 2>&1; then
		echo "ok fuzz $name: $(grep -a DONE log | awk '{ print substr($1, 2) " runs, " $4 " edges" }')"
		passed=$((passed + 1))
	else
		echo "not ok fuzz $name"
		grep -av '^#[0-9]' log | tail -n 40 | sed 's/^/# /'
		failed=$((failed + 1))
	fi
done
echo "$passed passed, $failed failed"
((failed == 0))
