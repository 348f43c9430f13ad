/* An account for each thread, from its first moment in the observation to its last. */
#include <sys/param.h>
#include <unistd.h>

#include <pi/source/units.h>

#include "waits.h"

/*
 * A sample that cannot see the kernel stands for one period. So many more get a row of their own.
 */
enum { UNSEEN_PERIODS_MAX = 16 };

void wait_place_free(struct wait_place *place)
{
	if (place)
		backtrace_free(&place->frames);
	free(place);
}

void account_set_place(struct account *account, struct wait_place *place, uint64_t time)
{
	wait_place_free(account->place);
	account->place = place;
	account->place_time = time;
}

struct account *ledger_find(const struct ledger *ledger, pid_t tid)
{
	return idmap_get(&ledger->accounts, tid);
}

static void write_row(struct ledger *ledger, const struct account *account,
		      struct profile_sample sample, uint64_t time)
{
	static const struct backtrace no_frames;
	struct profiler *profiler = ledger->profiler;
	const struct cpus *cpus = &profiler->options->cpus;
	struct tracked *process = tracker_find(profiler->session.tracker, account->pid);

	sample.tid = account->tid;
	sample.cpu = account->cpu;
	sample.frames = sample.frames ? sample.frames : &no_frames;
	if (process && sample.period && (!cpus->len || cpus_has(cpus, (int)account->cpu)))
		profiler_emit(profiler, sample, process, time);
}

void ledger_pay(struct ledger *ledger, struct account *account, const struct wait_place *place,
		const uint64_t weight[WAIT_PARTS], uint64_t time)
{
	static const char *const events[WAIT_PARTS] = { BLOCKED_EVENT, RUNQUEUE_EVENT };

	for (enum wait_part part = 0; part < WAIT_PARTS; part++) {
		struct profile_sample sample = { .event = events[part], .period = weight[part] };

		if (place) {
			sample.frames = &place->frames;
			sample.call = place->call;
		}
		account->unpaid[part] -= (int64_t)weight[part];
		ledger->waited += weight[part];
		ledger->waited_unseen += place ? 0 : weight[part];
		write_row(ledger, account, sample, time);
	}
}

void ledger_pay_present_wait(struct ledger *ledger, struct account *account, uint64_t runqueue,
			     uint64_t time)
{
	uint64_t length = time - MIN(time, account->state_since), parts[WAIT_PARTS] = { 0 };
	bool is_blocked = account->state == THREAD_BLOCKED;

	if (ledger->profiler->options->on_cpu)
		parts[WAIT_RUNQUEUE] = is_blocked ? MIN(runqueue, length) : length;
	if (is_blocked)
		parts[WAIT_BLOCKED] = length - parts[WAIT_RUNQUEUE];
	account->waited += length;
	for (enum wait_part part = 0; part < WAIT_PARTS; part++)
		account->unpaid[part] += (int64_t)parts[part];
	ledger_pay(ledger, account, account->place_time <= time ? account->place : NULL, parts,
		   time);
	account_set_place(account, NULL, time);
	account->state = THREAD_RUNNING;
	account->state_since = time;
}

static uint64_t unpaid_cpu_time(const struct account *account, uint64_t time)
{
	return time - MIN(time, account->paid_until + account->waited);
}

static void pay_cpu_time(struct ledger *ledger, struct account *account,
			 const struct backtrace *frames, uint64_t period, uint64_t time)
{
	account->paid_until += period;
	write_row(ledger, account,
		  (struct profile_sample){ .event = ledger->profiler->event_name,
					   .period = period,
					   .frames = frames },
		  time);
}

static void pay_unseen_waits(struct ledger *ledger, struct account *account, uint64_t time)
{
	uint64_t rest[WAIT_PARTS];

	for (enum wait_part part = 0; part < WAIT_PARTS; part++)
		rest[part] = MAX(account->unpaid[part], 0);
	ledger_pay(ledger, account, NULL, rest, time);
}

static void close_account(struct ledger *ledger, struct account *account, uint64_t time)
{
	if (ledger->source->settle)
		ledger->source->settle(ledger, account, time, true);
	if (account->state == THREAD_BLOCKED || account->state == THREAD_PREEMPTED)
		ledger_pay_present_wait(ledger, account, 0, time);
	pay_unseen_waits(ledger, account, time);
	if (ledger->profiler->options->on_cpu && account->state != THREAD_LOST)
		pay_cpu_time(ledger, account, NULL, unpaid_cpu_time(account, time), time);
	wait_place_free(account->place);
	free(account);
}

static void close_thread(struct ledger *ledger, pid_t tid, uint64_t time)
{
	struct account *account = idmap_remove(&ledger->accounts, tid);

	if (account)
		close_account(ledger, account, time);
}

static struct account *open_account(struct ledger *ledger, const struct record *record,
				    enum thread_state state)
{
	struct account *account;

	close_thread(ledger, record->tid, record->time);
	if (record->pid <= 0 || record->pid == ledger->own_pid ||
	    !profiler_wants(ledger->profiler, record->pid))
		return NULL;
	account = mem_dup(&(struct account){ .pid = record->pid,
					     .tid = record->tid,
					     .cpu = record->cpu,
					     .state = state,
					     .state_since = record->time,
					     .paid_until = record->time },
			  sizeof(*account));
	idmap_put(&ledger->accounts, record->tid, account);
	return account;
}

