# pi-sym: files that are not linked yet, that have lost their section headers, or have folded code.

load ../helpers
load programs

# Zeroes e_shoff, e_shnum and e_shstrndx, which is what sstrip leaves.
drop_section_headers() {
	perl -e 'open my $f, "+<", $ARGV[0] or die; read $f, my $h, 64;
		substr($h, $_->[0], $_->[1]) = "\0" x $_->[1]
			for ord(substr $h, 4) == 2 ? ([40, 8], [60, 4]) : ([32, 4], [48, 4]);
		seek $f, 0, 0; print $f $h' "$1"
}

# write_twin NAME FILE: adds a function with an inlined call to FILE, on two lines that name it.
write_twin() {
	cat >>"$2" <<-END
		static inline __attribute__((always_inline)) long step_$1(long x) { return x * 33 + 5; }
		${STORAGE:-} __attribute__((noinline)) long $1(long n) { long s = 0; while (n--) s = step_$1(s) ^ n; return s; }
	END
}

# Checks that all that is said of each byte of the twins in "program" is of a single one of them.
assert_one_twin() {
	local start size sym file line inlined
	nm -SC program | awk '$4 ~ /^(aa|bbb|cccc)(\(|$)/ { print $1, $2 }' | sort >extents
	# gold drops the symbols of the static functions that it folds.
	assert_between 1 "$(uniq extents | wc -l)" 2
	read -r _ start size < <(uniq -c extents | sort -rn)
	seq $((0x$start)) $((0x$start + 0x$size - 1)) | xargs printf '%x\n' |
		ask sym,file,line,inlined --short -e program | sort -u >answers
	grep -q step_ answers
	while IFS='|' read -r sym file line inlined; do
		assert_regex "$inlined" "^(-|step_$sym)\$"
		[[ $line == - ]] || assert_regex "$(sed -n "${line}p" "$file")" "step_$sym\\("
	done <answers
	assert_equal "$(printf 'stack\n%s\n' "$PWD/program+0x$start" | ask stack -i --short | cut -d';' -f1)" \
		"$(cut -d'|' -f1 answers | uniq)"
}

