/*
 * Waits without BPF. The records of context switches time every wait, and tell a preemption from a
 * block. They do not say when a thread was woken, but schedstat has the sum of those delays, which
 * is shared among the waits between two glances. A wait's place comes from a sample at the switch
 * where that is allowed and keeps up, and otherwise from a glance that fell within the wait.
 */
#include <sys/param.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/number.h>

#include "waits.h"

#define ROUND_NS (5 * NS_PER_MS)
/* How long the waits that no glance saw may go without a row. */
#define UNSEEN_MAX_NS (250 * NS_PER_MS)

enum {
	PAUSE_PER_COST = 20, /* glances take at most about this part of a CPU */
	/* A glance fails while the tracker has yet to hear of an exec, so it is tried again. */
	TRIES = 8,
	/* Samples at switches end once one step has so many, at so many times the ledger's rate. */
	BURST_SAMPLES = 64,
	BURST_FACTOR = 4,
};

/* A wait that has ended, whose part in the runqueue is not known yet. */
struct ended_wait {
	uint64_t length, end;
	uint64_t stands_for;	  /* at least its length */
	struct wait_place *place; /* or NULL */
	uint32_t cpu;
};

struct switch_log {
	VEC(struct ended_wait) waits;
	VEC(struct glance) glances; /* that the records have not reached yet */
	uint64_t stirred_at, glanced_at;
	unsigned int tries_left; /* to find the place of its present wait */
	uint64_t place_stands_for;
	uint64_t preempted; /* since the last glance, at no known place */
	bool has_times;
	uint64_t run_time;  /* at the last glance */
	uint64_t run_delay; /* how much of schedstat's has been accounted for */
};

struct switch_source {
	struct refusal why_no_bpf;
	bool samples_switches;
	uint64_t samples;      /* since the last step */
	uint64_t last_horizon; /* how far the records had been delivered then */
	uint64_t last_round, next_round;
	uint64_t lost_until;
};

static struct switch_log *log_of(struct account *account)
{
	if (!account->log) {
		account->log = mem_zalloc(sizeof(*account->log));
		/* A new thread's schedstat starts from nothing. */
		account->log->has_times = account->state == THREAD_PREEMPTED;
	}
	return account->log;
}

/* Waits at no known place are added together, unless it matters which CPU each left. */
static bool pools_waits(const struct ledger *ledger)
{
	return !ledger->profiler->options->cpus.len;
}

static uint64_t scaled(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	return denominator ? (uint64_t)((double)value * ((double)numerator / (double)denominator))
			   : 0;
}

/*
 * A glance finds a short wait with a chance in proportion to its length. So a wait that it found
 * also stands for those that were missed, up to the time between two glances.
 */
static void pay_for_wait(struct ledger *ledger, struct account *account,
			 const struct ended_wait *wait, uint64_t woken)
{
	uint64_t parts[WAIT_PARTS] = { wait->length - woken, woken };
	uint32_t present_cpu = account->cpu;

	for (enum wait_part part = 0; part < WAIT_PARTS; part++) {
		account->unpaid[part] += (int64_t)parts[part];
		parts[part] = MIN(scaled(parts[part], wait->stands_for, wait->length),
				  (uint64_t)account->unpaid[part]);
	}
	account->cpu = wait->cpu;
	if (wait->place || !pools_waits(ledger))
		ledger_pay(ledger, account, wait->place, parts, wait->end);
	account->cpu = present_cpu;
}

/* Pays for the ended waits, of which @delay in all was spent in the runqueue. */
static void pay_for_waits(struct ledger *ledger, struct account *account, uint64_t delay,
			  uint64_t time)
{
	struct switch_log *log = log_of(account);
	uint64_t room = 0, unseen[WAIT_PARTS] = { 0 };

	vec_foreach(wait, &log->waits)
		room += MIN(wait->length, delay);
	vec_foreach(wait, &log->waits) {
		uint64_t woken = scaled(MIN(wait->length, delay), MIN(delay, room), room);

		pay_for_wait(ledger, account, wait, woken);
		wait_place_free(wait->place);
		log->run_delay += woken;
	}
	log->waits.len = 0;
	for (enum wait_part part = 0; part < WAIT_PARTS; part++)
		if (account->unpaid[part] > UNSEEN_MAX_NS)
			unseen[part] = (uint64_t)account->unpaid[part] / 2;
	account->unpaid[WAIT_RUNQUEUE] += (int64_t)log->preempted;
	unseen[WAIT_RUNQUEUE] += log->preempted;
	log->preempted = 0;
	ledger_pay(ledger, account, NULL, unseen, time);
}

