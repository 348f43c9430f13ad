/* What the two ways of counting share: by target or CPU, and by each process that exits. */
#pragma once

#include <pi/base/hash.h>
#include <pi/source/count/counters.h>

static inline void count_add(struct count *sum, struct count more)
{
	sum->value += more.value;
	sum->enabled += more.enabled;
	sum->running += more.running;
}

enum counter_reach {
	COUNT_ALONE,	   /* one thread, or one CPU */
	COUNT_DESCENDANTS, /* a thread and all that it starts */
	COUNT_EACH_EXIT,   /* those too, and each writes its own count to the ring as it ends */
};

struct counter {
	int fd;
	bool repeats_time; /* another part of the event is enabled for the very same time */
};

struct counter_list {
	struct counter *at;
	size_t len, cap;
};

/*
 * Appends a counter for each part of @event that can run on @cpu, which is -1 for any. Returns 0 or
 * a negative errno.
 */
int counters_add(struct counter_list *list, const struct counted_event *event,
		 const struct scope *scope, pid_t tid, int cpu, enum counter_reach reach);
struct count counter_read(struct counter counter);

/*
 * Calls @visit for each thread of @pid and of its descendants, until a call fails. Skips the
 * processes in @seen, and adds the others to it.
 */
int each_new_thread(const struct scope *scope, pid_t pid, struct idmap *seen,
		    int (*visit)(pid_t pid, pid_t tid, void *context), void *context);

struct exits *exits_open(const struct scope *scope, const struct counter_options *options,
			 int *err);
bool exits_step(struct exits *exits, bool is_last);
void exits_close(struct exits *exits);
