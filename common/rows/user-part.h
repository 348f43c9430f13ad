/* What is left of a stack without the kernel's frames. */
#pragma once

#include <pi/base/location.h>
#include <pi/sym/sym.h>

/* What stands for the name and the stack of a sample that has no user part. */
#define ALL_KERNEL "[kernel]"

struct user_part {
	struct str stack;
	struct location entry; /* its innermost frame; the path is empty if there is none */
	bool omits_user_frames;
};

/*
 * Also leaves out the few functions through which glibc, from 2.41, makes every call that can
 * block. They would hide which call it was. The result points into @stack.
 */
struct user_part user_part_of(struct str stack, struct symbolizer *symbolizer,
			      const struct origin *origin);
bool location_is_in_kernel(const struct location *location);