static void end_wait(struct ledger *ledger, struct account *account, uint64_t time)
{
	struct switch_log *log = log_of(account);
	uint64_t length = time - MIN(time, account->state_since);

	if (account->state == THREAD_BLOCKED) {
		/*
		 * A glance that the wait did not outlast may have read a stack that was changing.
		 */
		if (account->place_time > time)
			account_set_place(account, NULL, time);
		vec_push(&log->waits,
			 (struct ended_wait){ length, time, MAX(length, log->place_stands_for),
					      account->place, account->cpu });
		account->place = NULL;
		account->waited += length;
	} else if (account->state == THREAD_PREEMPTED || account->state == THREAD_RUNNABLE) {
		log->run_delay += length;
		if (account->place || !pools_waits(ledger) || !ledger->profiler->options->on_cpu) {
			ledger_pay_present_wait(ledger, account, 0, time);
		} else {
			log->preempted += length;
			account->waited += length;
		}
	}
	log->place_stands_for = 0;
	account->state = THREAD_RUNNING;
	account->state_since = time;
}

/* Shares out the time for which records are missing by schedstat's totals, and starts again. */
static void recover(struct account *account, const struct glance *glance)
{
	struct switch_log *log = account->log;
	uint64_t waited = glance->start - MIN(glance->start, account->state_since);

	/* Without the totals, no row stands for that time. */
	if (log->has_times && glance->has_times) {
		waited -= MIN(waited, glance->run_time - log->run_time);
		vec_push(&log->waits,
			 (struct ended_wait){ waited, glance->start, waited, NULL, account->cpu });
	}
	account->waited += waited;
	account->state = glance->is_runnable ? THREAD_RUNNABLE : THREAD_BLOCKED;
	account->state_since = glance->start;
}

/*
 * The records of a preemption take in some of the switches at its ends, and in a storm that adds
 * up. What goes beyond schedstat's @run_delay was time on the CPU.
 */
static void trim_preemptions(struct account *account, uint64_t run_delay)
{
	struct switch_log *log = account->log;
	uint64_t excess = MIN(log->run_delay - MIN(log->run_delay, run_delay), log->preempted);

	log->run_delay -= excess;
	log->preempted -= excess;
	account->waited -= excess;
}

static void take_glance(struct ledger *ledger, struct account *account, const struct glance *glance)
{
	const struct switch_source *switches = ledger->source_state;
	struct switch_log *log = account->log;
	bool has_delay = log->has_times && glance->has_times && ledger->profiler->options->on_cpu;

	if (account->state == THREAD_LOST && glance->start > switches->lost_until)
		recover(account, glance);
	if (account->state == THREAD_BLOCKED && !account->place && glance->place) {
		account_set_place(account, glance->place, glance->end);
		log->place_stands_for = glance->stands_for;
	} else {
		wait_place_free(glance->place);
	}
	if (account->state == THREAD_LOST)
		return;
	if (has_delay)
		trim_preemptions(account, glance->run_delay);
	pay_for_waits(ledger, account,
		      has_delay ? glance->run_delay - MIN(glance->run_delay, log->run_delay) : 0,
		      glance->start);
	if (!glance->has_times)
		return;
	if (!log->has_times)
		log->run_delay = glance->run_delay;
	log->run_time = glance->run_time;
	log->has_times = true;
}

/* Takes the glances from before @time. */
static void catch_up(struct ledger *ledger, struct account *account, uint64_t time)
{
	struct switch_log *log = log_of(account);
	size_t count = 0;

	for (; count < log->glances.len && log->glances.at[count].start <= time; count++)
		take_glance(ledger, account, &log->glances.at[count]);
	if (count)
		memmove(log->glances.at, log->glances.at + count,
			(log->glances.len -= count) * sizeof(*log->glances.at));
}

