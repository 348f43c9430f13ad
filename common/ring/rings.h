/* One ring for each online CPU. */
#pragma once

#include <poll.h>

#include <pi/pmu.h>
#include <pi/ring.h>

/* The arrays run in step with @cpus. Empty when zeroed. */
struct rings {
	struct cpus cpus;
	struct pollfd *fds;
	struct ring *at;
	size_t len;
};

/* Reports why, and returns false, if it cannot. */
bool rings_open(struct rings *rings, size_t size, bool is_urgent);
void rings_close(struct rings *rings);
