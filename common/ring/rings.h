/* One ring for each online CPU. */
#pragma once

#include <poll.h>

#include <pi/ring/pmu.h>
#include <pi/ring/ring.h>

/* @fds and @at have an item for each of @cpus. Empty when zeroed. */
struct rings {
	struct cpus cpus;
	struct pollfd *fds;
	struct ring *at;
	size_t len;
};

/* Maps a ring of at most @size bytes for each CPU. Reports why and returns false on failure. */
bool rings_open(struct rings *rings, size_t size, bool is_urgent);
void rings_close(struct rings *rings);
