/* Opening a plan's events on every thread and CPU. */
#include <errno.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include <pi/base/diag.h>

#include "events.h"

enum {
	FORMAT_LOST = 1 << 4,
	ATTACH_ROUNDS = 8,
};

struct thread_id {
	pid_t pid, tid;
};

struct attachment {
	struct event_set *set;
	const struct rings *rings;
	enum attach_mode mode;
	struct cpus pmu_cpus[PLAN_EVENTS_MAX];
	struct idmap seen_processes, seen_threads;
	VEC(struct thread_id) fresh;
	struct pids refused;
	int refusal;
};

static void complete_attr(struct perf_event_attr *attr, const struct event_set *set, bool at_exec)
{
	attr->size = sizeof(*attr);
	attr->sample_type |=
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->inherit = !set->plan.is_cpu_wide;
	attr->disabled = attr->enable_on_exec = at_exec && !set->plan.is_cpu_wide;
	attr->read_format = set->counts_losses ? FORMAT_LOST : 0;
}

static int open_event(struct event_set *set, size_t index, pid_t tid, int cpu, int leader, int ring)
{
	const struct perf_event_attr *attr = &set->plan.events[index].attr;
	int fd = perf_open(attr, tid, cpu, leader), err;
	struct event *event;
	uint64_t id;

	if (fd < 0)
		return fd;
	/* The program may filter, so it comes before the ring. An event that cannot run it still
	 * samples. */
	if (set->plan.bpf_program)
		ioctl(fd, PERF_EVENT_IOC_SET_BPF, set->plan.bpf_program);
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring)) {
		err = -errno;
		close(fd);
		return err;
	}
	event = mem_dup(&(struct event){ fd, set, index }, sizeof(*event));
	vec_push(&set->events, event);
	idmap_put(&set->by_id, id, event);
	return fd;
}

/* An inherited event has to name a CPU, or it could have no ring. */
static int open_thread(struct attachment *attachment, pid_t tid)
{
	const struct event_plan *plan = &attachment->set->plan;
	const struct rings *rings = attachment->rings;

	for (size_t ring = 0; ring < rings->len; ring++) {
		int cpu = rings->cpus.at[ring], fd = -1;

		if (plan->cpus && plan->cpus->len && !cpus_has(plan->cpus, cpu))
			continue;
		for (size_t i = 0; i < plan->count; i++) {
			if (attachment->pmu_cpus[i].len && !cpus_has(&attachment->pmu_cpus[i], cpu))
				continue;
			fd = open_event(attachment->set, i, tid, cpu,
					plan->events[i].joins_previous ? fd : -1,
					rings->fds[ring].fd);
			if (fd < 0)
				return fd;
		}
	}
	return 0;
}

static void add_process(struct attachment *attachment, pid_t pid)
{
	if (pid != getpid() && !idmap_put(&attachment->seen_processes, pid, attachment))
		vec_push(&attachment->set->processes, pid);
}

/* Lists the threads that are new since the last call, of the processes and their descendants. */
static void find_fresh_threads(struct attachment *attachment)
{
	const struct pids *processes = &attachment->set->processes;
	struct process process = { 0 };
	struct pids found = { 0 };

	attachment->fresh.len = 0;
	for (size_t i = 0; i < processes->len; i++) {
		if (process_open(&process, processes->at[i]))
			continue;
		found.len = 0;
		process_threads(&process, &found);
		vec_foreach(tid, &found)
			if (!idmap_put(&attachment->seen_threads, *tid, attachment))
				vec_push(&attachment->fresh,
					 (struct thread_id){ process.pid, *tid });
		found.len = 0;
		process_children(&process, &found);
		vec_foreach(child, &found)
			add_process(attachment, *child);
	}
	process_free(&process);
	vec_free(&found);
}

static void report_refusal(pid_t pid, int err)
{
	const struct refusal refusal = perf_refusal(err, 2);
	struct buf why = { 0 };

	put_refusal(&why, &refusal);
	diag_skip("cannot observe process %d: %s", pid, buf_text(&why));
	buf_free(&why);
}

static int open_fresh_threads(struct attachment *attachment)
{
	pid_t refused = 0;

	vec_foreach(thread, &attachment->fresh) {
		int err = thread->pid == refused ? 0 : open_thread(attachment, thread->tid);

		if (err == -EACCES || err == -EPERM) {
			refused = thread->pid;
			attachment->refusal = err;
			if (attachment->mode == ATTACH_REPORTING)
				vec_push(&attachment->refused, refused);
		} else if (err && err != -ESRCH) {
			return err;
		}
	}
	return 0;
}

