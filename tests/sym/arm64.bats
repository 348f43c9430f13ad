# The names and instructions of AArch64 objects, on any machine.
# bats file_tags=extra

load ../helpers

@test "each PLT stub of the C++ library has objdump's name" {
	library=/usr/aarch64-linux-gnu/lib/libstdc++.so.6
	aarch64-linux-gnu-objdump -d -j .plt "$library" | sed -n 's/^0*\(.*\) <\([a-z].*@plt\)>:$/\1\t\2/p' >stubs
	assert_between 100 "$(wc -l <stubs)" 10000
	assert_equal "$(cut -f1 stubs | pi-sym -H -e "$library" -o sym)" "$(cut -f2 stubs)"
}

@test "a mapping symbol is no name, and instructions have their text" {
	aarch64-linux-gnu-as -march=armv8.3-a -o code.o <<-'END'
		.globl _start
		_start:	paciasp
			ldr x0, [x1, 8]!
			ldaddal w0, w1, [x2]
			.word 7
			ret
	END
	aarch64-linux-gnu-ld -Ttext=0x1000 -o code code.o
	assert_equal "$(aarch64-linux-gnu-nm --special-syms code | grep -c ' [$][xd]$')" 3
	run -0 pi-sym -H -e code --asm -o sym,insn 1000 1004 1008 1010
	assert_rows '_start|paciasp' '-|ldr x0, [x1, #8]!' '-|ldaddal w0, w1, [x2]' '-|ret'
}
