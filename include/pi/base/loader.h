/* Libraries that are loaded only when they are needed. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

/* Sets the pointer at @function, or returns false. ISO C has no cast from dlsym()'s result. */
static inline bool bind_function(void *library, const char *name, void *function)
{
	void *address = dlsym(library, name);

	memcpy(function, &address, sizeof(address));
	return address;
}
