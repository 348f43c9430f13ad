/*
 * A sleeping thread's frames in the kernel. /proc gives them as names and offsets, which kallsyms
 * turns back into addresses. A frame whose address stays unknown keeps its name.
 */
#include <errno.h>
#include <fcntl.h>

#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/sym/kernel.h>

#include "internal.h"

struct kernel_frame {
	struct str name, module;
	uint64_t offset, size;
};

/* "[<0>] fuse_lookup+0x6b/0x170 [fuse]". A stack's end may be marked with a bare number. */
static bool parse_frame(struct str line, struct kernel_frame *frame)
{
	struct str place;

	str_word(&line);
	place = str_word(&line);
	frame->module = str_word(&line);
	frame->name = str_cut(&place, '+');
	return parse_hex(str_cut(&place, '/'), &frame->offset) && parse_hex(place, &frame->size);
}

/*
 * Static functions may share a name, and then only their sizes tell them apart. Returns 0 if not.
 */
static uint64_t find_function(const struct symbols *symbols, const struct kernel_frame *frame)
{
	size_t namesakes = 0, of_same_size = 0;
	uint64_t address = 0;

	vec_foreach(symbol, &symbols->all) {
		if (!str_equal(symbol->name, frame->name) ||
		    !str_equal(kernel_symbol_owner(symbol), frame->module))
			continue;
		of_same_size += symbol->size == frame->size;
		if (!namesakes++ || symbol->size == frame->size)
			address = symbol->address;
	}
	return namesakes == 1 || of_same_size == 1 ? address : 0;
}

/* Every frame is a return address, so its location is one less. Returns 0 if it is not known. */
static uint64_t address_of(struct kernel_stacks *kernel, struct str line,
			   const struct kernel_frame *frame)
{
	uint64_t *known = dict_get(&kernel->addresses, line), start;

	if (known)
		return *known;
	if (!kernel->symbols)
		kernel->symbols = kernel_symbols_read();
	start = find_function(kernel->symbols, frame);
	known = (void *)dict_enter(&kernel->addresses, line, sizeof(*known))->value;
	*known = start ? start + frame->offset - (frame->offset != 0) : 0;
	return *known;
}

static void report_refusal(struct kernel_stacks *kernel, int err)
{
	if (kernel->is_refused)
		return;
	kernel->is_refused = true;
	diag_skip("the kernel's frames are left out: %s. -o +wchan still gives the function that "
		  "a thread sleeps in",
		  err == -ENOENT ? "this kernel lacks CONFIG_STACKTRACE"
				 : "they take CAP_SYS_ADMIN on the host; run as root");
}

void kernel_stack_read(struct kernel_stacks *kernel, struct process *task,
		       struct thread_shot *thread, size_t depth)
{
	VEC(struct str) lines = { 0 };
	struct kernel_frame frame;
	uint64_t address = 0;
	int err = process_check_error(task, file_read(task->dir, "stack", &kernel->text));

	if (err == -EACCES || err == -EPERM || err == -ENOENT)
		report_refusal(kernel, err);
	for (struct str rest = buf_str(&kernel->text); !err && rest.len && lines.len < depth;) {
		struct str line = str_cut(&rest, '\n');

		if (parse_frame(line, &frame))
			vec_push(&lines, line);
	}
	for (size_t i = lines.len; i--;) {
		bool follows_location = address;

		parse_frame(lines.at[i], &frame);
		address = address_of(kernel, lines.at[i], &frame);
		if (thread->kernel.text.len)
			buf_add_char(&thread->kernel.text, ';');
		if (address && !follows_location)
			buf_add(&thread->kernel.text, running_kernel_label());
		if (address)
			put_location_value(&thread->kernel.text, address, false);
		else
			put_frame_name(&thread->kernel.text, frame.name);
	}
	thread->kernel.count = lines.len;
	thread->kernel.innermost = address;
	vec_free(&lines);
}

void kernel_stacks_free(struct kernel_stacks *kernel)
{
	symbols_free(kernel->symbols);
	dict_clear(&kernel->addresses, NULL);
	buf_free(&kernel->text);
}
