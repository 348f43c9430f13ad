#include <pi/base/escape.h>
#include <pi/base/signal-name.h>
#include <pi/rows/thread.h>

void thread_columns(struct columns *offered, bool of_registers, bool of_cores)
{
	if (of_registers) {
		columns_add(offered, "pid tid comm register addr region loc",
			    "state held signal path");
		return;
	}
	columns_add(offered, of_cores ? "pid tid comm signal" : "pid tid comm state", "");
	columns_add(offered, "syscall waits_on owner loc stack",
		    "deadlock futex wchan held gil state signal addr path");
}

struct row {
	const struct snapshot *snapshot;
	const struct thread_shot *thread;
	bool is_register;
	unsigned int register_number;
};

/* A core's first thread is the one that took its signal. */
static bool took_signal(const struct row *row)
{
	const struct snapshot *snapshot = row->snapshot;

	return snapshot->core && snapshot->core->signal && row->thread == snapshot->threads.at;
}

static void put_register_field(struct buf *out, int column, const struct row *row)
{
	const struct registers *registers = &row->thread->registers;
	uint64_t value = registers->value[row->register_number];
	struct place place;

	subject_locate(&row->snapshot->subject, value, &place);
	if (column == COL_REGISTER)
		buf_add_text(out, registers->arch->register_names[row->register_number]);
	else if (column == COL_ADDR)
		put_hex(out, value);
	else if (column == COL_REGION)
		put_place_region(out, &place);
	else
		put_code_location(out, &row->snapshot->process, &place, value);
}

static void put_whole_stack(struct buf *out, const struct row *row)
{
	const struct thread_shot *thread = row->thread;
	size_t start = out->len;

	put_stack(out, &thread->frames, &row->snapshot->subject);
	if (out->len > start && thread->kernel.count)
		buf_add_char(out, ';');
	buf_add(out, buf_str(&thread->kernel.text));
}

static void put_stack_field(struct buf *out, int column, const struct row *row)
{
	const struct unwind_subject *subject = &row->snapshot->subject;
	const struct thread_shot *thread = row->thread;
	struct place place;

	switch (column) {
	case COL_SYSCALL:
		buf_add(out, buf_str(&thread->syscall));
		break;
	case COL_WCHAN:
		buf_add(out, buf_str(&thread->wchan));
		break;
	case COL_FUTEX:
		if (thread->futex)
			put_hex(out, thread->futex);
		break;
	case COL_WAITS_ON:
		subject_locate(subject, thread->futex, &place);
		put_place_location(out, &place);
		break;
	case COL_OWNER:
		if (thread->owner)
			put_int(out, thread->owner->tid);
		else if (thread->file_lock_owner)
			put_int(out, thread->file_lock_owner);
		break;
	case COL_DEADLOCK:
		put_uint(out, thread->is_deadlocked);
		break;
	case COL_GIL:
		if (row->snapshot->gils.len)
			put_uint(out, thread->holds_gil);
		break;
	case COL_LOC:
		if (thread->kernel.innermost)
			put_kernel_location(out, subject->process, thread->kernel.innermost);
		else if (!thread->kernel.count)
			put_top_frame(out, &thread->frames, subject);
		break;
	case COL_STACK:
		put_whole_stack(out, row);
		break;
	case COL_ADDR:
		if (took_signal(row) && row->snapshot->core->has_fault_address)
			put_hex(out, row->snapshot->core->fault_address);
		break;
	}
}

static bool field(struct buf *out, int column, void *context)
{
	const struct row *row = context;
	const struct thread_shot *thread = row->thread;

	switch (column) {
	case COL_PID:
		if (row->snapshot->process.pid)
			put_int(out, row->snapshot->process.pid);
		break;
	case COL_TID:
		put_int(out, thread->tid);
		break;
	case COL_COMM:
		put_name(out, thread->stat.comm);
		break;
	case COL_STATE:
		if (thread->stat.state)
			buf_add_char(out, thread->stat.state);
		break;
	case COL_SIGNAL:
		if (took_signal(row))
			put_signal(out, row->snapshot->core->signal);
		break;
	case COL_PATH:
		put_text(out, str_from(row->snapshot->core_path));
		break;
	case COL_HELD:
		put_seconds(out, thread->held);
		break;
	default:
		(row->is_register ? put_register_field : put_stack_field)(out, column, row);
	}
	/* One that had gone before we looked has no state. */
	return thread->stat.state || row->snapshot->core;
}

void thread_rows_write(struct writer *writer, const struct snapshot *snapshot,
		       const struct thread_shot *thread, bool of_registers)
{
	const struct registers *registers = &thread->registers;
	struct row row = { .snapshot = snapshot, .thread = thread, .is_register = of_registers };

	if (!of_registers) {
		writer_row(writer, field, &row);
		return;
	}
	for (; row.register_number < registers->arch->register_count; row.register_number++)
		if (register_is_known(registers, row.register_number))
			writer_row(writer, field, &row);
}
