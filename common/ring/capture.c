/* A live capture: attaching to a scope, and delivering its records in order of time. */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/ring/record-clock.h>

#include "events.h"

/* What kernel.perf_event_mlock_kb allows by default. */
enum { DEFAULT_RING_SIZE = 512 << 10 };

/*
 * A record is stamped a moment before it can be read. That never reorders a cause and its effect,
 * but holding records this long puts unrelated ones in order too.
 */
#define SLACK_NS (10 * NS_PER_MS)

enum set_role { SET_TASKS, SET_SAMPLES, SET_RETIRED, SET_ROLES };

struct losses {
	uint64_t announced; /* by the kernel's LOST records, which only a later record brings out */
	uint64_t of_retired; /* by the counts of events that have since been closed */
	uint64_t of_tasks;   /* by the counts of the task events, when last read */
	uint64_t in_hardware, throttles, corrupt_bytes;
	uint64_t reported;
	bool may_be_unannounced;
};

struct capture {
	const struct scope *scope;
	bool is_urgent;
	struct rings rings;
	struct event_set *sets[SET_ROLES];
	struct queue queue;
	struct buf scratch;
	struct losses losses;
	uint64_t last_time; /* in the ring that is being drained */
	struct record_clock clock;
	uint64_t horizon;
	void (*supply)(void *context);
	void *supplier;
};

uint64_t capture_now(const struct capture *capture)
{
	return record_clock_now(&capture->clock);
}

int64_t capture_wall_time(const struct capture *capture, uint64_t time)
{
	return record_clock_to_wall(&capture->clock, time);
}

static struct event_plan task_plan(const struct scope *scope, bool with_mappings)
{
	struct perf_event_attr attr = perf_dummy_attr();

	if (with_mappings) {
		struct perf_event_attr with_ids;

		attr.mmap = attr.mmap2 = attr.mmap_data = 1;
		with_ids = attr_with_flag(attr, ATTR_BUILD_ID);
		if (perf_accepts(&with_ids))
			attr = with_ids;
	}
	attr.task = attr.comm = attr.comm_exec = 1;
	return (struct event_plan){ .events[0].attr = attr,
				    .count = 1,
				    .is_cpu_wide = scope->is_machine };
}

static void report_attach_failure(const struct scope *scope, int err)
{
	const struct refusal why = perf_refusal(err, scope->is_machine ? 0 : 2);

	if (scope->is_machine)
		diag_refusal(&why, "cannot observe the whole machine");
	else
		diag_refusal(&why, "cannot observe process %d%s", scope->pids.at[0],
			     scope->pids.len > 1 ? " or the others" : "");
}

struct capture *capture_open(const struct scope *scope, const struct capture_options *options)
{
	struct capture *capture = mem_zalloc(sizeof(*capture));
	struct event_plan plan = task_plan(scope, options->with_mappings);
	int err;

	capture->scope = scope;
	capture->is_urgent = options->is_urgent;
	capture->clock = record_clock_new();
	if (rings_open(&capture->rings, options->ring_size ? options->ring_size : DEFAULT_RING_SIZE,
		       options->is_urgent)) {
		capture->sets[SET_TASKS] = event_set_open(
			&plan, &capture->rings, &scope->pids,
			scope->starts_at_exec ? ATTACH_AT_EXEC : ATTACH_REPORTING, &err);
		if (!err)
			return capture;
		report_attach_failure(scope, err);
	}
	capture_close(capture);
	return NULL;
}

const struct pids *capture_processes(const struct capture *capture)
{
	return &capture->sets[SET_TASKS]->processes;
}

/*
 * A new period means new events, since PERF_EVENT_IOC_PERIOD does not reach inherited ones. Both
 * sets run for a moment, and each record counts for the set whose time it was.
 */
