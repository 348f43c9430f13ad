/*
 * The distinct stacks that blocks were allocated at. Each has a number, and outlives its process.
 */
#pragma once

#include <pi/base/hash.h>

/* It is empty when zeroed. */
struct alloc_stacks {
	struct dict frames; /* locations */
	struct dict stacks; /* arrays of the numbers of frames, innermost first */
};

/* The outermost frame of a stack that could not be followed to its end. */
#define FRAME_TRUNCATED UINT32_MAX

/*
 * Returns the number of the frame at @location, whose first @object_length bytes name its object.
 */
uint32_t alloc_stacks_add_frame(struct alloc_stacks *stacks, struct str location,
				size_t object_length);
/* Returns the number of the stack that has the @count @frames, innermost first. */
uint32_t alloc_stacks_add(struct alloc_stacks *stacks, const uint32_t *frames, size_t count);
bool alloc_stacks_is_truncated(const struct alloc_stacks *stacks, uint32_t stack);
/* Appends @stack as the stack column has it. */
void put_alloc_stack(struct buf *out, const struct alloc_stacks *stacks, uint32_t stack);
/* Appends the location of the innermost frame of @stack, if it has one. */
void put_alloc_location(struct buf *out, const struct alloc_stacks *stacks, uint32_t stack);
void alloc_stacks_free(struct alloc_stacks *stacks);
