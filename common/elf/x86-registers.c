/* Registers by the numbers that the two x86 ABIs give them. */
#include <pi/cfi.h>

const struct register_roles *register_roles(bool is_32bit)
{
	static const struct register_roles roles[] = {
		{ .sp = 7, .fp = 6, .ip = 16, .spare = 3, .word_size = 8 },
		{ .sp = 4, .fp = 5, .ip = 8, .spare = 3, .word_size = 4 },
	};

	return &roles[is_32bit];
}

const char *register_name(unsigned int number, bool is_32bit)
{
	static const char *const names[][REGISTERS_MAX] = {
		{ "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11",
		  "r12", "r13", "r14", "r15", "rip" },
		{ "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip" },
	};

	return names[is_32bit][number];
}
