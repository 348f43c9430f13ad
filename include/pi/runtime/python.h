/* CPython's frames, which it keeps on the heap, and its global lock. */
#pragma once

#include <pi/runtime/python-records.h>
#include <pi/runtime/runtime.h>

extern const struct runtime python_runtime;

/* The layout of the CPython that has been found in @space, or NULL if there is no known one. */
struct python_layout *python_layout_of(const struct space *space);
/* Tells the CPython in @space, if any, of the code object that BPF has sent as @record. */
void python_learn_code(struct space *space, struct str record);
/* Whether the last walk in @space met the interpreter at work, but has none of its frames. */
bool python_frames_were_missed(const struct space *space);

/* A thread has one of these ids, as its own pid namespace counts. The others are no thread's. */
struct python_thread_ids {
	pid_t candidates[3];
};

bool python_thread_is(const struct python_thread_ids *ids, pid_t inner_tid);

/* A global interpreter lock. A process has one, or one for each of its interpreters. */
struct python_gil {
	struct address_range memory;	 /* those that wait for it do so at an address in here */
	struct python_thread_ids holder; /* zeroed if it is free */
};

struct python_gils {
	struct python_gil *at;
	size_t len, cap;
};

/* Replaces @gils with those of the CPython in @space. @thread is any through which to read. */
void python_find_gils(const struct space *space, const struct runtime_thread *thread,
		      struct python_gils *gils);
