# What pi-ibs makes of a timer's sample, exactly. Where an interrupt lands depends on the processor,
# so here fixtures/fake-kernel.c delivers samples whose place and registers the test has chosen.

load ../helpers

# start_built PATH [FUNCTION]: starts a program that prints the address of "specimens", for samples
# in that function. BIAS is what turns an address of its file into a live one.
start_built() {
	PROGRAM=$1 WORD=8 ABI=2
	[[ $1 != *-32 ]] || WORD=4 ABI=1
	start "$PROGRAM"
	read -r CODE HEAP STACK ANONYMOUS <<<"$READY"
	BIAS=$((CODE - $(address_of "$PROGRAM" specimens)))
	objdump -w --no-show-raw-insn --disassemble="${2:-specimens}" "$PROGRAM" >listing
	local id
	id=$(build_id_of "$PROGRAM")
	OBJECT=$PROGRAM${id:+@$id}
}

# start_program VARIANT [FUNCTION]: as start_built, for a build of fixtures/accesses.c.
start_program() {
	start_built "$FIXTURES/accesses$1" "${@:2}"
}

hex() {
	printf '0x%x' "$(($1))"
}

# Prints a variable's address in the process.
live() {
	hex "BIAS + $(address_of "$PROGRAM" "$1")"
}

# Prints the address in the file of the instruction with that mnemonic, as objdump has it.
at() {
	awk -v name="$1" '$2 == name { print "0x" substr($1, 1, length($1) - 1) }' listing
}

# interrupt MNEMONIC [REGISTER=VALUE...]: a sample that is taken just before that instruction.
interrupt() {
	echo "timer $PID $ABI ip=$((BIAS + $(at "$1"))) ${*:2}" >>records
}

# decode COLUMNS [FLAG...]: runs pi-ibs and pi-sym on those samples.
decode() {
	"$FIXTURES/fake-kernel" ibs --source timer --landing after -p "$PID" -d 0.05 -o +width,locked "${@:2}" >rows
	run -0 pi-sym -H -o "$1" <rows
}

@test "the address, variable and instruction of each access, however the program was linked" {
	require_x86 "these instructions"
	for variant in '' -no-pie -moved -static -static-pie -lld -no-id -32; do
		echo "accesses$variant"
		start_program "$variant"
		zeroed=$(live zeroed) seeded=$(live seeded) counter=$(live counter)
		interrupt sub bx="$zeroed" si=60000
		interrupt sub bx="$seeded" si=5
		interrupt mov di=$((zeroed + 4))
		interrupt imul di="$counter"
		decode op,addr,width,locked,data_sym,data,sym,loc
		assert_rows \
			"load|$(hex 'zeroed + 240008')|4|0|zeroed|$OBJECT+$(hex 'zeroed + 240008 - BIAS')|specimens|$OBJECT+$(at add)" \
			"load|$(hex 'seeded + 28')|4|0|seeded|$OBJECT+$(hex 'seeded + 28 - BIAS')|specimens|$OBJECT+$(at add)" \
			"store|$(hex 'zeroed + 2')|2|0|zeroed|$OBJECT+$(hex 'zeroed + 2 - BIAS')|specimens|$OBJECT+$(at sub)" \
			"store|$counter|4|1|counter|$OBJECT+$(hex 'counter - BIAS')|specimens|$OBJECT+$(at lock)"
	done
}

@test "the heap, the stack, anonymous memory and an address that nothing maps" {
	require_x86 "these instructions"
	for variant in '' -32; do
		start_program "$variant"
		for address in "$HEAP" "$STACK" "$ANONYMOUS" 0x1000; do
			interrupt mov di=$((address + 2))
		done
		interrupt rep sp="$STACK"
		decode addr,width,region,data
		assert_rows "$HEAP|2|[heap]|-" "$STACK|2|[stack]|-" "$ANONYMOUS|2|[anon]|-" '0x1000|2|-|-' "$STACK|$WORD|[stack]|-"
	done
}

@test "a load that has overwritten its own address has none, though its result looks like one" {
	require_x86 "these instructions"
	for variant in '' -32; do
		start_program "$variant"
		interrupt lock dx="$(live zeroed)"
		decode op,addr,width,region,data,loc
		assert_rows "load|-|$WORD|-|-|$OBJECT+$(at mov)"
	done
}

@test "an address of 32-bit code wraps at 32 bits" {
	require_x86 "these instructions"
	start_program -32
	interrupt sub bx="$(live seeded)" si=0xffffffff
	decode addr,data_sym
	assert_rows "$(hex "$(live seeded) + 4")|seeded"
}

@test "a displacement that the loader may have rewritten gives no address" {
	require_x86 "these instructions"
	cat >moved.c <<-'END'
		#include <stdio.h>
		#include <unistd.h>
		int table[100];
		extern const char specimens[];
		__asm__(".text; .type specimens, @function; specimens: add table(,%esi,4), %eax; sub 8(%ebx), %eax;"
			"imul %eax, %eax; ret; .size specimens, . - specimens");
		int main(void) { dprintf(1, "%p\n", specimens); pause(); }
	END
	for tags in enable disable; do
		gcc -m32 -fPIE -pie -Wl,-z,notext,--$tags-new-dtags -o $tags-32 moved.c
		start_built "$PWD/$tags-32"
		interrupt sub si=5
		interrupt imul bx="$(live table)"
		decode op,addr,sym
		assert_rows 'load|-|specimens' "load|$(hex "$(live table) + 8")|specimens"
	done
}

