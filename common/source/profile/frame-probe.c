/*
 * The program's records come by a ring of their own, and are matched to samples by thread and time.
 */
#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/bpf/probe.h>

#include "frame-probe.h"

/* The most that the program's clock and its sample's may differ by. */
#define TOLERANCE_NS (200 * NS_PER_US)

extern const struct bpf_image frames_bpf;

/* Records in order of time. */
struct backlog {
	struct buf records;
	size_t taken;
};

struct frame_probe {
	struct probe *probe;
	VEC(struct backlog) backlogs; /* by CPU */
	/* A code object is sent only once, and perhaps at a switch that gives no sample. */
	struct backlog codes;
	uint32_t serial;
};

static void add_record(struct str record, void *context)
{
	struct frame_probe *probe = context;
	struct capture_head head;

	memcpy(&head, record.ptr, sizeof(head));
	if (head.kind == PYTHON_CODE) {
		buf_add(&probe->codes.records, record);
		return;
	}
	while (probe->backlogs.len <= head.cpu)
		vec_push(&probe->backlogs, (struct backlog){ 0 });
	buf_add(&probe->backlogs.at[head.cpu].records, record);
}

struct frame_probe *frame_probe_load(struct refusal *why)
{
	/* The events decide whose samples the program sees. */
	static const struct scope any = { .is_machine = true };
	struct frame_probe *probe = mem_zalloc(sizeof(*probe));

	probe->probe =
		probe_load(&any,
			   &(struct probe_options){
				   .image = &frames_bpf, .take = add_record, .context = probe },
			   why);
	if (probe->probe)
		return probe;
	free(probe);
	return NULL;
}

void frame_probe_free(struct frame_probe *probe)
{
	if (!probe)
		return;
	probe_free(probe->probe);
	vec_foreach(backlog, &probe->backlogs)
		buf_free(&backlog->records);
	vec_free(&probe->backlogs);
	buf_free(&probe->codes.records);
	free(probe);
}

int frame_probe_program(const struct frame_probe *probe)
{
	return probe_program_fd(probe->probe, "at_sample");
}

void frame_probe_follow_switches(struct frame_probe *probe)
{
	struct refusal why;

	if (!probe_start(probe->probe, &why))
		diag_skip("waits will lack the frames of Python and Go: %s", why.cause);
}

void frame_probe_add_python(struct frame_probe *probe, pid_t pid, struct python_layout *layout)
{
	if (layout->serial)
		return;
	layout->serial = ++probe->serial;
	probe_store(probe->probe, "layouts", &pid, layout);
}

void frame_probe_add_call_to_c(struct frame_probe *probe, pid_t tid, uint64_t sp)
{
	probe_store(probe->probe, "calls_to_c", &tid, &sp);
}

/* Reads the head of the record at byte @at, and returns false if there is none. */
static bool head_at(const struct backlog *backlog, size_t at, struct capture_head *head)
{
	if (at == backlog->records.len)
		return false;
	memcpy(head, backlog->records.data + at, sizeof(*head));
	return true;
}

static void drop_before(struct backlog *backlog, uint64_t time)
{
	struct capture_head head;

	while (head_at(backlog, backlog->taken, &head) && head.time < time)
		backlog->taken += head.size;
}

/* A kernel stamps the sample either just before it runs the program, or just after. */
struct str frame_probe_take(struct frame_probe *probe, const struct record *sample)
{
	uint64_t time = sample->time;
	int64_t nearest = TOLERANCE_NS;
	struct str found = STR("");
	struct backlog *backlog;
	struct capture_head head;

	probe_drain(probe->probe);
	if (sample->cpu >= probe->backlogs.len)
		return found;
	backlog = &probe->backlogs.at[sample->cpu];
	drop_before(backlog, time - TOLERANCE_NS);
	for (size_t at = backlog->taken; head_at(backlog, at, &head) && head.time <= time + nearest;
	     at += head.size) {
		int64_t distance = llabs((int64_t)(head.time - time));

		if ((pid_t)head.tid == sample->tid && distance <= nearest) {
			found = (struct str){ backlog->records.data + at, head.size };
			backlog->taken = at + head.size;
			nearest = distance;
		}
	}
	return found;
}

void frame_probe_give_codes(struct frame_probe *probe, const struct tracker *tracker, uint64_t time)
{
	struct backlog *codes = &probe->codes;
	struct python_code code;

	for (; head_at(codes, codes->taken, &code.head) && code.head.time <= time + TOLERANCE_NS;
	     codes->taken += code.head.size) {
		struct str record = { codes->records.data + codes->taken, code.head.size };
		struct tracked *process;

		memcpy(&code, record.ptr, sizeof(code));
		process = tracker_find(tracker, (pid_t)code.pid);
		if (process)
			python_learn_code(&process->space, record);
		else if (code.head.time > time)
			return; /* its fork may be yet to come */
	}
}

static void forget_taken(struct backlog *backlog)
{
	struct buf *records = &backlog->records;

	if (backlog->taken)
		memmove(records->data, records->data + backlog->taken,
			records->len -= backlog->taken);
	backlog->taken = 0;
}

void frame_probe_expire(struct frame_probe *probe, uint64_t horizon)
{
	probe_drain(probe->probe);
	vec_foreach(backlog, &probe->backlogs) {
		drop_before(backlog, horizon - TOLERANCE_NS);
		forget_taken(backlog);
	}
	forget_taken(&probe->codes);
}