int capture_sample(struct capture *capture, const struct event_plan *plan, const struct pids *pids)
{
	struct event_set *old = capture->sets[SET_SAMPLES], *retired = capture->sets[SET_RETIRED];
	bool at_exec = !pids && capture->scope->starts_at_exec;
	struct event_set *set;
	uint64_t lost;
	int err;

	if (retired)
		return -EBUSY;
	set = event_set_open(plan, &capture->rings, pids ? pids : &capture->scope->pids,
			     at_exec ? ATTACH_AT_EXEC : ATTACH_QUIETLY, &err);
	if (!set)
		return err;
	capture->sets[SET_SAMPLES] = set;
	if (!old)
		return 0;
	set->since = old->until = capture_now(capture);
	event_set_lost(old, &lost);
	capture->losses.of_retired += lost;
	event_set_close(old);
	capture->sets[SET_RETIRED] = old;
	return 0;
}

const struct pollfd *capture_fds(const struct capture *capture, size_t *count)
{
	*count = capture->rings.len;
	return capture->rings.fds;
}

static struct event *find_event(const struct capture *capture, struct str bytes)
{
	struct event *event = NULL;
	uint64_t id;

	if (!record_event_id(PERF_SAMPLE_IDENTIFIER, bytes, &id))
		return NULL;
	for (int role = 0; role < SET_ROLES && !event; role++)
		if (capture->sets[role])
			event = idmap_get(&capture->sets[role]->by_id, id);
	return event;
}

/* Counts a record that is about the capture itself, and returns whether it was one. */
static bool count_loss(struct losses *losses, const struct record *record, bool is_admitted)
{
	switch (record->type) {
	case PERF_RECORD_LOST:
		losses->announced += record->lost;
		return true;
	case PERF_RECORD_LOST_SAMPLES:
		losses->in_hardware += is_admitted ? record->lost : 0;
		return true;
	case PERF_RECORD_THROTTLE:
		losses->throttles += is_admitted;
		return true;
	default:
		return record->type == PERF_RECORD_UNTHROTTLE;
	}
}

static void take_record(struct str bytes, void *context)
{
	static const struct perf_event_attr unknown_event;
	struct capture *capture = context;
	struct event *event = find_event(capture, bytes);
	/* Events that we opened and gave up leave records, and one of those can be a LOST. */
	struct queued *item = queued_new(
		event ? &event->set->plan.events[event->index].attr : &unknown_event, bytes);
	bool is_admitted;

	if (!item) {
		capture->losses.corrupt_bytes += bytes.len;
		return;
	}
	is_admitted = event && item->record.type != PERF_RECORD_LOST &&
		      event_set_admits(event, &item->record);
	capture->last_time = MAX(capture->last_time, item->record.time);
	if (count_loss(&capture->losses, &item->record, is_admitted) || !is_admitted)
		free(item);
	else
		queue_add(&capture->queue, item);
}

/* A full ring has most often cost only samples, which leaves what we know of processes whole. */
static bool task_records_were_lost(struct capture *capture)
{
	uint64_t before = capture->losses.of_tasks;

	return !event_set_lost(capture->sets[SET_TASKS], &capture->losses.of_tasks) ||
	       capture->losses.of_tasks != before;
}

void capture_set_supplier(struct capture *capture, void (*supply)(void *context), void *context)
{
	capture->supply = supply;
	capture->supplier = context;
}

void capture_add(struct capture *capture, struct queued *item)
{
	queue_add(&capture->queue, item);
}

static void add_gap(struct capture *capture, uint32_t type, uint64_t time)
{
	struct queued *gap = mem_zalloc(sizeof(*gap));

	gap->record = (struct record){ .type = type, .time = time };
	if (type == RECORD_GAP)
		gap->record.gap_end = capture_now(capture);
	capture_add(capture, gap);
}

