/* What the sources of process events share. */
#pragma once

#include <pi/hash.h>
#include <pi/record-clock.h>
#include <pi/watch.h>

#define ACTION_BIT(action) (1u << (action))
#define ALL_ACTIONS (ACTION_BIT(WATCH_ACTIONS) - 1)

struct watch {
	const struct scope *scope;
	const struct watch_options *options;
	const struct watch_source *source;
	void *state; /* the source's own */
	const struct pollfd *fds;
	size_t fd_count;
	struct record_clock clock;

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
	/* Returns its state, or NULL with the reason in @why unless it has reported that itself. */
	void *(*open)(struct watch *watch, struct buf *why);
	bool (*step)(void *state, bool is_last);
	/* Calls watch_remember() for the processes that are running, and reports any new loss. */
	void (*resync)(void *state);
	void (*close)(void *state);
};

extern const struct watch_source watch_by_bpf, watch_by_perf, watch_by_ptrace;

/* watch.c */

/* Completes @event from what is known of its process, and emits it if it is wanted. */
void watch_deliver(struct watch *watch, struct watch_event *event);
/* Events are missing from here on, so nothing that we knew can be trusted. */
void watch_lose_track(struct watch *watch);

/* watch-known.c */

/* Keeps a copy of @event as how its process was at its stamp. */
void watch_remember(struct watch *watch, const struct watch_event *event);
void watch_forget(struct watch *watch, pid_t pid);
bool watch_knows_program(const struct watch *watch, pid_t pid);
/* Works out those that are unknown, while the parents are still there. */
void watch_fix_depths(struct watch *watch);
/* Gives @event its depth and what it repeats of an earlier one, and remembers a new program. */
void watch_recall(struct watch *watch, struct watch_event *event);

/* watch-facts.c */

/* One in which all else is unknown. */
struct watch_event watch_event_new(enum watch_action action, uint64_t stamp, pid_t pid);
size_t watch_event_size(const struct watch_event *event);
/* With its own copy of the texts. The caller frees it. */
struct watch_event *watch_event_dup(const struct watch_event *event);

/* Empty when zeroed. */
struct fact_reader {
	struct buf host, exe, cwd;
	struct process parent;
};

/* Reads the user, and these of @facts. The texts last until @reader or @process is used again. */
void facts_read(struct fact_reader *reader, struct process *process, unsigned int facts,
		struct watch_event *event);
/* Reads the command name and the parent, and the parent's name if @facts has it. */
void facts_read_names(struct fact_reader *reader, struct process *process, unsigned int facts,
		      struct watch_event *event);
void fact_reader_free(struct fact_reader *reader);

/* watch-pipeline.c: the processes that consume our rows. Each function accepts NULL. */

/* NULL unless @fd is a pipe. */
struct pipeline *pipeline_new(int fd);
void pipeline_free(struct pipeline *pipeline);
/* Call before each batch of events. */
void pipeline_refresh(struct pipeline *pipeline);
/* After events were lost. */
void pipeline_resync(struct pipeline *pipeline);
/* Must see every fork and exit. */
bool pipeline_caused(struct pipeline *pipeline, const struct watch_event *event);
