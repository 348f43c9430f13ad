/* From registers and a copy of the stack to the frames that it holds. No frame is invented. */
#pragma once

#include <pi/runtime/runtime.h>
#include <pi/space/tracker.h>
#include <pi/unwind/rules.h>

/* How many bytes of stack the kernel copies for a sample, and how many frames are given. */
enum { STACK_SIZE_DEFAULT = 32 << 10, STACK_SIZE_MAX = 64 << 10, STACK_DEPTH_DEFAULT = 1024 };

enum unwind_method { UNWIND_AUTO, UNWIND_FRAME_POINTERS, UNWIND_NONE };

/* The process whose stack is unwound, and how to look up its addresses. */
struct unwind_subject {
	struct tracker *tracker; /* NULL to take the process's space as it stands */
	struct tracked *process;
	const struct runtime_thread *thread; /* NULL for native frames only */
};

/*
 * Appends the frames of @stack until there are @depth, and leaves @registers where it ended. An
 * address counts as a frame only if it is mapped as code.
 */
void unwind(struct backtrace *frames, const struct unwind_subject *subject,
	    struct registers *registers, const struct stack_copy *stack, enum unwind_method method,
	    size_t depth);
/* Makes the samples of @attr carry the user registers, and up to @stack_size bytes of stack. */
void unwind_ask_for_stack(struct perf_event_attr *attr, size_t stack_size);
/*
 * Replaces the contents of @frames with the stack of a sample. The kernel's frames come first.
 * Those of user code come from the sample's call chain, or else from its copy of the stack.
 */
void unwind_sample(struct backtrace *frames, const struct unwind_subject *subject,
		   const struct record *record, enum unwind_method method, size_t depth);
/*
 * Makes @frames, a stack of user code, end in the instruction at @ip, which ran shortly before the
 * sample. If that is in another function than the innermost frame, its callers are not known, and
 * it becomes the only frame.
 */
void backtrace_end_at(struct backtrace *frames, const struct unwind_subject *subject, uint64_t ip);
/* Replaces the contents of @frames with the kernel's part of the call chain of a sample. */
void backtrace_of_kernel(struct backtrace *frames, const struct record *record);
/* Replaces the contents of @frames with the sampled instruction alone, and marks it truncated. */
void backtrace_of_ip(struct backtrace *frames, const struct record *record);

/* The text that stands before the address in a location in the running kernel. */
struct str running_kernel_label(void);
/* Appends the location of @address in the kernel that @process ran under. */
void put_kernel_location(struct buf *out, const struct tracked *process, uint64_t address);
/* Finds what @address lies in, through the subject's tracker if it has one. */
void subject_locate(const struct unwind_subject *subject, uint64_t address, struct place *place);
/* Appends the location of the innermost frame, if there is one. */
void put_top_frame(struct buf *out, const struct backtrace *frames,
		   const struct unwind_subject *subject);
/* Appends all frames as the stack column has them, outermost first. */
void put_stack(struct buf *out, const struct backtrace *frames,
	       const struct unwind_subject *subject);

/*
 * Reads the user registers of a sample of @process. Returns false if the sample has none, or we do
 * not know its processor.
 */
bool registers_from_sample(struct registers *registers, const struct tracked *process,
			   const struct record *record);