static void add_glance(struct ledger *ledger, struct account *account, bool wants_place,
		       uint64_t stands_for)
{
	struct glance glance = glance_at(ledger, account, wants_place, NULL);

	glance.stands_for = stands_for;
	vec_push(&log_of(account)->glances, glance);
	if (account->log->stirred_at >= account->log->glanced_at)
		account->log->tries_left = TRIES;
	if (glance.place || !wants_place)
		account->log->tries_left = 0;
	account->log->tries_left -= account->log->tries_left > 0;
	account->log->glanced_at = glance.start;
}

static void begin(struct ledger *ledger)
{
	idmap_foreach(slot, &ledger->accounts)
		add_glance(ledger, slot->value, true, 0);
}

static void take_gap(struct ledger *ledger, const struct record *gap)
{
	((struct switch_source *)ledger->source_state)->lost_until = gap->gap_end;
	idmap_foreach(slot, &ledger->accounts) {
		struct account *account = slot->value;

		catch_up(ledger, account, gap->time);
		if (account->state == THREAD_LOST)
			continue;
		end_wait(ledger, account, MAX(gap->time, account->state_since));
		account->state = THREAD_LOST;
	}
}

static void take(struct ledger *ledger, struct account *account, const struct record *record)
{
	struct switch_source *switches = ledger->source_state;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;

	if (record->type == RECORD_GAP)
		take_gap(ledger, record);
	if (!account || record->time < account->state_since ||
	    (!is_sample && record->type != PERF_RECORD_SWITCH &&
	     record->type != PERF_RECORD_SWITCH_CPU_WIDE))
		return;
	catch_up(ledger, account, record->time);
	account->log->stirred_at = MAX(account->log->stirred_at, record->time);
	switches->samples += is_sample && record->attr->context_switch;
	if (account->state == THREAD_LOST)
		return;
	if (!is_sample && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		end_wait(ledger, account, record->time);
		return;
	}
	account->cpu = record->cpu;
	account->state_since = record->time;
	account->state = is_sample					      ? THREAD_RUNNING
			 : record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_PREEMPTED
									      : THREAD_BLOCKED;
	if (!switches->samples_switches || is_sample)
		account_set_place(account, NULL, record->time);
}

static void settle(struct ledger *ledger, struct account *account, uint64_t time, bool is_last)
{
	struct switch_log *log = log_of(account);

	catch_up(ledger, account, time);
	pay_for_waits(ledger, account, 0, time);
	if (!is_last)
		return;
	/*
	 * A runnable thread that has given no sign either had a CPU throughout, or never got one.
	 */
	if (account->state == THREAD_RUNNABLE && log->has_times &&
	    glance_at(ledger, account, false, NULL).run_time == log->run_time)
		account->state = THREAD_PREEMPTED;
	vec_foreach(glance, &log->glances)
		wait_place_free(glance->place);
	vec_free(&log->glances);
	vec_free(&log->waits);
	free(log);
}

/* Glances at each thread that has left or got a CPU since the last glance at it. */
static void glance_around(struct ledger *ledger, struct switch_source *switches, uint64_t now)
{
	struct capture *capture = ledger->profiler->session.capture;
	const struct queue *ahead = capture_look_ahead(capture);
	int64_t cost = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t pause;

	for (size_t i = 0; i < ahead->len; i++) {
		struct account *account = ledger_find(ledger, ahead->at[i]->record.tid);

		if (account)
			log_of(account)->stirred_at =
				MAX(log_of(account)->stirred_at, ahead->at[i]->record.time);
	}
	idmap_foreach(slot, &ledger->accounts) {
		struct account *account = slot->value;

		catch_up(ledger, account, capture_horizon(capture));
		if (account->log->stirred_at < account->log->glanced_at &&
		    !account->log->tries_left && account->state != THREAD_LOST)
			continue;
		add_glance(ledger, account, !switches->samples_switches,
			   now - switches->last_round);
	}
	cost += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	pause = (uint64_t)MAX(ROUND_NS, cost * PAUSE_PER_COST);
	/* Uneven pauses cannot keep in time with a loop. */
	switches->next_round = now + pause / 2 + (uint64_t)random() % pause;
	switches->last_round = now;
}

