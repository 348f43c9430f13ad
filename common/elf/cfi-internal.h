/* What the two halves of unwinding share: cached plain rules, and the rare ones that need DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include <pi/cfi.h>

/* Follows every rule that @frame has. */
enum step_result cfi_step_in_full(Dwarf_Frame *frame, const struct stack_copy *stack,
				  struct registers *registers);
