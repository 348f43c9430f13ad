/* What the sources of process events share. */
#pragma once

#include <pi/base/hash.h>
#include <pi/ring/record-clock.h>
#include <pi/source/watch/watch.h>

#define ACTION_BIT(action) (1u << (action))
#define ALL_ACTIONS (ACTION_BIT(WATCH_ACTIONS) - 1)

struct watch {
	struct feed feed; /* the source fills in the descriptors */
	const struct scope *scope;
	const struct watch_options *options;
	const struct watch_source *source;
	void *state; /* the source's own */
	struct record_clock clock;
	int64_t due; /* when the source wants its next step, by CLOCK_MONOTONIC, or INT64_MAX */

	struct idmap known; /* pid to the event that gave the process its program */
	struct pipeline *pipeline;
	uint64_t command_began, next_resync;
	bool has_lost_track;
};

/* A source gives every exec, exit and fork, wanted or not, and each process's in order. */
struct watch_source {
	const char *name;
	unsigned int actions, lacks; /* the actions that it can see, and the facts that it cannot */
	bool reads_only_at_start;    /* so that later events repeat what an exec or fork found */
	/*
	 * Returns the source's state, or NULL. It then fills in @why, unless it has reported the
	 * failure itself.
	 */
	void *(*open)(struct watch *watch, struct refusal *why);
	bool (*step)(void *state, bool is_last);
	/* Calls watch_remember() for the processes that are running, and reports any new loss. */
	void (*resync)(void *state);
	void (*close)(void *state);
};

extern const struct watch_source watch_by_bpf, watch_by_perf, watch_by_ptrace;
/* The form that the ptrace source takes when it has to see opens or failed execs. */
extern const struct watch_source watch_by_keeper;

/* watch.c */

/* Completes @event from what is known of its process, and emits it if it is wanted. */
void watch_deliver(struct watch *watch, struct watch_event *event);
/* Forgets all that is known of processes, because events have been lost. */
void watch_lose_track(struct watch *watch);

/* known.c */

/* Keeps a copy of @event, as the state of its process at that time. */
void watch_remember(struct watch *watch, const struct watch_event *event);
void watch_forget(struct watch *watch, pid_t pid);
bool watch_knows_program(const struct watch *watch, pid_t pid);
/* Works out the depths that are unknown, while the parents are still there. */
void watch_fix_depths(struct watch *watch);
/*
 * Fills in @event's depth, and the facts that it shares with an earlier event of its process.
 * Remembers @event if it starts a new program.
 */
void watch_recall(struct watch *watch, struct watch_event *event);

/* facts.c */

/* Returns an event in which all but the arguments given is unknown. */
struct watch_event watch_event_new(enum watch_action action, uint64_t stamp, pid_t pid);
size_t watch_event_size(const struct watch_event *event);
/* Returns a copy of @event that has its own texts. The caller frees it. */
struct watch_event *watch_event_dup(const struct watch_event *event);

/* Empty when zeroed. */
struct fact_reader {
	struct buf host, exe, cwd, dir, comm;
	struct process parent, recent;
	int recent_comm; /* that file of @recent, if that is open */
};

/*
 * Reads into @event the user, and the facts whose bits are in @facts. The texts last until @reader
 * or @process is used again.
 */
void facts_read(struct fact_reader *reader, struct process *process, unsigned int facts,
		struct watch_event *event);
/* Reads the command name and the parent, and the parent's name if @facts has it. */
void facts_read_names(struct fact_reader *reader, struct process *process, unsigned int facts,
		      struct watch_event *event);
/* Reads only the command name and the user of @event's process, in two system calls. */
void facts_read_briefly(struct fact_reader *reader, struct watch_event *event);
/* Reads the directory that is descriptor @fd of @process, which may be AT_FDCWD. */
void facts_read_dir(struct fact_reader *reader, struct process *process, int fd,
		    struct watch_event *event);
void fact_reader_free(struct fact_reader *reader);

/* pipeline.c: the processes that consume our rows. Each function accepts NULL. */

/* Starts to follow the readers of @fd. Returns NULL unless @fd is a pipe. */
struct pipeline *pipeline_new(int fd);
void pipeline_free(struct pipeline *pipeline);
/* Call before each batch of events. */
void pipeline_refresh(struct pipeline *pipeline);
/* Finds the readers afresh, after events were lost. */
void pipeline_resync(struct pipeline *pipeline);
/* Whether @event is of a process that consumes our rows. Pass it every fork and exit. */
bool pipeline_caused(struct pipeline *pipeline, const struct watch_event *event);
