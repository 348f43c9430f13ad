# pi-sym: lines, inlined functions and fields.

load ../helpers
load programs
load oracle

# At least 99.9% agree, and a good part of them have lines and inlined functions to agree on.
assert_agrees() {
	local total
	total=$(wc -l <"$2")
	disagreements "$1" "$2" >differ
	(($(wc -l <differ) * 1000 <= total)) || fail "$1: $(wc -l <differ) of $total differ: $(head -n 3 differ)"
	(($(cut -f3 ours | grep -cvx -- -) * 3 > total)) || fail "$1: too few lines"
	(($(cut -f4 ours | grep -cvx -- -) > 20)) || fail "$1: too few inlined functions"
	assert_call_sites_agree "$1" "$2" llvm-addr2line
}

# assert_call_sites_agree FILE ADDRESSES PEER
assert_call_sites_agree() {
	call_site_disagreements "$@" >differ
	(($(wc -l <differ) * 1000 <= $(wc -l <"$2"))) || fail "$1: $(wc -l <differ) call sites differ: $(head -n 3 differ)"
	(($(cut -f4 our-sites | grep -c ':[0-9]*;') > 5)) || fail "$1: too few nested calls"
}

assert_builds_agree() {
	local flags
	for flags in "$@"; do
		# shellcheck disable=SC2086 # several words
		build "program${flags// /}" $flags
		all_addresses "program${flags// /}" >addresses
		assert_agrees "program${flags// /}" addresses
	done
}

# All that DWARF says of the addresses in "addresses", and of a variable.
describe() {
	ask sym,file,line,sym_file,sym_line,inlined_at,inlined -e "$@" <addresses
	ask field -e "$@" "$(printf %x $(($(address_of plain table) + 14)))"
}

build_plain() {
	build plain "$@"
	all_addresses plain >addresses
	describe plain >expected
	grep -q '|scale;mix$' expected
	grep -qxF 'table[][].corners[].y' expected
}

@test "-l and -i add file, line and inlined, and sym stays the real function" {
	build program
	all_addresses program >addresses
	run -0 pi-sym -l -i -e program -n 1 -w inlined=scale\;mix -w "line=$(line_of program.h 'mix counts')" <addresses
	assert_line -n 0 "$(rows 'addr|sym|file|line|inlined')"
	assert_line -n 1 --partial "$(rows "|work|$SOURCES/program.h|")"
}

@test "-i expands the inlined frames of a stack" {
	build program
	inner=$(ask addr -e program -w inlined=scale\;mix -w sym=work -n 1 < <(all_addresses program))
	rows stack "$(location_of program main);+$inner" >stacks
	assert_equal "$(ask stack <stacks)" 'main;work'
	assert_equal "$(ask stack -i <stacks)" 'main;work;scale;mix'
}

