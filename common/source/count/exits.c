/*
 * Counts for each process, as it exits. A thread that inherited a counter writes its final count to
 * that counter's ring. Each counter has a ring of its own, since the kernel keeps exits on several
 * CPUs apart only by the counter's lock.
 */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/space/tracker.h>

#include "internal.h"

/*
 * A page has room for 100 exits. Thousands of processes that end together also keep us off the CPU,
 * so the rings must hold them all. They are smaller where locked memory is short.
 */
enum { RING_PAGES_IN_ALL = 1 << 15, RING_PAGES_MAX = 128 };

#define NONE_WRITTEN \
	": this kernel reports none as a child or thread exits, a fault that Linux 6.19 mends"

/* One part of one event on one thread that was there at the start. */
struct root_counter {
	size_t event;
	struct counter counter;
	bool is_inherited; /* then it is on one CPU, and has a ring; else it counts that thread
			      alone */
	struct ring ring;
};

/* What is known so far of one process. */
struct account {
	pid_t pid;
	char comm[COMM_SIZE];
	int64_t ended; /* Unix nanoseconds, or 0 */
	int64_t owed;  /* final counts that its exited threads have yet to write */
	VEC(size_t) roots;
	struct count counts[];
};

struct exits {
	const struct scope *scope;
	const struct counter_options *options;
	struct capture *capture;
	struct tracker *tracker;
	struct cpus cpus;
	VEC(struct root_counter) roots;
	struct idmap accounts, root_threads;
	VEC(struct account *) ended;
	size_t counts_per_exit, draining;
	uint64_t lost;
	bool has_had_count;
	struct buf scratch;
};

static struct account *account_of(struct exits *exits, pid_t pid)
{
	struct account *account = idmap_get(&exits->accounts, pid);

	if (!account) {
		account = mem_zalloc(sizeof(*account) +
				     exits->options->events.len * sizeof(*account->counts));
		account->pid = pid;
		idmap_put(&exits->accounts, pid, account);
	}
	return account;
}

static void free_account(void *account)
{
	vec_free(&((struct account *)account)->roots);
	free(account);
}

static int open_root(struct exits *exits, size_t event, pid_t pid, pid_t tid, int cpu)
{
	struct counter_list opened = { 0 };
	int err = counters_add(&opened, &exits->options->events.at[event], exits->scope, tid, cpu,
			       cpu < 0 ? COUNT_ALONE : COUNT_EACH_EXIT);

	vec_foreach(counter, &opened) {
		if (cpu < 0)
			vec_push(&account_of(exits, pid)->roots, exits->roots.len);
		vec_push(&exits->roots, (struct root_counter){ .event = event,
							       .counter = *counter,
							       .is_inherited = cpu >= 0 });
	}
	exits->counts_per_exit += cpu < 0 ? 0 : opened.len;
	vec_free(&opened);
	return err;
}

/*
 * With inherit_stat, the kernel swaps the counts of two threads whose events are clones, pairing
 * them by their order. That order differs between a first thread and its children. Here a first
 * thread also has a counter that is not inherited, and so no child is a clone of it.
 */
static int open_thread(pid_t pid, pid_t tid, void *context)
{
	struct exits *exits = context;
	size_t before = exits->counts_per_exit;
	int err = 0;

	idmap_put(&exits->root_threads, tid, exits);
	exits->counts_per_exit = 0;
	for (size_t event = 0; event < exits->options->events.len && !err; event++) {
		if (exits->options->events.at[event].err)
			continue;
		err = open_root(exits, event, pid, tid, -1);
		for (size_t i = 0; i < exits->cpus.len && !err; i++)
			err = open_root(exits, event, pid, tid, exits->cpus.at[i]);
	}
	/* A thread that has just ended gets too few. */
	exits->counts_per_exit = MAX(exits->counts_per_exit, before);
	return err;
}

static void unmap_rings(struct exits *exits)
{
	vec_foreach(root, &exits->roots) {
		if (root->ring.control)
			munmap(root->ring.control, sysconf(_SC_PAGESIZE) + root->ring.size);
		root->ring = (struct ring){ 0 };
	}
}

static bool try_rings(struct exits *exits, size_t pages)
{
	size_t page = sysconf(_SC_PAGESIZE);

	vec_foreach(root, &exits->roots) {
		char *memory;

		if (!root->is_inherited)
			continue;
		memory = mmap(NULL, (1 + pages) * page, PROT_READ | PROT_WRITE, MAP_SHARED,
			      root->counter.fd, 0);
		if (memory == MAP_FAILED) {
			unmap_rings(exits);
			return false;
		}
		root->ring = (struct ring){ (void *)memory, memory + page, pages * page };
	}
	return true;
}

static bool map_rings(struct exits *exits)
{
	for (size_t pages = RING_PAGES_MAX; pages; pages /= 2)
		if ((pages == 1 || pages * exits->roots.len <= RING_PAGES_IN_ALL) &&
		    try_rings(exits, pages))
			return true;
	diag_error(
		"no locked memory is left for a ring for each event, thread and CPU; raise 'ulimit -l', or count fewer events");
	return false;
}

