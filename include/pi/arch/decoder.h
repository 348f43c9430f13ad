/* The operations of an arch that decode instructions. Addresses in a file are ELF addresses. */
#pragma once

#include <pi/arch/effects.h>
#include <pi/arch/registers.h>

/* One access to memory by an instruction. Its addresses are the process's, and 0 if unknown. */
struct decoded_access {
	uint64_t ip; /* where the instruction starts */
	uint64_t addr;
	/*
	 * These are set only where the instruction overwrote a scaled index, and nothing else that
	 * its address came from. @base is what the address would be for an index of 0. @pointer is
	 * the base register's part of that, or all of it if there is no such register.
	 */
	uint64_t base, pointer;
	uint32_t scale;
	uint32_t width; /* 0 if unknown */
	bool is_store, is_locked;
};

enum finding {
	FOUND_NOTHING, /* there is no telling which instruction ran last */
	FOUND_NO_ACCESS,
	FOUND_ACCESS,
};

/*
 * Finds the access that a sample stands for, when an interrupt has stopped a thread at @address of
 * @file. @registers must be of the file's arch, and have the instruction pointer.
 */
typedef enum finding access_finder(struct elf_file *file, uint64_t address,
				   const struct registers *registers,
				   struct decoded_access *access);

/* What a function's computed jumps may go by. Empty when zeroed. */
struct jump_tables {
	VEC(uint64_t) cases;	 /* where its switches lead */
	VEC(uint64_t) addresses; /* those that it builds, any of which may be a table of pointers */
};

struct decoder {
	/*
	 * Whether gcc schedules code across branches. It may then move the start of a variable
	 * above the test that guards it, and so give it a location on the other path too.
	 */
	bool hoists_variables;
	/*
	 * Appends the text of the first instruction in @bytes, which lie at @address. Returns its
	 * length, or 0 if it is no instruction. Sets @target to an address that it names relative
	 * to its own, or to 0.
	 */
	size_t (*disassemble)(const struct arch *arch, struct str bytes, uint64_t address,
			      struct buf *out, uint64_t *target);
	/* Describes the first instruction in @bytes, which lie at @address, or returns false. */
	bool (*describe)(const struct arch *arch, struct str bytes, uint64_t address,
			 struct operation *operation);
	/*
	 * @code starts with an instruction. Returns the offset of the one that holds byte @wanted,
	 * or the length of @code if there is no telling.
	 */
	size_t (*find_start)(const struct arch *arch, struct str code, size_t wanted);
	/*
	 * Adds those of the code in @range. NULL where describe() is enough, since an instruction
	 * has the whole address of a table, and the entries count from there.
	 */
	void (*find_tables)(const struct elf_file *file, struct address_range range,
			    struct jump_tables *tables);
	/* Finds the access that the thread had just made. */
	access_finder *access_before;
	/*
	 * Finds the access that the thread is about to make. NULL where every processor lets a slow
	 * access finish before it takes an interrupt.
	 */
	access_finder *access_at;
	/*
	 * Finds the access to @touched that made the instruction at @address of @file fault.
	 * Returns false if it has none. @registers must be of the file's arch, and have the
	 * instruction pointer.
	 */
	bool (*faulting_access)(struct elf_file *file, uint64_t address,
				const struct registers *registers, uint64_t touched,
				struct decoded_access *access);
	/*
	 * Whether the first instruction in @bytes is half of a load and a store that are repeated
	 * until nothing comes between them, not even a trap. NULL where there are no such pairs.
	 */
	bool (*is_exclusive)(struct str bytes);
};

/*
 * Appends the text of the instruction that holds @address, found by decoding onwards from one at
 * @start. Sets @target to an address that it names relative to its own, or to 0.
 */
bool disassemble_in_file(const struct elf_file *file, uint64_t start, uint64_t address,
			 struct buf *out, uint64_t *target);
