# pi-sym: names that are not simply in a symbol table.

load ../helpers
load oracle
load programs

# Assembles a library with a function of each name, and asks for them.
names_for() {
	local name
	for name in "$@"; do
		printf '.type "%s", @function\n"%s": ret\n.size "%s", 1\n' "$name" "$name" "$name"
	done >names.s
	gcc -shared -nostdlib -o names.so names.s
	nm -n names.so | awk '$2 == "t" { print $1 }' | ask sym -e names.so
}

# Starts a process with a page of code, as pid 1 of a namespace whose /tmp is our "tmp".
start_contained() {
	mkdir -m 1777 tmp
	cp "$FIXTURES/odd-code" tmp
	start unshare --mount --pid --fork --kill-child sh -c 'mount --bind tmp /tmp && exec /tmp/odd-code generated'
	PID=$(pgrep -P "$PID")
}

jit_location() {
	echo "[jit]@$PID.$(sed 's/.*) //' "/proc/$PID/stat" | cut -d' ' -f20)+$1"
}

@test "C++ and Rust are demangled, and anything else is left whole" {
	run -0 names_for _ZN4shop4Till3addEi _ZN4shop4Till3addEl.llvm.123 _ZL4foldv.cold \
		_ZN4core3fmt5write17h0123456789abcdefE _ZN4core3fmt5write17h0123456789abcdefE.llvm.42 \
		_RNvNtCs1234_7mycrate3foo3bar _RNvNtCs1234_7mycrate3foo3bar.llvm.7 _ZN9broken _Reset plain.llvm.123
	assert_output - <<-END
		shop::Till::add(int)
		shop::Till::add(long) [clone .llvm.123]
		fold() [clone .cold]
		core::fmt::write
		core::fmt::write
		mycrate::foo::bar
		mycrate::foo::bar
		_ZN9broken
		_Reset
		plain.llvm.123
	END
	assert_equal "$(ask sym --no-demangle -e names.so --lookup 'shop::Till::add(int)')" _ZN4shop4Till3addEi
}

@test "a name that would demangle to gigabytes is left whole" {
	name=_Z1f1AIiiE
	for last in {0..9} {A..Y}; do
		name+=S_IS${last}_S${last}_E
	done
	assert_equal "$(names_for "$name")" "$name"
}

@test "PLT stubs are named as objdump names them" {
	local own=(-m32 '-m32 -no-pie -fno-pie' '-fcf-protection -Wl,-z,ibtplt')
	[[ $HOSTTYPE == x86_64 ]] || own=('-no-pie -fno-pie -Wl,-z,force-bti' '-Wl,-z,pac-plt')
	for flags in -pie -fuse-ld=lld -Wl,-z,now "${own[@]}"; do
		# shellcheck disable=SC2086 # several words
		build program $flags
		objdump -d program | sed -nE 's/^(\w+) <(\w+@plt)>:$/\1 \2/p' >stubs
		grep -q fflush@plt stubs
		strip program
		assert_equal "$(cut -d' ' -f1 stubs | ask sym -e program)" "$(cut -d' ' -f2 stubs)"
	done
	build program -static
	objdump -d -j .plt program | awk '/jmp|adrp/ { print $1 }' | tr -d : | ask sym -e program >names
	grep -qx strlen@plt names
}

@test "a symbol of a section that is not loaded names nothing" {
	cat >notes.c <<-'END'
		__asm__(".pushsection .notes, \"\"; .type notes, %object; notes: .zero 512; .size notes, 512; .popsection");
		int main(void) { return 0; }
	END
	gcc -fPIE -pie -o notes notes.c
	assert_equal "$(ask sym -e notes 0x10 main+0)" $'-\nmain'
	run -1 pi-sym -e notes --lookup notes
}

@test "a symbol with no size names its own address alone" {
	printf '.globl label\nlabel: nop\nret\n' >label.s
	gcc -shared -nostdlib -o label.so label.s
	label=$(address_of label.so label)
	strip label.so
	assert_equal "$(ask sym -e label.so "$label" "$(printf %x $((label + 1)))")" $'label\n-'
}

@test "a function with no size has the extent of its unwind entry, up to the next entry point" {
	cat >bare.s <<-'END'
		.globl first, second, other_entry
		first: .cfi_startproc; nop
		again: nop; ret; .cfi_endproc
		nop
		second: .cfi_startproc; nop; nop
		other_entry: nop; ret; .cfi_endproc
	END
	gcc -shared -nostdlib -o bare.so bare.s
	run -0 ask sym,sym_offset -e bare.so first+{0,2,3,5,7}
	assert_output "$(printf '%s\n' 'first|0x0' 'first|0x2' '-|-' 'second|0x1' "[bare.so+$(address_of bare.so second)]|0x3")"
}

