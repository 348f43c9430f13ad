/*
 * The processes that consume our rows, and all that they start.
 *
 * A script's pipeline has no process group of its own, so we follow the pipes. A pipe is handed
 * down by whoever made it, so its reader is one of our ancestors or descends from one's child.
 */
#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/number.h>
#include <pi/proc/pipeline.h>
#include <pi/source/watch/source.h>

/* The shell may still be putting the pipeline together, so we look again at doubling pauses. */
#define FIRST_PAUSE_NS (20 * NS_PER_MS)
#define LAST_PAUSE_NS (4 * NS_PER_SECOND)

struct pipeline {
	int output;
	struct dict pipes;	/* by the text of their links in /proc */
	struct idmap stages;	/* these and their descendants */
	struct idmap ancestors; /* those that read: they, and what they start while they do */
	struct idmap lineage;	/* all our ancestors */
	struct idmap newcomers; /* their children that have yet to be seen at work */
	int64_t next_scan, pause;
	struct process process;
	struct buf link;
};

/* Whether the open process writes to its descriptor @fd. Leaves the link's text in the pipeline. */
static bool writes_to(struct pipeline *pipeline, int fd)
{
	return process_has_descriptor(&pipeline->process, fd, S_IWUSR, &pipeline->link);
}

static bool reads_our_rows(struct pipeline *pipeline, pid_t pid)
{
	return !process_open(&pipeline->process, pid) &&
	       process_holds_pipe(&pipeline->process, &pipeline->pipes, S_IRUSR);
}

static void add_stage(struct pipeline *pipeline, pid_t pid)
{
	struct pids family = { 0 };

	vec_push(&family, pid);
	for (size_t i = 0; i < family.len; i++) {
		if (process_open(&pipeline->process, family.at[i]))
			continue;
		idmap_put(&pipeline->stages, family.at[i], pipeline);
		if (writes_to(pipeline, STDOUT_FILENO) &&
		    str_starts(buf_str(&pipeline->link), "pipe:"))
			dict_enter(&pipeline->pipes, buf_str(&pipeline->link), 1);
		process_children(&pipeline->process, &family);
	}
	vec_free(&family);
}

/* Lists our ancestors, and their children that are neither we nor one of them. */
static void list_relatives(struct process *process, struct pids *ancestors, struct pids *others)
{
	for (pid_t child = getpid(), pid = getppid();
	     pid && !process_open(process, pid) && process_stat(process);
	     child = pid, pid = process->stat.ppid) {
		struct pids children = { 0 };

		vec_push(ancestors, pid);
		process_children(process, &children);
		vec_foreach(other, &children)
			if (*other != child)
				vec_push(others, *other);
		vec_free(&children);
	}
}

static void scan(struct pipeline *pipeline)
{
	struct pids ancestors = { 0 }, others = { 0 };
	size_t pipes;

	dict_clear(&pipeline->pipes, NULL);
	idmap_clear(&pipeline->ancestors, NULL);
	if (process_open(&pipeline->process, getpid()) || !writes_to(pipeline, pipeline->output))
		return;
	dict_enter(&pipeline->pipes, buf_str(&pipeline->link), 1);
	list_relatives(&pipeline->process, &ancestors, &others);
	do {
		pipes = pipeline->pipes.entries.len;
		vec_foreach(pid, &others)
			if (reads_our_rows(pipeline, *pid))
				add_stage(pipeline, *pid);
	} while (pipeline->pipes.entries.len > pipes);
	if (!pipeline->lineage.len)
		vec_foreach(pid, &others)
			idmap_put(&pipeline->newcomers, *pid, pipeline);
	vec_foreach(pid, &ancestors) {
		idmap_put(&pipeline->lineage, *pid, pipeline);
		if (reads_our_rows(pipeline, *pid))
			idmap_put(&pipeline->ancestors, *pid, pipeline);
	}
	vec_free(&ancestors);
	vec_free(&others);
}

struct pipeline *pipeline_new(int fd)
{
	struct pipeline *pipeline;
	struct stat info;

	if (fstat(fd, &info) || !S_ISFIFO(info.st_mode))
		return NULL;
	pipeline = mem_zalloc(sizeof(*pipeline));
	pipeline->output = fd;
	pipeline->pause = FIRST_PAUSE_NS;
	pipeline_refresh(pipeline);
	return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	dict_clear(&pipeline->pipes, NULL);
	idmap_clear(&pipeline->stages, NULL);
	idmap_clear(&pipeline->ancestors, NULL);
	idmap_clear(&pipeline->lineage, NULL);
	idmap_clear(&pipeline->newcomers, NULL);
	process_free(&pipeline->process);
	buf_free(&pipeline->link);
	free(pipeline);
}

static bool has_settled(const struct pipeline *pipeline)
{
	return pipeline->pause > LAST_PAUSE_NS;
}

void pipeline_refresh(struct pipeline *pipeline)
{
	if (!pipeline || has_settled(pipeline) || clock_ns(CLOCK_MONOTONIC) < pipeline->next_scan)
		return;
	scan(pipeline);
	pipeline->next_scan = clock_ns(CLOCK_MONOTONIC) + pipeline->pause;
	pipeline->pause *= 2;
}

void pipeline_resync(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	idmap_clear(&pipeline->stages, NULL);
	scan(pipeline);
}

/* A shell holds the reading end too, for as long as it takes to start the next stage. */
static bool is_reading_ancestor(struct pipeline *pipeline, pid_t pid)
{
	if (idmap_get(&pipeline->ancestors, pid) && !reads_our_rows(pipeline, pid))
		scan(pipeline);
	return idmap_get(&pipeline->ancestors, pid);
}

/* A stage has its pipes by its first exec or fork, which can come before our next look. */
static void follow_assembly(struct pipeline *pipeline, const struct watch_event *event)
{
	bool is_fork = event->action == WATCH_FORK;

	if (is_fork && idmap_get(&pipeline->lineage, event->creator))
		idmap_put(&pipeline->newcomers, event->pid, pipeline);
	else if (idmap_remove(&pipeline->newcomers, is_fork ? event->creator : event->pid) &&
		 event->action != WATCH_EXIT)
		scan(pipeline);
}

bool pipeline_caused(struct pipeline *pipeline, const struct watch_event *event)
{
	pid_t pid = event->pid ? event->pid : event->target;

	if (!pipeline)
		return false;
	if (!has_settled(pipeline))
		follow_assembly(pipeline, event);
	if (idmap_get(&pipeline->stages, event->ppid) ||
	    (event->action == WATCH_FORK && is_reading_ancestor(pipeline, event->creator)))
		idmap_put(&pipeline->stages, pid, pipeline);
	if (event->action == WATCH_EXIT)
		return idmap_remove(&pipeline->stages, pid);
	return idmap_get(&pipeline->stages, pid) || is_reading_ancestor(pipeline, pid);
}
