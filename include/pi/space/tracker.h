/* Processes, their threads and their address spaces through time, as perf records tell them. */
#pragma once

#include <pi/ring/capture.h>
#include <pi/space/space.h>

struct tracked_name {
	bool is_known, was_asked_for;
	char comm[16];
};

/* A process. The tracker owns it, and frees it a while after the process has ended. */
struct tracked {
	pid_t pid, ppid;      /* ppid is 0 where unknown */
	int64_t started;      /* Unix nanoseconds if live, else by the records' clock; or 0 */
	uint64_t start_ticks; /* or 0 until /proc has been asked */
	bool has_ended;
	struct space space;
	const struct past *past; /* or NULL */

	LIST_HEAD(, tracked_thread) threads; /* those that have not exited */
	uint64_t read_at;		     /* when its mappings were last read from /proc */
	int64_t read_cost;
	struct tracked_name name; /* its first thread's, which it keeps when that exits */
	struct idmap missed_pages;
};

enum tracker_change { CHANGE_NONE, CHANGE_FORK, CHANGE_EXEC, CHANGE_RENAME, CHANGE_EXIT };

struct tracker;

/*
 * Makes a tracker. If @live is not NULL, it reads /proc for what that capture's records leave out.
 */
struct tracker *tracker_new(struct capture *live);
/* Makes a tracker for the records of a file. @past must outlive it. */
struct tracker *tracker_of_past(const struct past *past);
void tracker_free(struct tracker *tracker);

/* Starts to track a process that was there before the records. */
struct tracked *tracker_seed(struct tracker *tracker, pid_t pid, bool with_mappings);
/*
 * Applies a record; they must come in order of time. Returns how it changed a process, if at all,
 * and then sets @process to that one.
 */
enum tracker_change tracker_apply(struct tracker *tracker, const struct record *record,
				  struct tracked **process);

struct tracked *tracker_find(const struct tracker *tracker, pid_t pid);
/*
 * Returns process @pid of a recording, adding it if need be. Sets @comm to the name of thread @tid,
 * or to NULL.
 */
struct tracked *tracker_recall(struct tracker *tracker, pid_t pid, pid_t tid, const char **comm);
/* Appends the processes that have not ended. */
void tracker_list(const struct tracker *tracker, struct pids *pids);
/* The name of thread @tid, or NULL. It is valid until the next record. */
const char *tracker_comm(struct tracker *tracker, struct tracked *process, pid_t tid);
/* The name of the first thread of @process, or NULL. It is valid until the next record. */
const char *tracker_process_comm(struct tracker *tracker, struct tracked *process);

/*
 * Finds what @address lay in at the time of the last record. @place is valid until the next call or
 * record.
 */
void tracker_locate(struct tracker *tracker, struct tracked *process, uint64_t address,
		    struct place *place);
/* The start of the page that holds @address, by the page size of the tracked machine. */
uint64_t tracker_page_of(const struct tracker *tracker, uint64_t address);
/* Appends the location of the code at @address. Code in no file gets a [jit] location. */
void put_code_location(struct buf *out, const struct tracked *process, const struct place *place,
		       uint64_t address);

/*
 * Opens @process in /proc, or returns NULL. The result belongs to the tracker. /proc is ahead of
 * the records, so check what you read from it with tracker_proc_was_current().
 */
struct process *tracker_open_proc(struct tracker *tracker, struct tracked *process);
/* Whether what was just read from /proc is still of the program that the last record knew. */
bool tracker_proc_was_current(struct tracker *tracker, const struct tracked *process);
