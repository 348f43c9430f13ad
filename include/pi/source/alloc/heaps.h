/* The heaps of a launched command and its descendants, as our preloaded library tells them. */
#pragma once

#include <poll.h>

#include <pi/source/alloc/inbox.h>

/* A process, from its fork or exec to its exit or next exec. */
struct program {
	struct heap heap;
	struct heaps *heaps;
	pid_t pid;
	bool has_own_tids; /* it is in another pid namespace, so its tids mean nothing here */
	bool is_forked;	   /* it began with its parent's memory, and not by an exec */
	bool is_replaced;  /* it has begun an exec */
	char comm[16];
	void *data; /* for the user of the heaps */

	struct inbox inbox;
	size_t applied; /* how many of the inbox's changes the heap has */
	int file;
	char *unexamined;   /* the name in its last exec, if we could not look at that file */
	bool has_successor; /* a later program of its process has loaded the library */
	uint64_t started, fork_id;
	uint64_t read_until, ended; /* times; @ended is 0 while it runs */
};

struct heaps_options {
	uint64_t period;    /* the mean bytes between samples, or 1 for every block */
	uint64_t ring_size; /* or 0 */
	bool times_blocks, times_frees;
	/* For heaps_find(). Changes are then held back, and a child has its parent's blocks. */
	bool is_for_finding;
	/* Optional. These are told of each program before its first change and after its last. */
	void (*on_start)(struct program *program, void *context);
	void (*on_end)(struct program *program, void *context);
	void *context;
};

/*
 * Sets our environment so that @command, which must not have been forked yet, loads the library.
 * Returns NULL, having reported why, if it cannot be observed. @command is NULL if there is none.
 */
struct heaps *heaps_open(char *const *command, const struct heaps_options *options);
/* Ends the programs that still run, reports what was lost, and frees @heaps, which may be NULL. */
void heaps_close(struct heaps *heaps);

/* A descriptor that wakes when a program starts. */
const struct pollfd *heaps_fd(const struct heaps *heaps);
/* When to step next, by CLOCK_MONOTONIC, so that no program has to wait for us. */
int64_t heaps_due(const struct heaps *heaps);
/* Reads what has come, and applies the changes up to @until, by CLOCK_MONOTONIC. */
void heaps_step(struct heaps *heaps, uint64_t until);
/* Ends every program, whether or not it still runs. */
void heaps_finish(struct heaps *heaps);
void heaps_each(struct heaps *heaps, void (*visit)(struct program *program, void *context),
		void *context);

/*
 * Returns the block that held @address in process @pid at @time, or NULL. Times must not go back.
 * The block is valid until the next call.
 */
const struct block *heaps_find(struct heaps *heaps, pid_t pid, uint64_t time, uint64_t address);
const struct alloc_stacks *heaps_stacks(const struct heaps *heaps);
/* Whether @object, which may be NULL, is our library, or the vDSO, where that reads the clock. */
bool heaps_is_library(const struct heaps *heaps, const struct object *object);