/*
 * A thread that starts before its parent has events inherits none, so we look again until nothing
 * is new. One that started just after has inherited them, and then has two of each.
 */
static int attach(struct attachment *attachment, const struct pids *pids)
{
	int err = 0;

	vec_foreach(pid, pids)
		add_process(attachment, *pid);
	for (int round = 0; round < ATTACH_ROUNDS && !err; round++) {
		find_fresh_threads(attachment);
		if (!attachment->fresh.len)
			break;
		attachment->set->may_overlap = round > 0;
		err = open_fresh_threads(attachment);
	}
	if (!err && !attachment->set->events.len)
		return attachment->refusal ? attachment->refusal : -ESRCH;
	vec_foreach(pid, &attachment->refused)
		report_refusal(*pid, attachment->refusal);
	return err;
}

struct event_set *event_set_open(const struct event_plan *plan, const struct rings *rings,
				 const struct pids *pids, enum attach_mode mode, int *err)
{
	struct event_set *set = mem_zalloc(sizeof(*set));
	struct attachment attachment = { .set = set, .rings = rings, .mode = mode };
	struct perf_event_attr probe = perf_dummy_attr();

	probe.read_format = FORMAT_LOST;
	set->counts_losses = perf_accepts(&probe);
	set->plan = *plan;
	set->until = UINT64_MAX;
	for (size_t i = 0; i < plan->count; i++) {
		complete_attr(&set->plan.events[i].attr, set, mode == ATTACH_AT_EXEC);
		if (plan->events[i].pmu)
			pmu_cpus(plan->events[i].pmu, &attachment.pmu_cpus[i]);
	}
	if (plan->is_cpu_wide)
		*err = open_thread(&attachment, -1);
	else if (mode == ATTACH_AT_EXEC)
		*err = open_thread(&attachment, pids->at[0]);
	else
		*err = attach(&attachment, pids);
	for (size_t i = 0; i < plan->count; i++)
		vec_free(&attachment.pmu_cpus[i]);
	idmap_clear(&attachment.seen_processes, NULL);
	idmap_clear(&attachment.seen_threads, NULL);
	vec_free(&attachment.fresh);
	vec_free(&attachment.refused);
	if (!*err)
		return set;
	event_set_free(set);
	return NULL;
}

void event_set_close(struct event_set *set)
{
	vec_foreach(event, &set->events)
		close((*event)->fd);
	vec_free(&set->events);
}

void event_set_free(struct event_set *set)
{
	if (!set)
		return;
	event_set_close(set);
	idmap_clear(&set->by_id, free);
	idmap_clear(&set->chosen, NULL);
	vec_free(&set->processes);
	free(set);
}

static uint64_t choice_key(pid_t tid, uint32_t cpu, size_t index)
{
	return (uint64_t)tid << 32 | cpu << 8 | index;
}

bool event_set_admits(struct event *event, const struct record *record)
{
	struct event_set *set = event->set;
	const struct event *chosen;
	uint64_t key;

	if (record->time < set->since || record->time >= set->until)
		return false;
	if (!set->may_overlap)
		return true;
	key = choice_key(record->writer_tid, record->cpu, event->index);
	chosen = idmap_get(&set->chosen, key);
	if (!chosen)
		idmap_put(&set->chosen, key, event);
	return !chosen || chosen == event;
}

void event_set_forget_thread(struct event_set *set, const struct rings *rings, pid_t tid)
{
	for (size_t i = 0; set && set->chosen.len && i < set->plan.count; i++)
		vec_foreach(cpu, &rings->cpus)
			idmap_remove(&set->chosen, choice_key(tid, *cpu, i));
}

/* An event hangs up once its thread, and all that inherited from it, have ended. */
bool event_set_has_threads(struct event_set *set)
{
	for (; set->hung_up < set->events.len; set->hung_up++) {
		struct pollfd event = { .fd = set->events.at[set->hung_up]->fd };

		if (poll(&event, 1, 0) < 1 || !(event.revents & POLLHUP))
			return true;
	}
	return false;
}

bool event_set_lost(const struct event_set *set, uint64_t *lost)
{
	struct {
		uint64_t count, lost;
	} values;

	*lost = 0;
	for (size_t i = 0; set->counts_losses && i < set->events.len; i++)
		if (read(set->events.at[i]->fd, &values, sizeof(values)) == sizeof(values))
			*lost += values.lost;
	return set->counts_losses;
}

uint64_t event_set_count(const struct event_set *set, size_t index)
{
	uint64_t sum = 0, values[2];

	vec_foreach(event, &set->events)
		if ((*event)->index == index && read((*event)->fd, values, sizeof(values)) > 0)
			sum += values[0];
	return sum;
}
