/* Processes, their threads and their address spaces through time, as perf records tell them. */
#pragma once

#include <pi/capture.h>
#include <pi/space.h>

struct tracked_name {
	bool is_known, was_asked_for;
	char comm[16];
};

/* The tracker owns it, and frees it a while after the process has ended. */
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

/* With a @live capture, and only then, it reads /proc for what the records leave out. */
struct tracker *tracker_new(struct capture *live);
/* For records from a file. @past must outlive it. */
struct tracker *tracker_of_past(const struct past *past);
void tracker_free(struct tracker *tracker);

/* Starts to track a process that was there before the records. */
struct tracked *tracker_seed(struct tracker *tracker, pid_t pid, bool with_mappings);
/* Takes each record in order of time. Sets @process to the subject of any change. */
enum tracker_change tracker_apply(struct tracker *tracker, const struct record *record,
				  struct tracked **process);

struct tracked *tracker_find(const struct tracker *tracker, pid_t pid);
/* For a tracker of the past: the process, added if need be, and tracker_comm() of its thread. */
struct tracked *tracker_recall(struct tracker *tracker, pid_t pid, pid_t tid, const char **comm);
/* Appends the processes that have not ended. */
void tracker_list(const struct tracker *tracker, struct pids *pids);
/* The thread's name, or NULL. Good until the next record. */
const char *tracker_comm(struct tracker *tracker, struct tracked *process, pid_t tid);
const char *tracker_process_comm(struct tracker *tracker, struct tracked *process);

/* Where @address lay at the time of the last record. Good until the next call or record. */
void tracker_locate(struct tracker *tracker, struct tracked *process, uint64_t address,
		    struct place *place);
/* Appends the location of code, which has one even where no file holds it. */
void put_code_location(struct buf *out, const struct tracked *process, const struct place *place,
		       uint64_t address);

/*
 * /proc is ahead of the records. To read it, open the process, read, and then ask whether what was
 * read is still of the program that the last record knew. The tracker owns the open process.
 */
struct process *tracker_open_proc(struct tracker *tracker, struct tracked *process);
bool tracker_proc_was_current(struct tracker *tracker, const struct tracked *process);
