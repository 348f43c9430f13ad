/* What tracker.c, which follows records, shares with live.c, which asks /proc. */
#pragma once

#include <pi/space/tracker.h>

#include "internal.h"

struct tracked_thread {
	pid_t tid;
	struct tracked *process;
	bool has_exited;
	struct tracked_name name;
	LIST_ENTRY(tracked_thread) siblings;
};

/* A thread or a process that has ended, kept for samples that come late. */
struct departure {
	uint64_t time;
	struct tracked_thread *thread;
	struct tracked *process;
};

struct tracker {
	struct capture *live;
	const struct past *past;
	bool can_ask_proc;
	uint64_t now; /* the time of the last record */
	struct objects *objects;
	struct idmap processes, threads;
	VEC(struct departure) departures;
	struct process proc;
	struct maps maps;
};

void tracked_name_set(struct tracked_name *name, struct str comm);
struct tracked *tracker_add_process(struct tracker *tracker, pid_t pid);
void tracker_end_process(struct tracker *tracker, struct tracked *process);
struct tracked_thread *tracker_add_thread(struct tracker *tracker, struct tracked *process,
					  pid_t tid);
/* Returns thread @tid, or NULL if it is not known as a thread of @process. */
struct tracked_thread *tracker_thread(const struct tracker *tracker, const struct tracked *process,
				      pid_t tid);

/* Adds the threads that /proc says are running. Returns whether the process goes on. */
bool tracker_find_survivors(struct tracker *tracker, struct tracked *process, pid_t exited_tid);
bool tracker_thread_is_gone(struct tracker *tracker, const struct tracked_thread *thread);
