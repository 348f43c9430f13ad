/*
 * Finding the few descriptors and processes that a search must look at, on every core. Threads that
 * read different processes do not contend for one process's locks in the kernel.
 */
#include <sys/param.h>
#include <sys/stat.h>

#include <pi/proc/family.h>
#include <pi/proc/uses.h>

enum {
	BATCHES_MAX = 32,
	/* A larger table would leave other cores idle. The search itself shares that one out. */
	TABLE_MAX = 8192,
};

/* A batch has its own copy of the search, because a stuck one outlives ours. */
struct batch {
	struct job job;
	struct search search;
	struct pids pids, kept;
	bool may_hold; /* the process that is being read */
};

static int sift_table(struct process *process, pid_t tid, int directory, void *context)
{
	struct batch *batch = context;
	struct search *search = &batch->search;
	struct pids numbers = { 0 };
	struct stat info;

	if (fstat(directory, &info) || info.st_size > TABLE_MAX ||
	    survey_take_here(&search->survey, directory)) {
		batch->may_hold = true;
		return 0;
	}
	vec_foreach(each, &search->survey)
		if (each->err || search_has_file(search, process, &each->file))
			vec_push(&numbers, each->number);
	batch->may_hold |= numbers.len != 0;
	idmap_put(&search->sifted, tid, mem_dup(&numbers, sizeof(numbers)));
	return 0;
}

static void note_use(struct descriptor *use, pid_t tid, void *batch)
{
	(void)use;
	(void)tid;
	((struct batch *)batch)->may_hold = true;
}

/* A process that cannot be read is kept, so that the search reports it. */
static void sift_batch(struct job *job)
{
	struct batch *batch = CONTAINER_OF(job, struct batch, job);
	struct process process = { 0 };

	vec_foreach(pid, &batch->pids) {
		batch->may_hold = false;
		if (process_open(&process, *pid) ||
		    process_each_fd_directory(&process, sift_table, batch) || batch->may_hold ||
		    process_each_use(&process, &batch->search, note_use, batch) || batch->may_hold)
			vec_push(&batch->kept, *pid);
	}
	process_free(&process);
}

static void collect(struct search *search, struct batch *batch, struct pids *pids)
{
	bool is_done = job_wait(&batch->job);
	const struct pids *kept = is_done ? &batch->kept : &batch->pids;

	vec_foreach(pid, kept)
		vec_push(pids, *pid);
	if (!is_done)
		return;
	idmap_foreach(slot, &batch->search.sifted)
		idmap_put(&search->sifted, slot->key, slot->value);
	idmap_clear(&batch->search.sifted, NULL);
	search_free(&batch->search);
	vec_free(&batch->pids);
	vec_free(&batch->kept);
	free(batch);
}

void search_sift(struct search *search, struct pids *pids)
{
	size_t count = MIN(pids->len, BATCHES_MAX);
	struct batch *batches[BATCHES_MAX];

	/* Its answer is kept for good, and must be there before other threads ask. */
	proc_is_ours();
	for (size_t i = 0; i < count; i++) {
		batches[i] = mem_zalloc(sizeof(struct batch));
		batches[i]->job.run = sift_batch;
		/*
		 * A server's large workers have neighbouring pids, so pids are dealt out in turn.
		 */
		for (size_t at = i; at < pids->len; at += count)
			vec_push(&batches[i]->pids, pids->at[at]);
		vec_foreach(sought, &search->files)
			vec_push(&batches[i]->search.files, *sought);
		job_start(&batches[i]->job);
	}
	pids->len = 0;
	for (size_t i = 0; i < count; i++)
		collect(search, batches[i], pids);
	vec_sort(pids, compare_pids);
}
