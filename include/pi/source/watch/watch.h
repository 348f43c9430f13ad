/* What processes do, as one type of event whatever its source. */
#pragma once

#include <pi/proc/proc.h>
#include <pi/source/session/feed.h>

enum watch_action {
	WATCH_EXEC,
	WATCH_EXIT,
	WATCH_FORK,
	WATCH_RENAME,
	WATCH_SIGNAL,
	WATCH_OPEN,
	WATCH_EXEC_ERROR,
	WATCH_ACTIONS,
};

extern const char *const watch_action_names[WATCH_ACTIONS];

/* The bits of the actions that are system calls with a path. */
#define WATCH_PATH_ACTIONS (1u << WATCH_OPEN | 1u << WATCH_EXEC_ERROR)

/* Facts that cost something to learn, or that some source lacks. */
enum watch_fact {
	WATCH_FACT_ARGUMENTS = 1 << 0,
	WATCH_FACT_STATUS = 1 << 1,
	WATCH_FACT_CPU_TIME = 1 << 2,
	WATCH_FACT_PEAK_RSS = 1 << 3,
	WATCH_FACT_HOST = 1 << 4,
	WATCH_FACT_EXE = 1 << 5,
	WATCH_FACT_CWD = 1 << 6,
	WATCH_FACT_CGROUP = 1 << 7,
	WATCH_FACT_NSPID = 1 << 8,
	WATCH_FACT_PARENT_COMM = 1 << 9,
	WATCH_FACT_PPID = 1 << 10,
	WATCH_FACT_DIR = 1 << 11,
	WATCH_FACT_UID = 1 << 12,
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
	WATCH_PATH,    /* as the call was given it. One of PATH_MAX bytes was longer */
	WATCH_DIR,     /* what a relative path starts from */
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
	int error;     /* the errno of an open or an exec, or 0 */
	int64_t open_flags;
	int64_t elapsed, cpu_time, peak_rss;
};

enum watch_source_id { WATCH_BY_AUTO, WATCH_BY_BPF, WATCH_BY_PERF, WATCH_BY_PTRACE };

struct watch_options {
	enum watch_source_id source;
	unsigned int actions; /* a bit for each */
	/* The enum watch_fact bits of the facts to learn. */
	unsigned int wanted;
	/* The wanted facts that the user named. A note says if the source lacks one. */
	unsigned int asked_for;
	bool wants_good_opens; /* or only those that fail */
	size_t ring_size;      /* 0 for the default */
	int consumer_pipe;     /* leave out whoever reads this descriptor's pipe; or -1 */
	/* Gives the wait status of @pid if that is the launched command. */
	bool (*command_status)(pid_t pid, int *status);
	/* Calls a function in the launched command while that is held, and returns its result. */
	int (*command_call)(int (*function)(unsigned int argument), unsigned int argument);
	void (*emit)(const struct watch_event *event, void *context);
	void *context;
};

/*
 * Starts to watch for process events. Returns NULL, having reported why, if it cannot.
 * @scope and @options must outlive the feed.
 */
struct feed *watch_open(const struct scope *scope, const struct watch_options *options);
