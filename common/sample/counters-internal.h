/* What the two ways of counting share: by target or CPU, and by each process that exits. */
#pragma once

#include <pi/counters.h>
#include <pi/hash.h>

static inline void count_add(struct count *sum, struct count more)
{
	sum->value += more.value;
	sum->enabled += more.enabled;
	sum->running += more.running;
}

/* Returns a descriptor, or a negative errno. */
int counter_open(const struct counted_event *event, const struct scope *scope, pid_t tid, int cpu,
		 bool inherits);
struct count counter_read(int fd);

/* Calls @visit for each thread of @pid and its descendants that is not in @seen, until it fails. */
int each_new_thread(const struct scope *scope, pid_t pid, struct idmap *seen,
		    int (*visit)(pid_t pid, pid_t tid, void *context), void *context);

struct exits *exits_open(const struct scope *scope, const struct counter_options *options,
			 int *err);
bool exits_step(struct exits *exits, bool is_last);
void exits_close(struct exits *exits);
