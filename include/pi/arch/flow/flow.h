/*
 * Which instruction ran before another. The proof is the same for every processor. A decoder gives
 * it a step for each instruction, and what else struct flow_rules asks for.
 */
#pragma once

#include <pi/arch/arch.h>
#include <pi/base/hash.h>

static inline bool range_holds(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

enum passage {
	PASSES_ON,
	PASSES_ON_IDLY, /* a no-op, which may be there only to fill a gap */
	PASSES_BY_CALL,
	PASSES_BY_BRANCH, /* to the target, or on */
	PASSES_BY_JUMP,
	PASSES_BY_POINTER, /* to the address in register @from, or else in memory */
	PASSES_NOWHERE,	   /* a return or a trap */
};

/* What an instruction puts in register @to, as far as that can become the target of a jump. */
enum move {
	MOVES_RESULT,	/* something computed, into each register that it writes */
	MOVES_WORD,	/* a word from memory, or a constant */
	MOVES_COPY,	/* @from */
	MOVES_TO_SLOT,	/* nothing, but it stores @from in a slot */
	MOVES_EITHER,	/* @from, or it keeps its value */
	MOVES_SUM,	/* @from + @other */
	MOVES_ENTRY,	/* 32 bits from an array, whose base is @from or @other */
	MOVES_ENTRY_SUM /* its old value, plus such an entry */
};

/* One instruction. Registers are DWARF numbers, or REGISTER_NONE. */
struct step {
	uint64_t address;
	uint64_t target;      /* of a direct jump or call; else an address that it loads, or 0 */
	int32_t displacement; /* of its memory operand */
	uint32_t written;     /* a bit for each register */
	uint32_t computed;    /* the registers that may hold a result of arithmetic as it starts */
	uint8_t length;
	uint8_t passage; /* an enum passage */
	uint8_t move;	 /* an enum move */
	uint8_t to, from, other;
	bool has_slot; /* its memory operand is a place in the frame, which @displacement names */
	bool is_pair;  /* @other is loaded or stored as well, at the next word */
	bool is_direct_target, is_table_target;
};

static inline bool step_has_direct_target(const struct step *step)
{
	return step->target && step->passage >= PASSES_BY_CALL && step->passage <= PASSES_BY_JUMP;
}

static inline bool step_can_go_on(const struct step *step)
{
	return step->passage <= PASSES_BY_BRANCH;
}

/* The instructions of a function, and then those of its other parts. Empty when zeroed. */
struct sweep {
	VEC(struct step) steps;
	VEC(uint64_t) anchors;	/* addresses from which the entries of a table may count */
	VEC(uint64_t) mentions; /* addresses that its instructions may take as values */
	VEC(uint32_t) words;	/* where instructions have one length, that of each step */
	struct idmap index;	/* the steps by address, after sweep_index() */
	bool has_thunk;		/* it jumps by overwriting a return address, as a retpoline does */
};

struct entrances;

struct flow_rules {
	/* Adds the code of @range. Returns false if it has bytes that are no instruction. */
	bool (*sweep)(struct sweep *sweep, const struct elf_file *file, struct address_range range);
	/*
	 * Sets is_table_target in each step that a switch's table leads to, and makes the sum that
	 * gives its case a MOVES_WORD. Returns false if that is too much work.
	 */
	bool (*accept_switches)(struct sweep *sweep, const struct elf_file *file);
	/* Calls entrances_add() with the target of all in @code that may be a jump or a call. */
	void (*add_jumps)(struct entrances *entrances, struct str code, uint64_t address);
	/* How far those jumps reach that add_jumps() leaves out. */
	uint8_t short_jump_reach;
	/* The length of the instruction at @address, or 0. NULL if all have one length. */
	size_t (*length_at)(const struct elf_file *file, uint64_t address);
};

/* predecessor.c */

/* What has been worked out about the code of one file. */
struct flow {
	struct elf_file *file;
	const struct flow_rules *rules;
	bool has_text_relocations;
	struct idmap functions;
	struct entrances *entrances;
	struct idmap sites; /* the decoder's own notes by address. Each is freed with the file */
};

/* The flow of @file, which belongs to the file. */
struct flow *flow_of(struct elf_file *file, const struct flow_rules *rules);
/* Finds the instruction before @address. Returns false if @address can be reached another way. */
bool flow_predecessor(struct flow *flow, uint64_t address, uint64_t *previous);

/* entrances.c */

/*
 * Finds each address of code that a word of @file holds, or that a jump or call from afar leads to.
 * It finds a few that are neither, too.
 */
struct entrances *entrances_find(const struct elf_file *file, const struct flow_rules *rules);
void entrances_add(struct entrances *entrances, uint64_t address);
/* Whether @address was found. Every address is, in a file that could not be searched. */
bool entrances_have(const struct entrances *entrances, uint64_t address);

/* sweep.c */

/* Fills in the index, and each is_direct_target. No step may be added afterwards. */
void sweep_index(struct sweep *sweep);
/* The step that @step jumps to or calls directly, or NULL. @sweep must have its index. */
struct step *sweep_target(const struct sweep *sweep, const struct step *step);
void sweep_free(struct sweep *sweep);

/* indirect.c */

/*
 * Sets is_table_target in each step that a switch's table leads to. Returns false if an indirect
 * jump may reach a step that is neither one of those nor among the flow's entrances.
 */
bool prove_indirect_jumps(struct sweep *sweep, const struct flow *flow);
