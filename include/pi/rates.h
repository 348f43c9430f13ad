/* How a process's counts change from one look to the next. */
#pragma once

#include <pi/hash.h>
#include <pi/number.h>
#include <pi/proc.h>

enum meter {
	METER_CPU, /* nanoseconds */
	METER_RSS,
	METER_FAULTS,
	METER_MAJOR_FAULTS,
	METER_SWITCHES,
	METER_READ_BYTES,
	METER_WRITE_BYTES,
	METER_READ_CHARS,
	METER_WRITE_CHARS,
	METERS,
};

struct change {
	int64_t nanoseconds;
	bool is_known[METERS];
	int64_t by[METERS];
};

/* Empty when zeroed. It remembers only the tasks of the last round. */
struct rates {
	bool wanted[METERS];
	struct idmap now, before;
	int64_t round_began, last_round_began;
};

void rates_next_round(struct rates *rates);
/* Reads the wanted meters of a process or thread. One born since the last round counts from 0. */
struct change rates_measure(struct rates *rates, struct process *task);
bool change_per_second(const struct change *change, enum meter meter, decimal *rate);
void rates_free(struct rates *rates);
