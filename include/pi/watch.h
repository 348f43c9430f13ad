/* What processes do, as one type of event whatever its source. */
#pragma once

#include <poll.h>

#include <pi/proc.h>

enum watch_action { WATCH_EXEC, WATCH_EXIT, WATCH_FORK, WATCH_RENAME, WATCH_SIGNAL, WATCH_ACTIONS };
extern const char *const watch_action_names[WATCH_ACTIONS];

/* Facts that cost something to learn, or that some source lacks. */
enum watch_fact {
	FACT_ARGUMENTS = 1 << 0,
	FACT_STATUS = 1 << 1,
	FACT_CPU_TIME = 1 << 2,
	FACT_PEAK_RSS = 1 << 3,
	FACT_HOST = 1 << 4,
	FACT_EXE = 1 << 5,
	FACT_CWD = 1 << 6,
	FACT_CGROUP = 1 << 7,
	FACT_NSPID = 1 << 8,
	FACT_PARENT_COMM = 1 << 9,
};

enum watch_text {
	WATCH_COMM,
	WATCH_PARENT_COMM,
	WATCH_TARGET_COMM,
	WATCH_HOST,
	WATCH_ARGUMENTS, /* NUL-separated */
	WATCH_EXE,
	WATCH_CWD,
	WATCH_CGROUPS, /* in the form of /proc/PID/cgroup */
	WATCH_TEXTS,
};

/*
 * Good during the call that it is passed to. What is unknown is empty if a text, 0 if a pid or a
 * signal, and otherwise -1. The process is the child of a fork, and the sender of a signal.
 */
struct watch_event {
	enum watch_action action;
	const char *source;
	uint64_t stamp; /* by the records' clock */
	int64_t time;	/* Unix nanoseconds */
	pid_t pid, ppid, nspid;
	int64_t uid, depth;
	struct str texts[WATCH_TEXTS];
	bool arguments_are_cut;

	pid_t creator; /* of a fork: the parent, but for CLONE_PARENT */
	pid_t target;  /* of a signal */
	int signal;    /* the one sent */
	int status;    /* of an exit, as wait() gives it */
	int64_t elapsed, cpu_time, peak_rss;
};

enum watch_source_id { WATCH_BY_AUTO, WATCH_BY_BPF, WATCH_BY_PERF, WATCH_BY_PTRACE };

struct watch_options {
	enum watch_source_id source;
	unsigned int actions;	/* a bit for each */
	unsigned int wanted;	/* facts */
	unsigned int asked_for; /* those of them whose lack is worth a note */
	size_t ring_size;	/* 0 for the default */
	int consumer_pipe;	/* leave out whoever reads this descriptor's pipe; or -1 */
	/* Gives the wait status of @pid if that is the launched command. */
	bool (*command_status)(pid_t pid, int *status);
	void (*emit)(const struct watch_event *event, void *context);
	void *context;
};

struct watch;

/* Reports why, and returns NULL, if it cannot. Both arguments must outlive it. */
struct watch *watch_open(const struct scope *scope, const struct watch_options *options);
/* These two make a feed. */
const struct pollfd *watch_fds(const struct watch *watch, size_t *count);
bool watch_step(void *watch, bool is_last);
/* Reports what was lost. */
void watch_close(struct watch *watch);
