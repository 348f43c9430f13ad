/* From registers and a copy of the stack to the frames that it holds. No frame is invented. */
#pragma once

#include <pi/cfi.h>
#include <pi/tracker.h>

enum unwind_method { UNWIND_AUTO, UNWIND_FRAME_POINTERS, UNWIND_NONE };

/* The addresses of code, innermost first. A caller's is its return address minus one. */
struct backtrace {
	uint64_t *at;
	size_t len, cap;
	size_t in_kernel;     /* how many at the start are the kernel's */
	bool is_truncated;    /* it does not reach its root */
	bool needed_register; /* for want of one that was not known */
};

/* How to look at the address space of the stack. */
struct unwind_subject {
	struct tracker *tracker; /* NULL to take the process's space as it stands */
	struct tracked *process;
};

/* Appends frames until there are @depth. Only what has been mapped as code is taken for a frame. */
void unwind(struct backtrace *frames, const struct unwind_subject *subject,
	    struct registers registers, const struct stack_copy *stack, enum unwind_method method,
	    size_t depth);
/*
 * Replaces the contents of @frames with a sample's: those of the kernel, and then of user code,
 * from its call chain or else from its copy of the stack.
 */
void unwind_sample(struct backtrace *frames, const struct unwind_subject *subject,
		   const struct record *record, enum unwind_method method, size_t depth);
/* The same with the sampled instruction alone. */
void backtrace_of_ip(struct backtrace *frames, const struct record *record);

/* The first part of a location in the kernel of this boot. */
struct str running_kernel_label(void);
void put_kernel_location(struct buf *out, const struct tracked *process, uint64_t address);
void subject_locate(const struct unwind_subject *subject, uint64_t address, struct place *place);
/* The location of the innermost frame, and the whole stack. */
void put_top_frame(struct buf *out, const struct backtrace *frames,
		   const struct unwind_subject *subject);
void put_stack(struct buf *out, const struct backtrace *frames,
	       const struct unwind_subject *subject);

/* Whether samples from this kind of machine, as uname() names it, have registers that we know. */
bool unwind_knows_machine(const char *arch);
/* The user registers of a sample that asked for unwind_register_mask(). False if it has none. */
bool registers_from_sample(struct registers *registers, const struct record *record);
uint64_t unwind_register_mask(void);
/* Those of a thread that we trace, and that is stopped. */
bool registers_from_tracee(struct registers *registers, pid_t tid);
