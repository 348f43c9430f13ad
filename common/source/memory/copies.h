/* Generated functions, copied from live memory into files that a decoder takes like any other. */
#pragma once

#include <pi/runtime/generated.h>

/* It is empty when zeroed. */
struct code_copies {
	struct idmap copies; /* by process and start */
	size_t size;	     /* of their bytes */
};

/* The generated function that a sample is in. */
struct sampled_function {
	struct space *space;
	const struct runtime_thread *thread;
	struct generated_function function;
};

/*
 * Finds the generated function that held @address at the time of the sample, by what its runtime,
 * a jitdump or a perf map says. @sampled has the first two members set.
 */
bool sampled_function_find(struct sampled_function *sampled, uint64_t address);
/*
 * Returns a file that has the code of @sampled at its own addresses, or NULL if the code around
 * @address may have changed since the sample. The file lasts until the next call.
 */
struct elf_file *code_copy_of(struct code_copies *copies, const struct sampled_function *sampled,
			      pid_t pid, const struct arch *arch, uint64_t address);
void code_copies_free(struct code_copies *copies);
