/* The frames of one stack. */
#pragma once

#include <pi/base/location.h>

enum frame_kind {
	FRAME_NATIVE, /* known by its address alone */
	FRAME_SOURCE, /* named by a language's runtime */
};

struct frame {
	uint64_t address; /* of machine code. A caller's is its return address minus one */
	uint64_t sp;	  /* its stack pointer, or 0 if that is not known */
	enum frame_kind kind;
	/* Only for FRAME_SOURCE: its line, and where its function is in the backtrace's text. */
	uint32_t line, text_at, text_len;
};

/* Frames, innermost first. It is empty when zeroed. */
struct backtrace {
	struct frame *at;
	size_t len, cap;
	struct buf text;
	size_t in_kernel;     /* how many at the start are the kernel's */
	bool is_truncated;    /* the outermost frames are missing */
	bool needed_register; /* they are missing because a register was not known */
};

static inline void backtrace_add(struct backtrace *frames, uint64_t address, uint64_t sp)
{
	vec_push(frames, (struct frame){ .address = address, .sp = sp });
}

/*
 * Adds a frame that a runtime has named. @function is what put_source_function() wrote, and is
 * copied. @address is that of the machine code which runs the frame. @line is 0 if it is unknown.
 */
void backtrace_add_source(struct backtrace *frames, uint64_t address, struct str function,
			  uint32_t line);
/* Gives a name, as backtrace_add_source() does, to a @frame that is already among @frames. */
void backtrace_name(struct backtrace *frames, struct frame *frame, struct str function,
		    uint32_t line);
/* Appends the source location of @frame, which is one of @frames. */
void put_source_frame(struct buf *out, const struct backtrace *frames, const struct frame *frame);
/* Drops the frames beyond the innermost @depth, and then marks @frames as truncated. */
void backtrace_limit(struct backtrace *frames, size_t depth);
/* Makes @frames empty, and keeps its memory. */
void backtrace_clear(struct backtrace *frames);
void backtrace_free(struct backtrace *frames);
