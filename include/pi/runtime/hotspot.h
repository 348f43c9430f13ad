/* The frames of HotSpot, the virtual machine of OpenJDK. */
#pragma once

#include <pi/runtime/generated.h>

extern const struct runtime hotspot_runtime;

/*
 * Finds the compiled method whose code held @address at the time of @thread. The label and the line
 * are those of the innermost method that is inlined there. @found is valid until the next call.
 */
bool hotspot_function_at(struct space *space, const struct runtime_thread *thread, uint64_t address,
			 struct generated_function *found);
