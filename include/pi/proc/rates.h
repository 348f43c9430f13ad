/* How a process's counts change from one look to the next. */
#pragma once

#include <pi/base/hash.h>
#include <pi/base/number.h>
#include <pi/proc/proc.h>

enum gauge {
	GAUGE_CPU,  /* nanoseconds */
	GAUGE_WAIT, /* nanoseconds, for a CPU */
	GAUGE_RSS,
	GAUGE_FDS,
	GAUGE_FAULTS,
	GAUGE_MAJOR_FAULTS,
	GAUGE_SWITCHES,
	GAUGE_READ_BYTES,
	GAUGE_WRITE_BYTES,
	GAUGE_READ_CHARS,
	GAUGE_WRITE_CHARS,
	GAUGES,
};

struct change {
	int64_t nanoseconds;
	bool is_known[GAUGES], was_denied[GAUGES];
	int64_t by[GAUGES];
};

/* Empty when zeroed. It remembers only the tasks of the last round. */
struct rates {
	bool wanted[GAUGES];
	struct idmap now, before;
	struct idmap waits_now, waits_before; /* of each thread, plus one */
	int64_t round_began, last_round_began;
};

void rates_next_round(struct rates *rates);
/* Reads the wanted gauges of a process or thread. One born since the last round counts from 0. */
struct change rates_measure(struct rates *rates, struct process *task);
bool change_per_second(const struct change *change, enum gauge gauge, decimal *rate);
void rates_free(struct rates *rates);
