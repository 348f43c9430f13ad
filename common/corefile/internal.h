/* What the parts of the reader of core files share. */
#pragma once

#include <pi/corefile/corefile.h>

/*
 * Returns a descriptor from which the plain bytes of the core at @fd can be read in any order, or
 * -1 after reporting why not. Takes over @fd. @wait returns false to give up without a report.
 */
int core_unpack(int fd, bool (*wait)(int fd));

/* Takes in the notes in the @size bytes at @offset, as far as the file has them. */
void core_read_notes(struct core_file *core, uint64_t offset, uint64_t size);
