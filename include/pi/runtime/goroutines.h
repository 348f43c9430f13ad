/* A running Go program of version 1.18 or later: its goroutines, and its changes of stack. */
#pragma once

#include <pi/runtime/go.h>
#include <pi/runtime/runtime.h>

/* Follows a thread's stack from the runtime's own stack, or from C, back to its goroutine. */
extern const struct runtime go_runtime;

/*
 * If the last walk in @space needed BPF to find the goroutine behind a change of stack, returns
 * where that program is to look, as go.bpf.h describes. Otherwise, or if it has been asked already,
 * returns 0.
 */
uint64_t go_missed_call(const struct space *space);

struct goroutine {
	uint64_t id;
	struct str state; /* in Go's own words, such as "running" or "chan receive" */
	bool has_thread;  /* it is running, or in a system call or in C */
	struct address_range stack;
	/*
	 * Unless it is running or would not keep still: where it stopped, and its stack from there.
	 */
	uint64_t ip;
	uint64_t link;	 /* its link register, or 0 */
	bool has_called; /* so that @ip is a return address */
	struct stack_copy copy;
};

/*
 * Passes each goroutine of the process of @space to @take, until that returns false. @thread is any
 * of its threads. Returns NULL, or why they cannot be listed.
 */
const char *goroutines_each(struct space *space, const struct runtime_thread *thread,
			    bool (*take)(const struct goroutine *goroutine, void *context),
			    void *context);