@test "sym_file and sym_line are in the real function, and inlined_at has each call, as addr2line -i gives" {
	build program -gdwarf-4
	all_addresses program >addresses
	assert_call_sites_agree program addresses addr2line
	IFS='|' read -r file line sites < <(ask sym_file,sym_line,inlined_at -e program -w inlined=scale\;mix -w sym=work -n 1 <addresses)
	assert_equal "$file:$line" "${sites%;*}"
	assert_regex "$(sed -n "${line}p" "$file")" 'scale\('
	inner=${sites#*;}
	assert_regex "$(sed -n "${inner##*:}p" "${inner%:*}")" 'mix\('
	assert_equal "$(ask sym_file,sym_line,inlined_at -e program --lookup main)" \
		"$SOURCES/program.c|$(line_of program.c 'main begins')|-"
	build plain -g0
	assert_equal "$(ask sym_line,why -e plain --lookup main)" '-|no debug information'
}

@test "without its split unit, the line in the real function is unknown and not the inlined one" {
	build program -gsplit-dwarf
	inner=$(ask addr -e program -w inlined=scale\;mix -n 1 < <(all_addresses program))
	rm ./*.dwo
	assert_equal "$(ask file,sym_file,sym_line,why -e program "$inner")" \
		"$SOURCES/program.h|-|-|split debug file not found"
}

# bats test_tags=extra
@test "in Rust the innermost line is the library's, and sym_file the program's" {
	cat >sum.rs <<-'END'
		#[inline(never)]
		fn total(numbers: &[u64]) -> u64 {
		    numbers.iter().rev().step_by(3).copied().filter(|n| n.is_power_of_two()).sum::<u64>() ^ numbers.iter().max().unwrap_or(&1)
		}
		fn main() {
		    println!("{}", total(&std::env::args().map(|word| word.len() as u64).collect::<Vec<_>>()));
		}
	END
	rustc -O -g sum.rs
	read -r start size < <(nm -SC sum | awk '$4 ~ /^sum::total/ { print $1, $2 }')
	seq $((0x$start)) $((0x$start + 0x$size - 1)) | xargs printf '0x%x\n' >addresses
	pi-sym -o file,sym_file,sym_line -w 'sym_line>0' -e sum <addresses >named
	assert_share 100 'F["sym_file"] ~ /sum\.rs$/ && F["sym_line"] >= 2 && F["sym_line"] <= 4' 1 named
	assert_share 50 'F["file"] ~ /library\/core/' 1 named
	random_addresses sum 2000 >>addresses
	assert_call_sites_agree sum addresses llvm-addr2line
}

# bats test_tags=extra
@test "gcc's programs agree with llvm-symbolizer" {
	assert_builds_agree -gdwarf-2 -gdwarf-4 -gdwarf-5 '-gdwarf-5 -gdwarf64' -fuse-ld=lld -flto '-flto -gdwarf-4' \
		${M32:+"$M32"} "$M32 -gdwarf-4 -gz" '-no-pie -Wl,-Ttext-segment=0x10000000' \
		'-ffunction-sections -Wl,--gc-sections -fuse-ld=lld' '-ffunction-sections -Wl,--gc-sections -no-pie'
}

# bats test_tags=extra
@test "clang's programs, which have no .debug_aranges, agree with llvm-symbolizer" {
	COMPILER=clang assert_builds_agree -gdwarf-4 -gdwarf-5 '-gdwarf-5 -gdwarf64' '-flto -fuse-ld=lld' \
		'-flto=thin -fuse-ld=lld' ${M32:+"$M32"} '-ffunction-sections -Wl,--gc-sections -fuse-ld=lld' \
		'-gdwarf-4 -ffunction-sections -Wl,--gc-sections -fuse-ld=lld'
}

# bats test_tags=extra
@test "C++ agrees with llvm-symbolizer" {
	for compiler in 'g++ -gdwarf-4' 'g++ -gdwarf-5 -flto' 'clang++ -gdwarf-4' 'clang++ -gdwarf-5 -fuse-ld=lld'; do
		$compiler -O2 -o program "$SOURCES/classes.cc"
		all_addresses program >addresses
		assert_agrees program addresses
	done
	ask inlined -e program <addresses | grep -cF 'std::vector<long, std::allocator<long> >::push_back(long&&);'
}

# bats test_tags=extra
@test "glibc agrees with llvm-symbolizer, by way of the system's debug directory" {
	libc=$(pi-maps -H -o path -w 'path~/libc\.so' -n1 $$)
	random_addresses "$libc" 10000 >addresses
	assert_agrees "$libc" addresses
}

# Here llvm-symbolizer is wrong.
@test "code that the linker discarded does not lend its lines to what is now at its addresses" {
	for COMPILER in gcc clang; do
		for version in 4 5; do
			build program "-gdwarf-$version" -DLONG_DEAD_CODE -ffunction-sections -Wl,--gc-sections
			(($(address_of program main) < 0x4000))
			assert_equal "$(ask sym,file,line -e program --lookup main --lookup _start)" \
				"main|$SOURCES/program.c|$(line_of program.c 'main begins')"$'\n_start|-|-'
		done
	done
}

@test "compressed sections give the same answers" {
	build_plain
	for method in zlib zlib-gnu zstd; do
		objcopy "--compress-debug-sections=$method" plain packed
		(($(stat -c %s packed) < $(stat -c %s plain)))
		assert_equal "$(describe packed)" "$(<expected)"
	done
}

# bats test_tags=extra
@test "type units of several files are told apart in a package" {
	echo 'struct First { long a, b; } first; int main() {}' >first.cc
	echo 'struct Second { int pad[2]; long c, d; } second;' >second.cc
	for version in 4 5; do
		clang++ "-gdwarf-$version" -gsplit-dwarf -fdebug-types-section -c first.cc second.cc
		clang++ -o typed first.o second.o
		llvm-dwp -o typed.dwp first.dwo second.dwo
		rm ./*.dwo
		assert_equal "$(ask field -e typed first+8 second+16)" $'first.b\nsecond.d'
	done
}

# bats test_tags=extra
@test "split units give the same answers, loose or packaged, and lines alone when they are gone" {
	for COMPILER in gcc clang; do
		for version in 4 5; do
			build_plain "-gdwarf-$version"
			"$COMPILER" -O2 "-gdwarf-$version" -gsplit-dwarf -c "$SOURCES"/{library,program}.c
			"$COMPILER" -o split library.o program.o
			assert_equal "$(describe split)" "$(<expected)"
			# llvm-dwp 14 never ends on what gcc writes as DWARF 5.
			if [[ $COMPILER$version != gcc5 ]]; then
				llvm-dwp -o split.dwp library.dwo program.dwo
				rm ./*.dwo
				assert_equal "$(describe split)" "$(<expected)"
			fi
			rm -f split.dwp ./*.dwo
			mkfifo program.dwo
			assert_equal "$(ask sym,file,line -e split <addresses)" "$(head -n -1 expected | cut -d'|' -f1-3)"
			assert_equal "$(ask why -i -e split --lookup work)" 'split debug file not found'
			rm program.dwo
		done
	done
}

@test "a split unit of another build is not used" {
	gcc -O2 -g -gsplit-dwarf -c "$SOURCES"/{library,program}.c
	gcc -o split library.o program.o
	gcc -O1 -g -gsplit-dwarf -Dscale=other -c "$SOURCES/program.c"
	assert_equal "$(all_addresses split | ask inlined -e split -w sym=work | sort -u)" -
}

@test "dwz's common file is followed, and without it names and lines remain" {
	build_plain
	cp plain one
	cp plain two
	dwz -m common one two
	readelf -S one | grep gnu_debugaltlink
	assert_equal "$(describe one)" "$(<expected)"
	split_off_debug two
	objcopy --add-gnu-debuglink=two.debug two
	mkdir -p .debug/deep
	cp plain three
	cp plain .debug/two.debug
	dwz -m .debug/deep/common -M deep/common three .debug/two.debug
	rm two.debug
	assert_equal "$(describe two)" "$(<expected)"
	mv common "$(id_path elsewhere common).debug"
	assert_equal "$(describe one --debug-dir elsewhere)" "$(<expected)"
	assert_equal "$(ask sym,file,line -e one <addresses)" "$(head -n -1 expected | cut -d'|' -f1-3)"
	assert_equal "$(ask inlined -e one -w sym=work <addresses | sed 's/;.*//' | sort -u)" $'-\n[unknown]'
}

# fields_of FILE SYMBOL OFFSET...
fields_of() {
	local file=$1 start offset
	start=$(ask addr -e "$file" --lookup "$2")
	for offset in "${@:3}"; do
		printf '%x\n' $((start + offset))
	done | ask field -e "$file" | paste -sd' '
}

@test "--fields follows structs, arrays, typedefs, unions, bit-fields and function statics" {
	for way in 'gcc -gdwarf-2' 'gcc -gdwarf-4' 'gcc -gdwarf-5' 'gcc -flto' ${M32:+"gcc $M32"} 'clang -gdwarf-4' 'clang -gdwarf-5'; do
		COMPILER=${way% *} build program "${way#* }"
		assert_equal "$(fields_of program stats 0 7 8)" 'stats.hits stats.hits stats.misses'
		assert_equal "$(fields_of program table 0 $((32 * 9 + 8)) 14)" \
			'table[][].key table[][].corners[].x table[][].corners[].y'
		assert_equal "$(fields_of program table 16 20)" 'table[][].{whole|half.low} table[][].whole'
		assert_equal "$(fields_of program table 24 26 28 30)" \
			'table[][].{ready|busy} table[][].owner table[][].tag table[][]'
		assert_equal "$(fields_of program "$(nm program | grep -oE '\S*\bown\b\S*')" 8)" own.misses
	done
}

@test "--fields follows classes, their bases and their static members" {
	for compiler in 'g++ -gdwarf-4' 'g++ -gdwarf-5 -fdebug-types-section' 'g++ -gdwarf-4 -fdebug-types-section' clang++; do
		$compiler -g -o program "$SOURCES/classes.cc"
		assert_equal "$(fields_of program shop::shelf 0 16 40 56 64)" \
			'shelf.references shelf.items[].references shelf.chosen shelf.action shelf.last'
		assert_equal "$(fields_of program shop::Till::total 3)" total.references
	done
}

@test "--fields is of data, and -l of loc" {
	build program
	run -0 pi-sym -l --fields -o sym,line,data_sym,field \
		< <(rows 'loc|data' "$(location_of program main)|$(location_of program stats 8)")
	assert_line -n 1 "$(rows "main|$(line_of program.c 'main begins')|stats|stats.misses")"
}

@test "why says what is missing of what was asked for" {
	build program -g0
	assert_equal "$(ask sym,why -e program --lookup main)" 'main|-'
	assert_equal "$(ask sym,why -l -e program --lookup main)" 'main|no debug information'
	build program
	assert_equal "$(ask why -l -e program --lookup _start)" 'no line'
	assert_equal "$(ask why --fields -e program --lookup _IO_stdin_used)" 'no type'
}
