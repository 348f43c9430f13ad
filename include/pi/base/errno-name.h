/* The names of the errors that system calls return. */
#pragma once

/* No error above this has a name. */
enum { ERRNO_NAMED_MAX = 514 };

/* Returns a name such as "ENOENT", or NULL if @error has none. */
const char *errno_name(int error);
