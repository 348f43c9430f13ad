/* What the files of Go's runtime share. */
#pragma once

#include <pi/runtime/capture.h>
#include <pi/runtime/goroutines.h>

/* Where the members of a goroutine's record are, in bytes. */
struct g_layout {
	uint64_t size;
	uint64_t saved, syscall_sp, syscall_pc, status, id, reason;
	/* These two are 0 if they are not known. */
	uint64_t saved_link; /* from @saved */
	uint64_t running;    /* in a thread's record: the address of its goroutine's */
};

/* A process of Go. */
struct go {
	struct elf_file *file; /* it belongs to the process's space */
	const struct arch *arch;
	uint64_t bias;
	struct address_range special; /* the ELF addresses of all functions that change stacks */
	struct idmap callers;	      /* what go_missing_caller() has found */
	uint64_t missed_call;	      /* what go_missed_call() returns */
	struct idmap calls;	      /* by thread, what is known of its call to C */
	struct idmap standings;	      /* what go_standing_at() has found, plus 1 */
	struct g_layout layout; /* for go_find_saved_chain(). Its size is 0 until it is read */
	bool has_tried_layout;
};

/* The return addresses in a chain of frame pointers, innermost first. */
struct returns {
	uint64_t *at;
	size_t len, cap;
};

/* code.c. These addresses are ELF addresses. */

/* An address that an instruction names. */
struct reference {
	uint64_t target;
	uint64_t next; /* the address of the next instruction */
	bool is_call;
};

struct references {
	struct reference *at;
	size_t len, cap;
};

/* Replaces @found with the references that @function makes, in the order of its code. */
void go_references(const struct go *go, const struct symbol *function, struct references *found);
/*
 * A chain of frame pointers passes over the caller of a function that has no frame. The function at
 * @frameless has called the code at @inner, or that is 0, and the chain goes on to the return
 * address @outer. Returns the missing return address, or else the start of its function, or else 0.
 */
uint64_t go_missing_caller(struct go *go, uint64_t frameless, uint64_t inner, uint64_t outer);

/* Where a function that changes stacks stands, on a processor with a link register. */
enum standing {
	STANDING_UNKNOWN,
	STANDING_AT_HOME,
	STANDING_FRAMELESS, /* it is at home, and has dropped its frame */
	STANDING_AWAY,	    /* on another stack, with the frame pointer of its own frame */
	STANDING_SAVED,	    /* on another stack, and its goroutine's record says where it left */
};

/* Reads off the code of @function where that stands at @address. */
enum standing go_standing_at(struct go *go, const struct symbol *function, uint64_t address);

/* chain.c */

/* Finds the chain that starts at the present frame pointer, as it was at the time of the stack. */
void go_find_chain(struct go *go, struct runtime_walk *walk, struct returns *chain);
/* Finds the callers of a function that is STANDING_AWAY, and whose frame has @size. */
void go_find_linked_chain(struct go *go, struct runtime_walk *walk, int32_t size,
			  struct returns *chain);
/* Finds the callers of a function that is STANDING_SAVED, and whose frame has @size. */
void go_find_saved_chain(struct go *go, struct runtime_walk *walk, int32_t size,
			 struct returns *chain);
void go_forget_calls(struct go *go);

/* types.c */

/* Reads @layout from the description at @type. Returns false if that is of some other type. */
bool go_read_type(struct remote *remote, uint64_t type, struct g_layout *layout);
/* Reads @layout from the description of types that the program has for its own collector. */
bool go_read_layout(const struct go *go, struct remote *remote, struct g_layout *layout);

/* goroutines.c */

struct listing {
	const struct go *go;
	struct remote remote;
	struct g_layout layout;
	uint64_t reasons; /* the address of Go's words for each reason to wait, or 0 */
	struct buf record, again, stack, reason;
};

/* Reads the record at @g, and its stack. Returns false if it is not of a live goroutine. */
bool go_read_goroutine(struct listing *listing, uint64_t g, struct goroutine *goroutine);
void go_free_listing(struct listing *listing);
