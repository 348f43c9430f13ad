/* Which tasks share one address space, one table of descriptors, or one working directory. */
#include <linux/kcmp.h>
#include <search.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <pi/proc/descriptors.h>
#include <pi/proc/maps.h>

/* The kernel puts its objects in an order, so that n tasks take n log n comparisons. */
static int compare_by(int resource, const void *a, const void *b)
{
	long order = syscall(SYS_kcmp, (pid_t)(intptr_t)a, (pid_t)(intptr_t)b, resource, 0, 0);

	return order == 0 ? 0 : order == 1 ? -1 : 1;
}

static int compare_memory(const void *a, const void *b)
{
	return compare_by(KCMP_VM, a, b);
}

static int compare_files(const void *a, const void *b)
{
	return compare_by(KCMP_FILES, a, b);
}

static int compare_directories(const void *a, const void *b)
{
	return compare_by(KCMP_FS, a, b);
}

/* The first task that was added with what @tid has, or 0 if the kernel will not say. */
static pid_t first_holder(void **tree, pid_t tid, int (*compare)(const void *, const void *))
{
	const void *key = (const void *)(intptr_t)tid;
	const void *const *found =
		proc_is_ours() && !compare(key, key) ? tsearch(key, tree, compare) : NULL;

	return found ? (pid_t)(intptr_t)*found : 0;
}

static void keep_key(void *key)
{
	(void)key;
}

pid_t sharers_add(struct sharers *sharers, struct process *process)
{
	pid_t first;

	process_memory_dir(process);
	first = first_holder(&sharers->tree, process->live_tid, compare_memory);
	return first == process->live_tid ? 0 : first;
}

void sharers_free(struct sharers *sharers)
{
	tdestroy(sharers->tree, keep_key);
	sharers->tree = NULL;
}

static void list_owners(struct process *process, int (*compare)(const void *, const void *),
			struct pids *tids)
{
	const struct proc_stat *stat = process_stat(process);
	struct pids threads = { 0 };
	void *tree = NULL;

	process_memory_dir(process);
	vec_push(tids, process->live_tid);
	if (!stat || stat->threads == 1 || !first_holder(&tree, process->live_tid, compare))
		return;
	process_threads(process, &threads);
	vec_foreach(tid, &threads)
		if (*tid != process->live_tid && first_holder(&tree, *tid, compare) == *tid)
			vec_push(tids, *tid);
	vec_free(&threads);
	tdestroy(tree, keep_key);
}

void process_descriptor_owners(struct process *process, struct pids *tids)
{
	list_owners(process, compare_files, tids);
}

void process_directory_owners(struct process *process, struct pids *tids)
{
	list_owners(process, compare_directories, tids);
}

bool tasks_share_descriptors(pid_t a, pid_t b)
{
	return !proc_is_ours() || syscall(SYS_kcmp, a, b, KCMP_FILES, 0, 0) <= 0;
}
