# What make does on a distribution whose libraries are missing, older, or only shared. Such a one is
# staged by laying the directory "usr" over /usr, for make alone.
# shellcheck disable=SC2016 # for inner shells

load ../helpers

before_each() {
	require_namespaces
	grep -qw overlay /proc/filesystems || skip "the kernel has no overlayfs"
	LIB=/usr/lib/$(cc -print-multiarch)
	mkdir usr
}

# without FILE...
without() {
	local file
	for file; do
		mkdir -p ".${file%/*}"
		mknod ".$file" c 0 0
	done
}

# with_version HEADER MACRO=VALUE...
with_version() {
	local definition
	cp --parents "$1" .
	for definition in "${@:2}"; do
		grep -qE "^# *define +${definition%=*}\b" "$1"
		sed -Ei "s/^(# *define +${definition%=*})\b.*/\1 ${definition#*=}/" ".$1"
	done
}

staged_make() {
	unshare --mount sh -c 'mount -t overlay -o ro,lowerdir=usr:/usr overlay /usr && exec "$@"' sh \
		make -s -C "$SOURCE" -f Makefile -j"$(nproc)" BUILD="$PWD/build" "$@"
}

@test "make names all that is missing or too old, and compiles nothing" {
	without /usr/include/lzma.h "$LIB"/libiberty.a
	with_version /usr/include/elfutils/version.h _ELFUTILS_VERSION=182
	with_version /usr/include/zstd.h ZSTD_VERSION_MAJOR=0 ZSTD_VERSION_MINOR=8
	run -2 staged_make
	assert_line -n 0 'make: libdw is too old: install libdw-dev (Debian, Ubuntu) or elfutils-devel (Fedora), 0.183 or later'
	assert_line -n 1 --partial 'libiberty has no library to link: install libiberty-dev '
	assert_line -n 2 --partial 'libzstd is too old: install libzstd-dev '
	assert_line -n 3 --partial 'liblzma is missing: install liblzma-dev '
	assert_equal "${#lines[@]}" 5
	assert [ ! -e build/obj ]
}

@test "the least version is enough, and so is a later major one with a lower minor" {
	with_version /usr/include/elfutils/version.h _ELFUTILS_VERSION=183
	with_version /usr/include/zstd.h ZSTD_VERSION_MAJOR=2 ZSTD_VERSION_MINOR=0
	run -0 staged_make needs
	assert_output ''
}

@test "a library with no version in its header is too old if it lacks a name" {
	cp --parents /usr/include/gelf.h .
	sed -i s/gelf_getchdr/some_other_name/ usr/include/gelf.h
	run -2 staged_make needs
	assert_line -n 0 --partial 'libelf is too old'
}

@test "a compiler that is too old, or does not work, is all that is named" {
	run -2 staged_make needs CC='gcc -U__GNUC__ -D__GNUC__=9'
	assert_line -n 0 'make: gcc is too old: install gcc (Debian, Ubuntu) or gcc (Fedora), 10 or later'
	assert_equal "${#lines[@]}" 2
	run -2 staged_make needs CFLAGS=-fno-such-flag
	assert_output --regexp 'unrecognized.*-fno-such-flag.*cannot build a program'
	refute_output --partial 'is missing'
}

@test "what was left out is taken in once it is installed" {
	without /usr/include/Zydis/Zydis.h
	run -0 staged_make needs BPF_CC=no-such-clang
	assert_line -n 0 --partial 'clang is missing, so this build has no BPF: install clang '
	assert_line -n 1 --partial 'Zydis is missing, so this build has no decoder: install libzydis-dev '
	run -0 staged_make needs
	assert_output --regexp '^make: Zydis is missing[^:]*:[^:]*$'
	rm usr/include/Zydis/Zydis.h
	run -0 staged_make needs
	assert_output ''
	grep -q -- '-lbpf .*-lZydis' build/needs/libs
}

@test "a static build names the archive that it lacks" {
	without "$LIB/libdeflate.a"
	run -2 staged_make static
	assert_line --partial 'libdeflate has no static library to link'
}

@test "with libbpf 0.5 and no archives, the build links shared libraries, works, and says that it has no BPF" {
	require_perf
	without "$LIB"/lib{deflate,zstd}.a
	with_version /usr/include/bpf/libbpf_version.h LIBBPF_MAJOR_VERSION=0 LIBBPF_MINOR_VERSION=5
	run -0 staged_make CFLAGS='-O0 -Werror'
	assert_output 'make: libbpf is too old, so this build has no BPF: install libbpf-dev (Debian, Ubuntu) or libbpf-devel (Fedora), 1.1 or later'
	PATH=$PWD/build/bin:$PATH

	run -0 readelf -d build/bin/procinspect
	assert_output --partial '[libdeflate.so.'
	assert_output --partial '[libzstd.so.'
	refute_output --partial libbpf
	for method in zlib zstd; do
		objcopy --compress-debug-sections=$method "$FIXTURES/patterns" $method
		assert_equal "$(pi-ibs -q -- ./$method gather 400 2>/dev/null | pi-sym --fields | pi-top -H -n1 -o field field)" \
			'hot_table[]'
	done

	for command in 'pi-io -- true' 'pi-watch --source bpf -- true'; do
		# shellcheck disable=SC2086 # words
		run -125 $command
		assert_output --partial 'this build has no BPF; build it again with clang and libbpf'
	done
	assert_regex "$(pi-doctor -H -o available,why -w source=bpf)" $'^0\tthis build has no BPF'
	assert_equal "$(pi-watch -q -H -e exit -o status -- true)" 0
	assert_equal "$(pi-prof -q --wall -H -o event -w 'period>450M' -w event=off-cpu -- sleep 0.5)" off-cpu
}
