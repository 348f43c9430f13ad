/* What the stages of one function's analysis share. */
#pragma once

#include <pi/arch/decoder.h>
#include <pi/base/hash.h>
#include <pi/dwarf/functions.h>
#include <pi/elf/pointers.h>

#include "holding.h"

struct typing {
	struct elf_file *file;
	const struct arch *arch;
	struct debug *debug;
	bool owns_debug; /* the object has none, so this is an empty one */
	uint64_t shift;
	uint64_t lowest_address; /* that a constant in the code can stand for, or UINT64_MAX */
	uint64_t go_descriptors; /* where Go's descriptors of types start; 0 until it is needed */
	struct pointers *pointers;
	struct idmap functions; /* a struct findings by the function's id */
};

struct indexes {
	uint32_t *at;
	size_t len, cap;
};

/* Instructions that run one after another. Only the first can be jumped to. */
struct block {
	uint32_t first, end;
	struct indexes successors;
	struct indexes predecessors; /* in the order of the analysis, so a loop's way in is first */
	bool is_root;		     /* it can be reached in a way that the code does not show */
};

/* That a register points into something just before an instruction runs, as DWARF says. */
struct seed {
	uint32_t at;
	uint8_t reg;
	struct pointee pointee;
};

struct analysis {
	struct typing *typing;
	const struct arch *arch;
	struct function_info info; /* with the addresses of the code's own file */

	/* graph.c */
	VEC(struct operation) code; /* in order of address */
	struct type **callees;	    /* for each instruction: the function that it calls, or NULL */
	uint32_t *block_of;	    /* for each instruction */
	VEC(struct block) blocks;   /* the last has no code: all computed jumps go through it */
	uint32_t entry;		    /* the block at the entry point */
	struct indexes order; /* the blocks, each before those that it leads to, but for loops */

	/* seeds.c */
	VEC(struct seed) seeds; /* in order of instruction */
	uint32_t *first_seed;	/* for each instruction, and one more */
	struct spans in_memory; /* from code to the index of a local that is then in memory */
};

#define NO_INSTRUCTION UINT32_MAX

/* graph.c */

/* Decodes the function and finds its blocks. Returns NULL, or why it cannot. */
const char *graph_build(struct analysis *analysis);
/* The index of the first instruction that starts at or above @address, or their count. */
uint32_t instruction_from(const struct analysis *analysis, uint64_t address);
/* A bit for each register that the instruction with index @at changes. */
uint64_t registers_written(const struct analysis *analysis, uint32_t at);

/* go.c */

/* If @callee is a function of Go's runtime that takes a type as its @argument, types @result. */
void learn_go_result(struct typing *typing, const struct type *callee,
		     const struct holding *argument, struct holding *result);

/* libstdcxx.c */

/* Fills in the analysis's info for a @function that typing_knows(). */
void describe_known_function(struct analysis *analysis, const struct symbol *function);
/* If @callee steps from one node of a tree to the next, gives @result the type of that @node. */
void learn_next_node(const struct type *callee, const struct holding *node, struct holding *result);

/* seeds.c */

/* Fills in the analysis's seeds, and its index of the locals that are in memory. */
void seeds_gather(struct analysis *analysis);

/* state.c */

/* A word of the stack frame that something is known of. */
struct slot {
	int64_t offset; /* from the frame address */
	struct holding holding;
};

/* What is known at one point of the function. */
struct state {
	VEC(struct slot) slots;
	int64_t escaped; /* the lowest offset whose address has been taken; a call may change all
			    above */
	struct holding registers[]; /* as many as the arch has */
};

/* A state in which nothing is known. */
struct state *state_new(const struct arch *arch);
void state_free(struct state *state);
void state_clear(struct state *state, const struct arch *arch);
void state_copy(struct state *to, const struct state *from, const struct arch *arch);
/* Leaves in @state only what is true of @other as well. */
void state_join(struct state *state, const struct state *other, const struct arch *arch);
bool state_equal(const struct state *a, const struct state *b, const struct arch *arch);
/* The slot that starts at @offset, or NULL. */
const struct holding *state_slot(const struct state *state, int64_t offset);
void state_set_slot(struct state *state, int64_t offset, const struct holding *holding);
/* Forgets the slots that start from @low up to @high. */
void state_forget_slots(struct state *state, int64_t low, int64_t high);

/* addresses.c. @at is the index of the instruction, and @state is that just before it. */

/* What is known of @sum. */
struct holding evaluate(struct analysis *analysis, const struct state *state,
			const struct sum *sum);
/* Learns the type of the variable that @address is in, if it is an address on the stack. */
void learn_local(struct analysis *analysis, const struct state *state, uint32_t at,
		 struct holding *address);
/* What is known of the word that is loaded from @address. */
struct holding load_word(struct analysis *analysis, const struct state *state, uint32_t at,
			 const struct holding *address);
/* What the instruction touches. */
struct touch find_touch(struct analysis *analysis, const struct state *state, uint32_t at);

/* flow.c */

/* Fills in @touches, one for each instruction. Returns false if that is too much work. */
bool flow_run(struct analysis *analysis, struct touch *touches);