struct exits *exits_open(const struct scope *scope, const struct counter_options *options, int *err)
{
	struct exits *exits = mem_zalloc(sizeof(*exits));
	struct idmap seen = { 0 };

	exits->scope = scope;
	exits->options = options;
	*err = cpus_online(&exits->cpus);
	for (size_t i = 0; i < scope->pids.len && !*err; i++)
		*err = each_new_thread(scope, scope->pids.at[i], &seen, open_thread, exits);
	idmap_clear(&seen, NULL);
	exits->capture = *err ? NULL : capture_open(scope, &(struct capture_options){ 0 });
	if (!exits->capture || !map_rings(exits)) {
		exits_close(exits);
		return NULL;
	}
	exits->tracker = tracker_new(exits->capture);
	/* A name can be read only while its process is there. */
	vec_foreach(pid, capture_processes(exits->capture))
		tracker_process_comm(exits->tracker, tracker_seed(exits->tracker, *pid, false));
	return exits;
}

static void note_name(struct exits *exits, struct account *account)
{
	struct tracked *process = tracker_find(exits->tracker, account->pid);

	if (process)
		str_copy(account->comm, sizeof(account->comm),
			 str_from(tracker_process_comm(exits->tracker, process)));
}

static void take_task_record(const struct record *record, void *context)
{
	struct exits *exits = context;
	struct tracked *process;
	bool has_ended = tracker_apply(exits->tracker, record, &process) == CHANGE_EXIT;
	struct account *account;

	if (record->type != PERF_RECORD_EXIT)
		return;
	account = account_of(exits, record->pid);
	if (!idmap_remove(&exits->root_threads, record->tid))
		account->owed += (int64_t)exits->counts_per_exit;
	if (has_ended && !account->ended) {
		account->ended = capture_wall_time(exits->capture, record->time);
		note_name(exits, account);
		vec_push(&exits->ended, account);
	}
}

static void take_count(struct str bytes, void *context)
{
	struct exits *exits = context;
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		struct count count;
	} read;
	struct account *account;

	/* Any other record is of a loss, which shows in what is owed. */
	if (bytes.len != sizeof(read))
		return;
	memcpy(&read, bytes.ptr, sizeof(read));
	/* The counter of each CPU was enabled for the whole time. */
	read.count.enabled /= exits->cpus.len;
	account = account_of(exits, (pid_t)read.pid);
	count_add(&account->counts[exits->draining], read.count);
	account->owed--;
	exits->has_had_count = true;
}

static void settle(struct exits *exits, struct account *account, int64_t time)
{
	const struct counter_options *options = exits->options;

	vec_foreach(root, &account->roots)
		count_add(&account->counts[exits->roots.at[*root].event],
			  counter_read(exits->roots.at[*root].counter));
	for (size_t i = 0; i < options->events.len; i++) {
		struct counter_reading reading = { account->pid,	   -1,
						   account->comm,	   time,
						   &options->events.at[i], account->counts[i],
						   account->owed > 0 };

		options->emit(&reading, options->context);
	}
}

bool exits_step(struct exits *exits, bool is_last)
{
	bool goes_on = capture_step(exits->capture, is_last, take_task_record, exits);
	int64_t now = capture_wall_time(exits->capture, capture_now(exits->capture));
	size_t waiting = 0;

	vec_foreach(root, &exits->roots) {
		exits->draining = root->event;
		if (root->ring.control)
			ring_drain(&root->ring, &exits->scratch, take_count, exits);
	}
	vec_foreach(each, &exits->ended) {
		if ((*each)->owed > 0 && !is_last && now - (*each)->ended < NS_PER_SECOND) {
			exits->ended.at[waiting++] = *each;
			continue;
		}
		exits->lost += (*each)->owed > 0;
		settle(exits, *each, (*each)->ended);
		free_account(idmap_remove(&exits->accounts, (*each)->pid));
	}
	exits->ended.len = waiting;
	return goes_on || waiting;
}

void exits_close(struct exits *exits)
{
	struct pids running = { 0 };

	if (!exits)
		return;
	if (exits->tracker)
		tracker_list(exits->tracker, &running);
	if (running.len)
		diag_hint("%zu process%s had not exited, and so %s no rows", running.len,
			  running.len == 1 ? "" : "es", running.len == 1 ? "has" : "have");
	if (exits->lost)
		diag_loss("the counts of %" PRIu64 " process%s were lost%s", exits->lost,
			  exits->lost == 1 ? "" : "es", exits->has_had_count ? "" : NONE_WRITTEN);
	unmap_rings(exits);
	vec_foreach(root, &exits->roots)
		close(root->counter.fd);
	tracker_free(exits->tracker);
	capture_close(exits->capture);
	idmap_clear(&exits->accounts, free_account);
	idmap_clear(&exits->root_threads, NULL);
	vec_free(&exits->roots);
	vec_free(&exits->ended);
	vec_free(&exits->cpus);
	vec_free(&running);
	buf_free(&exits->scratch);
	free(exits);
}
