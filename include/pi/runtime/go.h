/*
 * The table of functions that a Go program keeps for its own runtime, and that stripping therefore
 * leaves. It is understood from Go 1.18 on. Addresses are ELF addresses, and all text belongs to
 * the file.
 */
#pragma once

#include <pi/arch/step.h>
#include <pi/elf/elf.h>

/* The names of the functions in the table of @file. Returns NULL if it has no table. */
const struct symbols *go_symbols(struct elf_file *file);
/* Finds the function that holds @address. */
bool go_function_at(struct elf_file *file, uint64_t address, struct symbol *found);
/* Finds the first function that has @name. It reads the table from its start. */
bool go_function_named(struct elf_file *file, struct str name, struct symbol *found);
/* Roughly, the bytes that have been read from @file for its table. */
size_t go_table_size(const struct elf_file *file);
/* Finds the place in the source, within the innermost inlined function. */
bool go_line(struct elf_file *file, uint64_t address, struct str *path, uint32_t *line);
/*
 * Returns the name of the innermost function that is inlined at @address, and moves @address to
 * where that was called. Returns NULL if none is.
 */
const char *go_leave_inlined(struct elf_file *file, uint64_t *address);

enum go_frame_kind {
	GO_FRAME_CALLED,
	GO_FRAME_INJECTED,  /* a signal handler made it look called, from any instruction */
	GO_FRAME_SWITCHING, /* it may have changed stacks, so its size leads nowhere */
	GO_FRAME_DETACHED,  /* its caller is on another stack, and nothing leads there */
	GO_FRAME_GROWING,   /* it leaves its goroutine for good, to grow its stack or preempt it */
	GO_FRAME_ROOT,
};

struct go_frame {
	enum go_frame_kind kind;
	int32_t size; /* how far the function has moved the stack pointer since its entry */
};

/* Describes the frame of the function at @address. Returns false if the table does not. */
bool go_frame_at(struct elf_file *file, uint64_t address, struct go_frame *frame);
/* Steps over @frame by its size. The arch of @registers must have a link register. */
enum step_result go_step_linked(struct go_frame frame, const struct stack_copy *stack,
				struct registers *registers);
/* Finds a range that holds every function that changes stacks. Returns false if there is none. */
bool go_special_range(struct elf_file *file, struct address_range *range);
