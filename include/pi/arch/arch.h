/*
 * All that depends on the processor, as one table of facts and operations. An object, a process and
 * a recording each have their own, which need not be that of the machine that we run on.
 */
#pragma once

#include <pi/elf/elf.h>

/* A register is known by its DWARF number, or by one of these. */
enum {
	REGISTER_FLAGS = 33, /* the status word, which has no DWARF number on some processors */
	REGISTER_NONE = UINT8_MAX,
};

#define REGISTER_BIT(number) (1ULL << (number))

/* For each word of a block that the kernel fills, the register that it holds, or REGISTER_NONE. */
struct register_order {
	const uint8_t *numbers;
	uint8_t count;
};

/* The two words that a function with a frame pointer saves, by their distance from it in words. */
struct frame_record {
	int8_t outer_at, return_at;
	/* Whether the caller's stack pointer is just above them. If not, it is somewhere higher. */
	bool ends_frame;
};

enum { FRAME_SIZE_MAX = 1 << 24 };

/* A function's frame at one instruction. */
struct frame_shape {
	int32_t size; /* in bytes, from the stack pointer up to the caller's */
	/* In words from the frame's top. 0 means that the value is still in its register. */
	int32_t return_at, fp_at;
};

/* How the kernel calls a signal handler, where no unwind rules say so. */
struct signal_frame {
	uint32_t code[2]; /* what the handler returns to */
	/*
	 * The interrupted registers are this far above the stack pointer there, in DWARF's order.
	 */
	uint16_t registers_at;
};

/* What a call does to the registers. A mask has the REGISTER_BIT() of each. */
struct calling_convention {
	uint64_t preserved, preserved_in_go;
	uint8_t result; /* the register that a word is returned in */
	uint8_t argument_count;
	uint8_t arguments[8];  /* where C passes its first words */
	uint8_t goroutine;     /* where Go keeps the running one, or REGISTER_NONE */
	int8_t stack_at_entry; /* the stack pointer less the canonical frame address */
};

enum { SYSCALL_ARGUMENTS = 6 };

/* How a thread calls the kernel. */
struct syscall_convention {
	uint32_t audit_arch; /* what seccomp and ptrace call this ABI */
	uint8_t arguments[SYSCALL_ARGUMENTS];
	/* The word of NT_PRSTATUS that has the number of the call in progress, or REGISTER_NONE. */
	uint8_t number_at;
	/*
	 * Where there is no such word: the instruction, and the register that gives it the number.
	 */
	uint32_t instruction;
	uint8_t number;
};

/* A stub in the PLT, and the slot of the GOT that it jumps through. */
struct plt_stub {
	uint64_t address, size, slot;
};

struct plt_format {
	/*
	 * Describes the stub at byte @at of @code, a section that starts at @address. Always sets
	 * the size. The slot is 0 if those bytes are no stub. @got is the address of the GOT.
	 */
	struct plt_stub (*stub_at)(struct str code, size_t at, uint64_t address, uint64_t got);
	uint32_t relative_type, ifunc_type; /* the relocations R_*_RELATIVE and R_*_IRELATIVE */
};

struct arch {
	const char *uname_pattern; /* matches what "uname -m" prints */
	uint16_t elf_machine;
	uint8_t word_size;
	/* The arch with the other word size that the same kernel runs, or NULL. */
	const struct arch *sibling;
	/* A kernel is built for one page size, from PAGE_SIZE_MIN up to this. */
	uint32_t page_size_max;
	/* Whether a watchpoint traps at the instruction that makes the access, and not after it. */
	bool traps_before_access;

	/* The general registers and the instruction pointer are numbered from 0, without gaps. */
	uint8_t register_count;
	const char *const *register_names;
	uint8_t sp, fp, ip;
	/* The column of the unwind tables that gives the return address. */
	uint8_t return_column;
	/* Whether a call leaves the return address in that register. If not, it pushes it. */
	bool has_link_register;
	/* Whether a saved return address may have a signature in the bits that no address uses. */
	bool signs_returns;
	/* The dynamic loader's trampolines find their frames by this register. */
	uint8_t loader_frame_register;
	struct frame_record frame_record;
	const struct signal_frame *signal_frame; /* may be NULL */
	/* Reads the frame at ELF @address from code that has no unwind rules. May be NULL. */
	bool (*frame_at)(const struct elf_file *file, uint64_t address, struct frame_shape *frame);
	bool go_has_frame_pointers;
	/*
	 * Whether code reaches static data from an address nearby: that of its page, or of the
	 * first of several variables. If not, one instruction has the whole address.
	 */
	bool has_anchors;
	const struct calling_convention *calls;
	struct register_order perf_order;   /* by PERF_REG_ number */
	struct register_order ptrace_order; /* NT_PRSTATUS, which a core file has too */

	struct syscall_convention syscalls;
	const char *const *syscall_names; /* by number, with gaps */
	size_t syscall_count;
	struct plt_format plt;
	/* All that decodes instructions. NULL in a static build that has no decoder. */
	const struct decoder *decoder;
};

#define PAGE_SIZE_MIN 4096
#define CACHE_LINE_BYTES 64ULL

/* The arch that this program was built for. */
const struct arch *arch_native(void);
/* The arch that an ELF header calls @machine, or NULL if we do not know that processor. */
const struct arch *arch_of_machine(uint16_t machine);
/* The arch of the code in @file, or NULL if we do not know that processor. */
const struct arch *arch_of_file(const struct elf_file *file);
/* The arch of a machine for which "uname -m" prints @name, or NULL if we do not know it. */
const struct arch *arch_of_uname(const char *name);

/* Whichever of @arch and its sibling has words of @size bytes, or NULL. @arch may be NULL. */
static inline const struct arch *arch_with_word_size(const struct arch *arch, size_t size)
{
	return !arch || arch->word_size == size ? arch : arch->sibling;
}

/* The name of system call @number, or NULL. */
const char *arch_syscall_name(const struct arch *arch, uint64_t number);

/* The PLT stubs of @file, with names such as "puts@plt". The table belongs to the file. */
const struct symbols *plt_symbols(struct elf_file *file);