@test "a label has no known predecessor, though the table that holds it is not aligned" {
	require_x86 "these instructions"
	cat >odd.c <<-'END'
		#include <stdio.h>
		#include <unistd.h>
		__asm__(".text; .type specimens, @function; specimens: jmp *labels(,%rcx,8);"
			"1: mov %rax, (%rsi); 2: add (%rdi), %eax; imul %eax, %eax; ret; .size specimens, . - specimens;"
			".section .rodata; .balign 8; .byte 1; labels: .quad 1b, 2b; .text");
		extern const char specimens[];
		int main(void) { dprintf(1, "%p\n", specimens); pause(); }
	END
	gcc -no-pie -o odd odd.c
	start_built "$PWD/odd"
	interrupt add si=0x1000
	interrupt imul di=0x2000
	decode op,addr
	assert_rows 'load|0x2000'
}

@test "nor has it in a PIE whose relocations have no addends" {
	require_x86 "these instructions"
	cat >odd.c <<-'END'
		#include <stdio.h>
		#include <unistd.h>
		extern char specimens[];
		__asm__(".text; .type specimens, @function; specimens: jmp *(%ecx);"
			"1: mov %eax, (%esi); 2: add (%edi), %eax; imul %eax, %eax; ret; .size specimens, . - specimens;"
			".data; .balign 8; .skip SKEW; .dc.a 1b, 2b; .text");
		int main(void) { dprintf(1, "%p\n", specimens); pause(); }
	END
	gcc -m32 -fpie -pie -o odd-32 -x c <(sed s/SKEW/1/ odd.c)
	gcc -fpie -pie -Wl,-z,pack-relative-relocs -o odd-packed -x c <(sed s/SKEW/2/ odd.c)
	for program in odd-32 odd-packed; do
		rm -f records
		start_built "$PWD/$program"
		interrupt add si=0x1000
		interrupt imul di=0x2000
		decode op,addr
		assert_rows 'load|0x2000'
	done
}

@test "a copy in progress gives its two sides in turn" {
	require_x86 "these instructions"
	for variant in '' -32; do
		start_program "$variant"
		for _ in 1 2 3 4; do
			interrupt rep cx=9 si="$(live seeded)" di="$(live zeroed)"
		done
		decode op,addr,width,loc -s op
		load="load|$(live seeded)|1|$OBJECT+$(at rep)" store="store|$(live zeroed)|1|$OBJECT+$(at rep)"
		assert_rows "$load" "$load" "$store" "$store"
	done
}

@test "a sample after arithmetic, or at a function's start, is a row only with --all-samples" {
	require_x86 "these instructions"
	start_program ''
	samples() {
		interrupt push ax="$(live zeroed)"
		interrupt add bx="$(live zeroed)"
		interrupt mov di=$(($(live seeded) + 2))
	}
	samples
	decode op,data_sym,loc
	assert_rows "store|seeded|$OBJECT+$(at sub)"
	samples
	decode op,data_sym,loc --all-samples
	assert_rows "-|-|$OBJECT+$(at push)" "-|-|$OBJECT+$(at add)" "store|seeded|$OBJECT+$(at sub)"
}

@test "a load that has overwritten its scaled index has a base and a region, but no address" {
	require_x86 "these instructions"
	for variant in '' -no-pie -32; do
		start_program "$variant" lookups
		zeroed=$(live zeroed) heap=$(hex 'HEAP + 16')
		for base in "$zeroed" "$heap" "$STACK" "$ANONYMOUS"; do
			interrupt movzwl bx="$base" si=7
		done
		interrupt movzbl bx="$zeroed" si=7
		decode op,addr,base,region,data,page -o +base,page
		assert_rows "load|-|$zeroed|$PROGRAM|-|-" "load|-|$heap|[heap]|-|-" "load|-|$STACK|[stack]|-|-" \
			"load|-|$ANONYMOUS|[anon]|-|-" "load|-|$(hex 'zeroed + 0x2000')|$PROGRAM|-|-"
	done
}

@test "no base is given that may not point into the array" {
	require_x86 "these instructions"
	for variant in '' -32; do
		start_program "$variant" lookups
		border=$((ANONYMOUS + 0x8000))
		# The index is not scaled; the base is overwritten; the base is a mere number.
		interrupt movswl bx="$(live zeroed)"
		interrupt pop bx="$(live zeroed)" si=7
		interrupt movzwl bx=0x1000
		# It may be the end of an array below, or one element before an array above.
		interrupt movzwl bx="$border"
		interrupt movzwl bx=$((border - 4))
		# The displacement leads out of the register's region, or the register is in none.
		interrupt movzbl bx=$((border - 0x1000))
		interrupt movzbl bx=$((ANONYMOUS - 0x1000))
		# This one is far enough from the border.
		interrupt movzwl bx=$((border - 8))
		decode addr,base,region -o +base
		assert_rows '-|-|-' '-|-|-' '-|-|-' '-|-|-' '-|-|-' '-|-|-' '-|-|-' "-|$(hex 'border - 8')|[anon]"
	done
}

