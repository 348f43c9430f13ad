/*
 * Putting Python's frames among the native ones. Each call of the interpreter's loop stands for a
 * run of Python frames. From 3.11 such a call keeps a mark in its own stack frame, whose address
 * says which it is. Before that each has one Python frame, and they are counted.
 */
#include "internal.h"

struct merge {
	struct python *python;
	struct runtime_walk *walk;
	bool is_cut;	     /* the chain lacks its oldest frames */
	size_t next;	     /* the first native frame that has not been passed */
	bool is_past_python; /* a Python frame has been added */
};

static bool is_loop(const struct python *python, const struct frame *frame)
{
	return range_has(python->code.loop, frame->address) ||
	       range_has(python->code.cold_loop, frame->address);
}

static size_t count_loops(const struct python *python)
{
	size_t count = 0;

	vec_foreach(frame, &python->native)
		count += is_loop(python, frame);
	return count;
}

static bool has_name_with(const struct merge *merge, const struct frame *frame, const char *prefix)
{
	struct symbol symbol;
	struct place place;

	space_locate(merge->walk->space, frame->address, &place);
	return place.object && !place.is_file_offset &&
	       elf_file_symbol(place.object->file, place.value, &symbol) &&
	       str_starts(symbol.name, prefix);
}

/* Whether @frame only passes a call on between Python frames, or leads to the first. */
static bool is_glue(const struct merge *merge, const struct frame *frame)
{
	const struct python *python = merge->python;

	if (!range_has(python->code.object, frame->address) || is_loop(python, frame))
		return false;
	/* Some builds of 3.14 have a function for each instruction, which the loop calls. */
	if (!merge->is_past_python)
		return python->layout.minor >= 14 && has_name_with(merge, frame, "_TAIL_CALL_");
	return !python->code.is_embedded || has_name_with(merge, frame, "Py") ||
	       has_name_with(merge, frame, "_Py");
}

/* Adds the native frames before @end. The thread's root stays, whoever's it is. */
static void pass_native_frames(struct merge *merge, size_t end)
{
	const struct python *python = merge->python;
	struct backtrace *frames = merge->walk->frames;

	for (; merge->next < end; merge->next++)
		if (!is_glue(merge, &python->native.at[merge->next]) ||
		    (merge->next + 1 == python->native.len && !frames->is_truncated))
			vec_push(frames, python->native.at[merge->next]);
}

/* The index of the native frame that has @anchor, or their count if none that is left has. */
static size_t find_call(const struct merge *merge, uint64_t anchor)
{
	const struct python *python = merge->python;
	size_t at = merge->next;

	for (; at < python->native.len; at++) {
		const struct frame *frame = &python->native.at[at];
		uint64_t end = at + 1 < python->native.len ? frame[1].sp : 0;

		if (anchor == PYTHON_ANCHOR_UNKNOWN || !anchor || !frame->sp || !end
			    ? is_loop(python, frame)
			    : frame->sp <= anchor && anchor < end)
			break;
	}
	return at;
}

static bool add_python_frame(struct merge *merge, const struct python_entry *entry,
			     uint64_t address)
{
	struct python_function *function;

	if (!entry->code)
		return true;
	function = python_function_of(merge->python, &merge->walk->remote, entry);
	if (!function)
		return false;
	if (!function->is_hidden)
		backtrace_add_source(merge->walk->frames, address, buf_str(&function->label),
				     python_line(merge->python, function, entry->position));
	return true;
}

/* Adds the @count frames of one call of the interpreter, after the native frames below it. */
static bool add_call(struct merge *merge, const struct python_entry *entries, size_t count)
{
	const struct python *python = merge->python;
	uint64_t anchor = entries[count - 1].anchor, address = 0;
	size_t at = find_call(merge, anchor);

	if (at < python->native.len) {
		address = python->native.at[at].address;
		/* Frame pointers skip functions, and may so give the loop's place to its callee. */
		pass_native_frames(merge, at + !range_has(python->code.object, address));
		merge->next = at + 1;
	} else if (merge->walk->frames->is_truncated) {
		pass_native_frames(merge, at);
	} else {
		return false;
	}
	merge->is_past_python = true;
	for (size_t i = 0; i < count; i++)
		if (!add_python_frame(merge, &entries[i], address))
			return false;
	return anchor || merge->is_cut;
}

/* Returns false if the chain does not fit the native stack, or one of its functions has gone. */
static bool add_calls(struct merge *merge)
{
	const struct python *python = merge->python;
	struct backtrace *frames = merge->walk->frames;

	/* The newest call has no frame while it begins and ends. */
	if (python->layout.minor <= 10 && !frames->is_truncated && !merge->is_cut &&
	    count_loops(python) == python->chain.len + 1)
		pass_native_frames(merge, find_call(merge, PYTHON_ANCHOR_UNKNOWN) + 1);
	for (size_t first = 0, last = 0; last < python->chain.len; last++) {
		if (!python->chain.at[last].anchor && last + 1 < python->chain.len)
			continue;
		if (!add_call(merge, &python->chain.at[first], last + 1 - first))
			return false;
		first = last + 1;
	}
	if (merge->is_cut)
		frames->is_truncated = true;
	else
		pass_native_frames(merge, python->native.len);
	return true;
}

/* Keeps the chain in @record. Returns whether it is cut. */
static bool take_chain(struct python *python, struct str record)
{
	struct capture_head head;

	python->chain.len = 0;
	if (record.len < sizeof(head))
		return false;
	memcpy(&head, record.ptr, sizeof(head));
	record = str_skip(record, sizeof(head));
	python->chain.len = record.len / sizeof(*python->chain.at);
	vec_reserve(&python->chain, python->chain.len + 1);
	memcpy(python->chain.at, record.ptr, python->chain.len * sizeof(*python->chain.at));
	return head.kind == PYTHON_CUT_CHAIN;
}

void python_merge(void *state, struct runtime_walk *walk)
{
	struct python *python = state;
	struct merge merge = { .python = python, .walk = walk };
	struct backtrace *frames = walk->frames;
	struct str record = walk->thread->captured;

	if (!record.len && walk->thread->is_at_rest) {
		python->captured.len = 0;
		python_capture(python, &walk->remote, walk->thread, &python->captured);
		record = buf_str(&python->captured);
	}
	merge.is_cut = take_chain(python, record);
	python->native.len = 0;
	for (size_t i = frames->in_kernel; i < frames->len; i++)
		vec_push(&python->native, frames->at[i]);
	frames->len = frames->in_kernel;
	python->missed_frames = false;
	if (!python->chain.len || !add_calls(&merge)) {
		frames->len = frames->in_kernel;
		vec_foreach(frame, &python->native)
			vec_push(frames, *frame);
		/* Where the loop has no symbol, any frame might be its. */
		python->missed_frames =
			count_loops(python) || python->code.loop.start == python->code.loop.end;
	}
	python_trim_functions(python);
}
