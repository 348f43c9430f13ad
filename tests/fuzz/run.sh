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

# Small programs with no C library, so that most of each file is what we parse.
make_objects() {
	local flags n=0
	for flags in 'gcc -gdwarf-4' 'gcc -gdwarf-5 -gz' 'gcc -g -m32 -fno-asynchronous-unwind-tables' \
		'clang -gdwarf-5 -fuse-ld=lld' 'clang -g -gsplit-dwarf=single -fuse-ld=lld'; do
		$flags -O2 -nostdlib -shared -fPIC -Wl,--build-id,-z,noseparate-code,-z,norelro \
			-o "$1/$((n += 1))" "$here/../fixtures/sym/library.c" "$here/../fixtures/sym/program.c" || exit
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
	case $name in elf | unwind) make_objects "$name" ;; esac
	effort=(-seed=1 -runs=20000)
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
