/* Trace Event JSON: a slice for each process, and an instant for each row but its exit. */
#include <pi/base/escape.h>
#include <pi/report/lives.h>

/* Linux has no pid this high, so the machine's number can go above it. */
#define PID_BITS 22

struct trace {
	struct document document;
	struct lives lives;
	int signal_at, target_at;
	bool has_begun;
	struct buf text;
};

static bool begin_table(struct document *document, const struct input *input)
{
	struct trace *trace = (struct trace *)document;

	trace->signal_at = find_column(input, COL_SIGNAL);
	trace->target_at = find_column(input, COL_TARGET);
	return lives_begin_table(&trace->lives, input);
}

static void begin_item(struct trace *trace)
{
	buf_add_text(&trace->document.out, trace->has_begun ? ",\n" : "{\"traceEvents\":[\n");
	trace->has_begun = true;
}

static void begin_event(struct trace *trace, char phase, const char *name, uint32_t machine,
			uint32_t pid)
{
	uintmax_t track = ((uintmax_t)machine << PID_BITS) + pid;

	document_spill(&trace->document);
	begin_item(trace);
	buf_printf(&trace->document.out, "{\"ph\":\"%c\",\"pid\":%ju,\"tid\":%ju,\"name\":", phase,
		   track, track);
	put_json_string(&trace->document.out, str_from(name));
}

static void put_microseconds(struct buf *out, const char *key, int64_t nanoseconds)
{
	buf_printf(out, ",\"%s\":", key);
	put_decimal_exact(out, (decimal)nanoseconds * (DECIMAL_ONE / NS_PER_US));
}

/* Leaves out what is unknown. */
static void put_member(struct buf *out, const char *key, struct str text)
{
	if (!text.len)
		return;
	buf_printf(out, ",\"%s\":", key);
	put_json_string(out, text);
}

static void put_field(struct trace *trace, const char *key, struct str field)
{
	trace->text.len = 0;
	put_shown(&trace->text, field);
	put_member(&trace->document.out, key, buf_str(&trace->text));
}

static void add_row(struct document *document, const struct input *input)
{
	struct trace *trace = (struct trace *)document;
	struct buf *out = &document->out;
	struct life_event event;

	if (!lives_add_row(&trace->lives, document, input, &event) || event.action == LIFE_EXIT)
		return;
	begin_event(trace, 'i', life_actions[event.action], event.machine, event.pid);
	put_microseconds(out, "ts", event.time);
	buf_printf(out, ",\"cat\":\"event\",\"s\":\"t\",\"args\":{\"pid\":%u", event.pid);
	put_member(out, "comm", str_from(event.comm));
	put_member(out, "args", str_from(event.args));
	put_field(trace, "signal", known_field(input, trace->signal_at));
	put_field(trace, "target", known_field(input, trace->target_at));
	buf_add_text(out, "}}");
}

static void put_life(struct trace *trace, const struct life *life, size_t order)
{
	const char *name = *life->comm ? life->comm : "[unknown]";
	struct buf *out = &trace->document.out;

	for (int i = 0; i < 2; i++) {
		begin_event(trace, 'M', i ? "thread_name" : "process_name", life->machine,
			    life->pid);
		buf_add_text(out, ",\"args\":{\"name\":");
		put_json_string(out, str_from(name));
		buf_add_text(out, "}}");
	}
	begin_event(trace, 'M', "process_sort_index", life->machine, life->pid);
	buf_printf(out, ",\"args\":{\"sort_index\":%zu}}", order);

	/* A slice that is begun and never ended is shown as unfinished. */
	begin_event(trace, life->has_exit ? 'X' : 'B', name, life->machine, life->pid);
	put_microseconds(out, "ts", life->start);
	if (life->has_exit)
		put_microseconds(out, "dur", life->end - life->start);
	buf_printf(out, ",\"cat\":\"%s\",\"args\":{\"pid\":%u",
		   life_failed(life) ? "process,failed" : "process", life->pid);
	if (life->ppid)
		buf_printf(out, ",\"ppid\":%u", life->ppid);
	put_field(trace, "machine", lives_machine(&trace->lives, life->machine));
	put_member(out, "args", str_from(life->args));
	put_member(out, "status", str_from(life->status));
	buf_add_text(out, "}}");
}

static void write_trace(struct document *document)
{
	struct trace *trace = (struct trace *)document;
	size_t depth = 0, order = 0;

	lives_settle(&trace->lives);
	for (struct life *life = trace->lives.first_root; life; life = life_next(life, &depth))
		put_life(trace, life, order++);
	if (!trace->has_begun)
		begin_item(trace);
	buf_add_text(&document->out, "\n],\"displayTimeUnit\":\"ms\"}\n");
}

static void release(struct document *document)
{
	struct trace *trace = (struct trace *)document;

	lives_free(&trace->lives);
	buf_free(&trace->text);
}

const struct document_kind trace_export = {
	.name = "trace",
	.key = "action",
	.is_legible = true,
	.size = sizeof(struct trace),
	.begin_table = begin_table,
	.add_row = add_row,
	.write = write_trace,
	.release = release,
};