const struct queue *capture_look_ahead(struct capture *capture)
{
	uint64_t gap_time = UINT64_MAX;
	bool is_corrupt = false;

	for (size_t i = 0; i < capture->rings.len; i++) {
		struct ring_pass pass;

		capture->last_time = 0;
		pass = ring_drain(&capture->rings.at[i], &capture->scratch, take_record, capture);
		capture->losses.corrupt_bytes += pass.corrupt_bytes;
		capture->losses.may_be_unannounced |= pass.was_full;
		is_corrupt |= pass.corrupt_bytes != 0;
		if (pass.was_full || pass.corrupt_bytes)
			gap_time = MIN(gap_time, capture->last_time);
	}
	if (gap_time != UINT64_MAX && (task_records_were_lost(capture) || is_corrupt))
		add_gap(capture, PERF_RECORD_LOST, gap_time);
	if (gap_time != UINT64_MAX)
		add_gap(capture, RECORD_GAP, gap_time);
	return &capture->queue;
}

bool capture_step(struct capture *capture, bool is_last,
		  void (*deliver)(const struct record *record, void *context), void *context)
{
	bool has_threads = event_set_has_threads(capture->sets[SET_TASKS]);
	uint64_t horizon = capture_now(capture) - (is_last || capture->is_urgent ? 0 : SLACK_NS);
	struct queued *item;

	capture->horizon = horizon;
	record_clock_follow_wall(&capture->clock);
	capture_look_ahead(capture);
	if (capture->supply)
		capture->supply(capture->supplier);
	while ((item = queue_take(&capture->queue, horizon))) {
		for (int role = 0; role < SET_ROLES && item->record.type == PERF_RECORD_EXIT;
		     role++)
			event_set_forget_thread(capture->sets[role], &capture->rings,
						item->record.tid);
		deliver(&item->record, context);
		free(item);
	}
	if (capture->sets[SET_RETIRED] && capture->sets[SET_RETIRED]->until < horizon) {
		event_set_free(capture->sets[SET_RETIRED]);
		capture->sets[SET_RETIRED] = NULL;
	}
	return has_threads;
}

uint64_t capture_horizon(const struct capture *capture)
{
	return capture->horizon;
}

uint64_t capture_monotonic_time(const struct capture *capture, uint64_t time)
{
	return time + capture->clock.namespace_offset;
}

uint64_t capture_count(const struct capture *capture, size_t index)
{
	return capture->sets[SET_SAMPLES] ? event_set_count(capture->sets[SET_SAMPLES], index) : 0;
}

uint64_t capture_lost(const struct capture *capture)
{
	return capture->losses.announced + capture->losses.in_hardware;
}

void capture_report_lost(struct capture *capture)
{
	struct losses *losses = &capture->losses;
	uint64_t counted = losses->of_retired, lost;
	bool is_exact = true;

	for (int role = 0; role < SET_ROLES; role++) {
		if (!capture->sets[role])
			continue;
		is_exact &=
			event_set_lost(capture->sets[role], &lost) || !losses->may_be_unannounced;
		counted += lost;
	}
	lost = MAX(counted, losses->announced) + losses->in_hardware;
	lost -= MIN(lost, losses->reported);
	losses->reported += lost;
	if (lost)
		diag_loss("lost %s%" PRIu64 " record%s that came faster than they were read",
			  is_exact ? "" : "at least ", lost, plural(lost));
	else if (!is_exact && !losses->reported)
		diag_loss("a ring was full, and this kernel cannot say whether records were lost");
}

static void report_losses(struct capture *capture)
{
	const struct losses *losses = &capture->losses;

	capture_report_lost(capture);
	if (losses->throttles)
		diag_loss("the kernel throttled sampling %" PRIu64 " time%s; "
			  "kernel.perf_event_max_sample_rate is %" PRId64 ", so sample less often",
			  losses->throttles, plural(losses->throttles),
			  perf_setting("max_sample_rate", 0));
	if (losses->corrupt_bytes)
		diag_error("skipped %" PRIu64
			   " corrupt bytes in the rings, and the records in them",
			   losses->corrupt_bytes);
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	report_losses(capture);
	for (int role = 0; role < SET_ROLES; role++)
		event_set_free(capture->sets[role]);
	rings_close(&capture->rings);
	queue_free(&capture->queue);
	buf_free(&capture->scratch);
	free(capture);
}
