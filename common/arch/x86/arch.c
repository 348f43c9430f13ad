/* x86-64 and i386. */
#include <elf.h>
#include <linux/audit.h>

#include <pi/base/config.h>

#include "abi.h"

enum { NONE = REGISTER_NONE, FLAGS = REGISTER_FLAGS };

static const char *const names_64[] = { "rax", "rdx", "rcx", "rbx", "rsi", "rdi",
					"rbp", "rsp", "r8",  "r9",  "r10", "r11",
					"r12", "r13", "r14", "r15", "rip" };
static const char *const names_32[] = { "eax", "ecx", "edx", "ebx", "esp",
					"ebp", "esi", "edi", "eip" };

/* The gap is the segment registers, some of which the kernel refuses to sample. */
static const uint8_t perf_64[] = { RAX, RBX,   RCX,  RDX,  RSI,	 RDI,  RBP,  RSP,
				   RIP, FLAGS, NONE, NONE, NONE, NONE, NONE, NONE,
				   R8,	R9,    R10,  R11,  R12,	 R13,  R14,  R15 };
static const uint8_t perf_32[] = { EAX, EBX, ECX, EDX, ESI, EDI, EBP, ESP, EIP, FLAGS };

/* These follow struct user_regs_struct. */
enum { ORIG_RAX_AT = 15, ORIG_EAX_AT = 11 };
static const uint8_t ptrace_64[] = { R15,   R14, R13,  R12,  RBP,  RBX,	 R11,  R10,  R9,
				     R8,    RAX, RCX,  RDX,  RSI,  RDI,	 NONE, RIP,  NONE,
				     FLAGS, RSP, NONE, NONE, NONE, NONE, NONE, NONE, NONE };
static const uint8_t ptrace_32[] = { EBX,  ECX,	 EDX,  ESI, EDI,  EBP,	 EAX, NONE, NONE,
				     NONE, NONE, NONE, EIP, NONE, FLAGS, ESP, NONE };

static const char *const syscalls_64[] = {
#include "syscalls-64.def"
#include <pi/arch/syscalls.def>
};

static const char *const syscalls_32[] = {
#include "syscalls-32.def"
#include <pi/arch/syscalls.def> /* NOLINT(readability-duplicate-include) */
};

static const struct calling_convention calls_64 = {
	.preserved = REGISTER_BIT(RBX) | REGISTER_BIT(RBP) | REGISTER_BIT(RSP) | REGISTER_BIT(R12) |
		     REGISTER_BIT(R13) | REGISTER_BIT(R14) | REGISTER_BIT(R15),
	.preserved_in_go = REGISTER_BIT(RBP) | REGISTER_BIT(RSP),
	.result = RAX,
	.argument_count = 6,
	.arguments = { RDI, RSI, RDX, RCX, R8, R9 },
	.goroutine = R14,
	.stack_at_entry = -8,
};

/* Nothing is safe here: a callee may pop its arguments, and a PIC thunk sets any register. */
static const struct calling_convention calls_32 = {
	.result = EAX,
	.goroutine = REGISTER_NONE,
	.stack_at_entry = -4,
};

const struct arch arch_x86_64 = {
	.uname_pattern = "x86_64",
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.sibling = &arch_i386,
	.page_size_max = 4096,
	.register_count = ARRAY_SIZE(names_64),
	.register_names = names_64,
	.sp = RSP,
	.fp = RBP,
	.ip = RIP,
	.return_column = RIP,
	.loader_frame_register = RBX,
	.frame_record = { .outer_at = 0, .return_at = 1, .ends_frame = true },
	.go_has_frame_pointers = true,
	.calls = &calls_64,
	.perf_order = { perf_64, ARRAY_SIZE(perf_64) },
	.ptrace_order = { ptrace_64, ARRAY_SIZE(ptrace_64) },
	.syscalls = { AUDIT_ARCH_X86_64, { RDI, RSI, RDX, R10, R8, R9 }, .number_at = ORIG_RAX_AT },
	.syscall_names = syscalls_64,
	.syscall_count = ARRAY_SIZE(syscalls_64),
	.plt = { x86_64_stub_at, R_X86_64_RELATIVE, R_X86_64_IRELATIVE },
	.decoder = HAS_DECODER ? &x86_decoder : NULL,
};

const struct arch arch_i386 = {
	.uname_pattern = "*86",
	.elf_machine = EM_386,
	.word_size = 4,
	.sibling = &arch_x86_64,
	.page_size_max = 4096,
	.register_count = ARRAY_SIZE(names_32),
	.register_names = names_32,
	.sp = ESP,
	.fp = EBP,
	.ip = EIP,
	.return_column = EIP,
	.loader_frame_register = EBX,
	.frame_record = { .outer_at = 0, .return_at = 1, .ends_frame = true },
	.calls = &calls_32,
	.perf_order = { perf_32, ARRAY_SIZE(perf_32) },
	.ptrace_order = { ptrace_32, ARRAY_SIZE(ptrace_32) },
	.syscalls = { AUDIT_ARCH_I386, { EBX, ECX, EDX, ESI, EDI, EBP }, .number_at = ORIG_EAX_AT },
	.syscall_names = syscalls_32,
	.syscall_count = ARRAY_SIZE(syscalls_32),
	.plt = { i386_stub_at, R_386_RELATIVE, R_386_IRELATIVE },
	.decoder = HAS_DECODER ? &x86_decoder : NULL,
};
