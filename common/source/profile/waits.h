/*
 * Accounting for all of each thread's time. The ledger has an account for each thread, and pays its
 * time out in rows. A source tells it of the waits: BPF where that may be used, or else the records
 * of context switches with glances at /proc.
 */
#pragma once

#include <pi/bpf/waits.h>

#include "internal.h"

/* Where a thread waited. It is empty when zeroed. */
struct wait_place {
	struct backtrace frames;
	struct blocked_call call;
};

/* What /proc said of a thread between two times. */
struct glance {
	uint64_t start, end;
	uint64_t stands_for; /* the time since the last round of glances */
	bool has_times, is_runnable;
	uint64_t run_time, run_delay; /* by its schedstat */
	struct wait_place *place;     /* or NULL. The glance owns it */
};

enum thread_state {
	THREAD_RUNNABLE, /* it is on a CPU or waits for one, and its next record will tell which */
	THREAD_RUNNING,
	THREAD_PREEMPTED, /* or new */
	THREAD_BLOCKED,	  /* and perhaps woken since */
	THREAD_LOST,	  /* records of it may be missing */
};

struct account {
	pid_t pid, tid;
	uint32_t cpu;
	enum thread_state state;
	uint64_t state_since;
	/* Its time from @paid_until on is on the CPU, except for @waited. */
	uint64_t paid_until, waited;
	int64_t unpaid[WAIT_PARTS]; /* the waits that no row stands for yet */
	struct wait_place *place;   /* of its present wait, or NULL */
	uint64_t place_time;	    /* when it was seen there */
	struct switch_log *log;	    /* private to switches.c */
};

struct ledger {
	struct profiler *profiler;
	const struct wait_source *source;
	void *source_state;
	struct idmap accounts; /* by thread */
	uint64_t start, end;   /* of the observation. The end is UINT64_MAX until it comes */
	uint64_t rate;	       /* waits to report in a second on each CPU, or 0 for all that fit */
	pid_t own_pid;
	uint64_t waited, waited_unseen;
	VEC(struct pollfd) fds;
	struct process process, task;
	bool has_proc, may_not_glance;
};

struct wait_source {
	/* Looks at the threads that were there as the observation began. */
	void (*begin)(struct ledger *ledger);
	/* Takes a record of a thread, or with a NULL @account a record of no thread. */
	void (*take)(struct ledger *ledger, struct account *account, const struct record *record);
	/* Optional. Pays for all that is known of a thread up to @time. Its stacks may then go. */
	void (*settle)(struct ledger *ledger, struct account *account, uint64_t time, bool is_last);
	/* Called before each step of the session. The last call sets the ledger's end. */
	void (*step)(struct ledger *ledger, bool is_last);
	/* Optional. The time of the next step that cannot wait, by CLOCK_MONOTONIC. */
	int64_t (*due)(const struct ledger *ledger);
	/* Reports what could not be known, and frees the source. */
	void (*close)(struct ledger *ledger);
};

/* ledger.c */

/* The account of thread @tid, or NULL. */
struct account *ledger_find(const struct ledger *ledger, pid_t tid);
/* Writes a row for each part of a wait that has a @weight. @place may be NULL. */
void ledger_pay(struct ledger *ledger, struct account *account, const struct wait_place *place,
		const uint64_t weight[WAIT_PARTS], uint64_t time);
/* Counts and pays for the wait that the thread is in, of which @runqueue was spent runnable. */
void ledger_pay_present_wait(struct ledger *ledger, struct account *account, uint64_t runqueue,
			     uint64_t time);
/* Makes @place, which may be NULL, that of the thread's present wait. The account then owns it. */
void account_set_place(struct account *account, struct wait_place *place, uint64_t time);
void wait_place_free(struct wait_place *place);

/* glance.c */

/*
 * Looks at a thread in /proc, without stopping it. Its place is found only if @wants_place.
 * @sample may give all the registers and the kernel's frames of its present wait, or be NULL.
 */
struct glance glance_at(struct ledger *ledger, const struct account *account, bool wants_place,
			const struct record *sample);

/* Each source sets itself in @ledger, and adds its events to @plan. */

/* Fills in @why and returns false if BPF cannot be used. */
bool wait_probe_open(struct ledger *ledger, struct event_plan *plan, struct refusal *why);
void switches_open(struct ledger *ledger, struct event_plan *plan,
		   const struct refusal *why_no_bpf);