static struct perf_event_attr switch_records_attr(void)
{
	struct perf_event_attr attr = perf_dummy_attr();

	attr.context_switch = 1;
	return attr;
}

/*
 * The rate goes by the records' own times, since after a stall one step delivers many at once.
 * The event of the switches is the plan's first.
 */
static void stop_samples_if_too_many(struct ledger *ledger, struct switch_source *switches)
{
	struct session *session = &ledger->profiler->session;
	uint64_t horizon = MAX(capture_horizon(session->capture), switches->last_horizon);
	uint64_t allowed = scaled(ledger->rate * ledger->fds.len * BURST_FACTOR,
				  horizon - switches->last_horizon, NS_PER_SECOND);
	bool is_burst = ledger->rate && switches->samples > MAX(allowed, BURST_SAMPLES);
	struct event_plan plan = session->plan, old = plan;
	struct pids pids = { 0 };

	switches->samples = 0;
	switches->last_horizon = horizon;
	if (!switches->lost_until && !is_burst)
		return;
	plan.events[0].attr = switch_records_attr();
	tracker_list(session->tracker, &pids);
	if (session_try(session, &plan, session->rate, &pids))
		session->plan = old;
	else
		switches->samples_switches = false;
	vec_free(&pids);
}

static void step(struct ledger *ledger, bool is_last)
{
	struct switch_source *switches = ledger->source_state;
	struct capture *capture = ledger->profiler->session.capture;
	uint64_t now = capture_now(capture);

	if (switches->samples_switches && !is_last && ledger->has_proc)
		stop_samples_if_too_many(ledger, switches);
	if (is_last || now >= switches->next_round)
		glance_around(ledger, switches, now);
	if (is_last)
		ledger->end = capture_now(capture);
}

static int64_t due(const struct ledger *ledger)
{
	const struct switch_source *switches = ledger->source_state;

	return (int64_t)capture_monotonic_time(ledger->profiler->session.capture,
					       switches->next_round);
}

static void close_switches(struct ledger *ledger)
{
	struct switch_source *switches = ledger->source_state;

	if (ledger->may_not_glance && !switches->samples_switches)
		diag_skip("waits are timed, but some threads' have no stacks or system calls: "
			  "reading those takes the right to trace them; see procinspect-access(7)");
	else if (!switches->samples_switches && ledger->waited)
		diag_note("waits are timed exactly, but their stacks are sampled from /proc, and "
			  "%.0f%% of the waiting has none, such as all preemption: %s",
			  100.0 * (double)ledger->waited_unseen / (double)ledger->waited,
			  switches->why_no_bpf.cause);
	if (!ledger->has_proc && ledger->profiler->options->on_cpu)
		diag_skip("/proc is of another pid namespace, so the wait for a CPU after waking "
			  "counts as off-cpu");
	free(switches);
}

void switches_open(struct ledger *ledger, struct event_plan *plan, const struct refusal *why_no_bpf)
{
	static const struct wait_source source = { .begin = begin,
						   .take = take,
						   .settle = settle,
						   .step = step,
						   .due = due,
						   .close = close_switches };
	struct profiler *profiler = ledger->profiler;
	struct switch_source *switches = mem_zalloc(sizeof(*switches));
	struct perf_event_attr *attr = &plan->events[plan->count++].attr;
	struct named_event event;

	event_parse(STR("context-switches"), &event);
	/* A sample does not say which system call the thread is in. */
	switches->samples_switches = !profiler->options->wants_calls && !event_fit(&event);
	*attr = switch_records_attr();
	if (switches->samples_switches) {
		*attr = event.attr;
		attr->sample_period = attr->context_switch = 1;
		profiler_ask_for_stack(profiler, attr);
	}
	switches->why_no_bpf = *why_no_bpf;
	switches->last_round = capture_now(profiler->session.capture);
	switches->last_horizon = switches->last_round;
	ledger->source = &source;
	ledger->source_state = switches;
}
