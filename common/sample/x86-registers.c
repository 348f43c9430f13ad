/* Registers from the orders in which perf and ptrace give them. */
#include <asm/perf_regs.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include <pi/unwind.h>

#define PERF(name) PERF_REG_X86_##name

/* By DWARF number, for 64 and 32 bits. */
static const uint8_t perf_numbers[][REGISTERS_MAX] = {
	{ PERF(AX), PERF(DX), PERF(CX), PERF(BX), PERF(SI), PERF(DI), PERF(BP), PERF(SP), PERF(R8),
	  PERF(R9), PERF(R10), PERF(R11), PERF(R12), PERF(R13), PERF(R14), PERF(R15), PERF(IP) },
	{ PERF(AX), PERF(CX), PERF(DX), PERF(BX), PERF(SP), PERF(BP), PERF(SI), PERF(DI),
	  PERF(IP) },
};

uint64_t unwind_register_mask(void)
{
	/* All but the segment registers, some of which the kernel refuses to sample. */
	return ((1ULL << PERF(CS)) - 1) | 0xffULL << PERF(R8);
}

bool unwind_knows_machine(const char *arch)
{
	return !strcmp(arch, "x86_64") || str_ends(str_from(arch), "86");
}

bool registers_from_sample(struct registers *registers, const struct record *record)
{
	uint64_t value;

	*registers = (struct registers){ .is_32bit = record->sample.regs_abi ==
						     PERF_SAMPLE_REGS_ABI_32 };
	for (unsigned int number = 0; number <= register_roles(registers->is_32bit)->ip; number++)
		if (record_user_register(record, perf_numbers[registers->is_32bit][number], &value))
			register_set(registers, number, value);
	return registers->known;
}

bool registers_from_tracee(struct registers *registers, pid_t tid)
{
	enum { CODE_SEGMENT_32 = 0x23 };
	struct user_regs_struct r;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &r))
		return false;
	const uint64_t in_perf_order[PERF(64_MAX)] = {
		r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip, [PERF(R8)] = r.r8,
		r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15,
	};

	*registers = (struct registers){ .is_32bit = r.cs == CODE_SEGMENT_32 };
	for (unsigned int number = 0; number <= register_roles(registers->is_32bit)->ip; number++)
		register_set(registers, number,
			     in_perf_order[perf_numbers[registers->is_32bit][number]]);
	return true;
}