@test "symbol+offset is an address, in a file or a process" {
	build program
	inside=$(printf %#x $(($(address_of program work) + 17)))
	size=0x$(nm -S program | awk '$4 == "work" { print $2 }')
	for text in work+0x11 work+17 "work+0x11/$size"; do
		assert_equal "$(ask addr,sym,sym_offset -e program "$text")" "$inside|work|0x11"
		assert_equal "$(ask addr -e program <<<"$text")" "$inside"
	done
	assert_equal "$(ask why -e program work+0x11/0x1 missing+0x1 work+0x10000000)" \
		$'the symbol has another size\nno symbol has that name\nthe offset is too large'
	cp program work
	assert_equal "$(ask sym,sym_offset -e program work+0x11 "work+$inside")" $'work|0x11\nwork|0x11'
	start ./program wait
	assert_equal "$(ask addr,sym -p "$PID" stats+0)" "${READY% *}|stats"
	g++ -o classes "$SOURCES/classes.cc"
	assert_equal "$(ask sym,why -e classes shop::Till::add+1 'shop::Till::add(long)+0x1')" \
		$'-|several symbols have that name\nshop::Till::add(long)|-'
}

@test "when most rows get no name, the reason and the remedy are given once" {
	build program
	named=$(location_of program work)
	strip -o stripped program
	while IFS='|' read -r location message; do
		for column in loc stack; do
			{ echo "$column" && printf "$location\n%.0s" {1..300} && printf "$named\n%.0s" {1..100}; } >rows
			pi-sym --strict <rows >out 2>errors
			assert_regex "$(<errors)" "^pi-sym: 300 of 400 rows have no name, most often in $message"
			assert_equal "$(wc -l <errors)" 1
		done
	done <<-END
		[jit]@4194303.1+0x1000|.jit.: no perf map; run node with --perf-prof .*procinspect-runtimes
		$PWD/stripped+${named##*+}|stripped: stripped; install its debug symbols
		/gone/lib.so@0123+0x10|lib.so: file not found; sample with --keep
	END
	assert_equal "$(pi-sym -q <rows 2>&1 >out)" ''
	printf "$named\n%.0s" {1..200} >>rows
	assert_equal "$(pi-sym <rows 2>&1 >out)" ''
}

@test "a terminal is told when fields are missing for want of debug information" {
	objcopy --strip-debug "$FIXTURES/patterns" bare
	for program in "$FIXTURES/patterns" bare; do
		{ echo loc && printf "$(location_of "$program" main)\n%.0s" {1..20}; } >"${program##*/}.tsv"
	done
	run -0 script -qec 'pi-sym --fields <bare.tsv >out' /dev/null
	assert_output --regexp '^pi-sym: 20 of 20 accesses have no field, most often in bare: no debug information; build it with -g'
	run -0 script -qec 'pi-sym <bare.tsv >out; pi-sym --fields <patterns.tsv >out' /dev/null
	assert_output ''
	assert_equal "$(pi-sym --fields <bare.tsv 2>&1 >out)" ''
}

@test "a JVM's map names the rows from before it was written, and no other map does" {
	require_namespaces
	mkdir tmp
	cp "$STAGE/build/bin/procinspect" tmp
	rows 'time|loc' "$((EPOCHSECONDS - 60))|[jit]@4194303.1+0x7f0000001010" >samples
	while IFS='|' read -r map answer; do
		printf %b "$map" >tmp/perf-4194303.map
		run -0 unshare -m sh -c 'mount --bind tmp /tmp && /tmp/procinspect sym -H -o sym,why' <samples
		assert_rows "$answer"
	done <<-'END'
		0x00007f0000001000 0x0000000000000100 long Spin.crunch(int)\n|long Spin.crunch(int)|-
		7f0000000000 800 Interpreter\n7f0000001000 100 LSpin;::crunch\n|LSpin;::crunch|-
		7f0000001000 100 JS:*later\n|-|file newer than the row
	END
}

@test "the public alias is chosen though a debug file has private ones" {
	libc=$(pi-maps -H -o path -w 'path~/libc\.so' -n1 $$)
	assert_equal "$(ask sym -e "$libc" --lookup __GI___libc_malloc --lookup _int_malloc)" $'malloc\n_int_malloc'
	assert_equal "$(ask sym -l -e "$libc" --lookup __GI___libc_malloc --lookup __GI_getuid)" $'malloc\ngetuid'
}

@test "--lookup tells a function from its statics, and finds those of C by their names" {
	echo 'int next(int step) { static int calls; return calls += step; } int main() { return next(1); }' >statics.c
	gcc -o c statics.c
	g++ -x c++ -o cc statics.c
	assert_equal "$(ask sym -e cc --lookup next)" 'next(int)'
	assert_equal "$(ask sym -e c --lookup calls)" calls.0
}

@test "--lookup needs no ABI tag, which g++ gives to whatever is or returns a string" {
	echo 'struct [[gnu::abi_tag("cxx11")]] Text { int len; } greeting;
		Text label(int) { return greeting; } int main() {}' >tagged.cc
	g++ -o tagged tagged.cc
	assert_equal "$(ask sym -e tagged --lookup label)" 'label[abi:cxx11](int)'
	assert_equal "$(ask sym -e tagged --lookup greeting)" 'greeting[abi:cxx11]'
}

@test "--asm gives the instruction that holds an address in its middle" {
	require_x86 "instructions of many lengths"
	build program
	read -r start next < <(objdump -w --disassemble=work program |
		awk -F'[:\t]' '/^ +[0-9a-f]+:/ && (found || (found = /\(%rip\)/)) { print "0x" substr($1, match($1, /[^ ]/)) }' | xargs)
	next=${next%% *}
	assert_regex "$(ask insn --asm -e program "$start")" '%rip'
	assert_equal "$(ask insn --asm -e program "$(printf %x $((next - 1)))")" "$(ask insn --asm -e program "$start")"
}

@test "--lookup gives every address of a name, in a file or a process" {
	g++ -o classes "$SOURCES/classes.cc"
	run -0 pi-sym -e classes --lookup shop::Till::add
	assert_rows 'addr|sym' "$(address_of classes _ZN4shop4Till3addEi)|shop::Till::add(int)" \
		"$(address_of classes _ZN4shop4Till3addEl)|shop::Till::add(long)"
	run -1 pi-sym -H -e classes --lookup shop::Till::ad
	assert_output "pi-sym: nothing is named 'shop::Till::ad'"
	run -2 pi-sym --lookup main
	for flags in -pie -no-pie -fuse-ld=lld; do
		build program "$flags"
		start ./program wait
		assert_equal "$(ask addr,object -p "$PID" --lookup stats -w 'object~program')" "${READY% *}|$PWD/program"
	done
	assert_regex "$(ask object -p "$PID" --lookup _int_malloc)" '/libc\.so\.6$'
}

@test "--asm gives the instruction, and names what it refers to" {
	require_x86 "this assembly"
	cat >code.s <<-'END'
		.type run, @function
		run: mov 8(%rax), %rbx
		load: lea value+4(%rip), %rsi
		again: call run
		.size run, . - run
		.data
		.type value, @object
		value: .quad 0x90
		.size value, 8
	END
	gcc -shared -nostdlib -o code.so code.s
	run -0 ask insn -e code.so --lookup run --lookup load --lookup again --lookup value
	assert_line -n 0 --regexp '^movq? 0x8\(%rax\), %rbx$'
	assert_line -n 1 --regexp '^leaq? 0x[0-9a-f]+\(%rip\), %rsi <value\+0x4>$'
	assert_line -n 2 "call $(address_of code.so run) <run>"
	assert_line -n 3 -
}

@test "a profile can be annotated" {
	require_perf
	pi-ibs --source timer -- "$FIXTURES/patterns" gather 400 | pi-top loc -w op=load | pi-sym -l --asm -n 1 >top
	assert_equal "$(head -n 1 top | cut -f1,4-)" "$(rows 'loc|sym|file|line|insn')"
	assert_equal "$(count_rows 'F["sym"] == "gather" && F["file"] ~ /patterns.c$/ && F["insn"] ~ /\(%r|\[x/' top)" 1
}

@test "the vdso is named" {
	start "$FIXTURES/process" rest
	assert_equal "$(ask sym,object -p "$PID" --lookup __vdso_clock_gettime)" 'clock_gettime|[vdso]'
}

@test "code that was moved to anonymous memory keeps its names, and its data too" {
	start "$FIXTURES/odd-code" moved
	run -1 grep 'r-xp.*odd-code' "/proc/$PID/maps"
	assert_equal "$(ask sym -p "$PID" <<<"$READY")" $'run_moved\nspins'
	assert_equal "$(ask addr -p "$PID" --lookup run_moved)" "${READY% *}"
}

@test "the kernel is named for this boot alone" {
	read -r address _ < <(sed -n '/ T vfs_read$/p' /proc/kallsyms) || skip "this kernel has no kallsyms"
	boot=$(</proc/sys/kernel/random/boot_id)
	if ((0x$address)); then
		for id in "$boot" "${boot//-/}"; do
			assert_equal "$(ask sym,sym_offset "[kernel]@$id+$(printf %#x $((0x$address + 9)))")" 'vfs_read|0x9'
		done
	else
		assert_regex "$(ask sym,why "[kernel]@$boot+0xffffffff81000100")" '^-\|kallsyms hides addresses'
	fi
	assert_equal "$(ask sym,why "[kernel]@0123+0x$address")" '-|another boot'
}

@test "a module of the kernel is its own object, and a gap is nobody's" {
	require_namespaces
	rows 'ffffffff81000000 T _stext' 'ffffffff81000000 T startup' 'ffffffff81000100 T _etext' \
		'ffffffffc0002000 t other_init|[other]' 'ffffffffc0000010 t fs_read|[fs]' >kallsyms
	printf "[kernel]@$(</proc/sys/kernel/random/boot_id)+0xffffffff%s\n" 81000010 81000110 c0000020 c0001020 >locations
	run -0 unshare -m sh -c 'mount --bind kallsyms /proc/kallsyms && pi-sym -o sym,object <locations'
	assert_rows 'startup|[kernel]' '-|[kernel]' 'fs_read|[fs]' '-|[kernel]'
}

@test "a perf map is read in the process's namespaces, as it grows, and its last entry wins" {
	require_namespaces
	start_contained
	converse -o sym,why -p "$PID"
	assert_answer "$READY" '-|no perf map'
	echo "${READY#0x} 20 JS:*first one" >tmp/perf-1.map
	assert_answer "$READY" 'JS:*first one|-'
	printf '%x 40 second\n%s 10 unfini' $((READY - 8)) "$READY" >>tmp/perf-1.map
	assert_answer "$READY" 'second|-'
	echo 'shed;' >>tmp/perf-1.map
	assert_answer "$READY" 'unfinished;|-'
	assert_answer "$(printf %x $((READY + 0x100)))" '-|not in the perf map'
	printf '%s 10 written again, and at greater length than all that the map held before it was\n' "$READY" >tmp/perf-1.map
	assert_answer "$(printf %x $((READY + 0x18)))" '-|not in the perf map'
	assert_equal "$(ask sym "$(jit_location "$READY")" | cut -c-13)" 'written again'
	chown 12345 tmp/perf-1.map
	assert_equal "$(ask why "$(jit_location "$READY")")" 'perf map of another user'
	assert_equal "$(ask why "[jit]@$PID.1+$READY")" 'pid reused'
}

# bats test_tags=extra
@test "node's generated code is named, even after it has gone" {
	require_namespaces
	require_perf
	mkdir -m 1777 tmp
	cp "$STAGE/build/bin/procinspect" tmp
	cat >tmp/hot.js <<-'END'
		function hotLoop() { let sum = 0; for (let i = 0; i < 1e6; i++) sum = (sum * 31 + i) | 0; return sum }
		while (process.cpuUsage().user < 1e6) hotLoop()
	END
	unshare -m sh -c 'mount --bind tmp /tmp && cd /tmp &&
		./procinspect ibs --source timer --all-samples -O rows -- node --perf-basic-prof hot.js &&
		./procinspect sym <rows >named && touch -d yesterday perf-*.map && ./procinspect sym -o +why <rows >stale'
	assert_share 90 'F["sym"] ~ /hotLoop/' 'F["loc"] ~ /^\[jit\]/' tmp/named
	assert_share 100 'F["why"] == "perf map older than the process"' 'F["loc"] ~ /^\[jit\]/' tmp/stale
}

@test "a long list of addresses gets the answers that each gets alone, in its own order" {
	build program
	random_addresses program 30000 | sed '500s/$/\n\n# a comment/; 900s/$/\nwork+1/; 20000s/$/\n0xq/' >list
	columns=addr,sym,sym_offset,file,line,inlined,inlined_at,sym_line,insn
	sort -u list | split -l 500 - part
	for part in part*; do pi-sym -H -o $columns -e program <"$part" 2>/dev/null || true; done | sort -u >alone
	run -3 pi-sym -H -o $columns -e program -O together <list
	assert_equal "$(sort -u together)" "$(<alone)"
	assert_equal "$(sed '901d; 20002d' together | cut -f1 | md5sum)" "$(grep "^0x[^q]" list | md5sum)"
	assert_equal "$(pi-sym -H -o $columns -w sym=work -e program <list 2>/dev/null || true)" "$(grep -P '^\w+\twork\t' together)"
}