@test "a stack ends in the access, and has its caller though the access moved the stack pointer" {
	require_x86 "these instructions"
	for variant in '' -lld -32; do
		start_program "$variant" lookups
		# The call has five bytes. The stack is given in words of 64 bits.
		caller=$(($(address_of "$PROGRAM" root) + 4)) decoy=$((CODE + 1))
		pushed="stack=$decoy stack=$((BIAS + caller + 1))"
		[[ $variant != -32 ]] || pushed="stack=$((decoy | (BIAS + caller + 1) << 32))"
		interrupt mov sp="$STACK" "$pushed"
		interrupt ret sp="$STACK" stack=$((BIAS + caller + 1)) stack="$decoy"
		interrupt movzwl sp="$STACK"
		decode op,stack,stack_loc -o +stack 2>errors
		assert_rows "store|root;lookups|$OBJECT+$(hex caller);+$(at push)" \
			"load|root;lookups|$OBJECT+$(hex caller);+$(at pop)" \
			"load|[truncated];lookups|[truncated];$OBJECT+$(at mov)"
		grep -q '^pi-ibs: 1 of 3 stacks are truncated' errors
	done
}

@test "the kernel copies the stack only if that column is needed" {
	start_program ''
	stack_sizes() {
		rm -f opens
		"$FIXTURES/fake-kernel" ibs --source timer --landing after -p "$PID" -d 0.01 "$@" >rows
		sed -E 's/.* stack=([0-9]+).*/\1/; t; s/.*/none/' opens | uniq
	}
	assert_equal "$(stack_sizes --stack-size 4K)" none
	assert_equal "$(stack_sizes -o +stack)" 32768
	assert_equal "$(stack_sizes -o stack --stack-size 64K)" 65528
	run -2 pi-ibs --stack-size 65K -- true
	assert_output --partial 'the kernel copies at most 64K'
}

@test "an interrupt cannot land on an x86 load" {
	require_x86 "one landing"
	run -2 pi-ibs --landing on -- true
	assert_output --partial '--landing on: on this processor an interrupt lands after the access'
}

@test "AArch64, after the access: steps are undone, a tag is dropped, and nothing is invented" {
	require_arm64 "these instructions"
	for variant in '' -no-pie -static -lld; do
		start_program "$variant"
		zeroed=$(live zeroed) counter=$(live counter)
		interrupt strh x1=$((zeroed + 64)) x2=0x1fffffffe
		interrupt ldp x1="$(hex '0x5a << 56 | zeroed')"
		interrupt ld1 x1=$((zeroed + 16))
		interrupt ldadd x1=$((zeroed + 100)) x2=100
		interrupt ldur x1="$counter"
		interrupt ldrsw x1="$zeroed"
		interrupt mul x1="$zeroed" x2=7
		interrupt ret x1="$zeroed"
		interrupt ldr x1="$zeroed"
		decode op,addr,base,width,locked,data_sym,loc -o +base
		assert_rows "load|$(hex 'zeroed + 56')|-|4|0|zeroed|$OBJECT+$(at ldr)" \
			"store|$(hex 'zeroed + 2')|-|2|0|zeroed|$OBJECT+$(at strh)" \
			"load|$(hex 'zeroed + 16')|-|16|0|zeroed|$OBJECT+$(at ldp)" \
			"load|$zeroed|-|32|0|zeroed|$OBJECT+$(at ld1)" \
			"store|$counter|-|4|1|counter|$OBJECT+$(at ldadd)" \
			"load|-|-|8|0|-|$OBJECT+$(at ldur)" \
			"load|-|$zeroed|4|0|-|$OBJECT+$(at ldrsw)"
	done
}

@test "AArch64, on the access: every one has its address" {
	require_arm64 "these instructions"
	start_program ''
	zeroed=$(live zeroed)
	for mnemonic in ldr strh ldp ld1 ldadd ldur ldrsw mul; do
		interrupt "$mnemonic" x1="$(hex '0x5a << 56 | zeroed')" x2=3
	done
	decode op,addr,width,loc --landing on
	assert_rows "load|$(hex 'zeroed + 12')|4|$OBJECT+$(at ldr)" "store|$zeroed|2|$OBJECT+$(at strh)" \
		"load|$(hex 'zeroed + 16')|16|$OBJECT+$(at ldp)" "load|$zeroed|32|$OBJECT+$(at ld1)" \
		"store|$zeroed|4|$OBJECT+$(at ldadd)" "load|$(hex 'zeroed + 1')|8|$OBJECT+$(at ldur)" \
		"load|$(hex 'zeroed + 12')|4|$OBJECT+$(at ldrsw)"
}