/* Stacks of the old program must be written now. The thread that called exec takes a new id. */
static void take_exec(struct ledger *ledger, const struct record *record)
{
	struct account *account = ledger_find(ledger, record->tid);

	if (account) {
		if (ledger->source->settle)
			ledger->source->settle(ledger, account, record->time, false);
		pay_unseen_waits(ledger, account, record->time);
		return;
	}
	idmap_foreach(slot, &ledger->accounts)
		if (((struct account *)slot->value)->pid == record->pid)
			account = slot->value;
	if (account)
		close_thread(ledger, account->tid, record->time);
	open_account(ledger, record, THREAD_RUNNING);
}

void ledger_preview(struct ledger *ledger, const struct record *record)
{
	struct account *account = ledger_find(ledger, record->tid);

	if (record->time > ledger->end)
		return;
	if (record->type == PERF_RECORD_FORK) {
		/* One that began while we attached was found in /proc too. */
		if (!account || account->pid != record->pid || account->state == THREAD_LOST)
			open_account(ledger, record, THREAD_PREEMPTED);
		else
			account->state_since = account->paid_until = record->time;
	} else if (record->type == PERF_RECORD_EXIT) {
		close_thread(ledger, record->tid, record->time);
	} else if (record_is_exec(record)) {
		take_exec(ledger, record);
	} else if (record->type != PERF_RECORD_SAMPLE && (account || !record->tid)) {
		ledger->source->take(ledger, account, record);
	}
}

void ledger_take_sample(struct ledger *ledger, const struct record *record, struct tracked *process)
{
	struct profiler *profiler = ledger->profiler;
	struct account *account = ledger_find(ledger, record->tid);
	uint64_t period = record->sample.period, unpaid;

	if (!account || record->time > ledger->end)
		return;
	if (record->time >= account->state_since)
		ledger->source->take(ledger, account, record);
	if (record->attr->context_switch) {
		struct wait_place *place = mem_zalloc(sizeof(*place));

		sampled_runtimes_unwind(&profiler->runtimes, &place->frames, record, process);
		if (record->sample.raw.len)
			memcpy(&place->call, record->sample.raw.ptr, sizeof(place->call));
		account_set_place(account, place, record->time);
		return;
	}
	sampled_runtimes_unwind(&profiler->runtimes, &profiler->frames, record, process);
	account->cpu = record->cpu;
	unpaid = unpaid_cpu_time(account, record->time);
	if (account->state == THREAD_LOST)
		unpaid = MIN(unpaid, period);
	if (record->attr->exclude_kernel && unpaid > UNSEEN_PERIODS_MAX * period)
		pay_cpu_time(ledger, account, NULL, unpaid - period, record->time);
	pay_cpu_time(ledger, account, &profiler->frames,
		     record->attr->exclude_kernel ? MIN(unpaid, period) : unpaid, record->time);
}

static void open_threads_of(struct ledger *ledger, pid_t pid, uint64_t start)
{
	struct tracker *tracker = ledger->profiler->session.tracker;
	struct pids tids = { 0 };
	struct proc_stat stat;

	if (!process_open(&ledger->process, pid))
		process_threads(&ledger->process, &tids);
	if (tids.len && !tracker_find(tracker, pid))
		tracker_seed(tracker, pid, false);
	vec_foreach(tid, &tids)
		if (process_thread_stat(&ledger->process, *tid, &stat) && !stat.is_exiting)
			open_account(ledger,
				     &(struct record){ .pid = pid,
						       .tid = *tid,
						       .cpu = stat.last_cpu,
						       .time = start },
				     stat.state == 'R' ? THREAD_RUNNABLE : THREAD_BLOCKED);
	vec_free(&tids);
}

void ledger_begin(struct ledger *ledger)
{
	struct session *session = &ledger->profiler->session;
	struct pids pids = { 0 };

	if (!ledger->start)
		ledger->start = capture_now(session->capture);
	if (session->scope->starts_at_exec)
		return;
	if (session->scope->is_machine)
		proc_list(&pids);
	else
		tracker_list(session->tracker, &pids);
	vec_foreach(pid, &pids)
		open_threads_of(ledger, *pid, ledger->start);
	vec_free(&pids);
	ledger->source->begin(ledger);
}

struct ledger *ledger_open(struct profiler *profiler, struct event_plan *plan, uint64_t rate)
{
	struct ledger *ledger = mem_zalloc(sizeof(*ledger));
	size_t count;
	const struct pollfd *fds = capture_fds(profiler->session.capture, &count);
	struct refusal why;

	ledger->profiler = profiler;
	ledger->end = UINT64_MAX;
	ledger->own_pid = getpid();
	ledger->has_proc = proc_is_ours();
	ledger->rate = rate;
	for (size_t i = 0; i < count; i++)
		vec_push(&ledger->fds, fds[i]);
	if (!wait_probe_open(ledger, plan, &why))
		switches_open(ledger, plan, &why);
	return ledger;
}

const struct pollfd *ledger_fds(const struct ledger *ledger, size_t *count)
{
	*count = ledger->fds.len;
	return ledger->fds.at;
}

bool ledger_step(struct ledger *ledger, bool is_last)
{
	bool goes_on;

	ledger->source->step(ledger, is_last);
	goes_on = session_step(&ledger->profiler->session, is_last);
	if (!is_last)
		return goes_on;
	idmap_foreach(slot, &ledger->accounts)
		close_account(ledger, slot->value, ledger->end);
	idmap_clear(&ledger->accounts, NULL);
	return goes_on;
}

int64_t ledger_due(const struct ledger *ledger)
{
	return ledger->source->due ? ledger->source->due(ledger) : INT64_MAX;
}

void ledger_close(struct ledger *ledger)
{
	if (!ledger)
		return;
	ledger->source->close(ledger);
	vec_free(&ledger->fds);
	process_free(&ledger->process);
	process_free(&ledger->task);
	free(ledger);
}
