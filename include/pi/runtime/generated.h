/* Generated code that its process describes, in a jitdump or a perf map. */
#pragma once

#include <pi/runtime/runtime.h>

/* Names frames from a jitdump. Those of a perf map are left to be named later, by address. */
extern const struct runtime generated_runtime;

struct generated_function {
	struct address_range extent;
	struct str label; /* as put_source_function() writes it. A perf map gives none */
	uint32_t line;	  /* of the address that was asked for, or 0 */
	/* Only a runtime that knows every way into the function gives these. */
	uint64_t constants;	   /* where its data starts, which reaches to its code */
	const uint64_t *entrances; /* where the runtime itself may enter it */
	size_t entrance_count;
};

/*
 * Finds the function that held @address at the time of @thread. For one process, those times must
 * not go back. @found is valid until the next call.
 */
bool generated_function_at(struct space *space, const struct runtime_thread *thread,
			   uint64_t address, struct generated_function *found);
