/* What the sources need of the machine's instruction set. x86-*.c provide it. */
#pragma once

#include <pi/ibs.h>
#include <pi/space.h>

struct amd_cpu arch_amd_cpu(void);

/*
 * For an interrupt at @address of @object: the access that the thread was last waiting for.
 * Returns false if there is no telling which instruction ran last.
 */
bool arch_access_before(struct object *object, uint64_t address, const struct record *record,
			struct access *access);
/* For a page fault at @address: adds to @access what the instruction says of it. */
void arch_describe_fault(struct object *object, uint64_t address, const struct record *record,
			 struct access *access);
