/* An operand that is an address or the name of something in a live process. */
#pragma once

#include <pi/proc/proc.h>

/*
 * @size is that of the symbol, or 0. What starts with a digit is an address; "face" is one only if
 * nothing has that name. Reports a failure.
 */
bool operand_resolve(struct str operand, pid_t pid, uint64_t *address, uint64_t *size);
