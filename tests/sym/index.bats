# pi-sym --index: what it saves gives the answers of DWARF, and is believed only where it should be.

load ../helpers
load oracle
load programs

COLUMNS_INDEXED=sym,sym_offset,file,line,inlined,inlined_at,sym_file,sym_line,why

before_each() {
	export XDG_CACHE_HOME=$PWD/cache
}

indexes() {
	find "${1:-cache}" -type f
}

# answers FILE [FLAG...]: all that an index can say of the addresses in "addresses".
answers() {
	pi-sym -q -o "addr,$COLUMNS_INDEXED" -e "$@" <addresses
	pi-sym -q -o addr,sym -e "$@" <addresses
	pi-sym -q -o addr,sym,inlined --no-demangle -e "$@" <addresses
	sed "1s/^/stack\n/; s,^.*,$(realpath "$1")+&,; s,^[^\n]*stack,stack," addresses | pi-sym -q -i "${@:2}"
}

# uses_index FILE [FLAG...]: whether a run maps an index.
uses_index() {
	strace -y -o calls -e trace=mmap pi-sym -q -l -e "$@" 0x1000 >/dev/null || fail "pi-sym failed"
	grep -q 'mmap(.*/index/' calls
}

# assert_same_answers FILE [COUNT]: at every address of a small file, or at that many of its code.
assert_same_answers() {
	if (($# > 1)); then
		random_addresses "$1" "$2"
	else
		seq 0 20000 | xargs printf '0x%x\n'
	fi >addresses
	rm -rf cache
	answers "$1" >expected
	assert [ ! -e cache ]
	run -0 pi-sym --index -H -e "$1" </dev/null
	assert_output ''
	uses_index "$1"
	answers "$1" >actual
	cmp expected actual
}

assert_ignored() {
	run -1 uses_index program
	assert_equal "$(ask sym,line -e program "$work")" "$expected"
}

save_program() {
	build program
	work=$(address_of program work)
	expected=$(ask sym,line -e program "$work")
	assert_regex "$expected" '^work\|[0-9]+$'
	pi-sym --index -e program </dev/null
	uses_index program
	index=$(indexes)
}

@test "an index gives the answers of DWARF, at every address and from every compiler" {
	for compiler in gcc clang; do
		for flags in -gdwarf-4 "-gz $M32" -gsplit-dwarf '-fuse-ld=lld -Wl,--build-id=none'; do
			# shellcheck disable=SC2086 # several flags
			COMPILER=$compiler build program $flags
			assert_same_answers program
			grep -q 'work;' actual
		done
	done
}

@test "so does one of a stripped file, of a file with a debug file, and of one that is not linked" {
	build program
	strip -o stripped program
	assert_same_answers stripped
	grep -q '\[stripped+0x' actual
	split_off_debug program
	objcopy --add-gnu-debuglink=program.debug program
	assert_same_answers program
	grep -q 'work;' actual
	assert_same_answers program.debug
	gcc -O2 -g -c "$SOURCES/program.c"
	assert_same_answers program.o
}

@test "so does one of C++ with folded functions" {
	cat >twins.cc <<-'END'
		namespace shop { template <class T> inline T step(T x) { return x * 33 + 5; } }
		[[gnu::noinline]] long bbb(long n) { long s = 0; while (n--) s = shop::step(s) ^ n; return s; }
		[[gnu::noinline]] long aa(long n) { long s = 0; while (n--) s = shop::step(s) ^ n; return s; }
		int main(int n, char **) { return aa(n) + bbb(n + 1); }
	END
	for linker in lld gold; do
		g++ -O1 -g -ffunction-sections -fuse-ld=$linker -Wl,--icf=all -o program twins.cc
		assert_same_answers program
		grep -q 'shop::step<long>' actual
		grep -q _ZN4shop4step actual
	done
}

@test "so does one of the installed C library" {
	assert_same_answers "$(gcc -print-file-name=libc.so.6)" 20000
	grep -q 'malloc\.c' actual
}

# bats test_tags=extra
@test "so does one of Go, with DWARF and without" {
	echo 'package main; import "fmt"; func main() { fmt.Println(1) }' >main.go
	for flags in '' '-s -w'; do
		go build -ldflags "$flags" -o program main.go
		assert_same_answers program 5000
		grep -q 'print\.go' actual
	done
}

@test "with an index no DWARF is read, and fields are still found" {
	cp "$(gcc -print-file-name=libc.so.6)" libc
	pi-sym --index -e libc </dev/null
	strace -fy -o calls -e trace=pread64,read pi-sym -l -i -e libc 0x98000 >/dev/null
	assert_between 0 "$(awk '/\.debug>/ { sum += $NF } END { print sum + 0 }' calls)" 100000
	build program
	all_addresses program >addresses
	ask sym,line,field,insn -e program <addresses >expected
	grep -qv '^[^|]*|[^|]*|-|' expected
	for _ in making using; do
		assert_equal "$(ask sym,line,field,insn --index -e program <addresses)" "$(<expected)"
	done
}

@test "each object of the rows is indexed, once, under HOME if there is no XDG_CACHE_HOME" {
	build one
	COMPILER=clang build two
	for name in one two; do echo "$PWD/$name@$(build_id_of $name)+$(address_of $name work)"; done >locations
	unset XDG_CACHE_HOME
	export HOME=$PWD
	assert_equal "$(ask sym --index <locations | xargs)" 'work work'
	assert_equal "$(indexes .cache/procinspect | wc -l)" 2
	before=$(find .cache -type f -printf '%i\n')
	pi-sym --index <locations
	assert_equal "$(find .cache -type f -printf '%i\n')" "$before"
}

@test "an index that is damaged, half written or of another version is ignored, and made again" {
	save_program
	cp "$index" good
	size=$(stat -c %s good)
	for at in 13 20 100 300 $((size / 2)) $((size - 1)); do
		perl -0777 -pe "substr(\$_, $at, 1) ^= chr 4" good >"$index"
		assert_ignored
		head -c "$at" good >"$index"
		assert_ignored
	done
	pi-sym --index -e program </dev/null
	cmp good "$index"
}

@test "an index that others can write is ignored" {
	save_program
	for mode in 664 646; do
		chmod $mode "$index"
		assert_ignored
	done
}

@test "another user's index is ignored" {
	require_root
	save_program
	chown 12345 "$index"
	assert_ignored
}

@test "an index is as private as its object, and the cache is the user's own" {
	umask 022
	save_program
	assert_equal "$(stat -c %a cache "$index" | xargs)" '700 644'
	chmod o-r program
	pi-sym --index-dir private -e program </dev/null
	assert_equal "$(stat -c %a private "$(indexes private)" | xargs)" '755 600'
}

@test "an index is stale once a debug file comes or goes, but not in a copy of its object" {
	build program
	split_off_debug program
	objcopy --add-gnu-debuglink=program.debug program
	work=$(address_of program.debug work)
	mv program.debug away
	pi-sym --index -e program </dev/null
	cp program copy
	uses_index copy
	mv away program.debug
	assert_regex "$(ask sym,line --index -e program "$work")" '^work\|[0-9]+$'
	assert_equal "$(indexes | wc -l)" 1
	rm program.debug
	assert_equal "$(ask line,why -e program "$work")" '-|stripped'
}

@test "an object that claims another's build id cannot poison its index" {
	build program
	id=$(build_id_of program)
	work=$(address_of program work)
	perl -0777 -pe 's/\0work\0/\0evil\0/g' program >impostor
	touch -r program impostor
	assert_equal "$(ask sym --index -e impostor "$work")" evil
	assert_equal "$(ask sym -e program "$work")" work
	assert_equal "$(ask sym --debug-dir cache/procinspect -e program "$work")" work
	assert_equal "$(ask sym,why "/gone@$id+$work")" '-|file not found'
	pi-sym --index -e program </dev/null
	uses_index program
	assert_equal "$(ask sym -e program "$work")" work
	assert_equal "$(ask sym -e impostor "$work")" evil
	assert_equal "$(ask sym,why --debug-dir cache/procinspect "/gone@$id+$work")" '-|file not found'
}

@test "on another machine an index stands in for the debug file, and for the object too" {
	build program
	split_off_debug program
	objcopy --add-gnu-debuglink=program.debug program
	seq 0 20000 | xargs printf "$PWD/program@$(build_id_of program)+0x%x\n" | sed '1i loc' >rows
	pi-sym -q -o "$COLUMNS_INDEXED" --index-dir saved <rows >expected
	grep -q '^work.*program\.c' expected
	assert [ ! -e cache ]
	cp -r saved copied
	for gone in program.debug program; do
		rm $gone
		pi-sym -q -o "$COLUMNS_INDEXED" --debug-dir copied <rows >actual
		cmp expected actual
	done
	work=$(grep -n -m1 ^work expected | cut -d: -f1)
	assert_equal "$(ask sym,insn,field,why --debug-dir copied "$(sed -n "${work}p" rows)")" \
		'work|-|-|no code to read'
}

@test "what cannot be indexed or saved is reported, and the rows are still named" {
	gcc -O2 -g -gsplit-dwarf -c "$SOURCES"/{library,program}.c
	gcc -o program library.o program.o
	work=$(address_of program work)
	touch file
	run -3 pi-sym -H -o sym --index-dir file/below -e program "$work"
	assert_line 'pi-sym: cannot save the index of program in file/below: Not a directory'
	assert_line work
	rm program.dwo
	run -0 pi-sym -H -o sym --index -e program "$work"
	assert_line 'pi-sym: cannot index program: a part of its debug information is missing or damaged'
	assert_line work
	assert [ ! -e cache ]
	run -3 env -u HOME -u XDG_CACHE_HOME pi-sym --index -e program "$work"
	assert_output --partial 'give --index-dir'
}

@test "a terminal is told of --index after much DWARF, and nobody else is" {
	build program
	objcopy --dump-section .debug_str=strings program
	truncate -s 65M strings
	objcopy --update-section .debug_str=strings program large
	hints() {
		script -qec "pi-sym -l $* 0x1000" /dev/null >screen
		grep -c -- --index screen || true
	}
	assert_equal "$(hints -e large)" 1
	assert_equal "$(hints -e program)" 0
	assert_equal "$(pi-sym -l -e large 0x1000 2>&1 >/dev/null)" ''
	assert_equal "$(hints --index -e large)" 0
	assert_equal "$(hints -e large)" 0
}
