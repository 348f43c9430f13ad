/*
 * Visiting many processes in order, while other threads read ahead. They read the files that every
 * visit so far has wanted, so nothing is read that the columns and filters would not have read.
 */
#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include <pi/base/jobs.h>
#include <pi/proc/proc.h>

enum { BATCH_SIZE = 32, BATCHES_MAX = 16, SPARE_DESCRIPTORS = 64 };

struct batch {
	struct job job;
	pid_t pids[BATCH_SIZE];
	size_t count;
	unsigned int files;
	struct process processes[BATCH_SIZE];
};

struct scan {
	bool (*visit)(struct process *process, int err, void *context);
	void *context;
	struct process process;
	unsigned int always_wanted;
	bool goes_on;
};

static void read_batch(struct job *job)
{
	struct batch *batch = (struct batch *)job;

	for (size_t i = 0; i < batch->count; i++)
		if (!process_open(&batch->processes[i], batch->pids[i]))
			process_read_ahead(&batch->processes[i], batch->files);
}

static void visit_one(struct scan *scan, struct process *process, pid_t pid, bool is_read)
{
	int err = is_read ? 0 : process_open(process, pid);

	process->is_guarded = true;
	scan->goes_on = scan->visit(process, err, scan->context);
	if (!err && !process->is_gone)
		scan->always_wanted &= process->wanted;
	process->is_guarded = false;
}

/* 0 if it is not worth it. Each process in a batch holds a descriptor or two. */
static size_t count_batches(size_t processes)
{
	size_t count = MIN(2 * jobs_width() + 2, BATCHES_MAX);
	struct rlimit limit;

	if (processes < 4 * BATCH_SIZE || getrlimit(RLIMIT_NOFILE, &limit) ||
	    limit.rlim_cur < 2 * SPARE_DESCRIPTORS)
		return 0;
	count = MIN(count, (limit.rlim_cur - SPARE_DESCRIPTORS) / (2 * BATCH_SIZE));
	/* With threads, each growth of the descriptor table waits for an RCU grace period. */
	close(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC,
		    (int)(count * BATCH_SIZE + SPARE_DESCRIPTORS / 2)));
	return count;
}

static struct batch *start_batch(struct batch *batch, const struct scan *scan,
				 const struct pids *pids, size_t first)
{
	if (!batch)
		batch = mem_zalloc(sizeof(*batch));
	batch->job.run = read_batch;
	batch->count = MIN(BATCH_SIZE, pids->len - first);
	batch->files = scan->always_wanted;
	memcpy(batch->pids, pids->at + first, batch->count * sizeof(pid_t));
	job_start(&batch->job);
	return batch;
}

static void free_batch(struct batch *batch)
{
	for (size_t i = 0; batch && i < BATCH_SIZE; i++)
		process_free(&batch->processes[i]);
	free(batch);
}

void proc_scan(const struct pids *pids,
	       bool (*visit)(struct process *process, int err, void *context), void *context)
{
	struct scan scan = {
		.visit = visit, .context = context, .always_wanted = ~0u, .goes_on = true
	};
	size_t width = count_batches(pids->len), next = 0, queued;
	struct batch *batches[BATCHES_MAX] = { NULL };

	for (; next < (width ? BATCH_SIZE : pids->len) && scan.goes_on; next++)
		visit_one(&scan, &scan.process, pids->at[next], false);
	if (scan.always_wanted == ~0u)
		scan.always_wanted = 0;
	for (queued = next; next < queued || (scan.goes_on && next < pids->len);
	     next += BATCH_SIZE) {
		struct batch **batch = &batches[next / BATCH_SIZE % width];

		for (; scan.goes_on && queued < MIN(pids->len, next + width * BATCH_SIZE);
		     queued += BATCH_SIZE) {
			struct batch **free_slot = &batches[queued / BATCH_SIZE % width];

			*free_slot = start_batch(*free_slot, &scan, pids, queued);
		}
		/* If it is stuck, reading one by one finds the process that is to blame. */
		if (!job_wait(&(*batch)->job))
			*batch = NULL;
		for (size_t i = 0; i < MIN(BATCH_SIZE, pids->len - next) && scan.goes_on; i++) {
			bool is_read = *batch && (*batch)->processes[i].is_open;

			visit_one(&scan, is_read ? &(*batch)->processes[i] : &scan.process,
				  pids->at[next + i], is_read);
		}
	}
	for (size_t i = 0; i < width; i++)
		free_batch(batches[i]);
	process_free(&scan.process);
}

void proc_scan_all(bool (*visit)(struct process *process, int err, void *context), void *context)
{
	struct pids all = { 0 };

	proc_list(&all);
	proc_scan(&all, visit, context);
	vec_free(&all);
}
