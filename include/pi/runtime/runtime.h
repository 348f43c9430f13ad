/*
 * Language runtimes, each as a table of operations that the walk of a stack consults. What they
 * learn of a process is kept in its space, and so ends at its exec or exit.
 */
#pragma once

#include <pi/arch/step.h>
#include <pi/runtime/backtrace.h>
#include <pi/runtime/remote.h>
#include <pi/space/space.h>

enum runtime_mode { RUNTIME_AUTO, RUNTIME_NONE, RUNTIME_STOP };

/* The words of --runtime, by mode and then NULL. */
extern const char *const runtime_mode_names[];

/* The thread whose stack is walked. */
struct runtime_thread {
	pid_t tid, inner_tid; /* the second as its own pid namespace counts, or 0 */
	uint64_t time;	      /* when its stack was copied, by the records' clock. 0 for just now */
	bool is_at_rest;      /* it has not run since then, so its memory is still as it was */
	struct str captured;  /* what was captured of it at that time, or nothing */
	/* Reads a process that is not live, as from a core file. NULL to read thread @tid. */
	remote_reader *read;
	void *context;
};

/* An object whose code a process has mapped. It is valid only during the call. */
struct runtime_load {
	const char *path;
	struct elf_file *file;
	uint64_t bias; /* what the loader added to the file's addresses */
	pid_t pid;
};

/* One walk of one stack. */
struct runtime_walk {
	struct backtrace *frames;
	struct registers *registers; /* of the present frame */
	const struct stack_copy *stack;

	/* Set by runtimes_begin_walk(). */
	struct space *space;
	const struct runtime_thread *thread;
	struct remote remote; /* the process as it is now, which is later than the stack's copy */

	/* The present frame. */
	uint64_t address; /* its instruction pointer, less one if it has called */
	const struct place *place;
	bool has_called; /* false for the innermost frame, and for one that a signal interrupted */
};

/* Only recognise() and release() are required. */
struct runtime {
	/* Whether what it reads after a sample soon goes stale, so that samples must not wait. */
	bool is_urgent;
	/*
	 * Returns the state of a process if @load is this runtime, or else NULL. It is asked once
	 * for each object that has a frame, and for all objects once there is a frame in generated
	 * code. The runtime may not have started yet, so its tables are best read on first use.
	 * A file that it has declined may not be offered again, in any process.
	 */
	void *(*recognise)(const struct runtime_load *load);
	void (*release)(void *state);
	/*
	 * Steps over the present frame, and names it: adds a frame for each function that is active
	 * there, innermost first, turns the registers into the caller's, and sets @result. Returns
	 * false, with nothing changed, to leave the frame to the unwind tables.
	 */
	bool (*step)(void *state, struct runtime_walk *walk, enum step_result *result);
	/*
	 * Appends to @out the frames that a thread keeps off its stack. The thread is not running.
	 * The bytes come back as the thread's @captured.
	 */
	void (*capture)(void *state, struct remote *remote, const struct runtime_thread *thread,
			struct buf *out);
	/* Rewrites the frames once the walk has ended. */
	void (*finish)(void *state, struct runtime_walk *walk);
};

/* Prepares @walk, whose first group is filled in. If @thread is NULL, no runtime takes part. */
void runtimes_begin_walk(struct runtime_walk *walk, struct space *space,
			 const struct runtime_thread *thread);
/* Offers the frame at @address to the process's runtimes. Returns whether one stepped over it. */
bool runtimes_step(struct runtime_walk *walk, uint64_t address, const struct place *place,
		   bool has_called, enum step_result *result);
void runtimes_end_walk(struct runtime_walk *walk);

/* Looks for runtimes in every object that @space has mapped, unless none is new. */
void runtimes_search(struct space *space);
/* Replaces @out with what the runtimes found in @space capture of @thread, which is not running. */
void runtimes_capture(struct space *space, const struct runtime_thread *thread, struct buf *out);
/* Whether an urgent runtime has been found in @space. */
bool runtimes_are_urgent(const struct space *space);
/* The state that @runtime has for the process of @space, or NULL if it has not been found there. */
void *runtime_state(const struct space *space, const struct runtime *runtime);
/* The memory of the process of @thread, with a full budget. */
struct remote runtime_remote(const struct space *space, const struct runtime_thread *thread);

/* Prints a note, unless one with the same text has been printed before. */
PRINTF_LIKE(1, 2) void runtime_note_once(const char *format, ...);
