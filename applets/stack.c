/* pi-stack: a row for each thread, or for each of its registers. */
#include <errno.h>

#include <pi/cli.h>
#include <pi/diag.h>
#include <pi/escape.h>
#include <pi/snapshot.h>

static bool never_stops, freezes, wants_registers;
static uint64_t depth = 1024;

static const struct flag flags[] = {
	{ 0, "no-stop", NULL, flag_bool, &never_stops,
	  "never stop a thread, at the price of some frames" },
	{ 0, "freeze", NULL, flag_bool, &freezes, "stop all threads, to see them at one instant" },
	{ 0, "regs", NULL, flag_bool, &wants_registers, "a row for each register instead" },
	{ 0, "depth", "N", flag_positive, &depth, "at most N frames (1024)" },
	{ 0 },
};

static void columns(struct columns *offered)
{
	if (wants_registers)
		columns_add(offered, "pid tid comm register addr region loc", "state held");
	else
		columns_add(offered, "pid tid comm state syscall waits_on owner loc stack",
			    "deadlock futex wchan held");
}

struct row {
	struct writer *writer;
	struct snapshot_options options;
	struct snapshot snapshot;
	const struct thread_shot *thread;
	unsigned int register_number;
};

static void put_register_field(struct buf *out, int column, const struct row *row)
{
	const struct registers *registers = &row->thread->registers;
	uint64_t value = registers->value[row->register_number];
	struct place place;

	subject_locate(&row->snapshot.subject, value, &place);
	if (column == COL_REGISTER)
		buf_add_text(out, register_name(row->register_number, registers->is_32bit));
	else if (column == COL_ADDR)
		put_hex(out, value);
	else if (column == COL_REGION)
		put_place_region(out, &place);
	else
		put_code_location(out, &row->snapshot.process, &place, value);
}

static void put_stack_field(struct buf *out, int column, const struct row *row)
{
	const struct unwind_subject *subject = &row->snapshot.subject;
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
		break;
	case COL_DEADLOCK:
		put_uint(out, thread->is_deadlocked);
		break;
	case COL_LOC:
		put_top_frame(out, &thread->frames, subject);
		break;
	case COL_STACK:
		put_stack(out, &thread->frames, subject);
		break;
	}
}

static bool field(struct buf *out, int column, void *context)
{
	const struct row *row = context;
	const struct thread_shot *thread = row->thread;

	switch (column) {
	case COL_PID:
		put_int(out, row->snapshot.process.pid);
		break;
	case COL_TID:
		put_int(out, thread->tid);
		break;
	case COL_COMM:
		put_name(out, thread->stat.comm);
		break;
	case COL_STATE:
		buf_add_char(out, thread->stat.state);
		break;
	case COL_HELD:
		put_seconds(out, thread->held);
		break;
	default:
		(wants_registers ? put_register_field : put_stack_field)(out, column, row);
	}
	/* One that had gone before we looked has no state. */
	return thread->stat.state;
}

static void list_thread(struct row *row)
{
	if (!wants_registers)
		writer_row(row->writer, field, row);
	for (row->register_number = 0; wants_registers && row->register_number < REGISTERS_MAX;
	     row->register_number++)
		if (register_is_known(&row->thread->registers, row->register_number))
			writer_row(row->writer, field, row);
}

static int visit(struct process *process, void *context)
{
	struct row *row = context;
	size_t deadlocked = 0;
	int err;

	if (process->pid == proc_self())
		return 0;
	err = snapshot_take(&row->snapshot, process, &row->options);
	if (err == -EACCES || err == -EPERM) {
		report_ptrace_refusal(process, "read the stacks of");
		return 0;
	}
	vec_foreach(thread, &row->snapshot.threads) {
		row->thread = thread;
		deadlocked += thread->is_deadlocked;
		list_thread(row);
	}
	if (deadlocked && !wants_registers && !writer_needs(row->writer, COL_DEADLOCK))
		diag_hint("process %d has %zu thread%s in a deadlock; -w deadlock=1 shows them",
			  process->pid, deadlocked, plural(deadlocked));
	return err;
}

static void run(struct cli *cli)
{
	struct row row = {
		.writer = cli->writer,
		.options = { .policy = never_stops ? STOP_NEVER
				       : freezes   ? STOP_ALL_AT_ONCE
						   : STOP_IF_NEEDED,
			     .wants_frames =
				     !wants_registers && (writer_needs(cli->writer, COL_STACK) ||
							  writer_needs(cli->writer, COL_LOC)),
			     .wants_registers = wants_registers,
			     .wants_wchan = writer_needs(cli->writer, COL_WCHAN),
			     .depth = depth },
	};

	if (never_stops && freezes)
		cli_usage_error("give --no-stop or --freeze, not both");
	if (cli_proc_is_usable())
		cli_each_target("stacks", visit, &row);
	snapshot_free(&row.snapshot);
}

const struct applet stack_applet = {
	.name = "stack",
	.summary = "show where each thread is now, and which lock it waits for",
	.synopsis = "[PID... | -]",
	.examples = "  pi-stack 4242 | pi-sym | pi-top stack       200 threads as a few stacks\n"
		    "  pi-stack 4242 -w deadlock=1 | pi-sym        who waits for whom, for ever\n"
		    "  pi-stack 4242 --regs | pi-sym               what the registers point at\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.columns = columns,
	.run = run,
};
