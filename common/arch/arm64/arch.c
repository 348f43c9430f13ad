/* AArch64. */
#include <assert.h>
#include <elf.h>
#include <linux/audit.h>

#include "word.h"

static const char *const names[] = { "x0",  "x1",  "x2",  "x3",	 "x4",	"x5",  "x6",  "x7",  "x8",
				     "x9",  "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17",
				     "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26",
				     "x27", "x28", "x29", "x30", "sp",	"pc" };

/* This follows struct user_pt_regs, as the DWARF numbers do. perf's ends before the flags. */
static const uint8_t order[] = {
	0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33
};
static_assert(REGISTER_FLAGS == ARRAY_SIZE(order) - 1, "the flags come last");

static const char *const syscalls[] = {
#include "syscalls.def"
#include <pi/arch/syscalls.def>
};

static const struct calling_convention calls = {
	/* x19 to x29, and the stack pointer */
	.preserved = (REGISTER_BIT(ARM64_LR) - REGISTER_BIT(19)) | REGISTER_BIT(ARM64_SP),
	.preserved_in_go = REGISTER_BIT(ARM64_FP) | REGISTER_BIT(ARM64_SP),
	.result = 0,
	.argument_count = 8,
	.arguments = { 0, 1, 2, 3, 4, 5, 6, 7 },
	.goroutine = 28,
	.stack_at_entry = 0,
};

/* A struct rt_sigframe is a siginfo, a ucontext up to its sigcontext, and the fault's address. */
static const struct signal_frame signal_frame = {
	.code = { 0xd2801168, WORD_SVC }, /* mov x8, #__NR_rt_sigreturn */
	.registers_at = 128 + 176 + 8,
};

const struct arch arch_arm64 = {
	.uname_pattern = "aarch64",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.page_size_max = 64 << 10,
	.traps_before_access = true,
	.register_count = ARRAY_SIZE(names),
	.register_names = names,
	.sp = ARM64_SP,
	.fp = ARM64_FP,
	.ip = ARM64_PC,
	.return_column = ARM64_LR,
	.has_link_register = true,
	.signs_returns = true,
	.loader_frame_register = ARM64_FP,
	.frame_record = { .outer_at = 0, .return_at = 1, .ends_frame = false },
	.signal_frame = &signal_frame,
	.frame_at = arm64_frame_at,
	.go_has_frame_pointers = true,
	.has_anchors = true,
	.calls = &calls,
	.perf_order = { order, ARRAY_SIZE(order) - 1 },
	.ptrace_order = { order, ARRAY_SIZE(order) },
	.syscalls = { AUDIT_ARCH_AARCH64, { 0, 1, 2, 3, 4, 5 }, REGISTER_NONE, WORD_SVC, 8 },
	.syscall_names = syscalls,
	.syscall_count = ARRAY_SIZE(syscalls),
	.plt = { arm64_stub_at, R_AARCH64_RELATIVE, R_AARCH64_IRELATIVE },
	.decoder = &arm64_decoder,
};