@test "folded functions get their name, file, line and inlined calls from one of them" {
	for name in cccc aa bbb; do
		write_twin $name $name.c
		write_twin $name together.c
		STORAGE=static write_twin $name statics.c
	done
	main='int main(int n, char **v) { return aa(n) + bbb(n + 1) + cccc(n + 2); }'
	echo "long aa(long), bbb(long), cccc(long); $main" >main.c
	echo "$main" >>statics.c
	gcc -O2 -g -o program statics.c
	assert_one_twin
	for compiler in gcc 'g++ -x c++' 'clang -gdwarf-4'; do
		for sources in 'cccc.c aa.c bbb.c main.c' 'together.c main.c' statics.c; do
			rm -f ./*.o
			# shellcheck disable=SC2086 # several words
			$compiler -O1 -g -ffunction-sections -c $sources
			for linker in lld gold; do
				echo "$compiler $linker $sources"
				# shellcheck disable=SC2086 # several words
				gcc -fuse-ld=$linker -Wl,--icf=all -o program ${sources//.c/.o}
				assert_one_twin
			done
		done
	done
}

@test "a mere alias keeps its name beside the lines of its function" {
	cat >alias.c <<-'END'
		int __inner(void) { return 1; }
		int outer(void) __attribute__((alias("__inner")));
		int unused(void) { return 2; }
		int main(void) { return outer(); }
	END
	for flags in -O0 -Wl,--gc-sections; do
		gcc -g -ffunction-sections $flags -o alias alias.c
		assert_equal "$(ask sym,line -e alias __inner+1)" 'outer|1'
	done
}

@test "a library with no section headers keeps its dynamic symbols and its unwind entries" {
	printf 'int counts[4];\n__attribute__((noipa)) static int hidden(int n) { return counts[n]; }\n' >many.c
	printf 'int f%d(int n) { return hidden(n) + 1; }\n' {1..20} >>many.c
	for flags in -Wl,--hash-style=gnu -Wl,--hash-style=sysv $M32 -fuse-ld=lld; do
		gcc -O1 -shared -fPIC "$flags" -o many.so many.c
		nm many.so | awk '$3 ~ /^(f[0-9]+|counts)$/' >symbols
		hidden=$(address_of many.so hidden)
		drop_section_headers many.so
		assert_equal "$(cut -d' ' -f1 symbols | ask sym -e many.so)" "$(cut -d' ' -f3 symbols)"
		assert_equal "$(ask sym,why -e many.so "$(printf %x $((hidden + 1)))")" "[many.so+$hidden]|stripped"
	done
}

write_module() {
	cat >one.c <<-'END'
		struct { long hits, misses; } tally = { 1 };
		__thread int own;
		int plain(int n) { return n + own; }
		__attribute__((section(".init.text"))) int setup(int n) { return n * 7; }
	END
	cat >two.c <<-'END'
		static inline __attribute__((always_inline)) int scale(volatile int *n) { return *n * 3; }
		int later(int *n) { return scale(n); }
	END
}

@test "a module has names, lines and fields in each of its sections" {
	write_module
	for compiler in gcc 'gcc -gdwarf-4 -gz' "gcc $M32 -fno-pic" clang; do
		echo "$compiler"
		$compiler -O1 -g -c one.c two.c
		$compiler -r -nostdlib -Wl,--build-id -o module.ko one.o two.o
		objcopy --only-keep-debug module.ko module.debug
		objcopy --strip-debug --add-gnu-debuglink=module.debug module.ko stripped.ko
		for file in module.ko stripped.ko; do
			assert_equal "$(ask sym,file,line -e $file 0 setup+1)" "plain|$PWD/one.c|3"$'\n'"setup|$PWD/one.c|4"
			ask sym,file,line,inlined -e $file "$(address_of $file later)" later+{1..4} >answers
			grep -qx "later|$PWD/two.c|1|scale" answers
			assert_equal "$(ask field -e $file tally+0)" tally.hits
		done
	done
}

@test "an empty range at address 0 of a .o file does not end its list" {
	cat >first.cc <<-'END'
		struct Pair { long a, b; long sum() const { return a * b + a; } };
		void use(long);
		[[noreturn, gnu::cold]] void die();
		extern "C" long first(Pair *pair, int n) {
			long sum = pair->sum();
			for (int i = 0; i < n; i++) { use(i); if (++sum == 77) die(); }
			return sum;
		}
	END
	for version in 4 5; do
		g++ -O2 -gdwarf-$version -c first.cc
		ask line,inlined -e first.o first+{0..47} >answers.$version
	done
	grep -q Pair::sum answers.5
	diff answers.4 answers.5
}

@test "a plain address is refused where each function has a section of its own" {
	write_module
	gcc -O1 -g -ffunction-sections -c one.c two.c
	assert_equal "$(ask sym,why -e one.o 0)" '-|outside .text; give symbol+offset'
	assert_equal "$(ask sym,line -e one.o --lookup plain --lookup setup)" $'plain|3\nsetup|4'
	assert_equal "$(ask sym -e two.o 0)" later
}

# bats test_tags=extra
@test "a function of ARM's Thumb code starts at an even address" {
	printf 'int one(int n) { return n + 1; }\nint two(int n) { return n * 3; }\n' >thumb.c
	clang --target=armv7-linux-gnueabihf -mthumb -O1 -c thumb.c
	assert_equal "$(ask sym,sym_offset -e thumb.o 0 2 4)" $'one|0x0\none|0x2\ntwo|0x0'
}

@test "the unwinder inflates no section that it does not need, and none beyond reason" {
	printf '#include <unistd.h>\nint main(void) { write(1, "\\n", 1); pause(); }\n' >idle.c
	gcc -O1 -g -fno-asynchronous-unwind-tables -o plain idle.c
	truncate -s 64M zeros
	objcopy --add-section .debug_macro=zeros plain other
	objcopy --update-section .debug_frame=zeros plain own
	for file in plain other own; do
		objcopy --compress-debug-sections=zlib $file
		start ./$file
		eventually is_in_state "$PID" S
		command time -o $file.peak -f %M pi-stack "$PID" | pi-sym -H -o stack >$file.stack
		assert_between 0 "$(<$file.peak)" $(($(<plain.peak) + 16000))
	done
	assert_regex "$(<other.stack)" '^_start;.*;main;[a-z_]*pause'
}
